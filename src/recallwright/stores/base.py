"""Opens the configured store, and reads it as chunks or as source documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Protocol, TypeVar, runtime_checkable

from recallwright.config.audit import IndexStore, SourceStore
from recallwright.config.loading import Config
from recallwright.core.documents import Chunk, SourceDocument
from recallwright.core.errors import RecallwrightError
from recallwright.core.secrets import Secrets
from recallwright.core.wording import encodable
from recallwright.files.json_lines import read_json_lines
from recallwright.files.reading import display_path
from recallwright.stores.chroma import ChromaStore
from recallwright.stores.distances import distance_named
from recallwright.stores.fields import ChooseColumns, FieldMap, Row, Rows
from recallwright.stores.folder import read_file, read_folder
from recallwright.stores.lancedb import LanceStore
from recallwright.stores.location import Location
from recallwright.stores.postgres import PostgresStore
from recallwright.stores.qdrant import QdrantStore
from recallwright.stores.records import records_of
from recallwright.stores.sql import SqliteStore

T = TypeVar("T")
_SQLITE = (".sqlite", ".sqlite3", ".db")
# These files show whose folder it is. Given any other folder, a client would start an empty store in it.
_FOLDER_SIGNS = {"chroma": "chroma.sqlite3", "qdrant": "meta.json", "lancedb": "*.lance"}


class Store(Protocol):
    """Reads an index or a source, and never writes to it. A new kind needs a class and a line in STORES."""

    def rows(self, choose: ChooseColumns) -> Rows:
        """Yields every row. A store that knows its columns passes them to `choose`, and reads only those chosen."""


@runtime_checkable
class VectorStore(Store, Protocol):
    """Reads an index that is itself searched by vector."""

    def distance(self) -> str | None:
        """Returns the store's own name for the distance that it searches by, or None where it fixes none."""


@dataclass(frozen=True)
class StoreReader(Generic[T]):
    """Reads its store from the start each time it is iterated."""

    read: Callable[[], Iterable[T]]
    secrets: Secrets

    def __iter__(self) -> Iterator[T]:
        with _masked(self.secrets):
            yield from self.read()


@contextmanager
def _masked(secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except RecallwrightError as error:
        raise RecallwrightError(secrets.mask(str(error))) from None


def index_reader(store: IndexStore, config: Config | None, extra: Iterable[str] = ()) -> StoreReader[Chunk]:
    at = Location(store, config, config.secrets if config else Secrets())

    def read() -> Iterator[Chunk]:
        kind = _kind_of(at)
        fields = FieldMap(store.fields, at.place, at.setting, extra, kind)
        return fields.chunks(STORES[kind](at).rows(fields.columns))

    return StoreReader(read, at.secrets)


def index_distance(store: IndexStore, config: Config | None) -> str | None:
    """Returns the distance that the index searches by, such as cosine, dot or l2, where the store fixes one."""
    at = Location(store, config, config.secrets if config else Secrets())
    with _masked(at.secrets):
        opened = STORES[_kind_of(at)](at)
        name = opened.distance() if isinstance(opened, VectorStore) else None
    return name and distance_named(name)


def has_one_length(store: IndexStore, config: Config | None) -> bool:
    """Says whether the store refuses a vector of another length than the others."""
    at = Location(store, config, config.secrets if config else Secrets())
    with _masked(at.secrets):
        opened = STORES[_kind_of(at)](at)
        return opened.fixes_length() if isinstance(opened, PostgresStore) else isinstance(opened, VectorStore)


def describe_store(store: IndexStore | SourceStore) -> str:
    """Names the store for a report, without the credentials in its URL."""
    server = re.match(r"\s*([\w+]+://)(?:.*@)?([^?#\s]*)", store.url or "")
    place = display_path(store.path) if store.path else "".join(server.groups()) if server else store.reader
    kind, collection = (store.store, store.collection) if isinstance(store, IndexStore) else (None, None)
    parts = [kind, place, store.table and f"table {store.table}", collection and f"collection {collection}"]
    return ", ".join(filter(None, parts)) or "PostgreSQL"


class SourceReader:
    """Reads the source documents from the start each time it is iterated."""

    def __init__(self, at: Location, store: SourceStore, algorithm: str) -> None:
        self.store = store
        self.skipped: dict[str, str] = {}
        """Holds each file that was met and not read, with the reason."""
        self._at, self._algorithm = at, algorithm

    def __iter__(self) -> Iterator[SourceDocument]:
        prefix = self.store.prefix
        with _masked(self._at.secrets):
            for document in self._read():
                if document.unread:
                    self.skipped[document.path or document.id] = document.unread
                yield replace(document, id=prefix + document.id, path=document.path and prefix + document.path)

    def skipped_lines(self) -> list[str]:
        """Names every skipped file, in one line for each reason."""
        names: dict[str, list[str]] = {}
        for name, reason in sorted(self.skipped.items()):
            names.setdefault(reason, []).append(name)
        return [encodable(f"Skipped {', '.join(files)}. {reason}") for reason, files in names.items()]

    def _read(self) -> Iterable[SourceDocument]:
        at, store, path = self._at, self.store, self.store.path
        if path and path.is_dir():
            return read_folder(path, store, self._algorithm, self.skipped)
        kind, fields = _kind_of(at), FieldMap(store.fields, at.place, at.setting)
        if not path or kind == "sqlite" or store.table or store.query:
            return fields.documents(STORES[kind](at).rows(fields.columns))
        rows = records_of(path, fields)
        return [read_file(path.parent, Path(path.name), self._algorithm)] if rows is None else fields.documents(rows)


def source_reader(store: SourceStore, config: Config | None = None, algorithm: str = "sha256") -> SourceReader:
    return SourceReader(Location(store, config, config.secrets if config else Secrets()), store, algorithm)


def _kind_of(at: Location) -> str:
    path, named = at.settings.path, at.settings.store if isinstance(at.settings, IndexStore) else None
    if path is None:
        return named or ("reader" if at.settings.reader else "postgres")
    _check_exists(path, at.setting)
    if not (named or path.is_dir()):
        return "sqlite" if path.suffix.lower() in _SQLITE else "jsonl"
    signs = {named: _FOLDER_SIGNS[named]} if named else _FOLDER_SIGNS
    for kind, sign in signs.items():
        if any(path.glob(sign)):
            return kind
    raise RecallwrightError(
        f"{at.place} is not a folder of {' or '.join(signs)}: it has no {' or '.join(signs.values())}. "
        "Name the folder that the app gives its client, or a file of JSON Lines or SQLite."
    )


def _check_exists(path: Path, setting: str) -> None:
    if path.exists():
        return
    # Not quoted, as it may hold a password.
    if re.search(r"\w\w:/", path.as_posix()):
        raise RecallwrightError(f"A URL was given where a file belongs. Put it in the config, as {setting}.url.")
    raise RecallwrightError(f"{display_path(path)} does not exist. Check the path, or build or export it first.")


@dataclass(frozen=True)
class JsonLinesStore:
    at: Location

    def rows(self, choose: ChooseColumns) -> Rows:
        store = self.at.settings
        assert store.path
        if store.table or store.query:
            raise RecallwrightError(
                f"{self.at.setting} has a table or query, but {display_path(store.path)} does not end in "
                f"{', '.join(_SQLITE)}. Rename the file or, for JSON Lines, remove that setting."
            )
        return read_json_lines(store.path)


@dataclass(frozen=True)
class OwnStore:
    """Reads whatever the user's `reader` function yields."""

    at: Location

    def rows(self, choose: ChooseColumns) -> Rows:
        store, setting = self.at.settings, f"{self.at.setting}.reader"
        assert self.at.config and store.reader
        read = self.at.config.resolve(store.reader, setting)
        kind = Chunk if isinstance(store, IndexStore) else SourceDocument
        try:
            for number, item in enumerate(read(), 1):
                if not isinstance(item, kind | Mapping):
                    raise TypeError(f"item {number} is a {type(item).__name__}, not a {kind.__name__} or a dict")
                yield number, _as_row(item, store)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise RecallwrightError(f"{setting} {store.reader} failed ({cause}). Correct it.") from None


def _as_row(item: Chunk | SourceDocument | Row, store: IndexStore | SourceStore) -> Row:
    """Users' objects take the same way as any row, so that their ids are checked and 7 equals "7"."""
    return item if isinstance(item, Mapping) else {name: getattr(item, field) for field, name in store.fields if name}


STORES: dict[str, Callable[[Location], Store]] = {
    "jsonl": JsonLinesStore,
    "sqlite": SqliteStore,
    "postgres": PostgresStore,
    "reader": OwnStore,
    "chroma": ChromaStore,
    "qdrant": QdrantStore,
    "lancedb": LanceStore,
}
