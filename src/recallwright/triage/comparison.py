"""Lays a run's hits beside the baseline's, chunk by chunk. Where a re-index made new ids, documents stand in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isclose

from recallwright.core.hits import Hit, Hits, ranks_of
from recallwright.gate.baseline import kept_hits
from recallwright.gate.result import QueryResult
from recallwright.gate.statistics import percentile

# Shares are as good from this many queries as from all of them.
_MOST_PAIRS = 1000
# A score counts as the same within this part of a list's range. Adding documents moves BM25 scores a little.
_SAME_SCORE = 0.02


@dataclass(frozen=True)
class Pair:
    """The hits of one query, then and now."""

    result: QueryResult
    then: Hits
    now: Hits
    places: dict[int, int]
    """Where each of the baseline's hits stands now, if it came back."""

    @cached_property
    def fallen(self) -> int | None:
        """Finds the baseline's hit for the label that fell furthest."""
        result, ranks = self.result, ranks_of(self.then, self.result.retrieval.unit)
        moves = zip(result.before.ranks if result.before else (), result.ranks, strict=False)
        falls = [(now or float("inf"), old) for old, now in moves if old and old <= result.gold.k and old != now]
        now, old = max(falls, default=(0, 0))
        return ranks.index(old) if now > old and old in ranks else None

    def passers(self, at: int) -> int:
        """Counts the hits that stood below this one of the baseline, and now stand above it."""
        return sum(old > at and new < self.places.get(at, len(self.now)) for old, new in self.places.items())

    def strangers(self, before: int | None) -> list[Hit]:
        """Lists the hits ahead of a place, or in the whole list, that the baseline's list did not have."""
        return [hit for new, hit in enumerate(self.now[:before]) if new not in self.places.values()]


@dataclass(frozen=True)
class Comparison:
    asked: Sequence[QueryResult]
    """Every measured query that has labels."""
    lost: Sequence[QueryResult]

    @cached_property
    def pairs(self) -> list[Pair]:
        return self._paired(self.asked)

    @cached_property
    def lost_pairs(self) -> list[Pair]:
        """Lists the lost queries that the baseline has, also those that lost a label only in a stage."""
        return self._paired(self.lost)

    @cached_property
    def losses(self) -> list[tuple[Pair, int]]:
        """Lists those whose label fell in the hits, each with the place that it had."""
        return [(pair, pair.fallen) for pair in self.lost_pairs if pair.fallen is not None]

    @cached_property
    def scored(self) -> list[tuple[str, Hit, Hit]]:
        """Lists the hits that came back with a score: the query's id, the hit then and the hit now."""
        hits = ((it.result.id, it.then[old], it.now[new]) for it in self.pairs for old, new in it.places.items())
        return [(name, then, now) for name, then, now in hits if then.score is not None and now.score is not None]

    @cached_property
    def known(self) -> set[str]:
        return {source for _, source in self._old_hits}

    @cached_property
    def is_noisy(self) -> bool:
        return any(each.unstable or (each.before and each.before.askings[1:]) for each in self.asked)

    @cached_property
    def has_scores(self) -> bool:
        """Says whether scores tell of the chunks. One that only spells the rank, as after fusion, does not."""
        best = [pair.then[0].score for pair in self.pairs if pair.then[0].score is not None]
        return not self.is_noisy and len(set(best)) > min(len(best) / 2, 100)

    def is_rescored(self, then: Hit, now: Hit) -> bool:
        return not isclose(then.score or 0, now.score or 0, rel_tol=0.001, abs_tol=_SAME_SCORE * self._range)

    def heir_of(self, pair: Pair, at: int) -> Hit | None:
        """Finds the one other hit that has taken over the id or the exact score of a hit of the baseline."""
        old = pair.then[at]
        heirs = [
            place
            for place, hit in enumerate(pair.now)
            if (self._has_ids and hit.id == old.id) or (self.has_scores and hit.score == old.score is not None)
        ]
        others = [place for place in heirs if place != pair.places.get(at)]
        was_tied = self.has_scores and sum(hit.score == old.score for hit in pair.then) > 1
        is_copy = at in pair.places and not self.is_rescored(old, pair.now[pair.places[at]])
        return pair.now[others[0]] if len(others) == 1 and not was_tied and not is_copy else None

    @cached_property
    def _old_hits(self) -> set[tuple[str, str]]:
        return {(hit.id, hit.source) for each in self.asked if each.before for hit in each.before.hits}

    @cached_property
    def _has_ids(self) -> bool:
        """Says whether ids name chunks. Those that had several documents in the baseline are positions."""
        return len(dict(self._old_hits)) == len(self._old_hits)

    @cached_property
    def _range(self) -> float:
        lists = ([hit.score for hit in pair.then if hit.score is not None] for pair in self.pairs)
        return percentile([max(scores) - min(scores) for scores in lists if scores], 50) or 0

    def _paired(self, results: Sequence[QueryResult]) -> list[Pair]:
        steady = {hit.source for each in self.asked for hit in each.hits if (hit.id, hit.source) in self._old_hits}
        pairs = []
        for each in results[:: len(results) // _MOST_PAIRS + 1]:
            if each.before and each.before.hits:
                then, now = (
                    kept_hits(hits, each.retrieval.unit, each.gold.k) for hits in (each.before.hits, each.hits)
                )
                pairs.append(Pair(each, then, now, _places(then, now, steady)))
        return pairs


def _places(then: Hits, now: Hits, steady: Collection[str]) -> dict[int, int]:
    """Matches hits by id. In a document none of whose ids is `steady`, it goes by score, or else by order."""
    places: dict[int, int] = {}

    def match(key: Callable[[Hit], Hashable], skipped: Collection[str]) -> None:
        free, taken = defaultdict(list), set(places.values())
        for at, hit in enumerate(now):
            if at not in taken:
                free[key(hit)].append(at)
        for at, hit in enumerate(then):
            if at not in places and hit.source not in skipped and free[key(hit)]:
                places[at] = free[key(hit)].pop(0)

    match(lambda hit: (hit.id, hit.source), ())
    match(lambda hit: (hit.document, hit.score) if hit.score is not None else hit.id, steady)
    match(lambda hit: hit.source, {then[at].source for at in places} | {h.source for h in then if h.source in steady})
    return dict(sorted(places.items()))
