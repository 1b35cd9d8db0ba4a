"""Makes the stub app export a span for each search, so that one app can be read through its traces or its replies."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx


@contextmanager
def exporting(app, address):
    def hits(body):
        found = app.usual_hits(body)
        sender.submit(client.post, f"http://{address}/v1/traces", json=_export_of(body, found))
        return found

    with httpx.Client(trust_env=False) as client, ThreadPoolExecutor(1) as sender:
        app.hits = hits
        try:
            yield
        finally:
            app.hits = app.usual_hits


def _export_of(body, hits):
    _, trace, parent, _ = body["headers"]["traceparent"].split("-")
    attributes = {"openinference.span.kind": "RETRIEVER", "input.value": body["query"]}
    for rank, hit in enumerate(hits):
        attributes[f"retrieval.documents.{rank}.document.id"] = hit["id"]
        attributes[f"retrieval.documents.{rank}.document.content"] = hit["text"]
    span = {
        "traceId": trace,
        "spanId": secrets.token_hex(8),
        "parentSpanId": parent,
        "name": "retrieve",
        "startTimeUnixNano": str(time.time_ns() - 1000),
        "endTimeUnixNano": str(time.time_ns()),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
