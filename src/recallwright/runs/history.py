"""Reads and extends a history file: JSON Lines, with one line for each run."""

import json
from collections.abc import Iterable
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import check_format_version, validate
from recallwright.files.json_lines import read_json_lines
from recallwright.files.reading import MEGABYTE, display_path, read_bytes
from recallwright.files.writing import write_pieces
from recallwright.gate.contract_checks import app_values
from recallwright.gate.run import Run
from recallwright.goldsets.file import gold_lock
from recallwright.reports.history.line import FORMAT_VERSION, Line, Means
from recallwright.reports.history.series import sketch_of
from recallwright.runs.provenance import gold_digest

_LIMIT_MB = 256
_DECIMALS = 5


def line_of(run: Run) -> Line | str:
    """Returns the run's line, or the reason why the run cannot stand beside others."""
    if run.kind == "audit" or run.via == "compare":
        return "only runs of `recallwright run` and `ann gate` have a place in a history"
    if run.scope != "full":
        return f"it asked only a {run.scope} of the gold set"
    if run.metrics.recall is None:
        return "it has no mean recall, because not every query was measured"
    if run.started_at is None:
        return "it does not say when it started"
    means = {name: round(value, _DECIMALS) for name, value in run.metrics if value is not None}
    return Line(
        time=run.started_at.astimezone(),
        kind=run.kind,
        commit=run.commit,
        branch=run.branch,
        profile=run.profile,
        verdict=run.verdict,
        gold_digest=run.gold_digest or gold_digest(each.gold for each in run.queries),
        gold_sketch=sketch_of(each.gold.query for each in run.queries),
        queries=len(run.queries),
        contract=app_values(run.contract),
        metrics=Means(**means),
        slices={each.name: round(each.recall, _DECIMALS) for each in run.slices},
        missed=tuple(sorted(each.id for each in run.queries if each.missing or each.failures)),
    )


def read_history(path: Path) -> list[Line]:
    """Reads the runs, each of them once, so that two copies of a history can be joined by their lines."""
    name = display_path(path)
    if not path.exists():
        raise RecallwrightError(f"{name} does not exist. Start it with `recallwright history add RUN --to {name}`.")
    if path.stat().st_size > _LIMIT_MB * MEGABYTE:
        raise RecallwrightError(f"{name} is larger than the limit of {_LIMIT_MB} MB. Remove its oldest lines.")
    lines = {}
    for number, data in read_json_lines(path):
        place = f"{name}, line {number}"
        check_format_version(data, FORMAT_VERSION, place)
        if "time" not in data and "metrics" not in data:
            raise RecallwrightError(f"{place} is not a run. Name a file that `recallwright history add` wrote.")
        line = validate(Line, data, place)
        lines[line.key] = line
    return list(lines.values())


def add_lines(path: Path, lines: Iterable[Line]) -> int:
    """Appends the lines that the file lacks, and returns how many those were."""
    with gold_lock(path):
        known = {line.key for line in read_history(path)} if path.exists() else set()
        new = {line.key: line for line in lines if line.key not in known}
        if new:
            # The old lines stay as they are, with any keys that a later version wrote.
            old = read_bytes(path, _LIMIT_MB).decode() if path.exists() else ""
            ending = "\n" if old and not old.endswith("\n") else ""
            write_pieces(path, [old, ending, *map(_written, sorted(new.values(), key=lambda line: line.time))])
    return len(new)


def _written(line: Line) -> str:
    return json.dumps(line.model_dump(mode="json", exclude_none=True), separators=(",", ":")) + "\n"
