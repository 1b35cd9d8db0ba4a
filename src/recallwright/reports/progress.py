"""The progress bar of a run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_SECONDS_BETWEEN_DRAWS = 0.1


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes how many cases are done, and of how many. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    drawn = 0.0

    def show(done: int, total: int) -> None:
        nonlocal drawn
        if monotonic() - drawn >= _SECONDS_BETWEEN_DRAWS:
            bar.update(task, description="Asking", completed=done, total=total, refresh=True)
            drawn = monotonic()

    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    # It is drawn only when asked, because pytest captures the terminal while a test runs.
    with Progress(
        *columns,
        console=Console(file=sys.stderr),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("Starting the app", total=None)
        yield show
