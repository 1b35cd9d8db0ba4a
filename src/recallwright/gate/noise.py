"""What the rates say about a run as a whole."""

from collections.abc import Iterable, Iterator, Sequence

from recallwright.core.wording import join_first, pluralize
from recallwright.gate import rates
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import Asking, QueryResult
from recallwright.gate.run import Comparison, Slice

Rated = list[tuple[QueryResult, tuple[Asking, ...]]]
"""Results, each with its askings in the baseline."""
# Each of the queries must also go on missing, which takes the false alarms down to about `rates.FALSE_ALARMS`.
_TOO_MANY_MISSED = 0.01


def lacks_rates(result: QueryResult) -> bool:
    """Says whether `gate.noisy` insists on rates that the baseline does not have for this query."""
    return bool(result.rate) and not (result.before and result.before.rate) and not result.quarantined


def unrated(results: Sequence[QueryResult], repeat: int, accept_command: str) -> Iterator[Finding]:
    if ids := [result.id for result in results if lacks_rates(result)]:
        first = f"recallwright run --repeat {rates.ADVISED_REPEAT}, and then " if repeat < 2 else ""
        problem = f"gate.noisy is set, and the baseline has no rates for {join_first(ids, 3)}"
        yield Finding(level="error", check=Check.BASELINE, message=f"{problem}. Record them: {first}{accept_command}")


def recurring_misses(results: Sequence[QueryResult], repeat: int) -> Iterator[Finding]:
    """Fails a run in which steady queries keep missing now and then, as they do behind one bad replica.

    No one query's rate shows that, so they are counted together.
    """
    rated = [(each, then) for each, then in _with_rates(results) if not each.quarantined and not each.changed]
    misses = {each.id: rates.new_misses(then, each.askings, each.gold.k) for each, then in rated}
    recurring = {name: each for name, each in misses.items() if rates.count(each) >= rates.RECURRING}
    if recurring and (_are_too_many(len(recurring), rated, repeat) or _is_newly_empty(recurring.values(), rated)):
        asked = sum(rates.count(each.askings) for each, _ in rated if each.id in recurring)
        message = (
            f"{pluralize(len(recurring), 'query')} that never missed in the baseline missed "
            f"{sum(map(rates.count, recurring.values()))} of {asked} askings: {join_first(list(recurring), 3)}"
        )
        fix = "Check that every replica of the app and of its index gives the same hits."
        yield Finding(level="fail", check=Check.UNSTABLE, message=message, details=(fix,))


def _are_too_many(recurring: int, rated: Rated, repeat: int) -> bool:
    """A query may only have looked steady. The queries that missed exactly once in the baseline show how often."""
    steady = [then for each, then in rated if not rates.is_unsteady(then, each.gold.k)]
    recorded = (rates.rate_of(then, each.gold.k) for each, then in rated)
    missed_once = sum(0 < rate.good == rate.askings - 1 for rate in recorded)
    asked_then = sum(map(rates.count, steady)) + missed_once
    return recurring > 1 and rates.p_value(missed_once, asked_then, recurring, len(steady) * repeat) <= _TOO_MANY_MISSED


def _is_newly_empty(misses: Iterable[list[Asking]], rated: Rated) -> bool:
    keeps_coming = any(rates.count(one for one in each if one.empty) >= rates.RECURRING for each in misses)
    return keeps_coming and not any(one.empty for each, then in rated if each.ranks for one in then)


def false_alarms(
    results: Sequence[QueryResult], comparison: Comparison | None, slices: Sequence[Slice]
) -> Iterator[Finding]:
    """Says how much was asked, and how often an unchanged app would be red."""
    if not (rated := _with_rates(results)):
        return
    changes = [comparison.recall, comparison.empty_rate, comparison.mrr] if comparison else []
    noisy_means = sum(bool(each and each.noise) for each in (*changes, *(one.change for one in slices if one.gated)))
    unsteady = sum(rates.is_unsteady(then, each.gold.k) for each, then in rated)
    threshold = rates.threshold_for(unsteady, min(rates.count(then) for _, then in rated))
    alarms = threshold * (unsteady + 1) + rates.FALSE_ALARMS + rates.FALSE_ALARMS_PER_MEAN * noisy_means
    askings = sum(rates.count(each.askings) or 1 for each in results) / len(results)
    message = (
        f"judged by rates: {unsteady:,} of {pluralize(len(rated), 'query')} unsteady in the baseline, "
        f"{askings:.2f} askings a query; expect at most about {alarms * 1000:.1f} false alarms in 1,000 runs"
    )
    yield Finding(level="info", check=Check.NOISE, message=message)


def _with_rates(results: Sequence[QueryResult]) -> Rated:
    return [(each, each.before.askings) for each in results if each.before and each.before.rate]
