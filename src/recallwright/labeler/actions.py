"""What the page can do to a query. An action changes only the labels that it names, so none is dropped unseen."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GENERATED, Quarantine, Vars
from recallwright.core.hits import Hit
from recallwright.core.labels import (
    AnyOf,
    Label,
    Target,
    describe,
    key_of,
    names,
    options_of,
    same_name,
    speaks_of,
)
from recallwright.core.models import Count, Id, Model, Share, Text
from recallwright.core.passages import letters_of
from recallwright.core.quotes import normalise
from recallwright.core.secrets import MASK
from recallwright.labeler.editable import EditableQuery, Grade, Graded

_LONGEST_PASSAGE = 20_000


def text_of(label: Label) -> str | None:
    """Returns the label's quote or passage."""
    return label.text if isinstance(label, Target) else None


class _OnHit(Model):
    hit: Hit
    quote: Text | None = None
    part: Literal["passage", "page"] | None = None
    """Narrows the label from the hit's document to the hit's text, or to its page."""

    @property
    def _is_narrow(self) -> bool:
        return bool(self.quote or self.part)

    def _label(self, beside: Sequence[Label] = ()) -> str | Target:
        """Makes the hit's label. Beside labels that ask for a part of its document, it is never the whole of that."""
        if MASK in f"{self.hit.source} {self.quote}":
            raise RecallwrightError("That label would hold a hidden secret, and never match. Select text without it.")
        where: dict[str, Any] = {"document": self.hit.document} if self.hit.document else {}
        if self.quote is None:
            parts = [each for label in beside for each in options_of(label) if _is_part_of_document(each, self.hit)]
            by_page = self.hit.page is not None and all(_is_page(each) for each in parts)
            if part := self.part or (parts and ("page" if by_page else "passage")):
                return self._page() if part == "page" else self._passage(where)
            return Target(**where) if where else self.hit.id
        label = Target(**where, quote=" ".join(self.quote.split())) if normalise(self.quote) else None
        if label is None or not speaks_of(label, self.hit):
            raise RecallwrightError("The hit does not hold that quote. Select whole words and numbers in one hit.")
        return label

    def _page(self) -> Target:
        if self.hit.page is None or not self.hit.document:
            raise RecallwrightError("This hit has no page of a document. Set capture.page and capture.document.")
        return Target(document=self.hit.document, page=self.hit.page)

    def _passage(self, where: dict[str, Any]) -> str | Target:
        text = " ".join((self.hit.text or "").replace(MASK, " ").split())[:_LONGEST_PASSAGE]
        if self.part and not letters_of(text):
            raise RecallwrightError("This hit has no text to label. Set capture.text, or mark the whole hit.")
        return Target(**where, passage=text) if letters_of(text) else self.hit.id

    def _checked(self, draft: EditableQuery, labels: list[Graded]) -> EditableQuery:
        about = [(grade, label) for grade, label in labels if _names_source(label, self.hit)]
        banned = any(grade == "mustNot" and _is_whole(label) for grade, label in about)
        if wanted := next((label for grade, label in about if banned and grade in ("must", "should")), None):
            raise RecallwrightError(
                f"{self.hit.source} cannot be both forbidden and asked for by the label {describe(wanted)}. "
                "Remove one of the two, or forbid only a quote."
            )
        return draft.with_labels(labels)


class Mark(_OnHit):
    """Grades a hit, or a quote from it. Without a grade, removes the labels that the hit satisfies."""

    type: Literal["mark"]
    grade: Grade | None = None

    def apply(self, draft: EditableQuery) -> EditableQuery:
        taken: list[Graded] = []
        kept: list[Graded] = []
        for grade, label in draft.labels:
            options = options_of(label)
            taken += [(grade, option) for option in options if self._replaces(grade, label, option)]
            rest = tuple(option for option in options if not self._replaces(grade, label, option))
            if rest:
                kept.append((grade, label if rest == options else _one_of(rest)))
        if self.grade is None:
            return draft.with_labels(kept)
        # A document with a wanted part is not irrelevant as a whole.
        beside = [label for _, label in kept] if self.grade == "notRelevant" else []
        new = [label for _, label in taken] if taken and not self._is_narrow else [self._label(beside)]
        if {(self.grade, key_of(label)) for label in new} == {(grade, key_of(label)) for grade, label in taken}:
            return draft
        labels = [*kept, *((self.grade, label) for label in {key_of(label): label for label in new}.values())]
        return self._checked(draft, labels).changed(no_answer=draft.no_answer and self.grade != "must")

    def _replaces(self, grade: Grade, label: Label, option: str | Target) -> bool:
        if not speaks_of(option, self.hit):
            return False
        # A quote narrows its document's label of the same grade, and leaves every other label alone.
        narrows = grade == self.grade and _is_whole(label)
        return not self._is_narrow or narrows or grade == "notRelevant" or key_of(option) == key_of(self._label())


class Equate(_OnHit):
    """Lets a hit, or a quote from it, satisfy an existing must-label too."""

    type: Literal["equate"]
    key: str

    def apply(self, draft: EditableQuery) -> EditableQuery:
        def widened(label: Label) -> Label:
            return label if speaks_of(label, self.hit) else _one_of((*options_of(label), self._label([label])))

        labels = [
            (grade, widened(label) if (grade, key_of(label)) == ("must", self.key) else label)
            for grade, label in draft.labels
            if not (grade == "notRelevant" and speaks_of(label, self.hit))
        ]
        return self._checked(draft, labels)


class Remove(Model):
    type: Literal["remove"]
    key: str
    grade: Grade

    def apply(self, draft: EditableQuery) -> EditableQuery:
        return draft.with_labels(
            [(grade, label) for grade, label in draft.labels if (grade, key_of(label)) != (self.grade, self.key)]
        )


class Set(Model):
    """Sets the fields that are given."""

    type: Literal["set"]
    query: Text = ""
    history: tuple[Text, ...] = Field(default=(), max_length=50)
    tags: tuple[Id, ...] = ()
    persona: Id | None = None
    vars: Vars = Field(default_factory=dict)
    k: Count | None = None
    max_rank: Count | None = None
    floor: Share | None = None
    no_answer: bool = False
    answer_contains: tuple[Text, ...] = ()
    quarantine: Quarantine | None = None

    def apply(self, draft: EditableQuery) -> EditableQuery:
        if self.no_answer and draft.must_retrieve:
            raise RecallwrightError("A query with a must-label has an answer. Remove its must-labels first.")
        if self.quarantine and not self.quarantine.holds_on(date.today()):
            raise RecallwrightError(f"{self.quarantine.until} has passed. Choose today or a later day.")
        fields = {name: getattr(self, name) for name in self.model_fields_set - {"type"}}
        if "tags" in fields and GENERATED in draft.tags:
            # Only Accept takes that tag away.
            fields["tags"] = tuple(dict.fromkeys((GENERATED, *self.tags)))
        return draft.changed(**fields)


class Confirm(Model):
    """The labels were looked at, and stand."""

    type: Literal["confirm"]

    def apply(self, draft: EditableQuery) -> EditableQuery:
        return draft


class Accept(Model):
    """A generated query was looked at, and now counts as any other."""

    type: Literal["accept"]

    def apply(self, draft: EditableQuery) -> EditableQuery:
        return draft.changed(tags=tuple(tag for tag in draft.tags if tag != GENERATED))


class Delete(Model):
    type: Literal["delete"]

    def apply(self, draft: EditableQuery) -> None:
        return None


Action = Annotated[Mark | Equate | Remove | Set | Confirm | Accept | Delete, Field(discriminator="type")]


def _one_of(options: tuple[str | Target, ...]) -> Label:
    return AnyOf(any_of=options) if len(options) > 1 else options[0]


def _is_whole(label: Label) -> bool:
    return not isinstance(label, AnyOf) and not text_of(label) and not _is_page(label)


def _is_page(label: Label) -> bool:
    return isinstance(label, Target) and label.page is not None and not label.text


def _is_part_of_document(option: str | Target, hit: Hit) -> bool:
    """Says whether the label asks for a part of the hit's document, or of any document."""
    if isinstance(option, str) or not (option.id or option.text or option.page is not None):
        return False
    return option.document is None or same_name(option.document, hit.document)


def _names_source(label: Label, hit: Hit) -> bool:
    # A bare quote names no document, so it says nothing about this one.
    placed = (option for option in options_of(label) if isinstance(option, str) or option.id or option.document)
    return any(names(option, hit) for option in placed)
