"""The config's `gate` section: the gate's own settings, and those that need the app."""

from typing import Self

from pydantic import Field, model_validator

from recallwright.config.fields import File, Reference
from recallwright.gate.policy import Policy


class Gate(Policy):
    baseline: File | None = None
    repeat: int = Field(default=1, ge=1, le=100)
    """Asks each query this many times. The worst outcome stands, until the baseline has rates."""
    answers: bool = False
    """Waits for and checks the answer to every query, not only to those with answerContains."""
    judge: Reference | None = None
    """Your own `judge(query, retrieval)`, which returns an objection to the answer, or None."""
    judge_examples: File | None = None
    """Recorded cases with known outcomes, which `judge` must reproduce before it is trusted."""

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.judge_examples and not self.judge:
            raise ValueError("judgeExamples has no judge to test. Set gate.judge")
        return self

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in Policy.model_fields})
