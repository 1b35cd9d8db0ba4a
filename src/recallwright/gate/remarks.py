"""What a run points out without failing for it."""

from collections.abc import Callable, Iterator, Sequence

from recallwright.core.validation import choose_from
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.findings import Check, Finding, Level
from recallwright.gate.policy import Policy
from recallwright.gate.rates import ADVISED_REPEAT
from recallwright.gate.result import QueryResult

_UNSTABLE = (
    f"gave different outcomes when asked again; if that is by design, record rates with --repeat {ADVISED_REPEAT}"
)
_REMARKS: list[tuple[Level, Check, str, Callable[[QueryResult], object]]] = [
    ("warn", Check.UNSTABLE, _UNSTABLE, lambda each: each.unstable and not each.rate),
    ("warn", Check.SHORT, "got fewer than k hits", lambda each: each.ranks and 0 < each.retrieval.depth < each.gold.k),
    ("warn", Check.SLIPPED, "slipped past k, within gate.rankSlack", lambda each: each.slipped),
    ("info", Check.FIXED, "no longer failing; record it with `baseline update`", lambda each: each.fixed),
    (
        "info",
        Check.DRAFTS,
        "not frozen, so marked as draft",
        lambda each: not (each.gold.frozen or each.gold.generated),
    ),
]


def remarks_on(results: Sequence[QueryResult]) -> Iterator[Finding]:
    for level, check, what, applies in _REMARKS:
        if ids := [each.id for each in results if applies(each)]:
            yield Finding(
                level=level, check=check, message=f"{pluralize(len(ids), 'query')} {what}: {join_first(ids, 3)}"
            )
    if noted := tuple(f"{result.id}: {note}" for result in results for note in result.notes):
        message = f"{pluralize(len(noted), 'note')} on single queries"
        yield Finding(level="warn", check=Check.NOTES, message=message, details=noted)


def idle_settings(results: Sequence[QueryResult], policy: Policy) -> Iterator[Finding]:
    """Settings that look like protection, and give none."""
    for name, tolerance in (("tolerance", policy.tolerance), ("sliceTolerance", policy.slice_tolerance)):
        if tolerance == 1:
            message = f"gate.{name} is 1, which is 100 points and passes any fall. One point is 0.01."
            yield Finding(level="warn", check=Check.SETTINGS, message=message)
    tags = {tag.casefold(): tag for result in results for tag in result.gold.tags}
    for tag in policy.protected_tags:
        if tag.casefold() not in tags:
            message = f"gate.protectedTags: no query is tagged {tag}. {choose_from(tag, tags.values())}"
            yield Finding(level="warn", check=Check.SETTINGS, message=message)
