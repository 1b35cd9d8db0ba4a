import hashlib
import json
import sqlite3
import sys
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

FLAGS = ("--index", "index.jsonl", "--source", "source.jsonl")
FOLDER = {"source": {"path": "docs"}}


def assert_healthy(done, *skipped):
    found = [(each["level"], each["message"].partition(". ")[0]) for each in done.run["findings"]]
    assert (done.status, found) == (0, [("warn", f"Skipped {name}") for name in skipped]), done.output
    assert done.checks["stale"] == done.checks["vectors"] == ("pass", 6)


def assert_refused(done, *words):
    assert done.status == 2, done.output
    assert all(word in done.output for word in words), done.output


def save_sqlite(site, encode=lambda vector: np.array(vector, "<f4").tobytes()):
    with closing(sqlite3.connect("kb.db")) as db, db:
        db.execute("CREATE TABLE chunks (id, document, text, source_hash, embedding_model, embedding)")
        db.execute("CREATE TABLE documents (id, text)")
        rows = [[*(chunk | {"vector": encode(chunk["vector"])}).values()] for chunk in site.chunks]
        db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", rows)
        db.executemany("INSERT INTO documents VALUES (:id, :text)", site.source)


def test_json_lines_may_have_a_bom_windows_line_ends_blank_lines_and_numbers_as_ids(site):
    site.source[2]["id"] = 7
    site.configure()
    lines = [json.dumps(chunk, ensure_ascii=False) for chunk in site.chunks]
    Path("index.jsonl").write_bytes(("\r\n \r\n".join(lines)).encode("utf-8-sig"))
    assert_healthy(site.command())


def test_a_chunk_cut_inside_an_emoji_is_read_and_reported(site):
    site.chunks[0]["text"] = "Enterprise plans are refunded \ud83d"
    site.queries[0]["mustRetrieve"] = [{"document": "refunds", "quote": "Enterprise plans are refunded at once"}]
    assert list(site.audit().failed) == ["rot"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"id": "cut', ["line 7, column 8", "not valid JSON", "one whole object"]),
        (b"[1, 2]", ["line 7", "not a JSON object"]),
        (b"[" * 100_000, ["line 7", "nested too deeply"]),
        (b'{"name": "x"}', ["row 7", "no value for id", "There are: name"]),
        (b'{"id": true}', ["row 7", "id must be"]),
        (b'{"id": "x", "text": ["a"]}', ["row 7", "text must be text"]),
        (b'{"id": "Geb\xfchr"}', ["not UTF-8"]),
    ],
    ids=["cut short", "list", "deep", "no id", "boolean id", "list as text", "latin-1"],
)
def test_a_line_that_cannot_be_read_stops_the_audit(site, line, words):
    site.save()
    with Path("index.jsonl").open("ab") as file:
        file.write(line)
    assert_refused(site.command(*FLAGS), "index.jsonl", *words)


def test_a_source_with_a_repeated_id_is_refused(site):
    site.source.append({"id": 7, "text": "Another."})
    assert_refused(site.audit(), "two documents with the id 7")


def test_fields_are_mapped_also_into_nested_json(site):
    site.chunks = [{"key": chunk.pop("id"), "meta": {"from": chunk.pop("document")}} | chunk for chunk in site.chunks]
    assert_healthy(site.audit({"index": {"path": "index.jsonl", "fields": {"id": "key", "document": "meta.from"}}}))


def test_a_mapped_field_that_no_row_has_is_an_error_and_not_unverified(site):
    done = site.audit({"index": {"path": "index.jsonl", "fields": {"sourceHash": "checksum"}}})
    assert_refused(done, "no value for checksum", "audit.index.fields.sourceHash", "embeddingModel")


def test_a_url_in_place_of_a_file_is_not_echoed(site):
    done = site.command("--index", "postgresql://me:hunter22@127.0.0.1/kb")
    assert_refused(done, "audit.index.url")
    assert "hunter22" not in done.output


def test_a_folder_leaves_out_hidden_excluded_and_other_files(site):
    site.save_folder()
    for name in (".git/notes.md", ".draft.md", "logo.png", "README.md", "drafts/deep/new.md"):
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text("Not for the index.")
    assert site.audit(FOLDER).failed["unindexed"]["details"] == ["README", "drafts/deep/new"]
    assert_healthy(site.audit({"source": {"path": "docs", "exclude": ["readme.md", "drafts/*"]}}), "logo.png")


def test_a_file_name_with_decomposed_accents_is_the_same_document(site):
    site.source[1]["id"] = "gebu\u0308hren"
    site.save_folder()
    assert_healthy(site.audit(FOLDER))


def test_the_index_may_put_a_prefix_before_each_name(site):
    site.save_folder()
    site.queries[0]["mustRetrieve"] = ["docs/refunds.md"]
    for chunk in site.chunks:
        chunk["document"] = f"docs/{chunk['document']}.md"
    assert "audit.source.prefix" in site.audit(FOLDER).failed["orphans"]["message"]
    assert_healthy(site.audit({"source": {"path": "docs", "prefix": "docs/"}}))


def test_a_file_may_be_named_with_its_extension(site):
    site.save_folder()
    site.chunks[-1]["document"] = "7.md"
    assert_healthy(site.audit(FOLDER))


@pytest.mark.parametrize("hashed", [b"One.\nTwo.", b"\xef\xbb\xbfOne.\r\nTwo."], ids=["text", "bytes"])
def test_a_file_saved_on_windows_is_fresh_by_its_text_or_its_bytes(site, hashed):
    site.save_folder()
    Path("docs/7.md").write_bytes(b"\xef\xbb\xbfOne.\r\nTwo.")
    for chunk in site.chunks[-2:]:
        chunk["sourceHash"] = hashlib.sha256(hashed).hexdigest()
    assert_healthy(site.audit(FOLDER))


def test_a_pdf_is_hashed_as_bytes(site):
    site.save_folder()
    Path("docs/terms.pdf").write_bytes(b"%PDF\xff1")
    assert site.audit(FOLDER).failed["unindexed"]["details"] == ["terms"]
    site.chunks[-1] |= {"document": "terms.pdf", "sourceHash": hashlib.sha256(b"%PDF\xff1").hexdigest()}
    assert_healthy(site.audit(FOLDER), "terms.pdf")
    Path("docs/terms.pdf").write_bytes(b"%PDF\xff2")
    assert site.audit(FOLDER).failed["stale"]["details"] == ["terms.pdf"]


@pytest.mark.parametrize("encode", [lambda vector: np.array(vector, "<f4").tobytes(), json.dumps], ids=["blob", "json"])
def test_sqlite_is_both_index_and_source_and_is_left_as_it_was(site, encode):
    site.save()
    save_sqlite(site, encode)
    before = Path("kb.db").read_bytes()
    assert_healthy(site.command("--index", "kb.db", "--source", "kb.db", "--gold", "gold.json"))
    assert Path("kb.db").read_bytes() == before


def test_a_query_takes_the_place_of_a_table(site):
    site.chunks.append(site.chunks[0] | {"id": "old", "document": "deleted"})
    save_sqlite(site)
    assert site.audit({"index": {"path": "kb.db"}}).status == 1
    assert_healthy(site.audit({"index": {"path": "kb.db", "query": "SELECT * FROM chunks WHERE id != 'old';"}}))


@pytest.mark.parametrize(
    ("store", "words"),
    [
        ({"table": "pieces"}, ["no such table: pieces", "audit.index.table"]),
        ({"query": "DELETE FROM chunks RETURNING *"}, ["kb.db cannot be read"]),
        ({"fields": {"text": "body"}}, ["no value for body", "source_hash"]),
        ({"path": "absent.db"}, ["absent.db does not exist"]),
    ],
)
def test_a_mistake_about_sqlite_is_named_and_changes_nothing(site, store, words):
    save_sqlite(site)
    before = Path("kb.db").read_bytes()
    assert_refused(site.audit({"index": {"path": "kb.db"} | store}), *words)
    assert Path("kb.db").read_bytes() == before
    assert not Path("absent.db").exists()


@pytest.fixture
def own_reader():
    module = f"reader_{uuid.uuid4().hex}"

    def write(*body):
        head = ["import json", "from recallwright import Chunk", "def chunks():"]
        rows = "rows = [json.loads(line) for line in open('index.jsonl')]"
        Path(f"{module}.py").write_text("\n".join([*head, *(f"    {line}" for line in (rows, *body))]))
        return {"index": {"reader": f"{module}:chunks"}}

    return write


@pytest.mark.parametrize("item", ["row", "Chunk(*row.values())"])
def test_a_reader_of_ones_own_yields_dicts_or_chunks(site, own_reader, item):
    assert_healthy(site.audit(own_reader(f"yield from ({item} for row in rows)")))


def test_a_reader_that_fails_on_a_later_page_is_an_error_and_not_a_short_index(site, own_reader):
    done = site.audit(own_reader("yield from rows", "raise TimeoutError('page 2')"))
    assert_refused(done, "audit.index.reader", "TimeoutError: page 2")


def test_postgresql_without_the_extra_says_what_to_install(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert_refused(site.audit({"index": {"url": "postgresql://127.0.0.1/kb"}}), "[sql] extra")


def test_a_reader_that_exits_does_not_decide_the_status(site, own_reader):
    assert_refused(site.audit(own_reader("yield from rows", "raise SystemExit(0)")), "audit.index.reader", "SystemExit")
