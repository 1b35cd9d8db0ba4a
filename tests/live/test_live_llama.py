"""`gold generate --llm` against a real llama.cpp server. The model is too small to test more than the protocol."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from recallwright.goldsets.file import load_queries
from tests.gold_commands import gold
from tests.live.frameworks import APPS, TOOLS, free_port, serving

pytestmark = pytest.mark.live
HELP_CENTRE = Path(__file__).parents[2] / "fixtures/help-centre"
KEY = "key-of-this-test"


def llama_server():
    if found := shutil.which("llama-server") or shutil.which("llama-server", path=TOOLS / "llama/bin"):
        return found
    if not shutil.which("micromamba"):
        pytest.skip("Needs llama-server, or micromamba to install it.")
    install = ["micromamba", "create", "-qy", "-p", TOOLS / "llama", "-c", "conda-forge", "llama.cpp=*=cpu*"]
    subprocess.run(install, check=True)
    return TOOLS / "llama/bin/llama-server"


def small_model():
    model = TOOLS / "smollm2-135m.gguf"
    if not model.exists():
        TOOLS.mkdir(parents=True, exist_ok=True)
        packages = [f"--with={name}" for name in ("gguf", "huggingface_hub", "ml_dtypes", "safetensors")]
        uv = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated", "--python", sys.executable]
        subprocess.run([*uv, *packages, APPS / "small_model.py", model.with_suffix(".part")], check=True)
        model.with_suffix(".part").rename(model)
    return model


def test_a_real_server_refuses_a_wrong_key_and_writes_the_questions(tmp_path, monkeypatch):
    port, path = free_port(), tmp_path / "gold.json"
    command = [llama_server(), "-m", small_model(), "--port", port, "--api-key", KEY, "-c", 2048, "-n", 60, "-t", 1]
    with serving(command, port, tmp_path) as url:
        flags = ("generate", HELP_CENTRE, "--to", path, "--count", 3, "--llm", url, "--model", "smollm2")
        flags += ("--key-env", "LLAMA_KEY")
        monkeypatch.setenv("LLAMA_KEY", "another-key")
        assert "answered 401" in gold(*flags, status=2)
        monkeypatch.setenv("LLAMA_KEY", KEY)
        print(gold(*flags))
    queries = load_queries([path])
    print(*(query.query for query in queries), sep="\n")
    assert [query.generated.model for query in queries] == ["smollm2"] * 3
    assert len({query.generated.source for query in queries}) == 3
