"""Brings the gold queries of a run up to date with the documents that they were drafted from. It writes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from recallwright.core.gold import GoldQuery, GoldSet
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.gate.baseline import Baseline
from recallwright.gate.findings import Check, Finding

if TYPE_CHECKING:
    from recallwright.goldsets.following import Drift

MOST_SET_ASIDE = 0.2
_SYNC = "`recallwright gold sync`"


@dataclass
class Followed:
    queries: dict[str, GoldQuery]
    """The queries to ask, by id."""
    set_aside: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def follow_sources(sets: Mapping[Path, GoldSet], baseline: Baseline | None, with_coverage: bool = True) -> Followed:
    followed = Followed({query.id: gold.resolve(query) for gold in sets.values() for query in gold.queries})
    for path, gold in sets.items():
        if gold.source:
            _follow(path, gold, followed, baseline, with_coverage)
    return followed


def are_found(queries: Sequence[GoldQuery], baseline: Baseline | None) -> list[GoldQuery]:
    """Leaves out the queries that found nothing in the baseline, since those guard nothing."""
    entries = baseline.entries if baseline else {}
    return [each for each in queries if (entry := entries.get(each.id)) is None or entry.pending or entry.found]


def _follow(path: Path, gold: GoldSet, followed: Followed, baseline: Baseline | None, with_coverage: bool) -> None:
    # Only a set with a source pays for these imports.
    from recallwright.goldsets.following import Follower
    from recallwright.goldsets.generate.source import open_gold_source

    name = display_path(path)
    if (source := open_gold_source(path, gold)) is None:
        message = f"the documents of {name} are not at hand, so its queries are asked as they were drafted"
        followed.findings.append(Finding(level="info", check=Check.SOURCE, message=message))
        return
    with closing(source):
        follower = Follower(source)
        drift = follower.drift(gold.queries)
    for query in gold.queries:
        if query.id in drift.set_aside:
            del followed.queries[query.id]
        else:
            followed.queries[query.id] = drift.as_asked(followed.queries[query.id])
    followed.set_aside |= drift.set_aside
    followed.findings += _findings(name, len(gold.queries), drift)
    asking = [drift.anchored.get(query.id, query) for query in followed.queries.values()]
    if with_coverage and (bare := [each.path or each.id for each in follower.uncovered(are_found(asking, baseline))]):
        message = f"no found query covers {len(bare):,} of {pluralize(len(follower.documents), 'document')}"
        fix = f"Losing one of them would go unseen. {_SYNC} drafts queries for them."
        followed.findings.append(
            Finding(level="info", check=Check.COVERAGE, message=f"{message}: {join_first(bare, 10)}", details=(fix,))
        )


def _findings(name: str, size: int, drift: "Drift") -> Iterator[Finding]:
    if drift.set_aside:
        message = f"{len(drift.set_aside):,} of {pluralize(size, 'query')} in {name} set aside, and not asked"
        details = tuple(f"{query}: {why}" for query, why in drift.set_aside.items())
        yield Finding(level="warn", check=Check.SET_ASIDE, message=message, details=details)
    if len(drift.set_aside) > MOST_SET_ASIDE * size:
        message = (
            f"more than a fifth of {name} is set aside, so too little is checked. "
            f"Check that all of its documents are there. If they changed that much, run {_SYNC}."
        )
        yield Finding(level="error", check=Check.SET_ASIDE, message=message)
    if drift.anchored:
        message = f"{pluralize(len(drift.anchored), 'query')} followed an edit: {join_first(list(drift.anchored), 3)}"
        yield Finding(level="info", check=Check.SOURCE, message=f"{message}. {_SYNC} writes that down.")
