"""Runs `python -m MODULE` for a test, and gives a `CompletedProcess`.

`run_forked` copies a process that has already done the slow imports. The copy has its own folder, environment, output
and exit status. `run_fresh` starts a new interpreter: use it where the test is about imports, or about two processes
that must agree although their hash seeds differ.
"""

import atexit
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
# pytest warns of a package with a plugin that was imported before it started, unless its docstring opts out.
PRELOADED_WITH_A_PLUGIN = {"anyio", "huggingface_hub", "langsmith", "platformdirs"}
# Python reads these variables as it starts, which a copy does not do again.
READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ")
USUAL_ENVIRONMENT = dict(os.environ)


def run_fresh(module, args, cwd, env, timeout):
    command = [sys.executable, "-m", module, *args]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=timeout)


def run_forked(module, args, cwd, env, timeout):
    if any(name.startswith(READ_AT_START) for name, _ in env.items() ^ USUAL_ENVIRONMENT.items()):
        return run_fresh(module, args, cwd, env, timeout)
    with forked(module, args, cwd, env) as (process, stdout, stderr):
        process.join(timeout)
        if process.exitcode is None:
            raise subprocess.TimeoutExpired([module, *args], timeout, stdout.read_text(), stderr.read_text())
        return subprocess.CompletedProcess([module, *args], process.exitcode, stdout.read_text(), stderr.read_text())


@contextmanager
def forked(module, args, cwd, env):
    """Starts the copy, gives it with the files that take its two streams, and stops it afterwards."""
    # Only on Linux is it safe to fork a process that has loaded the system's libraries.
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload(["tests.preloaded"])
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, "stdout"), Path(folder, "stderr")]
        for path in streams:
            path.touch()
        process = context.Process(target=_become, args=(module, args, Path(cwd).resolve(), env, streams))
        # The first start looks for the preloaded module in the current folder.
        with chdir(ROOT):
            process.start()
        try:
            yield process, *streams
        finally:
            process.terminate()
            process.join(10)
            process.kill()


def _become(module, args, cwd, env, streams):
    """Turns the copy into what `python -m` would have started."""
    for descriptor, path in enumerate(streams, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:] = [str(cwd), *(entry for entry in sys.path if entry and Path(entry) != ROOT)]
    for name in [name for name in sys.modules if name.partition(".")[0] == "tests"]:
        del sys.modules[name]
    for name in PRELOADED_WITH_A_PLUGIN & sys.modules.keys():
        sys.modules[name].__doc__ = "PYTEST_DONT_REWRITE"
    sys.argv[1:] = args
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()
