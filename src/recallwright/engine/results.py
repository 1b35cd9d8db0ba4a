"""Gathers what the query runners found, and judges it once."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from time import monotonic

from pydantic import Field

from recallwright.capture.scope import Leak
from recallwright.contract.check import check_against_hits
from recallwright.core.models import Record
from recallwright.core.wording import join_first, pluralize
from recallwright.engine.suite import Suite
from recallwright.files.reading import display_path
from recallwright.gate.contract_checks import ContractCheck
from recallwright.gate.findings import Check, Finding
from recallwright.gate.repeats import severity, worst_of
from recallwright.gate.result import QueryResult, Replay
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.verdict import ACCEPT_COMMAND, Observations
from recallwright.runs.assembly import assemble
from recallwright.runs.provenance import commit_and_branch, gold_digest


class ResultBatch(Record):
    """What one query runner has found since it last reported. Plain data, so that it can cross between processes."""

    results: list[QueryResult] = Field(default_factory=list)
    replays: list[Replay] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    contract: list[ContractCheck] = Field(default_factory=list)
    leaks: list[Leak] = Field(default_factory=list)
    """Every foreign hit that was read, whether or not a result shows it."""
    secrets: list[str] = Field(default_factory=list, repr=False)
    """Learned while signing in, and needed by the process that writes the reports."""


def _both(one: QueryResult, other: QueryResult) -> QueryResult:
    """Lets the worse result stand where two tests judged one query. Rates are not mixed."""
    return max(one, other, key=severity) if one.askings or other.askings else worst_of([one, other])


class RunResults:
    def __init__(self, suite: Suite, selected: Sequence[str], replays: Sequence[str], narrowed: bool) -> None:
        """Takes the selected query ids and replay names. `narrowed` says that the user left tests out."""
        self._suite, self._selected, self._replays_selected = suite, selected, replays
        self._narrowed = narrowed
        self._started, self._began = datetime.now(UTC), monotonic()
        self._results: dict[str, QueryResult] = {}
        self._replays: dict[str, Replay] = {}
        self._findings: dict[Finding, None] = {}
        self._contract: list[ContractCheck] = []
        self._leaks: set[Leak] = set()

    @property
    def progress(self) -> tuple[int, int]:
        return len(self._results) + len(self._replays), len(self._selected) + len(self._replays_selected)

    def add(self, batch: ResultBatch) -> None:
        self._suite.config.secrets.add(batch.secrets)
        for result in batch.results:
            if (earlier := self._results.get(result.id)) and earlier is not result:
                result = _both(earlier, result)
            self._results[result.id] = result
        for replay in batch.replays:
            name = f"{replay.id}-as-{replay.persona}"
            if not (name in self._replays and self._replays[name].leak):
                self._replays[name] = replay
        self._findings |= dict.fromkeys(batch.findings)
        self._leaks.update(batch.leaks)
        self._contract = batch.contract or self._contract

    def conclude(self, interrupted: bool = False) -> Run:
        suite, config, options = self._suite, self._suite.config, self._suite.options
        results = [self._results[name] for name in suite.queries if name in self._results]
        judge, is_live = suite.judge(self._selected), "live_app" in suite.provides
        measured = [result.retrieval for result in results if result.measured]
        from_hits = check_against_hits(config, self._contract, measured) if measured and is_live else []
        findings = [*self._findings, *self._other_leaks(), *suite.unverified(), *suite.weakening()]
        if measured and not interrupted:
            findings += self._unreplayed()
        seen = Observations(
            selected=self._selected,
            results=results,
            contract=[*self._contract, *from_hits],
            replays=list(self._replays.values()),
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
            repeat=suite.repeat,
            stages=tuple(config.settings.capture.stages),
            unprovided=suite.unprovided,
            scope=judge.scope,
            shard=suite.shard(),
            via=options.via,
            profile=config.profile,
            base_url=config.shown_url if is_live else None,
            started_at=self._started,
            duration_seconds=round(monotonic() - self._began, 2),
        )
        return assemble(info, seen, judge, config)

    def _other_leaks(self) -> Iterator[Finding]:
        """Reports the personas that got foreign hits only in turns that no result shows."""
        shown: set[str | None] = {replay.persona for replay in self._replays.values() if replay.leak}
        shown |= {
            each.gold.persona
            for each in self._results.values()
            if any(one.check == "isolation" for one in each.failures)
        }
        for persona in sorted({persona for persona, _ in self._leaks} - shown):
            documents = sorted(document for name, document in self._leaks if name == persona)
            where = "They came in an earlier turn, a retried attempt, a probe or a test of your own."
            message = f"leak: outside the scope of {persona}: {join_first(documents)}"
            yield Finding(level="fail", check=Check.LEAK, message=message, details=(where,))

    def _unreplayed(self) -> list[Finding]:
        if not (absent := [case.name for case in self._suite.replay_cases if case.name not in self._replays]):
            return []
        what = f"{pluralize(len(absent), 'replay')} did not run: {join_first(absent, 3)}"
        if self._narrowed and self._replays.keys() >= set(self._replays_selected):
            return [Finding(level="warn", check=Check.ISOLATION, message=f"isolation is unverified. {what}")]
        fix = "Include a test that uses the `replay` fixture, such as e2e/test_isolation.py."
        return [Finding(level="error", check=Check.ISOLATION, message=f"isolation is configured, and {what}. {fix}")]
