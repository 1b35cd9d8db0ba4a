"""Writes a search that needs meaning: it says what a document is about, in synonyms of the document's words.

Someone who looks for "cancel a plan" may well type "terminate a subscription". The question is kept only if a search by
words just misses the document, so that it fails when embeddings are switched off or get worse.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from math import sqrt

from recallwright.core.documents import SourceDocument
from recallwright.core.gold import DEFAULT_K
from recallwright.goldsets.generate.phrases import Words, meaningful
from recallwright.goldsets.generate.sentences import words_of
from recallwright.goldsets.generate.synonyms import synonyms_of
from recallwright.goldsets.word_search import WordSearch

_FEWEST_WORDS, _MOST_KEPT, _MOST_TRIED = 3, 3, 20
_LEAST_CENTRAL = 0.25
"""A search that is less central than this share of the document's best one says too little to be found by meaning."""
_LETTERS_OF_A_FAMILY = 5
_JUST_MISSED = range(DEFAULT_K + 1, 4 * DEFAULT_K + 1)
"""From these ranks by words, a hybrid search still lifts to the top a passage that is first by meaning."""
_WELL_MISSED = 9
"""From this rank on, the passage is also lost when the hybrid search only gives less weight to meaning."""


class Reworder:
    """Rewords searches for one document."""

    def __init__(self, document: SourceDocument, search: WordSearch, rarity: Callable[[str], float]) -> None:
        self._name, self._search, self._rarity = document.id, search, rarity
        self._uses = Counter(map(_family, words_of(document.text)))
        self._words = cache(lambda question: meaningful(words_of(question)))
        self._is_shared = cache(lambda word: len(search.documents_with([word], 2)) > 1)
        self._synonym = cache(self._unused_synonym)

    def rewordings(self, questions: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Gives some of the questions, each with its new wording. Those that an embedding finds best come first."""
        centrality = {question: self._centrality(question) for question in questions}
        least = _LEAST_CENTRAL * max(centrality.values(), default=0)
        central = sorted((each for each in centrality if centrality[each] >= least), key=lambda each: -centrality[each])
        for question in islice(filter(self._can_reword, central), _MOST_TRIED):
            if (asked := self._just_missed(question)) and self._is_fair(question, asked):
                yield question, asked

    def _centrality(self, question: str) -> float:
        """Measures how well the words say what the document is about: it uses them often, and others seldom."""
        words = self._words(question)
        return sum(self._uses[_family(word)] * self._rarity(word) for word in words) / sqrt(len(words) or 1)

    def _can_reword(self, question: str) -> bool:
        """Says whether few words would stay, and none that only this document has."""
        words, synonyms = self._words(question), self._synonyms(question)
        kept = [word for word in words if word not in synonyms]
        is_enough = bool(synonyms) and len(words) >= _FEWEST_WORDS
        return is_enough and len(kept) <= _MOST_KEPT and all(map(self._is_shared, kept))

    def _just_missed(self, question: str) -> str | None:
        """Replaces one word after another, the rarest first, until a search by words misses the document."""
        missed = None
        for word, synonym in self._synonyms(question).items():
            question = _replaced(question, word, synonym)
            # Some apps search for the small words too. That is slow in a large corpus, so it is tried second.
            if self._rank(self._words(question)) > DEFAULT_K:
                rank = self._rank([question])
                missed = question if rank in _JUST_MISSED else missed
                if rank >= _WELL_MISSED:
                    break
        return missed

    def _is_fair(self, question: str, asked: str) -> bool:
        """Says whether the document's own words put it first, and neither wording fits another."""
        fitting = {name for each in (question, asked) for name in self._search.documents_with(self._words(each), 2)}
        return fitting <= {self._name} and self._rank(self._words(question)) == 1

    def _synonyms(self, question: str) -> dict[str, str]:
        words = sorted(self._words(question), key=self._rarity, reverse=True)
        return {word: other for word in words if (other := self._synonym(word)) and not _is_in_a_name(word, question)}

    def _unused_synonym(self, word: str) -> str | None:
        return next((other for other in synonyms_of(word) if not self._search.has_word(self._name, other)), None)

    def _rank(self, words: Words) -> int:
        hits = self._search.search(" ".join(words))
        return next((rank for rank, hit in enumerate(hits, 1) if hit.id == self._name), _JUST_MISSED.stop)


def _family(word: str) -> str:
    return word.lower()[:_LETTERS_OF_A_FAMILY]


def _is_in_a_name(word: str, question: str) -> bool:
    """Says whether the word has a capital in the middle of a clause, or before another word that has one."""
    return word[0].isupper() and bool(re.search(rf"\w {word}\b|\b{word} [A-Z]", question))


def _replaced(question: str, word: str, other: str) -> str:
    """Keeps the word's capital, and makes "a" or "an" fit."""
    article = "an " if re.match(r"[aeio]|u(?!s[eu]|ni|ti)", other) else "a "

    def replacement(match: re.Match[str]) -> str:
        said = article + other if match[1] else other
        return said.capitalize() if match[0][0].isupper() else said

    return re.sub(rf"(?<!\S)(an? )?{re.escape(word)}(?![\w'’-])", replacement, question, flags=re.IGNORECASE)
