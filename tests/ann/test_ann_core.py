from collections import Counter

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

from recallwright.ann import exact
from recallwright.ann.calibrate import Calibration, Noise, students_t
from recallwright.ann.fields import Fields
from recallwright.ann.scoring import Answer, recall_of
from recallwright.ann.snapshot import Manifest, Snapshot, VectorQuery, truth_for
from recallwright.ann.verdict import score
from recallwright.gate.judge import Judge


def snapshot_of(corpus, vectors, metric="l2", queries=None, odd_rows=()):
    corpus, vectors = np.array(corpus, dtype=np.float32), np.array(vectors, dtype=np.float32)
    codes = np.isin(np.arange(len(corpus)), odd_rows).astype(np.int32)[:, None]
    fields = Fields({"odd": ("no", "yes")}, codes)
    queries = queries or [VectorQuery(id=str(row)) for row in range(len(vectors))]
    manifest = Manifest(metric=metric, dimensions=1, vectors=len(corpus), queries=len(vectors), digests={})
    truth = truth_for(corpus, fields, vectors, queries, metric)
    return Snapshot(manifest, corpus, None, fields, vectors, queries, truth)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 1000),
    rows=st.integers(1, 260),
    metric=st.sampled_from(["cosine", "dot", "l2"]),
    offset=st.sampled_from([0, 1e5]),
    filtered=st.booleans(),
)
def test_search_in_blocks_equals_brute_force(brute_force, seed, rows, metric, offset, filtered):
    random = np.random.default_rng(seed)
    shift = offset if metric == "l2" else 0
    corpus, vectors = ((random.normal(size=(size, 5)) + shift).astype(np.float32) for size in (rows, 7))
    queries = [VectorQuery(id=str(row), filter={"odd": "no"} if filtered and row % 2 else {}) for row in range(7)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact, "_CELLS", 5 * 37)
        patch.setattr(exact, "_QUERIES_PER_BLOCK", 3)
        truth = snapshot_of(corpus, vectors, metric, queries, odd_rows=range(1, rows, 2)).truth
    expected = brute_force(corpus, vectors, metric)
    if filtered:
        expected[1::2, 1::2] = np.inf
    depth = min(rows, exact.DEPTH)
    np.testing.assert_allclose(truth.distances[:, :depth], np.sort(expected)[:, :depth], atol=1e-9)
    found = truth.rows != exact.NO_ROW
    np.testing.assert_allclose(np.take_along_axis(expected, truth.rows, 1)[found], truth.distances[found], atol=1e-9)
    assert (found == np.isfinite(truth.distances)).all()


@pytest.mark.parametrize(
    ("returned", "recall"),
    [([0, 1], 1), ([0, 2], 1), ([2, 0], 1), ([0, 3], 0.5), ([0, 0], 0.5), ([2, 2], 0.5), ([3, 0, 1], 0.5), ([], 0)],
)
def test_an_equal_distance_is_a_hit_and_a_repeat_is_not(returned, recall):
    snapshot = snapshot_of([[0.1], [0.2], [-0.2], [0.2001]], [[0]])
    assert recall_of(snapshot, 0, np.array(returned, dtype=np.int64), 2) == recall


def test_a_tie_that_the_filter_excludes_earns_nothing():
    snapshot = snapshot_of([[0.1], [0.2], [-0.2]], [[0]], odd_rows=[2]).filtered({"odd": ("no",)})
    assert recall_of(snapshot, 0, np.array([0, 2]), 2) == 0.5


def test_the_gate_credits_ties_too():
    snapshot = snapshot_of([[1]] * 30 + [[2]], [[0]])
    top = np.array([*range(21, 30), 30])
    [result] = score(snapshot, [Answer(top, np.arange(31), 1.0)], Judge())
    assert result.recall == 0.9


def test_untagged_queries_fall_into_thirds_by_distance():
    snapshot = snapshot_of([[0]], [[9], [1], [5]]).with_strata()
    assert [query.tags for query in snapshot.queries] == [("far",), ("near",), ("middle",)]


def test_a_sample_is_seeded_and_keeps_every_stratum_in_proportion():
    tags = ["common"] * 150 + ["usual"] * 49 + ["rare"]
    queries = [VectorQuery(id=str(row), tags=(tag,)) for row, tag in enumerate(tags)]
    whole = snapshot_of(np.arange(200)[:, None], np.arange(200)[:, None], queries=queries)
    sample = whole.sample(41, seed=1)
    assert Counter(query.tags[0] for query in sample.queries) == {"common": 30, "usual": 10, "rare": 1}
    assert [int(query.id) for query in sample.queries] == sample.truth.rows[:, 0].tolist()
    assert sample.queries == whole.sample(41, seed=1).queries != whole.sample(41, seed=2).queries


@pytest.mark.parametrize("freedom", [1, 2, 9, 200])
def test_students_t_agrees_with_scipy(freedom):
    assert students_t(0.002, freedom) == pytest.approx(scipy.stats.t.isf(0.002, freedom), rel=0.01)


def test_the_noisiest_mean_sets_the_tolerance_and_one_neighbour_is_always_allowed():
    steady, noisy = Noise([0.9] * 10, step=0.001), Noise([0.89, 0.91] * 5)
    assert Calibration(steady, steady, {}).tolerance == 0.001
    assert Calibration(steady, noisy, {}).tolerance == Calibration(noisy, steady, {}).tolerance > 0.04
    assert Calibration(steady, steady, {"tag:rare": Noise([0.5, 0.6] * 5)}).slice_tolerance > 0.2


def test_the_tolerance_from_ten_builds_fails_under_1_in_100_pairs_of_later_builds():
    random, alarms = np.random.default_rng(0), []
    for _ in range(100):
        found = Calibration(*(Noise(random.normal(0.9, 0.005, 10).tolist()) for _ in range(2)), {})
        old, new = random.normal(0.9, 0.005, (2, 500, 2))
        alarms.append((old - new > found.tolerance).any(axis=1).mean())
    assert 0.001 < np.mean(alarms) < 0.01


def test_calibration_counts_the_comparisons_that_its_tolerance_would_fail():
    outlier = Noise([0.9] * 29 + [0.8])
    assert Calibration(outlier, outlier, {}).false_alarms == (29, 870)
