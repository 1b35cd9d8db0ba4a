"""samples/v1-waivers is what release c4c5fa0 wrote for two small projects. Never edit a sample to pass.

In `steady`, Ana signed for the known miss `gap`, and Cy for the loss of `given-up`. Then `traded` fell from rank 4 to
8 while two queries gained, and an unsigned update noted that in `counted`. `rewritten` is quarantined, `first-
question` is the draft of `init`, and hits.jsonl has the hits of run.json. `noisy` has the rates of `run --repeat 10`.
"""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest

from recallwright.gate.judge import Judge
from recallwright.goldsets.file import load_queries, read_gold_set
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.file import read_run, write_run
from recallwright.runs.history import read_history
from tests.gating import command, got
from tests.gold_commands import read, write
from tests.runs.test_stored_formats import assert_holds
from tests.scripted import ScriptedAsker, scripted_run

SAMPLES = Path(__file__).parents[1] / "samples" / "v1-waivers"
RUNS = ["steady/run.json", "steady/overridden-run.json", "steady/shard-1.json", "steady/shard-2.json", "noisy/run.json"]
STATUSES = {each["id"]: each["status"] for each in read(SAMPLES / "steady/run.json")["queries"]}


@pytest.fixture
def steady(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "steady", tmp_path / "steady"))


def without_counted(value):
    """Leaves out `counted` and the ranks that it corrects. The verdicts below show that it was understood."""
    if isinstance(value, dict):
        replaced = ("counted", "ranks", "recall") if value.get("counted") else ("counted",)
        return {key: without_counted(each) for key, each in value.items() if key not in replaced}
    return list(map(without_counted, value)) if isinstance(value, list) else value


def statuses():
    return {each["id"]: each["status"] for each in read(Path("recall-results/run.json"))["queries"]}


@pytest.mark.parametrize("name", ["steady/baseline.json", "noisy/baseline.json", *RUNS])
def test_a_record_opens_whole_and_survives_being_written_again(name, tmp_path):
    reader, writer = (read_run, write_run) if name in RUNS else (read_baseline, write_baseline)
    opened = reader(SAMPLES / name)
    assert_holds(opened.model_dump(mode="json"), without_counted(read(SAMPLES / name)))
    writer(tmp_path / "again.json", opened)
    assert reader(tmp_path / "again.json") == opened


def test_the_gold_set_opens_whole_with_its_quarantine_and_digests():
    file = SAMPLES / "steady/gold.json"
    assert_holds(read_gold_set(file).model_dump(mode="json"), read(file))
    assert [each.id for each in load_queries([file]) if each.frozen != each.digest()] == ["first-question"]


def test_the_history_opens_whole():
    lines = read_history(SAMPLES / "steady/history.jsonl")
    assert [each.verdict for each in lines] == ["pass", "fail", "pass"]
    stored = [json.loads(line) for line in (SAMPLES / "steady/history.jsonl").read_text().splitlines()]
    assert_holds([each.model_dump(mode="json") for each in lines], stored)


@pytest.mark.usefixtures("steady")
def test_an_app_that_has_not_changed_since_the_release_is_green_with_the_same_known_misses():
    command("run", "--from", "hits.jsonl")
    assert statuses() == STATUSES


@pytest.mark.usefixtures("steady")
def test_a_firm_loss_against_the_released_baseline_is_red():
    write(Path("hits.jsonl"), Path("hits.jsonl").read_text().replace('["invoices"', '["other-1"'))
    command("run", "--from", "hits.jsonl", status=1)
    assert statuses() == STATUSES | {"invoices": "fail"}


@pytest.mark.usefixtures("steady")
def test_the_released_shards_merge_to_the_verdict_that_they_had():
    command("merge", "shard-1.json", "shard-2.json", "--out", "recall-results")
    assert statuses() == STATUSES


@pytest.mark.usefixtures("steady")
def test_the_released_runs_can_be_compared():
    command("compare", "run.json", "run.json")
    command("compare", "run.json", "overridden-run.json", "--out", "recall-results", status=1)
    assert statuses()["invoices"] == "fail"


@pytest.mark.usefixtures("steady")
@pytest.mark.parametrize(("run", "new"), [("run.json", {}), ("overridden-run.json", {"invoices": "Di"})])
def test_an_update_keeps_the_released_signatures_and_signs_with_a_released_override(run, new):
    command("baseline", "update", run)
    signed = {each["id"]: each["accepted"] for each in read(Path("baseline.json"))["queries"] if "accepted" in each}
    assert {name: each["by"] for name, each in signed.items()}.items() >= {
        "gap": "Ana",
        "given-up": "Cy",
        **new,
    }.items()
    assert signed["gap"] == {"by": "Ana", "reason": "known gap at adoption", "until": "2099-12-31"}


def test_a_released_signature_still_runs_out():
    judge = Judge(baseline=read_baseline(SAMPLES / "steady/baseline.json"), today=date(2100, 1, 1))
    [gap] = (each for each in load_queries([SAMPLES / "steady/gold.json"]) if each.id == "gap")
    assert judge(gap, got("other-1 other-2 other-3 other-4 other-5 other-6 other-7 other-8")).status == "fail"


@pytest.mark.parametrize("gate", [{"noisy": True}, {}], ids=["with gate.noisy", "without"])
@pytest.mark.parametrize(("misses", "verdict"), [({0}, "pass"), (range(1000), "fail")], ids=["one miss", "lost"])
def test_the_released_rates_tell_noise_from_a_loss(tmp_path, gate, misses, verdict):
    def script(job):
        rank = {"steady": 1, "unsteady": None if job.number in misses else 2, "gap": None}[job.name]
        return " ".join(job.name if at == rank else f"other-{at}" for at in range(1, 9))

    settings = {"gate": {"baseline": str(SAMPLES / "noisy/baseline.json"), **gate}}
    run = scripted_run(tmp_path, load_queries([SAMPLES / "noisy/gold.json"]), ScriptedAsker(script), settings)
    assert run.verdict == verdict
    assert {each.id: each.status for each in run.queries} == {
        "steady": "pass",
        "unsteady": verdict,
        "gap": "known-miss",
    }
