"""Takes the text out of one file. A format that is not text becomes plain paragraphs under Markdown headings."""

import fnmatch
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, zip_longest
from pathlib import Path
from statistics import median_high
from typing import Any
from zipfile import ZipFile

from recallwright.core.errors import RecallwrightError
from recallwright.core.extras import needing_extra
from recallwright.files.delimited import Cells, delimited_rows
from recallwright.files.reading import read_bytes

TABLES = (".csv", ".tsv")
_OTHER_FORMATS = (".doc", ".ppt", ".xls", ".xlsx", ".odt", ".odp", ".rtf", ".epub")
_SHORT_LINE = 0.7
_Converter = Callable[[io.BytesIO], Iterable[str]]
_IN_BODY = "not(ancestor::w:txbxContent or ancestor::w:del or ancestor::w:moveFrom)"


def text_of(content: bytes, suffix: str) -> str:
    """Raises an error whose message says why the file cannot be read, without naming it."""
    if suffix in _OTHER_FORMATS:
        raise RecallwrightError(f"{suffix} files are not read. Save it as PDF, .docx, .pptx, CSV or Markdown.")
    if suffix in _CONVERTERS:
        return _converted(content, suffix, _CONVERTERS[suffix][0])
    if suffix in TABLES:
        # An indexer may keep the names of the columns or not, which is also true of a comment.
        return _joined(f"<!-- {name} -->\n\n{cell}" for row in table_rows(content) for name, cell in row if cell)
    return _decoded(content)


def other_texts_of(path: Path) -> Iterator[str]:
    """Yields the text as each other usual library reads it, which is in another order, or with a page's margins."""
    suffix = path.suffix.lower()
    for convert in _CONVERTERS.get(suffix, ())[1:]:
        # A library that cannot read the file has not made its chunks.
        with suppress(RecallwrightError):
            yield _converted(read_bytes(path), suffix, convert)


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


def _converted(content: bytes, suffix: str, convert: _Converter) -> str:
    with needing_extra("documents"):
        try:
            text = _joined(convert(io.BytesIO(content)))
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


def _pdf_as_written(file: io.BytesIO) -> Iterator[str]:
    """Reads in the order in which the page is drawn, as pypdf and PyMuPDF do."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return (page.extract_text() for page in PdfReader(file).pages)


def _pdf_by_layout(file: io.BytesIO) -> Iterator[str]:
    from pdfminer.high_level import extract_text

    logging.getLogger("pdfminer").setLevel(logging.CRITICAL)
    yield extract_text(file)


def _word(file: io.BytesIO) -> Iterator[str]:
    from docx import Document
    from docx.text.paragraph import Paragraph

    document = Document(file)
    # The library's own lists pass over tracked insertions, form fields and content controls.
    for element in document.element.body.xpath(f".//w:p[{_IN_BODY}]"):
        text = "".join(run.text for run in element.xpath(f".//w:r[{_IN_BODY}]"))
        style = Paragraph(element, document).style
        yield _heading(text) if ((style and style.name) or "").startswith(("Heading", "Title")) else text


def _word_with_margins(file: io.BytesIO) -> Iterator[str]:
    """Reads headers, the body with its text boxes, and then footers, as docx2txt does."""
    from docx.oxml import parse_xml

    with ZipFile(file) as archive:
        for part in ("header", "document", "footer"):
            for name in fnmatch.filter(archive.namelist(), f"word/{part}*.xml"):
                elements = parse_xml(archive.read(name)).iter("{*}p", "{*}t")
                yield "".join(each.text or "" if each.tag.endswith("}t") else "\n" for each in elements)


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


_CONVERTERS: dict[str, tuple[_Converter, ...]] = {
    ".pdf": (_pdf, _pdf_as_written, _pdf_by_layout),
    ".docx": (_word, _word_with_margins),
    ".pptx": (_slides,),
}
"""Lists the ways to read each format. The first gives the document's text."""
