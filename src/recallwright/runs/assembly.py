"""Turns results into a run. `run`, `merge` and `compare` all end here."""

from dataclasses import replace

from recallwright.config.loading import Config
from recallwright.gate.judge import Judge
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.verdict import Observations, judge_run
from recallwright.triage.explain import diagnose
from recallwright.triage.stages import is_troubled, lost_labels


def assemble(info: RunInfo, seen: Observations, judge: Judge, config: Config | None = None) -> Run:
    """Judges the whole, and explains the failures. With a config, the explanations may read the index."""
    return diagnose(judge_run(info, _with_index_notes(seen, config) if config else seen, judge))


def _with_index_notes(seen: Observations, config: Config) -> Observations:
    """Stores what the index shows with the results, since `merge` has no index to read."""
    lost = [(each, label) for each in seen.results if is_troubled(each) for label, _ in lost_labels(each)[:1]]
    if not (lost and config.settings.audit and config.settings.audit.index):
        return seen
    from recallwright.audit.lost_labels import look_up

    returned = {hit.document for each in seen.results for hit in each.hits if hit.document}
    notes, warnings = look_up(config, lost, returned)
    results = [each.model_copy(update={"in_index": notes.get(each.id)}) for each in seen.results]
    return replace(seen, results=results, findings=[*seen.findings, *warnings])
