"""Records in a gold set where its documents are, and goes back to them later."""

import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from recallwright.config.audit import DocumentFields, SourceStore
from recallwright.core.gold import GoldQuery, GoldSet, Source
from recallwright.core.quotes import normalise
from recallwright.core.validation import validate
from recallwright.files.reading import display_path
from recallwright.goldsets.generate.drafting import Drafter
from recallwright.goldsets.generate.known_item import KnownItemWriter
from recallwright.goldsets.generate.naming import LabelStyle
from recallwright.goldsets.generate.quoting import quote_for
from recallwright.goldsets.generate.sentences import Sentence
from recallwright.goldsets.word_search import WordSearch
from recallwright.stores.base import source_reader

_READER_SETTINGS = {"include", "exclude", "prefix", "fields"}


def describe_source(gold_path: Path, store: SourceStore, drafter: Drafter) -> Source | None:
    """Gives the `source` of a set that is drafted in this way, or None if the documents are not in files."""
    if store.path is None or store.table or store.query:
        return None
    return Source(
        path=Path(os.path.relpath(store.path.resolve(), gold_path.resolve().parent)).as_posix(),
        **store.model_dump(include=_READER_SETTINGS, exclude_unset=True),
        names=drafter.style.patterns,
        label=drafter.style.holds,
        seed=drafter.seed,
        model=drafter.model,
    )


class GoldSource:
    """The documents that a gold set was drafted from."""

    def __init__(self, store: SourceStore, source: Source) -> None:
        self.documents = source_reader(store)
        self.style = LabelStyle(source.names, source.label)
        self._seed = source.seed
        self._search = WordSearch(self.documents)

    def draft(self, document_ids: Collection[str], existing: Collection[GoldQuery], each: int = 1) -> list[GoldQuery]:
        """Drafts up to `each` new queries for each of these documents, with no model."""
        writer, wanted = KnownItemWriter(self._search), set(document_ids)
        drafts: list[GoldQuery] = []
        for document in self.documents if wanted else ():
            if document.id in wanted:
                drafter = Drafter([document], self._search, writer, self.style, self._seed)
                drafts += islice(drafter.drafts([*existing, *drafts], each), each)
        return drafts

    def anchored(self, query: GoldQuery, sentence: Sentence) -> GoldQuery | None:
        """Moves a draft's label to this sentence, or returns None if no quote singles it out."""
        quote = quote_for(sentence, query.query, self._search, normalise(sentence.document.text))
        if quote is None or query.generated is None:
            return None
        place = {"source": sentence.document.id, "sentence": sentence.key, "text": sentence.text}
        label = self.style.label(sentence.document, quote)
        moved = {"must_retrieve": (label,), "generated": query.generated.model_copy(update=place)}
        return query.model_copy(update=moved).as_draft()

    def close(self) -> None:
        self._search.close()


def open_gold_source(gold_path: Path, gold: GoldSet) -> GoldSource | None:
    """Returns None if the set names no source, or if that is not at hand."""
    source = gold.source
    if source is None or not (path := (gold_path.resolve().parent / source.path).resolve()).exists():
        return None
    settings = source.model_dump(include=_READER_SETTINGS, exclude_none=True)
    if source.fields:
        settings["fields"] = validate(DocumentFields, source.fields, f"{display_path(gold_path)}: source.fields")
    return GoldSource(SourceStore(path=path).model_copy(update=settings), source)
