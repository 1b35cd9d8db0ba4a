"""Relates spans to each other, and finds a question's by its text where no trace id of ours marks them."""

from collections.abc import Collection, Iterable, Iterator

from recallwright.capture.spans.span import Span


class Tree:
    def __init__(self, spans: Iterable[Span]) -> None:
        spans = list(spans)
        self._by_id = {span.id: span for span in spans if not span.is_socket}
        self.spans = sorted(spans, key=lambda span: (self._start_of(span), span.start, -span.end))

    def ancestors(self, span: Span) -> Iterator[Span]:
        """Yields the span's parent and so on upwards, as far as they have arrived, and never a socket."""
        seen = {span.id}
        while (parent := self._by_id.get(span.parent)) and parent.id not in seen:
            seen.add(parent.id)
            yield (span := parent)

    def top_of(self, span: Span) -> Span:
        return [span, *self.ancestors(span)][-1]

    def branches(self) -> dict[str, list[Span]]:
        """Groups the spans under the id of their topmost ancestor."""
        groups: dict[str, list[Span]] = {}
        for span in self.spans:
            groups.setdefault(self.top_of(span).id, []).append(span)
        return groups

    def spans_asked(self, text: str, others: Collection[str]) -> list[Span]:
        """Gives the spans that belong to the question with this digest. `others` are the other questions.

        A socket or a worker may put many questions into one trace, so each branch of it is judged by itself.
        """
        own: list[Span] = []
        unnamed: list[Span] = []
        is_shared = False
        for branch in self.branches().values():
            given = texts_given(branch)
            is_others = any(each in others and each != text for each in given)
            is_shared |= is_others and text not in given
            if text in given:
                own += branch
            elif not is_others:
                unnamed += branch
        # In a shared trace, a branch that names no question could be anyone's.
        return own if is_shared or not own else own + unnamed

    def _start_of(self, span: Span) -> int:
        """Keeps a span after those that led to it, even if its service's clock is behind theirs."""
        return max(each.start for each in (span, *self.ancestors(span)))


def texts_given(spans: list[Span]) -> frozenset[str]:
    """Gives the digests of what a branch was asked. What comes after its first search may be a retrieved text."""
    first_search = min((span.start for span in spans if span.is_search), default=None)
    asked = (span for span in spans if first_search is None or span.start <= first_search)
    return frozenset().union(*(span.texts for span in asked))
