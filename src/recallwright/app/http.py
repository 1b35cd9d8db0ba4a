"""Sends direct requests to the app, with the credentials that its page would have."""

import os
from base64 import b64encode
from collections.abc import Collection, Mapping
from contextlib import closing
from functools import cache, partial
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from ssl import SSLContext
from time import monotonic, sleep
from typing import Any
from urllib.parse import urlsplit

import httpx

from recallwright.app.attempts import Attempts
from recallwright.app.personas import Identities, State
from recallwright.capture.exchange import Exchange
from recallwright.config.contract import Request
from recallwright.config.loading import Config, origin_of
from recallwright.core.errors import CaptureError, FatalCaptureError, NoReplyError, RecallwrightError, TransientError
from recallwright.core.template import fill_body, fill_header, fill_url

_MAX_REPLY_MB = 16
_OWN_HEADERS = "own_headers"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def open_client(config: Config, persona: str | None, state: State | None = None) -> httpx.Client:
    """Opens a client for one persona. It keeps no cookie from a reply, because one could carry a conversation along."""
    use = config.settings.use
    own = config.settings.personas.get(persona or "", use)
    headers = httpx.Headers(encoding="utf-8")
    for name, value in (use.extra_http_headers | own.extra_http_headers).items():
        headers[name] = value
    if basic := own.http_credentials or use.http_credentials:
        headers["authorization"] = f"Basic {b64encode(f'{basic.username}:{basic.password}'.encode()).decode()}"
    jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
    for cookie in state["cookies"] if state else ():
        jar.set_cookie(_to_cookie(cookie))
    # httpx copies a client's own jar without its policy, which would send a host's cookies to its subdomains.
    sign = partial(_sign, config.origins, headers, httpx.Cookies(jar) if jar else None)
    return httpx.Client(
        event_hooks={"request": [sign], "response": [_limit_inflation]},
        cookies=_EmptyJar(),
        verify=_tls(not use.ignore_https_errors, os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
        timeout=config.settings.timeout / 1000,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        follow_redirects=True,
        # A proxy cannot reach this machine's own ports.
        trust_env=urlsplit(use.base_url).hostname not in _LOOPBACK,
    )


class _EmptyJar(CookieJar):
    def extract_cookies(self, response: object, request: object) -> None:
        """Takes no cookie from a reply."""


@cache
def _tls(verifies: bool, file: str | None, _folder: str | None) -> SSLContext:
    """Reads the trusted certificates, which is slow, once for all the clients that would read the same ones."""
    try:
        return httpx.create_ssl_context(verify=verifies)
    except OSError:
        raise RecallwrightError(f"SSL_CERT_FILE names {file}, which has no certificates. Correct it.") from None


def _to_cookie(saved: dict[str, Any]) -> Cookie:
    """Converts a cookie of Playwright's. As in a browser, loopback counts as secure."""
    host, path = saved.get("domain", ""), saved.get("path", "/")
    domain = host if "." in host else f"{host}.local"  # This is the jar's name for a host such as localhost.
    is_wide, secure = host.startswith("."), bool(saved.get("secure")) and host.strip("[]") not in _LOOPBACK
    name, value = saved["name"], saved["value"]
    return Cookie(0, name, value, None, False, domain, is_wide, is_wide, path, True, secure, None, True, None, None, {})


def _sign(
    origins: Collection[str], shared: httpx.Headers, cookies: httpx.Cookies | None, request: httpx.Request
) -> None:
    """Sets the credentials of a request, and anew of each of its redirects.

    The shared headers go to the app's `origins`. A request's own headers also go to the URL that they were written for.
    """
    origin = origin_of(str(request.url))
    first, own = request.extensions.setdefault("first_origin", origin), request.extensions.get(_OWN_HEADERS, {})
    request.headers.encoding = "utf-8"
    for name, value in (*shared.items(), *own.items()):
        if request.headers.get(name) == value:
            del request.headers[name]
    if origin in origins:
        request.headers.update(shared)
    if origin in origins or origin == first:
        request.headers.update(httpx.Headers(own, encoding="utf-8"))
        # A persona's own cookies take the place of a shared Cookie header.
        if cookies and not any(name.lower() == "cookie" for name in own):
            shared_cookie = request.headers.pop("cookie", None)
            cookies.set_cookie_header(request)
            if shared_cookie:
                request.headers.setdefault("cookie", shared_cookie)


def _limit_inflation(response: httpx.Response) -> None:
    """Stops httpx from inflating what no limit can count: a redirect's body, or one that is compressed twice."""
    if response.has_redirect_location or "," in response.headers.get("content-encoding", ""):
        response.headers.pop("content-encoding", None)


def build_request(client: httpx.Client, config: Config, request: Request, values: Mapping[str, Any]) -> httpx.Request:
    return client.build_request(
        request.method or ("GET" if request.body is None else "POST"),
        config.url(fill_url(request.url, values)),
        extensions={_OWN_HEADERS: {name: fill_header(value, values) for name, value in request.headers.items()}},
        json=fill_body(request.body, values),
    )


def note_status(exchange: Exchange, response: httpx.Response) -> None:
    exchange.status, exchange.retry_after = response.status_code, response.headers.get("retry-after")


def failure_of(exchange: Exchange, error: httpx.HTTPError, config: Config) -> CaptureError:
    """Names only the kind of error, because httpx's own text may quote a header."""
    if isinstance(error, httpx.TimeoutException):
        return NoReplyError(f"{exchange} did not answer within {config.settings.timeout / 1000:g} s. Check the app.")
    if isinstance(error, httpx.ConnectError):
        cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "nothing answers there"
        return FatalCaptureError(
            f"cannot reach the app at {config.shown_url}: {cause}. Start it, or correct use.baseURL."
        )
    if isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError):
        return TransientError(f"{exchange} broke off with a network error. Check the app's log.", "a broken connection")
    return CaptureError(f"{exchange} failed ({type(error).__name__}). Check the app's log, and the configured headers.")


def read_body(response: httpx.Response, name: str, config: Config) -> bytes:
    """Reads a streamed reply to its end. The limit counts the bytes after decompression."""
    body, deadline = bytearray(), monotonic() + config.settings.timeout / 1000
    for chunk in response.iter_bytes():
        if len(body) + len(chunk) > _MAX_REPLY_MB * 2**20:
            raise CaptureError(f"{name} sent more than the limit of {_MAX_REPLY_MB} MB. Check the URL.")
        if monotonic() > deadline:
            raise httpx.ReadTimeout("the reply did not end")
        body += chunk
    return bytes(body)


def fetch_json(
    config: Config,
    identities: Identities,
    persona: str | None,
    request: Request,
    values: Mapping[str, Any],
    retries: list[str] | None = None,
) -> Any:
    """Gives the reply's JSON. Each passing fault after which it was asked for again is added to `retries`."""
    attempts = Attempts()
    with open_client(config, persona, identities.state(persona)) as client:
        while True:
            try:
                reply = _fetch_once(client, config, build_request(client, config, request, values))
                break
            except CaptureError as error:
                sleep(attempts.pause_after(error))
    if retries is not None:
        retries += attempts.faults
    return reply


def _fetch_once(client: httpx.Client, config: Config, request: httpx.Request) -> Any:
    exchange = Exchange(request.method, str(request.url))
    try:
        with closing(client.send(request, stream=True)) as response:
            note_status(exchange, response)
            frames = exchange.framer.feed(read_body(response, str(exchange), config)) + exchange.framer.close()
    except httpx.HTTPError as error:
        raise failure_of(exchange, error, config) from None
    if refusal := exchange.refusal():
        raise refusal
    if len(frames) != 1 or not isinstance(frames[0].data, dict | list):
        raise CaptureError(f"{exchange} did not answer with JSON, or was cut short. Check the URL, and the app's log.")
    return frames[0].data
