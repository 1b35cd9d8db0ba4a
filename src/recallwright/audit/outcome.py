"""Holds the outcome of one check of an audit, and turns outcomes into findings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from recallwright.core.wording import pluralize
from recallwright.gate.findings import Check, Finding, Level, Table

_EXAMPLES = 100


@dataclass
class Tally:
    """Counts every case, and remembers the first few names."""

    count: int = 0
    names: dict[str, None] = field(default_factory=dict)
    cut: bool = False

    def add(self, name: str, count: int = 1) -> None:
        self.count += count
        if len(self.names) < _EXAMPLES:
            self.names[name] = None
        else:
            self.cut |= name not in self.names


@dataclass(frozen=True)
class Outcome:
    check: Check
    checked: int
    problems: Tally
    message: str
    """The message and the fix are shown only where there are problems."""
    fix: str
    unverified: str | None = None
    """Says what could not be checked, and why."""
    demanded: bool = False
    """The user asked for this check, so the audit cannot pass while any of it is unverified."""


def lacking(field: str, having: int, total: int) -> str | None:
    if having == total:
        return None
    if having:
        return f"no {field} in {total - having:,} of {pluralize(total, 'chunk')}"
    return f"no chunk has a field {field}. If it has another name, set audit.index.fields.{field}"


def findings_of(outcomes: Sequence[Outcome]) -> list[Finding]:
    findings = []
    unverified: dict[str, list[Outcome]] = {}
    for each in outcomes:
        if each.problems.count:
            rest = ["... and more"] if each.problems.cut else []
            details = (*each.problems.names, *rest)
            findings.append(
                Finding(level="fail", check=each.check, message=f"{each.message}. {each.fix}", details=details)
            )
        if each.unverified:
            unverified.setdefault(each.unverified, []).append(each)
    for why, group in unverified.items():
        level: Level = "error" if any(each.demanded for each in group) else "warn"
        message = f"{', '.join(each.check for each in group)} unverified: {why}"
        findings.append(Finding(level=level, check=Check.UNVERIFIED, message=message))
    if not any(each.checked for each in outcomes):
        message = "no check could run, so nothing is proven. Give --source, or map the index's fields."
        findings.append(Finding(level="error", check=Check.AUDIT, message=message))
    return findings


def table_of(outcomes: Sequence[Outcome], title: str) -> Table:
    rows = tuple(
        (each.check, _result(each), each.checked, each.problems.count if each.checked else None) for each in outcomes
    )
    failed = tuple(at for at, each in enumerate(outcomes) if each.problems.count)
    return Table(title=title, columns=("Check", "Result", "Checked", "Problems"), rows=rows, failed=failed)


def _result(outcome: Outcome) -> str:
    if outcome.problems.count:
        return "fail"
    if not outcome.checked:
        return "unverified"
    return "partly unverified" if outcome.unverified else "pass"
