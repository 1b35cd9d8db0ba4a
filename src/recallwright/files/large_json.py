"""Reads runs and baselines a query at a time: as plain JSON, a large one takes many times the memory of its models."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import ijson
from pydantic import BaseModel

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import M, check_format_version, validate
from recallwright.files.reading import MEGABYTE, display_path, read_json

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_LIMIT_MB = 4096


def read_listing(path: Path, model: type[M], item: type[BaseModel], version: int, if_absent: str) -> M:
    """Reads a `model` that has a list `queries` of `item`."""
    data = None
    with suppress(OSError, ValueError, RecursionError, ijson.JSONError, RecallwrightError):
        data = _stream(path, item) if path.stat().st_size <= _LIMIT_MB * MEGABYTE else None
    if data is None:
        # Something is wrong with the file, and only reading it whole can say where.
        data = read_json(path, _LIMIT_MB, if_absent)
    check_format_version(data, version, display_path(path))
    return validate(model, data, display_path(path))


def _stream(path: Path, item: type[BaseModel]) -> Any:
    with path.open("rb") as file:
        # The fast backend turns half an emoji, which an app leaves where it cuts a text short, into "?".
        parser = ijson.get_backend("python") if any(map(_SURROGATE.search, file)) else ijson
        file.seek(0)
        file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
        events = parser.basic_parse(file, use_float=True)
        [data] = (_value(events, event, value, item) for event, value in events)
        return data


def _value(events: Iterator[tuple[str, Any]], event: str, value: Any, item: type[BaseModel] | None = None) -> Any:
    """Builds the value that `event` opens. Unlike ijson's own builder, it refuses a key that is given twice."""
    if event == "start_array":
        values = (_value(events, *each) for each in iter(events.__next__, ("end_array", None)))
        return [validate(item, each, "") for each in values] if item else list(values)
    if event == "start_map":
        value = {}
        for _, key in iter(events.__next__, ("end_map", None)):
            if key in value:
                raise ValueError(key)
            event, inner = next(events)
            # Most values are plain, and only an opening bracket or a null comes without one.
            value[key] = _value(events, event, inner, item if key == "queries" else None) if inner is None else inner
    return value
