"""An app that exposes only its hits, broken in one way at a time."""

import random
from dataclasses import replace

import pytest

from recallwright.core.hits import Hit
from recallwright.gate.judge import Judge
from recallwright.gate.policy import Policy
from recallwright.runs.compare import compare_runs
from recallwright.triage.explain import diagnose
from recallwright.triage.patterns import find_causes
from tests.gating import baseline_of, gate, got, query

NO_SLACK = Policy(rank_slack=0)
TOPICS = ["oak", "elm", "ash", "yew", "fir", "bay", "box", "fig", "lime", "pear", "plum", "pine"]


def chunk(at, score):
    topic = TOPICS[at % len(TOPICS)]
    text = f"{topic}wood {topic}leaf {topic}bark: {topic} is planted within 30 days of delivery"
    return Hit(f"{topic}#1", f"trees/{topic}.pdf", text, score, page=3)


def healthy(at):
    """The label is first, or for every third query fourth."""
    places = [1, 2, 3, 0, 4, 5, 6] if at % 3 == 0 else range(7)
    return [chunk(at + place, round(0.9 - 0.05 * rank - 0.003 * at, 3)) for rank, place in enumerate(places)]


def cases(fault=lambda hits, at: hits, **label):
    labels = ({"document": f"trees/{topic}.pdf", **label} for topic in TOPICS)
    return [(query(f"q{at}", [each]), fault(healthy(at), at)) for at, each in enumerate(labels)]


def explained(fault, **label):
    judge = Judge(NO_SLACK, baseline_of(*cases(**label)))
    results, _ = diagnose(None, [judge(gold, got(hits)) for gold, hits in cases(fault, **label)])
    return find_causes(results), [result.triage for result in results if result.status == "fail"]


def each_hit(**changes):
    return lambda hits, at: [replace(hit, **{name: new(hit) for name, new in changes.items()}) for hit in hits]


def rescored(change, documents=TOPICS):
    def fault(hits, at):
        moved = [replace(hit, score=change(hit, at)) if hit.id[:-2] in documents else hit for hit in hits]
        return sorted(moved, key=lambda hit: -hit.score)

    return fault


def with_newcomers(hits, at):
    return [Hit(f"new{at}-{n}#1", f"news/{at}-{n}", f"story {n}", 0.95) for n in range(2)] + hits


QUOTE = {"quote": "is planted within 30 days"}
FAULTS = {
    "id mismatch": (each_hit(document=lambda hit: f"/srv/7/{hit.document}"), {}, "label"),
    "no hits": (lambda hits, at: [], {}, "first-stage"),
    "same hits": (lambda hits, at: healthy(1), {}, "first-stage"),
    "wrong sources": (lambda hits, at: [replace(h, document=hits[1].document) for h in hits], {}, "ingestion"),
    "worst first": (lambda hits, at: hits[::-1], {}, "ranking"),
    "fewer hits": (lambda hits, at: hits[:2], {}, "ranking"),
    "near-duplicates": (lambda hits, at: [replace(h, id=h.id + n) for h in hits for n in "ab"][:5], {}, "ingestion"),
    "text extraction": (each_hit(text=lambda hit: hit.text.replace("planted", "plan-\nted")), QUOTE, "ingestion"),
    "changed text": (each_hit(text=lambda hit: hit.text.replace("30", "45")), QUOTE, "ingestion"),
    "another embedder": (rescored(lambda hit, at: random.Random(f"{hit.id}{at}").random() / 2), {}, "first-stage"),
    "mixed embeddings": (rescored(lambda hit, at: hit.score - 0.5, TOPICS[::3]), {}, "ingestion"),
    "re-indexed documents": (
        rescored(lambda hit, at: hit.score + (0.3 if at % 2 else -0.5), TOPICS[::3]),
        {},
        "ingestion",
    ),
    "reordered": (lambda hits, at: [hits[n] for n in (5, 2, 6, 1, 4, 0, 3)], {}, "ranking"),
    "missed candidates": (lambda hits, at: hits[at % 2 :], {}, "first-stage"),
    "new documents": (with_newcomers, {}, "ingestion"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_run_names_the_cause_and_each_failed_query_agrees(name):
    fault, label, owner = FAULTS[name]
    causes, verdicts = explained(fault, **label)
    assert [cause.name for cause in causes] == [name]
    assert {verdict.owner for verdict in verdicts} == {owner}


@pytest.mark.parametrize("name", FAULTS)
def test_compare_gives_the_same_causes_as_run(name):
    fault, label, _ = FAULTS[name]
    old, new = gate(*cases(**label)), gate(*cases(fault, **label))
    compared = compare_runs(old, new, [result.gold for result in new.queries], Judge(NO_SLACK))
    assert [each.triage for each in compared.queries if each.status == "fail"] == explained(fault, **label)[1]


def test_pages_counted_from_zero_get_the_command_that_shifts_the_labels():
    [cause], _ = explained(each_hit(page=lambda hit: hit.page - 1), page=3)
    assert "recallwright gold rename --pages -1" in cause.advice


def test_the_difference_from_the_quote_is_shown():
    _, [verdict, *_] = explained(each_hit(text=lambda hit: hit.text.replace("d within", "dwithin")), **QUOTE)
    assert '"is plantedwithin 30 days", where the label has "is planted within 30 days"' in verdict.evidence


def test_a_quote_that_a_chunk_cuts_short_has_not_changed():
    causes, _ = explained(each_hit(text=lambda hit: hit.text.partition(" days")[0]), **QUOTE)
    assert causes == []


def test_scores_that_only_spell_the_rank_blame_no_embedder():
    def fused(hits, at):
        return [replace(hit, score=1 / (2 + rank)) for rank, hit in enumerate(hits)]

    judge = Judge(baseline=baseline_of(*cases(fused)))
    shifted = cases(lambda hits, at: fused(hits[1:], at))
    assert find_causes([judge(gold, got(hits)) for gold, hits in shifted]) == []


def test_a_prefix_is_named_although_the_chunk_ids_resemble_the_labels_too():
    [cause], _ = explained(FAULTS["id mismatch"][0])
    assert "gold rename '*' '/srv/7/*'" in cause.advice
