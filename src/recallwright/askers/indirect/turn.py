"""Gives a question a trace id, and fetches its hits from the run's store of spans or of prompts."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from time import monotonic, sleep

from recallwright.askers.indirect.source import IndirectSource
from recallwright.capture.completion import Timing
from recallwright.capture.indirect import IndirectTurn, Progress
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_SECONDS_BETWEEN_LOOKS = 0.005


class TracedTurn(IndirectTurn):
    """Each asking has a trace id of its own, so a retry never inherits another's hits."""

    def __init__(self, source: IndirectSource, question: Question, timing: Timing, direct: bool = False) -> None:
        super().__init__(source.reading.reader, question, timing, monotonic(), direct)
        self._source, self._store = source, source.connect()
        self._trace: str | None = None
        self._requests: list[str] = []

    def may_start(self) -> bool:
        """Says whether the question may be asked now. It may not while it could be taken for one in flight."""
        self._began = self._last_event = monotonic()
        self._trace = self._trace or self._store.call("open", *self._source.opening(self.question))
        return self._trace is not None

    def traceparent(self) -> str:
        """Gives the header for one request. Its last part makes a sampler that respects its caller keep the trace."""
        self._requests.append(secrets.token_hex(8))
        return f"00-{self._trace}-{self._requests[-1]}-01"

    def outcome(self, now: float) -> Retrieval | None:
        """Also waits for the hits, where the request was ours and its reply has ended."""
        while (retrieval := super().outcome(now)) is None and self._direct and self.has_replied():
            sleep(_SECONDS_BETWEEN_LOOKS)
            now = monotonic()
        return retrieval

    def close(self) -> None:
        self._store.close()

    def _fetch(self, elapsed: float, idle: float) -> Retrieval | None:
        found = self._store.call("poll", self._trace, Progress(elapsed, idle, tuple(self._requests)))
        return self._source.reading.retrieval(found, self.question.persona) if found else None


@contextmanager
def direct_turn(source: IndirectSource, question: Question, timing: Timing) -> Iterator[TracedTurn]:
    """Gives a turn for a request of our own, as soon as its question may be asked."""
    with closing(TracedTurn(source, question, timing, direct=True)) as turn:
        while not turn.may_start():
            sleep(_SECONDS_BETWEEN_LOOKS)
        yield turn
