"""Hits that an app reports only as it stops show that the run judged the wrong ones."""

import json
import socket
import sys
from pathlib import Path

import pytest

from recallwright.config.loading import build_config
from recallwright.engine.options import Options
from recallwright.engine.run import run_suite
from recallwright.engine.suite import Suite

APP = Path(__file__).with_name("flushing_app.py")


@pytest.mark.parametrize(("argument", "verdict", "is_told"), [("", "pass", False), ("reranks", "error", True)])
def test_a_search_that_is_exported_as_the_app_stops_is_an_error(tmp_path, argument, verdict, is_told):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        port, traces = one.getsockname()[1], {"listen": f"127.0.0.1:{other.getsockname()[1]}"}
    (tmp_path / "gold.json").write_text(json.dumps({"queries": [{"id": "q", "query": "q?", "mustRetrieve": ["a"]}]}))
    settings = {
        "use": {"baseURL": f"http://127.0.0.1:{port}"},
        "webServer": {"command": f"{sys.executable} {APP} {port} {argument}"},
        "api": {"url": "/?q={{query}}"},
        "capture": {"traces": traces | {"spans": [{"hits": "hits"}]}, "settle": 0},
        "goldsets": ["gold.json"],
    }
    run, _ = run_suite(Suite(build_config(settings, tmp_path / "config.json"), Options(out=tmp_path / "out")))
    assert run.verdict == verdict
    assert any("the span rerank came after" in each.message for each in run.findings) is is_told
