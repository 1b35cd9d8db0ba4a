"""All of the traffic that one question caused, kept so that any capture settings can be tried on it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from recallwright.capture.completion import Timing
from recallwright.capture.exchange import Exchange
from recallwright.capture.framing import Frame
from recallwright.capture.paths import url_pattern
from recallwright.capture.reader import Reader
from recallwright.capture.turn import MAX_TURN_MB, Turn
from recallwright.config.settings import Settings
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_REQUIRED = {"use": {"baseURL": "http://localhost"}, "chat": {"input": "*"}, "goldsets": ["*"]}


@dataclass
class Recording:
    """Listens to a tap, as a turn does."""

    frames: list[tuple[Exchange, Frame]] = field(default_factory=list)
    heard: dict[Exchange, float] = field(default_factory=dict)
    """When each exchange last stirred."""
    sent: list[str] = field(default_factory=list)
    size: int = 0

    @property
    def is_full(self) -> bool:
        return self.size > MAX_TURN_MB * 2**20

    @property
    def is_busy(self) -> bool:
        return any(not (each.closed or each.is_channel) for each in self.heard)

    def heard_at(self, glob: str) -> list[Exchange]:
        return [each for each in self.heard if url_pattern(glob).match(each.url)]

    def begin(self, exchange: Exchange, now: float) -> None:
        self.heard[exchange] = now

    end = begin

    def note_sent(self, text: str, now: float) -> None:
        self.sent.append(text)

    def note_pending(self, names: Collection[str], now: float) -> None:
        """Needs nothing of the page's timers, since a recording goes on until the page is quiet."""

    def see(self, exchange: Exchange, frames: list[Frame], size: int, now: float, elapsed_ms: float | None) -> None:
        self.heard[exchange] = now
        self.size += size
        if not self.is_full and (exchange.status or 0) < 400:
            self.frames += [(exchange, frame) for frame in frames]

    def replay(self, capture: dict[str, Any]) -> Retrieval:
        """Returns what a run with these settings would have captured. Raises the error that it would have."""
        reader = Reader(Settings.model_validate(_REQUIRED | {"capture": capture}))
        turn = Turn(reader, Question(""), Timing(), 0)
        for text in self.sent:
            turn.note_sent(text, 0)
        for exchange in self.heard:
            turn.begin(exchange, 0)
        for exchange, frame in self.frames:
            turn.see(exchange, [frame], 0, 0, None)
        # Past its timeout, a turn either has its retrieval or raises.
        return turn.outcome(reader.timeout + 1) or Retrieval()
