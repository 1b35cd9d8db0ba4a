"""Brings the hits of every framework into one shape, from which `capture.id` and its fellows select."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from recallwright.capture.spans.attributes import follow, unpacked

Item = dict[str, Any]
_WRAPPERS = ("document", "node", "kwargs")
_VECTORS = ("embedding", "sparse_embedding", "vector")
_PLACES = {
    "id": ("id", "id_", "chunk_id", "metadata.chunk_id", "metadata.id"),
    "document": (
        "document",
        "documentId",
        "document_id",
        "source",
        "metadata.source",
        "metadata.file_name",
        "metadata.file_path",
        "metadata.url",
        "metadata.doc_uri",
        "metadata.document_id",
        "metadata.doc_id",
    ),
    "text": ("text", "content", "page_content", "pageContent"),
    "score": ("score", "metadata.relevance_score", "metadata.score"),
    "page": ("page", "metadata.page", "metadata.page_label", "metadata.page_number", "metadata.loc.pageNumber"),
}


def as_item(value: Any, pattern: str | None) -> Item | None:
    """Gives a hit with `id`, `document`, `text`, `score`, `page` and its own keys, or None for what is no hit."""
    value = unpacked(value)
    if isinstance(value, str) and pattern:
        value = match.groupdict() if (match := re.search(pattern, value)) else None
    elif isinstance(value, str | int):
        value = {"id": value}
    if not isinstance(value, dict):
        return None
    wrapper = next((key for key in _WRAPPERS if isinstance(value.get(key), dict)), None)
    item = {key: each for key, each in value.items() if key != wrapper} | (value[wrapper] if wrapper else {})
    item = {key: each for key, each in item.items() if key not in _VECTORS}
    item["metadata"] = unpacked(item.get("metadata")) or {}
    for field, places in _PLACES.items():
        found = (follow(item, place.split(".")) for place in places)
        item[field] = next((each for each in found if isinstance(each, str | int | float) and each != ""), None)
    return item | {"id": _id_of(item)}


def _id_of(item: Item) -> Any:
    if item["id"] is None and isinstance(item["text"], str):
        digest = sha256(item["text"].encode(errors="replace")).hexdigest()[:12]
        return f"{item['document']}#{digest}" if item["document"] else digest
    return item["document"] if item["id"] is None else item["id"]


def by_id(items: Iterable[Item]) -> dict[Any, Item]:
    """Gathers what any span says of each hit, apart from its score, which belongs to one list."""
    known: dict[Any, Item] = {}
    for item in items:
        known[item["id"]] = _stated(item) | known.get(item["id"], {}) | {"score": None}
    return known


def completed(items: list[Item], known: dict[Any, Item]) -> list[Item]:
    """Fills in what a span leaves out of its hits. A reranker's often has only their ids."""
    return [item | known.get(item["id"], {}) | _stated(item) for item in items]


def with_passage(item: Item, passage: str) -> Item:
    """Gives a hit the text that went to the model. LlamaIndex puts `key: value` lines of metadata above it."""
    metadata = item["metadata"] if isinstance(item["metadata"], dict) else {}
    line = "|".join(re.escape(f"{key}: {value}") for key, value in metadata.items()) or r"\w+: .*"
    header = re.match(rf"(?:(?:{line})\n)+\n", passage)
    if header and not metadata:
        item = as_item(item | {"metadata": dict(re.findall(r"(\w+): (.*)", header[0]))}, None) or item
    text = passage[header.end() :] if header else passage
    return item if text.strip() == str(item["text"]).strip() else item | {"text": text}


def _stated(item: Item) -> Item:
    return {key: value for key, value in item.items() if value not in (None, {})}
