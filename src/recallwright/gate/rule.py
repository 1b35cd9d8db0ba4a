"""The rule for red: how each label moved against the baseline, and whether a query is worse.

The verdict, `baseline update` and the reports all ask here, whatever kind of run they have.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recallwright.core.metrics import Ranks, within
from recallwright.core.models import EPSILON
from recallwright.gate.figures import RECALL, Outcome, stage_figures
from recallwright.gate.result import Asking, Before, QueryResult


@dataclass(frozen=True)
class Loss:
    """A must-label that the baseline has in the top k, and that has left it."""

    figure: str
    """`recall` for the hits, or the name of a gated stage."""
    label: int
    """The label's place in the query."""
    then: int
    now: int | None
    k: int

    @property
    def is_firm(self) -> bool:
        return self.then <= firm_ranks(self.k)

    def is_slip(self, slack: int) -> bool:
        return not self.is_firm and self.then >= self.k - slack and within(self.now, self.k + slack)


def firm_ranks(k: int) -> int:
    """Gives the last rank of the upper half of k, from where a loss is firm."""
    return max(1, k // 2)


def losses(then: Outcome, now: Outcome, k: int) -> list[Loss]:
    return [Loss(*move, k) for move in _moves(then, now, k) if not within(move[-1], k)]


def is_worse(result: QueryResult) -> bool:
    """Says whether the query does worse than in the baseline, however little and whether or not that fails it."""
    before, k, ordered = result.before, result.gold.k, result.retrieval.ordered
    return before is not None and (result.changed or fell(before, before.askings, result, result.askings, k, ordered))


def fell(
    then: Outcome, askings_then: Sequence[Asking], now: Outcome, askings_now: Sequence[Asking], k: int, ordered: bool
) -> bool:
    """Says whether a label is ranked lower, a stage finds less, or the hits are gone.

    Where the baseline has rates, a bad asking may be chance, so every asking must be worse than all that it had.
    """

    is_assumed = any(isinstance(each, Before) and each.stage_ranks_assumed for each in (then, now))

    def is_lower(figure: str, old: int, rank: int | None) -> bool:
        is_exact = ordered and (figure == RECALL or not is_assumed)
        return not within(rank, old if is_exact else k)

    def is_below(one: Outcome, other: Outcome) -> bool:
        figures = stage_figures(one)
        return (
            any(is_lower(figure, old, rank) for figure, _, old, rank in _moves(other, one, k))
            or any(figures.get(name, old) < old - EPSILON for name, old in stage_figures(other).items())
            or bool(one.ranks and one.empty and not other.empty)
        )

    outcomes: Sequence[Outcome] = askings_now or [now]
    if askings_then:
        return all(is_below(one, other) for one in outcomes for other in askings_then)
    return any(is_below(one, then) for one in outcomes)


def _moves(then: Outcome, now: Outcome, k: int) -> Iterator[tuple[str, int, int, int | None]]:
    """Lists the labels that were in the top k of the hits or of a stage, with their ranks then and now."""
    lists: dict[str, Ranks] = {RECALL: now.ranks, **now.stage_ranks}
    for figure, ranks in {RECALL: then.ranks, **then.stage_ranks}.items():
        for at, (old, new) in enumerate(zip(ranks, lists.get(figure, ranks), strict=True)):
            if old is not None and old <= k:
                yield figure, at, old, new
