"""Finds the stretches of letters that a prompt shares with many texts, in a time that hardly depends on how many."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_WINDOW, _STRIDE = 16, 4
SURELY_FOUND = _WINDOW + _STRIDE - 1
"""Every shared stretch of this many letters holds a window that is in the index."""
_PLACES_TRIED = _WINDOWS_OF_A_PHRASE = 4
_LONG = 120
_HALF = np.uint64(32)
_LOW = np.uint64(2**32 - 1)
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


class Stretch(NamedTuple):
    start: int
    end: int
    shift: int
    """Adding this to a place in the prompt gives the place in the index."""


class LetterIndex:
    """Holds the letters of all texts in a row, and a sorted hash of the window at every fourth of them."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        row, starts = bytearray(), []
        for text in texts:
            starts.append(len(row))
            row += text + bytes(_STRIDE - len(text) % _STRIDE)
        self.starts, self._row = np.array(starts), bytes(row)
        del row
        self._keys = _hashes(self._row, _STRIDE)
        self._keys |= np.arange(len(self._keys), dtype=np.uint32)
        self._keys.sort()

    def texts_at(self, places: list[int]) -> list[int]:
        numbers: list[int] = (self.starts.searchsorted(places, "right") - 1).tolist()
        return numbers

    def stretches(self, letters: bytes) -> Iterator[Stretch]:
        """Yields the shared stretches, each as long as it goes. Of one that many texts hold, it yields a few."""
        first, counts = self._look_up(letters)
        counts = np.minimum(counts, _PLACES_TRIED)
        starts = np.repeat(np.arange(len(counts)), counts)
        entries = np.repeat(first - counts.cumsum() + counts, counts) + np.arange(len(starts))
        shifts = self._places(self._keys[entries]) - starts
        _, group, sizes = np.unique(shifts, return_inverse=True, return_counts=True)
        is_likely, is_inside = sizes[group] > _WINDOWS_OF_A_PHRASE, np.zeros(len(letters), bool)
        for stretch in self._grown(letters, starts[is_likely], shifts[is_likely]):
            is_inside[stretch.start : stretch.end - _WINDOW + 1] |= stretch.end - stretch.start > _LONG
            yield stretch
        # A long passage is full of phrases that other texts have too, and none of those can outdo it.
        is_left = ~is_likely & ~is_inside[starts]
        yield from self._grown(letters, starts[is_left], shifts[is_left])

    def places_of(self, letters: bytes) -> list[int]:
        """Lists every place that holds these letters, if there are enough of them to be surely found."""
        first, counts = self._look_up(letters[:_LONG])
        places: list[int] = []
        for offset in range(min(_STRIDE, len(counts))):
            rarest = offset + _STRIDE * int(counts[offset::_STRIDE].argmin())
            candidates = self._places(self._keys[first[rarest] : first[rarest] + counts[rarest]]) - rarest
            places += (each for each in candidates.tolist() if each >= 0 and self._row.startswith(letters, each))
        return sorted(places)

    def _look_up(self, letters: bytes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Gives, for the window at each place, its first entry and how many there are."""
        hashes = _hashes(letters, 1)
        first, last = self._keys.searchsorted(np.stack([hashes, hashes | _LOW], axis=1)).T
        return first, last - first

    @staticmethod
    def _places(keys: NDArray[np.uint64]) -> NDArray[np.intp]:
        return (keys & _LOW).astype(np.intp) * _STRIDE

    def _grown(self, letters: bytes, starts: NDArray[np.intp], shifts: NDArray[np.intp]) -> Iterator[Stretch]:
        order, last = np.lexsort((starts, shifts)), Stretch(0, 0, 0)
        for start, shift in zip(starts[order].tolist(), shifts[order].tolist(), strict=True):
            is_known = shift == last.shift and start < last.end
            if not is_known and self._row.startswith(letters[start : start + _WINDOW], start + shift):
                yield (last := self._extended(letters, start, shift))

    def _extended(self, letters: bytes, start: int, shift: int) -> Stretch:
        row, end = self._row, start + _WINDOW
        for step in (64, 8, 1):
            while end + step <= len(letters) and row.startswith(letters[end : end + step], end + shift):
                end += step
            while min(start, start + shift) >= step and row.endswith(letters[start - step : start], 0, start + shift):
                start -= step
        return Stretch(start, end, shift)


def _hashes(letters: bytes, stride: int) -> NDArray[np.uint64]:
    """Hashes the window at each stride into the upper half of a number."""
    count = max(0, (len(letters) - _WINDOW) // stride + 1)
    if not count:
        return np.zeros(0, np.uint64)
    left, right = (np.ndarray((count,), "<u8", letters, offset, (stride,)) for offset in (0, _WINDOW // 2))
    hashes: NDArray[np.uint64] = left * _MIXERS[0]
    hashes ^= hashes >> _HALF
    hashes += right
    hashes *= _MIXERS[1]
    hashes &= ~_LOW
    return hashes
