"""The baseline: each query's accepted outcome, with enough of its hits to score it again under new labels."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from recallwright.core.gold import GoldQuery, normalize_spaces
from recallwright.core.hits import Hit, Hits, Unit, Usage, ranks_of
from recallwright.core.labels import Label, Target, fields_needed, key_of, names, options_of
from recallwright.core.metrics import recall, within
from recallwright.core.models import EPSILON, Record, Signature
from recallwright.core.secrets import MASK
from recallwright.gate.checks import best_rank, lists_of
from recallwright.gate.figures import stage_figures
from recallwright.gate.rates import count, grouped
from recallwright.gate.result import Asking, Before, QueryResult

FORMAT_VERSION = 1
_RANKS_KEPT = 20


class Entry(Record):
    id: str
    query: str
    history: tuple[str, ...] = ()
    persona: str | None = None
    k: int
    floor: float
    max_rank: int | None = None
    must_retrieve: tuple[Label, ...] = ()
    ranks: tuple[int | None, ...] = ()
    """Of each must-label. Quote labels depend on it, because no hit text is kept."""
    must_not_retrieve: tuple[Label, ...] = ()
    answer_contains: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    quarantined: bool = False
    retrievers: dict[str, float] = Field(default_factory=dict)
    context_recall: float | None = None
    failing: tuple[str, ...] = ()
    accepted: Signature | None = None
    unit: Unit = "chunks"
    cut_at: int | None = None
    """The last rank kept, where the app returned more."""
    longest_hit: int | None = None
    """In characters, so that triage can tell that the corpus was re-chunked."""
    usage: Usage | None = None
    askings: tuple[Asking, ...] = ()
    """The rates, under `gate.noisy`. The ranks and recalls above are then the best that any asking had."""
    counted: dict[str, float] = Field(default_factory=dict)
    """What the query adds to the baseline's means, where the run that set a mean had another outcome than this."""
    placeholder: bool = False
    """It is the query that `init` drafted, which may go without a signature."""
    hits: Hits = ()
    searches: tuple[Hits, ...] = ()
    """Each search's hits, where a label may be found in any of them."""

    @model_validator(mode="after")
    def _has_a_rank_per_label(self) -> Self:
        if any(len(ranks) != len(self.must_retrieve) for ranks in (self.ranks, *(a.ranks for a in self.askings))):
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
            persona=gold.persona,
            k=gold.k,
            floor=gold.floor,
            max_rank=gold.max_rank,
            must_retrieve=gold.must_retrieve,
            ranks=result.ranks,
            must_not_retrieve=gold.must_not_retrieve,
            answer_contains=gold.answer_contains,
            tags=tuple(sorted(gold.tags)),
            quarantined=result.quarantined,
            retrievers=result.retrievers,
            context_recall=result.context_recall,
            failing=tuple(sorted(failure.key for failure in result.failures if failure.check != "baseline")),
            unit=result.retrieval.unit,
            cut_at=depth if result.retrieval.depth > depth else None,
            longest_hit=result.retrieval.longest_hit,
            usage=result.retrieval.usage,
            placeholder=gold.is_placeholder,
            hits=_kept(result.hits, result.retrieval.unit, depth),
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
    def found(self) -> set[str]:
        pairs = zip(self.must_retrieve, self.ranks, strict=True)
        return {key_of(label) for label, rank in pairs if within(rank, self.k)}

    @property
    def missing(self) -> set[str]:
        return set(map(key_of, self.must_retrieve)) - self.found

    def is_overdue(self, today: date) -> bool:
        return self.accepted is not None and not self.accepted.holds_on(today)

    def outcome(self) -> object:
        """Returns what must differ before an entry is rewritten. Hits that only shuffle leave the file alone."""
        unordered = {"must_retrieve", "must_not_retrieve"}
        incidental = {"hits", "searches", "ranks", "cut_at", "longest_hit", "accepted", "usage", "counted"}
        demands = self.model_dump(exclude=incidental | unordered)
        return demands, self.found, self.missing, set(map(key_of, self.must_not_retrieve)), bool(self.hits)

    def asks_the_same(self, query: "GoldQuery | Entry") -> bool:
        def words(asked: "GoldQuery | Entry") -> list[str]:
            return list(map(normalize_spaces, (*asked.history, asked.query)))

        return words(self) == words(query) and self.persona == query.persona

    def covers(self, query: "GoldQuery | Entry", failing: set[str], missing: set[str]) -> bool:
        """Says whether these failures and missing labels were all signed for."""
        signed = self.accepted is not None and self.asks_the_same(query)
        return signed and failing <= set(self.failing) and missing <= self.missing

    def askings_for(self, query: GoldQuery) -> tuple[Asking, ...]:
        """Gives the rates, in the order of the query's labels. There are none once it demands something else."""
        if count(self.askings) < 2 or not self.asks_the_same(query) or _demands(self) != _demands(query):
            return ()
        if self.must_retrieve == query.must_retrieve:
            return self.askings
        places = [list(map(key_of, self.must_retrieve)).index(key_of(label)) for label in query.must_retrieve]
        return tuple(each.model_copy(update={"ranks": tuple(each.ranks[at] for at in places)}) for each in self.askings)

    def rescore(self, query: "GoldQuery | Entry", returned: Hits) -> Before | str:
        """Scores this entry under the query's labels, or says why that cannot be known.

        A label that has gone from both the query and the `returned` hits was renamed with the app's ids. A new label
        that the kept hits do not know takes over its rank, or a rename would turn every loss into a gain.
        """
        if not self.asks_the_same(query):
            return "the question has changed"
        if self.cut_at is not None and query.k > self.cut_at:
            return f"it keeps {self.cut_at} ranks, and k is now {query.k}"
        known = dict(zip(map(key_of, self.must_retrieve), self.ranks, strict=True))
        wanted = set(map(key_of, query.must_retrieve))
        renamed = [
            known[key_of(label)]
            for label in self.must_retrieve
            if key_of(label) not in wanted and not _is_named(label, returned)
        ]
        same_labels = len(known) == len(wanted) and self.k == query.k
        ranks = []
        for label in query.must_retrieve:
            if key_of(label) in known:
                ranks.append(known[key_of(label)])
                continue
            if obstacle := self._obstacle(label, query.k):
                return obstacle
            plain = [option for option in options_of(label) if "text" not in fields_needed(option)]
            found = (best_rank(option, self.searches or [self.hits], self.unit) for option in plain)
            rank = min(filter(None, found), default=None)
            is_renamed = rank is None and bool(renamed)
            ranks.append(renamed.pop(0) if is_renamed else rank)
            same_labels &= is_renamed
        return Before(
            recall=recall(ranks, query.k) if ranks else None,
            ranks=tuple(ranks),
            hits=self.hits,
            retrievers=self.retrievers if same_labels else {},
            context_recall=self.context_recall if same_labels else None,
            longest_hit=self.longest_hit,
            usage=self.usage,
            counted=self.counted if same_labels else {},
        )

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
        """Says whether the old entry found or measured something that this one does not."""
        before = old.rescore(self, self.hits)
        # The labels that both have can always be compared, so that a new label cannot smuggle a loss in.
        if isinstance(before, str):
            lost_label = old.asks_the_same(self) and bool(old.found & self.missing)
        else:
            pairs = zip(before.ranks, self.ranks, strict=True)
            lost_label = any(within(then, self.k) and not within(now, self.k) for then, now in pairs)
        # Counts of labels, unlike shares, still compare after labels were added or replaced.
        now, size, old_size = stage_figures(self), len(self.ranks), len(old.ranks)
        return (
            lost_label
            or len(self.found) < len(old.found)
            or bool(self.must_retrieve and old.hits and not self.hits)
            or any(now.get(name, -1) * size < then * old_size - EPSILON for name, then in stage_figures(old).items())
        )


def _kept(hits: Hits, unit: Unit, depth: int) -> Hits:
    """Gives the top hits as a baseline keeps them: without text, and with short scores."""
    return tuple(
        Hit(hit.id, hit.document, score=None if hit.score is None else float(f"{hit.score:.4g}"), page=hit.page)
        for hit, rank in zip(hits, ranks_of(hits, unit), strict=True)
        if rank <= depth
    )


def _is_named(label: Label, hits: Sequence[Hit]) -> bool:
    return any(names(option, hit) for option in options_of(label) for hit in hits)


def _demands(query: GoldQuery | Entry) -> object:
    return set(map(key_of, query.must_retrieve)), query.k, query.floor, query.max_rank, set(query.answer_contains)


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
