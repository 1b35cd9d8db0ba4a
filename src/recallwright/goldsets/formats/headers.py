"""Knows the headers, or JSON keys, under which people and tools keep each field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import choose_from

QUESTION = "question queries questions querytext questiontext userquery userquestion userinput searchquery q prompt"
WRAPPERS = "inputs request vars placeholders messages"
"""Other tools keep the question inside a column of one of these names. Any other column of questions goes first."""
IGNORE = "ignore"


def fold(header: str) -> str:
    """`Must retrieve (ids):` and `must_retrieve` are one name. promptfoo's `__expected` is not `expected`."""
    plain = unicodedata.normalize("NFKC", header).casefold()
    return plain if plain.startswith("__") else re.sub(r"(?<=\S)\s*\([^()]*\)[\s:*]*$|[\W_]", "", plain) or plain


def stem(header: str) -> str:
    """`Doc 1` and `Doc 2` are one name."""
    return fold(header).rstrip("0123456789")


def steps_of(path: str) -> list[str]:
    """Splits a path into a column, such as `evidence[*].name`."""
    return re.findall(r"[^.\[\]*]+", path) or [path]


@dataclass(frozen=True)
class Vocabulary:
    synonyms: Mapping[str, str]
    """Holds patterns for each field's other names, folded and separated by spaces."""
    lists: Sequence[str] = ()
    """Fields that may spread over numbered columns, and that it would be dangerous to overlook."""
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Holds the user's own headers, with their fields. Such a field has no other name."""

    def with_columns(self, options: Sequence[str]) -> "Vocabulary":
        """Reads --columns FIELD=HEADER,..."""
        fields = {fold(name): name for name in (*self.synonyms, IGNORE)}
        chosen = {}
        for pair in (pair for option in options for pair in re.split(r",(?=[^,=]*=)", option)):
            name, _, header = (part.strip() for part in pair.partition("="))
            if fold(name) not in fields and fold(header) in fields:
                name, header = header, name
            if not header or not name:
                raise RecallwrightError(f"--columns {pair} is not FIELD=HEADER. For example: --columns query=Frage")
            if fold(name) not in fields:
                raise RecallwrightError(f"--columns: {name} is not a field. {choose_from(name, fields.values())}")
            chosen[header] = fields[fold(name)]
        return Vocabulary(self.synonyms, self.lists, chosen)

    @cached_property
    def _usual(self) -> re.Pattern[str]:
        free = {name: others for name, others in self.synonyms.items() if others and name not in self.chosen.values()}
        return re.compile("|".join(f"(?P<{name}>{others.replace(' ', '|')})" for name, others in free.items()))

    @cached_property
    def _named(self) -> dict[str, str]:
        """Holds the fields' own names, the columns inside which --columns names the question, and the chosen ones."""
        own = {fold(name): name for name in self.synonyms if name not in (*self.chosen.values(), "vars")}
        holders = {fold(steps_of(path)[0]): name for path, name in self.chosen.items() if name == "query"}
        return own | holders | {fold(header): name for header, name in self.chosen.items()}

    def field_of(self, header: str) -> str | None:
        def named(name: str) -> str | None:
            usual = self._usual.fullmatch(name)
            return self._named.get(name, usual.lastgroup if usual else None)

        return named(fold(header)) or (numbered if (numbered := named(stem(header))) in self.lists else None)

    def score(self, cells: Sequence[str]) -> int:
        """Says how much a row looks like the header."""
        fields = {self.field_of(cell) for cell in cells if 0 < len(cell) < 200} - {None}
        return len(fields) if "query" in fields else 0
