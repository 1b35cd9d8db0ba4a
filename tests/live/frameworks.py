"""Installs each framework under .tools/live when it is first needed, and serves an app on it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from filelock import FileLock

APPS = Path(__file__).with_name("apps")
TOOLS = Path(__file__).parents[2] / ".tools" / "live"
VERSIONS = {"chainlit": "2.12.0", "gradio": "6.34.0", "streamlit": "1.69.0", "open-webui": "0.12.4"}
VERSIONS |= {"langserve": "0.3.3", "llama-index-server": "0.1.27", "openai": "3.76.1"}
VERSIONS |= {"lightrag-hku": "1.5.7"}
# These are served by uvicorn, and not by a program of their own name.
_LIBRARIES = {
    "lightrag-hku": ["lightrag-hku[api]"],
    "langserve": ["langserve[server]", "uvicorn"],
    "llama-index-server": [
        "llama-index-core==0.12.52",
        "llama-cloud==0.1.35",
        "llama-index-indices-managed-llama-cloud<0.9",
        "llama-index-workflows<2",
        "llama-index-readers-file<0.5",
        "uvicorn",
    ],
    "openai": ["langchain-openai", "llama-index-llms-openai", "llama-index-embeddings-openai"],
}
_START_SECONDS = 600


def programs_of(framework):
    """The bin folder of a venv that holds the framework."""
    venv = TOOLS / f"{framework}-{VERSIONS[framework]}"
    with FileLock(TOOLS / f"{framework}.lock"):
        if not any(venv.glob(f"lib/*/site-packages/{framework.replace('-', '_')}-*.dist-info")):
            uv = [sys.executable, "-m", "uv", "--quiet"]
            subprocess.run([*uv, "venv", "--clear", "--relocatable", "--python", sys.executable, venv], check=True)
            install = [*uv, "pip", "install", "--python", venv, "--excludes", APPS / "open-webui-excludes.txt"]
            subprocess.run(
                [*install, f"{framework}=={VERSIONS[framework]}", *_LIBRARIES.get(framework, ())], check=True
            )
    return venv / "bin"


def ai_sdk_server():
    with FileLock(TOOLS / "ai-sdk.lock"):
        folder = shutil.copytree(APPS / "ai_sdk", TOOLS / "ai-sdk", dirs_exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder / "server.js"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, folder, ready="/", **env):
    """Gives the app's URL once it answers."""
    url, log = f"http://127.0.0.1:{port}", folder / "app.log"
    env |= {"PATH": os.environ["PATH"], "HOME": str(folder), "DO_NOT_TRACK": "1"}
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, command)), cwd=folder, env=env, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(url + ready):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            process.kill()


def _answers(url):
    """The URL is plain HTTP, and reading the trusted certificates at each look would take longer than the look."""
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
