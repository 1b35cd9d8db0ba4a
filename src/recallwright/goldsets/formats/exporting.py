"""Writes a gold set in another format."""

from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import choose_from
from recallwright.core.wording import pluralize
from recallwright.files.delimited import write_delimited
from recallwright.files.reading import display_path
from recallwright.goldsets.file import read_gold_set
from recallwright.goldsets.formats.gold_table import table_of
from recallwright.goldsets.formats.trec import write_qrels

_FORMATS = ("csv", "tsv", "xlsx", "trec")


def export_gold_set(source: Path, target: Path, form: str, topics: Path) -> list[str]:
    """Returns the lines that say what was written, and what the format has no place for."""
    if form not in _FORMATS:
        raise RecallwrightError(
            f"{display_path(target)}: {form or 'no extension'} is not a format. {choose_from(form, _FORMATS)} "
            "Use it as the extension, or pass --format."
        )
    gold = read_gold_set(source)
    queries = pluralize(len(gold.queries), "query")
    if form == "trec":
        return [f"{display_path(target)} and {display_path(topics)}: {queries}.", *write_qrels(target, topics, gold)]
    if form == "xlsx":
        from recallwright.goldsets.formats.workbooks import write_sheet

        write_sheet(target, table_of(gold))
    else:
        write_delimited(target, table_of(gold), "," if form == "csv" else "\t")
    return [f"{display_path(target)}: {queries}" + (f", {len(gold.queue):,} queued." if gold.queue else ".")]
