"""What the lanes of a run have learned about the app, and may therefore leave out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from math import inf

from playwright.sync_api import Browser

from recallwright.app.greenlets import pause
from recallwright.askers.browser.conversation import AskedSoFar

_SECONDS_BETWEEN_LOOKS = 0.02


class Reset(IntEnum):
    """Lists the ways to start a fresh conversation, cheapest first."""

    NEW_CHAT = 0
    RELOAD = 1
    NEW_CONTEXT = 2


@dataclass
class Shortcuts:
    """Each shortcut is dropped at its first doubt, for all lanes."""

    reset: Reset = Reset.NEW_CHAT
    stops_at_hits: bool = True
    """Says whether a question may end at its hits. A smoke run also waits for what the page shows."""
    quick: bool = True
    """Says whether a script may click, type and send, in one round trip."""
    quick_on_new_pages: bool | None = None
    """Says whether the script may do so on a page that has only just loaded. It is None until real input worked."""
    new_chat_is_plain: bool = True
    """Says whether New chat sends nothing to the server, which would have to be waited for."""
    has_left_a_chat: bool = False
    """Says whether `new_chat_is_plain` has been tried on a conversation that was not empty."""
    side_by_side: bool = True
    """Says whether a lane may load its page or type into it while others do."""
    busy: Counter[str] = field(default_factory=Counter)
    """Counts the lanes that are loading now, and those that are typing."""
    shares_channel: bool = False
    remembers_replies: bool = False
    """Says whether the page has answered a repeated question without a request."""
    has_answered: bool = False
    seconds_to_open: float = inf
    """This is the least time that a new lane has taken."""
    so_far: AskedSoFar = field(default_factory=AskedSoFar)

    @property
    def resets_in_page(self) -> bool:
        """Says whether it is known that the server does not hear of a fresh conversation."""
        return self.has_left_a_chat and self.new_chat_is_plain and self.reset == Reset.NEW_CHAT

    @contextmanager
    def taking_turns(self, browser: Browser, action: str, most: float = inf) -> Iterator[None]:
        """Waits until fewer than `most` lanes are at this action, or none where they may not work side by side."""
        while self.busy[action] >= (most if self.side_by_side else 1):
            pause(browser, _SECONDS_BETWEEN_LOOKS)
        self.busy[action] += 1
        try:
            yield
        finally:
            self.busy[action] -= 1
