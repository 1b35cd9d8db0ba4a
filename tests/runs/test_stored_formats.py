"""The samples in samples/v1 are what version 1 wrote. Every later version must open them: never edit one to pass."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from recallwright.askers.file import read_trec_run
from recallwright.config.loading import load_config
from recallwright.contract.probe_file import read_probes, write_probes
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit
from recallwright.files.writing import write_pieces
from recallwright.gate.judge import Judge
from recallwright.goldsets.file import load_queries, read_gold_set
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.file import read_run, write_run
from recallwright.scaffold.schemas import schemas
from tests.askers.hits_file import read_hits
from tests.gating import gate, query
from tests.gold_commands import read, write

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples" / "v1"
RECORDS = {
    "baseline.json": (read_baseline, write_baseline),
    "run.json": (read_run, write_run),
    "shard-1.json": (read_run, write_run),
    "shard-2.json": (read_run, write_run),
    "vector-probes.json": (read_probes, write_probes),
    "score-probes.json": (read_probes, write_probes),
}


def assert_holds(opened, stored, place="the file"):
    """Everything stored was read. A later version may have more fields."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        for at, pair in enumerate(zip(opened, stored, strict=True)):
            assert_holds(*pair, f"{place}[{at}]")
    else:
        assert opened == stored, place


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_opens_whole_and_survives_being_written_again(name, tmp_path):
    reader, writer = RECORDS[name]
    opened = reader(SAMPLES / name)
    assert_holds(opened.model_dump(mode="json"), read(SAMPLES / name))
    writer(tmp_path / name, opened)
    assert reader(tmp_path / name) == opened


def test_the_gold_set_opens_whole_and_its_digests_still_hold():
    assert_holds(read_gold_set(SAMPLES / "gold.json").model_dump(mode="json"), read(SAMPLES / "gold.json"))
    assert [bool(each.frozen) for each in load_queries([SAMPLES / "gold.json"])] == [True] * 5


def test_the_config_opens_whole(monkeypatch):
    monkeypatch.setenv("STAGING_URL", "http://127.0.0.1:2")
    file = SAMPLES / "playwright.config.json"
    opened = load_config(file).settings.model_dump_json().replace(f"{SAMPLES}/", "")
    assert_holds(json.loads(opened), {key: value for key, value in read(file).items() if key != "profiles"})
    assert load_config(file, "staging").shown_url == "http://127.0.0.1:2"


def test_the_samples_are_judged_as_they_were():
    policy = load_config(SAMPLES / "playwright.config.json").settings.gate.policy
    judge, hits = Judge(policy, read_baseline(SAMPLES / "baseline.json")), read_hits(SAMPLES / "hits.jsonl")
    now = [judge(each, hits[each.id]) for each in load_queries([SAMPLES / "gold.json"])]
    then = read_run(SAMPLES / "run.json").queries
    stored = {"status": True, "ranks": True, "before": {"recall", "ranks", "hits", "retrievers", "context_recall"}}
    assert [each.model_dump(include=stored) for each in now] == [each.model_dump(include=stored) for each in then]


def with_unknown_keys(value, inside=""):
    if isinstance(value, list):
        return [with_unknown_keys(each) for each in value]
    if not isinstance(value, dict) or inside in ("retrievers", "meta"):
        return value
    return {key: with_unknown_keys(each, key) for key, each in value.items()} | {"fromLater": [1]}


@pytest.mark.parametrize("name", RECORDS)
def test_unknown_keys_are_ignored_but_a_newer_version_is_refused(name, tmp_path):
    reader, stored = RECORDS[name][0], read(SAMPLES / name)
    assert reader(write(tmp_path / name, with_unknown_keys(stored))) == reader(SAMPLES / name)
    with pytest.raises(RecallwrightError, match="Upgrade Recallwright"):
        reader(write(tmp_path / name, (SAMPLES / name).read_text().replace('"formatVersion": 1', '"formatVersion": 2')))


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_that_was_cut_short_is_refused(name, tmp_path):
    lines = (SAMPLES / name).read_text().splitlines(keepends=True)
    with pytest.raises(RecallwrightError, match="not valid JSON"):
        RECORDS[name][0](write(tmp_path / name, "".join(lines[:-2])))


@pytest.mark.parametrize(
    ("reader", "name"),
    [(read_baseline, "run.json"), (read_baseline, "gold.json"), (read_run, "baseline.json"), (read_run, "gold.json")],
)
def test_one_format_does_not_pass_for_another(reader, name):
    with pytest.raises(RecallwrightError, match=name):
        reader(SAMPLES / name)


def test_a_query_with_two_baseline_entries_is_refused(tmp_path):
    with pytest.raises(RecallwrightError, match="enterprise-refund has two entries"):
        read_baseline(write(tmp_path / "b.json", {"queries": read(SAMPLES / "baseline.json")["queries"][:1] * 2}))


def test_the_published_schemas_are_current():
    published = {file.name: file.read_text() for file in (ROOT / "schemas").iterdir()}
    assert published == schemas(), "Run: python -m recallwright.scaffold.schemas schemas"


@pytest.mark.parametrize(
    ("schema", "files"),
    [
        ("config", [ROOT / "playwright.config.json", SAMPLES / "playwright.config.json"]),
        ("gold", [ROOT / "goldsets/support.json", SAMPLES / "gold.json"]),
        ("baseline", [ROOT / "goldsets/baseline.json", SAMPLES / "baseline.json", SAMPLES / "ann-baseline.json"]),
        ("run", [SAMPLES / "run.json", SAMPLES / "shard-1.json"]),
    ],
)
def test_the_schemas_accept_real_files_and_not_a_wrong_one(schema, files):
    validator = Draft202012Validator(read(ROOT / "schemas" / f"{schema}.schema.json"))
    for file in files:
        validator.validate(read(file))
    assert not validator.is_valid(read(files[0]) | {"queries": [{"id": "q"}]})


def test_run_json_has_what_it_promises_even_where_there_is_nothing_to_say(tmp_path):
    label = {"document": "d", "quote": "As Written"}
    write_run(tmp_path / "run.json", gate((query(must=[label]), ""), (query("none", "", noAnswer=True), "")))
    run = read(tmp_path / "run.json")
    Draft202012Validator(json.loads(schemas()["run.schema.json"])).validate(run)
    assert_holds(run, {"formatVersion": 1, "verdict": "fail", "metrics": {"recall": 0}})
    assert_holds(run["queries"], [{"recall": 0, "hits": []}, {"status": "pass", "recall": None, "missing": []}])
    assert run["queries"][0]["missing"] == [label]


def test_imported_hits_are_ids_or_objects(tmp_path):
    line = '{"id": 7, "hits": ["a", 8, {"id": "b#1", "documentId": "b", "text": "t", "score": 1, "url": "x"}]}'
    hits = read_hits(write(tmp_path / "hits.jsonl", f"\ufeff{line}\r\n\r\n"))["7"].hits
    assert hits == (Hit("a"), Hit("8"), Hit("b#1", "b", "t", 1))


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_hits, '{"id": "q"}', "line 1: hits is required"),
        (read_hits, '{"id": "q", "hits": null}', "hits: must be a list"),
        *((read_hits, f'{{"id": "q", "hits": [{bad}]}}', "whole number") for bad in ("null", "true", "1.5")),
        (read_hits, '{"id": "q", "hits": [], "error": "HTTP 500"}', "line 1 reports an error"),
        (read_hits, '{"id": "q", "hits": ["a"]}\n{"id": "q", "error": "HTTP 500"}', "line 2 reports an error"),
        (read_hits, '{"id": "q", "hits": ["a"', "not valid JSON"),
        (read_hits, "", "is empty"),
        (read_trec_run, "1 Q0 a 1 1 x\n1 0 b 1", "line 2 is neither"),
        (read_trec_run, "1 Q0 a 1 nan x", "line 1 is neither"),
    ],
)
def test_bad_hits_are_refused_by_line(tmp_path, reader, text, message):
    with pytest.raises(RecallwrightError, match=message):
        reader(write(tmp_path / "hits", text))


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_litter(tmp_path):
    def pieces():
        yield "new"
        raise OSError(28, "No space left on device")

    file = write(tmp_path / "baseline.json", "old")
    with pytest.raises(RecallwrightError, match="cannot be written: No space"):
        write_pieces(file, pieces())
    assert (file.read_text(), list(tmp_path.iterdir())) == ("old", [file])
