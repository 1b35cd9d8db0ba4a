"""Turns the lists of one turn into a retrieval."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from recallwright.capture.lists import ListReader
from recallwright.capture.paths import pick
from recallwright.capture.scope import is_foreign
from recallwright.capture.shape import Shape
from recallwright.config.capture import Source
from recallwright.config.fields import Pick
from recallwright.config.settings import Settings
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Hit, Hits, Retrieval
from recallwright.core.names import is_prose
from recallwright.core.wording import encodable
from recallwright.gate.contract_checks import to_text, values_of

_MOST_WORDS_IN_A_TITLE = 25
Lists = Sequence[list[Any]]
"""These are the hits as the app sent them, one list per search or frame."""


class Reader:
    def __init__(self, settings: Settings) -> None:
        capture = settings.capture
        if capture.dom and "id" not in capture.model_fields_set:
            capture = capture.model_copy(update={"id": Pick(path="$.text")})
        self.capture = capture
        self.timeout = settings.timeout / 1000
        self.main = ListReader(capture, "capture")
        self.stages = {name: ListReader(capture.stage(name), f"capture.stages.{name}") for name in capture.stages}
        self.answer = capture.answer_source()
        self._reply = Shape.from_setting(capture.reply_schema, "capture.replySchema") if capture.reply_schema else None
        self._facts = settings.contract.from_hits if settings.contract else {}
        self._settings = settings

    @property
    def sources(self) -> list[Source]:
        stages = (stage.source for stage in self.stages.values())
        return [self.capture, *stages, *filter(None, [self.answer])]

    def check_reply(self, data: Any) -> None:
        if self._reply and (error := self._reply.breach(data)):
            rule = f"{error.validator}: {to_text(error.validator_value)}"
            raise CaptureError(
                f"the reply breaks capture.replySchema at {error.json_path} ({rule}). Mend the app, or the schema."
            )

    def check_scope(self, reader: ListReader, items: list[Any], persona: str | None) -> None:
        """Records the leaks of a list as it arrives, since its turn may fail or be asked again."""
        # A list that cannot be read is reported if it comes to be judged.
        with suppress(CaptureError):
            self._hits(reader, items if persona else [], persona)

    def retrieval(
        self,
        lists: Lists,
        stages: Mapping[str, Lists],
        persona: str | None,
        queries: Sequence[str | None] = (),
        **more: Any,
    ) -> Retrieval:
        """Reads the lists of a turn. `queries` says what each of them was searched for."""
        searches = [self._hits(self.main, items, persona) for items in lists]
        distinct: dict[Hits, str | None] = {}
        for search, query in zip_longest(searches, queries):
            distinct.setdefault(self._ranked(search), query)
        one_per_frame = self.capture.combine == "append" and all(len(search) == 1 for search in distinct)
        several = distinct if len(distinct) > 1 and not one_per_frame else {}
        asked = tuple((distinct if len(distinct) == 1 else several).values())
        return Retrieval.model_construct(
            hits=self._ranked(_combined(self.main, searches)),
            ordered=self.capture.order != "none",
            unit=self.capture.unit,
            searches=tuple(several),
            search_queries=asked if any(asked) else (),
            any_search=self.capture.combine == "any",
            stages={
                name: _combined(self.stages[name], [self._hits(self.stages[name], items, persona) for items in each])
                for name, each in stages.items()
                if each
            },
            facts={name: _values(field, lists) for name, field in self._facts.items()},
            **more,
        )

    def renamed(self, name: str) -> str:
        return encodable(self.capture.map_ids.get(name, name))

    def _hits(self, reader: ListReader, items: list[Any], persona: str | None) -> Hits:
        hits = []
        for rank, item in enumerate(items, 1):
            fields = reader.fields_of(item, rank)
            name, document, text = self.renamed(fields["id"]), fields.get("document"), fields.get("text")
            document = document and self.renamed(document)
            if text is None and self._is_text(name, item):
                text = name
            foreign = is_foreign(self._settings, persona, item, document or name)
            hits.append(Hit(name, document, text and encodable(text), fields.get("score"), foreign, fields.get("page")))
        return tuple(hits)

    def _is_text(self, name: str, item: Any) -> bool:
        """Says whether a hit's id is really its text, which `Hit` then names by a digest."""
        is_drawn = self.capture.dom and name == item.get("text")
        return is_prose(name) if is_drawn else name.count(" ") >= _MOST_WORDS_IN_A_TITLE

    def _ranked(self, hits: Hits) -> Hits:
        order = self.capture.order
        if order in ("wire", "none"):
            return hits
        if any(hit.score is None for hit in hits):
            raise CaptureError(f'capture.order is "{order}", and a hit has no score. Check capture.score.')
        return tuple(sorted(hits, key=lambda hit: hit.score or 0, reverse=order == "score"))


def merged(searches: Sequence[Hits]) -> Hits:
    """Joins searches rank by rank. A hit that several of them found stands once, at its best rank."""
    first_found: dict[Hit, int] = {}
    return tuple(
        hit
        for rank in zip_longest(*searches)
        for number, hit in enumerate(rank)
        if hit and first_found.setdefault(replace(hit, score=None), number) == number
    )


def _combined(reader: ListReader, searches: Sequence[Hits]) -> Hits:
    if reader.source.combine == "any":
        return merged(searches)
    return tuple(hit for search in (searches if reader.source.combine == "append" else searches[-1:]) for hit in search)


def _values(field: Pick, lists: Lists) -> tuple[str, ...]:
    return values_of(pick(field, item) for items in lists for item in items)
