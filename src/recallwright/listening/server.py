"""Serves an ASGI application on a thread of its own."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Thread
from typing import Any

from hypercorn.asyncio import serve
from hypercorn.config import Config as ServerConfig

from recallwright.config.fields import host_and_port
from recallwright.core.errors import RecallwrightError

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]


async def read_body(receive: Receive, limit: int) -> bytes | None:
    """Gives the request's body, or None where the sender went away. It stops reading once it is past the limit."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit or not message.get("more_body"):
            return bytes(body)
    return None


async def respond(send: Send, status: int, kind: str, body: bytes) -> None:
    headers = [(b"content-type", kind.encode()), (b"content-length", str(len(body)).encode())]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


@contextmanager
def serving(application: Application, addresses: Sequence[str], section: str) -> Iterator[None]:
    """Takes connections as soon as the block begins. `section` is the part of the config that has the addresses."""
    config = ServerConfig()
    with ExitStack() as stack:
        listeners = [stack.enter_context(_bind(address, section)) for address in addresses]
        config.bind = [f"fd://{listener.detach()}" for listener in listeners]
    config.errorlog = logging.Logger(section, logging.CRITICAL)
    config.graceful_timeout = 0
    # A client keeps one connection, and may lose a request if it is closed under it.
    config.keep_alive_timeout, config.keep_alive_max_requests = 3600, 2**31
    loop, stop = asyncio.new_event_loop(), asyncio.Event()
    loop.set_exception_handler(lambda *_: None)

    def run() -> None:
        served: Any = application
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(serve(served, config, shutdown_trigger=stop.wait, mode="asgi"))

    thread = Thread(target=run, name=f"recallwright-{section}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(2)


def _bind(address: str, section: str) -> socket.socket:
    host, port = host_and_port(address)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise RecallwrightError(
            f"{section} cannot listen on {address}: {error.strerror}. "
            f"Stop the server, run or labelling page that is there, or set another {section}.listen."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
