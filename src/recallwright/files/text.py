"""Reads text files, and splits them into lines or JSON values."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import parse_json
from recallwright.files.json_lines import parse_lines
from recallwright.files.reading import display_path, read_bytes

_HOW_TO_SAVE = (
    'Save it as UTF-8 (in Excel: "CSV UTF-8"), or pass --encoding: '
    "cp1252 for Western Windows, gb18030 for Chinese Windows."
)


def read_text(path: Path, encoding: str | None = None, advice: str = _HOW_TO_SAVE) -> str:
    """Reads UTF-8, or UTF-16 that begins with its mark. `advice` says what to do about any other file."""
    content = read_bytes(path)
    encoding = encoding or ("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else None)
    try:
        text = content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise RecallwrightError(f"--encoding {encoding} is not a text encoding. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise RecallwrightError(f"{display_path(path)}, line {line} is not {encoding or 'UTF-8'}. {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise RecallwrightError(f"{display_path(path)}, line {line} holds a NUL character, so it is not text. {advice}")
    if not text or text.isspace():
        raise RecallwrightError(f"{display_path(path)} is empty. Check that it was saved.")
    return text


def lines_of(text: str) -> Iterator[str]:
    """Yields lines with their endings. Unlike splitlines, it copies nothing ahead and does not split at U+2028."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def numbered_lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Returns each line that is not blank, with its place."""
    for number, line in enumerate(lines_of(text), 1):
        if not line.isspace():
            yield f"{name}, line {number}", line.strip()


def json_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Yields each value of JSON Lines that are already in memory, with its place."""
    return ((f"{name}, line {number}", value) for number, value in parse_lines(lines_of(text), name))


def json_values(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Returns the values of a JSON Lines file, or the one value of a JSON file, whatever its extension says."""
    if re.match(r"\s*\{[^\r\n]*\}[^\S\r\n]*[\r\n]\s*\S", text) and not re.match(r"\s*\{[^\r\n]*[\r\n]\s*[\]},]", text):
        return json_lines(text, name)
    # Some tools indent each object of their JSON Lines over several lines.
    starts = [match.start() for match in re.finditer(r"(?m)^\{", text)] if re.match(r"\s*\{", text) else []
    if len(starts) > 1 and all(text[max(0, start - 20) : start].rstrip().endswith("}") for start in starts[1:]):
        pieces = (text[start:end] for start, end in pairwise([*starts, len(text)]))
        return ((place, parse_json(piece, place)) for place, piece in json_entries(list(pieces), name))
    return iter([(name, parse_json(text, name))])


def json_entries(items: list[Any], name: str) -> list[tuple[str, Any]]:
    return [(f"{name}, entry {number}", item) for number, item in enumerate(items, 1)]
