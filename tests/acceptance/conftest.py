"""The gate against the reference app."""

import json
from pathlib import Path

import pytest

from recallwright.config.loading import overlay
from tests.gating import command
from tests.reference import signed_in

ROOT = Path(__file__).parents[2]
QUERIES = json.loads((ROOT / "goldsets/support.json").read_bytes())["queries"]


def only_queries(with_answers):
    """Gives the flags that pick the queries which need an answer, and so a browser, or else all the others."""
    chosen = (each for each in QUERIES if with_answers == bool(each.keys() & {"answerContains", "noAnswer"}))
    return [f"--query={each['id']}" for each in chosen]


@pytest.fixture
def gate(recallwright, tmp_path):
    """Runs the repository's own suite against the reference app at `url`. Gives the process, with its run.json."""

    def run(url, *flags):
        out = tmp_path / "results"
        done = recallwright("run", "--base-url", url, "--out", out, *flags, cwd=ROOT)
        done.run = json.loads((out / "run.json").read_bytes())
        return done

    return run


@pytest.fixture
def suite_with(tmp_path):
    """Writes the suite's config with `changes` over it. It has no tests of its own, page sample or screenshots."""

    def write(changes):
        lean = {
            **dict.fromkeys(["testDir", "audit", "webServer"]),
            "chat": {"pageObject": None},
            "goldsets": [str(ROOT / "goldsets/support.json")],
            "gate": {"baseline": str(ROOT / "goldsets/baseline.json")},
            "evidence": {"queries": 0},
            "api": {"sample": 0},
        }
        config = tmp_path / "playwright.config.json"
        config.write_text(json.dumps(overlay(overlay(json.loads((ROOT / config.name).read_bytes()), lean), changes)))
        return config

    return write


@pytest.fixture
def gate_here(suite_with, tmp_path):
    """Runs the suite in this process and through the API, with `changes` over its config. Gives output and run.json.

    It does without logging in, so only a query that wants an answer opens a page.
    """

    def run(url, changes, *flags, status):
        config, out = suite_with(overlay({"personas": signed_in(url)}, changes)), tmp_path / "results"
        printed = command(
            "run", "--config", config, "--base-url", url, "--via=api", "--out", out, *flags, status=status
        )
        return printed, json.loads((out / "run.json").read_bytes())

    return run
