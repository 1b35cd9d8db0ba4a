"""The forms of a label, and where among some hits a label is found."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit, Unit, ranks_of
from recallwright.core.models import Id, Model, Text
from recallwright.core.names import TEXT_ID, text_id, without_credentials
from recallwright.core.passages import first_covering, first_leaking, letters_of
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.wording import shorten

_PASSAGE_SHOWN = 80
Name = Annotated[Id, AfterValidator(without_credentials)]


class Target(Model):
    """A hit with all of the given properties."""

    id: Name | None = None
    document: Name | None = None
    quote: Text | None = None
    """Text that the hits hold, even across neighbouring chunks. Survives re-chunking."""
    passage: Text | None = None
    """A longer text, such as a whole chunk, of which the hits cover at least half."""
    page: Annotated[int, Field(ge=0, strict=True)] | None = None
    """The page of the document, counted as the app counts."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.id or self.document or self.quote or self.passage):
            raise ValueError("a label needs an id, a document, a quote or a passage")
        if self.quote and self.passage:
            raise ValueError("a label has a quote or a passage, not both. Keep one")
        if self.passage and not letters_of(self.passage):
            raise ValueError("the passage has no words")
        if self.quote and not normalise(self.quote):
            raise ValueError("the quote has no visible text")
        return self

    @property
    def text(self) -> str | None:
        """Returns the quote or the passage. Only the text of hits can satisfy a label that has one."""
        return self.quote or self.passage

    @property
    def has_home(self) -> bool:
        return bool(self.id or self.document)


def _form(value: Any) -> str:
    if isinstance(value, AnyOf) or (isinstance(value, dict) and ("anyOf" in value or "any_of" in value)):
        return "<anyOf>"
    return _simple_form(value)


def _simple_form(value: Any) -> str:
    return "<target>" if isinstance(value, dict | Target) else "<name>"


SimpleLabel = Annotated[
    Annotated[Name, Tag("<name>")] | Annotated[Target, Tag("<target>")], Discriminator(_simple_form)
]


class AnyOf(Model):
    """Equivalent documents, which together count as one label."""

    any_of: tuple[SimpleLabel, ...] = Field(min_length=1)


Label = Annotated[
    Annotated[Name, Tag("<name>")] | Annotated[Target, Tag("<target>")] | Annotated[AnyOf, Tag("<anyOf>")],
    Discriminator(_form),
]


def options_of(label: Label) -> tuple[str | Target, ...]:
    return label.any_of if isinstance(label, AnyOf) else (label,)


def key_of(label: Label) -> str:
    """Gives a key that is equal for labels that demand the same.

    Frozen digests are built on it, so it never changes.
    """
    if isinstance(label, str):
        return label
    if isinstance(label, Target):
        parts = ["", label.id or "", label.document or "", normalise(label.quote or "")]
        if label.passage or label.page is not None:
            parts += [normalise(label.passage or ""), "" if label.page is None else str(label.page)]
        return "\x1f".join(parts)
    return "\x1e".join(["", *sorted(map(key_of, label.any_of))])


def describe(label: Label) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, Target):
        page = None if label.page is None else f"page {label.page}"
        passage = label.passage and f'passage "{shorten(label.passage, _PASSAGE_SHOWN)}"'
        return " ".join(filter(None, [label.document, label.id, page, label.quote and f'"{label.quote}"', passage]))
    return f"any of ({', '.join(map(describe, label.any_of))})"


def fields_needed(label: Label) -> set[str]:
    """Returns the optional hit fields without which this label cannot be checked."""
    targets = [option for option in options_of(label) if isinstance(option, Target)]
    return {field for each in targets for field in ("document", "text", "page") if getattr(each, field) is not None}


@lru_cache(maxsize=4_096)
def canonical(name: str) -> str:
    """Spells a name so that canonically equal Unicode is equal: macOS stores the ü of a file name as u and a mark."""
    return unicodedata.normalize("NFC", without_credentials(name))


def same_name(one: str, other: str | None) -> bool:
    """Says whether two names are of one thing. A hit that is named by its text's digest also goes by that text."""
    if other is None:
        return False
    if one.startswith(TEXT_ID) != other.startswith(TEXT_ID):
        return one == text_id(other) or other == text_id(one)
    return canonical(one) == canonical(other)


def names(option: str | Target, hit: Hit) -> bool:
    """Says whether the hit is one that the label speaks of, leaving its quote or passage aside."""
    if isinstance(option, str):
        return same_name(option, hit.id) or same_name(option, hit.document)
    return (
        (option.id is None or same_name(option.id, hit.id))
        and (option.document is None or same_name(option.document, hit.document))
        and option.page in (None, hit.page)
    )


def rank_of(
    label: Label, hits: Sequence[Hit], unit: Unit = "chunks", forbidden: bool = False, wanted: Iterable[Label] = ()
) -> int | None:
    """Returns the smallest k at which the top k hits satisfy the label.

    Of a `forbidden` passage one sentence is enough, unless the quote or passage of a `wanted` label holds it too.
    """
    for field in fields_needed(label):
        if hits and all(getattr(hit, field) is None for hit in hits):
            raise RecallwrightError(
                f"the label {describe(label)} needs each hit's {field}, which was not captured. "
                f"Set capture.{field}, or use a label that does without."
            )
    ranked = list(zip(ranks_of(hits, unit), hits, strict=True))
    if unit == "documents":
        ranked.sort(key=lambda pair: pair[0])
    public = [each.text for other in wanted for each in options_of(other) if isinstance(each, Target) and each.text]
    found = (_first_rank(option, ranked, forbidden, public) for option in options_of(label))
    return min((rank for rank in found if rank is not None), default=None)


def _first_rank(option: str | Target, ranked: list[tuple[int, Hit]], forbidden: bool, public: list[str]) -> int | None:
    named = ((rank, hit) for rank, hit in ranked if names(option, hit))
    if isinstance(option, Target) and option.quote:
        return _completing_quote(normalise(option.quote), named)
    if isinstance(option, Target) and option.passage:
        hits = list(named)
        if forbidden:
            at = first_leaking(option.passage, [hit.text or "" for _, hit in hits], public)
        else:
            chunks = [(hit.text or "", canonical(hit.source)) for _, hit in hits]
            at = first_covering(option.passage, chunks, option.has_home)
        return None if at is None else hits[at][0]
    return next((rank for rank, _ in named), None)


def _completing_quote(quote: str, ranked: Iterable[tuple[int, Hit]]) -> int | None:
    chunks: dict[str, list[str]] = defaultdict(list)
    for rank, hit in ranked:
        of_document = chunks[canonical(hit.source)]
        of_document.append(normalise(hit.text or ""))
        if holds_quote(quote, of_document):
            return rank
    return None


def speaks_of(label: Label, hit: Hit) -> bool:
    """Says whether this hit alone satisfies the label."""
    named = (option for option in options_of(label) if names(option, hit))
    checkable = (option for option in named if hit.text is not None or "text" not in fields_needed(option))
    return any(rank_of(option, [hit]) for option in checkable)
