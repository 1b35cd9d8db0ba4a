"""Turns rows, as any store gives them, into chunks and documents by a field mapping."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from pydantic.alias_generators import to_camel

from recallwright.config.audit import ChunkFields, DocumentFields
from recallwright.core.documents import Chunk, SourceDocument
from recallwright.core.errors import RecallwrightError
from recallwright.core.models import as_id
from recallwright.core.wording import join_first
from recallwright.stores.layouts import Layout, recognise

Row = Mapping[str, Any]
Rows = Iterable[tuple[int, Row]]
"""Holds each row with its line or row number."""
ChooseColumns = Callable[[Collection[str]], list[str]]
_Route = tuple[str, str, list[str]]
"""Holds a field, a column, and the steps into that column's JSON."""

_ALSO_CALLED = {"vector": "embedding", "document": "documentId"}


def _fold(name: str) -> str:
    """sourceHash, source_hash and SOURCEHASH are one name: databases change the case of what they are given."""
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")


class FieldMap:
    def __init__(
        self, fields: ChunkFields | DocumentFields, place: str, setting: str, extra: Iterable[str] = (), store: str = ""
    ) -> None:
        """`store` is the kind of store, in which a framework's layout may be recognised."""
        self._place, self._setting, self._store = place, setting, store
        self._names: dict[str, str] = {field: name for field, name in fields if name}
        self._chosen = fields.model_fields_set & self._names.keys()
        self._extra = {f"+{name}": name for name in extra}
        self._names |= self._extra
        self._routes = lru_cache(maxsize=256)(self._find_routes)

    def columns(self, available: Collection[str]) -> list[str]:
        """Returns the columns that are worth reading, with those by which each row's layout is recognised."""
        layout, routes = self._routes(tuple(available))
        self._require({"id"} | self._chosen, {field for field, _, _ in routes}, available)
        return list(dict.fromkeys([*(column for _, column, _ in routes), *(layout.signs if layout else ())]))

    def fits(self, available: Collection[str]) -> bool:
        """Says whether rows with these columns are meant: they have an id and a text, or the config names columns."""
        return bool(self._chosen) or {"id", "text"} <= {field for field, _, _ in self._routes(tuple(available))[1]}

    def chunks(self, rows: Rows) -> Iterator[Chunk]:
        for values in self._values(rows):
            extra = {name: values.pop(field, None) for field, name in self._extra.items()} if self._extra else None
            yield Chunk(**values, extra=extra)

    def documents(self, rows: Rows) -> Iterator[SourceDocument]:
        return (SourceDocument(**values) for values in self._values(rows))

    def _find_routes(self, keys: tuple[str, ...]) -> tuple[Layout | None, list[_Route]]:
        """Finds where each field may be in a row with these keys. Of a field's routes, the first with a value wins."""
        known, layout = {_fold(key): key for key in keys}, recognise(self._store, keys)
        routes: list[_Route] = []
        for field in self._names:
            for name in self._names_of(field, layout):
                first, *steps = name.split(".")
                if column := name if name in keys else known.get(_fold(name)):
                    routes.append((field, column, []))
                elif steps and _fold(first) in known:
                    routes.append((field, known[_fold(first)], steps))
        return layout, routes

    def _names_of(self, field: str, layout: Layout | None) -> list[str]:
        name = self._names[field]
        if field in self._chosen:
            return [name]
        names = layout.names_of(field, name) if layout else [name]
        # LlamaIndex has a document_id of its own, which is random.
        return names if layout and field == "document" else [*names, *filter(None, [_ALSO_CALLED.get(field)])]

    def _values(self, rows: Rows) -> Iterator[dict[str, Any]]:
        seen: set[str] = set()
        row: Row = {}
        for number, row in rows:
            layout, routes = self._routes(tuple(row))
            values: dict[str, Any] = {"layout": layout.framework} if layout else {}
            for field, column, steps in routes:
                if field in values:
                    continue
                try:
                    value = _descend(row[column], steps) if steps else row[column]
                    if value is not None and (value := _READERS.get(field, _as_is)(value)) is not None:
                        values[field] = value
                except (ValueError, RecursionError) as error:
                    raise RecallwrightError(
                        f"{self._place}, row {number}: {self._names[field]} {error}. "
                        f"Correct it, or set {self._setting}.fields."
                    ) from None
            if "id" not in values:
                self._require({"id"}, set(), row, f", row {number}")
            seen.update(values)
            yield values
        if row:
            self._require(self._chosen, seen, row)

    def _require(self, wanted: set[str], found: set[str], available: Collection[str], where: str = "") -> None:
        for field in sorted(wanted - found):
            raise RecallwrightError(
                f"{self._place}{where} has no value for {self._names[field]}. Set "
                f"{self._setting}.fields.{to_camel(field)} "
                f"to the name that holds it. There are: {join_first(list(available), 20) or 'none'}."
            )


def _descend(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = (value if isinstance(value, dict) else _as_object(value)).get(step)
    return value


def _as_object(value: Any) -> Row:
    try:
        parsed = json.loads(value) if isinstance(value, str | bytes) else None
    except ValueError:
        raise ValueError("cannot be reached, as what should hold it is not JSON") from None
    return parsed if isinstance(parsed, dict) else {}


def _name(value: Any) -> str | None:
    if isinstance(value, str):
        return value.strip() or None
    return str(value) if isinstance(value, UUID | Decimal) else as_id(value)


def _as_is(value: Any) -> Any:
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return value


def _hash(value: Any) -> str | None:
    return value.hex() if isinstance(value, bytes) else str(value).strip() or None


def _page(value: Any) -> int | None:
    """A page that is not a number, such as the "iv" of a preface, is one that no label can name."""
    return int(text) if (text := str(value).removesuffix(".0")).isdecimal() and len(text) < 10 else None


_READERS: dict[str, Callable[[Any], Any]] = {
    "id": _name,
    "document": _name,
    "text": _text,
    "source_hash": _hash,
    "hash": _hash,
    "embedding_model": _name,
    "page": _page,
    "title": str,
}
