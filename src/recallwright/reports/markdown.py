"""Writes summary.md, for a pull request's comment and the CI job's summary. It names hits, and never quotes one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from recallwright.core.wording import shorten, without_excerpts
from recallwright.gate.findings import Finding
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.reports import summary as run_summary
from recallwright.reports import tables
from recallwright.reports.advice import Step, advice
from recallwright.reports.decision import decision
from recallwright.reports.escaping import one_line
from recallwright.reports.query_text import explain, in_brief

# GitHub takes 65,536 characters in a comment. The rest is room for what a CI job adds.
MAX_BYTES = 60_000
_ICONS = {"pass": "✅", "fail": "❌", "error": "⚠️"}
# Words and figures in which GitHub finds no markup, link or reference, and which so read better outside code.
_PLAIN = re.compile(r"(recall@(?=\d|k\b)|(?<=\d)\.(?=\d)|(?<![A-Za-z])-|-(?=[A-Za-z])|[:;] |[A-Za-z0-9 ,%()+])*")


def summary(run: Run, out: Path | None = None) -> str:
    """Shows fewer of everything until it fits, so that no section and no verdict is cut off."""
    for most in (20, 10, 5, 2, 1):
        text = "\n\n".join(_blocks(run, out, most)) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            return text
    return "\n\n".join([*_opening(run), "The details are too long for this summary. They are in report.html."]) + "\n"


def _opening(run: Run) -> Iterator[str]:
    yield f"## {_ICONS[run.verdict]} {run_summary.GATES[run.kind]}: {run_summary.VERDICTS[run.verdict]}"
    yield " · ".join([f"**{_words(run_summary.tally(run))}**", *map(_words, run_summary.circumstances(run))])
    if run.subjects:
        yield "\n".join(f"- {_words(role)}: {_code(subject)}" for role, subject in run.subjects.items())
    if run.override:
        yield f"> [!IMPORTANT]\n> **Override** by {_code(str(run.override))}"


def _blocks(run: Run, out: Path | None, most: int) -> Iterator[str]:
    yield from _opening(run)
    steps = advice(run)
    reasons = run_summary.placed_reasons(run, has_advice=bool(steps))
    if reasons.leading:
        yield "\n".join(_findings(reasons.leading, most))
    yield from (_step(step, most) for step in (*steps, *decision(run, out)))
    if changes := tables.changes_grid(run):
        yield _titled(changes, most)
    yield from _section("Also failed", reasons.later, most)
    for title, findings in run_summary.callouts(run).items():
        alert = "[!NOTE]" if findings[0].level == "info" else "[!WARNING]"
        yield "\n".join(f"> {line}" for line in [alert, f"**{title}**", *_findings(findings, most)])
    yield from _worst(run_summary.worst(run), most)
    yield from _section("Your own tests", reasons.own_tests, most)
    yield from _figures(run, bool(reasons.leading), most)
    if misses := run_summary.known_misses(run):
        yield _folded(f"Known misses ({len(misses):,})", _queries(misses, most))
    yield from _section("Notes", run_summary.notices(run), most)


def _section(title: str, findings: Sequence[Finding], most: int) -> Iterator[str]:
    if findings:
        yield "\n".join([f"### {title}", "", *_findings(findings, most)])


def _worst(queries: Sequence[QueryResult], most: int) -> Iterator[str]:
    if queries:
        yield "### Worst queries"
        yield _queries(queries, most)
        explained = (_fenced(explain(each, public=True)) for each in queries[: min(most, 5)])
        yield _folded("What came back", "\n\n".join(explained))


def _figures(run: Run, is_red: bool, most: int) -> Iterator[str]:
    if grid := tables.metric_grid(run):
        figures = "\n\n".join([_table(grid, len(grid.rows)), *run_summary.caveats(run)])
        if is_red:
            yield f"### {grid.title}\n\n{figures}"
        else:
            yield "\n".join(f"- {line}" for line in tables.figures_in_brief(run))
            yield _folded(grid.title, figures)
    yield from (_titled(grid, most) for grid in tables.own_grids(run)[:most])
    for grid in filter(None, [tables.contract_grid(run), tables.slice_grid(run)]):
        yield _folded(grid.title, _table(grid, most), any(row.failed for row in grid.rows))


def _titled(grid: tables.Grid, most: int) -> str:
    return f"### {_cell(grid.title)}\n\n{_table(grid, most)}"


def _step(step: Step, most: int) -> str:
    if step.is_command:
        return f"**{step.title}:**\n\n{_fenced(one_line(step.text), 2000)}"
    details = (f"- {_code(detail)}" for detail in step.details[:most])
    return "\n".join([f"**{step.title}:** {_words(step.text, 600)}", *details])


def _findings(findings: Sequence[Finding], most: int) -> Iterator[str]:
    for finding in findings[:most]:
        yield f"- **{run_summary.level_of(finding)}** {_code(finding.message, 600)}"
        yield from (f"  - {_code(detail)}" for detail in finding.details[:most])
        if finding.details[most:]:
            yield f"  - {_more(len(finding.details) - most)}"
    if findings[most:]:
        yield f"- {_more(len(findings) - most)}"


def _queries(results: Sequence[QueryResult], most: int) -> str:
    lines = []
    for result in results[:most]:
        excuse = f" accepted by {_code(str(result.accepted))}" if result.accepted else " (waived)" * result.waived
        lines.append(f"- {_code(f'{result.id}: {in_brief(result)}')}{excuse}")
    return "\n".join(lines + ([f"- {_more(len(results) - most)}"] if results[most:] else []))


def _table(grid: tables.Grid, most: int) -> str:
    rows = [[*map(_cell, grid.columns)], ["--:" if numeric else ":--" for numeric in grid.numeric]]
    for row in grid.rows[:most]:
        rows.append([f"**{cell}**" if row.failed and cell else cell for cell in map(_cell, row.cells)])
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return table + (f"\n\n{_more(len(grid.rows) - most)}" if grid.rows[most:] else "")


def _more(number: int) -> str:
    return f"and {number:,} more, in report.html"


def _folded(title: str, body: str, unfolded: bool = False) -> str:
    return f"<details{' open' * unfolded}><summary>{title}</summary>\n\n{body}\n\n</details>"


def _cell(text: str) -> str:
    # A backslash before a pipe would undo the pipe's escape, so the pipe is swapped for its look-alike.
    return _words(text.replace("|", "¦"))


def _words(text: str, most: int = 200) -> str:
    return text.strip() if len(text) <= most and _PLAIN.fullmatch(text) else _code(text, most)


def _code(text: str, most: int = 300) -> str:
    """Only inside code does GitHub leave alone all of HTML, links, @mentions, #references and :emoji:."""
    line = one_line(shorten(without_excerpts(text), most))
    fence = "`" * (_longest_ticks(line) + 1)
    padding = " " * ("`" in line or not line)
    return f"{fence}{padding}{line}{padding}{fence}"


def _fenced(text: str, widest: int = 300) -> str:
    body = "\n".join(line[:widest] for line in text.split("\n")[:40])
    fence = "`" * max(3, _longest_ticks(body) + 1)
    return f"{fence}text\n{body}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
