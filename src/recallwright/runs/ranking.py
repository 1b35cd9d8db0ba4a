"""Ranks runs in one table: how much each finds, what it loses against the first, and what it costs."""

from collections.abc import Sequence
from dataclasses import dataclass

from recallwright.core.hits import Retrieval
from recallwright.core.wording import pluralize
from recallwright.gate.findings import Table
from recallwright.gate.means import metrics_of
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Verdict
from recallwright.gate.statistics import mean
from recallwright.gate.trade import trade_of

Cell = str | int | float | None
_COLUMNS = ("Run", "Recall", "MRR", "Firm losses", "All losses", "Gains", "p95 ms", "Context hits", "Context chars")


@dataclass(frozen=True)
class Contender:
    """A run under the labels that all share, with the first run in the place of the baseline."""

    name: str
    results: Sequence[QueryResult]
    """Only those that were measured. A query that was not asked, or broke, is no loss."""
    verdict: Verdict | None
    """Against the first run, which has none itself."""
    leaks: bool


def ranking(contenders: Sequence[Contender], queries: int) -> Table:
    """Takes the means over the queries that all runs measured, so that none gains by skipping hard ones."""
    asked = [{result.id for result in each.results} for each in contenders if each.results]
    common = set.intersection(*asked) if asked else set()
    rows = [((*_figures(each, common), _remark(each, queries)), each) for each in contenders]
    rows.sort(key=lambda row: _order(*row))
    return Table(
        title=f"Runs, best first, over the {pluralize(len(common), 'query')} that all measured",
        columns=(*_COLUMNS, "Verdict"),
        rows=tuple(cells for cells, _ in rows),
        failed=tuple(at for at, (_, each) in enumerate(rows) if each.leaks or each.verdict == "fail"),
    )


def _order(cells: Sequence[Cell], contender: Contender) -> tuple[object, ...]:
    recall, mrr, firm = (float(cell or 0) for cell in cells[1:4])
    return cells[1] is None, contender.leaks, -recall, -mrr, firm


def _figures(contender: Contender, common: set[str]) -> tuple[Cell, ...]:
    results = [each for each in contender.results if each.id in common]
    figures, trade = metrics_of(results), trade_of(contender.results)
    sizes = [_context_size(each.retrieval) for each in results]
    lengths = [length for _, length in sizes if length is not None]
    return (
        contender.name,
        _rounded(figures.recall, 3),
        _rounded(figures.mrr, 3),
        *((trade.firm, trade.lost, trade.gained) if results and contender.verdict else (None, None, None)),
        _rounded(figures.latency_p95_ms, None),
        _rounded(mean([hits for hits, _ in sizes]), 1),
        _rounded(mean(lengths) if len(lengths) == len(sizes) else None, None),
    )


def _context_size(retrieval: Retrieval) -> tuple[int, int | None]:
    """Counts the hits that reach the model, and their characters. Without a context stage, that is every hit."""
    texts = {hit.id: hit.text for hit in retrieval.hits}
    context = [hit.text or texts.get(hit.id) for hit in retrieval.stages.get("context", retrieval.hits)]
    return len(context), None if None in context else sum(len(text or "") for text in context)


def _remark(contender: Contender, queries: int) -> str:
    unmeasured = queries - len(contender.results)
    remarks = {
        contender.verdict or "baseline": True,
        "leaks": contender.leaks,
        f"{unmeasured:,} not measured": unmeasured,
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)


def _rounded(value: float | None, digits: int | None) -> float | None:
    return None if value is None else round(value, digits)
