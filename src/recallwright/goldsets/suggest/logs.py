"""Reads query, miss and click logs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypeVar

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import encodable, join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.files.text import JSON_SUFFIXES, json_entries, json_values, read_text
from recallwright.goldsets.formats import cells
from recallwright.goldsets.formats.columns import QUESTION, Vocabulary
from recallwright.goldsets.formats.printed import unpacked
from recallwright.goldsets.formats.rows import quoted
from recallwright.goldsets.formats.tables import Record, Records, from_objects, read_table, records_of
from recallwright.goldsets.suggest.dates import date_part, readings
from recallwright.goldsets.suggest.rank import Event, Log

T = TypeVar("T")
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


def read_log(
    path: Path,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
) -> Log:
    records = _records(path, _VOCABULARY.with_columns(columns), encoding, sheet)
    seen: Counter[tuple[str, str | None, _Outcome, bool, bool]] = Counter()
    places: dict[str, str] = {}
    skipped: Counter[str] = Counter()
    kinds: dict[str, None] = {}
    has_counts = False
    for place, record in records.rows:
        question = _read(record, "query", _question, place)
        if not question or len(question) > _LONGEST_QUESTION:
            skipped[f"a question of over {_LONGEST_QUESTION:,} characters" if question else "no question"] += 1
            continue
        if part := _read(record, "time", _day, place):
            places.setdefault(part, place)
        kind = _read(record, "event", lambda value: str(value).casefold(), place) or ""
        is_click = "click" in kind
        if not is_click:
            kinds[kind] = None
        outcome = "found" if is_click else _outcome(record, kind, place)
        has_counts = has_counts or cells.number_in(str(record.get("hits", [""])[0])) is not None
        clicked = is_click or bool(_read(record, "clicked", _any, place))
        times = _read(record, "count", _times, place)
        if times != 0:
            seen[question, part, outcome, clicked, not is_click] += times or 1
    if not seen:
        raise RecallwrightError(f"{display_path(path)} holds no questions. Check that it is the right file.")
    days = _days(places, day_first)
    events: Counter[Event] = Counter()
    while seen:
        (question, part, outcome, clicked, asked), times = seen.popitem()
        unknown = outcome == "unknown" or (outcome == "named" and has_counts)
        events[Event(question, days[part] if part else None, outcome == "missed", clicked, asked, unknown)] += times
    notes = [*records.notes, *(f"skipped: {pluralize(n, 'entry')} with {why}" for why, n in skipped.items())]
    if len(kinds) > 1:
        notes.append(f"each of these events counts as a question asked: {join_first(list(map(quoted, kinds)))}")
    fields = records.fields
    return Log(
        events,
        knows_misses=bool(fields & {"miss", "hits"}) or any(event.missed for event in events),
        knows_clicks="clicked" in fields or any(event.clicked for event in events),
        notes=notes,
    )


def _records(path: Path, vocabulary: Vocabulary, encoding: str | None, sheet: str | None) -> Records:
    if path.suffix.lower() not in (*JSON_SUFFIXES, ".log"):
        return records_of(read_table(path, vocabulary, encoding, sheet), vocabulary)
    text, name = read_text(path, encoding), display_path(path)

    def objects() -> Iterable[tuple[str, Any]]:
        for place, value in json_values(text, name):
            yield from json_entries(value, place) if isinstance(value, list) else [(place, value)]

    return records_of(from_objects(objects, name), vocabulary)


def _read(record: Record, field: str, reader: Callable[[Any], T], place: str) -> T | None:
    [value] = record.get(field, [None])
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


def _outcome(record: Record, kind: str, place: str) -> _Outcome:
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
