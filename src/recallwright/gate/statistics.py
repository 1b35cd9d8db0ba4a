"""How sure a difference between two runs is. The interval is for the reader, and never excuses a failure."""

from collections.abc import Sequence
from math import fsum, sqrt
from statistics import pvariance

from recallwright.gate.run import Change

_RESAMPLES = 10_000
_MOST_VALUES = 200
# 1.96 for a two-sided 5% test, plus 0.84 for 80% power.
_Z = 2.8


def mean(values: Sequence[float]) -> float | None:
    return fsum(values) / len(values) if values else None


def percentile(values: Sequence[float], percent: float) -> float | None:
    if not values:
        return None
    ranked, (at, share) = sorted(values), divmod((len(values) - 1) * percent / 100, 1)
    low, high = ranked[int(at)], ranked[min(int(at) + 1, len(ranked) - 1)]
    return float(low + (high - low) * share)


def bootstrap_interval(deltas: Sequence[float]) -> tuple[float, float]:
    """Returns the 95% percentile interval of the mean of paired differences."""
    if len({round(each, 9) for each in deltas}) == 1:
        return float(round(deltas[0], 9)), float(round(deltas[0], 9))
    import numpy as np  # A run in which nothing changed never pays for this import.

    # Recall differences take few distinct values. Drawing how often each one occurs is the same as drawing
    # queries, and takes no longer for 100,000 queries than for 100.
    values, counts = np.unique(np.round(deltas, 9), return_counts=True)
    if len(values) > _MOST_VALUES:
        # Costs take many values. So large a sample's mean is close to normal.
        middle, reach = float(np.mean(deltas)), 1.96 * float(np.std(deltas)) / sqrt(len(deltas))
        return middle - reach, middle + reach
    draws = np.random.default_rng(0).multinomial(len(deltas), counts / len(deltas), size=_RESAMPLES)
    low, high = np.percentile(draws @ values / len(deltas), [2.5, 97.5])
    return float(low), float(high)


def change_of(pairs: Sequence[tuple[float, float]], noise: float = 0.0, forgiven: float = 0.0) -> Change:
    return Change(
        queries=len(pairs),
        before=fsum(before for before, _ in pairs) / len(pairs),
        after=fsum(after for _, after in pairs) / len(pairs),
        interval=bootstrap_interval([after - before for before, after in pairs]),
        noise=noise,
        forgiven=forgiven,
    )


def detectable_drop(deltas: Sequence[float]) -> float:
    """Solves d = z * sqrt((variance + d) / n).

    A drop of d that comes from whole queries failing adds about d to the variance seen between the two runs.
    Without that term, two identical runs would claim to detect any drop at all.
    """
    scale = _Z**2 / len(deltas)
    return min(1.0, (scale + sqrt(scale**2 + 4 * scale * pvariance(deltas))) / 2)
