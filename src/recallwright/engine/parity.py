"""Checks on a sample that the page gets the same hits as the request that `--via api` sends."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from hashlib import sha256
from heapq import nsmallest
from itertools import pairwise
from math import isclose

from recallwright.askers.routing import Askers
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.question import Job
from recallwright.core.wording import join_first, pluralize
from recallwright.engine.suite import Suite
from recallwright.gate.findings import Check, Finding

Ask = Callable[[Job], Retrieval]
_MOST_ASKINGS = 6
_WITHOUT_SAMPLE = 'If the page gets no hits, set "sample": 0 in api. If the app has no page, remove chat.'


def sample_of(suite: Suite, selected: Iterable[str], askers: Askers) -> set[str]:
    """Picks queries spread over the set, the same on every run, and one of each persona before any has a second."""
    settings = suite.config.settings
    size = settings.api.sample if settings.api and settings.chat else 0
    by_persona: dict[str | None, list[str]] = {}
    for query in map(suite.queries.__getitem__, selected):
        if not query.no_answer and "page" not in askers.for_question(suite.question(query)).provides:
            by_persona.setdefault(query.persona, []).append(query.id)
    picks = (nsmallest(size, names, key=lambda name: sha256(name.encode()).digest()) for names in by_persona.values())
    return {name for _, name in nsmallest(size, (pair for each in picks for pair in enumerate(each)))}


def unsampled(suite: Suite) -> list[Finding]:
    if (api := suite.config.settings.api) is None or api.sample or suite.config.settings.chat is None:
        return []
    message = "api.sample is 0, so it is unverified that the page sends the same request"
    return [Finding(level="warn", check=Check.PARITY, message=message)]


def compare_with_page(job: Job, first: Retrieval, ask_api: Ask, ask_page: Ask) -> list[Finding]:
    """Where the two differ, asks both again: an app that rewrites its queries differs from itself too."""
    by_api = [first]
    by_page: list[Retrieval] = []
    while len(by_page) < _MOST_ASKINGS:
        # The run's own askings of this query count upwards.
        again = replace(job, number=-1 - len(by_page))
        try:
            if by_page:
                by_api.append(ask_api(again))
            by_page.append(ask_page(again))
        except RecallwrightError as error:
            message = f"the sample could not be asked through the page: {error}"
            return [Finding(level="error", check=Check.PARITY, message=message, details=(_WITHOUT_SAMPLE,))]
        if by_page[-1].answer_shown is False:
            message = f"{job.name}: no answer appeared on the page. Mend the page, or correct chat.answer"
            return [Finding(level="fail", check=Check.PARITY, message=message, details=by_page[-1].page_errors)]
        if any(same_ranking(page, api) for page in by_page for api in by_api):
            return []
    return [_difference(job.name, by_page, by_api)]


def same_ranking(one: Retrieval, other: Retrieval) -> bool:
    """Hits with equal scores may come in any order, and the end of the list may cut such a tie anywhere."""
    ids, other_ids = _ids(one), _ids(other)
    if ids == other_ids or not one.ordered:
        return sorted(ids) == sorted(other_ids)
    if len(ids) != len(other_ids) or not all(map(_are_tied, one.hits, other.hits)):
        return False
    starts = [0, *(at for at in range(1, len(ids)) if not _are_tied(one.hits[at - 1], one.hits[at]))]
    # Scores that are all alike rank nothing, and so excuse no missing hit.
    spans = pairwise(starts) if len(starts) > 1 else [(0, len(ids))]
    return all(sorted(ids[start:end]) == sorted(other_ids[start:end]) for start, end in spans)


def _are_tied(one: Hit, other: Hit) -> bool:
    return one.score is not None and other.score is not None and isclose(one.score, other.score, rel_tol=1e-6)


def _ids(retrieval: Retrieval) -> list[str]:
    return [hit.id for hit in retrieval.hits]


def _difference(name: str, by_page: list[Retrieval], by_api: list[Retrieval]) -> Finding:
    """Fails unless the app's own noise can explain that no two askings agreed."""
    page, api = ([set(_ids(each)) for each in side] for side in (by_page, by_api))
    is_steady = any(all(same_ranking(side[0], each) for each in side) for side in (by_page, by_api))
    one_sided = any(set.intersection(*one) - set.union(*other) for one, other in ((page, api), (api, page)))
    other_depth = {len(each.hits) for each in by_page}.isdisjoint(len(each.hits) for each in by_api)
    shown = tuple(
        f"{way}, {pluralize(len(side[0].hits), 'hit')}: {join_first(_ids(side[0]), 10)}"
        for way, side in (("page", by_page), ("api", by_api))
    )
    if is_steady or one_sided or other_depth:
        message = f"{name}: the page and the api get different hits"
        fix = "Make api.body send the same top-k and filters as the page."
        return Finding(level="fail", check=Check.PARITY, message=message, details=(*shown, fix))
    message = f"{name} gets other hits at each asking, so it is unverified that the page sends the same request"
    return Finding(level="warn", check=Check.PARITY, message=message, details=shown)
