"""Runs the turns on one page, and keeps each turn's traffic apart."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from playwright.sync_api import Locator, Page

from recallwright.app.greenlets import pause
from recallwright.askers.browser.activity import Activity
from recallwright.askers.browser.dom import read_page
from recallwright.askers.browser.tap import Listener, Tap
from recallwright.askers.browser.traffic import describe_traffic
from recallwright.askers.browser.watching import AnswerWatch, PageErrors
from recallwright.askers.counting import count_question
from recallwright.askers.indirect.page import PageTracing
from recallwright.askers.indirect.source import indirect_source
from recallwright.capture.completion import Timing
from recallwright.capture.exchange import Exchange, tidy
from recallwright.capture.reader import Reader
from recallwright.capture.reply import BaseTurn
from recallwright.capture.turn import Turn
from recallwright.config.loading import Config
from recallwright.core.errors import CaptureError, NoReplyError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

Submit = Callable[[Listener], None]
CRASHED = "the page crashed or was closed. If it recurs, use fewer lanes."
_TURNS_WATCHED = 50
# Seconds.
_BETWEEN_LOOKS = 0.04
_QUIET = 0.1
_TO_SEND = 3.0
_AFTER_DONE = 1.0
_TO_RENDER = 0.2
_TO_TYPE_AGAIN = 2.0


class CarriedHistoryError(CaptureError):
    """The request held a question from another conversation."""


class UnmatchedError(NoReplyError):
    """No request matched `capture.url`."""


@dataclass
class AskedSoFar:
    """Records the questions and the timing that all pages of a run have seen."""

    timing: Timing = field(default_factory=Timing)
    asked: set[str] = field(default_factory=set)


@dataclass
class _Retyping:
    """Repeats a question that the page ignored, as one does that is shown before its script has taken over."""

    submit: Callable[[], None]
    may_be_taken: Callable[[], bool]
    due: float | None = None

    def send(self) -> None:
        self.submit()
        self.due = monotonic() + _TO_TYPE_AGAIN

    def look(self) -> None:
        if self.due and monotonic() > self.due:
            self.due = None
            if not self.may_be_taken():
                self.send()


class Conversation:
    def __init__(self, page: Page, config: Config, locate: Callable[[str], Locator]) -> None:
        reader = Reader(config.settings)
        self.so_far = AskedSoFar()
        self.tap = Tap(page, [] if reader.capture.dom else reader.sources, reader.capture.turn_id is not None)
        self.is_proven = False
        """Says whether the last turn's hits came from requests that held its question, word for word."""
        self.used_channel = False
        self.may_be_cached = False
        """Says whether the browser could answer the last question again without asking the app."""
        self.blocks = True
        """Says whether `chat.block` applies now."""
        self.needs_answers = False
        """Makes `ChatPanel.ask` wait for the answer even where `chat.block` would stop it."""
        self.sent_at: float | None = None
        """This is when the conversation's first question was sent."""
        self.is_prepared = False
        """Says whether the steps that come before its first question have been taken."""
        self.errors = PageErrors(page)
        self._answers = config.chat.answer
        source = indirect_source(config.settings)
        self._tracing = PageTracing(page, config.settings, source) if source else None
        self._page, self._reader, self._locate, self._settings = page, reader, locate, config.settings
        self._own: set[str] = set()
        self._on_page: set[str] = set()
        self._judged: deque[BaseTurn] = deque(maxlen=_TURNS_WATCHED)
        self.tap.judged_turn_of = self._judged_turn_of
        self._carried = False
        self.has_crashed = False
        page.on("crash", self._on_crash)

    def restart(self) -> None:
        self._own, self.sent_at, self.is_prepared = set(), None, False

    def turn(
        self, question: Question, submit: Callable[[], None], quick: Submit | None = None, watches: bool = False
    ) -> Retrieval:
        """Asks one question. `quick` submits it by script. With `watches`, it waits for what the page then shows."""
        watch = AnswerWatch(self._locate(self._answers), self._answers) if watches and self._answers else None
        try:
            retrieval = self._hits(question, submit, quick)
            seen: dict[str, object] = {}
            if watch:
                seen["answer_shown"] = watch.appears(self._reader.timeout)
            elif watches:
                pause(self._page, _TO_RENDER)
        finally:
            self.errors.is_muted = True
        if errors := self.errors.take():
            seen["page_errors"] = errors
        return retrieval.model_copy(update=seen) if seen else retrieval

    def has_asked(self, text: str) -> bool:
        return tidy(text) in self._on_page

    def agrees_to_block(self) -> bool:
        self.errors.is_muted |= self.blocks
        return self.blocks

    def _hits(self, question: Question, submit: Callable[[], None], quick: Submit | None) -> Retrieval:
        text, capture = tidy(question.text), self._reader.capture
        self._own.add(text)
        self._on_page.add(text)
        self.so_far.asked.add(text)
        self.is_proven = self._carried = False
        self.may_be_cached = True
        # A scripted submit first ends the last turn's requests.
        self.errors.is_muted = quick is not None
        if capture.dom:
            count_question(self._settings)
            self.sent_at = self.sent_at or monotonic()
            self.tap.guard_typing(text)
            retyping = _Retyping(submit, lambda: self.tap.may_have_taken(text))
            return read_page(self._locate, capture.dom, self._reader, retyping.send, retyping.look, question.persona)

        self.tap.admits = partial(self._admits, text=text)
        try:
            with self._begin(question) as turn:
                retrieval = self._follow(turn, submit, quick)
        except NoReplyError as error:
            if self._tracing or turn.exchanges or type(error) is not NoReplyError:
                raise
            thrown = (f"The page threw {each}" for each in self.errors.take())
            raise UnmatchedError("\n".join([str(error), describe_traffic(self.tap, capture), *thrown])) from None
        finally:
            self.tap.finish()
        self._judged.appendleft(turn)
        self.is_proven = bool(turn.carriers) and all(text in each.values_sent() for each in turn.carriers)
        self.used_channel = not self.is_proven and any(each.is_channel for each in turn.carriers)
        by_get = any(each.method == "GET" for each in turn.carriers)
        self.may_be_cached = by_get or self.tap.has_service_worker or not turn.carriers
        return retrieval

    def _begin(self, question: Question) -> AbstractContextManager[BaseTurn]:
        if self._tracing:
            return self._tracing.turn(question, self.so_far.timing)
        return nullcontext(Turn(self._reader, question, self.so_far.timing, monotonic()))

    def _follow(self, turn: BaseTurn, submit: Callable[[], None], quick: Submit | None) -> Retrieval:
        """Sends the question, and waits until its turn is complete."""
        text = tidy(turn.question.text)

        def may_be_taken() -> bool:
            # A channel also carries greetings, so its traffic does not show that the question was sent.
            has_request = not self._tracing and not all(each.is_channel for each in turn.exchanges)
            return has_request or self.tap.may_have_taken(text)

        retyping = _Retyping(submit, may_be_taken)
        if quick:
            quick(turn)
            self.errors.is_muted = False
        else:
            self.tap.begin(turn)
            self.tap.guard_typing(text)
            retyping.send()
        count_question(self._settings)
        turn.start_clock(began := monotonic())
        self.sent_at = self.sent_at or began
        while True:
            self.tap.news.wait(_BETWEEN_LOOKS)
            self._check_page()
            if self._carried:
                raise CarriedHistoryError(
                    "the app sent an earlier conversation along with the question, even from a new browser "
                    "context. Set chat.newChat, or a chat.path or chat.setup that starts a new conversation."
                )
            if retrieval := turn.outcome(monotonic()):
                return retrieval
            if quick and not turn.exchanges and monotonic() - began > _TO_SEND:
                raise UnmatchedError("the question was not sent.")
            retyping.look()

    @contextmanager
    def whole_turn(self) -> Iterator[None]:
        """Waits for the rest of the answer after a turn, as someone would before they ask again."""
        with Activity(self._page) as activity:
            yield
            activity.settle(_QUIET, _AFTER_DONE if self._reader.capture.done else self._reader.timeout)

    def _check_page(self) -> None:
        if self.has_crashed or self._page.is_closed():
            raise CaptureError(CRASHED)

    def _on_crash(self, _: Page) -> None:
        self.has_crashed = True

    def _judged_turn_of(self, exchange: Exchange) -> BaseTurn | None:
        values = () if exchange.is_polling else exchange.values_sent()
        return next((turn for turn in self._judged if tidy(turn.question.text) in values), None)

    def _admits(self, exchange: Exchange, text: str) -> bool:
        if exchange.is_polling:
            return True
        values = exchange.values_sent()
        earlier = {each for each in values if each != text and each in self._on_page}
        if earlier and not any(text in value for value in values - earlier):
            # The app is going on with an earlier question.
            return False
        from_other_chats = (each for each in values - self._own if each in self.so_far.asked)
        self._carried |= any(map(_is_distinct, from_other_chats))
        return True


def _is_distinct(question: str) -> bool:
    """Says whether a question can be told from a request's ordinary values, as a word such as "help" cannot."""
    return len(question) > 1 and not (question.isascii() and (question.isalpha() or question.isdecimal()))
