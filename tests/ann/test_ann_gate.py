import json
import re
import statistics
from pathlib import Path

import pytest

from recallwright.ann.command import gate_index
from recallwright.ann.settings import plan_from
from recallwright.core.errors import RecallwrightError
from recallwright.core.models import Signature

SOUND = "--faiss HNSW32 --param efSearch=128 --sweep none"
WEAK = "--faiss HNSW8 --param efSearch=10 --sweep none"
AGAINST = "--baseline baseline.json"
OVERRIDE = "--override-by release --override-reason cheaper"


@pytest.fixture
def accepted(ann, synthetic):
    """The build is repeatable, so its baseline is made once and kept beside the snapshot."""
    kept = synthetic.parent / "sound-baseline.json"
    if not kept.exists():
        ann("gate", synthetic, SOUND).accept()
        kept.write_bytes(Path("baseline.json").read_bytes())
    Path("baseline.json").write_bytes(kept.read_bytes())


def configure(section, **others):
    config = {"use": {"baseURL": "http://127.0.0.1"}, "chat": {"input": "#q"}, "goldsets": ["gold.json"]}
    Path("playwright.config.json").write_text(json.dumps(config | {"ann": section} | others))


def test_a_lowered_ef_and_product_quantisation_are_red_and_ten_rebuilds_are_green(ann, either):
    ann("gate", either, SOUND).accept()
    for worse in ("--faiss HNSW32 --param efSearch=4", "--faiss PQ8x4np"):
        outcome = ann("gate", either, worse, AGAINST, "--sweep none")
        assert outcome.status == 1
        assert "mean recall fell by" in outcome.output
    # The verdict is all that matters here, and writing the reports would take as long as building the index.
    flags = {
        "snapshot": either,
        "faiss": "HNSW32",
        "params": {"efSearch": 128},
        "sweep": {},
        "baseline": "baseline.json",
    }
    rebuilds = (gate_index(plan_from(flags | {"seed": seed}, None), Path()) for seed in range(1, 11))
    assert [run.verdict for run in rebuilds] == ["pass"] * 10


def test_a_run_reports_recall_latency_build_and_a_sweep(ann, synthetic):
    outcome = ann("gate", synthetic, "--faiss HNSW8 --floor 0.5")
    assert outcome.status == 0
    strata = outcome.table("Recall and latency")
    assert list(strata) == ["all", "tag:far", "tag:middle", "tag:near"]
    assert all(0 < row["p50 ms"] <= row["p95 ms"] <= row["p99 ms"] for row in strata.values())
    assert 0 < strata["all"]["recall@100"] < strata["all"]["recall@10"] < 1
    assert outcome.facts["efSearch"] == "16", "a library's default is recorded, and the sweep does not disturb it"
    assert {"faiss", "numpy", "build time", "snapshot"} <= outcome.facts.keys()
    assert outcome.run.subjects["index"] == "faiss HNSW8, efSearch 16"
    sweep = outcome.table("Sweep of efSearch")
    assert sweep[10]["recall@10"] < sweep[320]["recall@10"]
    [curve] = [table for table in outcome.run.tables if table.plot]
    assert (list(sweep)[:3], curve.gated, curve.floor) == ([10, 16, 20], 1, 0.5)
    assert {path.name for path in Path("recall-results").glob("[!.]*")} == {
        *("run.json", "report.html", "summary.md", "junit.xml")
    }


def test_the_report_draws_the_sweep(ann, synthetic, page):
    ann("gate", synthetic, "--faiss HNSW8 --floor 0.5 --sweep efSearch=11,22,44")
    page.goto(Path("recall-results/report.html").absolute().as_uri())
    drawn = page.get_by_role("img", name="recall@10 against p50 ms").text_content()
    assert all(text in drawn for text in ("11", "22", "44"))


@pytest.mark.parametrize("held_by", ["--floor 0.99", AGAINST])
def test_following_the_next_step_passes(ann, synthetic, accepted, held_by):
    failed = ann("gate", synthetic, "--faiss HNSW32", held_by, "--param efSearch=4")
    setting = re.search(r"Next step: Use (--param efSearch=\d+)", failed.output)[1]
    assert (failed.status, ann("gate", synthetic, "--faiss HNSW32 --sweep none", held_by, setting).status) == (1, 0)


def test_where_no_setting_passes_none_is_named(ann, synthetic, accepted):
    output = ann("gate", synthetic, "--faiss HNSW8 --param efSearch=4 --sweep efSearch=5,6", AGAINST).output
    assert "No value of efSearch that was tried passes" in output
    assert "baseline update recall-results --baseline baseline.json --by NAME" in output


def test_a_missed_floor_fails(ann, synthetic):
    outcome = ann("gate", synthetic, WEAK, "--floor 0.99")
    assert (outcome.status, outcome.failed) == (1, {"floor"})
    assert outcome.run.tables[0].failed == (0,)


@pytest.mark.parametrize(
    ("flags", "cause"), [("", "neither floor nor baseline"), (f"--floor 0.5 {AGAINST}", "baseline.json does not exist")]
)
def test_a_run_that_nothing_holds_never_passes(ann, synthetic, flags, cause):
    outcome = ann("gate", synthetic, "--faiss Flat", flags)
    assert (outcome.status, cause in outcome.output) == (2, True)


def test_a_baseline_from_another_filter_or_corpus_is_not_compared(ann, synthetic, accepted):
    ann(
        "snapshot --corpus",
        synthetic / "queries.npy",
        "--queries",
        synthetic / "queries.npy",
        "--metric cosine --out b",
    )
    for other in ([synthetic, "--filter tenant=large"], ["b"]):
        outcome = ann("gate", *other, SOUND, AGAINST)
        assert (outcome.status, outcome.run.comparison) == (2, None)
        assert "from another snapshot or filter" in outcome.output


def test_recall_at_100_is_held_by_itself(ann, synthetic, accepted):
    outcome = ann("gate", synthetic, "--faiss HNSW32 --param efSearch=32 --sweep none --tolerance 0.02", AGAINST)
    assert [each.message[:20] for each in outcome.run.findings if each.blocks] == ["mean recall@100 fell"]


def test_a_stratum_is_held_by_itself(ann, synthetic, accepted):
    outcome = ann("gate", synthetic, WEAK, AGAINST, "--tolerance 1 --slice-tolerance 0.02")
    assert (outcome.status, outcome.failed) == (1, {"slice"})


def test_a_sample_is_held_to_the_whole_baseline_and_cannot_replace_it(ann, synthetic, accepted):
    assert ann("gate", synthetic, WEAK, AGAINST, "--sample 30").status == 1
    outcome = ann("gate", synthetic, SOUND, AGAINST, "--sample 30")
    assert (outcome.status, outcome.run.scope, outcome.run.comparison.recall.queries) == (0, "subset", 30)
    with pytest.raises(RecallwrightError, match="subset"):
        outcome.accept()


def test_an_override_passes_a_fall_unless_its_stratum_is_protected(ann, synthetic, accepted):
    outcome = ann("gate", synthetic, WEAK, AGAINST, OVERRIDE)
    assert (outcome.status, outcome.run.override.by) == (0, "release")
    configure({"protectedTags": ["far"]})
    assert ann("gate", synthetic, WEAK, AGAINST, OVERRIDE).status == 1


def test_a_worse_baseline_needs_a_signature(ann, synthetic, accepted):
    worse = ann("gate", synthetic, WEAK, AGAINST)
    with pytest.raises(RecallwrightError, match="below the baseline"):
        worse.accept()
    worse.accept(Signature(by="release", reason="cheaper"))
    assert "cheaper" in Path("baseline.json").read_text()
    assert ann("gate", synthetic, WEAK, AGAINST, "--tolerance 0.05").status == 0


@pytest.mark.parametrize(
    "candidate",
    [
        "Flat",
        "IDMap,Flat",
        "HNSW16 --param efSearch=2000",
        "IVF8,Flat --param nprobe=8",
        "RR32,IVF8,SQ8,RFlat --param nprobe=8 --param k_factor_rf=4",
    ],
)
def test_a_filter_reaches_both_searches_and_keeps_the_parameters(ann, synthetic, candidate):
    outcome = ann("gate", synthetic, "--faiss", candidate, "--filter tenant=small --floor 0.99 --seed 3 --sweep none")
    assert outcome.status == 0, outcome.output
    assert all(int(hit.id[1:]) % 50 == 0 for query in outcome.run.queries for hit in query.hits)


def test_each_query_may_bring_its_own_filter_and_stratum(ann, synthetic, write_lines):
    tenants = ["small", "large"] * 45
    write_lines("asked.jsonl", [{"tags": [tenant], "filter": {"tenant": tenant}} for tenant in tenants])
    vectors = ["--corpus", synthetic / "corpus.npy", "--queries", synthetic / "queries.npy"]
    described = ["--corpus-meta", synthetic.parent / "corpus.jsonl", "--query-meta asked.jsonl"]
    ann("snapshot", *vectors, *described, "--metric cosine --out snap")
    outcome = ann("gate snap --faiss IVF16,Flat --param nprobe=2 --floor 0.9")
    strata = outcome.table("Recall and latency")
    assert strata["tag:small"]["recall@10"] < 0.6 < strata["tag:large"]["recall@10"]
    assert (outcome.status, "fewer hits than exact search" in outcome.output) == (1, True)


def test_the_config_describes_the_candidate_and_flags_win(ann, synthetic):
    section = {"snapshot": str(synthetic), "faiss": "HNSW16", "params": {"efSearch": 99}, "floor": 0.9, "sweep": {}}
    configure(section, profiles={"pr": {"ann": {"sample": 12}}})
    assert ann("gate").facts["efSearch"] == "99"
    assert ann("gate --param efSearch=77 --param efConstruction=50").facts["efConstruction"] == "50"
    assert len(ann("gate --profile pr").run.queries) == 12
    assert ann("gate --faiss Flat").status == 0


def test_a_config_without_the_section_is_not_needed(ann, synthetic):
    Path("playwright.config.json").write_text('{"use": {"baseURL": "${UNSET_FOR_THIS_JOB}"}}')
    assert ann("gate", synthetic, "--faiss Flat --floor 1").status == 0


def test_a_filter_from_the_environment_stays_out_of_the_results(ann, synthetic, monkeypatch):
    monkeypatch.setenv("TENANT", "small")
    configure({"filter": {"tenant": "${TENANT}"}})
    assert ann("gate", synthetic, "--faiss Flat --floor 1").status == 0
    assert "small" not in Path("recall-results/run.json").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "No candidate is named"),
        ("--faiss Flat --pgvector hnsw", "Keep one"),
        ("--faiss Nonsense", "could not parse"),
        ("--faiss HNSW1", "2 or more links"),
        ("--faiss LSH --filter tenant=small", "cannot search under a filter"),
        ("--faiss IVF9000,Flat", "training points"),
        ("--faiss HNSW8 --param efsearch=9", "Did you mean efSearch?"),
        ("--faiss HNSW8 --param efSearch=many", "must be a number"),
        ("--faiss HNSW8 --param efSearch", "is not KEY=VALUE"),
        ("--faiss HNSW8 --param efSearch=1 --param efSearch=2", "given twice"),
        ("--faiss HNSW8 --sweep efConstruction=10,20", "no effect on a built index"),
        ("--faiss Flat --filter tenant=nobody", "No vector passes the filter"),
        ("--faiss Flat --filter tenat=small", "Did you mean tenant?"),
        ("--faiss Flat --floor 95", "floor: must be less than or equal to 1"),
        ("--faiss Flat --floor nan", "floor: must be"),
        ("--faiss Flat --sample 0", "sample: must be"),
        ("--faiss Flat --override-by release", "go together"),
    ],
)
def test_a_mistake_gives_its_cause(ann, synthetic, flags, cause):
    outcome = ann("gate", synthetic, "--floor 0.5", flags)
    assert (outcome.status, outcome.run.verdict) == (2, "error")
    assert cause in outcome.output


def test_calibration_fits_the_tolerance_to_the_index(ann, synthetic):
    def proposed(candidate):
        output = ann("calibrate", synthetic, candidate, "--rebuilds 5").output
        rebuilds = re.findall(r"recall@10 ([\d.]+), recall@100 ([\d.]+)", output)
        top, deep = (statistics.stdev(map(float, values)) for values in zip(*rebuilds, strict=True))
        tolerance = json.loads(re.search(r'"ann": (.*)', output)[1])["tolerance"]
        # Student's t for 5 rebuilds and 5 means is 5.95, and one neighbour is 1 in 900 or in 9,000.
        expected = max(5.95 * 2**0.5 * top + 1 / 900, 5.95 * 2**0.5 * deep + 1 / 9000)
        assert (len(rebuilds), tolerance) == (5, pytest.approx(expected, abs=6e-4))
        return tolerance

    assert proposed("--faiss HNSW32 --param efSearch=128") < 0.01 < proposed("--faiss HNSW4 --param efSearch=10")
