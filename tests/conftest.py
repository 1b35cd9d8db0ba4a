import os
import socket
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest

from recallwright.app.chromium import find_chromium
from tests.processes import run_forked, run_fresh
from tests.project import Project
from tests.reference import reference_here
from tests.stub.app import StubApp, serving

ROOT = Path(__file__).parents[1]
# Keeps the browser on loopback: some frameworks' pages ask for fonts and scripts from outside.
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--disable-quic",
]

pytest_plugins = ["tests.postgres"]


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("RECALLWRIGHT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("Public data is absent. CONTRIBUTING.md says where to get it; then set RECALLWRIGHT_DATA.")
    return folder


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args, playwright):
    return browser_type_launch_args | {"executable_path": find_chromium(playwright), "args": LOOPBACK_ONLY}


@pytest.fixture
def shared_browser(browser, monkeypatch):
    """Lends the session's browser to the commands that run in this process, which would each start their own."""
    monkeypatch.setattr("recallwright.app.session.lazy_browser", lambda *_: nullcontext(lambda: browser))
    earlier = set(browser.contexts)
    yield
    for context in set(browser.contexts) - earlier:
        context.close()


@pytest.fixture(scope="session")
def recallwright():
    """Runs the command in a process of its own. Its `output` is both streams, with line breaks undone.

    `fresh` starts a new interpreter, in place of the quicker copy that tests/processes.py describes.
    """

    def run(*args, cwd, env=None, module="recallwright", timeout=600, fresh=False):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | {"CI": ""}
        start = run_fresh if fresh else run_forked
        done = start(module, list(map(str, args)), cwd, inherited | (env or {}), timeout)
        done.output = " ".join((done.stdout + done.stderr).split())
        return done

    return run


@pytest.fixture(scope="module")
def start_reference():
    """Starts `recallwright demo` with the given flags, and gives its URL."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(reference_here(*flags))


@pytest.fixture
def stub():
    with serving(StubApp()) as app:
        yield app


@pytest.fixture
def project(tmp_path, stub, recallwright):
    return Project(tmp_path, stub, recallwright)


@pytest.fixture
def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
