"""Installs outside the checkout, as users make them."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import cache_from_source
from pathlib import Path

import pytest

from tests.stub.app import config_for, gold_for

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def call(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def lend_bytecode(packages):
    """Spares the new environment from compiling its dependencies. Python uses a copy only if it fits the source."""
    ours = Path(sysconfig.get_path("purelib"))
    for source in packages.rglob("*.py"):
        compiled = Path(cache_from_source(ours / source.relative_to(packages)))
        if compiled.exists():
            (source.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copyfile(compiled, cache_from_source(source))


def install(requirement, folder):
    """Gives the package's files as they were installed, by name."""
    call(*UV, "pip", "install", "--python", "venv", "--constraint", ROOT / "constraints.txt", requirement, cwd=folder)
    [package] = folder.glob("venv/lib/*/site-packages/recallwright")
    lend_bytecode(package.parent)
    return {path.relative_to(package): path.read_bytes() for path in package.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    call("git", "init", cwd=folder)
    call("git", "add", ".", cwd=folder)
    call("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    call(*UV, "build", cwd=repository)
    return next(repository.glob("dist/*.whl"))


def test_the_wheel_gates_without_extras_and_the_git_url_runs_the_demo(repository, wheel, tmp_path, stub, free_port):
    """Both install the same files, so what works from one works from the other."""
    call(*UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    command = tmp_path / "venv/bin/recallwright"
    from_wheel = install(wheel, tmp_path)
    (tmp_path / "playwright.config.json").write_text(json.dumps(config_for(stub)))
    (tmp_path / "gold.json").write_text(json.dumps({"queries": gold_for(3)}))
    assert "3 passed" in call(command, "run", cwd=tmp_path)
    refused = subprocess.run([command, "demo"], capture_output=True, text=True)
    assert (refused.returncode, "[demo]" in refused.stderr) == (2, True)

    call(*UV, "pip", "uninstall", "--python", "venv", "recallwright", cwd=tmp_path)
    assert install(f"recallwright[demo] @ git+{repository.as_uri()}", tmp_path) == from_wheel
    call(command, "init", "suite", "--demo", cwd=tmp_path)
    config = tmp_path / "suite/playwright.config.json"
    assert config.read_bytes() == (ROOT / config.name).read_bytes()
    config.write_text(config.read_text().replace("8000", str(free_port)))
    assert "recall@5" in call(command, "run", "--smoke", cwd=config.parent)
