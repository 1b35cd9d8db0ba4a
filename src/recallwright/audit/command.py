"""Compares the index with its source and with the gold set."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from recallwright.audit.chunks import Duplicates, Models
from recallwright.audit.freshness import Freshness
from recallwright.audit.labels import RotSearch
from recallwright.audit.outcome import Outcome, Tally, findings_of, table_of
from recallwright.audit.vectors import VectorHealth
from recallwright.config.audit import Audit, IndexStore, SourceStore
from recallwright.config.loading import Config
from recallwright.core.documents import Chunk
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.contract_checks import to_text
from recallwright.gate.findings import Check, Finding
from recallwright.gate.run import Run, RunInfo, run_from
from recallwright.stores.base import SourceReader, StoreReader, describe_store, index_reader, source_reader

S = TypeVar("S", IndexStore, SourceStore)
_FIRST_CHUNKS = 2000


def audit(
    config: Config | None, index: Path | None, source: Path | None, queries: Sequence[GoldQuery], info: RunInfo
) -> Run:
    """Reads the source and then the index. `index` and `source` take the place of the configured ones."""
    settings = with_contract(config)
    store = _located(IndexStore, settings.index, index)
    if store is None:
        raise RecallwrightError("there is no index to audit. Pass --index FILE, or set audit.index in the config.")
    documents = open_source(config, source)
    freshness = Freshness(documents, settings.hash, settings.compare_text, settings.skipped_text)
    checks: tuple[Freshness, Models, VectorHealth, Duplicates] = (
        freshness,
        Models(settings.embedding_model),
        VectorHealth(settings.dimensions, settings.normalized is not False),
        Duplicates(settings.max_copies, settings.max_repeated_share),
    )
    search, chunks = RotSearch(queries), 0
    rest = iter(index_reader(store, config))
    first = list(islice(rest, _FIRST_CHUNKS))
    if not first:
        raise RecallwrightError("the index holds no chunks, so there is nothing to audit. Check its path or query.")
    freshness.find_folder(first)
    for chunk in chain(first, rest):
        chunks += 1
        for check in checks:
            check.see(chunk)
        if queries:
            search.see(_as_in_gold(chunk, config))

    rot, excused = _label_rot(search, queries, open_index(config, index) or ())
    outcomes = [_as_configured(outcome, _settings(config)) for check in checks for outcome in check.outcomes()] + [rot]
    title, recognised = _description(chunks, first, freshness)
    findings = [*findings_of(outcomes), *_skipped(documents), *excused, *recognised]
    stores = {"index": store, "source": _located(SourceStore, settings.source, source)}
    info = info.model_copy(update={"subjects": {name: describe_store(each) for name, each in stores.items() if each}})
    return run_from(info, findings, tables=(table_of(outcomes, title),))


def _description(chunks: int, first: Sequence[Chunk], freshness: Freshness) -> tuple[str, list[Finding]]:
    """Gives the title of the audit's table, and a note if the index has the layout of a known framework."""
    title, notes = pluralize(chunks, "chunk"), []
    if layout := next((chunk.layout for chunk in first if chunk.layout), None):
        title += f" in {layout}'s layout"
        folder = f", and its paths start with {freshness.folder}" if freshness.folder else ""
        notes.append(Finding(level="info", check=Check.AUDIT, message=f"{layout}'s layout was recognised{folder}"))
    if freshness.documents:
        title += f", {pluralize(freshness.documents, 'source document')}"
    return title, notes


def open_index(config: Config | None, index: Path | None = None) -> Iterable[Chunk] | None:
    """Returns the chunks, without vectors, under the gold set's names, or None where no index is given."""
    store = _located(IndexStore, _settings(config).index, index)
    if store is None:
        return None
    chunks = index_reader(store.model_copy(update={"fields": store.fields.model_copy(update={"vector": None})}), config)
    return StoreReader(lambda: (_as_in_gold(chunk, config) for chunk in chunks), chunks.secrets)


def open_source(config: Config | None, source: Path | None = None) -> SourceReader | None:
    settings = _settings(config)
    store = _located(SourceStore, settings.source, source)
    return source_reader(store, config, settings.hash) if store else None


def _skipped(documents: SourceReader | None) -> list[Finding]:
    lines = documents.skipped_lines() if documents else []
    return [Finding(level="warn", check=Check.AUDIT, message=line) for line in lines]


def _settings(config: Config | None) -> Audit:
    return (config and config.settings.audit) or Audit()


def with_contract(config: Config | None) -> Audit:
    """Returns the audit's settings, with what the contract expects where they are silent."""
    settings = _settings(config)
    expected = config.settings.contract.expect if config and config.settings.contract else {}
    model, dimensions = expected.get("embeddingModel"), to_text(expected.get("dimensions"))
    defaults = {
        "embedding_model": None if model is None else to_text(model),
        "dimensions": int(dimensions) if dimensions.isdecimal() else None,
        "normalized": to_text(expected.get("normalized")).lower() != "false",
    }
    return settings.model_copy(update={key: value for key, value in defaults.items() if getattr(settings, key) is None})


def _as_configured(outcome: Outcome, settings: Audit) -> Outcome:
    """Demands the checks for which the `audit` section itself names a value."""
    values = {
        Check.MODELS: settings.embedding_model,
        Check.DIMENSIONS: settings.dimensions,
        Check.NORMALISATION: settings.normalized,
    }
    return replace(outcome, demanded=True) if values.get(outcome.check) else outcome


def _label_rot(
    search: RotSearch, queries: Sequence[GoldQuery], again: Iterable[Chunk]
) -> tuple[Outcome, list[Finding]]:
    """Gives the outcome for the labels that block, and a warning about the others."""
    quarantined = {query.id for query in queries if query.quarantined_on(date.today())}
    problems, excused = Tally(), list[str]()
    for each in search.conclude(again):
        add = problems.add if each.must and each.query_id not in quarantined else excused.append
        add(f"{each.query_id}: {each.message}")
    unverified = None if search.labels else "no gold set is given. Pass --gold"
    if search.unverified:
        unverified = (
            f"these labels need a document, page or text that the index lacks: {join_first(search.unverified, 3)}"
        )
    outcome = Outcome(
        Check.ROT,
        search.labels - len(search.unverified),
        problems,
        f"label rot: {pluralize(problems.count, 'label')} that no chunk can satisfy",
        "If the source still says it, re-ingest; if not, relabel.",
        unverified,
        demanded=0 < search.labels == len(search.unverified),
    )
    message = f"label rot in {pluralize(len(excused), 'label')} of shouldRetrieve or of quarantined queries"
    return outcome, [Finding(level="warn", check=Check.ROT, message=message, details=tuple(excused))] if excused else []


def _located(kind: type[S], configured: S | None, path: Path | None) -> S | None:
    """A path from the command line keeps the configured mapping only if it is a file of the same kind."""
    if path is None:
        return configured
    if configured and configured.path and configured.path.suffix == path.suffix:
        return configured.model_copy(update={"path": path})
    return kind(path=path)


def _as_in_gold(chunk: Chunk, config: Config | None) -> Chunk:
    names = config.settings.capture.map_ids if config else {}
    if chunk.id not in names and chunk.document not in names:
        return chunk
    document = chunk.document and names.get(chunk.document, chunk.document)
    return replace(chunk, id=names.get(chunk.id, chunk.id), document=document)
