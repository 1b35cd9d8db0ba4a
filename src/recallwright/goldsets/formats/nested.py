"""Reaches into the objects and lists inside a cell."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from recallwright.goldsets.formats.cells import listed
from recallwright.goldsets.formats.columns import QUESTION, WRAPPERS, fold
from recallwright.goldsets.formats.printed import unpacked

_QUESTION_KEYS = {"query", "input", "message", *QUESTION.split(), *WRAPPERS.split()}


def steps_below(header: str, path: str) -> list[str] | None:
    """Returns the steps of `evidence[*].name` below the column `evidence`, or None if it starts elsewhere."""
    steps = re.findall(r"[^.\[\]*]+", path)
    for taken in range(1, len(steps)):
        if fold(header) and fold("".join(steps[:taken])) == fold(header):
            return steps[taken:]
    return None


def reach(value: Any, steps: Sequence[str]) -> Any:
    """Follows the steps. A key that meets a list is looked up in each of its items, and a number picks one."""
    if not steps:
        return value
    value, step = unpacked(value), steps[0]
    if isinstance(value, dict):
        return reach(next((inner for key, inner in value.items() if fold(str(key)) == fold(step)), None), steps[1:])
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return reach(value[int(step)], steps[1:]) if int(step) < len(value) else None
    reached = (reach(item, steps) for item in value if not isinstance(item, list))
    return [each for item in reached for each in listed(item) if each is not None]


def keys_in(values: Iterable[Any]) -> list[str]:
    """Lists the keys of those values that are objects."""
    objects = (value for value in map(unpacked, values) if isinstance(value, dict))
    return list(dict.fromkeys(str(key) for each in objects for key in each))


def turns_in(value: Any) -> list[Any]:
    """Unwraps a question from an object or from chat messages. Earlier questions come before it."""
    inner = unpacked(value)
    if isinstance(inner, list) and inner and all(isinstance(each, dict) and "content" in each for each in inner):
        asked = [each["content"] for each in inner if each.get("role", each.get("type")) in ("user", "human")]
        return asked or [None]
    if not isinstance(inner, dict) or not inner:
        return [value]
    found = [each for key, each in inner.items() if fold(str(key)) in (*_QUESTION_KEYS, "messages")]
    if len(found) != 1:
        raise ValueError("is an object in which no one key names the question. Name it with --columns query=HEADER.KEY")
    return [found[0]] if isinstance(found[0], str) else turns_in(found[0])


def wrapped_if_needed(question: str) -> str | dict[str, str]:
    """Wraps a question that is itself JSON, so that `turns_in` gives it back as it is."""
    return question if unpacked(question) is question else {"query": question}
