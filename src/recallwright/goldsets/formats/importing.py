"""Recognises the format of a file of questions and labels, and reads it."""

from collections.abc import Sequence
from dataclasses import replace
from os.path import relpath
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldSet
from recallwright.core.wording import join_first, quoted
from recallwright.files.reading import display_path
from recallwright.goldsets.formats.choosing import choose_columns
from recallwright.goldsets.formats.columns import columns_of
from recallwright.goldsets.formats.gold_table import VOCABULARY, read_rows
from recallwright.goldsets.formats.grading import Reading
from recallwright.goldsets.formats.headers import Vocabulary
from recallwright.goldsets.formats.rows import Imported
from recallwright.goldsets.formats.tables import Table, read_table
from recallwright.goldsets.formats.trec import is_beir, is_qrels, read_beir, read_qrels

_SETTINGS = {info.alias for info in GoldSet.model_fields.values()} - {"queries", "queue"}


def read_import(
    path: Path,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    topics: Path | None = None,
    sheet: str | None = None,
    reading: Reading | None = None,
) -> Imported:
    reading = reading or Reading()
    if topics and not path.is_dir():
        imported = read_qrels(path, topics, reading.min_grade, encoding)
    elif is_beir(path):
        imported = read_beir(path, reading.min_grade, encoding)
    elif is_qrels(path) and path.is_file() and path.suffix.lower() not in (".json", ".jsonl", ".yaml", ".yml"):
        raise RecallwrightError(f"{display_path(path)} is TREC qrels, which hold no questions. Add --topics FILE.")
    else:
        vocabulary = VOCABULARY.with_columns(columns)
        imported = _read(read_table(path, vocabulary, encoding, sheet), vocabulary, reading, path.parent)
    if not imported.rows:
        raise RecallwrightError(
            f"{display_path(path)} holds no questions, only a header. Check that it is the right file."
        )
    return imported


def _read(table: Table, vocabulary: Vocabulary, reading: Reading, folder: Path) -> Imported:
    table = replace(table, rows=list(table.rows))
    imported = read_rows(table, (columns_of if table.is_exact else choose_columns)(table, vocabulary), reading)
    # Another tool's `source` is a remark on where the questions came from.
    known = _SETTINGS if table.is_exact else _SETTINGS - {"source"}
    imported.settings.update((key, table.around[key]) for key in table.around.keys() & known - {"formatVersion"})
    if table.is_exact and isinstance(source := table.around.get("source"), dict) and "path" in source:
        source["path"] = Path(relpath(folder / str(source["path"]), reading.folder or folder)).as_posix()
    if unread := [quoted(key) for key in table.around if key not in known]:
        imported.notes.append(f"not read: {join_first(unread)}")
    return imported
