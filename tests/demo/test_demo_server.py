import json
from collections import defaultdict

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from recallwright.cli.demo import demo
from recallwright.core.errors import RecallwrightError
from recallwright.demo.indexes import LexicalIndex
from tests.reference import reference_app

REFUND = "What is the refund window for enterprise plans?"


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def app(start_app, state):
    return start_app("--state", state)


@pytest.fixture
def tab(browser, app):
    with browser.new_context(base_url=str(app.base_url)) as context:
        yield context.new_page()


def retrieve(app, query, **body):
    return app.post("/api/retrieve", json={"query": query, **body}).raise_for_status().json()


def send(tab, question):
    tab.fill("#question", question)
    tab.press("#question", "Enter")


def test_retrieval_exposes_every_stage(app):
    reply = retrieve(app, REFUND)
    hits, stages = reply["chunks"], reply["stages"]
    assert set(hits[0]) == {"id", "documentId", "title", "text", "score", "tenant", "embeddingModel"}
    assert [len(hits), len(stages["dense"]), len(stages["lexical"])] == [10, 10, 10]
    assert stages["context"] == hits[:5]
    assert all(hit in stages["pool"] for hit in hits)
    assert retrieve(app, REFUND, topK=3)["chunks"] == hits[:3]


def test_a_start_in_another_process_gives_the_same_replies(app):
    with reference_app() as url, httpx.Client(base_url=url, trust_env=False, timeout=60) as other:
        assert retrieve(other, REFUND) == retrieve(app, REFUND)


def test_history_counts_only_for_a_question_that_refers_back(app):
    history = ["What is the API rate limit?"]
    assert retrieve(app, "And if I go over?", history=history)["chunks"][0]["documentId"] == "api-rate-limits"
    assert retrieve(app, REFUND, history=history) == retrieve(app, REFUND)


@pytest.mark.parametrize("query", ["Is it possible to pay with PayPal?", "How long does it take to restore a file?"])
def test_an_it_that_stands_for_nothing_is_no_follow_up(app, query):
    assert retrieve(app, query, history=["What is the API rate limit?"]) == retrieve(app, query)


def test_rewriting_changes_the_hits_between_turns_but_not_within_one(start_app, support_queries):
    app = start_app("--rewrite")
    questions = [query["query"] for query in support_queries[:8]]
    first, again, other = ([retrieve(app, each, turn=turn) for each in questions] for turn in "aab")
    assert first == again
    assert first != other


def test_an_off_topic_question_is_declined_and_logged_once(app, state):
    query = "Who won the 1998 World Cup?"
    assert retrieve(app, query) == {"chunks": [], "stages": {"pool": [], "context": [], "dense": [], "lexical": []}}
    stream = app.post("/api/answer", json={"query": query}).text
    frames = [json.loads(event.removeprefix("data:")) for event in stream.strip().split("\n\n")]
    assert frames[0]["text"].startswith("I don't know")
    assert frames[-2:] == [{"type": "citations", "ids": []}, {"type": "done"}]
    misses = map(json.loads, (state / "misses.jsonl").read_text().splitlines())
    (miss,) = (miss for miss in misses if miss["query"] == query)
    assert miss["miss"] is True
    assert 0 < miss["topScore"] < 0.2


def test_search_syntax_in_a_query_is_only_text(app):
    assert retrieve(app, '"refund" NEAR( text:* AND -_')["chunks"]


def test_metadata_shows_index_faults_but_not_a_swapped_encoder(app, start_app):
    healthy, swapped = app.get("/api/index/meta").json(), start_app("--fault", "encoder-swap")
    assert swapped.get("/api/index/meta").json() == healthy
    vectors = [client.post("/api/embed", json={"text": REFUND}).json()["vector"] for client in (app, swapped)]
    assert np.dot(*vectors) < 0.9
    broken = start_app("--fault", "dot-product", "--fault", "truncate-dimensions").get("/api/index/meta").json()
    assert broken == healthy | {"dimensions": 64, "distance": "dot", "normalized": False}


def test_a_wrong_password_or_session_is_refused(app):
    assert app.post("/login", data={"username": "acme", "password": "globex-demo-password"}).status_code == 401
    assert app.post("/api/retrieve", json={"query": REFUND}, headers={"Cookie": "demo_session=old"}).status_code == 401


def test_a_busy_port_is_named(app):
    with pytest.raises(RecallwrightError, match=f"{app.base_url.port}.*--port"):
        demo(port=app.base_url.port)


def test_a_tenant_signs_in_and_gets_a_cited_answer(tab):
    tab.goto("/login")
    tab.fill("#username", "acme")
    tab.fill("#password", "acme-demo-password")
    tab.click("#sign-in")
    expect(tab.locator("#signed-in")).to_contain_text("acme")
    question = "What is our <b>support PIN</b>?"
    send(tab, question)
    expect(tab.locator(".message.assistant[data-done]")).to_contain_text("7741", timeout=30_000)
    expect(tab.locator(".citation[data-chunk='acme-support#1']")).to_be_visible()
    expect(tab.locator(".message.user")).to_have_text(question)


def test_new_chat_aborts_the_request_and_forgets_the_history(tab):
    tab.goto("/")
    tab.route("**/api/answer", lambda route: None)
    with tab.expect_request("**/api/answer"):
        send(tab, REFUND)
    with tab.expect_event("requestfailed"):
        tab.click("#new-chat")
    expect(tab.locator(".message")).to_have_count(0)
    with tab.expect_request("**/api/retrieve") as request:
        send(tab, "And after that?")
    assert request.value.post_data_json["history"] == []


def test_a_message_that_is_too_long_does_not_fail_the_next(tab):
    tab.goto("/")
    send(tab, "x" * 20_001)
    expect(tab.locator(".error")).to_contain_text("too long")
    send(tab, REFUND)
    expect(tab.locator(".citation").first).to_be_visible(timeout=30_000)


def test_scifact_gives_the_published_recall(start_app, public_data, monkeypatch):
    folder = public_data / "scifact"
    app = start_app("--corpus", folder, "--mode", "dense", "--exact", "--min-score", 0)
    relevant = defaultdict(set)
    for line in (folder / "qrels/test.tsv").read_text().splitlines()[1:]:
        query, document, _ = line.split()
        relevant[query].add(document)
    queries = list(map(json.loads, (folder / "queries.jsonl").read_text(encoding="utf-8").splitlines()))
    # The lexical stage takes most of the time, and a few queries show that it has no say in this mode.
    with_lexical = [retrieve(app, query["text"])["chunks"] for query in queries[:10]]
    monkeypatch.setattr(LexicalIndex, "search", lambda *_: [])
    assert [retrieve(app, query["text"])["chunks"] for query in queries[:10]] == with_lexical
    recalls = []
    for query in queries:
        found = {hit["documentId"] for hit in retrieve(app, query["text"])["chunks"]}
        recalls.append(len(found & relevant[query["_id"]]) / len(relevant[query["_id"]]))
    assert np.mean(recalls) == pytest.approx(0.78333, abs=1e-5)


def test_right_to_left_text_keeps_its_direction(tab):
    tab.goto("/")
    tab.fill("#question", "هل يمكنني الدفع عبر PayPal؟")
    expect(tab.locator("#question")).to_have_css("direction", "rtl")
    tab.press("#question", "Enter")
    expect(tab.locator(".message.user")).to_have_css("direction", "rtl")
    expect(tab.locator(".message.assistant .text")).to_have_css("direction", "ltr")
