import pytest

from recallwright.config.loading import load_config
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Retrieval
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.judge import Judge, failed_to_ask
from recallwright.gate.policy import Policy
from recallwright.gate.result import Asking
from recallwright.triage.explain import diagnose
from recallwright.triage.patterns import find_causes
from recallwright.triage.stages import triage

GOLD = Hit("refunds#1", "refunds", "Refunds take 60 days.")
CUT = Hit("refunds#1", "refunds", "Refunds take")
OTHERS = tuple(Hit(f"{name}#1", name, f"About {name}.") for name in ("7", "b", "c", "d", "e"))
COPIES = tuple(Hit(f"copy#{number}", "copy", "The same  words again" + "!" * number) for number in range(5))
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
    "not in the pool": ({}, stages(OTHERS, pool=OTHERS), "first-stage", "not among the pool's 5 candidates"),
    "an empty pool": ({}, stages((), pool=()), "first-stage", "0 candidates"),
    "lost in fusion": ({}, stages(OTHERS, pool=OTHERS, dense=(GOLD,)), "first-stage", "did not reach the pool"),
    "the wrong chunk": (QUOTE, stages((CUT,), pool=(CUT,)), "first-stage", "other text of its document"),
    "in the pool only": ({}, stages(OTHERS, pool=(GOLD,)), "ranking", "pool: rank 1"),
    "below k": ({}, stages((*OTHERS, GOLD)), "ranking", "is at rank 6"),
    "below maxRank": ({"maxRank": 1}, stages((OTHERS[0], GOLD)), "ranking", "is at rank 2"),
    "no pool": ({}, stages(OTHERS), "unknown", "the pool was not captured"),
    "one retriever is no pool": ({}, stages(OTHERS, dense=OTHERS), "unknown", "the pool was not captured"),
    "a pool without text": (QUOTE, stages(OTHERS, pool=(Hit("x", "refunds"),)), "unknown", "lacks a field"),
    "another letter case": ({"mustRetrieve": ["Refunds"]}, stages((GOLD,)), "label", "says refunds for Refunds"),
    "dropped": ({}, stages((GOLD,), context=OTHERS), "ranking", "dropped from the context"),
    "cut": (QUOTE, stages((GOLD,), context=(CUT,)), "ranking", "so it was cut"),
    "unattributed": (QUOTE, stages((GOLD,), context=(Hit("1", "1", GOLD.text),)), "ranking", "without its source"),
    "crowded": ({}, stages((*COPIES, GOLD)), "ingestion", "4 near-duplicates"),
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


def test_failing_to_abstain_is_generation():
    result = judged({"mustRetrieve": [], "noAnswer": True}, policy={"abstention": "I don't know"}, answer="France.")
    assert triage(result).owner == "generation"


def test_a_retriever_that_fell_is_named_although_fusion_hides_it():
    before, policy = stages((GOLD,), dense=(GOLD,)), {"retrievers": {"dense": {}}}
    result = judged(before=before, policy=policy, **stages((GOLD,), dense=OTHERS))
    verdict = triage(result)
    assert (result.status, verdict.owner) == ("fail", "first-stage")
    assert "the dense retriever found less than in the baseline and misses refunds" in verdict.evidence
    crowded = triage(judged(before=before, policy=policy, **stages((GOLD,), dense=(*COPIES, GOLD))))
    assert crowded.owner == "ingestion"
    assert crowded.evidence.startswith("in the dense retriever, refunds is crowded out")


def test_a_wrong_answer_mentions_a_label_that_moved_down():
    hits = (*OTHERS[:2], GOLD)
    verdict = triage(judged(EXPECTS, before=stages((GOLD,)), answer="?", **stages(hits, context=hits)))
    assert (verdict.owner, "fell from rank 1 to 3" in verdict.evidence) == ("generation", True)


def test_the_label_that_was_newly_lost_is_explained_and_not_the_old_miss():
    gold = {"mustRetrieve": ["never-found", "refunds"]}
    verdict = triage(judged(gold, before=stages((GOLD,)), **stages(OTHERS, pool=(GOLD,))))
    assert (verdict.owner, verdict.evidence.split()[0]) == ("ranking", "refunds")


def diagnosed(config_file, *results):
    return diagnose(load_config(config_file), results)


def test_the_index_tells_label_rot_from_first_stage_recall(site):
    missed = stages(OTHERS, pool=OTHERS)
    results = [judged(**missed), judged({"mustRetrieve": ["withdrawn"]}, **missed), judged(hits=(GOLD,))]
    results.append(failed_to_ask(results[0].gold, "HTTP 500"))
    explained, _ = diagnosed(site.configure(), *results)
    assert [each.triage and each.triage.owner for each in explained] == ["first-stage", "ingestion", None, None]
    assert "may be missing there" not in explained[0].triage.evidence
    assert [each.status for each in explained] == [each.status for each in results]


def test_a_label_that_the_index_cannot_show_is_not_taken_to_be_there(site):
    for chunk in site.chunks:
        del chunk["text"]
    missed = stages(OTHERS, pool=OTHERS)
    explained, _ = diagnosed(site.configure(), judged(QUOTE, **missed), judged({"mustRetrieve": ["gone"]}, **missed))
    assert "may be missing there" in explained[0].triage.evidence
    assert explained[1].triage.owner == "ingestion"


@pytest.mark.parametrize(
    ("audit", "hits", "why"),
    [({"index": {"path": "absent.jsonl"}}, OTHERS, "does not exist"), ({}, OTHERS[1:], "none of the documents")],
)
def test_an_index_that_is_unreadable_or_another_apps_blames_no_label(site, audit, hits, why):
    result = judged({"mustRetrieve": ["withdrawn"]}, **stages(hits, pool=hits))
    [explained], [finding] = diagnosed(site.configure(audit), result)
    assert (explained.triage.owner, finding.blocks, why in finding.message) == ("first-stage", False, True)
    assert "may be missing there" in explained.triage.evidence


def test_a_green_run_never_opens_the_index(site):
    _, findings = diagnosed(site.configure({"index": {"path": "absent.jsonl"}}), judged(hits=(GOLD,)))
    assert findings == []


def patterns_among(*lost, passing=None):
    results = [*lost, *[judged(passing, hits=(GOLD,))] * 12]
    return [cause.finding.message.partition(":")[0] for cause in find_causes(results)]


@pytest.mark.parametrize(
    ("gold", "retrieval", "name"),
    [
        ({"query": "What is SYNC_4102?"}, stages(OTHERS), "identifiers"),
        ({"query": "Why do I get a 429?"}, stages(OTHERS), "identifiers"),
        ({"tags": ["identifier"]}, stages(OTHERS), "identifiers"),
        ({"persona": "acme"}, stages(OTHERS), "one tenant"),
        ({"mustRetrieve": ["refunds", "b"]}, stages(OTHERS), "two-part questions"),
        ({}, stages(COPIES), "near-duplicates"),
        ({}, {"hits": OTHERS, "searches": ((GOLD,), OTHERS)}, "discarded evidence"),
    ],
)
def test_what_the_failures_share_is_named(gold, retrieval, name):
    assert patterns_among(*[judged(gold, **retrieval)] * 3) == [name]


@pytest.mark.parametrize("kind", [{"query": "What is SYNC_4102?"}, {"persona": "acme"}])
def test_no_pattern_is_claimed_from_one_case_a_mixture_or_what_every_query_shares(kind):
    of_kind, plain = judged(kind, hits=OTHERS), judged(hits=OTHERS)
    assert patterns_among(of_kind) == []
    assert patterns_among(of_kind, of_kind, plain, plain) == []
    assert patterns_among(of_kind, of_kind, of_kind, passing=kind) == []


def test_a_year_is_no_identifier_and_old_copies_are_no_news():
    assert patterns_among(*[judged({"query": "What changed in 2024?"}, hits=OTHERS)] * 3) == []
    assert patterns_among(*[judged(before=stages(COPIES), hits=COPIES)] * 3) == []


def test_a_label_that_slips_one_rank_while_nothing_else_moves_is_borderline():
    at_five = stages((*OTHERS[:4], GOLD))
    slipped = judged(before=at_five, hits=(*OTHERS, GOLD))
    gone = judged(before=at_five, hits=OTHERS)
    same = judged(before=at_five, **at_five)
    moved = judged(before=at_five, hits=(*OTHERS[1:], GOLD))

    def named(*results):
        return [cause.finding.message.partition(":")[0] for cause in find_causes(results)]

    assert (named(slipped, *[same] * 99), slipped.status) == (["borderline"], "pass")
    assert named(slipped, *[same] * 98) == ["new documents"]
    assert named(slipped, gone, *[same] * 200) == ["new documents"]
    assert named(slipped, *[moved] * 5, *[same] * 94) == ["new documents"]


def test_a_rate_that_fell_blames_no_label_when_the_asking_shown_found_it():
    found = judged(before=stages((GOLD,)), hits=(GOLD,))
    sometimes = found.model_copy(update={"recall": 0.5, "askings": (Asking(ranks=(1,)), Asking(ranks=(None,)))})
    assert triage(sometimes).owner == "unknown"


def test_new_documents_are_not_blamed_for_one_that_the_index_lacks(site):
    gone = Hit("withdrawn#1", "withdrawn", "Withdrawn.")
    result = judged({"mustRetrieve": ["withdrawn"]}, before=stages((*OTHERS[:4], gone)), hits=OTHERS)
    [explained], findings = diagnosed(site.configure(), result)
    assert (explained.triage.owner, findings) == ("ingestion", [])
    assert [each.finding.message.partition(":")[0] for each in find_causes([result])] == ["new documents"]
