"""Turns the rows of a table into a gold set, and back."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldSet
from recallwright.core.wording import join_first, pluralize, quoted
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import Column, lay_out
from recallwright.goldsets.formats.grading import Reading, graded, take_judgements
from recallwright.goldsets.formats.headers import QUESTION, WRAPPERS, Vocabulary, fold
from recallwright.goldsets.formats.judgements import PAGE, Judgement, judgements_in, pages_in, texts_in
from recallwright.goldsets.formats.names import Names
from recallwright.goldsets.formats.printed import listed, unpacked
from recallwright.goldsets.formats.rows import ALIASES, ROLES, Imported, Row, row_from
from recallwright.goldsets.formats.tables import Table

LABELS = tuple(ALIASES[role] for role in ROLES)
_SEPARATORS = {"tags": ";；,，", "history": "", "answerContains": ""}
_JSON = ("vars", "grades", "quarantine", "generated", "labelled", "meta", "goldSet")
_FILLS = {"grade": (*LABELS, "grades"), "quote": LABELS[:1], "passage": LABELS[:1]}
_ALWAYS = ("id", "query", *LABELS[:3], "noAnswer", "tags")
_PROBLEMS_SHOWN = 8
_LONGEST_HISTORY = 50
WANTED = "(expected|relevant|golden|gold|correct|reference|groundtruth|source|target|positive|supporting|ideal)"
KEYWORDS = "(expected|gold|required|(must|should)(not)?(include|have|exclude)|nicetohave|excluded?|forbidden)"
"""Under these headers some people list documents, and others words of the answer."""
_THING = "(doc|document|chunk|source|url|file|node|passage|context|article)s?(id|name|uri|url|path)?s?"

VOCABULARY = Vocabulary(
    {
        "id": "queryid questionid qid caseid testid testcaseid",
        "query": f"{QUESTION} input {WRAPPERS}",
        "history": "earlierquestions previousquestions",
        "mustRetrieve": (
            f"({WANTED}(retrieved)?)?{_THING} {WANTED}(page)?ids? (corpus|page)id retrievalgt qrels "
            "must(include|have)? required(docs)? expected gold references evidence(list)? ratings citations"
        ),
        "shouldRetrieve": "should(include|have)? nicetohave optionaldocs",
        "mustNotRetrieve": "mustnot (must|should|do)not(include|retrieve) (must)?excluded? forbidden(docs)?",
        "notRelevant": "",
        "quote": "quotation expectedquote",
        "passage": "",
        "page": f"{WANTED}?({PAGE.replace(' ', '|')})",
        "grade": "relevance relevant rating judgment judgement role labeltype",
        "noAnswer": "(is)?unanswerable",
        "answerable": "isanswerable hasanswer",
        "answerContains": "",
        "k": "topk",
        "floor": "minrecall recallfloor",
        "maxRank": "",
        "tags": "tag category categories",
        "persona": "",
        "conversationId": "dialog(ue)?id",
        "turn": "turn(number|no|index)",
        **dict.fromkeys(("count", *_JSON, "frozen"), ""),
    },
    lists=(*LABELS, "tags", "answerContains"),
)
_ITEMS: dict[str, Callable[[Any], Iterable[Any]]] = {
    **dict.fromkeys(LABELS, judgements_in),
    **dict.fromkeys(("quote", "passage"), texts_in),
    **dict.fromkeys(("tags", "answerContains"), listed),
    "grade": lambda value: listed(unpacked(value)),
    "page": pages_in,
}
"""Splits the value of each field that may have several into its items."""


def read_rows(table: Table, columns: Sequence[Column], reading: Reading) -> Imported:
    reader = _Reader(table, lay_out(table, columns, VOCABULARY), reading)
    rows: list[Row] = []
    problems: list[str] = []
    settings: dict[str, Any] = {}
    conversations: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for place, values in table.rows:
        try:
            data = reader.fields_in(values, place)
            if isinstance(found := data.pop("goldSet", None), dict):
                settings |= found
            conversation, turn = data.pop("conversationId", None), data.pop("turn", None)
            rows.append(row_from(data, place))
            if conversation is not None:
                conversations[str(conversation)].append((turn if isinstance(turn, int) else 0, rows[-1]))
        except (RecallwrightError, ValueError) as error:
            problems.append(str(error) if isinstance(error, RecallwrightError) else f"{place}: {error}.")
    if problems:
        more = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."] if len(problems) > _PROBLEMS_SHOWN else []
        raise RecallwrightError("\n".join([*problems[:_PROBLEMS_SHOWN], *more]).replace("?.", "?"))
    for turns in conversations.values():
        _add_history(turns)
    return Imported(rows, reader.places(), settings, reader.notes())


def _add_history(turns: list[tuple[int, Row]]) -> None:
    """Gives each turn of a conversation the questions before it. A turn may have a row for each of its labels."""
    asked: list[str] = []
    for _, row in sorted(turns, key=lambda pair: pair[0]):
        if "query" in row.given and row.given["query"] not in asked[-1:]:
            asked.append(row.given["query"])
        if len(asked) > 1:
            row.given.setdefault("history", tuple(asked[-_LONGEST_HISTORY - 1 : -1]))


class _Reader:
    def __init__(self, table: Table, layout: dict[str, list[Column]], reading: Reading) -> None:
        self.table, self.layout, self.reading = table, layout, reading
        self.parsers: dict[str, Callable[[str], Any]] = {
            **dict.fromkeys(LABELS, partial(cells.read_labels, commas=reading.commas)),
            **{name: partial(cells.read_list, separators=each) for name, each in _SEPARATORS.items()},
            **dict.fromkeys(("k", "maxRank", "count", "turn"), cells.read_whole),
            **dict.fromkeys(_JSON, cells.read_json_cell),
            "floor": cells.read_share,
            **dict.fromkeys(("noAnswer", "answerable"), cells.read_flag),
        }
        labels = (column.cell(row) for role in LABELS for column in layout.get(role, ()) for _, row in table.rows)
        names = [str(name) for cell in labels if cell for name in listed(unpacked(cell))]
        is_ours = table.is_exact or "mustretrieve" in map(fold, table.headers)
        self.names = Names(names, lambda name: table.is_exact or reading.is_trusted(name), is_ours)
        self.left: Counter[tuple[str, str]] = Counter()

    def fields_in(self, values: Sequence[Any], place: str) -> dict[str, Any]:
        """Reads a row into the fields of a query. A ValueError gives the cause and the fix."""
        data: dict[str, Any] = {"grade": []} if "grade" in self.layout else {}
        for name, cell in ((name, column.cell(values)) for name, each in self.layout.items() for column in each):
            try:
                self._add(data, name, cell)
            except (ValueError, RecursionError) as error:
                shown = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
                raise ValueError(f"{name} {quoted(shown)} {error}") from None
        if not data.pop("answerable", True):
            data["noAnswer"] = True
        placed = graded(self._meant(take_judgements(data, self.left), LABELS[0], place), self.reading.min_grade)
        data["grades"] = placed.get("grades") or data.get("grades")
        for role in LABELS:
            data[role] = [*placed.get(role, ()), *(label for label, _ in self._meant(data.get(role, ()), role, place))]
        return data

    def _add(self, data: dict[str, Any], name: str, value: Any) -> None:
        if isinstance(value, str) and not (self.table.is_typed and name in _JSON):
            value = self.parsers.get(name, str)(cells.intact(value)) if value else None
        if name in ("query", "quote", "passage") and re.fullmatch(r"file://\S+", str(value)):
            raise ValueError("stands for the contents of a file. Put the text itself here")
        if name in _ITEMS and value is not None:
            if ... in listed(unpacked(value)):
                raise ValueError('was cut short with "..." when it was printed. Export the table as JSON Lines')
            data.setdefault(name, []).extend(_ITEMS[name](value))
        elif name == "query" and not self.table.is_exact:
            *earlier, data[name] = cells.read_turns(value)
            data.setdefault("history", earlier)
        elif value is not None:
            data[name] = value

    def _meant(self, judged: Iterable[Judgement], role: str, place: str) -> Iterator[Judgement]:
        """Checks each label, and reads it as it was meant."""
        for given, grades in judged:
            [[label]] = [[given.strip()]] if isinstance(given, str) else row_from({role: [given]}, place).given.values()
            yield from (Judgement(each, grades) for each in self.names.meant(label))

    def places(self) -> frozenset[str]:
        """Lists the fields that the table has a place for. A gold set has one also for those that it does not use."""
        filled = {each for name in self.layout for each in _FILLS.get(name, [name])}
        return frozenset(name for name, key in ALIASES.items() if key in filled or "formatVersion" in self.table.around)

    def notes(self) -> list[str]:
        return [
            *self.table.notes,
            *(f"not imported: {pluralize(number, noun)} {why}" for (noun, why), number in self.left.items() if number),
            *(f"{how}: {join_first(list(dict.fromkeys(names)))}" for how, names in self.names.said.items()),
        ]


def table_of(gold: GoldSet) -> list[list[str]]:
    """Returns the header, a row for each query, then one for each queued question."""
    settings = gold.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"format_version"})
    entries = [*settings.pop("queries"), *settings.pop("queue", ())]
    if settings and entries:
        entries[0]["goldSet"] = settings
    used = {*_ALWAYS, *(name for entry in entries for name in entry)}
    header = [name for name in VOCABULARY.synonyms if name in used]
    return [header, *([cells.as_meant(_cell(name, entry.get(name))) for name in header] for entry in entries)]


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name == "query" and unpacked(value) is not value:
        # A question that is itself JSON would be taken for a wrapper, so it gets one.
        value = {"query": value}
    if name in LABELS:
        return cells.write_labels(value)
    if name in _SEPARATORS:
        return cells.write_list(value, _SEPARATORS[name])
    return value if isinstance(value, str) and name not in _JSON else json.dumps(value, ensure_ascii=False)
