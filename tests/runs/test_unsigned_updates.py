"""Nothing that needs no signature may turn a worse app green, or an unchanged one red."""

from datetime import date

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit
from recallwright.gate.weakening import weakened
from recallwright.runs.accept import accept
from tests.gating import ANN, baseline_of, blocking, gate, got, many, query


def update(old, *cases, signature=None, **judging):
    return accept(gate(*cases, baseline=old, **judging), old, signature)


def missing(*numbers, total=100, **fields):
    return [(query(f"q{at}", floor=0, **fields), "x y z" if at in numbers else "y z a") for at in range(total)]


def test_noise_does_not_lift_the_baseline_above_every_run():
    baseline = baseline_of(*missing(0, 1, 2))
    for first in (3, 6, 9):
        run = gate(*missing(first, first + 1, first + 2), baseline=baseline)
        assert (run.verdict, run.comparison.recall.before) == ("pass", pytest.approx(0.97))
        baseline = accept(run, baseline, None).baseline


def test_a_gain_is_kept_and_a_slow_slide_from_it_is_red():
    baseline = update(baseline_of(*missing(*range(10))), *missing(0, 1)).baseline
    assert gate(*missing(0, 1), baseline=baseline).comparison.recall.before == pytest.approx(0.98)
    baseline = update(baseline, *missing(0, 1, 52)).baseline
    assert blocking(gate(*missing(0, 1, 52, 53), baseline=baseline)) == {"mean"}


def test_a_run_in_which_anything_fell_adds_only_its_new_queries():
    old = baseline_of(*missing(0, 1, 2))
    outcome = update(old, *missing(50), (query("new"), "a"))
    assert (outcome.recorded, outcome.unsigned_losses) == (["new"], ["q50"])
    assert outcome.baseline.queries[1:] == old.queries


def test_a_gain_elsewhere_lowers_no_slice():
    def cases(lost, gained):
        return *many(20, 20 - lost, "in", tags=["billing"]), *many(10, gained)

    baseline = update(baseline_of(*cases(0, 0)), *cases(1, 10)).baseline
    assert blocking(gate(*cases(2, 10), baseline=baseline)) == {"slice"}


def named(prefix, found, total=8):
    return [(query(f"q{at}", f"{prefix}{at}", floor=0), f"{prefix}{at}" if at < found else "x") for at in range(total)]


def test_labels_that_were_renamed_with_the_ids_are_compared_with_their_old_selves():
    old = baseline_of(*named("doc", 8))
    run = gate(*named("v2/doc", 6), baseline=old)
    assert (blocking(run), run.comparison.recall.delta) == ({"queries", "mean", "mrr"}, -0.25)
    assert accept(run, old, None).unsigned_misses == ["q6", "q7"]
    assert len(update(old, *named("v2/doc", 8)).recorded) == 8


def test_a_corrected_label_is_no_loss_to_the_app_and_still_lowers_nothing_unsigned():
    old = baseline_of(*many(2, 2))
    run = gate((query("q0", "b", floor=0), "y z a"), many(2, 2)[1], baseline=old)
    assert (run.verdict, accept(run, old, None).unsigned_losses) == ("pass", ["q0"])


@pytest.mark.parametrize("cases", [[], [(query(k=9), "a")], [(query(floor=0), "a")]], ids=["removed", "k", "floor"])
def test_asking_less_stays_called_out_until_it_is_signed_for(cases):
    old = baseline_of((query(), "a"), *many(1, 1))
    unsigned = update(old, *cases, *many(1, 1))
    assert (unsigned.unsigned_cuts, unsigned.baseline.queries) == (["q"], old.queries)
    signed = update(old, *cases, *many(1, 1), signature=ANN).baseline
    assert not weakened(signed, [gold for gold, _ in (*cases, *many(1, 1))], signed, date.today())


def test_a_source_without_answers_erases_no_known_miss_of_an_answer():
    gold = query(answerContains=["60 days"])
    old = baseline_of((gold, got("a", answer="No idea")))
    from_file = gate((gold, "a"), baseline=old, policy={"excused": {"answer": "hits alone"}})
    assert accept(from_file, old, None).baseline.queries == old.queries


def misnamed(total, found=0, **fields):
    names = [f"Article_{at}" for at in range(total)]
    hits = ([Hit("chunk", name if at < found else f"{name}.txt")] for at, name in enumerate(names))
    return [(query(name, name, **fields), each) for name, each in zip(names, hits, strict=True)]


@pytest.mark.parametrize(
    "cases",
    [misnamed(2), misnamed(9, 4), [*many(9, 9), *misnamed(5, tags=["generated"])]],
    ids=["all", "most", "the generated ones"],
)
def test_queries_that_mostly_find_nothing_are_refused_with_the_likely_mismatch(cases):
    with pytest.raises(RecallwrightError, match=r"the app says Article_\d.txt for Article_\d"):
        update(None, *cases, signature=ANN)


def test_insisting_once_is_enough():
    old = accept(gate(*misnamed(9, 4)), None, ANN, insist=True).baseline
    assert update(old, *misnamed(9, 4)).baseline.queries == old.queries
    assert len(update(None, *misnamed(10, 5), signature=ANN).signed) == 5
