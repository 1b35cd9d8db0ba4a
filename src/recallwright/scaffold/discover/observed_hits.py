"""Tells how an app searches, from the retrievals that `init` has seen."""

from collections.abc import Sequence
from itertools import pairwise
from math import isclose

from recallwright.core.hits import Hits, Retrieval

# Embedding services give slightly different vectors for the same text.
_SAME_SCORE = 0.005


def searches_several_times(retrieval: Retrieval) -> bool:
    """Tells several searches from one list that is sent again after it has grown, or been reranked or cut."""
    lists = [{(hit.id, hit.text) for hit in search} for search in retrieval.searches]
    return any(not (earlier <= later or later <= earlier) for earlier, later in pairwise(lists))


def has_distances(retrievals: Sequence[Retrieval], path: str) -> bool:
    """Tells whether lower scores are better: they never fall along a ranking, and rise or are named so."""
    rankings = (hits for each in retrievals if each.ordered for hits in each.searches or [each.hits])
    scores = ([hit.score for hit in hits if hit.score is not None] for hits in rankings)
    steps = [later - earlier for each in scores for earlier, later in pairwise(each)]
    return all(step >= 0 for step in steps) and (any(steps) or "distance" in path.lower())


def differ(first: Retrieval, second: Retrieval) -> bool:
    """Tells whether two askings of one question searched differently. Ids may be made anew for each reply."""
    # A rewritten question often gets the same hits twice, so what was searched for is the surer sign.
    if first.search_queries and second.search_queries and {*first.search_queries} != {*second.search_queries}:
        return True
    ours, theirs = (_in_order(each) for each in (first, second))
    return len(ours) != len(theirs) or any(
        (one.source, one.text) != (other.source, other.text)
        or not isclose(one.score or 0, other.score or 0, rel_tol=_SAME_SCORE)
        for one, other in zip(ours, theirs, strict=True)
    )


def _in_order(retrieval: Retrieval) -> Hits:
    return retrieval.hits if retrieval.ordered else tuple(sorted(retrieval.hits, key=lambda hit: hit.source))
