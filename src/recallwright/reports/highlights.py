"""Finds which hits of a ranking the gold query speaks of."""

from collections.abc import Sequence
from typing import Literal

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Unit, ranks_of
from recallwright.core.labels import Label, Target, names, options_of, rank_of
from recallwright.core.metrics import Ranks

Mark = Literal["gold", "should", "leak"]


def marks_of(gold: GoldQuery, hits: Sequence[Hit], unit: Unit, found_at: Ranks = ()) -> list[Mark | None]:
    """Marks each hit. `found_at`, each must-label's rank, places texts that no single hit contains."""
    marks: list[Mark | None] = [None] * len(hits)
    ranks = ranks_of(hits, unit)
    weakest_first: dict[Mark, Sequence[Label]] = {
        "should": gold.should_retrieve,
        "gold": gold.must_retrieve,
        "leak": gold.must_not_retrieve,
    }
    for mark, labels in weakest_first.items():
        for number, label in enumerate(labels):
            known = found_at[number] if mark == "gold" and number < len(found_at) else None
            for option in options_of(label):
                for place, hit in enumerate(hits):
                    if names(option, hit) and (ranks[place] == known or _has_text_of(option, hit, gold, mark)):
                        marks[place] = mark
    return ["leak" if hit.foreign else mark for hit, mark in zip(hits, marks, strict=True)]


def _has_text_of(option: str | Target, hit: Hit, gold: GoldQuery, mark: Mark) -> bool:
    if isinstance(option, str) or option.text is None:
        return True
    wanted = (*gold.must_retrieve, *gold.should_retrieve)
    return bool(hit.text) and rank_of(option, [hit], forbidden=mark == "leak", wanted=wanted) is not None
