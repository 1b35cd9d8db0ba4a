"""Reads a model's reply as it arrives: whether it is whole, what it said, and how many tokens it took."""

from dataclasses import dataclass
from typing import Any, Self

from recallwright.capture.framing import Frame, Framer, parse, strings_in
from recallwright.gateway.call import NOT_TEXT

JSON, STREAM = "application/json", "text/event-stream"
_LAST_EVENTS = ("response.completed", "response.incomplete", "message_stop")


@dataclass(frozen=True)
class Tokens:
    read: int = 0
    written: int = 0
    cached: int = 0
    """These are the tokens read that came from the provider's prompt cache."""

    @property
    def total(self) -> int:
        return self.read + self.written


class Reply:
    def __init__(self, status: int, kind: str) -> None:
        self.status, self.kind = status, kind
        self.has_ended = False
        """Says whether all of it has come. A stream has to say so itself, because a cut may look like its end."""
        self._pieces: list[bytes] = []
        self._framer = Framer()
        self._parts: list[dict[str, Any]] = []
        self._has_error = False

    @classmethod
    def of(cls, kind: str, body: bytes) -> Self:
        reply = cls(200, kind)
        reply.feed(body)
        reply.close()
        return reply

    def feed(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._see(self._framer.feed(piece))

    def close(self) -> None:
        self._see(self._framer.close())
        self.has_ended |= self._framer.framing != "SSE"

    @property
    def body(self) -> bytes:
        return b"".join(self._pieces)

    @property
    def data(self) -> dict[str, Any]:
        """Gives the JSON of a reply that is no stream."""
        return self._parts[0] if len(self._parts) == 1 else {}

    @property
    def is_whole(self) -> bool:
        return self.status == 200 and self.has_ended and bool(self._parts) and not self._has_error

    @property
    def tokens(self) -> Tokens | None:
        usage: dict[str, Any] = {}
        for part in self._parts:
            for holder in (part, part.get("response"), part.get("message")):
                usage |= _inner(holder, "usage")
        details = _inner(usage, "prompt_tokens_details") | _inner(usage, "input_tokens_details")
        read = _count(usage, "prompt_tokens", "input_tokens", "total_tokens")
        written = _count(usage, "completion_tokens", "output_tokens")
        return None if read is None else Tokens(read, written or 0, _count(details, "cached_tokens") or 0)

    @property
    def said(self) -> list[str]:
        """Lists what the model wrote: its text, and the values that it gave to tools."""
        pieces: dict[object, list[str]] = {}
        # The last event of the Responses API repeats all that was streamed.
        last = _inner(self._parts[-1], "response") if self._parts else {}
        pending: list[tuple[object, Any]] = [(None, each) for each in reversed([last] if last else self._parts)]
        while pending:
            place, value = pending.pop()
            if isinstance(value, list):
                pending += [(place, each) for each in reversed(value)]
            elif isinstance(value, dict):
                place = place, value.get("index"), value.get("call_id")
                for key, inner in value.items():
                    if key in ("content", "text", "arguments") and isinstance(inner, str):
                        pieces.setdefault(repr((place, key)), []).append(inner)
                    else:
                        pending.append((place, inner))
        return [text for each in pieces.values() for text in strings_in(parse("".join(each)), NOT_TEXT)]

    def _see(self, frames: list[Frame]) -> None:
        for frame in frames:
            if isinstance(frame.data, dict):
                self._parts.append(frame.data)
                self._has_error |= _is_error(frame.data)
                self.has_ended |= frame.data.get("type") in _LAST_EVENTS
            elif isinstance(frame.data, list) and frame.event is None:
                # Some rerankers answer with a bare list.
                self._parts.append({"results": frame.data})
            self._has_error |= frame.event == "error"
            self.has_ended |= frame.data == "[DONE]"


def _is_error(part: dict[str, Any]) -> bool:
    choices = part["choices"] if isinstance(part.get("choices"), list) else []
    has_stopped = any(isinstance(each, dict) and each.get("finish_reason") == "error" for each in choices)
    is_unfinished = part.get("status") in ("failed", "cancelled", "queued", "in_progress")
    return bool(part.get("error")) or part.get("type") in ("error", "response.failed") or has_stopped or is_unfinished


def _inner(holder: Any, key: str) -> dict[str, Any]:
    inner = holder.get(key) if isinstance(holder, dict) else None
    return inner if isinstance(inner, dict) else {}


def _count(usage: dict[str, Any], *names: str) -> int | None:
    return next((usage[name] for name in names if type(usage.get(name)) is int), None)
