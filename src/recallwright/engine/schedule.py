"""Decides when each question is asked."""

from collections import deque
from collections.abc import Callable
from time import monotonic, sleep
from typing import Generic, TypeVar

T = TypeVar("T")
SECONDS_AFTER_A_MISS = 1.0
# More than any asker has in flight, and few enough that a query which is asked again does not wait for the whole set.
_MOST_UNDER_WAY = 256


class Schedule(Generic[T]):
    """A queue in which whatever is asked again goes to the back, so that its askings are spread over the run."""

    def __init__(self, prefetch: Callable[[T], None]) -> None:
        """`prefetch` hears of each item as soon as it may be asked."""
        self._prefetch = prefetch
        self._not_begun: deque[T] = deque()
        self._ready: deque[T] = deque()
        self._paused: deque[tuple[float, T]] = deque()

    def __bool__(self) -> bool:
        return bool(self._not_begun or self._ready or self._paused)

    def add(self, item: T) -> None:
        self._not_begun.append(item)

    def again(self, item: T, has_missed: bool) -> None:
        """Queues a further asking. After a miss it waits, so that one short outage cannot be counted many times."""
        if has_missed:
            self._paused.append((monotonic() + SECONDS_AFTER_A_MISS, item))
        else:
            self._release(item)

    def next(self) -> T:
        if not (self._ready or self._not_begun):
            due, item = self._paused.popleft()
            sleep(max(0, due - monotonic()))
            self._release(item)
        while self._paused and self._paused[0][0] <= monotonic():
            self._release(self._paused.popleft()[1])
        while self._not_begun and len(self._ready) < _MOST_UNDER_WAY:
            self._release(self._not_begun.popleft())
        return self._ready.popleft()

    def _release(self, item: T) -> None:
        self._ready.append(item)
        self._prefetch(item)
