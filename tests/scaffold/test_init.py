"""`init --url` in a real browser. tests/live points it at real frameworks."""

import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from typer.testing import CliRunner

from recallwright.cli.main import app
from recallwright.config.loading import load_config
from recallwright.scaffold.discover import visit
from tests.gating import command

SESSION = "planted-session-0123456789"


class Site(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/private":
            self.path = "/chat.html" if SESSION in self.headers.get("cookie", "") else "/sign-in.html"
        super().do_GET()

    def do_POST(self):
        words = json.loads(self.rfile.read(int(self.headers["content-length"])))["question"].split()
        hits = [{"file": f"{word}.md", "score": 1 / rank} for rank, word in enumerate(words, 1)]
        reply = {"retrieved": hits, "apiKey": SESSION} | ({"reranked": hits[::-1]} if "rerank" in self.path else {})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    handler = partial(Site, directory=Path(__file__).with_name("discovery_pages"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def init(site, tmp_path, monkeypatch, shared_browser):
    monkeypatch.chdir(tmp_path)
    # These pages reply at once.
    for wait in ("_AFTER_HITS", "_AFTER_NOTHING"):
        monkeypatch.setattr(visit, wait, 2.0)
    return lambda path, *flags, status=0: command("init", "--url", site + path, *flags, status=status)


def first_query(folder):
    return json.loads((folder / "goldsets" / "gold.json").read_text())["queue"][0]


def test_a_chat_in_an_iframe_becomes_a_suite_that_passes(init, tmp_path):
    init("/portal.html", "--question", "refund rules")

    chat = load_config(tmp_path / "playwright.config.json").settings.chat
    assert (chat.frame, chat.input, chat.send, chat.new_chat) == (
        "iframe[title='Assistant']",
        "div[aria-label='Your message']",
        "button[aria-label='Send']",
        'button:has-text("New conversation")',
    )
    assert chat.answer == ".assistant"
    query = first_query(tmp_path)
    assert query["shouldRetrieve"] == [{"document": "refund.md"}]
    assert (tmp_path / "schemas" / "config.schema.json").exists()
    assert "there is no baseline yet" in command("run")
    command("baseline", "update", status=2)


def test_between_two_lists_it_writes_nothing_until_one_is_picked(init, tmp_path):
    unsure = init("/chat.html?rerank", "--question", "refund rules", status=2)

    assert "2. rules.md, refund.md in $.reranked" in unsure and "--pick N" in unsure
    assert SESSION not in unsure
    assert not list(tmp_path.iterdir())

    init("/chat.html?rerank", "--question", "refund rules", "--pick", 2)
    assert first_query(tmp_path)["shouldRetrieve"] == [{"document": "rules.md"}]


def test_a_sign_in_page_gets_a_config_for_login_whose_session_is_then_used(init, site, tmp_path):
    refused = init("/private", status=2)

    assert "recallwright login --config sign-in.config.json" in refused
    assert "RECALLWRIGHT_PASSWORD" in refused
    config = load_config(tmp_path / "sign-in.config.json")
    assert config.url(config.settings.chat.path) == f"{site}/private"

    (tmp_path / ".auth").mkdir()
    cookie = {"name": "session", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    (tmp_path / ".auth" / "default.json").write_text(json.dumps({"cookies": [cookie]}))
    init("/private")

    assert first_query(tmp_path)["query"] == "How do I get started?"


@pytest.mark.parametrize(
    ("flags", "there", "message"),
    [
        (["--url", "127.0.0.1:1"], "playwright.config.json", "overwrites nothing"),
        (["--url", "127.0.0.1:1"], "init.config.json", "must each be an object"),
        (["--url", "127.0.0.1:1", "--preset", "chainlitt"], "other", "Did you mean chainlit"),
        (["--url", "http://me:hunter2@127.0.0.1:1"], "other", "use.httpCredentials"),
        (["--url", "ftp://127.0.0.1"], "other", "http:// or https://"),
        (["--url", "http://[oops"], "other", "is not a URL"),
        (["--url", "127.0.0.1:1", "--demo"], "other", "Give one of them"),
        (["--preset", "gradio"], "other", "Add --url"),
        (["--url", "127.0.0.1:1", "--api", "127.0.0.1:1"], "other", "Give one of them"),
        (["--api", "http://me:hunter2@127.0.0.1:1"], "other", "--api holds a password"),
        (["--api", "127.0.0.1:1", "--traces", "nowhere"], "other", "must be a host and a port"),
    ],
)
def test_bad_input_is_refused_before_a_browser_starts(flags, there, message, tmp_path):
    (tmp_path / there).write_text("[]")

    error = str(CliRunner().invoke(app, ["init", str(tmp_path), *flags]).exception)

    assert message in error and "hunter2" not in error
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(there, "[]")]
