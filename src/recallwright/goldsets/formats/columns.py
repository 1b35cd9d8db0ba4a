"""Works out which column, or which JSON key, holds which field."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import choose_from
from recallwright.core.wording import join_first
from recallwright.goldsets.formats.rows import quoted

HEADER_WITHIN = 50
Cells = Sequence[str]
QUESTION = "question queries questions querytext questiontext userquery userquestion userinput searchquery q prompt"
WRAPPERS = "inputs request vars placeholders messages"
"""Other tools keep the question inside a column of one of these names. Any other column of questions goes first."""
UNREAD = ""
"""Stands in place of a field, for a column that is not read although its name is a usual one."""
_IGNORE = "ignore"


def fold(header: str) -> str:
    """`Must retrieve (ids):` and `must_retrieve` are one name."""
    plain = unicodedata.normalize("NFKC", header).casefold()
    return re.sub(r"(?<=\S)\s*\([^()]*\)[\s:*]*$|[\W_]", "", plain)


@dataclass(frozen=True)
class Vocabulary:
    synonyms: Mapping[str, str]
    """Holds patterns for each field's other names, folded and separated by spaces."""
    lists: Sequence[str] = ()
    """Fields that may spread over numbered columns, and that it would be dangerous to overlook."""
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Holds the user's own headers, with their fields."""

    def with_columns(self, options: Sequence[str]) -> "Vocabulary":
        """Reads --columns FIELD=HEADER,..."""
        fields = {fold(name): name for name in (*self.synonyms, _IGNORE)}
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
        holders = {_outermost(path): name for path, name in self.chosen.items() if name == "query"}
        return own | holders | {fold(header) or header: name for header, name in self.chosen.items()}

    def field_of(self, header: str) -> str | None:
        folded = fold(header) or header.strip()
        # promptfoo's __expected and pandas' __index_level_0__ are instructions to those tools.
        if header.startswith("__") and header not in self.chosen:
            return None
        for name in dict.fromkeys((folded, folded.rstrip("0123456789"))):
            usual = self._usual.fullmatch(name)
            found = self._named.get(name, usual.lastgroup if usual else None)
            if found is not None and (name == folded or found in self.lists):
                return found or None
        return None

    def score(self, cells: Sequence[str]) -> int:
        """Says how much a row looks like the header."""
        fields = {self.field_of(cell) for cell in cells if 0 < len(cell) < 200} - {None}
        return len(fields) if "query" in fields else 0

    def lay_out(self, headers: Sequence[str], place: str) -> tuple[dict[str, list[int]], list[str]]:
        """Returns the columns of each field, and notes on what was and was not read."""
        present = {fold(header) or header for header in headers}
        for header in self.chosen:
            if (fold(header) or header) not in present:
                raise RecallwrightError(f"{place} has no column {quoted(header)}. {choose_from(header, headers)}")
        if not self.score(headers):
            raise RecallwrightError(
                f"{place} has no column of questions: it has {_listing(list(filter(None, headers))) or 'nothing'}. "
                "Give it a header with one named query, or say which it is with --columns query=HEADER."
            )
        found: dict[str, list[int]] = defaultdict(list)
        for position, header in enumerate(headers):
            found[self.field_of(header) or _IGNORE].append(position)
        positions = {name: self._choose(name, each, headers, place) for name, each in found.items() if name != _IGNORE}
        # promptfoo keeps the question inside `vars`. Beside a column of questions, they are the query's own.
        if "vars" in self.synonyms and "vars" in self._unread(headers, positions):
            positions.setdefault("vars", [headers.index("vars")])
        return positions, list(self._notes(headers, positions, place))

    def _choose(self, name: str, candidates: list[int], headers: Sequence[str], place: str) -> list[int]:
        if name in (*self.lists, "grade") and name in self.chosen.values():
            return candidates
        stems = {at: fold(headers[at]).rstrip("0123456789") for at in candidates}
        merits = {
            at: (headers[at] in self.chosen, stem == fold(name), stem not in WRAPPERS.split())
            for at, stem in stems.items()
        }
        best = [at for at in candidates if merits[at] == max(merits.values())]
        if len(best) == 1 or (name in self.lists and len({stems[at] for at in best}) == 1):
            return best
        raise RecallwrightError(
            f"{place}: {' and '.join(quoted(headers[at]) for at in best)} could each be {name}. "
            f"Rename one, or choose with --columns {name}=HEADER."
        )

    def _unread(self, headers: Sequence[str], positions: Mapping[str, list[int]]) -> list[str]:
        used = [headers[at] for each in positions.values() for at in each]
        read = {*map(fold, used), *(_outermost(header) for header in used if header in self.chosen)}
        return [each for each in headers if each and fold(each) not in read and self.field_of(each) != _IGNORE]

    def _notes(self, headers: Sequence[str], positions: Mapping[str, list[int]], place: str) -> Iterator[str]:
        read = [(headers[at], name) for name, each in positions.items() for at in each]
        if renamed := [f"{quoted(header)} as {name}" for header, name in read if fold(header) != fold(name)]:
            yield f"read {join_first(renamed, 20)}"
        missing = {fold(name): name for name in self.lists if len(name) > 8}
        for header in (unread := self._unread(headers, positions)):
            close = get_close_matches(fold(header), missing, n=1, cutoff=0.85)
            if close and missing[close[0]] not in positions and header not in self.chosen:
                raise RecallwrightError(
                    f"{place}: {quoted(header)} is not a field. Did you mean {missing[close[0]]}? "
                    f"Rename it, or leave it out with --columns {_IGNORE}=HEADER."
                )
        if unread:
            yield f"not read (map them with --columns FIELD=HEADER): {_listing(unread)}"


def _outermost(path: str) -> str:
    return fold(re.split(r"[.\[]", path)[0])


def _listing(headers: Sequence[str]) -> str:
    return join_first(list(map(quoted, headers)), 20)
