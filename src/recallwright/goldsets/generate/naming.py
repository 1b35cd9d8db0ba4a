"""Works out what the app calls a document, so that the labels match its hits."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, Self

from recallwright.config.loading import Config
from recallwright.core.documents import SourceDocument
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, LabelForm
from recallwright.core.labels import AnyOf, Label, Target, fields_needed, options_of
from recallwright.goldsets.generate.prose import title_and_blocks

LabelParts = Literal["both", "quote", "document"]

_PARTS: dict[str, Callable[[SourceDocument], str]] = {
    "{id}": lambda document: document.id,
    "{path}": lambda document: document.path or document.id,
    "{file}": lambda document: PurePosixPath(document.path or document.id).name,
    "{stem}": lambda document: PurePosixPath(document.path or document.id).stem,
    "{title}": lambda document: title_and_blocks(document)[0],
}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True)
class LabelStyle:
    patterns: tuple[str, ...]
    """How the app may name a document, such as `docs/{path}`. With none, a label is its quote alone."""
    holds: LabelForm = "both"
    """A `name` is for hits that have no document field, so that it can only be compared with their ids."""

    def names(self, document: SourceDocument) -> list[str]:
        return list(dict.fromkeys(_name(pattern, document) for pattern in self.patterns))

    def label(self, document: SourceDocument, quote: str) -> Label:
        quoted = {"quote": quote} if self.holds in ("both", "quote") else {}
        names = self.names(document)
        options = tuple(name if self.holds == "name" else Target(document=name, **quoted) for name in names)
        return AnyOf(any_of=options) if len(options) > 1 else options[0] if options else Target(quote=quote)


@dataclass(frozen=True)
class HitFields:
    """Says what the app's hits are known, or else assumed, to have."""

    document: bool
    text: bool

    @classmethod
    def of(cls, config: Config | None, queries: Sequence[GoldQuery]) -> Self:
        """Goes by the config and by `init`'s label, which is a real hit. Without a config, goes by earlier drafts."""
        first = [label for query in queries if query.is_placeholder for label in query.must_retrieve]
        if config:
            capture, is_named = config.settings.capture, not any(isinstance(label, str) for label in first)
            return cls(is_named and capture.document is not None, capture.text is not None)
        drafted = [label for query in queries if query.generated for label in query.must_retrieve]
        has_document = not any(isinstance(label, str) for label in first + drafted)
        return cls(has_document, not drafted or any("text" in fields_needed(label) for label in drafted))


def choose_style(
    queries: Sequence[GoldQuery],
    documents: Iterable[SourceDocument],
    fields: HitFields,
    pattern: str | None = None,
    parts: LabelParts | None = None,
) -> tuple[LabelStyle, str]:
    """Chooses labels that the app can satisfy, going by the flags and the set's labels. Also says what it chose."""
    if parts == "quote" and pattern:
        raise RecallwrightError("--label quote leaves the document out, so --names has no use. Give one of them.")
    has_quote = fields.text if parts is None else parts != "document"
    if parts == "quote" or (has_quote and not (fields.document or pattern or parts)):
        why = "" if parts else ", since the hits name no document"
        return LabelStyle((), "quote"), f"Each label is a quote alone{why}."
    patterns = (_checked(pattern),) if pattern else patterns_for(_document_names(queries), documents)
    if not patterns and (alone := _without_a_pattern(queries, has_quote, is_chosen=bool(parts))):
        return LabelStyle((), "quote"), alone
    style = LabelStyle(patterns or ("{id}",), "both" if has_quote else "document" if fields.document else "name")
    return style, _explained(style, is_chosen=bool(parts), is_guess=not patterns)


def _without_a_pattern(queries: Sequence[GoldQuery], has_quote: bool, is_chosen: bool) -> str | None:
    """Says why the labels are quotes alone, or returns None if nothing speaks against naming documents by their ids."""
    names = _document_names(queries)
    if names and not has_quote:
        raise RecallwrightError(
            f"No label could match: the hits have names such as {names[0]}, which fit no document here, and no text "
            "to quote. Set capture.text, or say how the app names a document, as with --names 'docs/{path}'."
        )
    if is_chosen or not has_quote or not (names or any(query.generated for query in queries)):
        return None
    why = f"no document here goes by a name such as {names[0]}" if names else "the set's others are"
    return f"Each label is a quote alone, since {why}. To name documents, pass --names."


def _document_names(queries: Sequence[GoldQuery]) -> list[str]:
    options = [option for query in queries for label in query.must_retrieve for option in options_of(label)]
    return [name for each in options if (name := each if isinstance(each, str) else each.document)]


def _explained(style: LabelStyle, is_chosen: bool, is_guess: bool) -> str:
    has_quote = style.holds == "both"
    note = f"Each label names a document as {' or '.join(style.patterns)}" + ", with a quote" * has_quote + "."
    if not (has_quote or is_chosen):
        note += " Set capture.text for quote labels, which notice more faults."
    return note + " If the app names them otherwise, pass --names and --replace." * is_guess


def _checked(pattern: str) -> str:
    used = set(_PLACEHOLDER.findall(pattern))
    if not used or used - _PARTS.keys():
        raise RecallwrightError(f"--names {pattern} must use some of {', '.join(_PARTS)}, as in docs/{{path}}.")
    return pattern


def patterns_for(names: Sequence[str], documents: Iterable[SourceDocument]) -> tuple[str, ...]:
    """Returns the patterns that explain the most of these names. Several may: a.md is both a path and a file's name."""
    if not names:
        return ()
    by_last_step: dict[str, list[str]] = {}
    for name in names:
        by_last_step.setdefault(_last_step(name), []).append(name)
    best = _best(by_last_step, documents, list(_PARTS)[:-1]) or _best(by_last_step, documents, ["{title}"])
    distinct: list[str] = []
    for pattern in best:
        if all(any(_name(pattern, each) != _name(other, each) for each in documents) for other in distinct):
            distinct.append(pattern)
    return tuple(distinct)


def _best(names: dict[str, list[str]], documents: Iterable[SourceDocument], parts: list[str]) -> tuple[str, ...]:
    prefixes: dict[str, set[tuple[str, str]]] = {}
    for document in documents:
        for part in parts:
            value = _PARTS[part](document)
            for name in names.get(_last_step(value), ()):
                if value and name.endswith(value):
                    prefixes.setdefault(name, set()).add((name.removesuffix(value), part))
    votes: Counter[str] = Counter()
    for found in prefixes.values():
        # docs/billing/a.md is "docs/" and a path, rather than "docs/billing/" and a file's name.
        shortest = min(len(prefix) for prefix, _ in found)
        votes.update(prefix + part for prefix, part in found if len(prefix) == shortest)
    most = max(votes.values(), default=0)
    best = sorted(pattern for pattern, count in votes.items() if count == most)
    # After a folder or a site, the rest of a name is a whole path.
    whole = [pattern for pattern in best if pattern.endswith(("/{id}", "/{path}"))]
    return tuple(whole or best)


def _last_step(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _name(pattern: str, document: SourceDocument) -> str:
    return _PLACEHOLDER.sub(lambda part: _PARTS.get(part[0], lambda _: part[0])(document), pattern) or document.id
