"""The engine takes gold queries and replays, asks them, judges the replies and yields the outcomes.

Each process of a run has one. What only a live app needs is imported on first use, so that a file is judged quickly.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from recallwright.app.personas import Identities, Once
from recallwright.askers.routing import Askers
from recallwright.capture.scope import recording_leaks
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job
from recallwright.engine import parity
from recallwright.engine.evidence import EvidenceTaker
from recallwright.engine.model_calls import GatewayLine
from recallwright.engine.own_judge import check_judge
from recallwright.engine.results import ResultBatch
from recallwright.engine.schedule import Schedule
from recallwright.engine.series import Outcome, QuerySeries, ReplaySeries, Reply, Series
from recallwright.engine.suite import Case, ReplayCase, Suite
from recallwright.gate.contract_checks import ContractCheck, mismatches

if TYPE_CHECKING:
    from recallwright.app.personas import NewContext

_NOT_ASKED = ContractCheck(field="contract", status="unverified", note="the hits come from a file; no app was asked")


class Engine:
    def __init__(self, suite: Suite, selected: Collection[str], identities: Identities, once: Once) -> None:
        """`selected` names the gold queries of the whole run, of which this process may ask only some."""
        self.suite, self.identities = suite, identities
        self.askers = Askers(suite.config, suite.options, identities)
        self._selected, self._once = dict.fromkeys(selected), once
        self._evidence = EvidenceTaker(suite, self.askers, once)
        self._batch = ResultBatch()
        self._secrets_sent = set(suite.config.secrets.values)
        self._series_of: dict[Job, Series] = {}
        self._may_get_late_replies = False
        self._changed: dict[Series, None] = {}
        """Holds the series whose outcome is yet to be yielded."""
        self._to_look_into: dict[QuerySeries, None] = {}
        self._stack = ExitStack()
        self._leaks = self._stack.enter_context(recording_leaks())
        self._stack.callback(self.askers.close)
        self._gateway = self._stack.enter_context(closing(GatewayLine(suite)))

    def close(self) -> None:
        self._stack.close()

    @cached_property
    def contract(self) -> list[ContractCheck]:
        """Checks the judge and the contract once per run. Raises where it cannot, and then nothing is asked either."""
        self._batch.findings.extend(self.askers.chosen.check(self.suite.queries))
        self._once("judge", lambda: check_judge(self.suite.config))
        found = self._once("contract", self._check_contract) if self.suite.is_live else [_NOT_ASKED]
        self._batch.contract.extend(map(ContractCheck.model_validate, found))
        return list(self._batch.contract)

    def outcomes(self, cases: Iterable[Case], new_context: "NewContext | None" = None) -> Iterator[Outcome]:
        """Yields each case's outcome as soon as it has one, and again whenever that changes.

        Once the iterator has ended, no outcome of this engine can change. `new_context` asks in a context of the
        caller's, which the caller closes.
        """
        suite, schedule = self.suite, Schedule[Series](self._prefetch if new_context is None else lambda _: None)
        is_blocked = bool(mismatches(self.contract))
        for case in cases:
            series = ReplaySeries(suite, case) if isinstance(case, ReplayCase) else QuerySeries(suite, case)
            if is_blocked:
                yield series.outcome()
            else:
                series.is_queued = True
                schedule.add(series)
        yield from self._run(schedule, new_context)

    def outcomes_from(self, query: GoldQuery, retrieval: Retrieval) -> tuple[Outcome, list[Outcome]]:
        """Judges what a test asked by itself, and asks again where that is due.

        Gives its outcome, and those of other cases that have changed meanwhile.
        """
        series, schedule = QuerySeries(self.suite, query), Schedule[Series](self._prefetch)
        self._take(series, series.next_job, retrieval, schedule)
        others = [each for each in self._run(schedule, None) if each.series != series.id]
        return series.outcome(), others

    def is_selected(self, query: GoldQuery) -> bool:
        return query.id in self._selected and self.suite.queries[query.id] == query

    def take_batch(self) -> ResultBatch:
        """Hands over what was found beside the outcomes since the last call. Nothing in it is redacted."""
        batch, self._batch = self._batch, ResultBatch()
        batch.findings.extend(self.askers.take_findings())
        batch.secrets.extend(self.suite.config.secrets.values - self._secrets_sent)
        self._secrets_sent.update(batch.secrets)
        while self._leaks:
            batch.leaks.append(self._leaks.pop())
        return batch

    def _check_contract(self) -> list[dict[str, object]]:
        from recallwright.contract.check import check_contract
        from recallwright.contract.probes import Prober

        prober = Prober(self.suite.config, self.identities, self.askers.ask)
        with self._gateway.probing():
            return [each.model_dump() for each in check_contract(self.suite.config, self.identities, prober)]

    def _run(self, schedule: Schedule[Series], new_context: "NewContext | None") -> Iterator[Outcome]:
        while True:
            if self._changed:
                series, _ = self._changed.popitem()
                yield series.outcome()
            elif schedule:
                self._ask(schedule.next(), schedule, new_context)
            elif self._may_get_late_replies:
                self._take_late_replies(schedule)
                self._may_get_late_replies = False
            elif self._to_look_into:
                waiting, self._to_look_into = self._to_look_into, {}
                for each in waiting:
                    self._look_into(each, takes_evidence=new_context is None)
            else:
                return

    def _prefetch(self, series: Series) -> None:
        # A login that fails is reported by the queries that need it.
        with suppress(RecallwrightError):
            self._gateway.announce(series.next_job)
            self.askers.prefetch(series.next_job)

    def _ask(self, series: Series, schedule: Schedule[Series], new_context: "NewContext | None") -> None:
        job, get = series.next_job, self.askers.get
        if new_context and self._goes_through_page(series):
            get = partial(self.askers.pool.get_in, new_context)
        try:
            reply: Reply = self._get(series, get, job)
        except RecallwrightError as error:
            reply = error
        series.is_queued = False
        self._take(series, job, reply, schedule)

    def _get(self, series: Series, get: Callable[[Job], Retrieval], job: Job) -> Retrieval:
        if self.suite.is_live:
            self._series_of[job], self._may_get_late_replies = series, True
        self._gateway.announce(job)
        return get(job)

    def _take(self, series: Series, job: Job, reply: Reply, schedule: Schedule[Series]) -> None:
        series.take(job, reply)
        if series.is_queued:
            return
        if series.needs_another_asking:
            series.is_queued = True
            self._changed.pop(series, None)
            schedule.again(series, series.has_just_missed)
            return
        self._changed[series] = None
        if isinstance(series, QuerySeries) and self._series_of.get(job) is series and job.number >= 0:
            self._to_look_into[series] = None

    def _take_late_replies(self, schedule: Schedule[Series]) -> None:
        for job, reply in self.askers.late():
            if job in self._series_of:
                self._take(self._series_of[job], job, reply, schedule)

    def _goes_through_page(self, series: Series) -> bool:
        return "page" in self.askers.for_question(series.question).provides

    def _look_into(self, series: QuerySeries, takes_evidence: bool) -> None:
        """Asks the page's sample or takes the evidence, where one is due."""
        if self._goes_through_page(series):
            if takes_evidence and self._evidence.has_room() and self._evidence.claim(series.result()):
                series.take_evidence(*self._evidence.take(series.name, series.question))
                self._changed[series] = None
        elif series.name in self._sample and (result := series.result()).measured:
            self._sample.remove(series.name)

            def ask(get: Callable[[Job], Retrieval], job: Job) -> Retrieval:
                series.take(job, retrieval := self._get(series, get, job))
                return retrieval

            ask_api, ask_page = partial(ask, self.askers.get), partial(ask, self.askers.pool.get)
            job = Job(series.name, series.question)
            self._batch.findings.extend(parity.compare_with_page(job, result.retrieval, ask_api, ask_page))
            self._changed[series] = None

    @cached_property
    def _sample(self) -> set[str]:
        self._batch.findings.extend(parity.unsampled(self.suite))
        return parity.sample_of(self.suite, self._selected, self.askers)
