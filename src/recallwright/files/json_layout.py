"""Lays JSON out for review: one field per line, and a list on one line only where it is short."""

import json
import re
from typing import Any

_WIDTH = 100
_BETWEEN = re.compile(r"[\s,:]*")
_LAST = ("hits", "mustRetrieve", "noAnswer")


class Written(str):
    """JSON that is written out as it stands."""


def items_as_written(text: str, key: str) -> list[Written]:
    """Gives the text of each item in the list that a valid JSON object has under this key."""
    decode, items = json.JSONDecoder().raw_decode, []

    def skip(at: int) -> int:
        return at + len(_BETWEEN.match(text, at)[0])  # type: ignore[index]

    name, at = decode(text, skip(text.index("{") + 1))
    while name != key:
        name, at = decode(text, skip(decode(text, skip(at))[1]))
    at = skip(skip(at) + 1)
    while text[at] != "]":
        end = decode(text, at)[1]
        items.append(Written(text[at:end]))
        at = skip(end)
    return items


def reviewable(value: Any) -> str:
    return lay_out(value, 0) + "\n"


def lay_out(value: Any, depth: int) -> str:
    if isinstance(value, Written):
        return value
    flat = json.dumps(value, ensure_ascii=False) if depth >= 3 or not isinstance(value, dict | list) else None
    # The file, its lists and their entries always open up, so that edits to different entries never share a line.
    if flat is not None and (depth > 3 or len(flat) <= _WIDTH or not isinstance(value, list)):
        return flat
    return _opened(value, depth)


def _opened(value: dict[str, Any] | list[Any], depth: int) -> str:
    if isinstance(value, list):
        lines, ends = [lay_out(inner, depth + 1) for inner in value], "[]"
    else:
        fields = {key: lay_out(inner, depth + 1) for key, inner in value.items()}
        # Git cannot merge a query added at the end with an edit to the line before it. So a query ends on a line
        # that edits leave alone: a lone bracket, or "noAnswer".
        if "query" in value and (last := next((key for key in _LAST if value.get(key)), None)):
            text = fields.pop(last)
            fields[last] = _opened(value[last], depth + 1) if text.endswith("]") and "\n" not in text else text
        lines, ends = [f"{json.dumps(key, ensure_ascii=False)}: {text}" for key, text in fields.items()], "{}"
    if not lines:
        return ends
    indent = "\n" + "  " * depth
    return ends[0] + ",".join(f"{indent}  {line}" for line in lines) + indent + ends[1]
