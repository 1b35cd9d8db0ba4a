from pathlib import Path

import pytest

from recallwright.core.hits import Hit
from recallwright.files import together
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.result import Asking
from recallwright.goldsets.file import load_queries
from recallwright.runs.baseline_file import read_baseline, write_baseline
from tests.gating import gate
from tests.gold_commands import gold, read, write

GOLD, BASELINE = Path("gold.json"), Path("baseline.json")
CONFIG = {
    "use": {"baseURL": "http://app"},
    "chat": {"input": "#q"},
    "goldsets": [str(GOLD)],
    "gate": {"baseline": str(BASELINE)},
}
NAMES = [f"docs/d_{number}" for number in range(4)]


@pytest.fixture(autouse=True)
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("playwright.config.json"), CONFIG)


def run(hits, **judging):
    return gate(*zip(load_queries([GOLD]), hits, strict=True), **judging)


def start(labels, hits, **fields):
    """Writes a frozen set with one query for each label, and the baseline of these hits."""
    queries = [{"id": f"q{at}", "query": f"{at}?", "mustRetrieve": [each], **fields} for at, each in enumerate(labels)]
    gold("freeze", write(GOLD, {"floor": 0, "queries": queries}))
    write_baseline(BASELINE, Baseline(queries=tuple(map(Entry.of, run(hits).queries))))


def verdict(hits):
    return run(hits, baseline=read_baseline(BASELINE)).verdict


def labels():
    return [query["mustRetrieve"][0] for query in read(GOLD)["queries"]]


@pytest.mark.parametrize(
    ("arguments", "new"),
    [
        (["*", "*.txt"], [f"{name}.txt" for name in NAMES]),
        (["docs/*", "*"], [name.removeprefix("docs/") for name in NAMES]),
        (["--replace", "--", "_", "-"], [name.replace("_", "-") for name in NAMES]),
        (["docs/d_3", "last"], [*NAMES[:3], "last"]),
        (["--map", "map.json"], [NAMES[1], NAMES[0], *NAMES[2:]]),
        (["--map", "map.csv"], ["a, b", *NAMES[1:3], "z"]),
    ],
)
def test_after_a_rename_the_same_recall_passes_and_a_lower_one_fails(arguments, new):
    write(Path("map.json"), {NAMES[0]: NAMES[1], NAMES[1]: NAMES[0]})
    write(Path("map.csv"), f"Moves\n\nNew name;Why;Old name\na, b;moved;{NAMES[0]}\n z;;{NAMES[3]}\n")
    start(NAMES, NAMES)
    gold("rename", *arguments)
    assert labels() == new
    assert [entry.hits[0].id for entry in read_baseline(BASELINE).queries] == new
    assert all(query.frozen for query in load_queries([GOLD]))
    assert verdict([[Hit(name)] for name in new]) == "pass"
    assert verdict([[Hit(new[0])], "x", "y", "w"]) == "fail"


def test_labels_that_were_wrong_all_along_are_protected_once_mended():
    returned = [name.replace("_", "__") for name in NAMES]
    start(NAMES, returned)
    gold("rename", "--replace", "_", "__")
    assert [entry.hits[0].id for entry in read_baseline(BASELINE).queries] == returned
    assert verdict(returned) == "pass"
    assert verdict([returned[0], "x", "y", "w"]) == "fail"


@pytest.mark.parametrize("page_in_baseline", [0, 1])
def test_pages_are_shifted_whoever_counted_from_zero(page_in_baseline):
    start([{"document": "a", "page": 0}], [[Hit("c", "a", page=page_in_baseline)]])
    gold("rename", "--pages", "+1")
    assert labels() == [{"document": "a", "page": 1}]
    [entry] = read_baseline(BASELINE).queries
    assert (entry.ranks, entry.hits[0].page) == ((1,), 1)


def test_every_place_that_has_the_name_follows():
    quote = {"document": "a", "quote": "two words"}
    fields = {"mustNotRetrieve": ["secret"], "notRelevant": ["done.md"], "grades": {'a "two words"': 3}, "maxRank": 1}
    start([{"anyOf": [quote, "b"]}], [[Hit("x"), Hit("a#1", "a", "two words")]], **fields)
    write(GOLD, read(GOLD) | {"queue": [{"query": "Later?", "shouldRetrieve": ["c"]}]})
    assert "secret -> secret.md" in gold("rename", "*", "*.md").splitlines()[-1]
    [query], [entry] = load_queries([GOLD]), read_baseline(BASELINE).queries
    assert (query.must_not_retrieve, query.not_relevant, query.gains) == (("secret.md",), ("done.md",), [3])
    assert read(GOLD)["queue"][0]["shouldRetrieve"] == ["c.md"]
    assert (entry.must_retrieve, entry.ranks, entry.hits[1]) == (query.must_retrieve, (2,), Hit("a#1", "a.md"))
    assert entry.failing == ('maxRank: any of (a.md "two words", b.md)',)


def test_the_searches_and_rates_of_a_baseline_follow():
    start(["a"], ["a"], maxRank=1)
    stored = read(BASELINE)
    asking = {"ranks": [2], "failing": ["maxRank: a"]}
    stored["queries"][0] |= {"searches": [[{"id": "x"}], [{"id": "a"}]], "askings": [asking]}
    write(BASELINE, stored)
    gold("rename", "a", "b")
    [entry] = read_baseline(BASELINE).queries
    assert entry.searches == ((Hit("x"),), (Hit("b"),))
    assert [(each.ranks, each.failing) for each in entry.askings] == [((2,), ("maxRank: b",))]


def test_the_baselines_of_other_profiles_follow():
    start(NAMES, NAMES)
    staging = write(Path("staging.json"), BASELINE.read_text())
    write(Path("playwright.config.json"), CONFIG | {"profiles": {"staging": {"gate": {"baseline": "staging.json"}}}})
    gold("rename", "docs/*", "*")
    assert "docs/" not in staging.read_text()


def test_an_edit_after_freezing_is_not_frozen_by_a_rename():
    start(["a"], ["a"])
    write(GOLD, read(GOLD) | {"k": 50})
    gold("rename", "a", "b")
    assert "Edited after being frozen" in gold("check", status=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a", "other"], "two documents"),
        (["a", "b"], "would both become"),
        (["typo", "c"], "no label would change"),
        (["*", "c"], "one * each"),
        (["a", " "], "without a name"),
        (["a"], "in one way"),
        (["--map", "map.csv"], "row 2 is not two names"),
    ],
)
def test_a_rename_that_would_lose_something_changes_nothing(arguments, words):
    start(["a"], ["a other"], shouldRetrieve=["a", "b"])
    write(Path("map.csv"), "a,c\nb,\n")
    before = GOLD.read_bytes(), BASELINE.read_bytes()
    assert words in gold("rename", *arguments, status=2)
    assert (GOLD.read_bytes(), BASELINE.read_bytes()) == before


@pytest.mark.parametrize("stuck", [GOLD, BASELINE])
def test_if_one_file_cannot_be_replaced_the_other_is_as_it_was(monkeypatch, stuck):
    start(NAMES, NAMES)
    before, move = (GOLD.read_bytes(), BASELINE.read_bytes()), Path.replace

    def refuse(path, target):
        if target.name == stuck.name:
            raise PermissionError(13, "Permission denied")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    assert "cannot be written" in gold("rename", "docs/*", "*", status=2)
    assert (GOLD.read_bytes(), BASELINE.read_bytes()) == before


def killed_between_the_files(monkeypatch, *arguments):
    """Leaves the files as a kill does, which runs no handler."""
    move = Path.replace

    def die(path, target):
        if target.name == GOLD.name:
            patch.setattr(together, "undo_unfinished", lambda _: None)
            raise PermissionError(13, "Killed")
        return move(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die)
        gold("rename", *arguments, status=2)
    assert read(BASELINE)["queries"][0]["mustRetrieve"] != labels()[:1]


def test_a_rename_that_was_killed_half_way_can_be_repeated(monkeypatch):
    start(NAMES, NAMES)
    killed_between_the_files(monkeypatch, "--replace", "docs", "help/docs")
    gold("rename", "--replace", "docs", "help/docs")
    assert read(BASELINE)["queries"][0]["mustRetrieve"] == labels()[:1] == ["help/docs/d_0"]
    assert not list(Path().glob(".recall*"))


def test_an_edit_after_a_killed_rename_is_not_undone(monkeypatch):
    start(NAMES, NAMES)
    killed_between_the_files(monkeypatch, "docs/*", "*")
    BASELINE.write_text(edited := BASELINE.read_text() + "\n")
    assert "stopped half-way" in gold("rename", "docs/*", "*", status=2)
    assert BASELINE.read_text() == edited


def test_a_dry_run_writes_nothing():
    start(NAMES, NAMES)
    assert "4 labels renamed (dry run)" in gold("rename", "docs/*", "*", "--dry-run")
    assert labels() == NAMES


@pytest.mark.parametrize(("returned", "askings"), [("old", (Asking(times=10, ranks=(1,)),)), ("new", ())])
def test_rates_follow_a_renamed_document_and_go_with_a_label_that_was_wrong(returned, askings):
    start(["old"], [returned])
    [entry] = read_baseline(BASELINE).queries
    write_baseline(BASELINE, Baseline(queries=(entry.with_askings([Asking(times=10, ranks=entry.ranks)]),)))
    gold("rename", "old", "new")
    [entry] = read_baseline(BASELINE).queries
    assert (entry.ranks, entry.askings) == ((1,), askings)
