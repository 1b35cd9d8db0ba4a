"""`gold sync`: writes down how a gold set's documents have changed, in the set and in its baselines."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, GoldSet
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.result import QueryResult
from recallwright.goldsets.edit import put_queries
from recallwright.goldsets.file import gold_lock, read_gold_set, write_gold_set
from recallwright.goldsets.following import Drift, Follower
from recallwright.goldsets.generate.source import open_gold_source
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.provenance import changed_since
from recallwright.runs.sources import are_found

_MOST_TRIES = 3
"""A document that has this many drafts, and none that is found, gets no more."""


def sync(path: Path, baseline_files: Sequence[Path], others: Sequence[GoldQuery], most: int) -> list[str]:
    """Returns the lines that say what changed. `others` are the queries of the suite's other gold sets."""
    with ExitStack() as held:
        for each in sorted({path.resolve(), *(file.resolve() for file in baseline_files)}):
            held.enter_context(gold_lock(each))
        gold = read_gold_set(path)
        baselines = {file: read_baseline(file) for file in baseline_files}
        baselines = {
            file: each for file, each in baselines.items() if each.entries.keys() & {q.id for q in gold.queries}
        }
        follower = _follower_of(path, gold, held)
        drift = follower.drift(gold.queries)
        kept = [_anchored(gold, query, drift) for query in gold.queries if query.id not in drift.set_aside]
        changed = changed_since(path.resolve(), path.resolve().parent / gold.source.path) if gold.source else set()
        drafts, waiting = _drafts(follower, [*kept, *others], next(iter(baselines.values()), None), changed, most)
        synced = put_queries(gold.model_copy(update={"queries": tuple(kept)}), drafts)
        if not synced.queries:
            raise RecallwrightError(
                f"Nothing would be left of {display_path(path)}. Check that its documents are there."
            )
        # The baselines go first. They suit the old set too, so a sync that is cut short can be run again.
        for file, baseline in baselines.items():
            if (moved := _brought_along(baseline, synced, drift, drafts)).queries != baseline.queries:
                write_baseline(file, moved)
        if synced.queries != gold.queries:
            write_gold_set(path, synced, keep_layout=True)
        return [*_summary(display_path(path), drift, drafts, waiting), *follower.source.documents.skipped_lines()]


def _follower_of(path: Path, gold: GoldSet, held: ExitStack) -> Follower:
    if (source := open_gold_source(path, gold)) is None:
        problem = f"its documents are not at {gold.source.path}. Correct source.path" if gold.source else None
        problem = problem or "it does not say where its documents are. Run `recallwright gold generate DOCUMENTS` once"
        raise RecallwrightError(f"{display_path(path)} cannot be synced: {problem}.")
    return Follower(held.enter_context(closing(source)))


def _anchored(gold: GoldSet, query: GoldQuery, drift: Drift) -> GoldQuery:
    today = drift.anchored.get(query.id, query)
    is_refrozen = query.frozen and today is not query
    return today.model_copy(update={"frozen": gold.resolve(today).digest()}) if is_refrozen else today


def _drafts(
    follower: Follower, queries: Sequence[GoldQuery], baseline: Baseline | None, changed: set[str], most: int
) -> tuple[list[GoldQuery], int]:
    """Drafts one query for each document that none covers. Also counts the documents that must wait their turn.

    Where some of them have `changed`, only those are drafted for. A writer's branch then holds just its own drafts,
    and not ones for old documents, which would meet those of every other branch.
    """
    tries = Counter(query.generated.source for query in queries if query.generated)
    bare = [each for each in follower.uncovered(are_found(queries, baseline)) if tries[each.id] < _MOST_TRIES]
    due = [each.id for each in [each for each in bare if each.path in changed] or bare]
    due = sorted(due, key=lambda name: (tries[name], hashlib.sha256(name.encode(errors="replace")).digest()))[:most]
    return follower.source.draft(due, queries), len(bare) - len(due)


def _brought_along(baseline: Baseline, gold: GoldSet, drift: Drift, drafts: Sequence[GoldQuery]) -> Baseline:
    """Drops the retired queries, and lets the others keep their ranks under their new labels."""
    entries = {name: entry for name, entry in baseline.entries.items() if name not in drift.set_aside}
    for name, query in drift.anchored.items():
        if name in entries and len(entries[name].must_retrieve) == len(query.must_retrieve):
            entries[name] = entries[name].model_copy(update={"must_retrieve": query.must_retrieve})
    for query in map(gold.resolve, drafts):
        unasked = QueryResult(id=query.id, status="pass", gold=query, ranks=(None,) * len(query.must_retrieve))
        entries.setdefault(query.id, Entry.of(unasked).model_copy(update={"pending": True}))
    return Baseline(queries=tuple(entries[name] for name in sorted(entries)))


def _summary(name: str, drift: Drift, drafts: Sequence[GoldQuery], waiting: int) -> Iterator[str]:
    sources = [query.generated.source or "" for query in drafts if query.generated]
    yield f"{name}: {len(drift.anchored):,} re-anchored, {len(drift.set_aside):,} retired, {len(drafts):,} drafted."
    if drift.anchored:
        yield f"  re-anchored: {join_first(list(drift.anchored))}"
    yield from (f"  retired {query}: {why}" for query, why in drift.set_aside.items())
    if drafts:
        yield f"  drafted for {join_first(sources)}. A draft can fail a run once `baseline update` has recorded it."
    if waiting:
        yield f"  {pluralize(waiting, 'more document')} to cover. Run it again, in a pull request of its own."
