"""A stand-in for a provider's API, which records what it is asked."""

import json
import re
import struct
import zlib
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

KEY = "sk-test-0123456789abcdef"
ANSWER = ("The documents ", "have the answer.")
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


def vector(text):
    """Counts the words, in quarters, which every form of a float holds exactly."""
    counts = [0.0] * 128
    for word in re.findall(r"\w{4,}", str(text).lower()):
        counts[zlib.crc32(word.encode()) % 128] += 0.25
    return counts


def chunk(delta, finish=None):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices}


def events(*parts):
    return [f"data: {part if isinstance(part, str) else json.dumps(part)}\n\n".encode() for part in parts]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_json(self):
        return json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or b"{}")

    def reply(self, data, status=200, headers=None):
        self.stream([json.dumps(data).encode()], status, {"content-type": "application/json", **(headers or {})})

    def stream(self, pieces, status=200, headers=None, ends=True):
        self.send_response(status)
        for name, value in {"content-type": "text/event-stream", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n" * ends)
        self.close_connection |= not ends


class _ModelHandler(Handler):
    def do_POST(self):
        body = self.read_json()
        self.server.calls.append((self.path, body, self.headers))
        if self.server.script:
            self.server.script.pop(0)(self)
        elif self.headers.get("authorization") != f"Bearer {KEY}":
            self.reply({"error": {"message": "Incorrect API key"}}, 401)
        elif self.path.endswith("/embeddings"):
            self._embed(body)
        elif body.get("stream"):
            words = [chunk({"role": "assistant", "content": each}) for each in ANSWER]
            usage = [chunk({}) | {"choices": [], "usage": USAGE}] * ("stream_options" in body)
            self.stream(events(*words, chunk({}, "stop"), *usage, "[DONE]"))
        else:
            choice = {"index": 0, "message": {"role": "assistant", "content": "".join(ANSWER)}, "finish_reason": "stop"}
            self.reply(chunk({}) | {"object": "chat.completion", "choices": [choice], "usage": USAGE})

    do_GET = do_DELETE = do_POST

    def _embed(self, body):
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        vectors = [self.server.embed(text) for text in texts]
        if body.get("encoding_format") == "base64":
            vectors = [b64encode(struct.pack(f"<{len(each)}f", *each)).decode() for each in vectors]
        data = [{"object": "embedding", "index": at, "embedding": each} for at, each in enumerate(vectors)]
        usage = {"prompt_tokens": 5 * len(texts), "total_tokens": 5 * len(texts)}
        self.reply({"object": "list", "data": data, "model": body["model"], "usage": usage})


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        pass


@contextmanager
def started(handler, port=0):
    with Server(("127.0.0.1", port), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def model_api():
    """Each function in its `script` answers one call, in place of the usual reply."""
    with started(_ModelHandler) as server:
        server.calls, server.script, server.embed = [], [], vector
        yield server
