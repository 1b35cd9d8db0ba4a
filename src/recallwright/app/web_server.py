"""Starts `webServer`, waits until the app is ready, and always stops what it started."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from threading import Event, Lock, Thread
from time import monotonic, sleep
from typing import TYPE_CHECKING

import httpx

from recallwright.app.handover import Handover
from recallwright.app.http import open_client
from recallwright.app.readiness import wait_until_ready
from recallwright.app.server_process import ServerProcess
from recallwright.config.loading import Config
from recallwright.config.settings import WebServer
from recallwright.core.errors import RecallwrightError

if TYPE_CHECKING:
    from recallwright.gateway.running import Gateway

_NO_REPLY = 0
"""Stands for the status of a server that takes the connection and sends nothing."""
# A proxy answers so while nothing runs behind it.
_NOTHING_BEHIND = (502, 504)
_SECONDS_PER_LOOK = 2


@dataclass(frozen=True)
class Server:
    """This is the app. It has no process where it was running already."""

    process: ServerProcess | None = None
    gateway: "Gateway | None" = None

    def exit_message(self) -> str | None:
        """Says how the process ended, if it has."""
        return self.process.exit_message() if self.process else None


@contextmanager
def running_app(config: Config, smoke: bool = False, no_cache: bool = False) -> Iterator[Server]:
    with open_client(config, None) as client, ExitStack() as stack:
        server = config.settings.web_server
        address = _Address(config, server, client) if server else None
        # A command that gives up the app gives up the gateway's port with it.
        if address and address.is_in_the_way() and not stack.enter_context(Handover(address.url).taken()):
            raise address.taken_error()
        gateway = stack.enter_context(_gateway(config, smoke, no_cache))
        process = stack.enter_context(_started(config, server, address)) if server and address else None
        wait_until_ready(config, client, smoke)
        yield Server(process, gateway)


class AppThatGivesWay:
    """Runs the app for a command that stays open, and stops it whenever a run wants to start its own."""

    def __init__(self, config: Config, companion: Callable[["Gateway | None"], AbstractContextManager[None]]) -> None:
        """`companion` starts and stops with the app, as the receiver of its spans must."""
        self._config, self._server, self._companion = config, config.settings.web_server, companion
        self._client = open_client(config, None)
        self._running: ExitStack | None = None
        self._has_given_way = False
        self._lock, self._closed = Lock(), Event()

    def start(self) -> None:
        """Starts the app, unless it is running, for this command or for a run."""
        with self._lock, ExitStack() as stack:
            if self._running:
                return
            address = _Address(self._config, self._server, self._client) if self._server else None
            if address and (Handover(address.url).is_wanted() or (self._has_given_way and address.is_taken())):
                address.wait_until_up(None)
                return
            if address and address.is_in_the_way():
                raise address.taken_error()
            gateway = stack.enter_context(_gateway(self._config))
            if self._server and address and stack.enter_context(_started(self._config, self._server, address)):
                handover = Handover(address.url)
                stack.enter_context(handover.lent)
                Thread(target=self._watch, args=[handover], daemon=True).start()
            stack.enter_context(self._companion(gateway))
            wait_until_ready(self._config, self._client, smoke=False)
            self._running = stack.pop_all()

    def close(self) -> None:
        self._closed.set()
        self._stop()
        self._client.close()

    def _watch(self, handover: Handover) -> None:
        while not self._closed.wait(0.2):
            if handover.is_wanted():
                self._has_given_way = True
                # The run goes on once this lock is free, so the server has to be gone by then.
                with handover.lent:
                    self._stop()
                return

    def _stop(self) -> None:
        with self._lock:
            running, self._running = self._running, None
            if running:
                running.close()


class _Address:
    """This is where the server answers once it is up."""

    def __init__(self, config: Config, server: WebServer, client: httpx.Client) -> None:
        self.url, self.shown = server.url or config.settings.use.base_url, server.url or config.shown_url
        self._server, self._client = server, client

    def is_taken(self) -> bool:
        """Says whether any server is there, however slow or unwell."""
        return self._status(_SECONDS_PER_LOOK) not in (None, *_NOTHING_BEHIND)

    def is_in_the_way(self) -> bool:
        return not self._server.reuse_existing_server and self.is_taken()

    def taken_error(self) -> RecallwrightError:
        return RecallwrightError(
            f"webServer: something already answers at {self.shown}, and it may not be this build. "
            "Stop it, or set webServer.reuseExistingServer, or pass --base-url."
        )

    def is_up(self) -> bool:
        return self._shows_up(self._status(self._server.timeout / 1000))

    def wait_until_up(self, process: ServerProcess | None) -> None:
        seconds = self._server.timeout / 1000
        deadline, last = monotonic() + seconds, None
        while not self._shows_up(status := self._status(max(deadline - monotonic(), _SECONDS_PER_LOOK))):
            last = status or last
            if process and (message := process.exit_message()):
                raise RecallwrightError(message)
            if monotonic() > deadline:
                lack = f"still answered HTTP {last} after" if last else "did not answer within"
                raise RecallwrightError(
                    f"webServer: {self.shown} {lack} {seconds:g} s. Check webServer.url, or raise webServer.timeout."
                    + (process.describe_log() if process else "")
                )
            sleep(0.05)

    def _shows_up(self, status: int | None) -> bool:
        # Nobody promised a page at the base URL: an API often has none.
        return status is not None and 200 <= status <= (403 if self._server.url else 499)

    def _status(self, seconds: float) -> int | None:
        """Gives None where nothing takes the connection."""
        timeout = httpx.Timeout(seconds, connect=_SECONDS_PER_LOOK)
        try:
            with self._client.stream("GET", self.url, timeout=timeout, follow_redirects=False) as response:
                return response.status_code
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            return None
        except httpx.HTTPError:
            return _NO_REPLY


def _gateway(config: Config, smoke: bool = False, no_cache: bool = False) -> AbstractContextManager["Gateway | None"]:
    """Gives the gateway, which has to be there before the app, as that may embed its documents when it starts."""
    if (models := config.settings.models) is None:
        return nullcontext()
    # Its server and numpy are slow to import, and most runs need neither.
    from recallwright.gateway.running import running_gateway

    # A smoke run is there to show that the real model answers.
    return running_gateway(models.model_copy(update={"stub": None}) if smoke else models, renews=smoke or no_cache)


@contextmanager
def _started(config: Config, server: WebServer, address: _Address) -> Iterator[ServerProcess | None]:
    if server.reuse_existing_server and address.is_up():
        yield None
        return
    process = ServerProcess(config, server)
    try:
        address.wait_until_up(process)
        yield process
    finally:
        process.stop(address.is_taken)
