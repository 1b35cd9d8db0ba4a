"""The openai client, LangChain and LlamaIndex work through the gateway as they are."""

import json
import subprocess

import pytest

from recallwright.config.models import Models
from recallwright.gateway.own_replies import STUB_ANSWER
from recallwright.gateway.running import running_gateway
from tests.gateway.model_api import ANSWER, KEY, model_api, vector
from tests.live.frameworks import APPS, free_port, programs_of

pytestmark = pytest.mark.live
EXPECTED = {
    "answers": ["".join(ANSWER)] * 7,
    "stubbed": [STUB_ANSWER] * 10,
    "vectors": [[vector("apple"), vector("plum")]] * 4,
}


def test_the_clients_get_the_same_from_upstream_and_then_from_the_cache_without_a_key(tmp_path):
    command = [programs_of("openai") / "python", APPS / "model_clients.py"]
    with model_api() as upstream:
        models = Models(listen=f"127.0.0.1:{free_port()}", upstream=upstream.url, cache=tmp_path, stub="Stub this")
        for key in (KEY, ""):
            upstream.calls.clear()
            given = {"OPENAI_API_KEY": key, "HOME": str(tmp_path)}
            with running_gateway(models):
                printed = subprocess.check_output(command, env=given | models.app_environment(given))
            assert json.loads(printed) == EXPECTED
            assert bool(upstream.calls) == bool(key)
