"""Makes one result of a query that was asked several times."""

from collections.abc import Iterable, Sequence
from typing import Any

from recallwright.core.hits import Retrieval
from recallwright.gate.figures import stage_figures
from recallwright.gate.result import QueryResult


def worst_of(results: Sequence[QueryResult]) -> QueryResult:
    """Lets the worst outcome stand, of each stage too, so that repeating can never turn red into green."""
    if len(results) == 1:
        return results[0]
    worst = joined(max(results, key=severity), results)
    if not worst.measured:
        return worst
    measured = [each for each in results if each.measured]
    lowest: dict[str, Any] = {
        "retrievers": {name: min(each.retrievers.get(name, 1) for each in measured) for name in worst.retrievers},
        "failures": tuple({one.key: one for each in (worst, *measured, worst) for one in each.failures}.values()),
    }
    if worst.context_recall is not None:
        lowest["context_recall"] = min(each.context_recall for each in measured if each.context_recall is not None)
    return worst.model_copy(update=lowest)


def joined(shown: QueryResult, results: Sequence[QueryResult]) -> QueryResult:
    """Gives the asking to show, with what the others saw or lacked."""
    answered = [each for each in results if each.measured and each.hits]
    shared = set(shown.retrieval.stages).intersection(*(each.retrieval.stages for each in answered))
    judged = {
        "retrieval": _joined_retrieval(shown.retrieval, [each.retrieval for each in results], shared),
        "unstable": any(each.unstable or differs(shown, each) for each in results),
        "fixed": all(each.fixed for each in results),
        "context_recall": shown.context_recall if "context" in shared else None,
        "retrievers": {name: value for name, value in shown.retrievers.items() if name in shared},
    }
    return shown.model_copy(update=judged)


def _joined_retrieval(shown: Retrieval, retrievals: Sequence[Retrieval], stages: set[str]) -> Retrieval:
    fields = _distinct(each.facts for each in retrievals)
    looked = [each.answer_shown for each in retrievals if each.answer_shown is not None]
    seen = {
        "stages": {name: hits for name, hits in shown.stages.items() if name in stages},
        "facts": {name: _distinct(each.facts.get(name, ()) for each in retrievals) for name in fields},
        # Later askings of one question would flatter the prompt cache.
        "usage": retrievals[0].usage,
        "answer_shown": all(looked) if looked else None,
        "page_errors": _distinct(each.page_errors for each in retrievals),
        "retries": tuple(retry for each in retrievals for retry in each.retries),
    }
    return shown.model_copy(update=seen)


def severity(result: QueryResult) -> tuple[object, ...]:
    # An error outranks a waived failure, or the override would pass the error too.
    fails = result.status == "fail" and not result.waived
    lowness = -(result.recall or 0), result.empty, -sum(1 / rank for rank in result.ranks if rank)
    return result.leaks, fails, not result.measured, bool(result.failures), *lowness


def differs(one: QueryResult, other: QueryResult) -> bool:
    def outcome(result: QueryResult) -> object:
        return result.measured, result.missing, [failure.key for failure in result.failures], stage_figures(result)

    return outcome(one) != outcome(other)


def _distinct(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for group in groups for each in group))
