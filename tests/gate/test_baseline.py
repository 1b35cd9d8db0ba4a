from datetime import date

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit
from recallwright.core.models import Signature
from recallwright.gate.baseline import Baseline
from recallwright.gate.contract_checks import check_field
from recallwright.gate.findings import Finding
from recallwright.gate.judge import blocked, failed_to_ask
from recallwright.gate.result import Asking, Replay
from recallwright.gate.trade import trade_of
from recallwright.gate.weakening import weakened
from recallwright.runs.accept import accept, override_of
from tests.gating import ANN, baseline_of, blocking, gate, got, many, query, said

GOOD = (query("good"), "a")
HARD = query("hard", "a b")
BO = Signature(by="bo", reason="next quarter")
OVERDUE = Signature(by="ann", reason="soon", until="2020-01-31")
QUARANTINE = {"by": "ann", "reason": "being rewritten", "until": "2999-01-01"}
QUOTE = {"document": "a", "quote": "60 days"}
TEXTS = [Hit("a#1", "a", "within 60 days"), Hit("b#1", "b", "other text")]


def update(old, *cases, signature=None, only=(), **judging):
    return accept(gate(*cases, baseline=old, **judging), old, signature, only)


@pytest.mark.parametrize(
    ("gold", "hits", "status"),
    [
        (HARD, "a x", "known-miss"),
        (HARD, "x", "fail"),
        (HARD, "b", "fail"),
        (HARD, "a b", "pass"),
        (query("hard", "a b c"), "a", "fail"),
        (query("hard", "a b", maxRank=1), "x a", "fail"),
        (query("hard", "a b", query="Another question?"), "a", "fail"),
        (query("hard", "a b", mustNotRetrieve=["old"]), "a old", "fail"),
    ],
)
def test_a_known_miss_covers_what_was_signed_and_no_more(gold, hits, status):
    run = gate((gold, hits), baseline=baseline_of((HARD, "a")))
    assert (run.queries[0].status, run.verdict) == (status, "fail" if status == "fail" else "pass")
    assert ("hard" in said(run, "fixed")) == (status == "pass")


def test_a_known_miss_blocks_again_after_its_date_until_it_is_signed_anew():
    old = baseline_of((HARD, "a"), signature=OVERDUE)
    assert [gate((HARD, "a"), baseline=old, today=date(2020, *day)).verdict for day in ((1, 31), (2, 1))] == [
        "pass",
        "fail",
    ]
    assert update(old, (HARD, "a")).unsigned_misses == ["hard"]
    assert update(old, (HARD, "a"), signature=BO).baseline.entries["hard"].accepted == BO


def test_an_overdue_loss_above_the_floor_is_reported_until_it_is_fixed_or_signed_anew():
    old = update(baseline_of(*many(2, 2)), *many(2, 1), signature=OVERDUE).baseline
    assert "q1: the loss is overdue" in said(gate(*many(2, 1), baseline=old), "notes")
    assert not said(gate(*many(2, 2), baseline=old), "notes")
    assert update(old, *many(2, 1), signature=BO).signed == ["q1"]


def test_a_miss_written_in_without_a_signature_is_not_known():
    [entry] = baseline_of((HARD, "a")).queries
    assert (
        gate((HARD, "a"), baseline=Baseline(queries=(entry.model_copy(update={"accepted": None}),))).verdict == "fail"
    )


@pytest.mark.parametrize(
    ("fields", "before"),
    [
        ({"must": [QUOTE, "b"]}, 1),
        ({"must": [QUOTE, "never"]}, 0.5),
        ({"must": ["b"], "k": 1}, 0),
        ({"must": [QUOTE, {"document": "never", "quote": "x"}]}, 0.5),
        ({"must": [{"document": "b", "quote": "other"}]}, "a new quote label needs hit text"),
        ({"must": [QUOTE], "query": "Another question?"}, "the question has changed"),
        ({"must": [QUOTE], "persona": "acme"}, "the question has changed"),
    ],
)
def test_new_labels_rescore_the_baseline_or_say_why_not(fields, before):
    off_topic = (query("off", "", noAnswer=True), "")
    run = gate((query(floor=0, **fields), TEXTS), off_topic, baseline=baseline_of((query(must=[QUOTE]), TEXTS)))
    if isinstance(before, str):
        assert (run.verdict, run.comparison) == ("error", None)
        assert before in said(run, "notes")
    else:
        assert (run.verdict, run.comparison.recall.before, run.comparison.recall.delta) == ("pass", before, 0)


def test_a_k_beyond_the_ranks_kept_is_not_compared():
    hits = " ".join(["a", *map(str, range(40))])
    assert "keeps 20 ranks" in said(gate((query(k=30), hits), baseline=baseline_of((query(), hits))), "notes")


def test_entries_are_sorted_hold_no_text_and_change_only_with_the_outcome():
    old = baseline_of((query("z"), TEXTS), (query("m"), TEXTS))
    assert list(old.entries) == ["m", "z"]
    assert "60 days" not in old.model_dump_json()
    other = [TEXTS[0], Hit("c#1", "c", "a third text")]
    assert update(old, (query("m"), other), (query("z"), other), signature=BO).baseline.queries == old.queries


def test_a_miss_needs_a_signature_which_stays_on_its_entry_until_it_is_fixed():
    unsigned = update(None, GOOD, (HARD, "a"))
    assert (unsigned.unsigned_misses, list(unsigned.baseline.entries)) == (["hard"], ["good"])
    old = baseline_of(GOOD, (HARD, "a"))
    assert [entry.accepted for entry in old.queries] == [None, ANN]
    assert update(old, GOOD, (HARD, "a"), signature=BO).baseline.queries == old.queries
    fixed = update(old, GOOD, (HARD, "a b")).baseline
    assert (fixed.entries["hard"].accepted, gate((HARD, "a"), baseline=fixed).verdict) == (None, "fail")


def test_accepting_one_run_query_by_query_keeps_each_signature():
    run = gate(GOOD, (HARD, "a"), (query("other"), "x"))
    both = accept(run, accept(run, None, ANN, ["hard"]).baseline, BO).baseline
    assert [entry.accepted for entry in both.queries] == [None, ANN, BO]
    assert accept(run, both, None).unsigned_misses == []


def test_ten_merges_cannot_each_lose_a_point():
    old = baseline_of(*many(100, 100))
    first = update(old, *many(100, 99))
    assert (first.unsigned_losses, first.baseline.queries) == (["q99"], old.queries)
    assert blocking(gate(*many(100, 98), baseline=first.baseline)) == {"mean"}
    assert gate(*many(100, 98), baseline=update(old, *many(100, 99), signature=BO).baseline).verdict == "pass"


@pytest.mark.parametrize(
    ("gold", "hits"),
    [
        (query(must="a c", floor=0), [Hit("c#1", "c")]),
        (query(must=["a", {"document": "b", "quote": "other"}], floor=0), TEXTS[1:]),
    ],
    ids=["traded for another label", "beside a label that cannot be rescored"],
)
def test_a_new_label_carries_no_loss_in(gold, hits):
    old = baseline_of((query(floor=0), TEXTS))
    outcome = update(old, (gold, hits))
    assert (outcome.unsigned_losses + outcome.unsigned_misses, outcome.baseline.queries) == (["q"], old.queries)


def test_only_accepts_single_queries_even_of_a_subset():
    old = baseline_of(*many(3, 3))
    outcome = update(old, *many(2, 1), (HARD, "a"), signature=BO, only=["hard"], scope="subset")
    assert (outcome.signed, outcome.baseline.queries[1:]) == (["hard"], old.queries)
    with pytest.raises(RecallwrightError, match="Did you mean hard"):
        update(old, (HARD, "a"), only=["hrad"])


def test_a_quarantine_does_not_become_a_known_miss_in_passing():
    cases = GOOD, (query(quarantine=QUARANTINE), "x")
    outcome = update(None, *cases, signature=BO)
    assert (outcome.quarantined, list(outcome.baseline.entries)) == (["q"], ["good"])
    assert update(None, *cases, signature=BO, only=["q"]).signed == ["q"]


def finding(level, check):
    return {"seen": {"findings": [Finding(level=level, check=check, message=f"the {check} broke")]}}


@pytest.mark.parametrize(
    ("case", "how", "reason"),
    [
        (GOOD, {"seen": {"results": [failed_to_ask(GOOD[0], "HTTP 500")]}}, "errors in good"),
        (GOOD, {"seen": {"results": [blocked(GOOD[0])]}}, "contract failed"),
        (GOOD, {"seen": {"contract": [check_field("model", "a", "b")]}}, "contract failed"),
        (GOOD, {"seen": {"selected": ["good", "lost"]}}, "incomplete"),
        (GOOD, {"scope": "subset"}, "only part"),
        (GOOD, {"scope": "shard"}, "only part"),
        ((query(), "x"), {}, "no label matched"),
        ((query(mustNotRetrieve=["old"]), "a old"), {}, "a leak can never be accepted"),
        (GOOD, {"seen": {"replays": [Replay(id="good", persona="acme", leak="theirs")]}}, "a leak"),
        (GOOD, {"seen": {"replays": [Replay(id="good", persona="acme", error="HTTP 500")]}}, "good as acme: HTTP 500"),
        (GOOD, finding("fail", "parity"), "the parity broke"),
        (GOOD, finding("error", "setup"), "the setup broke"),
    ],
)
def test_runs_that_no_signature_turns_into_a_baseline(case, how, reason):
    with pytest.raises(RecallwrightError, match=reason):
        update(None, case, signature=ANN, **how)


def test_a_run_that_lacked_only_a_baseline_can_be_accepted():
    assert update(None, *many(2, 1), seen={"missing_baseline": "baseline.json"}).recorded == ["q0", "q1"]


@pytest.mark.parametrize("seen", [{}, {"missing_baseline": "baseline.json"}])
def test_an_override_signs_nothing_that_it_could_not_waive(seen):
    case = (query(tags=["legal"]), "x")
    assert override_of(gate(case, override=ANN, seen=seen)) == ANN
    assert override_of(gate(case, override=ANN, seen=seen, policy={"protectedTags": ["legal"]})) is None


STRICT = {"must": "a b", "mustNotRetrieve": ["old"], "maxRank": 2, "tags": ["legal"]}


def weakenings(reference, queries, current):
    return [line for each in weakened(reference, queries, current, date(2030, 1, 1)) for line in each.details]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"must": "a b c", "k": 3, "maxRank": 1, "tags": ["legal", "new"]}, None),
        ({"must": "a"}, "removed from mustRetrieve: b"),
        ({"must": ["a", {"anyOf": ["b", "c"]}]}, None),
        ({"must": [{"anyOf": ["a", "b"]}]}, "removed from mustRetrieve: b"),
        ({"mustNotRetrieve": []}, "removed from mustNotRetrieve: old"),
        ({"tags": []}, "removed from tags: legal"),
        ({"floor": 0.5}, "floor lowered from 1 to 0.5"),
        ({"k": 10}, "k raised from 5 to 10"),
        ({"maxRank": None}, "maxRank 2 removed"),
        ({"query": "Easier?"}, "the question or its persona changed"),
        ({"quarantine": QUARANTINE}, "quarantined by ann: being rewritten (until 2999-01-01)"),
        ({"id": "renamed"}, "the query was removed"),
    ],
)
def test_a_weaker_gold_set_is_called_out(change, expected):
    old = baseline_of((query(**STRICT), "a b"))
    assert weakenings(old, [query(**STRICT | change)], old) == ([f"q: {expected}"] if expected else [])


def test_dropping_no_answer_is_called_out():
    old = baseline_of((query(must="", noAnswer=True), ""))
    assert weakenings(old, [query()], old) == ["q: noAnswer removed"]


def test_a_weaker_baseline_is_called_out():
    target, queries = baseline_of(GOOD, (query(), "a"), (HARD, "a")), [GOOD[0], query(), HARD]
    assert weakenings(target, queries, target.model_copy()) == []
    rewritten = baseline_of((query(), "x"), (HARD, "a"), (query("new"), "x"), signature=BO)
    assert weakenings(target, queries, rewritten) == [
        "good: its entry was removed from the baseline",
        "hard: a known miss was renewed by bo: next quarter",
        "new: a miss was accepted by bo: next quarter",
        "q: a loss was accepted by bo: next quarter",
    ]
    assert weakenings(target, queries, None) == ["no baseline is in force any more"]


def test_an_entry_with_rates_has_the_best_of_each_figure_in_the_order_of_todays_labels():
    askings = (
        Asking(ranks=(1, None), retrievers={"dense": 1}, context_recall=0, failing=("answer", "floor")),
        Asking(ranks=(9, 2), retrievers={"dense": 0}, context_recall=1, failing=("floor",)),
    )
    entry = baseline_of((HARD, "a b")).queries[0].with_askings(askings)
    assert (entry.ranks, entry.retrievers, entry.context_recall, entry.failing) == ((1, 2), {"dense": 1}, 1, ("floor",))
    assert [each.ranks for each in entry.askings_for(query("hard", "b a"))] == [(None, 1), (2, 9)]


def test_a_label_that_the_app_still_returns_was_not_renamed():
    entry = baseline_of((query(), "a x")).queries[0]
    assert [entry.rescore(query(must="b"), got(each).hits).ranks for each in ("x a", "x y")] == [(None,), (1,)]


def test_a_new_label_takes_its_best_rank_down_to_the_last_one_kept():
    hits = [*map(Hit, map(str, range(19))), Hit("last", "document")]
    entry = baseline_of((query(must="0"), hits)).queries[0]
    assert entry.rescore(query(must=["0", {"anyOf": ["7", "3"]}, {"document": "document"}]), ()).ranks == (1, 4, 20)


def test_stages_are_compared_label_by_label_once_the_labels_change():
    def packed(must, context):
        return query(must=must, floor=0), got("a b c", stages={"context": got(context).hits})

    old = baseline_of(packed("a b", "a b"))
    assert old.queries[0].rescore(query(must="a b", k=3), ()).context_recall is None
    assert [update(old, packed("a b c", each)).unsigned_misses for each in ("a b", "a")] == [[], ["q"]]


def test_a_reworded_question_that_finds_as_much_is_recorded_unsigned():
    assert update(baseline_of(GOOD), (query("good", query="Reworded?"), "a")).recorded == ["good"]


DRAFT = {"must": [QUOTE], "floor": 0, "tags": ["generated"]}


@pytest.mark.parametrize(
    "review",
    [
        {"tags": []},
        {"tags": [], "must": [{"anyOf": [QUOTE, {"document": "b", "quote": "other"}]}]},
        {"tags": [], "query": "Reworded?"},
        {"query": "Reworded?", "must": ["elsewhere"]},
    ],
    ids=["accepted", "an equally good hit", "reworded", "reworded and not found"],
)
def test_reviewing_a_draft_weakens_nothing_and_needs_no_signature(review):
    old, reviewed = baseline_of(GOOD, (query(**DRAFT), TEXTS)), query(**DRAFT | review)
    outcome = update(old, GOOD, (reviewed, TEXTS))
    assert outcome.recorded == ["q"]
    assert weakenings(old, [GOOD[0], reviewed], outcome.baseline) == []


def test_a_label_that_gains_an_option_keeps_its_rank_in_the_baseline():
    wider = query(must=[{"anyOf": [QUOTE, {"document": "b", "quote": "new"}]}], floor=0)
    run = gate((wider, TEXTS[1:]), baseline=baseline_of((query(must=[QUOTE], floor=0), TEXTS)))
    assert (run.queries[0].before.ranks, run.queries[0].status) == ((1,), "fail")


@pytest.mark.parametrize(("then", "now", "checks"), [("b", "b", set()), ("a b", "b", {"queries"})])
def test_an_entry_without_ranks_for_a_stage_holds_only_what_its_recall_proves(then, now, checks):
    def case(dense):
        return query(must="a b", floor=0), got("a", stages={"dense": got(dense).hits})

    policy = {"retrievers": {"dense": {}}}
    [entry] = baseline_of(case(then), policy=policy).queries
    old = Baseline(queries=(entry.model_copy(update={"stage_ranks": {}}),))
    assert blocking(gate(case(now), baseline=old, policy=policy, scope="subset")) == checks


@pytest.mark.parametrize(("hits", "dense"), [("a x y", "x y a"), ("x y a", "a x y")])
def test_an_unchanged_stage_is_neither_worse_nor_better_than_an_entry_that_has_only_its_recall(hits, dense):
    case, policy = (query(), got(hits, stages={"dense": got(dense).hits})), {"retrievers": {"dense": {}}}
    [entry] = baseline_of(case, policy=policy).queries
    old = Baseline(queries=(entry.model_copy(update={"stage_ranks": {}}),))
    run = gate(case, baseline=old, policy=policy)
    assert not trade_of(run.queries).moves
    assert accept(run, old, None).baseline.queries == (entry,)
