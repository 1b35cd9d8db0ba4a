"""A generated gold set beside a folder of documents that keeps changing."""

import json
import os
import random
import re
import shutil
import subprocess
from contextlib import chdir
from functools import cache
from pathlib import Path

import pytest

from recallwright.runs.file import read_run
from tests.gating import blocking, command, said
from tests.gold_commands import read, write, write_lines

GOLD, BASELINE, DOCS = Path("gold.json"), Path("baseline.json"), Path("docs")
CONFIG = {
    "use": {"baseURL": "http://127.0.0.1:1"},
    "chat": {"input": "#question"},
    "capture": {"document": "$.document", "text": "$.text"},
    "goldsets": [str(GOLD)],
    "gate": {"baseline": str(BASELINE)},
}
PERSON = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **PERSON}


def add_article(name):
    """Writes three paragraphs of made-up words, which no other article has."""
    draw = random.Random(name)

    def word():
        return "".join(draw.choice("bdfgklmnprstv") + draw.choice("aeiou") for _ in range(4))

    pattern = "The {} {} must {} every {} before the {} {} can {} its {}."
    write(DOCS / f"{name}.md", "\n\n".join(pattern.format(*(word() for _ in range(8))) for _ in range(3)) + "\n")


def index(without=()):
    files = (path for path in sorted(DOCS.rglob("*.md")) if path.stem not in without)
    name = lambda path: path.relative_to(DOCS).with_suffix("").as_posix()  # noqa: E731
    return [
        {"id": f"{name(path)}#{at}", "document": name(path), "text": text}
        for path in files
        for at, text in enumerate(path.read_text().split("\n\n"))
    ]


@cache
def words(text):
    return set(re.findall(r"\w{8}", text.lower()))


def run(*flags, status=0, chunks=None):
    """Gates an app that ranks the paragraphs by the words that they share with the question."""
    chunks = index() if chunks is None else chunks
    lines = (
        {"id": each["id"], "hits": sorted(chunks, key=lambda hit: -len(words(hit["text"]) & words(each["query"])))[:5]}
        for each in read(GOLD)["queries"]
    )
    command("run", "--from", write_lines(Path("hits.jsonl"), lines), *flags, status=status)
    return read_run(Path("recall-results"))


def git(*arguments):
    done = subprocess.run(["git", *arguments], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def commit(message):
    git("add", str(DOCS), str(GOLD), str(BASELINE))
    git("commit", "--allow-empty", "-m", message)


def draft_of(name):
    return next(each for each in read(GOLD)["queries"] if each["generated"]["source"] == name)


def replace_in(name, old, new):
    path = DOCS / f"{name}.md"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def edit_the_quote(name):
    quote = draft_of(name)["mustRetrieve"][0]["quote"]
    replace_in(name, quote, quote.replace(" ", " now ", 1))


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adopted")
    with chdir(folder):
        DOCS.mkdir()
        for number in range(20):
            add_article(f"article-{number}")
        write(Path("playwright.config.json"), CONFIG)
        command("gold", "generate", DOCS, "--count", 40)
        run(status=2)
        command("baseline", "update")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(adopted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(adopted, tmp_path / "project"))


def test_in_a_month_of_changes_only_the_real_loss_is_red():
    git("init", "--initial-branch=main")
    commit("start")

    edit_the_quote("article-1")
    assert "1 query followed an edit" in said(run(), "source")
    add_article("article-20")
    assert "1 of 21 documents: article-20.md" in said(run(), "coverage")
    (DOCS / "article-2.md").rename(DOCS / "renamed.md")
    assert run().comparison.recall.queries == 40
    (DOCS / "article-3.md").unlink()
    assert "the source no longer has article-3" in said(run(), "set-aside")
    assert "the source no longer has article-3" in Path("recall-results/summary.md").read_text().replace("\\", "")
    command("baseline", "update")
    assert "3 re-anchored, 2 retired, 1 drafted" in command("gold", "sync")
    assert not said(run(), "set-aside") + said(run(), "source") + said(run(), "coverage") + said(run(), "weakened")
    command("baseline", "update")
    commit("a week of edits")

    for name in ("article-21", "article-22"):
        git("switch", "--create", name, "main")
        add_article(name)
        command("gold", "sync")
        run()
        command("baseline", "update")
        commit(name)
    git("merge", "article-21")
    assert run().comparison.recall.queries == 41

    for name in ("article-1", "renamed", "article-21"):
        lost = run(status=1, chunks=index(without=[name]))
        assert {each.gold.generated.source for each in lost.queries if each.status == "fail"} == {name}


def test_either_wording_counts_and_neither_is_a_loss():
    stale = index()
    edit_the_quote("article-1")
    run(chunks=stale)
    run(status=1, chunks=index(without=["article-1"]))


def test_markup_that_is_put_into_a_quote_is_an_edit():
    first, word, rest = draft_of("article-1")["mustRetrieve"][0]["quote"].split(" ", 2)
    replace_in("article-1", f"{first} {word} {rest}", f"{first} **{word}** {rest}")
    assert run().verdict == "pass"


def test_a_sentence_that_was_rewritten_is_set_aside():
    draft = draft_of("article-1")
    replace_in("article-1", draft["generated"]["text"], "Something quite different is said here now.")
    assert f"{draft['id']}: its sentence is no longer in article-1" in said(run(), "set-aside")
    assert "is set aside" in command("run", "--from", "hits.jsonl", "--query", draft["id"], status=2)


@pytest.mark.parametrize("review", [{"tags": []}, {"query": "Typed by hand?"}, {"labelled": {"by": "qa", "at": "now"}}])
def test_a_query_that_a_person_has_touched_is_never_set_aside(review):
    gold, name = read(GOLD), draft_of("article-1")["id"]
    write(GOLD, gold | {"queries": [each | review if each["id"] == name else each for each in gold["queries"]]})
    (DOCS / "article-1.md").unlink()
    assert name not in run(status=2 if "query" in review else 1).set_aside


def test_more_than_a_fifth_set_aside_is_an_error_until_it_is_synced():
    for number in range(4):
        (DOCS / f"article-{number}.md").unlink()
    run()
    (DOCS / "article-4.md").unlink()
    assert blocking(run(status=2)) == {"set-aside"}
    command("gold", "sync")
    run()


def test_without_the_documents_the_queries_are_asked_as_drafted():
    chunks = index(without=["article-1"])
    DOCS.rename("elsewhere")
    assert "not at hand" in said(run(status=1, chunks=chunks), "source")
    assert "Correct source.path" in command("gold", "sync", status=2)


def test_a_file_that_cannot_be_read_sets_nothing_aside():
    chunks = index(without=["article-1"])
    (DOCS / "article-1.md").write_bytes(b"\xff\xfe\xfa")
    assert run(status=1, chunks=chunks).set_aside == ()


def test_sync_leaves_every_other_query_as_it_was_typed_and_a_second_changes_nothing():
    GOLD.write_text(json.dumps(read(GOLD)))
    others = [json.dumps(each) for each in read(GOLD)["queries"] if each["generated"]["source"] != "article-1"]
    edit_the_quote("article-1")
    add_article("new")
    command("gold", "sync")
    assert all(each in GOLD.read_text() for each in others)
    files = GOLD.read_bytes(), BASELINE.read_bytes()
    assert "0 re-anchored, 0 retired, 0 drafted" in command("gold", "sync")
    assert (GOLD.read_bytes(), BASELINE.read_bytes()) == files


def test_sync_does_not_sign_for_a_query_that_was_deleted():
    gold = read(GOLD)
    write(GOLD, gold | {"queries": gold["queries"][1:]})
    command("gold", "sync")
    assert blocking(run(status=2)) == {"removed"}


def test_a_document_whose_queries_find_nothing_is_not_covered():
    run(status=1, chunks=index(without=["article-1"]))
    command("baseline", "update", "--by", "qa", "--reason", "not indexed")
    assert "1 of 20 documents: article-1.md" in command("gold", "check")
    assert "drafted for article-1" in command("gold", "sync")


def test_shards_merge_and_runs_compare_while_a_query_is_set_aside():
    run()
    Path("recall-results").rename("before")
    (DOCS / "article-1.md").unlink()
    run()
    for shard in (1, 2):
        command("run", "--from", "hits.jsonl", "--shard", f"{shard}/2", "--out", f"shard-{shard}")
    command("merge", "shard-1", "shard-2", "--out", "merged")
    command("compare", "before", "merged")
    command("baseline", "update", "merged")


def test_labels_without_a_quote_follow_their_documents_too():
    for file in (GOLD, BASELINE):
        file.unlink()
    command("gold", "generate", DOCS, "--count", 20, "--label", "document")
    run(status=2)
    command("baseline", "update")
    (DOCS / "article-2.md").rename(DOCS / "renamed.md")
    (DOCS / "article-3.md").unlink()
    assert len(run().set_aside) == 1
    run(status=1, chunks=index(without=["renamed"]))


def test_a_synced_rename_is_no_gain_against_the_target_branch():
    target, name = shutil.copy(BASELINE, "target.json"), draft_of("article-3")["id"]
    (DOCS / "article-3.md").rename(DOCS / "renamed.md")
    command("gold", "sync")
    (update,) = (each for each in run("--against", target).findings if "updates the baseline" in each.message)
    assert "gained" not in " ".join(update.details)
    assert name in next(line for line in update.details if "2 queries re-anchored" in line)


def test_a_branch_drafts_for_its_own_article_before_the_old_uncovered_ones():
    add_article("old")
    git("init")
    commit("start")
    add_article("new")
    assert "drafted for new. A draft" in command("gold", "sync")
    assert "drafted for old. A draft" in command("gold", "sync")


def test_of_shards_only_the_first_works_out_the_coverage_and_merge_reports_it():
    add_article("article-20")
    for number in (1, 2):
        command("run", "--from", "hits.jsonl", "--shard", f"{number}/2", "--out", f"s{number}")
    command("merge", "s2", "s1", "--out", "merged")
    assert "article-20.md" in said(read_run(Path("merged")), "coverage")
    assert not said(read_run(Path("s2")), "coverage")
