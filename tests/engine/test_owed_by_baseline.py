"""What the baseline's hits had is owed by every later run, until its loss is signed for."""

import pytest

from recallwright.core.hits import Hit
from recallwright.runs.accept import accept
from tests.gating import ANN, baseline_of, blocking, gate, got, query, said


def listing(length, total=4, **fields):
    hits = [Hit(name, **fields) for name in "abcdefg"[:length]]
    return [(query(f"q{at}"), hits) for at in range(total)]


@pytest.mark.parametrize(("scope", "total"), [("full", 4), ("subset", 1), ("shard", 3)])
def test_lists_that_all_got_shorter_fail_until_that_is_signed_for(scope, total):
    old = baseline_of(*listing(5))
    assert blocking(gate(*listing(3, total), baseline=old, scope=scope)) == {"short"}
    run = gate(*listing(3), baseline=old)
    assert accept(run, old, None).baseline.queries == old.queries
    assert gate(*listing(3), baseline=accept(run, old, ANN).baseline).verdict == "pass"


def test_lists_may_vary_in_length():
    old = baseline_of(*listing(5)[:3], *listing(2)[3:])
    assert gate(*listing(5)[:1], *listing(3)[1:], baseline=old).verdict == "pass"
    assert gate(*listing(4, 1), baseline=old, scope="subset").verdict == "pass"


@pytest.mark.parametrize(
    ("field", "then", "now"),
    [("text", "words", ""), ("text", "words", " "), ("text", "words", None), ("page", 1, None), ("score", 0.5, None)],
)
def test_hits_must_have_what_the_baselines_had_until_that_is_signed_for(field, then, now):
    old, cases = baseline_of(*listing(5, **{field: then})), listing(5, **{field: now})
    run = gate(*cases, baseline=old)
    assert (run.verdict, f"the hits have no {field}" in said(run, "baseline")) == ("error", True)
    assert accept(run, old, None).baseline.queries == old.queries
    assert gate(*cases, baseline=accept(run, old, ANN).baseline).verdict == "pass"


@pytest.mark.parametrize(("blank", "verdict"), [("a", "error"), ("b", "pass")])
def test_the_hit_of_a_label_must_keep_its_text(blank, verdict):
    hits = [Hit(name, text="" if name == blank else "words") for name in "ab"]
    assert (
        gate((query(), hits), baseline=baseline_of((query(), [Hit(n, text="words") for n in "ab"]))).verdict == verdict
    )
    assert gate((query(), hits), baseline=baseline_of((query(), hits))).verdict == "pass"


def test_the_list_before_a_reranker_is_not_judged_in_its_place():
    old = baseline_of((query(), got("a", stages={"pool": got("x a").hits})))
    run = gate((query(), "a x"), baseline=old)
    assert (run.verdict, "stage:pool is unverified" in said(run, "baseline")) == ("error", True)
