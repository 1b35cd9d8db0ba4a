"""Renames documents in gold sets and baselines together, so that the baseline still measures the same."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldSet
from recallwright.core.hits import Hit
from recallwright.core.labels import Label, Target, canonical, describe, fields_needed, names, options_of
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.files.together import undo_unfinished, write_together
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.checks import best_rank
from recallwright.goldsets.file import gold_lock, read_gold_set, write_gold_set
from recallwright.goldsets.renaming import Renamer, options_in
from recallwright.runs.baseline_file import every_profile, read_baseline, write_baseline


def baselines_of(config: Config) -> list[Path]:
    """Lists the baselines of all profiles. One that was left out would no longer know the labels' ranks."""
    gates = [data.get("gate") or {} for data in every_profile(config)]
    paths = [
        config.settings.gate.baseline,
        *(config.folder / gate["baseline"] for gate in gates if gate.get("baseline")),
    ]
    return [path for path in paths if path and path.exists()]


def rename(gold_files: Iterable[Path], baseline_files: Iterable[Path], renamer: Renamer, dry_run: bool) -> list[str]:
    """Changes every file or none. Returns the lines that say what changed."""
    gold_files, baseline_files = ({path.resolve() for path in paths} for paths in (gold_files, baseline_files))
    with ExitStack() as locks:
        for path in sorted(gold_files | baseline_files):
            locks.enter_context(gold_lock(path))
        undo_unfinished(gold_files | baseline_files)
        sets = {path: read_gold_set(path) for path in sorted(gold_files)}
        pairs = _changed_labels(sets.values(), renamer)
        asked = {name for gold in sets.values() for query in gold.queries for name in (query.id, query.query)}
        baselines = {path: read_baseline(path) for path in sorted(baseline_files)}
        changed: dict[Path, GoldSet | Baseline] = {}
        lines = [f"{pluralize(len(pairs), 'label')} renamed{' (dry run)' if dry_run else ''}: {join_first(pairs, 3)}"]
        for path, gold in sets.items():
            if (renamed := renamer.gold_set(gold)) != gold:
                changed[path] = renamed
                lines.append(f"  {display_path(path)}: {pluralize(_differing(gold, renamed), 'query')}")
        for path, baseline in baselines.items():
            if (moved := renamed_baseline(baseline, renamer, asked)).queries != baseline.queries:
                changed[path] = moved
                lines.append(f"  {display_path(path)}: {pluralize(_differing(baseline, moved), 'entry')}")
        if not dry_run:
            write_together({path: partial(_write, content) for path, content in changed.items()})
    bans = (label for gold in sets.values() for query in gold.queries for label in query.must_not_retrieve)
    if forbidden := _pairs(bans, renamer):
        lines.append(f"  Check mustNotRetrieve, where a wrong name would hide a leak: {join_first(forbidden)}")
    return lines


def renamed_baseline(baseline: Baseline, renamer: Renamer, asked: set[str]) -> Baseline:
    """Renames the entries whose id or question is in `asked`. No rank gets worse."""
    entries = [entry for entry in baseline.queries if entry.id in asked or entry.query in asked]
    _refuse_other_documents(entries, renamer)
    # Either the app's names changed, and the stored hits follow, or the labels were wrong all along.
    were_wrong = sum(_matches(entry, renamer, new=True) - _matches(entry, renamer, new=False) for entry in entries) > 0
    renamed = {entry.id: _renamed_entry(entry, renamer, were_wrong) for entry in entries}
    return Baseline(queries=tuple(renamed.get(entry.id, entry) for entry in baseline.queries))


def _pairs(labels: Iterable[Label], renamer: Renamer) -> list[str]:
    pairs = ((old, renamer.label(old)) for old in dict.fromkeys(labels))
    return list(dict.fromkeys(f"{describe(old)} -> {describe(new)}" for old, new in pairs if old != new))


def _changed_labels(sets: Iterable[GoldSet], renamer: Renamer) -> list[str]:
    options = [option for gold in sets for entries in (gold.queries, gold.queue) for option in options_in(entries)]
    if pairs := _pairs(options, renamer):
        return pairs
    known = join_first(list(dict.fromkeys(map(describe, options))), 3) or "nothing"
    raise RecallwrightError(f"no label would change. Check the spelling: the labels say {known}.")


def _differing(old: GoldSet | Baseline, new: GoldSet | Baseline) -> int:
    return sum(one != other for one, other in zip(old.queries, new.queries, strict=True))


def _options(entry: Entry) -> Iterator[str | Target]:
    return (option for label in entry.must_retrieve for option in options_of(label))


def _hits(entry: Entry) -> Iterator[Hit]:
    return chain(entry.hits, *entry.searches)


def _name_of(option: str | Target) -> str | None:
    return option if isinstance(option, str) else option.document or option.id


def _refuse_other_documents(entries: Sequence[Entry], renamer: Renamer) -> None:
    """Refuses to pass one document's rank on to another, which is relabelling."""
    returned = {canonical(name) for entry in entries for hit in _hits(entry) for name in (hit.id, hit.source)}
    for old in filter(None, (_name_of(option) for entry in entries for option in _options(entry))):
        new = renamer.name(old)
        if new != old and {canonical(old), canonical(new)} <= returned and renamer.name(new) == new:
            raise RecallwrightError(
                f"the baseline has hits of both {old} and {new}, so they are two documents. "
                "To want the other one, change the label with `recallwright gold label`."
            )


def _matches(entry: Entry, renamer: Renamer, new: bool) -> int:
    """Counts the labels that name a stored hit, as they are or as they will be."""
    options = (option for each in _options(entry) for option in options_of(renamer.label(each) if new else each))
    return sum(any(names(option, hit) for hit in _hits(entry)) for option in options)


def _renamed_entry(entry: Entry, renamer: Renamer, were_wrong: bool) -> Entry:
    must = renamer.labels(entry.must_retrieve, entry.id)
    subjects = {describe(old): describe(new) for old, new in zip(entry.must_retrieve, must, strict=True)}

    def failing(keys: Iterable[str]) -> tuple[str, ...]:
        parts = (key.partition(": ") for key in keys)
        return tuple(sorted(check + colon + subjects.get(subject, subject) for check, colon, subject in parts))

    changes: dict[str, Any] = {
        "must_retrieve": must,
        "must_not_retrieve": renamer.labels(entry.must_not_retrieve, entry.id),
        "failing": failing(entry.failing),
        "askings": tuple(each.model_copy(update={"failing": failing(each.failing)}) for each in entry.askings),
    }
    if were_wrong:
        changes["ranks"] = tuple(_best_rank(label, rank, entry) for label, rank in zip(must, entry.ranks, strict=True))
        # The rates counted how often the wrong name came back. Those of the right one were never measured.
        if changes["ranks"] != entry.ranks:
            changes |= {"askings": (), "varied": False}
    else:
        labelled = set(map(_name_of, _options(entry)))
        lists = [tuple(_renamed_hit(hit, renamer, labelled) for hit in hits) for hits in (entry.hits, *entry.searches)]
        changes |= {"hits": lists[0], "searches": tuple(lists[1:])}
    return entry.model_copy(update=changes)


def _best_rank(label: Label, stored: int | None, entry: Entry) -> int | None:
    """Finds a mended label among the stored hits, so that the baseline protects it from now on."""
    kept = {field for field in ("document", "page") if any(getattr(hit, field) is not None for hit in entry.hits)}
    options = (option for option in options_of(label) if fields_needed(option) <= kept)
    found = (best_rank(option, entry.searches or [entry.hits], entry.unit) for option in options)
    return min(filter(None, (stored, *found)), default=None)


def _renamed_hit(hit: Hit, renamer: Renamer, labelled: set[str | None]) -> Hit:
    is_named_by_id = hit.id == hit.source or hit.id in labelled
    return replace(
        hit,
        id=renamer.name(hit.id) if is_named_by_id else hit.id,
        document=hit.document and renamer.name(hit.document),
        page=None if hit.page is None else hit.page + renamer.pages,
    )


def _write(content: GoldSet | Baseline, path: Path) -> None:
    if isinstance(content, GoldSet):
        write_gold_set(path, content)
    else:
        write_baseline(path, content)
