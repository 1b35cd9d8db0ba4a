"""Reads the documents of `capture.prompts.source`, under the names that the gold sets use for them."""

from recallwright.askers.prompts.passages import Passages
from recallwright.audit.command import open_source
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import options_of
from recallwright.files.reading import display_path
from recallwright.goldsets.file import read_or_start
from recallwright.goldsets.generate.naming import _name, patterns_for


def read_passages(config: Config) -> Passages:
    assert config.settings.capture.prompts
    source = config.settings.capture.prompts.source
    place = f"capture.prompts.source: {display_path(source)}"
    if not source.exists():
        raise RecallwrightError(f"{place} does not exist. Name the documents that the app searches.")
    documents = list(open_source(config, source) or ())
    if not any(each.text.strip() for each in documents):
        raise RecallwrightError(f"{place} has no document with text. Name the documents that the app searches.")
    queries = (query for path in config.settings.goldsets for query in read_or_start(path).queries)
    labels = (label for query in queries for label in (*query.must_retrieve, *query.must_not_retrieve))
    options = (option for label in labels for option in options_of(label))
    names = [name for each in options if (name := each if isinstance(each, str) else each.document)]
    pattern = next(iter(patterns_for(names, documents)), "{id}")
    return Passages(documents, lambda document: _name(pattern, document))
