"""Delivers Ctrl-C and termination so that the run can still clean up."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from greenlet import GreenletExit, getcurrent

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def interruptible() -> Iterator[None]:
    """Raises KeyboardInterrupt in the caller's code.

    Synchronous Playwright spends its time in a greenlet of its own. An exception there ends that greenlet, after
    which every Playwright call, closing the browser too, hangs.
    """
    caller = getcurrent()

    def interrupt(number: int, frame: FrameType | None) -> None:
        if getcurrent() is caller:
            raise KeyboardInterrupt
        asyncio.get_running_loop().call_soon_threadsafe(caller.throw, KeyboardInterrupt)
        # A page object may be stuck in a call of its own, and then Playwright's greenlet would never get its turn.
        if getattr(getcurrent(), "ends_at_interrupt", False):
            raise GreenletExit

    is_main = threading.current_thread() is threading.main_thread()
    # A signal that was ignored, as under nohup, stays ignored. SIGINT is ignored in any background job, unasked.
    wanted = [
        each for each in _SIGNALS if is_main and (each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN)
    ]
    before = {number: signal.signal(number, interrupt) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
