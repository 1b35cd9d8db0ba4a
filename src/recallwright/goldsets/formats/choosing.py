"""Decides which columns hold labels and grades, by a known layout or by both header and values. In doubt, it stops."""

import re
import shlex
from collections.abc import Iterable

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import quoted
from recallwright.goldsets.formats.contents import Claim, Sample, samples_of
from recallwright.goldsets.formats.gold_table import KEYWORDS, LABELS, WANTED
from recallwright.goldsets.formats.headers import Vocabulary, fold
from recallwright.goldsets.formats.layouts import KNOWN, QUEPID_BOOK
from recallwright.goldsets.formats.tables import Table

_WANTS = ("mustRetrieve", "quote", "passage")
_NEEDS = {"page": ("mustRetrieve",), "grade": _WANTS, "turn": ("conversationId",)}
_APPS_OUTPUT = re.compile(rf"(?i)_|(?!{WANTED}).*(retriev|actual|predict|output|response|result|trace|answer)")
_SAYS_GRADE = re.compile(r"score|label|rel|gain|isrelevant|relevance(score|grade|label)")
_SAYS_COUNT = re.compile(r"^(unnamed|num|n$)|(id|index|idx|count|number|start|end)$")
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


def choose_columns(table: Table, vocabulary: Vocabulary) -> list[Sample]:
    """Gives each column its field. The user's --columns come first, then a known layout, then headers and values."""
    choice = _Choice(table, vocabulary)
    choice.follow_known_layouts()
    choice.find_labels()
    choice.find_grades()
    for column in choice.of("mustRetrieve"):
        # pandas writes the id 7 as 7.0 in a column that has blanks.
        if not table.is_typed and column.are_all(r"\d+\.0"):
            column.convert = lambda cell: re.sub(r"^(\d+)\.0$", r"\1", str(cell))
    if not choice.of(*_WANTS, "noAnswer"):
        table.notes.append("no column of labels was found")
    return choice.columns


def _settle(columns: Iterable[Sample], field: str | None) -> None:
    """Reads the columns as that field. Without one they are left unread, and may yet get another."""
    for column in columns:
        if not column.is_settled:
            column.field, column.is_settled = field, bool(field)


class _Choice:
    def __init__(self, table: Table, vocabulary: Vocabulary) -> None:
        self.place, self.vocabulary = table.name, vocabulary
        inner = [
            f"{column.header}.{key}"
            for column in samples_of(table, vocabulary)
            if column.field in (None, "query", "meta") or re.fullmatch(KEYWORDS, column.name)
            for key in column.keys
            if vocabulary.field_of(key) in LABELS
        ]
        self.columns = samples_of(table, vocabulary, [*inner, *(path for known in KNOWN for path in known.fields)])
        self.shown = [column for column in self.columns if not column.steps]

    def of(self, *fields: str | None) -> list[Sample]:
        return [column for column in self.columns if column.field in fields]

    def follow_known_layouts(self) -> None:
        columns = {fold(column.header): column for column in self.columns}
        has_users_labels = any(each.is_settled for each in self.of(*_WANTS))
        for known in KNOWN:
            [(path, field), *_] = known.fields.items()
            first = columns.get(fold(path))
            if not first or first.is_settled or not known.fits(columns.keys(), first.values):
                continue
            # A column of names says more than labels that are worked out of another column.
            others = (each for each in self.of("mustRetrieve") if fold(each.header) not in known.fields)
            has_names = known.convert and any(each.claim >= Claim.DOCUMENTS for each in others)
            if field in _WANTS and (has_users_labels or has_names):
                continue
            first.convert = known.convert
            for path, field in known.fields.items():
                if (column := columns.get(fold(path))) and not column.is_settled:
                    column.field, column.is_settled = field, True

    def find_labels(self) -> None:
        not_pages = [each for each in self.of("page") if not each.has_pages]
        _settle([*not_pages, *(each for each in self.of("tags") if each.keys)], None)
        # A `page` may be a wiki's or a site's, and `relevant` may list documents.
        others = [each for each in not_pages if each.kind in ("files", "ids")]
        others += [each for each in self.of("grade") if each.name == "relevant"]
        for role in LABELS[:3]:
            if not any(each.is_settled for each in self.of(role)):
                self._find(role, others if role == "mustRetrieve" else [])
        _settle([each for name, needed in _NEEDS.items() if not self.of(*needed) for each in self.of(name)], None)

    def _find(self, role: str, others: list[Sample]) -> None:
        # A key inside a column, such as `expectations.docs`, counts by its own name, unless the app filled the column.
        inner = (each for each in self._free() if not _APPS_OUTPUT.match(each.header.rpartition(".")[0]))
        usual = [*self.of(role), *(each for each in inner if self.vocabulary.field_of(each.name) == role)]
        candidates = [each for each in (*usual, *others) if not each.is_settled]
        claim = max((each.claim for each in candidates), default=Claim.NONE)
        best = [each for each in candidates if each.claim == claim > Claim.NONE]
        _settle(self.of(role), None)
        if role == "mustRetrieve" and self.of(*_WANTS) and claim < Claim.DOCUMENTS:
            return
        if claim <= Claim.DOUBTFUL:
            self._ask_about(role, best)
        elif len({each.name for each in best}) > 1:
            raise self._unsure(f"{_named(best, ' and ')} could each be {role}", best, [role])
        else:
            _settle(best, "passage" if claim == Claim.PASSAGES else role)

    def _ask_about(self, role: str, doubtful: list[Sample]) -> None:
        fields = [role]
        if role == "mustRetrieve":
            files = [each for each in self._free() if each.kind == "files" and not _APPS_OUTPUT.match(each.header)]
            doubtful = [*files, *doubtful]
            fields += ["quote", "answerContains"] if any(re.fullmatch(KEYWORDS, each.name) for each in doubtful) else []
        if doubtful:
            raise self._unsure(f"it is not clear what {_named(doubtful, ' or ')} holds", doubtful, [*fields, "ignore"])

    def find_grades(self) -> None:
        """Looks for grades, since without them the document of every row would become a must-label."""
        labels = self.of(*_WANTS)
        if self.of("grade") or not labels:
            return
        rest = [each for each in self._free() if each.values]
        is_book = [each.name for each in self.shown[:2]] in QUEPID_BOOK
        if grades := [each for each in rest if _SAYS_GRADE.fullmatch(each.name) and each.has_grades]:
            _settle(grades[:1], "grade")
        elif is_book and all(each.are_all(r"-?\d\.0") for each in self.shown[2:]):
            _settle(rest, "grade")
        else:
            for column in (each for each in rest if not each.has_lists and len(each.numbers) * 2 > len(each.items)):
                self._doubt_numbers(column, one_each=not any(each.has_lists for each in labels))

    def _doubt_numbers(self, column: Sample, one_each: bool) -> None:
        asked = [str(value) for each in self.of("query")[:1] for value in each.values]
        has_zero = min(column.numbers) <= 0
        if _SAYS_GRADE.fullmatch(column.name) or re.fullmatch(r"(doc|result)?(rank|position)", column.name):
            if has_zero or len(set(asked)) < len(asked):
                why = f"with {_named([column])} and no grades, its rows look like search results, which nobody judged"
                raise self._unsure(why, [column], ["ignore"])
        elif one_each and has_zero and max(column.numbers) <= 10 and not _SAYS_COUNT.search(column.name):
            why = f"{_named([column])} may be grades, and unread, a document rated 0 would become a must-label"
            raise self._unsure(why, [column], ["grade", "ignore"])

    def _free(self) -> list[Sample]:
        return [each for each in self.of(None) if not each.is_settled and each.header[0] != "_"]

    def _unsure(self, why: str, columns: list[Sample], fields: list[str]) -> RecallwrightError:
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


def _named(columns: list[Sample], between: str = "") -> str:
    return between.join(quoted(column.header) for column in columns)
