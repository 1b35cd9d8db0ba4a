"""Fills a gold set with drafted queries, and says how that went."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GENERATED, GoldQuery, GoldSet, QueuedQuestion, Source, is_from_init
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.goldsets.edit import derive_id, put_queries
from recallwright.goldsets.file import gold_lock, read_or_start, write_gold_set
from recallwright.goldsets.generate.drafting import Drafter
from recallwright.goldsets.suggest.logs import read_log

_SAVE_SECONDS = 2
_DRAFTED_FIELDS = {"id", "query", "must_retrieve", "floor", "tags", "generated", "frozen"}


def is_untouched(query: GoldQuery) -> bool:
    """Says whether the query is a draft to which nobody has added anything, so that dropping it loses no work."""
    if not (query.generated and query.is_draft and query.tags == (GENERATED,)):
        return False
    # An earlier release stored no digest, but made the id of the question.
    has_own_words = query.generated.digest is not None or query.id == derive_id(query.query)
    return has_own_words and query.model_fields_set <= _DRAFTED_FIELDS


def real_questions(gold: GoldSet, log: Path | None) -> list[str]:
    """Lists the questions that people wrote, which show a model how to ask: the log's, or else the gold set's."""
    if log and (logged := sorted({event.question for event in read_log(log).events})):
        return logged
    written: list[GoldQuery | QueuedQuestion] = [
        *(query for query in gold.queries if not query.is_placeholder),
        *(entry for entry in gold.queue if not is_from_init(entry)),
    ]
    return [each.query for each in written if not each.generated and not each.history]


@dataclass
class Generation:
    """Drafts until the set has `count` queries of the drafter's seed and model."""

    path: Path
    drafter: Drafter
    source: Source | None
    count: int
    replace: bool = False
    earlier: int = 0
    of_other_seeds: int = 0
    saved: list[GoldQuery] = field(default_factory=list)
    replaced: int = 0

    @property
    def total(self) -> int:
        return self.earlier + len(self.saved)

    def run(self, show_progress: Callable[[int], None]) -> None:
        """Saves as it goes, and whatever stops it, so that the same command goes on from there."""
        gold = read_or_start(self.path)
        kept = [query for query in gold.queries if not (self.replace and is_untouched(query))]
        self._check_source(gold.source, kept)
        self.earlier = sum(map(self.drafter.is_own, kept))
        self.of_other_seeds = sum(query.generated is not None for query in kept) - self.earlier
        wanted = max(0, self.count - self.earlier)
        unsaved: list[GoldQuery] = []
        due = time.monotonic() + _SAVE_SECONDS
        try:
            for query in islice(self.drafter.drafts(kept, wanted), wanted):
                unsaved.append(query)
                show_progress(self.total + len(unsaved))
                if (started := time.monotonic()) > due:
                    self._save(unsaved)
                    unsaved = []
                    # A large set takes long to write, and most of the time should go to drafting.
                    due = time.monotonic() + max(_SAVE_SECONDS, 10 * (time.monotonic() - started))
        finally:
            self._save(unsaved)
        if (self.earlier or self.of_other_seeds) and not self.saved and gold.source != self.source:
            self._write([])

    def summary(self) -> Iterator[str]:
        origins = [query.generated for query in self.saved if query.generated]
        if origins:
            sources = pluralize(len({origin.source for origin in origins}), "document")
            yield f"Drafted {pluralize(len(origins), 'query')} from {sources}."
            yield from _tally(Counter(origin.method for origin in origins))
        if self.earlier:
            yield f"The set already had {self.earlier:,} of this seed. For more, raise --count or change --seed."
        if self.replaced:
            yield f"Replaced {pluralize(self.replaced, 'unreviewed draft')}."
        if rejected := self.drafter.rejected:
            yield f"Rejected {pluralize(rejected.total(), 'draft')}."
            yield from _tally(rejected)
        if bare := self.drafter.without_prose:
            yield f"No sentence to ask about in {pluralize(len(bare), 'document')}: {join_first(sorted(bare), 3)}."

    def _check_source(self, before: Source | None, kept: Sequence[GoldQuery]) -> None:
        """Refuses a second source, since the drafts of the first would look as if their documents had been retired."""
        names = {query.generated.source for query in kept if query.generated and query.is_draft} - {None}
        if not names or (before and before.path) == (self.source and self.source.path):
            return
        if foreign := names - {document.id for document in self.drafter.documents}:
            raise RecallwrightError(
                f"{display_path(self.path)} has drafts from documents that are not in this source: "
                f"{join_first(sorted(map(str, foreign)), 3)}. A gold set follows one source. Name another set with "
                "--to, or drop those drafts with --replace."
            )

    def _save(self, queries: Sequence[GoldQuery]) -> None:
        if queries:
            self._write(queries)
            self.saved += queries

    def _write(self, queries: Sequence[GoldQuery]) -> None:
        with gold_lock(self.path):
            gold = read_or_start(self.path)
            if self.replace and not self.saved:
                kept = tuple(query for query in gold.queries if not is_untouched(query))
                self.replaced, gold = len(gold.queries) - len(kept), gold.model_copy(update={"queries": kept})
            write_gold_set(self.path, put_queries(gold.model_copy(update={"source": self.source}), queries))


def _tally(counts: Counter[str]) -> list[str]:
    return [f"{number:>7,}  {name}" for name, number in counts.most_common()]
