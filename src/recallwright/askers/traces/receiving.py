"""Runs the one receiver of a run, and lets each of its processes ask it for a question's spans.

Questions come over a private connection, never over the OTLP port, which may be open to a network. Its address and
key are in a file that only this user can read.
"""

import json
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, Literal

from platformdirs import user_cache_path

from recallwright.askers.traces.store import SpanStore
from recallwright.capture.spans.otlp import RawSpan
from recallwright.capture.spans.span import SpanReader, digest_of
from recallwright.config.loading import Config
from recallwright.config.settings import Settings
from recallwright.config.traces import Traces
from recallwright.core import errors
from recallwright.core.extras import needing_extra
from recallwright.files.writing import write_text


@contextmanager
def receiving(config: Config) -> Iterator[None]:
    """Receives spans while the block runs. Without `capture.traces` it does nothing."""
    if (traces := config.settings.capture.traces) is None:
        yield
        return
    with needing_extra("traces"):
        from recallwright.askers.traces.receiver import serving
    desk, key, file = _Desk(config.settings), secrets.token_bytes(32), _address_file(traces)
    with serving(traces.listen, desk), Listener(authkey=key, backlog=128) as listener:
        write_text(file, json.dumps({"address": listener.address, "key": key.hex()}), 0o600)
        stopped = Event()
        Thread(target=desk.accept, args=(listener, stopped), daemon=True).start()
        try:
            yield
        finally:
            file.unlink(missing_ok=True)
            stopped.set()
            # Closing the listener would not wake the thread that waits on it.
            Client(listener.address).close()


def _address_file(traces: Traces) -> Path:
    name = digest_of(f"{socket.gethostname()} {traces.listen[0]}")
    return user_cache_path("recallwright") / "receivers" / f"{name}.json"


class _Desk:
    """Shares the store between the receiver's thread and one thread for each question."""

    def __init__(self, settings: Settings) -> None:
        self._reader, self._store, self._lock = SpanReader(settings.capture), SpanStore(settings), Lock()

    def add(self, spans: Sequence[RawSpan]) -> None:
        kept = [self._reader.read(span) for span in spans]
        with self._lock:
            self._store.add(kept, monotonic())

    def refuse(self, reason: str) -> None:
        with self._lock:
            self._store.refuse(reason)

    def accept(self, listener: Listener, stopped: Event) -> None:
        while not stopped.is_set():
            with suppress(OSError, EOFError, AuthenticationError):
                Thread(target=self._serve, args=(listener.accept(),), daemon=True).start()

    def _serve(self, connection: "Connection[Any, Any]") -> None:
        """Serves one client. Its question ends with its connection, also if its process dies."""
        trace = None
        with connection, suppress(OSError, EOFError):
            while True:
                method, arguments = connection.recv()
                try:
                    with self._lock:
                        result = getattr(self._store, method)(*arguments, monotonic())
                except errors.CaptureError as error:
                    result = error
                trace = result if method == "open" else trace
                connection.send(result)
        if trace:
            with self._lock:
                self._store.close(trace)


class StoreClient:
    """Calls the methods of the run's `SpanStore`, from any of its processes."""

    def __init__(self, traces: Traces) -> None:
        with _reaching_receiver():
            place = json.loads(_address_file(traces).read_bytes())
            self._connection = Client(place["address"], authkey=bytes.fromhex(place["key"]))

    def call(self, method: Literal["open", "poll", "late"], *arguments: object) -> Any:
        with _reaching_receiver():
            self._connection.send((method, arguments))
            result = self._connection.recv()
        if isinstance(result, errors.CaptureError):
            raise result
        return result

    def close(self) -> None:
        self._connection.close()


@contextmanager
def _reaching_receiver() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, AuthenticationError):
        raise errors.FatalCaptureError(
            "the receiver for capture.traces is not running on this machine. "
            "Ask through Recallwright's commands or fixtures, which start it."
        ) from None
