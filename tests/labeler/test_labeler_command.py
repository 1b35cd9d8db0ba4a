"""`recallwright gold label` as a process, asking the reference app through a real browser."""

import json
import os
import re
import shlex
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from recallwright.cli.main import app
from recallwright.core.errors import RecallwrightError
from recallwright.goldsets.file import load_queries
from tests.gating import command
from tests.processes import forked

IN_ITS_OWN_GROUP = """
import os, runpy
os.setsid()
runpy.run_module("recallwright", run_name="__main__")
"""
QUEUED = {
    "What is the refund window for enterprise plans?": "policy-refund-ent",
    "What does SYNC_4102 mean?": "err-sync-4102",
}
TYPED = {"How do I set up SCIM provisioning?": "admin-scim"}
OFF_TOPIC = "Who won the 1998 World Cup?"


@pytest.fixture
def start_command(suite):
    with ExitStack() as stack:

        def stop(process):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)

        def start(*flags):
            """Gives the process, its link, and a function that gives what it has printed since."""
            (suite.folder / "launcher.py").write_text(IN_ITS_OWN_GROUP)
            args = ["gold", "label", "--no-open", "--by", "qa", *flags]
            process, stdout, stderr = stack.enter_context(forked("launcher", args, suite.folder, dict(os.environ)))
            stack.callback(stop, process)
            while not (link := re.search(r"(?m)^(http://127.0.0.1:.*)\n", stdout.read_text())):
                assert process.is_alive(), stdout.read_text() + stderr.read_text()
                time.sleep(0.02)
            return process, link[1], lambda: stdout.read_text()[link.end() :] + stderr.read_text()

        yield start


def gate(status):
    command("run", "--lanes", "1", status=status)
    return json.loads(Path("recall-results/run.json").read_bytes())


@pytest.mark.usefixtures("shared_browser")
def test_queries_are_labelled_by_keyboard_frozen_and_gated_on(suite, start_command, labeller):
    suite.write(queue=[{"query": question} for question in QUEUED])
    _, link, _ = start_command()
    page = labeller.open(link)

    def go_to(document):
        labeller.press(str(page.locator(".hit h3").all_text_contents().index(document) + 1))

    for document in QUEUED.values():
        go_to(document)
        labeller.press("q", "m", "n")
    for question, document in TYPED.items():
        labeller.press("Escape")
        labeller.enter("/", question)
        go_to(document)
        labeller.press("m")
        labeller.enter("t", "smoke")
    labeller.enter("/", OFF_TOPIC)
    labeller.press("o", "Shift+F", "Enter")
    expect(page.locator("#progress-text")).to_have_text("4 of 4 labelled · all frozen")

    queries = load_queries([suite.gold])
    assert all(query.frozen and query.labelled.by == "qa" for query in queries)
    labelled = {query.query: [label.document for label in query.must_retrieve] for query in queries}
    assert labelled == {question: [document] for question, document in (QUEUED | TYPED).items()} | {OFF_TOPIC: []}
    assert [query["status"] for query in gate(status=0)["queries"]] == ["pass"] * 4

    labeller.press("p")
    labeller.enter("f", "reseller")
    labeller.press("m", "Shift+F", "Enter")
    expect(page.locator("#notice")).to_contain_text("4 queries are frozen")
    missing = [label for query in gate(status=1)["queries"] for label in query["missing"]]
    assert missing == [{"document": "policy-refund-reseller"}]

    _, link, _ = start_command("--run", "recall-results")
    labeller.open(link)
    expect(page.locator("h1")).to_have_text("How do I set up SCIM provisioning?")
    expect(page.locator(".hit .text").first).to_contain_text("SCIM")
    labeller.press("l")
    expect(page.locator("#review-title")).to_have_text("Reviewed. These hits now pass.")


def test_a_kill_amid_saves_loses_nothing_that_was_confirmed(suite, start_command, connect):
    suite.write(*({"id": f"q{number}", "query": f"{number}?", "mustRetrieve": ["a"]} for number in range(500)))
    process, link, _ = start_command()
    api = connect(link)
    view = api.post("look", json={"id": "q7"}).json()["view"]
    confirmed, under_way = [], threading.Event()

    def kill_when_a_save_begins():
        under_way.wait()
        while not any(suite.gold.parent.glob(".*.tmp")) and len(confirmed) < 100:
            pass
        os.killpg(process.pid, signal.SIGKILL)

    threading.Thread(target=kill_when_a_save_begins, daemon=True).start()
    with pytest.raises(httpx.TransportError):
        while True:
            action = {"type": "mark", "grade": "should", "hit": {"id": f"doc-{len(confirmed)}"}}
            view = api.post("edit", json={"id": "q7", "revision": view["revision"], "action": action}).json()["view"]
            confirmed.append(action["hit"]["id"])
            if len(confirmed) == 3:
                under_way.set()

    queries = load_queries([suite.gold])
    assert len(queries) == 500
    assert list(queries[7].should_retrieve) in (confirmed, [*confirmed, f"doc-{len(confirmed)}"])
    # The dead process must not hold the file's lock.
    assert CliRunner().invoke(app, ["gold", "freeze", str(suite.gold)]).exit_code == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_stopping_takes_the_web_server_and_the_browser_along(suite, start_command, connect, stop):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (suite.folder / "chunks.json").write_text('{"chunks": [{"id": "a"}]}')
    (suite.folder / "index.html").write_text("<input onchange=\"fetch('chunks.json')\">")
    suite.configure(
        use={"baseURL": f"http://127.0.0.1:{port}"},
        webServer={"command": shlex.join([sys.executable, "-S", "-m", "http.server", "-b", "127.0.0.1", str(port)])},
        chat={"input": "input"},
        capture={"url": "**/chunks.json"},
    )
    process, link, printed = start_command()
    assert connect(link).post("ask", json={"query": "Why?", "k": 5}).json()["hits"][0]["id"] == "a"
    started = psutil.Process(process.pid).children(recursive=True)
    assert len(started) > 2
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    process.join(60)
    assert process.exitcode == 130
    assert [each for each in psutil.wait_procs(started, 20)[1] if each.status() != psutil.STATUS_ZOMBIE] == []
    assert printed().strip() == ""


def test_what_cannot_be_opened_is_explained(suite):
    def refusal(*flags):
        error = CliRunner().invoke(app, ["gold", "label", "--no-open", "--by", "qa", *flags]).exception
        assert isinstance(error, RecallwrightError)
        return str(error)

    assert "nowhere does not exist" in refusal("--run", "nowhere")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in refusal("--port", str(taken.getsockname()[1]))
    suite.write({"id": "q", "query": "Why?", "mustRetreive": ["a"]})
    assert "mustRetrieve" in refusal()
