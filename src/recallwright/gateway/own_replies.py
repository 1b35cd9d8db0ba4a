"""Writes the replies that the gateway gives by itself, in OpenAI's formats."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from recallwright.gateway.call import Call
from recallwright.gateway.reply import JSON, STREAM, Reply

STUB_ANSWER = "This answer was written by Recallwright's stub."
Data = dict[str, Any]


def error(message: str) -> bytes:
    fields = {"message": f"Recallwright's gateway: {message}", "type": "gateway_error", "param": None, "code": None}
    return json.dumps({"error": fields}).encode()


def stub(call: Call) -> Reply | None:
    """Gives the fixed answer. There is none for a call whose reply the app will act on or parse."""
    fields = call.fields
    text = fields.get("text")
    form = fields.get("response_format") or (text.get("format") if isinstance(text, dict) else None)
    if call.offers_tools or form not in (None, {"type": "text"}):
        return None
    if call.operation == "responses":
        response = _response(fields.get("model"))
        return _stream(_events(response), is_named=True) if fields.get("stream") else _whole(response)
    if call.operation == "completions" and "messages" in fields:
        completion = _completion(fields.get("model"))
        return as_stream(completion, call) if fields.get("stream") else _whole(completion)
    return None


def as_stream(completion: Data, call: Call) -> Reply | None:
    """Gives a whole chat completion as the stream that the call asks for."""
    choices = completion.get("choices")
    if not (isinstance(choices, list) and all(isinstance(each, dict) and "message" in each for each in choices)):
        return None
    head = {key: value for key, value in completion.items() if key != "usage"} | {"object": "chat.completion.chunk"}
    chunks = [head | {"choices": [part]} for choice in choices for part in _deltas(choice)]
    if isinstance(options := call.fields.get("stream_options"), dict) and options.get("include_usage"):
        chunks.append(head | {"choices": [], "usage": completion.get("usage")})
    return _stream(chunks, is_named=False)


def _deltas(choice: Data) -> Iterator[Data]:
    delta, rest = dict(choice["message"]), {key: value for key, value in choice.items() if key != "message"}
    if delta.get("tool_calls"):
        delta["tool_calls"] = [{"index": at, **each} for at, each in enumerate(delta["tool_calls"])]
    yield rest | {"delta": delta, "finish_reason": None}
    yield rest | {"delta": {}, "logprobs": None}


def _completion(model: object) -> Data:
    message = {"role": "assistant", "content": STUB_ANSWER, "refusal": None}
    return {
        "id": "chatcmpl-stub",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }


def _response(model: object) -> Data:
    part = {"type": "output_text", "text": STUB_ANSWER, "annotations": []}
    counts = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": "resp_stub",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": [
            {"id": "msg_stub", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
        ],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": counts | details,
    }


def _events(response: Data) -> Iterator[Data]:
    item = response["output"][0]
    part, place = item["content"][0], {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events = {
        "created": {"response": response | {"status": "in_progress", "output": [], "usage": None}},
        "output_item.added": {"output_index": 0, "item": item | {"status": "in_progress", "content": []}},
        "content_part.added": place | {"part": part | {"text": ""}},
        "output_text.delta": place | {"delta": part["text"], "logprobs": []},
        "output_text.done": place | {"text": part["text"], "logprobs": []},
        "content_part.done": place | {"part": part},
        "output_item.done": {"output_index": 0, "item": item},
        "completed": {"response": response},
    }
    for number, (name, event) in enumerate(events.items()):
        yield {"type": f"response.{name}", "sequence_number": number, **event}


def _whole(data: Data) -> Reply:
    return Reply.of(JSON, json.dumps(data).encode())


def _stream(events: Iterable[Data], is_named: bool) -> Reply:
    lines = [(f"event: {each['type']}\n" if is_named else "") + f"data: {json.dumps(each)}\n\n" for each in events]
    return Reply.of(STREAM, "".join([*lines, "" if is_named else "data: [DONE]\n\n"]).encode())
