"""What the questions cost, against `gate.budget` and beside the baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from recallwright.core.hits import Usage
from recallwright.core.models import EPSILON
from recallwright.gate.findings import Check, Finding
from recallwright.gate.model_calls import ModelCalls
from recallwright.gate.policy import Policy
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Change
from recallwright.gate.statistics import change_of

_WORDING = {
    "searches": "a question takes {:.3g} searches on average; the budget is {:g}",
    "calls": "a question takes {:.3g} model calls on average; the budget is {:g}",
    "tokens": "a question takes {:,.0f} tokens on average; the budget is {:,.0f}",
    "cachedShare": "{:.1%} of a question's input tokens are cached on average; the budget asks for {:.1%}",
}


def costs_of(usage: Usage | None) -> dict[str, float]:
    """Gives what was measured of one question's cost, by the names of `gate.budget`."""
    if usage is None:
        return {}
    share = usage.cached_tokens / usage.input_tokens if usage.input_tokens and usage.cached_tokens is not None else None
    costs = {"searches": usage.searches, "tokens": usage.tokens, "cachedShare": share}
    return {name: cost for name, cost in costs.items() if cost is not None}


def limits_of(policy: Policy) -> dict[str, float]:
    return policy.budget.model_dump(exclude_none=True)


def mean_usage(results: Sequence[QueryResult]) -> dict[str, float]:
    costs = defaultdict(list)
    for result in results:
        for name, cost in costs_of(result.retrieval.usage).items():
            costs[name].append(cost)
    return {name: sum(each) / len(each) for name, each in costs.items()}


def usage_changes(results: Sequence[QueryResult]) -> dict[str, Change]:
    pairs = defaultdict(list)
    for result in results:
        then = costs_of(result.before.usage if result.before else None)
        for name, cost in costs_of(result.retrieval.usage).items():
            if name in then:
                pairs[name].append((then[name], cost))
    return {name: change_of(each) for name, each in pairs.items()}


def judge_budget(results: Sequence[QueryResult], policy: Policy, models: ModelCalls | None) -> Iterator[Finding]:
    means = mean_usage(results) | (models.costs() if models else {})
    for name, limit in limits_of(policy).items():
        excess = means.get(name, limit) - limit
        if (-excess if name == "cachedShare" else excess) > EPSILON:
            yield Finding(level="fail", check=Check.BUDGET, message=_WORDING[name].format(means[name], limit))


def model_calls(models: ModelCalls | None) -> Iterator[Finding]:
    if models is None:
        return
    costs, details = models.costs(), []
    if costs:
        tokens = f" and {costs['tokens']:,.0f} tokens" if "tokens" in costs else ""
        details.append(f"A question takes {costs['calls']:.3g} calls{tokens} on average, sent or saved.")
    elif models.askings:
        details.append("No question led to a call. Check that the app sends its calls to models.listen.")
    yield Finding(level="info", check=Check.GATEWAY, message=str(models), details=tuple(details))
