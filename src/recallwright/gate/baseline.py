"""The baseline: each query's accepted outcome, with enough of its hits to score it again under new labels."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from recallwright.core.gold import GENERATED, GoldQuery, normalize_spaces
from recallwright.core.hits import Hit, Hits, Unit, Usage, ranks_of
from recallwright.core.labels import Label, Target, fields_needed, key_of, names, options_of
from recallwright.core.metrics import recall, within
from recallwright.core.models import Record, Signature
from recallwright.core.names import TEXT_ID, is_prose, text_id
from recallwright.core.secrets import MASK
from recallwright.gate.checks import best_rank, lists_of
from recallwright.gate.figures import stage_figures
from recallwright.gate.migration import without_counted
from recallwright.gate.owed import HIT_FIELDS, TEXT, has_text, parts_of
from recallwright.gate.rates import grouped
from recallwright.gate.result import Asking, Before, QueryResult, Ranks
from recallwright.gate.rule import fell
from recallwright.gate.waivers import Waiver

FORMAT_VERSION = 1
_RANKS_KEPT = 20


class Entry(Record):
    id: str
    query: str
    history: tuple[str, ...] = ()
    vars: dict[str, str] = Field(default_factory=dict)
    persona: str | None = None
    k: int
    floor: float
    max_rank: int | None = None
    must_retrieve: tuple[Label, ...] = ()
    ranks: Ranks = ()
    """Of each must-label. Quote labels depend on it, because no hit text is kept."""
    stage_ranks: dict[str, Ranks] = Field(default_factory=dict)
    last_ranks: Ranks = ()
    must_not_retrieve: tuple[Label, ...] = ()
    answer_contains: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    quarantined: bool = False
    retrievers: dict[str, float] = Field(default_factory=dict)
    context_recall: float | None = None
    failing: tuple[str, ...] = ()
    accepted: Signature | None = None
    unit: Unit = "chunks"
    ordered: bool = True
    stages: tuple[str, ...] = ()
    """The names of the reply's stages, gated or not."""
    textless: bool = False
    """The hits of one of the labels had no text, although others did."""
    cut_at: int | None = None
    """The last rank kept, where the app returned more."""
    longest_hit: int | None = None
    """In characters, so that triage can tell that the corpus was re-chunked."""
    garbled: bool = False
    """Some hit's text was read in the wrong encoding, so triage does not take that for news."""
    usage: Usage | None = None
    askings: tuple[Asking, ...] = ()
    """The rates, from a run with `--repeat`. The ranks and recalls above are then the best that any asking had."""
    varied: bool = False
    pending: bool = False
    """`gold sync` drafted the query, and no accepted run has asked it yet. It may change or go without a signature."""
    placeholder: bool = False
    """Release 0.1.0 set this for the query that `init` drafted. It has no effect."""
    hits: Hits = ()
    searches: tuple[Hits, ...] = ()
    """Each search's hits, where a label may be found in any of them."""

    _migrated = model_validator(mode="before")(staticmethod(without_counted))

    @model_validator(mode="after")
    def _has_a_rank_per_label(self) -> Self:
        lists = self.last_ranks or self.ranks, *self.stage_ranks.values(), *(each.ranks for each in self.askings)
        if any(len(ranks) != len(self.must_retrieve) for ranks in (self.ranks, *lists)):
            raise ValueError("ranks and mustRetrieve differ in length. Restore the file from git")
        return self

    @classmethod
    def of(cls, result: QueryResult) -> Self:
        gold, depth = result.gold, max(result.gold.k, _RANKS_KEPT)
        lists = lists_of(result.retrieval)
        entry = cls(
            id=gold.id,
            query=gold.query,
            history=gold.history,
            vars=gold.vars,
            persona=gold.persona,
            k=gold.k,
            floor=gold.floor,
            max_rank=gold.max_rank,
            must_retrieve=gold.must_retrieve,
            ranks=result.ranks,
            stage_ranks=result.stage_ranks,
            last_ranks=result.last_ranks,
            must_not_retrieve=gold.must_not_retrieve,
            answer_contains=gold.answer_contains,
            tags=tuple(sorted(gold.tags)),
            quarantined=result.quarantined,
            retrievers=result.retrievers,
            context_recall=result.context_recall,
            failing=tuple(sorted(failure.key for failure in result.failures if failure.check != "baseline")),
            unit=result.retrieval.unit,
            ordered=result.retrieval.ordered,
            stages=tuple(sorted(result.retrieval.stages)),
            textless=bool(result.retrieval.longest_hit) and not has_text(result),
            varied=result.varied and bool(result.askings),
            cut_at=depth if result.retrieval.depth > depth else None,
            longest_hit=result.retrieval.longest_hit,
            garbled=result.retrieval.garbled,
            usage=result.retrieval.usage,
            hits=kept_hits(result.hits, result.retrieval.unit, gold.k),
            searches=tuple(_kept(hits, result.retrieval.unit, depth) for hits in lists) if len(lists) > 1 else (),
        )
        return entry.with_askings(result.askings) if result.askings else entry

    def with_askings(self, askings: Sequence[Asking]) -> Self:
        """Returns the entry with these rates. It fails the checks that every asking failed."""
        # That failure compares with the last baseline, and would mean nothing in this one.
        askings = grouped(
            each.model_copy(update={"failing": tuple(key for key in each.failing if key != "baseline")})
            for each in askings
        )
        contexts = [each.context_recall for each in askings if each.context_recall is not None]
        names = dict.fromkeys(name for each in askings for name in each.retrievers)
        ranks_by_label = zip(*(each.ranks for each in askings), strict=True)
        best = {
            "ranks": tuple(min(filter(None, ranks), default=None) for ranks in ranks_by_label),
            "retrievers": {name: max(each.retrievers.get(name, 0) for each in askings) for name in names},
            "context_recall": max(contexts, default=None),
            "failing": tuple(key for key in askings[0].failing if all(key in each.failing for each in askings)),
        }
        return self.model_copy(update={"askings": askings, **best})

    @property
    def empty(self) -> bool:
        return not self.hits

    @property
    def is_draft(self) -> bool:
        """Says whether the query was generated, and nobody had reviewed it. Reviewing it may change it freely."""
        return GENERATED in self.tags

    @property
    def found(self) -> set[str]:
        pairs = zip(self.must_retrieve, self.ranks, strict=True)
        return {key_of(label) for label, rank in pairs if within(rank, self.k)}

    @property
    def missing(self) -> set[str]:
        return set(map(key_of, self.must_retrieve)) - self.found

    def is_overdue(self, today: date) -> bool:
        return self.accepted is not None and not self.accepted.holds_on(today)

    @property
    def had(self) -> set[str]:
        return parts_of(self, self.hits, self.stages, bool(self.longest_hit) and not self.textless)

    @property
    def waiver(self) -> Waiver | None:
        """Gives the waiver of a known miss. One asking may miss more than the best, which only the rates can judge."""
        labels = None if self.askings else self.missing
        return Waiver(self.accepted, self.failing, labels) if self.accepted else None

    def outcome(self) -> object:
        """Returns what must differ before an entry is rewritten. Hits that only shuffle leave the file alone."""
        by_label = {"must_retrieve", "must_not_retrieve", "ranks", "stage_ranks", "last_ranks"}
        demands = self.model_dump(exclude={"hits", "searches", "cut_at", "longest_hit", "accepted", *by_label})
        lists = self.ranks, self.last_ranks or self.ranks, *self.stage_ranks.values()
        ranks = {
            key_of(label): [(rank if self.ordered else 1) if within(rank, self.k) else None for rank in each]
            for label, *each in zip(self.must_retrieve, *lists, strict=True)
        }
        return demands, ranks, set(map(key_of, self.must_not_retrieve)), len(self.hits), self.had

    def asks_the_same(self, query: "GoldQuery | Entry") -> bool:
        def words(asked: "GoldQuery | Entry") -> list[str]:
            return list(map(normalize_spaces, (*asked.history, asked.query)))

        return words(self) == words(query) and self.persona == query.persona and self.vars == query.vars

    def demands_the_same(self, query: "GoldQuery | Entry") -> bool:
        same_labels = len(query.must_retrieve) == len(self.ranks) and None not in map(
            self._place_of, query.must_retrieve
        )
        return self.asks_the_same(query) and same_labels and _limits(self) == _limits(query)

    def excuses(self, entry: "Entry") -> bool:
        """Says whether all that the other entry fails and misses was signed for in this one."""
        return (
            self.waiver is not None and self.asks_the_same(entry) and self.waiver.covers(entry.failing, entry.missing)
        )

    def askings_for(self, query: "GoldQuery | Entry") -> tuple[Asking, ...]:
        """Gives the rates, in the order of the query's labels. There are none once it demands something else."""
        if not self.askings or not self.demands_the_same(query):
            return ()
        if self.must_retrieve == query.must_retrieve:
            return self.askings
        places = self._places(query, ())
        return tuple(each.model_copy(update={"ranks": _picked(each.ranks, places)}) for each in self.askings)

    def rescore(self, query: "GoldQuery | Entry", returned: Hits) -> Before | str:
        """Scores this entry under the query's labels, or says why that cannot be known."""
        if self.pending:
            return "it is new, and the next `baseline update` records it"
        if not self.asks_the_same(query):
            return "the question has changed"
        if self.cut_at is not None and query.k > self.cut_at:
            return f"it keeps {self.cut_at} ranks, and k is now {query.k}"
        for label in query.must_retrieve:
            if self._place_of(label) is None and (obstacle := self._obstacle(label, query.k)):
                return obstacle
        places = self._places(query, returned)
        pairs = zip(query.must_retrieve, places, strict=True)
        ranks = tuple(self._rank_of(label, at) for label, at in pairs)
        same_labels = None not in places and len(places) == len(self.ranks) and self.k == query.k
        last_ranks = _picked(self.last_ranks, places) if self.last_ranks else () if self.searches else ranks
        return Before(
            recall=recall(ranks, query.k) if ranks else None,
            ranks=ranks,
            stage_ranks={name: _picked(each, places) for name, each in self._stage_ranks().items()},
            stage_ranks_assumed=bool(self._stage_ranks()) and not self.stage_ranks,
            last_ranks=last_ranks,
            hits=_named_like(self.hits, returned),
            had=tuple(sorted(self.had)),
            retrievers=self.retrievers if same_labels else {},
            context_recall=self.context_recall if same_labels else None,
            longest_hit=self.longest_hit,
            garbled=self.garbled,
            usage=self.usage,
            askings=self.askings_for(query),
        )

    def _places(self, query: "GoldQuery | Entry", returned: Hits) -> list[int | None]:
        """Finds each of the query's labels among this entry's.

        A label that has gone from both the query and the `returned` hits was renamed with the app's ids. A new label
        that the kept hits do not know takes its place, or a rename would turn every loss into a gain.
        """
        places = list(map(self._place_of, query.must_retrieve))
        gone = (
            at for at, label in enumerate(self.must_retrieve) if at not in places and not _is_named(label, returned)
        )
        pairs = zip(query.must_retrieve, places, strict=True)
        return [next(gone, None) if at is None and not self._kept_rank(label) else at for label, at in pairs]

    def _place_of(self, label: Label) -> int | None:
        """Finds the label, also after it has gained options. A draft's options come and go as its source is edited."""
        if label in self.must_retrieve:
            return self.must_retrieve.index(label)
        options = set(map(key_of, options_of(label)))
        for at, own in enumerate(self.must_retrieve):
            had = set(map(key_of, options_of(own)))
            if had <= options or (self.is_draft and had & options):
                return at
        return None

    def keeps(self, labels: Sequence[Label]) -> list[bool]:
        """Says of each must-label whether it is still among these."""
        places = set(map(self._place_of, labels))
        return [at in places for at in range(len(self.must_retrieve))]

    def _rank_of(self, label: Label, at: int | None) -> int | None:
        if at is not None and label == self.must_retrieve[at]:
            return self.ranks[at]
        return min(filter(None, (None if at is None else self.ranks[at], self._kept_rank(label))), default=None)

    def _kept_rank(self, label: Label) -> int | None:
        plain = (option for option in options_of(label) if "text" not in fields_needed(option))
        return min(
            filter(None, (best_rank(each, self.searches or [self.hits], self.unit) for each in plain)), default=None
        )

    def _stage_ranks(self) -> dict[str, Ranks]:
        """Gives the ranks in each stage. An older entry has only recalls: a stage that found all takes the hits'."""
        ranks = tuple(min(rank or self.k, self.k) for rank in self.ranks)
        return self.stage_ranks or {name: ranks for name, value in stage_figures(self).items() if value == 1}

    def _obstacle(self, label: Label, k: int) -> str | None:
        """Says why a new label cannot be looked up in the kept hits, if it cannot."""
        for field in sorted(fields_needed(label) - {"text"}):
            if self.hits and all(getattr(hit, field) is None for hit in self.hits):
                return f"a new label names a {field}, and its hits name none"
        lists = self.searches or [self.hits]
        top = [hit for hits in lists for hit in _kept(hits, self.unit, k)]
        quotes = [option for option in options_of(label) if isinstance(option, Target) and option.text]
        if any(names(option, hit) for option in quotes for hit in top):
            return "a new quote label needs hit text, which a baseline does not keep"
        if any(MASK in hit.id + hit.source for hit in top) and not _is_named(label, top):
            return "a new label may name a hit in whose name a secret was masked"
        return None

    def loses_against(self, old: "Entry") -> bool:
        """Says whether this entry is worse than the old one, or lacks something that the old one measured."""
        before = old.rescore(self, self.hits)
        if isinstance(before, str):
            # The labels that both have can still be compared, so that a new label cannot smuggle a loss in.
            is_worse = old.asks_the_same(self) and bool(old.found & self.missing)
        else:
            is_worse = fell(before, before.askings, self, self.askings, self.k, self.ordered)
        may_find_less = old.is_draft or bool(old.askings_for(self))
        finds_less = len(self.found) < len(old.found) and not may_find_less
        return is_worse or finds_less or bool(self.hits and old.had - self.had)


def _picked(ranks: Ranks, places: Sequence[int | None]) -> Ranks:
    return tuple(None if at is None else ranks[at] for at in places)


def kept_hits(hits: Hits, unit: Unit, k: int) -> Hits:
    return _kept(hits, unit, max(k, _RANKS_KEPT))


def _kept(hits: Hits, unit: Unit, depth: int) -> Hits:
    """Gives the top hits as a baseline keeps them: without text, and with short scores."""
    return tuple(
        Hit(hit.id, hit.document, score=None if hit.score is None else float(f"{hit.score:.4g}"), page=hit.page)
        for hit, rank in zip(hits, ranks_of(hits, unit), strict=True)
        if rank <= depth
    )


def _named_like(kept: Hits, returned: Hits) -> Hits:
    """Gives a digest for a name to the hits that an older baseline names by their text, as today's are named."""
    if not any(hit.id.startswith(TEXT_ID) for hit in returned):
        return kept
    plain = {name for hit in returned for name in (hit.id, hit.source)}
    names = {name: text_id(name) for hit in kept for name in {hit.id, hit.source} - plain if is_prose(name)}
    return tuple(hit.renamed(names) for hit in kept)


def _is_named(label: Label, hits: Sequence[Hit]) -> bool:
    return any(names(option, hit) for option in options_of(label) for hit in hits)


def _limits(query: GoldQuery | Entry) -> object:
    return query.k, query.floor, query.max_rank, set(query.answer_contains)


class Baseline(Record):
    format_version: Literal[1] = 1
    queries: tuple[Entry, ...]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        if len(self.entries) < len(self.queries):
            [(name, _)] = Counter(entry.id for entry in self.queries).most_common(1)
            raise ValueError(f"{name} has two entries, probably from a merge. Keep one")
        return self

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.queries}

    @property
    def stages(self) -> set[str]:
        """Names the stages that any entry has, which a source of hits without stages cannot show."""
        return {name for entry in self.queries for name in entry.had} - {TEXT, *HIT_FIELDS}
