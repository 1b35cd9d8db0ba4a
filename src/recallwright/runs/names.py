"""Finds out which names documents have, from whatever a suite has at hand."""

from pathlib import Path

from recallwright.audit.command import open_source
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import canonical
from recallwright.core.names import TEXT_ID
from recallwright.files.reading import display_path
from recallwright.goldsets.plausible import KnownNames
from recallwright.runs.file import read_run, run_file


def known_names(config: Config | None, results: Path) -> tuple[KnownNames | None, list[str]]:
    """Returns the names in `audit.source` and in the last run, and a note on each of the two that cannot be read."""
    if config is None:
        return None, []
    in_source: set[str] = set()
    in_run: set[str] = set()
    notes = []
    try:
        mapped = config.settings.capture.map_ids
        names = (name for document in open_source(config) or () for name in (document.id, document.path) if name)
        in_source = {canonical(mapped.get(name, name)) for name in names}
    except RecallwrightError as error:
        notes.append(f"The names were not compared with audit.source: {error}")
    try:
        queries = read_run(results).queries if run_file(results).is_file() else ()
        hits = [hit for result in queries for hit in result.hits]
        texts = (hit.text for hit in hits if hit.text and hit.id.startswith(TEXT_ID))
        in_run = {*map(canonical, (*texts, *(hit.id for hit in hits), *(hit.source for hit in hits)))}
    except RecallwrightError as error:
        notes.append(f"The names were not compared with the last run: {error}")
    if in_source:
        return KnownNames("audit.source", in_source | in_run), notes
    return KnownNames(f"the run in {display_path(results)}", in_run, complete=False) if in_run else None, notes
