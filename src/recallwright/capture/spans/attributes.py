"""Looks up a span's attributes by dotted names, however the instrumentation nested them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from recallwright.capture.framing import parse

_OPENS_JSON = re.compile(r'\{\s*"|\[\s*["{]')


def is_cut(value: Any) -> bool:
    """Says whether a value is JSON text that ends too soon, which is the only sign of a limit on length."""
    return isinstance(value, str) and bool(_OPENS_JSON.match(value)) and isinstance(parse(value), str)


def unpacked(value: Any) -> Any:
    """Parses a value that is JSON text. A text such as 42 stays text."""
    return parse(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"') else value


def follow(value: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        value = unpacked(value)
        value = value.get(key) if isinstance(value, dict) else None
    return value


@lru_cache(maxsize=1024)
def _splits(name: str) -> list[tuple[str, list[str]]]:
    """Lists the ways to read a name as an attribute and the keys inside it, longest attribute first."""
    parts = name.split(".")
    return [(".".join(parts[:length]), parts[length:]) for length in range(len(parts), 0, -1)]


class SpanAttributes:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._parsed: dict[str, Any] = {}

    def fit(self, conditions: Mapping[str, str]) -> bool:
        return all(
            name in self._values and re.fullmatch(pattern, str(self._values[name]), re.DOTALL)
            for name, pattern in conditions.items()
        )

    def get(self, name: str) -> Any:
        for attribute, keys in _splits(name):
            if attribute in self._values:
                if attribute not in self._parsed:
                    self._parsed[attribute] = unpacked(self._values[attribute])
                return follow(self._parsed[attribute], keys)
        return None

    def first(self, names: Iterable[str], kind: type) -> Any:
        return next((value for name in names if isinstance(value := self.get(name), kind)), None)

    def total(self, names: Iterable[str]) -> int | None:
        """Adds up a count and its parts. A service tier's count is no part, but the whole again."""
        for outer, _, key in (name.rpartition(".") for name in names):
            if isinstance(counts := self.get(outer), dict) and isinstance(counts.get(key), int):
                parts = (each for name, each in counts.items() if name.startswith(key) and "_priority" not in name)
                return sum(each for each in parts if isinstance(each, int))
        return None

    def first_list(self, names: Iterable[str]) -> list[Any] | None:
        found = (self._numbered(name) or unpacked(self.get(name)) for name in names)
        return next((value for value in found if isinstance(value, list)), None)

    def texts_under(self, names: Iterable[str]) -> dict[str, str]:
        """Gives the unparsed text of each attribute that one of the names reads."""
        whole = {attribute for name in names for attribute, _ in _splits(name)}
        prefixes = tuple(f"{name}." for name in names)
        return {
            name: value
            for name, value in self._values.items()
            if isinstance(value, str) and (name in whole or name.startswith(prefixes))
        }

    def _numbered(self, name: str) -> list[dict[str, Any]]:
        """Gathers attributes such as `hits.0.id` and `hits.0.metadata.source` into a list of objects."""
        items: dict[int, dict[str, Any]] = {}
        prefix = f"{name}."
        for attribute, value in self._values.items():
            number, _, rest = attribute[len(prefix) :].partition(".") if attribute.startswith(prefix) else ("", "", "")
            if number.isdecimal() and rest:
                *outer, key = rest.split(".")
                inside = items.setdefault(int(number), {})
                for each in outer:
                    if not isinstance(inside.get(each), dict):
                        inside[each] = {}
                    inside = inside[each]
                inside[key] = value
        return [items[number] for number in sorted(items)]
