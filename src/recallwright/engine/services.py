"""Starts and stops what runs beside the askers: the app, and the receiver of its spans.

A run does so once, in one process, whatever the number of its workers.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from recallwright.app.web_server import AppThatGivesWay, Server, running_app
from recallwright.askers.traces.receiving import receiving
from recallwright.config.loading import Config


@contextmanager
def running_services(config: Config, smoke: bool = False) -> Iterator[Server]:
    # The receiver starts after the app, since a command that gives up the app gives up the receiver's port with it.
    # It outlives the app, so that an exporter's last spans find it open.
    with ExitStack() as last_to_stop, running_app(config, smoke) as server:
        last_to_stop.enter_context(receiving(config))
        yield server


@contextmanager
def services_that_give_way(config: Config) -> Iterator[Callable[[], None]]:
    """Serves a command that stays open. A run may stop them to start its own; the function starts them again."""
    with closing(AppThatGivesWay(config, partial(receiving, config))) as app:
        app.start()
        yield app.start
