"""Says which stage went wrong for one query, from what that query alone shows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hits
from recallwright.core.labels import Label, Target, describe, names, options_of, rank_of
from recallwright.core.metrics import within
from recallwright.core.models import EPSILON
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.wording import pluralize
from recallwright.gate.checks import unpacked_labels
from recallwright.gate.result import Owner, QueryResult, Triage
from recallwright.triage.near_misses import nearly_quoted, respelt

# The earliest stage that failed is the one to fix: the later ones could only work with what it gave them.
_PIPELINE: tuple[Owner, ...] = ("isolation", "ingestion", "first-stage", "ranking", "generation", "unknown", "label")
# What to check first, by what was seen.
_CHECKS: dict[str, tuple[Owner, str]] = {
    "isolation": ("isolation", "Check that every retriever applies the tenant or permission filter, before ranking."),
    "mustNotRetrieve": ("isolation", "Check the filter that should hide this document, or delete it from the index."),
    "noAnswer": ("first-stage", "Read the top hit. If it does not answer the question, check the minimum score."),
    "index": ("ingestion", "Run `recallwright audit`. If the index is behind its source, re-ingest; if not, relabel."),
    "encoding": ("ingestion", "Make the indexer read the files in their own encoding. Leave the label alone."),
    "spacing": ("ingestion", "Check how text is extracted: hyphens at line ends, spaces and columns."),
    "words": ("ingestion", "If the document was edited, update the quote. If the index is behind, ingest it again."),
    "search": ("first-stage", "Check the filters, the minimum score, the encoder or analyzer, and the ANN settings."),
    "agent": ("ranking", 'Check how the agent keeps earlier results. If it keeps all, set capture.combine to "any".'),
    "rank": ("ranking", "Check the reranker, the fusion weights and the distance metric."),
    "packing": ("ranking", "Check the context's token budget, and how hits are cut and attributed when it is packed."),
    "answer": ("generation", "Check the prompt, the generating model and how citations are attached."),
    "no pool": (
        "unknown",
        "The index, a filter or the ranking lost it. audit.index and capture.stages.pool tell which.",
    ),
    "no context": ("unknown", "Packing or generation lost it. capture.stages.context tells which."),
    "askings": ("unknown", "It is a loss or noise. `run --query ID --repeat 10` shows whether the rate fell."),
    "label": ("label", "Read the question and its labels against the source, then run `recallwright audit`."),
}


def fallen_retrievers(result: QueryResult) -> list[str]:
    before = result.before.retrievers if result.before else {}
    return [name for name, now in result.retrievers.items() if now < before.get(name, 0) - EPSILON]


def is_troubled(result: QueryResult) -> bool:
    """Says whether the query is red, or finds less than in the baseline."""
    worse = (result.delta or 0) < -EPSILON or result.context_fell or bool(fallen_retrievers(result))
    return result.measured and (result.status == "fail" or worse)


def lost_labels(result: QueryResult) -> list[tuple[Label, int | None]]:
    """Lists the missing labels that count against the query, with their ranks. Those newly lost hide the others."""
    bar, pairs = result.gold.worst_passing_rank, list(zip(result.gold.must_retrieve, result.ranks, strict=True))
    lost = [at for at, (_, rank) in enumerate(pairs) if not within(rank, bar)]
    newly = [at for at in lost if result.before and within(result.before.ranks[at], bar)]
    fails = any(each.check in ("floor", "maxRank") for each in result.failures)
    return [pairs[at] for at in newly or (lost if fails else ())]


def document_of(label: Label) -> str:
    first = options_of(label)[0]
    return first if isinstance(first, str) else first.document or describe(first)


def ranks_in(stages: Mapping[str, Hits], label: Label, result: QueryResult) -> dict[str, int | None]:
    """Finds the label in each list, and leaves out one that lacks a field which the label needs."""
    ranks = {}
    for name, hits in stages.items():
        with suppress(RecallwrightError):
            ranks[name] = rank_of(label, hits, result.retrieval.unit)
    return ranks


def triage(result: QueryResult) -> Triage:
    verdicts = [_lost(result, *each) for each in lost_labels(result)] + [*_failures(result), *_packing(result)]
    if verdicts:
        return min(verdicts, key=lambda each: _PIPELINE.index(each.owner))
    if fallen := fallen_retrievers(result):
        return _found("search", f"{_found_less(fallen)}; the final hits hide it")
    if result.context_fell:
        return _found("packing", "a label from beyond the top k was in the baseline's context, and is not in this one")
    if result.askings:
        return _found("askings", "only some askings lost a label, and the one shown did not")
    return _found("label", "every captured stage holds the labels")


def _found(seen: str, evidence: str) -> Triage:
    return Triage(owner=_CHECKS[seen][0], evidence=evidence, first_check=_CHECKS[seen][1])


def _found_less(fallen: list[str]) -> str:
    return f"the {' and '.join(fallen)} retriever{'s' if fallen[1:] else ''} found less than in the baseline"


def _lost(result: QueryResult, label: Label, rank: int | None) -> Triage:
    note, lists = result.in_index, result.retrieval.stages
    stages = ranks_in({name: hits for name, hits in lists.items() if name != "context"}, label, result)
    trail = ", ".join(f"{stage}: {f'rank {at}' if at else 'absent'}" for stage, at in stages.items())
    where = f"{describe(label)} {f'is at rank {rank}' if rank else 'was not returned'}" + f" ({trail})" * bool(trail)
    if not rank and (near_miss := _nearly_returned(result, label, where)):
        return near_miss
    if note and note.state != "found" and not (note.state == "rot" and any([rank, *stages.values()])):
        return _found("index", note.evidence)
    return _stage_of(result, where, rank, stages)


def _nearly_returned(result: QueryResult, label: Label, where: str) -> Triage | None:
    """Explains a missing label that the app did find: in an earlier search, by another name or in other words."""
    retrieval = result.retrieval
    searches = ranks_in({str(at): hits for at, hits in enumerate(retrieval.searches, 1)}, label, result)
    if (search := next(filter(searches.get, searches), None)) and not retrieval.any_search:
        return _found("agent", f"{where}: search {search} of {len(searches)} found it, and it was discarded")
    if (renaming := respelt([result], [result])) and renaming.is_spelling:
        return Triage(owner="label", evidence=renaming.explanation.rstrip("."), first_check=renaming.fix)
    near = nearly_quoted(result, label)
    return _found(*near) if near and not (result.in_index and near[0] == "words") else None


def _stage_of(result: QueryResult, where: str, rank: int | None, stages: Mapping[str, int | None]) -> Triage:
    if fallen := [each for each in fallen_retrievers(result) if not within(stages.get(each), result.gold.k)]:
        return _found("search", f"{where}, and {_found_less(fallen)}")
    if rank or stages.get("pool", any(stages.values())):
        return _found("rank", f"{where}, although it was a candidate")
    unread = "" if result.in_index else "; the index was not checked, so it may be missing there"
    if "pool" in stages:
        return _found("search", f"{where}, and did not reach the pool{unread}")
    return _found("no pool", where + unread) if result.hits else _found("search", f"the app returned no hits{unread}")


def _packing(result: QueryResult) -> Iterator[Triage]:
    if not (result.context_fell or any(failure.check == "context" for failure in result.failures)):
        return
    context = result.retrieval.stages["context"]
    for label, rank in unpacked_labels(result.gold, result.retrieval, result.ranks):
        quoted = [each for each in options_of(label) if isinstance(each, Target) and each.text]
        fate = "was dropped from the context"
        if any(_holds(context, each.text or "") for each in quoted):
            fate = "its text is in the context without its source"
        elif any((each.id or each.document) and names(each, hit) for each in quoted for hit in context):
            fate = "the context has the document and not the quote, so it was cut"
        yield _found("packing", f"{describe(label)} is at rank {rank}, but {fate}")


def _holds(hits: Hits, text: str) -> bool:
    return holds_quote(normalise(text), [normalise(hit.text or "") for hit in hits])


def _failures(result: QueryResult) -> Iterator[Triage]:
    for failure in result.failures:
        if failure.is_leak:
            yield _found(failure.check, failure.message)
        elif failure.check == "noAnswer":
            yield _found("noAnswer", f"nothing should match, yet {pluralize(len(result.hits), 'hit')} came back")
        elif failure.check == "answer":
            yield _answer(result, failure.subject, failure.message)


def _answer(result: QueryResult, subject: str | None, message: str) -> Triage:
    context = result.retrieval.stages.get("context")
    expected = subject if subject in result.gold.answer_contains else None
    if context is None and (expected or subject == "judge"):
        return _found("no context", f"{message}, and the context was not captured")
    if not expected or context is None or _holds(context, expected) or any(hit.text is None for hit in context):
        # A generator that favours the top of its context can fail on a label that merely moved down.
        moves = zip(result.gold.must_retrieve, result.before.ranks if result.before else (), result.ranks, strict=False)
        falls = (
            f"; {describe(it)} fell from rank {old} to {new}" for it, old, new in moves if old and new and new > old
        )
        return _found("answer", message + next(falls, ""))
    if _holds(result.hits, expected):
        return _found("packing", f'"{expected}" is in the hits, but not in the context')
    return _found("label", f'every captured stage holds the labels, but no hit says "{expected}"')
