"""Opens the app and an asker, for commands that ask questions and judge nothing."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from recallwright.app.session import open_identities
from recallwright.askers.base import AskOptions
from recallwright.askers.routing import Askers
from recallwright.config.loading import Config
from recallwright.engine.services import running_services, services_that_give_way


@contextmanager
def open_asker(
    config: Config, headed: bool = False, options: AskOptions | None = None, gives_way: bool = False
) -> Iterator[Askers]:
    """With `gives_way`, a run may stop the app to start its own, and the next question starts it again."""
    with open_identities(config, headed, starts_app=False) as identities, ExitStack() as stack:
        options = options or AskOptions()
        askers = Askers(config, options, identities)
        if gives_way:
            askers.before_asking = stack.enter_context(services_that_give_way(config))
        else:
            # Only a smoke run itself waits for a deployment.
            stack.enter_context(running_services(config, AskOptions(no_cache=options.no_cache)))
        yield stack.enter_context(closing(askers))
