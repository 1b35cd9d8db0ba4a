"""Gathers what report.html shows about the run as a whole."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import accumulate
from math import isfinite
from pathlib import Path
from typing import Any

from recallwright.core.metrics import Ranks, recall
from recallwright.core.wording import pluralize
from recallwright.gate.findings import CHANGES_TITLE, Finding, Table
from recallwright.gate.run import Run, Slice
from recallwright.reports import summary, tables
from recallwright.reports.advice import advice
from recallwright.reports.decision import decision
from recallwright.reports.html.document import MOST_LINES, grid_data

_CURVE_DEPTH = 20
_LONGEST_CURVE = 1000
_MOST_LINKS = 12


def overview(run: Run, folder: Path) -> dict[str, Any]:
    started = [f"{run.started_at:%Y-%m-%d %H:%M %Z}".strip()] if run.started_at else []
    lost, steps = summary.worst(run), advice(run)
    reasons = summary.placed_reasons(run, has_advice=bool(steps or lost))
    return {
        "verdict": run.verdict,
        "badge": summary.VERDICTS[run.verdict],
        "gate": summary.GATES[run.kind],
        "tally": summary.tally(run),
        "circumstances": [*summary.circumstances(run), *started],
        "subjects": list(run.subjects.items()),
        "sides": ["Old run", "New run"] if run.via == "compare" else ["Baseline", "This run"],
        "override": run.override and str(run.override),
        "reasons": _findings(reasons.leading),
        "laterReasons": _findings(reasons.later),
        "ownTests": _findings(reasons.own_tests),
        "advice": list(map(asdict, steps)),
        "decision": list(map(asdict, decision(run, folder))),
        "lost": [each.id for each in lost[:_MOST_LINKS]],
        "moreLost": len(lost[_MOST_LINKS:]),
        "callouts": [
            [title, findings[0].level, _findings(findings)] for title, findings in summary.callouts(run).items()
        ],
        "notices": _findings(summary.notices(run)),
        "cards": list(_cards(run)),
        "curve": recall_curve(run),
        "slices": list(map(_slice, tables.slices_worst_first(run))),
        "changes": grid_data(changes) if (changes := tables.changes_grid(run)) else None,
        "ownTables": list(_own_tables(run)),
        "tables": list(_tables(run)),
    }


def _slice(part: Slice) -> dict[str, Any]:
    return {
        "name": part.name,
        "queries": part.change.queries if part.change else part.queries,
        "now": part.change.after if part.change else part.recall,
        "before": part.change and part.change.before,
        "change": part.change and summary.signed(part.change.delta),
        "failed": part.failed,
    }


def _own_tables(run: Run) -> Iterator[dict[str, Any]]:
    for table in run.tables:
        if table.title != CHANGES_TITLE and (grid := tables.grid_of(table)):
            yield grid_data(grid) | {"plot": _plot(table)}


def _tables(run: Run) -> Iterator[dict[str, Any]]:
    if figures := tables.metric_grid(run):
        yield grid_data(figures) | {"caveats": list(summary.caveats(run))}
    yield from (grid_data(grid) for grid in (tables.contract_grid(run), tables.slice_grid(run)) if grid)


def _findings(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [
        {
            "level": summary.level_of(each),
            "message": each.message,
            "details": each.details[:MOST_LINES],
            "omitted": len(each.details[MOST_LINES:]),
        }
        for each in findings
    ]


def _cards(run: Run) -> Iterator[dict[str, str]]:
    figures, compared = run.metrics, run.comparison
    if figures.recall is not None:
        answerable = pluralize(sum(each.recall is not None for each in run.queries), "query")
        yield {"name": summary.recall_name(run), "value": f"{figures.recall:.3f}", "note": f"mean of {answerable}"}
    if compared:
        change = compared.recall
        yield {
            "name": "change from the baseline",
            "value": f"{summary.signed(change.delta)} points",
            "note": f"from {change.before:.3f} to {change.after:.3f}",
            "tone": {"-": "worse", "+": "better"}.get(summary.signed(change.delta)[0], ""),
        }
        if compared.overlap is not None:
            yield {
                "name": "top-k overlap",
                "value": f"{compared.overlap:.0%}",
                "note": "with the baseline",
            }
    for name, share, moved in tables.recall_by_origin(run):
        yield {"name": name, "value": f"{share:.3f}", "note": f"was {moved.before:.3f}" if moved else "mean recall"}
    for name, value, before in tables.costs(run):
        yield {"name": name, "value": value, "note": f"was {before}" if before else "mean"}
    if figures.latency_p95_ms is not None and figures.latency_p50_ms is not None:
        median = tables.milliseconds(figures.latency_p50_ms)
        yield {"name": "latency p95", "value": tables.milliseconds(figures.latency_p95_ms), "note": f"p50 {median}"}


def recall_curve(run: Run) -> dict[str, Any] | None:
    """Returns mean recall at each cut-off. With a baseline, both lines are of the queries that both have."""
    scored = [each for each in run.queries if each.ranks]
    if run.metrics.recall is None or not scored or not all(each.retrieval.ordered for each in scored):
        return None
    before = {each.id: each.before.ranks for each in scored if each.before and not each.quarantined}
    shown = [each for each in scored if each.id in before] or scored
    cuts = {each.gold.k for each in shown}
    depth = min(max(*cuts, min(max(len(each.hits) for each in shown), _CURVE_DEPTH)), _LONGEST_CURVE)
    means = _means
    if run.kind == "ann":
        means, depth = _means_of_nearest, max(cuts)
    return {
        "queries": len(shown),
        "k": cuts.pop() if len(cuts) == 1 else None,
        "now": means((each.ranks for each in shown), len(shown), depth),
        "before": means(before.values(), len(before), depth) if before else None,
    }


def _means(rankings: Iterable[Ranks], queries: int, depth: int) -> list[float]:
    gains: dict[int | None, float] = defaultdict(float)
    for ranks in rankings:
        for rank in ranks:
            gains[rank] += 1 / len(ranks)
    return [round(total / queries, 4) for total in accumulate(gains[rank] for rank in range(1, depth + 1))]


def _means_of_nearest(rankings: Iterable[Ranks], queries: int, depth: int) -> list[float]:
    """Measures an index, whose labels are the nearest neighbours in order: at each k, only the first k are owed."""
    totals = [0.0] * depth
    for ranks in rankings:
        for k in range(1, depth + 1):
            totals[k - 1] += recall(ranks[:k], k)
    return [round(total / queries, 4) for total in totals]


def _plot(table: Table) -> dict[str, Any] | None:
    if table.plot is None or not set(table.plot) <= set(table.columns):
        return None
    x, y = map(table.columns.index, table.plot)
    marks = [
        {"name": tables.figure(row[0]), "x": row[x], "y": row[y], "gated": at == table.gated}
        for at, row in enumerate(table.rows[:MOST_LINES])
        if all(isinstance(value, int | float) and isfinite(value) for value in (row[x], row[y]))
    ]
    axes = {"x": table.plot[0], "y": table.plot[1], "setting": table.columns[0]}
    return axes | {"points": marks, "floor": table.floor} if marks else None
