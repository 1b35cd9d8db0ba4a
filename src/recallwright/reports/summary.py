"""Words and orders, once, what every report says about a run."""

from collections import Counter
from collections.abc import Iterator

from recallwright.core.models import EPSILON
from recallwright.core.wording import pluralize, points
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import QueryResult, Status
from recallwright.gate.rule import is_worse
from recallwright.gate.run import Change, Run, Verdict

# A detectable drop above this would read as "the gate catches nothing", when every query is still checked.
_TOO_COARSE = 0.5
VERDICTS: dict[Verdict, str] = {"pass": "PASS", "fail": "FAIL", "error": "ERROR"}
GATES = {"recall": "Recall gate", "ann": "Index gate", "audit": "Index audit"}
GENERATED = "generated"
"""The tag of a query that `gold generate` drafted and that nobody has reviewed."""
LEADING_REASONS = 4
"""How many reasons come before the likely cause. A fault that fails every slice must not push that out of sight."""
_CALLOUTS = {Check.WEAKENED: "Weakened gate", Check.EXCUSED: "Excused from checking", Check.SET_ASIDE: "Set aside"}
_STATUSES: dict[Status, str] = {
    "fail": "failed",
    "error": "not judged",
    "blocked": "blocked",
    "known-miss": "known to miss",
    "pass": "passed",
}


def tally(run: Run) -> str:
    """Returns the outcome in one line."""
    statuses = Counter("waived" if each.waived else _STATUSES[each.status] for each in run.queries)
    parts = [f"{statuses[word]:,} {word}" for word in (*_STATUSES.values(), "waived") if statuses[word]]
    blocking = [finding for finding in run.findings if finding.blocks]
    if not parts:
        problems = f"{pluralize(len(blocking), 'problem')} found" if blocking else "no problem found"
        return "could not judge" if run.verdict == "error" else problems
    line = f"{pluralize(len(run.queries), 'query')}: {', '.join(parts)}"
    if run.kind == "ann" and not statuses["failed"]:
        line = f"{pluralize(len(run.queries), 'query')}, judged by their means"
    if run.verdict == "error":
        return f"could not judge; {line}"
    return line + (" (under an override)" if run.override and run.verdict == "pass" else "")


def circumstances(run: Run) -> list[str]:
    scope = f"shard {run.shard.index} of {run.shard.count}" if run.shard else run.scope == "subset" and "subset"
    facts = [
        run.base_url,
        run.profile and f"profile {run.profile}",
        run.via and f"via {run.via}",
        scope,
        run.duration_seconds is not None and f"{run.duration_seconds:,.1f} s",
    ]
    return [fact for fact in facts if isinstance(fact, str) and fact]


def reasons(run: Run) -> list[Finding]:
    """Returns what decided the verdict, or would have but for the override."""
    return [finding for finding in run.findings if finding.level in ("fail", "error")]


def callouts(run: Run) -> dict[str, list[Finding]]:
    """Returns, by title, what a reviewer must see even in a green run, because less was checked than it seems."""
    groups = {title: [each for each in remarks(run) if each.check == check] for check, title in _CALLOUTS.items()}
    return {title: findings for title, findings in groups.items() if findings}


def leading_pattern(run: Run) -> Finding | None:
    """Returns the most telling of the causes that a red run's queries share."""
    return next((each for each in remarks(run) if each.check == Check.PATTERN), None) if reasons(run) else None


def notices(run: Run) -> list[Finding]:
    """Returns the remarks that have no place of their own in a report."""
    leading = leading_pattern(run)
    return [each for each in remarks(run) if each.check not in (*_CALLOUTS, Check.NEXT_STEP) and each is not leading]


def remarks(run: Run) -> Iterator[Finding]:
    return (finding for finding in run.findings if finding.level in ("warn", "info"))


def status_shown(run: Run, result: QueryResult) -> str:
    """Names a query's status. An index is judged by its means, so none of its queries can be said to pass."""
    if run.kind == "ann" and result.status == "pass":
        return "incomplete" if result.missing else "complete"
    return result.status


def level_of(finding: Finding) -> str:
    return "waived" if finding.waived else finding.level


def fell(result: QueryResult) -> bool:
    return (result.delta or 0) < -EPSILON


def report_order(result: QueryResult) -> tuple[bool, int, bool, float, float]:
    """Sorts the worst first: leaks, then by status, then the largest loss, then the lowest recall."""
    order = list(_STATUSES).index(result.status)
    return not result.leaks, order, result.waived, result.delta or 0, 1 if result.recall is None else result.recall


def worst(run: Run) -> list[QueryResult]:
    """Lists the failed queries and, where the run is red, those that passed their floor but pulled a mean down."""
    red = any(finding.level == "fail" for finding in run.findings)
    mean_fell = any(each.level == "fail" and each.check in (Check.MEAN, Check.SLICE) for each in run.findings)
    mrr_fell = any(each.level == "fail" and each.check == Check.MRR for each in run.findings)

    def pulled_down(result: QueryResult) -> bool:
        # Where there are rates, an unsteady query may only have been unlucky.
        has_share = fell(result) and (is_worse(result) or mean_fell)
        return red and result.status == "pass" and (has_share or (mrr_fell and is_worse(result)))

    return sorted((each for each in run.queries if each.status == "fail" or pulled_down(each)), key=report_order)


def known_misses(run: Run) -> list[QueryResult]:
    return [each for each in run.queries if each.status == "known-miss"]


def recall_name(run: Run) -> str:
    depths = {each.gold.k for each in run.queries if each.recall is not None}
    return f"recall@{depths.pop() if len(depths) == 1 else 'k'}"


def signed(share: float) -> str:
    """Writes a change in points: 0.035 is "+3.5"."""
    size = round(share * 100, 1)
    return f"{size:+.1f}" if size else "0.0"


def interval(change: Change) -> str:
    return " to ".join(map(signed, change.interval))


def caveats(run: Run) -> Iterator[str]:
    """Yields what a reader should know about how far the figures can be trusted."""
    # The estimate assumes that whole queries fail. An index's noise is measured, by `ann calibrate`.
    if run.comparison is None or run.kind == "ann":
        return
    drop = run.comparison.detectable_drop
    unseen = "even a large drop" if drop > _TOO_COARSE else f"a real drop under {points(round(drop, 3))}"
    yield (
        f"The verdict is about the {pluralize(run.comparison.recall.queries, 'query')} compared with the baseline. "
        f"In questions outside the gold set, {unseen} may go unseen."
    )
