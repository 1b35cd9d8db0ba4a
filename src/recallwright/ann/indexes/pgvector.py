"""Builds a pgvector index on a real server, in a scratch table of its own."""

import json
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import psycopg
from pgvector import HalfVector, Vector
from pgvector.psycopg import register_vector
from psycopg.sql import SQL, Composed, Identifier, Literal

from recallwright.ann.exact import DEPTH, K, Vectors
from recallwright.ann.filters import Filter, describe_filter
from recallwright.ann.indexes.base import EF_SWEEP, PROBES_SWEEP, AnnCorpus
from recallwright.config.ann import Param
from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import choose_from

Connection = psycopg.Connection[tuple[Any, ...]]
_PREFIX = "recallwright_ann_"
_OPERATORS = {"cosine": ("<=>", "cosine_ops"), "dot": ("<#>", "ip_ops"), "l2": ("<->", "l2_ops")}
_TYPES = {"vector": Vector, "halfvec": HalfVector}
_BUILD_PARAMS = {"hnsw": ("m", "ef_construction"), "ivfflat": ("lists",)}
_SEARCH_PARAMS = {
    "hnsw": ("ef_search", "iterative_scan", "max_scan_tuples", "scan_mem_multiplier"),
    "ivfflat": ("probes", "iterative_scan", "max_probes"),
}
_SERVER_PARAMS = ("maintenance_work_mem", "max_parallel_maintenance_workers")


@contextmanager
def open_pgvector(url: str, method: str, params: Mapping[str, Param], corpus: AnnCorpus) -> Iterator["PgvectorIndex"]:
    index = PgvectorIndex(url, method, params, corpus)
    with _explained(), index.scratch_table():
        index.build()
        yield index


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise RecallwrightError(f"PostgreSQL: {cause}. Check the database URL and the parameters.") from None


class PgvectorIndex:
    def __init__(self, url: str, method: str, params: Mapping[str, Param], corpus: AnnCorpus) -> None:
        self._url, self._method, self._corpus = url, method, corpus
        known = (*_BUILD_PARAMS[method], *_SEARCH_PARAMS[method], *_SERVER_PARAMS, "type")
        self._params = {self._checked(name, known, "parameter"): value for name, value in params.items()}
        self._type = str(self._params.get("type", "vector"))
        if self._type not in _TYPES:
            raise RecallwrightError(f"{self._type} is not a pgvector type. {choose_from(self._type, _TYPES)}")
        self._name = f"{_PREFIX}{uuid.uuid4().hex}"
        self._table, self._index_name = Identifier(self._name), f"{self._name}_index"
        self._connections = ExitStack()
        self._sessions: dict[int, Connection] = {}

    @contextmanager
    def scratch_table(self) -> Iterator[None]:
        self._owner = self._connect()
        try:
            with self._connections:
                self._owner.execute("SELECT pg_advisory_lock(hashtext(%s))", [self._name])
                self._drop_abandoned_tables()
                yield
        finally:
            # A connection of its own, because the others may have been lost or interrupted.
            with self._connect(configured=False) as fresh:
                fresh.execute(SQL("DROP TABLE IF EXISTS {}").format(self._table))

    def build(self) -> None:
        vectors, codes = self._corpus.vectors, self._corpus.fields.codes
        kind, as_vector = SQL("{}({})").format(Identifier(self._type), vectors.shape[1]), _TYPES[self._type]
        fields = [SQL(", {} integer").format(_field(column)) for column in range(codes.shape[1])]
        create = SQL("CREATE UNLOGGED TABLE {} (id bigint, embedding {}{})")
        self._owner.execute(create.format(self._table, kind, Composed(fields)))
        with self._owner.cursor().copy(SQL("COPY {} FROM STDIN (FORMAT BINARY)").format(self._table)) as copy:
            copy.set_types(["int8", self._type, *["int4"] * codes.shape[1]])
            for row, vector in enumerate(vectors):
                copy.write_row([row, as_vector(vector), *codes[row].tolist()])
        options = [
            SQL("{} = {}").format(Identifier(name), self._params[name])
            for name in _BUILD_PARAMS[self._method]
            if name in self._params
        ]
        self._owner.execute(
            SQL("CREATE INDEX {} ON {} USING {} (embedding {}) {}").format(
                Identifier(self._index_name),
                self._table,
                Identifier(self._method),
                Identifier(f"{self._type}_{_OPERATORS[self._corpus.metric][1]}"),
                SQL("WITH ({})").format(SQL(", ").join(options)) if options else SQL(""),
            )
        )
        self._owner.execute(SQL("ANALYZE {}").format(self._table))

    def prepare(self, filters: Iterable[Filter]) -> None:
        vector = _TYPES[self._type](self._corpus.vectors[0])
        for where in {describe_filter(each): each for each in filters}.values():
            for k in (K, DEPTH):
                plan = self._owner.execute(SQL("EXPLAIN (FORMAT JSON) ") + self._select(k, where), [vector]).fetchall()
                if self._index_name not in json.dumps(plan):
                    raise RecallwrightError(
                        f"PostgreSQL does not use the {self._method} index for the top {k}"
                        + (f" where {describe_filter(where)}" if where else "")
                        + ", so this would measure exact search. Check that enable_indexscan is on for this role."
                    )

    def search(self, vector: Vectors, k: int, where: Filter) -> list[int]:
        thread = threading.get_ident()
        if thread not in self._sessions:
            self._sessions[thread] = self._connect()
        return [row for (row,) in self._sessions[thread].execute(self._select(k, where), [_TYPES[self._type](vector)])]

    def tune(self, name: str, value: Param) -> None:
        self._params[self._checked(name, _SEARCH_PARAMS[self._method], "search parameter")] = value
        while self._sessions:
            self._sessions.popitem()[1].close()
        with _explained():
            self._configure(self._owner)

    def default_sweep(self) -> Mapping[str, tuple[Param, ...]]:
        return {"ef_search": EF_SWEEP} if self._method == "hnsw" else {"probes": PROBES_SWEEP}

    def facts(self) -> Mapping[str, Param]:
        found = self._owner.execute(
            "SELECT split_part(name, '.', 2), setting FROM pg_settings WHERE starts_with(name, %s) "
            "UNION ALL SELECT 'pgvector', extversion FROM pg_extension WHERE extname = 'vector' "
            "UNION ALL SELECT 'PostgreSQL', current_setting('server_version')",
            [f"{self._method}."],
        )
        return {"candidate": f"pgvector {self._method}", **self._params, **dict(found.fetchall())}

    def _checked(self, name: str, known: tuple[str, ...], kind: str) -> str:
        bare = name.removeprefix(f"{self._method}.")
        if bare not in known:
            raise RecallwrightError(f"{name} is not a {kind} of pgvector {self._method}. {choose_from(bare, known)}")
        return bare

    def _connect(self, configured: bool = True) -> Connection:
        # Never prepared, so that the plan which was checked is the plan which runs.
        connection = psycopg.connect(self._url, autocommit=True, prepare_threshold=None, connect_timeout=10)
        if configured:
            self._connections.callback(connection.close)
            try:
                self._configure(connection)
            except BaseException:
                connection.close()
                raise
        return connection

    def _configure(self, connection: Connection) -> None:
        if connection.execute("SELECT to_regtype('vector')").fetchall() == [(None,)]:
            raise RecallwrightError("PostgreSQL: this database lacks pgvector. Run CREATE EXTENSION vector in it.")
        register_vector(connection)
        # Until the extension has been used in a session, a wrong value for one of its settings is not an error.
        connection.execute("SELECT '[1]'::vector")
        # On a table this fresh or small the planner would sort it all, where production uses the index.
        settings = {"enable_seqscan": "off", "jit": "off"}
        for name, value in self._params.items():
            if name in _SEARCH_PARAMS[self._method] or name in _SERVER_PARAMS:
                settings[name if name in _SERVER_PARAMS else f"{self._method}.{name}"] = str(value)
        for setting in settings.items():
            connection.execute("SELECT set_config(%s, %s, false)", setting)

    def _select(self, k: int, where: Filter) -> Composed:
        tests = [
            SQL("{} = ANY({}::integer[])").format(_field(column), Literal(codes))
            for column, codes in self._corpus.fields.encode(where).items()
        ]
        return SQL("SELECT id FROM {} WHERE {} ORDER BY embedding {} %b LIMIT {}").format(
            self._table, SQL(" AND ").join([SQL("true"), *tests]), SQL(_OPERATORS[self._corpus.metric][0]), k
        )

    def _drop_abandoned_tables(self) -> None:
        """Drops the tables of runs that were killed. A live run holds a lock on its table's name."""
        tables = self._owner.execute(
            "SELECT tablename FROM pg_tables "
            "WHERE schemaname = current_schema() AND tableowner = current_user AND tablename ~ %s",
            [f"^{_PREFIX}[0-9a-f]{{32}}$"],
        )
        for (name,) in tables.fetchall():
            if self._owner.execute("SELECT pg_try_advisory_lock(hashtext(%s))", [name]).fetchall() == [(True,)]:
                self._owner.execute(SQL("DROP TABLE IF EXISTS {}").format(Identifier(name)))


def _field(column: int) -> Identifier:
    return Identifier(f"field_{column}")
