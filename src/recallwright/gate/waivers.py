"""Waivers: a known miss, a quarantine or an override lets a failure pass, and says who answers for it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from recallwright.core.errors import RecallwrightError
from recallwright.core.models import Signature
from recallwright.core.validation import validate
from recallwright.gate.result import LEAKS


@dataclass(frozen=True)
class Waiver:
    """Who lets failures pass, why and until when, and which failures those are. No waiver covers a leak."""

    signature: Signature
    checks: Collection[str] | None = None
    """The keys of the failures that it covers. None stands for all."""
    labels: Collection[str] | None = None
    """The keys of the labels that may be missing. None stands for all."""

    def covers(self, checks: Collection[str], missing: Collection[str]) -> bool:
        pairs = (checks, self.checks), (missing, self.labels)
        return not any(key.partition(":")[0] in LEAKS for key in checks) and all(
            covered is None or set(asked) <= set(covered) for asked, covered in pairs
        )


def signature_from(by: str | None, reason: str | None, flags: str, until: str | None = None) -> Signature | None:
    if by is None and reason is None and until is None:
        return None
    if not (by or "").strip() or not (reason or "").strip():
        raise RecallwrightError(f"{flags} go together. Give both.")
    signature = validate(Signature, {"by": by, "reason": reason, "until": until}, "the command line")
    if not signature.holds_on(date.today()):
        raise RecallwrightError(f"--until {until} is in the past. Give the date by which it will be fixed.")
    return signature


def override_from(by: str | None, reason: str | None) -> Signature | None:
    return signature_from(by, reason, "--override-by and --override-reason")
