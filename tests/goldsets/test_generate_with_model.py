import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from recallwright.core.documents import SourceDocument
from recallwright.goldsets.file import load_queries
from recallwright.goldsets.generate.endpoint import key_variable_for
from recallwright.goldsets.generate.model import read_question
from recallwright.goldsets.generate.sentences import sentences_of
from recallwright.goldsets.generate.writer import Rejected, Written
from tests.gold_commands import gold, write, write_lines

KEY = "sk-not-a-real-key"
GOLD = Path("gold.json")
SENTENCE = "Enterprise refunds are paid within sixty days."
GOOD = ["Refund time?", "Enterprise money back?"]


class Chat(BaseHTTPRequestHandler):
    """Answers with the next of the server's `replies`: a model's text, a failure's status, or a status and a body."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        reply = self.server.replies.pop(0)
        if isinstance(reply, int):
            reply = reply, {"error": f"Bad key {KEY}"}
        status, answer = (200, {"choices": [{"message": {"content": reply}}]}) if isinstance(reply, str) else reply
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    write_lines(Path("docs.jsonl"), [{"id": n, "text": f"Enterprise refunds take {n} days."} for n in range(40)])
    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def generate(model, replies, *flags, status=0):
    model.replies = replies
    llm = ("--llm", f"http://127.0.0.1:{model.server_port}", "--model", "small")
    return gold("generate", "docs.jsonl", "--to", GOLD, "--count", 2, *llm, *flags, status=status)


def test_the_model_is_steered_by_real_questions_and_its_rejects_are_made_up_for(model):
    write(GOLD, {"queries": [], "queue": [{"query": "money back pls"}]})
    said = generate(model, [429, "What does the passage say?", "Refund time?", "refund time", "Enterprise money back?"])
    path, authorization, body = model.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", None, "small")
    assert "- money back pls" in body["messages"][0]["content"]
    assert {query.query for query in load_queries([GOLD])} == {"Refund time?", "Enterprise money back?"}
    assert "1  the question needs the passage to make sense" in said
    assert "1  the set already has the question" in said


def test_a_log_gives_the_examples(model):
    log = write(Path("log.csv"), "query\nwhere is my money\n")
    generate(model, ["Refund time?", "Enterprise money back?"], "--examples", log)
    assert "- where is my money" in model.requests[0][2]["messages"][0]["content"]


def test_a_failure_keeps_the_work_hides_the_key_and_can_be_resumed(model):
    said = generate(model, ["Refund time?", 401], "--key-env", "OPENAI_API_KEY", status=2)
    assert model.requests[0][1] == f"Bearer {KEY}"
    assert "Put a valid key in OPENAI_API_KEY. 1 of 2 are saved" in said
    assert KEY not in said
    generate(model, ["Enterprise money back?"])
    assert len({query.generated.source for query in load_queries([GOLD])}) == 2


def test_a_model_that_writes_nothing_usable_is_given_up_on(model):
    assert "because the model wrote no question. Try another --model" in generate(model, [""] * 25, status=2)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://api.openai.com@models.example/v1", None),
    ],
)
def test_the_key_for_openai_is_chosen_only_for_openai(url, variable):
    assert key_variable_for(httpx.URL(url), None) == variable


def test_a_server_that_wants_a_key_is_answered_with_the_flag_to_use(model):
    assert "with --key-env" in generate(model, [401], status=2)
    assert "is not set" in generate(model, [], "--key-env", "NO_SUCH_VARIABLE", status=2)


def test_a_filtered_passage_is_passed_over(model):
    said = generate(model, [(400, {"error": {"code": "content_filter"}}), *GOOD])
    assert "1  the server's content filter refused the passage" in said


def test_a_field_that_the_server_refuses_is_left_out_or_renamed_from_then_on(model):
    refusals = [(400, {"error": f'Unknown name "{name}"'}) for name in ("seed", "max_completion_tokens")]
    generate(model, [*refusals, *GOOD])
    assert [set(body) for *_, body in model.requests[2:]] == [{"model", "messages", "max_tokens"}] * 2


def test_a_model_that_spends_its_tokens_on_reasoning_gets_more(model):
    generate(model, [(200, {"choices": [{"finish_reason": "length", "message": {"content": ""}}]}), *GOOD])
    assert [body["max_completion_tokens"] for *_, body in model.requests] == [2_000, 16_000, 16_000]


def test_an_empty_account_is_not_asked_again(model):
    assert "Add credit" in generate(model, [(429, {"error": {"code": "insufficient_quota"}})], status=2)


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        ('<think>Hm.\n</think>\nHere it is:\n**Question:** "When is my refund paid?"', "When is my refund paid?"),
        ("1. How do I copy the text of a refund?\n2. Another?", "How do I copy the text of a refund?"),
    ],
)
def test_the_question_is_taken_out_of_a_chatty_reply(reply, question):
    assert read_question(reply, *sentences_of(SourceDocument("a", SENTENCE))) == Written(question, "model")


@pytest.mark.parametrize(
    "reply", ["According to the text, when are refunds paid?", "What does it mean?", "Can I pay by card?", SENTENCE]
)
def test_a_question_that_cannot_stand_alone_is_rejected(reply):
    assert isinstance(read_question(reply, *sentences_of(SourceDocument("a", SENTENCE))), Rejected)
