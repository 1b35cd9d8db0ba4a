"""Says where the hits of such a question are fetched, and how they are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from recallwright.capture.spans.reading import TraceReader
from recallwright.capture.spans.span import digest_of
from recallwright.config.settings import Settings
from recallwright.core.question import Question
from recallwright.listening.desk import DeskClient

if TYPE_CHECKING:
    from recallwright.askers.prompts.reading import PromptReader


@dataclass(frozen=True)
class IndirectSource:
    connect: Callable[[], DeskClient]
    """Reaches the run's store, which has the methods `open`, `poll` and `late`."""
    opening: Callable[[Question], tuple[object, ...]]
    """Gives what `open` takes."""
    reading: "TraceReader | PromptReader"
    origins: tuple[str, ...]


def indirect_source(settings: Settings) -> IndirectSource | None:
    if traces := settings.capture.traces:
        return IndirectSource(
            partial(DeskClient, "capture.traces", traces.listen[0]),
            lambda question: (digest_of(question.text), question.watch_id),
            TraceReader(settings),
            traces.origins,
        )
    if (prompts := settings.capture.prompts) and settings.models:
        # This brings numpy, which is slow to import.
        from recallwright.askers.prompts.reading import PromptReader

        connect = partial(DeskClient, "capture.prompts", settings.models.listen)
        return IndirectSource(connect, lambda question: (question,), PromptReader(settings), prompts.origins)
    return None
