"""Receives OTLP exports. One port takes HTTP, as protobuf or JSON, and gRPC, which is HTTP/2 with a prefix."""

import json
import zlib
from collections.abc import Sequence
from time import monotonic
from typing import Protocol

# Imported so that a missing extra is reported at the start, and not at the first export.
import opentelemetry.proto.collector.trace.v1.trace_service_pb2  # noqa: F401

from recallwright.capture.spans.otlp import NotOtlpError, RawSpan, spans_in_json, spans_in_protobuf
from recallwright.listening.server import Message, Receive, Send, read_body, respond

MAX_EXPORT_MB = 32
MAX_EXPORTS_PER_SECOND = 2_000
MAX_EXPORTS_AT_ONCE = 64
_TRACES_PATHS = ("/v1/traces", ".TraceService/Export")
_OTHER_SIGNALS = ("/v1/metrics", "/v1/logs", "Service/Export")
_STATUS_MESSAGE = 0x12
_GRPC_PREFIX = 5
_GRPC_STATUS = {200: b"0", 400: b"3", 404: b"12", 413: b"8", 415: b"12", 429: b"14"}
_GZIP_OR_DEFLATE = 32 + zlib.MAX_WBITS


class Sink(Protocol):
    def add(self, spans: Sequence[RawSpan]) -> None: ...
    def refuse(self, reason: str) -> None: ...


class _RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Receiver:
    """This is the ASGI application."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._second = self._in_this_second = self._at_once = 0

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        headers = {name.decode("latin-1"): value.decode("latin-1").lower() for name, value in scope["headers"]}
        kind, path = headers.get("content-type", ""), scope["path"].rstrip("/") or "/v1/traces"
        status, reason = 200, ""
        self._at_once += 1
        try:
            if scope["method"] != "POST" or not path.endswith(_TRACES_PATHS + _OTHER_SIGNALS):
                raise _RefusedError(404, "send spans by POST to /v1/traces")
            self._check_rate()
            body = await read_body(receive, MAX_EXPORT_MB * 2**20)
            _check_size(len(body or b""))
            # An app that is given one endpoint sends its metrics and logs there too.
            if body is not None and path.endswith(_TRACES_PATHS):
                self._sink.add(_decode(body, kind, headers.get("content-encoding", "identity")))
        except _RefusedError as error:
            status, reason = error.status, str(error)
            if status != 404 and path.endswith(_TRACES_PATHS):
                self._sink.refuse(reason)
        finally:
            self._at_once -= 1
        await (_reply_by_grpc(send, status, reason) if "grpc" in kind else _reply(send, status, reason, kind))

    def _check_rate(self) -> None:
        second = int(monotonic())
        self._second, self._in_this_second = second, 1 + (self._in_this_second if second == self._second else 0)
        if self._in_this_second > MAX_EXPORTS_PER_SECOND or self._at_once > MAX_EXPORTS_AT_ONCE:
            limits = f"{MAX_EXPORTS_PER_SECOND:,} exports a second, and {MAX_EXPORTS_AT_ONCE} at once"
            raise _RefusedError(429, f"the limit is {limits}")


def _check_size(size: int) -> None:
    if size > MAX_EXPORT_MB * 2**20:
        raise _RefusedError(413, f"an export is larger than the limit of {MAX_EXPORT_MB} MB")


def _decode(body: bytes, kind: str, encoding: str) -> list[RawSpan]:
    is_packed = encoding != "identity"
    if "grpc" in kind:
        is_packed, body = body[:1] == b"\1", body[_GRPC_PREFIX:]
    elif "json" not in kind and "protobuf" not in kind:
        raise _RefusedError(415, "an export's Content-Type is neither application/x-protobuf nor application/json")
    try:
        if is_packed:
            body = _unpacked(body)
        return spans_in_json(json.loads(body)) if "json" in kind else spans_in_protobuf(body)
    except (NotOtlpError, ValueError, RecursionError):
        raise _RefusedError(400, "an export is not valid OTLP") from None


def _unpacked(body: bytes) -> bytes:
    unpacker = zlib.decompressobj(_GZIP_OR_DEFLATE)
    try:
        body = unpacker.decompress(body, MAX_EXPORT_MB * 2**20 + 1)
    except zlib.error:
        raise _RefusedError(415, "an export is compressed, but not by gzip or deflate") from None
    _check_size(len(body))
    if not unpacker.eof:
        raise _RefusedError(400, "an export is cut short")
    return body


async def _reply(send: Send, status: int, reason: str, kind: str) -> None:
    if "protobuf" not in kind:
        fields = {"message": reason} if reason else {}
        return await respond(send, status, "application/json", json.dumps(fields).encode())
    # This is a google.rpc.Status with its message alone, whose length fits in one byte.
    body = bytes([_STATUS_MESSAGE, len(reason[:127])]) + reason[:127].encode() if reason else b""
    return await respond(send, status, "application/x-protobuf", body)


async def _reply_by_grpc(send: Send, status: int, reason: str) -> None:
    headers = [(b"content-type", b"application/grpc")]
    await send({"type": "http.response.start", "status": 200, "headers": headers, "trailers": True})
    await send({"type": "http.response.body", "body": b"" if reason else bytes(_GRPC_PREFIX)})
    trailers = [(b"grpc-status", _GRPC_STATUS[status]), (b"grpc-message", reason.encode())]
    await send({"type": "http.response.trailers", "headers": trailers})
