"""Starts and stops what runs beside the askers: the app, its model gateway, and what reads its spans or prompts.

A run does so once, in one process, whatever the number of its workers.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from recallwright.app.web_server import AppThatGivesWay, Server, running_app
from recallwright.askers.base import AskOptions
from recallwright.askers.traces.receiving import receiving
from recallwright.config.loading import Config

if TYPE_CHECKING:
    from recallwright.gateway.running import Gateway


@contextmanager
def running_services(config: Config, options: AskOptions) -> Iterator[Server]:
    # The receiver starts after the app, since a command that gives up the app gives up the receiver's port with it.
    # It outlives the app, so that an exporter's last spans find it open.
    with ExitStack() as last_to_stop, running_app(config, options.smoke, options.no_cache) as server:
        last_to_stop.enter_context(_listening(config, server.gateway))
        yield server


@contextmanager
def services_that_give_way(config: Config) -> Iterator[Callable[[], None]]:
    """Serves a command that stays open. A run may stop them to start its own; the function starts them again."""
    with closing(AppThatGivesWay(config, partial(_listening, config))) as app:
        app.start()
        yield app.start


def _listening(config: Config, gateway: "Gateway | None") -> AbstractContextManager[None]:
    if not (gateway and config.settings.capture.prompts):
        return receiving(config)
    from recallwright.askers.prompts.watching import watching_prompts
    from recallwright.engine.prompt_source import read_passages

    return watching_prompts(config.settings, gateway.proxy, read_passages(config))
