"""Works out what a history shows, and words it once for the terminal and the page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from recallwright.core.wording import join_first, pluralize, points
from recallwright.reports import summary
from recallwright.reports.history.drops import LASTING_RUNS, Drop, find_drops, fresh_drop
from recallwright.reports.history.line import Line
from recallwright.reports.history.series import series_of
from recallwright.reports.tables import Grid, Row

# Finding drops takes time in proportion to the square of this.
MOST_RUNS = 5000
_MOST_FLIPPERS = 20
_MOSTLY = 0.8


@dataclass(frozen=True)
class Event:
    """Describes something that happened at one run, which is counted from 0."""

    run: int
    message: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trend:
    """Holds the runs of one gate, profile and gold set, oldest first, and what happened in them."""

    title: str
    lines: Sequence[Line]
    drops: Sequence[Event]
    changes: Sequence[Event]
    """Changes of the index contract or the gold set."""
    flips: Grid | None
    slices: Grid | None
    fresh_runs: int = 0
    """How many of the latest runs make up the last drop, where that is too new to be called lasting."""

    @property
    def span(self) -> str:
        return f"{pluralize(len(self.lines), 'run')}, {self.lines[0].time:%Y-%m-%d} to {self.lines[-1].time:%Y-%m-%d}"

    @property
    def headline(self) -> str:
        lasting = len(self.drops) - bool(self.fresh_runs)
        found = f"{pluralize(lasting, 'lasting drop')} in recall"
        if self.fresh_runs:
            latest = "run" if self.fresh_runs == 1 else f"{self.fresh_runs} runs"
            return f"Recall fell in the latest {latest}." + f" Before that: {found}." * bool(lasting)
        if len(self.lines) < 2 * LASTING_RUNS:
            return f"Too few runs to find a lasting drop: that takes {2 * LASTING_RUNS}."
        return f"{found}." if lasting else "No lasting drop in recall."


def trends_of(lines: Iterable[Line]) -> list[Trend]:
    found = series_of(lines)
    gold_sets = Counter((series[0].kind, series[0].profile) for series in found)
    return [_trend(series[-MOST_RUNS:], gold_sets[series[0].kind, series[0].profile] > 1) for series in found]


def _trend(lines: Sequence[Line], names_gold_set: bool) -> Trend:
    latest, recalls = lines[-1], [line.metrics.recall for line in lines]
    title = summary.GATES[latest.kind] + (f", profile {latest.profile}" if latest.profile else "")
    if names_gold_set:
        title += f", gold set of {pluralize(latest.queries, 'query')} ({latest.gold_digest[-8:]})"
    changes, drops = list(_changes(lines)), find_drops(recalls)
    fresh = fresh_drop(recalls, drops[-1].recovered or drops[-1].first_bad if drops else 0)
    events = [_described(drop, lines, changes) for drop in (*drops, fresh) if drop]
    return Trend(title, lines, events, changes, _flips(lines), _slices(lines), len(fresh.bad_runs) if fresh else 0)


def _changes(lines: Sequence[Line]) -> Iterator[Event]:
    # A field that one run could not read has not changed.
    known = dict(lines[0].contract)
    for run, (old, new) in enumerate(pairwise(lines), 1):
        what = [
            f"{field} changed from {known[field]} to {value}"
            for field, value in new.contract.items()
            if known.get(field, value) != value
        ]
        if new.gold_digest != old.gold_digest:
            size = f", from {old.queries:,} to {pluralize(new.queries, 'query')}" * (old.queries != new.queries)
            what.append(f"the gold set changed{size}")
        known |= new.contract
        if what:
            yield Event(run, f"{new.name}: {'; '.join(what)}")


def _described(drop: Drop, lines: Sequence[Line], changes: Sequence[Event]) -> Event:
    good, bad = lines[drop.first_bad - 1], lines[drop.first_bad]
    message = (
        f"Recall fell by {points(round(drop.before - drop.after, 3))}, from {drop.before:.3f} to {drop.after:.3f}. "
        f"First bad run: {bad.name}."
    )
    details = [f"The run before it: {good.name}."]
    # Noise can put the date out by a run or two.
    details += [f"At about that time, {each.message}." for each in changes if abs(each.run - drop.first_bad) <= 2]
    then, now = (_miss_rates([lines[run] for run in runs]) for runs in (drop.good_runs, drop.bad_runs))
    if lost := sorted(name for name, rate in now.items() if rate - then.get(name, 0) >= _MOSTLY):
        details.append(f"Began to miss: {join_first(lost, 10)}.")
    if drop.recovered is not None:
        details.append(f"Recovered: {lines[drop.recovered].name}.")
    if good.commit and bad.commit and good.commit != bad.commit:
        details.append(f"See what changed: `git log {good.commit[:8]}..{bad.commit[:8]}`")
    return Event(drop.first_bad, message, tuple(details))


def _miss_rates(lines: Sequence[Line]) -> dict[str, float]:
    return {name: count / len(lines) for name, count in Counter(name for each in lines for name in each.missed).items()}


def _flips(lines: Sequence[Line]) -> Grid | None:
    flips: Counter[str] = Counter()
    for old, new in pairwise(lines):
        # Across a change of the gold set, a query may only have been added, removed or relabelled.
        if old.gold_digest == new.gold_digest:
            flips.update(set(old.missed) ^ set(new.missed))
    misses = Counter(name for line in lines for name in line.missed)
    most = sorted((name for name in flips if flips[name] > 1), key=lambda name: (-flips[name], name))
    rows = tuple(
        Row((name, f"{flips[name]:,}", f"{misses[name]:,}", "missed" if name in lines[-1].missed else "found"))
        for name in most[:_MOST_FLIPPERS]
    )
    columns = ("Query", "Flips", "Runs missed", "Latest run")
    return Grid("Queries that flip most", columns, (False, True, True, False), rows) if rows else None


def _slices(lines: Sequence[Line]) -> Grid | None:
    first = {name: recall for line in reversed(lines) for name, recall in line.slices.items()}
    latest = lines[-1].slices
    rows = tuple(
        Row((name, f"{first[name]:.3f}", f"{latest[name]:.3f}", f"{summary.signed(latest[name] - first[name])} pt"))
        for name in sorted(latest, key=lambda name: (latest[name] - first[name], name))
    )
    columns = ("Slice", "First run", "Latest run", "Change")
    return Grid("Recall by slice", columns, (False, True, True, True), rows) if rows else None
