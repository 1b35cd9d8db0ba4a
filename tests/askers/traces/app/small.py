"""Serves one traced search without a framework, and so starts quickly: `python small.py PORT`."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from topics import candidates, text_of

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("small")


class Chat(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["question"]
        search = {"openinference.span.kind": "RETRIEVER", "input.value": question}
        for rank, topic in enumerate(candidates(question)):
            search[f"retrieval.documents.{rank}.document.id"] = f"{topic}#1"
            search[f"retrieval.documents.{rank}.document.content"] = text_of(topic)
        with tracer.start_as_current_span("POST /chat", propagate.extract(self.headers), trace.SpanKind.SERVER):
            tracer.start_span("search", attributes=search).end()
        self.do_GET()


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Chat).serve_forever()
