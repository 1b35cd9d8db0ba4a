"""Opens the chat in a browser context of its own, and brings it back to a fresh conversation."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any

from playwright.sync_api import BrowserContext, Error, Page

from recallwright.app.page_steps import PageError
from recallwright.app.personas import Identities, NewContext, wait_until_signed_in
from recallwright.askers.browser.activity import Activity
from recallwright.askers.browser.blocking import block
from recallwright.askers.browser.panel import ChatPanel, panel_class
from recallwright.askers.browser.shortcuts import Reset, Shortcuts
from recallwright.askers.pace import TIMEOUT_UNDER_LOAD
from recallwright.capture.exchange import SIGN_IN_AGAIN
from recallwright.config.loading import Config
from recallwright.core.errors import FatalCaptureError, TransientError

# Pages that load together slow each other, so between them they may need only this share of the timeout.
_LOADING_SHARE = 0.1
_MOST_LOADING = 4


class Tab:
    def __init__(
        self,
        config: Config,
        identities: Identities,
        shortcuts: Shortcuts,
        persona: str | None,
        new_context: NewContext | None = None,
    ) -> None:
        """Starts the browser and signs in, where that is still to do. Neither can be done in a `Task`."""
        self.persona, self.panel_class = persona, panel_class(config)
        self._args, self.browser = identities.context_args(persona), identities.browser()
        self.may_be_recorded = new_context is not None
        """Says whether a trace or a video may be made, which should show real input."""
        self.panel: ChatPanel | None = None
        self.vars: Mapping[str, str] = {}
        """The page object is given these before each load."""
        self.on_crash: Callable[[], None] = lambda: None
        self._config, self.shortcuts, self._login = config, shortcuts, identities.login_of(persona)
        self.chat, self._timeout = config.chat, config.settings.timeout / 1000
        self._new_context = partial(identities.new_context, opener=new_context)
        self._context: BrowserContext | None = None
        self._start: dict[str, Any] = {}

    @property
    def page(self) -> Page | None:
        panel = self.panel
        return panel.page if panel and not (panel.page.is_closed() or panel.conversation.has_crashed) else None

    def is_ours(self, *names: str) -> bool:
        """Says whether the page object overrides none of these, so that a script can stand in for them."""
        return all(getattr(self.panel_class, name) is getattr(ChatPanel, name) for name in names)

    def open(self) -> ChatPanel:
        """Loads the chat in a new context. `leave_chat` is still to be called."""
        self.close()
        with self._loading():
            began = monotonic()
            context = self._context = self._new_context(self._args)
            self._start = dict(context.storage_state()) if "storage_state" in self._args else {}
            panel = self.panel = self.panel_class(context.new_page(), self._config)
            panel.page.on("crash", lambda _: self.on_crash())
            block(context, self.chat.block, panel.conversation.agrees_to_block)
            panel.persona, panel.conversation.so_far = self.persona, self.shortcuts.so_far
            panel.vars = self.vars
            panel.open()
        self.shortcuts.seconds_to_open = min(self.shortcuts.seconds_to_open, monotonic() - began)
        if self._login and self._login.signed_in:
            try:
                wait_until_signed_in(panel.page, self._config, self._login)
            except PageError:
                raise FatalCaptureError(f"the page does not show {self._login.signed_in}. {SIGN_IN_AGAIN}") from None
        return panel

    def reload(self, panel: ChatPanel) -> bool:
        """Loads the chat again, with cookies and storage as they were at first. Says whether that could be done."""
        context, origins = panel.page.context, self._start.get("origins", [])
        try:
            if not panel.page.evaluate("origins => __recallwright.resetOnLoad(origins)", origins):
                return False
        except Error:
            return False
        if (cookies := context.cookies()) != (saved := self._start.get("cookies", [])):
            if cookies:
                context.clear_cookies()
            context.add_cookies(saved)
        with self._loading():
            panel.vars = self.vars
            panel.open()
        return True

    def leave_chat(self, panel: ChatPanel, reset: Reset) -> None:
        """Clicks New chat. After a load that is done where it can be, since the app may have restored a chat."""
        if reset == Reset.NEW_CHAT:
            self.close_streams()
            self._click_new_chat(panel)
            self.shortcuts.has_left_a_chat = True
            return
        button = panel.locator(self.chat.new_chat).first if self.chat.new_chat else None
        if button and button.is_visible() and button.is_enabled():
            self._click_new_chat(panel)

    def close_streams(self) -> None:
        """Ends the streams that the last question left open."""
        for frame in self.page.frames if self.page else ():
            with suppress(Error):
                frame.evaluate("window.__recallwright?.stop()")

    def close(self) -> None:
        context, self._context, self.panel = self._context, None, None
        if context:
            with suppress(Error):
                context.close()

    @contextmanager
    def _loading(self) -> Iterator[None]:
        shortcuts = self.shortcuts
        fit = int(_LOADING_SHARE * self._timeout / shortcuts.seconds_to_open)
        with shortcuts.taking_turns(self.browser, "loading", max(1, min(fit, _MOST_LOADING))):
            began, is_alone = monotonic(), not (shortcuts.side_by_side and shortcuts.has_answered)
            try:
                yield
            except PageError as error:
                if is_alone or monotonic() - began < self._timeout:
                    raise
                # Other lanes, or a slow test between two questions, may have held it up. A load by itself will tell.
                shortcuts.side_by_side = False
                raise TransientError(str(error), TIMEOUT_UNDER_LOAD) from None

    def _click_new_chat(self, panel: ChatPanel) -> None:
        shortcuts, tap = self.shortcuts, panel.conversation.tap
        # Playwright's events show requests, but not what is sent on a socket. A page object may call the server itself.
        sent = tap.sent_so_far() if tap.sockets and shortcuts.new_chat_is_plain else None
        with Activity(panel.page) as activity:
            panel.new_chat()
            activity.settle(0, self._timeout)
        if activity.happened or not self.is_ours("new_chat") or (sent is not None and tap.sent_so_far() != sent):
            shortcuts.new_chat_is_plain = False
