"""Asks a question again where more arrived for it after it had been judged."""

import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from time import monotonic

from recallwright.askers.base import Asker, Outcomes
from recallwright.askers.indirect.source import indirect_source
from recallwright.capture.completion import Reopened, Timing
from recallwright.config.settings import Settings
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job, Question

_MOST_ROUNDS = 3


class LateArrivals:
    def __init__(self, settings: Settings, timing: Timing) -> None:
        self._settings, self._timing, self._source = settings, timing, indirect_source(settings)
        self._askings: dict[Job, tuple[str, float]] = {}
        """Holds the watch id of each job's latest asking, and the pause that it waited for."""
        self._watch_ids: set[str | None] = set()

    def watched(self, job: Job) -> Question:
        """Gives the question to ask. Nobody collects a later result for a job that has no name."""
        if not job.name:
            return job.question
        self._askings[job] = (watch_id := secrets.token_hex(8)), self._timing.pause
        self._watch_ids.add(watch_id)
        return replace(job.question, watch_id=watch_id)

    def outcomes(self, asker: Asker, wait: Callable[[float], None]) -> Outcomes:
        """Waits until nothing more is due, and gives new outcomes for the jobs that were judged too soon."""
        outcomes: dict[Job, Retrieval | RecallwrightError] = {}
        for rounds in range(1, _MOST_ROUNDS + 1):
            again = []
            for job, late in self._outdated(wait).items():
                if rounds == _MOST_ROUNDS or late.seconds > self._settings.timeout / 1000:
                    outcomes[job] = late.error()
                    del self._askings[job]
                else:
                    asker.prefetch(job)
                    again.append(job)
            if not again:
                break
            outcomes |= {job: _outcome(asker, job) for job in again}
        return list(outcomes.items())

    def _outdated(self, wait: Callable[[float], None]) -> dict[Job, Reopened]:
        """Once a page has paused unannounced, any shorter wait may have missed the like, or ended it by moving on."""
        if not self._askings:
            return {}
        timing = self._timing
        while True:
            in_store, seconds = self._late_in_store()
            if (seconds := max(seconds, timing.watch_until - monotonic())) <= 0:
                break
            wait(min(seconds, 0.25))
        reopened = {each.watch_id: each for each in (*timing.reopened, *in_store)}
        return {
            job: reopened.get(watch_id) or min(timing.reopened, key=lambda each: each.seconds)
            for job, (watch_id, pause) in (self._askings.items() if reopened else ())
            if watch_id in reopened or pause < timing.pause
        }

    def _late_in_store(self) -> tuple[list[Reopened], float]:
        if self._source is None:
            return [], 0
        with closing(self._source.connect()) as store:
            late, seconds = store.call("late")
            store.call("note_heeded", self._watch_ids & {each.watch_id for each in late})
            return late, seconds


def _outcome(asker: Asker, job: Job) -> Retrieval | RecallwrightError:
    try:
        return asker.get(job)
    except RecallwrightError as error:
        return error
