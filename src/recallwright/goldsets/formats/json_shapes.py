"""Finds the entries in a JSON or YAML document, whichever way it arranges them."""

from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import FORMAT_VERSION
from recallwright.core.validation import check_format_version
from recallwright.core.wording import join_first, quoted
from recallwright.files.text import json_entries
from recallwright.goldsets.formats.headers import Vocabulary

Entries = list[tuple[str, Any]]
Found = tuple[Entries, dict[str, Any]]
"""Holds the entries, each with its place, and the keys around them."""
_DEEPEST_GROUP = 3


def entries_in(data: Any, vocabulary: Vocabulary, name: str) -> Found:
    check_format_version(data, FORMAT_VERSION, name)
    if isinstance(data, list):
        return json_entries(data, name), {}
    # An object with a question of its own is one entry.
    if isinstance(data, dict) and not vocabulary.score([key for key in data if isinstance(data[key], str)]):
        for shape in (_split, _listed, _by_column, _keyed):
            if found := shape(data, vocabulary, name):
                return found
    return [(name, data)], {}


def _is_entry(value: Any, vocabulary: Vocabulary) -> bool:
    """Says whether the value has a question. One with a list of `queries` is a group."""
    return isinstance(value, dict) and vocabulary.score(list(value)) > 0 and not isinstance(value.get("queries"), list)


def _without(data: dict[str, Any], keys: Any) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in keys}


def _listed(data: dict[str, Any], vocabulary: Vocabulary, name: str) -> Found | None:
    """Reads `{"queries": [{...}]}`, and lists within lists such as RRE's, where a group's labels go to its queries."""

    def below(items: Any, place: str, labels: dict[str, Any], depth: int) -> Entries:
        entries = json_entries(items, place) if isinstance(items, list) else []
        if any(_is_entry(each, vocabulary) for _, each in entries):
            return [(where, labels | each if isinstance(each, dict) else each) for where, each in entries]
        found = []
        for where, group in (entry for entry in entries if isinstance(entry[1], dict) and depth < _DEEPEST_GROUP):
            own = labels | {key: value for key, value in group.items() if vocabulary.field_of(key) == "mustRetrieve"}
            found += [each for key, value in group.items() for each in below(value, f"{where}, {key}", own, depth + 1)]
        return found

    lists = {key: found for key in data if key != "meta" and (found := below(data[key], f"{name}, {key}", {}, 0))}
    if len(lists.keys() - {"queue"}) > 1:
        raise RecallwrightError(f"{name} has questions under {join_first(list(map(quoted, lists)))}. Keep one list.")
    queries = data.get("queries")
    if isinstance(queries, list) and (lists or not any(isinstance(each, str) for each in queries)):
        lists = {"queries": json_entries(queries, f"{name}, queries")} | lists
    return ([entry for found in lists.values() for entry in found], _without(data, lists)) if lists else None


def _split(data: dict[str, Any], _: Vocabulary, name: str) -> Found | None:
    """Reads `{"columns": [...], "data": [[...]]}`, as pandas and MLflow write a table."""
    columns, rows = data.get("columns"), data.get("data")
    if not (isinstance(columns, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        return None
    entries = json_entries(rows, name)
    if uneven := [place for place, row in entries if len(row) != len(columns)]:
        raise RecallwrightError(f"{uneven[0]} does not have one value for each column. Correct it.")
    return [(place, dict(zip(map(str, columns), row, strict=True))) for place, row in entries], {}


def _by_column(data: dict[str, Any], vocabulary: Vocabulary, name: str) -> Found | None:
    """Reads `{"question": [...], "docs": [...]}`, and the same with `{key: value}` for each column."""
    columns = {
        key: dict(enumerate(value)) if isinstance(value, list) else value
        for key, value in data.items()
        if isinstance(value, list) or (isinstance(value, dict) and not _is_entry(value, vocabulary))
    }
    asked = next((key for key in columns if vocabulary.field_of(key) == "query"), None)
    if asked is None:
        return None
    keys = columns[asked].keys()
    columns = {key: column for key, column in columns.items() if column.keys() & keys}
    for key, column in columns.items():
        if isinstance(data[key], list) and len(column) != len(keys):
            raise RecallwrightError(
                f"{name}: {quoted(key)} has {len(column):,} values and {quoted(asked)} has {len(keys):,}. "
                "Give each question one value, or remove the list."
            )
    # pandas numbers its rows, and such numbers name no query.
    has_ids = "id" not in map(vocabulary.field_of, columns) and not all(str(key).isdecimal() for key in keys)
    rows = [
        ({"id": key} if has_ids else {}) | {field: column.get(key) for field, column in columns.items()} for key in keys
    ]
    return json_entries(rows, name), _without(data, columns)


def _keyed(data: dict[str, Any], vocabulary: Vocabulary, name: str) -> Found | None:
    """Reads `{id: {...}}`."""
    named = {
        key: value
        for key, value in data.items()
        if isinstance(value, dict) and (key != "meta" or _is_entry(value, vocabulary))
    }
    entries = [
        (f"{name}, {quoted(key)}", value if "id" in map(vocabulary.field_of, value) else {"id": key, **value})
        for key, value in named.items()
    ]
    return (entries, _without(data, named)) if named else None
