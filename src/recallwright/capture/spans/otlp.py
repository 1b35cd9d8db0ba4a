"""Decodes OTLP, the format in which spans travel, from protobuf and from JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_FAILED = (2, "STATUS_CODE_ERROR")


class NotOtlpError(ValueError):
    """The payload is not an export of spans."""


@dataclass(frozen=True, slots=True)
class RawSpan:
    """This is a span with all of its attributes. It is never stored, because they hold prompts and keys."""

    trace: str
    id: str
    parent: str
    name: str
    service: str
    failed: bool
    start: int
    end: int
    """Times are nanoseconds on the app's clock."""
    dropped: int
    attributes: dict[str, Any]


def spans_in_protobuf(payload: bytes) -> list[RawSpan]:
    # Imported here, so that files can be read without the `traces` extra.
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        request = ExportTraceServiceRequest.FromString(payload)
    except DecodeError as error:
        raise NotOtlpError(str(error)) from None
    return [
        RawSpan(
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex(),
            span.name,
            service,
            span.status.code in _FAILED,
            span.start_time_unix_nano,
            span.end_time_unix_nano,
            span.dropped_attributes_count,
            _protobuf_map(span.attributes),
        )
        for batch in request.resource_spans
        for service in [str(_protobuf_map(batch.resource.attributes).get("service.name", ""))]
        for scope in batch.scope_spans
        for span in scope.spans
    ]


def _protobuf_map(pairs: Any) -> dict[str, Any]:
    return {pair.key: _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_protobuf_value(each) for each in value.array_value.values]
    if kind == "kvlist_value":
        return _protobuf_map(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)


def spans_in_json(document: Any) -> list[RawSpan]:
    """Reads OTLP/JSON. Protobuf's own JSON reader cannot, because OTLP writes ids in hex and not in base64."""
    try:
        return list(_json_spans(document))
    except KeyError as error:
        raise NotOtlpError(f"{error} is missing") from None
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError):
        raise NotOtlpError("a value has the wrong type") from None


def _json_spans(document: Any) -> Iterator[RawSpan]:
    for batch in document.get("resourceSpans") or ():
        service = str(_json_map((batch.get("resource") or {}).get("attributes")).get("service.name", ""))
        for span in (span for scope in batch.get("scopeSpans") or () for span in scope.get("spans") or ()):
            yield RawSpan(
                span["traceId"].lower(),
                span["spanId"].lower(),
                (span.get("parentSpanId") or "").lower(),
                str(span.get("name", "")),
                service,
                (span.get("status") or {}).get("code") in _FAILED,
                int(span.get("startTimeUnixNano", 0)),
                int(span.get("endTimeUnixNano", 0)),
                int(span.get("droppedAttributesCount", 0)),
                _json_map(span.get("attributes")),
            )


def _json_map(pairs: Any) -> dict[str, Any]:
    return {str(pair["key"]): _json_value(pair.get("value") or {}) for pair in pairs or ()}


def _json_value(value: dict[str, Any]) -> Any:
    if "arrayValue" in value:
        return [_json_value(each) for each in value["arrayValue"].get("values") or ()]
    if "kvlistValue" in value:
        return _json_map(value["kvlistValue"].get("values"))
    if "intValue" in value:
        return int(value["intValue"])
    return next((value[kind] for kind in ("stringValue", "doubleValue", "boolValue") if kind in value), None)
