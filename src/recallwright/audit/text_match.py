"""Compares the chunks of one document with its text as it is today.

Both are squeezed to their letters and numbers. A chunk must then be one unbroken stretch of the document, except that
it may jump over markup, and may begin with a title. Tools differ in the text that they take from one file, so the
chunks may follow any one reading of it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise

from recallwright.audit.markup import MARKDOWN_ONLY, TAG, headings_of, optional_spans, squeeze
from recallwright.audit.rendering import renderings
from recallwright.audit.stretches import Span, Stretches, occurrences
from recallwright.core.wording import excerpt

# About ten words.
_SIZEABLE_LETTERS = 50
_LONGEST_HEAD = 500
_LONGEST_TITLE = 100
_TITLE_END = re.compile(r"\s*\n\s*|[:.?!\]] +| +[-–—>›»|/] +")
# Unless the document has it as a title, none of these is one: a number, an item of a list or table, a sentence.
_NO_TITLE = re.compile(r"\d|^\s*[-*+•|]\s|[.!。！][\s\"'”)*_]*$")
_DIGIT = re.compile(r"\d")
_INSIDE_NUMBER = re.compile(r"(?<=\d)(?=[.,]?\d)|(?<=\d[.,])(?=\d)")


@dataclass(frozen=True)
class Drift:
    stale: Sequence[str] = ()
    """Holds the chunks whose text the document no longer has."""
    changed: str | None = None
    """Quotes the first of them, where it differs."""
    missing: str | None = None
    """Quotes the first part of the document that matters and is in no chunk."""


def compare_text(
    text: str,
    chunks: Sequence[str],
    titles: Collection[str] = (),
    skipped: Sequence[re.Pattern[str]] = (),
    other_readings: Iterable[str] = (),
) -> Drift:
    """`titles` are further names of the document, and `skipped` matches what the indexer leaves out on purpose."""
    if _is_verbatim(text, chunks):
        return Drift()
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    drifts = {text: _drift(text, chunks, titles, skipped)}
    for reading in chain(other_readings, renderings(text)) if drifts[text].stale else ():
        if reading not in drifts:
            drifts[reading] = _drift(reading, chunks, titles, skipped)
            if drifts[reading] == Drift():
                return Drift()
    return min(drifts.values(), key=lambda drift: len(drift.stale))


def _drift(text: str, chunks: Sequence[str], titles: Iterable[str], skipped: Sequence[re.Pattern[str]]) -> Drift:
    document = _Document(text, titles, skipped)
    found = {chunk: document.cover(chunk) for chunk in dict.fromkeys(chunks)}
    if stale := [chunk for chunk in chunks if not found[chunk]]:
        return Drift(stale, changed=document.difference(stale[0]))
    return Drift(missing=document.first_gap())


def _is_verbatim(text: str, chunks: Sequence[str]) -> bool:
    """Settles the usual case quickly: the chunks are cuttings of the text, and only white space is left over."""
    spans, start = [], 0
    for chunk in chunks:
        if (start := text.find(chunk, start)) < 0 and (start := text.find(chunk)) < 0:
            return False
        spans.append((start, start + len(chunk)))
    return all(text[start:end].isspace() for start, end in _gaps(spans, len(text)))


def _gaps(spans: Iterable[Span], length: int) -> Iterator[Span]:
    reach = 0
    for start, end in [*sorted(spans), (length, length)]:
        if start > reach:
            yield reach, start
        reach = max(reach, end)


class _Document:
    """Holds a document's squeezed text, and which stretches of it the chunks have covered so far."""

    def __init__(self, text: str, titles: Iterable[str], skipped: Sequence[re.Pattern[str]]) -> None:
        self._written, self._names = text, titles
        self._is_html = "</" in text and TAG.search(text)
        optional = list(optional_spans(text, skipped))
        self._cuts = sorted({0, len(text), *occurrences("\n", text), *chain.from_iterable(optional)})
        pieces = [squeeze(text[start:end]) for start, end in pairwise(self._cuts)]
        self._text = "".join(pieces)
        self._places = list(accumulate(map(len, pieces), initial=0))
        """Gives the place in the squeezed text of each cut, which is a line break or an edge of some markup."""
        place = dict(zip(self._cuts, self._places, strict=True))
        self._optional = sorted({(place[start], place[end]) for start, end in optional if place[start] < place[end]})
        self._find = Stretches(self._text, self._optional).find
        self._covered: list[Span] = []
        self._after_strange_title: set[int] = set()

    def cover(self, chunk: str) -> bool:
        """Marks every place where the chunk is, and says whether there is one."""
        for form in (chunk, MARKDOWN_ONLY.sub("", chunk)) if self._is_html else (chunk,):
            for body, has_strange_title in self._without_titles(form):
                squeezed = squeeze(body)
                if not squeezed and not has_strange_title:
                    return True
                if squeezed and (spans := self._find(squeezed)):
                    self._covered += spans
                    self._after_strange_title.update(start for start, _ in spans if has_strange_title)
                    return True
        return False

    def first_gap(self) -> str | None:
        edges = set(self._places)
        for start, end in _gaps(self._covered, len(self._text)):
            # In a heading too, "Plan 20" is not "Plan 2024".
            for place in sorted({start, end} - edges):
                if _INSIDE_NUMBER.match(self._text, place):
                    return self._quote(place)
        for start, end in _gaps([*self._covered, *self._optional], len(self._text)):
            gap = self._text[start:end]
            # An indexer may drop a short line. It does not drop part of one, or put other words in its place.
            is_edit = not {start, end} <= edges or end in self._after_strange_title
            if len(gap) >= _SIZEABLE_LETTERS or _DIGIT.search(gap) or (is_edit and any(map(str.isalpha, gap))):
                return self._quote(start)
        return None

    def difference(self, chunk: str) -> str:
        """Quotes the chunk around the first word that the document does not go on with."""
        body = chunk
        for rest, has_strange_title in self._without_titles(chunk):
            body = body if has_strange_title else rest
        words = body.split()

        def departs(count: int) -> bool:
            opening = squeeze(" ".join(words[:count]))
            return bool(opening) and not self._find(opening)

        at = bisect_left(range(len(words)), True, key=departs)
        return excerpt(" ".join(words[max(0, at - 6) : at + 4]), 120)

    def _quote(self, place: int) -> str:
        """Quotes the document as it is written, from the word at that place of the squeezed text."""
        piece = bisect_right(self._places, place) - 1
        opening, closing = self._cuts[piece : piece + 2]
        line = self._written[opening:closing]
        at = bisect_right(range(len(line)), place - self._places[piece], key=lambda size: len(squeeze(line[:size])))
        start = opening + max(line.rfind(" ", 0, at) + 1, at - 30)
        return excerpt(self._written[start : start + 1000], 160)

    def _without_titles(self, chunk: str) -> Iterator[tuple[str, bool]]:
        """Yields the chunk, and then what follows each title at its start, with whether the document lacks one."""
        yield chunk, False
        start, strange = 0, ""
        for end in _TITLE_END.finditer(chunk, 0, _LONGEST_HEAD):
            title, start = chunk[start : end.end()], end.end()
            if (squeezed := squeeze(title)) and squeezed not in self._titles:
                strange += title
                was_heading = title.startswith("#") and self._has_headings
                if was_heading or len(strange) > _LONGEST_TITLE or _NO_TITLE.search(title):
                    return
            yield chunk[start:], bool(strange)

    @cached_property
    def _has_headings(self) -> bool:
        return bool(headings_of(self._written))

    @cached_property
    def _titles(self) -> set[str]:
        first_line = self._written.lstrip()[:_LONGEST_HEAD].partition("\n")[0]
        titles = [*self._names, *headings_of(self._written), *[first_line] * (len(first_line) <= _LONGEST_TITLE)]
        return {squeeze(part) for title in titles for part in _TITLE_END.split(title)}
