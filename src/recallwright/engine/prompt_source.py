"""Reads the documents of `capture.prompts.source`, under the names that the gold sets use for them."""

from recallwright.askers.prompts.passages import Passages
from recallwright.audit.command import open_source
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import options_of
from recallwright.files.reading import display_path
from recallwright.gate.findings import Check, Finding
from recallwright.goldsets.file import read_or_start
from recallwright.goldsets.generate.naming import LabelStyle, patterns_for

_FIX = "Name the documents that the app searches."


def read_passages(config: Config) -> tuple[Passages, list[Finding]]:
    """Also warns of the files that were not read, whose passages cannot be seen."""
    assert config.settings.capture.prompts
    source = config.settings.capture.prompts.source
    place = f"capture.prompts.source: {display_path(source)}"
    if not source.exists() or (reader := open_source(config, source)) is None:
        raise RecallwrightError(f"{place} does not exist. {_FIX}")
    documents, names = list(reader), _labelled_names(config)
    style = LabelStyle(patterns_for(names, documents)[:1] or ("{id}",))
    for each in documents:
        if each.unread and style.names(each)[0] in names:
            raise RecallwrightError(f"{place}: {each.path or each.id} has a label, and was not read. {each.unread}")
    if not any(each.text.strip() for each in documents):
        raise RecallwrightError(" ".join([f"{place} has no document with text. {_FIX}", *reader.skipped_lines()]))
    passages = Passages(documents, lambda document: style.names(document)[0])
    if not any(each.unread for each in documents):
        return passages, []
    message = f"{place} has files that were not read, so they can never be hits"
    return passages, [Finding(level="warn", check=Check.SETUP, message=message, details=tuple(reader.skipped_lines()))]


def _labelled_names(config: Config) -> list[str]:
    queries = (query for path in config.settings.goldsets for query in read_or_start(path).queries)
    labels = (label for query in queries for label in (*query.must_retrieve, *query.must_not_retrieve))
    options = (option for label in labels for option in options_of(label))
    return [name for each in options if (name := each if isinstance(each, str) else each.document)]
