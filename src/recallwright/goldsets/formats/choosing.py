"""Decides which columns hold labels and grades, by a known layout or by both header and values. In doubt, it stops."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.goldsets.formats.columns import UNREAD, Vocabulary, fold
from recallwright.goldsets.formats.contents import Claim, Column, columns_of
from recallwright.goldsets.formats.gold_table import KEYWORDS, LABELS, WANTED
from recallwright.goldsets.formats.grading import ROLE_WORDS
from recallwright.goldsets.formats.layouts import KNOWN, QUEPID_BOOK
from recallwright.goldsets.formats.nested import keys_in
from recallwright.goldsets.formats.rows import quoted
from recallwright.goldsets.formats.tables import Records, Table, reaching, records_of

_TEXTS = ("quote", "passage")
_APPS_OUTPUT = re.compile(rf"(?i)_|(?!{WANTED}).*(retriev|actual|predict|output|response|result|trace|answer)")
_SAYS_GRADE = re.compile(r"score|label|rel|gain|isrelevant|relevance(score|grade|label)")
_SAYS_COUNT = re.compile(r"^(unnamed|num|n$)|(id|index|idx|count|number|start|end)$")
_PAGES = re.compile(r"(pages?|pp?\.?)?(\d|\.0|[,;\s])+", re.IGNORECASE)
_HOLDS = {
    "mustRetrieve": "documents that must be retrieved, named as the app names them",
    "shouldRetrieve": "documents that should be retrieved",
    "mustNotRetrieve": "documents that must not be retrieved",
    "quote": "words that the hits must hold",
    "passage": "whole passages that must be retrieved",
    "answerContains": "words that the answer must hold",
    "grade": "a person's rating of the row's document, where 0 is irrelevant",
    "ignore": "anything else",
}


def records_in(table: Table, vocabulary: Vocabulary) -> Records:
    """Lays the table out. The user's --columns come first, then a known layout, then headers and values."""
    table = replace(table, rows=list(table.rows))
    choice = _Choice(table, vocabulary)
    choice.follow_known_layouts()
    choice.find_labels()
    choice.find_grades()
    for column in choice.of("mustRetrieve"):
        # pandas writes the id 7 as 7.0 in a column that has blanks.
        if not table.typed and all(re.fullmatch(r"\d+\.0", str(value)) for value in column.values or [""]):
            choice.converts[column.header] = lambda cell: re.sub(r"^(\d+)\.0$", r"\1", str(cell))
    table = reaching(table, choice.vocabulary.chosen)
    converts = [choice.converts.get(header) for header in table.headers]
    rows = (
        (place, [convert(cell) if convert and cell else cell for convert, cell in zip(converts, row, strict=True)])
        for place, row in table.rows
    )
    records = records_of(replace(table, rows=rows), choice.vocabulary)
    if not choice.of("mustRetrieve", *_TEXTS, "noAnswer"):
        records.notes.append("no column of labels was found")
    return records


class _Choice:
    def __init__(self, table: Table, vocabulary: Vocabulary) -> None:
        self.place, self.vocabulary, self.users = table.name, vocabulary, set(map(fold, vocabulary.chosen))
        self.converts: dict[str, Callable[[Any], Any]] = {}
        self.shown = columns_of(table)
        inner = [
            f"{column.header}.{key}"
            for column in self.shown
            if vocabulary.field_of(column.header) in (None, "query", "meta") or re.fullmatch(KEYWORDS, column.name)
            for key in keys_in(column.values)
            if vocabulary.field_of(key) in LABELS
        ]
        paths = [*vocabulary.chosen, *(path for known in KNOWN for path in known.fields), *inner]
        self.columns = columns_of(reaching(table, paths))

    def of(self, *fields: str | None) -> list[Column]:
        return [column for column in self.columns if self.vocabulary.field_of(column.header) in fields]

    def take(self, columns: Sequence[Column], field: str) -> None:
        """Reads the columns as that field, apart from those that the user has named."""
        taken = {column.header: field for column in columns if fold(column.header) not in self.users}
        self.vocabulary = replace(self.vocabulary, chosen={**self.vocabulary.chosen, **taken})

    def follow_known_layouts(self) -> None:
        columns = {fold(column.header): column for column in self.columns}
        users_labels = {"mustRetrieve", *_TEXTS} & set(self.vocabulary.chosen.values())
        for known in KNOWN:
            fields = {columns[fold(path)].header: name for path, name in known.fields.items() if fold(path) in columns}
            first = columns.get(fold(next(iter(known.fields))), Column("", []))
            marked = all(columns.keys() & mark.split("|") for mark in known.marks.split())
            if not marked or not any(map(known.convert or bool, first.values)) or fold(first.header) in self.users:
                continue
            # A column of names says more than labels that are worked out of another column.
            named = any(each.claim >= Claim.DOCUMENTS for each in self.of("mustRetrieve") if each.header not in fields)
            if (known.convert and named) or (users_labels and fields[first.header] not in (UNREAD, "grade")):
                continue
            for header, name in fields.items():
                self.take([columns[fold(header)]], name)
            self.converts |= {first.header: known.convert} if known.convert else {}

    def find_labels(self) -> None:
        not_pages = [each for each in self.of("page") if not _has_pages(each)]
        self.take([*not_pages, *(each for each in self.of("tags") if keys_in(each.values))], UNREAD)
        # A `page` may be a wiki's or a site's, and `relevant` may list documents.
        others = [each for each in not_pages if each.kind in ("files", "ids")]
        others += [each for each in self.of("grade") if each.name == "relevant"]
        for role in LABELS[:3]:
            if role not in self.vocabulary.chosen.values():
                self._find(role, others if role == "mustRetrieve" else [])
        needs = {"page": ["mustRetrieve"], "grade": ["mustRetrieve", *_TEXTS], "turn": ["conversationId"]}
        self.take([each for name, needed in needs.items() if not self.of(*needed) for each in self.of(name)], UNREAD)

    def _find(self, role: str, others: list[Column]) -> None:
        # A key inside a column, such as `expectations.docs`, counts by its own name, unless the app filled the column.
        inner = (each for each in self._free() if not _APPS_OUTPUT.match(each.header.rpartition(".")[0]))
        usual = [*self.of(role), *(each for each in inner if self.vocabulary.field_of(each.name) == role)]
        candidates = [each for each in (*usual, *others) if fold(each.header) not in self.users]
        has_texts = role == "mustRetrieve" and bool(self.of(*_TEXTS))
        claim = max((each.claim for each in candidates), default=Claim.NONE)
        best = [each for each in candidates if each.claim == claim > Claim.NONE]
        self.take(self.of(role), UNREAD)
        if has_texts and claim < Claim.DOCUMENTS:
            return
        if claim <= Claim.DOUBTFUL:
            self._ask_about(role, best)
        elif len({each.name for each in best}) > 1:
            raise self._unsure(f"{_named(best, ' and ')} could each be {role}", best, [role])
        else:
            self.take(best, "passage" if claim == Claim.PASSAGES else role)

    def _ask_about(self, role: str, doubtful: list[Column]) -> None:
        fields = [role]
        if role == "mustRetrieve":
            files = [each for each in self._free() if each.kind == "files" and not _APPS_OUTPUT.match(each.header)]
            doubtful = [*files, *doubtful]
            fields += ["quote", "answerContains"] if any(re.fullmatch(KEYWORDS, each.name) for each in doubtful) else []
        if doubtful:
            raise self._unsure(f"it is not clear what {_named(doubtful, ' or ')} holds", doubtful, [*fields, "ignore"])

    def find_grades(self) -> None:
        """Looks for grades, since without them the document of every row would become a must-label."""
        labels = self.of("mustRetrieve", *_TEXTS)
        if self.of("grade") or not labels:
            return
        rest = [each for each in self._free() if each.values]
        if grades := [each for each in rest if _SAYS_GRADE.fullmatch(each.name) and _has_grades(each)]:
            self.take(grades[:1], "grade")
        elif [each.name for each in self.shown[:2]] in QUEPID_BOOK and all(map(_has_ratings, self.shown[2:])):
            self.take(rest, "grade")
        else:
            for column in (each for each in rest if not each.has_lists and len(each.numbers) * 2 > len(each.items)):
                self._doubt_numbers(column, one_each=not any(each.has_lists for each in labels))

    def _doubt_numbers(self, column: Column, one_each: bool) -> None:
        asked = [str(value) for each in self.of("query")[:1] for value in each.values]
        has_zero = min(column.numbers) <= 0
        if _SAYS_GRADE.fullmatch(column.name) or re.fullmatch(r"(doc|result)?(rank|position)", column.name):
            if has_zero or len(set(asked)) < len(asked):
                why = f"with {_named([column])} and no grades, its rows look like search results, which nobody judged"
                raise self._unsure(why, [column], ["ignore"])
        elif one_each and has_zero and max(column.numbers) <= 10 and not _SAYS_COUNT.search(column.name):
            why = f"{_named([column])} may be grades, and unread, a document rated 0 would become a must-label"
            raise self._unsure(why, [column], ["grade", "ignore"])

    def _free(self) -> list[Column]:
        return [each for each in self.of(None) if fold(each.header) not in self.users and each.header[0] != "_"]

    def _unsure(self, why: str, columns: list[Column], fields: list[str]) -> RecallwrightError:
        """Shows every column with some of its values, and the options that would settle the doubt."""
        lines = [f"{self.place}: {why}. Nothing was imported. The columns are:"]
        for column in self.shown[:40]:
            examples = list(dict.fromkeys(quoted(str(item), 40) for item in column.items[:50]))
            lines.append(f"  {column.header}: {', '.join(examples[:3]) or 'empty'}")
        lines.append("Run the command again with the option that fits:")
        for column in columns:
            for field in ["passage", "ignore"] if column.has_passages else fields:
                lines.append(f"  --columns {shlex.quote(f'{field}={column.header}')}  for {_HOLDS[field]}")
        return RecallwrightError("\n".join(lines))


def _has_pages(column: Column) -> bool:
    return sum(bool(_PAGES.fullmatch(str(item))) for item in column.items) * 2 >= len(column.items)


def _has_grades(column: Column) -> bool:
    """Says whether most values are judgements. A fraction is more likely a search engine's score."""
    judged = len(column.numbers) + sum(fold(str(item)) in ROLE_WORDS for item in column.items)
    return judged * 2 > len(column.items) and all(map(float.is_integer, column.numbers))


def _has_ratings(column: Column) -> bool:
    return all(re.fullmatch(r"-?\d\.0", str(value)) for value in column.values)


def _named(columns: list[Column], between: str = "") -> str:
    return between.join(quoted(column.header) for column in columns)
