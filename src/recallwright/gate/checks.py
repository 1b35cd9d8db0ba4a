"""The checks of one query against what the app returned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Hits, Retrieval, Unit, ranks_of
from recallwright.core.labels import Label, canonical, describe, names, options_of, rank_of
from recallwright.core.metrics import recall, within
from recallwright.core.models import EPSILON
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.wording import excerpt, join_first
from recallwright.gate.figures import CONTEXT, stage
from recallwright.gate.policy import Policy
from recallwright.gate.result import Failure, Ranks


def lists_of(retrieval: Retrieval) -> Sequence[Hits]:
    """Gives the rankings in which a label may be found."""
    return (retrieval.any_search and retrieval.searches) or [retrieval.hits]


def best_rank(label: Label, lists: Sequence[Hits], unit: Unit) -> int | None:
    return min(filter(None, (rank_of(label, hits, unit) for hits in lists)), default=None)


def rank_in(label: Label, retrieval: Retrieval) -> int | None:
    """Gives the label's rank among the hits or, under `combine: "any"`, its best rank in any search."""
    return best_rank(label, lists_of(retrieval), retrieval.unit)


def rank_labels(query: GoldQuery, retrieval: Retrieval) -> tuple[int | None, ...]:
    if not retrieval.ordered:
        if query.max_rank is not None:
            raise RecallwrightError('maxRank needs ranks, and capture.order is "none". Remove one of them.')
        depth = max(max(ranks_of(hits, retrieval.unit), default=0) for hits in lists_of(retrieval))
        if depth > query.k and query.must_retrieve:
            raise RecallwrightError(
                f'capture.order is "none", so the best {query.k} of {depth} hits are unknown. Set k to {depth} or more.'
            )
    return tuple(rank_in(label, retrieval) for label in query.must_retrieve)


def failures_of(query: GoldQuery, retrieval: Retrieval, ranks: Ranks, policy: Policy) -> list[Failure]:
    if query.no_answer:
        ranking = [*_no_answer(retrieval, policy)]
    else:
        ranking = [*_floor(query, ranks), *_max_rank(query, ranks), *_context(query, retrieval, ranks)]
    answer = [*_answer(query, retrieval, policy)]
    if retrieval.objection:
        message = f"the judge objects: {excerpt(retrieval.objection, 1000)}"
        answer.append(Failure(check="answer", subject="judge", message=message))
    return [*_leaks(query, retrieval), *ranking, *answer]


def foreign_hits(retrieval: Retrieval, persona: str | None) -> str | None:
    """Names every hit, at any rank or stage, that the persona may not see."""
    searches = {f"search {number}": hits for number, hits in enumerate(retrieval.searches, 1)}
    first_seen: dict[str, str] = {}
    for place, hits in {"the hits": retrieval.hits, **retrieval.stages, **searches}.items():
        for rank, hit in enumerate(hits, 1):
            if hit.foreign:
                first_seen.setdefault(hit.source, f"{hit.source} (rank {rank} in {place})")
    return (
        f"leak: outside the scope of {persona or 'this user'}: {join_first([*first_seen.values()])}"
        if first_seen
        else None
    )


def stage_ranks_of(query: GoldQuery, retrieval: Retrieval, ranks: Ranks, policy: Policy) -> dict[str, Ranks]:
    """Ranks the labels in each gated stage. A context has no order of merit, so there they keep their rank."""
    found: dict[str, Ranks] = {}
    for name in policy.retrievers if ranks else ():
        if name in retrieval.stages:
            hits = retrieval.stages[name]
            found[stage(name)] = tuple(rank_of(label, hits, retrieval.unit) for label in query.must_retrieve)
        elif stage(name) not in policy.excused:
            raise RecallwrightError(
                f"gate.retrievers.{name} is gated, but that stage was not captured. Check capture.stages.{name}."
            )
    if ranks and "context" in retrieval.stages:
        packed = (rank_of(label, retrieval.stages["context"]) for label in query.must_retrieve)
        found[CONTEXT] = tuple(
            min(rank or query.k, query.k) if is_packed else None if within(rank, query.k) else rank
            for rank, is_packed in zip(ranks, packed, strict=True)
        )
    return found


def unpacked_labels(query: GoldQuery, retrieval: Retrieval, ranks: Ranks) -> Iterator[tuple[Label, int | None]]:
    """Lists the labels in the top k that did not reach the context, with their ranks."""
    for label, rank in zip(query.must_retrieve, ranks, strict=True):
        if within(rank, query.k) and rank_of(label, retrieval.stages["context"]) is None:
            yield label, rank


def _floor(query: GoldQuery, ranks: Ranks) -> Iterator[Failure]:
    if recall(ranks, query.k) < query.floor - EPSILON:
        missing = [
            describe(label) + (f" (now rank {rank})" if rank else "")
            for label, rank in zip(query.must_retrieve, ranks, strict=True)
            if not within(rank, query.k)
        ]
        figure = f"recall@{query.k} = {recall(ranks, query.k):.2f} ({len(ranks) - len(missing)} of {len(ranks)})"
        yield Failure(check="floor", message=f"{figure} < floor {query.floor:.2f}; missing {join_first(missing, 10)}")


def _max_rank(query: GoldQuery, ranks: Ranks) -> Iterator[Failure]:
    for label, rank in zip(query.must_retrieve, ranks, strict=True):
        if query.max_rank is not None and not within(rank, query.max_rank):
            where = f"is at rank {rank}" if rank else "was not returned"
            message = f"{describe(label)} {where}; maxRank is {query.max_rank}"
            yield Failure(check="maxRank", subject=describe(label), message=message)


def _context(query: GoldQuery, retrieval: Retrieval, ranks: Ranks) -> Iterator[Failure]:
    if "context" not in retrieval.stages:
        return
    packed = sum(rank_of(label, retrieval.stages["context"]) is not None for label in query.must_retrieve)
    if packed / len(ranks) < query.floor - EPSILON:
        for label, rank in unpacked_labels(query, retrieval, ranks):
            message = f"{describe(label)} is at rank {rank}, but did not reach the context"
            yield Failure(check="context", subject=describe(label), message=message)


def _no_answer(retrieval: Retrieval, policy: Policy) -> Iterator[Failure]:
    threshold = policy.no_answer_score
    if threshold is not None and any(hit.score is None for hit in retrieval.hits):
        raise RecallwrightError("gate.noAnswerScore needs each hit's score, which was not captured. Set capture.score.")
    counted = [hit.id for hit in retrieval.hits if threshold is None or (hit.score or 0) >= threshold]
    if counted:
        expected = "no hit" if threshold is None else f"no hit scoring {threshold} or more"
        yield Failure(check="noAnswer", message=f"noAnswer: expected {expected}, got {join_first(counted, 3)}")


def _leaks(query: GoldQuery, retrieval: Retrieval) -> Iterator[Failure]:
    lists = [(hits, "") for hits in (retrieval.hits, *retrieval.searches)]
    lists.append((retrieval.stages.get("context", ()), " in the context"))
    lists = [
        (tuple(_as_forbidden(hit, query) for hit in hits), where) for hits, where in lists if query.must_not_retrieve
    ]
    wanted = (*query.must_retrieve, *query.should_retrieve)
    rank_among = partial(rank_of, unit=retrieval.unit, forbidden=True, wanted=wanted)
    for label in query.must_not_retrieve:
        places = (f"{rank}{where}" for hits, where in lists if (rank := rank_among(label, hits)))
        if place := next(places, None):
            message = f"leak: mustNotRetrieve {describe(label)} is at rank {place}"
            yield Failure(check="mustNotRetrieve", subject=describe(label), message=message)
    if leak := foreign_hits(retrieval, query.persona):
        yield Failure(check="isolation", message=leak)


def _as_forbidden(hit: Hit, query: GoldQuery) -> Hit:
    """Names a hit after one of its candidates if all are forbidden, since it is then a leak whichever it came from."""
    options = [option for label in query.must_not_retrieve for option in options_of(label)]
    versions = [replace(hit, document=name) for name in hit.candidates]
    return versions[0] if versions and all(any(names(option, one) for option in options) for one in versions) else hit


def _answer(query: GoldQuery, retrieval: Retrieval, policy: Policy) -> Iterator[Failure]:
    if retrieval.answer is None:
        return
    answer = [normalise(retrieval.answer)]
    problems = {
        text: f'the answer lacks "{text}"' for text in query.answer_contains if not holds_quote(normalise(text), answer)
    }
    abstains = bool(policy.abstention) and normalise(policy.abstention or "") in answer[0]
    if query.no_answer and policy.abstention and not abstains:
        problems["abstention"] = f"the answer does not abstain: {excerpt(retrieval.answer, 80)}"
    if retrieval.citations is not None and (fault := _citation_fault(retrieval, query.no_answer or abstains)):
        problems["citations"] = fault
    for subject, message in problems.items():
        yield Failure(check="answer", subject=subject, message=message)


def _citation_fault(retrieval: Retrieval, may_cite_nothing: bool) -> str | None:
    lists = retrieval.hits, *retrieval.searches, retrieval.stages.get("context", ())
    known = {canonical(name) for hits in lists for hit in hits for name in (hit.id, hit.source)}
    if unknown := [cited for cited in retrieval.citations or () if canonical(cited) not in known]:
        return f"the answer cites {join_first(unknown)}, which was not retrieved"
    return "the answer cites nothing" if retrieval.hits and not retrieval.citations and not may_cite_nothing else None
