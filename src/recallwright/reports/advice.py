"""Picks what a red report says right after what failed: the likely cause, and what to do next."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recallwright.gate.findings import Check
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.reports import summary
from recallwright.reports.query_text import OWNERS

_ASKED_AGAIN = 3


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    details: tuple[str, ...] = ()
    is_command: bool = False


def advice(run: Run) -> list[Step]:
    # An error's own message says what to do, and misses may be known ones while the baseline is lacking.
    lost = [] if run.verdict == "error" else summary.worst(run)
    if pattern := summary.leading_pattern(run):
        steps = [Step("Likely cause", pattern.message, pattern.details[:-1])]
        steps += [Step("Next step", text) for text in pattern.details[-1:]]
    else:
        steps = list(_commonest_cause(lost))
    steps += [Step("Next step", each.message, each.details) for each in run.findings if each.check == Check.NEXT_STEP]
    return [*steps, *_asking_again(run, lost)]


def _commonest_cause(lost: Sequence[QueryResult]) -> Iterator[Step]:
    # A leak matters more than any number of misses.
    pressing = [each for each in lost if each.leaks] or lost
    causes = [(each.id, each.triage) for each in pressing if each.triage]
    owners = Counter(cause.owner for _, cause in causes)
    if not owners:
        return
    owner = max(owners, key=lambda owner: (owner != "unknown", owners[owner]))
    name, cause = next((name, cause) for name, cause in causes if cause.owner == owner)
    share = f", for {owners[owner]:,} of {len(lost):,} queries" * (len(lost) > 1)
    yield Step("Likely cause", OWNERS[owner] + share, (f"{name}: {cause.evidence}",))
    yield Step("Next step", cause.first_check)


def _asking_again(run: Run, lost: Sequence[QueryResult]) -> Iterator[Step]:
    if run.kind != "recall" or run.via not in ("browser", "api") or not lost:
        return
    words = ["recallwright", "run"]
    words += ["--profile", run.profile] if run.profile else []
    words += ["--via", "api"] if run.via == "api" else []
    words += [word for file in run.gold_files for word in ("--gold", file)]
    words += [word for each in lost[:_ASKED_AGAIN] for word in ("--query", each.id)]
    yield Step("Check a fix", shlex.join(words), is_command=True)
