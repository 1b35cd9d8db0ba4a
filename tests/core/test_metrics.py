import random
from collections import defaultdict

import ir_measures
import numpy as np
import pytest
import scipy
from ir_measures import RR, P, R, Success, nDCG

from recallwright import recall_at_k
from recallwright.gate.statistics import bootstrap_interval, detectable_drop
from tests.gating import gate, got, query


def ours(metrics):
    return [metrics.recall, metrics.precision, metrics.ndcg, metrics.hit_rate, metrics.mrr]


@pytest.mark.parametrize("k", [1, 3, 5, 10, 40])
def test_metrics_equal_ir_measures(k):
    draw, documents = random.Random(k), [f"d{number}" for number in range(25)]
    labels = {f"q{at}": draw.sample(documents, draw.randint(1, 12)) for at in range(80)}
    hits = {name: draw.sample(documents, draw.randint(0, 25)) for name in labels}
    qrels = {name: dict.fromkeys(each, 1) for name, each in labels.items()}
    scores = {name: {hit: -float(at) for at, hit in enumerate(each)} for name, each in hits.items()}
    measures = [R @ k, P @ k, nDCG @ k, Success @ k, RR @ k]
    cases = {name: (query(name, labels[name], k=k), " ".join(hits[name])) for name in labels}

    each = {(one.query_id, one.measure): one.value for one in ir_measures.iter_calc(measures, qrels, scores)}
    for name, case in cases.items():
        assert ours(gate(case).metrics) == pytest.approx([each[name, measure] for measure in measures])
        assert recall_at_k(hits[name], labels[name], k) == pytest.approx(each[name, R @ k])
    means = ir_measures.calc_aggregate(measures, qrels, scores)
    assert ours(gate(*cases.values()).metrics) == pytest.approx([means[measure] for measure in measures])


@pytest.mark.parametrize("k", [5, 10, 100, 1000])
def test_metrics_equal_the_output_of_trec_eval(public_data, k):
    def rows(name):
        return map(str.split, (public_data / "trec_eval" / name).read_text().splitlines())

    labels, hits = defaultdict(list), defaultdict(list)
    for topic, _, document, grade in rows("qrels.test"):
        labels[topic] += [document] * int(grade)
    # Its own order: by score, then by id descending.
    for topic, _, document, *_ in sorted(rows("results.test"), key=lambda row: (float(row[4]), row[2]), reverse=True):
        hits[topic].append(document)
    expected = {(row[0], row[1]): row[2] for row in rows("out.test.aq")}
    names = [f"recall_{k}", f"P_{k}", f"ndcg_cut_{k}", k <= 10 and f"success_{k}", k == 1000 and "recip_rank"]
    cases = {topic: (query(topic, labels[topic], k=k), " ".join(hits[topic])) for topic in labels}
    runs = {topic: gate(case) for topic, case in cases.items()} | {"all": gate(*cases.values())}
    assert len(runs) == 4
    for topic, run in runs.items():
        for name, value in zip(names, ours(run.metrics), strict=True):
            assert not name or f"{value:.4f}" == expected[name, topic], (name, topic)


def test_a_repeated_hit_takes_a_slot_and_earns_nothing():
    assert recall_at_k(["a", "a", "b"], ["a", "b"], 2) == 0.5
    assert gate((query(must="a b", k=2), "a a b")).metrics.precision == 0.5


def test_one_right_hit_of_one_returned_has_the_precision_of_trec_eval():
    assert gate((query(), "a")).metrics.precision == 0.2


def test_one_hit_that_satisfies_two_labels_lifts_nothing_above_one():
    metrics = gate((query(must=["a", {"id": "a"}], k=2), "a x")).metrics
    assert (metrics.recall, metrics.precision, metrics.ndcg) == (1, 0.5, 1)


def test_means_are_over_the_answerable_queries():
    metrics = gate(
        (query("both", "a b"), "a b"), (query("half", "a b"), "a"), (query("none", "", noAnswer=True), "")
    ).metrics
    assert (metrics.recall, metrics.full_chain_recall, metrics.hit_rate, metrics.empty_rate) == (0.75, 0.5, 1, 0)
    assert metrics.latency_p95_ms is metrics.should_recall is None


def test_hits_without_an_order_have_no_rank_metrics():
    metrics = gate((query(), got("x a", ordered=False))).metrics
    assert (metrics.recall, metrics.mrr, metrics.ndcg) == (1, None, None)


@pytest.mark.parametrize(
    ("hits", "labels", "k"),
    [(["a"], [], 5), (["a"], ["a"], 0), ("abc", ["a"], 5), *(([bad], ["a"], 5) for bad in (None, True, 1.5, " "))],
)
def test_recall_at_k_refuses_what_it_cannot_score(hits, labels, k):
    with pytest.raises((ValueError, TypeError)):
        recall_at_k(hits, labels, k)


@pytest.mark.parametrize("size", [50, 400])
def test_the_bootstrap_agrees_with_scipy(size):
    draw = np.random.default_rng(size)
    before = draw.choice([0, 1 / 3, 0.5, 1], size, p=[0.1, 0.1, 0.1, 0.7])
    after = np.where(draw.random(size) < 0.3, draw.choice([0, 0.5, 2 / 3, 1], size), before)
    theirs = scipy.stats.bootstrap(
        (before, after), lambda old, new, axis: (new - old).mean(axis), paired=True, method="percentile", rng=draw
    ).confidence_interval
    interval = bootstrap_interval(list(after - before))
    assert interval == pytest.approx(tuple(theirs), abs=0.03 * (theirs.high - theirs.low))
    assert interval == bootstrap_interval(list(after - before)[::-1])


def test_identical_runs_do_not_claim_to_detect_any_drop():
    assert bootstrap_interval([0.0] * 50) == (0, 0)
    assert [round(detectable_drop([0.0] * size), 3) for size in (5, 50, 500)] == [1, 0.157, 0.016]
