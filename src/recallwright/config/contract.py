"""Settings for the index contract and for the checks before a run."""

from typing import Any, Self

from pydantic import Field, StrictBool, model_validator

from recallwright.config.fields import File, JsonPath, Milliseconds, PickField
from recallwright.core.models import Id, Model, Share, Text

INDEX_FIELDS = ("dimensions", "distance")


class Request(Model):
    url: str
    """Absolute, or relative to the base URL."""
    method: str | None = None
    """POST where there is a body, otherwise GET."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    body: Any = None
    """Sent as JSON."""

    @property
    def templates(self) -> list[Any]:
        """Lists the parts that may hold placeholders."""
        return [self.url, self.body, *self.headers.values()]


class Embedder(Request):
    """An endpoint that encodes `{{text}}` as the app encodes a query."""

    vector: JsonPath = "$.vector"


class Probes(Model):
    file: File | None = None
    """Where `contract record` writes. By default probes.json beside the first gold set."""
    texts: tuple[Text, ...] = ()
    """By default the first few gold queries."""
    embed: Embedder | None = None
    """Without it, the scores of query and chunk pairs are pinned instead of vectors."""
    min_cosine: Share = 0.95
    score_tolerance: Share = 0.05
    """How far a pinned score may move, as a share of the recorded score."""


class Contract(Model):
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    persona: Id | None = None
    """Who may read the endpoint."""
    expect: dict[str, Any] = Field(default_factory=dict)
    paths: dict[str, PickField] = Field(default_factory=dict)
    """Where each field is in the reply, if not under its own name."""
    from_hits: dict[str, PickField] = Field(default_factory=dict)
    """Where each field is in a hit. It must agree with `expect` and with the endpoint."""
    from_index: StrictBool = False
    """Reads `dimensions` and `distance` from `audit.index`. They must agree with `expect` and with the endpoint."""
    probes: Probes | None = None

    @property
    def index_fields(self) -> list[str]:
        """Lists the fields to read from the index itself."""
        return [name for name in INDEX_FIELDS if self.from_index and (name in self.expect or name in self.paths)]

    @property
    def endpoint_fields(self) -> list[str]:
        """Lists the fields to read from the endpoint.

        One that the hits or the index give is among them only if `paths` says where.
        """
        if self.url is None:
            return []
        elsewhere = {*self.from_hits, *self.index_fields}
        return list(dict.fromkeys([*(name for name in self.expect if name not in elsewhere), *self.paths]))

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        for name in self.expect.keys() - {*self.from_hits, *self.index_fields, *self.endpoint_fields}:
            other = "contract.fromIndex" if name in INDEX_FIELDS else f"contract.fromHits.{name}"
            raise ValueError(f"expect.{name} has no source. Set contract.url, or {other}")
        if self.from_index and not {*self.expect, *self.endpoint_fields} & set(INDEX_FIELDS):
            raise ValueError("fromIndex has nothing to be compared with. Add expect.dimensions or expect.distance")
        for name in self.from_hits.keys() - self.expect.keys() - set(self.endpoint_fields):
            raise ValueError(f"fromHits.{name} has nothing to be compared with. Add expect.{name} or paths.{name}")
        return self


class Ready(Model):
    """Waits for a deployment before anything is asked."""

    url: str = "/"
    timeout: Milliseconds = 60_000
    version: str | None = None
    """Waits until the app serves this version."""
    version_path: JsonPath = "$.version"
