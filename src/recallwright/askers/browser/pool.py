"""Keeps several questions in flight, while its caller asks for one result at a time."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count, islice
from statistics import fmean
from time import monotonic
from types import ModuleType

from greenlet import GreenletExit

from recallwright.app.driver import DRIVER_IS_GONE, is_driver_gone
from recallwright.app.greenlets import Signal, Task, sleeping_aside
from recallwright.app.personas import Identities, NewContext
from recallwright.askers.base import Asker, AskOptions, Capability, Outcomes
from recallwright.askers.breaker import Breaker, NotAskedError
from recallwright.askers.browser.lane import Lane
from recallwright.askers.browser.panel import panel_class
from recallwright.askers.browser.reserve import Reserve
from recallwright.askers.browser.sharing import Sharing
from recallwright.askers.browser.shortcuts import Reset, Shortcuts
from recallwright.askers.browser.tab import Tab
from recallwright.askers.late import LateArrivals
from recallwright.askers.pace import SMOKE_WIDTH, Pace, Tries
from recallwright.config.loading import Config
from recallwright.core.errors import CaptureError, FatalCaptureError, RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job
from recallwright.gate.findings import Finding

DEFAULT_LANES = 16
_LOOK_AHEAD = 64
_TIMES_KEPT = 16
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(eq=False)
class _Asking:
    job: Job
    number: int
    lane: Lane
    witness: Lane | None
    """This lane is held too, to see whether the question reaches its conversation."""
    is_warm: bool
    """This is False on a lane that has yet to open, whose time says little of the app's."""
    began: float = field(default_factory=monotonic)
    task: Task = field(init=False)

    @property
    def sent(self) -> float | None:
        sent = self.lane.sent_at
        return sent if sent and sent >= self.began else None

    @property
    def lanes(self) -> list[Lane]:
        return [self.witness, self.lane] if self.witness else [self.lane]


class Pool(Asker):
    """Each busy lane runs in a greenlet. They all move whenever the caller waits for a result or calls Playwright."""

    provides = frozenset[Capability]({"live_app", "personas", "history", "answer", "stages", "page"})

    def __init__(self, config: Config, options: AskOptions, identities: Identities) -> None:
        """Uses as many lanes as are set. Where none are, it opens each further lane only if that will save time."""
        lanes, fresh = options.lanes or config.settings.lanes, options.fresh_context or config.settings.fresh_context
        self.shortcuts = Shortcuts(Reset.NEW_CONTEXT if fresh else Reset.NEW_CHAT, stops_at_hits=not options.smoke)
        self.breaker, self.sharing = Breaker(), Sharing(self.shortcuts)
        self._config, self._identities = config, identities
        most = lanes or (SMOKE_WIDTH if options.smoke else DEFAULT_LANES)
        self._pace = Pace(most, config.settings.timeout / 1000, is_fixed=lanes is not None)
        self._waiting: dict[Job, None] = {}
        self._left: Counter[str | None] = Counter()
        self._reserve = Reserve()
        self._in_progress: list[_Asking] = []
        self._outcomes: dict[Job, Retrieval | CaptureError] = {}
        self._known: set[Job] = set()
        self._tries: dict[Job, Tries] = defaultdict(Tries)
        self._numbers = count()
        self._ended: deque[tuple[float, float]] = deque(maxlen=4 * most)
        """These are the times between which the app had each of the latest questions."""
        self._replies: deque[float] = deque(maxlen=_TIMES_KEPT)
        self._driving: deque[float] = deque(maxlen=_TIMES_KEPT)
        """These are the seconds that warm lanes took to send a question."""
        self._least_driving = 0.0
        self._new_context: NewContext | None = None
        self._changed: Signal | None = None
        self._late = LateArrivals(config.settings, self.shortcuts.so_far.timing)
        self._raised: BaseException | None = None

    def prefetch(self, job: Job) -> None:
        if job not in self._known:
            self._known.add(job)
            self._enqueue(job)

    def get(self, job: Job) -> Retrieval:
        self.prefetch(job)
        with sleeping_aside(self._page_object_modules):
            while job not in self._outcomes:
                self._move(job, _SECONDS_BETWEEN_LOOKS)
                if self.breaker.tripped and job in self._waiting:
                    self._dequeue(job)
                    self._outcomes[job] = self.breaker.tripped
            self._move(None, 0)
        self._known.remove(job)
        outcome = self._outcomes.pop(job)
        if isinstance(outcome, CaptureError):
            raise outcome.with_traceback(None)
        return outcome

    def late(self) -> Outcomes:
        return self._late.outcomes(self, partial(self._move, None))

    def take_findings(self) -> list[Finding]:
        return [self.sharing.findings.pop()] if self.sharing.findings else []

    def get_in(self, new_context: NewContext, job: Job) -> Retrieval:
        """Asks by itself, in a context that the caller makes and closes."""
        self.restart()
        self._new_context = new_context
        try:
            return self.get(job)
        finally:
            self._new_context = None
            self._reserve.drop()

    def restart(self) -> None:
        """Closes every lane. What was in flight is asked again."""
        for lane in self._drop_lanes():
            lane.tab.close()

    def close(self) -> None:
        """Leaves the pages to be closed with the browser, which may have happened already."""
        self._drop_lanes()

    def _drop_lanes(self) -> list[Lane]:
        askings, lanes = self._in_progress, self._reserve.drop()
        self._in_progress, self._changed = [], None
        for asking in askings:
            asking.task.cancel()
            self._enqueue(asking.job)
            lanes += asking.lanes
        return lanes

    @cached_property
    def _page_object_modules(self) -> list[ModuleType]:
        return [sys.modules[each.__module__] for each in panel_class(self._config).__mro__]

    def _move(self, wanted: Job | None, seconds: float) -> None:
        """Gives work to the free lanes, and lets all lanes move until one of them ends, or for that long."""
        with self._outliving_driver():
            self._fill(wanted)
            self._open_ahead()
            self._reserve.close_streams()
            if self._changed and (self._in_progress or not self.breaker.tripped):
                self._changed.wait(seconds)
        if raised := self._raised:
            self._raised = None
            raise raised

    @contextmanager
    def _outliving_driver(self) -> Iterator[None]:
        """Turns the death of Playwright's driver into an error of each question that is left."""
        try:
            yield
        except Exception as error:
            if not is_driver_gone(error):
                raise
            self.breaker.tripped = NotAskedError(DRIVER_IS_GONE)
            self._drop_lanes()

    def _enqueue(self, job: Job) -> None:
        self._waiting[job] = None
        self._left[job.question.persona] += 1

    def _dequeue(self, job: Job) -> None:
        del self._waiting[job]
        self._left[job.question.persona] -= 1

    @property
    def _shares_socket(self) -> bool:
        """A socket may carry the replies of all of a user's tabs, and only capture.turnId tells them apart."""
        return self.shortcuts.shares_channel and not self._config.settings.capture.turn_id and not self._pace.is_fixed

    def _has_room(self) -> bool:
        if self.breaker.tripped or (self._in_progress and (self._shares_socket or self.sharing.is_one_at_a_time)):
            return False
        return self._pace.has_room(len(self._in_progress), monotonic())

    def _fill(self, wanted: Job | None) -> None:
        first = [wanted] if wanted and wanted in self._waiting else []
        # The caller may use the app between two results, and so disturb a conversation that the server shares.
        ahead = 0 if self.sharing.is_shared or not self._has_room() else _LOOK_AHEAD
        full: set[str | None] = set()
        for job in dict.fromkeys([*first, *islice(self._waiting, ahead)]):
            if not self._has_room():
                break
            if job.question.persona not in full and not self._start(job, is_wanted=job is wanted):
                full.add(job.question.persona)

    def _start(self, job: Job, is_wanted: bool) -> bool:
        """Says whether the job has left the queue."""
        persona = job.question.persona
        busy = self._busy(persona)
        if busy and not self.sharing.keeps_apart(persona):
            return False
        lane = self._reserve.find(persona)
        witness = lane if self._should_try_sharing(job) else None
        if lane is None and not self._make_room(persona, busy, is_wanted):
            return False
        try:
            if lane is None or witness:
                lane = self._new_lane(persona)
        except RecallwrightError as error:
            self._dequeue(job)
            self._finish(job, next(self._numbers), FatalCaptureError(str(error)))
            return True
        self._dequeue(job)
        asking = _Asking(job, next(self._numbers), lane, witness, lane.tab.page is not None)
        self._reserve.take(asking.lanes)
        self._in_progress.append(asking)
        self._changed = self._changed or Signal(lane.tab.browser)
        asking.task = Task(lane.tab.browser, partial(self._ask, asking, self._changed))
        return True

    def _should_try_sharing(self, job: Job) -> bool:
        if self._pace.most == 1 or self._shares_socket or not self.sharing.can_be_tried_with(job.question):
            return False
        left = self._left.total() if self.sharing.is_one_at_a_time else self._left[job.question.persona]
        return left > 1 and self._is_worth_a_lane(left - 1, 1)

    def _busy(self, persona: str | None) -> int:
        return sum(each.lane.tab.persona == persona for each in self._in_progress)

    def _new_lane(self, persona: str | None) -> Lane:
        return Lane(Tab(self._config, self._identities, self.shortcuts, persona, self._new_context))

    def _make_room(self, persona: str | None, busy: int, is_wanted: bool) -> bool:
        """Says whether a question may open a lane. An idle one of another persona may have to go for it."""
        if self._reserve.count(persona) or (busy and not self._is_worth_a_lane(self._left[persona], busy)):
            return False
        if len(self._reserve) + len(self._in_progress) >= self._pace.most + len(self._left) - 1:
            if busy and not is_wanted:
                return False
            self._reserve.close_one()
        return True

    def _open_ahead(self) -> None:
        """Opens the lanes for the pace's next step, since the processor has little to do while there are few."""
        if not (self._changed and self._in_progress and self._reserve.may_open_ahead and self._waiting):
            return
        persona = self._in_progress[-1].lane.tab.persona
        if self.breaker.tripped or self._shares_socket or self._new_context or not self.sharing.keeps_apart(persona):
            return
        if self._in_progress[-1].job.question.vars:
            # The page is loaded for the vars of its question, which is not known yet.
            return
        while len(self._reserve) + len(self._in_progress) < self._pace.next_width:
            spare = self._reserve.count(persona)
            left = self._left[persona] - spare
            if left < 1 or not self._is_worth_a_lane(left, spare + self._busy(persona)):
                return
            self._reserve.open_ahead(self._new_lane(persona), self._changed)

    def _is_worth_a_lane(self, questions: int, lanes: int) -> bool:
        """Lanes share the wait for the app, but not the processor. Once that is full, sending only takes longer."""
        if self._pace.is_fixed or not self._replies:
            return self._pace.is_fixed
        # A page's clock is coarse, and may give a reply no time at all.
        reply = max(fmean(self._replies), 0.001)
        best, now = reply + self._least_driving, reply + fmean(self._driving or [0])
        saving = questions * best / (lanes * (lanes + 1))
        # The other lanes go on asking while one opens, so that it costs only part of its time.
        return saving * (best / now) ** 2 >= self.shortcuts.seconds_to_open / 2

    def _ask(self, asking: _Asking, changed: Signal) -> None:
        """Runs in the lane's greenlet."""
        question = self._late.watched(asking.job)
        try:
            if asking.witness:
                release = partial(self._release_witness, asking, changed)
                retrieval = self.sharing.try_with(question, asking.lane, asking.witness, release)
            else:
                retrieval = asking.lane.ask(question)
            self.sharing.note(question, retrieval)
            self._answered(asking, retrieval)
        except CaptureError as error:
            self._failed(asking, error)
        except RecallwrightError as error:
            self._finish(asking.job, asking.number, FatalCaptureError(str(error)))
        except GreenletExit:
            return
        except BaseException as error:
            self._raised = error
            self._enqueue(asking.job)
        if sent := asking.sent:
            self._ended.append((sent, monotonic()))
        self._in_progress.remove(asking)
        self._reserve.give_back(asking.lanes)
        changed.set()

    def _release_witness(self, asking: _Asking, changed: Signal) -> None:
        assert asking.witness
        self._reserve.give_back([asking.witness])
        asking.witness = None
        changed.set()

    def _finish(self, job: Job, number: int, outcome: Retrieval | CaptureError) -> None:
        self._tries.pop(job, None)
        self._outcomes[job] = outcome
        self.breaker.record(number, outcome if isinstance(outcome, CaptureError) else None)

    def _answered(self, asking: _Asking, retrieval: Retrieval) -> None:
        question, sent, now = asking.job.question, asking.sent or asking.began, monotonic()
        # The page's own clock leaves out the time spent on other lanes, but it stops at the hits. A trace or a prompt
        # times only a part of the reply.
        capture = self._config.settings.capture
        latency = None if question.wants_answer or capture.traces or capture.prompts else retrieval.latency_ms
        if not asking.witness:
            seconds = now - sent if latency is None else latency / 1000
            in_flight = sum(each.sent is not None for each in self._in_progress)
            self._pace.answered(self._crowd(sent, now), in_flight, sent, seconds)
            self._replies.append(now - sent if asking.is_warm else seconds)
        if asking.is_warm:
            self._driving.append(sent - asking.began)
            self._least_driving = min(self._least_driving or self._driving[-1], self._driving[-1])
        self._finish(asking.job, asking.number, self._tries[asking.job].noted_on(retrieval))

    def _failed(self, asking: _Asking, error: CaptureError) -> None:
        sent, now = asking.sent or asking.began, monotonic()
        try:
            crowd = max(self._crowd(sent, now), len(self._in_progress))
            self._pace.failed(error, self._tries[asking.job], crowd, sent, now)
        except CaptureError as final:
            self._finish(asking.job, asking.number, final)
        else:
            self._enqueue(asking.job)

    def _crowd(self, sent: float, now: float) -> int:
        """Counts the questions that the app had when this one was sent, itself included."""
        spans = [*self._ended, *((since, now) for each in self._in_progress if (since := each.sent))]
        at_first = sum(since <= sent <= until for since, until in spans)
        # A question that was sent just as the others ended was in no crowd, and shows no room for one.
        usual = sum(max(0, until - max(since, sent)) for since, until in spans) / max(now - sent, 0.001)
        return max(1, min(at_first, round(usual)))
