"""An app that exposes only its hits, broken in one way at a time."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from recallwright.core.hits import Hit
from recallwright.gate.judge import Judge
from recallwright.gate.policy import Policy
from recallwright.gate.run import RunInfo, Shard
from recallwright.gate.verdict import Observations
from recallwright.runs.accept import accept
from recallwright.runs.assembly import assemble
from recallwright.runs.compare import compare_runs
from recallwright.runs.merge import merge
from recallwright.triage import changes
from recallwright.triage.explain import CAUSES, diagnose
from tests.gating import ANN, baseline_of, gate, got, query, said

NO_SLACK = Policy(rank_slack=0)
TOPICS = ["oak", "elm", "ash", "yew", "fir", "bay", "box", "fig", "lime", "pear", "plum", "pine"]
QUOTE = {"quote": "you\u2019ll plant it within 30 days"}


def chunk(at, score):
    topic = TOPICS[at % len(TOPICS)]
    text = f"{topic}wood {topic}leaf {topic}bark {topic}root: you\u2019ll plant it within 30 days of its delivery"
    return Hit(f"{topic}#1", f"trees/{topic}.pdf", text, score, page=3)


def healthy(at):
    """The label is first, or for every third query fourth."""
    places = [1, 2, 3, 0, 4, 5, 6] if at % 3 == 0 else range(7)
    return [chunk(at + place, round(0.9 - 0.05 * rank - 0.003 * at, 3)) for rank, place in enumerate(places)]


def same(hits, at):
    return hits


def cases(fault=same, **label):
    labels = ({"document": f"trees/{topic}.pdf", **label} for topic in TOPICS)
    return [
        (query(f"q{at}", [each], query=f"On {TOPICS[at]}?"), fault(healthy(at), at)) for at, each in enumerate(labels)
    ]


def explained(fault, then=same, **label):
    return diagnose(gate(*cases(fault, **label), policy={"rankSlack": 0}, baseline=baseline_of(*cases(then, **label))))


def named(run):
    """Lists the causes in the headline."""
    headline = said(run, "pattern").partition(":")[0].rpartition("It fits ")[2]
    return re.split(", | or ", headline) if headline else []


def rows(run):
    return dict(run.tables[0].rows)


def each_hit(**fields):
    return lambda hits, at: [replace(hit, **{name: new(hit) for name, new in fields.items()}) for hit in hits]


def texts(old, new):
    return each_hit(text=lambda hit: hit.text.replace(old, new))


def rescored(change, documents=TOPICS):
    def fault(hits, at):
        moved = [replace(hit, score=change(hit, at)) if hit.id[:-2] in documents else hit for hit in hits]
        return sorted(moved, key=lambda hit: -hit.score)

    return fault


def after(first, second):
    return lambda hits, at: second(first(hits, at), at)


def without(*topics):
    return lambda hits, at: [hit for hit in hits if hit.id[:-2] not in topics] + [chunk(at + 7, 0.1)][: at % 2]


def with_newcomers(hits, at):
    return [Hit(f"new{at}-{n}#1", f"news/{at}-{n}", f"story {n}", 0.95) for n in range(2)] + hits


def shifted(hits, at):
    return [replace(chunk(TOPICS.index(hit.id[:-2]) + 1, hit.score)) for hit in hits]


new_ids = each_hit(id=lambda hit: f"{random.Random(hit.id).getrandbits(48):x}")
drawn_anew = rescored(lambda hit, at: 0.55 + random.Random(f"{hit.id}{at}").random() / 3)
garbled = each_hit(text=lambda hit: hit.text.encode().decode("cp1252"))
halved = each_hit(text=lambda hit: hit.text[:35])
FAULTS = {
    "a prefix": (each_hit(document=lambda hit: f"/srv/7/{hit.document}"), {}, ["id mismatch"]),
    "one document moved": (
        each_hit(document=lambda hit: "kb-17" if hit.id in ("oak#1", "elm#1") else hit.document),
        {},
        ["id mismatch"],
    ),
    "vectors off by one": (shifted, {}, ["wrong sources"]),
    "Windows-1252": (garbled, QUOTE, ["a wrong encoding"]),
    "a cached question": (lambda hits, at: healthy(1), {}, ["a question that never arrives"]),
    "worst first": (lambda hits, at: hits[::-1], {}, ["a reversed sort"]),
    "top 2": (lambda hits, at: hits[:2], {}, ["a smaller top-k"]),
    "no hits": (lambda hits, at: [], {}, ["a minimum score", "missing documents", "a filter"]),
    "a threshold": (lambda hits, at: [h for h in hits if h.score > 0.785], {}, ["a minimum score", "a filter"]),
    "a deleted document": (without("elm"), {}, ["missing documents", "a filter", "mixed embeddings"]),
    "first hits missed": (lambda hits, at: hits[at % 2 :], {}, ["missing documents", "a filter", "the vector search"]),
    "newcomers": (with_newcomers, {}, ["new documents"]),
    "ingested twice": (lambda hits, at: [replace(h, id=h.id + n) for h in hits for n in ("", "b")], {}, ["duplicates"]),
    "smaller chunks": (after(drawn_anew, halved), {}, ["re-chunking"]),
    "hyphens": (texts("plant", "pla-\nnt"), QUOTE, ["text extraction"]),
    "another figure": (texts("30", "45"), QUOTE, ["edited documents"]),
    "some scores fell": (
        rescored(lambda hit, at: hit.score - 0.5, TOPICS[::3]),
        {},
        ["edited documents", "mixed embeddings"],
    ),
    "new scores on the same chunks": (drawn_anew, {}, ["the reranker"]),
    "new scores and other chunks": (
        after(lambda hits, at: [*hits[:-1], chunk(at + 8, 0)], drawn_anew),
        {},
        ["the reranker", "another embedder", "a changed question"],
    ),
}


@pytest.mark.parametrize("ids", [same, new_ids], ids=["same ids", "after a re-index"])
@pytest.mark.parametrize("name", FAULTS)
def test_the_run_names_the_causes_that_fit(name, ids):
    fault, label, causes = FAULTS[name]
    assert named(explained(after(fault, ids), **label)) == causes


@pytest.mark.parametrize("name", [name for name, (*_, causes) in FAULTS.items() if len(causes) == 1])
def test_a_cause_that_stands_alone_owns_every_failed_query(name):
    fault, label, [cause] = FAULTS[name]
    failed = [each for each in explained(fault, **label).queries if each.status == "fail"]
    assert {each.triage.owner for each in failed} == {CAUSES[cause]["owner"]}


def test_where_several_fit_each_gets_its_check_and_no_query_is_left_with_unknown_alone():
    run = explained(without("elm"))
    [verdict] = [each.triage for each in run.queries if each.triage]
    assert verdict.evidence.endswith("fit missing documents, a filter or mixed embeddings")
    assert re.findall(r"For ([\w ]+):", verdict.first_check) == named(run)


@pytest.mark.parametrize("name", FAULTS)
def test_compare_and_merge_explain_as_the_whole_run_does(name):
    fault, label, _ = FAULTS[name]
    whole, old = explained(fault, **label), gate(*cases(**label))
    judge = Judge(NO_SLACK, baseline_of(*cases(**label)))
    shards = []
    for at in (1, 2, 3):
        results = [judge(gold, got(hits)) for gold, hits in cases(fault, **label)[at - 1 :: 3]]
        info = RunInfo(scope="shard", shard=Shard(index=at, count=3, suite="s", queries=12, policy=NO_SLACK))
        shards.append((str(at), assemble(info, Observations([each.id for each in results], results), judge)))

    def explanations(run):
        return said(run, "pattern"), run.tables, {each.id: each.triage for each in run.queries}

    assert explanations(merge(shards, "out")) == explanations(whole)
    assert explanations(compare_runs(old, whole, [it.gold for it in old.queries], Judge(NO_SLACK))) == explanations(
        whole
    )


def test_the_table_shows_the_largest_change_first_and_then_what_did_not_change():
    table = rows(explained(after(drawn_anew, new_ids)))
    assert list(table) == ["scores", "order", "lost labels", "chunk ids", "unchanged", "not measured"]
    assert "chunk length" in table["unchanged"]
    assert table["not measured"] == "stages, index"


def test_a_green_run_has_no_table_and_no_cause():
    run = explained(after(rescored(lambda hit, at: hit.score / 2), new_ids))
    assert (run.verdict, run.tables, named(run)) == ("pass", (), [])


def test_a_document_that_the_lost_queries_share_is_the_headline():
    def asked(fault):
        extra = [(query(f"more{n}", ["trees/elm.pdf"]), fault(healthy(1), 1)) for n in range(3)]
        return [*cases(fault), *extra]

    run = diagnose(gate(*asked(without("elm")), baseline=baseline_of(*asked(same))))
    assert said(run, "pattern").startswith("trees/elm.pdf is lost in 4 of 4 queries. It fits missing documents")
    assert rows(run)["documents gone"].startswith("no query returns trees/elm.pdf any more")


def test_documents_edited_since_the_baseline_do_not_hide_the_fault():
    edited = rescored(lambda hit, at: hit.score + 0.02, ["box", "pine"])
    assert named(explained(after(after(edited, without("elm")), new_ids)))[0] == "missing documents"


def test_copies_are_named_where_they_crowd_labels_out_of_a_stage_alone():
    def asked(copies):
        for gold, hits in cases():
            twice = [*hits[:4], replace(hits[1], id="copy")] if copies else hits
            dense = [*(replace(hits[1], id=f"copy{n}") for n in range(copies)), *hits]
            yield gold, got(twice, stages={"dense": tuple(dense)})

    policy = {"retrievers": {"dense": {}}}
    run = diagnose(gate(*asked(5), policy=policy, baseline=baseline_of(*asked(0), policy=policy)))
    assert (run.metrics.recall, named(run)) == (1, ["duplicates"])


@pytest.mark.parametrize("name", ["ingested twice", "a deleted document"])
def test_a_large_run_is_explained_from_a_sample_as_a_small_one_is(name, monkeypatch):
    fault, _, causes = FAULTS[name]

    def many(fault):
        return [
            (gold.model_copy(update={"id": f"{gold.id}-{n}"}), hits) for n in range(20) for gold, hits in cases(fault)
        ]

    monkeypatch.setattr("recallwright.triage.comparison._MOST_PAIRS", 7)
    run = diagnose(gate(*many(fault), policy={"rankSlack": 0}, baseline=baseline_of(*many(same))))
    assert named(run) == causes


def test_garbled_text_is_blamed_only_where_it_is_new():
    assert named(explained(after(garbled, drawn_anew))) == ["a wrong encoding"]
    assert named(explained(after(garbled, drawn_anew), then=garbled)) == ["the reranker"]


def test_scores_that_only_spell_the_rank_are_not_compared():
    def fused(hits, at):
        return [replace(hit, score=1 / (2 + rank)) for rank, hit in enumerate(hits)]

    run = explained(after(lambda hits, at: hits[1:], fused), then=fused)
    assert "scores," in rows(run)["not measured"]
    assert named(run) == ["missing documents", "a filter", "the dense retriever"]


def test_a_leak_is_not_buried_under_the_cause_of_the_losses():
    run = explained(after(with_newcomers, each_hit(foreign=lambda hit: hit.id.startswith("new"))))
    assert (named(run), {each.triage.owner for each in run.queries}) == ([], {"isolation"})


def test_a_retriever_that_returns_nothing_is_named():
    def asked(fault, lexical):
        return [(gold, got(hits, stages={"lexical": tuple(hits[:lexical])})) for gold, hits in cases(fault)]

    policy = {"retrievers": {"lexical": {}}}
    run = diagnose(gate(*asked(same, 0), policy=policy, baseline=baseline_of(*asked(same, 7), policy=policy)))
    assert said(run, "pattern").startswith("hybrid search: the lexical retriever returns nothing")


@pytest.mark.parametrize(
    ("kind", "causes"),
    [
        ({"persona": "acme"}, ["missing documents", "a filter"]),
        ({"history": ["And before?"]}, ["a changed question"]),
        ({"query": "What is SYNC_4102?"}, ["hybrid search"]),
        ({"query": "What changed in 2024?"}, ["missing documents", "a filter", "the vector search"]),
    ],
)
def test_the_kind_of_query_that_the_losses_share_narrows_the_causes(kind, causes):
    def asked(skipped):
        own = [(query(f"own{at}", [f"trees/{TOPICS[at]}.pdf"], **kind), healthy(at)[skipped:]) for at in (1, 2, 4)]
        return [*cases(), *own]

    assert named(diagnose(gate(*asked(1), baseline=baseline_of(*asked(0))))) == causes


def test_pages_counted_from_zero_get_the_command_that_shifts_the_labels():
    assert "gold rename --pages -1" in said(explained(each_hit(page=lambda hit: hit.page - 1), page=3), "pattern")


def test_a_prefix_is_named_although_the_chunk_ids_resemble_the_labels_too():
    assert "gold rename '*' '/srv/7/*'" in said(explained(FAULTS["a prefix"][0]), "pattern")


def test_the_difference_from_the_quote_is_shown():
    evidence = explained(texts("it within", "itwithin"), **QUOTE).queries[0].triage.evidence
    assert "plant itwithin 30 days\u203a, where the label has" in evidence


def test_a_quote_that_a_chunk_cuts_short_has_not_changed():
    run = explained(each_hit(text=lambda hit: hit.text.partition(" days")[0]), **QUOTE)
    assert "quotes" in rows(run)["unchanged"]


@pytest.mark.parametrize(
    ("change", "is_rewritten"),
    [
        (new_ids, False),
        (rescored(lambda hit, at: hit.score + 0.02, ["box", "pine"]), False),
        (each_hit(text=lambda hit: hit.text[:-5]), False),
        (halved, True),
        (after(rescored(lambda hit, at: hit.score / 2), new_ids), True),
    ],
)
def test_an_update_takes_the_new_hits_only_where_the_old_ones_would_mislead(change, is_rewritten):
    old = baseline_of(*cases())
    assert (accept(gate(*cases(change), baseline=old), old, ANN).baseline != old) == is_rewritten


def test_a_harmless_new_embedder_is_not_blamed_for_a_later_fault():
    swapped, old = rescored(lambda hit, at: hit.score / 2), baseline_of(*cases())
    updated = accept(gate(*cases(swapped), baseline=old), old, None).baseline
    run = diagnose(gate(*cases(after(lambda hits, at: hits[at % 2 :], swapped)), baseline=updated))
    assert named(run) == ["missing documents", "a filter", "the vector search"]


def test_every_fact_that_a_cause_asks_for_is_one_that_a_measure_gives():
    source = Path(changes.__file__).read_text()
    from_others = {"ranking", "scores", "no-scores", "anything", "rot", "orphans", "model", "spacing", "words"}
    facts = {fact for cause in CAUSES.values() for key in ("signs", "brings", "unless") for fact in cause.get(key, ())}
    assert [fact for fact in facts - from_others if not re.search(rf'" ?{fact}"', source)] == []


def test_the_manual_lists_every_cause_and_every_measure():
    page = (Path(__file__).parents[2] / "docs/runbook.md").read_text().casefold()
    assert [name for name in (*CAUSES, *changes.MEASURES) if f"| {name} |" not in page] == []
