"""What a run owes. Whatever the config, the gold set or the baseline demands ends as measured, or as an error.

Each demand has a name, such as `stage:context`. The user may excuse one by that name in `gate.excused`, and a source
of hits may be unable to provide it. Either way the report says so.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from recallwright.core.hits import Hits
from recallwright.core.labels import names, options_of
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.budget import costs_of, limits_of
from recallwright.gate.contract_checks import ContractCheck, unproven
from recallwright.gate.figures import MRR, Outcome, stage, stage_figures
from recallwright.gate.findings import Check, Finding
from recallwright.gate.model_calls import ModelCalls
from recallwright.gate.policy import MRR_TOLERANCE, Policy
from recallwright.gate.result import QueryResult
from recallwright.gate.run import RunInfo

ANSWER, LATENCY, SHOWN_ANSWER = "answer", "latency", "shownAnswer"
TEXT = "hits:text"
HIT_FIELDS = {f"hits:{field}": field for field in ("document", "page", "score")}
_NOT_READ = "It is read from the app's spans, or counted by the model gateway: check capture.traces or models"
_NOT_COUNTED = (
    "Send the app's calls through models.listen. A stream has a count of tokens only with "
    "stream_options.include_usage, and models.stub has none"
)


@dataclass(frozen=True)
class Gap:
    """A measurement that is owed and missing."""

    name: str
    check: Check
    problem: str
    fix: str | None = None
    """It is None where the problem already says what to do."""


def gaps_in(results: Sequence[QueryResult], info: RunInfo, policy: Policy, gated: bool) -> Iterator[Gap]:
    """Finds what the results lack. `gated` says that means are judged."""
    results = [result for result in results if result.measured]
    # An app that found nothing has nothing to rerank or to pack.
    answered = [result for result in results if result.hits]
    for name in info.stages:
        if lacking := [each.id for each in answered if name not in each.retrieval.stages]:
            problem = f"{name} in capture.stages is unverified: {_of(lacking, answered)}"
            yield Gap(stage(name), Check.STAGES, problem, "Check its url and hits")
    yield from _dropped(answered, set(map(stage, info.stages)))
    checked = [each for each in results if each.gold.answer_contains or (each.gold.no_answer and policy.abstention)]
    if lacking := [each.id for each in checked if each.retrieval.answer is None]:
        problem = f"answerContains and gate.abstention are unverified: no answer was captured for {join_first(lacking)}"
        yield Gap(ANSWER, Check.UNVERIFIED, problem, "Check capture.answer and chat.block")
    if gated:
        yield from _unmeasured_means(results, policy, info.models)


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


def has_text(result: QueryResult) -> bool:
    """Says whether the hits have text, and those of each label too. An id alone gives the model nothing to read."""
    if all((hit.text or "").strip() for hit in result.hits):
        return bool(result.hits)
    groups = (
        [hit for hit in result.hits if any(names(option, hit) for option in options_of(label))]
        for label in result.gold.must_retrieve
    )
    return all(any((hit.text or "").strip() for hit in hits) for hits in (result.hits, *filter(None, groups)))


def parts_of(outcome: Outcome, hits: Hits, stages: Collection[str], with_text: bool) -> set[str]:
    """Names what a reply had besides its ids."""
    fields = {name for name, field in HIT_FIELDS.items() if any(getattr(hit, field) is not None for hit in hits)}
    return {*fields, *map(stage, stages), *stage_figures(outcome), *([TEXT] if with_text else [])}


def _dropped(answered: Sequence[QueryResult], configured: set[str]) -> Iterator[Gap]:
    """Finds what the baseline's replies had and today's lack. A stage of the config is reported for the config."""
    dropped, seen = defaultdict(list), set()
    for result in answered:
        if before := result.before:
            has = parts_of(result, result.hits, result.retrieval.stages, TEXT in before.had and has_text(result))
            ungated = stage_figures(before).keys() - stage_figures(result).keys()
            seen |= has
            for name in ({*before.had} - has - configured) | (ungated & has) | (ungated - configured):
                dropped[name].append(result.id)
    # Only some documents have pages, for example, so such a field is lost when no hit has it any more.
    for name in sorted(dropped.keys() - (seen & HIT_FIELDS.keys())):
        ids, (kind, _, what) = join_first(dropped[name], 3), name.partition(":")
        if kind == "hits":
            problem = f"the hits have no {what}, and the baseline's had, for {ids}"
            fix = f"Check what the index returns, and capture.{what}"
        else:
            problem = f"{name} is unverified: the baseline has it for {ids}, and this run did not measure it"
            fix = "Restore it in the app, in capture.stages and in gate.retrievers"
        yield Gap(name, Check.BASELINE, problem, f"{fix}, or drop it with a signed `baseline update`")


def _unmeasured_means(results: Sequence[QueryResult], policy: Policy, models: ModelCalls | None) -> Iterator[Gap]:
    untimed = [each.id for each in results if each.retrieval.latency_ms is None]
    if policy.latency_budget_ms is not None and untimed:
        problem = f"gate.latencyBudgetMs is set, but no latency was measured for {join_first(untimed, 3)}"
        yield Gap(LATENCY, Check.LATENCY, problem, "Supply latencies, or remove the budget")
    for name in sorted(limits_of(policy).keys() - (models.costs() if models else {}).keys()):
        if lacking := [each.id for each in results if name not in costs_of(each.retrieval.usage)]:
            problem = f"gate.budget.{name} is unverified: {_of(lacking, results)}"
            yield Gap(
                f"budget:{name}", Check.BUDGET, problem, _NOT_COUNTED if models and name != "searches" else _NOT_READ
            )
    if policy.mrr_tolerance not in (None, MRR_TOLERANCE) and not all(each.retrieval.ordered for each in results):
        problem = 'gate.mrrTolerance needs ranks, and capture.order is "none"'
        yield Gap(MRR, Check.MRR, problem, "Remove one of them")


def _of(lacking: Sequence[str], results: Sequence[QueryResult]) -> str:
    if len(lacking) == len(results):
        return "no reply had it"
    return f"it is absent for {len(lacking):,} of {pluralize(len(results), 'query')} ({join_first(lacking, 3)})"
