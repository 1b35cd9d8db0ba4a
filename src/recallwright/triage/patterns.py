"""What the troubled queries of a run have in common."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from recallwright.core.labels import names, options_of
from recallwright.core.metrics import within
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.result import Owner, QueryResult
from recallwright.gate.statistics import mean
from recallwright.triage.cause import Cause, Results
from recallwright.triage.duplicates import copies_among
from recallwright.triage.near_misses import changed_text, respelt
from recallwright.triage.rechunking import resizing
from recallwright.triage.shifts import MOST, Shifts
from recallwright.triage.stages import CHECK_AGENT, discarded_in, fallen_retrievers, is_troubled, lost_labels

# SYNC_4102, node_modules, E11, CVE-2024, 429, getUser
_IDENTIFIER = re.compile(r"\w_\w|[A-Za-z]-?\d|\b(?!(?:19|20)\d\d\b)\d{3,}\b|[a-z]{2}[A-Z][a-z]")
_BY_CHANCE = 0.1
# On 1,190 queries, rebuilds with no change kept 99.95% of the top k, and the mildest fault 97.9%.
_UNMOVED = 0.995
_UNMOVED_QUERIES = 100


def find_causes(results: Results) -> list[Cause]:
    """Lists what the troubled queries share, the most telling first."""
    asked = [result for result in results if result.measured and result.gold.must_retrieve]
    renamed = respelt(asked)
    lost = [result for result in asked if is_troubled(result) and (lost_labels(result) or fallen_retrievers(result))]
    lost = [result for result in lost if not (renamed and result.id in renamed.ids)]
    # Where names changed, the baseline's hits cannot be laid beside these.
    if renamed or not lost:
        return [renamed] if renamed else []
    shifts = Shifts(asked, lost)
    # Each of these touches every query, so whatever else the losses share would mislead.
    sweeping = chain(shifts.of_the_lists(), _rechunked(results, lost), changed_text(lost), _twice(lost))
    is_steady = not any(result.unstable or result.askings for result in asked)
    if cause := next(chain(sweeping, shifts.of_the_scores() if is_steady else (), shifts.of_the_order()), None):
        return [cause]
    shared = [*_identifiers(lost, asked), *_tenant(lost, asked), *_halves(lost, asked), *_crowding(lost), *_agent(lost)]
    return shared or [*islice(chain(shifts.of_the_search(), _borderline(lost, asked), _newcomers(lost, asked)), 1)]


def _rechunked(results: Results, lost: Results) -> Iterator[Cause]:
    if sizes := resizing(results):
        advice = "Check the chunker's size and overlap. If the change is meant, weigh k and the context's budget anew."
        yield Cause("re-chunking", "ingestion", sizes, advice, lost)


def _twice(lost: Results) -> Iterator[Cause]:
    return (cause for cause in _crowding(lost) if len(cause.members) >= len(lost) / 2)


def _concentrated(lost: Results, asked: Results, belongs: Callable[[QueryResult], bool]) -> list[QueryResult]:
    """Returns the lost queries of a kind, if nearly all losses are of that kind, and it is too rare for luck.

    Where few were lost, the queries whose top hits changed much can show the same.
    """
    inside = [result for result in lost if belongs(result)]
    if len(inside) < MOST * len(lost):
        return []
    share = sum(map(belongs, asked)) / len(asked)
    for group in (lost, [result for result in asked if result.overlap is not None and result.overlap < MOST]):
        count = sum(map(belongs, group))
        if count >= max(2, MOST * len(group)) and share**count <= _BY_CHANCE and share <= 0.75 * count / len(group):
            return inside
    return []


def _pattern(
    name: str, owner: Owner | None, members: Results, lost: Results, what: str, advice: str
) -> Iterator[Cause]:
    if members:
        seen = f"{len(members):,} of {pluralize(len(lost), 'query')} that lost a label {what}"
        yield Cause(name, owner, seen, advice, members)


def _identifiers(lost: Results, asked: Results) -> Iterator[Cause]:
    members = _concentrated(
        lost, asked, lambda each: "identifier" in each.gold.tags or bool(_IDENTIFIER.search(each.gold.query))
    )
    advice = "Check the lexical analyzer: it may split or drop digits, underscores and hyphens."
    return _pattern("identifiers", "first-stage", members, lost, "asked for a code or a name", advice)


def _tenant(lost: Results, asked: Results) -> Iterator[Cause]:
    [(persona, _)] = Counter(result.gold.persona for result in lost).most_common(1)
    members = _concentrated(lost, asked, lambda each: each.gold.persona == persona) if persona else []
    advice = "Check that tenant's filter, its permissions and its last ingestion."
    return _pattern("one tenant", "first-stage", members, lost, f"came from {persona}", advice)


def _halves(lost: Results, asked: Results) -> Iterator[Cause]:
    several = _concentrated(lost, asked, lambda each: len(each.gold.must_retrieve) > 1)
    members = [result for result in several if result.recall and result.missing]
    advice = "Check query decomposition, and whether one part's documents fill the top k."
    return _pattern("two-part questions", None, members if len(members) > 1 else [], lost, "got only a part", advice)


def _crowding(lost: Results) -> Iterator[Cause]:
    def is_crowded(result: QueryResult) -> bool:
        known = {hit.id for hit in result.before.hits} if result.before else set()
        copies = copies_among(result.hits[: result.gold.k]) if result.retrieval.unit == "chunks" else []
        return len(copies) > 1 and any(hit.id not in known for hit in copies)

    members = [result for result in lost if result.missing and is_crowded(result)]
    advice = "Run `recallwright audit`, and look for documents that were ingested more than once."
    return _pattern("near-duplicates", "ingestion", members, lost, "had the top k crowded by copies", advice)


def _borderline(lost: Results, asked: Results) -> Iterator[Cause]:
    def slipped(result: QueryResult) -> bool:
        was_found = (result.delta or 0) < 0
        return was_found and all(within(rank, result.gold.k + 1) for rank in result.ranks)

    overlaps = [result.overlap for result in asked if result.overlap is not None]
    is_unmoved = len(overlaps) >= _UNMOVED_QUERIES and (mean(overlaps) or 0) >= _UNMOVED
    advice = (
        "Rebuilding an approximate index can do that. If nothing was meant to change, "
        "keep gate.rankSlack at 1 or more, or sign for the loss."
    )
    members = lost if is_unmoved and all(map(slipped, lost)) else []
    return _pattern("borderline", None, members, lost, "now have it one rank below k, and little else moved", advice)


def _agent(lost: Results) -> Iterator[Cause]:
    members = [
        each for each in lost if each.retrieval.searches and any(discarded_in(each, label) for label in each.missing)
    ]
    return _pattern("discarded evidence", "ranking", members, lost, "had found it in an earlier search", CHECK_AGENT)


def _newcomers(lost: Results, asked: Results) -> Iterator[Cause]:
    """Finds the labels that are behind documents which neither the baseline nor any label knows."""
    known = {hit.source for each in asked if each.before for hit in each.before.hits}

    def strangers(result: QueryResult) -> list[str]:
        gold, before = result.gold, result.before.hits if result.before else ()
        labels = (*gold.must_retrieve, *gold.should_retrieve, *gold.must_not_retrieve, *gold.not_relevant)
        options = [option for label in labels for option in options_of(label)]
        top = result.hits[: gold.k]
        new = [hit for hit in top if hit.source not in known and not any(names(each, hit) for each in options)]
        # Any change of ranking brings documents that a small gold set has not seen. New ones only push the rest down.
        rest, then = {hit.source for hit in top if hit not in new}, {hit.source for hit in before[: gold.k]}
        pushed = all(
            rank <= gold.k + len(new) if rank else len(result.hits) < gold.k + len(new) for rank in result.ranks
        )
        return [hit.source for hit in new] if rest and rest <= then and pushed else []

    advice = (
        "The baseline never returned those documents, and they may be right. If they should be in the index, "
        "review them with `recallwright gold label --run recall-results`."
    )
    # Where the index has shown that the document is gone, its successors did not push it out.
    unexplained = [
        each for each in lost if not (own := each.triage) or own.owner != "ingestion" or own.first_check == advice
    ]
    members = [result for result in unexplained if result.missing and result.before and strangers(result)]
    what = f"were pushed out by {join_first([*dict.fromkeys(name for each in members for name in strangers(each))], 3)}"
    return _pattern("new documents", "ingestion", members if len(members) >= len(lost) / 2 else [], lost, what, advice)
