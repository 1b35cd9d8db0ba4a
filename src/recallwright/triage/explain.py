"""Explains a run: an owner for each query that went wrong, and what those queries have in common."""

from collections.abc import Sequence

from recallwright.audit.freshness import Freshness
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import key_of
from recallwright.gate.findings import Check, Finding
from recallwright.gate.result import QueryResult
from recallwright.triage.cause import Cause
from recallwright.triage.ingestion import Upstream
from recallwright.triage.patterns import find_causes
from recallwright.triage.stages import Rotten, is_troubled, with_triage


def diagnose(config: Config | None, results: Sequence[QueryResult]) -> tuple[list[QueryResult], list[Finding]]:
    """Gives a likely cause to each troubled result that has none yet, and says what the results have in common."""
    findings = []
    rotten: Rotten = {}
    other_models: dict[str, str] = {}
    orphans: set[str] = set()
    audit = config.settings.audit if config else None
    if config and audit and audit.index and any(result.missing and is_troubled(result) for result in results):
        try:
            rotten, other_models = _read_index(config, results)
        except RecallwrightError as error:
            findings.append(Finding(level="warn", check=Check.TRIAGE, message=f"label rot was not checked: {error}"))
        try:
            orphans = _read_orphans(config, results)
        except RecallwrightError as error:
            findings.append(Finding(level="warn", check=Check.TRIAGE, message=f"orphans were not checked: {error}"))
    fresh = map(Upstream(orphans, other_models).explain, with_triage(results, rotten))
    explained = [old if old.triage else new for old, new in zip(results, fresh, strict=True)]
    causes = [cause for cause in find_causes(explained) if not _is_contradicted(cause)]
    for cause in causes:
        explained = [*map(cause.explain, explained)]
    return explained, [cause.finding for cause in causes] + findings


def _is_contradicted(cause: Cause) -> bool:
    """Says whether the stages or the index give most of a cause's queries to another owner. They see more."""
    owners = [found.owner for each in cause.members if (found := cause.explain(each).triage)]
    return cause.owner is not None and owners.count(cause.owner) < len(owners) / 2


def _read_orphans(config: Config, results: Sequence[QueryResult]) -> set[str]:
    from recallwright.audit.command import open_source, with_contract

    source = Freshness(open_source(config), with_contract(config).hash)
    lists = (hits for result in results for hits in (result.hits, *result.retrieval.stages.values()))
    returned = {hit.document for hits in lists for hit in hits if hit.document}
    returned -= set(config.settings.capture.map_ids.values())
    orphans = {name for name in returned if source.source_of(name) is None}
    # With no source, or one that names its documents otherwise, every hit would look like an orphan.
    return set() if orphans == returned else orphans


def _read_index(config: Config, results: Sequence[QueryResult]) -> tuple[Rotten, dict[str, str]]:
    """Finds rotten labels, and the documents with another model than the expected one, where the index has both."""
    from recallwright.audit.command import open_index, with_contract
    from recallwright.audit.labels import RotSearch

    chunks = open_index(config) or ()
    search = RotSearch([result.gold for result in results if result.missing])
    expected, has_expected, other_models = with_contract(config).embedding_model, False, {}
    for chunk in chunks:
        search.see(chunk)
        if expected and chunk.embedding_model == expected:
            has_expected = True
        elif expected and chunk.embedding_model:
            other_models[chunk.source] = chunk.embedding_model
    returned = {hit.document for result in results for hit in result.hits if hit.document}
    # Another index, or other names, would make every label look rotten.
    if returned and returned.isdisjoint(search.sources):
        raise RecallwrightError(
            "audit.index holds none of the documents that the app returned. Check it, and audit.index.fields.document."
        )
    rot = search.conclude(chunks)
    if not rot and not search.sound and search.unverified:
        raise RecallwrightError("the labels need a document or text that the index lacks. Set audit.index.fields.")
    rotten = dict.fromkeys(search.sound) | {key_of(each.label): each.message for each in rot}
    return rotten, other_models if has_expected else {}
