"""Holds what an imported file says, before it meets the gold set."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import StrictBool

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import QueuedQuestion
from recallwright.core.labels import Label, describe
from recallwright.core.models import Model, Text
from recallwright.core.validation import validate
from recallwright.goldsets.edit import question_key

ROLES = ("must_retrieve", "should_retrieve", "must_not_retrieve", "not_relevant")
CUMULATIVE = (*ROLES, "answer_contains", "tags")
_ID_IS_DOCUMENT = " or, if the id is that of the document to retrieve, pass --columns mustRetrieve=id."


class Statement(QueuedQuestion):
    """Holds any part of a gold query or of a queued question."""

    query: Text | None = None  # type: ignore[assignment]
    must_retrieve: tuple[Label, ...] = ()
    no_answer: StrictBool = False
    frozen: str | None = None


ALIASES = {name: info.alias or name for name, info in Statement.model_fields.items()}


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    given: dict[str, Any]
    """Holds the valid fields of a Statement that are not blank."""

    @property
    def question(self) -> str | None:
        parts = {name: self.given[name] for name in self.given.keys() & {"history", "persona", "vars"}}
        return question_key(self.given["query"], **parts) if "query" in self.given else None


@dataclass(frozen=True)
class Imported:
    rows: Sequence[Row]
    fields: frozenset[str]
    """Lists the fields that the file has a place for. Only in these does a blank mean "none"."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Holds the fields of the set as a whole."""
    notes: list[str] = field(default_factory=list)


def row_from(data: dict[str, Any], place: str) -> Row:
    """Makes a row from `data`, which is spelt as in a gold set file."""
    filled = {
        name: value
        for name, value in data.items()
        if value is not None and (name == "meta" or (value is not False and value not in ("", [], {})))
    }
    return Row(place, fields_of(validate(Statement, filled, place)))


def fields_of(model: Model) -> dict[str, Any]:
    """Returns the fields that were written, which for k and floor is what tells a query's own from its set's."""
    return {name: value for name in model.model_fields_set if (value := getattr(model, name)) is not None}


def join_rows(rows: Iterable[Row]) -> list[Row]:
    """Joins rows into one for each query, where the file has one for each label."""
    asked = [(row, row.question) for row in rows]
    ids: dict[str | None, set[str]] = defaultdict(set)
    for row, question in asked:
        if "id" in row.given:
            ids[question].add(row.given["id"])
    groups: dict[tuple[str | None, str | None], list[Row]] = defaultdict(list)
    for row, question in asked:
        name = row.given.get("id")
        if name is None and question is None:
            raise RecallwrightError(
                f"{row.place} has no question. Repeat the question on each of its rows, or delete the row."
            )
        if name is None and len(ids[question]) == 1:
            [name] = ids[question]
        groups[name, None if name else question].append(row)
    return [group[0] if len(group) == 1 else _joined(group) for group in groups.values()]


def _joined(rows: list[Row]) -> Row:
    given: dict[str, Any] = {}
    said_in: dict[str, str] = {}
    for row, name, value in ((each, *item) for each in rows for item in each.given.items()):
        if name in CUMULATIVE:
            given.setdefault(name, []).extend(value)
            continue
        first, place = given.setdefault(name, value), said_in.setdefault(name, row.place)
        if name == "grades":
            first.update({key: max(grade, first.get(key, 0)) for key, grade in value.items()})
        elif name == "query" and question_key(first) != question_key(value):
            raise RecallwrightError(
                f"{row.place} has the same id as {place}, but another question. Give each question its own id"
                + ("." if row.given.keys() & ROLES else _ID_IS_DOCUMENT)
            )
        elif name != "query" and first != value:
            raise RecallwrightError(
                f"{row.place} is the same query as {place}, but its {ALIASES[name]} differs. "
                f"Make them agree, give each an id of its own, or pass --columns ignore={ALIASES[name]}."
            )
    distinct = {name: tuple(dict.fromkeys(given[name])) for name in CUMULATIVE if name in given}
    if both := set(distinct.get("not_relevant", ())) & {each for role in ROLES[:2] for each in distinct.get(role, ())}:
        raise RecallwrightError(
            f"{rows[0].place}: this question's rows call {min(map(describe, both))} relevant and not. Keep one."
        )
    return Row(rows[0].place, given | distinct)
