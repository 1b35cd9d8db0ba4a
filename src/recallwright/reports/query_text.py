"""Describes one query in plain text, for pytest's failure message, JUnit and `recallwright ask`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from recallwright.core.gold import GENERATED
from recallwright.core.hits import Hit, Hits, Retrieval, Usage, ranks_of
from recallwright.core.labels import describe
from recallwright.core.wording import join_first, pluralize, shorten, without_excerpts
from recallwright.gate.result import Owner, QueryResult
from recallwright.gate.rule import is_worse
from recallwright.reports.escaping import one_line, printable
from recallwright.reports.highlights import Mark, marks_of

OWNERS: dict[Owner, str] = {
    "isolation": "isolation",
    "ingestion": "label rot or ingestion",
    "first-stage": "first-stage recall",
    "ranking": "ranking or packing",
    "generation": "generation",
    "label": "the label or the question",
    "unknown": "more than one stage fits",
}
_BEYOND_K = 3
_MOST_HITS = 20
_MOST_TROUBLES = 5
_MOST_SEARCHES = 10


def problem(result: QueryResult) -> str:
    """Returns the main thing that is wrong with a query."""
    if result.failures:
        return result.failures[0].message
    if result.error:
        return result.error
    if result.unheld:
        return "nothing checks it: its floor is 0 and it has no baseline entry. Raise the floor, or accept this run."
    if result.status == "blocked":
        return "not asked, because the index contract is broken"
    if result.recall is None:
        return "nothing was retrieved, as expected"
    was = f", was {result.before.recall:.2f}" if result.before and result.delta else ""
    missing = f"; missing {join_first([describe(label) for label in result.missing])}" if result.missing else ""
    return f"recall@{result.gold.k} = {result.recall:.2f}{was}{missing}{_fallen_ranks(result)}"


def _fallen_ranks(result: QueryResult) -> str:
    """Says what is worse about a query that has all of its labels."""
    if result.missing or result.before is None or not is_worse(result):
        return ""
    if result.before.ranks == result.ranks:
        return "; worse in some askings" if result.askings else "; worse in a gated stage"
    now, then = (join_first([str(rank or "none") for rank in each.ranks]) for each in (result, result.before))
    return f"; at rank {now}, was {then}"


def in_brief(result: QueryResult) -> str:
    """Returns the problem, with what a list of queries must not leave out."""
    text, rates = problem(result), rates_of(result)
    asides = [f"passed {rates}"] if rates and rates not in text else []
    asides += [GENERATED] if GENERATED in result.gold.tags else []
    return f"{text} ({'; '.join(asides)})" if asides else text


def headline(result: QueryResult) -> str:
    text = f"{result.id}: {in_brief(result)}"
    return printable(text) if result.error else one_line(text)


def explain(result: QueryResult, public: bool = False) -> str:
    """Says why a query failed, what came back, and what to check first. In `public`, no document is quoted."""
    how = [f"as {result.gold.persona}"] if result.gold.persona else []
    how += [f"{name}={shorten(value, 60)}" for name, value in result.gold.vars.items()]
    asked = f"asked ({', '.join(how)})" if how else "asked"
    lines = [*(f"also: {failure.message}" for failure in result.failures[1:]), *remarks(result)]
    lines.append(f"{asked}: {shorten(result.gold.query, 200)}")
    lines += _searched(result.retrieval)
    if result.measured or result.hits:
        lines += _came_back(result, public)
    lines += causes(result)
    lines = [headline(result), *(f"  {one_line(line)}" for line in lines)]
    return "\n".join(map(without_excerpts, lines) if public else lines)


def remarks(result: QueryResult) -> Iterator[str]:
    if result.accepted:
        yield f"{'quarantined' if result.quarantined else 'accepted'} by {result.accepted}"
    if result.waived:
        yield "waived by this run's override"
    if rates_of(result):
        yield "judged by its rate: every asking counts, and the hits shown are those of one"
    elif result.unstable:
        yield "unstable: asked again, it gave a different outcome; the worst is shown"
    if result.slipped:
        yield f"slipped just below k, which gate.rankSlack allows: {join_first(list(map(describe, result.slipped)))}"
    if GENERATED in result.gold.tags:
        yield "generated: nobody has reviewed this question or its label"
    yield from troubles(result.retrieval)
    yield from (f"note: {note}" for note in result.notes)


def rates_of(result: QueryResult) -> str | None:
    """Says how often a query passed, where it is judged by its rate, unless it always did."""
    now, then = result.rate, result.before and result.before.rate
    if now is None or all(rate.good == rate.askings for rate in (now, then) if rate):
        return None
    return f"{now}, and {then} in the baseline" if then else str(now)


def troubles(retrieval: Retrieval) -> Iterator[str]:
    """Yields what went wrong in the app while it was asked."""
    if retrieval.answer_shown is False:
        yield "no answer appeared on the page"
    yield from (f"page error: {shorten(error, 300)}" for error in retrieval.page_errors[:_MOST_TROUBLES])
    yield from (f"asked again after: {shorten(fault, 300)}" for fault in retrieval.retries[:_MOST_TROUBLES])


def named_searches(retrieval: Retrieval) -> dict[str, Hits]:
    """Returns each search of the turn, under its number and what it asked for."""
    asked = dict(enumerate(retrieval.search_queries, 1))
    return {
        f"search {number}" + (f' for "{shorten(query, 200)}"' if (query := asked.get(number)) else ""): hits
        for number, hits in enumerate(retrieval.searches, 1)
    }


def is_merged(retrieval: Retrieval) -> bool:
    """Says whether the hits are several searches in one list. A label's rank is then its rank in a search."""
    return retrieval.any_search and bool(retrieval.searches)


def only_search(retrieval: Retrieval) -> str | None:
    """Returns what the app searched for, in a turn with one search."""
    return None if retrieval.searches else next(iter(retrieval.search_queries), None)


def cost(usage: Usage | None) -> str:
    if usage is None:
        return ""
    figures = {"searches": usage.searches, "tokens": usage.tokens, "cached tokens": usage.cached_tokens}
    return ", ".join(f"{name} {number:,}" for name, number in figures.items() if number is not None)


def name_of(hit: Hit) -> str:
    return hit.id + f" ({hit.source})" * (hit.source not in hit.id) + f" page {hit.page}" * (hit.page is not None)


def causes(result: QueryResult) -> Iterator[str]:
    if result.displaced_by:
        yield f"new in the top {result.gold.k}: {join_first(result.displaced_by)}"
    if result.triage:
        yield f"likely cause: {OWNERS[result.triage.owner]}. {result.triage.evidence}"
        yield f"check first: {result.triage.first_check}"


def list_hits(retrieval: Retrieval) -> str:
    """Lists everything that one question captured."""
    timing = "" if retrieval.latency_ms is None else f" in {retrieval.latency_ms:,.0f} ms"
    order = "" if retrieval.ordered else ", in no order"
    lines = [f"{pluralize(len(retrieval.hits), 'hit')}{timing}{order}"]
    lines += _rows(retrieval.hits, ranks_of(retrieval.hits, retrieval.unit))
    lines += [*_searched(retrieval), *(_in_short(name, hits) for name, hits in retrieval.stages.items())]
    lines += [f"{name}: {join_first(values)}" for name, values in retrieval.facts.items()]
    if retrieval.answer is not None:
        lines.append(f"answer: {shorten(retrieval.answer, 400)}")
    if retrieval.citations is not None:
        lines.append(f"citations: {join_first(retrieval.citations, 10) or 'none'}")
    if spent := cost(retrieval.usage):
        lines.append(f"cost: {spent}")
    return "\n".join(map(one_line, [*lines, *troubles(retrieval)]))


def _searched(retrieval: Retrieval) -> Iterator[str]:
    if query := only_search(retrieval):
        yield f"searched for: {shorten(query, 200)}"
    yield from (_in_short(*search) for search in list(named_searches(retrieval).items())[:_MOST_SEARCHES])


def _in_short(name: str, hits: Hits) -> str:
    return f"{name}: {join_first([hit.id for hit in hits], 10) or 'empty'}"


def _came_back(result: QueryResult, public: bool) -> Iterator[str]:
    if not result.hits:
        yield "came back: nothing"
        return
    k, ranks = result.gold.k, ranks_of(result.hits, result.retrieval.unit)
    marks = marks_of(
        result.gold, result.hits, result.retrieval.unit, () if is_merged(result.retrieval) else result.ranks
    )
    leading = [place for place, rank in enumerate(ranks) if rank <= k + _BEYOND_K][:_MOST_HITS]
    marked = [place for place, mark in enumerate(marks) if mark in ("gold", "leak")][:_MOST_HITS]
    shown = sorted({*leading, *marked}, key=lambda place: (ranks[place], place))
    hits = [replace(result.hits[at], text=None) if public else result.hits[at] for at in shown]
    rows = _rows(hits, [ranks[at] for at in shown], [marks[at] for at in shown])
    inside = (
        len(shown)
        if result.gold.no_answer or is_merged(result.retrieval)
        else sum(ranks[place] <= k for place in shown)
    )
    yield "came back:"
    yield from rows[:inside]
    if rows[inside:]:
        yield f"  ---- below k = {k} ----"
        yield from rows[inside:]
    if len(shown) < len(ranks):
        yield f"  and {len(ranks) - len(shown):,} more"
    if not public and result.retrieval.answer is not None and any(each.check == "answer" for each in result.failures):
        yield f"answer: {shorten(result.retrieval.answer, 200)}"


def _rows(hits: Sequence[Hit], ranks: Sequence[int], marks: Sequence[Mark | None] = ()) -> list[str]:
    marks = marks or ["leak" if hit.foreign else None for hit in hits]
    columns = [
        [f"[{mark}]" if mark else "" for mark in marks],
        [one_line(name_of(hit)) for hit in hits],
        ["" if hit.score is None else f"{hit.score:.3f}" for hit in hits],
        [shorten(hit.text or "", 60) for hit in hits],
    ]
    padded = [[cell.ljust(min(max(map(len, each)), 48)) for cell in each] for each in columns if any(each)]
    return [f"{rank:>4}. {'  '.join(cells)}".rstrip() for rank, *cells in zip(ranks, *padded, strict=True)]
