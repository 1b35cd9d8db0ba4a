import socket
import subprocess
import sys
import time

import httpx
import pytest
from aiohttp import web

from recallwright import ChatPanel
from recallwright.config.loading import build_config
from recallwright.core.errors import CaptureError, FatalCaptureError, NoReplyError
from recallwright.core.question import Question
from tests.stub.app import best_hit

DONE = {"done": "@.type == 'done'"}
# These share one page, which only the last of them loads again.
TRANSPORTS = [
    "transport=json",
    "transport=request",
    "transport=decoys",
    "transport=stream&framing=sse",
    "transport=stream&framing=ndjson",
    "transport=xhr&framing=sse",
    "transport=xhr&framing=json&responseType=json",
    "transport=xhr&framing=json&responseType=blob",
    "transport=navigate",
]


def test_hits_are_captured_exactly(drive, stub):
    driver, fillers = drive(), [f"filler-{n}" for n in range(1, 6)]
    driver.ask("warm up")
    for number, options in enumerate(TRANSPORTS):
        assert stub.page_loads == 1, "A load has undone the last switch."
        driver.switch(options)
        hits = driver.ask(f"café “prices” {number}").hits
        assert [hit.id for hit in hits] == [f"退款-café-“prices”-{number}", *fillers], options
        assert (hits[1].text, hits[1].score) == ("On filler-1", 0.5), options


@pytest.mark.parametrize("transport", ["eventsource", "socket", "subscription", "stream&framing=sse"])
def test_hits_on_a_connection_that_stays_open_are_captured_for_each_question(drive, stub, transport):
    stub.holds_streams = True
    questions = ["first one", "second one", "third one"]
    assert drive(f"transport={transport}", lanes=1, capture=DONE).ask_all(questions) == list(map(best_hit, questions))


def test_a_stream_that_never_closes_needs_no_done_frame(drive, stub):
    stub.holds_streams = True
    assert drive("transport=stream&framing=sse", capture={"settle": 50}).ask("a b").hits[0].id == best_hit("a b")


def test_a_chat_in_a_cross_site_iframe_is_captured(drive):
    driver = drive(lanes=1, chat={"path": "/framed", "frame": "iframe"})
    assert driver.ask_all(["one a", "two b", "three c"]) == [best_hit(each) for each in ("one a", "two b", "three c")]


def test_a_contenteditable_input_is_sent_with_enter(drive):
    driver = drive(lanes=1, chat={"input": "#rich", "send": None})
    assert driver.ask_all(["one a", "two b", "three c"]) == [best_hit(each) for each in ("one a", "two b", "three c")]


def test_the_page_is_read_where_nothing_structured_is_captured(drive):
    capture = {"dom": {"turn": ".answer", "hits": "cite"}, "settle": 50, "document": None, "text": None, "score": None}
    retrieval = drive("transport=worker", capture=capture).ask("later on", history=("at first",))
    assert [hit.id for hit in retrieval.hits[:2]] == [best_hit("later on"), "filler-1"]


@pytest.mark.usefixtures("short_wait")
def test_a_request_inside_a_worker_is_refused_by_name(drive):
    with pytest.raises(FatalCaptureError, match="inside a web worker cannot be captured"):
        drive("transport=worker").ask("a question")


def test_a_turn_with_two_searches_keeps_each(drive):
    retrieval = drive("transport=twice", capture={"settle": 1000}).ask("a b")
    assert [search[0].id for search in retrieval.searches] == [best_hit("first search"), best_hit("rewritten a b")]
    assert retrieval.hits == retrieval.searches[-1]


def test_the_app_can_still_end_its_own_stream(drive, stub):
    stub.holds_streams = True
    driver = drive("transport=stream&framing=sse&leave=abort", capture=DONE)
    driver.ask("warm up")
    for leave in ("abort", "cancel"):
        driver.switch(f"leave={leave}")
        # Asked by hand, so that only the app can have closed the stream.
        driver.page.fill("#question", leave)
        driver.page.click("#send")
        driver.page.wait_for_function(f"window.seen?.includes('退款-{leave}')")
        driver.wait_until(lambda: stub.open_streams == 0)


def test_the_app_still_sees_a_network_error_as_one(drive, stub):
    driver = drive()
    driver.ask("warm up")
    driver.page.context.set_offline(True)
    with pytest.raises(CaptureError, match="POST /api/retrieve broke off"):
        driver.ask("while offline")
    assert driver.page.evaluate("window.seen") == "TypeError"


BAD_REPLIES = {
    "POST /api/retrieve answered HTTP 500": {"status": 500, "text": "boom"},
    "answered with HTML, not JSON": {"text": "<!doctype html><h1>Oops", "content_type": "text/html"},
    r"an object with the keys results, and capture.hits \$.chunks found no list": {"text": '{"results": []}'},
    "not JSON, or is cut short": {"text": '{"chunks": [{"id": "a"'},
    r"in hit 1, capture.id \$.id selects nothing": {"text": '{"chunks": [{"key": "a"}]}'},
}


def test_a_bad_reply_is_an_error_that_does_not_wait_for_the_timeout(drive, stub):
    driver, replies = drive(chat={"newChat": None}), list(BAD_REPLIES.values())
    stub.reply = lambda body: web.Response(**replies[int(body["query"].split()[-1])])
    for number, message in enumerate(BAD_REPLIES):
        with pytest.raises(CaptureError, match=message) as raised:
            driver.ask(f"question {number}")
        assert not isinstance(raised.value, NoReplyError), message


@pytest.mark.usefixtures("short_wait")
def test_a_wrong_url_lists_the_traffic_and_the_likeliest_fix(drive):
    with pytest.raises(FatalCaptureError) as raised:
        drive(capture={"url": "**/api/retrieval"}).ask("a question")
    assert "Traffic seen: POST /api/retrieve" in str(raised.value)
    assert '"url": "**/api/retrieve"' in str(raised.value)


def test_the_answer_is_awaited_only_where_it_is_wanted(drive, stub):
    answer = {"url": "**/api/answer", "text": "$.text", "citations": "$.cited"}
    driver = drive("answer", capture={"answer": answer}, chat={"block": ["**/api/answer"]})
    assert driver.ask("no answer").answer is None
    assert stub.answers == 0
    answered = driver.ask("the moon", wants_answer=True)
    assert (answered.answer, answered.citations) == ("About the moon", (best_hit("the moon"),))
    assert stub.answers == 1


@pytest.fixture(scope="module")
def torture_url(public_data):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, public_data.parent / "apps/transports.py", "--port", str(port)]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
def shared_case(torture_url, context, tmp_path):
    """Gives a function that opens a tab, which then loads one case after another and gives what was captured."""
    capture = {"url": "**/api/*", "hits": "$.hits", "text": "$.text", "settle": 0}
    data = {"use": {"baseURL": torture_url}, "chat": {"input": "#q"}, "capture": capture, "goldsets": ["none.json"]}

    def open_tab(timeout):
        config = build_config(data | {"timeout": timeout}, tmp_path / "playwright.config.json")
        panel = ChatPanel(context.new_page(), config)

        def hits_of(case):
            panel.page.goto(f"{torture_url}/?case={case}", timeout=30_000)
            retrieval = panel.conversation.turn(
                Question(f"What about {case}?"), lambda: panel.page.evaluate("send.click()")
            )
            return [(hit.id, hit.text) for hit in retrieval.hits]

        return hits_of

    return open_tab


def test_the_shared_transport_cases_are_captured_or_refused(torture_url, shared_case):
    cases = httpx.get(f"{torture_url}/cases", trust_env=False).json()
    refused = ["worker", "worker_abort", "shared_worker"]
    assert len(cases) == 33
    for case in refused:
        with pytest.raises(CaptureError, match="web worker"):
            shared_case(timeout=800)(case)
    hits_of, captured = shared_case(timeout=30_000), [case for case in cases if case not in refused]
    exact = [("café-1", "退款政策 ” 😀"), ("doc-2", "b"), ("doc-3", "c")]
    assert {case: hits_of(case) for case in captured} == dict.fromkeys(captured, exact)
