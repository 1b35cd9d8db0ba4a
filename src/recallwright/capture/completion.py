"""Decides when a turn is complete, wherever its hits come from.

A turn is complete when nothing of it is still open, and each of its loose ends has been waited for. Something is open
if more must come, as from a request that has no reply yet. After a loose end, such as a timer in the page, more may
come. The first loose end of each name is waited for in full, and later ones only if something has ever followed one.
Whatever comes after that reopens the turn.

Nothing here waits or reads a clock. Times are seconds on any steady clock.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from recallwright.core.errors import CaptureError

_MARGIN = 1.5


@dataclass(frozen=True)
class LooseEnd:
    name: str
    seconds: float
    """This is the longest that it is waited for."""
    least: float = 0.0
    """It is waited for this long even if nothing has ever followed it."""
    can_be_left: bool = False
    """What follows it would reopen the turn, so its first wait may pass while other questions are asked."""


@dataclass(frozen=True)
class Reopened:
    """Something arrived for a turn that had been judged."""

    watch_id: str | None
    what: str
    seconds: float
    """This is how long the turn had been quiet."""

    def error(self) -> CaptureError:
        return CaptureError(
            f"{self.what} came after its question had been judged, so the hits may not be the last ones. "
            "Set capture.settle and timeout above the app's longest pause."
        )


class Timing:
    """Holds what the turns of a run have shown about how long the app takes to finish."""

    def __init__(self) -> None:
        self.pause = 0.0
        """Every turn must be quiet for this long, because one went on after a pause that no loose end announced."""
        self.watch_until = -inf
        """Until then, something may still come for a turn that was judged."""
        self.reopened: list[Reopened] = []
        self._followed: set[str] = set()
        self._first_wait_ends: dict[str, float] = {}

    def is_followed(self, name: str) -> bool:
        return name in self._followed

    def complete_at(self, quiet_since: float, ends: Iterable[LooseEnd], settle_ms: int | None) -> float:
        """Gives the time at which a turn is complete, if nothing of it is open and nothing more arrives."""
        waits = [settle_ms / 1000] if settle_ms is not None else [self._wait(each, quiet_since) for each in ends]
        return quiet_since + max([self.pause, *waits])

    def note_complete(self, quiet_since: float, ends: Iterable[LooseEnd], watch: float = 0.0) -> None:
        """Takes in the loose ends that a turn was judged with. The run goes on for at least `watch` seconds."""
        for each in ends:
            first_wait_ends = self._first_wait_ends.setdefault(each.name, quiet_since + each.seconds * each.can_be_left)
            self.watch_until = max(self.watch_until, first_wait_ends)
        self.watch_until = max(self.watch_until, quiet_since + watch)

    def note_followed(self, names: Iterable[str]) -> None:
        self._followed.update(names)

    def note_late(self, late: Reopened, timeout: float, was_announced: bool = False) -> None:
        """Makes later turns wait for the like. `was_announced` says that a loose end will be enough for that."""
        self.reopened.append(late)
        self._first_wait_ends.clear()
        if not was_announced and late.seconds <= timeout:
            self.pause = max(self.pause, _MARGIN * late.seconds)

    def _wait(self, end: LooseEnd, quiet_since: float) -> float:
        if end.name in self._followed:
            return end.seconds
        left = 0 if end.can_be_left else self._first_wait_ends.get(end.name, inf) - quiet_since
        return max(end.least, min(end.seconds, left))
