"""Formats a run's figures as tables of ready-made text, which each report only lays out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recallwright.core.gold import GENERATED
from recallwright.core.wording import pluralize
from recallwright.gate.findings import CHANGES_TITLE, Table
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Change, Run, Slice
from recallwright.gate.statistics import change_of, mean
from recallwright.reports.summary import interval, recall_name, signed

_CHANGE_COLUMNS = ("Baseline", "Change", "95% interval")


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    failed: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    columns: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[Row, ...]


def _grid(title: str, columns: Sequence[str], numeric: Sequence[bool], rows: Sequence[Row]) -> Grid | None:
    """Leaves out columns that are empty, and gives nothing where there are no rows."""
    used = [at for at in range(len(columns)) if any(row.cells[at] for row in rows)]
    if not used:
        return None
    kept = tuple(Row(tuple(row.cells[at] for at in used), row.failed) for row in rows)
    return Grid(title, tuple(columns[at] for at in used), tuple(numeric[at] for at in used), kept)


def contract_grid(run: Run) -> Grid | None:
    rows = [
        Row(
            (each.field, each.status, each.expected or "", each.actual or "", each.note or ""),
            each.status == "mismatch",
        )
        for each in sorted(run.contract, key=lambda each: ("mismatch", "unverified", "match").index(each.status))
    ]
    return _grid("Index contract", ("Field", "Status", "Expected", "Actual", "Note"), [False] * 5, rows)


def slices_worst_first(run: Run) -> list[Slice]:
    return sorted(run.slices, key=lambda each: (not each.failed, each.change.delta if each.change else 0, each.recall))


def slice_grid(run: Run) -> Grid | None:
    rows = [
        Row((each.name, f"{each.queries:,}", f"{each.recall:.3f}", *_change(each.change), _gating(each)), each.failed)
        for each in slices_worst_first(run)
    ]
    return _grid("Slices", ("Slice", "Queries", "Recall", *_CHANGE_COLUMNS, "Gate"), [False, *[True] * 5, False], rows)


def _gating(part: Slice) -> str:
    return "failed" if part.failed else "passed" if part.gated else ""


def _change(change: Change | None) -> tuple[str, str, str]:
    return (f"{change.before:.3f}", f"{signed(change.delta)} pt", interval(change)) if change else ("", "", "")


def metric_grid(run: Run) -> Grid | None:
    return _grid("Recall", ("Metric", "This run", *_CHANGE_COLUMNS), [False, *[True] * 4], list(_metric_rows(run)))


def recall_by_origin(run: Run) -> Iterator[tuple[str, float, Change | None]]:
    """Yields mean recall of the reviewed and of the generated queries, where a run has generated ones."""
    scored = [each for each in run.queries if each.recall is not None]
    generated = [each for each in scored if GENERATED in each.gold.tags]
    if run.metrics.recall is None or not generated:
        return
    if reviewed := [each for each in scored if GENERATED not in each.gold.tags]:
        yield _recall_of("reviewed", reviewed)
    yield _recall_of(GENERATED, generated)


def _recall_of(origin: str, group: Sequence[QueryResult]) -> tuple[str, float, Change | None]:
    compared = [each for each in group if each.delta is not None and not each.quarantined]
    pairs = [(each.before.recall or 0, each.recall or 0) for each in compared if each.before]
    recall = mean([each.recall or 0 for each in compared or group]) or 0
    return pluralize(len(compared or group), f"{origin} query"), recall, change_of(pairs) if pairs else None


def figures_in_brief(run: Run) -> Iterator[str]:
    """Yields the few figures that a green run prints."""
    figures, compared = run.metrics, run.comparison
    if figures.recall is None:
        return
    latency = "" if figures.latency_p95_ms is None else f"; latency p95 {milliseconds(figures.latency_p95_ms)}"
    yield f"{recall_name(run)} {figures.recall:.3f}{_against(compared.recall if compared else None)}{latency}"
    yield from (f"{name}: {recall:.3f}{_against(change)}" for name, recall, change in recall_by_origin(run))
    if spent := [f"{name} {value}" + f" (was {before})" * bool(before) for name, value, before in costs(run)]:
        yield "; ".join(spent)


def _against(change: Change | None) -> str:
    return f" ({signed(change.delta)} points against the baseline)" if change else ""


def _metric_rows(run: Run) -> Iterator[Row]:
    figures, compared = run.metrics, run.comparison
    failed = {finding.check for finding in run.findings if finding.blocks}
    shares = [
        (recall_name(run), figures.recall, compared.recall if compared else None, "mean"),
        *((f"recall of {name}", recall, change, None) for name, recall, change in recall_by_origin(run)),
        ("full-chain recall", figures.full_chain_recall, None, None),
        ("hit rate", figures.hit_rate, None, None),
        ("precision", figures.precision, None, None),
        ("MRR", figures.mrr, compared.mrr if compared else None, "mrr"),
        ("nDCG", figures.ndcg, None, None),
        ("shouldRetrieve recall", figures.should_recall, None, None),
        ("empty-result rate", figures.empty_rate, compared.empty_rate if compared else None, None),
        ("top-k overlap", compared.overlap if compared else None, None, None),
    ]
    for name, value, change, check in shares:
        if value is None:
            continue
        if change and abs(change.after - value) > 5e-4:
            # New and quarantined queries are not compared, and the row must still add up.
            yield Row((name, f"{value:.3f}", *_change(None)))
            name, value = f"{name}, the {change.queries:,} compared", change.after
        yield Row((name, f"{value:.3f}", *_change(change)), check in failed)
    for name, time in (("latency p50", figures.latency_p50_ms), ("latency p95", figures.latency_p95_ms)):
        if time is not None:
            yield Row((name, milliseconds(time), *_change(None)), "latency" in failed and "95" in name)
    yield from (Row((*cells, "", "")) for cells in costs(run))


def costs(run: Run) -> Iterator[tuple[str, str, str]]:
    """Yields each mean cost of a question: its name, its value and, where known, the baseline's."""
    figures, changes = run.metrics, run.comparison.usage if run.comparison else {}
    for name, key, value, form in (
        ("searches per question", "searches", figures.searches, ",.2f"),
        ("tokens per question", "tokens", figures.tokens, ",.0f"),
        ("cached share of tokens", "cachedShare", figures.cached_share, ".0%"),
    ):
        if value is not None:
            yield name, format(value, form), format(changes[key].before, form) if key in changes else ""


def grid_of(table: Table) -> Grid | None:
    width = range(len(table.columns))
    numeric = [not any(isinstance(row[at], str) for row in table.rows) for at in width]
    cells = zip(*map(_column, zip(*table.rows, strict=True)), strict=True)
    rows = [Row((*row, _sweep_note(table, at)), at in table.failed) for at, row in enumerate(cells)]
    return _grid(table.title, (*table.columns, "Note"), [*numeric, False], rows)


def _column(values: Sequence[str | float | None]) -> list[str]:
    """Writes a column's fractions with as many decimals each, so that they can be compared at a glance."""
    texts = list(map(figure, values))
    fractions = [text for value, text in zip(values, texts, strict=True) if isinstance(value, float)]
    if any("e" in text for text in fractions):
        return texts
    decimals = max((len(text.partition(".")[2]) for text in fractions), default=0)
    return [f"{value:,.{decimals}f}" if isinstance(value, float) else figure(value) for value in values]


def _sweep_note(table: Table, row: int) -> str:
    notes = ["gated"] if row == table.gated else []
    if table.plot and table.floor and float(table.rows[row][table.columns.index(table.plot[1])] or 0) < table.floor:
        notes.append("below the floor")
    return ", ".join(notes)


def own_grids(run: Run) -> list[Grid]:
    return [grid for table in run.tables if table.title != CHANGES_TITLE and (grid := grid_of(table))]


def changes_grid(run: Run) -> Grid | None:
    """Gives triage's measurements, which stand beside the likely cause."""
    return next((grid_of(table) for table in run.tables if table.title == CHANGES_TITLE), None)


def figure(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def milliseconds(time: float) -> str:
    return f"{time:,.0f} ms" if time >= 10 else f"{time:.2g} ms"
