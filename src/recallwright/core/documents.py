"""What an index holds, and what it was built from. A store is any iterable of these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Chunk:
    """One entry of the index. A check that needs a field which is None is unverified."""

    id: str
    document: str | None = None
    text: str | None = None
    source_hash: str | None = None
    """The hash of the whole source document, as it was when this chunk was made."""
    embedding_model: str | None = None
    vector: Any = None
    """Numbers, their JSON text, or little-endian float32 bytes."""
    extra: dict[str, Any] | None = None
    """Further fields that the reader was asked for, such as those that the index gate filters on."""
    page: int | None = None
    layout: str | None = None
    """Names the framework whose layout was recognised. Its documents are named by the paths they were read from."""

    @property
    def source(self) -> str:
        return self.document or self.id


@dataclass(frozen=True, slots=True)
class SourceDocument:
    id: str
    text: str = ""
    hash: str | None = None
    """A chunk is fresh if it carries this, or the hash of the text."""
    path: str | None = None
    """A second name by which the index may know it."""
    title: str | None = None
    unread: str | None = None
    """Says why the text is missing from a file that exists, such as a scan. Its text is unknown, and not empty."""
    other_readings: Callable[[], Iterable[str]] = field(default=tuple, repr=False, compare=False)
    """Gives the text that other libraries take from the same file, which an indexer may have used."""
