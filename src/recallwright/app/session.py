"""Starts the app and a browser for whatever runs outside pytest."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache

from playwright.sync_api import Browser, Error, sync_playwright

from recallwright.app.chromium import connect_options, launch_options
from recallwright.app.driver import DRIVER_IS_GONE, is_driver_gone
from recallwright.app.interrupts import interruptible
from recallwright.app.page_steps import first_line
from recallwright.app.personas import Identities
from recallwright.app.web_server import running_app
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError


@contextmanager
def lazy_browser(config: Config, headed: bool = False) -> Iterator[Callable[[], Browser]]:
    with _naming_a_dead_driver(), ExitStack() as stack:

        @cache
        def browser() -> Browser:
            playwright = stack.enter_context(sync_playwright())
            try:
                if remote := connect_options(config):
                    return stack.enter_context(playwright.chromium.connect(**remote))
                options = launch_options(playwright, config, {"headless": not headed})
                return stack.enter_context(playwright.chromium.launch(**options))
            except Error as error:
                fix = "A window needs a display." if headed else "Run `recallwright browser`."
                raise RecallwrightError(f"the browser did not start: {first_line(error)}. {fix}") from None

        yield browser


@contextmanager
def open_identities(config: Config, headed: bool = False, starts_app: bool = True) -> Iterator[Identities]:
    """Starts `webServer`. An error that leaves the block has no secret in it."""
    app = running_app(config) if starts_app else nullcontext()
    try:
        with interruptible(), app, lazy_browser(config, headed) as browser:
            yield Identities(config, browser)
    except RecallwrightError as error:
        raise RecallwrightError(config.secrets.mask(str(error))) from None


@contextmanager
def _naming_a_dead_driver() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_driver_gone(error):
            raise RecallwrightError(DRIVER_IS_GONE) from None
        raise
