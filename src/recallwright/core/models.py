"""Base classes and field types shared by everything that is read from or written to JSON."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, WithJsonSchema
from pydantic.alias_generators import to_camel

# Far above rounding error, far below one label in a million queries.
EPSILON = 1e-9
_FIELD_SETS: dict[frozenset[str], set[str]] = {}


class Model(BaseModel):
    """Something people write, where an unknown key is a mistake."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def model_post_init(self, _context: Any, /) -> None:
        self._share_fields_set()

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy._share_fields_set()
        return copy

    def _share_fields_set(self) -> None:
        """Pydantic's set of the fields given is larger than most models' values. Frozen models can share theirs."""
        given = self.model_fields_set
        object.__setattr__(self, "__pydantic_fields_set__", _FIELD_SETS.setdefault(frozenset(given), given))


class Record(Model):
    """Something we write, where an unknown key comes from a later version."""

    model_config = ConfigDict(extra="ignore")


def as_id(value: Any) -> str:
    """Reads an id: 7 and "7" are one id; "007" is another."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("must be a non-empty string or a whole number")
    return str(value).strip()


def _as_day(value: Any) -> date:
    try:
        return value if isinstance(value, date) else date.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError("must be a date written as YYYY-MM-DD") from None


Id = Annotated[str, BeforeValidator(as_id), WithJsonSchema({"type": ["string", "integer"], "minLength": 1})]
Day = Annotated[date, BeforeValidator(_as_day)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]


class Signature(Model):
    """Who takes responsibility for something that would otherwise block, and why."""

    by: Text
    reason: Text
    until: Day | None = None
    """The last day on which it holds."""

    def holds_on(self, day: date) -> bool:
        return self.until is None or day <= self.until

    def __str__(self) -> str:
        return f"{self.by}: {self.reason}" + (f" (until {self.until})" if self.until else "")
