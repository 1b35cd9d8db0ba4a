"""Baseline files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from recallwright.config.loading import Config, overlay
from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import join_first
from recallwright.files.json_layout import lay_out
from recallwright.files.large_json import read_listing
from recallwright.files.reading import display_path, read_json
from recallwright.files.writing import write_pieces
from recallwright.gate.baseline import FORMAT_VERSION, Baseline, Entry
from recallwright.gate.run import Run
from recallwright.goldsets.file import gold_lock, load_queries, read_gold_set
from recallwright.runs.accept import Acceptance


def read_baseline(path: Path) -> Baseline:
    return read_listing(path, Baseline, Entry, FORMAT_VERSION, "Check the path.")


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_pieces(path, baseline_text(baseline))


def baseline_text(baseline: Baseline) -> Iterator[str]:
    yield f'{{\n  "formatVersion": {FORMAT_VERSION},\n  "queries": ['
    for number, entry in enumerate(baseline.queries):
        yield f"{',' if number else ''}\n    {lay_out(entry.model_dump(mode='json', exclude_defaults=True), 2)}"
    yield "\n  ]\n}\n"


def baseline_file(config: Config, run: Run) -> Path:
    settings = config.settings
    if run.kind == "recall" and run.profile != config.profile:
        made, fix = (
            (f"profile {run.profile}", f"add --profile {run.profile}")
            if run.profile
            else ("no profile", "leave out --profile")
        )
        raise RecallwrightError(
            f"This run was made with {made}, and may be of another app than this baseline. "
            f"To accept it into the baseline that it was judged by, {fix}."
        )
    section, file = (
        ("ann", settings.ann and settings.ann.baseline) if run.kind == "ann" else ("gate", settings.gate.baseline)
    )
    if not file:
        raise RecallwrightError(
            f"{display_path(config.path)}: {section}.baseline is not set. "
            "Set it, for example to goldsets/baseline.json."
        )
    return file


def held_by_other_profiles(config: Config) -> set[str]:
    """Gives the ids in the further gold sets of the profiles that share this config's baseline."""
    files = set()
    for data in every_profile(config):
        if (config.folder / ((data.get("gate") or {}).get("baseline") or "")) == config.settings.gate.baseline:
            files |= {config.folder / name for name in data.get("goldsets") or ()}
    others = files - set(config.settings.goldsets)
    return {query.id for file in others if file.is_file() for query in read_gold_set(file).queries}


def still_held(config: Config, run: Run) -> set[str]:
    """Gives the ids in all gold sets of the baseline. A full run must know each of the config's own."""
    if not run.complete or run.scope != "full" or run.gold_files:
        return set()
    own, known = [each.id for each in load_queries(config.settings.goldsets)], {each.id for each in run.queries}
    if newer := [name for name in own if name not in known and name not in run.set_aside]:
        raise RecallwrightError(f"This run is older than the gold set: it lacks {join_first(newer)}. Run again.")
    return {*own, *held_by_other_profiles(config)}


def every_profile(config: Config) -> list[dict[str, Any]]:
    """Gives the config's file as each of its profiles sees it, unchecked, since a profile may need secrets."""
    data = read_json(config.path) if config.path.is_file() else {}
    return [data, *(overlay(data, each) for each in data.get("profiles", {}).values() if isinstance(each, dict))]


def update_baseline(
    file: Path, accept: Callable[[Baseline | None], Acceptance]
) -> tuple[Acceptance, bool, Baseline | None]:
    """Updates the file. Returns the outcome, whether the file was written, and the baseline that it held."""
    with gold_lock(file):
        old = read_baseline(file) if file.exists() else None
        outcome = accept(old)
        # A first baseline without its misses would look complete.
        writes = outcome.baseline.queries != old.queries if old else not outcome.unsigned_misses
        if writes:
            write_baseline(file, outcome.baseline)
    return outcome, writes, old
