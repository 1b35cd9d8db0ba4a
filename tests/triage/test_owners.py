"""The owner of one query, from what that query alone shows."""

import pytest

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Retrieval
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.judge import Judge
from recallwright.gate.policy import Policy
from recallwright.gate.result import Asking
from recallwright.triage.stages import triage

GOLD = Hit("refunds#1", "refunds", "Refunds take 60 days.")
CUT = Hit("refunds#1", "refunds", "Refunds take")
OTHERS = tuple(Hit(f"{name}#1", name, f"About {name}.") for name in ("7", "b", "c", "d", "e"))
QUOTE = {"mustRetrieve": [{"document": "refunds", "quote": "60 days"}]}
EXPECTS = {"answerContains": ["60 days"]}


def judged(gold=None, before=None, policy=None, **retrieval):
    query = GoldQuery.model_validate({"id": "q", "query": "Refunds?", "mustRetrieve": ["refunds"]} | (gold or {}))
    policy = Policy.model_validate(policy or {})
    baseline = Baseline(queries=(Entry.of(Judge(policy)(query, Retrieval(**before))),)) if before else None
    return Judge(policy, baseline)(query, Retrieval(**retrieval))


def stages(hits, **named):
    return {"hits": hits, "stages": named}


CASES = {
    "not in the pool": ({}, stages(OTHERS, pool=OTHERS), "first-stage", "did not reach the pool"),
    "an empty pool": ({}, stages((), pool=()), "first-stage", "did not reach the pool"),
    "lost in fusion": ({}, stages(OTHERS, pool=OTHERS, dense=(GOLD,)), "first-stage", "did not reach the pool"),
    "the wrong chunk": (QUOTE, stages((CUT,), pool=(CUT,)), "first-stage", "pool: absent"),
    "in the pool only": ({}, stages(OTHERS, pool=(GOLD,)), "ranking", "pool: rank 1"),
    "below k": ({}, stages((*OTHERS, GOLD)), "ranking", "is at rank 6"),
    "below maxRank": ({"maxRank": 1}, stages((OTHERS[0], GOLD)), "ranking", "is at rank 2"),
    "no pool": ({}, stages(OTHERS), "unknown", "was not returned"),
    "one retriever is no pool": ({}, stages(OTHERS, dense=OTHERS), "unknown", "was not returned"),
    "a pool without text": (QUOTE, stages(OTHERS, pool=(Hit("x", "refunds"),)), "unknown", "was not returned"),
    "another letter case": ({"mustRetrieve": ["Refunds"]}, stages((GOLD,)), "label", "says refunds for Refunds"),
    "dropped": ({}, stages((GOLD,), context=OTHERS), "ranking", "dropped from the context"),
    "cut": (QUOTE, stages((GOLD,), context=(CUT,)), "ranking", "so it was cut"),
    "unattributed": (QUOTE, stages((GOLD,), context=(Hit("1", "1", GOLD.text),)), "ranking", "without its source"),
    "discarded": ({}, {"hits": OTHERS, "searches": ((GOLD,), OTHERS)}, "ranking", "search 1 of 2"),
    "a wrong answer": (EXPECTS, stages((GOLD,), context=(GOLD,)) | {"answer": "30 days"}, "generation", "lacks"),
    "a starved answer": (EXPECTS, stages((GOLD,), context=(CUT,)) | {"answer": "?"}, "ranking", "not in the context"),
    "no context": (EXPECTS, stages((GOLD,)) | {"answer": "?"}, "unknown", "the context was not captured"),
    "no hit says it": (EXPECTS, stages((CUT,), context=(CUT,)) | {"answer": "?"}, "label", "no hit says"),
    "a strange citation": ({}, {"hits": (GOLD,), "answer": "!", "citations": ("x",)}, "generation", "cites x"),
    "an objection": ({}, stages((GOLD,), context=(GOLD,)) | {"answer": "!", "objection": "no"}, "generation", "judge"),
    "off topic": ({"mustRetrieve": [], "noAnswer": True}, stages(OTHERS), "first-stage", "5 hits"),
    "forbidden": ({"mustNotRetrieve": ["b"]}, stages(OTHERS, pool=OTHERS), "isolation", "b is at rank 2"),
    "foreign": ({}, stages((GOLD,), pool=(Hit("x", foreign=True),)), "isolation", "rank 1 in pool"),
    "earliest first": (EXPECTS, stages(OTHERS, pool=(), context=()) | {"answer": "?"}, "first-stage", "pool"),
}


@pytest.mark.parametrize(("gold", "retrieval", "owner", "evidence"), CASES.values(), ids=CASES)
def test_a_failed_query_gets_the_owner_that_its_stages_show(gold, retrieval, owner, evidence):
    result = judged(gold, **retrieval)
    verdict = triage(result)
    assert (result.status, verdict.owner) == ("fail", owner)
    assert evidence in verdict.evidence


@pytest.mark.parametrize(("gold", "retrieval"), [case[:2] for case in CASES.values() if case[2] == "unknown"])
def test_where_no_single_stage_is_shown_the_check_names_those_that_fit_and_what_tells_them_apart(gold, retrieval):
    check = triage(judged(gold, **retrieval)).first_check
    assert " or " in check
    assert "capture.stages" in check


def test_failing_to_abstain_is_generation():
    result = judged({"mustRetrieve": [], "noAnswer": True}, policy={"abstention": "I don't know"}, answer="France.")
    assert triage(result).owner == "generation"


def test_a_retriever_that_fell_is_named_although_fusion_hides_it():
    before, policy = stages((GOLD,), dense=(GOLD,)), {"retrievers": {"dense": {}}}
    result = judged(before=before, policy=policy, **stages((GOLD,), dense=OTHERS))
    verdict = triage(result)
    assert (result.status, verdict.owner) == ("fail", "first-stage")
    assert "the dense retriever found less than in the baseline; the final hits hide it" in verdict.evidence


def test_a_wrong_answer_mentions_a_label_that_moved_down():
    hits = (*OTHERS[:2], GOLD)
    verdict = triage(judged(EXPECTS, before=stages((GOLD,)), answer="?", **stages(hits, context=hits)))
    assert (verdict.owner, "fell from rank 1 to 3" in verdict.evidence) == ("generation", True)


def test_the_label_that_was_newly_lost_is_explained_and_not_the_old_miss():
    gold = {"mustRetrieve": ["never-found", "refunds"]}
    verdict = triage(judged(gold, before=stages((GOLD,)), **stages(OTHERS, pool=(GOLD,))))
    assert (verdict.owner, verdict.evidence.split()[0]) == ("ranking", "refunds")


def test_a_rate_that_fell_blames_no_label_when_the_asking_shown_found_it():
    found = judged(before=stages((GOLD,)), hits=(GOLD,))
    sometimes = found.model_copy(update={"recall": 0.5, "askings": (Asking(ranks=(1,)), Asking(ranks=(None,)))})
    assert triage(sometimes).owner == "unknown"
