"""Ways in which a change makes the gate itself easier to pass. Only a removed query blocks."""

from collections.abc import Iterator, Sequence
from datetime import date

from recallwright.core.gold import GENERATED, GoldQuery
from recallwright.core.labels import describe, key_of
from recallwright.core.models import EPSILON
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.figures import RECALL, mean_of
from recallwright.gate.findings import Check, Finding


def weakened(reference: Baseline, queries: Sequence[GoldQuery], current: Baseline | None, today: date) -> list[Finding]:
    """Today's gold and baseline against `reference`, which in a PR is the target branch's baseline."""
    by_id = {query.id: query for query in queries}
    details = []
    for old in (entry for entry in reference.queries if not entry.pending):
        changes = _demands_dropped(old, by_id[old.id], today) if old.id in by_id else [_removal(old)]
        details += [f"{old.id}: {change}" for change in changes]
    if current is None:
        details.append("no baseline is in force any more")
    elif dropped := [name for name in reference.entries if name in by_id and name not in current.entries]:
        details += [f"{name}: its entry was removed from the baseline" for name in dropped]
    for entry in current.queries if current and current is not reference else ():
        details += [f"{entry.id}: {change}" for change in _newly_accepted(reference.entries.get(entry.id), entry)]
    if not details:
        return []
    message = f"the gate was weakened in {pluralize(len(details), 'way')}"
    return [Finding(level="warn", check=Check.WEAKENED, message=message, details=tuple(details))]


def removed(ids: Sequence[str], fix: str) -> list[Finding]:
    """Reports the queries that the baseline has and the gold set no longer does, since nobody asked them."""
    message = f"{pluralize(len(ids), 'query')} left the gold set, and nobody has signed for that: {join_first(ids, 3)}"
    return [Finding(level="error", check=Check.REMOVED, message=f"{message}. {fix}")] if ids else []


def asks_less(old: Entry, query: GoldQuery, today: date) -> bool:
    """Says whether the query demands less than its entry, other than by a quarantine, which has its own signature.

    A reworded question, or a label in the place of another, demands as much, and is judged by what it finds.
    """
    same = {"query": query.query, "history": query.history, "vars": query.vars, "quarantined": True}
    swapped = {"must_retrieve": query.must_retrieve} if len(query.must_retrieve) >= len(old.must_retrieve) > 0 else {}
    return not old.pending and any(_demands_dropped(old.model_copy(update=same | swapped), query, today))


def _removal(old: Entry) -> str:
    return "the generated query was retired" if old.is_draft else "the query was removed"


def _demands_dropped(old: Entry, query: GoldQuery, today: date) -> Iterator[str]:
    """Lists what the query no longer demands. A draft's question and labels are there to be corrected."""
    if not old.is_draft and not old.asks_the_same(query):
        yield "the question or its persona changed"
    pairs = zip(old.must_retrieve, old.keeps(query.must_retrieve), strict=True)
    if not old.is_draft and (gone := [describe(label) for label, is_kept in pairs if not is_kept]):
        yield f"removed from mustRetrieve: {join_first(gone)}"
    for kind, then, now in [
        ("mustNotRetrieve", old.must_not_retrieve, query.must_not_retrieve),
        ("answerContains", old.answer_contains, query.answer_contains),
        ("tags", old.tags, (*query.tags, GENERATED)),
    ]:
        kept = set(map(key_of, now))
        if gone := [describe(label) for label in then if key_of(label) not in kept]:
            yield f"removed from {kind}: {join_first(gone)}"
    yield from _limits_eased(old, query, today)


def _limits_eased(old: Entry, query: GoldQuery, today: date) -> Iterator[str]:
    if not old.must_retrieve and not query.no_answer:
        yield "noAnswer removed"
    if query.floor < old.floor:
        yield f"floor lowered from {old.floor:g} to {query.floor:g}"
    if query.k > old.k:
        yield f"k raised from {old.k} to {query.k}"
    if old.max_rank is not None and (query.max_rank is None or query.max_rank > old.max_rank):
        yield f"maxRank {old.max_rank} " + (f"raised to {query.max_rank}" if query.max_rank else "removed")
    if query.quarantined_on(today) and not old.quarantined:
        yield f"quarantined by {query.quarantine}"


def _newly_accepted(old: Entry | None, entry: Entry) -> Iterator[str]:
    signature = f"by {entry.accepted}" if entry.accepted else "without a signature"
    if old and (entry.loses_against(old) or _has_lower_rate(entry, old)):
        yield f"a loss was accepted {signature}"
    elif entry.failing and not (old and old.excuses(entry)):
        yield f"a miss was accepted {signature}"
    elif entry.failing and old and old.accepted != entry.accepted:
        yield f"a known miss was renewed {signature}"


def _has_lower_rate(entry: Entry, old: Entry) -> bool:
    then, now = (mean_of(RECALL, each, each.askings, each.k) or 0 for each in (old, entry))
    return bool(old.askings_for(entry)) and now < then - EPSILON
