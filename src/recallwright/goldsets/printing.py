"""Formats what `gold check` and `gold suggest` print."""

from collections.abc import Iterator, Mapping, Sequence

from recallwright.core.gold import GoldSet
from recallwright.core.wording import pluralize, shorten
from recallwright.gate.findings import Finding
from recallwright.goldsets.suggest.rank import UNDATED, Demand, Log, Usage, Wanted

_LEVELS = {"fail": "FAIL ", "error": "ERROR", "warn": "WARN ", "info": "NOTE "}
_LISTED = 20


def check_lines(sets: Mapping[str, GoldSet], findings: Sequence[Finding], everything: bool) -> Iterator[str]:
    for name, gold in sets.items():
        drafts = sum(not (query.frozen or query.generated) for query in gold.queries)
        yield f"{name}: {pluralize(len(gold.queries), 'query')}, {drafts:,} not frozen, {len(gold.queue):,} queued."
    yield from finding_lines(findings, everything)
    cases = {level: sum(len(each.details) or 1 for each in findings if each.level == level) for level in _LEVELS}
    errors = f", {pluralize(cases['error'], 'error')}" if cases["error"] else ""
    yield from ("", f"{pluralize(cases['fail'], 'problem')}, {pluralize(cases['warn'], 'warning')}{errors}.")


def finding_lines(findings: Sequence[Finding], everything: bool = False) -> Iterator[str]:
    for finding in sorted(findings, key=lambda each: list(_LEVELS).index(each.level)):
        listed = finding.details if everything else finding.details[:_LISTED]
        yield from ("", f"{_LEVELS[finding.level]} {finding.message}", *(f"        {each}" for each in listed))
        if more := len(finding.details) - len(listed):
            yield f"        ... and {more:,} more, which `gold check --all` lists."


def demand_lines(name: str, log: Log, demand: Demand, chosen: Sequence[Wanted]) -> Iterator[str]:
    total = demand.total
    yield f"{name}: {pluralize(total.asked, 'question')} asked. The gold set covers {demand.covered / total.asked:.0%}."
    yield from (f"  {note}" for note in log.notes)
    # A log of misses alone says nothing about how many questions found something, and likewise for clicks.
    only_misses, only_clicks = total.missed == total.asked, total.clicked == total.asked
    wanted = {
        "Asked": True,
        "Missed": log.knows_misses,
        "Miss rate": log.knows_misses and not only_misses,
        "Clicked": log.knows_clicks,
        "Follow-through": log.knows_clicks and not only_clicks,
    }
    columns = [column for column, known in wanted.items() if known]
    periods = {} if demand.periods.keys() == {UNDATED} else demand.periods
    rows = [[start, *_figures(usage, columns)] for start, usage in (*periods.items(), ("All", total))]
    heading = {"day": "Day", "week": "Week of", "month": "Month"}[demand.period] if periods else ""
    yield from ("", *_table([[heading, *columns], *rows], text_column=0))
    gaps = {
        "Miss rate is unknown: the log has no miss or hits field.": not log.knows_misses,
        "Miss rate is unknown: the log holds only misses.": only_misses,
        "Follow-through is unknown: the log has no clicked field.": not log.knows_clicks,
        "Follow-through is unknown: the log holds only clicks.": only_clicks,
        "There is no trend: the log has no times.": not periods,
    }
    if total.unknown and log.knows_misses:
        yield f"The rates leave out {pluralize(total.unknown, 'question')} whose hits are blank or unreadable."
    yield from (gap for gap, applies in gaps.items() if applies)
    if chosen:
        counts = [column for column in columns if column in ("Asked", "Missed", "Clicked")]
        rows = [[*_figures(each.usage, counts), shorten(each.question, 90)] for each in chosen]
        yield from ("", f"Not covered, the top {len(chosen):,} of {len(demand.uncovered):,}:")
        yield from _table([[*counts, "Question"], *rows], text_column=len(counts))


def _figures(usage: Usage, columns: Sequence[str]) -> list[str]:
    figures = {
        "Asked": f"{usage.asked:,}",
        "Missed": f"{usage.missed:,}",
        "Miss rate": "-" if usage.miss_rate is None else f"{usage.miss_rate:.1%}",
        "Clicked": f"{usage.clicked:,}",
        "Follow-through": "-" if usage.follow_through is None else f"{usage.follow_through:.1%}",
    }
    return [figures[column] for column in columns]


def _table(rows: list[list[str]], text_column: int) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(widths[at]) if at == text_column else cell.rjust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()
