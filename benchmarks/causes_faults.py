"""The ways in which the benchmark of causes breaks the reference app, and what triage should call each."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from recallwright.demo.corpus import sha256
from recallwright.demo.pipeline import FAULTS, Encoding, Graph
from recallwright.demo.text import terms


def unchanged(value, *_):
    return value


@dataclass(frozen=True)
class Build:
    """One build of the app. Each function stands at one step of it."""

    pipeline: Callable = unchanged
    documents: Callable = unchanged
    """Gets the documents, and the ids of the labelled ones with the most used first."""
    chunks: Callable = unchanged
    question: Callable = unchanged
    hits: Callable = unchanged
    """Gets the first 20 hits and the question. The app returns ten."""
    remembers: bool = True


@dataclass(frozen=True)
class Fault:
    causes: tuple[str, ...]
    """The names that are true of it."""
    build: Build
    healthy: Build = field(default_factory=Build)


def settings(**changes):
    return lambda pipeline: replace(pipeline, **changes)


def is_among(name: str, share: float) -> bool:
    return int(sha256(name)[:8], 16) < share * 16**8


def bodies(change, share=1.0):
    return lambda documents, _: [replace(d, body=change(d.body)) if is_among(d.id, share) else d for d in documents]


def rerank(hits, question, weight=6.0):
    """Stands in for a reranker: it weighs the question's words that a hit has, and gives scores of its own."""
    wanted = set(terms(question))
    logits = [weight * len(wanted & set(terms(hit.text))) / max(len(wanted), 1) + 8 * hit.score - 4 for hit in hits]
    scored = (replace(hit, score=float(1 / (1 + np.exp(-logit)))) for hit, logit in zip(hits, logits, strict=True))
    return sorted(scored, key=lambda hit: -hit.score)


def by_rank(hits, _):
    return [replace(hit, score=1 / (60 + rank)) for rank, hit in enumerate(hits, 1)]


def shifted_vectors(chunks):
    return [replace(chunk, vector=chunks[at - 1].vector) for at, chunk in enumerate(chunks)]


def with_summaries(documents, _):
    def summary(document, step):
        return replace(
            document, id=f"news-{sha256(document.id)[:6]}-{step}", body=" ".join(document.body.split()[step::3])
        )

    return [*documents, *(summary(each, step) for each in documents if is_among(each.id, 0.4) for step in range(3))]


def moved_document(documents, labelled):
    return [replace(each, id="kb-20417") if each.id == labelled[0] else each for each in documents]


def coarse_vectors(chunks):
    return [replace(chunk, vector=np.sign(chunk.vector) / np.float32(len(chunk.vector) ** 0.5)) for chunk in chunks]


def one_for_each_document(hits, _):
    return [hit for at, hit in enumerate(hits) if hit.document not in {each.document for each in hits[:at]}]


DENSE = Build(settings(mode="dense"))
RERANKED = replace(DENSE, hits=rerank)
RANK_SCORES = Build(hits=by_rank)


def on(healthy: Build, *causes: str, **steps) -> Fault:
    return Fault(causes, replace(healthy, **steps), healthy)


def dense(**changes):
    return settings(mode="dense", **changes)


_REFERENCE = {
    "dot-product": ("the vector search", "another embedder"),
    "truncate-dimensions": ("another embedder",),
    "rechunk": ("re-chunking",),
    "encoder-swap": ("another embedder",),
    "stale-edit": ("edited documents",),
    # The orphans are older revisions of live articles.
    "orphan": ("new documents", "duplicates"),
    "mixed-models": ("mixed embeddings",),
    "duplicate-flood": ("duplicates",),
    "low-ef": ("the vector search",),
    "split-identifiers": ("hybrid search",),
    "bad-reranker": ("the reranker",),
    "context-truncation": ("ranking",),
    "tenant-leak": ("isolation",),
    "strict-filter": ("a filter",),
    "uncited-answer": ("generation",),
}
REFERENCE = {name: Fault(_REFERENCE[name], Build(change)) for name, change in FAULTS.items()}

OTHERS = {
    "reranker-skipped": on(RERANKED, "the reranker", hits=unchanged),
    "document-deleted": on(Build(), "missing documents", documents=lambda ds, top: [d for d in ds if d.id != top[0]]),
    "ingestion-stopped": on(DENSE, "missing documents", chunks=lambda chunks: chunks[: len(chunks) * 3 // 4]),
    "top-3": on(Build(), "a smaller top-k", hits=lambda hits, _: hits[:3]),
    "threshold": on(DENSE, "a minimum score", hits=lambda hits, _: [hit for hit in hits if hit.score > 0.5]),
    "worst-first": on(DENSE, "a reversed sort", hits=lambda hits, _: hits[:10][::-1]),
    "constant-question": on(
        DENSE, "a question that never arrives", question=lambda _: "How do I share a file in the city?"
    ),
    "history-dropped": on(Build(), "a changed question", remembers=False),
    "path-prefix": on(
        Build(), "id mismatch", chunks=lambda cs: [replace(c, document=f"kb/{c.document}.md") for c in cs]
    ),
    "vectors-shifted": on(DENSE, "wrong sources", chunks=shifted_vectors),
    "windows-1252": on(
        Build(),
        "a wrong encoding",
        documents=bodies(lambda body: body.replace(" the ", " the\u00a0").encode().decode("cp1252", "replace")),
    ),
    "hyphenated": on(Build(), "text extraction", documents=bodies(lambda b: re.sub(r"(\w{4})(\w{4})", r"\1- \2", b))),
    "summaries-added": on(DENSE, "new documents", documents=with_summaries),
    "dense-low-ef": on(DENSE, "the vector search", pipeline=dense(graph=Graph(m=3, ef_construction=8, ef_search=6))),
    "dense-64-dimensions": on(DENSE, "another embedder", pipeline=dense(dimensions=64)),
    "fused-encoder-swap": on(RANK_SCORES, "another embedder", pipeline=FAULTS["encoder-swap"]),
}

# These were written before the table of causes, and no rule was changed to suit them.
HELD_BACK = {
    "lexical-half-dead": on(Build(), "hybrid search", pipeline=dense()),
    "dense-half-dead": on(Build(), "hybrid search", pipeline=settings(mode="lexical")),
    "fused-dense-half-dead": on(RANK_SCORES, "hybrid search", pipeline=settings(mode="lexical")),
    "reranker-inverted": on(RERANKED, "the reranker", hits=lambda hits, question: rerank(hits, question, -6.0)),
    "question-cut": on(DENSE, "a changed question", question=lambda text: " ".join(text.split()[:4])),
    "prompt-in-question": on(DENSE, "a changed question", question=lambda text: f"You are a helpful assistant. {text}"),
    "max-pooling": on(DENSE, "another embedder", pipeline=dense(query_encoding=Encoding(pooling="max"))),
    "binary-vectors": on(DENSE, "another embedder", "the vector search", chunks=coarse_vectors),
    "document-moved": on(DENSE, "id mismatch", documents=moved_document),
    "first-chunks-only": on(DENSE, "missing documents", chunks=lambda cs: [c for c in cs if c.id.endswith("#1")]),
    "filter-after-search": on(DENSE, "a filter", hits=lambda hs, _: [h for h in hs[:10] if is_among(h.document, 0.7)]),
    "one-hit-a-document": on(DENSE, "the reranker", "a filter", hits=one_for_each_document),
    "whole-documents": on(DENSE, "re-chunking", pipeline=dense(chunk_words=250)),
    "first-hit-skipped": on(Build(), "the reranker", "a filter", "the vector search", hits=lambda hits, _: hits[1:]),
    "shuffled": on(
        DENSE, "the reranker", hits=lambda hits, question: Random(question).sample(hits[:10], len(hits[:10]))
    ),
    "documents-rewritten": on(
        Build(), "edited documents", documents=bodies(lambda body: re.sub(r"\b(is|are|the)\b", "one", body), 0.3)
    ),
}
GROUPS = {"reference": REFERENCE, "others": OTHERS, "held-back": HELD_BACK}
