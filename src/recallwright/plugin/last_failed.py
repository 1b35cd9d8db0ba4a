"""Tells pytest what failed in a run that did without it, so that `run -- --lf` can follow."""

import json
from contextlib import suppress
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.files.writing import write_text
from recallwright.gate.contract_checks import mismatches
from recallwright.gate.run import Run

CACHE_FOLDER = ".pytest_cache"
_CONTRACT_TEST = "test_index_contract.py::test_the_index_is_the_one_we_expect"
_QUERY_TEST = "test_recall.py::test_gold_documents_are_retrieved[{}]"
_REPLAY_TEST = "test_isolation.py::test_nothing_leaks_between_personas[{}]"


def note_failures(run: Run, folder: Path) -> None:
    """As pytest does, it leaves alone the tests that this run left out. A folder that cannot be written is skipped."""
    has_failed = {_CONTRACT_TEST: bool(mismatches(run.contract))}
    for result in run.queries:
        has_failed[_test_id(_QUERY_TEST, result.id)] = result.is_red
    for replay in run.replays:
        has_failed[_test_id(_REPLAY_TEST, f"{replay.id}-as-{replay.persona}")] = bool(replay.leak or replay.error)
    file, before = folder / CACHE_FOLDER / "v/cache/lastfailed", {}
    with suppress(OSError, ValueError, TypeError):
        before = dict(json.loads(file.read_bytes()))
    if (now := {name: True for name, failed in (before | has_failed).items() if failed}) != before:
        with suppress(RecallwrightError):
            write_text(folder / CACHE_FOLDER / ".gitignore", "*\n")
            write_text(file, json.dumps(now))


def _test_id(test: str, case: str) -> str:
    return test.format(case.encode("unicode_escape").decode())
