"""Whether the corpus was chunked anew since the baseline."""

from collections.abc import Sequence

from recallwright.gate.result import QueryResult
from recallwright.gate.statistics import percentile

_FEWEST_QUERIES = 5
_RESIZED = 1.5


def resizing(results: Sequence[QueryResult]) -> str | None:
    """Compares the longest hits. They lie near the chunker's limit, whichever chunks the ranking prefers."""
    pairs = [(each.before.longest_hit, each.retrieval.longest_hit) for each in results if each.before]
    known = [(then, now) for then, now in pairs if then and now]
    if len(known) < _FEWEST_QUERIES:
        return None
    before, after = (percentile(sizes, 90) or 0 for sizes in zip(*known, strict=True))
    if max(before, after) < _RESIZED * min(before, after):
        return None
    return f"the longest hits have about {after:,.0f} characters, and had {before:,.0f} in the baseline"
