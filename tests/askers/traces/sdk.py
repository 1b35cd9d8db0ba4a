"""Makes spans with OpenTelemetry's own SDK, and reads them as the receiver would."""

import json
from base64 import b64decode
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.propagate import extract
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from recallwright.capture.spans.otlp import spans_in_protobuf
from recallwright.capture.spans.span import SpanReader
from recallwright.config.loading import build_config

PARENT = "00f067aa0ba902b7"


def config_with(capture=None, **more):
    data = {"use": {"baseURL": "http://127.0.0.1:1"}, "chat": {"input": "#q"}, "goldsets": ["gold.json"]}
    return build_config(data | {"capture": {"traces": {}} | (capture or {})} | more, Path("playwright.config.json"))


class App:
    """Stands for an instrumented app. What it traces is exported when one of the last three methods is called."""

    def __init__(self, service="app", **limits):
        self._exporter = InMemorySpanExporter()
        resource = Resource({"service.name": service})
        provider = TracerProvider(resource=resource, span_limits=SpanLimits(**limits), shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.tracer = provider.get_tracer("test")

    def span(self, name, attributes=None, trace=None):
        """`trace` is the id that a traceparent header would name."""
        context = extract({"traceparent": f"00-{trace}-{PARENT}-01"}) if trace else None
        return self.tracer.start_as_current_span(name, context, attributes=attributes)

    def chain(self, question, trace=None):
        return self.span("chain", {"openinference.span.kind": "CHAIN", "input.value": question}, trace)

    def retriever(self, query, ids, name="retriever", **metadata):
        marks = {"openinference.span.kind": "RETRIEVER", "input.value": query}
        return self.span(name, marks | _documents("retrieval.documents", ids, metadata))

    def search(self, query, ids, name="retriever", **metadata):
        with self.retriever(query, ids, name, **metadata):
            pass

    def rerank(self, ids):
        numbered = {f"reranker.output_documents.{rank}.document.id": name for rank, name in enumerate(ids)}
        self.leaf("reranker", {"openinference.span.kind": "RERANKER"} | numbered)

    def leaf(self, name, attributes):
        self.tracer.start_span(name, attributes=attributes).end()

    def finished(self):
        spans = self._exporter.get_finished_spans()
        self._exporter.clear()
        return spans

    def spans(self, config=None):
        reader = SpanReader((config or config_with()).settings.capture)
        return [*map(reader.read, spans_in_protobuf(encode_spans(self.finished()).SerializeToString()))]

    def as_json(self):
        export = MessageToDict(encode_spans(self.finished()), use_integers_for_enums=True)
        for span in (
            span for batch in export["resourceSpans"] for scope in batch["scopeSpans"] for span in scope["spans"]
        ):
            span |= {key: b64decode(value).hex() for key, value in span.items() if key.endswith("Id")}
        return export


def _documents(prefix, ids, metadata):
    if not ids:
        return {"output.value": '{"documents": []}'}
    return {
        f"{prefix}.{rank}.document.{key}": value
        for rank, name in enumerate(ids)
        for key, value in {
            "id": name,
            "content": f"The text of {name}.",
            "metadata": json.dumps({"source": f"{name}.md"} | metadata),
        }.items()
    }
