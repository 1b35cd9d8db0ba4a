"""Prints the report at the end of a run: what failed, the likely cause and the next step, then the details."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.text import Text

from recallwright.files.reading import display_path
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.reports import summary, tables
from recallwright.reports.advice import Step, advice
from recallwright.reports.console import Printout
from recallwright.reports.decision import decision
from recallwright.reports.escaping import one_line, printable
from recallwright.reports.query_text import explain, headline

_EXPLAINED = 3
_LISTED = 15
_DETAILS = 10
_FEW_DETAILS = 2
_SLICES = 5
_SCREEN_LINES = 40
_ALSO_AFTER_AN_ERROR = (Check.QUERIES, Check.IDS, Check.GATEWAY)
_STYLES = {"pass": "green", "fail": "red", "error": "yellow", "warn": "yellow", "info": "cyan", "waived": "magenta"}


def render(run: Run, width: int, color: bool, out: Path | None = None) -> str:
    page = Printout(width, color)
    page.line(_badge(run), Text(f" {summary.GATES[run.kind]}", "bold"), _dim(summary.circumstances(run)))
    for role, subject in run.subjects.items():
        page.line(Text(one_line(f"  {role}: {subject}"), "dim"))
    if run.override:
        page.line(Text("OVERRIDE", "bold magenta"), f" by {one_line(str(run.override))}")
    if summary.reasons(run):
        _red(page, run, out)
    else:
        _green(page, run, out)
    if run.verdict != "error" or run.metrics.recall is not None:
        page.line(_badge(run), f" {one_line(_last_word(run))}")
    if out is not None:
        page.line(f"Report: {one_line(display_path(out / 'report.html'))}")
    return page.text()


def _green(page: Printout, run: Run, out: Path | None) -> None:
    for line in tables.figures_in_brief(run):
        page.line(f"  {line}")
    _findings(page, summary.notices(run), details=_FEW_DETAILS)
    _steps(page, decision(run, out))
    _callouts(page, run)
    for grid in tables.own_grids(run):
        page.grid(grid)


def _red(page: Printout, run: Run, out: Path | None) -> None:
    steps = advice(run)
    reasons = summary.placed_reasons(run, has_advice=bool(steps))
    _findings(page, reasons.leading)
    _steps(page, steps)
    _steps(page, decision(run, out))
    if changes := tables.changes_grid(run):
        page.grid(changes)
    _findings(page, reasons.later, "Also failed", _FEW_DETAILS)
    _callouts(page, run)
    _worst(page, [] if run.verdict == "error" else summary.worst(run))
    _findings(page, reasons.own_tests, "Your own tests")
    if run.verdict == "error":
        # The cause is the whole story, unless everything was measured and only a baseline is lacking.
        _findings(page, [each for each in summary.notices(run) if each.check in _ALSO_AFTER_AN_ERROR])
    else:
        _details(page, run)
    # One run that could not be judged must not hide the ranking of the others.
    for own in tables.own_grids(run) if run.verdict != "error" or run.via == "compare" else ():
        page.grid(own)
    if grid := tables.metric_grid(run):
        page.grid(grid)
        for caveat in summary.caveats(run):
            page.line(Text(caveat, "dim"))
    if page.text().count("\n") > _SCREEN_LINES:
        # A terminal shows the end of the output, and a log its start.
        _steps(page, steps, details=0)
    if run.verdict != "error" or grid:
        page.line()


def _last_word(run: Run) -> str:
    """The reasons have scrolled away by now, and a red run may have no failed query to count."""
    if run.verdict == "fail" and run.queries and not any(each.status == "fail" for each in run.queries):
        return f"{next(each.message for each in summary.reasons(run) if each.blocks)}; {summary.tally(run)}"
    return summary.tally(run)


def _steps(page: Printout, steps: Sequence[Step], details: int = _DETAILS) -> None:
    if steps:
        page.line()
    for step in steps:
        page.line(Text(f"{step.title}: ", "bold"), Text(one_line(step.text), "cyan" if step.is_command else ""))
        if details:
            page.listing([one_line(each) for each in step.details], details, indent="    ")


def _callouts(page: Printout, run: Run) -> None:
    for title, findings in summary.callouts(run).items():
        _findings(page, findings, title, _LISTED)


def _details(page: Printout, run: Run) -> None:
    if misses := summary.known_misses(run):
        page.heading("Known misses")
        page.listing([f"{headline(each)} [{one_line(str(each.accepted))}]" for each in misses], _DETAILS)
    _findings(page, summary.notices(run), "Notes")
    if (contract := tables.contract_grid(run)) and any(row.failed for row in contract.rows):
        page.grid(contract)
    if slices := tables.slice_grid(run):
        page.grid(slices, max(_SLICES, min(sum(row.failed for row in slices.rows), _LISTED)))


def _worst(page: Printout, results: Sequence[QueryResult]) -> None:
    if not results:
        return
    page.heading("Worst queries")
    for number, result in enumerate(results[:_EXPLAINED]):
        first, _, rest = explain(result).partition("\n")
        page.line(Text(("\n" if number else "") + first, "red" if result.status == "fail" else "yellow"))
        page.line(rest)
    if results[_EXPLAINED:]:
        page.line()
        page.listing([headline(each) for each in results[_EXPLAINED:][:_LISTED]], _LISTED, len(results) - _EXPLAINED)


def _findings(page: Printout, findings: Sequence[Finding], title: str | None = None, details: int = _DETAILS) -> None:
    if findings and title:
        page.heading(title)
    for finding in findings[:_DETAILS]:
        level = summary.level_of(finding)
        message = printable(finding.message).replace("\n", "\n    ")
        page.line("  ", Text(f"{level}:", _STYLES[level]), f" {message}")
        most = details * 3 if finding.level == "error" else details
        page.listing([printable(each) for each in finding.details[:most]], most, len(finding.details), "    ")
    page.more(len(findings) - _DETAILS, "  ")


def _badge(run: Run) -> Text:
    return Text(summary.VERDICTS[run.verdict], f"bold {_STYLES[run.verdict]}")


def _dim(facts: Iterable[str]) -> Text:
    joined = one_line(", ".join(facts))
    return Text(f" ({joined})" if joined else "", "dim")
