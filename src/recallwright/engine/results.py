"""Gathers what the engines found, and judges it once."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import reduce
from time import monotonic
from typing import TYPE_CHECKING

from pydantic import Field

from recallwright.capture.scope import Leak
from recallwright.core.hits import Retrieval
from recallwright.core.models import Record
from recallwright.core.wording import join_first, pluralize
from recallwright.engine.series import Outcome
from recallwright.engine.suite import Suite
from recallwright.files.reading import display_path
from recallwright.gate.contract_checks import ContractCheck
from recallwright.gate.findings import Check, Finding
from recallwright.gate.judge import failed_to_ask
from recallwright.gate.model_calls import ModelCalls
from recallwright.gate.repeats import severity, worst_of
from recallwright.gate.result import QueryResult, Replay
from recallwright.gate.rule import is_worse
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.verdict import ACCEPT_COMMAND, Observations
from recallwright.runs.assembly import assemble
from recallwright.runs.provenance import commit_and_branch, gold_digest

if TYPE_CHECKING:
    from recallwright.gateway.running import Gateway


class ResultBatch(Record):
    """What one process has found since it last reported. Plain data, so that it can cross between processes."""

    outcomes: list[Outcome] = Field(default_factory=list)
    counted: list[str] = Field(default_factory=list)
    """The cases whose outcome a test has taken. One that was asked ahead of a test that never ran does not count."""
    findings: list[Finding] = Field(default_factory=list)
    contract: list[ContractCheck] = Field(default_factory=list)
    leaks: list[Leak] = Field(default_factory=list)
    """Every foreign hit that was read, whether or not a result shows it."""
    secrets: list[str] = Field(default_factory=list, repr=False)
    """Learned while signing in, and needed by the process that writes the reports."""


def _both(one: QueryResult, other: QueryResult) -> QueryResult:
    """Lets the worse result stand where two tests judged one query. Rates are not mixed."""
    return max(one, other, key=severity) if one.askings or other.askings else worst_of([one, other])


def _without_its_model(result: QueryResult) -> QueryResult:
    """Holds no loss against an app whose model calls failed: it may have gone on without the search that they serve."""
    if result.measured and not result.leaks and (result.status == "fail" or is_worse(result)):
        return failed_to_ask(result.gold, "it did worse while model calls got no reply, which may be the cause.")
    return result


class RunResults:
    def __init__(self, suite: Suite, selected: Sequence[str], replays: Sequence[str], narrowed: bool) -> None:
        """Takes the selected query ids and replay names. `narrowed` says that the user left tests out."""
        self._suite, self._selected, self._replays_selected = suite, selected, replays
        self._narrowed = narrowed
        self._started, self._began = datetime.now(UTC), monotonic()
        self.has_turned_red = False
        """Says whether a late reply has turned an outcome red after its test had passed."""
        self._outcomes: dict[str, dict[str, Outcome]] = {}
        self._counted: set[str] = set()
        self._findings: dict[Finding, None] = {}
        self._contract: list[ContractCheck] = []
        self._leaks: set[Leak] = set()
        self._models: ModelCalls | None = None

    @property
    def progress(self) -> tuple[int, int]:
        return len(self._outcomes), len(self._selected) + len(self._replays_selected)

    def record(self, outcome: Outcome, counts: bool = True) -> None:
        by_series = self._outcomes.setdefault(outcome.name, {})
        if outcome.is_red and outcome.name in self._counted:
            self.has_turned_red |= not by_series.get(outcome.series, outcome).is_red
        by_series[outcome.series] = outcome
        if counts:
            self._counted.add(outcome.name)

    def add(self, batch: ResultBatch) -> None:
        self._suite.config.secrets.add(batch.secrets)
        for outcome in batch.outcomes:
            self.record(outcome, counts=False)
        self._counted.update(batch.counted)
        self._findings |= dict.fromkeys(batch.findings)
        self._leaks.update(batch.leaks)
        self._contract = batch.contract or self._contract

    def count_models(self, gateway: "Gateway", waits: bool) -> None:
        gateway.wait_until_quiet(self._suite.config.settings.timeout / 1000 * waits)
        self._models, findings = gateway.report()
        self._findings |= dict.fromkeys(findings)

    def conclude(self, interrupted: bool = False) -> Run:
        suite, config, options = self._suite, self._suite.config, self._suite.options
        results = [
            reduce(_both, found) for name in suite.queries if (found := [e.result for e in self._of(name) if e.result])
        ]
        if any(each.check == Check.GATEWAY for each in self._findings):
            results = list(map(_without_its_model, results))
        replays = {
            case.name: max(replayed, key=lambda each: (bool(each.leak), bool(each.error)))
            for case in suite.replay_cases
            if (replayed := [each.replay for each in self._of(case.name) if each.replay])
        }
        measured = [result.retrieval for result in results if result.measured]
        findings = [*self._findings, *self._other_leaks(results, replays), *suite.unverified(), *suite.weakening()]
        findings += suite.source_findings
        if measured and not interrupted:
            findings += self._unreplayed(replays)
        seen = Observations(
            selected=self._selected,
            results=results,
            contract=[*self._contract, *self._contract_in(measured)],
            replays=list(replays.values()),
            findings=findings,
            missing_baseline=suite.missing_baseline,
            accept_command=ACCEPT_COMMAND.format(run=display_path(options.out)),
            smoke=options.smoke,
            interrupted=interrupted,
        )
        commit, branch = commit_and_branch(config.path.parent)
        info = RunInfo(
            commit=commit,
            branch=branch,
            gold_digest=gold_digest(suite.queries.values()),
            gold_files=tuple(map(display_path, options.gold)),
            set_aside=tuple(suite.set_aside),
            repeat=suite.repeat,
            models=self._models,
            stages=tuple(config.settings.capture.stages),
            unprovided=suite.unprovided,
            scope=suite.scope_of(self._selected),
            shard=suite.shard(),
            via=options.via,
            profile=config.profile,
            base_url=config.shown_url if suite.is_live else None,
            started_at=self._started,
            duration_seconds=round(monotonic() - self._began, 2),
        )
        return assemble(info, seen, suite.judge, config)

    def _of(self, name: str) -> list[Outcome]:
        return [*self._outcomes.get(name, {}).values()] if name in self._counted else []

    def _contract_in(self, retrievals: Sequence[Retrieval]) -> list[ContractCheck]:
        if not (retrievals and self._suite.is_live):
            return []
        from recallwright.contract.check import check_against_hits

        return check_against_hits(self._suite.config, self._contract, retrievals)

    def _other_leaks(self, results: Sequence[QueryResult], replays: dict[str, Replay]) -> Iterator[Finding]:
        """Reports the personas that got foreign hits only in turns that no result shows."""
        shown: set[str | None] = {replay.persona for replay in replays.values() if replay.leak}
        shown |= {each.gold.persona for each in results if any(one.check == "isolation" for one in each.failures)}
        for persona in sorted({persona for persona, _ in self._leaks} - shown):
            documents = sorted(document for name, document in self._leaks if name == persona)
            where = "They came in an earlier turn, a retried attempt, a probe or a test of your own."
            message = f"leak: outside the scope of {persona}: {join_first(documents)}"
            yield Finding(level="fail", check=Check.LEAK, message=message, details=(where,))

    def _unreplayed(self, replays: dict[str, Replay]) -> list[Finding]:
        if not (absent := [case.name for case in self._suite.replay_cases if case.name not in replays]):
            return []
        what = f"{pluralize(len(absent), 'replay')} did not run: {join_first(absent, 3)}"
        if self._narrowed and replays.keys() >= set(self._replays_selected):
            return [Finding(level="warn", check=Check.ISOLATION, message=f"isolation is unverified. {what}")]
        fix = "Include a test that uses the `replay` fixture, such as e2e/test_isolation.py."
        return [Finding(level="error", check=Check.ISOLATION, message=f"isolation is configured, and {what}. {fix}")]
