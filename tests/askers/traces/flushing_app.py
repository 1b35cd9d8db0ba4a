"""An app whose reranker is a service that exports its spans only when it is stopped, if `reranks` is an argument."""

import json
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import Request, urlopen

held = []


def export(service, span):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    body = json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}).encode()
    url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
    urlopen(Request(url, body, {"Content-Type": "application/json"})).close()


def span(trace, parent, number, name, hit):
    hits = {"key": "hits", "value": {"stringValue": json.dumps([hit])}}
    return {"traceId": trace, "spanId": f"{number:016}", "parentSpanId": parent, "name": name, "attributes": [hits]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if "traceparent" in self.headers:
            _, trace, parent, _ = self.headers["traceparent"].split("-")
            export("app", span(trace, parent, 1, "search", "a"))
            held.append(span(trace, parent, 2, "rerank", "x"))
        self.send_response(200)
        self.end_headers()


def stop(*_):
    for each in held if "reranks" in sys.argv else ():
        export("reranker", each)
    sys.exit()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, stop)
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
