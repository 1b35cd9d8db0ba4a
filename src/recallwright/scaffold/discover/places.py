"""Walks a frame for the places where hits might be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from recallwright.capture.framing import Frame, parse
from recallwright.scaffold.discover.fields import MOST_KEYS, looks_generated, member

_KIND_KEYS = ("type", "event", "msg", "kind")
_WORD = re.compile(r"[A-Za-z][A-Za-z_:. -]{0,39}")
_ONE_HIT = re.compile(r"source|doc|citation|reference|hit|passage|result|element", re.IGNORECASE)
_SOURCES_IN_TEXT = re.compile(r"^\W*(sources|references)\W*\n+ *1\. ", re.IGNORECASE | re.MULTILINE)
_NUMBERED_LINE = r"(?m)^ *\d+\. +[*`\[]*(?P<id>[^\n*`\](]*[^\s*`\](])"
_DEPTH = 12
_MOST_ITEMS = 12


@dataclass(frozen=True)
class Place:
    """A way into a frame."""

    conditions: tuple[str, ...] = ()
    """What tells such frames from others."""
    hits: tuple[str, ...] = ("$",)
    words: tuple[str, ...] = ()
    """The keys and kinds on the way, which say what the app calls the list."""
    is_one_hit: bool = False
    zip: tuple[str, ...] = ()
    pattern: str | None = None

    @property
    def settings(self) -> dict[str, Any]:
        settings = {
            "frame": " && ".join(self.conditions),
            "hits": self.hits[0] if len(self.hits) == 1 else list(self.hits),
            "zip": {key: "$" + member(key) for key in self.zip},
            "pattern": self.pattern,
        }
        return {name: value for name, value in settings.items() if value}

    def step(self, step: str, word: str | None = None) -> "Place":
        words = (*self.words, word) if word else self.words
        return replace(self, hits=(*self.hits[:-1], self.hits[-1] + step), words=words)

    def where(self, step: str, kind: str) -> "Place":
        """Gives the frame's filter, which cannot look inside a string, and need not repeat a filter of the path."""
        can_filter = len(self.hits) == 1 and "?" not in self.hits[0]
        conditions = [f"@{self.hits[0][1:]}{step} == '{kind}'"] if can_filter else []
        return replace(self, conditions=(*self.conditions, *conditions), words=(*self.words, kind))


def places_in(frame: Frame) -> Iterator[tuple[Place, list[Any]]]:
    """Lists each place, with the items that it holds in this frame."""
    place = Place(words=(frame.event,) if frame.event else ())
    if frame.event == "h":
        # The code of a source in AI SDK 4.
        place = Place(words=("source",))
    return _walk(frame.data, place, _DEPTH)


def kinds_of(data: Any) -> Iterator[tuple[str, str]]:
    """Returns the step to each value that names the kind of a message, and that value."""
    if isinstance(data, dict):
        yield from ((member(key), data[key]) for key in _KIND_KEYS if _is_word(data.get(key)))
    elif isinstance(data, list) and len(data) == 2 and _is_word(data[0]) and not isinstance(data[1], str):
        # Socket.IO's [event, payload].
        yield member(0), data[0]


def _walk(value: Any, place: Place, depth: int) -> Iterator[tuple[Place, list[Any]]]:
    if not depth:
        return
    for step, kind in kinds_of(value):
        place = place.where(step, kind)
    if isinstance(value, str):
        if value.lstrip().startswith(("[", "{")) and not isinstance(inner := parse(value), str):
            yield from _walk(inner, replace(place, hits=(*place.hits, "$")), depth - 1)
        elif _SOURCES_IN_TEXT.search(value):
            items = [match.groupdict() for match in re.finditer(_NUMBERED_LINE, value)]
            yield replace(place, pattern=_NUMBERED_LINE, words=(*place.words, "sources")), items
    elif isinstance(value, dict):
        if "?" not in place.hits[-1] and any(_ONE_HIT.search(word) for word in place.words[-2:]):
            yield replace(place, is_one_hit=True), [value]
        yield from _parallel(value, place)
        for key, inner in islice(value.items(), MOST_KEYS):
            if not looks_generated(key):
                yield from _walk(inner, place.step(member(key), key), depth - 1)
    elif isinstance(value, list):
        yield from _walk_list(value, place, depth)


def _walk_list(value: list[Any], place: Place, depth: int) -> Iterator[tuple[Place, list[Any]]]:
    yield place, value
    is_conversation = any(isinstance(item, dict) and "role" in item for item in value[-1:])
    for index in [-1] if is_conversation else range(min(len(value), _MOST_ITEMS)):
        found = _walk(value[index], _into(place, value, index), depth - 1)
        # One member of a list of hits is not a frame's own hit. Socket.IO's payload is.
        yield from (each for each in found if not each[0].is_one_hit or any(kinds_of(value)))


def _into(place: Place, items: list[Any], index: int) -> Place:
    """Steps into a list: by title where the members have titles, because the steps of a pipeline come and go."""
    titles = [item.get("title") if isinstance(item, dict) else None for item in items[:_MOST_ITEMS]]
    if all(map(_is_word, titles)) and titles.count(titles[index]) == 1:
        return place.step(f"[?@.title == '{titles[index]}']", titles[index])
    return place.step(member(index))


def _parallel(value: dict[str, Any], place: Place) -> Iterator[tuple[Place, list[Any]]]:
    columns = {key: inner for key, inner in value.items() if isinstance(inner, list) and inner}
    has_numbers = any(isinstance(column[0], float) for column in columns.values())
    if has_numbers and len(columns) > 1 and len(set(map(len, columns.values()))) == 1:
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        yield replace(place, zip=tuple(columns)), rows


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and _WORD.fullmatch(value) is not None
