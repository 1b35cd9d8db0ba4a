"""The gold file, read afresh for every action and changed only where the page has seen what it changes."""

import hashlib
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, GoldSet, Labelled, QueuedQuestion
from recallwright.files.reading import display_path, read_bytes
from recallwright.goldsets.edit import asked_by, derive_id, put_query, question_key, remove_query, with_queue
from recallwright.goldsets.file import gold_lock, read_gold_set, write_gold_set
from recallwright.labeler.actions import Accept, Action, Confirm
from recallwright.labeler.editable import EditableQuery

Entry = GoldQuery | QueuedQuestion


class ConflictError(RecallwrightError):
    """The file no longer holds what the page showed."""


@dataclass(frozen=True)
class Contents:
    gold: GoldSet
    version: str
    """A digest of the file's bytes."""
    entries: dict[str, Entry]
    """By id. A queued question without one goes by the id that it will get."""

    def draft(self, name: str) -> EditableQuery | None:
        return EditableQuery.of(self.entries[name], name) if name in self.entries else None

    def is_sealed(self, draft: EditableQuery) -> bool:
        """Says whether the query is frozen, and demands what it did then."""
        return draft.complete and self.gold.resolve(draft.as_query()).digest() == draft.frozen

    def place_in_queue(self, name: str) -> int | None:
        return next((at for at, entry in enumerate(self.gold.queue) if entry is self.entries.get(name)), None)


@dataclass(frozen=True)
class Saved:
    name: str
    before: Contents
    after: Contents


class GoldEditor:
    """Applies the page's actions to one gold file."""

    def __init__(self, path: Path, by: str, ids_elsewhere: Collection[str] = ()) -> None:
        self.path = path
        self.by = by
        self._ids_elsewhere = frozenset(ids_elsewhere)
        self._lock = threading.RLock()
        self._latest = Contents(GoldSet(queries=()), "absent", {})

    def read(self) -> Contents:
        with self._lock:
            if not self.path.exists():
                return Contents(GoldSet(queries=()), "absent", {})
            version = hashlib.sha256(read_bytes(self.path)).hexdigest()
            if version != self._latest.version:
                gold = read_gold_set(self.path)
                self._latest = Contents(gold, version, self._name_entries(gold))
            return self._latest

    def add(self, question: str) -> Saved:
        """Queues the question, unless the set already has it."""
        with self._locked() as contents:
            key = question_key(question)
            if known := next((name for name, entry in contents.entries.items() if asked_by(entry) == key), None):
                return Saved(known, contents, contents)
            name = derive_id(question, taken=self._ids_elsewhere | contents.entries.keys())
            return self._put(contents, name, EditableQuery(id=name, query=question))

    def edit(self, name: str, revision: str, action: Action) -> Saved:
        with self._locked() as contents:
            draft = self._as_seen(contents, name, revision)
            assert draft is not None
            edited = action.apply(draft)
            if edited is None:
                return self._put(contents, name, None)
            if edited.revision == revision and not isinstance(action, Confirm):
                return Saved(name, contents, contents)
            # Tags, k and a quarantine say nothing about whether the labels are right.
            judged = edited.changed(tags=draft.tags, k=draft.k, quarantine=draft.quarantine).revision != revision
            if judged or isinstance(action, Confirm | Accept):
                now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
                edited = edited.changed(labelled=Labelled(by=self.by, at=now))
            # A query that was edited by hand after freezing stays refused, until someone freezes it knowingly.
            if contents.is_sealed(draft) and not contents.is_sealed(edited):
                edited = edited.changed(frozen=None)
            return self._put(contents, name, edited)

    def restore(self, name: str, revision: str | None, draft: EditableQuery | None, place: int | None) -> Saved:
        """Undoes an edit: puts a query back as it was, frozen digest and place in the queue included."""
        with self._locked() as contents:
            self._as_seen(contents, name, revision)
            return self._put(contents, name, draft and draft.changed(id=name), place)

    def freeze(self, version: str) -> Contents:
        with self._locked() as contents:
            if contents.version != version:
                raise ConflictError(f"{display_path(self.path)} was changed elsewhere, so nothing was frozen.")
            if not contents.gold.queries:
                raise RecallwrightError("There is nothing to freeze. Give a question a must-label first.")
            write_gold_set(self.path, contents.gold.with_all_frozen())
            return self.read()

    @contextmanager
    def _locked(self) -> Iterator[Contents]:
        with self._lock, gold_lock(self.path):
            yield self.read()

    def _as_seen(self, contents: Contents, name: str, revision: str | None) -> EditableQuery | None:
        draft = contents.draft(name)
        if (draft and draft.revision) != revision:
            raise ConflictError(
                f"It was {'changed' if draft else 'removed'} in another tab or outside the page. "
                f"That is kept in {display_path(self.path)}, and your last action was not saved."
            )
        return draft

    def _put(self, contents: Contents, name: str, draft: EditableQuery | None, place: int | None = None) -> Saved:
        queue = [entry for entry in contents.gold.queue if entry is not contents.entries.get(name)]
        if draft and draft.complete:
            query = draft.as_query()
            # put_query gives the order. It would also thaw a query edited by hand, which undo must leave refused.
            ordered = (query if each.id == name else each for each in put_query(contents.gold, query).queries)
            gold = contents.gold.model_copy(update={"queries": tuple(ordered)})
        else:
            gold = remove_query(contents.gold, name)
            if draft:
                place = contents.place_in_queue(name) if place is None else place
                queue.insert(place or 0, draft.as_queued())
        # The queue is set here because put_query also drops look-alike questions, which may hold unfinished work.
        write_gold_set(self.path, with_queue(gold, queue))
        return Saved(name, contents, self.read())

    def _name_entries(self, gold: GoldSet) -> dict[str, Entry]:
        entries: dict[str, Entry] = {query.id: query for query in gold.queries}
        taken = {*entries, *self._ids_elsewhere}
        reserved = taken | {entry.id for entry in gold.queue if entry.id}
        for entry in gold.queue:
            own = entry.id if entry.id not in taken else None
            name = own or derive_id(entry.query, entry.history, entry.persona, reserved, entry.vars)
            entries[name] = entry
            taken.add(name)
            reserved.add(name)
        return entries
