"""Keeps a browser context's extra headers from every origin but the app's own.

Playwright adds them to every request, and a route sees only the first hop of a redirect. So the headers stay on the
context, where they also reach the app's WebSockets, and the browser itself is asked to take them off other requests.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from playwright.sync_api import Browser, BrowserContext, Error

from recallwright.config.loading import origin_of

_SOCKETS = Path(__file__).with_name("foreign-sockets.js")
_SIMPLE_METHODS = ("GET", "HEAD", "POST")
_guards: "WeakKeyDictionary[Browser, _Guard]" = WeakKeyDictionary()


def guard_headers(context: BrowserContext, headers: Mapping[str, str], origins: Collection[str]) -> None:
    """Call it before the context has a page."""
    assert context.browser
    if context.browser not in _guards:
        _guards[context.browser] = _Guard(context.browser)
    _guards[context.browser].allowed |= {(name.lower(), value.strip()): origins for name, value in headers.items()}
    context.add_init_script(f"({_SOCKETS.read_text(encoding='utf-8')})({json.dumps(sorted(origins))})")


class _Guard:
    """Sees each hop of each request of one browser, from pages, frames and workers alike."""

    def __init__(self, browser: Browser) -> None:
        self.allowed: dict[tuple[str, str], Collection[str]] = {}
        """Gives the origins for each header's name and value."""
        self._session = browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._pass_on)
        self._session.send("Fetch.enable")

    def _pass_on(self, event: dict[str, Any]) -> None:
        request, reply = event["request"], {"requestId": event["requestId"]}
        origin, sent = origin_of(request["url"]), request["headers"]
        barred = {header for header, origins in self.allowed.items() if origin not in origins}
        kept = {name: value for name, value in sent.items() if (name.lower(), value) not in barred}
        # The page may have closed meanwhile.
        with suppress(Error):
            if consent := _consent({name.lower(): value for name, value in sent.items()}, dict(barred)):
                answer = {"responseCode": 204, "responseHeaders": _entries(consent)}
                self._session.send("Fetch.fulfillRequest", reply | answer)
            else:
                self._session.send(
                    "Fetch.continueRequest", reply | ({"headers": _entries(kept)} if kept != sent else {})
                )


def _consent(headers: Mapping[str, str], barred: Collection[str]) -> dict[str, str] | None:
    """Answers a CORS preflight that only the barred headers made necessary. The other server may not expect one."""
    asked = headers.get("access-control-request-headers", "")
    if headers.get("access-control-request-method") not in _SIMPLE_METHODS or not set(asked.split(",")) <= set(barred):
        return None
    return {
        "Access-Control-Allow-Origin": headers.get("origin", "*"),
        "Access-Control-Allow-Headers": asked,
        "Access-Control-Allow-Credentials": "true",
    }


def _entries(headers: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in headers.items()]
