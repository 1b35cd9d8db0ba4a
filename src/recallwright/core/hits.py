"""What the app returned for one question."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from recallwright.core.encoding import is_garbled
from recallwright.core.models import Record
from recallwright.core.names import is_prose, text_id, without_credentials

Unit = Literal["chunks", "documents"]


# A slotted dataclass, not a model: a large run holds a million of these.
@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    document: str | None = None
    text: str | None = None
    score: float | None = None
    foreign: bool = False
    """Outside the scope of the persona who asked."""
    page: int | None = None
    candidates: tuple[str, ...] = ()
    """The documents that all hold this text, where it is unknown which of them it came from."""

    def __post_init__(self) -> None:
        # Queries share chunks. With one copy of each, memory grows with the corpus and not with the hits.
        if type(text := self.text) is str:
            object.__setattr__(self, "text", sys.intern(text))
        for field in ("id", "document"):
            if type(name := getattr(self, field)) is str:
                # Names go into gold sets and baselines, which are committed.
                is_text = text and name == text.strip() and is_prose(name)
                object.__setattr__(self, field, sys.intern(text_id(name) if is_text else without_credentials(name)))

    @property
    def source(self) -> str:
        """Returns the document where the app names one, otherwise the id."""
        return self.document or self.id

    def renamed(self, names: Mapping[str, str]) -> "Hit":
        if self.id not in names and self.document not in names:
            return self
        return replace(self, id=names.get(self.id, self.id), document=names.get(self.document or "", self.document))


Hits = tuple[Hit, ...]


def ranks_of(hits: Sequence[Hit], unit: Unit) -> list[int]:
    """Gives each hit's rank. Counted in documents, all chunks of a document share the rank of its first."""
    if unit == "chunks":
        return list(range(1, len(hits) + 1))
    seen: dict[str, int] = {}
    return [seen.setdefault(hit.source, len(seen) + 1) for hit in hits]


class Usage(Record):
    """What one question cost. A figure that was not measured is null."""

    searches: int | None = None
    tokens: int | None = None
    """Read and written by models, cached ones included."""
    input_tokens: int | None = None
    cached_tokens: int | None = None
    """The input tokens that came from a prompt cache."""


class Retrieval(Record):
    hits: Hits = ()
    """Best first."""
    ordered: bool = True
    """False where the app's order means nothing, so that rank metrics are refused."""
    unit: Unit = "chunks"
    searches: tuple[Hits, ...] = ()
    """Every search of a turn that made more than one."""
    search_queries: tuple[str | None, ...] = ()
    """What each search asked for, where the app says so."""
    any_search: bool = False
    """A label counts as found if it is in the top k of any of the searches."""
    stages: dict[str, Hits] = Field(default_factory=dict)
    """`pool`, `context` and single retrievers. A stage that is absent is unknown."""
    answer: str | None = None
    citations: tuple[str, ...] | None = None
    objection: str | None = None
    """What the team's own judge has against the answer."""
    latency_ms: float | None = None
    facts: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Contract fields read from the hits."""
    usage: Usage | None = None
    answer_shown: bool | None = None
    """Whether an answer appeared on the page. Null where nobody looked."""
    page_errors: tuple[str, ...] = ()
    """What the page threw, and did not catch, during the turn."""
    retries: tuple[str, ...] = ()
    """The passing faults, such as an HTTP 503, after which the question was asked again."""

    def top(self, k: int) -> Hits:
        return tuple(hit for hit, rank in zip(self.hits, ranks_of(self.hits, self.unit), strict=True) if rank <= k)

    @property
    def longest_hit(self) -> int | None:
        """Counts the characters of the longest hit. It is None where no text was captured."""
        return max((len(hit.text) for hit in self.hits if hit.text), default=None)

    @property
    def garbled(self) -> bool:
        return any(is_garbled(hit.text) for hit in self.hits)

    @property
    def depth(self) -> int:
        """Counts how many ranks the hits fill."""
        return max(ranks_of(self.hits, self.unit), default=0)
