"""Opens the baseline entries that have a `counted`, in a baseline or copied into a run."""

from contextlib import suppress
from typing import Any


def without_counted(entry: Any) -> Any:
    """Gives the entry as the accepted run had it.

    Such an entry holds a query's best outcome over several runs, and `counted` holds its figures in the accepted one.
    Left as it is, the baseline would be better than any run was, and an unchanged app would be red.
    """
    if not isinstance(entry, dict) or not entry.get("counted"):
        return entry
    entry, counted = dict(entry), entry["counted"]
    # Rates stay as they were measured. A damaged entry is left to validation, which says what is wrong with it.
    with suppress(KeyError, TypeError, AttributeError):
        if entry.get("askings"):
            return entry
        ranks = list(entry["ranks"])
        found = sorted(
            (at for at, rank in enumerate(ranks) if rank and rank <= entry.get("k", rank)), key=ranks.__getitem__
        )
        for at in found[round(counted.get("recall", 1) * len(ranks)) :]:
            ranks[at] = None
        entry["recall"] = counted.get("recall", entry.get("recall"))
        best = round(1 / counted["mrr"]) if counted.get("mrr") else 1
        entry["ranks"] = [rank and max(rank, best) for rank in ranks]
        entry["retrievers"] = {
            name: counted.get(f"stage:{name}", own) for name, own in entry.get("retrievers", {}).items()
        }
        entry["contextRecall"] = counted.get("stage:context", entry.get("contextRecall"))
        entry["hits"] = [] if counted.get("empty") else entry.get("hits", [])
    return entry
