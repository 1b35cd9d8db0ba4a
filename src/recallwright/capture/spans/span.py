"""Keeps of each span only what a retrieval needs. Prompts, answers and headers go no further than this."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from recallwright.capture.exchange import tidy
from recallwright.capture.paths import passes
from recallwright.capture.spans.attributes import SpanAttributes, is_cut, unpacked
from recallwright.capture.spans.dialects import Place, built_in_dialects
from recallwright.capture.spans.items import Item, as_item
from recallwright.capture.spans.otlp import RawSpan
from recallwright.config.capture import Capture
from recallwright.config.traces import SpanRule, Traces

_LONGEST_QUESTION = 20_000
_MOST_TEXTS = 64
CUT = "Unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT in the app."
_TARGETS = ("url.full", "http.url", "server.address", "net.peer.name")
Role = Literal["retriever", "reranker", "stage", "passages"]
"""Passages are the texts of the list before them, as they went to the model."""


class Tokens(NamedTuple):
    input: int
    output: int
    cached: int


@dataclass(frozen=True, slots=True)
class Ranking:
    """This is the list of hits in one span."""

    role: Role
    items: list[Item] | None
    """It is None where the span records no hits, which differs from an empty list."""
    stages: tuple[str, ...] = ()
    query: str | None = None
    damage: str | None = None
    """Says why the list cannot be trusted, and how to mend that."""


@dataclass(frozen=True, slots=True)
class Span:
    trace: str
    id: str
    parent: str
    name: str
    service: str
    kind: str
    """Spans that do the same work for different questions have the same kind."""
    is_socket: bool
    """A socket's span lasts as long as its connection, and so is the parent of every question asked over it."""
    failed: bool
    start: int
    end: int
    texts: frozenset[str]
    """These are digests of the texts that it was given, by which a question is recognised."""
    ranking: Ranking | None
    tokens: Tokens | None
    embedding_model: str | None
    cut_at: int | None
    """This is the length at which its input was cut, if it was."""

    @property
    def is_search(self) -> bool:
        return self.ranking is not None and self.ranking.role in ("retriever", "reranker")


def digest_of(text: str) -> str:
    return blake2b(tidy(text).casefold().encode(errors="replace"), digest_size=12).hexdigest()


class SpanReader:
    def __init__(self, capture: Capture) -> None:
        self._dialects = built_in_dialects()
        built_in = tuple(rule for dialect in self._dialects for rule in dialect.spans)
        own = (capture.traces or Traces()).spans
        self._rules, self._stage_rules = own or built_in, own + built_in
        self._inputs = [name for dialect in self._dialects for name in dialect.inputs]
        self._stages = {name: stage.frame for name, stage in capture.stages.items() if stage.frame and capture.traces}

    def read(self, raw: RawSpan) -> Span:
        attributes = SpanAttributes(raw.attributes)
        ranking = self._ranking(raw, attributes)
        inputs = {name: attributes.get(name) for name in self._inputs if name in raw.attributes}
        given = [ranking.query if ranking else None, *inputs.values()]
        texts = [text for value in given for text in _latest_texts(value)]
        return Span(
            raw.trace,
            raw.id,
            raw.parent,
            raw.name[:200],
            raw.service,
            f"{raw.service} {raw.name[:200]} {_target(raw)}",
            any(raw.attributes.get(name) in ("ws", "wss") for name in ("url.scheme", "http.scheme")),
            raw.failed,
            raw.start,
            raw.end,
            frozenset(digest_of(text) for text in texts[:_MOST_TEXTS] if len(text) <= _LONGEST_QUESTION),
            ranking,
            self._tokens(attributes),
            self._embedding_model(raw.name, attributes),
            next((len(value) for value in inputs.values() if is_cut(value)), None),
        )

    def _ranking(self, raw: RawSpan, attributes: SpanAttributes) -> Ranking | None:
        stages = tuple(name for name, wanted in self._stages.items() if passes(wanted, {"name": raw.name}))
        rule = next((rule for rule in self._rules if _fits(rule, raw.name, attributes)), None)
        is_marked = rule is not None
        if rule is None and (stages or raw.dropped):
            # A stage needs no marker, and the marker may be among the attributes that were dropped.
            rules = self._stage_rules if stages else self._rules
            rule = next((rule for rule in rules if _has_hits(rule, attributes)), None)
        if rule is None:
            return self._details(raw.name, attributes)
        items = _items(rule, attributes)
        role: Role = "stage" if stages and not is_marked else rule.role
        return Ranking(role, items, stages, attributes.first(rule.query, str), _damage(raw, rule, attributes))

    def _details(self, name: str, attributes: SpanAttributes) -> Ranking | None:
        """Reads what a span that is no search says about the hits of another."""
        for dialect in self._dialects:
            if (texts := _value_at(dialect.passages, name, attributes)) and isinstance(texts, list):
                return Ranking("passages", [{"id": None, "text": str(text)} for text in texts])
            if (by_id := _value_at(dialect.metadata_by_id, name, attributes)) and isinstance(by_id, dict):
                items = (as_item({"id": key, "metadata": each}, None) for key, each in by_id.items())
                return Ranking("stage", [item for item in items if item])
        return None

    def _tokens(self, attributes: SpanAttributes) -> Tokens | None:
        # One span may mix the names of two dialects.
        read = written = cached = None
        for dialect in self._dialects:
            count = attributes.total if dialect.counts_parts_apart else partial(attributes.first, kind=int)
            read = count(dialect.input_tokens) if read is None else read
            written = written or count(dialect.output_tokens)
            cached = cached or attributes.first(dialect.cached_tokens, int)
        return None if read is None and written is None else Tokens(read or 0, written or 0, cached or 0)

    def _embedding_model(self, name: str, attributes: SpanAttributes) -> str | None:
        found = (_value_at(each.embedding_model, name, attributes) for each in self._dialects)
        return next((each for each in found if isinstance(each, str)), None)


def _target(raw: RawSpan) -> str:
    """Gives where a span's request went, without the parts of a URL that may hold a secret."""
    with suppress(ValueError):
        url = urlsplit(str(next((raw.attributes[name] for name in _TARGETS if name in raw.attributes), "")))
        return url.netloc.rpartition("@")[2] + re.sub(r"[^/]*\d[^/]*", "*", url.path)
    return ""


def _value_at(place: Place | None, name: str, attributes: SpanAttributes) -> Any:
    fits = place and attributes.fit(place.when) and re.fullmatch(place.name, name)
    return attributes.get(place.attribute) if place and fits else None


def _fits(rule: SpanRule, name: str, attributes: SpanAttributes) -> bool:
    if rule.name is None and not rule.when:
        return attributes.first_list(rule.hits) is not None or bool(attributes.texts_under(rule.hits))
    return attributes.fit(rule.when) and (rule.name is None or re.fullmatch(rule.name, name) is not None)


def _has_hits(rule: SpanRule, attributes: SpanAttributes) -> bool:
    """Looks only in the rule's first place: the later ones, such as a span's whole output, may hold anything."""
    return attributes.first_list(rule.hits[:1]) is not None


def _items(rule: SpanRule, attributes: SpanAttributes) -> list[Item] | None:
    values = attributes.first_list(rule.hits)
    items = [as_item(value, rule.pattern) for value in values or ()]
    return None if values is None or None in items else [item for item in items if item]


def _damage(raw: RawSpan, rule: SpanRule, attributes: SpanAttributes) -> str | None:
    if raw.dropped:
        return (
            f"lost {raw.dropped} attributes to a limit, so some of its hits are missing. "
            "Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=100000 in the app."
        )
    # A chunk's own text may well be a piece of JSON.
    texts = attributes.texts_under(rule.hits).items()
    cut = next((name for name, text in texts if not name.endswith((".content", ".text")) and is_cut(text)), None)
    return cut and f"has a value that was cut short, {cut}. {CUT}"


def _latest_texts(value: Any, depth: int = 0) -> Iterator[str]:
    """Yields the texts in an input, but not a conversation's earlier turns, which are other questions."""
    if isinstance(value, str):
        yield value
    elif depth > 8:
        return
    elif isinstance(value, dict):
        for key, inner in value.items():
            if "history" not in key.lower():
                yield from _latest_texts(unpacked(inner), depth + 1)
    elif isinstance(value, list) and value:
        yield from _latest_texts(value[-1], depth + 1)
