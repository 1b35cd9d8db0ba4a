from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recallwright import recall_at_k
from recallwright.core.hits import Hit
from recallwright.core.passages import Coverage
from recallwright.core.quotes import holds_quote
from tests.gating import blocking, gate, got, query, said

HITS = [
    Hit("faq#1", "faq", "Refunds are given within"),
    Hit("7", "plans", "Die GEBÜHR  ist\nfällig. It’s ﬁnal."),
    Hit("faq#2", "faq", "60 days of purchase."),
]


@pytest.mark.parametrize(
    ("label", "rank"),
    [
        ("faq#2", 3),
        ("faq", 1),
        ("FAQ", None),
        (7, 2),
        ("007", None),
        ({"id": "faq#2"}, 3),
        ({"id": "faq"}, None),
        ({"document": "plans"}, 2),
        ({"document": "faq#1"}, None),
        ({"document": "faq", "id": "7"}, None),
        ({"anyOf": ["gone", "faq#2", {"document": "plans"}]}, 2),
        ({"anyOf": ["gone"]}, None),
        ({"document": "faq", "quote": "within 60 days"}, 3),
        ({"quote": "within 60 days"}, 3),
        ({"document": "plans", "quote": "60 days"}, None),
        ({"document": "plans", "quote": "gebu\u0308hr ist fällig. it's final"}, 2),
        ({"quote": "given within die"}, None),
    ],
)
def test_where_each_form_of_label_is_found(label, rank):
    [result] = gate((query(must=[label]), HITS)).queries
    assert (result.ranks, result.status) == ((rank,), "pass" if rank else "fail")


def test_the_rest_of_a_quote_counts_only_inside_the_top_k():
    assert recall_at_k(HITS, [{"document": "faq", "quote": "within 60 days"}], 2) == 0


def test_any_of_is_one_label_and_so_is_a_repeat():
    assert recall_at_k(["a", "b"], [{"anyOf": ["a", "b"]}, "c", "c"], 5) == 0.5


def test_a_number_and_its_string_are_one_id():
    assert recall_at_k([7, {"id": "x", "document": 8}], ["7", "8"], 5) == 1


def test_the_order_of_the_app_stands_whatever_the_scores():
    assert gate((query(k=1), [Hit("a", score=0.5), Hit("z", score=0.5), Hit("y", score=0.9)])).metrics.recall == 1


def test_k_can_count_documents():
    hits = [Hit("x#1", "x"), Hit("x#2", "x"), Hit("a#1", "a")]
    assert [gate((query(k=2), got(hits, unit=unit))).verdict for unit in ("chunks", "documents")] == ["fail", "pass"]


@pytest.mark.parametrize("kind", ["mustRetrieve", "mustNotRetrieve"])
@pytest.mark.parametrize(("label", "field"), [({"document": "b"}, "document"), ({"quote": "b"}, "text")])
def test_a_label_that_needs_an_uncaptured_field_is_an_error(kind, label, field):
    run = gate((query(**{kind: [label]}), "a"))
    assert (run.verdict, blocking(run), run.queries[0].recall) == ("error", {"capture"}, None)
    assert f"Set capture.{field}" in said(run, "capture")


@pytest.mark.parametrize(
    ("quote", "chunks", "held"),
    [
        ("60 days", ["160 days"], False),
        ("5 days", ["within 2.5 days"], False),
        ("up to 10", ["up to 10,000 files"], False),
        ("up to 10", ["up to 100, or up to 10."], True),
        ("refundable", ["fees are non-refundable"], False),
        ("refundable fee", ["an unrefundable", "fee"], False),
        ("you can", ["you can't, and you cannot"], False),
        ("refundable", ["non-refundable, or refundable"], True),
        ("refund", ["the fee-refunds"], True),
        ("5 days", ["see step 2. 5 days later"], True),
        ("60 days later", ["160 days", "later"], False),
        ("within 60", ["within", "600 days"], False),
        ("within 60 days", ["days pass. pay within 60", "unrelated"], False),
        ("one two three", ["zero one", "three four"], False),
        ("one two three", ["three four", "two", "zero one"], True),
        ("退款期限为六十天", ["企业的退款期", "限为六十天。"], True),
        ("one two", ["", "one", "two"], True),
    ],
)
def test_what_holds_a_quote(quote, chunks, held):
    assert holds_quote(quote, chunks) is held


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_a_quote_survives_any_chunking_but_not_the_loss_of_one_of_its_words(data):
    words = [f"<{letter}>" for letter in "abcdefghijklmnop"]
    cuts = [0, *sorted(data.draw(st.sets(st.integers(1, 15), max_size=6))), 16]
    overlap, first = data.draw(st.integers(0, 3)), data.draw(st.integers(0, 15))
    quoted = words[first : data.draw(st.integers(first + 1, 16))]
    chunks = data.draw(st.permutations([" ".join(words[start : end + overlap]) for start, end in pairwise(cuts)]))
    assert holds_quote(" ".join(quoted), chunks)
    lost = data.draw(st.sampled_from(quoted))
    assert not holds_quote(" ".join(quoted), [chunk for chunk in chunks if lost not in chunk])


PASSAGE = "Tickets are sold at the pier and on board. Children under six travel free, and dogs need a leash on deck."


@pytest.mark.parametrize(
    ("texts", "found"),
    [
        ([f"Before. {PASSAGE} After."], 1),
        (["**TICKETS** are sold at the pier and on board.\nChil- dren undersix travel"], 1),
        (["Tickets are sold at the pier and"], 0),
        (["Tickets are sold at the pier and"] * 3, 0),
        (["Tickets are sold at the pier and", "dogs need a leash on deck. Cats"], 1),
        ([" ".join(reversed(PASSAGE.split()))], 0),
    ],
)
def test_a_passage_is_found_when_the_hits_cover_half_of_it(texts, found):
    hits = [{"id": str(at), "text": text} for at, text in enumerate(texts)]
    assert recall_at_k(hits, [{"passage": PASSAGE}], 5) == found


def test_a_passage_is_ranked_where_it_is_half_covered_by_its_own_document():
    hits = [Hit("1", "copy", PASSAGE), Hit("2", "fares", PASSAGE[:35]), Hit("3", "fares", PASSAGE[35:70])]
    [result] = gate((query(must=[{"document": "fares", "passage": PASSAGE}]), hits)).queries
    assert result.ranks == (3,)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 200), st.integers(0, 200), st.integers(24, 80), st.randoms(use_true_random=False))
def test_coverage_is_the_share_of_the_text_that_was_returned_however_it_is_cut(start, length, size, draw):
    text = "".join(chr(0x4E00 + at) for at in range(200))
    chunks = [text[at : at + size] for at in range(start, start + length, size) if len(text[at : at + size]) >= 6]
    draw.shuffle(chunks)
    coverage = Coverage(text, has_home=False)
    for chunk in chunks:
        coverage.see(chunk, "document")
    assert coverage.share == len("".join(chunks)) / len(text)


def test_a_page_label_needs_that_page_of_that_document():
    hits = [Hit("1", "b", page=0), Hit("2", "a", page=1), Hit("3", "a", page=0)]
    [result] = gate((query(must=[{"document": "a", "page": page} for page in (0, 1, 2)]), hits)).queries
    assert result.ranks == (3, 2, None)
    assert "Set capture.page" in said(gate((query(must=[{"document": "a", "page": 0}]), [Hit("1", "a")])), "capture")


@pytest.mark.parametrize(("label", "name"), [("Gebühr", "Gebu\u0308hr"), ("Gebu\u0308hr", "Gebühr")])
def test_canonically_equal_names_are_equal(label, name):
    assert recall_at_k([Hit(name, name)], [label, {"id": label}, {"document": label}], 1) == 1
