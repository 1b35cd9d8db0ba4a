"""Finds which questions ask the same in nearly the same words. No model is involved, so paraphrases are not found."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from recallwright.core.gold import GoldQuery
from recallwright.core.labels import key_of
from recallwright.core.quotes import normalise
from recallwright.goldsets.edit import question_key

_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
# Not \w, which would drop the vowel signs of Indic scripts and make C++ the same as C#.
_WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\s!\"&(-/:-@\[-`{{-~¡¿«»؟\u2000-\u206f\u3000-\u303f{_UNSPACED}]+")
_FILLER = re.compile(
    r"a|an|the|i|me|my|we|our|you|your|is|are|am|be|do|does|can|could|would|please|what|which|how|to|of|for"
)
_FEWEST_SHARED = 3
_SHORTEST_TYPO = 5
_MOST_WORDS = 60

Words = tuple[str, ...]


def gist(question: str) -> Words:
    """Returns the words that carry the question, in order: without case, punctuation, English filler or plural s."""
    words = [word.strip("'").removesuffix("'s") for word in _WORD.findall(normalise(question))]
    kept = (word.removesuffix("s") if len(word) > 3 else word for word in words if word and not _FILLER.fullmatch(word))
    return tuple(kept) or (question_key(question),)


def near_duplicates(queries: Sequence[GoldQuery]) -> list[list[GoldQuery]]:
    """Groups that differ only in filler and word order, by one typo, or by one word while having the same labels."""
    leader = list(range(len(queries)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    # Queries meet through the words that they share, so that no query is compared with every other.
    sharing: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for at, query in enumerate(queries):
        words, context = frozenset(gist(query.query)), question_key("", query.history, query.persona, query.vars)
        for odd in ("", *(words if 1 < len(words) <= _MOST_WORDS else ())):
            sharing[hash((context, words - {odd}))].append((at, odd))
    for members in (each for each in sharing.values() if len(each) > 1):
        first: dict[Hashable, int] = {}
        for at, odd in members:
            for bond in _bonds(queries[at], odd):
                leader[root(at)] = root(first.setdefault(bond, at))
    groups: dict[int, list[GoldQuery]] = defaultdict(list)
    for at, query in enumerate(queries):
        groups[root(at)].append(query)
    return [group for group in groups.values() if len(group) > 1]


def _bonds(query: GoldQuery, odd: str) -> Iterator[Hashable]:
    """Two queries that agree but for their odd words are alike if they have one of these in common."""
    yield odd
    if _SHORTEST_TYPO <= len(odd) <= _MOST_WORDS and odd.isalpha():
        yield from (odd[:at] + odd[at + 1 :] for at in range(len(odd)))
    if query.must_retrieve and len(set(gist(query.query)) - {odd}) >= _FEWEST_SHARED:
        yield frozenset(map(key_of, query.must_retrieve))
