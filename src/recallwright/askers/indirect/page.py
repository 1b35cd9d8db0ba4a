"""Marks the requests that a page sends to the app during a question."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from playwright.sync_api import Error, Page, Route

from recallwright.app.greenlets import pause
from recallwright.askers.indirect.source import IndirectSource
from recallwright.askers.indirect.turn import TracedTurn
from recallwright.capture.completion import Timing
from recallwright.config.loading import origin_of
from recallwright.config.settings import Settings
from recallwright.core.question import Question

_ASSETS = r"[^?#]*\.(?:m?jsx?|tsx?|css|map|png|jpe?g|gif|svg|webp|ico|woff2?)(?:[?#]|$)"
_REQUEST_TYPES = ("fetch", "xhr", "eventsource", "document")


class PageTracing:
    def __init__(self, page: Page, settings: Settings, source: IndirectSource) -> None:
        self._page, self._source = page, source
        self._turn: TracedTurn | None = None
        urls = [settings.use.base_url, settings.api.url if settings.api else "", *source.origins]
        origins = "|".join(re.escape(origin_of(url)) for url in urls if "://" in url)
        # A header that is added by a route needs no CORS preflight. One added in the page would break the request.
        page.route(re.compile(f"^(?:{origins})/(?!{_ASSETS})"), self._mark)

    @contextmanager
    def turn(self, question: Question, timing: Timing) -> Iterator[TracedTurn]:
        try:
            with TracedTurn(self._source, question, timing).opened(partial(pause, self._page)) as self._turn:
                yield self._turn
        finally:
            self._turn = None

    def _mark(self, route: Route) -> None:
        request, turn = route.request, self._turn
        headers = None
        if turn and request.resource_type in _REQUEST_TYPES:
            headers = request.headers | {"traceparent": turn.traceparent()}
        # The page may have closed meanwhile.
        with suppress(Error):
            route.fallback(headers=headers)
