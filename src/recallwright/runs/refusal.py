"""The runs that no baseline may be made of."""

from collections.abc import Iterator
from itertools import chain

from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import Target, describe, options_of
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.baseline import Entry
from recallwright.gate.contract_checks import mismatches
from recallwright.gate.findings import Check
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.triage.renaming import find_renaming

_FEWEST_UNMATCHED = 3
_FEWEST_UNMATCHED_IN_PART = 5
# A run with one of these errors has hits for every query, and yet does not show what the app does.
_UNTRUSTWORTHY = (Check.STAGES, Check.UNVERIFIED, Check.SETTINGS, Check.RETRIES)
_SIGNABLE = (Check.TESTS, Check.REMOVED)


def refusal(run: Run, results: list[QueryResult], whole: bool) -> str | None:
    """Says why these results cannot be accepted, whoever signs. `whole` says that the user named no single queries."""
    reasons = chain(_unsound(run, results), _partial(run) if whole else (), _blocked(run, whole), _unmatched(run))
    return next(reasons, None)


def _unsound(run: Run, results: list[QueryResult]) -> Iterator[str]:
    if run.kind == "audit":
        yield "it is an audit. Name the results of `recallwright run` or `recallwright ann gate`."
    if mismatches(run.contract) or any(result.status == "blocked" for result in results):
        yield "the index contract failed. Mend the index or contract.expect, and run again."
    if broken := [result.id for result in results if not result.measured]:
        yield f"there were errors in {join_first(broken)}. Mend them, and run again."
    if leaks := [each.id for each in results if each.leaks] + [each.id for each in run.replays if each.leak]:
        yield f"a leak can never be accepted, and there is one in {join_first(leaks)}."


def _partial(run: Run) -> Iterator[str]:
    if not run.queries or not run.complete:
        yield "it is incomplete. Run the whole gold set again."
    if run.scope != "full":
        yield f"it is a {run.scope}, only part of the gold set. Use a full or merged run, or name queries with --only."
    for replay in run.replays:
        if replay.error:
            yield f"{replay.id} as {replay.persona}: {replay.error.rstrip('.')}. Mend that, and run again."


def _blocked(run: Run, whole: bool) -> Iterator[str]:
    outside = (
        each for each in run.outside_findings if each.check == Check.PARITY or (whole and each.check not in _SIGNABLE)
    )
    for finding in (*outside, *(each for each in run.findings if each.check in _UNTRUSTWORTHY)):
        if finding.blocks:
            yield f"{finding.message.rstrip('.')}. Mend that, and run again."


def _unmatched(run: Run) -> Iterator[str]:
    labelled = [result for result in run.queries if result.ranks]
    if labelled and not any(any(result.ranks) for result in labelled) and run.scope == "full":
        yield f"no label matched any hit. {_likely_mismatch(labelled, labelled)}".rstrip()


def refuse_unmatched(results: list[QueryResult], entries: dict[str, Entry]) -> None:
    """Refuses queries of which most find nothing, since a baseline of them would pass an app that is broken."""
    labelled = [each for each in results if each.ranks]
    new = [
        each
        for each in labelled
        if each.id not in entries
        or entries[each.id].pending
        or not all(entries[each.id].keeps(each.gold.must_retrieve))
    ]
    groups = [
        ("queries", labelled, _FEWEST_UNMATCHED),
        ("new queries", new, _FEWEST_UNMATCHED_IN_PART),
        ("new generated queries", [each for each in new if "generated" in each.gold.tags], _FEWEST_UNMATCHED_IN_PART),
    ]
    new_ids = {each.id for each in new}
    for what, group, fewest in groups:
        lost = [each for each in group if not any(each.ranks)]
        is_news = any(each.id in new_ids or any(entries[each.id].ranks) for each in lost)
        if is_news and len(lost) >= fewest and 2 * len(lost) > len(group):
            raise RecallwrightError(
                f"This run cannot become the baseline: {len(lost):,} of {len(group):,} {what} find none of their "
                f"labels, so a broken app would pass too. {_likely_mismatch(group, lost)} "
                "If the app really finds so little, add --insist."
            )


def _likely_mismatch(results: list[QueryResult], lost: list[QueryResult]) -> str:
    returned = (name for result in results for hit in result.hits for name in (hit.id, hit.source))
    if renaming := find_renaming(_label_names(results), returned):
        return f"{renaming.explanation} {renaming.fix}\n"
    if example := next((result for result in lost if result.hits), None):
        label, hit = describe(example.gold.must_retrieve[0]), example.hits[0]
        return (
            f"{example.id} wants {label}, and got id {hit.id}, document {hit.document}. "
            "Check that capture.id and capture.document give the names that the gold set uses."
        )
    return f"{pluralize(len(lost), 'query')} got no hits at all."


def _label_names(results: list[QueryResult]) -> Iterator[str]:
    for option in (option for result in results for label in result.gold.must_retrieve for option in options_of(label)):
        yield from filter(None, (option.id, option.document)) if isinstance(option, Target) else [option]
