import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recallwright.core.documents import SourceDocument
from recallwright.core.gold import PLACEHOLDER_NOTE
from recallwright.core.hits import Hit
from recallwright.core.labels import rank_of
from recallwright.goldsets.file import load_queries
from recallwright.goldsets.generate.sentences import sentences_of
from tests.gold_commands import gold, read, write, write_lines

HELP_CENTRE = Path(__file__).parents[2] / "fixtures/help-centre"
GOLD = Path("gold.json")
TAX = "Invoices show value added tax for European customers."
SEATS = "Unused seats are credited towards the following month."


@pytest.fixture(autouse=True)
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("docs/billing/tax.md"), f"# Sales tax\n\n{TAX}")
    write(Path("docs/seats.md"), f"# Spare seats\n\n{SEATS}")


def generate(source, count, *flags, status=0):
    return gold("generate", source, "--to", GOLD, "--count", count, *flags, status=status)


def test_the_count_is_exact_and_even_and_every_label_holds_in_its_document():
    generate(HELP_CENTRE, 130)
    queries = load_queries([GOLD])
    shares = Counter(query.generated.source for query in queries)
    assert len(queries) == 130
    assert max(shares.values()) == 2
    assert {query.generated.method for query in queries} >= {"heading", "phrase", "question", "topic"}
    for query in queries:
        name, (label,) = query.generated.source, query.must_retrieve
        assert rank_of(label, [Hit("chunk", name, (HELP_CENTRE / f"{name}.md").read_text(encoding="utf-8"))])
        assert len(label.quote.split()) <= 8
        assert (query.tags, query.floor) == (("generated",), 0)


def test_a_seed_gives_the_same_queries_in_one_go_or_resumed():
    def drafted():
        queries = {query.id: query for query in load_queries([GOLD])}
        GOLD.unlink()
        return queries

    for path in sorted(HELP_CENTRE.rglob("*.md"))[:20]:
        write(Path("articles", path.name), path.read_text(encoding="utf-8"))
    generate("articles", 24, "--seed", 7)
    at_once = drafted()
    for count in (6, 24, 24):
        generate("articles", count, "--seed", 7)
    assert drafted() == at_once
    generate("articles", 24, "--seed", 8)
    assert drafted().keys() != at_once.keys()


def test_too_few_passages_is_an_error_that_counts_the_rejections():
    for name in "ab":
        write(Path(f"docs/{name}.md"), "Contact our support team whenever anything remains unclear.")
    said = generate("docs", 5, status=2)
    assert "has 2 of the 5 queries" in said
    assert "2  the passage stands in several places" in said


def test_without_a_count_a_small_corpus_gives_what_there_is():
    assert "has 2 of them" in gold("generate", "docs", "--to", GOLD)


@pytest.mark.parametrize(
    "text",
    [
        "企业版的退款期限为六十天，从发票日期开始计算。",
        "Возврат средств возможен в течение шестидесяти дней.",
        "يمكن استرداد المبلغ خلال ستين يوما من تاريخ الفاتورة.",
        "धनवापसी चालान की तारीख से साठ दिनों के भीतर संभव है।",
        "ขอคืนเงินได้ภายในหกสิบวันนับจากวันที่ออกใบแจ้งหนี้",
    ],
)
def test_any_script_gets_a_question(text):
    generate(write_lines(Path("docs.jsonl"), [{"_id": 7, "text": text}]), 1)
    (query,) = load_queries([GOLD])
    assert rank_of(query.must_retrieve[0], [Hit("chunk", "7", text)])


@pytest.mark.parametrize(
    ("text", "quotes"),
    [
        ("---\ntitle: Not the text of it\n---\nOne two three four.", ["One two three four."]),
        ("---\rtitle: Not the text of it\r---\rOne two three four.", ["One two three four."]),
        ("See **this** before you [open](a.md) the long drawer today.", ["the long drawer today."]),
        ("```\nthis is only code here\n```\n- An item of five words", ["An item of five words"]),
        ("<nav>Skip to the main part</nav>\n\n    <p>Ask John F. Smith\nfor it.</p>", ["Ask John F. Smith for it."]),
    ],
)
def test_a_quote_is_prose_and_crosses_no_markup(text, quotes):
    assert [part for each in sentences_of(SourceDocument("a", text)) for part in each.stretches] == quotes


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(["word ", "End. ", "**", "`", "<b>", "</p>", "\n\n", "# ", "退款。", "&amp;", "|"])))
def test_a_quote_is_always_part_of_its_sentence(parts):
    for sentence in sentences_of(SourceDocument("a", "".join(parts) + "\n\nOne two three four.")):
        assert all(part in sentence.text for part in sentence.stretches)


def start_suite(top_hit, **capture):
    """Writes what `init` would, for an app whose top hit is that."""
    draft = {"id": "first", "query": "Seats?", "shouldRetrieve": [top_hit], "meta": {"draft": PLACEHOLDER_NOTE}}
    write(GOLD, {"queries": [], "queue": [draft]})
    config = {"use": {"baseURL": "http://localhost"}, "chat": {"input": "#q"}, "goldsets": [GOLD.name]}
    write(Path("playwright.config.json"), config | {"capture": capture})


def tax_label():
    assert "first" not in [query["id"] for query in read(GOLD)["queries"]]
    (label,) = next(query for query in read(GOLD)["queries"] if "tax" in query["generated"]["source"])["mustRetrieve"]
    return json.loads(json.dumps(label), object_hook=with_whole_sentence)


def with_whole_sentence(label):
    return label | {"quote": TAX} if label.get("quote", "no quote") in TAX else label


def quoted(name):
    return {"document": name, "quote": TAX}


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("billing/tax", quoted("billing/tax")),
        ("/srv/data/seats.md", quoted("/srv/data/billing/tax.md")),
        ("https://example.com/help/seats", quoted("https://example.com/help/billing/tax")),
        ("tax.md", quoted("tax.md")),
        ("seats.md", {"anyOf": [quoted("tax.md"), quoted("billing/tax.md")]}),
        ("Spare seats", quoted("Sales tax")),
        ("9f3c-77", {"quote": TAX}),
    ],
)
def test_labels_name_documents_as_the_apps_first_hit_did(name, label):
    start_suite({"document": name}, document="$.source", text="$.text")
    for flags in ([], ["--replace"]):
        gold("generate", "docs", "--count", 2, *flags)
        assert tax_label() == label


@pytest.mark.parametrize(
    ("top_hit", "capture", "label"),
    [
        ("chunk-1", {"text": "$.text"}, {"quote": TAX}),
        ({"document": "docs/seats.md"}, {"document": "$.source"}, {"document": "docs/billing/tax.md"}),
        ("docs/seats.md", {}, "docs/billing/tax.md"),
    ],
)
def test_labels_ask_only_for_what_the_hits_have(top_hit, capture, label):
    start_suite(top_hit, **capture)
    for flags in ([], ["--replace"]):
        generate("docs", 2, *flags)
        assert tax_label() == label


def test_hits_with_neither_text_nor_fitting_names_are_refused():
    start_suite("chunk-1")
    before = GOLD.read_bytes()
    assert "No label could match" in gold("generate", "docs", status=2)
    assert GOLD.read_bytes() == before


def test_replacing_mends_the_names_and_keeps_what_was_reviewed():
    generate("docs", 2)
    content = read(GOLD)
    reviewed = next(query for query in content["queries"] if query["generated"]["source"] == "seats")
    reviewed["labelled"] = {"by": "qa", "at": "2026-01-01T00:00:00Z"}
    write(GOLD, content)
    generate("docs", 2, "--replace", "--names", "kb/{file}")
    assert tax_label() == quoted("kb/tax.md")
    assert reviewed in read(GOLD)["queries"]


@pytest.mark.parametrize(
    "edit", [{"query": "Is VAT shown?"}, {"mustRetrieve": ["tax"]}, {"tags": ["generated", "smoke"]}, {"k": 3}]
)
def test_replacing_keeps_a_draft_that_was_edited_in_the_file(edit):
    generate("docs", 2)
    content = read(GOLD)
    content["queries"][0] |= edit
    write(GOLD, content)
    assert "Replaced 1 unreviewed draft" in generate("docs", 2, "--replace")
    assert content["queries"][0] in read(GOLD)["queries"]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (json.dumps({"id": "a", "body": TAX}), [], "has no document with text"),
        (json.dumps({"id": "a", "text": TAX}), ["--names", "{name}"], "must use some of"),
        (json.dumps({"id": "a", "text": TAX}), ["--model", "small"], "needs both --llm"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(content, flags, cause):
    assert cause in generate(write(Path("docs.jsonl"), content), 1, *flags, status=2)
    assert not GOLD.exists()
