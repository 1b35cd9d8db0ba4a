"""Defines the line that a history keeps of one run."""

from datetime import UTC
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Field

from recallwright.core.models import Record, Share
from recallwright.gate.run import Metrics, Verdict

FORMAT_VERSION = 1


class Means(Metrics):
    """Holds a run's means, among which a history needs recall."""

    recall: Share


class Line(Record):
    """Holds what a trend needs of a run, which includes no question and no hit."""

    format_version: Literal[1] = 1
    time: Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]
    kind: Literal["recall", "ann"] = "recall"
    commit: str | None = None
    branch: str | None = None
    profile: str | None = None
    verdict: Verdict
    gold_digest: str
    gold_sketch: tuple[str, ...] = ()
    """A few hashes of the questions, which tell an edited gold set from another one."""
    queries: int
    contract: dict[str, str] = Field(default_factory=dict)
    """What the app said of its index."""
    metrics: Means
    slices: dict[str, Share] = Field(default_factory=dict)
    missed: tuple[str, ...]
    """The ids of the queries that lacked a label or failed another check."""

    @property
    def key(self) -> tuple[object, ...]:
        """Returns what tells this run from every other."""
        return self.time, self.kind, self.profile, self.commit, self.gold_digest, self.metrics.recall

    @property
    def name(self) -> str:
        return f"{self.time:%Y-%m-%d %H:%M} UTC" + (f" (commit {self.commit[:8]})" if self.commit else "")
