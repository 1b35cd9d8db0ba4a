"""Turns the passages of a turn's prompts into a retrieval."""

from hashlib import sha256

from recallwright.askers.prompts.letters import letters_of
from recallwright.askers.prompts.passages import Passage
from recallwright.askers.prompts.store import Found
from recallwright.capture.reader import Reader, merged
from recallwright.capture.scope import is_foreign, is_inside
from recallwright.config.settings import Settings
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.wording import encodable, join_first


class PromptReader:
    def __init__(self, settings: Settings) -> None:
        self.reader, self._settings = Reader(settings), settings

    def retrieval(self, found: Found, persona: str | None) -> Retrieval:
        """Reads every prompt, since a leak in any of them has reached the model."""
        capture = self._settings.capture
        lists = [tuple(self._hit(passage, persona) for passage in each) for each in found.lists]
        searches, hits = tuple(dict.fromkeys(filter(None, lists))), lists[-1]
        if capture.combine != "last":
            hits = merged(searches) if capture.combine == "any" else tuple(hit for each in searches for hit in each)
        else:
            # Where the last prompt has none, it helps to see that an earlier one had some.
            searches = () if hits else (*searches, hits)
        return Retrieval(
            hits=hits,
            unit=capture.unit,
            searches=searches if len(searches) > 1 else (),
            any_search=capture.combine == "any",
            latency_ms=found.latency_ms,
        )

    def _hit(self, passage: Passage, persona: str | None) -> Hit:
        """Gives text that several documents hold a name that none of them has, so that it meets no label for one."""
        settings, names = self._settings, list(dict.fromkeys(map(self.reader.renamed, passage.documents)))
        document = names[0] if len(names) == 1 else f"one of {join_first(names, 3)}"
        items = {name: {"id": name, "document": name, "text": passage.text} for name in names}
        is_permitted = persona is None or any(is_inside(settings, persona, item, name) for name, item in items.items())
        foreign = not is_permitted and is_foreign(settings, persona, items[names[0]], names[0])
        digest = sha256(letters_of(passage.text)).hexdigest()[:8]
        candidates = tuple(names) if len(names) > 1 else ()
        return Hit(f"{document}#{digest}", document, encodable(passage.text), foreign=foreign, candidates=candidates)
