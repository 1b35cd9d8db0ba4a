"""The repository's own suite, through the browser, against the healthy and the broken reference app."""

import json
import re
from pathlib import Path

import pytest

from recallwright.config.loading import load_config
from recallwright.core.question import Job, Question
from tests.acceptance.conftest import QUERIES
from tests.askers.conftest import Driver
from tests.gating import command

ROOT = Path(__file__).parents[2]
OWN_TEST = """
from playwright.sync_api import expect

def test_the_answer_shows_its_sources(chat):
    retrieval = chat.ask("What is the refund window for enterprise plans?")
    expect(chat.citations.first).to_contain_text(retrieval.hits[0].id)
"""


def failing_checks(run):
    return {each["check"] for each in run["findings"] if each["level"] in ("fail", "error")}


@pytest.fixture(scope="module")
def healthy(start_reference):
    return start_reference()


def test_the_healthy_app_is_green_with_its_known_misses(gate, healthy):
    done = gate(healthy, "--profile", "probes", "--lanes", "2")
    assert done.returncode == 0, done.output
    assert [each["status"] for each in done.run["queries"]].count("known-miss") == 6
    assert {check["status"] for check in done.run["contract"]} == {"match"}
    assert done.run["replays"]
    assert done.run["comparison"]["recall"]["before"] == done.run["metrics"]["recall"]


def test_the_suites_page_object_gets_the_same_hits_at_one_lane_and_at_sixteen(browser, healthy):
    config = load_config(ROOT / "playwright.config.json", base_url=healthy)
    sample = [*QUERIES[:10], *(each for each in QUERIES[10:] if each.get("history"))][:12]
    jobs = [Job(each["id"], Question(each["query"], tuple(each.get("history", ())))) for each in sample]

    def hits(lanes):
        pool = Driver(config, browser, lanes=lanes).pool
        for job in jobs:
            pool.prefetch(job)
        try:
            return [[hit.id for hit in pool.get(job).hits] for job in jobs], len(browser.contexts)
        finally:
            pool.restart()

    (alone, _), (together, pages) = hits(1), hits(16)
    assert all(alone)
    assert together == alone
    assert pages > 8


def test_the_documented_tests_and_the_suites_page_object_work(recallwright, healthy, tmp_path):
    (tmp_path / "test_own.py").write_text(OWN_TEST)
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text())
    (tmp_path / "test_documented.py").write_text("\n".join(examples))
    flags = [
        "--recall-config",
        ROOT / "playwright.config.json",
        "--base-url",
        healthy,
        "--recall-query=enterprise-refund",
    ]
    done = recallwright(*flags, cwd=tmp_path, module="pytest")
    assert (done.returncode, "3 passed" in done.output) == (0, True), done.output


def check_blocked(printed, run, *messages):
    assert failing_checks(run) == {"contract"}
    assert [message for message in messages if message not in printed] == []
    assert {each["status"] for each in run["queries"]} == {"blocked"}


def test_the_contract_stops_the_run(gate_here, start_reference):
    printed, run = gate_here(start_reference("--fault", "dot-product,truncate-dimensions"), {}, status=1)
    check_blocked(printed, run, "distance: expected cosine, actual dot", "dimensions: expected 384, actual 64")


def test_a_probe_stops_the_run(gate, start_reference):
    done = gate(start_reference("--fault", "encoder-swap"), "--profile", "probes")
    assert done.returncode == 1, done.output
    check_blocked(done.output, done.run, "expected cosine 0.95 or more with the recorded vector")


@pytest.mark.usefixtures("shared_browser")
@pytest.mark.parametrize("fault", ["rechunk", "encoder-swap"])
def test_recall_is_red_while_the_answers_cite_retrieved_chunks(gate_here, start_reference, fault):
    """The page answers a few of the failed queries. tests/demo checks the citations of all the others."""
    url = start_reference("--fault", fault)
    _, whole = gate_here(url, {"lanes": 1}, status=1)
    assert {"queries", "mean"} <= failing_checks(whole)
    lost = [f"--query={each['id']}" for each in whole["queries"] if each["status"] == "fail" and each["hits"]][:5]
    _, answered = gate_here(url, {"lanes": 1}, "--profile=answers", *lost, status=1)
    assert [each["status"] for each in answered["queries"]] == ["fail"] * 5
    for each in answered["queries"]:
        assert each["citations"]
        assert set(each["citations"]) <= {hit["id"] for hit in each["hits"]}


def test_the_mean_rises_while_one_tenant_falls_and_the_gate_is_red(gate_here, start_reference, tmp_path):
    # With no floors, only the means can fail.
    kept = ("id", "query", "history", "mustRetrieve", "k", "persona", "tags")
    gold = [{key: each[key] for key in kept if key in each} for each in QUERIES if "mustRetrieve" in each]
    (tmp_path / "gold.json").write_text(json.dumps({"floor": 0, "queries": gold}))
    changes = {"gate": {"baseline": "baseline.json", "retrievers": None, "abstention": None}, "goldsets": ["gold.json"]}

    gate_here(start_reference("--fault", "encoder-swap"), changes, status=2)
    command("baseline", "update", tmp_path / "results", "--config", tmp_path / "playwright.config.json")
    printed, run = gate_here(start_reference("--fault", "strict-filter"), changes, status=1)
    assert run["comparison"]["recall"]["after"] > run["comparison"]["recall"]["before"]
    assert "recall in persona:acme fell" in printed
