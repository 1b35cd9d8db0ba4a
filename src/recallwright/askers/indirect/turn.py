"""Follows a question whose reply holds no hits. They are fetched from the run's store of spans or of prompts."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from time import monotonic, sleep
from typing import Self
from urllib.parse import urlsplit

from recallwright.askers.indirect.source import IndirectSource
from recallwright.capture.completion import Timing
from recallwright.capture.exchange import Exchange, tidy
from recallwright.capture.framing import Frame
from recallwright.capture.indirect import Progress
from recallwright.capture.paths import passes
from recallwright.capture.reply import BaseTurn, last_tries
from recallwright.core.errors import CaptureError, NoReplyError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_SECONDS_FOR_THE_STORE, _SECONDS_TO_START = 0.005, 0.02


class TracedTurn(BaseTurn):
    """Each asking has a trace id of its own, so a retry never inherits another's hits."""

    def __init__(self, source: IndirectSource, question: Question, timing: Timing, direct: bool = False) -> None:
        super().__init__(source.reading.reader, question, timing, monotonic(), direct)
        self._source, self._store, self._trace = source, source.connect(), ""
        self._requests: list[str] = []

    @contextmanager
    def opened(self, wait: Callable[[float], None]) -> Iterator[Self]:
        """Waits until the question may be asked. It may not while it could be taken for one in flight."""
        with closing(self._store):
            while not (trace := self._store.call("open", *self._source.opening(self.question))):
                wait(_SECONDS_TO_START)
            self._trace = trace
            self._began = self._last_event = monotonic()
            yield self

    def traceparent(self) -> str:
        """Gives the header for one request. Its last part makes a sampler that respects its caller keep the trace."""
        self._requests.append(secrets.token_hex(8))
        return f"00-{self._trace}-{self._requests[-1]}-01"

    @property
    def carriers(self) -> list[Exchange]:
        """Gives the requests that held the question."""
        text = tidy(self.question.text)
        return [each for each in self.exchanges if self._direct or text in each.values_sent()]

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
        """Also waits for the hits, where the request was ours and its reply has ended."""
        while (retrieval := self._look(now)) is None and self._direct and self._has_replied():
            sleep(_SECONDS_FOR_THE_STORE)
            now = monotonic()
        return retrieval

    def _look(self, now: float) -> Retrieval | None:
        if self._error:
            raise self._error
        if refusal := self._refusal():
            if self._gives_up(now):
                raise refusal
            return None
        if not self._has_replied():
            if not self._is_overdue(now):
                return None
            if self._awaits_answer():
                raise self._no_answer()
            raise NoReplyError(f"the app's reply did not end within {self._limit}. Set capture.done, or raise timeout.")
        progress = Progress(now - self._began, now - self._last_event, tuple(self._requests))
        may_fetch = self._is_quiet(now) or self._is_overdue(now)
        if not (may_fetch and (found := self._store.call("poll", self._trace, progress))):
            return None
        retrieval = self._source.reading.retrieval(found, self.question.persona)
        self._note_judged()
        return retrieval.model_copy(update=self._answered())

    def _has_replied(self) -> bool:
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
