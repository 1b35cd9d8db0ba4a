"""A series is all askings of one gold query or one replay. It judges each reply, and makes one outcome of them."""

from abc import ABC, abstractmethod
from dataclasses import replace
from secrets import token_hex

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.models import Record
from recallwright.core.question import Job, Question
from recallwright.engine.own_judge import objection_to
from recallwright.engine.suite import ReplayCase, Suite
from recallwright.gate.checks import foreign_hits
from recallwright.gate.figures import stage_figures
from recallwright.gate.judge import blocked, failed_to_ask
from recallwright.gate.repeats import differs, worst_of
from recallwright.gate.result import Evidence, QueryResult, Replay

Reply = Retrieval | RecallwrightError
# A cache that tidies white space keeps the zero-width space, which means nothing to a search or a model.
_GAP = " \u200b"


class Outcome(Record):
    """What a series came to. A later outcome of the same series replaces it."""

    name: str
    series: str
    result: QueryResult | None = None
    """A gold query has this. A replay has neither it nor, where a broken contract blocked it, `replay`."""
    replay: Replay | None = None
    replayed: Retrieval = Retrieval()

    @property
    def is_red(self) -> bool:
        if self.result:
            return self.result.is_red
        return bool(self.replay and (self.replay.leak or self.replay.error))


class Series(ABC):
    def __init__(self, name: str, question: Question) -> None:
        self.name, self.question = name, question
        self.id = token_hex(8)
        self.is_queued = False

    @property
    def next_job(self) -> Job:
        return Job(self.name, self.question)

    @property
    def needs_another_asking(self) -> bool:
        return False

    @property
    def has_just_missed(self) -> bool:
        return False

    @abstractmethod
    def take(self, job: Job, reply: Reply) -> None:
        """Judges the job's reply. A second one replaces the first, but a leak stands."""

    @abstractmethod
    def outcome(self) -> Outcome:
        """Gives what the replies so far come to. Without any, the series is blocked."""


class ReplaySeries(Series):
    def __init__(self, suite: Suite, case: ReplayCase) -> None:
        super().__init__(case.name, suite.question(case.query, case.persona))
        self._case, self._outcome = case, Outcome(name=self.name, series=self.id)

    def take(self, job: Job, reply: Reply) -> None:
        if self._outcome.replay and self._outcome.replay.leak:
            return
        query, persona = self._case.query, self._case.persona
        retrieval, error = (reply, None) if isinstance(reply, Retrieval) else (Retrieval(), str(reply))
        replay = Replay(id=query.id, persona=persona, leak=foreign_hits(retrieval, persona), error=error)
        self._outcome = Outcome(name=self.name, series=self.id, replay=replay, replayed=retrieval)

    def outcome(self) -> Outcome:
        return self._outcome


class QuerySeries(Series):
    def __init__(self, suite: Suite, query: GoldQuery) -> None:
        super().__init__(query.id, suite.question(query))
        self.query, self._suite, self._gate = query, suite, suite.judge
        self._results: dict[int, QueryResult] = {}
        self._overruling: list[QueryResult] = []
        """Holds the leaks and errors of askings that do not otherwise count."""
        self._evidence: tuple[Evidence, QueryResult | None] | None = None
        self._is_varied = (suite.policy.noisy and suite.repeat > 1) or suite.judge.was_varied(query)
        """Each further asking has one more gap after the first word, so that the app cannot answer from a cache."""

    @property
    def next_job(self) -> Job:
        return self._job(len(self._results))

    @property
    def needs_another_asking(self) -> bool:
        """Says whether fewer askings were made than are planned, or the outcome is still in doubt."""
        planned = max(self._suite.repeat, self._gate.first_askings(self.query))
        return self._suite.is_live and (
            len(self._results) < planned or self._gate.is_in_doubt([*self._results.values()])
        )

    @property
    def has_just_missed(self) -> bool:
        last = self._results[len(self._results) - 1]
        return bool(last.missing or last.failures) or any(each < 1 for each in stage_figures(last).values())

    def take(self, job: Job, reply: Reply) -> None:
        result = self._judge(reply) if isinstance(reply, Retrieval) else failed_to_ask(self.query, str(reply))
        # The page's sample counts downwards from -1, and a job whose spacing was given up may still be heard of.
        if job.number < 0 or job != self._job(job.number):
            self._overruling += [result] if result.leaks or not isinstance(reply, Retrieval) else []
            return
        if (replaced := self._results.get(job.number)) and replaced.leaks:
            self._overruling.append(replaced)
        self._results[job.number] = result
        if self._is_varied and len(self._results) == self._suite.repeat > 1 and self._minds_spacing():
            self._is_varied, self._results = False, {0: self._results[0]}

    def take_evidence(self, files: Evidence, retrieval: Retrieval | None) -> None:
        again = self._judge(retrieval) if retrieval else None
        self._overruling += [again] if again and again.leaks else []
        self._evidence = files, again

    def result(self) -> QueryResult:
        if not self._results:
            return blocked(self.query)
        result = self._gate.conclude([*self._results.values()])
        result = worst_of([result.model_copy(update={"varied": self._is_varied}), *self._overruling])
        if self._evidence is None:
            return result
        files, again = self._evidence
        is_unstable = result.unstable or bool(again and differs(result, again))
        return result.model_copy(update={"evidence": files, "unstable": is_unstable})

    def outcome(self) -> Outcome:
        return Outcome(name=self.name, series=self.id, result=self.result())

    def _job(self, number: int) -> Job:
        if not self._is_varied:
            return Job(self.name, self.question, number)
        first, _, rest = self.question.text.partition(" ")
        return Job(self.name, replace(self.question, text=first + _GAP * number + " " * bool(rest) + rest), number)

    def _minds_spacing(self) -> bool:
        """Says whether only the exact text did well, so that other spacing would not measure the same thing."""
        exact, *spaced = self._results.values()
        return exact.measured and all(
            not each.leaks and (not each.measured or len(each.missing) > len(exact.missing)) for each in spaced
        )

    def _judge(self, retrieval: Retrieval) -> QueryResult:
        """Judges one retrieval as it came, whichever way it came: first by `gate.judge`, then by the gate."""
        try:
            objection = objection_to(self._suite.config, self.query, retrieval)
        except RecallwrightError as error:
            result = self._gate(self.query, retrieval)
            # A judge of answers may not cope without one. The run already says that the answer is unverified.
            has_no_answer = not self._suite.is_live and retrieval.answer is None
            return result if result.leaks or has_no_answer else failed_to_ask(self.query, str(error))
        return self._gate(self.query, retrieval.model_copy(update={"objection": objection}) if objection else retrieval)
