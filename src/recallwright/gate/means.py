"""Means over a run's queries, and how they moved against the baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import sqrt

from recallwright.core import metrics
from recallwright.core.models import EPSILON
from recallwright.core.wording import pluralize, points
from recallwright.gate.budget import mean_usage, usage_changes
from recallwright.gate.figures import CONTEXT, EMPTY, MRR, RECALL, Outcome, mean_of, one_by_one, stage, values_of
from recallwright.gate.findings import Check, Finding
from recallwright.gate.policy import Policy
from recallwright.gate.rates import DEVIATIONS, RECURRING, count, new_misses, variance_of_change
from recallwright.gate.result import QueryResult
from recallwright.gate.rule import losses
from recallwright.gate.run import Change, Comparison, Metrics, Slice
from recallwright.gate.statistics import change_of, detectable_drop, mean, percentile

Results = Sequence[QueryResult]


def metrics_of(results: Results) -> Metrics:
    scored = [result for result in results if result.recall is not None]
    latencies = [result.retrieval.latency_ms for result in results if result.retrieval.latency_ms is not None]
    is_ordered = all(result.retrieval.ordered for result in scored)

    def over(metric: Callable[[Outcome, QueryResult], float]) -> float | None:
        """Averages over each query's askings, and then over the queries."""
        outcomes: Iterator[Sequence[Outcome]] = (one_by_one(result.rated_askings) or [result] for result in scored)
        pairs = zip(outcomes, scored, strict=True)
        return mean([sum(metric(each, result) for each in asked) / len(asked) for asked, result in pairs])

    def ndcg(outcome: Outcome, result: QueryResult) -> float:
        return metrics.ndcg((*outcome.ranks, *result.should_ranks), result.gold.k, result.gold.gains)

    usage = mean_usage(results)
    return Metrics(
        recall=over(lambda each, result: metrics.recall(each.ranks, result.gold.k)),
        full_chain_recall=over(lambda each, result: metrics.recall(each.ranks, result.gold.k) == 1),
        hit_rate=over(lambda each, result: metrics.recall(each.ranks, result.gold.k) != 0),
        precision=over(lambda each, result: metrics.precision(each.ranks, result.gold.k)),
        mrr=over(lambda each, result: metrics.reciprocal_rank(each.ranks, result.gold.k)) if is_ordered else None,
        ndcg=over(ndcg) if is_ordered else None,
        should_recall=mean([result.should_recall for result in results if result.should_recall is not None]),
        empty_rate=over(lambda each, _: each.empty),
        latency_p50_ms=percentile(latencies, 50),
        latency_p95_ms=percentile(latencies, 95),
        searches=usage.get("searches"),
        tokens=usage.get("tokens"),
        cached_share=usage.get("cachedShare"),
    )


def _common(results: Results) -> list[QueryResult]:
    return [result for result in results if result.delta is not None and not result.quarantined]


def _change(figure: str, results: Results, policy: Policy) -> Change | None:
    """Compares a figure's mean with the baseline's, over the queries for which both have it."""
    pairs, variance, passing_faults, slips = [], 0.0, 0.0, []
    for result in _common(results):
        before, askings, k = result.before, result.rated_askings, result.gold.k
        assert before
        then, now = mean_of(figure, before, before.askings, k), mean_of(figure, result, askings, k)
        if then is None or now is None:
            continue
        pairs.append((then, now))
        slips += [min(cost, max(then - now, 0)) for cost in _slip_costs(figure, result, policy.rank_slack)]
        misses = new_misses(before.askings, askings, k)
        if 0 < count(misses) < min(RECURRING, count(askings)):
            askings = tuple(each for each in askings if each not in misses)
            passing_faults += abs((mean_of(figure, result, askings, k) or 0) - now)
        if askings:
            samples = values_of(figure, before, before.askings, k), values_of(figure, result, askings, k)
            variance += variance_of_change(*samples, result.changed)
    if not pairs:
        return None
    forgiven = passing_faults + (slips[0] if len(slips) == 1 else 0)
    return change_of(pairs, sqrt(variance) / len(pairs), forgiven / len(pairs))


def _slip_costs(figure: str, result: QueryResult, slack: int) -> Iterator[float]:
    """Gives the most that each of the query's slips can take from the figure."""
    assert result.before
    for loss in losses(result.before, result, result.gold.k) if result.retrieval.ordered else ():
        if loss.is_slip(slack) and loss.figure == (RECALL if figure == MRR else figure):
            yield 1 / (loss.then if figure == MRR else len(result.ranks))


def compare(results: Results, policy: Policy) -> Comparison | None:
    common, recall, empty_rate = _common(results), _change(RECALL, results, policy), _change(EMPTY, results, policy)
    if recall is None or empty_rate is None:
        return None
    return Comparison(
        recall=recall,
        empty_rate=empty_rate,
        mrr=_change(MRR, common, policy) if all(result.retrieval.ordered for result in common) else None,
        usage=usage_changes(results),
        overlap=mean([result.overlap for result in common if result.overlap is not None]),
        detectable_drop=detectable_drop([result.delta or 0 for result in common]),
    )


def judge_fall(check: Check, subject: str, change: Change, tolerance: float) -> Iterator[Finding]:
    noise = DEVIATIONS * change.noise
    if -change.delta - change.forgiven > max(tolerance, noise) + EPSILON:
        message = (
            f"{subject} fell by {points(change.delta)}, from {change.before:.3f} to {change.after:.3f} "
            f"over {pluralize(change.queries, 'query')}; the tolerance is {points(tolerance)}"
        )
        allowance = f", and noise explains {points(noise)} at most" if noise > tolerance else ""
        yield Finding(level="fail", check=check, message=message + allowance)


def _more_empty(subject: str, change: Change | None) -> Iterator[Finding]:
    if change and change.delta - change.forgiven > DEVIATIONS * change.noise + EPSILON:
        message = (
            f"{subject} rose from {change.before:.1%} to {change.after:.1%} of {pluralize(change.queries, 'query')}"
        )
        yield Finding(level="fail", check=Check.EMPTY, message=message)


def judge_means(comparison: Comparison | None, figures: Metrics, policy: Policy) -> Iterator[Finding]:
    if comparison:
        yield from judge_fall(Check.MEAN, "mean recall", comparison.recall, policy.tolerance)
        yield from _more_empty("the empty-result rate", comparison.empty_rate)
        if comparison.mrr and policy.mrr_tolerance is not None:
            yield from judge_fall(Check.MRR, "mean MRR", comparison.mrr, policy.mrr_tolerance)
    budget, p95 = policy.latency_budget_ms, figures.latency_p95_ms
    if budget is not None and p95 is not None and p95 > budget:
        message = f"p95 retrieval latency is {p95:.0f} ms; the budget is {budget:g} ms"
        yield Finding(level="fail", check=Check.LATENCY, message=message)


def judge_context(results: Results, policy: Policy) -> Iterator[Finding]:
    """Judges mean recall in the context."""
    packed = [each for each in results if each.context_recall is not None and not each.quarantined]
    if change := _change(CONTEXT, packed, policy):
        yield from judge_fall(Check.CONTEXT, "recall in the context", change, policy.tolerance)
    elif any(each.gold.floor == 0 and each.before for each in packed):
        message = "nothing checks the context: it has no floor and no baseline. Accept this run, or set a floor."
        yield Finding(level="error", check=Check.BASELINE, message=message)


def judge_slices(results: Results, policy: Policy, gated: bool) -> Iterator[tuple[Slice, list[Finding]]]:
    members: dict[str, list[QueryResult]] = defaultdict(list)
    for result in results:
        for name in result.gold.slices if result.recall is not None else ():
            members[name].append(result)
    for name, group in sorted(members.items()):
        common = _common(group)
        change = _change(RECALL, common, policy)
        held = gated and len(common) >= policy.slice_min_queries
        findings: list[Finding] = []
        if change and held:
            findings += judge_fall(Check.SLICE, f"recall in {name}", change, policy.slice_tolerance)
            findings += _more_empty(f"the empty-result rate in {name}", _change(EMPTY, common, policy))
        average = mean([result.recall or 0 for result in group]) or 0
        yield (
            Slice(name=name, queries=len(group), recall=average, change=change, gated=held, failed=bool(findings)),
            findings,
        )
    for name in policy.retrievers:
        yield from _judge_retriever(name, results, policy, gated)


def _judge_retriever(name: str, results: Results, policy: Policy, gated: bool) -> Iterator[tuple[Slice, list[Finding]]]:
    group = [result for result in results if name in result.retrievers and not result.quarantined]
    average = mean([result.retrievers[name] for result in group])
    if average is None:
        return
    change, floor = _change(stage(name), group, policy), policy.retrievers[name].floor
    findings: list[Finding] = []
    if gated and change:
        findings += judge_fall(Check.RETRIEVER, f"recall of the {name} retriever", change, policy.tolerance)
    if gated and average < floor - (DEVIATIONS * change.noise + change.forgiven if change else 0) - EPSILON:
        message = f"recall of the {name} retriever is {average:.3f}; its floor is {floor:.2f}"
        findings.append(Finding(level="fail", check=Check.RETRIEVER, message=message))
    if gated and not change and not floor:
        message = f"neither floor nor baseline holds the {name} retriever. Accept this run, or give it a floor."
        findings.append(Finding(level="error", check=Check.BASELINE, message=message))
    yield (
        Slice(
            name=f"retriever:{name}",
            queries=len(group),
            recall=average,
            change=change,
            gated=gated,
            failed=bool(findings),
        ),
        findings,
    )
