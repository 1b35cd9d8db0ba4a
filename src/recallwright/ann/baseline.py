"""Turns an index run into its next baseline."""

from collections.abc import Collection, Mapping

from recallwright.core.errors import RecallwrightError
from recallwright.core.models import EPSILON, Signature
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.run import Run
from recallwright.runs.accept import Acceptance, acceptable


def accept_index(run: Run, old: Baseline | None, signature: Signature | None, only: Collection[str] = ()) -> Acceptance:
    """Accepts all or nothing. Keeping each query's better outcome would build a baseline that no index can reach."""
    new = {result.id: Entry.of(result) for result in acceptable(run, only)}
    if only:
        raise RecallwrightError("--only does not apply to an index run, which is accepted whole. Leave it out.")
    kept = old.entries if old else {}
    lost = _lost(run, kept, new)
    if lost and not signature:
        raise RecallwrightError(
            "This run's recall is below the baseline's. Keep the baseline, or sign with --by and --reason."
        )
    signed = (
        new[name].model_copy(update={"accepted": signature}) if name in lost else new[name] for name in sorted(new)
    )
    return Acceptance(
        Baseline(queries=tuple(signed)),
        recorded=[name for name in new if name not in lost and new[name] != kept.get(name)],
        signed=sorted(lost),
        removed=sorted(kept.keys() - new.keys()),
    )


def _lost(run: Run, old: Mapping[str, Entry], new: Mapping[str, Entry]) -> set[str]:
    """Names the queries that are worse, if the run as a whole is. Single ones gain and lose with every rebuild."""
    pairs = [(old[name], entry) for name, entry in new.items() if name in old and old[name].asks_the_same(entry)]
    top = sum((len(entry.found) - len(then.found)) / len(entry.ranks) for then, entry in pairs)
    deep = sum(sum(entry.retrievers.values()) - sum(then.retrievers.values()) for then, entry in pairs)
    is_worse = min(top, deep) < -EPSILON or any(each.failed for each in run.slices)
    return {entry.id for then, entry in pairs if is_worse and entry.loses_against(then)}
