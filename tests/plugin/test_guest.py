from tests.project import DIRECT
from tests.stub.app import best_hit, gold_for

UNRELATED = """
import sys
import pytest

@pytest.fixture
def chat():
    return "mine"

@pytest.mark.parametrize("gold_query", [1])
def test_unrelated(chat, gold_query):
    loaded = {name for name in sys.modules if name.startswith(("recallwright", "pydantic"))}
    assert loaded == {"recallwright", "recallwright.plugin", "recallwright.plugin.hooks"}
"""

OWN_TESTS = f"""
import pytest
from playwright.sync_api import expect
from recallwright import expect_retrieval

def test_follow_up(chat):
    chat.ask("first question")
    retrieval = chat.ask("second question")
    expect_retrieval(retrieval).to_include("{best_hit("second question")}", k=1)
    expect(chat.locator(".answer")).to_have_count(2)
    with pytest.raises(AssertionError, match="missing absent"):
        expect_retrieval(retrieval).to_include("absent")
"""

PAGE_OBJECT = """
from recallwright import ChatPanel

class Shouting(ChatPanel):
    def submit(self, text):
        self.page.locator("#rich").fill(text.upper())
        self.page.locator("#send").click()
"""


def test_an_unrelated_test_wakes_nothing(project, stub):
    project.write("test_unrelated.py", UNRELATED)
    # Other installed plugins may import pydantic themselves.
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "-p recallwright -p playwright"}
    done = project.pytest("test_unrelated.py", "-q", "-p", "no:cacheprovider", env=alone, fresh=True)
    assert (done.returncode, "recallwright" in done.output.lower()) == (0, False), done.output
    assert not (project.folder / "recall-results").exists()


def test_collecting_names_each_query_and_starts_nothing(project):
    project.configure(webServer={"command": "touch started", "url": "http://127.0.0.1:1"})
    done = project.pytest("--collect-only", "-q")
    assert "test_gold_documents_are_retrieved[q005]" in done.output
    assert not {"started", "recall-results"} & {path.name for path in project.folder.iterdir()}


def test_last_failed_asks_only_what_failed_and_tracing_works(project, stub):
    project.configure(evidence={"queries": 0}, api=DIRECT)
    stub.hits = lambda body: stub.usual_hits(body)[body["query"] == "question 4" :]
    done = project.pytest("--recall-via", "api")
    assert (done.returncode, "1 failed, 6 passed" in done.output) == (1, True), done.output
    stub.asked.clear()
    assert project.pytest("--lf", "--tracing", "on").returncode == 1
    assert (stub.queries, project.result["scope"]) == (["question 4"], "subset")
    assert len(list(project.folder.glob("test-results/*q004*/trace.zip"))) == 1


def test_a_skipped_query_is_not_asked_and_leaves_the_run_incomplete(project, stub):
    project.configure_without_page()
    project.write(
        "conftest.py",
        "import pytest\n"
        "def pytest_collection_modifyitems(items):\n"
        "    next(item for item in items if 'q003' in item.name).add_marker(pytest.mark.skip)\n",
    )
    done = project.pytest()
    assert (done.returncode, project.result["verdict"], len(stub.asked)) == (1, "error", 5)
    assert "no result for q003" in done.output


def test_tests_of_your_own_use_the_chat_and_count_towards_the_verdict(project, stub):
    project.write("e2e/test_own.py", OWN_TESTS)
    done = project.pytest("e2e/test_own.py")
    assert (done.returncode, stub.asked[-1]["history"]) == (0, ["first question"]), done.output
    assert not (project.folder / "recall-results").exists()

    project.write("e2e/test_own.py", "def test_mine(page):\n    assert page.url == 'elsewhere\\n' * 30, 'wrong page'\n")
    project.configure_without_page(testDir="e2e")
    done = project.run()
    assert (done.returncode, set(project.statuses.values())) == (1, {"pass"})
    assert "test_mine[chromium] failed" in done.output
    assert "AssertionError: wrong page" in done.output
    assert "assert 'about:blank' ==" in (project.folder / "recall-results/summary.md").read_text()


def test_your_page_object_replaces_ours_everywhere(project, stub):
    project.write("pages/own.py", PAGE_OBJECT)
    project.configure(chat={"pageObject": "pages.own:Shouting"})
    project.gold([query | {"mustRetrieve": [best_hit(query["query"].upper())]} for query in gold_for(2)])
    assert project.run("--lanes", 1).returncode == 0
    assert best_hit("BY HAND") in project.command("ask", "by hand").output
