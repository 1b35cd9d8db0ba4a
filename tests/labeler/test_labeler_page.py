import json
import threading
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from recallwright.core.errors import CaptureError
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.models import Signature
from recallwright.gate.judge import Judge
from recallwright.gate.run import Run
from recallwright.goldsets.file import load_queries
from recallwright.runs.file import read_run, write_run
from tests.gating import baseline_of, gate
from tests.labeler.conftest import asking, without_refresh

AXE = Path(__file__).parents[2] / ".tools/npm/node_modules/axe-core/axe.min.js"
REFUND = {"id": "refund", "query": "What is the refund window for enterprise plans?"}
TOP = {"document": "policy-refund-ent"}


def test_marks_change_the_live_recall_and_keep_labels_that_are_off_screen(suite, serve, labeller):
    suite.write(REFUND | {"mustRetrieve": ["z"]})
    before = suite.only_query()
    page = labeller.open(serve())
    expect(page.locator("#labels li")).to_contain_text(["not returned"])
    expect(page.locator("#recall")).to_have_text("0.00")

    labeller.press("m", "j", "s", "j", "x")
    expect(page.locator("#recall")).to_have_text("0.50")
    expect(page.locator("#score-text")).to_contain_text("policy-refund-self-serve is at rank 3")
    query = suite.only_query()
    assert query["mustRetrieve"] == ["z", TOP]
    assert query["shouldRetrieve"] == [{"document": "billing-faq"}]
    assert query["mustNotRetrieve"] == [{"document": "policy-refund-self-serve"}]

    labeller.press("u", "Control+z", "u")
    assert suite.only_query() == before


def test_a_quote_is_chosen_by_keys_or_by_mouse(suite, serve, labeller):
    suite.write(queue=[REFUND])
    page = labeller.open(serve())
    labeller.press("q", "ArrowRight", "]", *["Shift+ArrowLeft"] * 13, "m")
    (quoted,) = suite.only_query()["mustRetrieve"]
    assert quoted == TOP | {"quote": "refund window starts on the"}

    second = page.locator(".hit").nth(1)
    second.locator(".text").dblclick(position={"x": 90, "y": 10})
    second.get_by_role("button", name="Should").click()
    labeller.settle()
    assert suite.only_query()["shouldRetrieve"] == [{"document": "billing-faq", "quote": "Enterprise"}]


def test_settings_are_saved_and_a_new_persona_asks_again(suite, serve, labeller):
    suite.configure(personas={"acme": {}})
    suite.write(REFUND | {"mustRetrieve": ["a"]}, {"id": "z", "query": "Off topic?", "mustRetrieve": ["a"]})
    page = labeller.open(serve(opener=asking(lambda question: Retrieval(hits=[Hit(question.persona or "a")]))))
    labeller.enter("t", "smoke, billing;smoke")
    labeller.enter("r", "2")
    labeller.press("w", "ArrowDown", "Escape")
    expect(page.locator(".hit h3")).to_have_text("acme")
    labeller.press("n")
    expect(page.locator("#tags")).to_have_value("")
    labeller.press("o")
    expect(page.locator("#problem")).to_contain_text("Not saved. A query with a must-label has an answer")
    labeller.press("c", "o")
    refund, off_topic = load_queries([suite.gold])
    assert (refund.tags, refund.max_rank, refund.persona) == (("smoke", "billing"), 2, "acme")
    assert (off_topic.no_answer, off_topic.tags) == (True, ())


def test_a_document_that_was_not_returned_is_found_in_three_ways(suite, serve, labeller):
    suite.write(queue=[REFUND])
    page = labeller.open(serve())
    labeller.enter("f", "phishing")
    labeller.press("m")
    labeller.enter("f", "How do I limit sync bandwidth?", tabs=2)
    labeller.press("m")
    labeller.enter("f", "not-indexed-yet", tabs=3)
    expect(page.locator("#hits-note")).to_contain_text("no document with this id")
    labeller.press("m", "Escape")
    expect(page.locator(".hit h3").first).to_have_text("policy-refund-ent")
    expect(page.locator("#recall")).to_have_text("0.00")
    documents = [{"document": "security-phishing"}, {"document": "sync-bandwidth"}]
    assert suite.only_query()["mustRetrieve"] == [*documents, "not-indexed-yet"]
    labeller.press("i")
    expect(page.locator(".hit h3").first).to_have_text("security-phishing")


def test_a_second_tab_gets_a_conflict_and_overwrites_nothing(suite, serve, labeller, another_labeller):
    suite.write(queue=[REFUND])
    link = serve()
    labeller.open(link)
    without_refresh(another_labeller.page)
    late = another_labeller.open(link)
    labeller.press("m")
    saved = suite.gold.read_bytes()
    another_labeller.press("x")
    expect(late.get_by_role("alertdialog")).to_contain_text("your last action was not saved")
    assert suite.gold.read_bytes() == saved

    another_labeller.press("Enter")
    expect(late.locator("#labels li")).to_contain_text(["policy-refund-ent"])
    another_labeller.settle()
    another_labeller.press("j", "s")
    assert suite.only_query().keys() >= {"mustRetrieve", "shouldRetrieve"}


def test_an_outside_edit_of_another_query_is_kept_and_announced(suite, serve, labeller):
    without_refresh(labeller.page)
    suite.write(queue=[REFUND])
    page = labeller.open(serve())
    suite.write({"id": "theirs", "query": "Theirs?", "mustRetrieve": ["t"], "frozen": "v1:0"}, queue=[REFUND])
    labeller.press("m")
    expect(page.locator("#problem")).to_contain_text("changed in another tab or outside the page")
    assert [query["id"] for query in suite.read()["queries"]] == ["refund", "theirs"]
    labeller.press("Shift+F")
    expect(page.locator("#freezing")).to_contain_text("1 edit by hand since the last freeze: theirs")


def test_a_failed_question_is_not_recall_zero_and_can_be_asked_again(suite, serve, labeller):
    suite.write(REFUND | {"mustRetrieve": ["a"]})
    broken = [True, False, True]

    def ask(_):
        if broken and broken.pop():
            raise CaptureError("The app answered 500.")
        return Retrieval(hits=[Hit("a"), Hit("b")])

    page = labeller.open(serve(opener=asking(ask)))
    expect(page.locator("#hits-note")).to_have_text("The app answered 500.")
    expect(page.locator("#recall")).to_have_text("–")
    labeller.press("g")
    expect(page.locator("#recall")).to_have_text("1.00")
    labeller.press("g", "j", "m")
    assert suite.only_query()["mustRetrieve"] == ["a"], "hits that are not shown cannot be labelled"


def test_a_slow_reply_never_lands_on_the_next_query(suite, serve, labeller):
    suite.write(queue=[{"query": "first"}, {"query": "slow"}, {"query": "last"}])
    released = threading.Event()

    def ask(question):
        assert question.text != "slow" or released.wait(60)
        return Retrieval(hits=[Hit(f"for-{question.text}")])

    page = labeller.open(serve(opener=asking(ask)))
    for key in "nmn":
        page.keyboard.press(key)
    released.set()
    labeller.settle()
    labeller.press("m")
    assert (suite.only_query()["query"], suite.only_query()["mustRetrieve"]) == ("last", ["for-last"])


def test_text_stays_text_and_nothing_is_loaded_from_elsewhere(suite, serve, labeller, request):
    markup = "<img src=x onerror=alert(1)><b>(bold*</b> 退款"
    suite.write(queue=[{"query": markup, "tags": [markup]}])
    requested = []
    listening = "request", lambda sent: requested.append(sent.url)
    labeller.page.on(*listening)
    request.addfinalizer(lambda: labeller.page.remove_listener(*listening))
    # A name that is the hit's own text would be shown as a digest.
    name = f"{markup}.md"
    link = serve(opener=asking(lambda _: Retrieval(hits=[Hit(name, name, markup)])))
    page = labeller.open(link)
    labeller.press("q", "m")
    expect(page.locator(".hit h3")).to_have_text(name)
    for place in ("h1", ".hit .text", "#labels q", "#known-tags button"):
        expect(page.locator(place)).to_have_text(markup)
    expect(page.locator("b, img[onerror]")).to_have_count(0)
    assert {httpx.URL(url).netloc for url in requested} == {httpx.URL(link).netloc}


@pytest.fixture
def failed_run(suite):
    hits = [Hit("new#1", "new", "The new policy."), Hit("faq#1", "faq", "An answer.")]
    wanted = {"app-wrong": "lost", "as-good": "twin", "fine": "new", "label-wrong": "old", "unjudged": "faq"}
    suite.write(*({"id": name, "query": f"{name}?", "mustRetrieve": [label]} for name, label in wanted.items()))
    results = [Judge()(query, Retrieval(hits=hits)) for query in load_queries([suite.gold])]
    write_run(
        suite.folder / "run.json", Run(verdict="fail", started_at=datetime(2024, 1, 1, tzinfo=UTC), queries=results)
    )
    return suite.folder / "run.json"


def test_a_failed_run_is_reviewed_miss_by_miss(suite, serve, labeller, failed_run):
    page = labeller.open(serve(run=failed_run, opener=asking(lambda _: pytest.fail("The run holds the hits."))))
    expect(page.locator("#rows li")).to_have_text(["app-wrong?", "as-good?", "label-wrong?", "unjudged?"])
    labeller.press("a", "=")
    expect(page.locator("#review-title")).to_have_text("Reviewed. These hits now pass.")
    labeller.press("n", "l", "m", "n")
    expect(page.locator(".hit .flag")).to_have_text(["Unjudged", ""])
    labeller.press("s")
    queries = {query["id"]: query for query in suite.read()["queries"]}
    assert queries["app-wrong"]["mustRetrieve"] == ["lost"]
    assert queries["as-good"]["mustRetrieve"] == [{"anyOf": ["twin", {"document": "new"}]}]
    assert queries["label-wrong"]["mustRetrieve"] == [{"document": "new"}]
    assert queries["unjudged"]["shouldRetrieve"] == [{"document": "new"}]
    page.reload()
    expect(page.locator("#progress-text")).to_contain_text("4 of 4 reviewed")


def test_the_runs_hits_are_not_offered_for_a_question_that_was_reworded_since(suite, serve, labeller, failed_run):
    suite.write(*(query | {"query": "Reworded?"} for query in suite.read()["queries"]))
    page = labeller.open(serve(run=failed_run, opener=asking(lambda _: Retrieval(hits=[Hit("fresh")]))))
    expect(page.locator(".hit h3")).to_have_text(["fresh"])


def test_a_new_top_hit_that_nobody_judged_is_offered_under_the_cursor(suite, serve, labeller):
    suite.write(REFUND | {"mustRetrieve": ["a"]})
    (query,) = load_queries([suite.gold])
    write_run(suite.folder / "run.json", gate((query, "a b new"), baseline=baseline_of((query, "a b c"))))
    labeller.open(serve(run=suite.folder / "run.json"))
    labeller.press("z")
    assert suite.only_query()["notRelevant"] == ["new"]


def test_a_known_miss_comes_last_and_is_not_shown_as_a_new_failure(suite, serve, labeller, failed_run):
    run = read_run(failed_run)
    signed = {"status": "known-miss", "accepted": Signature(by="ops", reason="Not indexed yet")}
    write_run(
        failed_run, run.model_copy(update={"queries": (run.queries[0].model_copy(update=signed), *run.queries[1:])})
    )
    page = labeller.open(serve(run=failed_run))
    expect(page.locator("#rows li")).to_have_text(["as-good?", "label-wrong?", "unjudged?", "app-wrong?"])
    labeller.press("n", "n", "n")
    expect(page.locator("#review")).to_contain_text("Accepted by ops: Not indexed yet")


def test_axe_finds_nothing_in_any_view(suite, serve, labeller, failed_run):
    without_refresh(labeller.page)
    page = labeller.open(serve(run=failed_run))
    # Contrast is judged on the page as people see it.
    page.evaluate("document.adoptedStyleSheets = []")
    page.evaluate(AXE.read_text(encoding="utf-8"))

    def audit(view, scheme):
        page.emulate_media(color_scheme=scheme)
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((result) => result.violations)")
        found = {each["id"]: [node["html"] for node in each["nodes"]] for each in violations}
        assert not found, f"{view}, {scheme}: {json.dumps(found, indent=2)}"

    audit("a miss", "light")
    labeller.enter("/", REFUND["query"])
    labeller.press("q", "m", "j", "s", "j", "x", "o", "e")
    for scheme in ("light", "dark"):
        audit("labels of each grade, and a problem", scheme)
    labeller.press("Escape", "?")
    audit("the keys", "dark")
    labeller.press("Escape", "Shift+F")
    audit("freezing", "light")
    labeller.press("Escape")
    suite.write()
    labeller.press("c")
    expect(page.get_by_role("alertdialog")).to_be_visible()
    audit("a conflict", "light")
    labeller.press("Enter")
    expect(page.locator("#welcome")).to_be_visible()
    audit("an empty set", "light")
