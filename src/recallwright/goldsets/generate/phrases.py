"""Cuts a sentence into the clauses and phrases that a person might type."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

from recallwright.goldsets.generate.sentences import NOT_TYPED, UNSPACED, words_of

Words = Sequence[str]

_LONGEST_WORD = 40
_MOST_ADDED = 2
_AROUND_A_WORD = ".!?¿¡؟।'‘’«»„"
_CLAUSE_END = re.compile(r"[,;:،؛](?!\d)|[()—“”\"]|\s[-–]\s")
_UNSPACED_CLAUSE_END = re.compile(r"[，、；：。！？（）「」『』“”,;:!?()]|(?<=[\u0e00-\u0e7f]) (?=[\u0e00-\u0e7f])")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_AUXILIARIES = ("is", "are", "was", "were", "can", "must", "will", "should")
_DETERMINERS = ("a", "an", "the", "each", "every", "all", "your")
_AS_THE_ASKER = {"you": "I", "your": "my", "yours": "mine", "yourself": "myself"}
_LONGEST_SUBJECT = 5
_JOINING = re.compile(r"and|but|or|so|if|when|while|because|that|which|who|not|it|its|they|their|them|this|these|we")


@cache
def _function_words() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("function_words.txt").read_text(encoding="utf-8").split())


def has_meaning(word: str) -> bool:
    """Says whether the word can name a subject. In languages other than English, only the shortest are known not to."""
    is_short = len(word) < (3 if word.isalpha() and not word.isupper() else 2)
    return not is_short and word.casefold() not in _function_words()


def meaningful(words: Words) -> list[str]:
    return list({word.casefold(): word for word in words if has_meaning(word)}.values())


def is_unspaced(text: str) -> bool:
    return 3 * len(_UNSPACED.findall(text)) > len(text)


def unspaced_clauses(text: str) -> list[str]:
    """Cuts only at punctuation, since nothing else shows where a word ends."""
    return [clause.strip() for clause in _UNSPACED_CLAUSE_END.split(text) if not NOT_TYPED.search(clause)]


@lru_cache(maxsize=64)
def clauses_of(text: str) -> Sequence[Words]:
    """Lists the words of each clause. A piece of code ends a clause, and is left out."""
    typed = " ".join("," if NOT_TYPED.search(part) or len(part) > _LONGEST_WORD else part for part in text.split())
    clauses = ([word.strip(_AROUND_A_WORD) for word in clause.split()] for clause in _CLAUSE_END.split(typed))
    return [words for clause in clauses if (words := list(filter(words_of, clause)))]


def phrases_of(text: str, size: int) -> list[Words]:
    """Lists the runs of words within a clause that hold about `size` words with meaning, and start and end with one.

    Where it can, it keeps together such words as stand side by side, so that "lower vehicle deck" is not cut.
    """
    whole: list[Words] = []
    cut: list[Words] = []
    for clause in clauses_of(text):
        places = [at for at, word in enumerate(clause) if has_meaning(word)]
        for number, first in enumerate(places):
            ends = places[number + size - 1 : number + size + 1]
            cut += [clause[first : _end_of_group(places, last) + 1] for last in ends[:1]]
            whole += [clause[first : last + 1] for last in ends if first - 1 not in places and last + 1 not in places]
    return whole or cut


def _end_of_group(places: list[int], last: int) -> int:
    return next((end for end in range(last, last + _MOST_ADDED + 1) if end + 1 not in places), last)


def as_question(text: str, most_words: int) -> str | None:
    """Turns an English statement such as "Tickets can be changed" into "Can tickets be changed?", if it is simple."""
    clauses = clauses_of(text)
    words = clauses[0] if len(clauses) == 1 else []
    at = next((at for at, word in enumerate(words[: _LONGEST_SUBJECT + 1]) if word in _AUXILIARIES), 0)
    if not at or len(words) > most_words or any(_JOINING.fullmatch(word.casefold()) for word in words):
        return None
    first = words[0].casefold()
    if not (has_meaning(first) or first in _DETERMINERS or (first == "you" and words[at] not in ("are", "were"))):
        return None
    is_name = not words[0].istitle() or (has_meaning(first) and words[1].istitle())
    turned = [words[at].capitalize(), words[0] if is_name else first, *words[1:at], *words[at + 1 :]]
    return " ".join(_AS_THE_ASKER.get(word, word) for word in turned) + "?"
