"""Gold queries: what is asked, and what must come back."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, WithJsonSchema, field_validator, model_validator

from recallwright.core.labels import Label, Name, describe, key_of, options_of
from recallwright.core.models import Count, Day, Id, Model, Share, Signature, Text

FORMAT_VERSION = 1
DEFAULT_K = 5
DEFAULT_FLOOR = 1.0
GENERATED = "generated"
"""The tag of a query that `gold generate` drafted, and nobody has reviewed."""
REWORDED = "reworded"
"""The kind of draft that only a search by meaning finds."""
PLACEHOLDER_NOTE = (
    "Written by `recallwright init`. The label is only the app's top hit: check it before you freeze this query."
)
"""`init` marks the question that it queues with this text, as `meta.draft`."""

LabelForm = Literal["both", "quote", "document", "name"]
Grades = dict[Name, Annotated[int | float, Field(gt=0)]]
VAR_NAME = r"[\w-]+"


def _as_vars(given: Any) -> Any:
    """Reads a whole number as its digits, as it does in an id, and refuses a name that no placeholder could hold."""
    if not isinstance(given, dict):
        return given
    for name in given:
        if not re.fullmatch(VAR_NAME, str(name)):
            raise ValueError(f'the name "{name}" cannot stand in {{{{vars.NAME}}}}. Use letters, digits, _ and -')
    return {name: str(value) if type(value) is int else value for name, value in given.items()}


Vars = Annotated[
    dict[str, str],
    BeforeValidator(_as_vars),
    WithJsonSchema({"type": "object", "additionalProperties": {"type": ["string", "integer"]}}),
]


def normalize_spaces(text: str) -> str:
    """Removes differences in spacing or in how accents are stored. Frozen digests are built on it."""
    return " ".join(unicodedata.normalize("NFC", text).split())


class Quarantine(Signature):
    until: Day
    """The last day on which the query is reported without blocking."""


class Labelled(Model):
    """Who last changed a query's labels, and when."""

    by: Text
    at: Text


class Generated(Model):
    """How `gold generate` drafted a query."""

    method: Text
    model: Text | None = None
    seed: int | None = None
    source: Id | None = None
    """The id of the document that it was drafted from."""
    sentence: Text | None = None
    """A digest of the sentence, so that it is not asked about twice."""
    text: Text | None = None
    """The sentence, by which it is found again after an edit."""
    digest: Text | None = None
    """A digest of the query as it was drafted, which shows whether a person has edited it since."""


class Source(Model):
    """Where `gold generate` found the documents, and how it made the drafts."""

    path: Text
    """A folder or a file, relative to the gold set."""
    include: tuple[Text, ...] | None = None
    """From here to `fields`: as in `audit.source`, where that was set."""
    exclude: tuple[Text, ...] | None = None
    prefix: str | None = None
    fields: dict[str, str | None] | None = None
    names: tuple[Text, ...] = ("{id}",)
    """How the app may name a document, as in `--names`."""
    label: LabelForm = "both"
    """What a label holds, as in `--label`. A `name` is compared with the ids of hits too."""
    seed: int = 0
    model: Text | None = None


class GoldQuery(Model):
    id: Id
    query: Text
    history: tuple[Text, ...] = Field(default=(), max_length=50)
    """Earlier questions of the same conversation. Only the last turn is scored."""
    vars: Vars = Field(default_factory=dict)
    """Text for `{{vars.NAME}}` in the config. The same question with other values is another query."""
    must_retrieve: tuple[Label, ...] = ()
    should_retrieve: tuple[Label, ...] = ()
    """Reported, never blocking."""
    must_not_retrieve: tuple[Label, ...] = ()
    """A match at any returned rank is a leak."""
    not_relevant: tuple[Label, ...] = ()
    """Looked at and found irrelevant, so that review does not ask again. Retrieving it is no fault."""
    grades: Grades = Field(default_factory=dict)
    """Each label's gain in nDCG, by its name. Without one, a must-label gains 1 and a should-label nothing."""
    no_answer: StrictBool = False
    """The app must return no hit."""
    answer_contains: tuple[Text, ...] = ()
    """Text that the answer must hold."""
    k: Count = DEFAULT_K
    floor: Share = DEFAULT_FLOOR
    """The lowest passing recall@k. With 0, the baseline alone holds the query."""
    max_rank: Count | None = None
    """Every must-label has to be at this rank or better."""
    tags: tuple[Id, ...] = ()
    persona: Id | None = None
    quarantine: Quarantine | None = None
    generated: Generated | None = None
    labelled: Labelled | None = None
    meta: Any = None
    """Yours; never read."""
    frozen: str | None = None
    """Written by `recallwright gold freeze`."""

    @field_validator("must_retrieve", "should_retrieve", "must_not_retrieve", "not_relevant")
    @classmethod
    def _distinct(cls, labels: tuple[Label, ...]) -> tuple[Label, ...]:
        return tuple({key_of(label): label for label in labels}.values())

    @model_validator(mode="after")
    def _demands_something(self) -> Self:
        if self.no_answer and self.must_retrieve:
            raise ValueError("noAnswer contradicts mustRetrieve. Remove one of them")
        if not self.no_answer and not self.must_retrieve:
            raise ValueError('mustRetrieve is empty. Add a label, or "noAnswer": true if nothing should be found')
        return self

    def digest(self) -> str:
        """Hashes what the query demands. Unused demands are left out, so that new kinds do not disturb old digests."""
        demands = {
            "query": normalize_spaces(self.query),
            "history": list(map(normalize_spaces, self.history)),
            "must": sorted(map(key_of, self.must_retrieve)),
            "should": sorted(map(key_of, self.should_retrieve)),
            "mustNot": sorted(map(key_of, self.must_not_retrieve)),
            "noAnswer": self.no_answer,
            "answerContains": sorted(map(normalize_spaces, self.answer_contains)),
            "k": self.k,
            "floor": float(self.floor),
            "maxRank": self.max_rank,
            "persona": self.persona,
            "vars": self.vars,
        }
        canonical = json.dumps({name: value for name, value in demands.items() if value}, sort_keys=True)
        return "v1:" + hashlib.sha256(canonical.encode()).hexdigest()[:16]

    @property
    def is_draft(self) -> bool:
        """Says whether `gold generate` drafted this query, and nobody has reviewed it or edited what it demands."""
        if self.generated is None or self.labelled or GENERATED not in self.tags:
            return False
        return self.generated.digest in (None, self._draft_digest())

    def as_draft(self) -> Self:
        """Records that what the query demands now was written by a command, and not by a person."""
        origin = self.generated
        if origin is None or origin.text is None:
            return self
        return self.model_copy(update={"generated": origin.model_copy(update={"digest": self._draft_digest()})})

    def _draft_digest(self) -> str:
        # A draft takes its k from the set, so k is no part of it.
        return self.model_copy(update={"k": DEFAULT_K}).digest()[-8:]

    def quarantined_on(self, day: date) -> bool:
        return self.quarantine is not None and self.quarantine.holds_on(day)

    @property
    def gains(self) -> list[float]:
        """Lists the gain in nDCG of each must-label, and then of each should-label."""
        return [
            max(self.grades.get(describe(option), default) for option in options_of(label)) if self.grades else default
            for default, labels in ((1, self.must_retrieve), (0, self.should_retrieve))
            for label in labels
        ]

    @property
    def is_placeholder(self) -> bool:
        """Says whether this is the question that `init` asked, which nobody has reviewed or frozen since."""
        return is_from_init(self) and not self.frozen

    @property
    def worst_passing_rank(self) -> int:
        return min(self.k, self.max_rank or self.k)

    @property
    def slices(self) -> list[str]:
        """Reworded drafts are a slice, or what the others gain from a change towards words would hide their loss."""
        by_tag = [f"tag:{tag}" for tag in dict.fromkeys(self.tags)]
        by_kind = [f"kind:{REWORDED}"] if self.generated and self.generated.method == REWORDED else []
        return by_tag + by_kind + ([f"persona:{self.persona}"] if self.persona else [])


class QueuedQuestion(Model):
    """A question that waits for labels. A run asks only that of `init`, and only while there is no query."""

    id: Id | None = None
    query: Text
    history: tuple[Text, ...] = ()
    vars: Vars = Field(default_factory=dict)
    tags: tuple[Id, ...] = ()
    persona: Id | None = None
    count: Count | None = None
    """How often users asked it."""
    should_retrieve: tuple[Label, ...] = ()
    """From here to `labelled`: unfinished work, which the question takes along once it has a must-label."""
    must_not_retrieve: tuple[Label, ...] = ()
    not_relevant: tuple[Label, ...] = ()
    grades: Grades = Field(default_factory=dict)
    answer_contains: tuple[Text, ...] = ()
    k: Count | None = None
    floor: Share | None = None
    max_rank: Count | None = None
    quarantine: Quarantine | None = None
    generated: Generated | None = None
    labelled: Labelled | None = None
    meta: Any = None


def is_from_init(entry: GoldQuery | QueuedQuestion) -> bool:
    return isinstance(entry.meta, dict) and entry.meta.get("draft") == PLACEHOLDER_NOTE and not entry.labelled


class GoldSet(Model):
    schema_: str | None = Field(default=None, alias="$schema")
    format_version: Literal[1] = 1
    description: str | None = None
    k: Count = DEFAULT_K
    floor: Share = DEFAULT_FLOOR
    source: Source | None = None
    meta: Any = None
    queries: tuple[GoldQuery, ...]
    queue: tuple[QueuedQuestion, ...] = ()

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        repeated = [name for name, count in Counter(query.id for query in self.queries).items() if count > 1]
        if repeated:
            raise ValueError(f"the query id {repeated[0]} is repeated. Give each query an id of its own")
        return self

    def resolve(self, query: GoldQuery) -> GoldQuery:
        """Returns the query with this set's k and floor where it has none of its own."""
        inherited = {name: getattr(self, name) for name in ("k", "floor") if name not in query.model_fields_set}
        return query.model_copy(update=inherited)

    @property
    def placeholders(self) -> tuple[GoldQuery, ...]:
        """Gives `init`'s question, labelled with the app's own top hit, for as long as the set has no real query."""
        return tuple(
            GoldQuery(id=each.id, query=each.query, must_retrieve=each.should_retrieve, tags=each.tags, meta=each.meta)
            for each in self.queue
            if not self.queries and is_from_init(each) and each.id and each.should_retrieve
        )

    def with_all_frozen(self) -> Self:
        frozen = (query.model_copy(update={"frozen": self.resolve(query).digest()}) for query in self.queries)
        return self.model_copy(update={"queries": tuple(frozen)})
