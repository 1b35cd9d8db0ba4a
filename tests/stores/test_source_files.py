import sys
from pathlib import Path

import docx
import pytest
from docx.oxml import OxmlElement
from pdfminer.high_level import extract_text
from pypdf import PdfReader

from recallwright.config.audit import SourceStore
from recallwright.core.errors import RecallwrightError
from recallwright.stores.base import source_reader
from tests.gating import command
from tests.gold_commands import write, write_lines
from tests.office_files import write_pdf, write_placed_pdf, write_slides, write_word

FEE = "A replacement key card costs twelve euros at the reception desk on deck five."
PETS = "Dogs wait in the kennels during the crossing."
WRITERS = {"pdf": write_pdf, "docx": write_word, "pptx": write_slides}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()


def reader_of(path, **settings):
    return source_reader(SourceStore(path=Path(path), **settings))


def texts(path, **settings):
    return {document.id: " ".join(document.text.split()) for document in reader_of(path, **settings)}


@pytest.mark.parametrize("suffix", WRITERS)
def test_an_office_file_is_read_in_a_folder_and_alone(suffix):
    path = WRITERS[suffix](Path(f"docs/aboard.{suffix}"), "On board", FEE, PETS)
    assert texts("docs")["aboard"].removeprefix("# ") == f"On board {FEE} {PETS}"
    assert texts(path) == texts("docs")


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_audit_compares_the_text_of_an_office_file(suffix):
    write_lines(Path("index.jsonl"), [{"id": 1, "document": "aboard", "text": f"On board\n{FEE}\n{PETS}"}])
    for fee, status in ((FEE, 0), (FEE.replace("twelve", "twenty"), 1)):
        WRITERS[suffix](Path(f"docs/aboard.{suffix}"), "On board", fee, PETS)
        command("audit", "--index", "index.jsonl", "--source", "docs", status=status)


def write_fees(starter, team):
    """Each library reads this page in another order: its margins are drawn last, and one row from the right."""
    rows = [("Starter", 72, 700), (starter, 300, 700), (team, 300, 686), ("Team", 72, 686)]
    return write_placed_pdf(Path("docs/fees.pdf"), [*rows, ("Page 1 of 1", 72, 40), ("Fees in 2026", 72, 800)])


@pytest.mark.parametrize("extract", [extract_text, lambda path: PdfReader(path).pages[0].extract_text()])
def test_a_pdf_that_another_library_read_is_fresh_until_two_cells_are_swapped(extract):
    text = extract(write_fees("30 days", "60 days"))
    assert text.split() != texts("docs")["fees"].split()
    write_lines(Path("index.jsonl"), [{"id": 1, "document": "fees", "text": text}])
    command("audit", "--index", "index.jsonl", "--source", "docs")
    write_fees("60 days", "30 days")
    command("audit", "--index", "index.jsonl", "--source", "docs", status=1)


def test_a_word_file_may_be_indexed_with_its_footer():
    write_lines(Path("index.jsonl"), [{"id": 1, "document": "aboard", "text": f"{FEE}\n\nEdition 7"}])
    for fee, status in ((FEE, 0), (FEE.replace("twelve", "twenty"), 1)):
        document = docx.Document()
        document.add_paragraph(fee)
        document.sections[0].footer.paragraphs[0].text = "Edition 7"
        document.save("docs/aboard.docx")
        command("audit", "--index", "index.jsonl", "--source", "docs", status=status)


def test_a_word_file_is_read_with_its_tracked_changes_and_content_controls():
    def wrap(element, tag):
        element.addprevious(wrapper := OxmlElement(tag))
        wrapper.append(element)
        return wrapper

    document = docx.Document()
    paragraph = document.add_paragraph("Dogs ")
    wrap(paragraph.add_run("never ")._r, "w:del")
    wrap(paragraph.add_run("wait.")._r, "w:ins")
    wrap(wrap(document.add_paragraph(FEE)._p, "w:sdtContent"), "w:sdt")
    document.save("docs/aboard.docx")
    assert texts("docs") == {"aboard": f"Dogs wait. {FEE}"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.json", f'\ufeff [\n{{"id": 7, "text": "{PETS}"}}\n]'),
        ("lines.json", f'{{"id": 7, "text": "{PETS}"}}'),
        ("export", f'{{"id": 7, "text": "{PETS}"}}'),
        ("rows.csv", f"\ufeffID;Text\r\n\r\n7;{PETS}\r\n;\r\n"),
        ("rows.tsv", f"id\ttext\n7\t{PETS}"),
        ("titled.csv", f"sep=;\rPets on board;\rid;text\r7;{PETS}\r"),
        ("7.md", PETS),
    ],
)
def test_a_single_file_gives_its_documents(name, content):
    assert texts(write(Path(name), content)) == {"7": PETS}


@pytest.mark.parametrize("indexed", ["question: Pets?\nanswer: {}", "Pets?, {}"])
def test_a_table_without_ids_is_one_document_with_or_without_its_column_names(indexed):
    write(Path("docs/faq.csv"), f"question,answer\nPets?,{PETS}\n")
    write(Path("docs/logo.png"), "")
    write_lines(Path("index.jsonl"), [{"id": 1, "document": "faq.csv", "text": indexed.format(PETS)}])
    assert "Skipped logo.png" in command("audit", "--index", "index.jsonl", "--source", "docs")
    assert texts("docs/faq.csv") == texts("docs")


def test_every_skipped_file_is_named_with_its_reason():
    write(Path("docs/pets.md"), PETS)
    write(Path("docs/drafts/plan.xlsx"), "")
    write(Path("docs/prices.xlsx"), "")
    write(Path("docs/torn.docx"), "PK")
    write(Path("docs/~$torn.docx"), "")
    write_pdf(Path("docs/scan.pdf"), "")
    Path("docs/cafe.txt").write_bytes("Caf\xe9".encode("cp1252"))
    Path("docs/linked").symlink_to("drafts")
    reader = reader_of("docs", exclude=["drafts/*"])
    assert {each.id for each in reader if each.unread and each.hash} == {"cafe", "scan", "torn"}
    assert [line.split(". ")[:2] for line in reader.skipped_lines()] == [
        ["Skipped cafe.txt", "It is not UTF-8 text"],
        ["Skipped linked/", "It is a link to a folder"],
        ["Skipped prices.xlsx", "Such files are not read as documents"],
        ["Skipped scan.pdf", "It has no text, and may be a scan"],
        ["Skipped torn.docx", "It is damaged, has a password, or is no .docx file"],
    ]


def test_without_the_extra_a_file_is_unread_and_not_empty(monkeypatch):
    write_pdf(Path("docs/aboard.pdf"), "On board", PETS)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    (document,) = reader_of("docs")
    assert "[documents] extra" in document.unread


def test_excluding_a_folder_keeps_one_whose_name_ends_alike():
    for folder in ("test", "latest"):
        write(Path(f"docs/{folder}/pets.md"), PETS)
    assert list(texts("docs", exclude=["**/test/*"])) == ["latest/pets"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("list.json", '["a"]', "entry 1 is not an object"), ("rows.csv", 'id,text\n1,"cut', "not valid CSV")],
)
def test_a_broken_list_names_its_fault(name, content, cause):
    with pytest.raises(RecallwrightError, match=f"{name}.*{cause}"):
        texts(write(Path(name), content))
