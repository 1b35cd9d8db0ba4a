"""Says what a column holds, by its values, and how surely that and its header make it a column of labels."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import Column, columns_of
from recallwright.goldsets.formats.gold_table import KEYWORDS, LABELS, WANTED
from recallwright.goldsets.formats.grading import ROLE_WORDS
from recallwright.goldsets.formats.headers import Vocabulary, fold, stem
from recallwright.goldsets.formats.printed import listed, unpacked
from recallwright.goldsets.formats.tables import Table
from recallwright.goldsets.plausible import is_code, is_sentence

Kind = Literal["numbers", "objects", "files", "ids", "words", "phrases", "sentences", "other"]
_SAMPLE = 1_000
_PAGES = re.compile(r"(pages?|pp?\.?)?(\d|\.0|[,;\s])+", re.IGNORECASE)
_SAYS_DOCUMENTS = re.compile(rf"{WANTED}..+|doc.*|.*(docs|ids?|retrieve)|sources|retrievalgt|qrels|must|should|mustnot")


class Claim(IntEnum):
    """Says how surely a column holds labels. The surest column is read."""

    NONE, DOUBTFUL, BY_VALUES, PASSAGES, DOCUMENTS, WANTED_DOCUMENTS, OWN_NAME = range(7)


@dataclass(eq=False, kw_only=True)
class Sample(Column):
    values: list[Any]
    """Holds the first values that are not blank."""

    @cached_property
    def name(self) -> str:
        """Folds the header, or the last key of a path, and leaves out the number of a numbered column."""
        return stem(re.sub(r".*\.(?=\w)", "", self.header))

    @cached_property
    def has_lists(self) -> bool:
        return any(isinstance(unpacked(value), list | dict) for value in self.values)

    @cached_property
    def items(self) -> list[Any]:
        return [item for value in map(unpacked, self.values) for item in listed(value)]

    @cached_property
    def numbers(self) -> list[float]:
        return [number for item in self.items if (number := cells.number_in(str(item))) is not None]

    @cached_property
    def kind(self) -> Kind:
        """Says what most values are. To count as files or ids, nearly all have to be."""
        kinds = Counter(_kind_of(item) for item in self.items if cells.number_in(str(item)) is None)
        if not kinds:
            return "words" if self.has_lists else "numbers"
        if kinds["files"] + kinds["ids"] < 0.8 * kinds.total():
            del kinds["files"], kinds["ids"]
        return kinds.most_common(1)[0][0]

    @property
    def keys(self) -> list[str]:
        objects = (value for value in map(unpacked, self.values) if isinstance(value, dict))
        return list(dict.fromkeys(str(key) for each in objects for key in each))

    def are_all(self, pattern: str) -> bool:
        return all(re.fullmatch(pattern, str(value)) for value in self.values)

    @property
    def has_pages(self) -> bool:
        return sum(bool(_PAGES.fullmatch(str(item))) for item in self.items) * 2 >= len(self.items)

    @property
    def has_grades(self) -> bool:
        """Says whether most values are judgements. A fraction is more likely a search engine's score."""
        judged = len(self.numbers) + sum(fold(str(item)) in ROLE_WORDS for item in self.items)
        return judged * 2 > len(self.items) and all(map(float.is_integer, self.numbers))

    @property
    def has_passages(self) -> bool:
        # Under `context` or `passage`, a heading or a scrap is text too.
        says = {"sentences": "context|passage|chunk", "phrases": "context|passage"}.get(self.kind)
        return bool(says and re.search(says, self.name))

    @cached_property
    def claim(self) -> Claim:
        name, kind = self.name, self.kind
        if name in map(fold, LABELS):
            return Claim.OWN_NAME
        if not self.values:
            return Claim.NONE
        if self.has_passages:
            return Claim.PASSAGES if re.match(WANTED, name) else Claim.DOUBTFUL
        if kind == "numbers" or (kind == "phrases" and "chunk" in name):
            # A number may be a count, a page or an answer, and a chunk's may count within its document.
            is_id = Claim.BY_VALUES if name.endswith(("id", "ids")) else Claim.DOUBTFUL
            return Claim.DOCUMENTS if re.search(r"(doc|document|corpus)(ids?)?$", name) else is_id
        if _SAYS_DOCUMENTS.fullmatch(name):
            return Claim.WANTED_DOCUMENTS if re.match(WANTED, name) else Claim.DOCUMENTS
        if kind in ("sentences", "other"):
            return Claim.NONE
        is_list = self.has_lists and re.match("relevant|ratings|evidence", name) and kind != "phrases"
        is_ids = kind == "ids" and re.fullmatch(KEYWORDS, name)
        return Claim.BY_VALUES if kind == "files" or is_list or is_ids else Claim.DOUBTFUL


def _kind_of(item: Any) -> Kind:
    if isinstance(item, dict | list):
        return "objects"
    text = str(item)
    first = re.split("[;|,\n]", text)[0].strip()
    if is_code(text) or text.startswith("file://") or text.casefold() in ("yes", "no", "true", "false"):
        return "other"
    if is_sentence(text):
        return "sentences"
    if re.search(r"\.[A-Za-z]\w{1,4}(#\S*)?$|^\w+://", first):
        return "files"
    if re.search(r"\s|[^\x00-\x7f]{8}", first):
        return "phrases"
    return "words" if re.fullmatch(r"[^\W\d_]{2,}|[A-Z_]+|[\W\d]*", first) else "ids"


def samples_of(table: Table, vocabulary: Vocabulary, paths: Iterable[str] = ()) -> list[Sample]:
    def values(column: Column) -> list[Any]:
        given = (column.cell(row) for _, row in table.rows)
        return list(islice((cell for cell in given if cell != [] and not cells.is_nothing(str(cell))), _SAMPLE))

    return [Sample(**vars(column), values=values(column)) for column in columns_of(table, vocabulary, paths)]
