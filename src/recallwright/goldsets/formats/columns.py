"""Gives each field its columns of a table. A path, such as `inputs.question`, makes a column of what it leads to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import choose_from
from recallwright.core.wording import join_first, quoted
from recallwright.goldsets.formats.headers import IGNORE, WRAPPERS, Vocabulary, fold, stem, steps_of
from recallwright.goldsets.formats.printed import listed, unpacked
from recallwright.goldsets.formats.tables import Table


@dataclass(eq=False)
class Column:
    header: str
    field: str | None
    is_settled: bool
    """The field was chosen for this column, by the user or by its values, and not merely from its header."""
    at: int
    steps: Sequence[str] = ()
    convert: Callable[[Any], Any] | None = None

    def cell(self, row: Sequence[Any]) -> Any:
        value = _reach(row[self.at], self.steps)
        return self.convert(value) if self.convert and value else value


def columns_of(table: Table, vocabulary: Vocabulary, paths: Iterable[str] = ()) -> list[Column]:
    """Makes a column of each header, and of each path that leads into one."""
    chosen = set(map(fold, vocabulary.chosen))

    def column(header: str, at: int, steps: Sequence[str] = ()) -> Column:
        return Column(header, vocabulary.field_of(header), bool(chosen & {fold(header), stem(header)}), at, steps)

    columns = [column(header, at) for at, header in enumerate(table.headers) if header]
    starts = {fold(each.header): each.at for each in columns}
    for path in {fold(path): path for path in (*paths, *vocabulary.chosen) if fold(path) not in starts}.values():
        steps = steps_of(path)
        cuts = [cut for cut in range(1, len(steps)) if fold("".join(steps[:cut])) in starts]
        columns += [column(path, starts[fold("".join(steps[:cut]))], steps[cut:]) for cut in cuts[:1]]
        if not cuts and path in vocabulary.chosen:
            raise RecallwrightError(f"{table.name} has no column {quoted(path)}. {choose_from(path, table.headers)}")
    return columns


def lay_out(table: Table, columns: Sequence[Column], vocabulary: Vocabulary) -> dict[str, list[Column]]:
    """Returns the columns of each field, and adds to the table's notes what is and is not read."""
    found: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column.field and column.field != IGNORE:
            found[column.field].append(column)
    if "query" not in found:
        raise RecallwrightError(
            f"{table.name} has no column of questions: it has {_listing(columns) or 'nothing'}. "
            "Give it a header with one named query, or say which it is with --columns query=HEADER."
        )
    layout = {name: _best(name, each, name in vocabulary.lists, table.name) for name, each in found.items()}
    used = {column.at for each in layout.values() for column in each}
    unread = [column for column in columns if not (column.at in used or column.steps or column.field == IGNORE)]
    # promptfoo keeps the question inside `vars`. Beside a column of questions, they are the query's own.
    if "vars" in vocabulary.synonyms.keys() - layout and (own := [each for each in unread if each.header == "vars"]):
        layout["vars"] = [unread.pop(unread.index(own[0]))]
    _account_for(table, layout, unread, vocabulary)
    return layout


def _account_for(table: Table, layout: dict[str, list[Column]], unread: list[Column], vocabulary: Vocabulary) -> None:
    """Notes what is and is not read, and refuses a header that is probably a misspelt list of labels."""
    lists = {fold(name): name for name in vocabulary.lists if len(name) > 8}
    for header in (column.header for column in unread):
        if (close := get_close_matches(fold(header), lists, n=1, cutoff=0.85)) and lists[close[0]] not in layout:
            raise RecallwrightError(
                f"{table.name}: {quoted(header)} is not a field. Did you mean {lists[close[0]]}? "
                "Rename it, or leave it out with --columns ignore=HEADER."
            )
    read = [(column.header, name) for name, each in layout.items() for column in each]
    if renamed := [f"{quoted(header)} as {name}" for header, name in read if fold(header) != fold(name)]:
        table.notes.append(f"read {join_first(renamed, 20)}")
    if unread:
        table.notes.append(f"not read (map them with --columns FIELD=HEADER): {_listing(unread)}")


def _best(name: str, columns: list[Column], is_list: bool, place: str) -> list[Column]:
    merits = [(c.is_settled, stem(c.header) == fold(name), stem(c.header) not in WRAPPERS.split()) for c in columns]
    best = [column for column, merit in zip(columns, merits, strict=True) if merit == max(merits)]
    is_numbered = is_list and len({stem(column.header) for column in best}) == 1
    if len(best) == 1 or is_numbered or (best[0].is_settled and (is_list or name == "grade")):
        return best
    raise RecallwrightError(
        f"{place}: {' and '.join(quoted(column.header) for column in best)} could each be {name}. "
        f"Rename one, or choose with --columns {name}=HEADER."
    )


def _listing(columns: Sequence[Column]) -> str:
    return join_first([quoted(column.header) for column in columns], 20)


def _reach(value: Any, steps: Sequence[str]) -> Any:
    """Follows the steps. A key that meets a list is looked up in each of its items, and a number picks one."""
    if not steps:
        return value
    value, step = unpacked(value), steps[0]
    if isinstance(value, dict):
        return _reach(next((inner for key, inner in value.items() if fold(str(key)) == fold(step)), None), steps[1:])
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return _reach(value[int(step)], steps[1:]) if int(step) < len(value) else None
    reached = (_reach(item, steps) for item in value if not isinstance(item, list))
    return [each for item in reached for each in listed(item) if each is not None]
