"""Keeps replies in SQLite, whose transactions let a run be killed, or several run at once.

It holds the digest of each request, and never the request or its key.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import display_path
from recallwright.files.writing import ignore_in_git

FILE = "replies.sqlite"
# A use is recorded apart from its reply, which would otherwise be written again at every hit.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, kind TEXT, tokens INTEGER, body BLOB);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, at REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_age ON uses (at);
"""
_SECONDS_FOR_A_LOCK = 20


class Entry(NamedTuple):
    kind: str
    """This says how to read the body."""
    tokens: int | None
    body: bytes


class Cache:
    """A fault of the disk never fails a call. It makes a miss, and is kept in `fault` for the report."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self.fault: str | None = None
        self._file, self._limit = folder / FILE, megabytes * 2**20
        self._is_damaged = False
        ignore_in_git(folder, f"{FILE}*")
        try:
            with FileLock(f"{self._file}.lock"):
                self._database = self._open()
        except (OSError, sqlite3.Error) as error:
            raise RecallwrightError(
                f"models.cache: {display_path(self._file)} cannot be opened: {error}. Check the path and the disk."
            ) from None
        self.put({}, replace=False)

    def get(self, keys: Iterable[bytes]) -> dict[bytes, Entry]:
        found = {}
        with self._transaction() as database:
            for key in keys:
                if row := database.execute("SELECT kind, tokens, body FROM replies WHERE key = ?", [key]).fetchone():
                    found[key] = Entry(*row)
            database.executemany("UPDATE uses SET at = ? WHERE key = ?", [(time.time(), key) for key in found])
        return found

    def put(self, entries: Mapping[bytes, Entry], replace: bool) -> None:
        rows = [(key, *entry) for key, entry in entries.items() if len(entry.body) < self._limit]
        with self._transaction() as database:
            database.executemany(f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO replies VALUES (?,?,?,?)", rows)
            database.executemany("REPLACE INTO uses VALUES (?, ?)", [(row[0], time.time()) for row in rows])
            while self._size() > self._limit and (
                oldest := database.execute("SELECT key FROM uses ORDER BY at LIMIT 1").fetchone()
            ):
                database.execute("DELETE FROM replies WHERE key = ?", oldest)
                database.execute("DELETE FROM uses WHERE key = ?", oldest)

    def close(self) -> None:
        self._database.close()
        if self._is_damaged:
            with suppress(OSError):
                self._discard()

    def _open(self) -> sqlite3.Connection:
        try:
            return self._connect()
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            self.fault = f"it was damaged, and has been emptied ({error})"
            self._discard()
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._file, _SECONDS_FOR_A_LOCK, check_same_thread=False)
        try:
            database.executescript(_SCHEMA)
        except sqlite3.Error:
            database.close()
            raise
        return database

    def _discard(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._file}{suffix}").unlink(missing_ok=True)

    def _size(self) -> int:
        used = "SELECT (page_count - freelist_count) * page_size"
        query = f"{used} FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self._database.execute(query).fetchone()[0])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except sqlite3.Error as error:
            self._is_damaged |= _is_damage(error)
            self.fault = str(error)


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
