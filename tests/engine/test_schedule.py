"""The askings of one query are spread over the run."""

import json

import pytest

from recallwright.runs.accept import accept
from recallwright.runs.baseline_file import write_baseline
from tests.gating import ANN, query
from tests.scripted import ScriptedAsker, scripted_run

QUERIES = [query("one"), query("two"), query("three")]
NOISY = {"gate": {"noisy": True, "baseline": "baseline.json"}}


def test_every_query_is_asked_once_before_any_is_repeated(tmp_path):
    asker = ScriptedAsker(lambda job: "a")
    scripted_run(tmp_path, QUERIES, asker, repeat=2)
    assert [job.name for job in asker.asked] == ["one", "two", "three"] * 2
    assert asker.seconds == 0


@pytest.mark.parametrize("repeat", [1, 10])
@pytest.mark.parametrize(("seconds", "verdict"), [(1, "pass"), (float("inf"), "fail")])
def test_a_short_outage_is_no_loss_and_a_lasting_one_is(tmp_path, repeat, seconds, verdict):
    recorded = scripted_run(tmp_path, QUERIES, ScriptedAsker(lambda job: "a"), NOISY, repeat=10)
    write_baseline(tmp_path / "baseline.json", accept(recorded, None, ANN).baseline)
    asker = ScriptedAsker(lambda job: "x" if job.name == "two" and asker.seconds < seconds else "a")
    assert scripted_run(tmp_path, QUERIES, asker, NOISY, repeat=repeat).verdict == verdict


def test_a_file_is_judged_once_with_its_pages(tmp_path):
    (tmp_path / "hits.jsonl").write_text(json.dumps({"id": "q", "hits": [{"id": "c", "document": "d", "page": "3"}]}))
    queries = [query(must=[{"document": "d", "page": 3}])]
    assert scripted_run(tmp_path, queries, None, repeat=3, hits_file=tmp_path / "hits.jsonl").verdict == "pass"
