"""Picks what a reviewer needs in order to decide on a change, whether the run is red or green."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from recallwright.core.wording import pluralize
from recallwright.files.reading import display_path
from recallwright.gate.run import Run
from recallwright.gate.trade import trade_of
from recallwright.gate.unjudged import new_top_hits
from recallwright.reports.advice import Step
from recallwright.reports.summary import signed
from recallwright.reports.tables import slices_worst_first


def decision(run: Run, out: Path | None = None) -> list[Step]:
    """Gives nothing where nothing moved, or where not every query was measured. `out` is the run's folder."""
    if run.comparison is None:
        return []
    # An index wins and loses single neighbours with every rebuild, and its labels are complete.
    return [*_trade(run), *_worst_slice(run), *_unjudged(run, out)] if run.kind == "recall" else [*_worst_slice(run)]


def _trade(run: Run) -> Iterator[Step]:
    if (trade := trade_of(run.queries)).moves:
        yield Step("Trade", trade.headline, tuple(trade.lines))


def _worst_slice(run: Run) -> Iterator[Step]:
    for part in slices_worst_first(run)[:1]:
        if (change := part.change) and signed(change.delta).startswith("-"):
            fall = f"{signed(change.delta)} points, from {change.before:.3f} to {change.after:.3f}"
            yield Step("Worst slice", f"{part.name}, {fall} over {pluralize(change.queries, 'query')}")


def _unjudged(run: Run, out: Path | None) -> Iterator[Step]:
    judged = [is_judged for result in run.queries for _, is_judged in new_top_hits(result)]
    if unjudged := judged.count(False):
        share = f"{unjudged:,} of {pluralize(len(judged), 'new top hit')} ({unjudged / len(judged):.0%})"
        yield Step("Unjudged", f"{share}; a hit without a label counts as wrong, but may be right")
        words = ["recallwright", "gold", "label", *run.gold_files[:1]]
        words += ["--run", display_path(out) if out else "recall-results"]
        words += ["--profile", run.profile] if run.profile else []
        yield Step("Label them", shlex.join(words), is_command=True)
