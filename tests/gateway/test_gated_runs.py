"""Whole runs through the gateway, with the hits from the prompts or from the app's replies."""

import json
import shlex
import sys
from contextlib import chdir

import pytest

from recallwright.config.loading import overlay
from tests.conftest import LOOPBACK_ONLY, ROOT
from tests.gateway.answer_only_app import App, serving
from tests.gateway.model_api import KEY, vector
from tests.gating import command
from tests.live.frameworks import free_port
from tests.project import UNNEEDED_PLUGINS

DOCUMENTS = {
    "refunds": "Refunds reach your bank within sixty days, once the invoice is cancelled by an owner.",
    "backups": "Backups happen nightly, and every snapshot stays in another region for five weeks.",
    "seats": "Seats cost nine euros monthly, and colleagues receive their invitation by email.",
}
QUESTIONS = {
    "refunds": "When do refunds reach my bank?",
    "backups": "Do backups happen nightly?",
    "seats": "Do seats cost euros?",
}
FROM_REPLIES = {"capture": {"prompts": None}, "api": {"url": "/chat?sources"}}


class Suite:
    def __init__(self, folder, upstream, app, url):
        self.folder, self.upstream, self.app = folder, upstream, app
        (folder / "docs").mkdir()
        for name, text in DOCUMENTS.items():
            (folder / f"docs/{name}.md").write_text(text)
        self.label(lambda name: {"document": name, "quote": DOCUMENTS[name][:30]})
        self.config = {
            "use": {"baseURL": url, "launchOptions": {"args": LOOPBACK_ONLY}},
            "api": {"url": "/chat", "body": {"query": "{{query}}"}},
            "models": {"listen": app.base_url.split("/")[2], "upstream": upstream.url, "cache": ".recall-cache"},
            "capture": {"prompts": {"source": "docs"}, "settle": 0},
            "goldsets": ["gold.json"],
        }
        self.configure({})

    def label(self, label_of, **more):
        queries = [{"id": name, "query": text, "mustRetrieve": [label_of(name)]} for name, text in QUESTIONS.items()]
        (self.folder / "gold.json").write_text(json.dumps({"queries": [each | more for each in queries]}))

    def configure(self, changes):
        self.config = overlay(self.config, changes)
        (self.folder / "playwright.config.json").write_text(json.dumps(self.config))

    def command(self, *args, status=0):
        self.upstream.calls.clear()
        with chdir(self.folder):
            return command(*args, status=status)

    def run(self, *flags, status=0):
        return self.command("run", *flags, status=status)

    @property
    def result(self):
        return json.loads((self.folder / "recall-results/run.json").read_bytes())

    @property
    def best_hits(self):
        return {each["id"]: each["hits"][0]["document"] for each in self.result["queries"]}

    @property
    def paid_for(self):
        return sorted(path.rpartition("/")[2] for path, _, _ in self.upstream.calls)


@pytest.fixture
def suite(tmp_path, upstream):
    app = App(f"http://127.0.0.1:{free_port()}/v1", dict(DOCUMENTS))
    with serving(app) as url:
        yield Suite(tmp_path, upstream, app, url)


@pytest.fixture
def replying(suite):
    suite.configure(FROM_REPLIES)
    suite.label(str)
    return suite


def test_a_second_run_is_free_and_a_lost_document_pays_for_its_prompt(suite):
    suite.run()
    assert suite.paid_for == ["completions"] * 3 + ["embeddings"] * 3
    suite.run()
    assert suite.paid_for == []
    for report in ("summary.md", "report.html", "junit.xml"):
        text = (suite.folder / "recall-results" / report).read_text()
        assert "0 model calls and 0 tokens sent upstream; 6 calls and 345 tokens saved" in text
    del suite.app.documents["backups"]
    assert "1 model call and 110 tokens sent upstream" in suite.run(status=1)
    assert [each["id"] for each in suite.result["queries"] if each["status"] == "fail"] == ["backups"]


@pytest.mark.parametrize("habits", [{"passes_header": True, "quotes_question": False}, {"quotes_question": False}])
def test_each_question_gets_its_own_prompt_without_its_text(suite, habits):
    vars(suite.app).update(habits)
    suite.run("--lanes", "3")
    assert suite.best_hits == {name: name for name in QUESTIONS}


def test_hits_are_named_as_the_gold_set_names_documents(suite):
    suite.label("docs/{}.md".format)
    suite.run()
    assert suite.best_hits["seats"] == "docs/seats.md"


def test_a_passage_outside_a_personas_scope_is_a_leak(suite):
    suite.configure({"personas": {"guest": {"scope": {"documents": ["refunds", "seats"]}}}})
    assert "outside the scope of guest" in suite.run(status=1)


def test_an_app_that_passes_the_gateway_by_is_an_error(suite):
    suite.app.base_url = suite.upstream.url
    suite.configure({"timeout": 700})
    assert "no prompt reached the gateway" in suite.run(status=2)


def test_a_missing_source_is_named(suite):
    suite.configure({"capture": {"prompts": {"source": "manual"}}})
    assert "capture.prompts.source: manual does not exist" in suite.run(status=2)


def test_a_document_that_cannot_be_read_is_an_error_until_it_is_excluded(suite):
    (suite.folder / "docs/other.md").write_bytes(b"\x81\x8d\x00\xff")
    assert "Skipped other.md" in suite.run(status=2)
    suite.configure({"audit": {"source": {"path": "docs", "exclude": ["other.md"]}}})
    suite.run()


def test_an_app_that_goes_on_without_its_model_is_not_called_worse(replying):
    replying.app.key, replying.app.survives_errors = "none", True
    assert "3 model calls got no reply" in replying.run(status=2)


@pytest.mark.parametrize("flags", [["--repeat", "2"], ["--smoke"], ["--no-cache"]])
def test_runs_that_look_for_a_change_go_upstream(replying, flags):
    replying.label(str, tags=["smoke"])
    replying.run()
    replying.upstream.embed = lambda text: vector("")
    replying.run(*flags, status=1)
    assert replying.result["models"]["savedCalls"] == 0


def test_probes_go_upstream(replying):
    probes = {"embed": {"url": "/embed", "body": {"query": "{{text}}"}, "vector": "$.vector"}}
    replying.configure({"contract": {"probes": probes}})
    replying.command("contract", "record")
    replying.run()
    replying.upstream.embed = lambda text: vector(text)[::-1]
    assert "the index contract is broken" in replying.run(status=1)


def test_a_question_that_is_asked_again_for_its_rate_goes_upstream_each_time(replying):
    replying.configure({"gate": {"noisy": True, "baseline": "baseline.json"}})
    replying.run("--repeat", "10", status=2)
    replying.command("baseline", "update", "--by", "Test", "--reason", "The first rates")
    del replying.app.documents["backups"]
    for _ in range(2):
        replying.run(status=1)
        embedded = [body["input"][0] for path, body, _ in replying.upstream.calls if path == "/embeddings"]
        assert len(embedded) >= replying.result["models"]["askings"] - len(QUESTIONS) > 0
        assert {each.replace(" \u200b", "") for each in embedded} == {QUESTIONS["backups"]}


@pytest.mark.parametrize(
    ("budget", "status"), [({"calls": 2, "tokens": 115}, 0), ({"calls": 1.9}, 1), ({"tokens": 114}, 1)]
)
def test_the_budget_counts_what_was_saved_too(replying, budget, status):
    replying.run()
    replying.configure({"gate": {"budget": budget}})
    replying.run(status=status)


def test_a_budget_that_cannot_be_counted_is_an_error(replying):
    replying.configure({"gate": {"budget": {"tokens": 1000}}, "models": {"stub": "Question:"}})
    printed = replying.run(status=2)
    assert "gate.budget.tokens is unverified" in printed
    assert "3 calls gave no count of tokens" in printed
    assert "completions" not in replying.paid_for


def test_shards_add_up(replying):
    for number in (1, 2):
        replying.run("--shard", f"{number}/2", "--out", f"shard{number}")
    assert "6 model calls and 345 tokens sent upstream" in replying.command("merge", "shard1", "shard2", "--out", "all")


@pytest.mark.parametrize(("gate", "query"), [({"answers": True}, {}), ({}, {"answerContains": ["answer"]})])
def test_the_stub_is_refused_beside_a_check_of_the_answer(replying, gate, query):
    replying.configure({"gate": gate, "models": {"stub": "."}, "capture": {"answer": {"text": "$.answer"}}})
    replying.label(str, **query)
    assert "models.stub replaces" in replying.run(status=2)


def test_a_fork_without_a_key_gates_a_started_app_through_its_page_on_two_workers(suite, recallwright):
    port = free_port()
    start = shlex.join([sys.executable, "-m", "tests.gateway.answer_only_app", str(port), str(suite.folder / "docs")])
    page = {"api": None, "chat": {"input": "#q"}, "capture": {"settle": None}, "evidence": {"queries": 0}}
    suite.configure({"use": {"baseURL": f"http://127.0.0.1:{port}"}, "webServer": {"command": start, "cwd": str(ROOT)}})
    assert recallwright("run", cwd=suite.folder, env={"OPENAI_API_KEY": KEY}).returncode == 0
    suite.configure(page)
    suite.upstream.calls.clear()
    done = recallwright("run", "--", "-n", "2", *UNNEEDED_PLUGINS, cwd=suite.folder, env={"OPENAI_API_KEY": ""})
    assert done.returncode == 0, done.output
    assert suite.best_hits == {name: name for name in QUESTIONS}
    assert suite.paid_for == []
    assert suite.result["models"]["askingCalls"] == 2 * suite.result["models"]["askings"]


def test_init_offers_the_prompts_and_writes_a_suite_that_reads_them(suite):
    new, url = suite.folder / "new", suite.config["use"]["baseURL"] + "/chat"
    new.mkdir()
    suite.app.has_no_home = True
    (new / "init.config.json").write_text(json.dumps({"models": {"listen": suite.config["models"]["listen"]}}))
    init = ["init", "new", "--api", url, "--question", QUESTIONS["seats"]]
    assert "--upstream URL" in suite.command(*init, "--prompts", "docs", status=2)
    assert "in the app's prompts" in suite.command(*init, "--prompts", "docs", "--upstream", suite.upstream.url)
    config = json.loads((new / "playwright.config.json").read_text())
    assert (config["capture"], config["models"]["cache"]) == ({"prompts": {"source": "../docs"}}, ".recall-cache")
    assert "1. seats#" in suite.command("ask", QUESTIONS["seats"], "--config", "new/playwright.config.json")
    suite.app.base_url = suite.upstream.url
    assert "--prompts YOUR_DOCUMENTS" in suite.command("init", "other", *init[2:], status=2)
