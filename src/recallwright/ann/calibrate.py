"""Measures how far recall moves between rebuilds of one index, and the tolerances that follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from math import ceil, sqrt, tan
from statistics import fmean, stdev

import numpy as np

from recallwright.ann.exact import DEPTH, K
from recallwright.ann.search import built, selected
from recallwright.ann.settings import AnnPlan
from recallwright.ann.verdict import OVERALL, recalls_of, score, strata_of
from recallwright.config.ann import slice_tolerance_for
from recallwright.core.models import EPSILON
from recallwright.gate.judge import Judge

FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Noise:
    """Holds one mean, measured on each rebuild."""

    values: Sequence[float]
    step: float = 0
    """Says how much one neighbour of one query weighs in the mean."""

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def deviation(self) -> float:
        return stdev(self.values)

    def tolerance(self, chance: float) -> float:
        """Returns the fall from one build to another that is passed only with that chance.

        The baseline is as noisy as the run, hence the root of 2. The deviation is itself a guess from a few builds,
        hence Student's t. Recall moves in whole neighbours, so builds that happened to agree may still differ by one.
        """
        return _rounded_up(students_t(chance, len(self.values) - 1) * sqrt(2) * self.deviation + self.step)


@cache
def students_t(chance: float, freedom: int) -> float:
    """Returns the value that Student's t exceeds with that chance."""
    # As the angle atan(t / sqrt(freedom)), it has the density cos ** (freedom - 1) on a finite range.
    angles = np.linspace(0, np.pi / 2, 200_000, endpoint=False)
    mass = np.cumsum(np.cos(angles) ** (freedom - 1))
    return sqrt(freedom) * tan(np.interp(1 - 2 * chance, mass / mass[-1], angles))


def _rounded_up(share: float) -> float:
    """Rounds up to a hundredth of a point."""
    return min(1.0, ceil((share - EPSILON) * 10_000) / 10_000)


@dataclass(frozen=True)
class Calibration:
    top: Noise
    deep: Noise
    strata: Mapping[str, Noise]
    """Holds the strata that are large enough to be gated."""

    @property
    def _chance(self) -> float:
        """Shares the false alarms out among the means, any of which can fail the gate."""
        return FALSE_ALARMS / (2 + len(self.strata))

    @property
    def tolerance(self) -> float:
        return max(self.top.tolerance(self._chance), self.deep.tolerance(self._chance))

    @property
    def slice_tolerance(self) -> float:
        needed = (noise.tolerance(self._chance) for noise in self.strata.values())
        return max([slice_tolerance_for(self.tolerance), *needed])

    @property
    def false_alarms(self) -> tuple[int, int]:
        """Counts the ordered pairs of rebuilds that fail, with one as the other's baseline, and all such pairs."""
        held = [(self.top, self.tolerance), (self.deep, self.tolerance)]
        held += [(noise, self.slice_tolerance) for noise in self.strata.values()]
        pairs = list(permutations(range(len(self.top.values)), 2))
        alarms = (
            any(each.values[old] - each.values[new] > most + EPSILON for each, most in held) for old, new in pairs
        )
        return sum(alarms), len(pairs)


def calibrate(plan: AnnPlan, rebuilds: int, report: Callable[[int, float, float], None]) -> Calibration:
    """Rebuilds the index, and gives `report` each seed with its recall@10 and recall@100."""
    means: dict[str, list[tuple[float, float]]] = {}
    snapshot, _ = selected(plan)
    for seed in range(1, rebuilds + 1):
        with built(plan, snapshot, seed) as build:
            members_of = strata_of(score(snapshot, build.answers(snapshot), Judge()))
        sizes = {name: len(members) for name, members in members_of.items()}
        for name, members in members_of.items():
            if name == OVERALL or len(members) >= plan.settings.slice_min_queries:
                means.setdefault(name, []).append(recalls_of(members))
        report(seed, *means[OVERALL][-1])
    top, deep = zip(*means.pop(OVERALL), strict=True)
    strata = {name: Noise([recall for recall, _ in pairs], 1 / K / sizes[name]) for name, pairs in means.items()}
    return Calibration(Noise(top, 1 / K / sizes[OVERALL]), Noise(deep, 1 / DEPTH / sizes[OVERALL]), strata)
