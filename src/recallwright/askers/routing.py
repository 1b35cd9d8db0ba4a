"""Chooses the source of hits for a run, and for each of its questions."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from recallwright.app.personas import Identities
from recallwright.askers.base import Asker, AskerClass, AskOptions, Outcomes
from recallwright.config.loading import Config
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job, Question
from recallwright.gate.findings import Finding

if TYPE_CHECKING:
    from recallwright.askers.browser.pool import Pool

ASKERS: dict[str, Callable[[], AskerClass]] = {
    "browser": partial(resolve_name, "recallwright.askers.browser.pool:Pool"),
    "api": partial(resolve_name, "recallwright.askers.api:ApiAsker"),
    "file": partial(resolve_name, "recallwright.askers.file:FileAsker"),
}
"""Each function imports its class, so that a run loads only the source that it uses."""


class Askers:
    """The source that the run asks for, with the page behind it for the questions that it cannot express."""

    def __init__(self, config: Config, options: AskOptions, identities: Identities) -> None:
        self.identities, self._settings = identities, config.settings
        self.before_asking: Callable[[], None] = lambda: None
        options = options.suited_to(config)
        self._arguments = config, options, identities
        self._made: dict[str, Asker] = {}
        self.chosen = self._asker(options.via)

    @property
    def pool(self) -> "Pool":
        return cast("Pool", self._asker("browser"))

    def for_question(self, question: Question) -> Asker:
        provides = self.chosen.provides
        lacks = (question.wants_answer and "answer" not in provides) or (question.history and "history" not in provides)
        lacks = lacks or self._settings.needs_page_for(question.vars)
        return self.pool if lacks and self._settings.chat and "live_app" in provides else self.chosen

    def prefetch(self, job: Job) -> None:
        self.for_question(job.question).prefetch(job)

    def get(self, job: Job) -> Retrieval:
        return self.for_question(job.question).get(job)

    def late(self) -> Outcomes:
        return [each for asker in self._made.values() for each in asker.late()]

    def take_findings(self) -> list[Finding]:
        return [each for asker in self._made.values() for each in asker.take_findings()]

    def ask(self, question: Question) -> Retrieval:
        self.before_asking()
        return self.get(Job("", question))

    def close(self) -> None:
        for asker in self._made.values():
            asker.close()

    def _asker(self, via: str) -> Asker:
        if via not in self._made:
            self._made[via] = ASKERS[via]()(*self._arguments)
        return self._made[via]
