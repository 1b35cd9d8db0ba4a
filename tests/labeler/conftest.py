import json
import socket
import threading
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect

from recallwright.config.loading import load_config
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Hit, Retrieval
from recallwright.labeler.asking import AskerThread
from recallwright.labeler.gold_editor import GoldEditor
from recallwright.labeler.guard import Guard
from recallwright.labeler.review import read_review
from recallwright.labeler.web import Session, create_app, open_word_search
from tests.reference import reference_here

ROOT = Path(__file__).parents[2]
TOKEN = "test-token"
# Playwright's own waits look again and again, which costs more than the key that they wait for.
UNTIL_IDLE = """() => new Promise((resolve, reject) => {
  const main = document.getElementById("main");
  const observer = new MutationObserver(look);
  const timer = setTimeout(() => reject(new Error("The page did not become idle.")), 90000);
  function look() {
    if (main.dataset.idle !== "true") return;
    observer.disconnect();
    resolve(clearTimeout(timer));
  }
  observer.observe(main, { attributes: true });
  look();
})"""
# A transparent page is laid out and takes input as usual, and saves the quarter of the time that painting takes.
UNPAINTED = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("html { opacity: 0 }");
  document.adoptedStyleSheets = [sheet];
}"""


@pytest.fixture(scope="session")
def labelled_app():
    """The URL of the reference app."""
    with reference_here() as url:
        yield url


class ApiAsker:
    """Asks the reference app without a second browser. test_labeler_command.py goes through the real asker."""

    def __init__(self, client):
        self.client = client

    def ask(self, question):
        reply = self.client.post("/api/retrieve", json={"query": question.text, "history": question.history})
        if reply.is_error:
            raise CaptureError(f"The app answered {reply.status_code}.")
        chunks = reply.json()["chunks"]
        return Retrieval(hits=[Hit(each["id"], each["documentId"], each["text"], each["score"]) for each in chunks])


@contextmanager
def open_api_asker(url):
    with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60) as client:
        yield ApiAsker(client)


def asking(ask):
    """Stands in for the app with a function."""
    return lambda: nullcontext(SimpleNamespace(ask=ask))


def without_refresh(page):
    """Keeps the page from noticing a change by itself, as if the user's next key came first."""
    page.route("**/api/version", lambda route: route.abort())


@dataclass
class Suite:
    folder: Path
    app: str

    @property
    def gold(self):
        return self.folder / "goldsets/gold.json"

    @property
    def config(self):
        return self.folder / "playwright.config.json"

    def configure(self, **settings):
        usual = {
            "use": {"baseURL": self.app},
            "timeout": 60_000,
            "chat": {"input": "#question", "send": "#send", "newChat": "#new-chat"},
            "capture": {"document": "$.documentId", "text": "$.text", "score": "$.score"},
            "goldsets": ["goldsets/gold.json"],
            "audit": {"source": {"path": str(ROOT / "fixtures/help-centre")}},
        }
        self.config.write_text(json.dumps(usual | settings), encoding="utf-8")

    def write(self, *queries, **rest):
        self.gold.parent.mkdir(exist_ok=True)
        self.gold.write_text(json.dumps({"formatVersion": 1, "queries": queries, **rest}), encoding="utf-8")

    def read(self):
        return json.loads(self.gold.read_text(encoding="utf-8"))

    def only_query(self):
        (query,) = self.read()["queries"]
        return query


@pytest.fixture
def suite(tmp_path, labelled_app, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = Suite(tmp_path, labelled_app)
    suite.configure()
    return suite


class CachingGuard(Guard):
    """Lets the browser keep the page's own files, which are the same for every test."""

    async def __call__(self, request, proceed):
        response = await super().__call__(request, proceed)
        if not request.url.path.startswith("/api/"):
            response.headers["Cache-Control"] = "max-age=3600"
        return response


@pytest.fixture(scope="module")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


@pytest.fixture
def serve(suite, listener):
    """Serves the labelling app in this process, once in a test, and gives its link."""
    with ExitStack() as stack:

        def start(run=None, opener=None):
            config = load_config(suite.config)
            asker = stack.enter_context(closing(AskerThread(opener or partial(open_api_asker, suite.app))))
            port = listener.getsockname()[1]
            session = Session(
                config, GoldEditor(suite.gold, "qa"), asker, open_word_search(config), run and read_review(run)
            )
            server = uvicorn.Server(uvicorn.Config(create_app(session, CachingGuard(port, TOKEN)), log_config=None))
            thread = threading.Thread(target=server.run, args=[[stack.enter_context(listener.dup())]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{port}/#token={TOKEN}"

        yield start


@pytest.fixture
def connect():
    """A client that calls the API as the page at that link does."""
    with ExitStack() as stack:

        def client(link):
            address, token = link.split("#token=")
            headers = {"X-Recallwright-Token": token}
            return stack.enter_context(
                httpx.Client(base_url=f"{address}api/", headers=headers, trust_env=False, verify=False, timeout=60)
            )

        yield client


class Labeller:
    """Someone at the keyboard, who waits for the page before the next key."""

    def __init__(self, page):
        self.page = page

    def open(self, link):
        self.page.goto(link)
        self.settle()
        return self.page

    def settle(self):
        self.page.evaluate(UNTIL_IDLE)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def enter(self, key, text, tabs=0):
        self.page.keyboard.press(key)
        self.page.keyboard.insert_text(text)
        self.press(*["Tab"] * tabs, "Enter")


@pytest.fixture(scope="module")
def tab(browser):
    expect.set_options(timeout=30_000)
    with browser.new_context(reduced_motion="reduce") as context:
        context.add_init_script(UNPAINTED)
        yield context.new_page()


@pytest.fixture
def labeller(tab):
    """Uses the module's tab, and leaves it blank."""
    crashes = []

    def note(error):
        crashes.append(error)

    tab.on("pageerror", note)
    yield Labeller(tab)
    tab.remove_listener("pageerror", note)
    tab.goto("about:blank")
    tab.unroute_all()
    assert not crashes


@pytest.fixture
def another_labeller(tab):
    with tab.context.new_page() as page:
        yield Labeller(page)
