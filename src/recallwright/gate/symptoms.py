"""Signs, apart from recall, that the app is broken or that its hits are misread."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from recallwright.core.wording import join_first, pluralize
from recallwright.gate.baseline import Baseline
from recallwright.gate.findings import Check, Finding
from recallwright.gate.owed import SHOWN_ANSWER, Gap
from recallwright.gate.policy import Policy
from recallwright.gate.rates import count
from recallwright.gate.result import Before, QueryResult

_COMMON_SHARE, _COMMON_COUNT = 0.1, 3
_RISES_TO_BE_SURE = 3


def page_faults(results: Sequence[QueryResult]) -> Iterator[Finding]:
    if blank := [result.id for result in results if result.retrieval.answer_shown is False]:
        message = f"no answer appeared on the page for {pluralize(len(blank), 'query')}: {join_first(blank, 3)}"
        yield Finding(level="fail", check=Check.PAGE, message=message, details=("Check the page, and chat.answer.",))
    if thrown := _by_cause(results, lambda result: result.retrieval.page_errors):
        message = f"the page threw {pluralize(len(thrown), 'uncaught error')}, such as {thrown[0]}"
        yield Finding(level="warn", check=Check.PAGE, message=message, details=thrown)


def shorter_lists(results: Sequence[QueryResult], baseline: Baseline | None) -> Iterator[Finding]:
    """Notices that the app returns fewer hits than it did, as when its top 5 became a top 3.

    One list may well get shorter, under a threshold for scores. It proves a change only where all lists were full.
    """
    compared = [each for each in results if each.before and each.before.hits and each.hits and each.ranks]
    pairs = [(len(each.before.hits), len(each.hits)) for each in compared if each.before and not each.quarantined]
    if not pairs:
        return
    then, now = map(max, zip(*pairs, strict=True))
    shorter = sum(after < before for before, after in pairs)
    lengths = {len(entry.hits) for entry in baseline.queries if entry.must_retrieve} if baseline else set()
    was_fixed = len(lengths) <= 1 and all(then >= each.gold.k for each in compared)
    if now < then and 2 * shorter > len(pairs) and (shorter >= _COMMON_COUNT or was_fixed):
        message = f"the lists got shorter: the longest has {pluralize(now, 'hit')}, and had {then} in the baseline"
        fix = "Check how many hits the app asks for, and any threshold. If it is meant, sign a `baseline update`."
        yield Finding(level="fail", check=Check.SHORT, message=message, details=(fix,))


def only_empty_lists(results: Sequence[QueryResult]) -> Iterator[Finding]:
    """Notices that the app finds nothing any more, in a part of the gold set, where no mean would show it."""
    asked = [each for each in results if each.ranks and not each.quarantined]
    # Where the baseline's own askings were empty now and then, only the rates can tell a change from chance.
    emptied = [each.id for each in asked if each.before and (_always_had_hits(each.before) or each.changed)]
    if emptied and all(one.empty for each in asked for one in each.rated_askings or [each]):
        message = f"no query got any hits, and the baseline has hits for {join_first(emptied, 3)}"
        yield Finding(level="fail", check=Check.EMPTY, message=message)


def _always_had_hits(before: Before) -> bool:
    return not any(each.empty for each in before.askings or [before])


def unseen_answers(results: Sequence[QueryResult]) -> Iterator[Gap]:
    """A smoke run cannot vouch for a page that threw on every turn, unless it saw the answers appear."""
    if results and all(result.retrieval.page_errors and result.retrieval.answer_shown is None for result in results):
        problem = "the page threw an error on every turn, and nothing shows that an answer appeared"
        yield Gap(SHOWN_ANSWER, Check.PAGE, problem, "Mend the page, or set chat.answer to the answer's element")


def retried(results: Sequence[QueryResult], repeat: int) -> Iterator[Finding]:
    if not (retries := sum(len(result.retrieval.retries) for result in results)):
        return
    askings = sum(count(result.askings) or repeat for result in results)
    message = f"the app failed {pluralize(retries, 'time')} in {pluralize(askings, 'asking')}, and was asked again"
    details = _by_cause(results, lambda result: result.retrieval.retries)
    if retries >= _COMMON_COUNT and retries > askings * _COMMON_SHARE:
        advice = "That is too often to trust the run. Mend the app, or lower --lanes."
        yield Finding(level="error", check=Check.RETRIES, message=f"{message}. {advice}", details=details)
    else:
        yield Finding(level="warn", check=Check.RETRIES, message=message, details=details)


def inverted_scores(results: Sequence[QueryResult], policy: Policy) -> Iterator[Finding]:
    """Notices distances that were captured as scores, under which `noAnswerScore` passes the nearest hits."""
    if policy.no_answer_score is None or not any(result.gold.no_answer for result in results):
        return
    lists = (
        [hit.score for hit in result.hits if hit.score is not None] for result in results if result.retrieval.ordered
    )
    steps = [lower - higher for scores in lists for higher, lower in pairwise(scores) if lower != higher]
    if len(steps) >= _RISES_TO_BE_SURE and sum(step > 0 for step in steps) > 0.9 * len(steps):
        message = (
            "the scores rise with rank, so they look like distances, and gate.noAnswerScore needs scores where higher "
            "is better. Point capture.score at a similarity, or remove gate.noAnswerScore."
        )
        yield Finding(level="error", check=Check.SETTINGS, message=message)


def _by_cause(results: Sequence[QueryResult], causes: Callable[[QueryResult], Iterable[str]]) -> tuple[str, ...]:
    ids = defaultdict(list)
    for result in results:
        for cause in dict.fromkeys(causes(result)):
            ids[cause].append(result.id)
    return tuple(f"{cause} ({join_first(names, 3)})" for cause, names in ids.items())
