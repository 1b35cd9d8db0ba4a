"""The verdict on a whole run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from recallwright.core.metrics import within
from recallwright.core.wording import join_first, pluralize
from recallwright.gate import noise, symptoms
from recallwright.gate.baseline import Baseline
from recallwright.gate.budget import judge_budget, model_calls
from recallwright.gate.contract_checks import ContractCheck, mismatches
from recallwright.gate.findings import Check, Finding
from recallwright.gate.judge import Judge
from recallwright.gate.means import compare, judge_context, judge_means, judge_slices, metrics_of
from recallwright.gate.owed import contract_gaps, gaps_in, settle
from recallwright.gate.remarks import idle_settings, remarks_on
from recallwright.gate.result import QueryResult, Replay
from recallwright.gate.rule import firm_ranks, is_worse
from recallwright.gate.run import Metrics, Run, RunInfo, run_from

_SIGNATURE = " --by NAME --reason TEXT"
ACCEPT_COMMAND = "recallwright baseline update {run}" + _SIGNATURE


@dataclass
class Observations:
    """Everything that a run saw."""

    selected: Sequence[str]
    """The ids that should have a result."""
    results: Sequence[QueryResult] = ()
    contract: Sequence[ContractCheck] = ()
    replays: Sequence[Replay] = ()
    findings: list[Finding] = field(default_factory=list)
    """What the results do not show: a server that did not start, a failing test of the user's own, a weakened gate."""
    missing_baseline: str | None = None
    """The baseline file that is configured, but does not exist."""
    accept_command: str = ACCEPT_COMMAND.format(run="recall-results")
    smoke: bool = False
    interrupted: bool = False

    @property
    def absent(self) -> list[str]:
        answered = {result.id for result in self.results}
        return [name for name in self.selected if name not in answered]


def judge_run(info: RunInfo, seen: Observations, judge: Judge) -> Run:
    """Gives the verdict."""
    results, policy = seen.results, judge.policy
    # A mean over the survivors would look like a measurement of the whole.
    whole = bool(results) and not seen.absent and all(result.measured for result in results)
    gated = whole and info.scope == "full"
    figures, comparison = (metrics_of(results), compare(results, policy)) if whole else (Metrics(), None)
    judged = list(judge_slices(results, policy, gated)) if whole else []
    slices = tuple(each for each, _ in judged)

    falls = [
        *symptoms.shorter_lists(results if whole else (), judge.baseline),
        *noise.recurring_misses(results, info.repeat),
        *(finding for _, findings in judged for finding in findings),
    ]
    if gated:
        falls[:0] = *judge_means(comparison, figures, policy), *judge_context(results, policy)
        falls += judge_budget(results, policy, info.models)
    elif whole:
        falls += symptoms.only_empty_lists(results)
    falls = _overridden(falls, results, judge)
    gaps = [*gaps_in(results, info, policy, gated), *contract_gaps(seen.contract)]
    findings = [
        *seen.findings,
        *_contract(seen),
        *leaks_in(results, seen.replays),
        *_failures(seen),
        *falls,
        *_errors(seen),
        *_unasked(seen),
        *_unheld(seen, judge.baseline),
        *settle([*gaps, *symptoms.unseen_answers(results if seen.smoke else ())], policy, info.unprovided),
        *symptoms.page_faults(results),
        *symptoms.retried(results, info.repeat),
        *symptoms.inverted_scores(results, policy),
        *_toothless(results, falls, gated, seen.smoke),
        *model_calls(info.models),
        *remarks_on(results),
        *noise.unrated(results, info.repeat, seen.accept_command),
        *noise.false_alarms(results, comparison if gated else None, slices),
        *(idle_settings(results, policy) if gated else ()),
    ]
    return run_from(
        info.model_copy(update={"override": judge.override, "policy": policy}),
        [*findings, *_closing(info, seen, judge, findings)],
        complete=(bool(seen.selected) or info.scope == "shard") and not seen.absent and not seen.interrupted,
        outside_findings=tuple(seen.findings),
        metrics=figures,
        comparison=comparison,
        slices=slices,
        contract=tuple(seen.contract),
        replays=tuple(seen.replays),
        queries=tuple(results),
    )


def _overridden(falls: list[Finding], results: Sequence[QueryResult], judge: Judge) -> list[Finding]:
    """Waives what fell in the run as a whole, unless a protected query has a share in it."""
    protected = (each for each in results if judge.is_protected(each.gold) and not each.quarantined)
    if judge.override is None or any(map(is_worse, protected)):
        return falls
    return [each.model_copy(update={"waived": each.level == "fail"}) for each in falls]


def _closing(info: RunInfo, seen: Observations, judge: Judge, findings: Sequence[Finding]) -> Iterator[Finding]:
    if not seen.selected and not any(each.level == "error" for each in seen.findings) and info.scope != "shard":
        message = (
            "no gold query was selected. Check -k, --query and, for a smoke run, that some queries are tagged smoke."
        )
        yield Finding(level="error", check=Check.INCOMPLETE, message=message)
    if judge.override and any(finding.blocks for finding in findings):
        message = (
            "an override cannot waive an error, a contract mismatch, a leak, a protected tag or a test of your own"
        )
        yield Finding(level="info", check=Check.OVERRIDE, message=message)
    if info.shard:
        message = f"shard {info.shard.index} of {info.shard.count} is provisional until `recallwright merge`"
        yield Finding(level="info", check=Check.SHARD, message=message)


def _contract(seen: Observations) -> Iterator[Finding]:
    if broken := mismatches(seen.contract):
        unasked = any(result.status == "blocked" for result in seen.results)
        message = "the index contract is broken" + (", so no query was asked" if unasked else "")
        fix = "Rebuild the index. If the change is meant, edit contract.expect and run `recallwright contract record`."
        yield Finding(level="fail", check=Check.CONTRACT, message=message, details=(*map(str, broken), fix))
    for check in seen.contract:
        if check.status == "unverified" and not check.owed:
            yield Finding(level="warn", check=Check.UNVERIFIED, message=f"{check.field} is unverified: {check.note}")


def leaks_in(results: Sequence[QueryResult], replays: Sequence[Replay] = ()) -> Iterator[Finding]:
    leaks = [f"{each.id}: {failure.message}" for each in results for failure in each.failures if failure.is_leak]
    leaks += [f"{replay.id}: {replay.leak}" for replay in replays if replay.leak]
    if leaks:
        yield Finding(level="fail", check=Check.LEAK, message=pluralize(len(leaks), "leak"), details=tuple(leaks))


def _failures(seen: Observations) -> Iterator[Finding]:
    for waived in (False, True):
        failed = [each for each in seen.results if each.status == "fail" and each.waived == waived and not each.leaks]
        if failed:
            # Without the baseline or its rates, a known miss cannot be told from a new one. That is an error.
            is_sure = not seen.missing_baseline and not all(map(noise.lacks_rates, failed))
            message = f"{pluralize(len(failed), 'query')} failed: {join_first([each.id for each in failed])}"
            yield Finding(level="fail" if is_sure else "warn", check=Check.QUERIES, message=message, waived=waived)


def _errors(seen: Observations) -> Iterator[Finding]:
    causes: dict[str, list[str]] = defaultdict(list)
    errors = [(each.id, each.error) for each in seen.results]
    for name, error in errors + [(f"{each.id} as {each.persona}", each.error) for each in seen.replays]:
        if error is not None:
            causes[error].append(name)
    for cause, names in causes.items():
        yield Finding(level="error", check=Check.CAPTURE, message=f"{join_first(names, 3)}: {cause}")


def _unasked(seen: Observations) -> Iterator[Finding]:
    absent = seen.absent
    explained = any(finding.level == "error" for finding in seen.findings)
    if seen.interrupted or (absent and not explained):
        why = "the run was interrupted" if seen.interrupted else "the run is incomplete"
        message = why + (f": no result for {join_first(absent)}" if absent else "")
        yield Finding(level="error", check=Check.INCOMPLETE, message=message)
    if any(result.status == "blocked" for result in seen.results) and not mismatches(seen.contract):
        yield Finding(level="error", check=Check.INCOMPLETE, message="some queries were blocked and not asked")


def _unheld(seen: Observations, baseline: Baseline | None) -> Iterator[Finding]:
    # Only a failing query needs a signature to enter the baseline.
    is_failing = any(result.status == "fail" for result in seen.results)
    command = seen.accept_command if is_failing else seen.accept_command.removesuffix(_SIGNATURE)
    unheld = [result.id for result in seen.results if result.unheld and not noise.lacks_rates(result)]
    if seen.missing_baseline and any(each.measured and not noise.lacks_rates(each) for each in seen.results):
        message = f"there is no baseline yet: {seen.missing_baseline} does not exist. Create it from this run"
    elif not unheld:
        return
    elif baseline is not None and not baseline.queries:
        message = f"there is no baseline yet, so nothing checks {pluralize(len(unheld), 'query')}. Accept this run"
    else:
        fix = "Accept this run" if baseline else "Raise the floor, or set gate.baseline and accept this run"
        message = f"nothing checks {join_first(unheld)} yet: no floor and no baseline entry. {fix}"
    yield Finding(level="error", check=Check.BASELINE, message=f"{message}: {command}")


def _could_fail(result: QueryResult, gated: bool) -> bool:
    if result.gold.must_not_retrieve or not result.measured or result.status == "fail":
        return True
    if result.quarantined:
        return False
    if result.gold.no_answer:
        return result.status == "pass"
    # Where the means are not judged, the baseline holds only the labels whose loss would be firm.
    held = result.gold.k if gated else firm_ranks(result.gold.k)
    is_held = result.before is not None and any(within(rank, held) for rank in result.before.ranks)
    return is_held or (result.gold.floor > 0 and result.status == "pass")


def _toothless(results: Sequence[QueryResult], falls: Sequence[Finding], gated: bool, smoke: bool) -> Iterator[Finding]:
    has_failed = any(each.level == "fail" and each.blocks for each in falls)
    if results and not has_failed and not any(_could_fail(result, gated) or result.unheld for result in results):
        message = (
            "no selected query could fail: each is quarantined, already finds nothing, or is held only by the means. "
            "Add one that passes, with a floor or with its label near the top."
        )
        yield Finding(level="error" if gated or smoke else "warn", check=Check.TOOTHLESS, message=message)
