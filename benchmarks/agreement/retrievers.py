"""A hybrid retriever in memory, and thirteen ordinary changes to it."""

import re
import sqlite3
from dataclasses import dataclass, replace
from functools import cache
from math import ceil

import numpy as np

from recallwright.core.hits import Hit, Hits
from recallwright.demo.encoder import Encoder
from recallwright.demo.pipeline import Encoding

from .corpora import Corpus

_CANDIDATES = 50
_FUSION_CONSTANT = 60


@dataclass(frozen=True)
class Settings:
    chunk_words: int
    precision: str = "float"
    dimensions: int = 384
    dense_weight: float = 0.5
    """The share of the dense ranking in the fusion. BM25 has the rest."""
    returned: int = 10


def healthy(corpus: Corpus) -> Settings:
    return Settings(corpus.chunk_words[0])


def changes(corpus: Corpus) -> dict[str, Settings]:
    before = healthy(corpus)
    return {
        "int8 vectors": replace(before, precision="int8"),
        "binary vectors": replace(before, precision="binary"),
        **{f"{size} dimensions": replace(before, dimensions=size) for size in (256, 128, 64)},
        **{f"dense weight {weight}": replace(before, dense_weight=weight) for weight in (0.3, 0.6, 0.7)},
        "dense only": replace(before, dense_weight=1),
        "BM25 only": replace(before, dense_weight=0),
        "chunk size A": replace(before, chunk_words=corpus.chunk_words[1]),
        "chunk size B": replace(before, chunk_words=corpus.chunk_words[2]),
        "top 3": replace(before, returned=3),
    }


class Retriever:
    """Fuses all-MiniLM-L6-v2 and stemmed BM25 by reciprocal rank. Embeddings are kept in the reference app's cache."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._encoder = Encoder(corpus.vectors)
        self._chunks, self._vectors, self._words = cache(self._chunks), cache(self._vectors), cache(self._words)
        self._embed, self._by_words = cache(self._embed), cache(self._by_words)
        self.search = cache(self.search)

    def search(self, question: str, settings: Settings) -> Hits:
        size, weight = settings.chunk_words, settings.dense_weight
        query = _shrunk(self._embed(question)[None], settings.precision, settings.dimensions)[0]
        similarity = self._vectors(size, settings.precision, settings.dimensions) @ query
        by_meaning = np.argsort(-similarity, kind="stable")[:_CANDIDATES].tolist()
        scores: dict[int, float] = {}
        for share, ranking in ((weight, by_meaning), (1 - weight, self._by_words(question, size))):
            for rank, chunk in enumerate(ranking if share else (), 1):
                scores[chunk] = scores.get(chunk, 0) + share / (_FUSION_CONSTANT + rank)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[: settings.returned]
        return tuple(self._chunks(size)[at][0] for at in best)

    def _chunks(self, size: int) -> list[tuple[Hit, str]]:
        """Cuts each paragraph into equal parts. Gives each hit with the text that is searched, which has the title."""
        chunks = []
        for article in self._corpus.articles:
            parts = [part for paragraph in _paragraphs(article.text, size) for part in _cut(paragraph, size)]
            for number, part in enumerate(parts):
                chunks.append((Hit(f"{article.id}#{number}", article.id, part), f"{article.title} {part}".strip()))
        return chunks

    def _embed(self, question: str) -> np.ndarray:
        return self._encoder.query(question, Encoding())

    def _vectors(self, size: int, precision: str, dimensions: int) -> np.ndarray:
        vectors = self._encoder.passages([(text, Encoding()) for _, text in self._chunks(size)])
        return _shrunk(np.array(vectors), precision, dimensions)

    def _words(self, size: int) -> sqlite3.Connection:
        index = sqlite3.connect(":memory:")
        index.execute("CREATE VIRTUAL TABLE words USING fts5(body, tokenize='porter unicode61')")
        index.executemany("INSERT INTO words VALUES (?)", [(text,) for _, text in self._chunks(size)])
        return index

    def _by_words(self, question: str, size: int) -> list[int]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", question))
        select = "SELECT rowid - 1 FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
        return [chunk for (chunk,) in self._words(size).execute(select, (words, _CANDIDATES))]


def _paragraphs(text: str, size: int) -> list[str]:
    """Joins short paragraphs, as long as they fit into one chunk."""
    joined: list[str] = []
    for paragraph in text.split("\n\n"):
        if joined and len(f"{joined[-1]} {paragraph}".split()) <= min(size, 200):
            joined[-1] += f"\n\n{paragraph}"
        else:
            joined.append(paragraph)
    return joined


def _cut(paragraph: str, size: int) -> list[str]:
    words = paragraph.split()
    if len(words) <= size:
        return [paragraph]
    step = ceil(len(words) / ceil(len(words) / size))
    return [" ".join(words[start : start + step]) for start in range(0, len(words), step)]


def _shrunk(vectors: np.ndarray, precision: str, dimensions: int) -> np.ndarray:
    kept = vectors[:, :dimensions]
    unit = kept / np.linalg.norm(kept, axis=1, keepdims=True)
    if precision == "int8":
        # No value of this model's unit vectors is far past 0.25.
        return np.clip(np.round(unit * 4 * 127), -127, 127)
    return np.sign(unit) if precision == "binary" else unit
