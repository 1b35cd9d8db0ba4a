"""A passage label is told from its siblings, and one sentence of a forbidden passage is a leak."""

import textwrap

import pytest

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit
from recallwright.core.labels import Target, rank_of
from recallwright.reports.highlights import marks_of

STEPS = (
    "To ask for a refund, open Billing, choose the invoice and select Request refund. "
    "The money goes back to the original payment method, and the account stays open until the month ends."
)
TERMS = "Enterprise plan refunds. Customers in Norway can ask for a refund within 60 days, less a fee of $1.5 per seat."
POLICY = f"{TERMS} {STEPS} It is refundable up to 2,000"
SIBLING = POLICY.replace("Enterprise", "Starter").replace("60", "7")
BOARD = "The board agreed to close the Leeds office on 3 March and to dismiss its 40 staff."
SALE = "The firm will be sold to its largest rival."
FOOTER = "Write to the company secretary if you have any questions."
MINUTES = f"Minutes of the meeting of 12 January. All were present. {BOARD} {SALE} Ana earns 90,000. {FOOTER}"


def rank(passage, *texts, **how):
    hits = [Hit(str(at), text=text) for at, text in enumerate(texts)]
    return rank_of(Target(passage=passage), hits, **how)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("60", "7"),
        ("60", "160"),
        ("60", "٧"),
        ("60", "seven"),
        ("60", "a few"),
        ("60 days", "60 hours"),
        ("1.5", "15"),
        ("$", "€"),
        ("2,000", "200"),
        ("Enterprise", "Starter"),
        ("Norway", "New Zealand"),
        ("can ask", "cannot ask"),
        ("can ask", "can’t ask"),
        ("goes back", "never goes back"),
        ("refundable", "non-refundable"),
        ("refundable", "unrefundable"),
        ("original payment", "preferred payment"),
        ("stays open", "is closed"),
        ("per seat", "per order"),
    ],
)
def test_a_sibling_does_not_satisfy_a_passage(old, new):
    assert rank(POLICY, POLICY.replace(old, new), POLICY) == 2
    assert rank(POLICY.replace(old, new), POLICY) is None


def test_a_sibling_is_told_by_its_heading():
    assert rank(f"Enterprise {STEPS}", f"# Starter\n{STEPS}", f"# Enterprise\n{STEPS}") == 2


def test_a_sibling_is_told_in_a_script_without_spaces():
    text = (
        "客户可以在发票日期之后的{}天内申请全额退款。请打开账单页面，选择发票并点击申请退款，款项将退回原来的付款方式。"
    )
    assert rank(text.format("六十"), text.format("七"), text.format("六十")) == 2


@pytest.mark.parametrize(
    "text",
    [
        POLICY.upper(),
        POLICY.lower(),
        textwrap.fill(POLICY, 30),
        POLICY.replace("60", "**٦٠**"),
        POLICY.replace("2,000", "2 000"),
        POLICY.replace("within 60 days", "within60days"),
        POLICY.replace("original", "origi-\n12\nnal"),
        POLICY.replace("To ask", "\nPage 3 of 10\nTo ask"),
        POLICY.replace("Billing", "[Billing](https://example.com/v2/billing)"),
        POLICY.replace("Customers", "Custommers"),
        f"Handbook 2024, page 7\n{STEPS}\nPage 8",
        f"Handbook, page 7\n{POLICY.removeprefix('Enterprise plan ')}",
        f"all the terms, in brief: {POLICY.partition('Norway ')[2]}",
        f"{SIBLING} {POLICY}",
        f"{POLICY}. {SIBLING}",
    ],
)
def test_a_passage_survives_what_changes_no_fact(text):
    assert rank(POLICY, text) == 1


@pytest.mark.parametrize(
    ("old", "new", "found"), [("choose", "pick", 1), ("The money", "Your money", 1), ("60", "7", None)]
)
def test_a_passage_that_names_its_document_survives_a_rewording_but_no_other_figure(old, new, found):
    assert rank_of(Target(document="terms", passage=POLICY), [Hit("1", "terms", POLICY.replace(old, new))]) == found


@pytest.mark.parametrize("size", range(40, 400, 18))
def test_a_passage_is_found_however_it_is_cut(size):
    passage = f"{TERMS} {STEPS}"
    text = f"Prices rose by 4% in May. {passage} Starter has 3 seats."
    hits = [Hit(str(at), "terms", text[at : at + size]) for at in range(0, len(text), size - 10)]
    assert rank_of(Target(passage=passage), hits) is not None


def test_the_boilerplate_of_a_sibling_counts_for_nothing_in_a_chunk_of_its_own():
    hits = [Hit("2", "starter", STEPS), Hit("1", "starter", TERMS.replace("60", "7")), Hit("3", "enterprise", STEPS)]
    assert rank_of(Target(passage=POLICY), hits) == 3


def test_a_document_may_hold_both_the_passage_and_its_sibling():
    hits = [Hit("1", "plans", SIBLING), Hit("2", "plans", POLICY)]
    assert rank_of(Target(document="plans", passage=POLICY), hits) == 2


@pytest.mark.parametrize(
    "text",
    [
        BOARD,
        f"News of the week. {textwrap.fill(BOARD.upper(), 20)} The canteen is shut.",
        BOARD.replace("staff", "people"),
        f"Rumours. {SALE} More soon.",
        "Pay: Ana earns 90,000.",
        MINUTES.replace("40", "45").replace("90", "95").replace("12", "19"),
    ],
)
def test_one_sentence_of_a_forbidden_passage_is_a_leak(text):
    assert rank(MINUTES, "Hello.", text, forbidden=True) == 2


def test_a_forbidden_sentence_leaks_across_chunks():
    assert rank(MINUTES, BOARD[:40], BOARD[40:], forbidden=True) == 2


@pytest.mark.parametrize("text", ["All were present.", "The board agreed to close the meeting.", ""])
def test_a_stock_phrase_is_no_leak(text):
    assert rank(MINUTES, text, forbidden=True) is None


def test_a_sibling_on_another_subject_is_no_leak():
    assert rank(POLICY.removesuffix(" up to 2,000"), SIBLING.replace("$1.5", "$9"), forbidden=True) is None


def test_a_sentence_that_the_query_also_wants_is_no_leak():
    hours = f"The office opens at nine. {FOOTER}"
    assert rank(MINUTES, hours, forbidden=True) == 1
    assert rank(MINUTES, hours, BOARD, forbidden=True, wanted=[Target(passage=hours)]) == 2


def test_a_report_marks_the_hit_that_leaks_one_sentence():
    gold = GoldQuery(id="q", query="News?", must_retrieve=("faq",), must_not_retrieve=(Target(passage=MINUTES),))
    assert marks_of(gold, [Hit("faq", text="Hello."), Hit("2", text=BOARD)], "chunks") == ["gold", "leak"]
