"""Dialects say where each instrumentation puts hits, questions and token counts. They are JSON files."""

from functools import cache
from pathlib import Path

from pydantic import Field

from recallwright.config.fields import Regex
from recallwright.config.traces import Attributes, SpanRule
from recallwright.core.models import Model
from recallwright.files.reading import read_json


class Place(Model):
    """Names an attribute, and the spans in which it counts."""

    name: Regex = ".*"
    when: dict[str, Regex] = Field(default_factory=dict)
    attribute: str


class Dialect(Model):
    spans: tuple[SpanRule, ...]
    """The first rule that fits a span is used."""
    inputs: Attributes
    """Where a span says what it was given, which may be the question."""
    embedding_model: Place | None = None
    passages: Place | None = None
    """The texts that went to the model, where a reranker's own span has only ids."""
    metadata_by_id: Place | None = None
    input_tokens: Attributes = ()
    output_tokens: Attributes = ()
    cached_tokens: Attributes = ()
    counts_parts_apart: bool = False
    """A count such as `output` leaves out the counts beside it, such as `output_reasoning`."""


@cache
def built_in_dialects() -> tuple[Dialect, ...]:
    files = sorted(Path(__file__).with_name("dialect_data").glob("*.json"))
    return tuple(Dialect.model_validate(read_json(file)) for file in files)
