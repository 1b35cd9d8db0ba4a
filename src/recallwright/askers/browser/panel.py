"""Defines the page object for a chat."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Locator, Page

from recallwright.app.page_steps import PageError, acting, click_send, filled, perform, visit
from recallwright.askers.browser.activity import Activity
from recallwright.askers.browser.conversation import Conversation
from recallwright.capture.exchange import SIGN_IN_AGAIN
from recallwright.config.loading import CONFIG_NAME, Config, find_config, load_config
from recallwright.core.errors import FatalCaptureError, RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_QUIET = 0.1


class ChatPanel:
    """Uses the app's chat as a person would.

    For an app that selectors alone cannot drive, override `open`, `before_query`, `submit` or `new_chat` with ordinary
    synchronous Playwright, and name the class in `chat.pageObject`. Make it before the page loads, so that it sees all
    traffic. Each lane has an instance of its own, and the lanes overlap, so keep state on `self`.
    """

    def __init__(self, page: Page, config: Config | None = None) -> None:
        self.page = page
        self.config = config or load_config(find_config(Path.cwd()) or Path(CONFIG_NAME))
        self.persona: str | None = None
        self.vars: Mapping[str, str] = {}
        """These are the vars of the query that is being asked."""
        self.conversation = Conversation(page, self.config, self.locator)
        self._chat = self.config.chat
        self._skipped: set[int] = set()
        page.set_default_timeout(self.config.settings.timeout)

    def locator(self, selector: str) -> Locator:
        """Looks inside `chat.frame`, where there is one."""
        return (self.page.frame_locator(self._chat.frame) if self._chat.frame else self.page).locator(selector)

    @property
    def input(self) -> Locator:
        return self.locator(self._chat.input)

    def open(self) -> None:
        """Loads the chat and waits until a question can be typed."""
        visit(self.page, self.config, self._chat.path)
        try:
            for number, written in enumerate(self._chat.setup):
                step, name = filled(written, self.config, self.vars), f"chat.setup[{number}]"
                if step and not perform(self.page, self.config, step, name, number not in self._skipped):
                    self._skipped.add(number)
            with acting("chat.input", self._chat.input):
                self.input.wait_for()
        except PageError:
            if self._shows_sign_in():
                raise FatalCaptureError(f"the app shows a sign-in page, not the chat. {SIGN_IN_AGAIN}") from None
            raise

    def new_chat(self) -> None:
        """Starts a conversation that has no history."""
        self.conversation.restart()
        if self._chat.new_chat is None:
            self.open()
            return
        with acting("chat.newChat", self._chat.new_chat):
            self.locator(self._chat.new_chat).click()

    def before_query(self) -> None:
        """Prepares a fresh conversation for its first question, such as by choosing a workspace or attaching a file."""
        for number, written in enumerate(self._chat.before_query):
            if step := filled(written, self.config, self.vars):
                perform(self.page, self.config, step, f"chat.beforeQuery[{number}]")

    @property
    def has_preparation(self) -> bool:
        return bool(self._chat.before_query) or type(self).before_query is not ChatPanel.before_query

    def prepare(self) -> None:
        """Calls `before_query` once in each conversation, and waits for what it sent, such as an upload."""
        if self.has_preparation and not self.conversation.is_prepared:
            with Activity(self.page) as activity:
                self.before_query()
                activity.settle(_QUIET, self.config.settings.timeout / 1000)
            self.conversation.is_prepared = True

    def submit(self, text: str) -> None:
        """Types the question and sends it, without waiting for the reply."""
        with acting("chat.input", self._chat.input):
            self.input.fill(text)
            if self._chat.send is None:
                # Playwright types into a box that nobody could reach. A trial click waits until somebody could.
                if not self.input.evaluate("box => __recallwright.canBeUsed(box)"):
                    self.input.click(trial=True)
                self.input.press("Enter")
                return
        click_send(self.input, self.locator(self._chat.send), self._chat.send, text, self.config.settings.timeout)

    def ask(self, text: str) -> Retrieval:
        """Asks in the current conversation, waits for the answer, and gives what was retrieved."""
        if self.page.url == "about:blank":
            self.open()
        self.prepare()
        settings, conversation = self.config.settings, self.conversation
        is_checked = conversation.needs_answers or bool(settings.gate.answers or settings.gate.judge)
        wants_answer = settings.capture.answer is not None and (is_checked or not self._chat.block)
        conversation.blocks = not wants_answer
        question = Question(text, persona=self.persona, wants_answer=wants_answer, vars=self.vars)
        with conversation.whole_turn():
            return conversation.turn(question, lambda: self.submit(text), watches=wants_answer)

    def _shows_sign_in(self) -> bool:
        now, meant = urlsplit(self.page.url), urlsplit(self.config.url(self._chat.path))
        sent_away = now.netloc != meant.netloc or (
            now.path != meant.path and any(word in now.path.lower() for word in ("login", "signin", "sign-in", "auth"))
        )
        return sent_away or self.page.locator("input[type=password]:visible").count() > 0


def panel_class(config: Config) -> type[ChatPanel]:
    reference = config.settings.chat.page_object if config.settings.chat else None
    found = config.resolve(reference, "chat.pageObject") if reference else ChatPanel
    if not (isinstance(found, type) and issubclass(found, ChatPanel)):
        raise RecallwrightError(f"chat.pageObject {reference} must be a subclass of recallwright.ChatPanel.")
    if found.ask is not ChatPanel.ask:
        raise RecallwrightError(
            f"chat.pageObject {reference} overrides ask, which waits for the reply, and so is never called by a run. "
            "Override submit(text) to type and send the question."
        )
    return found
