"""Notices what a person would notice on the page: errors, and whether an answer appears."""

import re
from collections import Counter
from time import monotonic

from playwright.sync_api import Error, Locator, Page

from recallwright.app.greenlets import pause
from recallwright.app.page_steps import acting
from recallwright.core.wording import encodable, shorten

_MOST_ERRORS = 5
_SECONDS_BETWEEN_LOOKS = 0.05
_WAITING = "thinking|reasoning|loading|searching|retrieving|generating|typing|processing|working|please wait"
_PLACEHOLDER = re.compile(rf"[\W_]*(?:(?:.{{1,60}}(?:…|\.\.\.)|{_WAITING})[\W\d]*s?\W*)?", re.IGNORECASE | re.DOTALL)


class PageErrors:
    """Collects what the page throws and does not catch."""

    def __init__(self, page: Page) -> None:
        self.is_muted = False
        """This is set while we block or end the page's requests, because the errors are then our own doing."""
        self._seen: dict[str, None] = {}
        page.on("pageerror", self._on_error)

    def take(self) -> tuple[str, ...]:
        seen, self._seen = self._seen, {}
        return tuple(seen)

    def _on_error(self, error: Error) -> None:
        if not self.is_muted and error.name != "AbortError" and len(self._seen) < _MOST_ERRORS:
            text = ": ".join(filter(None, [error.name, error.message.partition("\n")[0]]))
            self._seen[shorten(encodable(text), 300)] = None


class AnswerWatch:
    """Waits for an answer that was not on the page when this was made."""

    def __init__(self, answers: Locator, selector: str) -> None:
        self._answers, self._selector = answers.filter(visible=True), selector
        self._earlier = self._texts()

    def appears(self, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not (texts := self._texts()) - self._earlier:
            if monotonic() > deadline:
                return False
            # The last conversation may be cleared late, and the new answer may have the same words.
            self._earlier &= texts
            pause(self._answers.page, _SECONDS_BETWEEN_LOOKS)
        return True

    def _texts(self) -> Counter[str]:
        """Leaves out an element that shows only a cursor, a word such as "Thinking", or a phrase and three dots."""
        with acting("chat.answer", self._selector):
            return Counter(text for text in self._answers.all_inner_texts() if not _PLACEHOLDER.fullmatch(text))
