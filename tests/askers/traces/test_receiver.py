"""The receiver takes what real exporters send, and refuses what is past its limits."""

import gzip
import json
import socket
import subprocess
import sys

import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

from recallwright.askers.traces import receiver
from recallwright.core.errors import RecallwrightError
from recallwright.listening.server import serving
from tests.askers.traces.sdk import App
from tests.live.frameworks import free_port

ATTRIBUTES = {"text": "Grüße", "count": 3, "share": 0.5, "ids": ["a", "b"]}
PROTOBUF = {"content-type": "application/x-protobuf"}
# In a process of its own, because gRPC's threads do not survive the forks of other tests.
BY_GRPC = """
import sys, grpc
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
span = TracerProvider().get_tracer("test").start_span("search", attributes={"text": "x" * 200_000})
span.end()
for compression in (grpc.Compression.NoCompression, grpc.Compression.Gzip):
    print(OTLPSpanExporter(sys.argv[1], compression=compression).export([span]).name)
"""


class Sink:
    def __init__(self):
        self.spans, self.refusals = [], []
        self.add, self.refuse = self.spans.extend, self.refusals.append


def listen_on(address):
    return serving(receiver.Receiver(Sink()), [address], "capture.traces")


@pytest.fixture
def sink():
    sink, address = Sink(), f"127.0.0.1:{free_port()}"
    with (
        serving(receiver.Receiver(sink), [address], "capture.traces"),
        httpx.Client(base_url=f"http://{address}", trust_env=False, verify=False) as client,
    ):
        sink.url, sink.post = f"http://{address}", client.post
        yield sink


@pytest.fixture
def app():
    app = App()
    app.leaf("search", ATTRIBUTES)
    return app


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip, Compression.Deflate])
@pytest.mark.parametrize("path", ["", "/v1/traces", "/api/public/otel/v1/traces"])
def test_protobuf_over_http(sink, app, compression, path):
    assert OTLPSpanExporter(sink.url + path, compression=compression).export(app.finished()).name == "SUCCESS"
    assert [(span.name, span.service, span.attributes) for span in sink.spans] == [("search", "app", ATTRIBUTES)]


def test_json_in_chunks(sink, app):
    body = json.dumps(app.as_json()).encode()
    reply = sink.post("/v1/traces", content=iter([body[:50], body[50:]]), headers={"content-type": "application/json"})
    assert (reply.status_code, reply.json()) == (200, {})
    assert [span.attributes for span in sink.spans] == [ATTRIBUTES]


def test_grpc_on_the_same_port(sink):
    done = subprocess.run([sys.executable, "-c", BY_GRPC, f"{sink.url}/v1/traces"], capture_output=True, text=True)
    assert done.stdout.split() == ["SUCCESS", "SUCCESS"], done.stderr
    assert [len(span.attributes["text"]) for span in sink.spans] == [200_000, 200_000]


@pytest.mark.parametrize(("path", "status"), [("/v1/metrics", 200), ("/v1/logs", 200), ("/health", 404)])
def test_other_traffic_harms_no_question(sink, path, status):
    assert sink.post(path, content=b"anything", headers=PROTOBUF).status_code == status
    assert (sink.spans, sink.refusals) == ([], [])


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"\xff\xff", PROTOBUF, 400),
        (b'{"resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]}', {"content-type": "application/json"}, 400),
        (b"[" * 100_000, {"content-type": "application/json"}, 400),
        (b"spans", {"content-type": "text/plain"}, 415),
        (b"spans", PROTOBUF | {"content-encoding": "zstd"}, 415),
        (gzip.compress(bytes(1000))[:-12], PROTOBUF | {"content-encoding": "gzip"}, 400),
        (gzip.compress(bytes(2**21)), PROTOBUF | {"content-encoding": "gzip"}, 413),
        (bytes(2**20 + 1), PROTOBUF, 413),
    ],
    ids=["not protobuf", "no ids", "nested", "text", "zstd", "cut", "large once unpacked", "large"],
)
def test_a_bad_export_is_refused_and_reported(sink, monkeypatch, body, headers, status):
    monkeypatch.setattr(receiver, "MAX_EXPORT_MB", 1)
    reply = sink.post("/v1/traces", content=body, headers=headers)
    is_protobuf = headers["content-type"] == PROTOBUF["content-type"]
    message = Status.FromString(reply.content).message if is_protobuf else reply.json()["message"]
    assert (reply.status_code, [message]) == (status, sink.refusals)


def test_exports_past_the_rate_are_refused(sink, monkeypatch):
    monkeypatch.setattr(receiver, "MAX_EXPORTS_PER_SECOND", 2)
    monkeypatch.setattr(receiver, "monotonic", lambda: 1)
    assert [sink.post("/v1/traces", headers=PROTOBUF).status_code for _ in range(3)] == [200, 200, 429]


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(RecallwrightError, match=f"{address}.*traces.listen"), listen_on(address):
            pass


def test_the_port_is_free_again_although_an_exporter_kept_its_connection():
    address = f"127.0.0.1:{free_port()}"
    with httpx.Client(trust_env=False, verify=False) as client:
        for _ in range(2):
            with listen_on(address):
                assert client.post(f"http://{address}/v1/traces", headers=PROTOBUF).status_code == 200
