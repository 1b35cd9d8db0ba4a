"""Looks up the labels that a run lost in the index and its source, for triage."""

from collections.abc import Sequence
from contextlib import suppress

from recallwright.audit.command import open_index, open_source, with_contract
from recallwright.audit.freshness import Freshness
from recallwright.audit.labels import RotSearch
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import Label, describe, key_of, options_of, rank_of
from recallwright.core.metrics import within
from recallwright.core.wording import join_first
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import IndexNote, QueryResult

Lost = Sequence[tuple[QueryResult, Label]]
Notes = dict[str, IndexNote]


def look_up(config: Config, lost: Lost, returned: set[str]) -> tuple[Notes, list[Finding]]:
    """Gives a note by the id of each query. `returned` are the documents of all the run's hits."""
    notes: Notes = {}
    warnings = []
    for read, what in ((_read_source, "orphans were"), (_read_index, "label rot was")):
        try:
            notes = read(config, lost, returned) | notes
        except RecallwrightError as error:
            warnings.append(Finding(level="warn", check=Check.TRIAGE, message=f"{what} not checked: {error}"))
    return notes, warnings


def _read_source(config: Config, lost: Lost, returned: set[str]) -> Notes:
    source = Freshness(open_source(config), with_contract(config).hash)
    returned = returned - set(config.settings.capture.map_ids.values())
    orphans, notes = {name for name in returned if source.source_of(name) is None}, {}
    # With no source, or one that names its documents otherwise, every hit would look like an orphan.
    for result, label in lost if orphans != returned else ():
        live = [hit for hit in result.hits if hit.source not in orphans]
        # Without its orphans, a list of hits may lack a field that a label needs.
        with suppress(RecallwrightError):
            if len(live) < len(result.hits) and within(
                rank_of(label, live, result.retrieval.unit), result.gold.worst_passing_rank
            ):
                ahead = (hit.source for hit in result.hits[: rank_of(label, result.hits)] if hit.source in orphans)
                names = join_first([*dict.fromkeys(ahead)], 3)
                evidence = f"{describe(label)} is pushed out by what the source no longer has: {names}"
                notes[result.id] = IndexNote(state="orphans", evidence=evidence)
    return notes


def _read_index(config: Config, lost: Lost, returned: set[str]) -> Notes:
    chunks, search = open_index(config) or (), RotSearch([result.gold for result, _ in lost])
    models: dict[str | None, str] = {}
    expected, has_expected = with_contract(config).embedding_model, False
    for chunk in chunks:
        search.see(chunk)
        has_expected |= chunk.embedding_model == expected
        if expected and chunk.embedding_model and chunk.embedding_model != expected:
            models[chunk.source] = chunk.embedding_model
    # Another index, or other names, would make every label look rotten.
    if returned and returned.isdisjoint(search.sources):
        raise RecallwrightError(
            "audit.index holds none of the documents that the app returned. Check it, and audit.index.fields.document."
        )
    rot = {key_of(each.label): each.message for each in search.conclude(chunks)}
    if not rot and not search.sound and search.unverified:
        raise RecallwrightError("the labels need a document or text that the index lacks. Set audit.index.fields.")
    notes = {result.id: _note(label, rot, search, models if has_expected else {}) for result, label in lost}
    return {name: note for name, note in notes.items() if note}


def _note(label: Label, rot: dict[str, str], search: RotSearch, models: dict[str | None, str]) -> IndexNote | None:
    if key_of(label) in rot:
        return IndexNote(state="rot", evidence=rot[key_of(label)])
    for name in (each if isinstance(each, str) else each.document for each in options_of(label)):
        if name in models:
            return IndexNote(state="model", evidence=f"the index mixes models: {name} is embedded with {models[name]}")
    return IndexNote(state="found") if key_of(label) in search.sound else None
