"""Writes a search that needs meaning: it names a passage's subject in synonyms, or in other forms of its words.

Someone who looks for "cancel a plan" may well type "terminate a subscription", and "inhibitor diabetic" for "inhibits
diabetes". The question is kept only if a search by words just misses the document, so that it fails when embeddings are
switched off or get worse.
"""

import re
from itertools import takewhile

from recallwright.core.gold import DEFAULT_K
from recallwright.goldsets.generate.phrases import Words, clauses_of, meaningful
from recallwright.goldsets.generate.sentences import Sentence, words_of
from recallwright.goldsets.generate.synonyms import synonyms_of
from recallwright.goldsets.word_search import WordSearch

_MOST_WITHOUT_A_SYNONYM = 2
_COUNTED_PASSAGES = 100
_SIZES = range(3, 7)
_MOST_REWORDED, _MOST_TRIED = 3, 16
_SHORTEST_ROOT, _LONGEST_ENDING, _FORMS_TRIED = 5, 3, 12
_ENDING = re.compile(
    r"(?:[aey]|i?e[dsr]|ing|i?al|ary?|t?ic|ical|ity|i?ous|[ae]n(?:t|ce|cy)|ment|is[mt]|ure"
    r"|(?:a?t)?(?:i?on|i?ve|ory?))?s?"
)
_JUST_MISSED = range(DEFAULT_K + 1, 3 * DEFAULT_K)
"""From these ranks by words, a hybrid search still lifts to the top a passage that is first by meaning."""


def with_synonyms(question: str, document_id: str, search: WordSearch) -> str | None:
    """Replaces one word after another, the rarest first, and stops as soon as a search by words misses the document."""
    own = meaningful(words_of(question))
    known = [word for word in own if synonyms_of(word) and not _is_in_a_name(word, question)]
    if len(own) < _SIZES[0] or not known or len(own) - len(known) > _MOST_WITHOUT_A_SYNONYM:
        return None
    asked = question
    for word in sorted(known, key=lambda word: search.count([word], _COUNTED_PASSAGES)):
        if other := next((each for each in synonyms_of(word) if not search.has_word(document_id, each)), None):
            asked = _replaced(asked, word, other)
            if (rank := _rank(asked, document_id, search)) > DEFAULT_K:
                is_fair = rank in _JUST_MISSED and _is_about(document_id, own, meaningful(words_of(asked)), search)
                return asked if is_fair else None
    return None


def _is_in_a_name(word: str, question: str) -> bool:
    return word[0].isupper() and bool(re.search(rf"[A-Z]\w* {word}\b|\b{word} [A-Z]", question))


def _replaced(question: str, word: str, other: str) -> str:
    """Keeps the word's capital, and makes "a" or "an" fit."""
    article = "an " if re.match(r"[aeio]|u(?!s[eu]|ni|ti)", other) else "a "

    def replacement(match: re.Match[str]) -> str:
        said = article + other if match[1] else other
        return said.capitalize() if match[0][0].isupper() else said

    return re.sub(rf"(?<!\S)(an? )?{re.escape(word)}(?![\w'’-])", replacement, question, flags=re.IGNORECASE)


def _rank(question: str, document_id: str, search: WordSearch) -> int:
    hits = search.search(question)
    return next((rank for rank, hit in enumerate(hits, 1) if hit.id == document_id), _JUST_MISSED.stop)


def _is_about(document_id: str, own: Words, asked: Words, search: WordSearch) -> bool:
    """Says whether the document's own words put it first, and neither wording fits another."""
    fitting = {each for wording in (own, asked) for each in search.documents_with(wording, 2)}
    return fitting <= {document_id} and _rank(" ".join(own), document_id, search) == 1


def with_other_forms(sentence: Sentence, subject: Words, search: WordSearch) -> str | None:
    name = sentence.document.id

    def rank(words: Words) -> int:
        return _rank(" ".join(words), name, search)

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
    return " ".join(asked) if _is_about(name, list(chosen), asked, search) else None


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
