"""Sorts runs into series whose recall can be compared: one for each gate, profile and gold set."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from heapq import nsmallest

from recallwright.reports.history.line import Line

_SKETCH_SIZE = 32
_DIGITS = 6
_LEAST_LIKENESS = 0.5


def sketch_of(questions: Iterable[str]) -> tuple[str, ...]:
    """Gives the smallest hashes of the questions. Two such sketches show how much two gold sets share (MinHash)."""
    hashes = {sha256(question.encode(errors="replace")).hexdigest()[:_DIGITS] for question in questions}
    return tuple(nsmallest(_SKETCH_SIZE, hashes))


def series_of(lines: Iterable[Line]) -> list[list[Line]]:
    """Keeps gates, profiles and gold sets apart: staging's recall says nothing about production's."""
    groups: dict[tuple[bool, str], list[Line]] = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.time):
        groups[line.kind != "recall", line.profile or ""].append(line)
    return [series for key in sorted(groups) for series in _by_gold_set(groups[key])]


def _by_gold_set(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Yields the series that was run last first. A gold set that is edited from day to day stays one series."""
    found: list[list[Line]] = []
    last_use = {line.gold_digest: line.time for line in lines}
    for line in lines:
        likeness = [_likeness(each[-1], line, last_use[each[-1].gold_digest] > line.time) for each in found]
        if likeness and max(likeness) >= _LEAST_LIKENESS:
            found[likeness.index(max(likeness))].append(line)
        else:
            found.append([line])
    yield from sorted(found, key=lambda series: series[-1].time, reverse=True)


def _likeness(old: Line, new: Line, old_is_run_again: bool) -> float:
    """Estimates the share of their questions that the gold sets of two runs have in common."""
    if old.gold_digest == new.gold_digest:
        return 1
    if old.gold_sketch and new.gold_sketch:
        sample = sorted({*old.gold_sketch, *new.gold_sketch})[:_SKETCH_SIZE]
        return sum(each in old.gold_sketch and each in new.gold_sketch for each in sample) / len(sample)
    # Without a sketch, only the sizes are known, and that an edit replaces the gold set that it starts from.
    return 0 if old_is_run_again else min(old.queries, new.queries) / (max(old.queries, new.queries) + 1)
