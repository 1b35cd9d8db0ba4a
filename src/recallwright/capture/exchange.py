"""An exchange is one request with what has come back so far, or one socket."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from recallwright.capture.framing import Framer, parse, strings_in
from recallwright.capture.paths import url_pattern
from recallwright.config.capture import Source
from recallwright.core.errors import CaptureError, FatalCaptureError, RateLimitedError, TransientError

SOCKET = "WebSocket"
SIGN_IN_AGAIN = "The session has expired, or nobody is signed in. Run `recallwright login`, or check the credentials."


@dataclass(eq=False)
class Exchange:
    method: str
    url: str
    body: str = ""
    """This is what the page sent."""
    status: int | None = None
    content_type: str = ""
    retry_after: str | None = None
    closed: bool = False
    broken: bool = False
    """It is true if a network error ended the exchange."""
    framer: Framer = field(default_factory=Framer)
    _values: tuple[str, set[str]] | None = None
    """Keeps the values of a body, which are asked for at each piece of the reply."""

    def __str__(self) -> str:
        """Names the request without its query string, which may hold a token."""
        return f"{self.method} {urlsplit(self.url).path}"

    @property
    def is_polling(self) -> bool:
        return "transport=polling" in self.url

    @property
    def is_channel(self) -> bool:
        """Tells whether it may carry the frames of a question that was asked after it began."""
        is_subscription = self.method == "GET" and "event-stream" in self.content_type
        return self.method == SOCKET or self.is_polling or is_subscription

    def is_from(self, source: Source) -> bool:
        wanted = self.method == source.method.upper() if source.method else self.method not in ("OPTIONS", "HEAD")
        return (wanted or self.method == SOCKET) and url_pattern(source.url).match(self.url) is not None

    def values_sent(self) -> set[str]:
        """Gives every string in the request, with its white space tidied."""
        if self._values is None or self._values[0] != self.body:
            parts, body = urlsplit(self.url), parse(self.body)
            if isinstance(body, str):
                body = [body, *(parse(value) for _, value in parse_qsl(body))]
            query = [[value, parse(value)] for _, value in parse_qsl(parts.query)]
            self._values = self.body, set(map(tidy, strings_in([body, query, unquote(parts.path.rpartition("/")[2])])))
        return self._values[1]

    def refusal(self) -> CaptureError | None:
        if self.status and self.status >= 400:
            return error_for(str(self), self.status, self.retry_after)
        if self.broken:
            message = f"{self} broke off with a network error. Check that the app is up, and its log."
            return TransientError(message, "a broken connection")
        if self.framer.framing == "HTML":
            return CaptureError(
                f"{self} answered with HTML, not JSON. It may be an error page, or a sign-in page after the session "
                "has expired. Check the app, and the URL in the config."
            )
        return None


def error_for(place: str, status: int, retry_after: str | None) -> CaptureError:
    """Gives the error for an HTTP status, which says whether to ask again, go on with other questions, or stop."""
    answered = f"{place} answered HTTP {status}."
    if status == 429:
        return RateLimitedError(f"{answered} Use fewer lanes, or raise the limit.", retry_after)
    if status in (502, 503, 504):
        return TransientError(f"{answered} Look in the app's log.", f"HTTP {status}", retry_after)
    if status in (401, 403):
        return (FatalCaptureError if status == 401 else CaptureError)(f"{answered} {SIGN_IN_AGAIN}")
    return CaptureError(f"{answered} Look in the app's log.")


def tidy(text: str) -> str:
    return " ".join(text.split())
