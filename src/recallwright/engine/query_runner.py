"""Asks and judges single queries. A run has one query runner in each of its processes."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from recallwright.app.personas import Identities, Once
from recallwright.askers.browser.tab import NewContext
from recallwright.askers.routing import Askers
from recallwright.capture.scope import recording_leaks
from recallwright.contract.check import check_contract
from recallwright.contract.probes import Prober
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job, Question
from recallwright.engine import parity
from recallwright.engine.evidence import EvidenceTaker
from recallwright.engine.own_judge import check_judge, objection_to
from recallwright.engine.results import ResultBatch
from recallwright.engine.schedule import Schedule
from recallwright.engine.suite import ReplayCase, Suite
from recallwright.gate.checks import foreign_hits
from recallwright.gate.contract_checks import ContractCheck, mismatches
from recallwright.gate.judge import blocked, failed_to_ask
from recallwright.gate.repeats import differs, worst_of
from recallwright.gate.result import QueryResult, Replay

_NOT_ASKED = ContractCheck(field="contract", status="unverified", note="the hits come from a file; no app was asked")


@dataclass(eq=False)
class _Series:
    """The askings of one query or replay."""

    case: GoldQuery | ReplayCase
    name: str
    question: Question
    results: list[QueryResult] = field(default_factory=list)
    outcome: QueryResult | Retrieval | RecallwrightError | None = None
    is_varied: bool = False
    """Each further asking has one more space after the first word, so that the app cannot answer from a cache."""

    @property
    def job(self) -> Job:
        number, (first, _, rest) = len(self.results), self.question.text.partition(" ")
        spaced = replace(self.question, text=first + " " * (number + bool(rest)) + rest)
        return Job(self.name, spaced if self.is_varied else self.question, number)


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
        self._schedule = Schedule(self._prefetch)
        self._under_way: dict[tuple[type, str], _Series] = {}
        self._new_context: NewContext | None = None
        self._stack = ExitStack()
        self._leaks = self._stack.enter_context(recording_leaks())
        self._stack.callback(self.askers.close)

    def close(self) -> None:
        self._stack.close()

    def take_batch(self) -> ResultBatch | None:
        """Hands over what was found since the last call. Nothing in it is redacted."""
        self._batch.secrets.extend(self._config.secrets.values - self._secrets_sent)
        self._secrets_sent.update(self._batch.secrets)
        while self._leaks:
            self._batch.leaks.append(self._leaks.pop())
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
            if isinstance(case, ReplayCase) or case.id not in self._results:
                self._begin(case)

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
        series = self._series(query)
        self._advance(series, retrieval)
        result = self._finish(series, None)
        assert isinstance(result, QueryResult)
        self.record(result)
        return result

    def result(self, query: GoldQuery, new_context: NewContext | None = None) -> QueryResult:
        """Asks and judges the query, once. `new_context` asks in a context of the caller's, which the caller closes."""
        if query.id not in self._results:
            result = blocked(query) if mismatches(self.contract) else self._finish(self._begin(query), new_context)
            assert isinstance(result, QueryResult)
            self.record(self._looked_into(result, new_context))
        return self._results[query.id]

    def record(self, result: QueryResult) -> None:
        self._results[result.id] = result
        self._batch.results.append(result)

    def replay(self, case: ReplayCase, new_context: NewContext | None = None) -> Retrieval:
        retrieval = self._finish(self._begin(case), new_context)
        if isinstance(retrieval, RecallwrightError):
            self._batch.replays.append(Replay(id=case.query.id, persona=case.persona, error=str(retrieval)))
            raise retrieval
        assert isinstance(retrieval, Retrieval)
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

    def _series(self, case: GoldQuery | ReplayCase) -> _Series:
        if isinstance(case, ReplayCase):
            return _Series(case, case.name, self.suite.question(case.query, case.persona))
        records_rates = self.suite.policy.noisy and self.suite.repeat > 1
        return _Series(case, case.id, self.suite.question(case), is_varied=records_rates or self._gate.was_varied(case))

    def _begin(self, case: GoldQuery | ReplayCase) -> _Series:
        new = self._series(case)
        if (series := self._under_way.setdefault((type(case), new.name), new)) is new:
            self._schedule.add(series)
        return series

    def _finish(self, series: _Series, new_context: NewContext | None) -> object:
        self._new_context = new_context
        while series.outcome is None:
            due = self._schedule.next()
            self._advance(due, self._ask(due.job))
        if self._under_way.get(key := (type(series.case), series.name)) is series:
            del self._under_way[key]
        return series.outcome

    def _prefetch(self, series: _Series) -> None:
        # A login that fails is reported by the queries that need it.
        with suppress(RecallwrightError):
            if self._new_context is None:
                self.askers.prefetch(series.job)

    def _ask(self, job: Job) -> Retrieval | RecallwrightError:
        try:
            if self._new_context and self._goes_through_page(job):
                return self.askers.pool.get_in(self._new_context, job)
            return self.askers.get(job)
        except RecallwrightError as error:
            return error

    def _goes_through_page(self, job: Job) -> bool:
        return "page" in self.askers.for_question(job.question).provides

    def _advance(self, series: _Series, reply: Retrieval | RecallwrightError) -> None:
        """Asks as often as is planned, and then for as long as the outcome is in doubt."""
        query, results = series.case, series.results
        if isinstance(query, ReplayCase):
            series.outcome = reply
            return
        last = self.judge(query, reply) if isinstance(reply, Retrieval) else failed_to_ask(query, str(reply))
        results.append(last)
        planned = max(self.suite.repeat, self._gate.first_askings(query))
        if series.is_varied and len(results) == self.suite.repeat > 1 and _minds_spacing(results):
            series.is_varied = False
            del results[1:]
        if self._is_live and (len(results) < planned or self._gate.is_in_doubt(results)):
            self._schedule.again(series, _has_missed(last))
        else:
            series.outcome = self._gate.conclude(results).model_copy(update={"varied": series.is_varied})

    def _looked_into(self, result: QueryResult, new_context: NewContext | None) -> QueryResult:
        """Takes the page's sample or the evidence, where one is due. A leak in those askings counts like any other."""
        query, others = result.gold, list[QueryResult]()
        job = Job(query.id, self.suite.question(query))

        def judged(retrieval: Retrieval) -> Retrieval:
            others.append(self.judge(query, retrieval))
            return retrieval

        seen: dict[str, object] = {}
        if not (result.measured and self._is_live):
            return result
        if not self._goes_through_page(job):
            if query.id in self._sample:
                findings = parity.compare_with_page(
                    job,
                    result.retrieval,
                    lambda job: judged(self.askers.get(job)),
                    lambda job: judged(self.askers.pool.get(job)),
                )
                self._batch.findings.extend(findings)
        elif result.status == "fail" and new_context is None and self._evidence.claim_slot():
            seen["evidence"], retrieval = self._evidence.take(query.id, job.question)
            if retrieval:
                judged(retrieval)
                seen["unstable"] = result.unstable or differs(result, others[0])
        return worst_of([result, *(each for each in others if each.leaks)]).model_copy(update=seen)

    @cached_property
    def _sample(self) -> set[str]:
        self._batch.findings.extend(parity.unsampled(self.suite))
        return parity.sample_of(self.suite, self._selected, self.askers)


def _minds_spacing(results: list[QueryResult]) -> bool:
    """Says whether only the question's exact text did well, so that other spacing would not measure the same thing."""
    exact, *spaced = results
    return exact.measured and all(
        not each.leaks and (not each.measured or len(each.missing) > len(exact.missing)) for each in spaced
    )


def _has_missed(result: QueryResult) -> bool:
    stages = (*result.retrievers.values(), result.context_recall)
    return bool(result.missing or result.failures) or any(each is not None and each < 1 for each in stages)
