"""What a change lost and gained against the baseline. A mean alone would read 0.0 where the two are as many."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from recallwright.core.labels import Label, describe
from recallwright.core.wording import join_first, pluralize, shorten
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.figures import RECALL, Outcome, mean_of
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import Before, QueryResult
from recallwright.gate.rule import Loss, fell, is_worse, losses
from recallwright.gate.statistics import mean

Direction = Literal["worse", "ranked lower", "better", "ranked higher"]
_LISTED = 3


@dataclass(frozen=True)
class Moves:
    """How one query differs from its baseline entry. A gain is a loss seen from today, so its ranks are swapped."""

    id: str
    labels: Sequence[Label] = ()
    lost: Sequence[Loss] = ()
    gained: Sequence[Loss] = ()
    fell: bool = False
    rose: bool = False

    @property
    def firm(self) -> int:
        return sum(loss.is_firm for loss in self.lost)

    @property
    def directions(self) -> Iterator[Direction]:
        if self.fell:
            yield "worse" if self.lost else "ranked lower"
        if self.rose:
            yield "better" if self.gained else "ranked higher"


def moves_of(result: QueryResult) -> Moves:
    if result.before is None:
        return Moves(result.id)
    gold = result.gold
    return _moves(result.before, result, gold.must_retrieve, gold.k, result.retrieval.ordered, is_worse(result))


def _moves(
    then: Before, now: QueryResult | Entry, labels: Sequence[Label], k: int, ordered: bool, has_fallen: bool
) -> Moves:
    rose = fell(now, now.askings if then.askings else (), then, then.askings, k, ordered)
    lost, gained = _left(then, now, k) if has_fallen else {}, _left(now, then, k) if rose else {}
    return Moves(now.id, labels, [*lost.values()], [gained[at] for at in gained if at not in lost], has_fallen, rose)


def _left(then: Outcome, now: Outcome, k: int) -> dict[int, Loss]:
    """Gives one loss for each label that left the hits or a gated stage: the first that is firm, or else the first."""
    firm_first = sorted(losses(then, now, k), key=lambda loss: not loss.is_firm)
    return {loss.label: loss for loss in reversed(firm_first)}


class Trade:
    """Adds up the moves of many queries."""

    def __init__(self, moves: Iterable[Moves]) -> None:
        self.moves = [each for each in moves if each.fell or each.rose]
        self.lost = sum(len(each.lost) for each in self.moves)
        self.firm = sum(each.firm for each in self.moves)
        self.gained = sum(len(each.gained) for each in self.moves)

    @property
    def headline(self) -> str:
        net = self.gained - self.lost
        lost = f"{pluralize(self.lost, 'label')} lost" + f" ({self.firm:,} firm)" * bool(self.firm)
        line = f"{lost}, {self.gained:,} gained, net {f'{net:+,}' if net else 0}"
        directions = [direction for each in self.moves for direction in each.directions]
        shifts = {name: directions.count(name) for name in ("ranked lower", "ranked higher")}
        return "; ".join([line, *(f"{pluralize(count, 'query')} {name}" for name, count in shifts.items() if count)])

    @property
    def lines(self) -> Iterator[str]:
        """Yields the largest few of the losses, and of the gains."""
        lost = [(loss, each) for each in self.moves for loss in each.lost]
        gained = [(gain, each) for each in self.moves for gain in each.gained]
        for verb, pairs in (("lost", lost), ("gained", gained)):
            for loss, moves in sorted(pairs, key=lambda pair: (not pair[0].is_firm, pair[0].then))[:_LISTED]:
                ends = [f"rank {rank}" if rank else "missing" for rank in (loss.then, loss.now)]
                place = "" if loss.figure == RECALL else f" in {loss.figure}"
                way = " to ".join(ends if verb == "lost" else reversed(ends))
                yield f"{verb} in {moves.id}: {shorten(describe(moves.labels[loss.label]), 80)}, {way}{place}"
            if pairs[_LISTED:]:
                yield f"and {len(pairs) - _LISTED:,} more {verb}"


def trade_of(results: Iterable[QueryResult]) -> Trade:
    """Leaves out quarantined queries, as the means do."""
    return Trade(moves_of(each) for each in results if not each.quarantined)


def describe_update(old: Baseline, new: Baseline) -> list[str]:
    """Says in a few lines what a reviewer could not read from the difference of the two files."""
    shared = [(old.entries[entry.id], entry) for entry in new.queries if entry.id in old.entries]
    anchored = dict.fromkeys(now.id for then, now in shared if _is_re_anchored(then, now))
    compared = [(then, now) for then, now in shared if not now.pending and now.id not in anchored]
    rescored = [(then.rescore(now, now.hits), now) for then, now in compared]
    pairs = [(then, now) for then, now in rescored if isinstance(then, Before)]
    groups = {
        "added": [name for name in new.entries if name not in old.entries],
        "removed": [name for name in old.entries if name not in new.entries],
        "re-anchored": list(anchored),
        "recorded anew, and not comparable": [now.id for then, now in rescored if isinstance(then, str)],
    }
    signatures = {str(now.accepted): None for now in new.queries if now.accepted and _is_newly_signed(now, old)}
    return [
        *_in_both(pairs),
        *(f"{pluralize(len(ids), 'query')} {what}: {join_first(ids, _LISTED)}" for what, ids in groups.items() if ids),
        *(f"signed by {signature}" for signature in list(signatures)[:_LISTED]),
    ]


def _is_re_anchored(then: Entry, now: Entry) -> bool:
    """Says whether a draft has only followed its document to a new label, which is neither a loss nor a gain."""
    return now.is_draft and then.must_retrieve != now.must_retrieve and then.ranks == now.ranks


def _is_newly_signed(entry: Entry, old: Baseline) -> bool:
    return entry.id not in old.entries or old.entries[entry.id].accepted != entry.accepted


def _moves_of_entry(then: Before, now: Entry) -> Moves:
    has_fallen = fell(then, then.askings, now, now.askings, now.k, now.ordered)
    return _moves(then, now, now.must_retrieve, now.k, now.ordered, has_fallen)


def _in_both(pairs: Sequence[tuple[Before, Entry]]) -> Iterator[str]:
    scored = [(then, now) for then, now in pairs if now.ranks]
    before = mean([mean_of(RECALL, then, then.askings, now.k) or 0 for then, now in scored])
    after = mean([mean_of(RECALL, now, now.askings, now.k) or 0 for _, now in scored])
    if before is not None and after is not None:
        moved = f"stays at {after:.3f}" if round(before - after, 3) == 0 else f"goes from {before:.3f} to {after:.3f}"
        yield f"mean recall {moved}, over the {pluralize(len(scored), 'query')} in both"
    trade = Trade(_moves_of_entry(then, now) for then, now in pairs)
    if trade.moves:
        yield trade.headline
        yield from trade.lines


def updated(target: Baseline | None, own: Baseline | None) -> list[Finding]:
    """Reports a branch's own update. The run is compared with that baseline, and so shows no change."""
    if target is None or own is None or target.entries == own.entries:
        return []
    message = "this change updates the baseline"
    return [Finding(level="info", check=Check.UPDATE, message=message, details=tuple(describe_update(target, own)))]
