"""Guesses which fields of a hit hold its id, document, text, score and page, by their names and values."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

# Each in order of preference, without case or separators. Documents begin with the names that outlive a rebuild.
_IDS = "chunkid id segmentid nodeid passageid sourceid uuid key"
_DOCUMENTS = (
    "documentid docid documentname docname sourcefile filename filepath source sourceurl url uri path "
    "document doc file title name slug fileid"
)
_TEXTS = "text content pagecontent chunktext chunk passage snippet excerpt blurb body document"
_SCORES = "score relevancescore rerankscore rerankerscore searchscore similarity similarityscore relevance distance"
_PAGES = "pagenumber pageno pagenum page"
_GENERATED = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{24,}", re.IGNORECASE)
_LONGEST_NAME = 300
MOST_KEYS = 100
_DEPTH = 3


def member(key: str | int) -> str:
    """Returns the JSONPath step to a key or an index."""
    is_plain = isinstance(key, str) and key.isascii() and key.isidentifier()
    return f".{key}" if is_plain else f"[{json.dumps(key, ensure_ascii=False)}]"


def guess_fields(items: list[Any]) -> dict[str, str]:
    """Paths by setting. Empty where nothing names the items, or they are a conversation's messages."""
    if all(map(_is_name, items)):
        return {} if any(str(item).endswith((".", "?")) for item in items) else {"id": "$"}
    if any(isinstance(item, dict) and "role" in item for item in items):
        return {}
    columns, keys = _columns(items)

    def matching(names: str, fits: Callable[[Any], bool]) -> list[str]:
        named = (path for name in names.split() for path in columns if keys[path] == name)
        return [path for path in named if all(map(fits, columns[path]))]

    texts = matching(_TEXTS, lambda value: isinstance(value, str))
    texts = [path for path in texts if keys[path] != "document" or all(" " in value for value in columns[path])]
    documents = [path for path in matching(_DOCUMENTS, _is_name) if path not in texts[:1]]
    # A field that never varies may be a constant, such as "source": "upload", which every label would match.
    documents.sort(key=lambda path: (looks_generated(str(columns[path][0])), len(set(columns[path])) == 1))
    ids = [path for path in matching(_IDS, _is_name) if len(set(columns[path])) > 1 or len(items) == 1] or documents
    scores = matching(_SCORES, lambda value: type(value) in (int, float))
    pages = matching(_PAGES, lambda value: type(value) is int)
    found = {"id": ids, "document": documents, "text": texts, "score": scores, "page": pages}
    return {name: paths[0] for name, paths in found.items() if paths} if ids else {}


def _columns(items: list[Any]) -> tuple[dict[str, list[Any]], dict[str, str]]:
    """Gives the values and the plain name of each path that all the items have, shortest first."""
    leaves = [{path: (key, value) for path, key, value in _leaves(item, "$", "", _DEPTH)} for item in items]
    shared = sorted((path for path in leaves[0] if all(path in each for each in leaves)), key=len)
    keys = {path: re.sub("[^a-z]", "", leaves[0][path][0].lower()).removesuffix("s") for path in shared}
    return {path: [each[path][1] for each in leaves] for path in shared}, keys


def looks_generated(name: str) -> bool:
    return _GENERATED.search(name) is not None


def _is_name(value: Any) -> bool:
    return type(value) is int or (isinstance(value, str) and 0 < len(value.strip()) <= _LONGEST_NAME)


def _leaves(value: Any, path: str, key: str, depth: int) -> Iterator[tuple[str, str, Any]]:
    if not isinstance(value, dict | list):
        yield path, key, value
    elif isinstance(value, dict) and depth:
        for name, inner in islice(value.items(), MOST_KEYS):
            yield from _leaves(inner, path + member(name), name, depth - 1)
    elif path == "$" and len(value) == 2:
        # LangChain pairs each document with its score.
        for place, inner in enumerate(value):
            yield from _leaves(inner, path + member(place), "score", depth)
