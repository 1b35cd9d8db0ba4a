"""Finds what is wrong with gold queries, as far as it can be told without asking the app."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from math import ceil
from typing import Literal

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Unit
from recallwright.core.labels import Label, Target, canonical, describe, key_of, options_of
from recallwright.core.models import EPSILON
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.wording import join_first, pluralize, quoted
from recallwright.gate.findings import Check, Finding
from recallwright.gate.policy import Policy
from recallwright.goldsets.edit import asked_by
from recallwright.goldsets.similar import near_duplicates

_CHUNK_ID = re.compile(r"(.*?)(?:#|::|[#:/_.-]*(?<![a-z])(?:chunk|passage|split)[#:/_-]?)\d+", re.IGNORECASE)
_ROUNDING = 0.01
# With more labels, some fraction lies just below any floor.
_FEW_LABELS = 12


def finding(
    level: Literal["fail", "warn", "info"], check: Check, message: str, details: Iterable[str]
) -> Iterator[Finding]:
    """Yields one finding, or nothing where there are no details."""
    if listed := tuple(details):
        yield Finding(level=level, check=check, message=message, details=listed)


def check_queries(
    queries: Sequence[GoldQuery],
    today: date,
    policy: Policy,
    unit: Unit = "chunks",
    homes: Mapping[str, str] | None = None,
) -> Iterator[Finding]:
    """Checks `queries`, which have their own k and floor. `homes` gives the document of each name in the index."""
    homes = homes or {}
    yield from _against_each_other(queries)
    yield from finding(
        "fail",
        Check.UNREACHABLE,
        "Unreachable floors and ranks. Raise k or maxRank, lower the floor, or join equivalent labels with anyOf.",
        (problem for query in queries for problem in _unreachable(query, unit, homes)),
    )
    yield from finding(
        "fail",
        Check.FROZEN,
        "Edited after being frozen, so a run refuses them. Undo the edit, or run `recallwright gold freeze`.",
        (query.id for query in queries if query.frozen not in (None, query.digest())),
    )
    yield from finding(
        "warn",
        Check.FRAGILE,
        "Fragile chunk-id labels, which re-chunking breaks. Label the document, or a quote from it.",
        (f"{query.id}: {join_first(names)}" for query in queries if (names := _chunk_ids(query, homes))),
    )
    yield from finding(
        "warn",
        Check.ROUNDED_FLOOR,
        "Floors that were rounded up, and so demand one more label. Round them down.",
        (problem for query in queries for problem in _rounded_up(query)),
    )
    yield from finding(
        "warn",
        Check.QUARANTINE,
        "Quarantines that have run out, so these queries block again. Remove or renew them.",
        (f"{each.id}: {each.quarantine}" for each in queries if each.quarantine and not each.quarantined_on(today)),
    )
    sizes = Counter(name for query in queries for name in query.slices if query.must_retrieve)
    yield from finding(
        "info",
        Check.THIN_SLICE,
        f"Thin slices, whose means are not gated below {pluralize(policy.slice_min_queries, 'answerable query')}.",
        (
            f"{name}: {pluralize(size, 'query')}"
            for name, size in sorted(sizes.items())
            if size < policy.slice_min_queries
        ),
    )


def _against_each_other(queries: Sequence[GoldQuery]) -> Iterator[Finding]:
    same: dict[str, list[GoldQuery]] = defaultdict(list)
    for query in queries:
        same[asked_by(query)].append(query)
    yield from finding(
        "fail",
        Check.CONTRADICTION,
        "Contradictory labels. Remove the one that is wrong.",
        (problem for group in same.values() for problem in _contradictions(group)),
    )
    yield from finding(
        "warn",
        Check.DUPLICATE,
        "Duplicate queries, which count twice in every mean. Keep one of each.",
        (_duplicate(group) for group in same.values() if len(group) > 1),
    )
    yield from finding(
        "warn",
        Check.NEAR_DUPLICATE,
        "Near-duplicate queries. Keep one, unless the difference is what they test.",
        (
            join_first([f"{query.id} {quoted(query.query, 200)}" for query in group], 3)
            for group in near_duplicates([group[0] for group in same.values()])
        ),
    )


def every_option(query: GoldQuery) -> list[str | Target]:
    return _options((*query.must_retrieve, *query.should_retrieve, *query.must_not_retrieve))


def _options(labels: Iterable[Label]) -> list[str | Target]:
    return [option for label in labels for option in options_of(label)]


def _names(option: str | Target) -> list[str]:
    names = [option] if isinstance(option, str) else [option.id, option.document]
    return [canonical(name) for name in names if name]


def _home(name: str, homes: Mapping[str, str]) -> str:
    """Returns the document of a chunk id; any other name is its own."""
    if name in homes:
        return homes[name]
    return match[1] if (match := _CHUNK_ID.fullmatch(name)) else name


def _contradictions(group: list[GoldQuery]) -> Iterator[str]:
    """Finds contradictions within one query, and between queries that ask the same."""
    bans: dict[str | None, list[tuple[str, str | Target]]] = defaultdict(list)
    for query in group:
        for ban in _options(query.must_not_retrieve):
            bans[next(iter(_names(ban)), None)].append((query.id, ban))
    silent = next((query.id for query in group if query.no_answer), None)
    for query in group:
        wanted = _options((*query.must_retrieve, *query.should_retrieve))
        if silent and wanted:
            where = "it" if silent == query.id else f"{silent}, the same question,"
            yield f"{query.id} wants {describe(wanted[0])}, but {where} is marked noAnswer"
        for option in wanted:
            for owner, ban in (each for name in dict.fromkeys([*_names(option), None]) for each in bans.get(name, ())):
                if _forbids(ban, option):
                    where = "its mustNotRetrieve" if owner == query.id else f"{owner}, the same question,"
                    yield f"{query.id} wants {describe(option)}, but {where} forbids {describe(ban)}"


def _forbids(ban: str | Target, option: str | Target) -> bool:
    """Says whether every hit that satisfies the option is a leak."""
    if isinstance(ban, Target) and (ban.passage or ban.page is not None):
        same = [getattr(ban, part) in (None, getattr(option, part, None)) for part in ("passage", "page")]
        if not all(same):
            return False
    banned, wanted = (normalise(each.quote or "") if isinstance(each, Target) else "" for each in (ban, option))
    return set(_names(ban)) <= set(_names(option)) and (not banned or holds_quote(banned, [wanted]))


def _unreachable(query: GoldQuery, unit: Unit, homes: Mapping[str, str]) -> Iterator[str]:
    labels = len(query.must_retrieve)
    if labels and (most := _most_found(query, query.k, unit, homes)) / labels < query.floor - EPSILON:
        yield f"{query.id}: the top {query.k} can hold {most} of its {labels} labels; the floor is {query.floor:g}"
    if query.max_rank and (most := _most_found(query, query.max_rank, unit, homes)) < labels:
        yield f"{query.id}: maxRank {query.max_rank} leaves room for {most} of its {labels} labels"


def _most_found(query: GoldQuery, ranks: int, unit: Unit, homes: Mapping[str, str]) -> int:
    """Returns an upper bound. One hit can satisfy several labels, such as a chunk and its document."""
    served: dict[str, set[int]] = defaultdict(set)
    parents: dict[str, str] = {}
    anywhere = set()
    for number, label in enumerate(query.must_retrieve):
        for option in options_of(label):
            if names := _names(option):
                home = _home(names[-1], homes)
                name = home if unit == "documents" else names[0]
                served[name].add(number)
                parents[name] = home
            else:
                anywhere.add(number)
    sizes = [len(numbers | served.get(parents[name], set())) for name, numbers in served.items()]
    return len(anywhere) + sum(sorted(sizes, reverse=True)[:ranks])


def _rounded_up(query: GoldQuery) -> Iterator[str]:
    labels = len(query.must_retrieve)
    needed = ceil((query.floor - EPSILON) * labels)
    if 1 < needed <= labels <= _FEW_LABELS and query.floor - (needed - 1) / labels < _ROUNDING - EPSILON:
        yield (
            f"{query.id}: {needed - 1} of {labels} is {(needed - 1) / labels:.4f}, "
            f"so the floor of {query.floor:g} demands {needed}"
        )


def _duplicate(group: list[GoldQuery]) -> str:
    agree = len({frozenset(map(key_of, query.must_retrieve)) for query in group}) == 1
    ids = join_first([query.id for query in group])
    return f"{ids}: {quoted(group[0].query)}" + ("" if agree else ", with different labels")


def _chunk_ids(query: GoldQuery, homes: Mapping[str, str]) -> list[str]:
    fragile = []
    for option in every_option(query):
        name = option if isinstance(option, str) else option.id
        if name and (_home(name, homes) != name or (isinstance(option, Target) and name not in homes)):
            fragile.append(name)
    return list(dict.fromkeys(fragile))
