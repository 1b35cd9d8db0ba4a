"""Takes the text out of one file. A format that is not text becomes plain paragraphs under Markdown headings."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import dropwhile, zip_longest
from statistics import median_high
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.extras import needing_extra
from recallwright.files.delimited import Cells, delimited_rows

TABLES = (".csv", ".tsv")
_OTHER_FORMATS = (".doc", ".ppt", ".xls", ".xlsx", ".odt", ".odp", ".rtf", ".epub")
_SHORT_LINE = 0.7


def text_of(content: bytes, suffix: str) -> str:
    """Raises an error whose message says why the file cannot be read, without naming it."""
    if suffix in _OTHER_FORMATS:
        raise RecallwrightError(f"{suffix} files are not read. Save it as PDF, .docx, .pptx, CSV or Markdown.")
    if suffix in _CONVERTERS:
        return _converted(content, suffix)
    if suffix in TABLES:
        # An indexer may keep the names of the columns or not, which is also true of a comment.
        return _joined(f"<!-- {name} -->\n\n{cell}" for row in table_rows(content) for name, cell in row if cell)
    return _decoded(content)


def table_rows(content: bytes) -> Iterator[list[tuple[str, str]]]:
    """Returns each row of a CSV file that is not blank, with the column's name before each cell."""
    header, *rows = _from_header(delimited_rows(_decoded(content), "It is not valid CSV", _evenness)) or [()]
    return (list(zip_longest(header, row, fillvalue="")) for row in rows)


def _from_header(rows: Iterable[Cells]) -> list[Cells]:
    """Leaves out blank rows, and a title above the header, which fills one cell."""
    filled = [row for row in rows if any(row)]
    fewest = min(2, median_high(sum(map(bool, row)) for row in filled or [()]))
    return list(dropwhile(lambda row: sum(map(bool, row)) < fewest, filled))


def _evenness(rows: list[Cells]) -> tuple[int, int]:
    """Counts the rows that are as wide as a header of several cells."""
    widths = list(map(len, _from_header(rows))) or [0]
    return widths.count(widths[0]) if widths[0] > 1 else 0, widths[0]


def _decoded(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise RecallwrightError("It is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n")


def _converted(content: bytes, suffix: str) -> str:
    with needing_extra("documents"):
        try:
            text = _joined(_CONVERTERS[suffix](io.BytesIO(content)))
        except ImportError:
            raise
        except Exception:  # These libraries raise their own errors, and those of zip files and XML.
            raise RecallwrightError(f"It is damaged, has a password, or is no {suffix} file. Save it again.") from None
    if not text:
        raise RecallwrightError("It has no text, and may be a scan. Run text recognition (OCR) on it.")
    return text


def _joined(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, paragraphs)))


def _pdf(file: io.BytesIO) -> Iterator[str]:
    from pypdfium2 import PdfDocument

    with PdfDocument(file) as pdf:
        for page in pdf:
            # PDFium marks a hyphen at the end of a line, and joins the two halves.
            lines = re.sub("[\x02\ufffe]", "", page.get_textpage().get_text_bounded()).splitlines()
            full = _SHORT_LINE * max(map(len, lines), default=0)
            # A PDF has no paragraphs, but a line that stops short and is followed by a capital ends one.
            yield "".join(
                line + ("\n\n" if len(line) < full and not following[:1].islower() else "\n")
                for line, following in zip_longest(lines, lines[1:], fillvalue="")
            )


def _word(file: io.BytesIO) -> Iterator[str]:
    from docx import Document

    return _word_blocks(Document(file))


def _word_blocks(container: Any) -> Iterator[str]:
    for block in container.iter_inner_content():
        if hasattr(block, "rows"):
            for row in block.rows:
                # A merged cell is listed once for each column that it spans.
                yield from dict.fromkeys(_joined(_word_blocks(cell)) for cell in row.cells)
        else:
            style = (block.style and block.style.name) or ""
            yield _heading(block.text) if style.startswith(("Heading", "Title")) else block.text


def _slides(file: io.BytesIO) -> Iterator[str]:
    from pptx import Presentation

    for slide in Presentation(file).slides:
        title = slide.shapes.title
        yield _heading(title.text) if title is not None else ""
        yield from _shapes(shape for shape in slide.shapes if shape != title)


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield from (paragraph.text.replace("\v", "\n") for paragraph in shape.text_frame.paragraphs)
        elif getattr(shape, "has_table", False):
            yield from (cell.text for cell in shape.table.iter_cells())


def _heading(text: str) -> str:
    return f"# {' '.join(text.split())}" if text.strip() else ""


_CONVERTERS: dict[str, Callable[[io.BytesIO], Iterable[str]]] = {".pdf": _pdf, ".docx": _word, ".pptx": _slides}
