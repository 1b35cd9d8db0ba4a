"""Hits that something else captured: JSON Lines or spans for `run --from`, and TREC run files."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from recallwright.app.personas import Identities
from recallwright.askers.base import Asker, AskOptions, Capability
from recallwright.capture.lists import page_number
from recallwright.capture.scope import is_foreign, is_inside
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.models import Id, Record
from recallwright.core.question import Job
from recallwright.core.validation import validate
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.files.text import json_lines, json_values, numbered_lines, read_text
from recallwright.gate.findings import Check, Finding

if TYPE_CHECKING:
    from recallwright.askers.traces.file import TraceFile

_OPENS_OTLP = re.compile(r'\s*\{\s*"resource(Spans|Metrics|Logs)"')
_FIELD_IN_RULE = re.compile(r"""@(?:\.|\[\s*['"])([^\s.\[\]'"=!<>&|(),]+)""")


class _Hit(Record):
    id: Id
    document: Id | None = None
    text: str | None = None
    score: float | None = None
    page: Any = None


def _named(value: Any) -> Any:
    if not isinstance(value, dict):
        return {"id": value}
    return {"document": value["documentId"], **value} if "documentId" in value else value


class _Line(Record):
    model_config = ConfigDict(title="line")

    id: Id
    hits: tuple[Annotated[_Hit, BeforeValidator(_named)], ...]
    latency_ms: float | None = Field(default=None, ge=0)


class FileAsker(Asker):
    provides = frozenset[Capability]()

    def __init__(self, config: Config, options: AskOptions, identities: Identities) -> None:
        assert options.hits_file
        self._file, self._settings = options.hits_file, config.settings
        self._as_written: dict[str, list[dict[str, Any]]] = {}
        """Holds each query's hits with all their fields, where a scope may need them."""
        self._fields: set[str] = set()

    @cached_property
    def _content(self) -> "dict[str, Retrieval] | TraceFile":
        text, name = read_text(self._file), display_path(self._file)
        if _OPENS_OTLP.match(text):
            from recallwright.askers.traces.file import TraceFile

            return TraceFile(name, json_values(text, name), self._settings)
        retrievals, has_scopes = {}, any(each.scope for each in self._settings.personas.values())
        for query_id, retrieval, items in _lines_in(text, name):
            retrievals[query_id] = retrieval
            if has_scopes:
                self._as_written[query_id] = named = list(map(_named, items))
                self._fields.update(*named)
        return retrievals

    def check(self, query_ids: Collection[str]) -> list[Finding]:
        ids = self._content if isinstance(self._content, dict) else ()
        if not (unknown := [name for name in ids if name not in query_ids]):
            return []
        message = f"{pluralize(len(unknown), 'line')} with an id that is not in the gold set: {join_first(unknown, 3)}"
        return [Finding(level="warn", check=Check.IDS, message=message)]

    def get(self, job: Job) -> Retrieval:
        if not isinstance(self._content, dict):
            return self._content.retrieval(job.question)
        if job.name not in self._content:
            raise RecallwrightError(f"{self._file} has no line with this id. Capture it.")
        retrieval, capture = self._content[job.name], self._settings.capture
        hits = tuple(hit.renamed(capture.map_ids) for hit in retrieval.hits)
        if (persona := job.question.persona) and (items := self._as_written.get(job.name)):
            hits = tuple(self._with_scope(hit, item, persona) for hit, item in zip(hits, items, strict=True))
        return retrieval.model_copy(update={"unit": capture.unit, "ordered": capture.order != "none", "hits": hits})

    def _with_scope(self, hit: Hit, item: dict[str, Any], persona: str) -> Hit:
        if is_inside(self._settings, persona, item, hit.source):
            return hit
        scope = self._settings.personas[persona].scope
        needed = list(dict.fromkeys(_FIELD_IN_RULE.findall((scope and scope.rule) or "")))
        if needed and self._fields.isdisjoint(needed):
            raise RecallwrightError(
                f"personas.{persona}.scope.rule reads {join_first(needed)}, which no hit in "
                f"{display_path(self._file)} has. Write each hit with the fields that the app gave it."
            )
        return replace(hit, foreign=is_foreign(self._settings, persona, item, hit.source))


def read_hits(path: Path) -> dict[str, Retrieval]:
    """Reads a file in which each line is `{"id": QUERY ID, "hits": [...]}`, best first."""
    return {query_id: retrieval for query_id, retrieval, _ in _lines_in(read_text(path), display_path(path))}


def _lines_in(text: str, name: str) -> Iterator[tuple[str, Retrieval, list[Any]]]:
    """Gives each line's query id, its retrieval, and its hits as they are written."""
    seen: set[str] = set()
    for place, value in json_lines(text, name):
        if isinstance(value, dict) and value.get("error"):
            raise RecallwrightError(
                f"{place} reports an error, so its hits cannot be judged. Capture that query again."
            )
        line = validate(_Line, value, place)
        if line.id in seen:
            raise RecallwrightError(f"{place}: {line.id} has hits on an earlier line too. Keep one line per query.")
        seen.add(line.id)
        hits = tuple(Hit(hit.id, hit.document, hit.text, hit.score, page=page_number(hit.page)) for hit in line.hits)
        yield line.id, Retrieval.model_construct(hits=hits, latency_ms=line.latency_ms), value["hits"]


def read_trec_run(path: Path) -> dict[str, Retrieval]:
    """Ranks by score, as trec_eval does. Equal scores keep the order of the rank column."""
    rows: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for place, line in numbered_lines(read_text(path), display_path(path)):
        try:
            query, _, document, rank, score, *_ = line.split()
            if not math.isfinite(float(score)):
                raise ValueError(score)
            rows[query].append((-float(score), float(rank), document))
        except ValueError:
            raise RecallwrightError(
                f"{place} is neither a run.json nor a TREC run line: QUERY Q0 DOCUMENT RANK SCORE TAG. Check the file."
            ) from None
    return {
        query: Retrieval(
            hits=tuple(Hit(name, name, None, -cost) for cost, _, name in sorted(each, key=lambda row: row[:2]))
        )
        for query, each in rows.items()
    }
