"""Reads labels and their grades from the lists and objects in which other tools keep them."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from math import isnan
from typing import Any, NamedTuple

from recallwright.core.labels import Target
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.headers import fold
from recallwright.goldsets.formats.printed import listed, unpacked

PAGE = "page pagenumber pagenumbers pagenum pageno pages evidencepagenum"
# Of several keys for one part, the first in this order is read.
_KEYS = {
    "document": "document docuri docname documentname sourcefile filename filepath file source url uri path",
    "name": "docid documentid corpusid chunkid nodeid id name title",
    "text": "quote passage evidencetext snippet excerpt text content pagecontent fact",
    "page": PAGE,
    "grade": "grade rating gain relevance relevant isrelevant score",
}
_OWN_KEYS = {*Target.model_fields, "anyOf"}
_LONGEST_QUOTE = 200
_HOP = re.compile(r"<\d+-hop>\s*")


class Judgement(NamedTuple):
    label: Any
    """The label is spelt as in a gold set file."""
    grades: list[Any] | None = None
    """Holds a grade from each judge. It is empty where all left it blank, and None where the file has no grades."""


def filled(value: Any) -> list[Any]:
    return [each for each in listed(value) if each not in (None, "")]


def judgements_in(value: Any) -> Iterator[Judgement]:
    """Reads names, objects, lists of equivalent names, and maps between names and grades."""
    for item in listed(value):
        if isinstance(item, list):
            if len({isinstance(each, str) for each in item}) > 1:
                raise ValueError("has a list that mixes names with other values. Keep the names alone")
            options = [each.label for each in judgements_in(item)]
            yield from [Judgement({"anyOf": options})] if len(options) > 1 else map(Judgement, options)
        elif isinstance(item, dict) and not (item.keys() <= _OWN_KEYS and isinstance(item.get("page") or 0, int)):
            parts = _parts(item)
            yield from _from_object(item, parts) if parts.keys() & {"document", "name", "text"} else _from_map(item)
        elif isinstance(item, float) and abs(item) >= 2**53:
            raise ValueError("lost digits when it was stored as a floating-point number. Store ids as text")
        elif item is not None and item != {} and not (isinstance(item, float) and isnan(item)):
            yield Judgement(item)


def texts_in(value: Any) -> list[Any]:
    """Reads a cell of quotes or passages, which has one text or a list of them."""
    items = listed(unpacked(value))
    if isinstance(value, str) and not all(isinstance(item, str | dict) for item in items):
        items = [value]
    texts = (_parts(item).get("text", item) if isinstance(item, dict) else item for item in items)
    kept = (text for text in texts if not cells.is_nothing(str(text)) and str(text).strip("-=_*# \n"))
    # Ragas numbers the passages of a question that needs several.
    return [_HOP.sub("", text) if isinstance(text, str) else text for text in kept]


def pages_in(value: Any) -> list[int]:
    """Reads `3`, `p. 3` and `3, 4`."""
    if cells.is_nothing(text := str(value)):
        return []
    numbers = re.sub(r"(?i)^(pages?|pp?\.?)|[\[\]']|\.0\b", "", text).replace(",", " ").replace(";", " ").split()
    # 1,204 is one page or two, depending on who wrote it.
    if not all(number.isdecimal() for number in numbers) or re.search(r"(?<![\d,])\d[,\s]\d{3}$", text):
        raise ValueError("is not a page number. Write it as 3 or as 3; 4, or pass --columns ignore=HEADER")
    return list(map(int, numbers))


def _parts(item: dict[Any, Any]) -> dict[str, Any]:
    metadata = item.get("metadata")
    given = {fold(str(key)): value for key, value in ((metadata if isinstance(metadata, dict) else {}) | item).items()}
    if isinstance(score := given.get("score"), float) and not score.is_integer():
        del given["score"]
    found = {part: [given[key] for key in keys.split() if key in given] for part, keys in _KEYS.items()}
    parts = {part: filled(values)[0] for part, values in found.items() if filled(values)}
    return parts | {"grade": filled(parts.get("grade")) if found["grade"] else None}


def _from_object(item: dict[Any, Any], parts: dict[str, Any]) -> list[Judgement]:
    known = " ".join(_KEYS.values()).split()
    for key in map(str, item):
        if fold(key) not in known and (close := get_close_matches(key, _OWN_KEYS - item.keys(), 1, 0.8)):
            raise ValueError(f"has the key {key}. Did you mean {close[0]}?")
    name, text = parts.get("document", parts.get("name")), parts.get("text")
    if text is None:
        labels: list[Any] = [{"document": name, "page": page} for page in pages_in(parts.get("page"))]
        return [Judgement(label, parts["grade"]) for label in labels or [name]]
    # A text says more than a page or a chunk's id, and says it however pages are counted or chunks are cut.
    named = {fold(str(key)) for key in item}
    document = parts.get("document", name if named & {"docid", "documentid", "corpusid", "title"} else None)
    is_passage = "quote" not in named and ("passage" in named or len(str(text)) > _LONGEST_QUOTE)
    where = {} if document is None else {"document": document}
    return [Judgement(where | {"passage" if is_passage else "quote": text}, parts["grade"])]


def _from_map(item: dict[Any, Any]) -> Iterator[Judgement]:
    """Reads `{"faq": 2}`, `{"faq": {"gain": 2}}` and `{"2": ["faq"]}`."""
    for key, value in item.items():
        grades = _parts(value)["grade"] if isinstance(value, dict) else filled([value])
        if isinstance(value, list) and cells.number_in(str(key)) is not None:
            yield from (Judgement(name, [key]) for name in value)
        elif grades is not None and all(
            type(each) is bool or cells.number_in(str(each)) is not None for each in grades
        ):
            yield Judgement(key, grades)
        else:
            raise ValueError("is an object that names no document. Name the key with --columns FIELD=HEADER.KEY")
