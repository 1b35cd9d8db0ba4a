"""Each fault of the reference app is laid at the right door, by the gate's triage or by the audit."""

import json
import shutil
from collections import Counter
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from recallwright.cli.main import app
from recallwright.config.loading import overlay
from recallwright.demo.pipeline import Pipeline
from recallwright.demo.server import build
from tests.reference import reference_app

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "fixtures/help-centre"


@pytest.fixture
def config(tmp_path):
    """The repository's suite, told where the app's index is. It skips screenshots and the comparison with the page."""
    for folder in ("e2e", "pages", "goldsets"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("test_chat.py"))
    changes = {
        "audit": {"index": {"path": "index.sqlite"}, "source": {"path": str(CORPUS)}},
        "evidence": {"queries": 0},
        "api": {"sample": 0},
    }
    path = tmp_path / "playwright.config.json"
    path.write_text(json.dumps(overlay(json.loads((ROOT / path.name).read_bytes()), changes)))
    return path


@pytest.fixture
def gated(recallwright, config):
    """Asks every query that needs no answer, and so no browser; or only those that do."""

    def run(*faults, answers=False):
        queries = json.loads((ROOT / "goldsets/support.json").read_bytes())["queries"]
        chosen = [each["id"] for each in queries if answers == bool(each.keys() & {"answerContains", "noAnswer"})]
        with reference_app("--state", config.parent, *(f"--fault={fault}" for fault in faults)) as url:
            personas = {name: {"login": None, "extraHTTPHeaders": session(url, name)} for name in ("acme", "globex")}
            config.write_text(json.dumps(overlay(json.loads(config.read_bytes()), {"personas": personas})))
            flags = ["--base-url", url, "--via", "api", *(f"--query={name}" for name in chosen)]
            done = recallwright("run", *flags, cwd=config.parent)
        done.run = json.loads((config.parent / "recall-results/run.json").read_bytes())
        return done

    return run


def session(url, name):
    form = {"username": name, "password": f"{name}-demo-password"}
    [(key, value)] = httpx.post(f"{url}/login", data=form, trust_env=False, timeout=60).cookies.items()
    return {"Cookie": f"{key}={value}"}


def audited(config, *faults):
    build(CORPUS, config.parent, Pipeline(), faults)
    out = config.parent / "audited"
    done = CliRunner().invoke(app, ["audit", "--config", str(config), "--out", str(out)], catch_exceptions=False)
    return done.exit_code, {each["check"] for each in json.loads((out / "run.json").read_bytes())["findings"]}


def verdicts(run):
    return [each["triage"] for each in run["queries"] if each.get("triage") and each["status"] != "known-miss"]


def patterns(run):
    return [each["message"].partition(":")[0] for each in run["findings"] if each["check"] in ("pattern", "triage")]


def test_the_healthy_app_gives_no_finding(gated, config):
    done = gated()
    assert (done.returncode, verdicts(done.run), patterns(done.run)) == (0, [], []), done.output
    assert audited(config) == (0, set())


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        ("stale-edit", {"stale", "rot"}),
        ("orphan", {"orphans"}),
        ("mixed-models", {"models"}),
        ("duplicate-flood", {"duplicates"}),
    ],
)
def test_the_audit_names_drift_in_the_index(config, fault, checks):
    assert audited(config, fault) == (1, checks)


@pytest.mark.parametrize(
    ("fault", "owner", "evidence", "pattern"),
    [
        # The repository's baseline holds no scores, which would shorten these lists.
        ("stale-edit", "ingestion", "no chunk of", "edited documents or text extraction"),
        ("duplicate-flood", "ingestion", "fit duplicates", "duplicates"),
        ("low-ef", "first-stage", "the dense retriever", "hybrid search or the dense retriever"),
        ("split-identifiers", "first-stage", "the lexical retriever", "hybrid search"),
        (
            "bad-reranker",
            "ranking",
            "was a candidate",
            "the reranker, hybrid search or the dense retriever",
        ),
        ("context-truncation", "ranking", "the context", None),
        ("tenant-leak", "isolation", "outside the scope", None),
        ("strict-filter", "first-stage", "pool: absent", "a filter"),
        ("uncited-answer", "generation", "which was not retrieved", None),
    ],
)
def test_the_gate_names_the_stage(gated, fault, owner, evidence, pattern):
    done = gated(fault, answers=owner == "generation")
    assert done.returncode == 1, done.output
    given = verdicts(done.run)
    right = [each for each in given if each["owner"] == owner and evidence in each["evidence"]]
    # Not all: a fault also nudges a few other queries over the edge, and those get the stage where they fell.
    assert len(right) >= max(3, 0.75 * len(given)), Counter(each["owner"] for each in given)
    assert patterns(done.run) == ([pattern] if pattern else [])
    assert any(" ".join(each["firstCheck"].split()) in done.output for each in right)
