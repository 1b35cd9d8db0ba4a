"""Reads query, miss and click logs."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import encodable, join_first, pluralize, quoted
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import columns_of, lay_out
from recallwright.goldsets.formats.headers import QUESTION, Vocabulary
from recallwright.goldsets.formats.printed import unpacked
from recallwright.goldsets.formats.tables import read_table
from recallwright.goldsets.suggest.dates import date_part, readings
from recallwright.goldsets.suggest.rank import Event, Log

T = TypeVar("T")
_Record = dict[str, Any]
_Outcome = Literal["missed", "found", "named", "unknown"]
"""Text in a column of hits is "named": an id or, in a column of counts, something that went wrong."""
_COUNTED = re.compile(r"(\d[\d,.]*|no)\+? (hit|result|match|document|doc|chunk)(e?s)?( found)?", re.IGNORECASE)
_LONGEST_QUESTION = 2_000
_THOUSANDS = re.compile(r"(?!\d+\.000$)[1-9]\d{0,2}([,.'\s]\d{3})+")
_VOCABULARY = Vocabulary(
    {
        "query": f"{QUESTION} search searchterm searchterms",
        "time": "timestamp ts date datetime day at createdat askedat eventtime",
        "miss": "missed ismiss noanswer noresult noresults nohits zeroresults unanswered",
        "hits": "results chunks hitcount resultcount resultscount numhits nbhits numresults nresults",
        "clicked": (
            "click clicks clickcount clickedid clickedids clickeddoc clickeddocid clickeddocument clickedresult "
            "clickedurl clickedrank clickedposition"
        ),
        "count": "frequency searches occurrences",
        "event": "eventtype eventname action actionname type",
    }
)


class _Entry(NamedTuple):
    question: str
    day: str | None
    """The day is as it was written, since only the whole log tells days from months."""
    kind: str
    outcome: _Outcome
    clicked: bool


def read_log(
    path: Path,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
) -> Log:
    vocabulary = _VOCABULARY.with_columns(columns)
    table = read_table(path, vocabulary, encoding, sheet)
    layout = lay_out(table, columns_of(table, vocabulary), vocabulary)
    seen: Counter[_Entry] = Counter()
    places: dict[str, str] = {}
    skipped: Counter[str] = Counter()
    has_counts = False
    for place, row in table.rows:
        record = {name: column.cell(row) for name, [column] in layout.items()}
        question = _read(record, "query", _question, place)
        if not question or len(question) > _LONGEST_QUESTION:
            skipped[f"a question of over {_LONGEST_QUESTION:,} characters" if question else "no question"] += 1
            continue
        entry, times = _entry(question, record, place), _read(record, "count", _times, place)
        if entry.day:
            places.setdefault(entry.day, place)
        has_counts = has_counts or cells.number_in(str(record.get("hits"))) is not None
        if times != 0:
            seen[entry] += times or 1
    if not seen:
        raise RecallwrightError(f"{table.name} holds no questions. Check that it is the right file.")
    notes = [*table.notes, *(f"skipped: {pluralize(n, 'entry')} with {why}" for why, n in skipped.items())]
    if len(kinds := dict.fromkeys(entry.kind for entry in seen if "click" not in entry.kind)) > 1:
        notes.append(f"each of these events counts as a question asked: {join_first(list(map(quoted, kinds)))}")
    return _log_of(seen, _days(places, day_first), has_counts, layout.keys(), notes)


def _entry(question: str, record: _Record, place: str) -> _Entry:
    day, kind = _read(record, "time", _day, place), str(record.get("event") or "").casefold()
    if "click" in kind:
        return _Entry(question, day, kind, "found", True)
    return _Entry(question, day, kind, _outcome(record, kind, place), bool(_read(record, "clicked", _any, place)))


def _log_of(
    seen: Counter[_Entry], days: Mapping[str, date], has_counts: bool, fields: Set[str], notes: list[str]
) -> Log:
    """Empties `seen` as it goes, so that a long log is not held twice."""
    events: Counter[Event] = Counter()
    while seen:
        (question, day, kind, outcome, clicked), times = seen.popitem()
        unknown = outcome == "unknown" or (outcome == "named" and has_counts)
        events[Event(question, days.get(day or ""), outcome == "missed", clicked, "click" not in kind, unknown)] += (
            times
        )
    return Log(
        events,
        knows_misses=bool(fields & {"miss", "hits"}) or any(event.missed for event in events),
        knows_clicks="clicked" in fields or any(event.clicked for event in events),
        notes=notes,
    )


def _read(record: _Record, field: str, reader: Callable[[Any], T], place: str) -> T | None:
    value = record.get(field)
    try:
        return None if value is None or value == "" else reader(value)
    except ValueError as error:
        raise RecallwrightError(
            f"{place}: {field} {quoted(str(value))} {error}, or leave the column out with --columns ignore=HEADER."
        ) from None


def _question(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("is not text. Log the question as a string")
    return encodable(" ".join(str(value).replace("\0", " ").split()))


def _day(value: Any) -> str | None:
    if cells.is_nothing(text := str(value).strip()):
        return None
    readings(part := date_part(text))
    return part


def _flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else cells.read_flag(str(value))


def _times(value: Any) -> int | None:
    text = str(value)
    times = cells.read_whole(re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text) else text)
    if times is not None and times < 0:
        raise ValueError("is negative. Correct it")
    return times


def _outcome(record: _Record, kind: str, place: str) -> _Outcome:
    missed = _read(record, "miss", _flag, place)
    if missed is not None or kind == "miss":
        return "found" if missed is False else "missed"
    return (_read(record, "hits", _hits, place) or "unknown") if "hits" in record else "found"


def _hits(value: Any) -> _Outcome:
    value = unpacked(value)
    if isinstance(value, str) and (counted := _COUNTED.fullmatch(value.strip())):
        return "found" if re.search("[1-9]", counted[1]) else "missed"
    if (some := _any(value)) is None or cells.number_in(str(value)) == -1:
        return "unknown"
    if not some:
        return "missed"
    return "named" if isinstance(value, str) and cells.number_in(value) is None else "found"


def _any(value: Any) -> bool | None:
    """Hits and clicks are logged as yes or no, as a number, or as the things themselves."""
    if isinstance(value, dict):
        raise ValueError("is an object. Log a number, a list or an id")
    if isinstance(value, str) and (number := cells.number_in(value)) is not None:
        value = number
    if not isinstance(value, str):
        return bool(value) and value != -1
    if value.startswith("#") and value.isupper():
        return None
    try:
        return cells.read_flag(value)
    except ValueError:
        return bool(unpacked(value))


def _days(places: Mapping[str, str], day_first: bool | None) -> dict[str, date]:
    """One order of day and month holds for the whole log. Any date such as 25/12/2026 settles which."""
    orders = [order for order, wanted in enumerate((True, False)) if day_first in (None, wanted)]
    for part, place in places.items():
        orders = [order for order in orders if readings(part)[order]]
        if not orders:
            raise RecallwrightError(
                f"{place}: {part} has day and month in another order than "
                f"{'the dates before it' if day_first is None else 'the option says'}. Write dates as 2026-01-31."
            )
    for part, place in places.items():
        if len({readings(part)[order] for order in orders}) > 1:
            raise RecallwrightError(f"{place}: {part} could be two dates. Pass --day-first or --month-first.")
    return {part: day for part in places if (day := readings(part)[orders[0]])}
