"""Cuts a response into frames. The framing is recognised from the bytes, because apps mislabel it."""

import codecs
import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any, Literal

Framing = Literal["SSE", "JSON", "NDJSON", "AI SDK 4", "Socket.IO", "HTML", "text"]

_OPENINGS: dict[Framing, re.Pattern[str]] = {
    "SSE": re.compile(r"(data|event|id|retry)?:"),
    "NDJSON": re.compile(r"[{\[]"),
    "AI SDK 4": re.compile(r"[0-9a-k]:"),
    "Socket.IO": re.compile(r"\d+[{\[/\x1e-]"),
    "HTML": re.compile("<"),
}
_ENOUGH_TO_TELL = 8
_LINE_END = re.compile(r"\r\n|\n|\r")
_SOCKET_IO_HEADER = re.compile(r"\d+-?(/[^,]*,)?\d*")
_AI_SDK_LISTS = ("2", "8")


@dataclass(frozen=True, slots=True)
class Frame:
    data: Any
    """This is the parsed JSON, or the text where it is not JSON."""
    event: str | None = None
    """This is the name of a server-sent event, or the code of an AI SDK 4 line."""


def parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def strings_in(value: Any, not_under: Container[str] = ()) -> Iterator[str]:
    """Yields the strings of a JSON value in their order, apart from those under the given keys."""
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case list(items):
                pending += reversed(items)
            case dict(named):
                pending += reversed([inner for key, inner in named.items() if key not in not_under])


def frames_in_message(payload: bytes) -> list[Frame]:
    """Cuts one WebSocket message into frames, as a whole body of its own."""
    framer = Framer()
    return [*framer.feed(payload), *framer.close()]


class Framer:
    def __init__(self) -> None:
        self.framing: Framing | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._pending: list[str] = []
        self._after_return = False
        self._has_framed = False
        self._event: str | None = None
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[Frame]:
        return self._take(self._decoder.decode(chunk), last=False)

    def close(self) -> list[Frame]:
        frames = self._take(self._decoder.decode(b"", final=True), last=True)
        rest, self._pending = "".join(self._pending), []
        if self.framing == "Socket.IO":
            packets = (_SOCKET_IO_HEADER.sub("", packet, count=1) for packet in rest.split("\x1e"))
            return [Frame(parse(packet)) for packet in packets if packet]
        if self._is_lines:
            return [*frames, *self._line(rest), *self._line("")]
        return [Frame(parse(rest))] if rest.strip() else []

    @property
    def _is_lines(self) -> bool:
        return self.framing in ("SSE", "NDJSON", "AI SDK 4")

    def _take(self, text: str, last: bool) -> list[Frame]:
        if self.framing is None:
            text, self._pending = "".join([*self._pending, text]).lstrip(), []
            self.framing = next((name for name, opening in _OPENINGS.items() if opening.match(text)), None)
            if self.framing is None and (last or (len(text) >= _ENOUGH_TO_TELL and not text.isdecimal())):
                self.framing = "text"
        if not (self._is_lines and text):
            self._pending.append(text)
            return []
        split_line_end = self._after_return and text.startswith("\n")
        self._after_return = text.endswith("\r")
        *lines, rest = _LINE_END.split(text[split_line_end:]) if "\n" in text or "\r" in text else [text]
        if lines:
            lines[0], self._pending = "".join([*self._pending, lines[0]]), []
            if self.framing == "NDJSON" and not self._has_framed and isinstance(parse(lines[0]), str):
                self.framing, self._pending, lines = "JSON", [f"{line}\n" for line in lines], []
            self._has_framed = True
        self._pending.append(rest)
        return [frame for line in lines for frame in self._line(line)]

    def _line(self, line: str) -> Iterator[Frame]:
        if self.framing == "NDJSON":
            if line.strip():
                yield Frame(parse(line))
            return
        name, _, value = line.partition(":")
        if self.framing == "AI SDK 4":
            data = parse(value)
            parts = data if name in _AI_SDK_LISTS and isinstance(data, list) else [data] if line else []
            yield from (Frame(part, name) for part in parts)
        elif name == "event":
            self._event = value.removeprefix(" ")
        elif name == "data":
            self._data.append(value.removeprefix(" "))
        elif not line:
            if self._data:
                yield Frame(parse("\n".join(self._data)), self._event or "message")
            self._event, self._data = None, []
