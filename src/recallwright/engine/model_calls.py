"""Tells the gateway what the run is doing, which decides what its cache may answer."""

from collections.abc import Iterator
from contextlib import contextmanager

from recallwright.core.question import Job
from recallwright.engine.suite import Suite
from recallwright.listening.desk import DeskClient


class GatewayLine:
    """Does nothing in a run that has no gateway."""

    def __init__(self, suite: Suite) -> None:
        self._models = suite.config.settings.models if suite.is_live else None
        self._are_repeated = suite.repeat > 1
        self._client: DeskClient | None = None

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Sends every call upstream, since a probe is there to notice that the model has changed."""
        self._tell("begin_probes")
        try:
            yield
        finally:
            self._tell("begin_questions", self._are_repeated)

    def announce(self, job: Job) -> None:
        """Is called before the job is asked. Only a query's first asking may be answered from the cache."""
        if job.number > 0:
            self._tell("note_asked_again", job.question.text)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _tell(self, method: str, *arguments: object) -> None:
        if self._models:
            self._client = self._client or DeskClient("models", self._models.listen)
            self._client.call(method, *arguments)
