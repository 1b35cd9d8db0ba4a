"""Reads labels and their grades from the lists and objects in which other tools keep them."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from recallwright.core.labels import Target
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import fold
from recallwright.goldsets.formats.printed import read_printed

PAGE = "pagenumber pagenumbers pagenum pageno pages evidencepagenum"
# Of several keys for one part, the first in this order is read.
_KEYS = {
    "document": "document docuri docname documentname sourcefile filename filepath file source url uri path",
    "name": "docid documentid corpusid chunkid nodeid id name title",
    "text": "quote passage evidencetext snippet excerpt text content pagecontent fact",
    "page": f"page {PAGE}",
    "grade": "grade rating gain relevance relevant isrelevant score",
}
_OWN_KEYS = {*Target.model_fields, "anyOf"}
_LONGEST_QUOTE = 200
_HOP = re.compile(r"<\d+-hop>\s*")
UNRATED = object()
"""Stands for a grade that has a place and was left blank."""


class Judgement(NamedTuple):
    label: Any
    """The label is spelt as in a gold set file."""
    grade: Any = None


def judgements_in(items: list[Any]) -> Iterator[Judgement]:
    """Reads names, objects, lists of equivalent names, and maps between names and grades."""
    for item in items:
        if isinstance(item, list):
            if len({isinstance(each, str) for each in item}) > 1:
                raise ValueError("has a list that mixes names with other values. Keep the names alone")
            options = [each.label for each in judgements_in(item)]
            yield from [Judgement({"anyOf": options})] if len(options) > 1 else map(Judgement, options)
        elif isinstance(item, dict) and not (item.keys() <= _OWN_KEYS and isinstance(item.get("page") or 0, int)):
            yield from _from_object(item)
        elif item is not None and item != {}:
            yield Judgement(item)


def texts_in(value: Any) -> list[Any]:
    """Reads a cell of quotes or passages, which has one text or a list of them."""
    items = cells.listed(read_printed(value) if isinstance(value, str) else value)
    if isinstance(value, str) and not all(isinstance(item, str | dict) for item in items):
        items = [value]
    texts = (_parts(item).get("text", item) if isinstance(item, dict) else item for item in items)
    filled = (text for text in texts if not cells.is_nothing(str(text)) and str(text).strip("-=_*# \n"))
    # Ragas numbers the passages of a question that needs several.
    return [_HOP.sub("", text) if isinstance(text, str) else text for text in filled]


def pages_in(value: Any) -> list[int]:
    """Reads `3`, `p. 3` and `3, 4`."""
    if cells.is_nothing(text := str(value)):
        return []
    numbers = re.sub(r"(?i)^(pages?|pp?\.?)|[\[\]']|\.0\b", "", text).replace(",", " ").replace(";", " ").split()
    if not all(number.isdecimal() for number in numbers):
        raise ValueError("is not a page number. Write it as 3 or as 3; 4, or pass --columns ignore=HEADER")
    return list(map(int, numbers))


def _parts(item: dict[Any, Any]) -> dict[str, Any]:
    metadata = item.get("metadata")
    given = {fold(str(key)): value for key, value in ((metadata if isinstance(metadata, dict) else {}) | item).items()}
    if isinstance(score := given.get("score"), float) and not score.is_integer():
        del given["score"]
    parts: dict[str, Any] = {}
    for part, keys in _KEYS.items():
        present = [given[key] for key in keys.split() if key in given]
        if filled := [value for value in present if value not in (None, "")]:
            parts[part] = filled[0]
        elif present and part == "grade":
            parts[part] = UNRATED
    return parts


def _from_object(item: dict[Any, Any]) -> Iterator[Judgement]:
    parts = _parts(item)
    if not parts.keys() & {"document", "name", "text"}:
        yield from _from_map(item)
        return
    known = " ".join(_KEYS.values()).split()
    for key in map(str, item):
        if fold(key) not in known and (close := get_close_matches(key, _OWN_KEYS - item.keys(), 1, 0.8)):
            raise ValueError(f"has the key {key}. Did you mean {close[0]}?")
    name, text, grade = parts.get("document", parts.get("name")), parts.get("text"), parts.get("grade")
    if text is not None:
        # A text says more than a page or a chunk's id, and says it however pages are counted or chunks are cut.
        named = {fold(str(key)) for key in item}
        document = parts.get("document", name if named & {"docid", "documentid", "corpusid", "title"} else None)
        is_passage = "quote" not in named and ("passage" in named or len(str(text)) > _LONGEST_QUOTE)
        where = {} if document is None else {"document": document}
        yield Judgement(where | {"passage" if is_passage else "quote": text}, grade)
    elif pages := pages_in(parts.get("page")):
        yield from (Judgement({"document": name, "page": page}, grade) for page in pages)
    else:
        yield Judgement(name, grade)


def _from_map(item: dict[Any, Any]) -> Iterator[Judgement]:
    """Reads `{"faq": 2}`, `{"faq": {"gain": 2}}` and `{"2": ["faq"]}`."""
    for key, value in item.items():
        grade = _parts(value).get("grade", "") if isinstance(value, dict) else UNRATED if value is None else value
        if isinstance(value, list) and cells.number_in(str(key)) is not None:
            yield from (Judgement(name, key) for name in value)
        elif grade is UNRATED or isinstance(grade, bool) or cells.number_in(str(grade)) is not None:
            yield Judgement(key, grade)
        else:
            raise ValueError("is an object that names no document. Name the key with --columns FIELD=HEADER.KEY")
