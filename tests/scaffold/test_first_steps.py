"""What `init` sets up is a working gate: by the README's commands, and by those of the CI recipe."""

import json
from http.server import ThreadingHTTPServer
from threading import Thread

import pytest

from tests.gating import command
from tests.scaffold.test_ci_workflows import steps_of, words_of
from tests.scaffold.test_init_api import Endpoints

TOPICS = ["ferry", "museum", "library", "harbour", "stadium", "theatre"]
TEXT = "The {0} opens to visitors every morning, and each {0} ticket costs {1} euros at the {0} entrance."


@pytest.fixture
def index():
    """Gives the documents that the app searches. A test may remove one."""
    return {f"{topic}.md": TEXT.format(topic, 10 + at) for at, topic in enumerate(TOPICS)}


@pytest.fixture
def origin(index):
    def search(question):
        ranked = sorted(index, key=lambda name: name.removesuffix(".md") not in question.lower())
        return {"results": [{"file": name, "text": index[name]} for name in ranked[:5]]}

    class App(Endpoints):
        def reply(self, _, question):
            super().reply(search, question)

    with ThreadingHTTPServer(("127.0.0.1", 0), App) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def suite(index, origin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()
    for name, text in index.items():
        (tmp_path / "docs" / name).write_text(text)
    command("init", "--api", f"{origin}/search", "--question", "When does the theatre open?")
    command("gold", "generate", "docs", "--count", "6")
    return tmp_path


def test_the_first_steps_end_red_when_a_document_leaves_the_index(suite, index):
    first = command("run", status=2)
    assert "there is no baseline yet" in first
    assert "baseline update" in first and "--by" not in first
    command("baseline", "update")
    command("run")
    del index["museum.md"]

    command("run", status=1)
    queries = json.loads((suite / "recall-results/run.json").read_bytes())["queries"]
    assert [each["missing"][0]["document"] for each in queries if each["status"] == "fail"] == ["museum.md"]


def test_the_baseline_job_records_an_approved_loss_of_a_noisy_app(suite, index):
    def baseline_job(**env):
        for step in steps_of("recall-baseline"):
            if step.get("run", "").startswith("recallwright "):
                command(*words_of(step["run"], env))

    config, baseline = suite / "playwright.config.json", suite / "goldsets/baseline.json"
    settings = json.loads(config.read_bytes())
    settings["gate"]["noisy"] = True
    config.write_text(json.dumps(settings))
    command("run", "--repeat", "10", status=2)
    command("baseline", "update", "--by", "Ana", "--reason", "rates at adoption")
    rates = baseline.read_bytes()

    baseline_job()
    assert baseline.read_bytes() == rates

    del index["museum.md"]
    command("run", status=1)
    baseline_job(BY="Ben", REASON="pull request 7")
    command("run")

    del index["ferry.md"]
    command("run", status=1)
