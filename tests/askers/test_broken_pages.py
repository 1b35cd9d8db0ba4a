import pytest
from aiohttp import web

from recallwright.askers.browser.blocking import has_parameters_of
from recallwright.askers.browser.watching import AnswerWatch
from recallwright.core.errors import CaptureError
from tests.stub.app import best_hit

ANSWER = {"answer": ".answer"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("hidesSend", "chat.send #send matches nothing on the page that is visible"),
        ("covers", "chat.newChat #new-chat is covered by another element"),
    ],
)
def test_a_control_that_nobody_could_use_is_not_used_by_script(drive, fault, message):
    outcomes = drive(f"fault={fault}", lanes=1, timeout=2500).ask_all(["one a", "two b", "three c"])
    assert message in str(outcomes[-1])


def test_a_covered_box_is_not_typed_into_and_sent_with_enter(drive):
    driver = drive("fault=covers", timeout=2500, chat={"send": None})
    with pytest.raises(CaptureError, match=r"chat\.input #question is covered"):
        driver.ask("second turn", history=("first turn",))


def test_a_smoke_run_sees_each_answer_appear_even_where_its_words_repeat(drive, stub):
    stub.hits = lambda body: stub.usual_hits({"query": "the same"})
    driver = drive(smoke=True, chat=ANSWER)
    retrievals = [driver.ask(text) for text in ("one a", "two b")]
    assert [(each.answer_shown, each.page_errors) for each in retrievals] == [(True, ())] * 2


@pytest.fixture
def short_watch(monkeypatch):
    """Shortens the wait for an answer that never appears. The stub's page shows one as soon as it has the hits."""
    appears = AnswerWatch.appears
    monkeypatch.setattr(AnswerWatch, "appears", lambda watch, _: appears(watch, 0.5))


@pytest.mark.usefixtures("short_watch")
def test_a_page_that_throws_and_shows_nothing_is_seen_to(drive):
    retrieval = drive("fault=throws", smoke=True, chat=ANSWER).ask("one a")
    assert retrieval.answer_shown is False
    assert retrieval.page_errors == ("TypeError: Cannot read properties of undefined (reading 'sources')",)


@pytest.mark.usefixtures("short_watch")
def test_a_hidden_answer_is_no_answer(drive):
    assert drive("fault=invisible", smoke=True, chat=ANSWER).ask("one a").answer_shown is False


def test_a_full_run_reports_errors_without_waiting_for_the_answer(drive):
    retrieval = drive("fault=throws", chat=ANSWER).ask("one a")
    assert (retrieval.answer_shown, len(retrieval.page_errors)) == (None, 1)


@pytest.mark.parametrize("block", [[], ["**/api/answer"]])
def test_errors_that_we_cause_by_ending_or_blocking_requests_are_not_the_pages(drive, stub, block):
    stub.holds_streams = True
    driver = drive("answer&careless", lanes=1, chat={"block": block})
    assert [driver.ask(f"question {number}").page_errors for number in range(4)] == [()] * 4


@pytest.fixture
def quick_retyping(monkeypatch):
    monkeypatch.setattr("recallwright.askers.browser.conversation._TO_TYPE_AGAIN", 0.2)


@pytest.mark.usefixtures("quick_retyping")
@pytest.mark.parametrize(
    ("page", "send"),
    [
        ("hydrateAt=click", "#send"),
        ("hydrateAt=input&disabled", "#send"),
        ("hydrateAt=mousedown", "#send"),
        ("hydrateAt=mousedown&transport=socket", "#send"),
        ("greets", "#send"),
        ("hydrateAt=input", None),
    ],
    ids=[
        "after the click",
        "with Send disabled",
        "just before the click",
        "on a socket",
        "greeting",
        "just before Enter",
    ],
)
def test_a_page_that_hydrates_late_is_typed_into_again(drive, stub, page, send):
    driver = drive(
        page, chat={"send": send, "newChat": None}, capture={"done": "@.type == 'done'"} if "socket" in page else {}
    )
    assert driver.ask("one a").hits[0].id == best_hit("one a")
    assert stub.queries == ["one a"]


@pytest.mark.usefixtures("quick_retyping")
def test_a_slow_reply_on_a_socket_is_not_asked_for_twice(drive, stub):
    stub.delay = lambda query: 0.8
    driver = drive("transport=socket", capture={"done": "@.type == 'done'"})
    driver.ask("one a")
    driver.page.wait_for_timeout(100)
    assert stub.queries == ["one a"]


@pytest.mark.parametrize("transport", ["get", "memo"])
def test_no_cache_in_the_browser_answers_a_repeat(drive, stub, transport):
    headers = {"Cache-Control": "max-age=600"}
    stub.reply = lambda body: web.json_response({"chunks": [{"id": f"asking-{len(stub.asked)}"}]}, headers=headers)
    driver = drive(f"transport={transport}", lanes=1, capture={"document": None, "text": None, "score": None})
    assert driver.ask_all(["one a"] * 3) == ["asking-1", "asking-2", "asking-3"]


def test_a_503_through_the_page_is_asked_again_and_recorded(drive, stub):
    stub.reply = lambda body: web.Response(status=503) if len(stub.asked) == 1 else None
    assert drive().ask("one a").retries == ("HTTP 503",)


def test_a_block_with_a_query_string_lets_other_calls_of_its_path_through(drive):
    driver = drive("transport=get", lanes=1, chat={"block": ["**/api/retrieve?query=forbidden*"]})
    allowed, blocked = driver.ask_all(["allowed one", "forbidden one"])
    assert allowed == best_hit("allowed one")
    assert "broke off" in str(blocked)


@pytest.mark.parametrize(
    ("glob", "query", "matches"),
    [
        ("**/chat", "a=1", True),
        ("**/chat?*", "a=1", True),
        ("**/chat?step=answer", "id=4&step=answer", True),
        ("**/chat?step=answer", "step=search", False),
        ("**/chat?step=answer", "", False),
        ("**/chat?stream", "stream=1", True),
        ("**/chat?a[0]=x y", "a%5B0%5D=x+y", True),
    ],
)
def test_a_block_names_query_parameters_in_any_order_or_spelling(glob, query, matches):
    assert has_parameters_of(glob, f"http://app.test/chat?{query}") is matches
