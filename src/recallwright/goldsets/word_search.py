"""Searches the source documents by their words, without the app."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, Literal

from recallwright.core.documents import SourceDocument
from recallwright.core.hits import Hit, Hits
from recallwright.core.quotes import normalise
from recallwright.core.wording import encodable

_RESULTS = 20
_MOST_WORDS = 64
_MOST_PASSAGES = 500
_DOCUMENTS_MATCHING = "SELECT DISTINCT id FROM words JOIN passages ON passages.rowid = words.rowid WHERE words MATCH ?"
_PASSAGE = re.compile(r".{1,900}(?:\n\n|[.!?]\s|[。！？]|\Z)|.{1,900}\s|.{1,900}", re.DOTALL)
# These scripts put no space between words, so each character is searched as one.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


class WordSearch:
    """Indexes the documents on first use, in a temporary file. A hit has its document's id or, `by_path`, its path."""

    def __init__(self, documents: Iterable[SourceDocument]) -> None:
        self._documents = documents
        self._lock = threading.Lock()
        self._index: sqlite3.Connection | None = None

    def search(self, text: str, by_path: bool = False) -> Hits:
        words = re.findall(r"[^\W_]+", _spaced(text))[:_MOST_WORDS]
        if not words:
            return ()
        return self._hits(
            by_path,
            "JOIN words ON passages.rowid = words.rowid WHERE words MATCH ? ORDER BY bm25(words, 2.0, 1.0) LIMIT ?",
            " OR ".join(f'"{word}"' for word in words),
            _RESULTS,
        )

    def passages_of(self, name: str, by_path: bool = False) -> Hits:
        return self._hits(by_path, "WHERE id = ? OR path = ? ORDER BY rowid LIMIT ?", name, name, _MOST_PASSAGES)

    def naming_of(self, names: Iterable[str]) -> Literal["id", "path"] | None:
        """Says which of its two names the app uses for a document. None if the corpus knows none of these."""
        for name in names:
            if found := self.passages_of(name):
                return "id" if found[0].id == name else "path"
        return None

    @property
    def size(self) -> int:
        """Counts the passages."""
        return int(self._rows("SELECT max(rowid) FROM passages")[0][0] or 0)

    def count(self, phrases: Sequence[str], most: int) -> int:
        """Counts the passages that contain all of the phrases, and stops at `most`."""
        return len(self._rows("SELECT rowid FROM words WHERE words MATCH ? LIMIT ?", _all_of(phrases), most))

    def documents_with(self, phrases: Sequence[str], most: int) -> list[str]:
        """Lists the ids of up to `most` documents in which one passage contains all of the phrases."""
        return [name for (name,) in self._rows(f"{_DOCUMENTS_MATCHING} LIMIT ?", _all_of(phrases), most)]

    def documents_with_each(self, phrases: Sequence[str], most: int) -> list[str]:
        """Lists the ids of up to `most` documents that contain each of the phrases, in any of their passages."""
        matches = " INTERSECT ".join([_DOCUMENTS_MATCHING] * len(phrases))
        return [name for (name,) in self._rows(f"{matches} LIMIT ?", *(_all_of([each]) for each in phrases), most)]

    def has_word(self, document_id: str, word: str) -> bool:
        """Says whether the document has the word, or another with the same stem."""
        select = "SELECT 1 FROM words WHERE words MATCH ? AND rowid IN (SELECT rowid FROM passages WHERE id = ?)"
        return bool(self._rows(f"{select} LIMIT 1", _all_of([word]), document_id))

    def close(self) -> None:
        if self._index:
            self._index.close()

    def _hits(self, by_path: bool, clauses: str, *values: str | int) -> Hits:
        rows = self._rows(f"SELECT {'path' if by_path else 'id'}, passage FROM passages {clauses}", *values)
        return tuple(Hit(name, name, passage) for name, passage in rows)

    def _rows(self, select: str, *values: str | int) -> list[Any]:
        with self._lock:
            self._index = self._index or self._build()
            return self._index.execute(select, values).fetchall()

    def _build(self) -> sqlite3.Connection:
        index = sqlite3.connect("", check_same_thread=False)
        with ExitStack() as on_failure:
            on_failure.callback(index.close)
            index.execute("CREATE TABLE passages (id TEXT, path TEXT, passage TEXT)")
            index.execute("CREATE VIRTUAL TABLE words USING fts5(name, body, content='', tokenize='porter unicode61')")
            for document in self._documents:
                for passage in _PASSAGE.findall(encodable(document.text).strip()) or [""]:
                    stored = (document.id, document.path or document.id, passage.strip())
                    row = index.execute("INSERT INTO passages VALUES (?, ?, ?)", stored).lastrowid
                    searched = (row, _spaced(document.id), _spaced(passage))
                    index.execute("INSERT INTO words (rowid, name, body) VALUES (?, ?, ?)", searched)
            index.execute("CREATE INDEX by_id ON passages (id)")
            index.execute("CREATE INDEX by_path ON passages (path)")
            index.commit()
            on_failure.pop_all()
        return index


def _all_of(phrases: Sequence[str]) -> str:
    return " AND ".join('"{}"'.format(re.sub(r'["\0]', " ", _spaced(phrase))) for phrase in phrases)


def _spaced(text: str) -> str:
    """Also leaves out the tatweel that stretches Arabic words, and reads the digits of every script alike."""
    plain = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), normalise(text).replace("\u0640", ""))
    return _UNSPACED.sub(r" \g<0> ", plain)
