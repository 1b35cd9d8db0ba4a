"""Holds what the stores of spans and of prompts have in common."""

from collections.abc import Iterable
from dataclasses import dataclass

from recallwright.capture.completion import Reopened, Timing
from recallwright.config.settings import Settings


@dataclass(frozen=True)
class Progress:
    """This is what the asker knows of a question whose reply has ended."""

    elapsed: float
    idle: float
    """Counts the seconds since the reply ended, or since a socket last spoke."""
    requests: tuple[str, ...] = ()


class Store:
    """One store serves all processes of a run. Each heeds what came late for its own questions."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._timeout, self._timing = settings, settings.timeout / 1000, Timing()
        self._heeded: set[str | None] = {None}

    def late(self, now: float) -> tuple[list[Reopened], float]:
        """Gives what came for questions that had been judged, and the seconds during which more may come."""
        return self._timing.reopened, self._timing.watch_until - now

    def note_heeded(self, watch_ids: Iterable[str], now: float) -> None:
        self._heeded.update(watch_ids)

    def check_all_heeded(self) -> None:
        """Raises if something came when its question could no longer be asked again, as when the app stopped."""
        for late in self._timing.reopened:
            if late.watch_id not in self._heeded:
                raise late.error()
