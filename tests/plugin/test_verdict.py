"""pytest gives the verdict that the command gives, whatever the order and the number of workers."""

from xml.etree import ElementTree

import pytest

from tests.stub.app import gold_for

# It stands for an asker that hears of a second search after it has handed over the first.
LATE = """
from recallwright.askers.api import ApiAsker
from recallwright.core.hits import Hit, Retrieval

get, heard = ApiAsker.get, []

def get_and_listen(self, job):
    right, wrong = get(self, job), Retrieval(hits=(Hit("other"),))
    if job.name not in {breaks} + {mends}:
        return right
    first, second = (right, wrong) if job.name in {breaks} else (wrong, right)
    heard.append((job, second))
    return first

ApiAsker.get = get_and_listen
ApiAsker.late = lambda self: [heard.pop() for _ in list(heard)]
"""


def test_the_verdict_is_the_same_from_every_entry_point(project, stub):
    """Only the mean fails here, so no single test does."""
    project.configure_without_page(gate={"baseline": "baseline.json"})
    project.gold(gold_for(12, floor=0, mustRetrieve=["filler-3"]))
    project.here("run", status=2)
    project.here("baseline", "update")
    other = {"id": "other", "documentId": "other"}
    lost = "question 3", "filler-3"
    stub.hits = lambda body: [
        hit | other if (body["query"], hit["id"]) == lost else hit for hit in stub.usual_hits(body)
    ]
    outcomes = []
    for start in (project.run, lambda: project.pytest("--junitxml=all.xml"), lambda: project.pytest("-n", "2")):
        stub.asked.clear()
        done, run = start(), project.result
        assert (done.returncode, len(stub.asked)) == (1, 12), done.output
        assert "mean recall fell by 8.33 points" in done.output
        outcomes.append((run["verdict"], run["metrics"]["recall"], run["findings"], project.statuses))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    [failure] = ElementTree.parse(project.folder / "all.xml").iter("failure")
    assert "mean recall fell" in failure.text


@pytest.mark.parametrize("args", [("-n", "2"), ("-k", "q002"), ("--random-order", "--random-order-seed=1")])
def test_a_broken_contract_stops_every_query(project, stub, args):
    project.configure_without_page()
    stub.meta["dimensions"] = 256
    done = project.pytest(*args)
    assert done.returncode == 1
    assert "dimensions: expected 384, actual 256" in done.output
    assert (stub.asked, set(project.statuses.values())) == ([], {"blocked"})


@pytest.mark.parametrize("expression", ["nothing_is_called_this", "index"])
def test_selecting_no_query_never_passes(project, expression):
    done = project.run("--", "-k", expression)
    assert done.returncode == 2
    assert "no gold query was selected" in done.output


def fails_for_a_late_reply(project, *args):
    project.write("conftest.py", LATE.format(breaks=["q000"], mends=[]))
    done = project.pytest("--junitxml=all.xml", *args)
    failed = [name for name, status in project.statuses.items() if status != "pass"]
    assert (done.returncode, failed, project.statuses["q000"]) == (1, ["q000"], "fail"), done.output
    [failure] = ElementTree.parse(project.folder / "all.xml").iter("failure")
    assert "q000" in failure.text


def test_a_late_reply_that_loses_a_label_fails_pytest(project):
    project.configure_without_page()
    fails_for_a_late_reply(project)


def test_workers_that_steal_tests_ask_each_query_once_and_many_at_a_time(project, stub, free_port):
    """Workers are slow to start, so this run also shows that they heed the ini file's base URL and a late reply."""
    project.configure_without_page(use={"baseURL": f"http://127.0.0.1:{free_port}"})
    project.write("pytest.ini", f"[pytest]\nbase_url = {stub.url}\n")
    project.gold(gold_for(16))
    stub.holds = lambda query: stub.most_in_flight < 8
    fails_for_a_late_reply(project, "-n", "2", "--dist", "worksteal", "--recall-lanes", "8")
    assert len(stub.asked) == 16
    assert stub.most_in_flight >= 8


@pytest.mark.parametrize("args", [(), ("-x",)])
def test_no_test_fails_for_hits_that_a_late_reply_replaces(project, args):
    project.configure_without_page()
    project.write("conftest.py", LATE.format(breaks=[], mends=["q000"]))
    done = project.pytest(*args)
    assert (done.returncode, project.result["verdict"]) == (0, "pass"), done.output


def test_a_query_that_was_asked_ahead_of_a_test_that_skipped_does_not_count(project):
    project.configure_without_page()
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_runtest_setup(item):\n    if 'q005' in item.name:\n        pytest.skip()\n",
    )
    done = project.pytest()
    assert (done.returncode, "no result for q005" in done.output) == (1, True), done.output
