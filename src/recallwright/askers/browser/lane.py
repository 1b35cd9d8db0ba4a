"""A lane asks one question after another in one tab, each in a fresh conversation, by the cheapest safe way."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from greenlet import getcurrent, greenlet
from playwright.sync_api import Error

from recallwright.app.driver import DRIVER_IS_GONE, is_driver_gone
from recallwright.app.greenlets import Task
from recallwright.app.page_steps import PageError, first_line
from recallwright.askers.browser.conversation import CRASHED, CarriedHistoryError, Submit, UnmatchedError
from recallwright.askers.browser.panel import ChatPanel
from recallwright.askers.browser.shortcuts import Reset
from recallwright.askers.browser.tab import Tab
from recallwright.askers.browser.tap import Listener, script
from recallwright.capture.exchange import tidy
from recallwright.core.errors import CaptureError, FatalCaptureError, NoHitsError, RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_SUBMIT = script("submit.js")
# A renderer grows with every conversation. Replacing it more often than this costs more time than it saves memory.
_QUESTIONS_PER_CONTEXT = 250


class _ShortcutFailedError(Exception):
    pass


class Lane:
    """Its methods block. In a `Task` they block that task alone, and so do the calls of a user's page object."""

    def __init__(self, tab: Tab) -> None:
        self.tab, tab.on_crash = tab, self._on_crash
        self._shortcuts, self._chat = tab.shortcuts, tab.chat
        self._needs = Reset.NEW_CONTEXT
        self._unused: tuple[Reset, bool] | None = None
        """Says how the page was reset, if nothing has been asked on it since, and whether New chat was part of that."""
        self._questions = 0
        self._has_typed = False
        self._cacheable: set[str] = set()
        """These are the questions that this context could answer from its own cache."""
        self._driver: greenlet | None = None

    @property
    def sent_at(self) -> float | None:
        """Says since when the app has the question. A lane that is still loading or typing is no load on it."""
        return self.tab.panel.conversation.sent_at if self.tab.panel else None

    def open_ahead(self) -> None:
        """Loads the page before there is a question for it."""
        with self._driving():
            self.tab.open()
            self._unused = Reset.NEW_CONTEXT, False

    def start_conversation(self, question: Question) -> None:
        """Does now, and with real input, what `ask` would begin with."""
        with self._driving():
            panel, reset, _ = self._reset(question)
            self.tab.leave_chat(panel, reset)
            panel.prepare()
            self._unused = reset, True

    def ask(self, question: Question, waits_for_answer: bool = False) -> Retrieval:
        with self._driving():
            while True:
                with suppress(_ShortcutFailedError):
                    retrieval = self._converse(question, waits_for_answer)
                    self._shortcuts.has_answered = True
                    return retrieval

    @contextmanager
    def _driving(self) -> Iterator[None]:
        """Turns what goes wrong on the page into an error of the question, or of the run."""
        self._driver = getcurrent()
        try:
            yield
        except (PageError, UnmatchedError) as error:
            if self._shortcuts.has_answered:
                raise
            raise FatalCaptureError(str(error)) from None
        except RecallwrightError:
            raise
        except Exception as error:
            if is_driver_gone(error):
                raise FatalCaptureError(DRIVER_IS_GONE) from None
            if isinstance(error, Error):
                self._needs = Reset.NEW_CONTEXT
                raise CaptureError(f"the browser failed: {first_line(error)}. If it recurs, use fewer lanes.") from None
            if self.tab.panel_class is ChatPanel:
                raise
            raise FatalCaptureError(f"chat.pageObject raised {type(error).__name__}: {error}") from error
        finally:
            self._driver = None

    def _on_crash(self) -> None:
        # Playwright may never end a call that was pending when the page crashed.
        if isinstance(self._driver, Task):
            self._driver.interrupt(CaptureError(CRASHED))

    def _reset(self, question: Question) -> tuple[ChatPanel, Reset, bool]:
        """Chooses how to start the conversation, loads the page if that is part of it, and says whether all is done."""
        is_worn = self._questions >= _QUESTIONS_PER_CONTEXT or tidy(question.text) in self._cacheable
        panel = self.tab.panel if self.tab.page and not is_worn else None
        unused, reset = self._unused, max(self._shortcuts.reset, self._needs)
        # Until this conversation ends well, the page may hold anything.
        self._unused, self._needs = None, Reset.RELOAD
        had, self.tab.vars = self.tab.vars, question.vars
        if panel and unused and unused[0] >= self._shortcuts.reset and had == question.vars:
            return panel, *unused
        if panel:
            panel.conversation.restart()
            if had or question.vars or panel.has_preparation:
                # New chat may leave a workspace chosen, or a file attached.
                reset = max(reset, Reset.RELOAD)
            if reset == Reset.NEW_CHAT or (reset == Reset.RELOAD and self.tab.reload(panel)):
                return panel, reset, False
        self._needs, self._questions, self._has_typed, self._cacheable = Reset.NEW_CONTEXT, 0, False, set()
        panel, self._needs = self.tab.open(), Reset.RELOAD
        return panel, Reset.NEW_CONTEXT, False

    def _converse(self, question: Question, waits_for_answer: bool) -> Retrieval:
        panel, reset, is_started = self._reset(question)
        shortcuts, conversation = self._shortcuts, panel.conversation
        by_script = self._script_for(panel, question, None if is_started else reset)
        is_repeat, was_beside_others = conversation.has_asked(question.text), shortcuts.side_by_side
        self._questions += 1
        try:
            with conversation.whole_turn() if waits_for_answer else nullcontext():
                retrieval = self._turns(panel, question, by_script)
        except UnmatchedError:
            if is_repeat and reset != Reset.NEW_CONTEXT:
                # The page's own script may have remembered the reply.
                self._needs, shortcuts.remembers_replies = Reset.NEW_CONTEXT, True
            elif by_script:
                self._distrust_script()
            else:
                raise
            raise _ShortcutFailedError from None
        except CarriedHistoryError as error:
            self._part_more(reset, was_beside_others, error)
            raise _ShortcutFailedError from None
        if not conversation.is_proven and (by_script or reset == Reset.NEW_CHAT):
            # On a page that was used before, only the question in the request proves whose hits these are.
            shortcuts.quick, shortcuts.reset = False, max(shortcuts.reset, Reset.RELOAD)
            raise _ShortcutFailedError
        self._learn_from(panel, question)
        return retrieval

    def _part_more(self, reset: Reset, was_beside_others: bool, error: CarriedHistoryError) -> None:
        """Takes the next step to keep conversations apart, after a request held another one's question."""
        shortcuts = self._shortcuts
        if was_beside_others and not self.tab.is_ours("submit"):
            # A page object may type through something that all lanes have in common, such as the clipboard.
            shortcuts.side_by_side = False
        elif reset == Reset.NEW_CONTEXT:
            raise FatalCaptureError(str(error)) from None
        else:
            shortcuts.reset = max(shortcuts.reset, Reset(reset + 1))

    def _learn_from(self, panel: ChatPanel, question: Question) -> None:
        conversation, shortcuts = panel.conversation, self._shortcuts
        shortcuts.shares_channel |= conversation.used_channel
        if conversation.may_be_cached or shortcuts.remembers_replies:
            self._cacheable.add(tidy(question.text))
        self._has_typed = conversation.is_proven
        if conversation.is_proven and shortcuts.quick_on_new_pages is None:
            shortcuts.quick_on_new_pages = shortcuts.reset != Reset.NEW_CONTEXT
        if conversation.is_proven and (self._chat.new_chat or not self.tab.is_ours("new_chat")):
            self._needs = Reset.NEW_CHAT

    def _turns(self, panel: ChatPanel, question: Question, by_script: Submit | None) -> Retrieval:
        """Asks the question's history, and then the question. A script can send only the first of these."""
        conversation, watches = panel.conversation, self._watches(question)
        for earlier in question.history:
            conversation.blocks = False
            asked, submit = replace(question, text=earlier, wants_answer=False), partial(self._submit, panel, earlier)
            quick, by_script = by_script, None
            with suppress(NoHitsError), conversation.whole_turn():
                conversation.turn(asked, submit, quick)
        conversation.blocks = not (question.wants_answer or (watches and self._chat.answer))
        return conversation.turn(question, partial(self._submit, panel, question.text), by_script, watches)

    def _watches(self, question: Question) -> bool:
        """Says whether to wait for what the page shows."""
        return not self._shortcuts.stops_at_hits or (question.wants_answer and self._chat.answer is not None)

    def _script_for(self, panel: ChatPanel, question: Question, reset: Reset | None) -> Submit | None:
        """Gives the script that begins the first turn, if one may. A New chat that it cannot click is clicked now."""
        shortcuts, chat, tab = self._shortcuts, self._chat, self.tab
        is_trusted = shortcuts.quick and (self._has_typed or (shortcuts.quick_on_new_pages and not tab.may_be_recorded))
        may = is_trusted and chat.frame is None and not self._watches(question)
        types = may and tab.is_ours("submit", "input", "locator")
        is_plain = chat.new_chat and shortcuts.new_chat_is_plain and tab.is_ours("new_chat", "locator")
        clicks = may and is_plain and not panel.has_preparation and reset in (Reset.NEW_CHAT, Reset.NEW_CONTEXT)
        if reset is not None and not clicks:
            tab.leave_chat(panel, reset)
        panel.prepare()
        steps = {"newChat": chat.new_chat if clicks else None, "input": chat.input if types else None}
        text = (*question.history, question.text)[0]
        return partial(self._run_script, panel, steps, text) if types or clicks else None

    def _run_script(self, panel: ChatPanel, steps: dict[str, str | None], text: str, turn: Listener) -> None:
        number = panel.conversation.tap.listen_for(turn)
        obstacle = panel.page.evaluate(_SUBMIT, steps | {"send": self._chat.send, "text": text, "turn": number})
        if obstacle == "request":
            self._shortcuts.new_chat_is_plain = False
        elif obstacle:
            self._distrust_script()
        if obstacle:
            raise _ShortcutFailedError
        if not steps["input"]:
            panel.conversation.errors.is_muted = False
            self._submit(panel, text)

    def _distrust_script(self) -> None:
        """A page that has only just loaded may not be ready for the script, which says nothing of one in use."""
        if self._has_typed:
            self._shortcuts.quick = False
        else:
            self._shortcuts.quick_on_new_pages = False

    def _submit(self, panel: ChatPanel, text: str) -> None:
        with self._shortcuts.taking_turns(self.tab.browser, "typing"):
            panel.submit(text)
