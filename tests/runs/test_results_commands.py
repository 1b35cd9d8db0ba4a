"""Whole flows through `run --from`, `baseline update`, `compare` and `merge`."""

import shutil
from pathlib import Path

import pytest

from recallwright.core.hits import Hit
from recallwright.gate.contract_checks import check_field
from recallwright.gate.findings import Finding
from recallwright.gate.judge import Judge, blocked, failed_to_ask
from recallwright.gate.repeats import worst_of
from recallwright.gate.run import RunInfo, error_run
from recallwright.runs.file import read_run, write_run
from tests.gating import ANN, blocking, command, gate, got, many, query, said
from tests.gold_commands import read, write, write_lines

SAMPLES = Path(__file__).parents[1] / "samples" / "v1"
SIGNED = ("--by", "ann", "--reason", "known gap")
OVERRIDE = ("--override-by", "bo", "--override-reason", "hotfix")
CONFIG = {
    "use": {"baseURL": "http://127.0.0.1:1"},
    "chat": {"input": "#question"},
    "goldsets": ["gold.json"],
    "gate": {"baseline": "baseline.json", "protectedTags": ["legal"]},
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gold_file(queries, name="gold.json"):
    return write(Path(name), {"queries": [each.model_dump(mode="json", exclude_unset=True) for each in queries]})


def suite(cases, **config):
    write(Path("playwright.config.json"), CONFIG | config)
    gold_file(gold for gold, _ in cases)
    write_lines(Path("hits.jsonl"), ({"id": gold.id, "hits": hits.split()} for gold, hits in cases))


def saved(name, run):
    write_run(Path(name, "run.json"), run)
    return name


def run(*flags, status, out="recall-results"):
    return command("run", "--from", "hits.jsonl", "--out", out, *flags, status=status)


def test_from_a_missing_baseline_to_a_signed_regression():
    hard = (query("hard", "a b"), "a")
    suite([*many(10, 10), hard])
    assert "recallwright baseline update recall-results --by NAME --reason TEXT" in run(status=2)
    assert "not accepted: hard" in command("baseline", "update", "recall-results", status=2)
    assert not Path("baseline.json").exists()
    command("baseline", "update", "recall-results/run.json", *SIGNED, "--until", "2999-01-01")
    target = shutil.copy("baseline.json", "target.json")
    assert read(Path(target))["queries"][0]["accepted"] == {"by": "ann", "reason": "known gap", "until": "2999-01-01"}

    suite([*many(10, 9), hard])
    assert "mean recall fell by 9.09 points" in run(status=1)
    assert "Worse than before: q9" in command("baseline", "update", "recall-results")
    assert Path("baseline.json").read_bytes() == Path(target).read_bytes()

    assert "bo: hotfix" in run(*OVERRIDE, status=0)
    for report in ("run.json", "summary.md", "junit.xml", "report.html"):
        assert "hotfix" in Path("recall-results", report).read_text()
    update = command("baseline", "update", "recall-results")
    assert "1 signed (q9)" in update
    assert "mean recall goes from 0.955 to 0.864, over the 11 queries in both 1 label lost, 0 gained" in update

    suite(many(10, 9))
    assert "1 query left the gold set" in run("--query", "q0", status=2)
    assert "1 query left the gold set" in run(*OVERRIDE, status=2)
    assert "1 removed (hard)" in command("baseline", "update", "recall-results", *SIGNED)
    output = run("--against", target, status=0)
    assert "q9: a loss was accepted by bo: hotfix" in output
    assert "hard: the query was removed" in output
    assert "lost in q9: a, rank 3 to missing" in Path("recall-results/summary.md").read_text()


def test_a_query_without_a_line_is_an_error_and_stages_are_unverified():
    cases = [(query("one"), "a"), (query("two"), "a")]
    suite(cases[:1], gate={"retrievers": {"dense": {}}}, capture={"stages": {"dense": {}}})
    gold_file(gold for gold, _ in cases)
    assert "has no line with this id" in run(status=2)
    assert "gate.retrievers is unverified" in said(read_run(Path("recall-results")), "stages")
    result = read(Path("recall-results/run.json"))
    assert (result["metrics"]["recall"], [each["status"] for each in result["queries"]]) == (None, ["pass", "error"])


def test_a_query_that_only_another_profile_asks_has_not_left_the_gold_set():
    cases = [(query("one"), "a"), (query("two"), "a")]
    suite(cases, profiles={"few": {"goldsets": [str(gold_file([query("one")], "few.json"))]}})
    command("baseline", "update", saved("first", gate(*cases)))
    run("--profile", "few", status=0)
    assert "unchanged" in command("baseline", "update", "recall-results", "--profile", "few", *SIGNED)


def test_merged_shards_are_judged_as_the_whole_run_is():
    cases = [*many(24, 22, miss="y z", tags=["billing"]), (query("hard", "a b"), "a")]
    suite(cases)
    command("baseline", "update", saved("first", gate(*many(24, 24, tags=["billing"]), cases[-1])), *SIGNED)
    run(status=1, out="whole")
    for index in (1, 2):
        assert "provisional" in run("--shard", f"{index}/2", status=0, out=f"s{index}")
    command("merge", "s2", "s1/run.json", "--out", "merged", status=1)
    whole, merged = read_run(Path("whole")), read_run(Path("merged"))
    assert blocking(merged) == blocking(whole) == {"mean", "slice"}
    for field in ("scope", "metrics", "comparison", "slices"):
        assert getattr(merged, field) == getattr(whole, field)
    assert merged.queries == tuple(sorted(whole.queries, key=lambda each: each.id))
    assert "only part of the gold set" in command("baseline", "update", "s1", *SIGNED, status=2)
    assert "2 signed" in command("baseline", "update", "merged", *SIGNED)

    run("--shard", "2/2", status=0, out="later")
    assert "differ in their gold sets, gate settings or baseline" in command(
        "merge", "s1", "later", "--out", "m", status=2
    )


def shards(**second):
    one, two = (read_run(SAMPLES / f"shard-{index}.json") for index in (1, 2))
    changes = {name: change(two) for name, change in second.items()}
    return saved("one", one), saved("two", two.model_copy(update=changes))


@pytest.mark.parametrize(
    ("names", "second", "message"),
    [
        ("one", {}, "shard 2 of 2 is missing"),
        ("one two one", {}, "shard 1 of 2 is given more than once"),
        ("one nowhere", {}, "nowhere does not exist"),
        ("one two", {"shard": lambda run: run.shard.model_copy(update={"count": 3})}, "number of shards"),
        ("one two", {"profile": lambda _: "staging"}, "differ in their profile"),
        ("one two", {"base_url": lambda _: "http://127.0.0.1:2"}, "differ in their base URL"),
        ("one two", {"via": lambda _: "api"}, "differ in their source of hits"),
        ("one two", {"override": lambda _: ANN}, "differ in their override"),
        ("one two", {"shard": lambda _: None}, "two is not a finished shard"),
        ("one two", {"complete": lambda _: False}, "two did not finish"),
        ("one two", {"queries": lambda run: run.queries[1:]}, "together lack 1 query"),
        (
            "one two",
            {"outside_findings": lambda _: (Finding(level="error", check="setup", message="the app died"),)},
            "app died",
        ),
    ],
)
def test_shards_that_do_not_make_one_whole_run_never_pass(names, second, message):
    command("merge", *shards(), "--out", "merged")
    shards(**second)
    assert message in command("merge", *names.split(), "--out", "merged", status=2)
    assert read_run(Path("merged")).verdict == "error"


@pytest.mark.parametrize(
    ("field", "values", "message"),
    [
        ("commit", ("1a", "2b"), "differ in their commit"),
        ("contract", [(check_field("model", name, name),) for name in ("old", "new")], "model was old and new"),
    ],
)
def test_shards_of_different_builds_are_refused(field, values, message):
    for name, value in zip(shards(), values, strict=True):
        saved(name, read_run(Path(name)).model_copy(update={field: value}))
    assert message in command("merge", "one", "two", "--out", "merged", status=2)


def test_a_run_of_another_profile_is_accepted_only_under_that_profile():
    suite(many(1, 1), profiles={"staging": {}})
    saved("run", gate(*many(1, 1)).model_copy(update={"profile": "staging"}))
    assert "add --profile staging" in command("baseline", "update", "run", status=2)
    assert "1 recorded" in command("baseline", "update", "run", "--profile", "staging")


def test_a_mistyped_flag_leaves_no_passing_report_and_removes_no_input():
    saved("recall-results", gate(*many(1, 1)))
    command("merge", "recall-results", "--out", "recall-results", "--smok", status=2)
    command("run", "--help")
    assert Path("recall-results/run.json").exists()
    command("run", "--smok", status=2)
    assert not Path("recall-results/run.json").exists()


def test_no_command_overwrites_the_run_that_it_reads():
    assert "would overwrite" in command("merge", *shards(), "--out", "one", status=2)
    assert "would overwrite" in command("compare", "one", "two", "--out", "two", status=2)


def test_an_override_that_failed_on_a_protected_tag_signs_nothing():
    case = (query(tags=["legal"]), "x")
    suite([*many(1, 1), case])
    failed = gate(*many(1, 1), case, override=ANN, policy={"protectedTags": ["legal"]})
    assert "not accepted: q" in command("baseline", "update", saved("run", failed), status=2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "ann"], "--by and --reason go together"),
        (["--by", " ", "--reason", "x"], "go together"),
        ([*SIGNED, "--until", "2020-01-01"], "is in the past"),
        ([*SIGNED, "--until", "next week"], "YYYY-MM-DD"),
        ([], "older than the gold set: it lacks q1"),
    ],
)
def test_a_refused_update_writes_nothing(flags, message):
    suite(many(2, 2))
    assert message in command("baseline", "update", saved("run", gate(*many(1, 1))), *flags, status=2)
    assert not Path("baseline.json").exists()


def test_an_index_run_is_accepted_without_a_config():
    index = ("ann", "gate", SAMPLES / "ann-snapshot", "--faiss", "Flat", "--baseline", "index.json")
    assert "baseline update recall-results --baseline index.json" in command(*index, status=2)
    command("baseline", "update", "recall-results", "--baseline", "index.json")
    command(*index)
    assert "unchanged" in command("baseline", "update", "recall-results", "--baseline", "index.json")


def compared(old, new, *flags, status):
    command("compare", saved("old", old), saved("new", new), *flags, status=status)
    return read_run(Path("recall-results/compare"))


def test_compare_holds_the_new_run_to_the_old():
    hard = (query("hard", "a b"), "a")
    old = gate(*many(100, 95), hard)
    assert compared(old, gate(*many(100, 94), hard), status=0).queries[-1].status == "known-miss"
    assert blocking(compared(old, gate(*many(100, 93), hard), status=1)) == {"mean"}
    assert compared(old, gate(*many(100, 93), hard), *OVERRIDE, status=0).override.by == "bo"
    assert "left the gold set" in said(compared(old, gate(*many(100, 95)), status=2), "removed")
    gold = gold_file([each for each, _ in many(100, 95)])
    assert "hard: the query was removed" in said(
        compared(old, gate(*many(100, 95)), "--gold", gold, status=0), "weakened"
    )


def test_compare_scores_both_sides_under_the_labels_given():
    old, new = gate((query(), "a b")), gate((query(), "a x"))
    compared(old, new, status=0)
    assert compared(old, new, "--gold", gold_file([query(must="a b")]), status=1).comparison.recall.delta == -0.5
    reworded = compared(old, new, "--gold", gold_file([query(query="Other?")]), status=2)
    assert "asked another question" in said(reworded, "capture")


def test_compare_holds_part_of_a_set_query_by_query():
    old = gate(*many(200, 200), (query(floor=0), "a"))
    assert not said(compared(old, gate(*many(150, 149), scope="subset"), status=0), "weakened")
    run = compared(old, gate(*many(150, 150), (query(floor=0), "x"), scope="subset"), status=1)
    assert (run.scope, blocking(run)) == ("subset", {"queries"})


@pytest.mark.parametrize(
    ("seen", "status", "check"),
    [
        ({"results": [failed_to_ask(query(), "HTTP 500")]}, 2, "capture"),
        ({"results": [blocked(query())], "contract": [check_field("dimensions", 384, 64)]}, 1, "contract"),
        ({"selected": ["q", "lost"]}, 2, "incomplete"),
        ({"findings": [Finding(level="fail", check="parity", message="the page differs")]}, 1, "parity"),
        ({"findings": [Finding(level="error", check="isolation", message="replays did not run")]}, 2, "isolation"),
    ],
)
def test_compare_does_not_launder_a_broken_new_run(seen, status, check):
    assert blocking(compared(gate((query(), "a")), gate((query(), "a"), seen=seen), status=status)) == {check}


def test_compare_keeps_the_worst_of_the_new_runs_repeats():
    asked = [Judge()(query(floor=0), got("a", stages={"context": got(each).hits})) for each in "ax"]
    old, new = (gate(seen={"selected": ["q"], "results": [each]}) for each in (asked[0], worst_of(asked)))
    assert blocking(compared(old, new, status=1)) == {"context"}


def test_compare_accepts_no_leak_for_being_old():
    leaking = gate((query(mustNotRetrieve=["old"]), "a old"))
    assert blocking(compared(leaking, leaking, status=1)) == {"leak"}


def test_compare_says_why_a_side_has_no_results_and_leaves_no_earlier_pass():
    good = gate((query(), "a"))
    assert "old has no results: app down" in said(compared(error_run(RunInfo(), "app down"), good, status=2), "setup")
    compared(good, good, status=0)
    assert compared(good, good, "--config", "absent.json", status=2).verdict == "error"


def test_what_an_unfinished_run_never_asked_has_not_left_the_gold_set():
    cut = gate(*many(4, 4), seen={"selected": [f"q{at}" for at in range(10)], "interrupted": True})
    run = compared(gate(*many(10, 10)), cut, status=2)
    assert blocking(run) == {"incomplete"}
    assert "no result for q4" in said(run, "incomplete")


def test_compare_ranks_any_number_of_runs():
    def run_of(*lists, latency=10, **seen):
        hits = ([Hit(name, text="x" * 100) for name in each.split()] for each in lists)
        return gate(*((query(f"q{at}"), got(each, latency_ms=latency)) for at, each in enumerate(hits)), **seen)

    saved("base", run_of("a", "x", "a"))
    saved("worse", run_of("x", "x", "a"))
    saved("better", run_of("a x", "x a", "a x", latency=30))
    saved("cut", run_of("a", "a", seen={"selected": ["q0", "q1", "q2"]}))
    output = command("compare", "base", "worse", "better", "cut", status=1)
    assert "over the 2 queries that all measured" in output
    assert (
        "cut 1.0 1.00 0 0 1 10 1 100 error, 1 not measured better 1.0 0.75 0 0 1 30 2 200 pass "
        "base 0.5 0.50 10 1 100 baseline worse 0.0 0.00 1 1 0 10 1 100 fail"
    ) in output
    assert "| better | 1.0 | 0.75 |" in Path("recall-results/compare/summary.md").read_text()
    assert read_run(Path("recall-results/compare")).subjects == {"old run": "base", "new run": "worse"}


@pytest.mark.parametrize(
    ("names", "status"), [("same same", 0), ("same worse", 1), ("worse same", 1), ("cut same", 2), ("cut worse", 1)]
)
def test_of_several_compared_runs_the_worst_verdict_stands(names, status):
    saved("same", gate(*many(10, 10)))
    saved("worse", gate(*many(10, 8)))
    saved("cut", gate(*many(4, 4), seen={"selected": [f"q{at}" for at in range(10)], "interrupted": True}))
    assert "Runs, best first" in command("compare", "same", *names.split(), status=status)
    assert read_run(Path("recall-results/compare")).verdict == ("pass", "fail", "error")[status]


def test_a_run_that_leaks_ranks_last_and_runs_with_nothing_in_common_are_refused():
    gold = query(mustNotRetrieve=["secret"])
    names = [saved(name, gate((gold, hits))) for name, hits in (("one", "x"), ("leaky", "a secret"), ("two", "x a"))]
    output = command("compare", *names, status=1).partition("Runs, best first")[2]
    assert output.index("two") < output.index("one") < output.index("leaky") < output.index("leaks")
    assert "No gold query was measured" in command("compare", *names, saved("other", gate((query("r"), "a"))), status=2)


def test_compare_reads_trec_runs():
    gold = gold_file([query("1", "a", k=1), query("2", "b", k=1), query("3", "", noAnswer=True)])
    old = write(Path("old.run"), "1 Q0 z 1 0.1 x\n1 Q0 a 2 0.9 x\n2\tQ0\tz\t2\t1\tx\n2\tQ0\tb\t1\t1\tx\n")
    worse = write(Path("worse.run"), "1 Q0 a 1 1 x\n2 Q0 z 1 1 x\n")
    command("compare", old, old, "--gold", gold)
    assert read_run(Path("recall-results/compare")).metrics.recall == 1
    assert "fell by 50 points" in command("compare", old, worse, "--gold", gold, status=1)
    command("compare", saved("run", gate((query("1"), "a"), (query("2", "b"), "b"))), worse, status=1)
    assert "Pass --gold" in command("compare", old, worse, status=2)
    cut = write(Path("cut.run"), "1 Q0 a 1 1 x\n")
    for sides in ((old, cut), (cut, old)):
        assert "no result for" in command("compare", *sides, "--gold", gold, status=2)
