"""Runs `webServer.command`, keeps its log, and makes sure that it never outlives this process."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from time import monotonic, sleep

from recallwright.app import process_tree
from recallwright.config.fields import host_and_port, reachable
from recallwright.config.loading import Config
from recallwright.config.settings import WebServer
from recallwright.core.errors import RecallwrightError

_LOG_LINES, _LOG_BYTES = 15, 16_384
_SECONDS_TO_STOP = 5
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy")


class ServerProcess:
    def __init__(self, config: Config, server: WebServer) -> None:
        environment = _environment(config, server)
        self._secrets = config.secrets
        with ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile())
            watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", process_tree.__file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(watchdog)
            stack.callback(watchdog.kill)
            try:
                self._process = subprocess.Popen(
                    server.command,
                    shell=True,
                    cwd=server.cwd or config.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    start_new_session=True,
                )
            except OSError as error:
                raise RecallwrightError(f"webServer cannot start: {error.strerror}. Check webServer.cwd.") from None
            assert watchdog.stdin
            watchdog.stdin.write(str(self._process.pid).encode())
            self._cleanup = stack.pop_all()

    def exit_message(self) -> str | None:
        """Says how the process ended, if it has."""
        if self._process.poll() is None:
            return None
        return f"webServer.command exited with status {self._process.returncode}.{self.describe_log()}"

    def describe_log(self) -> str:
        """Gives the end of the log, without secrets."""
        start = self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES))
        end = self._secrets.mask(self._log.read(_LOG_BYTES).decode(errors="replace"))
        lines = end.splitlines()[start > 0 :][-_LOG_LINES:]
        return "\n".join([" Its log ends:", *(f"  {line}" for line in lines)]) if lines else " It wrote no log."

    def stop(self, still_answers: Callable[[], bool]) -> None:
        deadline = monotonic() + _SECONDS_TO_STOP
        with self._cleanup:
            try:
                process_tree.end_tree(self._process.pid, force=False)
                while (self._process.poll() is None or still_answers()) and monotonic() < deadline:
                    sleep(0.02)
            finally:
                process_tree.end_tree(self._process.pid, force=True)
                self._process.wait()


def _environment(config: Config, server: WebServer) -> dict[str, str]:
    traces, models = config.settings.capture.traces, config.settings.models
    # The command should find this environment's programs even where the environment is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    environment = {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"}
    environment |= (traces.app_environment() if traces else {}) | (models.app_environment(os.environ) if models else {})
    environment |= server.env
    addresses = [*(traces.listen[:1] if traces else ()), *([models.listen] if models else ())]
    return environment | past_proxy(environment, addresses)


def past_proxy(environment: Mapping[str, str], addresses: Sequence[str]) -> dict[str, str]:
    """Gives the variables that keep spans and prompts, which hold documents, from the environment's proxy."""
    if not (addresses and any(value for name, value in environment.items() if name.lower() in _PROXIES)):
        return {}
    hosts = ",".join(dict.fromkeys(host_and_port(reachable(each))[0] for each in addresses))
    lower, upper = environment.get("no_proxy"), environment.get("NO_PROXY")
    lists = {"no_proxy": lower or upper or "", "NO_PROXY": upper or lower or ""}
    return {name: f"{each},{hosts}".lstrip(",") for name, each in lists.items() if each != "*"}
