"""`recallwright gold import` and `gold export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recallwright.cli.gold.check import say, warn_if_unlisted
from recallwright.cli.options import DEFAULT_CONFIG, DEFAULT_OUT
from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import display_path

if TYPE_CHECKING:
    from recallwright.config.loading import Config

Columns = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=HEADER", help="Read the column HEADER, or HEADER.KEY, as FIELD.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding, such as cp1252, if it is not UTF-8.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Which sheet of a workbook to read.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report what would change, and write nothing.")]


def import_(
    file: Annotated[Path, typer.Argument(help="A table, Parquet, JSON, YAML, TREC qrels or a BEIR folder.")],
    to: Annotated[
        Path | None,
        typer.Option(metavar="GOLD", help="The gold set to create or to merge into.", show_default="the config's"),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Remove the queries that the file lacks.")] = False,
    columns: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    topics: Annotated[Path | None, typer.Option(metavar="FILE", help="The questions for TREC qrels.")] = None,
    min_grade: Annotated[int, typer.Option(min=1, metavar="N", help="Lower grades become shouldRetrieve.")] = 1,
    commas: Annotated[
        bool | None, typer.Option("--commas-separate/--commas-in-ids", help="Whether commas separate a cell's ids.")
    ] = None,
    trust: Annotated[bool, typer.Option("--trust-names", help="Take every name as it stands.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Add a file's questions and labels to a gold set. Rows without labels are queued for labelling."""
    from recallwright.goldsets.file import gold_lock, read_or_start, write_gold_set
    from recallwright.goldsets.formats.grading import Reading
    from recallwright.goldsets.formats.importing import read_import
    from recallwright.goldsets.formats.merge import merge
    from recallwright.goldsets.plausible import implausible, names_in, with_new_names
    from recallwright.goldsets.printing import finding_lines
    from recallwright.runs.names import known_names

    config = _config_here()
    listed = config.settings.goldsets if config else ()
    to = _target(file, to, listed)
    known, notes = known_names(config, DEFAULT_OUT)
    with gold_lock(to):
        before = read_or_start(to)
        familiar = {*(known.names if known else ()), *(name for query in before.queries for name in names_in(query))}
        reading = Reading(commas, min_grade, folder=to.parent, is_trusted=lambda name: trust or name in familiar)
        imported = read_import(
            file, columns=columns or (), encoding=encoding, topics=topics, sheet=sheet, reading=reading
        )
        if before.source:
            # A spreadsheet may be older than the set's own `source`.
            imported.settings.pop("source", None)
        after, (summary, *details) = merge(before, imported, replace)
        doubts = list(implausible(with_new_names(before, after), known, fresh=True))
        if not trust and (misread := [each for each in doubts if each.blocks]):
            how = (
                f"{display_path(file)} seems misread, so nothing was imported. Choose the column of labels with "
                "--columns mustRetrieve=HEADER or passage=HEADER. If the names are right, pass --trust-names."
            )
            raise RecallwrightError(
                "\n".join([how, *(f"  {note}" for note in imported.notes), *finding_lines(misread)])
            )
        if after != before and not dry_run:
            write_gold_set(to, after)
    say(f"{display_path(to)}{' (dry run)' if dry_run else ''}: {summary}", *details)
    if remarks := [*notes, *finding_lines([each for each in doubts if not each.blocks])]:
        say(*(map(config.secrets.mask, remarks) if config else remarks))
    warn_if_unlisted(to, listed)


def _target(file: Path, to: Path | None, listed: Sequence[Path]) -> Path:
    if to is None and len(listed) != 1:
        raise RecallwrightError(f"no {DEFAULT_CONFIG} here names exactly one gold set. Name it with --to GOLD.")
    to = to or listed[0]
    if to.resolve() == file.resolve():
        raise RecallwrightError(f"{display_path(file)} would be overwritten by its own import. Give --to another file.")
    if to.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise RecallwrightError(
            f"--to {display_path(to)}: a gold set is JSON. For a spreadsheet, use `recallwright gold export`."
        )
    return to


def _config_here() -> "Config | None":
    """Returns the config, or None where none loads: an import does not need one."""
    from recallwright.config.loading import load_config

    try:
        return load_config(DEFAULT_CONFIG)
    except RecallwrightError:
        return None


def export(
    source: Annotated[Path, typer.Argument(metavar="GOLD", help="A gold set, or a run (its folder or its run.json).")],
    to: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="csv, tsv, xlsx or trec.", show_default="the file's extension"),
    ] = None,
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where TREC's questions go.", show_default="beside the qrels")
    ] = None,
) -> None:
    """Write a gold set as a spreadsheet or as TREC qrels, or a run as a TREC run."""
    from recallwright.runs import export as exporting

    summary, *notes = exporting.export(source, to, form, topics)
    say(summary, *(f"  {note}" for note in notes))
