"""Reads a file that lists many documents: JSON Lines, a JSON list, or CSV with a row for each."""

from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.files.json_lines import read_json_lines
from recallwright.files.reading import display_path, read_bytes, read_json
from recallwright.stores.document_text import TABLES, table_rows
from recallwright.stores.fields import FieldMap, Rows

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OPENING_BYTES = 4096


def records_of(path: Path, fields: FieldMap) -> Rows | None:
    """Returns the file's rows, or None if the file is itself one document."""
    suffix = path.suffix.lower()
    if suffix in TABLES:
        return _table(path, fields)
    opening = _opening(path)
    if suffix in _JSON_SUFFIXES and opening.startswith(b"["):
        return _listed(path)
    return read_json_lines(path) if suffix in _JSON_SUFFIXES or opening.startswith(b'{"') else None


def _opening(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError as error:
        raise RecallwrightError(f"{display_path(path)} cannot be read: {error.strerror}. Check the path.") from None


def _table(path: Path, fields: FieldMap) -> Rows | None:
    content = read_bytes(path)
    try:
        rows = [dict(row) for row in table_rows(content)]
    except RecallwrightError as error:
        raise RecallwrightError(f"{display_path(path)} cannot be read. {error}") from None
    return enumerate(rows, 2) if rows and fields.fits(rows[0]) else None


def _listed(path: Path) -> Rows:
    for number, item in enumerate(read_json(path), 1):
        if not isinstance(item, dict):
            raise RecallwrightError(
                f'{display_path(path)}, entry {number} is not an object. Write it as {{"id": ..., "text": ...}}.'
            )
        yield number, item
