"""Runs `ann gate`, which judges one candidate against a snapshot."""

import shlex
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from recallwright.ann.exact import K
from recallwright.ann.filters import describe_filter
from recallwright.ann.next_step import next_step
from recallwright.ann.scoring import recall_of
from recallwright.ann.search import Build, built, selected
from recallwright.ann.settings import AnnPlan
from recallwright.ann.snapshot import Snapshot
from recallwright.ann.verdict import PERCENTILES, Thresholds, judge_index
from recallwright.config.ann import Param
from recallwright.core.models import Signature
from recallwright.core.wording import pluralize
from recallwright.files.reading import display_path
from recallwright.gate.findings import Table
from recallwright.gate.judge import Judge
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.statistics import mean, percentile
from recallwright.runs.baseline_file import read_baseline

# The sweep draws a curve and decides nothing, so it must not cost more than the replay that does.
_SWEEP_QUERIES = 300


def gate_index(plan: AnnPlan, out: Path, override: Signature | None = None) -> Run:
    """Judges the candidate. `out` is only named in advice."""
    settings, started_at, started = plan.settings, datetime.now(UTC), time.perf_counter()
    path = settings.baseline
    judge = Judge(settings.policy, read_baseline(path) if path and path.exists() else None, override=override)
    snapshot, whole = selected(plan)
    target = shlex.quote(display_path(path)) if path else "FILE"
    accept = f"recallwright baseline update {shlex.quote(display_path(out))} --baseline {target}"
    thresholds = Thresholds(settings.floor, display_path(path) if path else None, accept, whole)
    info = RunInfo(
        kind="ann",
        scope="full" if whole else "subset",
        profile=plan.config.profile if plan.config else None,
        started_at=started_at,
    )
    with built(plan, snapshot, settings.seed) as build:
        in_force, answers = build.candidate.facts(), build.answers(snapshot)
        sweep = build.candidate.default_sweep() if settings.sweep is None else settings.sweep
        curves = _sweep_tables(build, snapshot.sample(_SWEEP_QUERIES), sweep, in_force, settings.floor)
        run = judge_index(
            info, snapshot, answers, judge, thresholds, [*curves, _facts_table(plan, snapshot, build, in_force)]
        )
        findings = list(run.findings)
        if run.verdict == "fail" and not any(each.leaks for each in run.queries):
            curve, plain = next(iter(curves), None), replace(judge, override=None)
            findings.append(next_step(build, snapshot, plain, thresholds, curve, may_extend=settings.sweep is None))
    chosen = (f"{name} {in_force[name]}" for name in dict.fromkeys([*settings.params, *sweep]) if name in in_force)
    index = ", ".join([str(in_force["candidate"]), *chosen])
    subjects = {"index": plan.secrets.mask(index), "snapshot": display_path(settings.snapshot or Path())}
    seconds = time.perf_counter() - started
    return run.model_copy(update={"findings": tuple(findings), "subjects": subjects, "duration_seconds": seconds})


def _sweep_tables(
    build: Build,
    snapshot: Snapshot,
    sweep: Mapping[str, tuple[Param, ...]],
    in_force: Mapping[str, Param],
    floor: float,
) -> list[Table]:
    tables = []
    for name, listed in sweep.items():
        values, gated = _with_gated(listed, in_force.get(name))
        rows = []
        for value in values:
            build.candidate.tune(name, value)
            found, latencies = zip(*build.replay(snapshot, K), strict=True)
            recall = mean([recall_of(snapshot, query, top, K) for query, top in enumerate(found)]) or 0
            timings = (round(percentile(latencies, percent) or 0, 3) for percent in PERCENTILES)
            rows.append((value, round(recall, 4), *timings))
        columns = (name, f"recall@{K}", *(f"p{percent} ms" for percent in PERCENTILES))
        title = f"Sweep of {name}, over {pluralize(len(snapshot.queries), 'query')}"
        tables.append(
            Table(
                title=title,
                columns=columns,
                rows=tuple(rows),
                plot=("p50 ms", f"recall@{K}"),
                gated=gated,
                floor=floor or None,
            )
        )
    return tables


def _with_gated(values: tuple[Param, ...], gated: Param | None) -> tuple[tuple[Param, ...], int | None]:
    """Adds the value that the gate judged to those of a sweep, and says where among them it is."""
    if gated is None:
        return values, None
    # PostgreSQL gives its settings as text.
    gated = int(gated) if isinstance(gated, str) and gated.isdecimal() else gated
    if gated not in values:
        numbers = (
            [] if isinstance(gated, str) else [each for each in values if not isinstance(each, str) and each < gated]
        )
        values = (*values[: len(numbers)], gated, *values[len(numbers) :])
    return values, values.index(gated)


def _facts_table(plan: AnnPlan, snapshot: Snapshot, build: Build, in_force: Mapping[str, Param]) -> Table:
    manifest = snapshot.manifest
    facts = {
        **in_force,
        "numpy": version("numpy"),
        "build time": f"{build.seconds:.2f} s",
        "seed": plan.settings.seed,
        "workers": build.workers,
        "snapshot": manifest.version,
        "model": manifest.model,
        "corpus": f"{manifest.vectors:,} x {manifest.dimensions}, {manifest.metric}",
        "queries": f"{len(snapshot.queries):,} of {manifest.queries:,}",
        "filter": describe_filter(plan.settings.filter) or None,
    }
    rows = tuple((name, plan.secrets.mask(str(value))) for name, value in facts.items() if value is not None)
    return Table(title="Build", columns=("setting", "value"), rows=rows)
