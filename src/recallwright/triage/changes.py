"""Measures what changed between the baseline and a run. It concludes nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from itertools import combinations

from recallwright.core.quote_search import terms_of
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.statistics import percentile
from recallwright.triage.comparison import Comparison, Pair
from recallwright.triage.near_misses import nearly_quoted, respelt
from recallwright.triage.stages import document_of, fallen_retrievers, lost_labels, ranks_in

# SYNC_4102, node_modules, E11, CVE-2024, 429, getUser
_IDENTIFIER = re.compile(r"\w_\w|[A-Za-z]-?\d|\b(?!(?:19|20)\d\d\b)\d{3,}\b|[a-z]{2}[A-Z][a-z]")
_MOST, _MANY, _FEW, _BY_CHANCE = 0.8, 0.4, 0.15, 0.02
_FEWEST = 5
_FALLS = {
    "dropped": "left the list",
    "overtaken": "passed by hits from below",
    "pushed": "pushed down by hits that are new to the list",
    "new": "pushed down by documents that the baseline never returned",
    "lost-text": "still there, but without the quote",
}


@dataclass(frozen=True)
class Change:
    text: str = ""
    """It is empty where nothing changed."""
    size: float = 0
    """The share of the queries or hits that it touches."""
    facts: str = ""
    """The words of causes.toml that it proves, with spaces between them."""
    fix: str | None = None


def _share(flags: Iterable[object]) -> float:
    values = list(map(bool, flags))
    return sum(values) / len(values) if values else 0


def _among_lost(both: Comparison, count: int, among: Sized, what: str, fact: str) -> Change:
    """Words a count of the lost queries that were looked at. It is a fact only where it holds for many of them."""
    text = f"{what}, in {count:,} of {pluralize(len(among), 'lost query')}" if count else ""
    share = count / max(len(among), 1)
    return Change(text, share * len(both.lost) / len(both.asked), fact if count >= _MANY * len(among) else "")


def _names(both: Comparison) -> Change:
    renaming = respelt(both.asked, both.lost)
    return Change(renaming.explanation.rstrip("."), 1, "renamed", renaming.fix) if renaming else Change()


def _documents_gone(both: Comparison) -> Change | None:
    returned = {
        hit.source for each in both.asked for hits in (each.hits, *each.retrieval.stages.values()) for hit in hits
    }
    absent = Counter(name for pair, at in both.losses if (name := pair.then[at].source) not in returned)
    had = [(name, pair) for pair in both.pairs for name in {hit.source for hit in pair.then}]
    # Any change drops some documents from some lists. A document is gone if it left more lists than chance explains.
    churn = _share(all(hit.source != name for hit in pair.now) for name, pair in had if name not in absent)
    lists = Counter(name for name, _ in had)
    gone = [name for name, _ in absent.most_common() if churn ** max(lists[name], 1) < _BY_CHANCE]
    what = f"no query returns {join_first(gone, 3)} any more"
    return _among_lost(both, sum(absent[name] for name in gone), both.lost_pairs, what, "gone") if both.losses else None


def _fall(both: Comparison, pair: Pair, at: int) -> set[str]:
    """Says how a label fell. Where the list is too short to show that, it gives both ways."""
    place, label = pair.places.get(at), pair.then[at]
    if place is not None and place <= at:
        # A hit that was matched by its document alone may be another chunk.
        return {"lost-text" if pair.now[place].id == label.id else "dropped"}
    passers, strangers = pair.passers(at), pair.strangers(before=place)
    pushed = "new" if _share(hit.source not in both.known for hit in strangers) >= _MANY else "pushed"
    if place is not None:
        return {"overtaken" if passers >= len(strangers) else pushed}
    if passers or (both.has_scores and any((hit.score or 0) < (label.score or 0) for hit in strangers)):
        return {"dropped"}
    return set() if not strangers else {pushed} if both.has_scores else {pushed, "dropped"}


def _falls(both: Comparison) -> Change | None:
    ways = Counter(way for pair, at in both.losses for way in sorted(_fall(both, pair, at)))
    facts = " ".join(way for way, count in ways.items() if count >= _MANY * len(both.losses))
    text = "; ".join(f"{count:,} {_FALLS[way]}" for way, count in ways.most_common())
    return Change(text and f"of {pluralize(len(both.losses), 'lost label')}: {text}", 0, facts) if ways else None


def _documents_new(both: Comparison) -> Change | None:
    new = [[name for name in pair.result.displaced_by if name not in both.known] for pair, _ in both.losses]
    names = join_first([name for name, _ in Counter(name for each in new for name in each).most_common()], 3)
    return _among_lost(both, sum(map(bool, new)), both.lost_pairs, f"the top k has {names}", "") if new else None


def _empty_lists(both: Comparison) -> Change | None:
    count = sum(each.empty and not (each.before and each.before.empty) for each in both.asked)
    text = f"{count:,} of {pluralize(len(both.asked), 'query')} got no hits" if count else ""
    return Change(text, count / len(both.asked), "empty" * (count >= _MOST * len(both.asked)))


def _list_length(both: Comparison) -> Change | None:
    if not (lengths := [(len(pair.then), len(pair.now)) for pair in both.pairs]):
        return None
    (then, now), longest = (percentile(side, 50) for side in zip(*lengths, strict=True)), max(n for _, n in lengths)
    share = _share(old != new for old, new in lengths)
    is_cut = _share(len(pair.now) < min(len(pair.then), pair.result.gold.k) for pair, _ in both.losses) >= _MANY
    fact = "capped" if _share(0 < new == longest < old for old, new in lengths) >= _MOST else "shorter"
    text = f"{share:.0%} of the lists have another length; the median was {then:g} hits, and is {now:g}"
    return Change(text if share else "", share, fact * is_cut)


def _variety(both: Comparison) -> Change | None:
    lists = {tuple((hit.id, hit.source) for hit in each.retrieval.top(each.gold.k)) for each in both.asked}
    was_alike = len({tuple(hit.source for hit in pair.then) for pair in both.pairs}) == 1
    is_alike = len(lists) == 1 and len({each.gold.query for each in both.asked}) >= 3 and all(lists) and not was_alike
    return Change(f"all {len(both.asked):,} questions got the same hits", 1, "alike") if is_alike else Change()


def _chunk_length(both: Comparison) -> Change | None:
    """Compares the longest hits. They lie near the chunker's limit, whichever chunks the ranking prefers."""
    sizes = [(each.before.longest_hit, each.retrieval.longest_hit) for each in both.asked if each.before]
    if len(known := [(then, now) for then, now in sizes if then and now]) < _FEWEST:
        return None
    then, now = (percentile(side, 90) or 0 for side in zip(*known, strict=True))
    ratio = max(then, now) / min(then, now)
    text = f"the longest hits have about {now:,.0f} characters, and had {then:,.0f} in the baseline"
    return Change() if ratio < 1.1 else Change(text, 1, "resized") if ratio >= 1.5 else Change(text, ratio - 1, "sized")


def _ids(both: Comparison) -> Change | None:
    new = [pair.then[old].id != pair.now[at].id for pair in both.pairs for old, at in pair.places.items()]
    return Change(f"{_share(new):.0%} are new, so those hits were matched by document" * any(new)) if new else None


def _encoding(both: Comparison) -> Change | None:
    count = sum(each.retrieval.garbled and bool(each.before and not each.before.garbled) for each in both.lost)
    has_text = any(each.retrieval.longest_hit for each in both.lost)
    return _among_lost(both, count, both.lost, "the hits have garbled characters", "encoding") if has_text else None


def _quotes(both: Comparison) -> Change | None:
    nearly = (nearly_quoted(each, label) for each in both.lost for label, rank in lost_labels(each)[:1] if not rank)
    [(how, count)] = Counter(near[0] for near in nearly if near).most_common(1) or [("", 0)]
    return _among_lost(both, count, both.lost, f"a hit has the quote but for its {how}", how)


def _copies(both: Comparison) -> Change | None:
    def is_crowded(pair: Pair) -> bool:
        terms = [terms_of((hit.text or "").casefold()) for hit in pair.result.hits[: min(pair.result.gold.k, 20)]]
        alike = (
            (a, b) for (a, one), (b, it) in combinations(enumerate(terms), 2) if len(one & it) > 0.85 * len(one | it)
        )
        return pair.result.retrieval.unit == "chunks" and any({*each} - {*pair.places.values()} for each in alike)

    pairs = both.lost_pairs
    return _among_lost(both, sum(map(is_crowded, pairs)), pairs, "new hits repeat others", "copies") if pairs else None


def _scores(both: Comparison) -> Change | None:
    documents, queries = defaultdict(list), defaultdict(list)
    for name, then, now in both.scored if both.has_scores else ():
        documents[then.source].append(moved := both.is_rescored(then, now))
        queries[name].append(moved)
    if len(moves := [moved for each in queries.values() for moved in each]) < _FEWEST:
        return None
    share, changed = _share(moves), {name for name, each in documents.items() if _share(each) > 0.5}
    text = f"{share:.0%} of the chunks that came back have another score" if any(moves) else ""
    if sum(len(documents[name]) for name in changed) >= _MOST * len(moves):
        return Change(text, share, "rescored")
    labelled = [name for pair, at in both.losses if (name := pair.then[at].source) in changed]
    # Documents are edited all the time, so those of the lost labels must stand out.
    if labelled and len(labelled) >= max(_MANY, 1.5 * len(changed) / len(documents)) * len(both.losses):
        return Change(
            f"{text}, in {pluralize(len(changed), 'document')} such as {labelled[0]}", share, "some-documents"
        )
    if _share(_share(queries[each.id]) >= _MOST for each in both.lost) >= _MANY:
        return Change(f"{text}, and nearly all in the lost queries", share, "some-queries")
    return Change(text, share, "same-scores")


def _score_range(both: Comparison) -> Change | None:
    if len(both.scored) < _FEWEST:
        return None
    _, *sides = zip(*both.scored, strict=True)
    low, high, new_low, new_high = (
        percentile([hit.score for hit in side], at) or 0 for side in sides for at in (5, 95)
    )
    shared, whole = min(high, new_high) - max(low, new_low), max(high, new_high) - min(low, new_low)
    text = f"scores run from {new_low:.3g} to {new_high:.3g}, and ran from {low:.3g} to {high:.3g}"
    is_moved = shared < (1 - _MANY) * whole
    return Change(text, 1 - max(shared, 0) / whole, "rescaled" * both.has_scores) if is_moved else Change()


def _elsewhere(both: Comparison) -> Change | None:
    """Looks for a lost label's id or its exact score on a hit that is not the label."""
    heirs = [(pair.then[at], heir) for pair, at in both.losses if (heir := both.heir_of(pair, at))]
    if len(heirs) < max(2, _MANY * len(both.losses)):
        return Change() if both.losses else None
    (old, new), is_known = heirs[0], _share(hit.source in both.known for _, hit in heirs) >= _MANY
    what = f"another hit has the label's id or score, as {new.id} ({new.source}) for {old.id} ({old.source})"
    return _among_lost(both, len(heirs), both.lost_pairs, what, "misattributed" if is_known else "renamed")


def _order(both: Comparison) -> Change | None:
    ordered = [pair for pair in both.pairs if pair.result.retrieval.ordered and not both.is_noisy]
    swaps = [one > other for pair in ordered for one, other in combinations(pair.places.values(), 2)]
    if len(swaps) < _FEWEST:
        return None
    share, is_closed = _share(swaps), all(len(pair.then) == len(pair.places) == len(pair.now) for pair in ordered)
    facts = ("reversed" if share >= 0.9 else "shuffled" * (share >= _FEW)) + " same-chunks" * is_closed
    return Change(f"{share:.0%} of the pairs of hits have swapped places" * any(swaps), share, facts)


def _stages(both: Comparison) -> Change | None:
    fallen = Counter(name for each in both.asked for name in fallen_retrievers(each))
    for name in fallen:
        if _share(each.hits and not each.retrieval.stages.get(name) for each in both.asked) >= _MOST:
            return Change(f"the {name} retriever returns nothing", 1, "dead-stage")
    ranks = [ranks_in(each.retrieval.stages, label, each) for each in both.lost for label, _ in lost_labels(each)]
    pooled = {bool(each["pool"]) for each in ranks if "pool" in each}
    facts = ["in-pool"] * (pooled == {True}) + ["not-in-pool"] * (pooled == {False})
    facts += ["retriever-fell"] * (_share(map(fallen_retrievers, both.lost)) >= _MANY)
    text = "; ".join(f"{name} found less in {pluralize(count, 'query')}" for name, count in fallen.most_common())
    return Change(text, fallen.total() / len(both.asked), " ".join(facts)) if fallen or any(ranks) else None


def _index(both: Comparison) -> Change | None:
    notes = [each.in_index for each in both.lost if each.in_index]
    if not (faults := [note for note in notes if note.state != "found"]):
        return Change(facts="found") if notes else None
    [(state, count)] = Counter(note.state for note in faults).most_common(1)
    return _among_lost(
        both, count, both.lost, next(it.evidence for it in faults if it.state == state) + ", or the like", state
    )


def _kind_of_query(both: Comparison) -> Change | None:
    """Finds a kind of query that nearly all losses are of, and that is too rare for luck."""
    kinds: dict[tuple[str, str], set[str]] = defaultdict(set)
    for gold in (each.gold for each in both.asked):
        is_code = "identifier" in gold.tags or _IDENTIFIER.search(gold.query)
        kinds["persona", f"came from {gold.persona}"].update([gold.id] if gold.persona else ())
        kinds["follow-ups", "follows an earlier one"].update([gold.id] if gold.history else ())
        kinds["identifiers", "has a code or a name"].update([gold.id] if is_code else ())
    for (fact, what), ids in kinds.items() if both.pairs else ():
        members, share = [each for each in both.lost if each.id in ids], len(ids) / len(both.asked)
        # The queries about one document are often of one kind, so they count once.
        count = len({frozenset(map(document_of, each.gold.must_retrieve)) for each in members})
        if len(members) >= _MOST * len(both.lost) and count > 1 and share <= 0.6 and share**count <= 0.1:
            return _among_lost(both, len(members), both.lost, f"the question {what}", fact)
    return Change()


MEASURES: dict[str, Callable[[Comparison], Change | None]] = {
    "document names": _names,
    "variety": _variety,
    "empty lists": _empty_lists,
    "documents gone": _documents_gone,
    "new documents": _documents_new,
    "list length": _list_length,
    "chunk length": _chunk_length,
    "encoding": _encoding,
    "quotes": _quotes,
    "duplicates": _copies,
    "scores": _scores,
    "score range": _score_range,
    "scores on other chunks": _elsewhere,
    "order": _order,
    "stages": _stages,
    "index": _index,
    "kind of query": _kind_of_query,
    "lost labels": _falls,
    "chunk ids": _ids,
}
