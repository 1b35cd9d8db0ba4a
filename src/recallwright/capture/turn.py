"""Follows a question whose hits are in the app's replies."""

from collections.abc import Iterator
from typing import Any

from recallwright.capture.collectors import ListCollector
from recallwright.capture.completion import LooseEnd, Timing
from recallwright.capture.exchange import Exchange
from recallwright.capture.framing import Frame
from recallwright.capture.paths import finder, passes
from recallwright.capture.reader import Reader
from recallwright.capture.reply import BaseTurn, last_tries
from recallwright.capture.shape import outline
from recallwright.core.errors import CaptureError, NoHitsError, NoReplyError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.core.wording import encodable, pluralize, shorten

MAX_TURN_MB = 64
# Seconds.
_NEXT_FRAME = 1.0
_FIRST_LOOK = 3.0
_NEXT_SUBSCRIPTION = 5.0
_OPEN_CHANNEL, _OPEN_RESPONSE = "an open channel", "an open response"
_ERROR_EVENTS = ("error", "3")
"""These are a server-sent event's name, and the code of an AI SDK 4 line."""
_ERROR_TEXTS = "$..['error', 'errorText', 'message', 'detail', 'output', 'content']"


def _error_text(frame: Any) -> str:
    """Gives an error frame's text without its ids and times, which would make one failure look like many."""
    texts = dict.fromkeys(each for each in finder(_ERROR_TEXTS)(frame) if isinstance(each, str) and each.strip())
    return "; ".join(texts) or str(frame)


class Turn(BaseTurn):
    def __init__(self, reader: Reader, question: Question, timing: Timing, now: float, direct: bool = False) -> None:
        super().__init__(reader, question, timing, now, direct)
        self._main = ListCollector(reader.main, reader.capture.query)
        self._stages = {name: ListCollector(stage) for name, stage in reader.stages.items()}
        self._last_list = now
        self._started = self._capture.start is None
        self._ended: set[Exchange] = set()
        """These had begun when the latest `capture.done` frame came."""
        self._latency_ms: float | None = None
        self._size = self._frames = 0
        self._sample: Any = None
        self._sent: list[str] = []
        self._unclaimed: list[tuple[Exchange, Frame, float | None]] = []

    @property
    def carriers(self) -> list[Exchange]:
        """Gives the exchanges that the hits came from."""
        return list(dict.fromkeys(search.exchange for search in self._main.found))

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
        if self._error:
            raise self._error
        overdue, refusal = self._is_overdue(now), self._refusal()
        if refusal and self._gives_up(now):
            raise refusal
        if not refusal and self._has_all_hits(now, overdue):
            if not self._awaits_answer():
                return self._retrieval() if overdue or self._has_stages(now) else None
            if overdue:
                raise self._no_answer()
        elif overdue:
            raise NoReplyError(f"{self._lack()} within {self._limit}. {self._fix()} If the app is slow, raise timeout.")
        elif self._is_over(now) and self._is_quiet(now):
            raise NoHitsError(f"{self._lack()}. {self._fix()}")
        return None

    def _see(self, exchange: Exchange, frame: Frame, now: float, elapsed_ms: float | None) -> None:
        capture = self._capture
        if exchange in self.exchanges:
            if capture.turn_id and exchange.is_channel and not self._is_claimed(capture.turn_id, frame):
                self._unclaimed.append((exchange, frame, elapsed_ms))
                return
            if frame.event in _ERROR_EVENTS and self._done_at is None and (self._started or not exchange.is_channel):
                raise self._reported(exchange, frame)
            self._started = self._started or passes(capture.start or "", frame.data)
            if not self._started:
                return
            self._see_own(exchange, frame, now, elapsed_ms)
        for stage in self._stages.values():
            if self._is_from(exchange, stage.reader.source):
                self._collect(stage, exchange, frame)
        if self._answer and self._is_from(exchange, self._answer.source):
            self._answer.see(exchange, frame)

    def _see_own(self, exchange: Exchange, frame: Frame, now: float, elapsed_ms: float | None) -> None:
        capture, last = self._capture, self._main.lists[-1:]
        self._frames += 1
        self._sample = frame.data if self._frames == 1 else self._sample
        if capture.error and passes(capture.error, frame.data):
            raise self._reported(exchange, frame)
        # After the end of a reply that has its hits, a list can only belong to something else.
        if self._has_ended(exchange) and any(self._main.lists) and not capture.until_closed:
            return
        self._last_event = now
        if self._collect(self._main, exchange, frame):
            self._reader.check_reply(frame.data)
            self._last_list = now
            self._latency_ms = (now - self._began) * 1000 if elapsed_ms is None else elapsed_ms
            if self._main.lists[-1:] != last:
                self._reopen(f"a list from {exchange}", now)
        if capture.done and passes(capture.done, frame.data):
            self._done_at, self._ended = now, set(self.exchanges)

    def _collect(self, collector: ListCollector, exchange: Exchange, frame: Frame) -> bool:
        known = len(collector.found)
        if is_new := collector.see(exchange, frame):
            # A new list may have replaced the last one, or all of a request that the app has retried.
            for search in collector.found[max(0, min(known, len(collector.found)) - 1) :]:
                self._reader.check_scope(collector.reader, search.items, self.question.persona)
        return is_new

    def _has_ended(self, exchange: Exchange) -> bool:
        return exchange in self._ended or (self._done_at is not None and exchange.is_channel)

    def _reported(self, exchange: Exchange, frame: Frame) -> CaptureError:
        said = shorten(encodable(_error_text(frame.data)), 4000)
        return CaptureError(f"{exchange} reported an error. Look in the app's log.{self._hint} It said: {said}")

    def _is_claimed(self, path: str, frame: Frame) -> bool:
        return any(str(name) in text for name in finder(path)(frame.data) if name for text in self._sent)

    def _refusal(self) -> CaptureError | None:
        if self._done_at is not None and self._main.found and not self._capture.until_closed:
            return None
        return next(filter(None, (each.refusal() for each in last_tries(self.exchanges))), None)

    def _has_all_hits(self, now: float, overdue: bool) -> bool:
        capture = self._capture
        is_empty = capture.empty_when_absent and self._is_over(now)
        if not (self._main.found or is_empty) or self._is_open():
            return False
        if not overdue:
            return self._is_quiet(now)
        # An answer may well outlast the timeout. A silent response, in an app that ends its responses, is stuck.
        is_silent = now - self._last_event >= self._reader.timeout / 3
        is_stuck = is_silent and self._timing.is_followed(_OPEN_RESPONSE) and self._open_end() == _OPEN_RESPONSE
        return not is_stuck and (self._is_quiet(now) or now - self._last_list >= _NEXT_FRAME)

    def _is_open(self) -> bool:
        """Tells whether more must come. An agent may think for long between its searches."""
        capture, carriers = self._capture, self.carriers
        responses = [each for each in self.exchanges if not each.closed and not each.is_channel]
        must_close = capture.until_closed or (capture.combine == "any" and not capture.done)
        if must_close and any(each in carriers for each in responses):
            return True
        if capture.done:
            return self._done_at is None or not all(map(self._has_ended, responses))
        return any(each not in carriers for each in responses)

    def _open_end(self) -> str | None:
        """Names the kind of connection that sent the hits and may send more."""
        still_open = [each for each in self.carriers if not each.closed or each.is_polling]
        if self._capture.done or not still_open:
            return None
        return _OPEN_CHANNEL if all(each.is_channel for each in still_open) else _OPEN_RESPONSE

    def _loose_ends(self) -> Iterator[LooseEnd]:
        yield from super()._loose_ends()
        if name := self._open_end():
            timeout = self._reader.timeout
            on_channel = timeout / 3 if self._timing.is_followed(name) else min(_FIRST_LOOK, timeout / 3)
            least = _NEXT_FRAME if any(self._main.lists) else timeout / 3
            yield LooseEnd(name, max(least, on_channel) if name == _OPEN_CHANNEL else timeout, least)

    def _quiet_since(self) -> float:
        return self._last_event if self._capture.settle is None else self._last_list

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
        self._note_judged()
        carriers = self.carriers
        if any(each.closed and not each.is_channel for each in carriers):
            self._timing.note_followed([_OPEN_RESPONSE])
        searches = len(self._main.found) if self._capture.combine != "append" else len(carriers)
        if searches > 1 and not any(each.is_polling for each in carriers):
            self._timing.note_followed([_OPEN_CHANNEL])
        more = {"latency_ms": self._latency_ms and round(self._latency_ms, 1)} | self._answered()
        stages = {name: stage.lists for name, stage in self._stages.items()}
        queries = [search.query for search in self._main.found]
        return self._reader.retrieval(self._main.lists, stages, self.question.persona, queries, **more)

    @property
    def _hint(self) -> str:
        return f" {self._capture.hint}" if self._capture.hint else ""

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
