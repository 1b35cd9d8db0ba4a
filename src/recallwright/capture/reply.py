"""Follows the requests that one question causes, which every kind of turn does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any

from recallwright.capture.collectors import AnswerCollector, repeats
from recallwright.capture.completion import LooseEnd, Reopened, Timing
from recallwright.capture.exchange import Exchange
from recallwright.capture.framing import Frame
from recallwright.capture.reader import Reader
from recallwright.config.capture import Source
from recallwright.core.errors import CaptureError, NoReplyError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.core.wording import encodable

# Seconds.
_TO_REACT = 0.3
_PAGE_WORK = 5.0
_WATCH_A_BUSY_PAGE = 1.0
_ANOTHER_REQUEST = LooseEnd("another request", _TO_REACT)


class BaseTurn(ABC):
    """A turn is one question and the traffic that it causes. Times are seconds on any steady clock."""

    def __init__(self, reader: Reader, question: Question, timing: Timing, now: float, direct: bool = False) -> None:
        """Starts a turn. If `direct`, the one request is ours, so its URL is not matched, and no other can follow."""
        self.question = question
        self.exchanges: list[Exchange] = []
        """These are the exchanges that `capture.url` matches."""
        self._reader, self._capture, self._timing, self._direct = reader, reader.capture, timing, direct
        self._answer = AnswerCollector(reader.answer) if reader.answer and question.wants_answer else None
        self._began = self._last_event = now
        self._done_at: float | None = None
        self._error: CaptureError | None = None
        self._page_work: dict[str, bool] = {}
        """Says of each timer and other request that the page has begun whether it is still pending."""
        self._judged_after: float | None = None
        """Once the turn is judged, this is when it had fallen quiet."""
        self._is_reopened = False

    @property
    @abstractmethod
    def carriers(self) -> list[Exchange]:
        """Gives the exchanges that stand for the question."""

    @abstractmethod
    def see(self, exchange: Exchange, frames: list[Frame], size: int, now: float, elapsed_ms: float | None) -> None:
        """Takes in a part of a reply."""

    @abstractmethod
    def outcome(self, now: float) -> Retrieval | None:
        """Gives the retrieval once it is complete. Raises as soon as it never can be."""

    def start_clock(self, now: float) -> None:
        """Starts the timeout when the question is sent, however long the page took to accept it."""
        self._began = now

    def begin(self, exchange: Exchange, now: float) -> None:
        if exchange in self.exchanges or not self._is_from(exchange, self._capture):
            return
        earlier = [*self.exchanges]
        self.exchanges.append(exchange)
        if not exchange.is_channel and self._asks_again(exchange, earlier):
            is_new = not any(repeats(exchange, each) for each in earlier)
            if self._judged_after is None:
                finished = [name for name, is_pending in self._page_work.items() if not is_pending]
                self._timing.note_followed(finished or [_ANOTHER_REQUEST.name] * is_new)
                self._page_work = {name: True for name, is_pending in self._page_work.items() if is_pending}
            elif is_new:
                self._reopen(str(exchange), now)
        self._note_event(exchange, now)

    def end(self, exchange: Exchange, now: float) -> None:
        self._note_event(exchange, now)

    def note_sent(self, text: str, now: float) -> None:
        """Takes in what the page sent, for `capture.turnId`."""
        return

    def note_pending(self, names: Collection[str], now: float) -> None:
        """Takes in the timers and other requests that the page waits for now. It may search again after any of them."""
        work = {name: name in names and self._page_work.get(name, True) for name in (*self._page_work, *names)}
        if any(is_pending and not work[name] for name, is_pending in self._page_work.items()):
            self._last_event = now
        self._page_work = work

    def _is_from(self, exchange: Exchange, source: Source) -> bool:
        return source.url == self._capture.url if self._direct else exchange.is_from(source)

    def _asks_again(self, exchange: Exchange, earlier: list[Exchange]) -> bool:
        return self._done_at is not None or any(each.status for each in earlier)

    def _note_event(self, exchange: Exchange, now: float) -> None:
        if exchange in self.exchanges:
            self._last_event = now

    def _is_overdue(self, now: float) -> bool:
        return now - self._began >= self._reader.timeout + self._timing.pause

    def _loose_ends(self) -> Iterator[LooseEnd]:
        if not self._direct:
            yield _ANOTHER_REQUEST
            for name, is_pending in self._page_work.items():
                yield LooseEnd(name, _PAGE_WORK if is_pending else _TO_REACT)

    def _quiet_since(self) -> float:
        return self._last_event

    def _is_quiet(self, now: float) -> bool:
        return now >= self._timing.complete_at(self._quiet_since(), self._loose_ends(), self._capture.settle)

    def _gives_up(self, now: float) -> bool:
        """Tells whether the page will not repeat a request that failed."""
        if now - self._last_event >= _TO_REACT and self._is_quiet(now):
            self._timing.note_complete(self._quiet_since(), self._loose_ends())
            return True
        return self._direct or self._is_overdue(now)

    def _note_judged(self) -> None:
        self._judged_after = self._quiet_since()
        watch = _WATCH_A_BUSY_PAGE * any(self._page_work.values())
        self._timing.note_complete(self._judged_after, self._loose_ends(), watch)

    def _reopen(self, what: str, now: float) -> None:
        if self._judged_after is not None and not self._is_reopened:
            self._is_reopened = True
            late = Reopened(self.question.watch_id, what, now - self._judged_after)
            self._timing.note_late(late, self._reader.timeout)

    def _awaits_answer(self) -> bool:
        return self._answer is not None and not self._answer.is_complete(self._done_at is not None)

    def _no_answer(self) -> NoReplyError:
        return NoReplyError(f"the answer did not end within {self._limit}. Check capture.answer, or raise timeout.")

    def _answered(self) -> dict[str, Any]:
        """Gives the retrieval's fields that come from the answer."""
        fields: dict[str, Any] = {}
        if self._answer:
            fields["answer"] = encodable(self._answer.text)
            if self._answer.source.citations:
                fields["citations"] = tuple(dict.fromkeys(map(self._reader.renamed, self._answer.cited)))
        return fields

    @property
    def _limit(self) -> str:
        return f"{self._reader.timeout:g} s"


def last_tries(exchanges: list[Exchange]) -> Iterator[Exchange]:
    """Leaves out each request that the app sent again. Socket.IO drops its polling requests for a WebSocket."""
    for place, exchange in enumerate(exchanges):
        if not exchange.is_polling and not any(repeats(later, exchange) for later in exchanges[place + 1 :]):
            yield exchange
