"""Chooses the source of hits for a run, and for each of its questions."""

from collections.abc import Callable

from recallwright.app.personas import Identities
from recallwright.askers.api import ApiAsker
from recallwright.askers.base import Asker, AskerClass, AskOptions
from recallwright.askers.browser.pool import Pool
from recallwright.askers.file import FileAsker
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job, Question

ASKERS: dict[str, AskerClass] = {"browser": Pool, "api": ApiAsker, "file": FileAsker}


class Askers:
    """The source that the run asks for, with the page behind it for the questions that it cannot express."""

    def __init__(self, config: Config, options: AskOptions, identities: Identities) -> None:
        self.identities, self._has_page = identities, config.settings.chat is not None
        self.before_asking: Callable[[], None] = lambda: None
        options = options.suited_to(config)
        self.chosen: Asker = ASKERS[options.via](config, options, identities)
        self.pool = self.chosen if isinstance(self.chosen, Pool) else Pool(config, options, identities)

    def for_question(self, question: Question) -> Asker:
        provides = self.chosen.provides
        lacks = (question.wants_answer and "answer" not in provides) or (question.history and "history" not in provides)
        return self.pool if lacks and self._has_page and "live_app" in provides else self.chosen

    def prefetch(self, job: Job) -> None:
        self.for_question(job.question).prefetch(job)

    def get(self, job: Job) -> Retrieval:
        return self.for_question(job.question).get(job)

    def late(self, final: bool = False) -> list[tuple[Job, Retrieval | RecallwrightError]]:
        return [each for asker in dict.fromkeys([self.chosen, self.pool]) for each in asker.late(final)]

    def ask(self, question: Question) -> Retrieval:
        self.before_asking()
        return self.get(Job("", question))

    def close(self) -> None:
        self.chosen.close()
