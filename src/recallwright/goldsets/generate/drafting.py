"""Goes round the documents, and drafts one query from each in turn."""

import hashlib
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from random import Random

from recallwright.core.documents import SourceDocument
from recallwright.core.gold import GENERATED, REWORDED, Generated, GoldQuery
from recallwright.core.quotes import normalise
from recallwright.goldsets.edit import asked_by, question_key
from recallwright.goldsets.generate.naming import LabelStyle
from recallwright.goldsets.generate.quoting import quote_for
from recallwright.goldsets.generate.sentences import Sentence, sentences_of
from recallwright.goldsets.generate.writer import QuestionWriter, Rejected, Written
from recallwright.goldsets.word_search import WordSearch

# Only the documents that are picked stay in memory. Most are spares, for those that yield no query.
_FEWEST_PICKED, _PICKED_PER_QUERY = 1_000, 10
_LONGEST_SLUG = 40
_NOT_UNIQUE = Rejected("the passage stands in several places")
_MOST_REWORDED = 0.25
"""The share of a set that may be reworded. More would notice no more, and some of them read oddly."""


@dataclass
class Drafter:
    documents: Iterable[SourceDocument]
    search: WordSearch
    writer: QuestionWriter
    style: LabelStyle
    seed: int
    model: str | None = None
    rejected: Counter[str] = field(default_factory=Counter)
    without_prose: list[str] = field(default_factory=list)
    """The documents that were reached, and have no sentence to ask about."""

    def is_own(self, query: GoldQuery) -> bool:
        """Says whether the query was drafted with this seed and model, and so counts towards the number asked for."""
        origin = query.generated
        return origin is not None and (origin.seed, origin.model) == (self.seed, self.model)

    def drafts(self, existing: Collection[GoldQuery], wanted: int) -> Iterator[GoldQuery]:
        """Yields new queries until the documents run out. It goes on from where the existing ones stopped."""
        origins = [query.generated for query in existing if query.generated]
        used: dict[str | None, set[str | None]] = defaultdict(set)
        for origin in origins:
            used[origin.source].add(origin.sentence)
        asked, ids = set(map(asked_by, existing)), {query.id for query in existing}
        shares = Counter(origin.source for origin in origins)
        methods = Counter(origin.method for origin in origins)
        turns = [
            (
                shares[document.id],
                self._hash(document.id),
                place,
                self._queries(document, used[document.id], ids, asked, methods),
            )
            for place, document in enumerate(self._in_order(shares, wanted))
        ]
        # A heap: the document with the fewest queries has the next turn.
        heapq.heapify(turns)
        while turns:
            share, order, place, queries = heapq.heappop(turns)
            if query := next(queries, None):
                heapq.heappush(turns, (share + 1, order, place, queries))
                asked.add(asked_by(query))
                yield query

    def _in_order(self, shares: Counter[str | None], wanted: int) -> list[SourceDocument]:
        """Picks the documents by a hash of their ids, so that adding one hardly changes which others are picked."""

        def place(document: SourceDocument) -> tuple[int, bool, bytes]:
            return shares[document.id], not document.text.strip(), self._hash(document.id)

        return heapq.nsmallest(max(_FEWEST_PICKED, _PICKED_PER_QUERY * wanted), self.documents, key=place)

    def _queries(
        self, document: SourceDocument, used: set[str | None], ids: set[str], asked: set[str], methods: Counter[str]
    ) -> Iterator[GoldQuery]:
        sentences = {sentence.key: sentence for sentence in sentences_of(document)}
        if not (sentences or document.unread):
            self.without_prose.append(document.path or document.id)
        text = normalise(document.text)
        ordered = [sentences[key] for key in sorted(sentences, key=self._hash)]

        def is_unused(sentence: Sentence) -> bool:
            return sentence.key not in used and draft_id(sentence) not in ids

        plain = (self._draft(each, text, asked) for each in filter(is_unused, ordered))
        rewordings = self.writer.reword(list(sentences.values())) if sentences else ()
        reworded = (self._labelled(each, written, text, asked) for each, written in rewordings if is_unused(each))
        while True:
            # Few documents can be reworded, so each is tried. The app may miss such a question, so the next is plain.
            is_for_meaning = len(used) % 2 == 0 and methods[REWORDED] <= _MOST_REWORDED * methods.total()
            query = next(filter(None, chain(reworded, plain) if is_for_meaning else plain), None)
            if not (query and query.generated):
                return
            used.add(query.generated.sentence)
            methods[query.generated.method] += 1
            yield query

    def _draft(self, sentence: Sentence, document_text: str, asked: set[str]) -> GoldQuery | None:
        # This comes first, so that no model is paid for a sentence that cannot be labelled.
        quote = quote_for(sentence, "", self.search, document_text)
        written = self.writer.write(sentence, Random(self._hash(sentence.key))) if quote else _NOT_UNIQUE
        if isinstance(written, Written) and question_key(written.question) in asked:
            written = Rejected("the set already has the question")
        if isinstance(written, Rejected):
            self.rejected[written.reason] += 1
            return None
        quote = quote_for(sentence, written.question, self.search, document_text) or quote
        return self._query(sentence, written, quote) if quote else None

    def _labelled(self, sentence: Sentence, written: Written, document_text: str, asked: set[str]) -> GoldQuery | None:
        if question_key(written.question) in asked:
            return None
        quote = quote_for(sentence, written.question, self.search, document_text)
        return self._query(sentence, written, quote) if quote else None

    def _query(self, sentence: Sentence, written: Written, quote: str) -> GoldQuery:
        origin = Generated(
            method=written.method,
            model=self.model,
            seed=self.seed,
            source=sentence.document.id,
            sentence=sentence.key,
            text=sentence.text,
        )
        return GoldQuery(
            id=draft_id(sentence),
            query=written.question,
            must_retrieve=(self.style.label(sentence.document, quote),),
            # Nobody has said that the app must find it, so it is only compared with the baseline.
            floor=0.0,
            tags=(GENERATED,),
            generated=origin,
        ).as_draft()

    def _hash(self, text: str) -> bytes:
        return hashlib.sha256(f"{self.seed} {text}".encode(errors="replace")).digest()


def draft_id(sentence: Sentence) -> str:
    """Makes an id of a digest of the document and sentence, and the document's name. It depends on no other query.

    The digest comes first, so that the drafts of two branches scatter through a sorted file and seldom meet.
    """
    slug = "-".join(re.findall(r"[^\W_]+", normalise(sentence.document.id)))[-_LONGEST_SLUG:].strip("-")
    digest = hashlib.sha256(f"{sentence.document.id} {sentence.key}".encode(errors="replace")).hexdigest()
    return f"{digest[:8]}-{slug or 'query'}"
