"""Reads CSV, TSV, xlsx, Parquet and lists of JSON objects as tables, and a table as records of named fields."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from math import isnan
from pathlib import Path
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import display_path
from recallwright.files.text import lines_of, read_text
from recallwright.files.writing import replacing
from recallwright.goldsets.formats.cells import number_in
from recallwright.goldsets.formats.columns import HEADER_WITHIN, Cells, Vocabulary, fold
from recallwright.goldsets.formats.nested import reach, steps_below
from recallwright.goldsets.formats.rows import quoted

WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_ONE_COLUMN = "\0"
_RULE = re.compile(r"[-=_*`\s]*")
_TOTAL = re.compile(r"(Grand )?(Totals?|TOTAL|Sum|SUM):?|Summe|Gesamt|合计|总计")
# A spreadsheet runs such a cell as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Record = dict[str, list[Any]]
"""Holds the values of each field: one for each of its columns."""


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    rows: Iterable[tuple[str, Sequence[Any]]]
    """Each row comes with its place, and has one value for each header."""
    notes: list[str] = field(default_factory=list)
    """Reading the rows may add to these."""
    typed: bool = False
    """Its values are JSON's, so a string is not a stand-in for other values."""


@dataclass(frozen=True)
class Records:
    fields: Set[str]
    notes: list[str]
    rows: Iterable[tuple[str, Record]]
    """Each record comes with its place."""


def read_table(path: Path, vocabulary: Vocabulary, encoding: str | None = None, sheet: str | None = None) -> Table:
    if path.suffix.lower() in _OTHER_SPREADSHEETS:
        raise RecallwrightError(f"{display_path(path)}: {path.suffix} files are not read. Save it as .xlsx or as CSV.")
    if path.suffix.lower() in WORKBOOKS:
        from recallwright.goldsets.formats.workbooks import read_sheet

        name, rows, notes = read_sheet(path, vocabulary, sheet)
        table = _below_header(rows, vocabulary, name, delimited=False)
        table.notes.extend(notes)
        return table
    if path.suffix.lower() in (".parquet", ".pq"):
        from recallwright.goldsets.formats.parquet import read_parquet

        objects = read_parquet(path)
        return from_objects(lambda: objects, display_path(path))
    text = read_text(path, encoding)
    return _below_header(
        _parse(text, _delimiter(text, vocabulary), display_path(path)), vocabulary, display_path(path), True
    )


def from_objects(objects: Callable[[], Iterable[tuple[str, Any]]], name: str) -> Table:
    """Reads objects, or bare questions, as a table. It calls `objects` twice, to keep a log out of memory."""

    def items() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, item in objects():
            if not isinstance(item, dict | str):
                raise RecallwrightError(f'{place} is not an object. Write it as {{"query": ...}}.')
            yield place, {"query": item} if isinstance(item, str) else item

    keys = list(dict.fromkeys(key for _, item in items() for key in item))
    if not keys:
        raise RecallwrightError(f"{name} holds no questions. Check that it is the right file.")
    return Table(name, keys, ((place, [_plain(item.get(key)) for key in keys]) for place, item in items()), typed=True)


def _plain(value: Any) -> Any:
    """Undoes what pandas does to a column with blanks: a blank becomes NaN, and 5 becomes 5.0."""
    if isinstance(value, float):
        return None if isnan(value) else int(value) if value.is_integer() else value
    return value


def reaching(table: Table, paths: Iterable[str]) -> Table:
    """Adds a column for each path, such as `inputs.question`, that leads into one of the table's columns."""
    added: dict[str, tuple[int, list[str]]] = {}
    taken = set(map(fold, table.headers))
    for path in paths:
        for at, header in enumerate(table.headers):
            if fold(path) not in taken and (steps := steps_below(header, path)):
                added[path] = at, steps
                taken.add(fold(path))
    if not added:
        return table
    rows = ((place, [*row, *(reach(row[at], steps) for at, steps in added.values())]) for place, row in table.rows)
    return replace(table, headers=[*table.headers, *added], rows=rows)


def records_of(table: Table, vocabulary: Vocabulary) -> Records:
    table = reaching(table, vocabulary.chosen)
    columns, notes = vocabulary.lay_out(table.headers, table.name)

    def records() -> Iterator[tuple[str, Record]]:
        for place, row in table.rows:
            yield place, {name: [row[at] for at in positions] for name, positions in columns.items()}
        notes.extend(table.notes)

    return Records(columns.keys(), notes, records())


def write_delimited(path: Path, rows: Iterable[Cells], delimiter: str) -> None:
    # Without the BOM, Excel reads UTF-8 as the system's code page.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            ["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in rows
        )


def _parse(text: str, delimiter: str, name: str) -> Iterator[Cells]:
    csv.field_size_limit(2**24)
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 0
    try:
        for row in reader:
            yield [(_unprotected(cell) if cell.startswith(("'", "=")) else cell).strip() for cell in row]
            line = reader.line_num
    except csv.Error:
        raise RecallwrightError(
            f'{name}, line {line + 1}: a cell opens with a double quote (") but does not end with one. '
            "Put the whole cell in double quotes, and write each one inside it twice."
        ) from None


def _unprotected(cell: str) -> str:
    """Undoes the two ways of keeping a spreadsheet from changing a cell: '=1+1 and ="007"."""
    if literal := re.fullmatch(r'="([^"]*)"', cell):
        return literal[1]
    return cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell


def _delimiter(text: str, vocabulary: Vocabulary) -> str:
    """Picks the delimiter that finds the best header. Titles and lists in cells would mislead a count."""

    def merit(delimiter: str) -> tuple[int, int]:
        lines = lines_of(text[:200_000])
        rows: list[list[str]] = [[]]
        with suppress(csv.Error):
            rows.extend(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEADER_WITHIN))
        header = max(rows, key=vocabulary.score)
        return vocabulary.score(header), len(header or next(filter(None, rows), []))

    return max((_ONE_COLUMN, ",", ";", "\t", "|"), key=merit)


def _is_total(row: Cells) -> bool:
    first, *rest = filter(None, row)
    return bool(_TOTAL.fullmatch(first) and rest) and all(number_in(cell) is not None for cell in rest)


def _below_header(rows: Iterator[Cells], vocabulary: Vocabulary, name: str, delimited: bool) -> Table:
    opening = list(islice(rows, HEADER_WITHIN))
    header = max(opening, key=vocabulary.score, default=())
    if not vocabulary.score(header):
        # This says what is wrong with the row that is most like a header.
        vocabulary.lay_out(max(opening, key=lambda row: sum(map(bool, row)), default=()), name)
    start = opening.index(header) + 1
    notes = []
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
            if delimited and (extra := next(filter(None, row[width:]), None)):
                raise RecallwrightError(
                    f"{place} has more cells than the header: {quoted(extra)} is left over. "
                    "Put double quotes around a cell that holds the separator, or give the column a header."
                )
            unnamed.update(at + 1 for at, cell in enumerate(row) if cell and (at >= width or not header[at]))
            yield place, [*row, *[""] * len(header)][: len(header)]
        notes.extend(f"not read: column {at}, which has no header" for at in sorted(unnamed))

    return Table(name, header, below(), notes)
