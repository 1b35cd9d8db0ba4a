"""Holds the lanes that have no question, and opens further ones while the others ask."""

from collections.abc import Iterable
from functools import partial

from greenlet import GreenletExit

from recallwright.app.greenlets import Signal, Task
from recallwright.askers.browser.lane import Lane


class Reserve:
    def __init__(self) -> None:
        self.may_open_ahead = True
        """This turns False once a page has failed to load. From then on, a question opens its own lane."""
        self._idle: list[Lane] = []
        self._opening: dict[Lane, Task] = {}
        self._with_streams: set[Lane] = set()

    def __len__(self) -> int:
        return len(self._idle) + len(self._opening)

    def count(self, persona: str | None) -> int:
        return sum(lane.tab.persona == persona for lane in (*self._idle, *self._opening))

    def find(self, persona: str | None) -> Lane | None:
        return next((lane for lane in self._idle if lane.tab.persona == persona), None)

    def take(self, lanes: list[Lane]) -> None:
        self._idle = [lane for lane in self._idle if lane not in lanes]
        self._with_streams.difference_update(lanes)

    def give_back(self, lanes: Iterable[Lane]) -> None:
        for lane in lanes:
            self._idle.append(lane)
            self._with_streams.add(lane)

    def open_ahead(self, lane: Lane, changed: Signal) -> None:
        self._opening[lane] = Task(lane.tab.browser, partial(self._open, lane, changed))

    def close_streams(self) -> None:
        """Ends what the last question left open, in each lane that has not been given another."""
        while self._with_streams:
            self._with_streams.pop().tab.close_streams()

    def close_one(self) -> None:
        if self._idle:
            self.take([lane := self._idle[0]])
            lane.tab.close()

    def drop(self) -> list[Lane]:
        """Gives up all lanes, for the caller to close."""
        for task in list(self._opening.values()):
            task.cancel()
        lanes = [*self._idle, *self._opening]
        self._idle, self._opening, self._with_streams = [], {}, set()
        return lanes

    def _open(self, lane: Lane, changed: Signal) -> None:
        try:
            lane.open_ahead()
        except GreenletExit:
            return
        except BaseException:
            # The lane's first question loads the page again, and has the error if it comes back.
            self.may_open_ahead = False
        del self._opening[lane]
        self._idle.append(lane)
        changed.set()
