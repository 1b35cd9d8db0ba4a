"""Each fault of the reference app is laid at the right door, by the gate's triage or by the audit."""

import json
from collections import Counter
from pathlib import Path

import pytest

from recallwright.demo.pipeline import Pipeline
from recallwright.demo.server import build
from tests.acceptance.conftest import only_queries
from tests.gating import command
from tests.reference import reference_here

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "fixtures/help-centre"


@pytest.fixture
def audit(tmp_path):
    """Tells the suite where the app's index is."""
    return {"audit": {"index": {"path": str(tmp_path / "index.sqlite")}, "source": {"path": str(CORPUS)}}}


@pytest.fixture
def gated(gate_here, audit, tmp_path):
    """Asks every query that needs no answer, or only those that do."""

    def run(*faults, answers=False):
        with reference_here("--state", tmp_path, *(f"--fault={fault}" for fault in faults)) as url:
            return gate_here(url, audit | {"lanes": 1}, *only_queries(answers), status=int(bool(faults)))

    return run


@pytest.fixture
def audited(suite_with, audit, tmp_path):
    def run(*faults):
        build(CORPUS, tmp_path, Pipeline(), faults)
        out = tmp_path / "audited"
        command("audit", "--config", suite_with(audit), "--out", out, status=int(bool(faults)))
        return {each["check"] for each in json.loads((out / "run.json").read_bytes())["findings"]}

    return run


def verdicts(run):
    return [each["triage"] for each in run["queries"] if each.get("triage") and each["status"] != "known-miss"]


def patterns(run):
    return [each["message"].partition(":")[0] for each in run["findings"] if each["check"] in ("pattern", "triage")]


def check_blame(printed, run, owner, evidence, pattern):
    given = verdicts(run)
    right = [each for each in given if each["owner"] == owner and evidence in each["evidence"]]
    # Not all: a fault also nudges a few other queries over the edge, and those get the stage where they fell.
    assert len(right) >= max(3, 0.75 * len(given)), Counter(each["owner"] for each in given)
    assert patterns(run) == ([pattern] if pattern else [])
    assert any(" ".join(each["firstCheck"].split()) in printed for each in right)


def test_the_healthy_app_gives_no_finding(gated, audited):
    _, run = gated()
    assert (verdicts(run), patterns(run)) == ([], [])
    assert audited() == set()


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        ("stale-edit", {"stale", "rot"}),
        ("orphan", {"orphans"}),
        ("mixed-models", {"models"}),
        ("duplicate-flood", {"duplicates"}),
    ],
)
def test_the_audit_names_drift_in_the_index(audited, fault, checks):
    assert audited(fault) == checks


@pytest.mark.parametrize(
    ("fault", "owner", "evidence", "pattern"),
    [
        ("stale-edit", "ingestion", "no chunk of", "edited documents or text extraction"),
        ("duplicate-flood", "ingestion", "fit duplicates", "duplicates"),
        ("low-ef", "first-stage", "the dense retriever", "hybrid search or the vector search"),
        ("split-identifiers", "first-stage", "the lexical retriever", "hybrid search"),
        (
            "bad-reranker",
            "ranking",
            "was a candidate",
            "the reranker, hybrid search or the vector search",
        ),
        ("context-truncation", "ranking", "the context", None),
        ("tenant-leak", "isolation", "outside the scope", None),
        ("strict-filter", "first-stage", "pool: absent", "a filter"),
    ],
)
def test_the_gate_names_the_stage(gated, fault, owner, evidence, pattern):
    check_blame(*gated(fault), owner, evidence, pattern)


@pytest.mark.usefixtures("shared_browser")
def test_the_gate_names_the_answer_that_cites_what_was_not_retrieved(gated):
    check_blame(*gated("uncited-answer", answers=True), "generation", "which was not retrieved", None)
