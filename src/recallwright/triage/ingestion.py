"""Faults of ingestion that show as a loss in a later stage: orphans and a half-done migration."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import Label, describe, options_of, rank_of
from recallwright.core.metrics import within
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.result import QueryResult, Triage
from recallwright.triage.stages import fallen_retrievers


@dataclass(frozen=True)
class Upstream:
    orphans: Collection[str] = ()
    """Documents that the app returned, and the source does not have."""
    other_models: Mapping[str, str] = field(default_factory=dict)
    """In an index of several embedding models, the documents that do not have the expected one."""

    def explain(self, result: QueryResult) -> QueryResult:
        """Hands the query to ingestion, where one of these accounts for the stage that triage found."""
        found = result.triage
        if not found or found.owner not in ("first-stage", "ranking", "unknown") or result.status == "known-miss":
            return result
        cause = None
        # Without its orphans, a list of hits may lack a field that a label needs.
        with suppress(RecallwrightError):
            cause = self._outranked(result) or self._migrated(result)
        return result.model_copy(update={"triage": cause}) if cause else result

    def _outranked(self, result: QueryResult) -> Triage | None:
        for place, label in _losses(result):
            hits, bar = result.retrieval.stages[place] if place else result.hits, _bar(result, place)
            if within(
                rank_of(label, [hit for hit in hits if hit.source not in self.orphans], result.retrieval.unit), bar
            ):
                ahead = hits[: rank_of(label, hits)]
                names = [*dict.fromkeys(hit.source for hit in ahead if hit.source in self.orphans)]
                where = f"in the {place} retriever, " if place else ""
                return Triage(
                    owner="ingestion",
                    evidence=f"{where}{describe(label)} is pushed out by {pluralize(len(names), 'orphan')} "
                    f"that the source no longer has: {join_first(names, 3)}",
                    first_check="Run `recallwright audit`, and check that ingestion handles deletions.",
                )
        return None

    def _migrated(self, result: QueryResult) -> Triage | None:
        for _, label in _losses(result):
            for option in options_of(label):
                name = option if isinstance(option, str) else option.document or ""
                if model := self.other_models.get(name):
                    return Triage(
                        owner="ingestion",
                        evidence=f"the index mixes embedding models, and {name} is embedded with {model}",
                        first_check="Run `recallwright audit`, and embed every chunk with the queries' model.",
                    )
        return None


def _bar(result: QueryResult, retriever: str | None) -> int:
    return result.gold.k if retriever else result.gold.worst_passing_rank


def _losses(result: QueryResult) -> list[tuple[str | None, Label]]:
    """Returns the labels that the final hits miss, and then those that a fallen retriever does."""
    places = [(None, result.hits), *((name, result.retrieval.stages[name]) for name in fallen_retrievers(result))]
    return [
        (place, label)
        for place, hits in places
        for label in result.gold.must_retrieve
        if not within(rank_of(label, hits, result.retrieval.unit), _bar(result, place))
    ]
