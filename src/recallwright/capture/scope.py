"""Tells whether a hit is one that a persona may see, and keeps a record of those that are not."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recallwright.capture.paths import passes
from recallwright.config.settings import Settings
from recallwright.core.globs import glob_matcher

Leak = tuple[str, str]
"""A persona, and a document outside its scope."""
_records: list[list[Leak]] = []


@contextmanager
def recording_leaks() -> Iterator[list[Leak]]:
    """Lists every foreign hit that is read inside the block, also in turns that are never judged."""
    _records.append(record := list[Leak]())
    try:
        yield record
    finally:
        _records[:] = [each for each in _records if each is not record]


def is_foreign(settings: Settings, persona: str | None, item: Any, document: str) -> bool:
    """Says whether the hit, as the app sent it, is outside the persona's scope. If so, it is recorded as a leak."""
    if persona is None or is_inside(settings, persona, item, document):
        return False
    for record in _records:
        record.append((persona, document))
    return True


def is_inside(settings: Settings, persona: str, item: Any, document: str) -> bool:
    if persona not in settings.personas or (scope := settings.personas[persona].scope) is None:
        return True
    # Brackets and question marks occur in file names and URLs.
    globs = (name.replace("[", "[[]").replace("?", "[?]") for name in scope.documents)
    return glob_matcher(globs)(document) or bool(scope.rule and passes(scope.rule, item))
