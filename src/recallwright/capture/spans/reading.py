"""Turns what the spans say into a retrieval, by the same reader as hits from the network."""

from recallwright.capture.reader import Reader
from recallwright.capture.spans.items import Item
from recallwright.capture.spans.searches import Found
from recallwright.config.capture import Capture, HitSource
from recallwright.config.fields import Pick
from recallwright.config.settings import Settings
from recallwright.config.traces import HIT_DEFAULTS
from recallwright.core.hits import Retrieval

_ANY_SOURCE = {"combine", "order", "unit", "map_ids"}


class TraceReader:
    def __init__(self, settings: Settings) -> None:
        capture = settings.capture
        if capture.traces is None:
            # The config's paths are for the app's replies, and say nothing about a file of spans.
            kept = {name: getattr(capture, name) for name in _ANY_SOURCE}
            capture = Capture.model_validate({"traces": {}, **kept})
        capture = capture.model_copy(update={"stages": {"pool": HitSource(), **capture.stages}})
        self._has_default_document = capture.document == Pick(path=HIT_DEFAULTS["document"])
        self._readers = {
            (lacks_documents, is_shared): Reader(
                settings.model_copy(update={"capture": capture.model_copy(update=without | shared)})
            )
            for lacks_documents, without in ((False, {}), (True, {"document": None}))
            for is_shared, shared in ((False, {}), (True, {"combine": "any"}))
        }
        self.reader = self._readers[False, False]

    def retrieval(self, found: Found, persona: str | None) -> Retrieval:
        searches = found.searches
        pools = [search.items if search.pool is None else search.pool for search in searches]
        has_pool = any(search.pool is not None for search in searches)
        is_shared = self.reader.capture.combine == "last" and found.side_by_side > 1
        if is_shared:
            # None of these came last, so the app answered from them all. Earlier searches were only candidates.
            has_pool |= len(searches) > found.side_by_side
            searches = searches[-found.side_by_side :]
        stages = ({"pool": pools} if has_pool else {}) | found.stages
        lists = [search.items for search in searches] or [[]]
        items = [item for each in [lists, *stages.values()] for items in each for item in items]
        lacks_documents = self._has_default_document and all(item["document"] is None for item in items)

        def filled(each: list[list[Item]]) -> list[list[Item]]:
            return [[self._filled(item, found) for item in items] for items in each]

        return self._readers[lacks_documents, is_shared].retrieval(
            filled(lists),
            {name: filled(each) for name, each in stages.items()},
            persona,
            [search.query for search in searches],
            usage=found.usage,
            latency_ms=found.latency_ms,
        )

    def _filled(self, item: Item, found: Found) -> Item:
        model = {"embeddingModel": found.embedding_model} if found.embedding_model else {}
        return model | item | ({"document": item["id"]} if item["document"] is None else {})
