"""A likely cause that several queries of a run share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from recallwright.core.wording import join_first
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import Owner, QueryResult, Triage

Results = Sequence[QueryResult]


@dataclass(frozen=True)
class Cause:
    name: str
    owner: Owner | None
    """The stage to look at, where the cause says which."""
    seen: str
    advice: str
    members: Results
    """The queries that it accounts for."""

    @cached_property
    def ids(self) -> dict[str, None]:
        return dict.fromkeys(each.id for each in self.members)

    @property
    def finding(self) -> Finding:
        details = (join_first(list(self.ids)), self.advice)
        return Finding(level="warn", check=Check.PATTERN, message=f"{self.name}: {self.seen}", details=details)

    def explain(self, result: QueryResult) -> QueryResult:
        """Hands a query to this cause, unless the query's own evidence says more."""
        found = result.triage
        if not (
            self.owner and found and result.id in self.ids and found.owner in ("first-stage", "ranking", "unknown")
        ):
            return result
        # A captured pool shows which stage lost the label, though not what ingestion did before that.
        if "pool" in result.retrieval.stages and self.owner in ("first-stage", "ranking") and found.owner != "unknown":
            return result
        evidence = f"{self.name}: {self.seen}" + ("" if found.owner == "unknown" else f"; {found.evidence}")
        return result.model_copy(
            update={"triage": Triage(owner=self.owner, evidence=evidence, first_check=self.advice)}
        )
