"""Says what each document's new name is, and rewrites labels to use it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, GoldSet, QueuedQuestion, Source
from recallwright.core.labels import AnyOf, Label, Target, canonical, describe, key_of, options_of
from recallwright.core.models import as_id
from recallwright.core.validation import parse_json
from recallwright.core.wording import quoted
from recallwright.files.delimited import HEADER_WITHIN, Cells, delimited_rows
from recallwright.files.reading import display_path
from recallwright.files.text import read_text
from recallwright.goldsets.formats.headers import fold
from recallwright.goldsets.formats.rows import ROLES

Rule = Callable[[str], str]
"""Gives the new name for a canonical name, or the same one."""
E = TypeVar("E", GoldQuery, QueuedQuestion)
_OLD, _NEW = (re.compile(f"({word})(name|id|path|doc|document)?") for word in ("old|from", "new|to"))


def by_pattern(old: str, new: str) -> Rule:
    """Renames one document, or with a `*` in both every document that fits."""
    old = canonical(old)
    if "*" not in old + new:
        return by_table({old: new})
    if (old.count("*"), new.count("*")) != (1, 1):
        raise RecallwrightError(f"{quoted(old)} and {quoted(new)} need one * each, or none. For example: '*' '*.txt'")
    fits, is_done = (re.compile("(.+)".join(map(re.escape, each.split("*"))), re.DOTALL) for each in (old, new))

    def rule(name: str) -> str:
        match = fits.fullmatch(name)
        # With '*' '*.txt', a name that already ends in .txt is left alone.
        if not match or (len(new) > len(old) and is_done.fullmatch(name)):
            return name
        return new.replace("*", match[1])

    return rule


def by_replacement(old: str, new: str) -> Rule:
    if not old:
        raise RecallwrightError("--replace needs some text as OLD. To add text to every name, use '*' '*.txt'.")
    return lambda name: name.replace(canonical(old), new)


def by_table(names: Mapping[str, str]) -> Rule:
    return lambda name: names.get(name, name)


def read_names(path: Path, encoding: str | None = None) -> dict[str, str]:
    """Reads a JSON object, or a table of two columns. A header that says old and new picks the columns."""
    text, place = read_text(path, encoding), display_path(path)
    if text.lstrip().startswith("{"):
        rows = [[old, new] for old, new in parse_json(text, place).items()]
    else:
        rows = _name_columns(list(delimited_rows(text, place, _pairs_in)))
    names: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        if not row or (len(row) == 1 and not names):
            continue
        try:
            old, new = map(as_id, row)
        except ValueError:
            raise RecallwrightError(f"{place}, row {number} is not two names. Write it as: OLD,NEW") from None
        if names.setdefault(canonical(old), new) != new:
            raise RecallwrightError(f"{place}, row {number}: {quoted(old)} already has another new name. Keep one.")
    if not names:
        raise RecallwrightError(f"{place} has no pairs of names. Write each row as: OLD,NEW")
    return names


def _pairs_in(table: list[Cells]) -> tuple[int]:
    return (sum(len(row) == 2 for row in _name_columns(table)),)


def _name_columns(table: list[Cells]) -> list[list[str]]:
    """Returns each row's filled cells. Rows down to a header become empty, so that the others keep their numbers."""
    for number, row in enumerate(table[:HEADER_WITHIN], 1):
        old, new = ([at for at, cell in enumerate(row) if header.fullmatch(fold(cell))] for header in (_OLD, _NEW))
        if len(old) == len(new) == 1:
            below = [[cell for at in (*old, *new) for cell in each[at : at + 1]] for each in table[number:]]
            table = [*([] for _ in range(number)), *below]
            break
    return [[cell for cell in row if cell] for row in table]


@dataclass(frozen=True)
class Renamer:
    rule: Rule = str
    pages: int = 0
    """Is added to every page number."""

    def name(self, old: str) -> str:
        new = self.rule(canonical(old)).strip()
        if not new:
            raise RecallwrightError(f"{quoted(old)} would be left without a name. Give it one.")
        return old if new == canonical(old) else new

    def label(self, label: Label) -> Label:
        if isinstance(label, AnyOf):
            return label.model_copy(update={"any_of": tuple(map(self.label, label.any_of))})
        return self.name(label) if isinstance(label, str) else self._target(label)

    def labels(self, labels: Iterable[Label], owner: str) -> tuple[Label, ...]:
        """Renames one list of a query. Two labels that became one would change what recall is a share of."""
        sources: dict[str, Label] = {}
        renamed = []
        for old in labels:
            renamed.append(new := self.label(old))
            if (other := sources.setdefault(key_of(new), old)) is not old:
                raise RecallwrightError(
                    f"{owner}: {describe(other)} and {describe(old)} would both become {describe(new)}. "
                    "If they are one document now, remove one of the labels first."
                )
        return tuple(renamed)

    def gold_set(self, gold: GoldSet) -> GoldSet:
        """Renames queries and queue. A query stays frozen, unless it had been edited since it was frozen."""
        queries = []
        for old in gold.queries:
            new = self._entry(old).as_draft() if old.is_draft else self._entry(old)
            if old.frozen == gold.resolve(old).digest():
                new = new.model_copy(update={"frozen": gold.resolve(new).digest()})
            queries.append(new)
        queue = {"queue": tuple(map(self._entry, gold.queue))} if gold.queue else {}
        return gold.model_copy(update={"queries": tuple(queries), **queue, **self._source(gold)})

    def _source(self, gold: GoldSet) -> dict[str, Source]:
        """Renames the patterns too, so that later drafts name their documents in the new way."""
        if gold.source is None:
            return {}
        return {"source": gold.source.model_copy(update={"names": tuple(map(self.name, gold.source.names))})}

    def _target(self, label: Target) -> Target:
        changes: dict[str, str | int] = {}
        if label.document:
            changes["document"] = self.name(label.document)
        elif label.id:
            changes["id"] = self.name(label.id)
        if label.page is not None:
            if label.page + self.pages < 0:
                raise RecallwrightError(f"{describe(label)} would get a page number below 0. Check --pages.")
            changes["page"] = label.page + self.pages
        return label.model_copy(update=changes)

    def _entry(self, entry: E) -> E:
        lists = {role: labels for role in ROLES if (labels := getattr(entry, role, ()))}
        changes: dict[str, object] = {role: self.labels(each, entry.id or entry.query) for role, each in lists.items()}
        if entry.grades:
            names = {describe(old): describe(self.label(old)) for old in options_in([entry])}
            changes["grades"] = {names[name]: grade for name, grade in entry.grades.items() if name in names}
        return entry.model_copy(update=changes)


def options_in(entries: Iterable[GoldQuery | QueuedQuestion]) -> list[str | Target]:
    labels = (label for entry in entries for role in ROLES for label in getattr(entry, role, ()))
    return [option for label in labels for option in options_of(label)]
