"""Recognises the format of a file of questions and labels, and reads it."""

from collections.abc import Sequence
from dataclasses import replace
from os.path import relpath
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import FORMAT_VERSION, GoldSet
from recallwright.core.validation import check_format_version
from recallwright.core.wording import join_first
from recallwright.files.reading import display_path
from recallwright.files.text import JSON_SUFFIXES, json_values, read_text
from recallwright.goldsets.formats.choosing import records_in
from recallwright.goldsets.formats.columns import Vocabulary, fold
from recallwright.goldsets.formats.gold_table import VOCABULARY, read_records
from recallwright.goldsets.formats.grading import Reading
from recallwright.goldsets.formats.json_shapes import entries_in
from recallwright.goldsets.formats.names import with_names_mended
from recallwright.goldsets.formats.rows import ALIASES, Imported, quoted
from recallwright.goldsets.formats.squad import is_squad, read_squad
from recallwright.goldsets.formats.tables import Table, from_objects, read_table, records_of
from recallwright.goldsets.formats.trec import read_beir, read_qrels
from recallwright.goldsets.formats.yaml_file import YAML_SUFFIXES, parse_yaml

_SETTINGS = {info.alias for info in GoldSet.model_fields.values()} - {"queries", "queue", "formatVersion"}


def read_import(
    path: Path,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    topics: Path | None = None,
    sheet: str | None = None,
    reading: Reading | None = None,
) -> Imported:
    vocabulary, reading = VOCABULARY.with_columns(columns), reading or Reading()
    beir_topics = path.absolute().parent.parent / "queries.jsonl"
    if path.is_dir():
        imported = read_beir(path, reading, encoding)
    elif topics:
        imported = read_qrels(path, topics, reading, encoding)
    elif path.absolute().parent.name == "qrels" and beir_topics.is_file():
        imported = read_qrels(path, beir_topics, reading, encoding, only_judged=True)
    elif path.suffix.lower() in (*JSON_SUFFIXES, *YAML_SUFFIXES):
        imported = _read_json(path, vocabulary, reading, encoding)
    elif is_qrels(path) and path.is_file():
        raise RecallwrightError(f"{display_path(path)} is TREC qrels, which hold no questions. Add --topics FILE.")
    else:
        imported = _read_rows(read_table(path, vocabulary, encoding, sheet), vocabulary, reading)
    if not imported.rows:
        raise RecallwrightError(
            f"{display_path(path)} holds no questions, only a header. Check that it is the right file."
        )
    return imported


def is_qrels(path: Path) -> bool:
    return "qrels" in path.name.lower() and path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".parquet")


def _read_rows(table: Table, vocabulary: Vocabulary, reading: Reading) -> Imported:
    imported = read_records(records_in(table, vocabulary), reading, table.typed)
    return with_names_mended(imported, reading.is_trusted, is_ours="mustretrieve" in map(fold, table.headers))


def _read_json(path: Path, vocabulary: Vocabulary, reading: Reading, encoding: str | None) -> Imported:
    name, text = display_path(path), read_text(path, encoding)
    is_yaml = path.suffix.lower() in YAML_SUFFIXES
    values = [(name, parse_yaml(text, name))] if is_yaml else list(json_values(text, name))
    data = values[0][1] if len(values) == 1 else None
    if is_squad(data):
        return read_squad(data, name)
    check_format_version(data, FORMAT_VERSION, name)
    entries, around = entries_in(data, vocabulary, name) if len(values) == 1 else (values, {})
    table = from_objects(lambda: entries, name)
    if "formatVersion" in around:
        imported = read_records(records_of(table, vocabulary), replace(reading, unwrap=False), typed=True)
        # A gold set has a place for every field, also for those that none of its queries uses.
        imported = replace(imported, fields=frozenset(ALIASES))
    else:
        imported = _read_rows(table, vocabulary, reading)
    # Another tool's `source` is a remark on where the questions came from.
    known = _SETTINGS if "formatVersion" in around else _SETTINGS - {"source"}
    if "source" in known and isinstance(source := around.get("source"), dict) and "path" in source:
        source["path"] = Path(relpath(path.parent / str(source["path"]), reading.folder or path.parent)).as_posix()
    unread = [quoted(key) for key in around if key not in (*known, "formatVersion")]
    return replace(
        imported,
        settings={key: value for key, value in around.items() if key in known},
        notes=[*imported.notes, *([f"not read: {join_first(unread)}"] if unread else [])],
    )
