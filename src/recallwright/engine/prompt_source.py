"""Reads the documents of `capture.prompts.source`, under the names that the gold sets use for them."""

from recallwright.askers.prompts.passages import Passages
from recallwright.audit.command import open_source
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import options_of
from recallwright.files.reading import display_path
from recallwright.goldsets.file import read_or_start
from recallwright.goldsets.generate.naming import LabelStyle, patterns_for

_FIX = "Name the documents that the app searches."


def read_passages(config: Config) -> Passages:
    """Refuses a file that cannot be read, since its passages would take no rank, and could leak unseen."""
    assert config.settings.capture.prompts
    source = config.settings.capture.prompts.source
    place = f"capture.prompts.source: {display_path(source)}"
    if not source.exists() or (reader := open_source(config, source)) is None:
        raise RecallwrightError(f"{place} does not exist. {_FIX}")
    documents = list(reader)
    if any(each.unread for each in documents):
        fix = "Mend them, or list those that the app does not search in audit.source.exclude."
        raise RecallwrightError(" ".join([f"{place} has files that cannot be read. {fix}", *reader.skipped_lines()]))
    if not any(each.text.strip() for each in documents):
        raise RecallwrightError(" ".join([f"{place} has no document with text. {_FIX}", *reader.skipped_lines()]))
    style = LabelStyle(patterns_for(_labelled_names(config), documents)[:1] or ("{id}",))
    return Passages(documents, lambda document: style.names(document)[0])


def _labelled_names(config: Config) -> list[str]:
    queries = (query for path in config.settings.goldsets for query in read_or_start(path).queries)
    labels = (label for query in queries for label in (*query.must_retrieve, *query.must_not_retrieve))
    options = (option for label in labels for option in options_of(label))
    return [name for each in options if (name := each if isinstance(each, str) else each.document)]
