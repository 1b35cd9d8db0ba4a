"""Runs the one receiver of a run, and lets each of its processes ask it for a question's spans."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from recallwright.askers.traces.store import SpanStore
from recallwright.capture.spans.otlp import RawSpan
from recallwright.capture.spans.span import SpanReader
from recallwright.config.loading import Config
from recallwright.config.settings import Settings
from recallwright.core.extras import needing_extra
from recallwright.listening.desk import Desk


@contextmanager
def receiving(config: Config) -> Iterator[None]:
    """Receives spans while the block runs. Without `capture.traces` it does nothing."""
    if (traces := config.settings.capture.traces) is None:
        yield
        return
    with needing_extra("traces"):
        from recallwright.askers.traces.receiver import Receiver
        from recallwright.listening.server import serving
    desk = _SpanDesk(config.settings)
    with serving(Receiver(desk), traces.listen, "capture.traces"), desk.open("capture.traces", traces.listen[0]):
        yield
    with desk.held() as store:
        store.check_all_heeded()


class _SpanDesk(Desk[SpanStore]):
    def __init__(self, settings: Settings) -> None:
        super().__init__(SpanStore(settings))
        self._reader = SpanReader(settings.capture)

    def add(self, spans: Sequence[RawSpan]) -> None:
        kept = [self._reader.read(span) for span in spans]
        with self.held() as store:
            store.add(kept, monotonic())

    def refuse(self, reason: str) -> None:
        with self.held() as store:
            store.refuse(reason)
