"""A question as it is put to the app."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from recallwright.core.gold import DEFAULT_K


@dataclass(frozen=True)
class Question:
    text: str
    history: tuple[str, ...] = ()
    """Asked first, in the same conversation."""
    persona: str | None = None
    k: int = DEFAULT_K
    wants_answer: bool = False
    watch_id: str | None = None
    """Names an asking that is repeated if more arrives for it later. Without one, the turn itself waits for that."""
    vars: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The values for `{{vars.NAME}}`."""


@dataclass(frozen=True)
class Job:
    """One asking of a question."""

    name: str
    """The gold query's id, where there is one."""
    question: Question
    number: int = 0
    """Tells apart the askings of one query."""
