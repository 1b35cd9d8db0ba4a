"""A query or a queued question, in the one form in which the page edits both."""

import hashlib
import json
from typing import Any, Literal, Self

from recallwright.core.gold import GoldQuery, QueuedQuestion
from recallwright.core.labels import Label, describe, options_of
from recallwright.core.models import Id
from recallwright.core.validation import validate

Grade = Literal["must", "should", "mustNot", "notRelevant"]
Graded = tuple[Grade, Label]

_FIELDS: dict[Grade, str] = {
    "must": "must_retrieve",
    "should": "should_retrieve",
    "mustNot": "must_not_retrieve",
    "notRelevant": "not_relevant",
}
_PLACE = "The query"


class EditableQuery(QueuedQuestion):
    """A query that may demand nothing yet. Its k and floor are None where it inherits them."""

    id: Id
    must_retrieve: tuple[Label, ...] = ()
    no_answer: bool = False
    frozen: str | None = None

    @classmethod
    def of(cls, entry: GoldQuery | QueuedQuestion, name: str) -> Self:
        return cls.model_validate({**entry.model_dump(exclude_unset=True), "id": name})

    @property
    def complete(self) -> bool:
        return self.no_answer or bool(self.must_retrieve)

    @property
    def labels(self) -> list[Graded]:
        return [(grade, label) for grade, name in _FIELDS.items() for label in getattr(self, name)]

    @property
    def snapshot(self) -> str:
        """Gives the query as text rather than an object, so that the page hands it back without rounding a number
        in `meta`.
        """
        return json.dumps(self._written())

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.snapshot.encode()).hexdigest()[:16]

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def with_labels(self, labels: list[Graded]) -> Self:
        """Replaces the labels. The gain in nDCG of a name goes once no label asks for that name."""
        gone = _wanted_names(self.labels) - _wanted_names(labels)
        return self.changed(
            grades={name: gain for name, gain in self.grades.items() if name not in gone},
            **{name: tuple(label for each, label in labels if each == grade) for grade, name in _FIELDS.items()},
        )

    def as_query(self) -> GoldQuery:
        return validate(GoldQuery, self._written("count"), _PLACE)

    def as_queued(self) -> QueuedQuestion:
        return validate(QueuedQuestion, self._written("frozen"), _PLACE)

    def _written(self, *left_out: str) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True, exclude=set(left_out))


def _wanted_names(labels: list[Graded]) -> set[str]:
    return {describe(option) for grade, label in labels if grade in ("must", "should") for option in options_of(label)}
