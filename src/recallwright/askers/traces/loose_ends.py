"""Says what may still come for a question, from the shape of its trace.

A span is exported when it ends, so within one service a parent arrives after its children. Another service exports by
its own clock, and nothing in a trace says that it was called.
"""

from collections.abc import Collection, Iterator

from recallwright.capture.completion import LooseEnd, Timing
from recallwright.capture.spans.span import Span
from recallwright.capture.spans.tree import Tree

# Seconds. An SDK's default delay between batches is 5.
NEXT_BATCH = 6.0
MOMENT = 0.25
_NO_SEARCH = LooseEnd("a search", NEXT_BATCH, least=1.0)
_MORE_SPANS = LooseEnd("more spans", MOMENT, least=MOMENT)


class Trace:
    """This is what has arrived for one question so far."""

    def __init__(self, spans: list[Span], requests: tuple[str, ...], is_marked: bool, is_in_order: bool) -> None:
        """`requests` are the parent span ids that were sent. A marked trace has the trace id that was sent."""
        self.spans, self.is_marked = spans, is_marked
        self.has_searched = any(span.is_search for span in spans)
        self.services = {span.service for span in spans}
        self._is_certain = is_marked and is_in_order and {span.parent for span in spans} >= set(requests)
        tree = Tree(spans)
        followed = [span for span in spans if span.is_search or not self.has_searched]
        self.unrooted = [top for top in map(tree.top_of, followed) if top.parent and top.parent not in requests]
        """These are the topmost ancestors of the searches, where their own parent has not arrived."""
        self._with_parent = [each for span in followed for each in (span, *tree.ancestors(span))]
        self._calls = {(parent.id, span.service) for span in spans if (parent := next(tree.ancestors(span), None))}

    def is_open(self, timing: Timing) -> bool:
        return not self.spans or any(timing.is_followed(_parent_of(span)) for span in self.unrooted)

    def loose_ends(self, services: Collection[str], timing: Timing, is_watched: bool) -> Iterator[LooseEnd]:
        """`services` are those that have sent hits or token counts for any question."""
        yield from (LooseEnd(_parent_of(span), NEXT_BATCH) for span in self.unrooted)
        if not self.has_searched:
            yield _NO_SEARCH
        if self.unrooted or not self._is_certain:
            yield _MORE_SPANS
        for span in self.spans:
            yield LooseEnd(f"a new service under {span.kind}", NEXT_BATCH, can_be_left=is_watched)
            for service in services:
                name, has_come = _call(span, service), service == span.service or (span.id, service) in self._calls
                if not has_come and (service not in self.services or timing.is_followed(name)):
                    yield LooseEnd(name, NEXT_BATCH)

    def followed(self) -> Iterator[str]:
        """Names the loose ends that this trace would have had, if some of its spans had come later."""
        yield from (_parent_of(span) for span in self._with_parent if span not in self.unrooted)
        by_id = {span.id: span for span in self.spans}
        yield from (_call(by_id[parent], service) for parent, service in self._calls)


def _parent_of(span: Span) -> str:
    return f"the parent of {span.kind}"


def _call(span: Span, service: str) -> str:
    return f"{service} under {span.kind}"
