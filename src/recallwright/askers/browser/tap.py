"""Watches one page's traffic, and gives each request to the turn in which it started."""

import json
from base64 import b64decode
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

from playwright.sync_api import Error, Page, WebSocket

from recallwright.app.greenlets import Signal
from recallwright.capture.exchange import SOCKET, Exchange
from recallwright.capture.framing import Frame, frames_in_message, parse
from recallwright.capture.paths import url_pattern
from recallwright.config.capture import Source


def script(name: str) -> str:
    return Path(__file__).with_name("scripts").joinpath(name).read_text(encoding="utf-8")


_TAP = script("tap.js")


class Listener(Protocol):
    def begin(self, exchange: Exchange, now: float) -> None: ...
    def see(self, exchange: Exchange, frames: list[Frame], size: int, now: float, elapsed_ms: float | None) -> None: ...
    def end(self, exchange: Exchange, now: float) -> None: ...
    def note_sent(self, text: str, now: float) -> None: ...
    def note_pending(self, names: Collection[str], now: float) -> None: ...


class Tap:
    """Records a page's traffic. Attach it before the page loads. Its callbacks run during any Playwright call."""

    def __init__(self, page: Page, sources: list[Source], reports_all_sent: bool = False) -> None:
        self.has_workers = self.has_service_worker = False
        self.sockets: dict[str, None] = {}
        self.admits: Callable[[Exchange], bool] = lambda _: True
        """Says whether a request that started in this turn is the turn's own."""
        self.judged_turn_of: Callable[[Exchange], Listener | None] = lambda _: None
        """Gives the earlier turn whose question a request holds."""
        self.news = Signal(page)
        """This is set whenever traffic has been passed on to a turn."""
        self._sources, self._reports_all_sent = sources, reports_all_sent
        self._turns = 0
        self._expected: Listener | None = None
        self._listener: Listener | None = None
        self._open: dict[str, tuple[Exchange, Listener | None]] = {}
        self._pending: dict[str, list[str]] = {}
        """Names what each frame waits for."""
        options = {
            "patterns": [url_pattern(source.url).pattern for source in sources],
            "eventNames": [source.event for source in sources if source.event],
            "reportsAllSent": reports_all_sent,
        }
        page.expose_function("__recallwrightReport", self._on_report)
        page.add_init_script(f"({_TAP})({json.dumps(options)})")
        page.on("websocket", self._on_socket)
        self._page = page

    def listen_for(self, listener: Listener) -> int:
        """Gives the number with which the page has to begin the listener's turn."""
        self._turns += 1
        self._expected, self._listener = listener, None
        return self._turns

    def begin(self, listener: Listener) -> None:
        number = self.listen_for(listener)
        # Returns only once the page has reported everything earlier, so frames and sockets can switch over too.
        self._page.evaluate("turn => (__recallwright.begin(turn), __recallwright.flush())", number)

    def finish(self) -> None:
        self._expected = self._listener = None

    def requests(self) -> list[tuple[str, str]]:
        """Gives the method and URL of the turn's latest requests, watched or not."""
        return [(method, url) for each in self._in_frames("() => __recallwright.requests()") for method, url in each]

    def sent_so_far(self) -> int:
        """Counts the requests and socket messages that the page's scripts have sent."""
        return sum(self._in_frames("() => __recallwright.sentSoFar()"))

    def may_have_taken(self, question: str) -> bool:
        """Says False only where it is plain that the page has done nothing with the question."""
        answers = self._in_frames("question => __recallwright.mayHaveTaken(question)", question)
        return not answers or any(answers)

    def guard_typing(self, question: str) -> None:
        """Keeps the page from sending, once, if it has emptied its box since the question was typed."""
        self._in_frames("question => __recallwright.guardTyping(question)", question)

    def _in_frames(self, function: str, argument: str | None = None) -> list[Any]:
        results = []
        # A frame that has yet to load would be waited for.
        for frame in (each for each in self._page.frames if each.url):
            with suppress(Error):
                results.append(frame.evaluate(function, argument))
        return results

    def _on_report(self, batch: str) -> None:
        now = monotonic()
        for event in json.loads(batch):
            kind = event["type"]
            if kind == "begin":
                self._listener = self._expected if event["turn"] == self._turns else None
                self._pending = {}
            elif kind == "worker":
                self.has_workers = True
            elif kind == "serviceWorker":
                self.has_service_worker = True
            elif kind == "open":
                self._on_open(event, now)
            elif kind == "pending":
                self._on_pending(event, now)
            elif kind == "sent":
                self._on_sent(event, now)
            elif event["id"] in self._open:
                self._on_reply(event, now)
        self.news.set()

    def _on_open(self, event: dict[str, Any], now: float) -> None:
        exchange = Exchange(event["method"], event["url"], event["body"])
        self._open[event["id"]] = exchange, self._listener
        if listener := self._listener if self._listener and self.admits(exchange) else self.judged_turn_of(exchange):
            listener.begin(exchange, now)

    def _on_pending(self, event: dict[str, Any], now: float) -> None:
        self._pending[event["frame"]] = event["names"]
        if self._listener:
            self._listener.note_pending({name for names in self._pending.values() for name in names}, now)

    def _on_sent(self, event: dict[str, Any], now: float) -> None:
        if event["id"] in self._open:
            self._open[event["id"]][0].body = event["body"]
        if self._listener:
            self._listener.note_sent(f"{event['url']} {event['body']}", now)

    def _on_reply(self, event: dict[str, Any], now: float) -> None:
        kind, (exchange, owner) = event["type"], self._open[event["id"]]
        frames, size = [], 0
        if kind == "status":
            exchange.status, exchange.retry_after = event["status"], event.get("retryAfter")
            exchange.content_type = event.get("contentType") or ""
            return
        if kind == "bytes":
            chunk = b64decode(event["bytes"])
            frames, size = exchange.framer.feed(chunk), len(chunk)
        elif kind == "message":
            frames, size = [Frame(parse(event["data"]), event["event"])], len(event["data"])
        else:
            frames = exchange.framer.close()
            exchange.closed, exchange.broken = True, event["broken"]
            del self._open[event["id"]]

        listener, is_admitted = self._listener, self._listener is not None and self.admits(exchange)
        # A subscription that the page opened by itself serves every turn. An earlier question's stream does not.
        is_shared = exchange.is_polling or (exchange.is_channel and owner is None)
        if not (is_admitted and (owner is listener or is_shared)):
            listener = self.judged_turn_of(exchange)
        if listener:
            listener.see(exchange, frames, size, now, None if is_shared else event["elapsed"])
            if exchange.closed:
                listener.end(exchange, now)

    def _on_socket(self, socket: WebSocket) -> None:
        exchange = Exchange(SOCKET, socket.url)
        self.sockets[str(exchange)] = None
        if not any(exchange.is_from(source) for source in self._sources):
            return

        def received(payload: str | bytes) -> None:
            if self._listener:
                content = payload.encode(errors="replace") if isinstance(payload, str) else payload
                self._listener.see(exchange, frames_in_message(content), len(content), monotonic(), None)
                self.news.set()

        def sent(payload: str | bytes) -> None:
            if self._listener and isinstance(payload, str):
                self._listener.note_sent(payload, monotonic())

        def closed(_: WebSocket) -> None:
            exchange.closed = True
            if self._listener:
                self._listener.end(exchange, monotonic())

        socket.on("framereceived", received)
        socket.on("close", closed)
        if self._reports_all_sent:
            socket.on("framesent", sent)
