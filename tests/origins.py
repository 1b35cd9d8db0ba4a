"""A local origin that serves what a test gives it, and keeps every request that it gets."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote


class _Handler(BaseHTTPRequestHandler):
    """`/go?URL` redirects, and `/locked` asks for a password. Any other path is looked up in the server's `pages`."""

    def answer(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        self.server.requests.append((self.command, path, f"{self.path}\n{self.headers}{body}"))
        page = self.server.pages.get(path, "")
        page = page(json.loads(body or "{}")) if callable(page) else page
        is_locked = path == "/locked" and "Authorization" not in self.headers
        self.send_response(307 if path == "/go" else 401 if is_locked else 200)
        self.send_header("Location", unquote(query))
        self.send_header("WWW-Authenticate", "Basic")
        self.send_header("Access-Control-Allow-Origin", "*")
        kind = "text/javascript" if path.endswith(".js") else "text/html"
        self.send_header("Content-Type", kind if isinstance(page, str) else "application/json")
        self.end_headers()
        self.wfile.write((page if isinstance(page, str) else json.dumps(page)).encode())

    do_GET = do_POST = do_OPTIONS = answer

    def log_message(self, *_):
        pass


class Origin(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.pages, self.requests = {}, []

    def paths_with(self, text=""):
        return {path for _, path, request in self.requests if text in request}

    def handle_error(self, *_):
        """A browser hangs up on a WebSocket that is not accepted."""


@contextmanager
def origin(tls=None):
    with Origin(tls) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
