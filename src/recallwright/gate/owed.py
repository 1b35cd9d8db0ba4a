"""What a run owes. Whatever the config, the gold set or the baseline demands ends as measured, or as an error.

Each demand has a name, such as `stage:context`. The user may excuse one by that name in `gate.excused`, and a source
of hits may be unable to provide it. Either way the report says so.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from recallwright.core.wording import join_first, pluralize
from recallwright.gate.budget import costs_of, limits_of
from recallwright.gate.contract_checks import ContractCheck, unproven
from recallwright.gate.figures import MRR, stage, stage_figures
from recallwright.gate.findings import Check, Finding
from recallwright.gate.policy import Policy
from recallwright.gate.result import QueryResult

ANSWER, LATENCY, SHOWN_ANSWER = "answer", "latency", "shownAnswer"


@dataclass(frozen=True)
class Gap:
    """A measurement that is owed and missing."""

    name: str
    check: Check
    problem: str
    fix: str | None = None
    """It is None where the problem already says what to do."""


def gaps_in(results: Sequence[QueryResult], stages: Collection[str], policy: Policy, gated: bool) -> Iterator[Gap]:
    """Finds what the results lack. `stages` are those of the config, and `gated` says that means are judged."""
    results = [result for result in results if result.measured]
    # An app that found nothing has nothing to rerank or to pack.
    answered = [result for result in results if result.hits]
    for name in stages:
        if lacking := [each.id for each in answered if name not in each.retrieval.stages]:
            problem = f"{name} in capture.stages is unverified: {_of(lacking, answered)}"
            yield Gap(stage(name), Check.STAGES, problem, "Check its url and hits")
    yield from _dropped_stages(answered, set(map(stage, stages)))
    checked = [each for each in results if each.gold.answer_contains or (each.gold.no_answer and policy.abstention)]
    if lacking := [each.id for each in checked if each.retrieval.answer is None]:
        problem = f"answerContains and gate.abstention are unverified: no answer was captured for {join_first(lacking)}"
        yield Gap(ANSWER, Check.UNVERIFIED, problem, "Check capture.answer and chat.block")
    if gated:
        yield from _unmeasured_means(results, policy)


def contract_gaps(checks: Sequence[ContractCheck]) -> Iterator[Gap]:
    for check in unproven(checks):
        name = check.subject or check.field
        yield Gap(f"contract:{name}", Check.UNVERIFIED, f"{check.field} is unverified: {check.note}")


def settle(gaps: Sequence[Gap], policy: Policy, unprovided: Collection[str]) -> Iterator[Finding]:
    """Ends each gap as an error, or says why it is none. Every excuse is listed, needed or not."""
    for gap in gaps:
        if gap.name in unprovided:
            yield Finding(level="warn", check=gap.check, message=f"{gap.problem}. This source of hits cannot show it.")
        elif gap.name not in policy.excused:
            excuse = f'To go without, set gate.excused to {{"{gap.name}": "REASON"}}.'
            message = f"{gap.problem}. {gap.fix}." if gap.fix else gap.problem
            yield Finding(level="error", check=gap.check, message=message, details=(excuse,))
    for name, reason in policy.excused.items():
        details = tuple(gap.problem for gap in gaps if gap.name == name) or ("This run did not need the excuse.",)
        yield Finding(level="warn", check=Check.EXCUSED, message=f"{name} is excused: {reason}", details=details)


def _dropped_stages(answered: Sequence[QueryResult], configured: set[str]) -> Iterator[Gap]:
    """Finds what only the baseline demands. A stage that the config names too is reported once, for the config."""
    dropped = defaultdict(list)
    for result in answered:
        came = set(map(stage, result.retrieval.stages))
        for name in stage_figures(result.before).keys() - stage_figures(result).keys() if result.before else ():
            if name not in configured or name in came:
                dropped[name].append(result.id)
    for name, ids in sorted(dropped.items()):
        problem = f"{name} is unverified: the baseline has it for {join_first(ids, 3)}, and this run did not measure it"
        fix = "Restore it in capture.stages and gate.retrievers, or drop it with a signed `baseline update`"
        yield Gap(name, Check.BASELINE, problem, fix)


def _unmeasured_means(results: Sequence[QueryResult], policy: Policy) -> Iterator[Gap]:
    untimed = [each.id for each in results if each.retrieval.latency_ms is None]
    if policy.latency_budget_ms is not None and untimed:
        problem = f"gate.latencyBudgetMs is set, but no latency was measured for {join_first(untimed, 3)}"
        yield Gap(LATENCY, Check.LATENCY, problem, "Supply latencies, or remove the budget")
    for name in limits_of(policy):
        if lacking := [each.id for each in results if name not in costs_of(each.retrieval.usage)]:
            problem = f"gate.budget.{name} is unverified: {_of(lacking, results)}"
            yield Gap(f"budget:{name}", Check.BUDGET, problem, "It is read from the app's spans: check capture.traces")
    if policy.mrr_tolerance is not None and not all(each.retrieval.ordered for each in results):
        problem = 'gate.mrrTolerance needs ranks, and capture.order is "none"'
        yield Gap(MRR, Check.MRR, problem, "Remove one of them")


def _of(lacking: Sequence[str], results: Sequence[QueryResult]) -> str:
    if len(lacking) == len(results):
        return "no reply had it"
    return f"it is absent for {len(lacking):,} of {pluralize(len(results), 'query')} ({join_first(lacking, 3)})"
