"""Reads a collection of Chroma, from a folder or a server."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from recallwright.core.errors import RecallwrightError
from recallwright.core.extras import needing_extra
from recallwright.stores.clients import WAIT_SECONDS, collection_among, explained, private_copy, server_url, settings_of
from recallwright.stores.fields import ChooseColumns, Rows
from recallwright.stores.location import Location

_PAGE_ROWS = 2000
# Chroma Cloud refuses to give more at once.
_SERVER_PAGE_ROWS = 300
# The vectors are in folders that are named by a UUID.
_FILES = ("chroma.sqlite3*", "????????-????-????-????-????????????/*")


def _quiet_settings() -> Any:
    from chromadb.config import Settings

    # The `.env` of the current folder belongs to the app, and may name another server.
    return Settings(_env_file=None, anonymized_telemetry=False, chroma_otel_granularity="none")


def open_folder(path: str) -> Any:
    """Opens a folder with Chroma's embedded client, with telemetry off."""
    import chromadb

    settings = _quiet_settings()
    settings.chroma_api_impl = "chromadb.api.rust.RustBindingsAPI"
    return chromadb.PersistentClient(path, settings)


@dataclass(frozen=True)
class ChromaStore:
    at: Location

    def rows(self, choose: ChooseColumns) -> Rows:
        with_vectors = settings_of(self.at).fields.vector is not None
        include = ["documents", "metadatas", *["embeddings"] * with_vectors]
        limit = _PAGE_ROWS if self.at.settings.path else _SERVER_PAGE_ROWS
        with self._collection() as collection:
            expected, number = collection.count(), 0
            while number < expected and (page := collection.get(limit=limit, offset=number, include=include))["ids"]:
                vectors = page["embeddings"] if with_vectors else [None] * len(page["ids"])
                columns = zip(page["ids"], page["documents"], page["metadatas"], vectors, strict=True)
                for name, text, metadata, vector in columns:
                    number += 1
                    # Chroma gives the keys in another order each time, and the field map is kept per order.
                    row = dict(sorted(metadata.items())) if metadata else {}
                    row.update(
                        id=name, text=row.get("text") if text is None else text, vector=vector, metadata=metadata
                    )
                    yield number, row
            # Pages are counted from the start, so a deletion in between makes them skip a chunk.
            if not number == expected == collection.count():
                raise RecallwrightError(
                    f"{self.at.place} had {expected:,} chunks, gave {number:,} and now has {collection.count():,}. "
                    "Try again when nothing is writing to it."
                )

    def distance(self) -> str | None:
        with self._collection() as collection:
            indexes = (collection.configuration_json.get(kind) or {} for kind in ("hnsw", "spann"))
            return next((str(index["space"]) for index in indexes if index.get("space")), None)

    @contextmanager
    def _collection(self) -> Iterator[Any]:
        with needing_extra("chroma"):
            import chromadb  # noqa: F401

        path = self.at.settings.path
        with explained(self.at, "Chroma"), ExitStack() as stack:
            client = open_folder(stack.enter_context(private_copy(path, *_FILES))) if path else self._connect()
            stack.enter_context(closing(client))
            name = collection_among([each.name for each in client.list_collections()], self.at)
            yield client.get_collection(name, embedding_function=None)

    def _connect(self) -> Any:
        import chromadb
        import httpx

        url, key = server_url(self.at, "http", "https"), settings_of(self.at).api_key
        address = url._replace(query="", fragment="").geturl().rstrip("/")
        headers = {"x-chroma-token": key} if key else {}
        place = {name: value for name, value in parse_qsl(url.query) if name in ("tenant", "database")}
        # Chroma's client has no setting for a timeout, and would wait for ever on a server that never answers.
        httpx.get(f"{address}/api/v2/heartbeat", headers=headers, timeout=WAIT_SECONDS).raise_for_status()
        client = chromadb.HttpClient(address, headers=headers, settings=_quiet_settings(), **place)
        client._server._session.timeout = WAIT_SECONDS
        return client
