"""Writes report.html."""

from collections.abc import Iterator
from pathlib import Path

from recallwright.gate.run import Run
from recallwright.reports import summary
from recallwright.reports.advice import advice
from recallwright.reports.html.document import as_json, document
from recallwright.reports.html.overview import overview
from recallwright.reports.html.queries import query_data

_SCRIPTS = ("dom.js", "parts.js", "charts.js", "detail.js", "view.js", "queries.js", "report.js")
# Enough for every hit's text in a run of several hundred queries. Beyond it the page would grow slow to open.
FULL_DETAIL_CHARS = 6_000_000
# Enough for the rankings of 10,000 queries.
RANKINGS_CHARS = 20_000_000


def page(run: Run, folder: Path) -> Iterator[str]:
    """Yields the file, piece by piece. `folder` is where the run's evidence lies."""
    plain = [summary.tally(run), *(each.message for each in run.findings[:50])]
    plain += [f"{step.title}: {step.text}" for step in advice(run)]
    return document(f"{summary.VERDICTS[run.verdict]} · {summary.GATES[run.kind]}", plain, _SCRIPTS, _data(run, folder))


def _data(run: Run, folder: Path) -> Iterator[str]:
    yield f'{{"run":{as_json(overview(run, folder))},\n"queries":['
    spent = 0
    for number, result in enumerate(sorted(run.queries, key=summary.report_order)):
        data = query_data(result, folder, brief=spent > FULL_DETAIL_CHARS, ranked=spent <= RANKINGS_CHARS)
        line = as_json({"status": summary.status_shown(run, result), **data})
        spent += len(line)
        yield f"{',' if number else ''}\n{line}"
    yield "]}"
