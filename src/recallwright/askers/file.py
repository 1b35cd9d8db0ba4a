"""Hits that something else captured: JSON Lines or spans for `run --from`, and TREC run files."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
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
from recallwright.core.hits import Hit, Hits, Retrieval
from recallwright.core.models import Id, Record
from recallwright.core.question import Job
from recallwright.core.validation import validate
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.files.text import json_lines, json_values, numbered_lines, read_text
from recallwright.gate.findings import Check, Finding

if TYPE_CHECKING:
    from recallwright.askers.traces.file import TraceFile

_AS_UTF8 = "Write the file as UTF-8."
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


@dataclass(frozen=True)
class _Attempt:
    """One line. A test runner that retries a query writes several."""

    retrieval: Retrieval
    items: list[dict[str, Any]]
    """These are the hits with all their fields, where a scope may need them."""


class FileAsker(Asker):
    provides = frozenset[Capability]()

    def __init__(self, config: Config, options: AskOptions, identities: Identities) -> None:
        assert options.hits_file
        self._file, self._settings = options.hits_file, config.settings
        self._fields: set[str] = set()

    @cached_property
    def _content(self) -> "dict[str, list[_Attempt]] | TraceFile":
        text, name = read_text(self._file, advice=_AS_UTF8), display_path(self._file)
        if _OPENS_OTLP.match(text):
            from recallwright.askers.traces.file import TraceFile

            return TraceFile(name, json_values(text, name), self._settings)
        return self._attempts_in(text, name)

    def _attempts_in(self, text: str, name: str) -> dict[str, list[_Attempt]]:
        """Reads lines of the form `{"id": QUERY ID, "hits": [...]}`. An error stands unless a later line has hits."""
        attempts: dict[str, list[_Attempt]] = {}
        errors: dict[str, str] = {}
        has_scopes = any(each.scope for each in self._settings.personas.values())
        for place, value in json_lines(text, name):
            if isinstance(value, dict) and value.get("error"):
                errors[validate(_Line, value | {"hits": []}, place).id] = place
                continue
            line = validate(_Line, value, place)
            errors.pop(line.id, None)
            hits = tuple(Hit(it.id, it.document, it.text, it.score, page=page_number(it.page)) for it in line.hits)
            items = list(map(_named, value["hits"])) if has_scopes else []
            self._fields.update(*items)
            retrieval = Retrieval.model_construct(hits=hits, latency_ms=line.latency_ms)
            attempts.setdefault(line.id, []).append(_Attempt(retrieval, items))
        for place in errors.values():
            raise RecallwrightError(
                f"{place} reports an error, so its hits cannot be judged. Capture that query again."
            )
        return attempts

    def check(self, query_ids: Collection[str]) -> list[Finding]:
        attempts = self._content if isinstance(self._content, dict) else {}
        unknown = [name for name in attempts if name not in query_ids]
        varied = [name for name, each in attempts.items() if len({_ids(it.retrieval.hits) for it in each}) > 1]
        notes = [
            (unknown, f"{pluralize(len(unknown), 'line')} with an id that is not in the gold set"),
            (varied, f"{pluralize(len(varied), 'query')} had other hits on an earlier line, and the last one counts"),
        ]
        return [
            Finding(level="warn", check=Check.IDS, message=f"{note}: {join_first(names, 3)}")
            for names, note in notes
            if names
        ]

    def get(self, job: Job) -> Retrieval:
        if not isinstance(self._content, dict):
            return self._content.retrieval(job.question)
        if job.name not in self._content:
            raise RecallwrightError(f"{self._file} has no line with this id. Capture it.")
        attempts, capture = self._content[job.name], self._settings.capture
        lists = [self._hits(each, job.question.persona) for each in attempts]
        # As with an app that searches again, the last list is scored, and a leak in any of them counts.
        searches = tuple(lists) if len(set(map(_ids, lists))) > 1 else ()
        found = {"unit": capture.unit, "ordered": capture.order != "none", "hits": lists[-1], "searches": searches}
        return attempts[-1].retrieval.model_copy(update=found)

    def _hits(self, attempt: _Attempt, persona: str | None) -> Hits:
        hits = tuple(hit.renamed(self._settings.capture.map_ids) for hit in attempt.retrieval.hits)
        if persona and attempt.items:
            return tuple(self._with_scope(hit, item, persona) for hit, item in zip(hits, attempt.items, strict=True))
        return hits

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


def _ids(hits: Hits) -> tuple[tuple[str, str | None], ...]:
    return tuple((hit.id, hit.document) for hit in hits)


def read_trec_run(path: Path) -> dict[str, Retrieval]:
    """Ranks by score, as trec_eval does. Equal scores keep the order of the rank column."""
    rows: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for place, line in numbered_lines(read_text(path, advice=_AS_UTF8), display_path(path)):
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
