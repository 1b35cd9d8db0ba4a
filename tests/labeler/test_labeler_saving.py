import json
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit
from recallwright.gate.weakening import weakened
from recallwright.goldsets.file import load_queries, read_gold_set, write_gold_set
from recallwright.labeler.actions import Accept, Confirm, Delete, Equate, Mark, Set
from recallwright.labeler.gold_editor import ConflictError, GoldEditor
from recallwright.runs.accept import accept
from tests.gating import baseline_of, gate

GOLD = {
    "formatVersion": 1,
    "k": 3,
    "meta": {"owner": None},
    "queries": [
        {"id": "a", "query": "A?", "mustRetrieve": ["a"], "k": 5, "meta": {"ticket": 2**60 + 1}},
        {"id": "m", "query": "M?", "mustRetrieve": ["m"]},
    ],
    "queue": [{"id": "first", "query": "First?"}, {"id": "second", "query": "Second?", "count": 9}],
}


@pytest.fixture
def editor(tmp_path):
    path = tmp_path / "gold.json"
    path.write_text(json.dumps(GOLD))
    write_gold_set(path, read_gold_set(path).with_all_frozen())
    return GoldEditor(path, "qa")


def mark(document, grade="must"):
    return Mark(type="mark", hit=Hit(document), grade=grade)


def act(editor, name, action):
    return editor.edit(name, editor.read().draft(name).revision, action)


def undo(editor, saved):
    now, name = saved.after.draft(saved.name), saved.name
    editor.restore(name, now and now.revision, saved.before.draft(name), saved.before.place_in_queue(name))


def stored(editor):
    return json.loads(editor.path.read_text(encoding="utf-8"))


def edit_by_hand(editor, old, new):
    editor.path.write_text(editor.path.read_text().replace(old, new))


def test_an_edit_is_signed_and_touches_only_its_own_query(editor):
    before = stored(editor)
    act(editor, "a", mark("b"))
    after = stored(editor)
    edited = after["queries"].pop(0)
    signed = edited.pop("labelled")
    assert edited == GOLD["queries"][0] | {"mustRetrieve": ["a", "b"]}
    assert signed["by"] == "qa"
    assert abs(datetime.now(UTC) - datetime.fromisoformat(signed["at"])) < timedelta(minutes=5)
    assert after == before | {"queries": before["queries"][1:]}


def test_a_change_of_tags_is_no_review(editor):
    act(editor, "a", Set(type="set", tags=("smoke",)))
    assert "labelled" not in stored(editor)["queries"][0]


def test_reviewing_drafts_weakens_nothing_and_needs_no_signature(tmp_path):
    origin = {"method": "words", "source": "a", "sentence": "1f", "text": "It opens at nine."}
    drafts = [
        {"id": name, "query": f"{name}?", "mustRetrieve": ["a"], "tags": ["generated"], "generated": origin}
        for name in "abcd"
    ]
    editor = GoldEditor(tmp_path / "gold.json", "qa")
    editor.path.write_text(json.dumps({"source": {"path": "docs"}, "queries": drafts}))
    baseline = baseline_of(*((query, "a b") for query in load_queries([editor.path])))
    act(editor, "a", Accept(type="accept"))
    act(editor, "b", Equate(type="equate", hit=Hit("b"), key="a"))
    act(editor, "c", Set(type="set", query="Reworded?"))
    act(editor, "d", Set(type="set", tags=("smoke",)))
    queries = load_queries([editor.path])
    assert [query.is_draft for query in queries] == [False, False, False, True]
    assert [query["generated"] for query in stored(editor)["queries"]] == [origin] * 4
    assert stored(editor)["source"] == {"path": "docs"}
    run = gate(*((query, "a b") for query in queries), baseline=baseline)
    updated = accept(run, baseline, None).baseline
    assert run.verdict == "pass"
    assert updated.entries["c"].query == "Reworded?"
    assert weakened(baseline, queries, updated, date.today()) == []


def test_the_order_of_labelling_does_not_show_in_the_file(tmp_path):
    def labelled(name, questions):
        editor = GoldEditor(tmp_path / name, "qa")
        for question in questions:
            act(editor, editor.add(question).name, mark("doc"))
        return [query["id"] for query in stored(editor)["queries"]]

    assert labelled("one.json", ["Zeta?", "Alpha?", "退款？"]) == labelled("two.json", ["退款？", "Alpha?", "Zeta?"])


def test_a_question_that_is_already_there_is_opened_and_not_added(editor):
    before = editor.path.read_bytes()
    assert [editor.add(question).name for question in ("  m ", "SECOND")] == ["m", "second"]
    assert editor.path.read_bytes() == before


def test_a_new_id_avoids_those_of_the_other_gold_sets(tmp_path):
    taken = GoldEditor(tmp_path / "one.json", "qa").add("Why?").name
    assert GoldEditor(tmp_path / "two.json", "qa", [taken]).add("Why?").name != taken


def test_unfinished_work_waits_in_the_queue_and_is_taken_along(editor):
    act(editor, "second", mark("old", "mustNot"))
    assert [query.id for query in load_queries([editor.path])] == ["a", "m"]
    act(editor, "second", mark("new"))
    assert stored(editor)["queries"][-1]["mustNotRetrieve"] == ["old"]
    assert stored(editor)["queue"] == GOLD["queue"][:1]


@pytest.mark.parametrize(
    ("action", "frozen"),
    [(Set(type="set", tags=("smoke",)), True), (Confirm(type="confirm"), True), (Set(type="set", max_rank=1), False)],
)
def test_only_a_changed_demand_makes_a_frozen_query_a_draft(editor, action, frozen):
    act(editor, "m", action)
    assert (load_queries([editor.path])[1].frozen is not None) == frozen


@pytest.mark.parametrize(
    ("name", "action"),
    [("a", mark("b")), ("a", mark("a", None)), ("m", Delete(type="delete")), ("second", mark("b"))],
)
def test_undo_gives_back_the_same_bytes(editor, name, action):
    before = editor.path.read_bytes()
    saved = act(editor, name, action)
    assert editor.path.read_bytes() != before
    undo(editor, saved)
    assert editor.path.read_bytes() == before


@pytest.mark.parametrize("action", [Set(type="set", tags=("smoke",)), Confirm(type="confirm"), mark("b", "should")])
def test_no_action_blesses_an_edit_by_hand(editor, action):
    edit_by_hand(editor, '"m"\n', '"other"\n')
    act(editor, "m", action)
    with pytest.raises(RecallwrightError, match="changed after being frozen"):
        load_queries([editor.path])


def test_undo_does_not_bless_an_edit_by_hand(editor):
    edit_by_hand(editor, '"m"\n', '"other"\n')
    undo(editor, act(editor, "m", mark("b")))
    with pytest.raises(RecallwrightError, match="changed after being frozen"):
        load_queries([editor.path])


def test_an_outside_edit_stops_edit_undo_and_freeze(editor):
    saved = act(editor, "m", mark("b"))
    edit_by_hand(editor, '"b"', '"theirs"')
    theirs = editor.path.read_bytes()
    for attempt in (
        lambda: editor.edit("m", saved.after.draft("m").revision, mark("c")),
        lambda: undo(editor, saved),
        lambda: editor.freeze(saved.after.version),
    ):
        with pytest.raises(ConflictError):
            attempt()
    assert editor.path.read_bytes() == theirs


def test_a_file_with_merge_markers_is_left_alone(editor):
    revision = editor.read().draft("m").revision
    edit_by_hand(editor, '"k": 3,', '<<<<<<< HEAD\n"k": 3,')
    broken = editor.path.read_bytes()
    with pytest.raises(RecallwrightError, match=r"gold\.json"):
        editor.edit("m", revision, mark("c"))
    assert editor.path.read_bytes() == broken


def test_two_servers_on_one_file_lose_nothing(editor):
    def label(who):
        own = GoldEditor(editor.path, who)
        for number in range(10):
            act(own, own.add(f"{who} {number}?").name, mark("doc"))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(label, ["one", "two"]))
    assert len(load_queries([editor.path])) == 22


def save_and_die(path, step):
    """Is killed just before the step-th file operation of the save."""
    calls, writing = 0, False

    def count(frame, event, called):
        nonlocal calls, writing
        if frame.f_code.co_name == "write_gold_set" and event in ("call", "return"):
            writing = event == "call"
        elif writing and event == "c_call":
            calls += called.__name__ in ("open", "write", "close", "__exit__", "fsync", "chmod", "replace", "unlink")
            if calls == step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)
    act(GoldEditor(path, "qa"), "m", mark("new"))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_of_a_save_leaves_the_old_file_or_the_new(editor):
    before = editor.path.read_bytes()
    outcomes = []
    while True:
        editor.path.write_bytes(before)
        saving = multiprocessing.get_context("fork").Process(target=save_and_die, args=[editor.path, len(outcomes) + 1])
        saving.start()
        saving.join()
        if saving.exitcode == 0:
            break
        assert saving.exitcode == -signal.SIGKILL
        outcomes.append(load_queries([editor.path])[1].must_retrieve)
        assert outcomes[-1] == ("m", "new") or editor.path.read_bytes() == before
    assert len(outcomes) > 4
    assert set(outcomes) == {("m",), ("m", "new")}
