"""Marks the requests that a page sends to the app during a question."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.sync_api import Error, Page, Route

from recallwright.app.greenlets import pause
from recallwright.askers.indirect.source import IndirectSource
from recallwright.askers.indirect.turn import TracedTurn
from recallwright.capture.completion import Timing
from recallwright.config.settings import Settings
from recallwright.core.question import Question

_ASSETS = r"[^?#]*\.(?:m?jsx?|tsx?|css|map|png|jpe?g|gif|svg|webp|ico|woff2?)(?:[?#]|$)"
_REQUEST_TYPES = ("fetch", "xhr", "eventsource", "document")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_SECONDS_BETWEEN_LOOKS = 0.02


class PageTracing:
    def __init__(self, page: Page, settings: Settings, source: IndirectSource) -> None:
        self._page, self._source = page, source
        self._turn: TracedTurn | None = None
        urls = [settings.use.base_url, settings.api.url if settings.api else "", *source.origins]
        origins = "|".join(re.escape(origin) for origin in map(_origin, urls) if origin)
        # A header that is added by a route needs no CORS preflight. One added in the page would break the request.
        page.route(re.compile(f"^(?:{origins})/(?!{_ASSETS})"), self._mark)

    def begin(self, question: Question, timing: Timing) -> TracedTurn:
        """Gives the question's turn, as soon as it may be asked."""
        turn = TracedTurn(self._source, question, timing)
        try:
            while not turn.may_start():
                pause(self._page, _SECONDS_BETWEEN_LOOKS)
        except BaseException:
            turn.close()
            raise
        self._turn = turn
        return turn

    def finish(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.close()

    def _mark(self, route: Route) -> None:
        request, turn = route.request, self._turn
        is_marked = turn and request.resource_type in _REQUEST_TYPES
        # The page may have closed meanwhile.
        with suppress(Error):
            route.fallback(
                headers=request.headers | {"traceparent": turn.traceparent()} if turn and is_marked else None
            )


def _origin(url: str) -> str | None:
    """Spells a URL's origin as a browser does."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
    return f"{parts.scheme}://{host}" if host else None
