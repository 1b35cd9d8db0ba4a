"""Changes to a gold set. Each returns a new set, in an order that diffs and merges well."""

import hashlib
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from recallwright.core.gold import GoldQuery, GoldSet, QueuedQuestion
from recallwright.core.quotes import normalise

_SLUG_LENGTH = 40
_DIGEST_LENGTH = 6


def question_key(
    question: str, history: Sequence[str] = (), persona: str | None = None, vars: Mapping[str, str] | None = None
) -> str:
    """Returns a key that is equal where a persona asks the same, whatever the case, spacing or closing punctuation.

    Its `vars` must be exactly the same, because they name things in the app.
    """
    turns = [normalise(turn).rstrip(" ?!.。") or normalise(turn) for turn in (*history, question)]
    return "\x1f".join([persona or "", *turns]) + (f"\x1e{sorted(vars.items())}" if vars else "")


def asked_by(entry: GoldQuery | QueuedQuestion) -> str:
    return question_key(entry.query, entry.history, entry.persona, entry.vars)


def derive_id(
    question: str,
    history: Sequence[str] = (),
    persona: str | None = None,
    taken: Container[str] = (),
    vars: Mapping[str, str] | None = None,
) -> str:
    """Makes an id of the question's first words and a digest of it, so that it never depends on other queries."""
    words = "-".join(re.findall(r"[^\W_]+", normalise(question).replace("'", "")))
    room = _SLUG_LENGTH if words.isascii() else _SLUG_LENGTH // 2
    slug = words if len(words) <= room else words[: room + 1].rpartition("-")[0] or words[:room]
    digest = hashlib.sha256(question_key(question, history, persona, vars).encode(errors="replace")).hexdigest()
    derived = candidate = f"{slug or 'query'}-{digest[:_DIGEST_LENGTH]}"
    copy = 1
    while candidate in taken:
        copy += 1
        candidate = f"{derived}-{copy}"
    return candidate


def put_query(gold: GoldSet, query: GoldQuery) -> GoldSet:
    """Replaces the query of that id in place, or inserts it where its id sorts, and takes it off the queue.

    A frozen query whose demands changed becomes a draft.
    """
    return put_queries(gold, [query])


def put_queries(gold: GoldSet, queries: Iterable[GoldQuery]) -> GoldSet:
    given = {query.id: _thawed_if_changed(gold, query) for query in queries}
    existing = sorted(query.id for query in gold.queries)
    # Following the id that sorts before it scatters new queries, even through a file that is not sorted.
    following: dict[str | None, list[GoldQuery]] = defaultdict(list)
    for name in sorted(given.keys() - set(existing)):
        position = bisect(existing, name)
        following[existing[position - 1] if position else None].append(given[name])
    ordered = following[None]
    for query in gold.queries:
        ordered += [given.get(query.id, query), *following.get(query.id, ())]
    answered = set(map(asked_by, given.values())) if gold.queue else set()
    waiting = [entry for entry in gold.queue if entry.id not in given and asked_by(entry) not in answered]
    return with_queue(gold.model_copy(update={"queries": tuple(ordered)}), waiting)


def remove_query(gold: GoldSet, query_id: str) -> GoldSet:
    return gold.model_copy(update={"queries": tuple(query for query in gold.queries if query.id != query_id)})


def enqueue(gold: GoldSet, questions: Iterable[QueuedQuestion]) -> GoldSet:
    """Appends what is neither labelled nor waiting. A question that already waits keeps its place and is updated."""
    labelled = set(map(asked_by, gold.queries))
    waiting = {asked_by(entry): entry for entry in gold.queue}
    for question in questions:
        key = asked_by(question)
        if key in waiting:
            given = {name: getattr(question, name) for name in question.model_fields_set - {"query"}}
            waiting[key] = waiting[key].model_copy(update=given)
        elif key not in labelled:
            waiting[key] = question
    return with_queue(gold, waiting.values())


def with_queue(gold: GoldSet, queue: Iterable[QueuedQuestion]) -> GoldSet:
    """An empty queue is left out of the file."""
    entries = tuple(queue)
    if entries == gold.queue:
        return gold
    kept = {name: getattr(gold, name) for name in gold.model_fields_set - {"queue"}}
    if entries:
        kept["queue"] = entries
    return GoldSet.model_construct(**kept)


def _thawed_if_changed(gold: GoldSet, query: GoldQuery) -> GoldQuery:
    if query.frozen is None or query.frozen == gold.resolve(query).digest():
        return query
    return query.model_copy(update={"frozen": None})
