from contextlib import closing
from pathlib import Path

import pytest

from recallwright.core.documents import SourceDocument
from recallwright.goldsets.file import read_gold_set
from recallwright.goldsets.generate.sentences import sentences_of
from recallwright.goldsets.generate.source import open_gold_source
from tests.gold_commands import gold, read, write

GOLD = Path("sets/gold.json")
TAX = "Invoices show value added tax for European customers."
SEATS = "Unused seats are credited towards the following month."


@pytest.fixture(autouse=True)
def generated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("docs/tax.md"), TAX)
    gold("generate", "docs", "--to", GOLD, "--names", "kb/{path}", "--seed", 3)


def opened():
    return closing(open_gold_source(GOLD, read_gold_set(GOLD)))


def test_the_source_is_relative_to_the_set_and_says_how_drafts_were_made():
    assert read(GOLD)["source"] == {"path": "../docs", "names": ["kb/{path}"], "label": "both", "seed": 3}


def test_a_source_that_is_not_at_hand_is_not_opened():
    Path("docs").rename("elsewhere")
    assert open_gold_source(GOLD, read_gold_set(GOLD)) is None


def test_the_configured_exclusions_are_kept():
    write(Path("docs/README.md"), SEATS)
    config = {"use": {"baseURL": "http://localhost"}, "chat": {"input": "#q"}, "goldsets": [str(GOLD)]}
    write(Path("playwright.config.json"), config | {"audit": {"source": {"path": "docs", "exclude": ["README.md"]}}})
    gold("generate")
    with opened() as source:
        assert [document.id for document in source.documents] == ["tax"]


def test_a_new_document_gets_the_draft_that_the_command_would_write():
    write(Path("docs/seats.md"), SEATS)
    with opened() as source:
        (draft,) = source.draft(["seats"], read_gold_set(GOLD).queries)
    gold("generate", "docs", "--to", GOLD, "--names", "kb/{path}", "--seed", 3)
    assert draft in read_gold_set(GOLD).queries


def test_an_anchored_draft_keeps_its_id_and_question_and_is_still_a_draft():
    (query,), edited = read_gold_set(GOLD).queries, "Bills list the sales tax of European buyers."
    with opened() as source:
        moved = source.anchored(query, *sentences_of(SourceDocument("tax", edited, path="tax.md")))
    assert (moved.id, moved.query, moved.is_draft) == (query.id, query.query, True)
    assert moved.must_retrieve[0].quote in edited == moved.generated.text


def test_a_renamed_draft_is_still_a_draft():
    gold("rename", "kb/*", "help/*", "--gold", GOLD)
    (query,) = read_gold_set(GOLD).queries
    assert (query.must_retrieve[0].document, query.is_draft) == ("help/tax.md", True)
    assert read(GOLD)["source"]["names"] == ["help/{path}"]


def test_a_second_source_is_refused_and_a_moved_one_is_followed():
    write(Path("other/seats.md"), SEATS)
    assert "A gold set follows one source" in gold("generate", "other", "--to", GOLD, status=2)
    Path("docs").rename("articles")
    gold("generate", "articles", "--to", GOLD, "--seed", 3)
    assert read(GOLD)["source"]["path"] == "../articles"
