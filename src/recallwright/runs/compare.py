"""Judges new runs with an old one in the place of the baseline, and ranks them all."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from recallwright.askers.file import read_trec_run
from recallwright.askers.routing import ASKERS
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.models import Signature
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path, read_bytes
from recallwright.files.writing import replacing
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.findings import Check, Finding
from recallwright.gate.judge import Judge, failed_to_ask
from recallwright.gate.owed import ANSWER, HIT_FIELDS, TEXT
from recallwright.gate.policy import Budget, Policy
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run, RunInfo, Verdict
from recallwright.gate.verdict import Observations
from recallwright.gate.weakening import removed, weakened
from recallwright.goldsets.file import load_queries
from recallwright.runs.assembly import assemble
from recallwright.runs.file import RUN_FILE, read_run, run_file
from recallwright.runs.merge import merge
from recallwright.runs.publish import evidence_files
from recallwright.runs.ranking import Contender, ranking

Side = Run | Mapping[str, Retrieval]
"""A run, or a TREC run's hits by query id."""
Stored = QueryResult | Retrieval
_FAILED_BEFORE = Signature(by="the old run", reason="it failed there too")


def compare_runs(old: Side, new: Side, queries: Sequence[GoldQuery], judge: Judge, chosen: bool = False) -> Run:
    """Scores both sides under the labels of `queries`. `chosen` says that the user named those, knowing the rest."""
    before, after = _retrievals(old, queries), _retrievals(new, queries)
    failed = _unusable(new, queries)
    # Part of a gold set is held query by query, as it is in a run.
    is_part = isinstance(new, Run) and new.scope != "full"
    asked = after.keys() | failed.keys()
    queries = [query for query in queries if query.id in asked or not is_part]
    if not before.keys() & asked & {query.id for query in queries}:
        raise RecallwrightError("No gold query was measured in both runs. Check that their query ids are the same.")
    baseline = Baseline(queries=tuple(_entry_of(judge, each, before[each.id]) for each in queries if each.id in before))
    judge = replace(judge, baseline=baseline)

    results = [
        failed.get(query.id) or _with_old_hits(_judged(judge, query, after[query.id]), before.get(query.id))
        for query in queries
        if query.id in asked
    ]
    findings = [*_asked_less(old, new, queries, is_part, chosen, judge), *_only_new(old, before, queries)]
    seen = Observations([query.id for query in queries], results, findings=findings)
    if isinstance(new, Run):
        seen.contract, seen.replays, seen.interrupted = new.contract, new.replays, not new.complete
        # Whether the gate was weakened is judged against the old run here, not against the baseline.
        seen.findings += [
            each for each in new.outside_findings if each.check not in (Check.WEAKENED, Check.REMOVED, Check.UPDATE)
        ]
    info = RunInfo(scope="subset" if is_part else "full", via="compare", **_owed(new, baseline))
    return assemble(info, seen, judge)


def _entry_of(judge: Judge, query: GoldQuery, was: Stored) -> Entry:
    asked = was.gold if isinstance(was, QueryResult) else query
    as_asked = query.model_copy(update={name: getattr(asked, name) for name in ("query", "history", "vars", "persona")})
    result = _judged(judge, as_asked, was)
    if not result.measured:
        raise RecallwrightError(f"{query.id} cannot be scored in the old run: {result.error}")
    return Entry.of(result).model_copy(update={"accepted": _FAILED_BEFORE})


def _asked_less(
    old: Side, new: Side, queries: Sequence[GoldQuery], is_part: bool, chosen: bool, judge: Judge
) -> list[Finding]:
    ids = {query.id for query in queries}
    aside = new.set_aside if isinstance(new, Run) else ()
    had = [each for each in old.queries if each.measured and each.id not in aside] if isinstance(old, Run) else []
    gone = [each.id for each in had if each.id not in ids and not (is_part or chosen)]
    reference = Baseline(queries=tuple(Entry.of(each) for each in had if each.id in ids or (chosen and not is_part)))
    fix = "If that is meant, name today's gold set with --gold."
    return [*removed(gone, fix), *weakened(reference, queries, reference, judge.today)]


def _only_new(old: Side, before: Mapping[str, Stored], queries: Sequence[GoldQuery]) -> Iterator[Finding]:
    if only_new := [query.id for query in queries if query.id not in before]:
        # With a broken old side, nothing holds these but their floors.
        message = f"the old run has no result for {pluralize(len(only_new), 'query')}: {join_first(only_new, 3)}"
        is_broken = not isinstance(old, Run) or not old.complete or any(not each.measured for each in old.queries)
        yield Finding(level="error" if is_broken else "warn", check=Check.INCOMPLETE, message=message)


def _owed(new: Side, old: Baseline) -> dict[str, Any]:
    """Says what the new side had to measure, and what its source could not."""
    if not isinstance(new, Run):
        return {"unprovided": (ANSWER, TEXT, *HIT_FIELDS, *sorted(old.stages))}
    lacking = () if _has_stages(new) else (ANSWER, *sorted(old.stages))
    return {"stages": new.stages, "repeat": new.repeat, "models": new.models, "unprovided": (*new.unprovided, *lacking)}


def _judged(judge: Judge, query: GoldQuery, stored: Stored) -> QueryResult:
    if isinstance(stored, Retrieval):
        return judge.conclude([judge(query, stored)])
    if stored.rate and (stored.gold.must_retrieve != query.must_retrieve or stored.gold.digest() != query.digest()):
        return failed_to_ask(query, "its rates were measured under other labels. Run again.")
    return judge.conclude([judge.again(query, stored)], stored.rated_askings)


def _with_old_hits(result: QueryResult, old: Stored | None) -> QueryResult:
    """Gives the report the old hits with their text, which a baseline entry does not keep."""
    if result.before is None or old is None:
        return result
    return result.model_copy(update={"before": result.before.model_copy(update={"hits": old.hits})})


def _retrievals(side: Side, queries: Sequence[GoldQuery]) -> Mapping[str, Stored]:
    if isinstance(side, Run):
        return {result.id: result for result in side.queries if result.measured}
    # A TREC run can say "no hits" only by having no line, which is the right result for these.
    return {**{query.id: Retrieval() for query in queries if query.no_answer}, **side}


def _unusable(side: Side, queries: Sequence[GoldQuery]) -> dict[str, QueryResult]:
    results = {result.id: result for result in side.queries} if isinstance(side, Run) else {}
    unusable = {name: result for name, result in results.items() if not result.measured}
    for query in queries:
        result = results.get(query.id)
        if result and result.measured and result.gold != query and not Entry.of(result).asks_the_same(query):
            unusable[query.id] = failed_to_ask(
                query, "the new run asked another question than the gold set. Run again."
            )
    return unusable


def keep_apart(out: Path, runs: Sequence[Path]) -> None:
    for path in runs:
        if run_file(path).resolve() == (out / RUN_FILE).resolve():
            raise RecallwrightError(
                f"--out {display_path(out)} would overwrite {display_path(path)}. Choose another folder."
            )


def compare_files(
    paths: Sequence[Path], gold: Sequence[Path], config: Config | None, override: Signature | None
) -> Run:
    """Judges each later run against the first. Gives the comparison with the worst verdict, and the ranking of all."""
    sides = list(map(_read_side, paths))
    first, queries = sides[0], _labels_for(sides, gold, config)
    scored = _scored(first, queries, Judge(_policy_for(first, sides[-1], config)))
    runs, contenders = [], [_contender(paths[0], first, scored, None)]
    for path, side in zip(paths[1:], sides[1:], strict=True):
        judge = Judge(_policy_for(first, side, config), override=override)
        run = compare_runs(first, side, queries, judge, chosen=bool(gold))
        subjects = {"old run": _subject(paths[0], first), "new run": _subject(path, side)}
        runs.append(run.model_copy(update={"subjects": subjects}))
        contenders.append(_contender(path, side, run.queries, run.verdict))
    worst = max(runs, key=lambda run: ("pass", "error", "fail").index(run.verdict))
    return worst.model_copy(update={"tables": (*worst.tables, ranking(contenders, len(queries)))})


def _scored(side: Side, queries: Sequence[GoldQuery], judge: Judge) -> list[QueryResult]:
    stored, unusable = _retrievals(side, queries), _unusable(side, queries)
    return [_judged(judge, each, stored[each.id]) for each in queries if each.id in stored and each.id not in unusable]


def _contender(path: Path, side: Side, results: Sequence[QueryResult], verdict: Verdict | None) -> Contender:
    leaks = isinstance(side, Run) and any(each.check == Check.LEAK for each in side.findings)
    measured = [each for each in results if each.measured]
    return Contender(display_path(path), measured, verdict, leaks or any(each.leaks for each in measured))


def _labels_for(sides: Sequence[Side], gold: Sequence[Path], config: Config | None) -> list[GoldQuery]:
    """Takes the last run's gold set. What an unfinished run never asked has not left that, so earlier runs add it."""
    runs = [side for side in reversed(sides) if isinstance(side, Run)]
    if files := gold or (config.settings.goldsets if config and not runs else ()):
        return list(load_queries(files))
    if not runs:
        raise RecallwrightError("TREC run files hold no labels. Pass --gold FILE, or --config.")
    queries: dict[str, GoldQuery] = {}
    for run in runs:
        queries |= {each.id: each.gold for each in run.queries if each.id not in queries}
        if run.complete and run.scope == "full":
            break
    return [query for name, query in queries.items() if name not in runs[0].set_aside]


def _policy_for(old: Side, new: Side, config: Config | None) -> Policy:
    excused = new.policy.excused if isinstance(new, Run) and new.policy else {}
    policy = config.settings.gate.policy if config else Policy(excused=excused)
    # A run that was judged by rates shows one lucky asking of each query, so only its rates can be compared.
    has_rates = any(each.rate for side in (old, new) if isinstance(side, Run) for each in side.queries)
    policy = policy.model_copy(update={"noisy": has_rates})
    # Hits from a file have no stages, and a TREC run has no times either.
    if not (_has_stages(old) and _has_stages(new)):
        policy = policy.model_copy(update={"retrievers": {}})
    if not isinstance(new, Run):
        policy = policy.model_copy(update={"latency_budget_ms": None, "budget": Budget()})
    return policy


def _subject(path: Path, side: Side) -> str:
    if not isinstance(side, Run):
        return display_path(path)
    facts = [
        side.commit and f"commit {side.commit[:7]}",
        side.profile and f"profile {side.profile}",
        side.started_at and f"{side.started_at:%Y-%m-%d %H:%M} UTC",
    ]
    known = ", ".join(fact for fact in facts if isinstance(fact, str))
    return display_path(path) + (f" ({known})" if known else "")


def _has_stages(side: Side) -> bool:
    return isinstance(side, Run) and (side.via not in ASKERS or "stages" in ASKERS[side.via]().provides)


def _read_side(path: Path) -> Side:
    if path.is_dir() or path.suffix == ".json" or read_bytes(path).lstrip().startswith(b"{"):
        run = read_run(path)
        if run.kind != "recall":
            raise RecallwrightError(
                f"{display_path(path)} is from `recallwright {run.kind}`. Compare two runs of the gate."
            )
        if not run.queries:
            why = next((f": {each.message}" for each in run.findings if each.blocks), ". Name a run that has.")
            raise RecallwrightError(f"{display_path(path)} has no results{why}")
        return run
    return read_trec_run(path)


def merge_files(paths: Sequence[Path], out: Path) -> Run:
    run = merge([(display_path(path), read_run(path)) for path in paths], display_path(out))
    for file in map(run_file, paths):
        for name in (each for each in evidence_files(file) if (file.parent / each).is_file()):
            with replacing(out / name) as copy:
                shutil.copyfile(file.parent / name, copy)
    return run
