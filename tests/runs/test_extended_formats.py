"""samples/v1-extended has what was added to the stored formats since samples/v1. Never edit a sample to pass."""

import json
import shutil
from pathlib import Path

import pytest

from recallwright.config.loading import load_config
from recallwright.core.errors import RecallwrightError
from recallwright.engine.own_judge import check_judge
from recallwright.gate.judge import Judge
from recallwright.goldsets.file import load_queries, read_gold_set
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.file import read_run, write_run
from recallwright.runs.history import line_of, read_history
from tests.gold_commands import read
from tests.runs.test_stored_formats import assert_holds

SAMPLES = Path(__file__).parents[1] / "samples" / "v1-extended"


@pytest.mark.parametrize(
    ("name", "reader", "writer"), [("baseline.json", read_baseline, write_baseline), ("run.json", read_run, write_run)]
)
def test_a_record_with_rates_searches_and_cost_opens_whole(name, reader, writer, tmp_path):
    opened = reader(SAMPLES / name)
    assert_holds(opened.model_dump(mode="json"), read(SAMPLES / name))
    writer(tmp_path / name, opened)
    assert reader(tmp_path / name) == opened


def test_the_new_labels_open_whole_and_are_scored_as_they_were():
    assert_holds(read_gold_set(SAMPLES / "gold.json").model_dump(mode="json"), read(SAMPLES / "gold.json"))
    stored = {result.id: result for result in read_run(SAMPLES / "run.json").queries}
    for query in load_queries([SAMPLES / "gold.json"]):
        assert query.frozen == query.digest()
        assert Judge().again(query, stored[query.id]).ranks == stored[query.id].ranks


def test_the_history_opens_whole_and_has_the_samples_run():
    [line] = read_history(SAMPLES / "history.jsonl")
    assert_holds(line.model_dump(mode="json"), read(SAMPLES / "history.jsonl"))
    assert line.gold_digest == line_of(read_run(SAMPLES / "run.json")).gold_digest


def test_the_config_opens_whole():
    file = SAMPLES / "playwright.config.json"
    assert_holds(json.loads(load_config(file).settings.model_dump_json().replace(f"{SAMPLES}/", "")), read(file))


def test_the_judges_examples_tell_a_sound_judge_from_one_that_never_objects(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "sample_judges.py").write_text(
        "def entails(query, retrieval):\n    return None if '60' in retrieval.answer else 'unsupported'\n"
        "def lenient(query, retrieval):\n    return None\n"
    )
    file = tmp_path / "playwright.config.json"
    file.write_text(file.read_text().replace("judges:entails", "sample_judges:entails"))
    check_judge(load_config(file))
    file.write_text(file.read_text().replace(":entails", ":lenient"))
    with pytest.raises(RecallwrightError, match="judge"):
        check_judge(load_config(file))
