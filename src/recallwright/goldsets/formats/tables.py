"""Reads CSV, TSV, xlsx, Parquet, JSON and YAML as a table."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from math import isnan
from pathlib import Path
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import quoted
from recallwright.files.delimited import HEADER_WITHIN, Cells, delimited_rows
from recallwright.files.reading import display_path
from recallwright.files.text import json_values, read_text
from recallwright.goldsets.formats.cells import number_in
from recallwright.goldsets.formats.headers import Vocabulary
from recallwright.goldsets.formats.json_shapes import entries_in
from recallwright.goldsets.formats.squad import is_squad, squad_entries
from recallwright.goldsets.formats.yaml_file import parse_yaml

_RULE = re.compile(r"[-=_*`\s]*")
_TOTAL = re.compile(r"(Grand )?(Totals?|TOTAL|Sum|SUM):?|Summe|Gesamt|合计|总计")


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    rows: Iterable[tuple[str, Sequence[Any]]]
    """Each row comes with its place, and has one value for each header."""
    notes: list[str] = field(default_factory=list)
    """Reading the rows may add to these."""
    is_typed: bool = False
    """Its values are JSON's, so a string is not a stand-in for other values."""
    is_exact: bool = False
    """It is spelt as a gold set is, so nothing in it is to be guessed or mended."""
    around: dict[str, Any] = field(default_factory=dict)
    """Holds the keys that a JSON file has beside its rows."""


def read_table(path: Path, vocabulary: Vocabulary, encoding: str | None = None, sheet: str | None = None) -> Table:
    name = display_path(path)
    match path.suffix.lower():
        case ".xls" | ".xlsb" | ".ods" | ".numbers":
            raise RecallwrightError(f"{name}: {path.suffix} files are not read. Save it as .xlsx or as CSV.")
        case ".xlsx" | ".xlsm":
            from recallwright.goldsets.formats.workbooks import read_sheet

            return _below_header(*read_sheet(path, vocabulary, sheet), vocabulary, is_delimited=False)
        case ".parquet" | ".pq":
            from recallwright.goldsets.formats.parquet import read_parquet

            return _of_objects(read_parquet(path).__iter__, name)
        case ".yaml" | ".yml":
            return _of_document(parse_yaml(read_text(path, encoding), name), vocabulary, name)
        case ".json" | ".jsonl" | ".ndjson" | ".log" as suffix:
            text = read_text(path, encoding)
            (_, first), *more = islice(json_values(text, name), 2)
            if more or (suffix != ".json" and isinstance(first, dict) and "\n" not in text.strip()):
                return _of_objects(lambda: json_values(text, name), name)
            return _of_document(first, vocabulary, name)

    def merit(rows: list[Cells]) -> tuple[int, int]:
        header = _header_in(rows, vocabulary)
        return vocabulary.score(header), len(header)

    return _below_header(name, delimited_rows(read_text(path, encoding), name, merit), [], vocabulary, True)


def _of_document(data: Any, vocabulary: Vocabulary, name: str) -> Table:
    if is_squad(data):
        entries, notes = squad_entries(data, name)
        return replace(_of_objects(lambda: entries, name), notes=notes, is_exact=True)
    entries, around = entries_in(data, vocabulary, name)
    return replace(_of_objects(lambda: entries, name), around=around, is_exact="formatVersion" in around)


def _of_objects(objects: Callable[[], Iterable[tuple[str, Any]]], name: str) -> Table:
    """Reads objects, or bare questions, as a table. It calls `objects` twice, to keep a log out of memory."""

    def items() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, item in objects():
            if not isinstance(item, dict | str):
                raise RecallwrightError(f'{place} is not an object. Write it as {{"query": ...}}.')
            yield place, {"query": item} if isinstance(item, str) else item

    keys = list(dict.fromkeys(key for _, item in items() for key in item))
    if not keys:
        raise RecallwrightError(f"{name} holds no questions. Check that it is the right file.")
    rows = ((place, [_plain(item.get(key)) for key in keys]) for place, item in items())
    return Table(name, keys, rows, is_typed=True)


def _plain(value: Any) -> Any:
    """Undoes what pandas does to a column with blanks: a blank becomes NaN, and 5 becomes 5.0."""
    if isinstance(value, float):
        return None if isnan(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value


def _header_in(rows: list[Cells], vocabulary: Vocabulary) -> Cells:
    """Picks the row that names the most fields or, if none names the questions, the fullest one."""
    return max(rows, key=lambda row: (score := vocabulary.score(row), score or sum(map(bool, row))), default=())


def _is_total(row: Cells) -> bool:
    first, *rest = filter(None, row)
    return bool(_TOTAL.fullmatch(first) and rest) and all(number_in(cell) is not None for cell in rest)


def _below_header(
    name: str, rows: Iterator[Cells], notes: list[str], vocabulary: Vocabulary, is_delimited: bool
) -> Table:
    opening = list(islice(rows, HEADER_WITHIN))
    if not vocabulary.score(header := _header_in(opening, vocabulary)):
        return Table(name, header, ())
    start = opening.index(header) + 1
    if above := sum(map(any, opening[: start - 1])):
        notes.append(f"the header is in row {start}; {above} above it taken as a title")

    def below() -> Iterator[tuple[str, Cells]]:
        width = max(at for at, cell in enumerate(header) if cell) + 1
        unnamed: set[int] = set()
        for number, row in enumerate(chain(opening[start:], rows), start + 1):
            if row == header or all(map(_RULE.fullmatch, row)):
                continue
            if _is_total(row):
                notes.append(f"not read: row {number}, which is a total")
                continue
            place = f"{name}, row {number}"
            if is_delimited and (extra := next(filter(None, row[width:]), None)):
                raise RecallwrightError(
                    f"{place} has more cells than the header: {quoted(extra)} is left over. "
                    "Put double quotes around a cell that holds the separator, or give the column a header."
                )
            unnamed.update(at + 1 for at, cell in enumerate(row) if cell and (at >= width or not header[at]))
            yield place, [*row, *[""] * len(header)][: len(header)]
        notes.extend(f"not read: column {at}, which has no header" for at in sorted(unnamed))

    return Table(name, header, below(), notes)
