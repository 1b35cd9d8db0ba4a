"""Finds the drops in a noisy series of mean recall: those that lasted, and one that has just begun."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log
from statistics import fmean, median

import numpy as np

from recallwright.core.models import EPSILON

LASTING_RUNS = 3
SMALLEST_DROP = 0.005
# Runs of a deterministic app are equal, and dividing by their noise must still work.
_LEAST_NOISE = 0.0005
# A drop that has not lasted yet has only its size to show for it.
_SMALLEST_FRESH_DROP = 0.02
_FRESH_DEVIATIONS = 5
_RUNS_LOOKED_BACK = 20


@dataclass(frozen=True)
class Drop:
    """Describes a fall from one steady level to a lower one. Runs are counted from 0."""

    first_bad: int
    before: float
    after: float
    good_runs: Sequence[int]
    bad_runs: Sequence[int]
    recovered: int | None
    """The first run of a later level that regained three quarters of the drop."""


def find_drops(values: Sequence[float]) -> list[Drop]:
    if len(values) < 2 * LASTING_RUNS:
        return []
    price = _price_of_a_step(values)
    levels = _levels(values, price)
    means = [fmean(values[run] for run in level) for level in levels]
    drops, top = [], 0
    for at, (level, mean) in enumerate(zip(levels, means, strict=True)):
        size = means[top] - mean
        if size >= SMALLEST_DROP - EPSILON:
            first = level[0]
            # Runs that were bad and belong to no level, as when a fault is half mended, already count.
            while first - 1 > levels[at - 1][-1] and values[first - 1] < mean + size / 2:
                first -= 1
            later = (levels[each][0] for each in range(at, len(levels)) if means[each] >= means[top] - size / 4)
            drops.append(Drop(first, means[top], mean, levels[top], level, next(later, None)))
        # A step that is too small to report leaves the top where it is, so that a slow slide adds up.
        if not 0 < size < SMALLEST_DROP - EPSILON:
            top = at
    return drops


def fresh_drop(values: Sequence[float], since: int = 0) -> Drop | None:
    """Finds a fall in the latest runs, which are too few to make a level. Runs before `since` are left aside."""
    for first in range(max(since + 1, len(values) - 2 * LASTING_RUNS + 1), len(values)):
        good = range(max(since, first - _RUNS_LOOKED_BACK), first)
        level = median(values[run] for run in good)
        # Unlike a standard deviation, this estimate of one is not thrown by an outage.
        noise = 1.5 * median(abs(values[run] - level) for run in good)
        limit = level - max(_SMALLEST_FRESH_DROP, _FRESH_DEVIATIONS * noise) + EPSILON
        if max(values[first:]) < limit <= values[first - 1]:
            return Drop(first, level, fmean(values[first:]), good, range(first, len(values)), None)
    return None


def _price_of_a_step(values: Sequence[float]) -> float:
    """Returns how much squared error a step must explain before it is believed."""
    squares = np.sort(np.diff(values) ** 2)
    # Real steps and outages are among the largest changes from run to run, and must not count as noise in full.
    ceiling = squares[-1 - max(1, len(squares) // 20)]
    variance = max(float(np.minimum(squares, ceiling).mean()) / 2, _LEAST_NOISE**2)
    # The second term allows for how little a short series says about its own noise.
    return variance * (4 * log(len(values)) + 200 / len(values))


def _levels(values: Sequence[float], price: float) -> list[list[int]]:
    """Groups the runs into steady levels. A stretch that does not last belongs to none."""
    levels: list[list[int]] = []
    for stretch in _stretches(values, price):
        if len(stretch) < LASTING_RUNS:
            continue
        # One bad night cuts a level in two, and the halves then differ only by chance.
        if levels and _gain_of_parting(values, levels[-1], stretch) < price:
            levels[-1] += stretch
        else:
            levels.append(list(stretch))
    return levels


def _gain_of_parting(values: Sequence[float], one: Sequence[int], other: Sequence[int]) -> float:
    gap = fmean(values[run] for run in one) - fmean(values[run] for run in other)
    return gap**2 / (1 / len(one) + 1 / len(other))


def _stretches(values: Sequence[float], price: float) -> Iterator[range]:
    """Cuts the series where that makes the squared error, plus the price of the cuts, least (optimal partitioning)."""
    sums = np.concatenate([[0], np.cumsum(values)])
    costs, starts = np.zeros(len(sums)), [0]
    for end in range(1, len(sums)):
        # The sum of squares is the same however the series is cut, so it is left out.
        options = costs[:end] - (sums[end] - sums[:end]) ** 2 / np.arange(end, 0, -1)
        starts.append(int(options.argmin()))
        costs[end] = options[starts[end]] + price
    cuts = [len(values)]
    while cuts[-1]:
        cuts.append(starts[cuts[-1]])
    return (range(start, end) for start, end in pairwise(reversed(cuts)))
