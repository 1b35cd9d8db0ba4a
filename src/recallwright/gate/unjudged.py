"""Finds the top hits that are new and that no label speaks of. Recall counts them as wrong; they may be right."""

from collections.abc import Iterator

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, ranks_of
from recallwright.core.labels import canonical, speaks_of
from recallwright.gate.result import Before, QueryResult


def is_judged(gold: GoldQuery, hit: Hit) -> bool:
    labels = *gold.must_retrieve, *gold.should_retrieve, *gold.must_not_retrieve, *gold.not_relevant
    return any(speaks_of(label, hit) for label in labels)


def documents_before(result: QueryResult, before: Before) -> set[str]:
    """Names the baseline's top k by document, because chunk ids change with every rebuild."""
    ranks = ranks_of(before.hits, result.retrieval.unit)
    return {canonical(hit.source) for hit, rank in zip(before.hits, ranks, strict=True) if rank <= result.gold.k}


def new_top_hits(result: QueryResult) -> Iterator[tuple[int, bool]]:
    """Yields the place of each hit in the top k whose document the baseline's lacks, and whether it is judged."""
    if result.before is None or result.gold.no_answer:
        return
    k, unit, known = result.gold.k, result.retrieval.unit, documents_before(result, result.before)
    for place, (hit, rank) in enumerate(zip(result.hits, ranks_of(result.hits, unit), strict=True)):
        if rank <= k and canonical(hit.source) not in known:
            # A passage may be spread over hits, none of which satisfies it alone.
            yield place, rank in result.ranks or is_judged(result.gold, hit)
