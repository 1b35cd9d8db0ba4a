"""The run: the one record that the gate writes and that baselines and reports read."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from recallwright.core.models import Record, Signature
from recallwright.gate.contract_checks import ContractCheck
from recallwright.gate.findings import Check, Finding, Table
from recallwright.gate.model_calls import ModelCalls
from recallwright.gate.policy import Policy
from recallwright.gate.result import QueryResult, Replay

FORMAT_VERSION = 1

Verdict = Literal["pass", "fail", "error"]
Scope = Literal["full", "subset", "shard"]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 2}


class Metrics(Record):
    """Means over the answerable queries. What was not measured is null."""

    recall: float | None = None
    full_chain_recall: float | None = None
    hit_rate: float | None = None
    precision: float | None = None
    mrr: float | None = None
    ndcg: float | None = None
    should_recall: float | None = None
    empty_rate: float | None = None
    latency_p50_ms: float | None = None
    latency_p95_ms: float | None = None
    searches: float | None = None
    tokens: float | None = None
    cached_share: float | None = None


class Change(Record):
    """A mean over the queries that both the baseline and the run have."""

    queries: int
    before: float
    after: float
    interval: tuple[float, float]
    """95% paired bootstrap interval of the delta."""
    noise: float = 0.0
    """The standard deviation of the delta between runs of an unchanged app, where the baseline has rates."""
    forgiven: float = 0.0
    """How much of the fall is not held against the run: a lone slip, and misses that did not come again."""

    @property
    def delta(self) -> float:
        return self.after - self.before


class Comparison(Record):
    recall: Change
    empty_rate: Change
    mrr: Change | None = None
    usage: dict[str, Change] = Field(default_factory=dict)
    """By the names of `gate.budget`: searches, tokens and cachedShare."""
    overlap: float | None = None
    detectable_drop: float
    """The smallest true drop in mean recall that a set of this size shows four times in five."""


class Slice(Record):
    name: str
    """`tag:billing`, `persona:acme` or `retriever:dense`."""
    queries: int
    recall: float
    change: Change | None = None
    gated: bool = False
    failed: bool = False


class Shard(Record):
    index: int
    count: int
    suite: str
    """A digest of the gold sets, the gate's settings and the baseline, which all shards must share."""
    queries: int
    """How many the shards have together."""
    policy: Policy
    missing_baseline: str | None = None


class RunInfo(Record):
    """The circumstances of a run, as opposed to its results."""

    kind: Literal["recall", "ann", "audit"] = "recall"
    scope: Scope = "full"
    shard: Shard | None = None
    via: str | None = None
    profile: str | None = None
    base_url: str | None = None
    started_at: datetime | None = None
    duration_seconds: float | None = None
    override: Signature | None = None
    commit: str | None = None
    branch: str | None = None
    gold_digest: str | None = None
    """Changes whenever a query of the gold sets is added, removed or asks for something else."""
    subjects: dict[str, str] = Field(default_factory=dict)
    """What was judged, by role, where that is not the app: the two runs of a comparison, or an index and its source."""
    gold_files: tuple[str, ...] = ()
    """The gold sets that `--gold` named in place of the config's."""
    set_aside: tuple[str, ...] = ()
    """The generated queries that were not asked, because their text has left the documents."""
    repeat: int = 1
    """How often each query was asked, at the least."""
    models: ModelCalls | None = None
    """What passed the model gateway, where the config has one."""
    policy: Policy | None = None
    stages: tuple[str, ...] = ()
    """The stages that the config captures, which every reply owes."""
    unprovided: tuple[str, ...] = Field(default_factory=lambda run: ("answer",) if run.get("via") == "file" else ())
    """What the source of hits cannot measure, by the names that `gate.excused` takes."""


def _outside_of(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Picks the outside findings by their check, for a run that did not store them apart."""
    checks = Check.SETUP, Check.TESTS, Check.PARITY, Check.ISOLATION, Check.STAGES, Check.WEAKENED
    return tuple(finding for finding in findings if finding.check in checks)


class Run(RunInfo):
    format_version: Literal[1] = 1
    verdict: Verdict
    complete: bool = True
    """Every selected query has a result."""
    findings: tuple[Finding, ...] = ()
    outside_findings: tuple[Finding, ...] = Field(default_factory=lambda run: _outside_of(run.get("findings", ())))
    """The findings that the results do not give again, which `merge` and `compare` take along."""
    metrics: Metrics = Metrics()
    comparison: Comparison | None = None
    slices: tuple[Slice, ...] = ()
    contract: tuple[ContractCheck, ...] = ()
    tables: tuple[Table, ...] = ()
    replays: tuple[Replay, ...] = ()
    queries: tuple[QueryResult, ...] = ()


def verdict_of(findings: list[Finding]) -> Verdict:
    levels = {finding.level for finding in findings if finding.blocks}
    return "fail" if "fail" in levels else "error" if levels else "pass"


def run_from(info: RunInfo, findings: list[Finding], **results: Any) -> Run:
    order = ("fail", "error", "warn", "info")
    ordered = sorted(findings, key=lambda finding: order.index(finding.level))
    circumstances = {name: getattr(info, name) for name in RunInfo.model_fields}
    return Run(**circumstances, verdict=verdict_of(findings), findings=tuple(ordered), **results)


def error_run(info: RunInfo, message: str) -> Run:
    """Records a run that could not start, or did not finish."""
    return run_from(info, [Finding(level="error", check=Check.SETUP, message=message)], complete=False)
