"""Reads the hits off the page, for apps that send nothing structured."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from playwright.sync_api import Locator

from recallwright.app.greenlets import pause
from recallwright.app.page_steps import acting
from recallwright.askers.browser.tap import script
from recallwright.capture.reader import Reader
from recallwright.config.capture import Dom
from recallwright.core.errors import NoReplyError
from recallwright.core.hits import Retrieval

_READ = script("read-hits.js")
# Seconds.
_STANDS_STILL = 1.0
_STANDS_STILL_WHEN_DONE = 0.2
_BETWEEN_LOOKS = 0.05


def read_page(
    locate: Callable[[str], Locator],
    dom: Dom,
    reader: Reader,
    submit: Callable[[], None],
    look_after: Callable[[], None],
    persona: str | None,
) -> Retrieval:
    """Submits the question and waits for its hits. `look_after` is called again and again during the wait."""
    capture, turns = reader.capture, locate(dom.turn)
    usual = _STANDS_STILL_WHEN_DONE if dom.done else _STANDS_STILL
    settle = usual if capture.settle is None else capture.settle / 1000
    with acting("capture.dom.turn", dom.turn):
        earlier = turns.count()
    submit()
    began = changed = monotonic()
    last: list[Any] | None = None
    while True:
        looked = monotonic()
        with acting("capture.dom", f"{dom.turn} {dom.hits}"):
            has_turn = (count := turns.count()) > earlier
            is_done = has_turn and (dom.done is None or locate(dom.done).count() > 0)
            items = turns.nth(count - 1).locator(dom.hits).evaluate_all(_READ) if is_done else None
        if items != last:
            last, changed = items, looked
        wait = settle if items else max(settle, _STANDS_STILL)
        if items is not None and (items or capture.empty_when_absent) and looked - changed >= wait:
            return reader.retrieval([items], {}, persona, latency_ms=round((changed - began) * 1000, 1))
        if looked - began >= reader.timeout:
            key, selector = ("hits", dom.hits) if is_done else ("done", dom.done) if has_turn else ("turn", dom.turn)
            raise NoReplyError(
                f"capture.dom.{key} {selector} matched nothing new within {reader.timeout:g} s. Correct the selector."
            )
        pause(turns.page, _BETWEEN_LOOKS)
        look_after()
