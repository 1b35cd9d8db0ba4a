"""Finds chunks in a long text, of which they may skip some stretches, in time that grows only with the two."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]

_ANCHOR_LETTERS = 10
_FEW = 4


@dataclass(slots=True)
class _Node:
    """Holds the readings of the text that begin alike, as where each starts and how far it has come."""

    readings: list[Span]
    children: "dict[str, _Node] | None" = None


class Stretches:
    """The rows of a table all begin alike, so the places to try are sorted into a tree that all chunks share."""

    def __init__(self, text: str, optional: Sequence[Span]) -> None:
        """`optional` is sorted, and lists the stretches that a chunk may have or lack."""
        self._text, self._optional = text, optional
        self._jumps: dict[int, list[int]] = defaultdict(list)
        for start, end in optional:
            self._jumps[start].append(end)
        keys = _anchor_keys(text)
        self._order = np.argsort(keys)
        self._keys = keys[self._order]
        self._roots: dict[str, _Node] = {}

    def find(self, chunk: str) -> list[Span]:
        """Gives each place where the chunk stands as it is or, if there is none, with optional stretches left out."""
        if len(chunk) < _ANCHOR_LETTERS:
            starts = set(occurrences(chunk, self._text))
        else:
            starts = self._starts(chunk, _ANCHOR_LETTERS)
        if spans := [(start, start + len(chunk)) for start in starts if self._text.startswith(chunk, start)]:
            return spans
        for size in range(1, min(len(chunk), _ANCHOR_LETTERS)):
            starts |= self._starts(chunk, size)
        return [(start, end) for start in starts if (end := self._follow(chunk, start))]

    def _starts(self, chunk: str, size: int) -> set[int]:
        """Narrows down where the chunk may start, if its first `size` letters are an anchor or come before a jump."""
        head = chunk[:size]
        if head not in self._roots:
            starts = self._anchored(head) if size == _ANCHOR_LETTERS else self._before_jumps.get(head, ())
            self._roots[head] = _Node([(start, start + size) for start in starts])
        node = self._roots[head]
        for letter in chunk[size:]:
            if len(node.readings) <= _FEW:
                break
            node.children = self._split(node.readings) if node.children is None else node.children
            node = node.children.get(letter) or _Node([])
        return {start for start, _ in node.readings}

    def _anchored(self, anchor: str) -> Iterable[int]:
        [key] = _anchor_keys(anchor)
        starts = self._order[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")].tolist()
        return (start for start in starts if self._text.startswith(anchor, start))

    @cached_property
    def _before_jumps(self) -> dict[str, list[int]]:
        """Maps the last few letters before each optional stretch to where they start."""
        starts = defaultdict(list)
        for end in self._jumps:
            for start in range(max(0, end - _ANCHOR_LETTERS + 1), end):
                starts[self._text[start:end]].append(start)
        return starts

    def _split(self, readings: list[Span]) -> dict[str, _Node]:
        """Takes each reading one letter further, both into and over the optional stretches that it has come to."""
        by_letter, waiting, seen = defaultdict(list), list(readings), set(readings)
        while waiting:
            start, place = waiting.pop()
            by_letter[self._text[place : place + 1]].append((start, place + 1))
            waiting += (jumped := {(start, end) for end in self._jumps.get(place, ())} - seen)
            seen |= jumped
        return {letter: _Node(each) for letter, each in by_letter.items()}

    def _follow(self, chunk: str, start: int) -> int | None:
        """Returns where the chunk ends if it begins at `start`, trying both with and without each optional stretch."""
        waiting, tried = [(0, start)], set()
        while waiting:
            matched, place = waiting.pop()
            rest = chunk[matched:]
            if self._text.startswith(rest, place):
                return place + len(rest)
            for at in range(bisect_left(self._optional, (place, 0)), len(self._optional)):
                opening, closing = self._optional[at]
                if opening - place > len(rest) or not self._text.startswith(rest[: opening - place], place):
                    break
                if (step := (matched + opening - place, closing)) not in tried:
                    tried.add(step)
                    waiting.append(step)
        return None


def occurrences(part: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start


def _anchor_keys(text: str) -> NDArray[np.uint64]:
    """Hashes the anchor that starts at each place of the text."""
    letters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    keys = np.zeros(max(0, len(letters) - _ANCHOR_LETTERS + 1), np.uint64)
    for offset in range(_ANCHOR_LETTERS):
        keys *= np.uint64(1_000_003)
        keys += letters[offset : offset + len(keys)]
    return keys
