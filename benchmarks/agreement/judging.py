"""Puts a retriever's hits through the gate, in this process and with the default settings."""

from collections.abc import Sequence

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.gate.baseline import Baseline
from recallwright.gate.judge import Judge
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.verdict import Observations, judge_run
from recallwright.runs.accept import accept

from .retrievers import Retriever, Settings


def judged(queries: Sequence[GoldQuery], retriever: Retriever, settings: Settings, baseline: Baseline | None) -> Run:
    judge = Judge(baseline=baseline)
    results = [judge(query, Retrieval(hits=retriever.search(query.query, settings))) for query in queries]
    return judge_run(
        RunInfo(scope="full"), Observations(selected=[each.id for each in queries], results=results), judge
    )


def first_baseline(queries: Sequence[GoldQuery], retriever: Retriever, settings: Settings) -> Baseline:
    """Accepts a run as an unsigned `baseline update` does, and so raises an error where that would be refused."""
    return accept(judged(queries, retriever, settings, None), None, None).baseline
