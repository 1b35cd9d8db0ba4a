"""Writes small PDF, Word and PowerPoint files, each with a title and some paragraphs."""

import ctypes
import textwrap

import docx
import pptx
import pypdfium2
from pypdfium2 import raw


def write_pdf(path, title, *paragraphs):
    lines = [line for paragraph in (title, *paragraphs) for line in textwrap.wrap(paragraph, 50)]
    return write_placed_pdf(path, [(line, 72, 770 - 16 * number) for number, line in enumerate(lines)])


def write_word(path, title, *paragraphs):
    """The last paragraph goes into a table's merged cell."""
    document = docx.Document()
    document.add_heading(title)
    for paragraph in paragraphs[:-1]:
        document.add_paragraph(paragraph)
    left, right = document.add_table(1, 2).rows[0].cells
    left.merge(right).text = paragraphs[-1]
    document.save(path)
    return path


def write_slides(path, title, *paragraphs):
    """The last paragraph goes into a group of shapes."""
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = title
    slide.placeholders[1].text = "\n".join(paragraphs[:-1])
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 100, 100).text = paragraphs[-1]
    deck.save(path)
    return path


def write_placed_pdf(path, pieces):
    """Draws each text at its (x, y), in the order given."""
    pdf = pypdfium2.PdfDocument.new()
    page = pdf.new_page(595, 842)
    for line, x, y in pieces:
        text = raw.FPDFPageObj_NewTextObj(pdf, b"Helvetica", 11)
        encoded = ctypes.create_string_buffer(f"{line}\0".encode("utf-16-le"))
        raw.FPDFText_SetText(text, ctypes.cast(encoded, raw.FPDF_WIDESTRING))
        raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, x, y)
        raw.FPDFPage_InsertObject(page, text)
    page.gen_content()
    pdf.save(path)
    pdf.close()
    return path
