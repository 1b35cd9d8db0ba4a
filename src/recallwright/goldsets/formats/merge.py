"""Merges imported rows into a gold set, and accounts for every one of them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, GoldSet, QueuedQuestion, is_from_init
from recallwright.core.labels import describe, key_of, options_of
from recallwright.core.validation import validate
from recallwright.core.wording import join_first, pluralize, quoted
from recallwright.goldsets.edit import asked_by, derive_id, enqueue, put_queries, question_key, with_queue
from recallwright.goldsets.formats.rows import ALIASES, CUMULATIVE, ROLES, Imported, Row, fields_of, join_rows

_LISTED = 20
_COUNTED = ("added", "changed", "unchanged", "removed", "queued")
_UNDONE = "Warning: --replace undid what a person had labelled, edited or frozen, in"
_UNQUEUED = "removed from the queue"


def merge(gold: GoldSet, imported: Imported, replace: bool = False) -> tuple[GoldSet, list[str]]:
    """Returns the merged set, and a report whose first line sums it up. Only `replace` deletes what the file lacks."""
    rows = join_rows(imported.rows)
    merger = _Merger(gold, imported, replace)
    for row in rows:
        merger.take(row)
    merged = merger.result()
    notes = []
    if judged := sum(len(row.given.get("not_relevant", ())) for row in rows):
        notes.append(f"kept as notRelevant, which demands nothing: {pluralize(judged, 'judgment')}")
    return merged, list(_report(merger.said, [*imported.notes, *notes]))


def _report(said: dict[str, list[str]], notes: list[str]) -> Iterator[str]:
    yield ", ".join(f"{len(said[what]):,} {what}" for what in _COUNTED) + " for labelling."
    yield from (f"  changed {change}" for change in said["changed"][:_LISTED])
    if len(said["changed"]) > _LISTED:
        yield f"  ... and {len(said['changed']) - _LISTED:,} more."
    for what, names in said.items():
        if names and what not in ("changed", "unchanged"):
            # Whatever is lost is named in full.
            most = len(names) if what in ("removed", _UNDONE, _UNQUEUED) else 5
            yield f"  {what}: {join_first(list(dict.fromkeys(names)), most)}"
    yield from (f"  {note}" for note in notes)


class _Merger:
    def __init__(self, gold: GoldSet, imported: Imported, replace: bool) -> None:
        self.before, self.columns, self.replace = gold, imported.fields, replace
        settings = fields_of(validate(GoldSet, {**imported.settings, "queries": []}, "the settings of the set"))
        del settings["queries"]
        self.target = gold.model_copy(update=settings) if replace or not gold.queries else gold
        # Where the set keeps its own k and floor, the file's go to each query, so that it demands what it did.
        self.inherited = {
            name: settings[name]
            for name in settings.keys() & {"k", "floor"}
            if settings[name] != getattr(self.target, name)
        }
        self.by_id = {query.id: query for query in gold.queries}
        self.by_question: dict[str | None, list[GoldQuery]] = defaultdict(list)
        for query in gold.queries:
            self.by_question[asked_by(query)].append(query)
        # What `init` queued has only the app's own top hit, which is no work for a row to take along.
        self.waiting: dict[str | None, QueuedQuestion] = {asked_by(q): q for q in gold.queue if not is_from_init(q)}
        self.named = {row.given["id"] for row in imported.rows if "id" in row.given}
        self.taken = self.by_id.keys() | self.named
        self.queries: dict[str, GoldQuery] = {}
        self.queue: list[QueuedQuestion] = []
        self.said: dict[str, list[str]] = defaultdict(list, {what: [] for what in _COUNTED})
        """Holds, for each thing that happened, the queries to which it did."""

    def take(self, row: Row) -> None:
        old = self._match(row)
        fields = self._combine(self.inherited | row.given, old or self.waiting.get(row.question))
        if "grades" in row.given:
            _drop_needless_grades(fields)
        if "query" not in fields:
            raise RecallwrightError(f"{row.place} has no question. Add it, or delete the row.")
        if fields.get("no_answer") or fields.get("must_retrieve"):
            self._keep(self._query_of(row, fields, old), old, fields.get("frozen"))
        else:
            self.queue.append(QueuedQuestion(**_within(QueuedQuestion, fields)))
            if old and not self.replace:
                raise RecallwrightError(
                    f"{row.place} leaves {old.id} without a mustRetrieve label. "
                    "Give it one, or pass --replace to move it to the labelling queue."
                )

    def _match(self, row: Row) -> GoldQuery | None:
        if "id" not in row.given:
            alike = [query for query in self.by_question.get(row.question, ()) if query.id not in self.named]
            if len(alike) > 1:
                ids = join_first([query.id for query in alike])
                raise RecallwrightError(f"{row.place} could be any of {ids}. Say which in an id column.")
            return alike[0] if alike else None
        old = self.by_id.get(row.given["id"])
        if old is None or self.replace or question_key(row.given.get("query", old.query)) == question_key(old.query):
            return old
        # Two sheets that both number their rows from 1 must not pool their labels.
        same_labels = set(map(key_of, old.must_retrieve)) & set(map(key_of, row.given.get("must_retrieve", ())))
        if not same_labels and not (old.no_answer and row.given.get("no_answer")):
            raise RecallwrightError(
                f"{row.place}: the id {old.id} already belongs to {quoted(old.query)}, which has other labels. "
                "Give the row another id, or pass --replace to make the set follow the file."
            )
        return old

    def _combine(self, given: dict[str, Any], old: GoldQuery | QueuedQuestion | None) -> dict[str, Any]:
        if old is None:
            return given
        cleared = set(self.columns) - {"id", "query", "frozen"} if self.replace else set()
        cleared |= {other for one, other in permutations(("no_answer", "must_retrieve")) if given.get(one)}
        held = {name: value for name, value in fields_of(old).items() if name not in cleared}
        fields = held | given
        if "grades" in held:
            fields["grades"] = held["grades"] | fields["grades"]
        placed = {key_of(label) for role in ROLES for label in given.get(role, ())}
        for name in held.keys() & CUMULATIVE:
            stated = {key_of(each): each for each in given.get(name, ())}
            # A label that the file puts in another role has moved there.
            moved = placed - stated.keys() if name in ROLES else set()
            staying = {key_of(each): each for each in held[name] if key_of(each) not in moved}
            fields[name] = tuple((staying | stated).values())
            if name in self.columns and staying.keys() - stated.keys():
                what = "kept labels or tags that the file lacks (--replace removes them)"
                self.said[what].append(old.id or quoted(old.query))
        return fields

    def _query_of(self, row: Row, fields: dict[str, Any], old: GoldQuery | None) -> GoldQuery:
        if old is None and "id" not in row.given and ("id" not in fields or fields["id"] in self.taken):
            parts = {name: fields[name] for name in fields.keys() & {"history", "persona", "vars"}}
            fields["id"] = derive_id(fields["query"], taken=self.taken, **parts)
        self.taken.add(fields["id"])
        data = {ALIASES[name]: each for name, each in _within(GoldQuery, fields).items() if name != "frozen"}
        query = validate(GoldQuery, data, row.place)
        if (digest := self.target.resolve(query).digest()) in (fields.get("frozen"), old and old.frozen):
            query = query.model_copy(update={"frozen": digest})
        if old and old.labelled and _relabelled(old, query):
            # A file that lacks the signature was written before those labels were.
            self.said[_UNDONE] += [old.id] if self.replace and old.labelled != row.given.get("labelled") else []
            query = query.model_copy(update={"labelled": None}) if old.labelled == query.labelled else query
        return query

    def _keep(self, query: GoldQuery, old: GoldQuery | None, seal: str | None) -> None:
        self.queries[query.id] = query
        differences = "; ".join(_differences(self.before.resolve(old), self.target.resolve(query))) if old else ""
        if old and not differences and (old.frozen or not query.frozen):
            self.queries[old.id] = old if self.target.resolve(old) == self.before.resolve(old) else query
            self.said["unchanged"].append(old.id)
            return
        self.said["changed" if old else "added"].append(f"{query.id}: {differences or 'frozen'}" if old else query.id)
        if seal and not query.frozen:
            self.said["review, then run `recallwright gold freeze`; no longer frozen"].append(query.id)

    def result(self) -> GoldSet:
        gold, said = self.target, self.said
        absent = [query for query in gold.queries if query.id not in self.queries]
        said["removed" if self.replace else "kept, though not in the file (--replace removes them)"] = [
            query.id for query in absent
        ]
        if self.replace:
            said[_UNDONE] += [query.id for query in absent if query.labelled or query.frozen]
            listed = {*map(asked_by, self.queue), *map(asked_by, self.queries.values())}
            said[_UNQUEUED] = [quoted(entry.query) for entry in gold.queue if asked_by(entry) not in listed]
            staying = tuple(query for query in gold.queries if query.id in self.queries)
            gold = with_queue(gold.model_copy(update={"queries": staying}), ())
        merged = put_queries(gold, [query for query in self.queries.values() if query is not self.by_id.get(query.id)])
        if not gold.queries:
            merged = merged.model_copy(update={"queries": tuple(self.queries.values())})
        return self._with_queue(merged)

    def _with_queue(self, gold: GoldSet) -> GoldSet:
        labelled = {asked_by(query): query.id for query in gold.queries}
        for entry, question in zip(self.queue, map(asked_by, self.queue), strict=True):
            if question in labelled:
                self.said["not queued, as the same question is labelled under another id"].append(labelled[question])
            else:
                self.said["already queued" if question in self.waiting else "queued"].append(quoted(entry.query))
        twins = [query.id for query in self.queries.values() if labelled.get(asked_by(query)) != query.id]
        self.said["asking the same as another query (`recallwright gold check` lists them)"] = twins
        return enqueue(gold, self.queue)


def _drop_needless_grades(fields: dict[str, Any]) -> None:
    """Keeps a set of yes-or-no judgements as short as it was: a must-label gains 1 without being told."""
    must = {describe(option) for label in fields.get("must_retrieve", ()) for option in options_of(label)}
    if grades := {name: grade for name, grade in fields.pop("grades").items() if grade != 1 or name not in must}:
        fields["grades"] = grades


def _within(model: type[GoldQuery | QueuedQuestion], fields: dict[str, Any]) -> dict[str, Any]:
    return {name: fields[name] for name in fields.keys() & model.model_fields}


def _relabelled(old: GoldQuery, new: GoldQuery) -> bool:
    return any(set(getattr(old, role)) != set(getattr(new, role)) for role in ROLES)


def _differences(old: GoldQuery, new: GoldQuery) -> Iterator[str]:
    for name in GoldQuery.model_fields:
        then, now = getattr(old, name), getattr(new, name)
        if then == now or name == "frozen":
            continue
        if name in CUMULATIVE:
            gained = [f"+{describe(each)}" for each in now if each not in then]
            lost = [f"-{describe(each)}" for each in then if each not in now]
            if gained or lost:
                yield f"{ALIASES[name]} {join_first([*lost, *gained])}"
        else:
            yield ALIASES[name] + (f" {then} -> {now}" if name in ("k", "floor") else "")
