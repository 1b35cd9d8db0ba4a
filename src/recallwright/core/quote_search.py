"""Looks for a quote in a stream of chunks, keeping only the scraps that could be part of it."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from recallwright.core.documents import Chunk
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.wording import encodable, shorten

_EDGE = 16
# Scripts without spaces are compared by character.
_TERM = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")


def terms_of(normalised: str) -> frozenset[str]:
    return frozenset(_TERM.findall(normalised))


class Passage:
    """A chunk, prepared at most once however many quotes look at it."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk

    @cached_property
    def text(self) -> str:
        return normalise(self.chunk.text or "")

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(self.text)


class QuoteSearch:
    def __init__(self, quote: str) -> None:
        self._quote = normalise(quote)
        self._terms = terms_of(self._quote)
        # Of two chunks that share the quote, one has at least half of it.
        self._edge = max(1, min(_EDGE, len(self._quote) // 2))
        self._edges: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._best: Chunk | None = None
        # A passage with fewer than half of the quote's terms may share only words such as "the".
        self._most_shared = (len(self._terms) - 1) // 2
        self.found = False

    def see(self, passage: Passage, skim: bool = False) -> None:
        """Looks for the quote in a chunk.

        Skimming passes over a chunk that has only a few letters of the quote, as a large share of all chunks do.
        """
        text, quote = passage.text, self._quote
        if quote in text and holds_quote(quote, [text]):
            self.found, self._best = True, None
            self._edges.clear()
        elif text:
            if self._overlaps(text) or (not skim and self._grazes(text)):
                keep = len(quote) + _EDGE
                edges = text if len(text) <= 2 * keep else f"{text[:keep]}\0{text[-keep:]}"
                self._edges[passage.chunk.source].add((passage.chunk.id, edges))
            self.consider(passage)

    def consider(self, passage: Passage) -> None:
        if (shared := len(self._terms & passage.terms)) > self._most_shared:
            self._most_shared, self._best = shared, passage.chunk

    def join_edges(self) -> None:
        """Finds quotes that cross from one chunk to another. Call it after the last chunk."""
        scraps = ([text for _, text in edges] for edges in self._edges.values())
        self.found = self.found or any(holds_quote(self._quote, texts) for texts in scraps)

    @property
    def leads(self) -> Collection[str]:
        """Returns the documents in which a part of the quote was seen."""
        return self._edges.keys()

    @property
    def nearest(self) -> str | None:
        """Returns the chunk most like the quote, and its likest stretch."""
        if self._best is None:
            return None
        words, width = (self._best.text or "").split(), len(self._quote.split()) + 4
        shared = [terms_of(normalise(word)) & self._terms for word in words]
        starts = [at for at, terms in enumerate(shared) if terms] or [0]
        start = max(starts, key=lambda at: len(frozenset().union(*shared[at : at + width])))
        stretch = shorten(" ".join(words[max(0, start - 3) : start + width]), 200)
        chunk, document = self._best.id, self._best.source
        place = chunk if chunk.startswith(document) else f"{chunk} ({document})"
        return encodable(f'{place}: "{stretch}"')

    @cached_property
    def _short_ends(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        sizes = range(1, self._edge)
        return tuple(self._quote[:size] for size in sizes), tuple(self._quote[-size:] for size in sizes)

    def _overlaps(self, text: str) -> bool:
        """Says whether the quote could begin at the end of the text, end at its start, or run through it."""
        return text[-self._edge :] in self._quote or text[: self._edge] in self._quote

    def _grazes(self, text: str) -> bool:
        openings, closings = self._short_ends
        return text.endswith(openings) or text.startswith(closings)
