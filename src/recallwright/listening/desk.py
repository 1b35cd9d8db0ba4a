"""Lets every process of a run call the methods of an object that only one of them has.

Calls come over a private connection, never over a port that the app uses, which may be open to a network. The
connection's address and key are in a file that only this user can read.
"""

import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, Generic, TypeVar

from platformdirs import user_cache_path

from recallwright.core.errors import CaptureError, FatalCaptureError
from recallwright.files.writing import write_text

T = TypeVar("T")


class Desk(Generic[T]):
    """Shares an object between threads. If `is_timed`, its methods take the time as their last argument."""

    def __init__(self, shared: T, is_timed: bool = True) -> None:
        self._shared, self._is_timed, self._lock = shared, is_timed, Lock()

    @contextmanager
    def held(self) -> Iterator[T]:
        with self._lock:
            yield self._shared

    @contextmanager
    def open(self, setting: str, address: str) -> Iterator[None]:
        """Serves the clients that name the same setting and address."""
        key, file, stopped = secrets.token_bytes(32), _address_file(setting, address), Event()
        with Listener(authkey=key, backlog=128) as listener:
            write_text(file, json.dumps({"address": listener.address, "key": key.hex()}), 0o600)
            Thread(target=self._accept, args=(listener, stopped), daemon=True).start()
            try:
                yield
            finally:
                file.unlink(missing_ok=True)
                stopped.set()
                # Closing the listener would not wake the thread that waits on it.
                Client(listener.address).close()

    def _accept(self, listener: Listener, stopped: Event) -> None:
        while not stopped.is_set():
            with suppress(OSError, EOFError, AuthenticationError):
                Thread(target=self._serve, args=(listener.accept(),), daemon=True).start()

    def _serve(self, connection: "Connection[Any, Any]") -> None:
        """Serves one client. What it has opened is closed with its connection, also if its process dies."""
        opened = None
        with connection, suppress(OSError, EOFError):
            while True:
                method, arguments = connection.recv()
                try:
                    with self.held() as shared:
                        result = getattr(shared, method)(*arguments, *[monotonic()] * self._is_timed)
                except CaptureError as error:
                    result = error
                opened = result if method == "open" else opened
                connection.send(result)
        if opened:
            with self._lock:
                closable: Any = self._shared
                closable.close(opened)


class DeskClient:
    def __init__(self, setting: str, address: str) -> None:
        self._setting = setting
        with self._reaching():
            place = json.loads(_address_file(setting, address).read_bytes())
            self._connection = Client(place["address"], authkey=bytes.fromhex(place["key"]))

    def call(self, method: str, *arguments: object) -> Any:
        with self._reaching():
            self._connection.send((method, arguments))
            result = self._connection.recv()
        if isinstance(result, CaptureError):
            raise result
        return result

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, AuthenticationError):
            raise FatalCaptureError(
                f"the receiver for {self._setting} is not running on this machine. "
                "Ask through Recallwright's commands or fixtures, which start it."
            ) from None


def _address_file(setting: str, address: str) -> Path:
    name = sha256(f"{socket.gethostname()} {setting} {address}".encode()).hexdigest()[:32]
    return user_cache_path("recallwright") / "receivers" / f"{name}.json"
