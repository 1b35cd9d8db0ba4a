import os
import signal
import socket
import time
from contextlib import closing, nullcontext

import pytest
from aiohttp import web

from recallwright.app.web_server import AppThatGivesWay, running_app
from recallwright.config.loading import build_config
from recallwright.core.errors import RecallwrightError
from tests.app.conftest import is_listening
from tests.processes import forked
from tests.stub.app import StubApp, config_for


def test_an_app_that_dies_shows_its_log(project, free_port):
    server = {"command": "echo the index is missing; exit 3"}
    project.configure(use={"baseURL": f"http://127.0.0.1:{free_port}"}, webServer=server)
    assert "exited with status 3. Its log ends: the index is missing" in project.here("run", status=2)


def test_something_else_on_the_port_is_not_taken_for_this_build(project, stub):
    project.configure(webServer={"command": "exit 1"})
    assert "something already answers" in project.here("run", status=2)
    assert stub.asked == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_stops_the_app_and_leaves_an_incomplete_run(project, stub, files_server, free_port, number):
    stub.holds = lambda query: query == "question 3"
    server = {"command": f"({files_server}); true", "url": f"http://127.0.0.1:{free_port}"}
    project.configure(webServer=server, lanes=1, timeout=120_000)
    with forked("recallwright", ["run"], project.folder, dict(os.environ)) as (process, *_):
        while "question 3" not in stub.queries:
            assert process.is_alive()
            time.sleep(0.05)
        assert is_listening(free_port)
        os.kill(process.pid, number)
        process.join(60)
        assert process.exitcode == 130
    assert (project.result["verdict"], project.result["complete"]) == ("error", False)
    assert project.statuses["q000"] == "pass"
    assert not is_listening(free_port)


@pytest.fixture
def config_with(tmp_path, free_port):
    def make(command, base_url=f"http://127.0.0.1:{free_port}", **server):
        data = config_for(StubApp(), use={"baseURL": base_url}, webServer={"command": command, **server})
        return build_config(data, tmp_path / "playwright.config.json")

    return make


def refusal_of(config):
    with pytest.raises(RecallwrightError) as raised, running_app(config):
        pass
    return str(raised.value)


def test_an_old_server_that_is_slow_to_answer_is_not_taken_for_this_build(config_with, free_port):
    with socket.create_server(("127.0.0.1", free_port)):
        assert "something already answers" in refusal_of(config_with("sleep 60"))


def test_an_old_server_that_is_still_warming_up_is_not_taken_for_this_build(config_with, stub):
    stub.reply = lambda body: web.Response(status=503)
    assert "something already answers" in refusal_of(config_with("sleep 60", f"{stub.url}/api/retrieve?query=a"))


def test_a_404_at_the_url_is_not_up(config_with, stub):
    config = config_with("sleep 60", url=f"{stub.url}/missing", reuseExistingServer=True, timeout=200)
    assert "still answered HTTP 404" in refusal_of(config)


def test_an_app_need_not_have_a_page_at_its_base_url(config_with, stub):
    with running_app(config_with("exit 1", f"{stub.url}/missing", reuseExistingServer=True)) as server:
        assert server.process is None


def test_the_log_loses_the_credentials_that_the_server_was_given(config_with, monkeypatch):
    monkeypatch.setenv("PEM", "-----BEGIN-----\nsecond-line-of-key\n-----END-----")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-inherited")
    monkeypatch.setenv("DATABASE_URL", "postgres://app:in-the-url@db/app")
    command = 'echo "$CERT" $OPENAI_API_KEY $MY_TOKEN $DATABASE_URL; exit 1'
    message = refusal_of(config_with(command, env={"CERT": "${PEM}", "MY_TOKEN": "written-out"}))
    assert message.endswith("[redacted] [redacted] [redacted] postgres://app:[redacted]@db/app")


def test_the_app_ends_even_if_the_run_is_killed(project, files_server, free_port):
    use, ready = {"baseURL": f"http://127.0.0.1:{free_port}"}, {"url": "/never"}
    project.configure(use=use, ready=ready, webServer={"command": files_server})
    with forked("recallwright", ["ask", "a"], project.folder, dict(os.environ)) as (process, *_):
        while not is_listening(free_port):
            assert process.is_alive()
            time.sleep(0.05)
        process.kill()
    deadline = time.monotonic() + 15
    while is_listening(free_port):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_run_starts_its_own_app_while_the_labelling_page_is_open(config_with, files_server, free_port, tmp_path):
    config = config_with(files_server)
    with closing(AppThatGivesWay(config, nullcontext)) as page:
        page.start()
        with running_app(config) as server:
            page.start()
            assert server.exit_message() is None
            assert (tmp_path / "starts").read_text().count("x") == 2
        page.start()
        assert is_listening(free_port)
    assert not is_listening(free_port)
