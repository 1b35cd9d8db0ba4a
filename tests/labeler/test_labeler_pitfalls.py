"""What happens to people who are quick, who use the mouse, or who share a file."""

import threading

import pytest
from playwright.sync_api import expect

from recallwright.core.hits import Hit, Retrieval
from tests.labeler.conftest import asking, without_refresh

HITS = [
    Hit("refund#2", "refund", "Enterprise plans are refunded by bank transfer.", page=2),
    Hit("faq#1", "faq", "Ask your manager."),
]
FIRST = {"id": "a", "query": "First?", "mustRetrieve": ["x"]}
SECOND = {"id": "b", "query": "Second?", "mustRetrieve": ["y"]}


@pytest.fixture
def answering():
    """The app answers only while this is set."""
    event = threading.Event()
    event.set()
    yield event
    event.set()


@pytest.fixture
def start(suite, serve, labeller, answering):
    def ask(_):
        assert answering.wait(60)
        return Retrieval(hits=HITS)

    def open_with(*queries):
        suite.configure(personas={"acme": {}})
        suite.write(*queries)
        return labeller.open(serve(opener=asking(ask)))

    return open_with


@pytest.mark.parametrize(("key", "theirs"), [("e", {"query": "Theirs?"}), ("t", {"tags": ["theirs"]})])
def test_a_field_drawn_before_someone_elses_change_cannot_overwrite_it(suite, start, labeller, answering, key, theirs):
    without_refresh(labeller.page)
    page = start(FIRST)
    suite.write(FIRST | theirs)
    answering.clear()
    page.keyboard.press("g")
    page.keyboard.press(key)
    answering.set()
    expect(page.locator("#problem")).to_contain_text("Those changes are kept")
    page.keyboard.insert_text("mine")
    labeller.press("Enter")
    expect(page.get_by_role("alertdialog")).to_contain_text("You typed: mine")
    assert suite.only_query() == FIRST | theirs


def test_quick_keys_do_not_conflict_with_each_other(suite, start, labeller):
    page = start(FIRST)
    page.keyboard.type("mjstsmoke\nr2\n")
    labeller.settle()
    query = suite.only_query()
    assert (query["shouldRetrieve"], query["tags"], query["maxRank"]) == ([{"document": "faq"}], ["smoke"], 2)


def test_a_click_on_a_hit_takes_the_focus_out_of_a_field(suite, start, labeller):
    page = start(FIRST, SECOND)
    page.focus("#persona")
    page.select_option("#persona", "acme")
    labeller.settle()
    labeller.press("n")
    expect(page.locator("h1")).to_have_text("Second?")
    page.fill("#tags", "sharing")
    page.get_by_role("button", name="Must", exact=True).first.click()
    labeller.press("p")
    expect(page.locator("h1")).to_have_text("First?")
    first, second = suite.read()["queries"]
    assert first["persona"] == "acme"
    assert (second["tags"], second["mustRetrieve"]) == (["sharing"], ["y", {"document": "refund"}])


def test_typed_text_is_shown_as_unsaved_and_escape_drops_it(suite, start, labeller):
    page = start(FIRST)
    page.keyboard.type("tdraft")
    expect(page.locator("#saving")).to_have_text("Not saved yet")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as warned:
        page.evaluate("setTimeout(() => location.reload())")
    assert warned.value.type == "beforeunload"
    labeller.press("Escape")
    expect(page.locator("#tags")).to_have_value("")
    expect(page.locator("#saving")).to_have_text("All saved")
    assert suite.only_query() == FIRST


def test_the_first_click_after_typing_counts(suite, start, labeller):
    page = start(FIRST, SECOND)
    page.keyboard.type("eReworded?")
    page.get_by_role("button", name="Second?").hover()
    with page.expect_response("**/api/look"):
        page.mouse.down()
    page.mouse.up()
    expect(page.locator("h1")).to_have_text("Second?")
    assert [query["query"] for query in suite.read()["queries"]] == ["Reworded?", "Second?"]


def test_a_conflict_names_and_opens_its_own_query(suite, start, labeller):
    without_refresh(labeller.page)
    page = start(FIRST, SECOND)
    suite.write(FIRST | {"tags": ["theirs"]}, SECOND)
    page.keyboard.type("mn")
    expect(page.get_by_role("alertdialog")).to_contain_text("“First?”")
    labeller.press("Enter")
    expect(page.locator("h1")).to_have_text("First?")
    expect(page.locator("#tags")).to_have_value("theirs")


def test_as_good_offers_the_missing_labels_and_accepts_only_that_passage(suite, start, labeller):
    quoted = {"document": "refund", "quote": "within 60 days"}
    page = start(FIRST | {"mustRetrieve": ["x", quoted]})
    labeller.press("=")
    expect(page.locator("#choices button")).to_have_text(["1 x missing", "2 refund: “within 60 days” missing"])
    labeller.press("2")
    passage = {"document": "refund", "passage": HITS[0].text}
    assert suite.only_query()["mustRetrieve"] == ["x", {"anyOf": [quoted, passage]}]


def test_as_good_asks_which_label_also_when_all_are_found(suite, start, labeller):
    page = start(FIRST | {"mustRetrieve": [{"document": "refund", "page": 2}, "refund#2"]})
    labeller.press("j", "=")
    expect(page.locator("#choices button")).to_have_text(
        ["1 refund page 2 found at rank 1", "2 refund#2 found at rank 1"]
    )
    labeller.press("1")
    assert suite.only_query()["mustRetrieve"][1] == "refund#2"


def test_a_question_that_was_changed_elsewhere_is_asked_afresh(suite, serve, labeller):
    def ask(question):
        return Retrieval(hits=[Hit(question.persona or question.vars.get("space") or question.text)])

    suite.configure(personas={"acme": {}})
    suite.write(FIRST, SECOND)
    without_refresh(labeller.page)
    labeller.open(serve(opener=asking(ask)))
    for theirs, hit in [({"query": "New?"}, "New?"), ({"persona": "acme"}, "acme"), ({"vars": {"space": "hr"}}, "hr")]:
        labeller.press("n")
        suite.write(FIRST | theirs, SECOND)
        labeller.press("p", "s")
        assert suite.read()["queries"][0]["shouldRetrieve"] == [hit]


def test_an_idle_page_takes_in_an_import_and_a_reload_stays_in_the_queue(suite, start, labeller):
    page = start()
    suite.write(queue=[{"query": "One?"}, {"query": "Two?"}])
    expect(page.locator("#rows li")).to_have_text(["One?", "Two?"], timeout=30_000)
    labeller.press("Escape", "n", "m")
    page.reload()
    labeller.settle()
    expect(page.locator("h1")).to_have_text("One?")
    expect(page.locator("[data-tab=queue]")).to_have_attribute("aria-pressed", "true")


def test_text_that_could_not_be_saved_stays_in_its_field(suite, start, labeller):
    page = start(FIRST, SECOND)
    page.route("**/api/edit", lambda route: route.abort())
    labeller.enter("e", "Reworded?")
    labeller.press("n", "p")
    expect(page.locator("#query-text")).to_have_value("Reworded?")
    page.unroute("**/api/edit")
    labeller.press("e", "Enter")
    expect(page.locator("#saving")).to_have_text("All saved")
    page.fill("#vars-text", "space = a=b")
    labeller.press("Control+Enter")
    expect(page.locator("#facts")).to_contain_text("space = a=b")
    assert suite.read()["queries"][0].items() >= {"query": "Reworded?", "vars": {"space": "a=b"}}.items()


def test_the_enter_that_ends_a_composition_saves_nothing(suite, start, labeller):
    page = start(FIRST)
    browser = page.context.new_cdp_session(page)
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    for key, field in (("/", "#ask"), ("e", "#query-text")):
        labeller.press("Escape", key)
        browser.send("Input.imeSetComposition", {"text": "たい", "selectionStart": 2, "selectionEnd": 2})
        browser.send("Input.dispatchKeyEvent", enter)
        page.keyboard.insert_text("退款")
        browser.send("Input.dispatchKeyEvent", enter)  # Safari sends it after the composition has ended.
        labeller.settle()
        expect(page.locator(field)).to_be_focused()
    assert suite.read() == {"formatVersion": 1, "queries": [FIRST]}
    labeller.press("Enter")
    assert suite.only_query()["query"] == "退款"


def test_a_quote_starts_below_the_heading(suite, serve, labeller):
    text = "## 2. How long do refunds take?\n\n- Refunds arrive in a week.\n\nAsk us."
    suite.write(queue=[{"query": "How long do refunds take?"}])
    labeller.open(serve(opener=asking(lambda _: Retrieval(hits=[Hit("a", "a", text)]))))
    labeller.press("q", "m")
    assert suite.only_query()["mustRetrieve"] == [{"document": "a", "quote": "Refunds arrive in a week."}]


def test_search_says_what_it_does_not_show_and_reads_arabic_as_typed(start, labeller):
    many = ({"id": f"q{at}", "query": f"Common {at}?", "mustRetrieve": ["x"]} for at in range(320))
    page = start(*many, FIRST | {"query": "استـــرداد خلال ٦٠ يوم"})
    page.fill("#search", "common")
    expect(page.locator("#rows-note")).to_contain_text("1 to 300 of 320 matches are shown")
    page.fill("#search", "استرداد 60")
    expect(page.locator("#rows-note")).to_have_text("1 match.")


def test_the_slash_that_an_empty_set_asks_for_is_not_part_of_the_question(suite, start, labeller):
    page = start()
    page.keyboard.type("/Is it 24/7?\n")
    labeller.settle()
    assert [entry["query"] for entry in suite.read()["queue"]] == ["Is it 24/7?"]


def test_a_double_click_sets_a_label_once(suite, start, labeller):
    page = start(FIRST)
    page.get_by_role("button", name="Should").first.click()
    labeller.settle()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    labeller.settle()
    assert suite.only_query()["shouldRetrieve"] == [{"document": "refund"}]


def test_a_key_that_comes_before_the_hits_says_so(start, answering):
    page = start(FIRST)
    answering.clear()
    page.keyboard.type("gm")
    expect(page.locator("#notice")).to_have_text("Nothing was labelled: the hits are still loading.")


def test_merge_markers_are_not_blamed_on_the_app(suite, start, labeller):
    page = start(FIRST, SECOND)
    suite.gold.write_text("<<<<<<< HEAD\n" + suite.gold.read_text())
    labeller.press("n")
    expect(page.locator("#hits-note")).to_contain_text("gold.json")


def test_search_has_its_own_box_and_outlives_opening_a_match(suite, start, labeller):
    page = start(FIRST, SECOND | {"query": "Résiliation?"}, {"id": "c", "query": "C?", "mustRetrieve": ["resiliation"]})
    labeller.enter("Shift+S", "RESILIATION")
    labeller.press("n")
    expect(page.locator("h1")).to_have_text("C?")
    expect(page.locator("#rows li")).to_have_text(["Résiliation?", "C?"])
    assert "queue" not in suite.read()
    labeller.enter("e", "The first?")
    expect(page.locator("#twins")).to_contain_text("already asks “First?”")


def test_every_demand_and_kind_of_label_can_be_set(suite, start, labeller):
    page = start(FIRST)
    labeller.press("Shift+P", "j", "z")
    labeller.enter("t", "أ، ب、c")
    page.get_by_text("Floor, answer and quarantine").click()
    page.fill("#floor", "0,5")
    page.fill("#answer-text", "60 days\nby transfer")
    page.get_by_role("button", name="Quarantine").click()
    page.fill("#quarantine-reason", "Being rewritten")
    page.fill("#quarantine-until", "2099-01-31")
    labeller.press("Enter")
    query = suite.only_query()
    del query["labelled"]
    assert query == FIRST | {
        "mustRetrieve": ["x", {"document": "refund", "page": 2}],
        "notRelevant": [{"document": "faq"}],
        "tags": ["أ", "ب", "c"],
        "floor": 0.5,
        "answerContains": ["60 days", "by transfer"],
        "quarantine": {"by": "qa", "reason": "Being rewritten", "until": "2099-01-31"},
    }


def test_generated_queries_are_reviewed_with_one_key_each_without_waiting(suite, start, labeller, answering):
    drafted = {"tags": ["generated"], "mustRetrieve": [{"document": "refund", "quote": "by bank transfer"}]}
    page = start(*({"id": name, "query": f"{name}?", **drafted} for name in "abcd"))
    expect(page.locator("#review-text")).to_have_text("refund: “by bank transfer”")
    answering.clear()
    page.keyboard.type("ada")
    expect(page.locator("#progress-text")).to_contain_text("2 of 3 reviewed")
    tags = {query["id"]: query.get("tags") for query in suite.read()["queries"]}
    assert tags == {"a": None, "c": None, "d": ["generated"]}
