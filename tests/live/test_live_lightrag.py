import json
import time
from http.server import ThreadingHTTPServer
from threading import Thread
from zlib import crc32

import httpx
import pytest

from tests.live.apps.library import ANSWER, DOCUMENTS, K
from tests.live.apps.model_server import ModelServer
from tests.live.frameworks import APPS, free_port, programs_of, serving

pytestmark = pytest.mark.live
DIMENSIONS = 64


class Models(ModelServer):
    """Embeds a text by its runs of three letters, so that any question finds something, and extracts no entity."""

    def embed(self, text):
        places = [crc32(text[at : at + 3].lower().encode()) % DIMENSIONS for at in range(len(text))]
        return [float(places.count(place)) for place in range(DIMENSIONS)]

    def respond(self, request):
        if request.get("stream"):
            return {"content": ANSWER}
        keywords = json.dumps({"high_level_keywords": ["help"], "low_level_keywords": ["help"]})
        return {"content": keywords if "high_level_keywords" in json.dumps(request) else "<|COMPLETE|>"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    port = free_port()
    command = [programs_of("lightrag-hku") / "python", APPS / "lightrag_app.py", "--host", "127.0.0.1", "--port", port]
    with ThreadingHTTPServer(("127.0.0.1", 0), Models) as models:
        Thread(target=models.serve_forever, daemon=True).start()
        env = {"EMBEDDING_DIM": str(DIMENSIONS), "EMBEDDING_USE_BASE64": "false", "TOP_K": str(K)}
        for kind in ("LLM", "EMBEDDING"):
            env |= {f"{kind}_BINDING": "openai", f"{kind}_MODEL": "scripted", f"{kind}_BINDING_API_KEY": "unused"}
            env[f"{kind}_BINDING_HOST"] = f"http://127.0.0.1:{models.server_port}"
        with serving(command, port, tmp_path_factory.mktemp("lightrag"), "/health", **env) as url:
            add_documents(url)
            yield url
        models.shutdown()


def add_documents(url):
    with httpx.Client(base_url=f"{url}/documents", trust_env=False, timeout=60) as client:
        texts = {"texts": [each["text"] for each in DOCUMENTS], "file_sources": [each["id"] for each in DOCUMENTS]}
        client.post("/texts", json=texts).raise_for_status()
        deadline = time.monotonic() + 120
        while (counts := client.get("/status_counts").json()["status_counts"]).get("processed") != len(DOCUMENTS):
            assert not counts.get("failed") and time.monotonic() < deadline, counts
            time.sleep(0.5)


def test_init_with_only_the_url_gives_a_passing_first_run(suite, url):
    suite.expect_first_run(url)
    assert "Retrieval" in suite.read("playwright.config.json")["chat"]["setup"][0]["click"]
