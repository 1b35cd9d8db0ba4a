"""Follows a question whose reply holds no hits. They are fetched from elsewhere once the reply is complete."""

from abc import abstractmethod
from dataclasses import dataclass
from urllib.parse import urlsplit

from recallwright.capture.completion import Timing
from recallwright.capture.exchange import Exchange, tidy
from recallwright.capture.framing import Frame
from recallwright.capture.paths import passes
from recallwright.capture.reader import Reader
from recallwright.capture.reply import BaseTurn, last_tries
from recallwright.core.errors import CaptureError, NoReplyError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question


@dataclass(frozen=True)
class Progress:
    """This is what the asker knows of a question whose reply has ended."""

    elapsed: float
    idle: float
    """Counts the seconds since the reply ended, or since a socket last spoke."""
    requests: tuple[str, ...] = ()


class IndirectTurn(BaseTurn):
    def __init__(self, reader: Reader, question: Question, timing: Timing, now: float, direct: bool = False) -> None:
        super().__init__(reader, question, timing, now, direct)
        self._holds_question: dict[tuple[Exchange, str], bool] = {}

    @abstractmethod
    def _fetch(self, elapsed: float, idle: float) -> Retrieval | None:
        """Gives the hits once they are complete. The seconds count from the question, and from the reply's end."""

    @property
    def carriers(self) -> list[Exchange]:
        """Gives the requests that held the question."""
        text = tidy(self.question.text)
        for each in self.exchanges:
            if (each, each.body) not in self._holds_question:
                self._holds_question[each, each.body] = self._direct or text in each.values_sent()
        return [each for each in self.exchanges if self._holds_question[each, each.body]]

    def see(self, exchange: Exchange, frames: list[Frame], size: int, now: float, elapsed_ms: float | None) -> None:
        self.begin(exchange, now)
        self._note_event(exchange, now)
        capture, answer = self._capture, self._answer
        for frame in frames if (exchange.status or 0) < 400 else ():
            if answer and self._is_from(exchange, answer.source):
                answer.see(exchange, frame)
            if exchange in self.exchanges:
                if capture.done and passes(capture.done, frame.data):
                    self._done_at = now
                if capture.error and passes(capture.error, frame.data):
                    self._error = CaptureError(f"{exchange} reported an error. Look in the app's log.")

    def outcome(self, now: float) -> Retrieval | None:
        if self._error:
            raise self._error
        if refusal := self._refusal():
            if self._gives_up(now):
                raise refusal
            return None
        if not self.has_replied():
            if not self._is_overdue(now):
                return None
            if self._awaits_answer():
                raise self._no_answer()
            raise NoReplyError(f"the app's reply did not end within {self._limit}. Set capture.done, or raise timeout.")
        may_fetch = self._is_quiet(now) or self._is_overdue(now)
        if not (retrieval := self._fetch(now - self._began, now - self._last_event) if may_fetch else None):
            return None
        self._note_judged()
        return retrieval.model_copy(update=self._answered())

    def has_replied(self) -> bool:
        if self._awaits_answer():
            return False
        if self._capture.done:
            return self._done_at is not None
        return all(each.closed or (each.is_channel and not self._direct) for each in self._watched())

    def _watched(self) -> list[Exchange]:
        """Gives the exchanges whose end is the reply's end. A page also polls and reports, which is no part of it."""
        carriers = self.carriers
        return [each for each in self.exchanges if each in carriers or each.is_channel or not carriers]

    def _asks_again(self, exchange: Exchange, earlier: list[Exchange]) -> bool:
        """Counts only the URL that took the question. A page also sends it elsewhere, to be saved or given a title."""
        carriers, path = self.carriers, urlsplit(exchange.url).path
        return exchange in carriers and any(urlsplit(each.url).path == path for each in earlier if each in carriers)

    def _note_event(self, exchange: Exchange, now: float) -> None:
        if self._done_at is None and exchange in self._watched():
            self._last_event = now

    def _refusal(self) -> CaptureError | None:
        # An answer that is rendered on the server is HTML, and a sign-in page in its place leaves no hits.
        tries = last_tries(self.carriers if self._done_at is None else [])
        return next((each.refusal() for each in tries if each.broken or (each.status or 0) >= 400), None)
