"""Words and orders, once, what every report says about a run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from recallwright.core.wording import pluralize, points
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import QueryResult, Status
from recallwright.gate.rule import is_worse
from recallwright.gate.run import Change, Run, Verdict
from recallwright.gate.trade import moves_of

# A detectable drop above this would read as "the gate catches nothing", when every query is still checked.
_TOO_COARSE = 0.5
VERDICTS: dict[Verdict, str] = {"pass": "PASS", "fail": "FAIL", "error": "ERROR"}
GATES = {"recall": "Recall gate", "ann": "Index gate", "audit": "Index audit"}
_LEADING_REASONS = 4
"""How many reasons come before the likely cause. A fault that fails every slice must not push that out of sight."""
_CALLOUTS = {
    Check.UPDATE: "Baseline update",
    Check.WEAKENED: "Weakened gate",
    Check.EXCUSED: "Excused from checking",
    Check.SET_ASIDE: "Set aside",
}
_STATUSES: dict[Status, str] = {
    "fail": "failed",
    "error": "not judged",
    "blocked": "blocked",
    "known-miss": "known to miss",
    "pass": "passed",
}
_UNHELD = "not in the baseline yet"


@dataclass(frozen=True)
class Reasons:
    """What decided the verdict, or would have but for the override, by where a report shows it."""

    leading: list[Finding]
    later: list[Finding]
    own_tests: list[Finding]
    """They follow the lost queries, which often explain them. Where nothing else failed, they lead instead."""


def tally(run: Run) -> str:
    """Returns the outcome in one line. Where no query has made the run red, it does not count them as passed."""
    statuses = Counter(map(_counted_as, run.queries))
    problems = pluralize(sum(finding.blocks for finding in run.findings), "problem")
    total = pluralize(len(run.queries), "query")
    if not run.queries:
        return {"pass": "no problem found", "fail": f"{problems} found", "error": "could not judge"}[run.verdict]
    if run.kind == "ann" and not statuses["failed"]:
        line = f"{total}, judged by their means"
    elif run.verdict == "pass" or any(statuses[word] for word in ("failed", "not judged", "blocked", _UNHELD)):
        counts = (f"{statuses[word]:,} {word}" for word in (*_STATUSES.values(), _UNHELD, "waived") if statuses[word])
        line = f"{total}: {', '.join(counts)}"
    else:
        worse = sum(map(is_worse, run.queries))
        line = f"{worse:,} of {total} did worse" if worse else f"{total} asked"
        line = f"{problems} in the run as a whole; {line}" if run.verdict == "fail" else line
    if run.verdict == "error":
        return f"could not judge; {line}"
    return line + (" (under an override)" if run.override and run.verdict == "pass" else "")


def _counted_as(result: QueryResult) -> str:
    if result.unheld and result.status == "error":
        return _UNHELD
    return "waived" if result.waived else _STATUSES[result.status]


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
    """Returns what decided the verdict, or would have but for the override. The user's own tests come last."""
    found = (finding for finding in run.findings if finding.level in ("fail", "error"))
    return sorted(found, key=lambda finding: finding.check == Check.TESTS)


def placed_reasons(run: Run, has_advice: bool) -> Reasons:
    found = reasons(run)
    first = [each for each in found if each.check != Check.TESTS] or found
    leading = _LEADING_REASONS if has_advice else len(first)
    return Reasons(first[:leading], first[leading:], found[len(first) :])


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


def report_order(result: QueryResult) -> tuple[object, ...]:
    """Sorts the worst first: leaks, failures and errors, new losses, known misses, and then the rest."""
    moves = moves_of(result)
    status = "known-miss" if result.status == "pass" and moves.fell else result.status
    is_excused = result.waived or result.status == "known-miss"
    size = -moves.firm, -len(moves.lost), result.delta or 0, 1 if result.recall is None else result.recall
    return not result.leaks, list(_STATUSES).index(status), is_excused, *size


def worst(run: Run) -> list[QueryResult]:
    """Lists the failed queries and, where the run is red, those that passed their floor but did worse."""
    failed = {finding.check for finding in run.findings if finding.level == "fail"}

    def pulled_down(result: QueryResult) -> bool:
        # Where there are rates, a mean can fall although no single query is worse beyond doubt.
        has_share = bool(failed & {Check.MEAN, Check.SLICE}) and round(result.delta or 0, 9) < 0
        return has_share or (is_worse(result) and (Check.MRR in failed or bool(moves_of(result).lost)))

    listed = (
        each
        for each in run.queries
        if each.status == "fail" or (failed and each.status == "pass" and pulled_down(each))
    )
    return sorted(listed, key=report_order)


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
