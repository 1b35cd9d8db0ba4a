"""Finds label rot: labels that no chunk of the index can satisfy, however good retrieval is."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from recallwright.audit.paths import names_for
from recallwright.core.documents import Chunk
from recallwright.core.gold import GoldQuery
from recallwright.core.labels import Label, Target, canonical, describe, key_of, options_of, same_name
from recallwright.core.passages import Coverage
from recallwright.core.quote_search import Passage, QuoteSearch
from recallwright.core.validation import nearest
from recallwright.core.wording import shorten

# Each quote that is looked for outside its own document costs a comparison with every chunk.
_QUOTES_TRACED = 20
_NAMES_COMPARED = 10


@dataclass(frozen=True)
class Rot:
    query_id: str
    label: Label
    message: str
    must: bool = True
    """This is False for a label of shouldRetrieve."""


@dataclass
class _Wanted:
    """Holds one option of a label, and what the index has shown of it so far."""

    option: str | Target
    quote: QuoteSearch | None = None
    coverage: Coverage | None = None
    named: bool = False
    """Some chunk has its id, document and page."""
    textless: bool = False
    pageless: bool = False
    """It names a page, and was compared with a chunk that does not say which page it is from."""

    @classmethod
    def of(cls, option: str | Target) -> "_Wanted":
        if isinstance(option, str):
            return cls(option)
        quote = QuoteSearch(option.quote) if option.quote else None
        return cls(option, quote, Coverage(option.passage, option.has_home) if option.passage else None)

    @property
    def found(self) -> bool:
        return self.quote.found if self.quote else self.coverage.is_enough if self.coverage else self.named

    @property
    def name(self) -> str | None:
        name = self.option if isinstance(self.option, str) else self.option.id or self.option.document
        return name and canonical(name)

    def see(self, chunk: Chunk, documents: Collection[str], passage: Passage) -> None:
        """`documents` are the names that the chunk's document goes by."""
        option = self.option
        if isinstance(option, Target):
            if option.id and not same_name(option.id, chunk.id):
                return
            if option.document and canonical(option.document) not in documents:
                return
            if option.page is not None and chunk.page not in (None, option.page):
                return
            self.pageless |= option.page is not None and chunk.page is None
        self.named = True
        self.textless |= chunk.text is None
        if self.quote:
            self.quote.see(passage, skim=self.name is None)
        if self.coverage:
            self.coverage.see(chunk.text or "", canonical(chunk.source))


def _names_of(chunk: Chunk) -> Collection[str]:
    if chunk.document is None:
        return ()
    return names_for(canonical(chunk.document)) if chunk.layout else (canonical(chunk.document),)


class RotSearch:
    """Sees each chunk once, in any order. A chunk meets only the labels that name it, and quotes that name nothing."""

    def __init__(self, queries: Sequence[GoldQuery]) -> None:
        self._labels = [
            (query.id, label, must)
            for query in queries
            for must, labels in ((True, query.must_retrieve), (False, query.should_retrieve))
            for label in labels
        ]
        options = {key_of(option): option for _, label, _ in self._labels for option in options_of(label)}
        self._wanted = {key: _Wanted.of(option) for key, option in options.items()}
        self._waiting: dict[str | None, list[_Wanted]] = defaultdict(list)
        for wanted in self._wanted.values():
            self._waiting[wanted.name].append(wanted)
        self._has_documents = False
        self.labels = len(self._labels)
        self.sources: set[str] = set()
        self.sound: set[str] = set()
        """After `conclude`, this holds the keys of the labels that some chunk satisfies."""
        self.unverified: list[str] = []
        """After `conclude`, this lists the labels that need a field which the index lacks."""

    def see(self, chunk: Chunk) -> None:
        documents = _names_of(chunk)
        if chunk.source not in self.sources:
            self.sources.update([chunk.source, *documents])
        self._has_documents |= chunk.document is not None
        passage = None
        for name in {canonical(chunk.id), *documents, None}:
            if waiting := self._waiting.get(name):
                passage = passage or Passage(chunk)
                for wanted in waiting:
                    wanted.see(chunk, documents, passage)
                self._waiting[name] = [wanted for wanted in waiting if not wanted.found]

    def conclude(self, again: Iterable[Chunk] = ()) -> list[Rot]:
        """Judges the labels. `again` rereads the chunks, only for quotes that name no document or a vanished one."""
        for wanted in self._wanted.values():
            if wanted.quote:
                wanted.quote.join_edges()
        _follow_leads([each.quote for each in self._waiting[None] if each.quote and not each.found], again)
        rotten = list(self._rotten())
        unlocated = dict.fromkeys(each.quote for *_, options in rotten for each in options if not each.named)
        _trace([quote for quote in unlocated if quote][:_QUOTES_TRACED], again)
        names = sorted(self.sources, key=str.casefold) if rotten else []
        return [
            Rot(query_id, label, "; ".join(_explain(wanted, names) for wanted in options), must)
            for query_id, label, must, options in rotten
        ]

    def _rotten(self) -> Iterator[tuple[str, Label, bool, list[_Wanted]]]:
        """Yields the rotten labels with their options, and notes the others as sound or unverified."""
        for query_id, label, must in self._labels:
            options = [self._wanted[key_of(option)] for option in options_of(label)]
            if any(wanted.found and not wanted.pageless for wanted in options):
                self.sound.add(key_of(label))
            elif any(wanted.found or self._is_unknowable(wanted) for wanted in options):
                self.unverified.append(f"{query_id}: {describe(label)}")
            else:
                yield query_id, label, must, options

    def _is_unknowable(self, wanted: _Wanted) -> bool:
        may_be_document = isinstance(wanted.option, str) or wanted.option.document is not None
        return wanted.textless or (may_be_document and bool(self.sources) and not self._has_documents)


def _follow_leads(quotes: list[QuoteSearch], chunks: Iterable[Chunk]) -> None:
    by_source = defaultdict(list)
    for quote in quotes:
        for source in quote.leads:
            by_source[source].append(quote)
    for chunk in chunks if by_source else ():
        for quote in by_source.get(chunk.source, ()):
            quote.see(Passage(chunk))
    for quote in quotes:
        quote.join_edges()


def _trace(quotes: list[QuoteSearch], chunks: Iterable[Chunk]) -> None:
    for chunk in chunks if quotes else ():
        passage = Passage(chunk)
        for quote in quotes:
            quote.consider(passage)


def _explain(wanted: _Wanted, names: list[str]) -> str:
    option, quote = wanted.option, wanted.quote
    page = f" page {option.page}" if isinstance(option, Target) and option.page is not None else ""
    among = f" of {wanted.name}{page}" if wanted.name else ""
    if isinstance(option, Target) and quote and (wanted.named or not wanted.name):
        problem = f'no chunk{among} holds "{option.quote}"'
    elif isinstance(option, Target) and wanted.coverage and (wanted.named or not wanted.name):
        opening = shorten(option.passage or "", 60)
        problem = f'the chunks{among} cover only {wanted.coverage.share:.0%} of the passage "{opening}"'
    else:
        whole = option if isinstance(option, str) else " ".join(filter(None, [option.document, option.id]))
        problem = f"{whole}{page} is not in the index"
    if quote and quote.nearest:
        return f"{problem}; the nearest passage is in {quote.nearest}"
    if wanted.name and not wanted.named and not page:
        at = bisect(names, wanted.name.casefold(), key=str.casefold)
        if similar := nearest(wanted.name, names[max(0, at - _NAMES_COMPARED) : at + _NAMES_COMPARED]):
            return f"{problem}; the nearest name is {similar}"
    return problem
