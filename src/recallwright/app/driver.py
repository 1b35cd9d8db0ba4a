"""Recognises the death of Playwright's driver, the process through which every browser call goes."""

import asyncio
from contextlib import suppress
from threading import get_ident

from playwright.sync_api import Error

DRIVER_IS_GONE = "Playwright's driver has died, perhaps for lack of memory. Run again, with fewer lanes if it recurs."
CONNECTION_CLOSED = "Playwright connection closed"
_SIGNS = (CONNECTION_CLOSED, "Connection closed while reading from the driver", "Event loop is closed")


def is_driver_gone(error: BaseException) -> bool:
    """Says whether that is the error's cause. If so, it also makes sure that every later call fails at once."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_driver_gone, error.exceptions))
    if not (isinstance(error, Error) or type(error) is Exception):
        return False
    if not any(sign in str(error) for sign in _SIGNS):
        return False
    # Older versions of Playwright would wait for ever in the next call, unless their event loop says it is closed.
    # It may still be running, and waiting to hear of the driver's exit from another thread, so only this one is told.
    thread = get_ident()
    with suppress(RuntimeError):
        vars(asyncio.get_running_loop())["is_closed"] = lambda: get_ident() == thread
    return True
