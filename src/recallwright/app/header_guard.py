"""Keeps a browser context's extra headers from every origin but the app's own.

Playwright adds them to every request, and a route sees only the first hop of a redirect. So the headers stay on the
context, where they also reach the app's WebSockets, and the browser itself is asked to take them off other requests.
Nothing can take a header off a WebSocket's handshake, so a content security policy allows those only to the app.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from playwright.sync_api import Browser, BrowserContext, Error

from recallwright.config.loading import origin_of

Command = tuple[str, dict[str, Any]]
"""A method of the browser's Fetch domain, and its parameters."""
_ADD_POLICY = Path(__file__).with_name("add-policy.js")
_SIMPLE_METHODS = ("GET", "HEAD", "POST")
_guards: "WeakKeyDictionary[Browser, _Guard]" = WeakKeyDictionary()


def guard_headers(context: BrowserContext, headers: Mapping[str, str], origins: Collection[str]) -> None:
    """Call it before the context has a page."""
    assert context.browser
    if context.browser not in _guards:
        _guards[context.browser] = _Guard(context.browser)
    _guards[context.browser].allowed |= {(name.lower(), value.strip()): origins for name, value in headers.items()}
    policies = {"origins": list(origins), "own": _policy(origins, True), "foreign": _policy(origins, False)}
    context.add_init_script(f"({_ADD_POLICY.read_text(encoding='utf-8')})({json.dumps(policies)})")


def _policy(origins: Collection[str], is_own: bool) -> str:
    """A policy cannot spell every host, such as an IPv6 address, so the app's own code is also given 'self'."""
    sockets = [f"ws{each.removeprefix('http')}" for each in origins] + ["'self'"] * is_own
    return " ".join(["connect-src http: https: data: blob:", *sockets])


class _Guard:
    """Sees each hop of each request of one browser, from pages, frames and workers alike."""

    def __init__(self, browser: Browser) -> None:
        self.allowed: dict[tuple[str, str], Collection[str]] = {}
        """Gives the origins for each header's name and value."""
        self._session = browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._on_pause)
        self._session.send("Fetch.enable")

    def _on_pause(self, event: dict[str, Any]) -> None:
        is_reply = "responseStatusCode" in event or "responseErrorReason" in event
        command, changes = self._for_reply(event) if is_reply else self._for_request(event["request"])
        # The page may have closed meanwhile.
        with suppress(Error):
            self._session.send(f"Fetch.{command}", {"requestId": event["requestId"], **changes})

    def _for_request(self, request: dict[str, Any]) -> Command:
        origin, sent = origin_of(request["url"]), request["headers"]
        barred = {header for header, origins in self.allowed.items() if origin not in origins}
        lowered = {name.lower(): value for name, value in sent.items()}
        if consent := _consent(lowered, dict(barred)):
            return "fulfillRequest", {"responseCode": 204, "responseHeaders": _entries(consent)}
        kept = {name: value for name, value in sent.items() if (name.lower(), value) not in barred}
        changes = {"headers": _entries(kept)} if kept != sent else {}
        # A service worker's script is fetched without the extra headers, and its sockets have them all the same.
        is_guarded = "service-worker" in lowered or not self.allowed.keys().isdisjoint(lowered.items())
        return "continueRequest", changes | {"interceptResponse": is_guarded and request["method"] == "GET"}

    def _for_reply(self, event: dict[str, Any]) -> Command:
        """A worker takes its policy from the reply with its script. A document ignores a header that is added here."""
        if event.get("responseStatusCode") != 200:
            return "continueRequest", {}
        origins = {origin for each in self.allowed.values() for origin in each}
        policy = _entries({"Content-Security-Policy": _policy(origins, origin_of(event["request"]["url"]) in origins)})
        return "continueResponse", {"responseCode": 200, "responseHeaders": event["responseHeaders"] + policy}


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
