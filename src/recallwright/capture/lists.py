"""Finds a ranked list in a frame, and reads the fields of its hits."""

import math
import re
from typing import Any

from recallwright.capture.framing import parse
from recallwright.capture.paths import ABSENT, finder, pick, selects_one
from recallwright.capture.shape import Shape, field_of, kind_of, outline
from recallwright.config.capture import HitSource
from recallwright.core.errors import CaptureError
from recallwright.core.models import as_id

Fields = dict[str, Any]
MAX_HITS = 10_000
_NAME = {"type": ["string", "integer"], "pattern": r"\S"}
_TYPES: dict[str, dict[str, Any]] = {
    "id": _NAME,
    "document": _NAME,
    "text": {"type": ["string", "null"]},
    "score": {"type": ["number", "null"]},
    "page": {"type": ["number", "string", "null"]},
}


class ListReader:
    def __init__(self, source: HitSource, setting: str) -> None:
        self.source = source
        self.setting = setting
        self._picks = {name: field for name in _TYPES if (field := getattr(source, name))}
        self._shape = Shape({"required": list(self._picks), "properties": _TYPES})
        self._sound: set[tuple[type, ...]] = {tuple(float if name == "score" else str for name in self._picks)}
        """These are the types of the fields of hits that are known to fit. The usual ones need no schema to say so."""

    def lists_in(self, data: Any) -> list[list[Any]]:
        """Gives the frame's hits as the app sent them. Only `"combine": "any"` keeps several lists apart."""
        # The list itself is selected, because [*] cannot tell an empty list from none.
        path = self.source.hits[-1].removesuffix("[*]")
        if not (selected := self._select(path, data)):
            return []
        if self.source.pattern:
            matches = (match for text in selected for match in re.finditer(self.source.pattern, str(text)))
            return [items] if (items := [match.groupdict() for match in matches]) else []
        self._check_is_list(path, selected[0])
        lists = [value if isinstance(value, list) else [value] for value in selected]
        if self.source.zip:
            lists = [self._unzip(item) for items in lists for item in items]
        if sum(map(len, lists)) > MAX_HITS:
            raise CaptureError(f"the reply has more than the limit of {MAX_HITS:,} hits. Check {self.setting}.hits.")
        are_rankings = self.source.zip or all(isinstance(value, list) for value in selected)
        if self.source.combine == "any" and are_rankings and lists:
            return lists
        return [[item for items in lists for item in items]]

    def fields_of(self, item: Any, rank: int) -> Fields:
        values = {name: pick(field, item) for name, field in self._picks.items()}
        if isinstance(values.get("score"), str):
            values["score"] = parse(values["score"].strip())
        if values.get("page") is ABSENT:
            values["page"] = None
        types = tuple(map(type, values.values()))
        try:
            # Validating every hit would be most of a large run, and hits of the same types are equally valid.
            if types not in self._sound:
                self._check(values, item, rank)
                self._sound.add(types)
            values["id"] = as_id(values["id"])
            if "document" in values:
                values["document"] = as_id(values["document"])
        except ValueError:
            self._check(values, item, rank)
            raise
        if values.get("score") is not None and not math.isfinite(values["score"]):
            raise CaptureError(f"hit {rank} has a score that is not a finite number. Look for NaN vectors in the app.")
        if "page" in values:
            values["page"] = page_number(values["page"])
        return values

    def _select(self, path: str, data: Any) -> list[Any]:
        values = [data]
        for each in self.source.hits[:-1]:
            found = (inner for value in values for inner in finder(each)(value))
            values = [parse(inner) if isinstance(inner, str) else inner for inner in found]
        return [inner for value in values for inner in finder(path)(value) if inner is not None]

    def _check_is_list(self, path: str, selected: Any) -> None:
        is_one_hit = self.source.combine == "append" or self.source.zip or not selects_one(path)
        if not is_one_hit and not isinstance(selected, list):
            fix = 'add a second path, such as "$"' if isinstance(selected, str) else "point it at the list"
            raise CaptureError(
                f"{self.setting}.hits {path} selects {outline(selected)}, not a list. Either {fix}, "
                f'or set {self.setting}.combine to "append" if each frame is one hit.'
            )

    def _check(self, values: Fields, item: Any, rank: int) -> None:
        if error := self._shape.breach({name: value for name, value in values.items() if value is not ABSENT}):
            name = field_of(error)
            value, where = values[name], f"{self.setting}.{name} {self._picks[name].path}"
            what = "nothing" if value is ABSENT else "blank text" if error.validator == "pattern" else kind_of(value)
            raise CaptureError(
                f"the reply has another shape than expected: in hit {rank}, {where} selects {what}. "
                f"The hit is {outline(item)}. Mend the app, or {self.setting}.{name}."
            )

    def _unzip(self, item: Any) -> list[dict[str, Any]]:
        columns = {
            name: next(iter(finder(path.removesuffix("[*]"))(item)), None) for name, path in self.source.zip.items()
        }
        lists = [column for column in columns.values() if isinstance(column, list)]
        if len(lists) < len(columns) or len(set(map(len, lists))) > 1:
            sizes = (
                f"{name}: {len(each) if isinstance(each, list) else kind_of(each)}" for name, each in columns.items()
            )
            raise CaptureError(f"{self.setting}.zip needs lists of one length, and got {', '.join(sizes)}. Check it.")
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def page_number(value: str | float | None) -> int | None:
    """Reads 3, 3.0 and "3" alike. A page label such as "iv" is no number."""
    number = re.fullmatch(r"\s*(\d{1,9})(\.0*)?\s*", str(value))
    return int(number[1]) if number else None
