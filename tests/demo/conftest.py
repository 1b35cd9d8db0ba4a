import json
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import httpx
import pytest

from recallwright.demo.pipeline import Pipeline
from recallwright.demo.server import build

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def help_centre():
    return ROOT / "fixtures/help-centre"


@pytest.fixture(scope="session")
def support_queries():
    return json.loads((ROOT / "goldsets/support.json").read_text(encoding="utf-8"))["queries"]


@pytest.fixture(scope="module")
def retriever(help_centre, tmp_path_factory):
    @cache
    def with_faults(*faults):
        return build(help_centre, tmp_path_factory.mktemp("state"), Pipeline(), faults)

    return with_faults


@pytest.fixture(scope="module")
def start_app(start_reference):
    with ExitStack() as stack:

        def start(*flags):
            url = start_reference(*flags)
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60))

        yield start
