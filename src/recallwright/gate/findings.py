"""What a run, an audit or a check of a gold set has to say, and the figures that go with it."""

from enum import StrEnum
from typing import Literal

from recallwright.core.models import Record

Level = Literal["fail", "error", "warn", "info"]
CHANGES_TITLE = "What changed since the baseline"
"""The title of the table that triage adds to a red run."""


class Check(StrEnum):
    """Names what a finding is about. The values are stored in run.json and name JUnit cases, so they never change."""

    # The run as a whole
    SETUP = "setup"
    TESTS = "tests"
    INCOMPLETE = "incomplete"
    CAPTURE = "capture"
    CONTRACT = "contract"
    UNVERIFIED = "unverified"
    BASELINE = "baseline"
    PARITY = "parity"
    ISOLATION = "isolation"
    STAGES = "stages"
    SHARD = "shard"
    OVERRIDE = "override"
    WEAKENED = "weakened"
    UPDATE = "update"
    SETTINGS = "settings"
    PAGE = "page"
    RETRIES = "retries"
    EXCUSED = "excused"
    TOOTHLESS = "toothless"
    REMOVED = "removed"
    SOURCE = "source"
    SET_ASIDE = "set-aside"
    COVERAGE = "coverage"
    GATEWAY = "gateway"

    # Queries and their means
    QUERIES = "queries"
    LEAK = "leak"
    FLOOR = "floor"
    MEAN = "mean"
    SLICE = "slice"
    RETRIEVER = "retriever"
    CONTEXT = "context"
    EMPTY = "empty"
    LATENCY = "latency"
    RANKS = "ranks"
    IDS = "ids"
    SHORT = "short"
    UNSTABLE = "unstable"
    FIXED = "fixed"
    DRAFTS = "drafts"
    NOTES = "notes"
    BUDGET = "budget"
    NOISE = "noise"
    SLIPPED = "slipped"
    MRR = "mrr"
    STARVED = "starved"

    # Likely causes
    TRIAGE = "triage"
    PATTERN = "pattern"
    NEXT_STEP = "next-step"

    # An audit
    AUDIT = "audit"
    STALE = "stale"
    ORPHANS = "orphans"
    UNINDEXED = "unindexed"
    MODELS = "models"
    DUPLICATES = "duplicates"
    DIMENSIONS = "dimensions"
    VECTORS = "vectors"
    NORMALISATION = "normalisation"
    ROT = "rot"

    # A gold set
    REPEATED_ID = "repeated-id"
    PERSONA = "persona"
    UNHELD = "unheld"
    IMPLAUSIBLE = "implausible"
    CONTRADICTION = "contradiction"
    UNREACHABLE = "unreachable"
    FROZEN = "frozen"
    DUPLICATE = "duplicate"
    NEAR_DUPLICATE = "near-duplicate"
    FRAGILE = "fragile"
    ROUNDED_FLOOR = "rounded-floor"
    QUARANTINE = "quarantine"
    THIN_SLICE = "thin-slice"


class Finding(Record):
    """`fail` and `error` decide the verdict; `warn` and `info` are only reported."""

    level: Level
    check: Check
    message: str
    details: tuple[str, ...] = ()
    waived: bool = False

    @property
    def blocks(self) -> bool:
        return self.level in ("fail", "error") and not self.waived


class Table(Record):
    """Figures that a kind of run adds to the reports."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float | None, ...], ...]
    plot: tuple[str, str] | None = None
    """Columns to draw as x and y. The first column names each point."""
    failed: tuple[int, ...] = ()
    """The rows that failed, counted from 0."""
    gated: int | None = None
    """The row of a sweep whose setting the gate judged."""
    floor: float | None = None
    """The least value of the plot's y column that passes."""
