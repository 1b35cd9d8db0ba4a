"""Streams a table or a query of PostgreSQL, read-only and from one snapshot."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from recallwright.config.audit import IndexStore
from recallwright.core.errors import RecallwrightError
from recallwright.stores.clients import collection_among
from recallwright.stores.fields import ChooseColumns, Rows
from recallwright.stores.location import Location
from recallwright.stores.postgres_url import postgres_url
from recallwright.stores.sql import WAIT_SECONDS, quoted_table, relation_of, select

_PAGE_ROWS = 2000
_LANGCHAIN_COLLECTIONS = "langchain_pg_collection"
# The tables of LlamaIndex, and of LangChain's PGVectorStore and PGVector, in every schema that may be read.
_FRAMEWORK_TABLES = """
    SELECT nspname, relname, pg_table_is_visible(pg_class.oid), attname FROM pg_class
    JOIN pg_namespace ON pg_namespace.oid = relnamespace JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND has_schema_privilege(relnamespace, 'USAGE')
    AND (attname IN ('langchain_id', 'cmetadata') AND relname <> 'langchain_pg_collection'
         OR attname = 'node_id' AND starts_with(relname, 'data_'))
"""
_VECTOR_LENGTHS = """
    SELECT atttypmod FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass(%s) AND typname IN ('vector', 'halfvec')
"""
# pgvector names its operator classes TYPE_DISTANCE_ops.
_DISTANCES = """
    SELECT DISTINCT split_part(opcname, '_', 2) FROM pg_index
    JOIN pg_opclass ON pg_opclass.oid = indclass[0] JOIN pg_am ON pg_am.oid = opcmethod
    WHERE indrelid = to_regclass(%s) AND indisvalid AND amname IN ('hnsw', 'ivfflat') ORDER BY 1
"""


@dataclass(frozen=True)
class _Part:
    """Names a table, and the one of LangChain's collections in it that is meant."""

    table: str
    collection_id: str | None = None

    @property
    def relation(self) -> str:
        return f"{self.table} WHERE collection_id = '{self.collection_id}'" if self.collection_id else self.table


@dataclass(frozen=True)
class PostgresStore:
    at: Location

    def rows(self, choose: ChooseColumns) -> Rows:
        with self._snapshot() as db:
            source = self._part(db).relation
            columns = choose(_columns_of(db, source))
            with db.cursor("pages") as pages:
                pages.itersize = _PAGE_ROWS
                for number, row in enumerate(pages.execute(select(columns, source)), 1):
                    yield number, dict(zip(columns, row, strict=True))

    def distance(self) -> str | None:
        """Returns the distance of the table's vector indexes. Without one, each search chooses its own."""
        if self.at.settings.query:
            return None
        with self._snapshot() as db:
            return " and ".join(name for (name,) in db.execute(_DISTANCES, [self._part(db).table])) or None

    def fixes_length(self) -> bool:
        """Says whether the vector columns are declared with their dimensions, as in `vector(384)`."""
        if self.at.settings.query:
            return False
        with self._snapshot() as db:
            return min((length for (length,) in db.execute(_VECTOR_LENGTHS, [self._part(db).table])), default=0) > 0

    def _part(self, db: Any) -> _Part:
        store, named = self.at.settings, relation_of(self.at)
        if not isinstance(store, IndexStore) or store.query:
            return _Part(named)
        if store.table:
            parts = _langchain_parts(db, store.table)
        elif store.collection or not _exists(db, named):
            parts = _framework_parts(db)
        else:
            parts = {}
        # A name needs its schema only where another schema has it too.
        alike = [part for name, part in parts.items() if name.partition(".")[2] == store.collection]
        if len(alike) == 1 and store.collection not in parts:
            return alike[0]
        return parts[collection_among(parts, self.at)] if parts or store.collection else _Part(named)

    @contextmanager
    def _snapshot(self) -> Iterator[Any]:
        setting = self.at.setting
        url = postgres_url(self.at.settings.url or "", f"{setting}.url", self.at.secrets)
        import psycopg

        try:
            with closing(psycopg.connect(url, connect_timeout=WAIT_SECONDS)) as db:
                db.read_only, db.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
                yield db
        except psycopg.Error as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise RecallwrightError(
                f"{setting} cannot be read from PostgreSQL: {cause}. Check {setting}.url, and its table or query."
            ) from None


def _exists(db: Any, table: str) -> bool:
    return db.execute("SELECT to_regclass(%s)", [table]).fetchone()[0] is not None


def _columns_of(db: Any, source: str) -> list[str]:
    # A named cursor lives on the server, and takes nothing but a single SELECT.
    with db.cursor("shape") as shape:
        shape.execute(f"SELECT * FROM {source} LIMIT 0")
        return [column.name for column in shape.description or ()]


def _framework_parts(db: Any) -> dict[str, _Part]:
    """Finds the collections by the names that their apps use. Outside the search path, the schema goes in front."""
    parts: dict[str, _Part] = {}
    for schema, table, is_visible, sign in db.execute(_FRAMEWORK_TABLES).fetchall():
        if sign == "cmetadata":
            found = _langchain_parts(db, f"{schema}.{table}")
        else:
            name = table.removeprefix("data_") if sign == "node_id" else table
            found = {name: _Part(quoted_table(f"{schema}.{table}"))}
        parts |= {(name if is_visible else f"{schema}.{name}"): part for name, part in found.items()}
    return parts


def _langchain_parts(db: Any, name: str) -> dict[str, _Part]:
    """Finds the collections that share a table. An empty one counts too, since it may be the one that is live."""
    table = quoted_table(name)
    if not _exists(db, table) or not {"collection_id", "cmetadata"} <= set(_columns_of(db, table)):
        return {}
    collections = quoted_table(".".join([*name.split(".")[:-1], _LANGCHAIN_COLLECTIONS]))
    if _exists(db, collections):
        found = db.execute(f"SELECT name, uuid::uuid FROM {collections}")
    else:
        found = db.execute(f"SELECT DISTINCT collection_id::text, collection_id::uuid FROM {table}")
    return {collection: _Part(table, str(key)) for collection, key in found if key}
