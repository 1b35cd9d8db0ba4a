"""The rule for red through the commands: 200 queries at floor 0, and a config whose `gate` names only the baseline."""

import shutil
from pathlib import Path

import pytest

from tests.gating import command
from tests.gold_commands import read, write, write_lines
from tests.scripted import LEAST

EDGES = [f"edge{at}" for at in range(8)]
# These only fill the set up, so each has its label as its one hit.
STEADY = {f"q{at}": 1 for at in range(189)}
RANKS = {"first": 1, "gain1": None, "gain2": None, **dict.fromkeys(EDGES, 5), **STEADY}


def run(*flags, status, **moved):
    """Judges the hits of an app in which the named queries' labels have moved to these ranks."""
    lines = [
        {"id": name, "hits": [name if at == rank else f"other{at}" for at in range(1, 2 if name in STEADY else 11)]}
        for name, rank in (RANKS | moved).items()
    ]
    return command("run", "--from", write_lines(Path("hits.jsonl"), lines), *flags, status=status)


def results(folder="recall-results"):
    return {each["id"]: each["status"] for each in read(Path(folder) / "run.json")["queries"]}


def failed(folder="recall-results"):
    return [name for name, status in results(folder).items() if status != "pass"]


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adopted")
    queries = [{"id": name, "query": f"{name}?", "mustRetrieve": [name], "floor": 0} for name in RANKS]
    write(folder / "gold.json", {"queries": queries})
    write(folder / "playwright.config.json", {**LEAST, "gate": {"baseline": "baseline.json"}})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run(status=2)
        command("baseline", "update")
        run("--out", "old", status=0)
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(adopted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(adopted, tmp_path / "project"))


@pytest.mark.parametrize(
    ("lost", "moved", "status"),
    [("first", {"first": None, "gain1": 1, "gain2": 1}, 1), ("edge0", {"edge0": 8}, 0)],
    ids=["from rank 1 beside two gains is red", "from 5 to 8 is green"],
)
def test_one_loss_has_the_same_verdict_in_every_kind_of_run(lost, moved, status):
    failing = [lost] if status else []
    run("--out", "new", status=status, **moved)
    assert failed("new") == failing
    run("--query", lost, status=status, **moved)
    assert (list(results()), failed()) == ([lost], failing)
    run("--shard", "2/2", "--out", "with", status=status, **moved)
    assert (lost in results("with"), failed("with")) == (True, failing)
    run("--shard", "1/2", "--out", "without", status=0, **moved)
    command("merge", "with", "without", "--out", "merged", status=status)
    assert (len(results("merged")), failed("merged")) == (200, failing)
    command("compare", "old", "new", "--out", "compared", status=status)
    assert (len(results("compared")), failed("compared")) == (200, failing)


def test_losing_one_more_edge_label_in_each_of_eight_merges_turns_red_in_spite_of_unsigned_updates():
    accepted = Path("baseline.json").read_bytes()
    for count in range(1, 9):
        # Two of 200 are exactly the tolerance.
        printed = run(status=int(count > 2), **dict.fromkeys(EDGES[:count], 8))
        command("baseline", "update", status=0)
        assert Path("baseline.json").read_bytes() == accepted
    assert "mean recall fell by 4 points" in printed
