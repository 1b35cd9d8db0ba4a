"""What every source of hits has in common."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Protocol, Self

from recallwright.app.personas import Identities
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job
from recallwright.gate.findings import Finding

Capability = Literal["live_app", "personas", "history", "answer", "stages", "page"]
Outcomes = list[tuple[Job, Retrieval | RecallwrightError]]


@dataclass(frozen=True)
class AskOptions:
    """How questions are put to the app, where that differs from the config."""

    via: str = "browser"
    """A key of `ASKERS`."""
    hits_file: Path | None = None
    smoke: bool = False
    lanes: int | None = None
    fresh_context: bool = False
    no_cache: bool = False
    """Every model call goes upstream, and its reply replaces the one in `models.cache`."""

    def suited_to(self, config: Config) -> Self:
        """Goes via the API where the config has no chat page."""
        return replace(self, via="api") if self.via == "browser" and config.settings.chat is None else self


class Asker(Protocol):
    """A source of hits. It opens nothing until it is asked."""

    provides: frozenset[Capability]
    """Set on the class, because a run is planned before any asker is made. An instance may add to it."""

    def check(self, query_ids: Collection[str]) -> list[Finding]:
        """Warns of what does not fit the gold set, and raises where the source cannot be used at all."""
        return []

    def prefetch(self, job: Job) -> None:
        """Lets the job be asked before `get` is called for it."""
        return

    def get(self, job: Job) -> Retrieval:
        """Returns the hits as they came, with nothing redacted."""

    def late(self) -> Outcomes:
        """Gives the jobs whose turn went on after `get`, each with what now stands in the place of its first reply.

        It waits until no turn that has ended can change. More may be asked after that.
        """
        return []

    def take_findings(self) -> list[Finding]:
        """Hands over what asking has shown of the app since the last call."""
        return []

    def close(self) -> None:
        """Stops whatever is still in flight."""
        return


class AskerClass(Protocol):
    """What `ASKERS` lists."""

    @property
    def provides(self) -> frozenset[Capability]: ...

    def __call__(self, config: Config, options: AskOptions, identities: Identities) -> Asker: ...
