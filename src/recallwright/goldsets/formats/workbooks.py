"""Reads and writes xlsx files as rows of text. It is imported only when one is met, since openpyxl is optional."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import choose_from
from recallwright.core.wording import quoted
from recallwright.files.delimited import HEADER_WITHIN, Cells
from recallwright.files.reading import MEGABYTE, display_path, read_bytes
from recallwright.files.writing import replacing
from recallwright.goldsets.formats.cells import Converted
from recallwright.goldsets.formats.headers import Vocabulary

_UNPACKED_MB = 256
_MOST_CELLS = 5_000_000
_CELL_LENGTH = 32_767
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def read_sheet(path: Path, vocabulary: Vocabulary, wanted: str | None) -> tuple[str, Iterator[Cells], list[str]]:
    """Returns the sheet's place, its rows, and notes on the sheets that were left."""
    name, content = display_path(path), read_bytes(path)
    sheets = {sheet.title: sheet for sheet in _open(content, name, computed=False).worksheets}
    computed = cache(partial(_open, content, name, computed=True))

    def rows(title: str) -> Iterator[Cells]:
        sheet = sheets[title]
        if sheet.max_row * sheet.max_column > _MOST_CELLS:
            raise RecallwrightError(
                f"{name}: sheet {quoted(title)} spans {sheet.dimensions}, over the limit of {_MOST_CELLS:,} cells. "
                "Delete its empty rows and columns, or save it as CSV."
            )
        # A question merged down over its labels belongs to each of their rows.
        merged = {
            (row, area.min_col): sheet.cell(area.min_row, area.min_col)
            for area in sheet.merged_cells.ranges
            for row in range(area.min_row, area.max_row + 1)
        }
        for row in sheet.iter_rows():
            cells = (merged.get((cell.row, cell.column), cell) for cell in row)
            yield [_result(computed()[title][c.coordinate]) if c.data_type == "f" else _text(c) for c in cells]

    def fits(title: str) -> bool:
        if wanted:
            return title.casefold() == wanted.casefold()
        return any(map(vocabulary.score, islice(rows(title), HEADER_WITHIN)))

    titles = list(filter(fits, sheets))
    if wanted and not titles:
        raise RecallwrightError(f"{name} has no sheet {quoted(wanted)}. {choose_from(wanted, sheets)}")
    if len(titles) > 1:
        several = ", ".join(map(quoted, titles))
        raise RecallwrightError(f"{name} has questions in the sheets {several}. Choose one with --sheet NAME.")
    title = (titles or list(sheets))[0]
    notes = [f"not read: sheet {quoted(other)}" for other in sheets if other != title]
    return f"{name} [{title}]" if notes else name, rows(title), notes


def write_sheet(path: Path, rows: Sequence[Cells]) -> None:
    """Every cell is text, so that 007 keeps its zeros and =1+1 is never run."""
    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Gold set", "A2"
    for number, row in enumerate(rows, 1):
        for at, text in enumerate(row, 1):
            if len(escaped := _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)) > _CELL_LENGTH:
                raise RecallwrightError(
                    f"{display_path(path)}, row {number} needs a cell of over {_CELL_LENGTH:,} characters, "
                    "which xlsx cannot hold. Export to CSV."
                )
            cell = sheet.cell(number, at, escaped or None)
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
    for at, column in enumerate(zip(*rows[:200], strict=True), 1):
        sheet.cell(1, at).font = Font(bold=True)
        dimension = sheet.column_dimensions[get_column_letter(at)]
        dimension.width, dimension.number_format = min(60, max(map(len, column)) + 3), "@"
    with replacing(path) as scratch:
        book.save(scratch)


def _open(content: bytes, name: str, computed: bool) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= _UNPACKED_MB * MEGABYTE:
            with warnings.catch_warnings(action="ignore"):
                return load_workbook(io.BytesIO(content), data_only=computed, keep_links=False)
    # openpyxl has no error type of its own for a damaged file.
    except Exception:
        raise RecallwrightError(
            f"{name} is not an xlsx workbook, or it is damaged or has a password. Save it again as .xlsx or as CSV."
        ) from None
    raise RecallwrightError(f"{name} unpacks to more than the limit of {_UNPACKED_MB} MB. Split it, or save it as CSV.")


def _result(cell: Any) -> str:
    if cell.value is None and cell.data_type == "n":
        return Converted("=", "is a formula that was never calculated. Open the file in a spreadsheet and save it")
    return _text(cell)


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date | time | timedelta):
        return Converted(str(value), "was turned into a date. Format the column as text and type it again")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else unescape(str(value)).strip()
    if abs(value) >= 1e15:
        return Converted(str(value), "has more digits than a spreadsheet keeps. Format it as text and type it again")
    if value != int(value):
        return str(value)
    return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
