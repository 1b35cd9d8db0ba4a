"""A run judges the app and the queries that the user named, and touches no file of theirs."""

import pytest

from recallwright.core.hits import Hit
from recallwright.plugin.expect import expect_retrieval
from tests.gating import got
from tests.project import DIRECT, ROOT
from tests.stub.app import best_hit, gold_for


@pytest.fixture
def project(project):
    project.configure_without_page()
    return project


def test_last_failed_asks_what_failed_and_passes_once_that_is_mended(project, stub):
    project.write("test-results/mine.txt", "from my own Playwright tests")
    odd = {"id": "größe\\退款", "query": "question 4", "mustRetrieve": [best_hit("question 4")]}
    project.gold([*gold_for(4), odd])
    stub.hits = lambda body: stub.usual_hits(body)[body["query"] in ("question 1", "question 4") :]
    project.here("run", status=1)
    stub.hits = stub.usual_hits
    done = project.run("--", "--lf")
    assert (done.returncode, project.statuses) == (0, {"q001": "pass", odd["id"]: "pass"}), done.output
    assert (project.folder / "test-results/mine.txt").exists()


@pytest.mark.parametrize("options", ["-k q001", "--recall-query q001"])
def test_the_environment_cannot_shrink_a_run(project, options):
    done = project.run(env={"PYTEST_ADDOPTS": options})
    assert done.returncode == 2
    assert "in PYTEST_ADDOPTS or addopts left out part of the gate" in done.output


@pytest.mark.parametrize("others", ["e2e", "unrelated"])
def test_a_skipped_gold_module_fails_plain_pytest(project, others):
    project.write("recall-results/run.json", {"verdict": "pass"})
    project.write(
        "e2e/test_recall.py",
        "import pytest\npytest.importorskip('absent')\n" + (ROOT / "e2e/test_recall.py").read_text(),
    )
    project.write("e2e/test_other.py", f"def test_other({'index_contract' * (others == 'e2e')}): pass")
    done = project.command("e2e", module="pytest")
    assert (done.returncode, project.result["verdict"]) == (1, "error")
    assert "e2e/test_recall.py was skipped" in done.output


@pytest.mark.parametrize("profile", [(), ("--profile", "staging")])
def test_a_base_url_that_was_not_typed_gives_way_to_a_web_server_or_a_profile(project, stub, free_port, profile):
    elsewhere = {"use": {"baseURL": f"http://127.0.0.1:{free_port}"}}
    staging = {"staging": elsewhere | {"webServer": None}}
    project.configure(api=DIRECT, chat=None, webServer={"command": "exit 1"}, profiles=staging, **elsewhere)
    done = project.run(*profile, env={"PYTEST_BASE_URL": stub.url})
    assert (done.returncode, stub.asked) == (2, []), done.output


def test_a_second_browser_is_refused(project):
    done = project.run("--", "--browser", "chromium", "--browser", "firefox")
    assert (done.returncode, "Give --browser once" in done.output) == (2, True)


def test_to_include_checks_the_labels_and_nothing_else():
    retrieval = got([Hit("a")], answer="Yes", citations=())
    expect_retrieval(retrieval).to_include("a")
    with pytest.raises(AssertionError, match="missing b"):
        expect_retrieval(retrieval).to_include("b")
