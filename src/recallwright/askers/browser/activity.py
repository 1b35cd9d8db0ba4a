"""Tells when a page's requests have come to rest."""

from time import monotonic
from typing import Self

from playwright.sync_api import Page, Request

from recallwright.app.greenlets import pause

_SECONDS_BETWEEN_LOOKS = 0.01


class Activity:
    """Watches the page's requests from here on. Listening to them slows Playwright, so it is done only briefly."""

    def __init__(self, page: Page) -> None:
        self.happened = False
        self._page = page
        self._pending: set[Request] = set()
        self._changed = monotonic()

    def __enter__(self) -> Self:
        self._page.on("request", self._started)
        self._page.on("requestfinished", self._ended)
        self._page.on("requestfailed", self._ended)
        return self

    def __exit__(self, *_: object) -> None:
        self._page.remove_listener("request", self._started)
        self._page.remove_listener("requestfinished", self._ended)
        self._page.remove_listener("requestfailed", self._ended)

    def settle(self, quiet: float, at_most: float) -> None:
        began = self._changed = monotonic()
        pause(self._page, _SECONDS_BETWEEN_LOOKS)
        while (self._pending or monotonic() - self._changed < quiet) and monotonic() - began < at_most:
            pause(self._page, _SECONDS_BETWEEN_LOOKS)

    def _started(self, request: Request) -> None:
        if "transport=polling" not in request.url:
            self._pending.add(request)
            self.happened, self._changed = True, monotonic()

    def _ended(self, request: Request) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._changed = monotonic()
