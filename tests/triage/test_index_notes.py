"""What `audit.index` and `audit.source` add: label rot, orphans and a second model."""

import pytest

from recallwright.config.loading import load_config
from recallwright.core.hits import Hit
from recallwright.gate.judge import Judge, failed_to_ask
from tests.gating import assembled, baseline_of, got, query, said

GOLD, LIVE, DELETED = (Hit(f"{name}#1", name, f"About {name}.") for name in ("refunds", "7", "deleted"))


def lost(label="refunds", hits=(LIVE,), name="q"):
    return Judge()(query(name, [label], k=1), got(hits, stages={"pool": tuple(hits)}))


def explained(config_file, *results):
    return assembled(results, load_config(config_file))


def test_the_index_tells_label_rot_from_first_stage_recall(site):
    results = [lost(), lost("withdrawn", name="b"), lost(hits=[GOLD], name="c"), failed_to_ask(query("d"), "HTTP 500")]
    run = explained(site.configure(), *results)
    assert [each.triage and each.triage.owner for each in run.queries] == ["first-stage", "ingestion", None, None]
    assert "may be missing there" not in run.queries[0].triage.evidence
    assert [each.status for each in run.queries] == [each.status for each in results]


def test_a_label_that_the_index_cannot_show_is_not_taken_to_be_there(site):
    for chunk in site.chunks:
        del chunk["text"]
    run = explained(site.configure(), lost({"document": "refunds", "quote": "60 days"}), lost("gone", name="b"))
    assert "may be missing there" in run.queries[0].triage.evidence
    assert run.queries[1].triage.owner == "ingestion"


@pytest.mark.parametrize(
    ("audit", "hit", "why"),
    [({"index": {"path": "absent.jsonl"}}, LIVE, "does not exist"), ({}, DELETED, "none of the documents")],
)
def test_an_index_that_is_unreadable_or_another_apps_blames_no_label(site, audit, hit, why):
    run = explained(site.configure(audit), lost("withdrawn", [hit]))
    assert run.queries[0].triage.owner == "first-stage"
    assert why in said(run, "triage")


def test_a_green_run_never_opens_the_index(site):
    assert said(explained(site.configure({"index": {"path": "absent.jsonl"}}), lost(hits=[GOLD])), "triage") == ""


def test_an_orphan_is_blamed_only_where_the_label_would_pass_without_it(site):
    run = explained(site.configure(), lost(hits=[DELETED, GOLD]))
    assert run.queries[0].triage.evidence.endswith("the source no longer has: deleted")
    assert said(run, "pattern").startswith("orphans: ")
    assert explained(site.configure(), lost(hits=[DELETED, LIVE, GOLD])).queries[0].triage.owner == "ranking"


@pytest.mark.parametrize(("source", "warns"), [(None, False), ({"path": "absent.jsonl"}, True)])
def test_no_orphan_is_claimed_without_a_source(site, source, warns):
    run = explained(site.configure({"source": source}), lost(hits=[DELETED, GOLD]))
    assert (run.queries[0].triage.owner, "orphans were not checked" in said(run, "triage")) == ("ranking", warns)


@pytest.mark.parametrize(
    ("migrated", "owner"), [({"refunds"}, "ingestion"), ({"7"}, "ranking"), ({"refunds", "7", "gebühren"}, "ranking")]
)
def test_a_second_model_is_blamed_only_for_the_documents_that_it_embedded(site, migrated, owner):
    for chunk in site.chunks:
        chunk["embeddingModel"] = "maxi" if chunk["document"] in migrated else "mini"
    verdict = explained(site.configure({"embeddingModel": "mini"}), lost(hits=[LIVE, GOLD])).queries[0].triage
    assert (verdict.owner, "refunds is embedded with maxi" in verdict.evidence) == (owner, owner == "ingestion")


@pytest.mark.parametrize(("name", "is_missing"), [("deleted", True), ("refunds", False)])
def test_the_index_tells_a_missing_document_from_a_filter(site, name, is_missing):
    gold = query("q", [name])
    judge = Judge(baseline=baseline_of((gold, [Hit(f"{name}#1", name), LIVE])))
    headline = said(explained(site.configure(), judge(gold, got([LIVE]))), "pattern").partition(":")[0]
    assert ("missing documents" in headline, "a filter" in headline) == (is_missing, not is_missing)


def test_the_notes_are_stored_so_that_a_merge_needs_no_index(site):
    run = explained(site.configure(), lost("withdrawn"))
    stored = type(run).model_validate_json(run.model_dump_json())
    assert assembled(stored.queries).queries[0].triage == run.queries[0].triage
    assert run.queries[0].triage.owner == "ingestion"
