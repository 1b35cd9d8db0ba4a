"""Follows one question's traffic, and decides when its hits are complete."""

from dataclasses import dataclass
from typing import Any

from recallwright.capture.collectors import AnswerCollector, ListCollector, repeats
from recallwright.capture.exchange import Exchange
from recallwright.capture.framing import Frame
from recallwright.capture.paths import finder, passes
from recallwright.capture.reader import Reader
from recallwright.capture.shape import outline
from recallwright.config.capture import Source
from recallwright.core.errors import CaptureError, NoHitsError, NoReplyError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.core.wording import encodable, pluralize, shorten

MAX_TURN_MB = 64
# Seconds.
_RETRY_GRACE = 0.3
_NEXT_REQUEST = 0.3
_NEXT_FRAME = 1.0
_FIRST_LOOK = 3.0
_NEXT_SUBSCRIPTION = 5.0
_ERROR_EVENTS = ("error", "3")
"""These are a server-sent event's name, and the code of an AI SDK 4 line."""
_ERROR_TEXTS = "$..['error', 'errorText', 'message', 'detail', 'output', 'content']"


def _error_text(frame: Any) -> str:
    """Gives an error frame's text without its ids and times, which would make one failure look like many."""
    texts = dict.fromkeys(each for each in finder(_ERROR_TEXTS)(frame) if isinstance(each, str) and each.strip())
    return "; ".join(texts) or str(frame)


@dataclass
class ObservedTiming:
    """Remembers how the app timed earlier turns. Without `capture.done`, that sets how long to wait for more hits."""

    known: bool = False
    searches_again: bool = False


class Turn:
    """A turn is one question and the traffic that it causes. Times are seconds on any steady clock."""

    def __init__(
        self, reader: Reader, question: Question, timing: ObservedTiming, now: float, direct: bool = False
    ) -> None:
        """Starts a turn. If `direct`, the one request is ours, so its URL is not matched, and no other can follow."""
        self.question = question
        self.exchanges: list[Exchange] = []
        """These are the exchanges that `capture.url` matches."""
        self._reader, self._timing, self._direct = reader, timing, direct
        self._capture = reader.capture
        self._main = ListCollector(reader.main, reader.capture.query)
        self._stages = {name: ListCollector(stage) for name, stage in reader.stages.items()}
        self._answer = AnswerCollector(reader.answer) if reader.answer and question.wants_answer else None
        self._began = self._last_list = self._last_event = now
        self._started = self._capture.start is None
        self._done_at: float | None = None
        self._error: CaptureError | None = None
        self._latency_ms: float | None = None
        self._size = self._frames = 0
        self._sample: Any = None
        self._sent: list[str] = []
        self._unclaimed: list[tuple[Exchange, Frame, float | None]] = []

    @property
    def carriers(self) -> list[Exchange]:
        """Gives the exchanges that the hits came from."""
        return list(dict.fromkeys(search.exchange for search in self._main.found))

    def start_clock(self, now: float) -> None:
        """Starts the timeout when the question is sent, however long the page took to accept it."""
        self._began = now

    def begin(self, exchange: Exchange, now: float) -> None:
        if exchange not in self.exchanges and self._is_from(exchange, self._capture):
            self.exchanges.append(exchange)
            self._last_event = now

    def end(self, exchange: Exchange, now: float) -> None:
        if exchange in self.exchanges:
            self._last_event = now

    def note_sent(self, text: str, now: float) -> None:
        """Records what the page sent, for `capture.turnId`. A frame may arrive before we hear of its request."""
        self._sent.append(text)
        waiting, self._unclaimed = self._unclaimed, []
        for exchange, frame, elapsed_ms in waiting:
            self.see(exchange, [frame], 0, now, elapsed_ms)

    def see(self, exchange: Exchange, frames: list[Frame], size: int, now: float, elapsed_ms: float | None) -> None:
        self.begin(exchange, now)
        self._size += size
        if self._error or (exchange.status or 0) >= 400:
            return
        try:
            if self._size > MAX_TURN_MB * 2**20:
                raise CaptureError(
                    f"{exchange} sent more than the limit of {MAX_TURN_MB} MB for one question. "
                    "Check capture.url, and set capture.done to stop reading after the hits."
                )
            for frame in frames:
                self._see(exchange, frame, now, elapsed_ms)
        except CaptureError as error:
            self._error = error

    def outcome(self, now: float) -> Retrieval | None:
        """Gives the retrieval once it is complete. Raises as soon as it never can be."""
        if self._error:
            raise self._error
        overdue = now - self._began >= self._reader.timeout
        refusal = self._refusal()
        if refusal and (self._direct or overdue or now - self._last_event >= _RETRY_GRACE):
            raise refusal
        has_hits = not refusal and self._has_all_hits(now, overdue)
        if has_hits and (self._answer is None or self._answer.is_complete(self._done_at is not None)):
            if overdue or self._has_stages(now):
                return self._retrieval()
        elif has_hits and overdue:
            raise NoReplyError(f"the answer did not end within {self._limit}. Check capture.answer, or raise timeout.")
        elif overdue:
            raise NoReplyError(f"{self._lack()} within {self._limit}. {self._fix()} If the app is slow, raise timeout.")
        elif not has_hits and self._is_over(now):
            raise NoHitsError(f"{self._lack()}. {self._fix()}")
        return None

    def _is_from(self, exchange: Exchange, source: Source) -> bool:
        return source.url == self._capture.url if self._direct else exchange.is_from(source)

    def _see(self, exchange: Exchange, frame: Frame, now: float, elapsed_ms: float | None) -> None:
        capture, is_main = self._capture, exchange in self.exchanges
        if is_main:
            if capture.turn_id and exchange.is_channel and not self._is_claimed(capture.turn_id, frame):
                self._unclaimed.append((exchange, frame, elapsed_ms))
                return
            if frame.event in _ERROR_EVENTS and self._done_at is None and (self._started or not exchange.is_channel):
                raise self._reported(exchange, frame)
            self._started = self._started or passes(capture.start or "", frame.data)
            if not self._started:
                return
            self._frames += 1
            self._sample = frame.data if self._frames == 1 else self._sample
            if capture.error and passes(capture.error, frame.data):
                raise self._reported(exchange, frame)
            # After the end of a turn that has its hits, a list can only belong to something else.
            is_late = self._done_at is not None and any(self._main.lists) and not capture.until_closed
            if not is_late and self._collect(self._main, exchange, frame):
                self._reader.check_reply(frame.data)
                self._last_list = self._last_event = now
                self._latency_ms = (now - self._began) * 1000 if elapsed_ms is None else elapsed_ms
            if capture.done and passes(capture.done, frame.data):
                self._done_at = now
        for stage in self._stages.values():
            if self._is_from(exchange, stage.reader.source):
                self._collect(stage, exchange, frame)
        if self._answer and self._is_from(exchange, self._answer.source):
            self._answer.see(exchange, frame)

    def _collect(self, collector: ListCollector, exchange: Exchange, frame: Frame) -> bool:
        known = len(collector.found)
        if is_new := collector.see(exchange, frame):
            # A new list may have replaced the last one, or all of a request that the app has retried.
            for search in collector.found[max(0, min(known, len(collector.found)) - 1) :]:
                self._reader.check_scope(collector.reader, search.items, self.question.persona)
        return is_new

    def _reported(self, exchange: Exchange, frame: Frame) -> CaptureError:
        said = shorten(encodable(_error_text(frame.data)), 4000)
        return CaptureError(f"{exchange} reported an error. Look in the app's log.{self._hint} It said: {said}")

    def _is_claimed(self, path: str, frame: Frame) -> bool:
        return any(str(name) in text for name in finder(path)(frame.data) if name for text in self._sent)

    def _refusal(self) -> CaptureError | None:
        if self._done_at is not None and self._main.found and not self._capture.until_closed:
            return None
        for place, exchange in enumerate(self.exchanges):
            retried = any(repeats(later, exchange) for later in self.exchanges[place + 1 :])
            # Socket.IO drops its polling requests when it moves to a WebSocket.
            if not retried and not exchange.is_polling and (refusal := exchange.refusal()):
                return refusal
        return None

    def _has_all_hits(self, now: float, overdue: bool) -> bool:
        capture, lists = self._capture, self._main.lists
        if self._awaits_close():
            return False
        if capture.done:
            return self._done_at is not None and (bool(lists) or (capture.empty_when_absent and self._is_over(now)))
        if not lists:
            return False
        carriers, timing = self.carriers, self._timing
        if any(not each.closed and each not in carriers and not each.is_channel for each in self.exchanges):
            return False
        if all(each.closed and not each.is_polling for each in carriers):
            usual = _NEXT_REQUEST if timing.searches_again or not timing.known else 0
            if self._direct:
                return True
        elif timing.searches_again or not any(lists):
            usual = self._reader.timeout / 3
        else:
            usual = _NEXT_FRAME if timing.known else min(_FIRST_LOOK, self._reader.timeout / 3)
        quiet = now - self._last_list
        return quiet >= (usual if capture.settle is None else capture.settle / 1000) or (
            overdue and quiet >= _NEXT_FRAME
        )

    def _awaits_close(self) -> bool:
        """Tells whether a response must still end, because an agent may think for long between its searches."""
        capture = self._capture
        waits = capture.until_closed or (capture.combine == "any" and not capture.done)
        return waits and any(not each.closed and not each.is_channel for each in self.carriers)

    def _has_stages(self, now: float) -> bool:
        """Tells whether the wait for stages is over. One with its own request gets a moment, and is then unknown."""
        apart = (each for each in self._stages.values() if each.reader.source.url != self._capture.url)
        return self._direct or all(each.found for each in apart) or now - self._last_list >= _FIRST_LOOK

    def _is_over(self, now: float) -> bool:
        """Tells whether it is no use to wait for hits any longer."""
        closed = bool(self.exchanges) and all(each.closed for each in self.exchanges)
        # A page opens a subscription anew for each job of a turn, as Gradio's does, and a busy one is slow to.
        pause = _NEXT_SUBSCRIPTION if any(each.is_channel for each in self.exchanges) else _NEXT_FRAME
        if closed and (self._direct or now - self._last_event >= pause):
            return not self._main.found or self._capture.done is not None
        may_go_on = self._capture.until_closed or self._main.found
        return self._done_at is not None and now - self._done_at >= _NEXT_FRAME and not may_go_on

    def _retrieval(self) -> Retrieval:
        searches = len(self._main.found) if self._capture.combine != "append" else len(self.carriers)
        self._timing.known = True
        self._timing.searches_again |= searches > 1 and not any(each.is_polling for each in self.carriers)
        more: dict[str, Any] = {"latency_ms": self._latency_ms and round(self._latency_ms, 1)}
        if self._answer:
            more["answer"] = encodable(self._answer.text)
            if self._answer.source.citations:
                more["citations"] = tuple(dict.fromkeys(map(self._reader.renamed, self._answer.cited)))
        stages = {name: stage.lists for name, stage in self._stages.items()}
        queries = [search.query for search in self._main.found]
        return self._reader.retrieval(self._main.lists, stages, self.question.persona, queries, **more)

    @property
    def _hint(self) -> str:
        return f" {self._capture.hint}" if self._capture.hint else ""

    @property
    def _limit(self) -> str:
        return f"{self._reader.timeout:g} s"

    def _lack(self) -> str:
        if not self.exchanges:
            return f"nothing matched capture.url {self._capture.url}"
        exchange = self.exchanges[-1]
        if self._main.found:
            lacks_done = self._capture.done and self._done_at is None
            return f"{exchange} sent hits, but " + ("no capture.done frame" if lacks_done else "did not end")
        if not self._frames:
            return f"{exchange} sent " + ("no frame of this turn" if self._size else "nothing")
        framing = f" ({exchange.framer.framing})" if exchange.framer.framing and self._frames > 1 else ""
        sent = f"{pluralize(self._frames, 'frame')}{framing}" if self._frames > 1 else outline(self._sample)
        return f"{exchange} sent {sent}, and capture.hits {' then '.join(self._capture.hits)} found no list in it"

    def _fix(self) -> str:
        if not self.exchanges:
            return "Correct capture.url or capture.method."
        if self._main.found:
            return "Check capture.done."
        if not self._frames:
            return "Check capture.start and capture.turnId." if self._size else "Look in the app's log."
        if self._frames == 1 and isinstance(self._sample, str):
            return "The reply is not JSON, or is cut short. Look in the app's log."
        return f"Mend the app, or capture.hits and capture.frame; `recallwright init --url` can find them.{self._hint}"
