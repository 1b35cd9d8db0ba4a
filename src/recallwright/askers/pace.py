"""Decides how many questions are in flight, for the lanes of the page and the threads of the API alike."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from math import inf

from recallwright.app.attempts import Attempts
from recallwright.core.errors import CaptureError, NoReplyError, RateLimitedError, TransientError
from recallwright.core.hits import Retrieval

SMOKE_WIDTH = 2
TIMEOUT_UNDER_LOAD = "a timeout under load"
# Doubling the width multiplies the throughput by 2 in an app with room to spare, and by 1 in an app that queues.
_WORTH_WIDENING, _WORTH_THE_RISK, _WORTH_KEEPING = 1.3, 1.7, 1.15
# An app that answers this quickly is not overloaded, and its timing says more about this machine than about it.
_QUICK_SECONDS = 0.1
_ANSWERS_KEPT = 16
_ANSWERS_TO_RECOVER = _ANSWERS_TO_FORGET = 50


@dataclass
class Tries(Attempts):
    """Counts the failures of one question, among others that are in flight."""

    own_faults: list[str] = field(default_factory=list)
    """Leaves out each fault that had already hit another question."""

    def noted_on(self, retrieval: Retrieval) -> Retrieval:
        return retrieval.model_copy(update={"retries": tuple(self.own_faults)}) if self.own_faults else retrieval


class Pace:
    """Doubles the width while that raises the app's throughput, and halves it where it only raises the latency.

    A question's crowd is the number in flight when it was sent, itself included. Crowds are compared by level: 1, 2,
    3 to 4, 5 to 8 and so on. Times are seconds on any steady clock.
    """

    def __init__(self, most: int, timeout: float, is_fixed: bool = False) -> None:
        """With `is_fixed`, the width is the user's choice, and only the app's refusals narrow it."""
        self.most, self.is_fixed = most, is_fixed
        self.resume_at = 0.0
        self._timeout = timeout
        self._wanted = most if is_fixed else 1
        self._ceiling = most
        self._answers: dict[int, deque[tuple[int, float]]] = defaultdict(lambda: deque(maxlen=_ANSWERS_KEPT))
        self._last_seen: dict[int, int] = {}
        self._count = self._since_decision = self._since_failure = 0
        self._fault_covers = -inf
        """A question that was sent before this time was in flight during the last fault, and none older got through."""

    @property
    def width(self) -> int:
        return min(self._wanted, self._ceiling)

    @property
    def next_width(self) -> int:
        """Gives the width after one more step up."""
        return min(2 * self._wanted, self._ceiling)

    def has_room(self, in_flight: int, now: float) -> bool:
        return in_flight < self.width and now >= self.resume_at

    def answered(self, crowd: int, in_flight: int, sent: float, seconds: float) -> None:
        """Learns from an answer. `in_flight` counts the questions at its end, itself included."""
        self._fault_covers = min(self._fault_covers, sent)
        self._since_failure += 1
        if self._since_failure % _ANSWERS_TO_RECOVER == 0:
            self._ceiling = min(self.most, self._ceiling + max(1, self._ceiling // 2))
        level = _level_of(crowd)
        # Where the crowd grew meanwhile, nobody knows which of the two the time belongs to.
        if self.is_fixed or _level_of(in_flight) > level:
            return
        self._answers[level].append((crowd, max(seconds, 0.001)))
        self._last_seen[level] = self._count = self._count + 1
        if level != _level_of(self.width):
            return
        self._since_decision += 1
        # The first answers at a new width are few, and the quickest. They decide only the first way up.
        is_settled = self._since_decision >= 2 * self.width
        is_first_visit = len(self._answers[level]) == self._since_decision == max(1, self.width // 2)
        if is_settled or is_first_visit:
            self._decide(level, is_settled)

    def failed(self, error: CaptureError, tries: Tries, crowd: int, sent: float, now: float) -> None:
        """Pauses and narrows, so that the question can be asked again. Raises where it should not be.

        A gateway that drops all that is in flight has failed once, so only the first question to tell records a fault.
        """
        may_have_queued = type(error) is NoReplyError and crowd > 1 and not self.is_fixed
        if may_have_queued and TIMEOUT_UNDER_LOAD not in tries.faults:
            error = TransientError(str(error), TIMEOUT_UNDER_LOAD)
        self.resume_at = max(self.resume_at, now + tries.pause_after(error))
        if isinstance(error, TransientError) and sent >= self._fault_covers:
            tries.own_faults.append(error.fault)
            self._fault_covers = now
        if crowd > 1:
            # A 503 is often no sign of load at all, so it costs only the one place in which it happened.
            fits = crowd // 2 if may_have_queued or isinstance(error, RateLimitedError) else crowd - 1
            self._ceiling = min(self._ceiling, fits)
        self._since_failure = 0

    def _decide(self, level: int, is_settled: bool) -> None:
        answers = self._answers[level]
        latency = sum(seconds for _, seconds in answers) / len(answers)
        is_free = latency < _QUICK_SECONDS or not self._answers[level - 1]
        gain = 2 if is_free else self._throughput(level) / self._throughput(level - 1)
        could_time_out = 2 * max(seconds for _, seconds in answers) > self._timeout
        if gain >= (_WORTH_THE_RISK if could_time_out else _WORTH_WIDENING):
            self._wanted = min(2 ** (level + 1), self.most)
        elif not is_settled:
            return
        elif gain < _WORTH_KEEPING or self._is_barely_known(level - 1):
            self._wanted = 2 ** (level - 1 - self._is_barely_known(level - 2))
        self._since_decision = 0

    def _is_barely_known(self, level: int) -> bool:
        """Such a level is measured again, so that an unlucky or outdated figure does not decide the rest of the run."""
        is_old = self._count - self._last_seen.get(level, 0) > _ANSWERS_TO_FORGET
        return level >= 0 and (is_old or len(self._answers[level]) < _ANSWERS_KEPT // 2)

    def _throughput(self, level: int) -> float:
        answers = self._answers[level]
        return sum(crowd for crowd, _ in answers) / sum(seconds for _, seconds in answers)


def _level_of(crowd: int) -> int:
    return (crowd - 1).bit_length()
