"""The statistics of rates: whether something goes wrong for a query more often than in the baseline.

Each thing that can go wrong, such as one label missing or one check failing, is counted over the askings of the
baseline and of the run. The counts are compared with Fisher's exact test, one-sided.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import comb
from typing import Literal, NamedTuple

from recallwright.core.metrics import within
from recallwright.core.models import EPSILON
from recallwright.gate.figures import one_by_one, stage_figures
from recallwright.gate.result import Asking, QueryResult, Rate

ADVISED_REPEAT = 10
MOST_ASKINGS = 30
FALSE_ALARMS = 0.001
"""The share of runs of an unchanged app in which some query may fail. The unsteady queries divide it among them."""
DEVIATIONS, FALSE_ALARMS_PER_MEAN = 3.72, 0.0001
"""How many standard deviations of noise a mean may fall, and how often a normal variable falls further."""
_UNSTEADY_ASKINGS = 3
_SUSPICIOUS = 0.2
RECURRING = 3
"""How often a steady query must miss before that is more than a passing fault."""
_CLEAN_ASKINGS = 10
"""How many good askings clear one such miss. One bad replica in three gets through them once in sixty times."""


class Trouble(NamedTuple):
    kind: Literal["label", "check", "stage", "empty"]
    subject: str | int = ""
    """A label's place in the query, a failure's key or a stage's name."""


def asking_of(result: QueryResult) -> Asking:
    return Asking(
        ranks=result.ranks,
        empty=result.empty,
        retrievers=result.retrievers,
        context_recall=result.context_recall,
        failing=tuple(sorted({failure.key for failure in result.failures})),
    )


def grouped(askings: Iterable[Asking]) -> tuple[Asking, ...]:
    """Keeps each distinct outcome once, with its count, in an order that does not depend on when it came."""
    groups: dict[str, Asking] = {}
    times: Counter[str] = Counter()
    for asking in askings:
        key = repr((asking.ranks, asking.empty, sorted(stage_figures(asking).items()), asking.failing))
        groups.setdefault(key, asking)
        times[key] += asking.times
    return tuple(groups[key].model_copy(update={"times": times[key]}) for key in sorted(groups))


def count(askings: Iterable[Asking]) -> int:
    return sum(asking.times for asking in askings)


def rate_of(askings: Sequence[Asking], k: int) -> Rate:
    good = (each for each in askings if not each.failing and all(within(rank, k) for rank in each.ranks))
    return Rate(good=count(good), askings=count(askings))


def is_unsteady(askings: Sequence[Asking], k: int) -> bool:
    """Says whether the askings differ in which labels they find or which checks they fail."""
    return len({(tuple(within(rank, k) for rank in each.ranks), each.failing) for each in askings}) > 1


def new_misses(then: Sequence[Asking], now: Sequence[Asking], k: int) -> list[Asking]:
    """Picks the askings of a steady query that failed, or got no hits, as it never did in the baseline."""
    if not then or is_unsteady(then, k):
        return []
    could_be_empty = any(each.empty for each in then)
    return [each for each in now if set(each.failing) - set(then[0].failing) or (each.empty and not could_be_empty)]


def threshold_for(unsteady: int, baseline_askings: int) -> float:
    """Gives the p-value at which a query has changed. A steady query that never recovers always reaches it."""
    return max(FALSE_ALARMS / (unsteady + 1), p_value(0, baseline_askings, MOST_ASKINGS, MOST_ASKINGS))


@cache
def p_value(bad_then: int, asked_then: int, bad_now: int, asked_now: int) -> float:
    """Gives the chance that so many of the bad askings, or more, would fall into this run if nothing had changed."""
    bad, asked = bad_then + bad_now, asked_then + asked_now
    ways = sum(comb(bad, now) * comb(asked - bad, asked_now - now) for now in range(bad_now, min(bad, asked_now) + 1))
    return ways / comb(asked, asked_now)


@dataclass(frozen=True)
class RateTest:
    """Compares a query's askings with those of its baseline entry."""

    then: Sequence[Asking]
    now: Sequence[Asking]
    k: int
    threshold: float

    def troubles(self, asking: Asking) -> list[Trouble]:
        found = [Trouble("label", at) for at, rank in enumerate(asking.ranks) if not within(rank, self.k)]
        found += [Trouble("check", key) for key in asking.failing if key != "baseline"]
        for name, value in stage_figures(asking).items():
            if value < max(stage_figures(each).get(name, 0) for each in self.then) - EPSILON:
                found.append(Trouble("stage", name))
        return [*found, Trouble("empty")] if asking.empty and asking.ranks else found

    def rates(self, trouble: Trouble) -> tuple[Rate, Rate]:
        """Says how often the askings were free of this trouble: now, and in the baseline."""
        now, then = (
            Rate(good=count(each for each in side if trouble not in self.troubles(each)), askings=count(side))
            for side in (self.now, self.then)
        )
        return now, then

    def worse(self) -> list[Trouble]:
        """Lists the troubles that have become more frequent beyond doubt."""
        asked_then, asked = count(self.then), count(self.now)
        return [
            trouble for trouble, then, now in self._counts() if p_value(then, asked_then, now, asked) <= self.threshold
        ]

    def in_doubt(self) -> list[Trouble]:
        """Lists the troubles that look more frequent, and that further askings could still prove to be."""
        asked_then, asked = count(self.then), count(self.now)
        left = MOST_ASKINGS - asked
        return [
            trouble
            for trouble, then, now in self._counts()
            if left > 0
            and (p := p_value(then, asked_then, now, asked)) > self.threshold
            and (p <= _SUSPICIOUS or now == asked)
            and p_value(then, asked_then, now + left, MOST_ASKINGS) <= self.threshold
        ]

    def may_recur(self) -> bool:
        """Says whether a steady query has missed, and further askings must show whether it goes on missing."""
        misses, asked = count(new_misses(self.then, self.now, self.k)), count(self.now)
        return misses < RECURRING and asked - misses < _CLEAN_ASKINGS * misses

    def _counts(self) -> list[tuple[Trouble, int, int]]:
        if not (now := self._tally(self.now)):
            return []
        then = self._tally(self.then)
        return [(trouble, then[trouble], times) for trouble, times in now.items()]

    def _tally(self, askings: Sequence[Asking]) -> Counter[Trouble]:
        return Counter(trouble for asking in one_by_one(askings) for trouble in self.troubles(asking))


def first_askings(then: Sequence[Asking], k: int) -> int:
    """Says how often to ask before looking. Asking again only after a miss would flatter an unsteady query's mean."""
    return _UNSTEADY_ASKINGS if is_unsteady(then, k) else 1


def variance_of_change(then: Sequence[float], now: Sequence[float], changed: bool) -> float:
    """Estimates how much the difference of the two means varies by chance. A proven change is not counted as noise."""
    samples = [then, now] if changed else [[*then, *now]]
    squares = sum((value - sum(sample) / len(sample)) ** 2 for sample in samples for value in sample)
    return squares / (len(then) + len(now) - len(samples)) * (1 / len(then) + 1 / len(now))
