"""Reads the spans that a collector wrote to a file, for `run --from`."""

from collections.abc import Iterable
from typing import Any

from recallwright.capture.spans.otlp import NotOtlpError, spans_in_json
from recallwright.capture.spans.reading import TraceReader
from recallwright.capture.spans.searches import read_spans, the_one_trace
from recallwright.capture.spans.span import Span, SpanReader, digest_of
from recallwright.capture.spans.tree import Tree
from recallwright.config.settings import Settings
from recallwright.core.errors import CaptureError, RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_SIGNALS = ("resourceSpans", "resourceMetrics", "resourceLogs")


def _is_otlp(value: Any) -> bool:
    return isinstance(value, dict) and any(name in value for name in _SIGNALS)


class TraceFile:
    def __init__(self, name: str, exports: Iterable[tuple[str, Any]], settings: Settings) -> None:
        """Takes the file's JSON values, each with its place."""
        self._name, self._reader = name, TraceReader(settings)
        self._traces: dict[str, dict[str, Span]] = {}
        self._traces_with: dict[str, dict[str, None]] = {}
        span_reader = SpanReader(settings.capture)
        for place, export in exports:
            try:
                if not _is_otlp(export):
                    raise NotOtlpError("it has no resourceSpans")
                spans = [*map(span_reader.read, spans_in_json(export))]
            except NotOtlpError as error:
                raise RecallwrightError(f"{place} is not OTLP/JSON: {error}. Export the spans again.") from None
            for span in spans:
                self._traces.setdefault(span.trace, {})[span.id] = span
                for text in span.texts:
                    self._traces_with.setdefault(text, {})[span.trace] = None

    def retrieval(self, question: Question) -> Retrieval:
        text = digest_of(question.text)
        traces = (Tree(self._traces[trace].values()) for trace in self._traces_with.get(text, ()))
        candidates = [tree.spans_asked(text, _questions_in(tree)) for tree in traces]
        if spans := the_one_trace(candidates, f"Keep one asking of each question in {self._name}."):
            return self._reader.retrieval(read_spans(spans), question.persona)
        lack = "no retriever's span in the trace" if any(candidates) else "no trace"
        raise CaptureError(
            f"{self._name} has {lack} with this question's exact text. Ask it with tracing on, "
            "or name your span and its query in capture.traces.spans."
        )


def _questions_in(tree: Tree) -> set[str]:
    """Takes whatever a branch of the trace began with for a question, since a socket's trace holds several."""
    return {text for span in tree.spans if not any(tree.ancestors(span)) for text in span.texts}
