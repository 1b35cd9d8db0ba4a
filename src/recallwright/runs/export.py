"""`gold export`: writes a run as a TREC run, and hands a gold set to its own writers."""

from collections.abc import Sequence
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import pluralize
from recallwright.files.reading import display_path, read_json
from recallwright.goldsets.formats.exporting import export_gold_set
from recallwright.goldsets.formats.trec import is_qrels, write_trec_run
from recallwright.runs.file import read_run, run_file


def export(source: Path, target: Path, form: str | None = None, topics: Path | None = None) -> list[str]:
    """Returns the lines that say what was written, and what the format has no place for."""
    topics = topics or target.with_name(f"{target.stem}.topics.tsv")
    _refuse_overlap([run_file(source), target, topics])
    form = (form or ("trec" if is_qrels(target) else target.suffix[1:])).lower().replace("qrels", "trec")
    if not _is_run(source):
        return export_gold_set(source, target, form, topics)
    if form in ("csv", "xlsx"):
        raise RecallwrightError(f"{display_path(source)} is a run, which exports only as TREC. Use --to run.trec")
    run = read_run(source)
    return [
        f"{display_path(target)}: a TREC run of {pluralize(len(run.queries), 'query')}.",
        *write_trec_run(target, run),
    ]


def _is_run(path: Path) -> bool:
    return path.is_dir() or (isinstance(data := read_json(path, 4096), dict) and "verdict" in data)


def _refuse_overlap(paths: Sequence[Path]) -> None:
    resolved = [path.resolve() for path in paths]
    for path, whole in zip(paths, resolved, strict=True):
        if resolved.count(whole) > 1:
            raise RecallwrightError(f"{display_path(path)} would be overwritten by the export. Write to another file.")
