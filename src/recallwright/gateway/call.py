"""One request from the app to a model's API, in OpenAI's format or one like it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from recallwright.capture.framing import parse, strings_in

_MODEL_PATHS = ("completions", "responses", "embeddings", "embed", "rerank", "reranking", "moderations", "score")
_PROMPT_KEYS = ("system", "instructions", "messages", "input", "prompt")
NOT_TEXT = {"role", "type", "id", "tool_call_id", "call_id", "arguments", "image_url", "input_audio", "file_data"}
_STATE_UPSTREAM = ("conversation", "background", "data_sources", "web_search_options", "mcp_servers")
_CHOOSES_MODEL = re.compile(r"(?!x-stainless).*(model|deployment|beta|version)")
_CREDENTIAL = re.compile(r"authorization|.*api-?key")
# Local servers take any key, such as "x", which most replies would hold by chance.
_SHORTEST_KEY = 12


@dataclass(frozen=True, eq=False)
class Call:
    method: str
    path: str
    """This is what follows /v1, still percent-encoded."""
    query: str
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def fields(self) -> dict[str, Any]:
        is_json = self.method == "POST" and self.body.lstrip().startswith(b"{")
        parsed = parse(self.body.decode(errors="surrogateescape")) if is_json else None
        return parsed if isinstance(parsed, dict) else {}

    @property
    def operation(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def is_for_model(self) -> bool:
        """Says whether a model answers it. Other paths, such as a vector store's search, are only passed on."""
        return bool(self.fields) and (self.operation in _MODEL_PATHS or self.is_prompt)

    @property
    def is_prompt(self) -> bool:
        is_chat = self.operation == "messages" and "messages" in self.fields
        return is_chat or (bool(self.fields) and self.operation in ("completions", "responses"))

    @property
    def offers_tools(self) -> bool:
        return bool(self.fields.get("tools") or self.fields.get("functions"))

    @property
    def is_repeatable(self) -> bool:
        """Says whether the request holds all that its reply depends on. A search that runs upstream must always run."""
        tools = self.fields.get("tools")
        kinds = [each.get("type") for each in tools if isinstance(each, dict)] if isinstance(tools, list) else []
        has_hosted_tool = any(kind not in ("function", "custom", None) for kind in kinds)
        has_stored_prompt = isinstance(self.fields.get("prompt"), dict)
        has_state = any(self.fields.get(key) not in (None, False) for key in _STATE_UPSTREAM)
        return self.is_for_model and not (has_hosted_tool or has_stored_prompt or has_state)

    @cached_property
    def texts(self) -> list[str]:
        """Lists the texts that the model is given, in their order."""
        return [text for key in (*_PROMPT_KEYS, "query") for text in strings_in(self.fields.get(key), NOT_TEXT)]

    def matches(self, pattern: str | None) -> bool:
        return pattern is not None and re.search(pattern, "\n".join(self.texts)) is not None

    @property
    def trace(self) -> str | None:
        parts = self.headers.get("traceparent", "").split("-")
        return parts[1] if len(parts) > 1 else None

    @property
    def credentials(self) -> list[bytes]:
        values = (value.rpartition(" ")[2] for name, value in self.headers.items() if _CREDENTIAL.fullmatch(name))
        return [value.encode("latin-1") for value in values if len(value) >= _SHORTEST_KEY]

    def digest(self, upstream: str, fields: Mapping[str, Any] | None = None) -> bytes:
        """Names the request, or the same one with other fields. It is the same whoever pays for it."""
        headers = sorted((name, value) for name, value in self.headers.items() if _CHOOSES_MODEL.match(name))
        named = sorted((self.fields if fields is None else fields).items())
        return sha256(json.dumps([upstream.rstrip("/"), self.path, self.query, headers, named]).encode()).digest()
