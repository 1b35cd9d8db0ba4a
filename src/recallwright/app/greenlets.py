"""Runs plain synchronous Playwright code side by side, on one thread.

A synchronous Playwright call switches to the greenlet of Playwright's event loop, and is switched back to when its
reply has come. So code in a greenlet of its own lets all other such code move whenever it calls Playwright, or waits
in one of the ways here. Nothing is switched at any other time, so nothing needs a lock.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from types import ModuleType

from greenlet import getcurrent, greenlet
from playwright.sync_api import Browser, Page

from recallwright.app.driver import error_of_ended

# Seconds.
_STALL = 0.5
_TO_CATCH_UP = 0.1
_sleep = time.sleep


class Signal:
    """Lets one greenlet wait until something has happened. Playwright delivers its events meanwhile."""

    def __init__(self, owner: Page | Browser) -> None:
        self._loop, self._dispatcher = _event_loop_of(owner)
        self._is_set = False
        self._wake: Callable[[], None] | None = None

    def set(self) -> None:
        if self._wake and not self._is_set:
            self._loop.call_soon(self._wake)
        self._is_set = True

    def wait(self, seconds: float) -> None:
        """Returns once `set` has been called since the last wait, or after that long."""
        due = time.monotonic() + seconds
        self._suspend(0 if self._is_set else seconds, ends_early=True)
        # Code that blocked the thread has kept replies from being read. They must not be taken for missing.
        while time.monotonic() - due > _STALL:
            due = time.monotonic() + _TO_CATCH_UP
            self._suspend(_TO_CATCH_UP, ends_early=False)
        self._is_set = False

    def _suspend(self, seconds: float, ends_early: bool) -> None:
        waiter, is_waiting = getcurrent(), True

        def wake() -> None:
            nonlocal is_waiting
            if is_waiting:
                is_waiting = False
                waiter.switch()

        if self._dispatcher.dead:
            raise error_of_ended(self._loop)
        timer = self._loop.call_later(seconds, wake)
        self._wake = wake if ends_early else None
        try:
            while is_waiting:
                self._dispatcher.switch()
                if self._dispatcher.dead:
                    raise error_of_ended(self._loop)
        finally:
            is_waiting, self._wake = False, None
            timer.cancel()


def pause(owner: Page | Browser, seconds: float) -> None:
    """Lets time pass, in which other greenlets move and Playwright delivers its events."""
    Signal(owner).wait(seconds)


class Task(greenlet):
    """Does its work whenever the other greenlets wait. The work must catch its own errors."""

    ends_at_interrupt = True

    def __init__(self, owner: Browser, work: Callable[[], None]) -> None:
        self.owner = owner
        self._loop, dispatcher = _event_loop_of(owner)
        super().__init__(work, dispatcher)
        self.gr_context = copy_context()
        self._start = self._loop.call_soon(self.switch)

    def interrupt(self, error: Exception) -> None:
        """Raises the error in the call that the task is waiting for."""
        self._loop.call_soon(lambda: self and self.throw(error))

    def cancel(self) -> None:
        """Ends the task now. Its `finally` blocks run."""
        self._start.cancel()
        if self:
            self.parent = getcurrent()
            self.throw()


@contextmanager
def sleeping_aside(modules: Iterable[ModuleType]) -> Iterator[None]:
    """Makes `time.sleep` in a task hold up that task alone, also where one of the modules has imported it by name."""

    def sleep(seconds: float) -> None:
        task = getcurrent()
        return pause(task.owner, seconds) if isinstance(task, Task) else _sleep(seconds)

    holders = [vars(each) for each in (time, *modules) if vars(each).get("sleep") is _sleep]
    for names in holders:
        names["sleep"] = sleep
    try:
        yield
    finally:
        for names in holders:
            names["sleep"] = _sleep


def _event_loop_of(owner: Page | Browser) -> tuple[asyncio.AbstractEventLoop, greenlet]:
    """Playwright has no public way to wait without a round trip to its driver. `make floors` tries the oldest one."""
    return owner._loop, owner._dispatcher_fiber
