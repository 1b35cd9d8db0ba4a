"""Asks and judges single queries. A run has one query runner in each of its processes."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from recallwright.app.personas import Identities, Once
from recallwright.askers.browser.lane import NewContext
from recallwright.askers.routing import Askers
from recallwright.contract.check import check_contract
from recallwright.contract.probes import Prober
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job
from recallwright.engine import parity
from recallwright.engine.evidence import EvidenceTaker
from recallwright.engine.own_judge import check_judge, objection_to
from recallwright.engine.results import ResultBatch
from recallwright.engine.suite import ReplayCase, Suite
from recallwright.gate.checks import foreign_hits
from recallwright.gate.contract_checks import ContractCheck, mismatches
from recallwright.gate.judge import blocked, failed_to_ask
from recallwright.gate.repeats import differs, worst_of
from recallwright.gate.result import QueryResult, Replay

_NOT_ASKED = ContractCheck(field="contract", status="unverified", note="the hits come from a file; no app was asked")


class QueryRunner:
    def __init__(self, suite: Suite, selected: Collection[str], identities: Identities, once: Once) -> None:
        self.suite, self.identities = suite, identities
        self.askers = Askers(suite.config, suite.options, identities)
        self._config = suite.config
        self._selected, self._once = dict.fromkeys(selected), once
        self._gate = suite.judge(selected)
        self._is_live = "live_app" in suite.provides
        self._evidence = EvidenceTaker(suite, self.askers, once)
        self._batch = ResultBatch()
        self._secrets_sent = set(suite.config.secrets.values)
        self._results: dict[str, QueryResult] = {}
        self._last_replay: Retrieval | None = None

    def take_batch(self) -> ResultBatch | None:
        """Hands over what was found since the last call. Nothing in it is redacted."""
        self._batch.secrets.extend(self._config.secrets.values - self._secrets_sent)
        self._secrets_sent.update(self._batch.secrets)
        if not any(items for _, items in self._batch):
            return None
        batch, self._batch = self._batch, ResultBatch()
        return batch

    @cached_property
    def contract(self) -> list[ContractCheck]:
        """Checks the judge and the contract once per run. Raises where it cannot, and then nothing is asked either."""

        def check() -> list[dict[str, object]]:
            prober = Prober(self._config, self.identities, self.askers.ask)
            return [each.model_dump() for each in check_contract(self._config, self.identities, prober)]

        self._batch.findings.extend(self.askers.chosen.check(self.suite.queries))
        self._once("judge", lambda: check_judge(self._config))
        found = self._once("contract", check) if self._is_live else [_NOT_ASKED]
        self._batch.contract.extend(map(ContractCheck.model_validate, found))
        return list(self._batch.contract)

    def prefetch(self, cases: Iterable[GoldQuery | ReplayCase]) -> None:
        """Lets these be asked ahead of their tests."""
        if not self._is_live or mismatches(self.contract):
            return
        for case in cases:
            # A login that fails is reported by the queries that need it.
            with suppress(RecallwrightError):
                if isinstance(case, ReplayCase) or case.id not in self._results:
                    for job in self._jobs(case):
                        self.askers.prefetch(job)

    def judge(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        """Judges one retrieval as it came, whichever way it came: first by `gate.judge`, then by the gate."""
        try:
            objection = objection_to(self._config, query, retrieval)
        except RecallwrightError as error:
            # A judge of answers may not cope without one. The run already says that the answer is unverified.
            if self._is_live or retrieval.answer is not None:
                return failed_to_ask(query, str(error))
            objection = None
        return self._gate(query, retrieval.model_copy(update={"objection": objection}) if objection else retrieval)

    def judge_own(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        """Judges and records what a test asked by itself. Further askings, where they are due, are the gate's own."""
        result = self._conclude(query, [self.judge(query, retrieval)], None)
        self.record(result)
        return result

    def result(self, query: GoldQuery, new_context: NewContext | None = None) -> QueryResult:
        """Asks and judges the query, once. `new_context` asks in a context of the caller's, which the caller closes."""
        if query.id not in self._results:
            self.record(blocked(query) if mismatches(self.contract) else self._run(query, new_context))
        return self._results[query.id]

    def record(self, result: QueryResult) -> None:
        self._results[result.id] = result
        self._batch.results.append(result)

    def replay(self, case: ReplayCase, new_context: NewContext | None = None) -> Retrieval:
        try:
            retrieval = self._ask(self._jobs(case)[0], new_context)
        except RecallwrightError as error:
            self._batch.replays.append(Replay(id=case.query.id, persona=case.persona, error=str(error)))
            raise
        leak = foreign_hits(retrieval, case.persona)
        self._batch.replays.append(Replay(id=case.query.id, persona=case.persona, leak=leak))
        self._last_replay = retrieval
        return retrieval

    def result_of(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        """Gives the query's result if that holds this very retrieval. Any other is judged and recorded now."""
        known = self._results.get(query.id)
        return known if known and known.retrieval is retrieval else self.judge_own(query, retrieval)

    def has_replayed(self, retrieval: Retrieval) -> bool:
        return retrieval is self._last_replay

    def is_selected(self, query: GoldQuery) -> bool:
        return query.id in self._selected and self.suite.queries[query.id] == query

    def _jobs(self, case: GoldQuery | ReplayCase) -> list[Job]:
        if isinstance(case, ReplayCase):
            return [Job(case.name, self.suite.question(case.query, case.persona))]
        times = max(self.suite.repeat, self._gate.first_askings(case)) if self._is_live else 1
        return [Job(case.id, self.suite.question(case), number) for number in range(times)]

    def _ask(self, job: Job, new_context: NewContext | None) -> Retrieval:
        if new_context and self._goes_through_page(job):
            return self.askers.pool.get_in(new_context, job)
        return self.askers.get(job)

    def _goes_through_page(self, job: Job) -> bool:
        return "page" in self.askers.for_question(job.question).provides

    def _conclude(self, query: GoldQuery, results: list[QueryResult], new_context: NewContext | None) -> QueryResult:
        """Asks as often as is planned, and then for as long as the outcome is in doubt."""
        jobs = self._jobs(query)[len(results) :]
        while jobs or (self._is_live and self._gate.is_in_doubt(results)):
            job = jobs.pop(0) if jobs else Job(query.id, self.suite.question(query), len(results))
            try:
                results.append(self.judge(query, self._ask(job, new_context)))
            except RecallwrightError as error:
                results.append(failed_to_ask(query, str(error)))
        return self._gate.conclude(results)

    def _run(self, query: GoldQuery, new_context: NewContext | None) -> QueryResult:
        result, job = self._conclude(query, [], new_context), Job(query.id, self.suite.question(query))
        if not (result.measured and self._is_live):
            return result
        if not self._goes_through_page(job):
            if query.id in self._sample:
                self._batch.findings.extend(parity.compare_with_page(result, self.askers, job))
        elif result.status == "fail" and new_context is None and self._evidence.claim_slot():
            files, retrieval = self._evidence.take(query.id, job.question)
            again = self.judge(query, retrieval) if retrieval else result
            result = worst_of([result, again]) if again.leaks else result
            return result.model_copy(update={"evidence": files, "unstable": result.unstable or differs(result, again)})
        return result

    @cached_property
    def _sample(self) -> set[str]:
        self._batch.findings.extend(parity.unsampled(self.suite))
        return parity.sample_of(self.suite, self._selected, self.askers)
