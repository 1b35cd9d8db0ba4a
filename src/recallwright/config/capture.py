"""Settings that say where the hits are in the app's traffic."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from recallwright.config.fields import Filter, JsonPath, JsonPaths, Pick, PickField, Regex, Selector
from recallwright.config.models import Prompts
from recallwright.config.traces import HIT_DEFAULTS, Traces
from recallwright.core.hits import Unit
from recallwright.core.models import Model

# These overrule a preset's, which are for the app's own replies.
_HITS_IN_PROMPTS = {"document": "$.document", "text": "$.text", "score": None, "page": None, "order": "wire"}

# These describe a hit. The other settings describe the reply around it.
_OF_A_HIT = {"id", "document", "text", "score", "page", "order", "unit", "map_ids"}


class Source(Model):
    """Which frames of which requests to read."""

    url: str = "**/api/retrieve"
    """A glob on the whole URL without its query string. `*` stops at a slash; `**` does not."""
    method: str | None = None
    """By default any but OPTIONS and HEAD."""
    event: str | None = None
    """The name of the server-sent event."""
    frame: Filter | None = None
    """Only frames that pass this filter are read."""


class HitSource(Source):
    """A ranked list, and the fields of its hits."""

    hits: JsonPaths = ("$.chunks",)
    """Selects the list. Given several paths, each string result is parsed as JSON for the next."""
    zip: dict[str, JsonPath] = Field(default_factory=dict)
    """For parallel arrays: builds one hit per position, with these names as its keys."""
    pattern: Regex | None = None
    """For a list in plain text: each match is a hit, with the named groups as its keys."""
    combine: Literal["last", "append", "any"] = "last"
    """Of several lists in a turn: scores the last, joins them, or finds a label in the top k of any of them."""
    snapshots: bool = False
    """Each frame repeats the app's whole state, so the last one counts even if its list is empty or gone."""
    id: PickField = Pick(path="$.id")
    document: PickField | None = None
    text: PickField | None = None
    score: PickField | None = None
    """Higher must mean better, unless `order` is `distance`."""
    page: PickField | None = None
    """A hit's page number, for labels that name a page. A hit may have none."""


class AnswerSource(Source):
    """The answer and its citations, for the checks that need them."""

    text: JsonPath
    combine: Literal["last", "append"] = "append"
    citations: JsonPath | None = None
    """Selects the cited ids."""
    done: Filter | None = None
    """By default the answer ends with its response."""


class Dom(Model):
    """For apps that send nothing structured. Each hit is `{"text": ..., "attributes": {...}}`."""

    turn: Selector
    """Matches each answer. The newest one is read."""
    hits: Selector
    """Matches each hit inside an answer."""
    done: Selector | None = None
    """Is on the page once the answer is complete. By default the hits must stand still for `settle`."""


class Capture(HitSource):
    start: Filter | None = None
    """Frames before this one are ignored."""
    done: Filter | None = None
    """The frame that ends the turn."""
    until_closed: bool = False
    """The turn lasts until its response closes, even after `done` or `settle`."""
    error: Filter | None = None
    """A frame that reports a failure inside a successful response. An event named `error` always does."""
    hint: str | None = None
    """Advice that is added to the message when the app reports an error or sends no list."""
    query: PickField | None = None
    """What a search asked for, in the frame of its hits or in an earlier one."""
    turn_id: JsonPath | None = None
    """For sockets shared between conversations: a frame counts only if the page sent this id during the turn."""
    settle: int | None = Field(default=None, ge=0, le=600_000)
    """How many milliseconds to wait for a further list of hits, in place of the waits that a run learns."""
    empty_when_absent: bool = False
    """The app sends no list when it finds nothing. Needs `done`."""
    order: Literal["wire", "score", "distance", "none"] = "wire"
    """`score` sorts the highest first, `distance` the lowest."""
    unit: Unit = "chunks"
    """What k counts."""
    map_ids: dict[str, str] = Field(default_factory=dict)
    """This deployment's ids and documents, and what the gold set calls them."""
    reply_schema: dict[str, Any] | None = None
    """A JSON Schema that each frame with hits must also meet."""
    dom: Dom | None = None
    traces: Traces | None = None
    """Hits come from the app's OpenTelemetry spans, not from its replies."""
    prompts: Prompts | None = None
    """Hits are the passages of these documents in the last prompt that the app sends through `models`."""
    stages: dict[str, HitSource] = Field(default_factory=dict)
    """`pool`, `context` and single retrievers. Each takes the settings that it leaves out from `capture`."""
    answer: AnswerSource | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_source(cls, data: Any) -> Any:
        """Fills in what spans and prompts give with no set-up. Any request may be the one that asks."""
        if isinstance(data, dict) and data.get("prompts") is not None:
            return {"url": "**", **data, **_HITS_IN_PROMPTS}
        is_traced = isinstance(data, dict) and data.get("traces") is not None
        return {"url": "**", **HIT_DEFAULTS, **data} if is_traced else data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.order in ("score", "distance") and self.score is None:
            raise ValueError(f'order "{self.order}" needs capture.score')
        if self.empty_when_absent and not (self.done or self.traces or (self.dom and self.dom.done)):
            raise ValueError("emptyWhenAbsent needs capture.done, or a slow app would look like an empty one")
        if len(places := [name for name in ("dom", "traces", "prompts") if getattr(self, name)]) > 1:
            raise ValueError(f"{' and '.join(places)} each say where the hits are. Remove one of them")
        if self.prompts and self.stages:
            raise ValueError("a prompt shows only what the model was given, so it has no stages. Remove them")
        if self.snapshots and self.combine == "append":
            raise ValueError('snapshots repeat their hits, so combine must be "last" or "any"')
        return self

    def stage(self, name: str) -> HitSource:
        stage = self.stages[name]
        inherited = {key: getattr(self, key) for key in HitSource.model_fields if key not in stage.model_fields_set}
        return stage.model_copy(update=inherited)

    def answer_source(self) -> AnswerSource | None:
        if self.answer is None or "url" in self.answer.model_fields_set:
            return self.answer
        return self.answer.model_copy(update={"url": self.url})


class ApiCapture(Capture):
    """What differs from `capture`. One that names its own `hits` takes only the fields of a hit from there."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.dom or self.traces or self.prompts:
            raise ValueError("this reads the endpoint's reply. Move dom, traces or prompts to capture")
        return self

    def over(self, page: Capture) -> Capture:
        # The fields of a hit on the page, in a span or in a prompt say nothing of one in a reply.
        of_a_hit = {"unit", "map_ids"} if page.dom or page.traces or page.prompts else _OF_A_HIT
        kept = page.model_fields_set & of_a_hit if "hits" in self.model_fields_set else page.model_fields_set
        inherited = {name: getattr(page, name) for name in kept}
        return Capture.model_validate(inherited | {name: getattr(self, name) for name in self.model_fields_set})
