"""Turns a row's documents, texts, pages and grades into labels. A ValueError gives the cause and the fix."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from recallwright.core.labels import describe, options_of
from recallwright.core.wording import quoted
from recallwright.goldsets.formats.cells import number_in
from recallwright.goldsets.formats.headers import fold
from recallwright.goldsets.formats.judgements import Judgement, filled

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
    folder: Path | None = None
    """Gives the folder of the set to be written, to which the path of its `source` is relative."""
    is_trusted: Callable[[str], bool] = lambda _: False
    """Says whether a name is to be taken as it stands, however it looks."""


def take_judgements(data: dict[str, Any], left: Counter[tuple[str, str]]) -> list[Judgement]:
    """Takes the documents out of a row, with the fields that narrow or grade them. `left` counts what makes none."""
    texts = [(kind, text) for kind in ("quote", "passage") for text in data.pop(kind, ())]
    pages = [("page", page) for page in data.pop("page", ())]
    judged: list[Judgement] = data.pop("mustRetrieve", [])
    left["page number", "beside a quote or passage, which says more"] += len(pages) if texts else 0
    if texts or (pages and judged):
        judged = _narrowed(judged, texts or pages)
    if "grade" in data:
        judged = _with_grades(judged, data.pop("grade"))
    left["document", "that nobody rated"] += sum(each.grades == [] for each in judged)
    return [each for each in judged if each.grades != []]


def _narrowed(documents: list[Judgement], parts: list[tuple[str, Any]]) -> list[Judgement]:
    """Pairs each quote, passage or page with the row's one document, or with the document in the same position."""
    if not documents:
        return [Judgement({kind: value}) for kind, value in parts]
    if len(documents) not in (1, len(parts)) or not all(isinstance(each.label, str | int) for each in documents):
        raise ValueError(
            f"it has a {parts[0][0]} and several documents. Give each document a row of its own, "
            "or leave a column out with --columns ignore=HEADER"
        )
    pairs = zip(documents * (len(parts) // len(documents)), parts, strict=True)
    return [Judgement({"document": name, kind: value}, grades) for (name, grades), (kind, value) in pairs]


def _with_grades(judged: list[Judgement], grades: list[Any]) -> list[Judgement]:
    """Gives each label the grade in the same position, or else all the grades of the row, one from each judge."""
    if len(grades) < 2 or len(judged) < 2:
        grades = [grades] * len(judged)
    if len(grades) != len(judged):
        raise ValueError(f"it has {len(judged)} documents and {len(grades)} grades. Give each one grade")
    pairs = zip(judged, grades, strict=True)
    return [Judgement(label, filled(grade) if own is None else own) for (label, own), grade in pairs]


def graded(judgements: Iterable[Judgement], min_grade: int) -> dict[str, Any]:
    """Sorts valid labels into the lists of a gold set, and keeps their `grades` for nDCG. Judges are averaged."""
    fields: dict[str, Any] = defaultdict(list)
    for label, grades in judgements:
        given = list(map(str, grades or ["must"]))
        numbers = [number for each in given if (number := number_in(each)) is not None]
        if len(numbers) == len(given):
            mean = round(fmean(numbers), 4)
            # Grade 0 is not mustNotRetrieve, which would make retrieving the document a leak.
            role = "mustRetrieve" if mean >= min_grade else "shouldRetrieve" if mean > 0 else "notRelevant"
            gains = dict.fromkeys(map(describe, options_of(label)), int(mean) if mean.is_integer() else mean)
            fields.setdefault("grades", {}).update(gains if mean > 0 else {})
        elif not (role := ROLE_WORDS.get(fold(", ".join(given)), "")):
            raise ValueError(
                f"the grade {quoted(', '.join(given))} is unknown. Write must, should, must-not or a number"
            )
        fields[role].append(label)
    return dict(fields)
