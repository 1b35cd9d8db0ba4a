"""The rule for red, held against its statement in docs/gate.md.

Each test starts from a state that it has seen pass, and changes one thing whose verdict is known by construction. The
seeds vary everything else. A state maps each query to the rank of its one label, or to None where that is gone.
"""

from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import product
from random import Random

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.gate.run import EXIT_STATUS
from recallwright.runs.accept import accept
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.file import read_run, write_run
from recallwright.runs.merge import merge
from tests.gating import ANN, baseline_of, blocking, command, gate, got, many, query
from tests.gold_commands import write
from tests.scripted import LEAST, ScriptedAsker, scripted_run

pytestmark = pytest.mark.usefixtures("rough_intervals")

DEPTH = 10
SEEDS = range(3)
MEANS_OFF = {"tolerance": 1, "mrrTolerance": 1}


@cache
def listing(name, rank):
    return got(" ".join(name if at == rank else f"other{at}" for at in range(1, DEPTH + 1))).hits


class Team:
    """A gold set whose first run was accepted, and passes. The ranks are those of the hits, or else of `stage`."""

    def __init__(self, folder, ranks, fields=None, stage=None, **gate):
        self.folder, self.fields, self.stage = folder, fields or {}, stage
        self.file = folder / "baseline.json"
        self.settings = {"gate": {"baseline": "baseline.json", **gate}}
        if stage:
            self.settings["capture"] = {"hits": "$.hits[*]", "stages": {stage: {"hits": "$.stage[*]"}}}
            self.settings["gate"]["retrievers"] = {} if stage == "context" else {stage: {}}
        self.update(self.run(ranks), ANN)
        self.first = self.run(ranks)
        assert self.first.verdict == "pass"

    def run(self, ranks, **options):
        def script(job):
            name = job.question.text.rstrip("?")
            if not self.stage:
                return listing(name, ranks[name])
            return got(listing(name, 1), stages={self.stage: listing(name, ranks[name])})

        gold = [query(name, name, **{"floor": 0, **self.fields.get(name, {})}) for name in ranks]
        return scripted_run(self.folder, gold, ScriptedAsker(script), self.settings, **options)

    def shards(self, ranks, **options):
        return [self.run(ranks, shard=(index, 2), **options) for index in (1, 2)]

    def merged(self, ranks, **options):
        return merged(self.shards(ranks, **options))

    def compared(self, run):
        """What `compare` makes of the first run and this one."""
        write_run(self.folder / "old.json", self.first)
        write_run(self.folder / "new.json", run)
        config = write(self.folder / "playwright.config.json", {**LEAST, **self.settings})
        sides, out = (self.folder / "old.json", self.folder / "new.json"), self.folder / "compared"
        command("compare", *sides, "--config", config, "--out", out, status=EXIT_STATUS[run.verdict])
        return read_run(out / "run.json")

    def update(self, run, signature=None):
        old = read_baseline(self.file) if self.file.exists() else None
        write_baseline(self.file, accept(run, old, signature).baseline)

    def try_unsigned_update(self, run):
        with suppress(RecallwrightError):
            self.update(run)

    @property
    def accepted(self):
        return {entry.id: entry.ranks[0] for entry in read_baseline(self.file).queries}


def merged(shards):
    return merge([(f"shard {at}", run) for at, run in enumerate(shards)], "merged")


def statuses(*runs):
    return {result.id: result.status for run in runs for result in run.queries}


def crowd(seed, size, **ranks):
    """A state of `size` queries in a random order: the named ones, and others that mostly find their labels."""
    random = Random(seed)
    others = [(f"q{seed}-{at}", random.choice([1, 1, 2, 3, 4, 5]) if at % 5 else None) for at in range(size)]
    pairs = [*ranks.items(), *others][:size]
    return dict(random.sample(pairs, size))


def movement(then, now, k, slack):
    if now is not None and now <= k:
        return "kept"
    if then <= max(1, k // 2):
        return "firm loss"
    return "slip" if now is not None and k - then <= slack and now - k <= slack else "loss"


def every_move(floors=(0, 1), sizes=(1, 2, 3, 5, 6)):
    """Each rank within k, moving to the top, to k, to each of the next three ranks, and out of the list."""
    return {
        f"k{k}-floor{floor}-from{then}-to{now}": (k, floor, then, now)
        for k, floor in product(sizes, floors)
        for then, now in product(range(1, k + 1), dict.fromkeys([1, k, k + 1, k + 2, k + 3, None]))
    }


def team_for(moves, folder, **settings):
    fields = {name: {"k": k, "floor": floor} for name, (k, floor, _, _) in moves.items()}
    team = Team(folder, {name: move[2] for name, move in moves.items()}, fields, **settings)
    return team, {name: move[3] for name, move in moves.items()}


def expected_statuses(moves, slack):
    kinds = {name: (movement(then, now, k, slack), floor) for name, (k, floor, then, now) in moves.items()}
    return {name: "fail" if kind[0] == "firm loss" or kind == ("loss", 1) else "pass" for name, kind in kinds.items()}


def test_the_moves_have_the_examples_of_the_manual_and_every_kind():
    examples = [(1, 6), (2, None), (5, 6), (5, 8), (3, None)]
    assert [movement(*each, 5, 1) for each in examples] == ["firm loss", "firm loss", "slip", "loss", "loss"]
    kinds = Counter(movement(then, now, k, 1) for k, _, then, now in every_move().values())
    assert min(kinds[kind] for kind in ("kept", "firm loss", "slip", "loss")) >= 10


@pytest.mark.parametrize(("settings", "slack"), [({}, 1), ({"rankSlack": 0}, 0), ({"rankSlack": 2}, 2)])
def test_every_move_of_a_label_gets_its_status(tmp_path, settings, slack):
    moves = every_move(sizes=(1, 2, 3, 5, 6) if not settings else (3, 6))
    team, now = team_for(moves, tmp_path, **settings)
    run = team.run(now)
    assert statuses(run) == expected_statuses(moves, slack)
    slips = {name for name, (k, _, *move) in moves.items() if movement(*move, k, slack) == "slip"}
    assert {result.id for result in run.queries if result.slipped} == slips


@pytest.mark.parametrize("stage", [None, "dense"])
def test_a_full_run_a_subset_shards_merge_and_compare_agree_on_each_query(tmp_path, stage):
    # A query's floor does not hold a retriever.
    moves = every_move(floors=(0,) if stage else (0, 1), sizes=(5,))
    team, now = team_for(moves, tmp_path, stage=stage)
    full, shards, names = team.run(now), team.shards(now), tuple(now)
    subsets = [team.run(now, queries=names[start::2]) for start in (0, 1)]
    expected = expected_statuses(moves, 1)
    assert [run.scope for run in (full, *subsets, *shards)] == ["full", "subset", "subset", "shard", "shard"]
    assert statuses(full) == expected
    assert statuses(*subsets) == expected
    assert statuses(*shards) == expected
    assert statuses(merged(shards)) == expected
    assert statuses(team.compared(full)) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_an_unchanged_app_is_green_in_every_kind_of_run_and_its_update_changes_nothing(tmp_path, seed):
    ranks = crowd(seed, 12, gap=None, held=3)
    team = Team(tmp_path, ranks, {"gap": {"floor": 1}, "held": {"floor": 1}}, stage=[None, None, "dense"][seed])
    shards, stored = team.shards(ranks), team.file.read_bytes()
    runs = [team.run(ranks, queries=("gap", "held")), *shards, merged(shards), team.compared(team.first)]
    assert [run.verdict for run in runs] == ["pass"] * 5
    team.update(team.first)
    assert team.file.read_bytes() == stored


@pytest.mark.parametrize("stage", [None, "dense", "context"])
@pytest.mark.parametrize("rank", [1, 2])
def test_no_gain_and_no_tolerance_offsets_a_firm_loss(tmp_path, stage, rank):
    ranks = crowd(rank, 10, lost=rank, gain1=None, gain2=None)
    team = Team(tmp_path, ranks, stage=stage, **MEANS_OFF)
    now = ranks | {"lost": None, "gain1": 1, "gain2": 1}
    shards = team.shards(now)
    assert [run.verdict for run in (team.run(now), team.run(now, queries=("lost",)), merged(shards))] == ["fail"] * 3
    assert sorted(run.verdict for run in shards) == ["fail", "pass"]


def test_each_label_of_a_query_is_held_on_its_own():
    def run(hits, baseline=None):
        return gate((query(must="a b", floor=0), hits), baseline=baseline, policy=MEANS_OFF)

    baseline = baseline_of((query(must="a b", floor=0), "a v w x y z"))
    assert run("a v w x y z", baseline).verdict == "pass"
    assert run("b v w x y z", baseline).verdict == "fail"


def test_a_slip_does_not_excuse_the_fall_of_another_label_of_its_query():
    def cases(hits):
        return (query(must="a b", floor=0), hits), *many(9, 9)

    baseline = baseline_of(*cases("a w x y b z"))
    assert blocking(gate(*cases("a w x y z b"), baseline=baseline)) == set()
    assert blocking(gate(*cases("w x y a z b"), baseline=baseline)) == {"mrr"}


# The size of the gold set, what moves from which rank to which, and the verdict of the whole set at the defaults.
MEANS = {
    "one slip in a small set": (4, [(5, 6)], "pass"),
    "one slip from the rank before k": (4, [(4, 6)], "pass"),
    "two slips in a small set": (10, [(5, 6), (5, 6)], "fail"),
    "two slips, which both count": (100, [(5, 6), (5, 6)], "fail"),
    "a slip beside a fall in MRR of exactly its tolerance": (10, [(5, 6), (1, 2)], "pass"),
    "a slip beside a larger fall in MRR": (10, [(5, 6), (1, 3)], "fail"),
    "a slip beside a loss": (10, [(5, 6), (5, 8)], "fail"),
    "a slip beside a loss of exactly the tolerance": (100, [(5, 6), (5, 8)], "pass"),
    "one rank too far for a slip": (10, [(5, 7)], "fail"),
    "one rank too high for a slip": (10, [(3, 6)], "fail"),
    "a loss beside a gain": (10, [(4, None), (None, 4)], "pass"),
    "a loss of exactly the tolerance": (100, [(3, None)], "pass"),
    "a loss just over the tolerance": (99, [(3, None)], "fail"),
    "a fall in MRR of exactly its tolerance": (10, [(1, 2)], "pass"),
    "a fall in MRR just over its tolerance": (13, [(1, 3)], "fail"),
}


@pytest.mark.parametrize("case", MEANS)
def test_the_means_are_judged_where_the_whole_set_was_asked_and_nowhere_else(tmp_path, case):
    size, moves, verdict = MEANS[case]
    ranks = crowd(list(MEANS).index(case), size, **{f"moved{at}": then for at, (then, _) in enumerate(moves)})
    team = Team(tmp_path, ranks)
    moved = {f"moved{at}": now for at, (_, now) in enumerate(moves)}
    full, shards = team.run(ranks | moved), team.shards(ranks | moved)
    assert [full.verdict, merged(shards).verdict, team.compared(full).verdict] == [verdict] * 3
    assert [run.verdict for run in (team.run(ranks | moved, queries=tuple(moved)), *shards)] == ["pass"] * 3


@pytest.mark.parametrize(("then", "now", "verdict"), [(5, 6, "pass"), (5, 7, "fail"), (3, None, "fail")])
def test_a_retrievers_mean_is_held_like_that_of_the_hits(tmp_path, then, now, verdict):
    ranks = crowd(then, 10, moved=then)
    assert Team(tmp_path, ranks, stage="dense").run(ranks | {"moved": now}).verdict == verdict


@pytest.mark.parametrize("floor", [0, 1])
@pytest.mark.parametrize(("now", "verdict"), [(6, "pass"), (7, "fail")])
def test_one_slip_passes_also_where_the_context_is_the_top_k_of_the_hits(floor, now, verdict):
    def cases(moved):
        lists = {name: listing(name, rank) for name, rank in {"moved": moved, "steady": 1}.items()}
        return [
            (query(name, name, floor=floor), got(hits, stages={"context": hits[:5]})) for name, hits in lists.items()
        ]

    baseline = baseline_of(*cases(5))
    assert gate(*cases(5), baseline=baseline).verdict == "pass"
    assert gate(*cases(now), baseline=baseline).verdict == verdict


@pytest.mark.parametrize(("now", "verdict"), [(6, "pass"), (7, "fail")])
def test_one_slip_does_not_fail_its_slice_either(tmp_path, now, verdict):
    ranks = crowd(0, 10, moved=5)
    team = Team(tmp_path, ranks, {"moved": {"tags": ["billing"]}}, sliceMinQueries=1, **MEANS_OFF)
    assert team.run(ranks | {"moved": now}).verdict == verdict


@pytest.mark.parametrize("rank", [1, 5, None])
def test_a_query_that_left_the_gold_set_is_an_error_until_it_is_signed_for(tmp_path, rank):
    ranks = crowd(rank or 0, 10, leaving=rank)
    team = Team(tmp_path, ranks)
    del ranks["leaving"]
    run = team.run(ranks)
    assert [run.verdict, team.merged(ranks).verdict, team.run(ranks, override=ANN).verdict] == ["error"] * 3
    assert team.compared(run).verdict == "error"
    team.try_unsigned_update(run)
    assert team.run(ranks).verdict == "error"
    team.update(run, ANN)
    assert team.run(ranks).verdict == "pass"


# What moves in a set of ten, so that the run fails.
BREAKS = {"firm loss": (1, None, 0), "floor": (4, 8, 1), "mean recall": (4, 8, 0), "mean MRR": (1, 5, 0)}


def broken(folder, kind, tags=()):
    """A team, and a state in which the query `broken` fails the run and a protected bystander is as it was."""
    then, now, floor = BREAKS[kind]
    ranks = crowd(list(BREAKS).index(kind), 10, broken=then, bystander=1, gain=None)
    fields = {"broken": {"floor": floor, "tags": list(tags)}, "bystander": {"tags": ["legal"]}}
    team = Team(folder, ranks, fields, protectedTags=["legal"])
    assert team.run(ranks | {"broken": now}).verdict == "fail"
    return team, ranks | {"broken": now}


@pytest.mark.parametrize("kind", BREAKS)
@pytest.mark.parametrize(("tags", "verdict"), [(["billing"], "pass"), (["legal"], "fail")])
def test_an_override_waives_a_loss_unless_the_query_is_protected(tmp_path, kind, tags, verdict):
    team, now = broken(tmp_path, kind, tags)
    assert [team.run(now, override=ANN).verdict, team.merged(now, override=ANN).verdict] == [verdict] * 2


@pytest.mark.parametrize("kind", ["firm loss", "floor"])
def test_a_protected_query_fails_under_an_override_also_where_no_mean_is_judged(tmp_path, kind):
    team, now = broken(tmp_path, kind, ["legal"])
    assert team.run(now, override=ANN, queries=("broken",)).verdict == "fail"


def test_a_known_miss_covers_only_the_label_that_was_signed_for():
    def status(hits):
        gold = query(must="a b c")
        return gate((gold, hits), baseline=baseline_of((gold, "a x y b z"))).queries[0].status

    assert [status("a x y b z"), status("a x y w z")] == ["known-miss", "fail"]


@pytest.mark.parametrize(
    ("name", "rank", "fields"),
    [("new", None, {"floor": 1}), ("held", 1, {"floor": 0}), ("held", 1, {"floor": 1, "k": 9})],
    ids=["a new miss", "a lower floor", "a higher k"],
)
def test_an_unsigned_update_records_neither_a_miss_nor_a_lesser_demand(tmp_path, name, rank, fields):
    ranks = crowd(0, 10, held=1)
    team = Team(tmp_path, ranks, {"held": {"floor": 1}})
    stored = team.file.read_bytes()
    team.fields[name] = fields
    run = team.run(ranks | {name: rank})
    team.update(run)
    assert team.file.read_bytes() == stored
    team.update(run, ANN)
    assert team.file.read_bytes() != stored


def test_no_override_and_no_signature_passes_a_leak(tmp_path):
    ranks = crowd(0, 10, leaking=1)
    team = Team(tmp_path, ranks)
    team.fields = {"leaking": {"mustNotRetrieve": ["other2"]}}
    run = team.run(ranks, override=ANN)
    assert (run.verdict, any(result.waived for result in run.queries)) == ("fail", False)
    with pytest.raises(RecallwrightError, match="leak"):
        team.update(run, ANN)


@pytest.mark.parametrize("kind", BREAKS)
def test_only_a_signature_turns_a_red_run_green(tmp_path, kind):
    team, now = broken(tmp_path, kind)
    for run in (team.run(now), team.merged(now), team.run(now, queries=("broken",)), *team.shards(now)):
        team.try_unsigned_update(run)
    assert team.run(now).verdict == "fail"
    team.update(team.run(now), ANN)
    assert team.run(now).verdict == "pass"


@pytest.mark.parametrize("stage", [None, "dense", "context"])
def test_an_unsigned_update_does_not_take_a_firm_loss_for_two_gains(tmp_path, stage):
    ranks = crowd(0, 10, lost=1, gain1=None, gain2=None)
    team = Team(tmp_path, ranks, stage=stage)
    now = ranks | {"lost": None, "gain1": 1, "gain2": 1}
    team.try_unsigned_update(team.run(now))
    assert statuses(team.run(now))["lost"] == "fail"


@pytest.mark.parametrize(("then", "now"), [(None, 1), (4, 2)])
def test_an_unsigned_update_keeps_a_gain_so_that_losing_it_is_red(tmp_path, then, now):
    ranks = crowd(now, 10, gain=then)
    team = Team(tmp_path, ranks, **MEANS_OFF)
    assert team.run(ranks | {"gain": None}).verdict == "pass"
    team.update(team.run(ranks | {"gain": now}))
    assert team.run(ranks | {"gain": None}).verdict == "fail"


def test_an_unsigned_update_of_a_run_that_fell_only_adds_the_new_queries(tmp_path):
    ranks = crowd(0, 10, lost1=4, lost2=4, gain=None)
    team = Team(tmp_path, ranks, **MEANS_OFF)
    team.update(team.run(ranks | {"lost1": 8, "lost2": 8, "gain": 5, "new": 2}))
    assert team.accepted == ranks | {"new": 2}


# Each step is green beside the one before it. Only the last is red beside the first.
SLIDES = {
    "edge labels": ({"tolerance": 0.2}, {"a": 5, "b": 4, "c": 3}, [{"a": 8}, {"b": None}, {"c": 7}]),
    "slips": ({}, {"a": 5, "b": 5}, [{"a": 6}, {"b": 6}]),
    "a slip that goes on": ({}, {"a": 5}, [{"a": 6}, {"a": 7}]),
    "ranks within k": ({}, {"a": 1, "b": 1}, [{"a": 2}, {"b": 2}]),
    "a firm label": (MEANS_OFF, {"a": 2}, [{"a": 3}, {"a": 5}, {"a": 6}]),
}


@pytest.mark.parametrize(("case", "stage"), [*product(SLIDES, [None]), ("edge labels", "dense"), ("slips", "dense")])
def test_a_slow_slide_adds_up_in_spite_of_unsigned_updates(tmp_path, case, stage):
    settings, start, steps = SLIDES[case]
    ranks = crowd(len(case), 10, **start)
    team, verdicts = Team(tmp_path, ranks, stage=stage, **settings), []
    for step in steps:
        ranks |= step
        run = team.run(ranks)
        verdicts.append(run.verdict)
        team.try_unsigned_update(run)
    assert verdicts == ["pass"] * (len(steps) - 1) + ["fail"]


@pytest.mark.parametrize("seed", SEEDS)
def test_through_random_changes_the_baseline_is_one_run_and_no_unsigned_update_changes_a_verdict(tmp_path, seed):
    def found(state):
        return sum(rank is not None and rank <= 5 for rank in state.values())

    random, ranks = Random(seed), crowd(seed, 10)
    team, seen = Team(tmp_path, ranks, tolerance=0.1), Counter()
    for _ in range(16):
        before = team.accepted
        now = before | {name: random.choice([1, 2, 3, 5, 6, 8, None]) for name in random.sample(sorted(before), 2)}
        run = team.run(now)
        team.try_unsigned_update(run)
        assert team.accepted in (before, now)
        assert found(team.accepted) >= found(before)
        assert team.run(now).verdict == run.verdict
        seen[run.verdict, team.accepted != before] += 1
    assert seen.keys() == {("pass", True), ("pass", False), ("fail", False)}
