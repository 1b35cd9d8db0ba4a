"""`rankSlack`, `mrrTolerance`, several searches, grades and `budget`."""

import pytest

from recallwright.core.hits import Hit, Usage
from recallwright.runs.accept import accept
from tests.gating import ANN, baseline_of, blocking, gate, got, query, said

SLACK = {"rankSlack": 1, "tolerance": 0.5}
GOOD = (query("good"), "a")


def at(rank):
    return " ".join([*map(str, range(rank - 1)), "a"])


@pytest.mark.parametrize("scope", ["full", "subset"])
@pytest.mark.parametrize(("then", "now", "verdict"), [(5, 6, "pass"), (4, 6, "pass"), (3, 6, "fail"), (5, 7, "fail")])
def test_a_label_at_the_edge_may_slip_within_the_slack(then, now, verdict, scope):
    run = gate((query(), at(now)), GOOD, baseline=baseline_of((query(), at(then)), GOOD), policy=SLACK, scope=scope)
    assert (run.verdict, run.metrics.recall, bool(said(run, "slipped"))) == (verdict, 0.5, verdict == "pass")


def test_a_slip_passes_by_default_and_needs_a_baseline():
    cases, old = [(query(), at(6)), GOOD], baseline_of((query(), at(5)), GOOD)
    assert blocking(gate(*cases, baseline=old)) == set()
    assert blocking(gate(*cases, baseline=old, policy={"rankSlack": 0, "tolerance": 0.5, "mrrTolerance": 1})) == {
        "queries"
    }
    assert blocking(gate(*cases, policy=SLACK)) == {"queries"}


def test_two_slips_count_in_the_mean():
    assert blocking(gate(*ranked(6, 6, *[1] * 48), baseline=baseline_of(*ranked(5, 5, *[1] * 48)))) == {"mean"}


def test_a_slip_beside_a_known_miss_is_still_known():
    gold = query(must="a b")
    assert gate((gold, at(6)), GOOD, baseline=baseline_of((gold, at(5)), GOOD)).queries[0].status == "known-miss"


def test_a_slip_that_also_leaves_the_context_passes():
    def case(rank, context):
        return query(), got(at(rank), stages={"context": got(context).hits})

    assert gate(case(6, "0 1"), baseline=baseline_of(case(5, "a 0"))).verdict == "pass"


def test_a_slip_excuses_neither_another_label_nor_max_rank():
    for gold, then, now in [(query(must="a b"), "b 1 2 3 a", at(6)), (query(maxRank=5), at(5), at(6))]:
        assert gate((gold, now), GOOD, baseline=baseline_of((gold, then), GOOD), policy=SLACK).verdict == "fail"


@pytest.mark.parametrize("signature", [None, ANN])
def test_slips_cannot_add_up(signature):
    old = baseline_of((query(), at(5)), GOOD)
    new = accept(gate((query(), at(6)), GOOD, baseline=old, policy=SLACK), old, signature).baseline
    assert [gate((query(), at(rank)), GOOD, baseline=new, policy=SLACK).verdict for rank in (6, 7)] == ["pass", "fail"]


def test_a_known_miss_just_past_k_is_no_slip():
    run = gate((query(), at(6)), GOOD, baseline=baseline_of((query(), at(6)), GOOD), policy=SLACK)
    assert run.queries[0].status == "known-miss"


def ranked(*ranks):
    return [(query(f"q{number}"), at(rank)) for number, rank in enumerate(ranks)]


def test_the_order_within_k_blocks_beyond_the_mrr_tolerance():
    old, policy = baseline_of(*ranked(*[1] * 10)), {"mrrTolerance": 0.05}
    assert gate(*ranked(2, *[1] * 9), baseline=old, policy=policy).verdict == "pass"
    worse = gate(*ranked(3, *[1] * 9), baseline=old, policy=policy)
    assert blocking(worse) == {"mrr"}
    assert accept(worse, old, None).baseline.queries == old.queries
    assert gate(*ranked(3, *[1] * 9), baseline=accept(worse, old, ANN).baseline, policy=policy).verdict == "pass"


def test_better_ranks_are_recorded():
    old = baseline_of(*ranked(2))
    assert accept(gate(*ranked(1), baseline=old), old, None).recorded == ["q0"]


def searched(*lists):
    searches = tuple(got(each).hits for each in lists)
    return query(), got(" ".join(lists), searches=searches if len(lists) > 1 else (), any_search=True)


@pytest.mark.parametrize(
    ("then", "now", "verdict"),
    [
        (["a x"], ["a x", "w v"], "fail"),
        (["w v", "a x"], ["a x", "w v"], "fail"),
        (["a x", "w v"], ["a x", "w v"], "pass"),
        (["a x"], ["w v", "a x"], "pass"),
    ],
)
def test_a_label_that_leaves_the_last_search_is_lost(then, now, verdict):
    assert gate(searched(*now), baseline=baseline_of(searched(*then))).verdict == verdict


@pytest.mark.parametrize(("any_search", "recall"), [(True, 1), (False, 0.5)])
def test_a_label_may_be_in_the_top_k_of_any_search(any_search, recall):
    searches = ((Hit("a"), Hit("x")), (Hit("b"), Hit("y")))
    reply = got("a b x y", searches=searches, any_search=any_search)
    assert gate((query(must="a b", k=1), reply)).metrics.recall == recall
    relabelled = gate((query(must="a b", k=1), reply), baseline=baseline_of((query(k=1), reply)))
    assert relabelled.comparison.recall.before == recall


def costing(searches=1, tokens=1000, cached=800):
    return query(), got("a", usage=Usage(searches=searches, tokens=tokens, input_tokens=1000, cached_tokens=cached))


@pytest.mark.parametrize(
    ("usage", "message"),
    [
        ({}, ""),
        ({"searches": 3}, "a question takes 3 searches on average; the budget is 1"),
        ({"tokens": 1001}, "a question takes 1,001 tokens on average; the budget is 1,000"),
        ({"cached": 0}, "0.0% of a question's input tokens are cached on average; the budget asks for 80.0%"),
    ],
)
def test_a_budget_blocks_at_unchanged_recall(usage, message):
    run = gate(costing(**usage), policy={"budget": {"searches": 1, "tokens": 1000, "cachedShare": 0.8}})
    assert (said(run, "budget"), run.verdict) == (message, "fail" if message else "pass")


def test_costs_are_reported_beside_the_baselines_which_only_a_signature_replaces():
    old = baseline_of(costing())
    run = gate(costing(tokens=3000), baseline=old)
    assert (run.verdict, run.metrics.tokens, run.comparison.usage["tokens"].delta) == ("pass", 3000, 2000)
    assert [accept(run, old, each).baseline.queries[0].usage.tokens for each in (None, ANN)] == [1000, 3000]


def test_a_budget_is_on_the_mean_of_the_shares():
    other = (query("other"), got("a", usage=Usage(searches=3, input_tokens=100, cached_tokens=20)))
    run = gate(costing(), other, (query("uncounted"), got("a", usage=Usage(input_tokens=5))))
    assert (run.metrics.searches, run.metrics.cached_share) == (2, 0.5)


def test_a_label_has_its_best_rank_and_every_unordered_search_must_fit_within_k():
    searches = (got("x y a").hits, got("a").hits)
    assert gate((query(), got("a x y", searches=searches, any_search=True))).queries[0].ranks == (1,)
    assert gate((query(k=2), got("a x y", searches=searches, any_search=True, ordered=False))).verdict == "error"


@pytest.mark.parametrize(("context", "verdict"), [("b", "pass"), ("x", "fail")])
def test_a_slip_excuses_only_its_own_share_of_a_stage(context, verdict):
    def case(hits, context):
        return query(must="a b", floor=0), got(hits, stages={"context": got(context).hits})

    old = baseline_of(case("b 1 2 3 a", "a b"))
    assert gate(case("b 1 2 3 4 a", context), baseline=old, policy=SLACK, scope="subset").verdict == verdict
