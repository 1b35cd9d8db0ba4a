"""The queries of a run that deserve a person's eye."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import Labelled
from recallwright.core.hits import Retrieval
from recallwright.files.reading import display_path
from recallwright.gate.result import QueryResult
from recallwright.gate.unjudged import is_judged, new_top_hits
from recallwright.runs.file import read_run, run_file

Reason = Literal["miss", "unjudged", "known"]
"""Why a query is worth a look, most urgent first."""


@dataclass(frozen=True)
class Case:
    reason: Reason
    result: QueryResult

    @property
    def retrieval(self) -> Retrieval:
        return self.result.retrieval

    @property
    def first_hit(self) -> int:
        """Gives the place of the hit to look at first."""
        return _unjudged(self.result)[0] if self.reason == "unjudged" else 0


@dataclass(frozen=True)
class Review:
    name: str
    started_at: datetime
    cases: dict[str, Case]
    """By query id, in the order of their reasons."""

    def is_settled(self, labelled: Labelled | None) -> bool:
        """Says whether someone has changed or confirmed the labels since the run."""
        try:
            return labelled is not None and datetime.fromisoformat(labelled.at).astimezone(UTC) > self.started_at
        except (ValueError, OverflowError):
            return False


def read_review(path: Path) -> Review:
    run = read_run(path)
    measured = [result for result in run.queries if result.measured]
    if run.kind != "recall" or not measured:
        raise RecallwrightError(
            f"{display_path(path)} holds no hits to review. "
            "Name a run in which `recallwright run` could ask its queries."
        )
    misses = {each.id: Case(_kind_of_miss(each), each) for each in measured if each.failures or each.missing}
    doubts = {each.id: Case("unjudged", each) for each in measured if each.id not in misses and _unjudged(each)}
    started_at = run.started_at or datetime.fromtimestamp(run_file(path).stat().st_mtime, UTC)
    cases = sorted((misses | doubts).items(), key=lambda item: get_args(Reason).index(item[1].reason))
    return Review(display_path(path), started_at.astimezone(UTC), dict(cases))


def _kind_of_miss(result: QueryResult) -> Reason:
    """A miss is known if somebody accepted it, or if it fails nothing and the baseline had it too."""
    as_before = not result.failures and result.delta is not None and result.delta >= 0
    return "known" if result.status == "known-miss" or as_before else "miss"


def _unjudged(result: QueryResult) -> list[int]:
    """Lists the places of the hits without a label that are new in the top k, and then that of the very first hit."""
    new = [place for place, has_label in new_top_hits(result) if not has_label]
    is_open = result.hits and not result.gold.no_answer and 1 not in result.ranks
    return [*new, 0] if is_open and not is_judged(result.gold, result.hits[0]) else new
