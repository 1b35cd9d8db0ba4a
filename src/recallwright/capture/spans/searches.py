"""Finds the searches among the spans of one question, each with its list before and after reranking."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from recallwright.capture.spans.items import Item, by_id, completed, with_passage
from recallwright.capture.spans.span import CUT, Ranking, Span
from recallwright.capture.spans.tree import Tree
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Usage

Ranked = list[tuple[Span, Ranking]]


@dataclass
class Search:
    items: list[Item]
    pool: list[Item] | None = None
    query: str | None = None


@dataclass
class Found:
    """This is everything that the spans of one question say."""

    searches: list[Search]
    stages: dict[str, list[list[Item]]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    embedding_model: str | None = None
    latency_ms: float | None = None
    """This is the time from the first span's start until the last search ended."""
    side_by_side: int = 1
    """This many of the last searches ran at the same time."""

    @property
    def ids(self) -> list[list[Any]]:
        return [[item["id"] for item in search.items] for search in self.searches]


@dataclass(eq=False)
class _Step:
    """This is a search as far as it has come, and the last span that changed it."""

    span: Span
    search: Search
    start: int
    is_reranked: bool = False
    has_passages: bool = False


def the_one_trace(candidates: Iterable[list[Span]], fix: str) -> list[Span]:
    """Picks the trace that searched. Several are as good as one only if they found the same."""
    searching = [spans for spans in candidates if any(span.is_search for span in spans)]
    if len(searching) > 1 and len({repr(read_spans(spans).ids) for spans in searching}) > 1:
        raise CaptureError(
            f"{len(searching)} traces hold this question and differ in their hits, so it is unknown which counts. {fix}"
        )
    return searching[0] if searching else []


def read_spans(spans: list[Span]) -> Found:
    """Raises where the spans do not hold the whole truth."""
    tree = Tree(spans)
    ranked = _completed(_without_retried(tree))
    _check_whole(ranked, {span.cut_at for span in spans if span.cut_at})
    inner = _nested(ranked, tree)
    groups = _side_by_side(_steps(inner, tree))
    steps = [step for group in groups for step in group]
    models = sorted({span.embedding_model for span in spans if span.embedding_model})
    began = min((span.start for span in spans if not span.is_socket), default=0)
    return Found(
        [step.search for step in steps],
        _stages(ranked),
        _usage(tree, sum(ranking.role == "retriever" for _, ranking in inner.get(None, []))),
        ", ".join(models) or None,
        round(max(0, *(step.span.end - began for step in steps)) / 1e6, 1) if steps else None,
        len(groups[-1]) if groups else 1,
    )


def _nested(ranked: Ranked, tree: Tree) -> dict[str | None, Ranked]:
    """Groups the lists under the id of the search that they are directly inside."""
    inner: dict[str | None, Ranked] = {}
    for span, ranking in ranked:
        if ranking.role != "stage":
            outer = next((each.id for each in tree.ancestors(span) if each.is_search), None)
            inner.setdefault(outer, []).append((span, ranking))
    return inner


def _stages(ranked: Ranked) -> dict[str, list[list[Item]]]:
    stages: dict[str, list[list[Item]]] = {}
    for _, ranking in ranked:
        for name in ranking.stages if ranking.items is not None else ():
            stages.setdefault(name, []).append(ranking.items or [])
    return stages


def _without_retried(tree: Tree) -> Ranked:
    """Gives the spans with lists, apart from a try that failed and was repeated, and what is inside that."""
    ranked = [(span, span.ranking) for span in tree.spans if span.ranking]
    retried = {
        span.id
        for place, (span, ranking) in enumerate(ranked)
        if span.failed
        for later, again in ranked[place + 1 :]
        if later.kind == span.kind and ranking.query in (None, again.query) and span not in tree.ancestors(later)
    }
    return [pair for pair in ranked if retried.isdisjoint(each.id for each in (pair[0], *tree.ancestors(pair[0])))]


def _completed(ranked: Ranked) -> Ranked:
    known = by_id(item for _, ranking in ranked if ranking.role != "passages" for item in ranking.items or ())
    return [(span, replace(each, items=each.items and completed(each.items, known))) for span, each in ranked]


def _steps(inner: dict[str | None, Ranked], tree: Tree) -> list[_Step]:
    """Follows the outermost lists in the order of time."""
    steps: list[_Step] = []
    for span, ranking in inner.get(None, []):
        if ranking.role == "passages":
            _take_passages(ranking, _nearest(span, steps, tree)[-1:])
        elif ranking.role == "retriever" or not steps:
            search = Search(_final_items(span, ranking), _pool_under(span, ranking, inner), ranking.query)
            steps.append(_Step(span, search, span.start))
        else:
            nearest = _nearest(span, steps, tree)
            # A reranker takes the searches that none has ranked yet, or else the last one's result.
            taken = [step for step in nearest if not step.is_reranked] or nearest[-1:]
            searches = [step.search for group in _side_by_side(taken) for step in group]
            pool = _joined([search.pool or search.items for search in searches])
            query = next((search.query for search in searches if search.query), ranking.query)
            reranked = _Step(span, Search(_final_items(span, ranking), pool, query), taken[0].start, True)
            steps = [*(step for step in steps if step not in taken), reranked]
    return steps


def _take_passages(passages: Ranking, steps: list[_Step]) -> None:
    """Gives a reranked list its texts. Only the first span after it has one for each hit. Later ones pack them."""
    texts = [item["text"] for item in passages.items or ()]
    for step in steps:
        if step.is_reranked and not step.has_passages and len(texts) == len(step.search.items):
            step.search.items = [*map(with_passage, step.search.items, texts)]
        step.has_passages = True


def _side_by_side(steps: list[_Step]) -> list[list[_Step]]:
    """Groups the searches that overlap in time. Which of them starts first is chance, so their order is by name."""
    groups: list[list[_Step]] = []
    for step in steps:
        if groups and step.start < max(each.span.end for each in groups[-1]):
            groups[-1].append(step)
        else:
            groups.append([step])
    return [sorted(group, key=_name_of) for group in groups]


def _name_of(step: _Step) -> tuple[str, str, list[str]]:
    return step.span.name, step.search.query or "", [str(item["id"]) for item in step.search.items]


def _check_whole(ranked: Ranked, cut_lengths: set[int]) -> None:
    for span, ranking in ranked:
        if ranking.damage:
            raise CaptureError(f"the span {span.name} {ranking.damage}")
        if any(len(str(item["text"])) in cut_lengths for item in ranking.items or ()):
            raise CaptureError(f"the span {span.name} has a hit whose text was cut short. {CUT}")


def _final_items(span: Span, ranking: Ranking) -> list[Item]:
    if span.failed:
        raise CaptureError(f"the span {span.name} ended with an error, so the search failed. Look in the app's log.")
    if ranking.items is None:
        raise CaptureError(
            f"the span {span.name} records no documents. Switch on content capture in the app's instrumentation "
            "(for OpenTelemetry's own, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY), "
            "or say where they are in capture.traces.spans."
        )
    return ranking.items


def _pool_under(span: Span, ranking: Ranking, inner: dict[str | None, Ranked]) -> list[Item] | None:
    """Gives the lists of the nearest other retrievers inside a span, even if the span left them as they were.

    A framework may wrap one search many times, as in `Retriever.retrieve` and `Retriever._retrieve`.
    """
    own = span.name.partition(".")[0], [item["id"] for item in ranking.items or ()]
    level = inner.get(span.id, [])
    while level:
        steps = [
            _Step(each, Search(found.items, query=found.query), each.start)
            for each, found in level
            if found.items is not None and found.role == "retriever"
        ]
        if any((step.span.name.partition(".")[0], [item["id"] for item in step.search.items]) != own for step in steps):
            return _joined([step.search.items for group in _side_by_side(steps) for step in group])
        if steps and any(found.role == "reranker" for _, found in level):
            return steps[0].search.items
        level = [pair for each, _ in level for pair in inner.get(each.id, [])]
    return None


def _nearest(span: Span, steps: list[_Step], tree: Tree) -> list[_Step]:
    """Picks the searches that share the closest ancestor with the span."""
    distances = {each.id: distance for distance, each in enumerate(tree.ancestors(span))}

    def distance_to(step: _Step) -> int:
        return next((distances[each.id] for each in tree.ancestors(step.span) if each.id in distances), len(distances))

    least = min(map(distance_to, steps), default=0)
    return [step for step in steps if distance_to(step) == least]


def _joined(lists: list[list[Item]]) -> list[Item]:
    first: dict[Any, Item] = {}
    for item in (item for items in lists for item in items):
        first.setdefault(item["id"], item)
    return list(first.values())


def _usage(tree: Tree, searches: int) -> Usage:
    counted = [span for span in tree.spans if span.tokens]
    # A span may repeat the sum of those inside it.
    outer = {each.id for span in counted for each in tree.ancestors(span)}
    tokens = [span.tokens for span in counted if span.tokens and span.id not in outer]
    if not tokens:
        return Usage(searches=searches)
    read, written, cached = map(sum, zip(*tokens, strict=True))
    return Usage(searches=searches, tokens=read + written, input_tokens=read, cached_tokens=cached)
