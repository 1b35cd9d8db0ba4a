"""A first visit to an app: finds its chat, asks, and records all that follows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Error, Page

from recallwright.app.page_steps import PageError, acting, click_send, filled, perform, visit
from recallwright.askers.browser.activity import Activity
from recallwright.askers.browser.tap import Tap
from recallwright.capture.exchange import tidy
from recallwright.config.access import Login, Step
from recallwright.config.capture import Source
from recallwright.config.loading import Config
from recallwright.core.errors import FatalCaptureError, RecallwrightError
from recallwright.scaffold.discover.controls import (
    Control,
    answer_selector,
    find,
    find_all,
    find_box,
    frame_selector,
    names,
    texts_on,
)
from recallwright.scaffold.discover.hit_lists import HitList, has_ended, is_clear
from recallwright.scaffold.discover.recording import Recording

USERNAME, PASSWORD = "RECALLWRIGHT_USERNAME", "RECALLWRIGHT_PASSWORD"
_SIGN_IN = "role=button[name=/sign.?in|log.?in|continue with/i]"
_LOOK_MS = 250
_TO_REACT_MS = 2000
# Seconds of quiet.
_LOADED = 0.5
_AFTER_END = 1.0
_TO_TYPE_AGAIN = 3.0
_AFTER_HITS = 4.0
_AFTER_NOTHING = 6.0
# Seconds since the page loaded.
_BEFORE_ENTERING = 1.5
_GIVE_UP = 15.0
_MOST_ENTRANCES = _MOST_TYPINGS = 5
# Points, as controls.js gives them.
_TAB, _NAMED_ENTRANCE, _NAMED_TAB = 1, 4, 5
_PLAIN_AREA, _NAMED_BOX = 4, 5
_CLEAR = 1


class NoChatError(PageError):
    """The page has no box that sends a question, as far as could be told."""


class SignInError(RecallwrightError):
    def __init__(self, steps: list[dict[str, str]]) -> None:
        super().__init__("the app asks for a sign-in.")
        self.steps = steps
        """Those that fill in its form, if it has a plain one."""


class Scout:
    def __init__(self, page: Page, config: Config, given: Mapping[str, Any]) -> None:
        """Takes as `given` the part of `chat` that the user has written. The rest is found."""
        self.page = page
        self.tap = Tap(page, [Source(url="**")], reports_all_sent=True)
        self.chat = dict(given)
        self._config = config
        self._clicks: list[Step] = []
        self._texts: list[str] = []
        """This is the page's text from before the question."""
        self._timeout = config.settings.timeout / 1000
        page.set_default_timeout(config.settings.timeout)

    def sign_in(self, login: Login) -> None:
        visit(self.page, self._config, login.path or self._config.chat.path)
        for number, step in enumerate(login.steps):
            perform(self.page, self._config, step, f"login.steps[{number}]")
        try:
            self.page.locator("input[type=password]").first.wait_for(state="hidden")
        except Error:
            raise RecallwrightError("the sign-in form did not accept the credentials. Check them.") from None

    def open(self) -> Control:
        """Loads the page, and gives its chat box. If that is one click away, the click is added to `chat.setup`."""
        self._load()
        began, tried = monotonic(), set[str]()
        while monotonic() - began < self._timeout:
            box, waited = self._box(), monotonic() - began
            if "input" not in self.chat and (box or waited > _BEFORE_ENTERING):
                box = self._enter(box, tried)
            if box:
                return box
            if waited > _AFTER_NOTHING and self.page.locator(_SIGN_IN).count():
                raise SignInError([])
            # A page with no controls may still be loading, and a box that the user named gets the whole timeout.
            if waited > _GIVE_UP and "input" not in self.chat and find(self.page.main_frame, "control"):
                break
            self.page.wait_for_timeout(_LOOK_MS)
        raise NoChatError(
            f"no chat box appeared at {self._config.shown_url} within {monotonic() - began:.0f} s. "
            "Give the URL of the chat page itself, or say how to reach the chat."
        )

    def _load(self) -> None:
        with self._settling():
            try:
                visit(self.page, self._config, self._config.chat.path)
            except FatalCaptureError:
                raise SignInError([]) from None
            for setting, written in self._config.chat.steps.items():
                if step := filled(written, self._config, {}):
                    perform(self.page, self._config, step, setting)
            for click in self._clicks:
                perform(self.page, self._config, click, "chat.setup")

    @contextmanager
    def _settling(self) -> Iterator[None]:
        """Waits for the page to load what an action asks for. The first box drawn may be only a search field."""
        with Activity(self.page) as activity:
            yield
            activity.settle(_LOADED, _AFTER_HITS)

    def _enter(self, box: Control | None, tried: set[str]) -> Control | None:
        """Tries the controls that may lead to a likelier box than the one in sight, and gives the best box."""
        least = 0 if box is None else _NAMED_TAB if box.points >= _NAMED_BOX else _TAB
        entrances = find_all(self.page.main_frame, "entrance", most=_MOST_ENTRANCES)
        fallback = None
        for entrance in (each for each in entrances if each.points >= least and each.selector not in tried):
            tried.add(entrance.selector)
            behind = self._behind(entrance, box)
            if behind and (behind.points >= _PLAIN_AREA or entrance.points > _TAB):
                return self._keep(entrance, behind)
            # A plain line behind a plain tab may be a search field, and the chat behind the next tab.
            fallback = fallback or (behind and entrance)
            self._load()
            box = self._box()
        if fallback and (behind := self._behind(fallback, None)):
            return self._keep(fallback, behind)
        return box

    def _keep(self, entrance: Control, box: Control) -> Control:
        self._clicks.append(Step(click=entrance.selector))
        self.chat["setup"] = [*self.chat.get("setup", ()), {"click": entrance.selector}]
        return box

    def _behind(self, entrance: Control, before: Control | None) -> Control | None:
        """Clicks, and gives the box that appears if it is likelier to be the chat."""
        with suppress(Error):
            with self._settling():
                self.page.locator(entrance.selector).click(timeout=_TO_REACT_MS)
            began = monotonic()
            while monotonic() - began < _TO_REACT_MS / 1000:
                box = find_box(self.page)
                if box and (before is None or _is_likelier(box, before, entrance)):
                    return box
                self.page.wait_for_timeout(_LOOK_MS)
        return None

    def type(self, box: Control, question: str, presets: Mapping[str, Mapping[str, Any]]) -> dict[str, bool]:
        """Finds the other controls. Gives the presets that name this box, and whether they name its button too."""
        waiting = find(box.frame, "disabled", box)
        self._fill(box, question)
        # Whatever it is called, a button that the text has enabled is there to send it.
        send = find(box.frame, "send", box) or (waiting if waiting and _is_enabled(waiting) else None)
        found = {"input": box.selector, "send": send and send.selector, "frame": frame_selector(self.page, box.frame)}
        self.chat = {name: selector for name, selector in found.items() if selector} | self.chat
        return {
            name: bool(send and "send" in chat and names(box.frame, chat["send"], send.element))
            for name, chat in presets.items()
            if names(box.frame, chat["input"], box.element)
        }

    def _fill(self, box: Control, question: str) -> None:
        """Types until the text stays, since a page that greets late may wipe it."""
        field = box.frame.locator(box.selector)
        with acting("chat.input", box.selector):
            for _ in range(_MOST_TYPINGS):
                field.fill(question)
                # Many pages draw the send button only once there is something to send.
                self.page.wait_for_timeout(_LOOK_MS)
                if field.evaluate("it => (it.value ?? it.textContent).trim()"):
                    return

    def send(self, box: Control, question: str, judge: Callable[[Recording], list[HitList]] | None) -> Recording:
        """Records until the best list that `judge` sees can no longer change, or none is to be expected.

        Without a judge, it waits only for an answer.
        """
        recording = Recording()
        self._texts = texts_on(box.frame)
        self.tap.begin(recording)
        self._submit(box, question)
        began, judged, has_retyped = monotonic(), 0, False
        best: HitList | None = None
        while monotonic() - began < self._timeout and not recording.is_full:
            self.page.wait_for_timeout(_LOOK_MS)
            quiet = monotonic() - max(recording.heard.values(), default=began)
            if not has_retyped and quiet >= _TO_TYPE_AGAIN and self._was_missed(recording, question):
                self._fill(box, question)
                self._submit(box, question)
                began, has_retyped = monotonic(), True
                continue
            if judge and quiet >= _LOADED and judged != len(recording.frames):
                judged, best = len(recording.frames), next(iter(judge(recording)), None)
            if _is_complete(recording, best, quiet) or (
                not judge and self._is_answered(recording, box, question, quiet)
            ):
                break
        self.tap.finish()
        return recording

    def _was_missed(self, recording: Recording, question: str) -> bool:
        """Says whether nothing was sent, as when a script takes the page over late. A socket may greet all the same."""
        is_silent = all(each.is_channel for each in recording.heard)
        return not recording.heard or (is_silent and not self.tap.may_have_taken(tidy(question)))

    def _is_answered(self, recording: Recording, box: Control, question: str, quiet: float) -> bool:
        return not recording.is_busy and quiet >= _AFTER_END and bool(answer_selector(box, question, self._texts))

    def _submit(self, box: Control, question: str) -> None:
        field = box.frame.locator(box.selector)
        if send := self.chat.get("send"):
            click_send(field, box.frame.locator(send), send, question, self._config.settings.timeout)
            return
        with acting("chat.input", box.selector):
            field.press("Enter")

    def find_answer(self, box: Control, question: str) -> None:
        """Looks for the answer, which may come well after the hits."""
        began = monotonic()
        while "answer" not in self.chat and monotonic() - began < _AFTER_HITS:
            if selector := answer_selector(box, question, self._texts):
                self.chat["answer"] = selector
            self.page.wait_for_timeout(_LOOK_MS)

    def try_new_chat(self, box: Control, question: str) -> None:
        """Keeps a New chat control only if one click clears the conversation, and keeps the options in the URL."""
        if "newChat" in self.chat or not (control := find(box.frame, "newChat")):
            return
        options = urlsplit(self._config.chat.path).query
        with suppress(Error):
            # A list of past conversations may still show the question, as a link.
            said = box.frame.get_by_text(question).and_(box.frame.locator(":not(nav *, aside *, a, a *)"))
            # A Clear button may clear something else, so it counts only if the question is seen to go.
            if control.points <= _CLEAR and not said.first.is_visible():
                return
            control.element.click(timeout=_TO_REACT_MS)
            said.first.wait_for(state="hidden", timeout=_TO_REACT_MS)
            box.frame.locator(box.selector).click(trial=True, timeout=_TO_REACT_MS)
            # Some pages show the control only while there is a conversation.
            if options in urlsplit(self.page.url).query and box.frame.locator(control.selector).count() <= 1:
                self.chat["newChat"] = control.selector

    def _box(self) -> Control | None:
        page = self.page
        if "input" in self.chat:
            scope = page.frame_locator(self.chat["frame"]) if "frame" in self.chat else page
            with acting("chat.input", self.chat["input"]):
                given = scope.locator(self.chat["input"])
                element = given.element_handle() if given.is_visible() else None
            box = Control(element.owner_frame() or page.main_frame, element, self.chat["input"]) if element else None
        else:
            box = find_box(page)
        # Beside a password field, a one-line box is for the user's name. The chat may take a key in its settings.
        if (password := find(page.main_frame, "password")) and (box is None or _is_one_line(box)):
            raise SignInError(_steps(password))
        return box


def _is_complete(recording: Recording, best: HitList | None, quiet: float) -> bool:
    """Says whether, after so many seconds of quiet, no better list is to be expected."""
    if best and is_clear([best]):
        # An agent may think for long between two searches, while its response stays open.
        is_over = has_ended(recording, best) or (quiet >= _AFTER_HITS and not recording.is_busy)
        if quiet >= (_AFTER_END if is_over else _AFTER_NOTHING * 2):
            return True
    # A model may think for long before a socket says more.
    is_waiting = any(not each.closed for each in recording.heard)
    return not recording.is_busy and quiet >= _AFTER_NOTHING * (3 if is_waiting else 1)


def _is_likelier(box: Control, before: Control, entrance: Control) -> bool:
    """Says whether the box behind a control is the chat, and not the one that was in sight before the click."""
    if int(box.points) > int(before.points):
        return True
    is_other = not before.element.is_visible() or box.selector != before.selector
    return entrance.points >= _NAMED_ENTRANCE and is_other and int(box.points) >= min(int(before.points), _PLAIN_AREA)


def _is_enabled(control: Control) -> bool:
    return bool(control.element.evaluate("it => it.isConnected && !it.disabled"))


def _is_one_line(box: Control) -> bool:
    return bool(box.element.evaluate("it => it.matches('input')"))


def _steps(password: Control) -> list[dict[str, str]]:
    username = find(password.frame, "username", password)
    return [
        *([{"fill": username.selector, "value": f"${{{USERNAME}}}"}] if username else []),
        {"fill": password.selector, "value": f"${{{PASSWORD}}}"},
        {"press": password.selector, "value": "Enter"},
    ]
