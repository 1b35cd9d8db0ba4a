"""Judges a candidate index by its means alone, since single queries gain and lose with every rebuild."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from recallwright.ann.exact import DEPTH, K
from recallwright.ann.scoring import Answer, as_gold, as_retrieval, recall_of
from recallwright.ann.snapshot import Snapshot
from recallwright.core.errors import RecallwrightError
from recallwright.core.models import EPSILON
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.baseline import Baseline
from recallwright.gate.findings import Check, Finding, Table
from recallwright.gate.judge import Judge
from recallwright.gate.means import compare, judge_fall, judge_means, judge_slices, metrics_of
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run, RunInfo, run_from
from recallwright.gate.statistics import change_of, mean, percentile
from recallwright.gate.verdict import leaks_in

DEEP = f"recall@{DEPTH}"
"""The deep recall is kept among a result's retrievers, so that baselines record it."""
OVERALL = "all"
PERCENTILES = (50, 95, 99)


@dataclass(frozen=True)
class Thresholds:
    """Says what an index run is checked against."""

    floor: float = 0.0
    baseline_name: str | None = None
    """It names the file, whether or not that exists."""
    accept_command: str = ""
    is_whole: bool = True
    """False for a sample, which cannot become a baseline."""


def score(snapshot: Snapshot, answers: Sequence[Answer], judge: Judge) -> list[QueryResult]:
    results = []
    for query, answer in enumerate(answers):
        result = judge(as_gold(snapshot, query), as_retrieval(snapshot, query, answer))
        if result.error:
            raise RecallwrightError(f"{result.id}: {result.error}")
        deep = {DEEP: recall_of(snapshot, query, answer.deep, DEPTH)}
        # A single query needs no floor or baseline of its own here: only a leak fails it.
        status = "fail" if result.leaks else "pass"
        leaks = tuple(each for each in result.failures if each.is_leak)
        update = {"retrievers": deep, "status": status, "failures": leaks, "unheld": False, "waived": False}
        results.append(result.model_copy(update=update))
    return results


def judge_index(
    info: RunInfo,
    snapshot: Snapshot,
    answers: Sequence[Answer],
    judge: Judge,
    thresholds: Thresholds,
    tables: Sequence[Table] = (),
) -> Run:
    unknown_ids = _not_in(judge.baseline, snapshot) if judge.baseline else []
    results = score(snapshot, answers, replace(judge, baseline=None) if unknown_ids else judge)
    policy, figures, comparison = judge.policy, metrics_of(results), compare(results, judge.policy)
    slices = list(judge_slices(results, policy, gated=True))
    means = [*judge_means(comparison, figures, policy), *_floor(results, thresholds.floor)]
    if pairs := _deep_pairs(results):
        means += judge_fall(Check.MEAN, f"mean {DEEP}", change_of(pairs), policy.tolerance)
    failed = {each.name for each, _ in slices if each.failed}
    failed |= {OVERALL for each in means if each.level == "fail"}
    means += [finding for _, findings in slices for finding in findings]
    if judge.override and not any(_fell(results, tag) for tag in policy.protected_tags):
        means = [each.model_copy(update={"waived": each.level == "fail"}) for each in means]

    findings = [*_ungated(thresholds, judge.baseline, unknown_ids), *_starved(results), *leaks_in(results), *means]
    if judge.override and any(finding.blocks for finding in findings):
        message = "an override cannot waive an error, a leak or a protected tag"
        findings.append(Finding(level="info", check=Check.OVERRIDE, message=message))
    return run_from(
        info.model_copy(update={"override": judge.override}),
        findings,
        metrics=figures,
        comparison=comparison,
        slices=tuple(each for each, _ in slices),
        tables=(_strata_table(results, failed), *tables),
        queries=tuple(results),
    )


def strata_of(results: Sequence[QueryResult]) -> dict[str, list[QueryResult]]:
    strata = {OVERALL: list(results)}
    for result in results:
        for name in result.gold.slices:
            strata.setdefault(name, []).append(result)
    return dict(sorted(strata.items()))


def recalls_of(results: Sequence[QueryResult]) -> tuple[float, float]:
    """Returns the mean recall at K and at DEPTH."""
    return mean([each.recall or 0 for each in results]) or 0, mean([each.retrievers[DEEP] for each in results]) or 0


def _not_in(baseline: Baseline, snapshot: Snapshot) -> list[str]:
    entries = ((str(query.id), baseline.entries.get(str(query.id))) for query in snapshot.queries)
    return [name for at, (name, entry) in enumerate(entries) if not entry or entry.query != snapshot.question(at)]


def _fell(results: Sequence[QueryResult], tag: str) -> bool:
    return sum(each.delta or 0 for each in results if tag in each.gold.tags) < -EPSILON


def _ungated(thresholds: Thresholds, baseline: Baseline | None, unknown_ids: list[str]) -> Iterator[Finding]:
    name = thresholds.baseline_name
    if unknown_ids:
        problem = (
            f"the baseline {name} is from another snapshot or filter, so nothing was compared: it does "
            f"not hold {pluralize(len(unknown_ids), 'query')} ({join_first(unknown_ids, 3)}) as asked now. "
            "If the change is meant, accept this run"
        )
    elif name and baseline is None:
        problem = f"the baseline {name} does not exist. Create it from this run"
    elif not name and not thresholds.floor:
        problem = (
            "neither floor nor baseline holds this run. Pass a --floor above 0, "
            "or accept this run and then pass its --baseline"
        )
    else:
        return
    command = thresholds.accept_command + ("" if thresholds.is_whole else " (run it without a sample)")
    yield Finding(level="error", check=Check.BASELINE, message=f"{problem}: {command}")


def _starved(results: Sequence[QueryResult]) -> Iterator[Finding]:
    if short := [result.id for result in results if len(result.hits) < len(result.gold.must_retrieve)]:
        message = f"{pluralize(len(short), 'query')} got fewer hits than exact search finds: {join_first(short, 3)}"
        advice = (
            "The search ran out of candidates, as it does under a selective filter. Raise ef or the probes, "
            "or on pgvector set iterative_scan."
        )
        yield Finding(level="warn", check=Check.STARVED, message=message, details=(advice,))


def _floor(results: Sequence[QueryResult], floor: float) -> Iterator[Finding]:
    recall, _ = recalls_of(results)
    if recall < floor - EPSILON:
        message = f"mean recall@{K} is {recall:.4f} over {pluralize(len(results), 'query')}; the floor is {floor:g}"
        yield Finding(level="fail", check=Check.FLOOR, message=message)


def _deep_pairs(results: Sequence[QueryResult]) -> list[tuple[float, float]]:
    """Pairs each deep recall that the baseline has with that of this run."""
    known = [(result.before.retrievers.get(DEEP), result.retrievers[DEEP]) for result in results if result.before]
    return [(before, after) for before, after in known if before is not None]


def _strata_table(results: Sequence[QueryResult], failed: Collection[str]) -> Table:
    columns = ["stratum", "queries", f"recall@{K}", DEEP, *(f"p{percent} ms" for percent in PERCENTILES)]
    compared = bool(_deep_pairs(results))
    rows = []
    for name, members in strata_of(results).items():
        latencies = [result.retrieval.latency_ms or 0 for result in members]
        row: list[str | int | float | None] = [name, len(members), *(round(each, 4) for each in recalls_of(members))]
        row += [round(percentile(latencies, percent) or 0, 3) for percent in PERCENTILES]
        if compared:
            before = mean([then for then, _ in _deep_pairs(members)])
            row.insert(4, None if before is None else round(before, 4))
        rows.append(tuple(row))
    if compared:
        columns.insert(4, f"baseline @{DEPTH}")
    marked = tuple(at for at, row in enumerate(rows) if row[0] in failed)
    return Table(title="Recall and latency", columns=tuple(columns), rows=tuple(rows), failed=marked)
