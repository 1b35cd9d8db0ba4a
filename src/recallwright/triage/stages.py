"""Says which stage lost a query. A stage that was not captured is unknown, never guessed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hits
from recallwright.core.labels import Label, Target, describe, key_of, names, options_of, rank_of
from recallwright.core.metrics import within
from recallwright.core.models import EPSILON
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.checks import unpacked_labels
from recallwright.gate.result import Owner, QueryResult, Triage
from recallwright.triage.duplicates import copies_among
from recallwright.triage.near_misses import nearly_quoted, respelling

Rotten = Mapping[str, str | None]
"""By the key of each label that was looked for in the index: why no chunk can satisfy it, or None if one can."""

CHECK_AGENT = 'Check how the agent keeps its earlier results. If it keeps them all, set capture.combine to "any".'
# The earliest stage that failed is the one to fix: the later ones could only work with what it gave them.
_PIPELINE: tuple[Owner, ...] = ("isolation", "ingestion", "first-stage", "ranking", "generation", "unknown", "label")


def fallen_retrievers(result: QueryResult) -> list[str]:
    before = result.before.retrievers if result.before else {}
    return [name for name, now in result.retrievers.items() if now < before.get(name, 0) - EPSILON]


def is_troubled(result: QueryResult) -> bool:
    """Says whether the query is red, or worse than in the baseline."""
    if not result.measured:
        return False
    worse = (result.delta or 0) < -EPSILON or result.context_fell or bool(fallen_retrievers(result))
    return result.status == "fail" or worse


def lost_labels(result: QueryResult) -> list[tuple[Label, int | None]]:
    """Lists the missing labels with their ranks. Where the baseline found some of them, it lists those alone."""
    bar = result.gold.worst_passing_rank
    pairs = list(zip(result.gold.must_retrieve, result.ranks, strict=True))
    lost = [at for at, (_, rank) in enumerate(pairs) if not within(rank, bar)]
    newly = [at for at in lost if result.before and within(result.before.ranks[at], bar)]
    return [pairs[at] for at in newly or lost]


def discarded_in(result: QueryResult, label: Label) -> int | None:
    """Returns the number of an earlier search of the turn that found what the final hits lack."""
    if result.retrieval.any_search or _ranks(label, {"hits": result.hits}, result).get("hits"):
        return None
    ranks = _ranks(label, {str(number): hits for number, hits in enumerate(result.retrieval.searches, 1)}, result)
    return next((int(number) for number, rank in ranks.items() if rank), None)


def triage(result: QueryResult, rotten: Rotten | None = None) -> Triage:
    checks = {failure.check for failure in result.failures}
    verdicts = [*_leaks(result), *_packing(result), *_answer(result)]
    if checks & {"floor", "baseline", "maxRank"} or (result.delta or 0) < -EPSILON:
        verdicts += [_lost(result, label, rank, rotten or {}) for label, rank in lost_labels(result)]
    if "noAnswer" in checks:
        evidence = f"nothing should match, yet retrieval let {pluralize(len(result.hits), 'hit')} through"
        check = "Read the top hit. If it does not answer the question, check the app's minimum score."
        verdicts.append(Triage(owner="first-stage", evidence=evidence, first_check=check))
    verdicts = verdicts or [*_hidden_losses(result)]
    if result.context_fell and not verdicts:
        return _unpacked("a label from beyond the top k was in the baseline's context, and is not in this one")
    if not verdicts and result.askings and (result.delta or 0) < -EPSILON:
        check = "Read the other lost queries first. `run --query ID --repeat 10` shows whether this one's rate fell."
        evidence = "only some askings lost a label, and the one shown did not"
        return Triage(owner="unknown", evidence=evidence, first_check=check)
    return min(verdicts, key=lambda each: _PIPELINE.index(each.owner)) if verdicts else _suspect_label("")


def _ranks(label: Label, stages: Mapping[str, Hits], result: QueryResult) -> dict[str, int | None]:
    """Leaves out a stage that lacks a field which the label needs."""
    ranks = {}
    for name, hits in stages.items():
        with suppress(RecallwrightError):
            ranks[name] = rank_of(label, hits, result.retrieval.unit)
    return ranks


def _leaks(result: QueryResult) -> Iterator[Triage]:
    checks = {
        "isolation": "Check that the tenant or permission filter is applied in every retriever, before ranking.",
        "mustNotRetrieve": "Check the filter that should hide this document, or delete it from the index.",
    }
    for kind, check in checks.items():
        for failure in result.failures:
            if failure.check == kind:
                yield Triage(owner="isolation", evidence=failure.message, first_check=check)


def _lost(result: QueryResult, label: Label, rank: int | None, rotten: Rotten) -> Triage:
    name = describe(label)
    stages = _ranks(
        label, {stage: hits for stage, hits in result.retrieval.stages.items() if stage != "context"}, result
    )
    search = discarded_in(result, label)
    seen = bool(rank or search or any(stages.values()))
    if not seen and (renaming := respelling(result)):
        return Triage(owner="label", evidence=renaming.explanation.rstrip("."), first_check=renaming.fix)
    if not seen and (rot := rotten.get(key_of(label))):
        check = "Run `recallwright audit`. If the index is behind its source, re-ingest; if not, relabel the query."
        return Triage(owner="ingestion", evidence=rot, first_check=check)
    if not seen and (near := nearly_quoted(result, label)):
        return near
    if crowded := _crowded(result, result.hits, name, rank):
        return crowded

    places = [f"{stage}: {f'rank {at}' if at else 'absent'}" for stage, at in stages.items()]
    trail = f" ({', '.join(places)})" if places else ""
    where = f"is at rank {rank}" if rank else "was not returned"
    if search:
        evidence = f"{name} was found by search {search} of {len(result.retrieval.searches)}, and then discarded"
        return Triage(owner="ranking", evidence=evidence, first_check=CHECK_AGENT)
    if fallen := [each for each in fallen_retrievers(result) if not within(stages.get(each), result.gold.k)]:
        evidence = f"{name} {where}, and {_retrievers(fallen)} found less than in the baseline{trail}"
        return Triage(owner="first-stage", evidence=evidence, first_check=_check_retriever(fallen))
    if "pool" in stages and not (rank or stages["pool"]) and seen:
        evidence = f"{name} was found by a retriever, but did not reach the pool{trail}"
        return Triage(owner="first-stage", evidence=evidence, first_check="Check the fusion and the pool's size.")
    if rank and not stages and result.before and {h.id for h in result.before.hits} - {hit.id for hit in result.hits}:
        evidence = f"{name} {where}, among other chunks than in the baseline, so any stage may have moved it"
        check = "Check what changed in the retrievers and the reranker. To tell them apart, set capture.stages.pool."
        return Triage(owner="unknown", evidence=evidence, first_check=check)
    if seen:
        evidence = f"{name} was a candidate, but {where}{trail}"
        return Triage(
            owner="ranking",
            evidence=evidence,
            first_check="Check the reranker, the fusion weights and the distance metric.",
        )

    unread = "" if key_of(label) in rotten else "; the index was not checked, so it may be missing there"
    if "pool" in stages and _has_document(label, result.retrieval.stages["pool"]):
        evidence = f"{name} is not in the pool, although other text of its document is{unread}"
        check = "Check the chunking" + (", and run `recallwright audit` for label rot." if unread else ".")
        return Triage(owner="first-stage", evidence=evidence, first_check=check)
    if "pool" in stages:
        evidence = (
            f"{name} is not among the pool's {pluralize(len(result.retrieval.stages['pool']), 'candidate')}{unread}"
        )
        check = "Check the filters, then the encoder, the chunking and the ANN settings (`recallwright ann gate`)."
        return Triage(owner="first-stage", evidence=evidence, first_check=check)
    if not result.hits:
        check = "Check the minimum score and the filters."
        return Triage(owner="first-stage", evidence="the app returned no hits", first_check=check)
    if _has_document(label, result.retrieval.top(result.gold.k)):
        evidence = f"{name} was not returned, although other text of its document was"
        check = "Check that the document still has this text, then the chunking and the ranking."
        return Triage(owner="unknown", evidence=evidence, first_check=check)
    why = "lacks a field that the label needs" if "pool" in result.retrieval.stages else "was not captured"
    return Triage(
        owner="unknown",
        evidence=f"{name} was not returned, and the pool {why}{unread}",
        first_check=(
            "Check that the document is still in the index, then the filters and the ranking. For a closer verdict, "
            "set capture.stages.pool (the candidates before ranking) and audit.index."
        ),
    )


def _hidden_losses(result: QueryResult) -> Iterator[Triage]:
    """Explains the losses of single retrievers, where fusion made up for them."""
    for retriever in fallen_retrievers(result):
        hits = result.retrieval.stages[retriever]
        for label in result.gold.must_retrieve:
            if within(rank := rank_of(label, hits, result.retrieval.unit), result.gold.k):
                continue
            where = f"has {describe(label)} at rank {rank}" if rank else f"misses {describe(label)}"
            evidence = f"{_retrievers([retriever])} found less than in the baseline and {where}; the final hits hide it"
            crowded = _crowded(result, hits, f"in {_retrievers([retriever])}, {describe(label)}", rank)
            yield crowded or Triage(owner="first-stage", evidence=evidence, first_check=_check_retriever([retriever]))


def _retrievers(named: list[str]) -> str:
    return f"the {' and '.join(named)} retriever{'s' if named[1:] else ''}"


def _check_retriever(fallen: list[str]) -> str:
    return f"Check what changed in {_retrievers(fallen)}: filters, encoder or analyzer, and ANN settings."


def _crowded(result: QueryResult, hits: Hits, name: str, rank: int | None) -> Triage | None:
    if result.retrieval.unit != "chunks":
        return None
    bar = result.gold.worst_passing_rank
    copies = copies_among(hits[: rank - 1 if rank else bar])
    if not (rank - len(copies) <= bar if rank else len(copies) >= max(2, bar / 2)):
        return None
    return Triage(
        owner="ingestion",
        evidence=(
            f"{name} is crowded out by {pluralize(len(copies), 'near-duplicate')}: "
            f"{join_first([c.id for c in copies], 3)}"
        ),
        first_check="Run `recallwright audit`, and look for documents that were ingested more than once.",
    )


def _packing(result: QueryResult) -> Iterator[Triage]:
    if result.context_fell or any(failure.check == "context" for failure in result.failures):
        for label, rank in unpacked_labels(result.gold, result.retrieval, result.ranks):
            yield _unpacked(
                f"{describe(label)} is at rank {rank}, but {_fate(label, result.retrieval.stages['context'])}"
            )


def _fate(label: Label, context: Hits) -> str:
    options = options_of(label)
    if any(_holds(context, each.quote) for each in options if isinstance(each, Target) and each.quote):
        return "its text is in the context without its source"
    if _has_document(label, context):
        return "the context has the document and not the quote, so it was cut"
    return "was dropped from the context"


def _has_document(label: Label, hits: Hits) -> bool:
    """Says whether some hit is one that the label names, whatever its text."""
    named = [each for each in options_of(label) if isinstance(each, str) or each.id or each.document]
    return any(names(option, hit) for option in named for hit in hits)


def _unpacked(evidence: str) -> Triage:
    check = "Check the context's token budget, and how hits are cut and attributed when it is packed."
    return Triage(owner="ranking", evidence=evidence, first_check=check)


def _holds(hits: Hits, text: str) -> bool:
    return holds_quote(normalise(text), [normalise(hit.text or "") for hit in hits])


def _answer(result: QueryResult) -> Iterator[Triage]:
    context = result.retrieval.stages.get("context")
    for failure in result.failures:
        if failure.check != "answer":
            continue
        expected = failure.subject if failure.subject in result.gold.answer_contains else None
        check = "Check the prompt, the generating model and how citations are attached."
        if not expected and failure.subject != "judge":
            yield Triage(owner="generation", evidence=failure.message, first_check=check)
        elif context is None:
            evidence = f"{failure.message}, and the context was not captured"
            advice = "Set capture.stages.context to tell packing from generation."
            yield Triage(owner="unknown", evidence=evidence, first_check=advice)
        elif not expected or _holds(context, expected) or any(hit.text is None for hit in context):
            yield Triage(owner="generation", evidence=failure.message + _slippage(result), first_check=check)
        elif _holds(result.hits, expected):
            yield _unpacked(f'"{expected}" is in the hits, but not in the context')
        else:
            yield _suspect_label(f', but no hit says "{expected}"')


def _slippage(result: QueryResult) -> str:
    """Names labels that moved down.

    A generator that favours the top of its context can fail on a label that merely moved down.
    """
    before = result.before.ranks if result.before else ()
    for label, now, then in zip(result.gold.must_retrieve, result.ranks, before, strict=False):
        if now and then and now > then:
            return f"; {describe(label)} fell from rank {then} to {now} since the baseline"
    return ""


def _suspect_label(but: str) -> Triage:
    check = "Read the question and its labels against the source. If they are right, run `recallwright audit`."
    return Triage(owner="label", evidence=f"every captured stage holds the labels{but}", first_check=check)


def with_triage(results: Iterable[QueryResult], rotten: Rotten) -> list[QueryResult]:
    return [
        result.model_copy(update={"triage": triage(result, rotten)})
        if result.status == "known-miss" or is_troubled(result)
        else result
        for result in results
    ]
