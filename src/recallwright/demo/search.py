"""Turns a question into ranked hits, and keeps every stage on the way."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from recallwright.demo.corpus import PUBLIC, Vector
from recallwright.demo.encoder import Encoder
from recallwright.demo.indexes import DenseIndex, LexicalIndex, Mask
from recallwright.demo.ingest import fit
from recallwright.demo.pipeline import Pipeline
from recallwright.demo.rewrite import rewrite
from recallwright.demo.store import Chunk

POOL_DEPTH = 20
STAGE_DEPTH = 10
CONTEXT_CHUNKS = 5
# Reciprocal rank fusion's usual 60 suits long lists. On these it buries a hit that only one retriever ranks first.
FUSION_CONSTANT = 2

_REFERS_BACK = re.compile(
    r"^(and|but|also|what about|how about|what if)\b|\b(it|its|that|this|they|them|those|these|one)\b", re.IGNORECASE
)
# In "Is it possible to pay?" and "How long does it take to sync?", the word "it" stands for nothing earlier.
_EMPTY_IT = re.compile(r"\b(is it|it is|it's|it be|it take|it cost)( \w+){0,3}? (to|that)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Hit:
    id: str
    document_id: str
    title: str
    text: str
    score: float
    tenant: str
    embedding_model: str


class Stages(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, validate_by_name=True)

    pool: list[Hit] = []
    context: list[Hit] = []
    dense: list[Hit] = []
    lexical: list[Hit] = []


class Retrieval(BaseModel):
    model_config = Stages.model_config

    chunks: list[Hit] = []
    stages: Stages = Stages()


@dataclass(frozen=True)
class Search:
    query: str
    top_score: float | None
    retrieval: Retrieval


class Retriever:
    def __init__(self, chunks: Sequence[Chunk], pipeline: Pipeline, encoder: Encoder) -> None:
        self.chunks = chunks
        self.pipeline = pipeline
        self._encoder = encoder
        self._dense = DenseIndex(chunks, pipeline.graph, pipeline.seed)
        self._lexical = LexicalIndex(chunks, pipeline.term_pattern)
        self._norms = [np.linalg.norm(chunk.vector) for chunk in chunks]
        self._tenants = np.array([chunk.tenant for chunk in chunks])
        self._current: Mask = np.array([not chunk.superseded for chunk in chunks])

    def embed(self, text: str) -> Vector:
        return fit(self._encoder.query(text.strip(), self.pipeline.query_encoding), self.pipeline)

    def visible(self, tenant: str) -> Mask:
        if not self.pipeline.filter_tenants:
            return self._current
        scope = [tenant] if tenant == self.pipeline.private_only_tenant else [tenant, PUBLIC]
        return np.isin(self._tenants, scope) & self._current

    def search(
        self, question: str, history: Sequence[str] = (), tenant: str = PUBLIC, top_k: int = 10, turn: str | None = None
    ) -> Search:
        """Searches once. Requests that name the same `turn` get the same rewriting of the question."""
        query = standalone(question, history)
        if self.pipeline.rewrite:
            query = rewrite(query, Random(turn))
        vector, visible, depth = self.embed(query), self.visible(tenant), max(POOL_DEPTH, top_k)
        dense = self._dense.search(vector, visible, depth)
        lexical = self._lexical.search(query, visible, depth)
        rankings = {"dense": [dense], "lexical": [lexical], "hybrid": [dense, lexical]}[self.pipeline.mode]
        hits = self._hits({*dense, *lexical}, vector)

        pool = [hits[position] for position in dict.fromkeys(p for ranking in rankings for p in ranking)]
        top_score = max((hit.score for hit in pool), default=None)
        if top_score is None or top_score < self.pipeline.min_score:
            return Search(query, top_score, Retrieval())

        ranked = [hits[position] for position in fuse(rankings)]
        if self.pipeline.rerank_by_length:
            ranked.sort(key=lambda hit: -len(hit.text))
        ranked = ranked[:top_k]
        stages = Stages(
            pool=pool,
            context=pack(ranked[:CONTEXT_CHUNKS], self.pipeline.context_words),
            dense=[hits[position] for position in dense[:STAGE_DEPTH]],
            lexical=[hits[position] for position in lexical[:STAGE_DEPTH]],
        )
        return Search(query, top_score, Retrieval(chunks=ranked, stages=stages))

    def _hits(self, positions: set[int], query: Vector) -> dict[int, Hit]:
        norm = np.linalg.norm(query)
        cosines = {at: float(self.chunks[at].vector @ query / (self._norms[at] * norm)) for at in positions}
        return {at: _hit(self.chunks[at], cosine) for at, cosine in cosines.items()}


def standalone(question: str, history: Sequence[str]) -> str:
    """Puts earlier questions in front of one that refers back to them."""
    turns = [question]
    for earlier in reversed(history):
        if not _REFERS_BACK.search(_EMPTY_IT.sub("", turns[0])):
            break
        turns.insert(0, earlier)
    return " ".join(turns)


def fuse(rankings: Sequence[Sequence[int]]) -> list[int]:
    """Merges rankings by reciprocal rank fusion. A tie goes to the earlier ranking."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, position in enumerate(ranking, 1):
            scores[position] += 1 / (FUSION_CONSTANT + rank)
    return sorted(scores, key=lambda position: -scores[position])


def pack(hits: list[Hit], budget: int | None) -> list[Hit]:
    """Fills the context in rank order until the budget of words is spent."""
    if budget is None:
        return hits
    packed = []
    for hit in hits:
        if budget <= 0:
            break
        words = hit.text.split()
        packed.append(replace(hit, text=" ".join(words[:budget])))
        budget -= len(words)
    return packed


def _hit(chunk: Chunk, cosine: float) -> Hit:
    return Hit(chunk.id, chunk.document, chunk.title, chunk.text, round(cosine, 6), chunk.tenant, chunk.embedding_model)
