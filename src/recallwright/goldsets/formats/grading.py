"""Turns grades into kinds of label, and keeps them for nDCG."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import describe, options_of
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import fold
from recallwright.goldsets.formats.judgements import Judgement
from recallwright.goldsets.formats.rows import quoted, row_from

ROLE_WORDS = {
    **dict.fromkeys(("must", "mustretrieve", "required", "relevant", "yes", "true"), "mustRetrieve"),
    **dict.fromkeys(("should", "shouldretrieve", "optional"), "shouldRetrieve"),
    **dict.fromkeys(("mustnot", "mustnotretrieve", "forbidden"), "mustNotRetrieve"),
    **dict.fromkeys(("no", "false", "irrelevant", "notrelevant"), "notRelevant"),
}


@dataclass(frozen=True)
class Reading:
    """Says how to read what is ambiguous."""

    commas: bool | None = None
    """Says whether a comma in a cell separates ids."""
    min_grade: int = 1
    """Gives the lowest grade that makes a must-label."""
    unwrap: bool = True
    """Says whether a question that is JSON is a wrapper around the real one."""
    folder: Path | None = None
    """Gives the folder of the set to be written, to which the path of its `source` is relative."""
    is_trusted: Callable[[str], bool] = lambda _: False
    """Says whether a name is to be taken as it stands, however it looks."""

    def role_of(self, grade: float) -> str:
        """Picks the kind of label. Grade 0 is not mustNotRetrieve, which would make retrieving the document a leak."""
        return "mustRetrieve" if grade >= self.min_grade else "shouldRetrieve" if grade > 0 else "notRelevant"


def graded(judgements: Iterable[Judgement], reading: Reading, place: str) -> dict[str, Any]:
    """Returns the lists of labels and their `grades`, as a gold set spells them. Judges' grades are averaged."""
    fields: dict[str, Any] = defaultdict(list)
    for label, grade in judgements:
        given = [str(each) for each in cells.listed(grade)]
        numbers = [number for each in given if (number := cells.number_in(each)) is not None]
        if grade is None:
            role = "mustRetrieve"
        elif len(numbers) == len(given):
            mean = round(fmean(numbers), 4)
            role = reading.role_of(mean)
            gains = dict.fromkeys(_names_of(label, place), int(mean) if mean.is_integer() else mean)
            fields.setdefault("grades", {}).update(gains if mean > 0 else {})
        elif len(given) == 1 and fold(given[0]) in ROLE_WORDS:
            role = ROLE_WORDS[fold(given[0])]
        else:
            raise RecallwrightError(
                f"{place}: the grade {quoted(', '.join(given))} is unknown. Write must, should, must-not or a number."
            )
        fields[role].append(label)
    return dict(fields)


def _names_of(label: Any, place: str) -> list[str]:
    if isinstance(label, str):
        return [label.strip()]
    [parsed] = row_from({"mustRetrieve": [label]}, place).given["must_retrieve"]
    return list(map(describe, options_of(parsed)))
