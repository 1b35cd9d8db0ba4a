"""Commands on the history of runs: `history add` and `history show`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from recallwright.cli.options import DEFAULT_OUT, option
from recallwright.core.errors import RecallwrightError

HISTORY_PAGE = "history.html"


def add(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN", help="Each run's folder, or its run.json.")],
    file: Annotated[Path, option("--to", "FILE", "The history file. It is created if it is missing.")],
) -> None:
    """Add runs to a history file. Adding a run twice changes nothing."""
    from recallwright.core.wording import pluralize
    from recallwright.files.reading import display_path
    from recallwright.runs.file import read_run
    from recallwright.runs.history import add_lines, line_of

    lines = []
    for path in runs:
        line = line_of(read_run(path))
        if isinstance(line, str):
            typer.echo(f"Left out {display_path(path)}: {line}.")
        else:
            lines.append(line)
    added = add_lines(file, lines)
    known = f", {len(lines) - added:,} already there" * (added < len(lines))
    typer.echo(f"{display_path(file)}: {pluralize(added, 'run')} added{known}.")


def show(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The history that `history add` wrote.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where history.html goes.")] = DEFAULT_OUT,
) -> None:
    """Print the trend of recall, and write it as a page. A drop never fails this command."""
    from recallwright.files.reading import display_path
    from recallwright.files.writing import ignore_in_git, write_pieces
    from recallwright.reports.history.page import page
    from recallwright.reports.history.terminal import render
    from recallwright.reports.history.trend import trends_of
    from recallwright.runs.history import read_history

    trends = trends_of(read_history(file))
    if not trends:
        raise RecallwrightError(f"{display_path(file)} has no runs yet. Add one with `recallwright history add`.")
    ignore_in_git(out, HISTORY_PAGE)
    write_pieces(out / HISTORY_PAGE, page(trends))
    typer.echo(render(trends, shutil.get_terminal_size().columns, sys.stdout.isatty()), nl=False)
    typer.echo(f"\nReport: {display_path(out / HISTORY_PAGE)}")
