import json
import subprocess
import sys

import pytest
from aiohttp import web

from tests.project import DIRECT
from tests.stub.app import best_hit, gold_for


def test_a_healthy_app_passes_from_a_config_and_a_gold_file_alone(project, stub):
    done = project.run()
    assert done.returncode == 0, done.output
    assert (project.result["verdict"], project.result["scope"], project.result["metrics"]["recall"]) == (
        "pass",
        "full",
        1,
    )
    assert sorted(stub.queries) == [f"question {number}" for number in range(6)]
    assert {path.name for path in (project.folder / "recall-results").glob("[!.]*")} == {
        "run.json",
        "report.html",
        "summary.md",
        "junit.xml",
    }


@pytest.mark.usefixtures("shared_browser")
def test_a_miss_names_the_query_the_document_and_its_rank_and_leaves_evidence(project):
    miss = {"id": "refund", "query": "a refund", "mustRetrieve": [best_hit("a refund"), "filler-5"]}
    project.gold([miss, *gold_for(1)])
    printed = project.here("run", status=1)
    assert "refund: recall@5 = 0.50 (1 of 2) < floor 1.00; missing filler-5 (now rank 6)" in printed
    [result, _] = project.result["queries"]
    assert not result.get("unstable")
    assert (project.folder / "recall-results" / result["evidence"]["screenshot"]).read_bytes().startswith(b"\x89PNG")
    assert (project.folder / "recall-results" / result["evidence"]["trace"]).read_bytes().startswith(b"PK")


@pytest.mark.usefixtures("shared_browser")
def test_a_second_asking_that_passes_is_unstable_and_still_red(project, stub):
    project.gold(gold_for(1))
    stub.hits = lambda body: stub.usual_hits(body)[len(stub.asked) == 1 :]
    project.here("run", status=1)
    assert project.result["queries"][0]["unstable"]


@pytest.mark.usefixtures("shared_browser")
def test_each_repeat_asks_the_page_again(project, stub):
    project.configure(gate={"repeat": 3}, evidence={"queries": 0})
    project.gold(gold_for(1))
    project.here("run")
    assert len(stub.asked) == 3


def test_a_broken_contract_stops_every_query(project, stub):
    project.configure_without_page()
    stub.meta["dimensions"] = 256
    assert "dimensions: expected 384, actual 256" in project.here("run", status=1)
    assert (stub.asked, set(project.statuses.values())) == ([], {"blocked"})


def test_hits_from_another_model_than_the_settings_name_break_the_contract(project, stub):
    stub.meta["embeddingModel"] = "newer"
    contract = {"url": "/api/meta", "paths": {"m": "$.embeddingModel"}, "fromHits": {"m": "$.model"}}
    project.configure(contract=contract, api=DIRECT)
    assert "m (in the hits): expected newer, actual mini" in project.here("run", "--via", "api", status=1)


def test_score_probes_see_a_swap_that_keeps_the_ranking(project, stub):
    project.configure_without_page()
    project.here("contract", "record")
    stub.hits = lambda body: [hit | {"score": hit["score"] * 0.8} for hit in stub.usual_hits(body)]
    assert "expected score 1, actual score 0.8" in project.here("run", status=1)


def test_an_absent_contract_is_shown_as_unverified(project):
    project.configure_without_page(contract=None)
    assert "contract is unverified" in project.here("run", "--query", "q001")
    assert project.result["scope"] == "subset"


@pytest.mark.usefixtures("shared_browser")
def test_an_error_is_not_recall_zero(project, stub):
    project.configure(evidence={"queries": 0})
    stub.reply = lambda body: web.Response(status=500) if body["query"] == "question 1" else None
    assert "q001: POST /api/retrieve answered HTTP 500" in project.here("run", "--lanes", 1, status=2)
    assert project.result["metrics"]["recall"] is None
    assert list(project.statuses.values()).count("pass") == 5


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda p, app: p.configure(capture={"hit": "$.x"}),
            "capture.hit is not a setting. Did you mean capture.hits?",
        ),
        (lambda p, app: p.write("gold.json", '{"queries": [}'), "gold.json: line 1, column 14 is not valid JSON"),
        (lambda p, app: p.gold([]), "gold.json has no queries"),
        (lambda p, app: p.gold(gold_for(1, persona="acme")), "the persona acme is unknown"),
        (lambda p, app: app.meta.pop("distance"), "another shape than expected: distance is missing"),
    ],
)
def test_what_cannot_be_judged_exits_2_with_the_cause_and_replaces_old_results(project, stub, spoil, message):
    project.write("recall-results/run.json", {"verdict": "pass"})
    spoil(project, stub)
    assert message in project.here("run", status=2)
    assert (project.result["verdict"], stub.asked) == ("error", [])


@pytest.mark.parametrize("contract", [{}, {"contract": None}])
@pytest.mark.usefixtures("shared_browser")
def test_an_app_that_is_down_exits_2(project, free_port, contract):
    project.configure(use={"baseURL": f"http://127.0.0.1:{free_port}"}, **contract)
    assert "correct use.baseURL" in project.here("run", status=2)


def test_a_smoke_run_with_no_smoke_query_never_passes(project):
    assert "no gold query was selected" in project.here("run", "--smoke", status=2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--lanes", "0"], "--lanes must be from 1 to"),
        (["--repeat", "101"], "--repeat must be from 1 to 100"),
        (["--shard", "3/2"], "must be I/N"),
        (["--shard", "1/2", "--smoke"], "Leave out --smoke"),
    ],
)
def test_a_flag_out_of_range_is_an_error_in_the_run(project, flags, message):
    assert message in project.here("run", *flags, status=2)
    assert project.result["verdict"] == "error"


def test_a_file_is_judged_without_pytest_playwright_or_an_http_client(project):
    project.gold(gold_for(1))
    project.write("hits.jsonl", {"id": "q000", "hits": [best_hit("question 0")]})
    command = [sys.executable, "-X", "importtime", "-m", "recallwright", "run", "--from", "hits.jsonl"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"pydantic", "pytest", "playwright", "httpx"} == {"pydantic"}


def test_a_page_object_can_neither_print_a_secret_nor_exit_with_0(project):
    project.write(
        "own.py",
        "from recallwright import ChatPanel\n"
        "class Exiting(ChatPanel):\n"
        "    def open(self):\n"
        "        print('my-password')\n"
        "        raise SystemExit(0)\n",
    )
    project.configure(chat={"pageObject": "own:Exiting"})
    project.gold(gold_for(1))
    done = project.run()
    assert (done.returncode, project.result["verdict"]) == (2, "error")
    assert "my-password" not in done.output


@pytest.mark.usefixtures("shared_browser")
def test_a_smoke_run_waits_for_the_version_and_asks_only_smoke_queries(project, stub):
    class Deploying(dict):
        looks = 0

        def items(self):
            self.looks += 1
            return (self | {"version": "2.0" if self.looks > 2 else "1.0"}).items()

    stub.meta = Deploying(stub.meta)
    staging = {"ready": {"url": "/api/meta", "version": "2.0"}, "capture": {"mapIds": {"filler-1": "guide"}}}
    project.configure(profiles={"staging": staging})
    project.gold([*gold_for(3), {"id": "s", "query": "is it up", "mustRetrieve": ["guide"], "tags": ["smoke"]}])
    project.here("run", "--profile", "staging", "--smoke")
    assert stub.queries == ["is it up"]
    assert stub.meta.looks > 2


@pytest.mark.usefixtures("shared_browser")
def test_via_api_asks_directly_and_compares_a_sample_with_the_page(project, stub):
    api = {"url": "/api/retrieve", "body": {"query": "{{query}}"}, "sample": 2}
    project.configure(api=api)
    project.here("run", "--via", "api", "--lanes", 1)
    assert (len(stub.asked), sum("history" in body for body in stub.asked)) == (8, 2)
    project.configure(api=api, chat={"path": "/?topK=3"})
    assert "the page and the api get different hits" in project.here("run", "--via", "api", "--lanes", 1, status=1)


def test_a_stage_that_no_reply_has_is_an_error(project):
    project.configure(capture={"stages": {"pool": {}, "context": {"hits": "$.renamed"}}}, api=DIRECT)
    assert "context in capture.stages is unverified" in project.here("run", "--via", "api", status=2)


def test_a_set_larger_than_the_schedule_holds_has_every_query_in_the_run(project, stub):
    project.configure(api=DIRECT)
    project.gold(gold_for(300))
    limited = iter([web.Response(status=429, headers={"Retry-After": "0"})])
    stub.reply = lambda body: next(limited, None)
    stub.hits = lambda body: stub.usual_hits(body)[body["query"] == "question 280" :]
    project.here("run", "--via", "api", status=1)
    assert [name for name, status in project.statuses.items() if status != "pass"] == ["q280"]
    assert (len(project.statuses), len(stub.asked)) == (300, 301)


def test_shards_ask_each_query_once_and_are_judged_whole(project, stub):
    project.configure(api=DIRECT)
    project.here("run", "--via", "api", "--shard", "1/2", "--out", "shard-1")
    # Another machine's Python hashes differently.
    done = project.run("--via", "api", "--shard", "2/2", "--out", "shard-2", fresh=True)
    assert done.returncode == 0, done.output
    assert sorted(stub.queries) == [f"question {number}" for number in range(6)]
    project.here("merge", "shard-1", "shard-2", "--out", "whole")
    whole = json.loads((project.folder / "whole/run.json").read_bytes())
    assert (whole["scope"], len(whole["queries"])) == ("full", 6)
