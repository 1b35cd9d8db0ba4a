"""`init --api`, in process. Its endpoints also show what init makes of an app's habits."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from recallwright.cli.main import app
from recallwright.config.loading import load_config
from tests.wire import sse

CALLS = count(1)


def ranked(question, field="score", value=lambda rank: 1 / rank):
    return [{"file": f"{word}.md", field: value(rank)} for rank, word in enumerate(question.split(), 1)]


REPLIES = {
    "/search": lambda question: {"results": ranked(question)},
    "/one": lambda question: {"results": [ranked(question)[0] | {"page": 3}]},
    "/four": lambda question: {"results": ranked(f"{question} and more")[:4]},
    "/distance": lambda question: {"results": ranked(question, "distance", lambda rank: rank / 10)},
    "/rising": lambda question: {"results": ranked(question, "score", lambda rank: rank / 10)},
    "/misnamed": lambda question: {"results": ranked(question, "distance")},
    "/rewrites": lambda question: {"results": ranked(f"{question} also{next(CALLS)}")},
    "/fixed": lambda question: {"results": ranked("welcome pricing")},
    "/answer": lambda question: {"answer": "Yes."},
    "/weak": lambda question: {"sources": question.split()[:1]},
    "/agent": lambda question: sse({"results": ranked(question)}, {"results": ranked("more background")}),
    "/reranks": lambda question: sse({"results": ranked(f"junk {question}")}, {"results": ranked(question)}),
}


class Endpoints(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(REPLIES["/search"], parse_qs(urlsplit(self.path).query).get("q", [None])[0])

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/lenient":
            self.reply(REPLIES["/search"], body.get("input", "welcome pricing"))
        elif self.path in REPLIES:
            self.reply(REPLIES[self.path], body.get("question"))
        else:
            self.send_error(401 if self.path == "/private" else 405)

    def reply(self, make, question):
        if question is None:
            self.send_error(422)
            return
        reply = make(question)
        self.send_response(200)
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def origin():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoints) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def init(origin, tmp_path):
    def run(path, *flags):
        arguments = ["init", str(tmp_path), "--api", origin + path, "--question", "refund rules", *flags]
        done = CliRunner().invoke(app, arguments)
        return done.output + str(done.exception or "")

    return run


def written(folder):
    return load_config(folder / "playwright.config.json").settings


def test_an_endpoint_becomes_a_suite_that_passes_with_no_page(init, recallwright, tmp_path):
    said = init("/search", "--ci", "gitlab")

    settings = written(tmp_path)
    assert (settings.chat, settings.api.body) == (None, {"question": "{{query}}"})
    assert settings.gate.model_fields_set == {"baseline"}
    assert "gold generate" in said
    assert "contract.fromIndex" in said
    assert ".gitlab/recall.yml" in said
    assert "Warning" not in said
    done = recallwright("run", cwd=tmp_path)
    assert done.returncode == 0, done.output


@pytest.mark.parametrize("flags", [[], ["--smoke"], ["--shard", "1/2"], ["--override-by=Ana", "--override-reason=new"]])
def test_in_ci_the_question_of_init_does_not_pass_for_a_gold_set(flags, init, tmp_path, monkeypatch):
    init("/search")
    monkeypatch.chdir(tmp_path)

    assert CliRunner().invoke(app, ["run", *flags], env={"CI": "true"}).exit_code == 2
    assert "there is no gold query yet" in (tmp_path / "recall-results/summary.md").read_text(encoding="utf-8")


def test_an_endpoint_that_takes_no_post_is_asked_by_get(init, tmp_path):
    init("/find?index=main")
    assert written(tmp_path).api.url == "/find?index=main&q={{query}}"


def test_a_name_that_the_endpoint_ignores_is_not_taken(init, tmp_path):
    init("/lenient")
    assert written(tmp_path).api.body == {"input": "{{query}}"}


@pytest.mark.parametrize(
    ("path", "message"),
    [("/fixed", "gave another question the same hits"), ("/answer", "--traces"), ("/private", "extraHTTPHeaders")],
)
def test_an_endpoint_that_shows_no_search_gets_no_suite(init, tmp_path, path, message):
    (tmp_path / "init.config.json").write_text(json.dumps({"api": {"method": "POST"}}))
    assert message in init(path)
    assert not (tmp_path / "playwright.config.json").exists()


def test_one_hit_in_the_probe_does_not_set_k_to_one(init, tmp_path):
    assert "top 5, and this search returned 1 hit" in init("/one")
    assert json.loads((tmp_path / "goldsets" / "gold.json").read_text())["k"] == 5
    assert written(tmp_path).capture.page.path == "$.page"


@pytest.mark.parametrize(("path", "k"), [("/four", 4), ("/search", 5)])
def test_k_is_lowered_only_to_a_length_that_every_question_got(init, tmp_path, path, k):
    init(path)
    assert json.loads((tmp_path / "goldsets" / "gold.json").read_text())["k"] == k


def test_the_only_list_is_taken_however_little_it_says(init, tmp_path):
    init("/weak")
    assert written(tmp_path).capture.hits == ("$.sources",)


@pytest.mark.parametrize(("path", "is_score"), [("/distance", False), ("/rising", False), ("/misnamed", True)])
def test_a_number_is_a_score_only_if_higher_is_better(init, tmp_path, path, is_score):
    init(path)
    assert (written(tmp_path).capture.score is not None) == is_score


@pytest.mark.parametrize(("path", "combine"), [("/agent", "any"), ("/reranks", "last")])
def test_several_searches_are_combined_and_a_reranked_list_is_not(init, tmp_path, path, combine):
    init(path)
    assert written(tmp_path).capture.combine == combine


@pytest.mark.parametrize(("path", "is_noisy"), [("/rewrites", True), ("/search", False)])
def test_other_hits_for_the_same_question_are_judged_by_rates(init, tmp_path, path, is_noisy):
    said = init(path)
    assert written(tmp_path).gate.noisy == is_noisy
    assert ("run --repeat 10" in said) == is_noisy


def test_a_choice_against_rates_is_kept(init, tmp_path):
    (tmp_path / "init.config.json").write_text(json.dumps({"gate": {"noisy": False}}))
    init("/rewrites")
    assert not written(tmp_path).gate.noisy


def test_a_missing_traces_extra_is_reported_before_the_app_is_asked(init, monkeypatch):
    monkeypatch.setitem(sys.modules, "recallwright.askers.traces.receiver", None)
    said = init("/answer", "--traces", "127.0.0.1:4318")
    assert "[traces]" in said
    assert "Asking" not in said
