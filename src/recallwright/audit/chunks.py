"""Checks an index by seeing each chunk once and keeping a few bytes of it."""

import re
from collections import Counter

from recallwright.audit.outcome import Outcome, Tally, lacking
from recallwright.core.documents import Chunk
from recallwright.core.wording import excerpt, pluralize
from recallwright.gate.findings import Check

_FLOODS_NAMED = 10_000
# A splitter by headings makes a chunk of it. Documents share it without being copies of each other.
_ONLY_FRONT_MATTER = re.compile(r"--- [\w-]+:(?:(?! --- ).)* ---")


class Models:
    def __init__(self, expected: str | None) -> None:
        self._expected = expected
        self._chunks = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def see(self, chunk: Chunk) -> None:
        self._chunks += 1
        if chunk.embedding_model:
            self._counts[chunk.embedding_model] += 1
            self._examples.setdefault(chunk.embedding_model, chunk.id)

    def outcomes(self) -> list[Outcome]:
        ranked = self._counts.most_common()
        right = self._expected or (ranked[0][0] if ranked else "")
        wrong = Tally()
        for model, chunks in ranked:
            if model != self._expected:
                wrong.add(f"{model}: {pluralize(chunks, 'chunk')}, such as {self._examples[model]}")
        wrong.count = self._counts.total() - self._counts[right]
        kind = "mixed embedding models" if len(ranked) > 1 else "wrong embedding model"
        # The most common model need not be the right one: a migration may be nearly done, or nearly undone.
        what = (
            f"{pluralize(wrong.count, 'chunk')} not embedded with {right}"
            if self._expected
            else f"{len(ranked)} in use"
        )
        return [
            Outcome(
                Check.MODELS,
                self._counts.total(),
                wrong,
                f"{kind}: {what}",
                "Embed every chunk with the model that encodes the queries.",
                lacking("embeddingModel", self._counts.total(), self._chunks),
            )
        ]


class Duplicates:
    """Texts are compared by a 64-bit hash, blind to letter case and white space."""

    def __init__(self, max_copies: int, max_repeated_share: float) -> None:
        self._max_copies, self._max_share = max_copies, max_repeated_share
        self._chunks = self._texts = 0
        self._ids: set[int] = set()
        self._placed: set[int] = set()
        self._copies: dict[int, int] = {}
        self._floods: dict[int, str] = {}
        self._repeated, self._repeated_ids = Tally(), Tally()

    def see(self, chunk: Chunk) -> None:
        self._chunks += 1
        # Some stores number the chunks of each document from 0.
        if (name := hash((chunk.document, chunk.id))) in self._ids:
            self._repeated_ids.add(f"the id {chunk.id} is repeated")
        self._ids.add(name)
        if chunk.text is None:
            return
        self._texts += 1
        key = hash(plain := " ".join(chunk.text.casefold().split()))
        if not _ONLY_FRONT_MATTER.fullmatch(plain):
            copies = self._copies[key] = self._copies.get(key, 0) + 1
            if copies == self._max_copies + 1 and len(self._floods) < _FLOODS_NAMED:
                self._floods[key] = f"{chunk.id}: {excerpt(chunk.text, 60)}"
        if (placed := hash((chunk.source, key))) in self._placed:
            self._repeated.add(f"{chunk.source} repeats its own chunks")
        self._placed.add(placed)

    def outcomes(self) -> list[Outcome]:
        problems, causes = Tally(), []
        if self._floods:
            for key in sorted(self._floods, key=lambda key: -self._copies[key]):
                problems.add(f"{self._copies[key]:,} copies of {self._floods[key]}")
            flooding = [copies for copies in self._copies.values() if copies > self._max_copies]
            problems.count = sum(flooding) - len(flooding)
            causes.append(f"{pluralize(len(flooding), 'text')} with over {self._max_copies} copies (audit.maxCopies)")
        if self._repeated.count > self._max_share * self._texts:
            problems = problems if self._floods else self._repeated
            causes.append(f"{self._repeated.count:,} of {self._texts:,} chunks repeat another of the same document")
        if self._repeated_ids.count:
            problems = problems if causes else self._repeated_ids
            causes.append(pluralize(self._repeated_ids.count, "repeated chunk id"))
        return [
            Outcome(
                Check.DUPLICATES,
                self._texts or self._repeated_ids.count,
                problems,
                f"duplicate flood: {'; '.join(causes)}",
                "Delete the copies, and make ingestion replace a document's chunks.",
                lacking("text", self._texts, self._chunks),
            )
        ]
