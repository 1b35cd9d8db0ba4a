"""Records what was selected."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from recallwright.core.models import Record
from recallwright.engine.suite import Case
from recallwright.plugin import ASKS, QUERY, REPLAY


class Selection(Record):
    config: Path
    selected: list[str]
    replays: list[str]
    narrowed: bool
    """Says whether the user left tests out, by naming files or by deselecting."""
    deselected: bool = False
    """Says whether a query or a replay was collected, and then left out."""
    judged: bool
    """This is False where only tests of the user's own were selected, which need the app but make no run."""
    problem: str | None = None


def cases_of(item: pytest.Item) -> list[Case]:
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return [case for case in (params.get(QUERY), params.get(REPLAY)) if case]


def planned_cases(items: Sequence[pytest.Item]) -> list[Case]:
    """Lists the cases that may be asked ahead of their tests."""
    asking = (item for item in items if ASKS in getattr(item, "fixturenames", ()) and not _may_be_skipped(item))
    return [case for item in asking for case in cases_of(item)]


def _may_be_skipped(item: pytest.Item) -> bool:
    def holds(mark: pytest.Mark) -> bool:
        if mark.name == "skipif":
            return any([*mark.args, mark.kwargs.get("condition")])
        return mark.name == "skip" or (mark.name == "xfail" and not mark.kwargs.get("run", True))

    return any(map(holds, item.iter_markers()))
