"""Reads and writes CSV and its relatives, whatever separates the cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.files.text import lines_of
from recallwright.files.writing import replacing

HEADER_WITHIN = 50
Cells = Sequence[str]
_ONE_COLUMN = "\0"
# A spreadsheet runs such a cell as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def delimited_rows(text: str, place: str, merit: Callable[[list[Cells]], tuple[int, ...]]) -> Iterator[Cells]:
    """Splits at the separator that gives the first rows the most `merit`. Lists and prose would mislead a count."""
    csv.field_size_limit(2**30)

    def opening(separator: str) -> list[Cells]:
        rows: list[Cells] = []
        with suppress(csv.Error):
            rows.extend(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEADER_WITHIN))
        return rows

    lines = list(lines_of(text[:200_000]))
    separator = max((_ONE_COLUMN, "\t", ";", ",", "|"), key=lambda each: merit(opening(each)))
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 0
    try:
        for row in reader:
            yield [(_unprotected(cell) if cell.startswith(("'", "=")) else cell).strip() for cell in row]
            line = reader.line_num
    except csv.Error:
        raise RecallwrightError(
            f'{place}, line {line + 1}: a cell opens with a double quote (") but does not end with one. '
            "Put the whole cell in double quotes, and write each one inside it twice."
        ) from None


def write_delimited(path: Path, rows: Iterable[Cells], separator: str) -> None:
    # Without the BOM, Excel reads UTF-8 as the system's code page.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            ["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in rows
        )


def _unprotected(cell: str) -> str:
    """Undoes the two ways of keeping a spreadsheet from changing a cell: '=1+1 and ="007"."""
    if literal := re.fullmatch(r'="([^"]*)"', cell):
        return literal[1]
    return cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell
