"""Recognises the death of Playwright's driver, the process through which every browser call goes."""

import asyncio
from contextlib import suppress
from threading import get_ident

from playwright.sync_api import Error

DRIVER_IS_GONE = "Playwright's driver has died, perhaps for lack of memory. Run again, with fewer lanes if it recurs."
_SIGNS = ("Playwright connection closed", "Connection closed while reading from the driver", "Event loop is closed")


def is_driver_gone(error: BaseException) -> bool:
    """Says whether that is the error's cause. If so, it also makes sure that every later call fails at once."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_driver_gone, error.exceptions))
    if not (isinstance(error, Error) or type(error) is Exception):
        return False
    if not any(sign in str(error) for sign in _SIGNS):
        return False
    with suppress(RuntimeError):
        _fail_later_calls(asyncio.get_running_loop())
    return True


def error_of_ended(loop: asyncio.AbstractEventLoop) -> Error:
    """Gives the error for a wait that Playwright's event loop has ended under, as it does when the driver dies."""
    _fail_later_calls(loop)
    return Error(_SIGNS[0])


def _fail_later_calls(loop: asyncio.AbstractEventLoop) -> None:
    # Older versions of Playwright would wait for ever in the next call, unless their event loop says it is closed.
    # It may still be running, and waiting to hear of the driver's exit from another thread, so only this one is told.
    thread = get_ident()
    vars(loop)["is_closed"] = lambda: get_ident() == thread
