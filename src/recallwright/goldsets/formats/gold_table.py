"""Turns the rows of a table into a gold set, and back."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldSet
from recallwright.core.wording import pluralize
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import QUESTION, WRAPPERS, Vocabulary
from recallwright.goldsets.formats.grading import Reading, graded
from recallwright.goldsets.formats.judgements import PAGE, UNRATED, Judgement, judgements_in, pages_in, texts_in
from recallwright.goldsets.formats.nested import turns_in, wrapped_if_needed
from recallwright.goldsets.formats.printed import unpacked
from recallwright.goldsets.formats.rows import ALIASES, ROLES, Imported, Row, quoted, row_from
from recallwright.goldsets.formats.tables import Record, Records

LABELS = tuple(ALIASES[role] for role in ROLES)
_SEPARATORS = {"tags": ";；,，", "history": "", "answerContains": ""}
_JSON = ("vars", "grades", "quarantine", "generated", "labelled", "meta", "goldSet")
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
        "page": f"{WANTED}?(page|{PAGE.replace(' ', '|')})",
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
_ITEMS: dict[str, Callable[[Any], list[Any]]] = {
    **dict.fromkeys(LABELS, lambda value: list(judgements_in(cells.listed(value)))),
    **dict.fromkeys(("quote", "passage"), texts_in),
    **dict.fromkeys(("tags", "answerContains"), cells.listed),
    "grade": lambda value: cells.listed(unpacked(value)),
    "page": pages_in,
}
"""Splits the value of each field that may have several into its items."""


def read_records(records: Records, reading: Reading, typed: bool = False) -> Imported:
    """Reads records as rows. `typed` ones come from JSON, where a string is not a stand-in for other values."""
    readers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(LABELS, partial(cells.read_labels, commas=reading.commas)),
        **{name: partial(cells.read_list, separators=each) for name, each in _SEPARATORS.items()},
        **dict.fromkeys(("k", "maxRank", "count", "turn"), cells.read_whole),
        **dict.fromkeys(() if typed else _JSON, cells.read_json_cell),
        "floor": cells.read_share,
        **dict.fromkeys(("noAnswer", "answerable"), cells.read_flag),
    }
    rows: list[Row] = []
    problems: list[str] = []
    settings: dict[str, Any] = {}
    conversations: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    left: Counter[tuple[str, str]] = Counter()
    for place, record in records.rows:
        try:
            data = _read_cells(record, readers, place, reading.unwrap)
            if isinstance(found := data.pop("goldSet", None), dict):
                settings |= found
            if not data.pop("answerable", True):
                data["noAnswer"] = True
            conversation, turn = data.pop("conversationId", None), data.pop("turn", None)
            _place_labels(data, reading, place, left)
            rows.append(row_from(data, place))
            if conversation is not None:
                conversations[str(conversation)].append((turn if isinstance(turn, int) else 0, rows[-1]))
        except RecallwrightError as error:
            problems.append(str(error))
    if problems:
        more = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."] if len(problems) > _PROBLEMS_SHOWN else []
        raise RecallwrightError("\n".join([*problems[:_PROBLEMS_SHOWN], *more]))
    for turns in conversations.values():
        _add_history(turns)
    columns = records.fields
    fields = {name for name, alias in ALIASES.items() if alias in columns}
    placed = (*ROLES, "grades") if "grade" in columns else ROLES[:1] if columns & {"quote", "passage"} else ()
    notes = [f"not imported: {pluralize(number, noun)} {why}" for (noun, why), number in left.items() if number]
    return Imported(rows, frozenset({*fields, *placed}), settings, [*records.notes, *notes])


def _add_history(turns: list[tuple[int, Row]]) -> None:
    """Gives each turn of a conversation the questions before it. A turn may have a row for each of its labels."""
    asked: list[str] = []
    for _, row in sorted(turns, key=lambda pair: pair[0]):
        if "query" in row.given and row.given["query"] not in asked[-1:]:
            asked.append(row.given["query"])
        if len(asked) > 1:
            row.given.setdefault("history", tuple(asked[-_LONGEST_HISTORY - 1 : -1]))


def _read_cells(record: Record, readers: dict[str, Callable[[str], Any]], place: str, unwrap: bool) -> dict[str, Any]:
    data: dict[str, Any] = {"grade": []} if "grade" in record else {}
    for name, cell in ((name, cell) for name, values in record.items() for cell in values):
        value = cell
        try:
            if isinstance(cell, str) and (name != "meta" or name in readers):
                value = readers.get(name, str)(cells.intact(cell)) if cell else None
            if value is None:
                continue
            if name in ("query", "quote", "passage") and re.fullmatch(r"file://\S+", str(value)):
                raise ValueError("stands for the contents of a file. Put the text itself here")
            if name in _ITEMS:
                data.setdefault(name, []).extend(_ITEMS[name](value))
            elif name == "query" and unwrap:
                *earlier, data[name] = turns_in(value)
                data.setdefault("history", earlier)
            else:
                data[name] = value
        except (ValueError, RecursionError) as error:
            shown = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
            raise RecallwrightError(
                f"{place}: {name} {quoted(shown)} {str(error).rstrip('.')}.".replace("?.", "?")
            ) from None
    return data


def _place_labels(data: dict[str, Any], reading: Reading, place: str, left: Counter[tuple[str, str]]) -> None:
    """Turns the row's documents, texts, pages and grades into labels. `left` counts what makes none."""
    texts = [(kind, text) for kind in ("quote", "passage") for text in data.pop(kind, ())]
    pages = [("page", page) for page in data.pop("page", ())]
    judged: list[Judgement] = data.pop("mustRetrieve", [])
    left["page number", "beside a quote or passage, which says more"] += len(pages) if texts else 0
    if texts or (pages and judged):
        judged = _narrowed(judged, texts or pages, place)
    if "grade" in data:
        judged = _with_grades(judged, data.pop("grade"), place)
    left["document", "that nobody rated"] += sum(grade is UNRATED for _, grade in judged)
    placed = graded([each for each in judged if each.grade is not UNRATED], reading, place)
    data["grades"] = placed.pop("grades", None) or data.get("grades")
    for role in LABELS:
        data[role] = [*placed.get(role, ()), *(each.label for each in data.get(role, ()))]


def _with_grades(judged: list[Judgement], grades: list[Any], place: str) -> list[Judgement]:
    """Gives each label the grade in the same position, or else all the grades of the row, one from each judge."""
    if len(grades) < 2 or len(judged) < 2:
        grades = [[grade for grade in grades if grade is not None] or None] * len(judged)
    if len(grades) != len(judged):
        raise RecallwrightError(f"{place} has {len(judged)} documents and {len(grades)} grades. Give each one grade.")
    given = (UNRATED if grade is None else grade for grade in grades)
    return [Judgement(label, grade if own is None else own) for (label, own), grade in zip(judged, given, strict=True)]


def _narrowed(documents: list[Judgement], parts: list[tuple[str, Any]], place: str) -> list[Judgement]:
    """Pairs each quote, passage or page with the row's one document, or with the document in the same position."""
    if not documents:
        return [Judgement({kind: value}) for kind, value in parts]
    if len(documents) not in (1, len(parts)) or not all(isinstance(each.label, str | int) for each in documents):
        raise RecallwrightError(
            f"{place} has a {parts[0][0]} and several documents. Give each document a row of its own, "
            "or leave a column out with --columns ignore=HEADER."
        )
    pairs = zip(documents * (len(parts) // len(documents)), parts, strict=True)
    return [Judgement({"document": name, kind: value}, grade) for (name, grade), (kind, value) in pairs]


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
    if name == "query":
        value = wrapped_if_needed(value)
    if name in LABELS:
        return cells.write_labels(value)
    if name in _SEPARATORS:
        return cells.write_list(value, _SEPARATORS[name])
    return value if isinstance(value, str) and name not in _JSON else json.dumps(value, ensure_ascii=False)
