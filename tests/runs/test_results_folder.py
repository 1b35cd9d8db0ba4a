import json

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit, Retrieval
from recallwright.files import large_json
from recallwright.gate.findings import Finding
from recallwright.gate.result import Evidence
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.file import read_run
from recallwright.runs.publish import clear, publish


def test_what_was_written_is_read_back_without_loading_it_whole(runs, tmp_path, monkeypatch):
    monkeypatch.delattr(large_json, "read_json")
    for run in (runs.red(runs.signature), runs.with_hostile_text(), runs.ann(), runs.of([])):
        publish(run, tmp_path)
        assert read_run(tmp_path) == run
    baseline = runs.judge().baseline
    write_baseline(tmp_path / "baseline.json", baseline)
    assert read_baseline(tmp_path / "baseline.json").queries == baseline.queries


def test_run_json_keeps_its_promised_keys_even_where_they_are_empty(runs, tmp_path):
    publish(runs.red(), tmp_path)
    data = json.loads((tmp_path / "run.json").read_text())
    assert (data["formatVersion"], data["verdict"], round(data["metrics"]["recall"], 3)) == (1, "fail", 0.904)
    assert data["queries"][0]["missing"] == ["policy-refund-ent"]
    promised = {"id": "off-topic", "status": "pass", "recall": None, "missing": [], "hits": []}
    assert promised.items() <= data["queries"][-1].items()


def test_half_an_emoji_from_the_app_loses_no_report(runs, tmp_path, monkeypatch):
    monkeypatch.delattr(large_json, "read_json")
    cut = "cut short \ud83d"
    retrieval = Retrieval(hits=(Hit("b", text=cut),), answer=cut)
    run = runs.judged([(runs.query("a", "a"), retrieval)], findings=[Finding(level="warn", check="setup", message=cut)])
    publish(run, tmp_path)
    assert read_run(tmp_path) == run


@pytest.mark.parametrize(
    "lay_out",
    [
        json.dumps,
        lambda data: json.dumps(data, indent=1),
        lambda data: json.dumps(data, indent=4),
        lambda data: "\ufeff" + json.dumps(data, indent=2, sort_keys=True).replace("\n", "\r\n"),
        lambda data: json.dumps(data | {"later": 1, "queries": [q | {"later": 1} for q in data["queries"]]}, indent=2),
    ],
)
def test_a_run_that_another_tool_rewrote_reads_the_same(runs, tmp_path, monkeypatch, lay_out):
    monkeypatch.delattr(large_json, "read_json")
    run, file = runs.red(), tmp_path / "run.json"
    publish(run, tmp_path)
    file.write_bytes(lay_out(json.loads(file.read_text())).encode())
    assert read_run(file) == run


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.rindex("    {\n")], "is not valid JSON"),
        (lambda text: text.replace("    },\n", "    }\n", 1), r"line \d+.*missing comma"),
        (lambda text: text.replace("    },\n", "    },\n<<<<<<< HEAD\n", 1), "Resolve the merge conflict"),
        (lambda text: text.replace('"k": 5', '"k": "many"', 1), r"queries\[easy-0\]\.k"),
        (lambda text: text.replace('"k": 5', '"k": 5, "k": 6', 1), '"k" is given twice'),
        (lambda text: text + text, "is not valid JSON"),
        (lambda text: text.replace('"easy-1"', '"easy-0"', 1), "two entries"),
        (lambda text: text.replace('"formatVersion": 1', '"formatVersion": 2'), "Upgrade"),
    ],
)
def test_a_damaged_baseline_is_refused_and_never_read_in_part(runs, tmp_path, damage, message):
    file = tmp_path / "baseline.json"
    write_baseline(file, runs.judge().baseline)
    file.write_text(damage(file.read_text()))
    with pytest.raises(RecallwrightError, match=f"baseline.json.*{message}"):
        read_baseline(file)


def test_queries_that_get_the_same_chunk_share_its_text(runs, tmp_path):
    publish(runs.green(), tmp_path)
    one, other = read_run(tmp_path).queries[1:3]
    assert one.hits[1].text is other.hits[1].text


def test_clearing_removes_our_results_and_nothing_else(runs, tmp_path):
    run = runs.green()
    shot = run.queries[0].model_copy(update={"evidence": Evidence(screenshot="evidence/q-0a1b2c.png")})
    publish(run.model_copy(update={"queries": (shot,)}), tmp_path)
    assert {each.name for each in tmp_path.glob("[!.]*")} == {"run.json", "report.html", "summary.md", "junit.xml"}
    (tmp_path / "evidence").mkdir()
    for name in ("evidence/q-0a1b2c.png", "evidence/audit-202601.png", "notes.txt"):
        (tmp_path / name).touch()
    clear(tmp_path)
    assert {each.name for each in tmp_path.rglob("[!.]*")} == {"notes.txt", "evidence", "audit-202601.png"}


def test_a_file_of_the_users_with_a_reports_name_is_refused_and_kept(tmp_path):
    (tmp_path / "summary.md").write_text("my thesis")
    with pytest.raises(RecallwrightError, match=r"summary\.md is not ours"):
        clear(tmp_path)
    assert (tmp_path / "summary.md").read_text() == "my thesis"


def test_a_report_that_cannot_be_written_leaves_none_that_passes(runs, tmp_path):
    (tmp_path / "report.html").symlink_to(tmp_path / "run.json" / "nowhere")
    with pytest.raises(RecallwrightError, match="cannot be written"):
        publish(runs.green(), tmp_path)
    assert read_run(tmp_path).verdict == "error"
    assert "PASS" not in (tmp_path / "summary.md").read_text()


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(RecallwrightError, match="Pass a writable folder as --out"):
        clear(tmp_path / "out")
