"""What the page is told. All scoring happens here, with the gate's own functions."""

from functools import lru_cache
from typing import Literal

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GENERATED, GoldQuery, Labelled, Quarantine
from recallwright.core.hits import Hit, Hits, Retrieval, ranks_of
from recallwright.core.labels import Label, Target, describe, key_of, options_of, speaks_of
from recallwright.core.metrics import recall, within
from recallwright.core.models import Model
from recallwright.gate.checks import failures_of, rank_in, rank_labels
from recallwright.gate.policy import Policy
from recallwright.goldsets.similar import gist
from recallwright.labeler.actions import text_of
from recallwright.labeler.editable import EditableQuery, Grade
from recallwright.labeler.gold_editor import Contents, Entry
from recallwright.labeler.review import Reason, Review

State = Literal["queued", "draft", "frozen", "altered"]
_gist = lru_cache(maxsize=100_000)(gist)


class Asked(Model):
    """Holds all that decides which hits come back."""

    query: str
    history: tuple[str, ...]
    persona: str | None
    vars: dict[str, str]
    k: int


class Row(Asked):
    """A query without its hits: enough to list it, search for it and draw its settings."""

    id: str
    revision: str
    tags: tuple[str, ...]
    own_k: int | None
    floor: float
    own_floor: float | None
    max_rank: int | None
    no_answer: bool
    answer_contains: tuple[str, ...]
    quarantine: Quarantine | None
    labels_text: str
    count: int | None
    generated: bool
    """Drafted by `gold generate`, and not yet accepted."""
    state: State
    """`altered` was edited by hand after being frozen, which a run refuses."""
    review: Reason | None
    reviewed: bool


class Option(Model):
    name: str
    quote: str | None
    """The quote or the passage."""
    source: str | None
    """What to look up in the corpus."""


class LabelView(Model):
    key: str
    grade: Grade
    options: tuple[Option, ...]
    """More than one for anyOf."""
    rank: int | None
    found: bool
    """Within k, or for a must-not label at any rank."""


class HitView(Model):
    rank: int | None
    grades: tuple[Grade, ...]
    quotes: tuple[tuple[Grade, str], ...]


class Score(Model):
    recall: float | None = None
    problems: tuple[str, ...] = ()
    """Why the gate would not pass these hits, leaving the baseline aside."""


class View(Row):
    """A query, held against some hits."""

    labelled: Labelled | None
    method: str | None
    """How `gold generate` wrote the question."""
    twins: tuple[str, ...]
    """The ids of other queries that ask the same."""
    labels: tuple[LabelView, ...]
    hits: tuple[HitView, ...]
    found: tuple[HitView, ...]
    score: Score | None


def row_of(contents: Contents, name: str, review: Review | None) -> Row:
    entry = contents.entries[name]
    draft = EditableQuery.of(entry, name)
    state: State = "queued"
    if isinstance(entry, GoldQuery):
        entry = contents.gold.resolve(entry)
        state = "draft" if entry.frozen is None else "frozen" if entry.frozen == entry.digest() else "altered"
    case = review.cases.get(name) if review else None
    return Row(
        id=name,
        query=entry.query,
        history=entry.history,
        persona=entry.persona,
        vars=entry.vars,
        tags=entry.tags,
        k=entry.k or contents.gold.k,
        revision=draft.revision,
        own_k=draft.k,
        floor=contents.gold.floor if draft.floor is None else draft.floor,
        own_floor=draft.floor,
        max_rank=draft.max_rank,
        no_answer=draft.no_answer,
        answer_contains=draft.answer_contains,
        quarantine=draft.quarantine,
        labels_text=" ".join(describe(option) for _, label in draft.labels for option in options_of(label)),
        generated=GENERATED in entry.tags,
        count=None if isinstance(entry, GoldQuery) else entry.count,
        state=state,
        review=case.reason if case else None,
        reviewed=bool(review and case and review.is_settled(entry.labelled)),
    )


def view_of(contents: Contents, row: Row, retrieval: Retrieval | None, found: Hits, policy: Policy) -> View:
    entry = contents.entries[row.id]
    draft = EditableQuery.of(entry, row.id)
    hits = retrieval.hits if retrieval else ()
    ranks = ranks_of(hits, retrieval.unit) if retrieval else []
    scored = retrieval is not None and isinstance(entry, GoldQuery)
    return View(
        **dict(row),
        labelled=draft.labelled,
        method=draft.generated.method if draft.generated else None,
        twins=_twins(contents, row),
        labels=tuple(_label_view(grade, label, retrieval, row.k) for grade, label in draft.labels),
        hits=tuple(_hit_view(draft, hit, rank) for hit, rank in zip(hits, ranks, strict=True)),
        found=tuple(_hit_view(draft, hit, None) for hit in found),
        score=_score(contents.gold.resolve(draft.as_query()), retrieval, policy) if retrieval and scored else None,
    )


def _twins(contents: Contents, row: Row) -> tuple[str, ...]:
    def asked(entry: Row | Entry) -> object:
        return _gist(entry.query), entry.history, entry.persona, entry.vars

    own = asked(row)
    return tuple(name for name, entry in contents.entries.items() if name != row.id and asked(entry) == own)


def _label_view(grade: Grade, label: Label, retrieval: Retrieval | None, k: int) -> LabelView:
    try:
        rank = rank_in(label, retrieval) if retrieval else None
    except RecallwrightError:
        rank = None  # The score names the field that was not captured.
    return LabelView(
        key=key_of(label),
        grade=grade,
        options=tuple(map(_option, options_of(label))),
        rank=rank,
        found=rank is not None if grade == "mustNot" else within(rank, k),
    )


def _option(option: str | Target) -> Option:
    if isinstance(option, str):
        return Option(name=option, quote=None, source=option)
    name = describe(option.model_copy(update={"quote": None, "passage": None}))
    return Option(name=name, quote=option.text, source=option.document or option.id)


def _hit_view(draft: EditableQuery, hit: Hit, rank: int | None) -> HitView:
    own = [(grade, option) for grade, label in draft.labels for option in options_of(label) if speaks_of(option, hit)]
    return HitView(
        rank=rank,
        grades=tuple(dict.fromkeys(grade for grade, _ in own)),
        quotes=tuple((grade, quote) for grade, option in own if (quote := text_of(option))),
    )


def _score(query: GoldQuery, retrieval: Retrieval, policy: Policy) -> Score:
    try:
        ranks = rank_labels(query, retrieval)
        failures = failures_of(query, retrieval, ranks, policy)
    except RecallwrightError as error:
        return Score(problems=(str(error),))
    return Score(recall=recall(ranks, query.k) if ranks else None, problems=tuple(each.message for each in failures))
