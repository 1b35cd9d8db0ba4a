"""The real client against a stand-in that answers as Qdrant's REST API does. No Qdrant server is involved."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from recallwright.stores import qdrant

KEY = "qdrant-key-4711"


@pytest.fixture
def server(site, monkeypatch):
    from qdrant_client import QdrantClient, models

    monkeypatch.setattr(qdrant, "_PAGE_ROWS", 4)
    local = QdrantClient(":memory:")
    local.create_collection("help", models.VectorParams(size=3, distance="Cosine"))
    points = [models.PointStruct(id=at, vector=each["vector"], payload=each) for at, each in enumerate(site.chunks)]
    local.upsert("help", points)

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status, result):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(
                json.dumps({"result": result}, default=lambda model: model.model_dump(mode="json")).encode()
            )

        def do_GET(self):
            self.reply(200, {"exists": True} if self.path.endswith("/exists") else local.get_collection("help"))

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.headers["api-key"] != KEY or (asked.get("offset") and self.server.fails):
                return self.reply(500, f"no page for the key {KEY}")
            page, offset = local.scroll("help", limit=asked["limit"], offset=asked.get("offset"), with_vectors=True)
            return self.reply(200, {"points": page, "next_page_offset": offset})

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.fails = False
        Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_every_page_is_read_and_a_failed_one_is_an_error_that_keeps_the_key_secret(site, server):
    index = {"store": "qdrant", "url": f"http://127.0.0.1:{server.server_port}", "collection": "help", "apiKey": KEY}
    assert site.audit({"index": index}).checks["stale"] == ("pass", 6)
    server.fails = True
    done = site.audit({"index": index})
    assert (done.status, "cannot be read from Qdrant" in done.run["findings"][0]["message"]) == (2, True)
    assert all(KEY not in path.read_text(encoding="utf-8") for path in Path("recall-results").iterdir())
