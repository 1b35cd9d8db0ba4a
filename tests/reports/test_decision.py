"""What the reports give a reviewer to decide by."""

import pytest

from recallwright.core.hits import Hit
from recallwright.gate.findings import Finding
from recallwright.gate.result import Asking
from recallwright.gate.trade import describe_update, trade_of, updated
from recallwright.gate.unjudged import new_top_hits
from recallwright.labeler.review import read_review
from recallwright.reports.markdown import summary
from recallwright.reports.query_text import problem
from recallwright.reports.summary import report_order, tally
from recallwright.reports.terminal import render
from recallwright.runs.file import write_run
from tests.gating import baseline_of, gate, got, many, query


def plain(run, out=None):
    return render(run, 100, False, out)


def changed(*cases, **more):
    """Judges (query, old hits, new hits), with the old ones as the baseline."""
    baseline = baseline_of(*((gold, old) for gold, old, _ in cases))
    return gate(*((gold, new) for gold, _, new in cases), baseline=baseline, **more)


STEADY = [(gold, hits, hits) for gold, hits in many(20, 20)]
SWAP = [(query("down", floor=0), "y z a", "y z x"), (query("up", floor=0), "y z x", "y z a"), *STEADY]
each_report = pytest.mark.parametrize("report", [plain, summary])


@each_report
def test_a_loss_and_a_gain_that_cancel_are_both_shown(report):
    text = report(changed(*SWAP))
    assert "PASS" in text
    assert "1 label lost, 1 gained, net 0" in text
    assert "lost in down: a, rank 3 to missing" in text
    assert "gained in up: a, missing to rank 3" in text


@each_report
def test_an_unchanged_run_has_nothing_to_decide(report):
    assert [word for word in ("Trade", "Unjudged", "Worst slice") if word in report(changed(*STEADY))] == []


def test_the_trade_counts_firm_losses_and_moves_within_the_top_k():
    run = changed((query("firm"), "a", "x"), (query("lower"), "a x", "x a"), (query("higher"), "x a", "a x"))
    assert trade_of(run.queries).headline == (
        "1 label lost (1 firm), 0 gained, net -1; 1 query ranked lower; 1 query ranked higher"
    )


def test_an_unlucky_or_lucky_asking_is_no_trade():
    askings = Asking(ranks=(3,)), Asking(ranks=(None,))
    noisy = [
        each.model_copy(update={"askings": askings, "before": each.before.model_copy(update={"askings": askings})})
        for each in changed(*SWAP).queries[:2]
    ]
    assert trade_of(noisy).moves == []


@each_report
def test_the_unjudged_share_of_new_top_hits_leads_to_the_labelling_page(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gold = query(notRelevant=["seen"], shouldRetrieve=["nice"])
    text = report(changed((gold, "a old", "a old seen nice fresh below")), tmp_path / "out")
    assert "1 of 3 new top hits (33%)" in text
    assert "recallwright gold label --run out" in text


def test_the_labelling_page_opens_on_the_unjudged_hit_that_the_report_counted(tmp_path):
    write_run(tmp_path / "run.json", changed((query(), "a old", "a old fresh"), (query("same"), "a old", "a old")))
    cases = read_review(tmp_path).cases
    assert {name: (case.reason, case.first_hit) for name, case in cases.items()} == {"q": ("unjudged", 2)}


@each_report
@pytest.mark.parametrize("check", ["set-aside", "coverage"])
def test_what_the_gold_set_no_longer_covers_is_shown_in_a_green_run(report, check):
    finding = Finding(level="info", check=check, message="refund-policy")
    assert "refund-policy" in report(changed(*STEADY, seen={"findings": [finding]}))


def test_another_chunk_of_the_same_document_is_not_new():
    run = changed((query(), [Hit("a#1", "a"), Hit("b#1", "b")], got([Hit("a#7", "a"), Hit("b#7", "b")])))
    assert list(new_top_hits(run.queries[0])) == []


def test_an_update_is_told_in_a_few_lines():
    old = baseline_of(*((gold, hits) for gold, hits, _ in SWAP), (query("gone"), "a"))
    new = baseline_of(*((gold, hits) for gold, _, hits in SWAP), (query("hard"), "x"))
    assert describe_update(old, new) == [
        "mean recall stays at 0.955, over the 22 queries in both",
        "1 label lost, 1 gained, net 0",
        "lost in down: a, rank 3 to missing",
        "gained in up: a, missing to rank 3",
        "1 query added: hard",
        "1 query removed: gone",
        "signed by ann: known gap",
    ]
    assert updated(old, old) == []


@each_report
def test_a_red_run_never_says_that_all_passed(report):
    run = gate(*many(50, 47), baseline=baseline_of(*many(50, 50)))
    assert "3 of 50 queries did worse" in report(run)
    assert "50 passed" not in report(run)
    assert "50 passed" not in report(
        gate(*[(query(f"q{at}"), "a") for at in range(50)], seen={"missing_baseline": "b.json"})
    )


def test_new_losses_sort_above_known_misses_and_firm_ones_first():
    run = changed(
        (query("known"), "x", "x"),
        (query("edge", floor=0), "y z a", "y z x"),
        (query("floor"), "y z a", "y z x"),
        (query("firm", "a b", floor=0), "a b", "x b"),
        *STEADY,
    )
    assert [each.id for each in sorted(run.queries, key=report_order)][:4] == ["firm", "floor", "edge", "known"]


@each_report
def test_a_failing_test_of_the_users_follows_the_lost_queries(report):
    own = Finding(level="fail", check="tests", message="test_own failed", details=("assert 1 == 2",))
    text = report(changed((query("lost"), "a", "x"), *STEADY, seen={"findings": [own]}))
    assert text.index("Worst queries") < text.index("test_own failed") < text.index("assert 1 == 2")
    alone = report(changed(*STEADY, seen={"findings": [own]}))
    assert alone.index("assert 1 == 2") < alone.index("recall@5")


@each_report
def test_the_worst_slice_is_named_before_anything_is_folded(report):
    found = {"a": 18, "b": 18, "c": 18, "d": 18, "z": 5}
    old = [case for tag in found for case in many(20, 20, tag, tags=[tag])]
    new = [case for tag in found for case in many(20, found[tag], tag, tags=[tag])]
    text = report(gate(*new, baseline=baseline_of(*old)))
    assert "tag:z, -75.0 points, from 1.000 to 0.250" in text.partition("Also failed")[0]


def test_queries_that_only_lack_a_baseline_are_counted_as_such():
    assert tally(gate(*many(3, 3))) == "could not judge; 3 queries: 3 not in the baseline yet"


def test_a_query_that_is_worse_only_in_a_stage_says_so():
    then, now = ((query(), got("a", stages={"dense": got(each).hits})) for each in ("a x", "x a"))
    policy = {"retrievers": {"dense": {}}}
    [result] = gate(now, baseline=baseline_of(then, policy=policy), policy=policy).queries
    assert problem(result) == "recall@5 = 1.00; worse in a gated stage"
