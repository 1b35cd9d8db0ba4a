"""The figures whose means are gated, read in one way from a result, a baseline entry or a single asking."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from recallwright.core.metrics import Ranks, recall, reciprocal_rank
from recallwright.gate.result import Asking
from recallwright.gate.statistics import mean

RECALL, MRR, EMPTY = "recall", "mrr", "empty"
_STAGE = "stage:"
CONTEXT = f"{_STAGE}context"


class Outcome(Protocol):
    """What came of asking one query."""

    @property
    def ranks(self) -> Ranks: ...
    @property
    def stage_ranks(self) -> Mapping[str, Ranks]: ...
    @property
    def empty(self) -> bool: ...
    @property
    def retrievers(self) -> Mapping[str, float]: ...
    @property
    def context_recall(self) -> float | None: ...


def stage(name: str) -> str:
    """Names a stage, both as a figure and in `gate.excused`."""
    return _STAGE + name


def stage_figures(outcome: Outcome) -> dict[str, float]:
    """Gives the recall of each gated retriever and of the context, as far as they were measured."""
    figures = {stage(name): value for name, value in outcome.retrievers.items()}
    return figures if outcome.context_recall is None else figures | {CONTEXT: outcome.context_recall}


def value_of(figure: str, outcome: Outcome, k: int) -> float | None:
    if not outcome.ranks:
        return None
    if figure == EMPTY:
        return float(outcome.empty)
    if figure in (RECALL, MRR):
        return (recall if figure == RECALL else reciprocal_rank)(outcome.ranks, k)
    return stage_figures(outcome).get(figure)


def values_of(figure: str, outcome: Outcome, askings: Sequence[Asking], k: int) -> list[float]:
    """Lists the figure once for each asking or, where no askings are kept, for the outcome alone."""
    outcomes: Sequence[Outcome] = one_by_one(askings) or [outcome]
    return [value for each in outcomes if (value := value_of(figure, each, k)) is not None]


def mean_of(figure: str, outcome: Outcome, askings: Sequence[Asking], k: int) -> float | None:
    return mean(values_of(figure, outcome, askings, k)) if askings else value_of(figure, outcome, k)


def one_by_one(askings: Iterable[Asking]) -> list[Asking]:
    return [asking for asking in askings for _ in range(asking.times)]
