"""Reads and writes gold set files."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import FORMAT_VERSION, GoldQuery, GoldSet
from recallwright.core.validation import check_format_version, validate
from recallwright.core.wording import join_first
from recallwright.files.json_layout import items_as_written, reviewable
from recallwright.files.reading import display_path, read_json
from recallwright.files.text import read_text
from recallwright.files.writing import write_text

_LOCK_SECONDS = 60


def read_gold_set(path: Path) -> GoldSet:
    """Reads the set as written: its queries have not inherited k and floor, and their digests are not checked."""
    data = read_json(path, if_absent="Create it with `recallwright gold label` or `recallwright gold import`.")
    check_format_version(data, FORMAT_VERSION, display_path(path))
    if isinstance(data, list) or (isinstance(data, dict) and data and not data.keys() & {"queries", "formatVersion"}):
        raise RecallwrightError(
            f'{display_path(path)} has no "queries" list. Convert it: '
            f"recallwright gold import {display_path(path)} --to GOLD"
        )
    return validate(GoldSet, data, display_path(path))


def read_or_start(path: Path) -> GoldSet:
    """Reads the set, or starts an empty one if it does not exist."""
    return read_gold_set(path) if path.exists() else GoldSet(queries=())


def write_gold_set(path: Path, gold: GoldSet, keep_layout: bool = False) -> None:
    """With `keep_layout`, a query that the file already has keeps its text, however it was typed."""
    stamped = gold.model_copy(update={"format_version": FORMAT_VERSION})
    data = stamped.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if keep_layout:
        old = zip(read_gold_set(path).queries, items_as_written(read_text(path), "queries"), strict=True)
        written = {query.id: (query, text) for query, text in old}
        for at, query in enumerate(gold.queries):
            if query.id in written and written[query.id][0] == query:
                data["queries"][at] = written[query.id][1]
    write_text(path, reviewable(data))


@contextmanager
def gold_lock(path: Path) -> Iterator[None]:
    """Locks a gold set from reading until writing, so that two tools never overwrite each other."""
    from filelock import FileLock, Timeout
    from platformdirs import user_cache_path

    folder = user_cache_path("recallwright") / "locks"
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]
            held.enter_context(FileLock(folder / f"{name}.lock", timeout=_LOCK_SECONDS, is_singleton=True))
        except Timeout:
            raise RecallwrightError(
                f"{display_path(path)} is being changed by another Recallwright command. "
                "Try again when that has finished."
            ) from None
        except OSError as error:
            raise RecallwrightError(
                f"{display_path(path)} cannot be locked in {folder}: {error.strerror}. "
                "Make that folder writable, or point XDG_CACHE_HOME at one that is."
            ) from None
        yield


def load_queries(paths: Iterable[Path]) -> list[GoldQuery]:
    """Returns the queries of these sets, each with its own k and floor."""
    return [gold.resolve(query) for gold in load_sets(paths).values() for query in gold.queries]


def load_sets(paths: Iterable[Path]) -> dict[Path, GoldSet]:
    """Reads the sets, and refuses those that a run could not trust. Until any has a query, `init`'s stands in."""
    home: dict[str, Path] = {}
    sets = [(path, read_gold_set(path)) for path in paths]
    if all(gold.placeholders for _, gold in sets):
        sets = [(path, gold.model_copy(update={"queries": gold.placeholders})) for path, gold in sets]
    for path, gold in sets:
        if not (gold.queries or gold.placeholders):
            raise RecallwrightError(
                f"{display_path(path)} has no queries, so nothing could be proven. "
                "Add some with `recallwright gold label`."
            )
        resolved = [gold.resolve(query) for query in gold.queries]
        if edited := [query.id for query in resolved if query.frozen not in (None, query.digest())]:
            raise RecallwrightError(
                f"{display_path(path)}: {join_first(edited)} changed after being frozen. "
                "Undo the edit or, if it is intended, run `recallwright gold freeze`."
            )
        for query in resolved:
            if query.id in home:
                raise RecallwrightError(
                    f"{display_path(path)}: the query id {query.id} is also in {display_path(home[query.id])}. "
                    "Rename one of them."
                )
            home[query.id] = path
    return dict(sets)
