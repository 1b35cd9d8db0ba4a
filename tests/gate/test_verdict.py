from datetime import date

import pytest

from recallwright.core.hits import Hit
from recallwright.gate.baseline import Entry
from recallwright.gate.contract_checks import check_field
from recallwright.gate.findings import Finding
from recallwright.gate.judge import Judge, blocked, failed_to_ask
from recallwright.gate.policy import Policy
from recallwright.gate.repeats import severity, worst_of
from recallwright.gate.result import Replay
from recallwright.triage.explain import diagnose
from tests.gating import ANN, baseline_of, blocking, gate, got, many, query, said

GOOD = (query("good"), "a")
NO_ANSWER = query(must="", noAnswer=True)
QUARANTINE = {"by": "ann", "reason": "being rewritten", "until": "2030-06-30"}
LAST_DAY, DAY_AFTER = date(2030, 6, 30), date(2030, 7, 1)


def test_a_missed_floor_names_the_counts_and_the_rank():
    run = gate((query(must="a b"), "a 2 3 4 5 6 7 b"))
    assert (run.verdict, run.queries[0].missing) == ("fail", ("b",))
    assert run.queries[0].failures[0].message == "recall@5 = 0.50 (1 of 2) < floor 1.00; missing b (now rank 8)"


def test_two_of_three_is_below_a_floor_that_looks_the_same():
    [result] = gate((query(must="a b c", floor=0.67), "a b")).queries
    assert "0.67 (2 of 3) < floor 0.67" in result.failures[0].message
    assert gate((query(must="a b c", floor=2 / 3), "a b")).verdict == "pass"


def test_an_empty_list_is_recall_zero_and_an_error_is_not():
    empty = gate((query(), ""))
    assert (empty.verdict, empty.metrics.recall, empty.metrics.empty_rate) == ("fail", 0, 1)
    for cause in ("HTTP 500", ""):
        broken = gate(seen={"selected": ["good", "q"], "results": [*gate(GOOD).queries, failed_to_ask(query(), cause)]})
        assert (broken.verdict, broken.metrics.recall) == ("error", None)


@pytest.mark.parametrize(
    ("cases", "seen"),
    [([GOOD], {"selected": ["good", "lost"]}), ([], {}), ([GOOD], {"interrupted": True})],
    ids=["no result", "none selected", "interrupted"],
)
def test_an_incomplete_run_never_passes(cases, seen):
    run = gate(*cases, seen=seen)
    assert (run.verdict, run.complete, blocking(run)) == ("error", False, {"incomplete"})


def test_a_real_failure_outranks_an_error_and_there_is_no_mean_of_the_survivors():
    run = gate(GOOD, (query(), "x"), seen={"selected": ["good", "q", "lost"]})
    assert (run.verdict, run.metrics.recall) == ("fail", None)


def test_a_label_matches_a_hit_by_its_document():
    assert gate((query(), [Hit("a#1", "a")])).verdict == "pass"


@pytest.mark.parametrize(
    ("gold", "hits", "policy", "checks"),
    [
        (query(maxRank=2), "x a", {}, []),
        (query(maxRank=2), "x y a", {}, ["maxRank"]),
        (query(mustNotRetrieve=["old"]), "a 2 3 4 5 6 old", {}, ["mustNotRetrieve"]),
        (query(mustNotRetrieve=["old"]), got("a", searches=((Hit("old"),), (Hit("a"),))), {}, ["mustNotRetrieve"]),
        (query(mustNotRetrieve=["old"]), got("a", stages={"context": (Hit("a"), Hit("old"))}), {}, ["mustNotRetrieve"]),
        (query(mustNotRetrieve=["old"]), got("a", stages={"pool": (Hit("old"),)}), {}, []),
        (query(), got("a", stages={"pool": (Hit("theirs", foreign=True),)}), {}, ["isolation"]),
        (query(), got("a", stages={"context": ()}), {}, ["context"]),
        (query(mustNotRetrieve=["b", "c"]), [Hit("a"), Hit("?", candidates=("b", "c"))], {}, ["mustNotRetrieve"]),
        (query(mustNotRetrieve=["b"]), [Hit("a"), Hit("?", candidates=("b", "c"))], {}, []),
        (query(shouldRetrieve=["b"]), "a", {}, []),
        (NO_ANSWER, "", {}, []),
        (NO_ANSWER, "x", {}, ["noAnswer"]),
        (NO_ANSWER, [Hit("x", score=0.29)], {"noAnswerScore": 0.3}, []),
        (NO_ANSWER, [Hit("x", score=0.3)], {"noAnswerScore": 0.3}, ["noAnswer"]),
        (NO_ANSWER, got("", answer="France."), {"abstention": "I don't know"}, ["answer"]),
        (NO_ANSWER, got("", answer="I don’t know."), {"abstention": "I don't know"}, []),
        (query(answerContains=["60 days"]), got("a", answer="160 days"), {}, ["answer"]),
        (query(), got("a", answer="Yes", citations=("b",)), {}, ["answer"]),
    ],
)
def test_the_checks_of_one_query(gold, hits, policy, checks):
    run = gate((gold, hits), policy=policy)
    assert ([each.check for each in run.queries[0].failures], run.verdict) == (checks, "fail" if checks else "pass")


@pytest.mark.parametrize(
    ("gold", "hits", "policy", "message"),
    [
        (NO_ANSWER, "x", {"noAnswerScore": 0.3}, "Set capture.score"),
        (query(maxRank=1), got("a", ordered=False), {}, "maxRank needs ranks"),
        (query(k=1), got("a b", ordered=False), {}, "Set k to 2 or more"),
        (query(), "a", {"retrievers": {"dense": {"floor": 1}}}, "stage was not captured"),
        (query(), "a", {"latencyBudgetMs": 100}, "no latency was measured"),
        (query(floor=0), "a", {}, "nothing checks q yet"),
        (query(), got("a", stages={"dense": ()}), {"retrievers": {"dense": {}}}, "holds the dense retriever"),
    ],
)
def test_what_cannot_be_checked_is_an_error(gold, hits, policy, message):
    run = gate((gold, hits), policy=policy)
    assert run.verdict == "error"
    assert message in run.findings[0].message


@pytest.mark.parametrize(("before", "after", "verdict"), [(95, 94, "pass"), (100, 99, "pass"), (95, 93, "fail")])
def test_a_drop_of_exactly_the_tolerance_passes(before, after, verdict):
    run = gate(*many(100, after), baseline=baseline_of(*many(100, before)))
    assert (run.verdict, run.comparison.recall.delta) == (verdict, pytest.approx((after - before) / 100))


def test_the_tolerance_can_be_set_and_a_likely_slip_is_called_out():
    old = baseline_of(*many(20, 20))
    assert gate(*many(20, 19), baseline=old, policy={"tolerance": 0.05}).verdict == "pass"
    assert "One point is 0.01" in said(gate(*many(20, 1), baseline=old, policy={"tolerance": 1}), "settings")


@pytest.mark.parametrize("member", [{"persona": "acme"}, {"tags": ["billing"]}, {"generated": {"method": "reworded"}}])
@pytest.mark.parametrize(
    ("size", "lost", "policy", "fails"),
    [
        (20, 2, {}, True),
        (20, 1, {}, False),
        (19, 2, {}, False),
        (19, 2, {"sliceMinQueries": 10}, True),
        (20, 2, {"sliceTolerance": 0.1}, False),
    ],
)
def test_a_slice_can_fall_while_the_mean_rises(member, size, lost, policy, fails):
    old = baseline_of(*many(size, size, "in", **member), *many(10, 0))
    run = gate(*many(size, size - lost, "in", **member), *many(10, 10), baseline=old, policy=policy)
    assert run.comparison.recall.delta > 0 > run.slices[0].change.delta
    assert blocking(run) == ({"slice"} if fails else set())


def test_more_empty_results_fail_though_recall_is_the_same():
    assert blocking(gate(*many(5, 4, miss=""), baseline=baseline_of(*many(5, 4)))) == {"empty"}
    old = baseline_of(*many(20, 19, "in", tags=["t"]), *many(5, 4, miss=""))
    run = gate(*many(20, 19, "in", miss="", tags=["t"]), *many(5, 4), baseline=old)
    assert (run.comparison.empty_rate.delta, said(run, "empty")[:30]) == (0, "the empty-result rate in tag:t")


@pytest.mark.parametrize(("slow", "verdict"), [(1, "pass"), (3, "fail")])
def test_the_latency_budget_is_on_the_95th_percentile(slow, verdict):
    cases = [(query(f"q{at}"), got("a", latency_ms=900 if at < slow else 100)) for at in range(40)]
    assert gate(*cases, policy={"latencyBudgetMs": 100}).verdict == verdict


def retrieved_by(dense):
    return got("a", stages={"dense": got(dense).hits})


def test_a_retriever_is_held_though_fusion_hides_its_loss():
    policy = {"retrievers": {"dense": {}}}
    old = baseline_of((query(), retrieved_by("a")), policy=policy)
    assert blocking(gate((query(), retrieved_by("x")), baseline=old, policy=policy)) == {"queries", "retriever"}
    assert blocking(gate((query(), retrieved_by("x")), policy={"retrievers": {"dense": {"floor": 1}}})) == {"retriever"}


def packing(kept, total=100, floor=0):
    contexts = [(Hit("a"),)] * kept + [()] * (total - kept)
    return [(query(f"q{at}", floor=floor), got("y z a", stages={"context": each})) for at, each in enumerate(contexts)]


@pytest.mark.parametrize(("kept", "blocks"), [(100, set()), (99, set()), (98, {"context"})])
def test_the_baseline_holds_the_context_where_no_floor_does(kept, blocks):
    run = gate(*packing(kept), baseline=baseline_of(*packing(100)))
    assert (run.metrics.recall, blocking(run)) == (1, blocks)


def test_a_context_that_nothing_holds_is_an_error():
    uncaptured = [(gold, "y z a") for gold, _ in packing(3, 3)]
    run = gate(*packing(0, 3), baseline=baseline_of(*uncaptured))
    assert (run.verdict, blocking(run)) == ("error", {"baseline"})


def test_a_loss_in_the_context_is_a_loss_to_the_baseline_and_to_triage():
    old = baseline_of(*packing(1, 1))
    [result] = diagnose(gate(*packing(0, 1), baseline=old)).queries
    assert Entry.of(result).loses_against(old.entries["q0"])
    assert (result.triage.owner, result.triage.evidence) == (
        "ranking",
        "a is at rank 3, but was dropped from the context",
    )


def test_movement_is_reported():
    gold = query(k=4, shouldRetrieve=["b", "c"])
    run = gate((gold, "x y b a"), baseline=baseline_of((gold, "a b c d")), policy={"mrrTolerance": None})
    [result] = run.queries
    assert (run.verdict, result.overlap, result.should_recall) == ("pass", 0.5, 0.5)
    assert (result.before.ranks, result.ranks) == ((1,), (4,))
    assert gate((gold, "x b y c a"), baseline=baseline_of((gold, "a b c d"))).queries[0].displaced_by == ("x", "y")


def test_significance_excuses_nothing():
    run = gate(*many(50, 50), (query(), "x"), baseline=baseline_of(*many(50, 50), (query(), "a")))
    assert run.comparison.recall.interval[1] == 0
    assert run.comparison.detectable_drop > -run.comparison.recall.delta
    assert blocking(run) == {"queries", "mean"}


def test_deltas_use_the_common_queries_so_easy_new_ones_hide_no_loss():
    easy = [(query(f"new{at}"), "a") for at in range(200)]
    run = gate(*many(10, 9), *easy, baseline=baseline_of(*many(10, 10), *many(10, 0, "removed")))
    assert (run.comparison.recall.queries, run.comparison.recall.before, blocking(run)) == (10, 1, {"mean"})


def test_a_subset_is_held_query_by_query_and_its_means_are_only_reported():
    old = baseline_of(*many(200, 199), (query(floor=0), "a"))
    run = gate(*many(1, 1), (query(floor=0), "x"), baseline=old, scope="subset")
    assert (blocking(run), run.queries[1].failures[0].check, run.metrics.recall) == ({"queries"}, "baseline", 0.5)
    assert gate(*many(2, 1), baseline=old, scope="subset").verdict == "pass"


def test_a_missing_baseline_is_an_error_that_gives_the_command():
    for cases in ([GOOD], [GOOD, (query(), "x")]):
        run = gate(*cases, seen={"missing_baseline": "baseline.json"})
        assert run.verdict == "error"
        assert "recallwright baseline update recall-results" in said(run, "baseline")


def test_a_quarantine_holds_through_its_last_day():
    case = (query(quarantine=QUARANTINE), "x")
    old = baseline_of(GOOD, (query(), "a"))
    during, after = (gate(GOOD, case, baseline=old, today=day) for day in (LAST_DAY, DAY_AFTER))
    assert (during.verdict, during.queries[1].status, during.metrics.recall) == ("pass", "known-miss", 0.5)
    assert blocking(after) == {"queries", "mean", "mrr"}
    assert "no longer accepted" in said(after, "notes")


def test_a_quarantine_excuses_no_leak():
    run = gate((query(quarantine=QUARANTINE, mustNotRetrieve=["old"]), "a old"), today=LAST_DAY)
    assert blocking(run) == {"leak"}


@pytest.mark.parametrize(("miss", "verdict", "check"), [("x y z", "error", "toothless"), ("", "fail", "empty")])
def test_a_smoke_run_that_only_the_means_would_hold_never_passes(miss, verdict, check):
    run = gate(*many(5, 0, miss=miss), baseline=baseline_of(*many(5, 5)), scope="subset", seen={"smoke": True})
    assert (run.verdict, blocking(run)) == (verdict, {check})


@pytest.mark.parametrize(("scope", "total"), [("subset", 1), ("subset", 3), ("shard", 2)])
def test_a_part_of_the_gold_set_fails_where_every_list_has_become_empty(scope, total):
    nothing = (query("nothing", "", noAnswer=True), "")
    old = baseline_of(*many(5, 5), nothing)
    run = gate(*many(total, 0, miss=""), nothing, baseline=old, scope=scope)
    assert (run.verdict, blocking(run)) == ("fail", {"empty"})


def test_an_empty_list_in_a_subset_passes_beside_hits_or_where_it_was_empty_before():
    old = baseline_of(*many(5, 4, miss=""))
    assert gate(*many(2, 1, miss=""), baseline=old, scope="subset").verdict == "pass"
    assert gate(many(5, 4, miss="")[4], baseline=old, scope="subset").verdict == "pass"


def test_a_smoke_run_in_which_nothing_could_fail_is_an_error():
    run = gate((query(quarantine=QUARANTINE), "a"), today=LAST_DAY, scope="subset", seen={"smoke": True})
    assert (run.verdict, blocking(run)) == ("error", {"toothless"})


@pytest.mark.parametrize("hits", [["a", "x", "a"], ["x", "a"], ["a", "x"]])
def test_of_repeats_the_worst_stands(hits):
    result = worst_of([Judge()(query(), got(each)) for each in hits])
    assert (result.status, result.unstable) == ("fail", True)


def test_repeats_that_only_shuffle_are_stable():
    assert not worst_of([Judge()(query(), got(each)) for each in ("a x", "x a")]).unstable


def test_an_override_passes_a_regression_and_is_stamped_on_the_run():
    run = gate((query(), "x"), baseline=baseline_of((query(), "a")), override=ANN)
    assert (run.verdict, run.override, run.queries[0].status) == ("pass", ANN, "fail")
    assert {finding.check for finding in run.findings if finding.waived} == {"queries", "mean", "mrr"}


@pytest.mark.parametrize(
    ("case", "seen", "check"),
    [
        ((query(mustNotRetrieve=["old"]), "a old"), {}, "leak"),
        (GOOD, {"replays": [Replay(id="good", persona="acme", leak="theirs")]}, "leak"),
        (GOOD, {"replays": [Replay(id="good", persona="acme", error="HTTP 500")]}, "capture"),
        (GOOD, {"results": [failed_to_ask(GOOD[0], "HTTP 500")]}, "capture"),
        (GOOD, {"results": [blocked(GOOD[0])], "contract": [check_field("dimensions", 384, 64)]}, "contract"),
        (GOOD, {"findings": [Finding(level="fail", check="tests", message="test_own failed")]}, "tests"),
        (GOOD, {"missing_baseline": "baseline.json"}, "baseline"),
        ((query(tags=["legal"]), "x"), {}, "queries"),
        ((query(tags=["Legal"]), "x"), {}, "queries"),
    ],
)
def test_what_an_override_cannot_waive(case, seen, check):
    assert blocking(gate(case, seen=seen, override=ANN, policy={"protectedTags": ["legal"]})) == {check}


@pytest.mark.parametrize(
    ("before", "after", "policy", "check"),
    [
        ("y z a", "y z x", {"mrrTolerance": 1}, "mean"),
        ("a x", "x a", {}, "mrr"),
        ("x", "", {}, "empty"),
        (retrieved_by("y z a"), retrieved_by("x"), {"retrievers": {"dense": {}}}, "retriever"),
    ],
)
def test_an_override_waives_no_mean_while_a_protected_query_got_worse(before, after, policy, check):
    gold, other = query(floor=0, tags=["legal"]), (query("other"), retrieved_by("a"))
    old = baseline_of((gold, before), other, policy=policy)
    assert gate((gold, after), other, baseline=old, override=ANN, policy=policy).verdict == "pass"
    run = gate((gold, after), other, baseline=old, override=ANN, policy=policy | {"protectedTags": ["legal"]})
    assert blocking(run) == {check}


def test_a_waived_failure_hides_no_error_of_another_repeat():
    waived, error = Judge(override=ANN)(query(), got("x")), failed_to_ask(query(), "HTTP 500")
    assert max(waived, error, key=severity) is error


def test_a_misspelt_protected_tag_is_called_out():
    run = gate((query(tags=["legal"]), "a"), policy={"protectedTags": ["legl"]})
    assert "no query is tagged legl. Did you mean legal?" in said(run, "settings")


def test_a_reversed_ranking_fails_by_default():
    baseline = baseline_of((query(), "a x y"), GOOD)
    assert blocking(gate((query(), "y x a"), GOOD, baseline=baseline)) == {"mrr"}
    assert gate((query(), "a y x"), GOOD, baseline=baseline).verdict == "pass"


def test_one_floor_of_one_does_not_switch_off_the_mean_of_the_context():
    strict = (query("strict"), got("a", stages={"context": (Hit("a"),)}))
    assert blocking(gate(strict, *packing(2, 4), baseline=baseline_of(strict, *packing(4, 4)))) == {"context"}


def test_a_floor_checks_a_context_that_the_baseline_lacks():
    cases = packing(2, 2, floor=0.5)
    assert gate(*cases, baseline=baseline_of(*((gold, "y z a") for gold, _ in cases))).verdict == "pass"


def test_the_figures_of_a_run():
    run = gate((query(must="a b", tags=["t"]), "a"), (query("other"), got("a", ordered=False)))
    assert (run.metrics.full_chain_recall, run.metrics.hit_rate, run.metrics.mrr) == (0.5, 1, None)
    assert run.slices[0].recall == 0.5


@pytest.mark.parametrize(
    ("gold", "reply", "verdict"),
    [
        (query(), got("a", answer="Yes", citations=()), "fail"),
        (query(), got("a", answer="Yes", citations=("a",)), "pass"),
        (query(), got("a", answer="I don't know", citations=()), "pass"),
        (NO_ANSWER, [Hit("x", score=0.1), Hit("y")], "error"),
    ],
)
def test_an_answer_must_cite_unless_it_abstains_and_every_hit_needs_its_score(gold, reply, verdict):
    policy = {"abstention": "I don't know"} if gold.must_retrieve else {"noAnswerScore": 0.3}
    assert gate((gold, reply), policy=policy).verdict == verdict


def test_a_label_below_k_is_not_also_missed_in_the_context():
    [result] = gate((query(must="a b"), got("a", stages={"context": (Hit("a"),)}))).queries
    assert [each.check for each in result.failures] == ["floor"]


def test_what_one_repeat_lacks_is_lacking():
    judge = Judge(Policy(retrievers={"dense": {}}, excused={"stage:dense": "off"}))
    replies = got("a", answer_shown=True, stages={"dense": (Hit("a"),)}), got("a", answer_shown=False)
    result = worst_of([judge(query(), each) for each in replies])
    assert (result.retrieval.answer_shown, result.retrievers) == (False, {})


def test_a_failure_outranks_the_error_of_another_repeat():
    assert worst_of([failed_to_ask(query(), "HTTP 500"), Judge()(query(), got("x"))]).status == "fail"


def test_a_warning_does_not_explain_why_no_query_was_selected():
    assert gate(seen={"findings": [Finding(level="warn", check="parity", message="unverified")]}).verdict == "error"


def test_a_protected_query_stops_an_override_only_if_any_of_its_figures_fell():
    def both(dense):
        return got("a", stages={"dense": got(dense).hits, "lexical": (Hit("a"),)})

    policy = {"retrievers": {"dense": {}, "lexical": {}}, "protectedTags": ["legal"]}
    legal, other = query(tags=["legal"]), query("other")
    old = baseline_of((legal, both("a")), (other, both("a")), policy=policy)
    runs = (gate((legal, both(each)), (other, both("x")), baseline=old, override=ANN, policy=policy) for each in "ax")
    assert [run.verdict for run in runs] == ["pass", "fail"]
