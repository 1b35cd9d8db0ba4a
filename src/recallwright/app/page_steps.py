"""Acts on a page, and names the setting to correct when an action fails."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from time import monotonic

from playwright.sync_api import Error, Locator, Page
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from recallwright.app.greenlets import pause
from recallwright.capture.exchange import SIGN_IN_AGAIN, error_for
from recallwright.config.access import Step
from recallwright.config.loading import Config
from recallwright.core.errors import FatalCaptureError, NoReplyError, RecallwrightError, TransientError
from recallwright.core.template import fill_selector, fill_text, fill_url, values_of
from recallwright.files.reading import display_path

_OPTIONAL_MS, _FIRST_CLICK_MS = 2000, 1000
_SECONDS_BETWEEN_LOOKS, _LOOKS_PER_TYPING = 0.025, 20


class PageError(NoReplyError):
    """The page did not let the question be put."""


def first_line(error: Error) -> str:
    """Gives the error's first line. The rest is Playwright's call log, which repeats typed values and headers."""
    return error.message.partition("\n")[0].split(": ", 1)[-1].rstrip(".:")


@contextmanager
def acting(setting: str, selector: str | None) -> Iterator[None]:
    try:
        yield
    except PlaywrightTimeoutError as error:
        if "intercepts pointer events" in error.message:
            raise PageError(
                f"{setting} {selector} is covered by another element, so nobody could click it. "
                "Mend the page, or close what covers it with a step in chat.setup."
            ) from None
        raise PageError(
            f"{setting} {selector} matches nothing on the page that is visible and enabled. "
            "Correct the selector; `recallwright ask TEXT --headed` shows the page."
        ) from None
    except Error as error:
        if "strict mode violation" in error.message:
            raise PageError(f"{setting} {selector} matches several elements. Make the selector more exact.") from None
        if "crashed" in error.message or "closed" in error.message:
            raise
        raise PageError(f"{setting} {selector} cannot be used: {first_line(error)}. Correct the selector.") from None


def visit(page: Page, config: Config, path: str) -> None:
    place = f"{path.partition('?')[0]} at {config.shown_url}"
    try:
        response = page.goto(config.url(path))
    except Error as error:
        if "ERR_INVALID_AUTH" in error.message:
            raise FatalCaptureError(f"{place} asks for a password. Set use.httpCredentials.") from None
        cause = first_line(error).partition(" at http")[0]
        message = f"{place} did not load: {cause}. Start the app, or correct use.baseURL."
        if any(code in cause for code in ("ERR_CONNECTION_RESET", "ERR_CONNECTION_CLOSED", "ERR_EMPTY_RESPONSE")):
            raise TransientError(message, "a broken connection") from None
        raise PageError(message) from None
    if response is None or response.status < 400:
        return
    if response.status in (429, 502, 503, 504):
        raise error_for(place, response.status, response.headers.get("retry-after"))
    if response.status in (401, 403):
        raise FatalCaptureError(f"{place} answered HTTP {response.status}. {SIGN_IN_AGAIN}")
    raise PageError(f"{place} answered HTTP {response.status}. Check chat.path, and the app's log.")


def click_send(box: Locator, send: Locator, selector: str, text: str, timeout_ms: int) -> None:
    """Clicks once the button is enabled. A script that takes over late, or a greeting, may have lost the typing."""
    deadline = monotonic() + timeout_ms / 1000
    with acting("chat.send", selector):
        for looks in count(1):
            if send.is_enabled() and _click_unless_disabled(send, timeout_ms):
                return
            if monotonic() > deadline:
                raise PageError(f"chat.send {selector} stays disabled after typing. Mend the page or the selector.")
            pause(box.page, _SECONDS_BETWEEN_LOOKS)
            if looks % _LOOKS_PER_TYPING == 0:
                box.clear()
                box.fill(text)


def _click_unless_disabled(send: Locator, timeout_ms: int) -> bool:
    """Gives up if the page disables the button while the click waits for it to stand still. It never clicks twice."""
    try:
        send.click(timeout=min(timeout_ms, _FIRST_CLICK_MS))
    except PlaywrightTimeoutError as error:
        if "performing click action" not in error.message:
            if not send.is_enabled():
                return False
            send.click()
    return True


def filled(step: Step, config: Config, vars: Mapping[str, str]) -> Step | None:
    """Gives the step with a query's vars in it, or None if it is optional and the query lacks one."""
    if step.optional and not step.vars <= vars.keys():
        return None
    values = values_of(vars)
    action = next(name for name, given in step if given)
    target = (fill_url if step.goto else fill_selector)(getattr(step, action), values)
    value = step.value and fill_text(step.value, values)
    if step.upload and step.value and value:
        value = str(_file_to_upload(config, step.value, value))
    # A step that the query asks for is not passed over for want of its element.
    return step.model_copy(update={action: target, "value": value, "optional": step.optional and not step.vars})


def _file_to_upload(config: Config, template: str, name: str) -> Path:
    """Keeps a file that a query names inside the folder that the config names, since the app is sent it."""
    file = (config.folder / name).resolve()
    folder = (config.folder / template.partition("{{")[0].rpartition("/")[0]).resolve()
    if name != template and not file.is_relative_to(folder):
        raise RecallwrightError(
            f"the file to upload, {name}, is outside {display_path(folder)}. "
            'Move it there, or name its folder in the step, as in "../files/{{vars.file}}".'
        )
    if not file.is_file():
        raise RecallwrightError(f"the file to upload, {name}, does not exist. Name it relative to the config.")
    return config.folder / name


def _upload(target: Locator, files: list[Path]) -> None:
    if target.evaluate("it => it.matches('input')"):
        target.set_input_files(files)
    elif files:
        with target.page.expect_file_chooser() as chooser:
            target.click()
        chooser.value.set_files(files)


def perform(page: Page, config: Config, step: Step, setting: str, patient: bool = True) -> bool:
    """Performs a step, and gives False if it was optional and skipped. An optional one waits only if `patient`."""
    if step.selector is None:
        visit(page, config, step.goto or "/")
        return True
    target, value = page.locator(step.selector), step.value or ""
    with acting(setting, step.selector):
        # A file input is usually hidden behind a button.
        if step.optional and patient:
            try:
                target.first.wait_for(state="attached" if step.upload else "visible", timeout=_OPTIONAL_MS)
            except PlaywrightTimeoutError:
                return False
        elif step.optional and not (target.count() if step.upload else target.first.is_visible()):
            return False
        if step.click:
            target.click()
        elif step.fill:
            target.fill(value)
        elif step.select:
            target.select_option(value)
        elif step.press:
            target.press(value)
        elif step.upload:
            _upload(target, [config.folder / value] if value else [])
        else:
            target.first.wait_for()
    return True
