"""A real LangChain app under OpenInference is gated with no capture settings but `traces`."""

import shlex
import sys

import pytest

from recallwright.askers.traces.receiving import receiving
from recallwright.config.loading import build_config, overlay
from recallwright.core.hits import Hit, Usage
from tests.askers.traces.traced_app import RANKINGS, SERVER, gold_set, rankings_in, traced_app
from tests.live.frameworks import free_port
from tests.project import UNNEEDED_PLUGINS

SETTLES = {"capture": {"settle": 300}}
"""Spares a test the wait for a service that has yet to report."""
QUESTIONS = list(RANKINGS)[:3]
BEST_HITS = [f"{RANKINGS[question][0]}#1" for question in QUESTIONS]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    with traced_app(tmp_path_factory.mktemp("app")) as config:
        yield config


def write_suite(project, config):
    project.write("playwright.config.json", config)
    project.write("gold.json", gold_set())


@pytest.fixture
def page_of(config, drive_config, tmp_path, request):
    def start(changes):
        data = overlay(overlay(config, SETTLES), changes)
        receiver = receiving(build_config(data, tmp_path / "playwright.config.json"))
        receiver.__enter__()
        request.addfinalizer(lambda: receiver.__exit__(None, None, None))
        return drive_config(data, lanes=2)

    return start


@pytest.mark.usefixtures("shared_browser")
def test_twenty_questions_through_the_page(project, config):
    write_suite(project, config | {"lanes": 2})
    project.here("run")
    assert rankings_in(project.result) == RANKINGS


def test_two_workers_share_one_receiver_with_an_app_that_ignores_the_header(project, config):
    write_suite(project, overlay(config, {"api": {"url": "/chat?deaf"}} | SETTLES))
    done = project.run("--via", "api", "--repeat", "2", "--", "-n", "2", *UNNEEDED_PLUGINS)
    assert done.returncode == 0, done.output
    assert rankings_in(project.result) == RANKINGS


def test_ask_starts_an_app_that_is_told_nothing_of_the_receiver(project):
    port = free_port()
    config = {
        "use": {"baseURL": f"http://127.0.0.1:{port}"},
        "webServer": {"command": shlex.join([sys.executable, str(SERVER.with_name("small.py")), str(port)])},
        "api": {"url": "/chat", "body": {"question": "{{query}}"}},
        "capture": {"traces": {"listen": f"127.0.0.1:{free_port()}"}},
        "goldsets": ["gold.json"],
    }
    write_suite(project, overlay(config, SETTLES))
    assert "All about backups." in project.here("ask", "What about backups?")


def test_another_origin_gets_the_header_and_its_cors_still_holds(config, page_of):
    other = config["use"]["baseURL"].replace("127.0.0.1", "localhost")
    driver = page_of({"chat": {"path": f"/?api={other}"}, "capture": {"traces": {"origins": [other]}}})
    retrieval = driver.ask("What about seats?")
    assert retrieval.hits[0] == Hit("seats#1", "seats.md", "All about seats.", page=2)
    assert retrieval.usage == Usage(searches=1, tokens=110, input_tokens=100, cached_tokens=60)
    assert "traceparent" in driver.page.requests()[-1].headers
    assert driver.page.inner_text("#answer") == "An answer."


def test_an_origin_that_is_not_named_gets_no_header(config, page_of):
    driver = page_of({"chat": {"path": f"/?api={config['use']['baseURL'].replace('127.0.0.1', 'localhost')}"}})
    assert driver.ask("Nothing that it knows?").hits == ()
    assert "traceparent" not in driver.page.requests()[-1].headers


def test_a_socket(page_of):
    assert page_of({"chat": {"path": "/?socket"}, "capture": {"settle": 700}}).ask_all(QUESTIONS) == BEST_HITS
