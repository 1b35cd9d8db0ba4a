"""Shows the gateway's prompts to the one store of a run, and lets each of its processes ask that for passages."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from recallwright.askers.prompts.passages import Passages
from recallwright.askers.prompts.store import PromptStore
from recallwright.config.settings import Settings
from recallwright.gateway.call import Call
from recallwright.gateway.proxy import Ended, Proxy
from recallwright.gateway.reply import Reply
from recallwright.listening.desk import Desk


@contextmanager
def watching_prompts(settings: Settings, proxy: Proxy, passages: Passages) -> Iterator[None]:
    models, prompts = settings.models, settings.capture.prompts
    assert models and prompts
    desk = Desk(PromptStore(settings, passages))

    def watch(call: Call) -> Ended:
        with desk.held() as store:
            seen = None if call.matches(prompts.ignore) else store.add(call.texts, call.trace, monotonic())

        def ended(reply: Reply | None) -> None:
            if seen:
                with desk.held() as store:
                    store.answered(seen, reply.said if reply and reply.is_whole else (), monotonic())

        return ended

    with desk.open("capture.prompts", models.listen):
        proxy.watcher = watch
        try:
            yield
        finally:
            proxy.watcher = None
    with desk.held() as store:
        store.check_all_heeded()
