"""Assertions for tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pytest

from recallwright.core.gold import DEFAULT_K, GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.validation import validate
from recallwright.gate.checks import foreign_hits
from recallwright.gate.contract_checks import ContractCheck, mismatches
from recallwright.gate.judge import Judge
from recallwright.plugin.outcomes import Outcomes
from recallwright.reports.query_text import explain, headline, list_hits

running: list[Outcomes] = []
"""The outcomes of the run in progress, whose baseline and policy apply."""


class Unmet(AssertionError):
    """Its text is the whole story, so the plugin shows it without a traceback."""

    def __init__(self, message: str, counted: bool) -> None:
        super().__init__(message)
        self.counted = counted
        """Whether the run's verdict already holds this failure."""


@dataclass(frozen=True)
class IndexContract:
    checks: list[ContractCheck]

    def must_hold(self) -> None:
        """Fails on a mismatch. Skips where nothing could be verified."""
        __tracebackhide__ = True
        if broken := mismatches(self.checks):
            raise Unmet("\n  ".join(["the index contract is broken", *map(str, broken)]), counted=True)
        if all(check.status == "unverified" for check in self.checks):
            pytest.skip(f"unverified: {'; '.join(map(str, self.checks)) or 'it is checked in the hits'}")


@dataclass(frozen=True)
class RetrievalExpectation:
    retrieval: Retrieval

    def to_meet(self, query: GoldQuery | Mapping[str, Any]) -> None:
        """Every check of a gold query: one from the `gold_query` fixture, or a mapping as in a gold set."""
        __tracebackhide__ = True
        gold = query if isinstance(query, GoldQuery) else validate(GoldQuery, query, "to_meet")
        counted = bool(running) and running[-1].engine.is_selected(gold)
        result = running[-1].result_of(gold, self.retrieval) if counted else Judge()(gold, self.retrieval)
        if result.status == "known-miss" or result.waived:
            pytest.xfail(f"{'waived' if result.waived else 'known miss'}: {headline(result)}")
        if result.status != "pass":
            raise Unmet(explain(result), counted)

    def to_include(self, *labels: Any, k: int = DEFAULT_K) -> None:
        """Each label is among the first k hits."""
        __tracebackhide__ = True
        gold = validate(
            GoldQuery, {"id": "retrieval", "query": "(your own question)", "mustRetrieve": labels, "k": k}, "to_include"
        )
        result = Judge()(gold, self.retrieval)
        # Citations, scopes and the context have assertions of their own.
        failures = tuple(failure for failure in result.failures if failure.check == "floor")
        if failures or not result.measured:
            raise Unmet(explain(result.model_copy(update={"failures": failures})), counted=False)

    def to_stay_in_scope(self) -> None:
        """No hit, at any rank or stage, is outside the scope of the persona who asked."""
        __tracebackhide__ = True
        if leak := foreign_hits(self.retrieval, None):
            counted = bool(running) and running[-1].has_replayed(self.retrieval)
            raise Unmet(f"{leak}\n{list_hits(self.retrieval)}", counted)


def expect_retrieval(retrieval: Retrieval) -> RetrievalExpectation:
    return RetrievalExpectation(retrieval)
