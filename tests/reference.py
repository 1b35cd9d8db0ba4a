"""Starts the reference app, for tests and benchmarks."""

import json
import os
import re
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import httpx
import typer
import uvicorn

from recallwright.cli.demo import demo
from recallwright.config.traces import Traces
from tests.live.frameworks import free_port
from tests.processes import forked

_CONFIG = Path(__file__).parents[1] / "playwright.config.json"


@contextmanager
def reference_app(*flags, env=None):
    """Starts `recallwright demo` with the given flags in a process of its own, and gives its URL."""
    args = ["demo", "--port", "0", *map(str, flags)]
    with forked("recallwright", args, ".", dict(os.environ) | (env or {})) as (process, stdout, stderr):
        while not (serving := re.search(r"Serving on (\S+) ", stdout.read_text())):
            assert process.is_alive(), stderr.read_text()
            time.sleep(0.02)
        yield serving[1]


@contextmanager
def reference_here(*flags):
    """Does the same in a thread, where the model is loaded already and has embedded the usual questions."""
    command, started = typer.Typer(), Future()
    command.command()(demo)

    class Server(uvicorn.Server):
        def run(self, sockets):
            started.set_result((self, sockets[0].getsockname()[1]))
            super().run(sockets)

    with ThreadPoolExecutor(1) as thread:
        with mock.patch.object(uvicorn, "Server", Server):
            running = thread.submit(command, ["--port", "0", *map(str, flags)], standalone_mode=False)
            wait([started, running], return_when=FIRST_COMPLETED)
        assert started.done(), running.result()
        server, port = started.result()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True


@contextmanager
def traced_reference_app(*flags):
    """Starts the app with `--traces`. Gives its URL, and the suite's `traces` profile on a free port."""
    traces = {"listen": f"127.0.0.1:{free_port()}"}
    profile = json.loads(_CONFIG.read_bytes())["profiles"]["traces"]
    with reference_app("--traces", *flags, env=Traces(**traces).app_environment()) as url:
        yield url, profile | {"webServer": None, "capture": profile["capture"] | {"traces": traces}}


def signed_in(url):
    """Gives `personas` settings that carry a session, so that nobody has to log in through a browser."""
    personas = {}
    with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60) as client:
        for name in ("acme", "globex"):
            form = {"username": name, "password": f"{name}-demo-password"}
            [(key, value)] = client.post("/login", data=form).cookies.items()
            personas[name] = {"login": None, "extraHTTPHeaders": {"Cookie": f"{key}={value}"}}
    return personas
