"""Writes a search that needs meaning: it names a passage's subject in other forms of its words.

Someone who looks for "inhibits diabetes" may well type "inhibitor diabetic". The question is kept only if a search by
words just misses the document, so that it fails when embeddings are switched off or get worse.
"""

import re
from itertools import takewhile

from recallwright.core.gold import DEFAULT_K
from recallwright.goldsets.generate.phrases import Words, clauses_of, meaningful
from recallwright.goldsets.generate.sentences import Sentence
from recallwright.goldsets.word_search import WordSearch

_SIZES = range(3, 7)
_MOST_REWORDED, _MOST_TRIED = 3, 16
_SHORTEST_ROOT, _LONGEST_ENDING, _FORMS_TRIED = 5, 3, 12
_ENDING = re.compile(
    r"(?:[aey]|i?e[dsr]|ing|i?al|ary?|t?ic|ical|ity|i?ous|[ae]n(?:t|ce|cy)|ment|is[mt]|ure"
    r"|(?:a?t)?(?:i?on|i?ve|ory?))?s?"
)
_JUST_MISSED = range(DEFAULT_K + 1, 3 * DEFAULT_K)
"""From these ranks by words, a hybrid search still lifts to the top a passage that is first by meaning."""


def reworded(sentence: Sentence, subject: Words, search: WordSearch) -> str | None:
    name = sentence.document.id

    def rank(words: Words) -> int:
        hits = search.search(" ".join(words))
        return next((rank for rank, hit in enumerate(hits, 1) if hit.id == name), _JUST_MISSED.stop)

    words = _central_words(sentence, subject)
    forms = {word: form for word in words if (form := _other_form(word.lower(), name, search))}
    chosen = dict(list(forms.items())[:_MOST_REWORDED])
    if not chosen:
        return None
    for word in words:
        if word not in forms and len(chosen) < _SIZES[-1] and rank([*chosen.values(), word]) > DEFAULT_K:
            chosen[word] = word
    asked = [chosen[word] for word in words if word in chosen]
    if len(asked) not in _SIZES or rank(asked) not in _JUST_MISSED:
        return None
    fitting = {each for spelling in (asked, list(chosen)) for each in search.documents_with(spelling, 2)}
    return " ".join(asked) if fitting <= {name} and rank(list(chosen)) == 1 else None


def _central_words(sentence: Sentence, subject: Words) -> list[str]:
    """Lists one word of each family that the document uses more than once, since those say what it is about."""
    said = [word for clause in clauses_of(sentence.text) for word in clause]
    text = sentence.document.text.lower()
    by_root: dict[str, str] = {}
    for word in meaningful([*subject, *said]):
        if word.isalpha() and not word.endswith("ly") and text.count(_root(word.lower())) > 1:
            by_root.setdefault(word.lower()[:_SHORTEST_ROOT], word)
    return list(by_root.values())[:_MOST_TRIED]


def _root(word: str) -> str:
    return word[: max(_SHORTEST_ROOT, len(word) - _LONGEST_ENDING)]


def _other_form(word: str, document_id: str, search: WordSearch) -> str | None:
    """Finds a word of the same family that other documents use, and that no stemmer takes for one of this document."""
    for form in search.words_starting(_root(word), _FORMS_TRIED) if len(word) > _SHORTEST_ROOT else ():
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(word, form, strict=False))))
        endings = word[shared:], form[shared:]
        is_family = all(map(_ENDING.fullmatch, endings))
        if is_family and not search.has_word(document_id, form):
            return form
    return None
