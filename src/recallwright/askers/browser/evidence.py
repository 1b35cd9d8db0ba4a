"""Asks a failed question again in a fresh context, for its screenshot and trace."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright.sync_api import BrowserContext, Error

from recallwright.app.personas import Identities
from recallwright.askers.browser.activity import Activity
from recallwright.askers.browser.lane import Lane
from recallwright.askers.browser.shortcuts import Shortcuts
from recallwright.askers.browser.tab import Tab
from recallwright.config.loading import Config
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question

_SECONDS_FOR_THE_ANSWER = 2


def record(
    config: Config,
    identities: Identities,
    shortcuts: Shortcuts,
    question: Question,
    screenshot: Path,
    trace: Path | None,
) -> Retrieval | None:
    """Gives the second retrieval, if there was one. Whatever goes wrong here, the first result stands."""

    def new_context(args: dict[str, Any]) -> BrowserContext:
        context = identities.browser().new_context(**args)
        if trace:
            context.tracing.start(screenshots=True, snapshots=True)
        return context

    tab, retrieval = Tab(config, identities, shortcuts, question.persona, new_context), None
    with suppress(CaptureError):
        retrieval = Lane(tab).ask(question)
    if page := tab.page:
        with suppress(Error):
            with Activity(page) as activity:
                activity.settle(0.3, _SECONDS_FOR_THE_ANSWER)
            page.screenshot(path=screenshot)
            if trace:
                page.context.tracing.stop(path=trace)
    tab.close()
    return retrieval
