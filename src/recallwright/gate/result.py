"""The result of one query: what came back, and how it was judged."""

from typing import Any, Literal

from pydantic import Field, GetJsonSchemaHandler, SerializerFunctionWrapHandler, model_serializer, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hits, Retrieval, Usage
from recallwright.core.labels import Label
from recallwright.core.models import EPSILON, Record, Signature
from recallwright.gate.migration import without_counted

Status = Literal["pass", "fail", "known-miss", "error", "blocked"]
Owner = Literal["isolation", "ingestion", "first-stage", "ranking", "generation", "label", "unknown"]
QueryCheck = Literal["floor", "baseline", "maxRank", "noAnswer", "mustNotRetrieve", "isolation", "context", "answer"]
LEAKS = ("mustNotRetrieve", "isolation")
Ranks = tuple[int | None, ...]
"""The rank of each must-label, also beyond k."""


class Failure(Record):
    check: QueryCheck
    message: str
    subject: str | None = None
    """Tells apart two failures of one check, such as two labels below maxRank."""

    @property
    def key(self) -> str:
        return f"{self.check}: {self.subject}" if self.subject else self.check

    @property
    def is_leak(self) -> bool:
        return self.check in LEAKS


class Asking(Record):
    """One outcome of asking a query, and how often it came."""

    times: int = Field(default=1, ge=1, le=1000)
    ranks: Ranks = ()
    empty: bool = False
    retrievers: dict[str, float] = Field(default_factory=dict)
    context_recall: float | None = None
    failing: tuple[str, ...] = ()

    @property
    def stage_ranks(self) -> dict[str, Ranks]:
        """Has none, since rates keep only each stage's recall."""
        return {}


class Rate(Record):
    """How often a query found all of its labels and failed no check."""

    good: int
    askings: int

    def __str__(self) -> str:
        return f"{self.good} of {self.askings}"


class Before(Record):
    """The query in the baseline, scored under today's labels."""

    recall: float | None = None
    ranks: Ranks = ()
    stage_ranks: dict[str, Ranks] = Field(default_factory=dict)
    stage_ranks_assumed: bool = False
    """An older entry knew only that its stages found every label, so their ranks here are those in the hits."""
    last_ranks: Ranks = ()
    """In the turn's last search. It is empty where that is unknown."""
    hits: Hits = ()
    had: tuple[str, ...] = ()
    """What its reply had, such as `hits:text` and `stage:pool`, which today's must have too."""
    retrievers: dict[str, float] = Field(default_factory=dict)
    context_recall: float | None = None
    longest_hit: int | None = None
    garbled: bool = False
    usage: Usage | None = None
    askings: tuple[Asking, ...] = ()
    rate: Rate | None = None
    """Set where the baseline has rates for the query as it is today."""

    _migrated = model_validator(mode="before")(staticmethod(without_counted))

    @property
    def empty(self) -> bool:
        return not self.hits


class Triage(Record):
    owner: Owner
    evidence: str
    first_check: str


class IndexNote(Record):
    """What `audit.index` and `audit.source` show of a lost label."""

    state: Literal["found", "rot", "orphans", "model"]
    evidence: str = ""


class Evidence(Record):
    """Paths are relative to the run's folder."""

    screenshot: str | None = None
    trace: str | None = None


class QueryResult(Record):
    """A query, what the app returned, and how that was judged. In JSON, the retrieval's keys stand beside the rest."""

    id: str
    status: Status
    gold: GoldQuery
    retrieval: Retrieval = Retrieval()
    recall: float | None = None
    missing: tuple[Label, ...] = ()
    ranks: Ranks = ()
    stage_ranks: dict[str, Ranks] = Field(default_factory=dict)
    """The ranks in each gated stage, by names such as `stage:context`."""
    last_ranks: Ranks = ()
    """The ranks in the last search, where a label may be found in any of several."""
    should_ranks: Ranks = ()
    should_recall: float | None = None
    retrievers: dict[str, float] = Field(default_factory=dict)
    """Recall of each gated retriever."""
    context_recall: float | None = None
    """The share of the must-labels that reached the context, where that was captured."""
    failures: tuple[Failure, ...] = ()
    error: str | None = None
    """Why there are no hits to judge."""
    unheld: bool = False
    """Measured, but with neither floor nor baseline to hold it."""
    notes: tuple[str, ...] = ()
    before: Before | None = None
    overlap: float | None = None
    """The share of the baseline's top k that is still in the top k."""
    displaced_by: tuple[str, ...] = ()
    """Documents that are new in the top k, where a label was lost."""
    accepted: Signature | None = None
    """What makes it a known miss: its quarantine or its entry in the baseline."""
    quarantined: bool = False
    fixed: bool = False
    """A known miss that now passes."""
    waived: bool = False
    """Failed, and passed by the run's override."""
    unstable: bool = False
    """Asked more than once, with different outcomes."""
    askings: tuple[Asking, ...] = ()
    """Every asking, from which a baseline takes its rates."""
    varied: bool = False
    """The askings differed in their spacing, so that a cache in the app could not answer them all alike."""
    rate: Rate | None = None
    """Set where the query was judged by rates. The recalls are then means, and the hits are those of one asking."""
    changed: bool = False
    """The askings show that something goes wrong more often than in the baseline."""
    slipped: tuple[Label, ...] = ()
    """Missing labels that `gate.rankSlack` lets pass."""
    masked: bool = False
    """A secret was removed from what the app returned, so it cannot be scored again."""
    in_index: IndexNote | None = None
    triage: Triage | None = None
    evidence: Evidence | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_retrieval(cls, value: Any) -> Any:
        return {"retrieval": value, **value} if isinstance(value, dict) else value

    @model_serializer(mode="wrap")
    def _spread_retrieval(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, Pydantic would describe the result by that type in the JSON schema.
        fields = serialize(self)
        return fields.pop("retrieval", {}) | fields

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler, /) -> JsonSchemaValue:
        schema = handler(core)
        properties = handler.resolve_ref_schema(schema)["properties"]
        properties |= handler.resolve_ref_schema(properties.pop("retrieval"))["properties"]
        return schema

    @property
    def hits(self) -> Hits:
        return self.retrieval.hits

    @property
    def rated_askings(self) -> tuple[Asking, ...]:
        """Gives the askings that count in the means. Without rates, only the worst does, which the result shows."""
        return self.askings if self.rate else ()

    @property
    def measured(self) -> bool:
        return self.error is None and self.status != "blocked"

    @property
    def is_red(self) -> bool:
        return self.status in ("fail", "error") and not self.waived

    @property
    def empty(self) -> bool:
        return not self.hits

    @property
    def delta(self) -> float | None:
        if self.recall is None or self.before is None or self.before.recall is None:
            return None
        return self.recall - self.before.recall

    @property
    def context_fell(self) -> bool:
        then = self.before.context_recall if self.before else None
        return then is not None and self.context_recall is not None and self.context_recall < then - EPSILON

    @property
    def leaks(self) -> bool:
        return any(failure.is_leak for failure in self.failures)


class Replay(Record):
    """A query asked as another persona, only to see whether something leaks."""

    id: str
    persona: str
    leak: str | None = None
    error: str | None = None
