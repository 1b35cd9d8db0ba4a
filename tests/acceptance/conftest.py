"""The gate against the reference app, which has a process of its own."""

import json
from pathlib import Path

import pytest

from recallwright.config.loading import overlay
from tests.gating import command
from tests.reference import signed_in

ROOT = Path(__file__).parents[2]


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
def gate_here(tmp_path):
    """Runs the suite in this process and through the API, with `changes` over its config. Gives output and run.json.

    It does without logging in, the page sample and screenshots, so only a query that wants an answer opens a page.
    """

    def run(url, changes, *flags, status):
        lean = {
            **dict.fromkeys(["testDir", "audit", "webServer"]),
            "chat": {"pageObject": None},
            "goldsets": [str(ROOT / "goldsets/support.json")],
            "gate": {"baseline": str(ROOT / "goldsets/baseline.json")},
            "personas": signed_in(url),
            "evidence": {"queries": 0},
            "api": {"sample": 0},
        }
        config, out = tmp_path / "playwright.config.json", tmp_path / "results"
        settings = overlay(json.loads((ROOT / config.name).read_bytes()), lean)
        config.write_text(json.dumps(overlay(settings, changes)))
        printed = command(
            "run", "--config", config, "--base-url", url, "--via=api", "--out", out, *flags, status=status
        )
        return printed, json.loads((out / "run.json").read_bytes())

    return run
