"""Finds the passages of the source's documents that stand in a prompt, and says whose they are."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from recallwright.askers.prompts.index import SURELY_FOUND, LetterIndex, Stretch
from recallwright.askers.prompts.letters import letters_of, places_of, plain, prompt_text
from recallwright.audit.markup import MARKDOWN_ONLY, TAG, headings_of
from recallwright.core.documents import SourceDocument

# Letters.
_PASSAGE = 40
"""Fewer than this may be a turn of phrase that the prompt and a document share by chance."""
_SHORTEST = 16
_BY_CHANCE = 12
_LONGEST_EDIT = 200
_LONGEST_MARKUP = 20

_EDGE = re.compile(r"""[\n。:\[\]<>()"=|]|[.!?]\s""")
# Apps part their passages by a rule, or as the strings of a list.
_DIVIDER = re.compile(r"""[-=*_#]{3}[ \t]*\n|"\s*,\s*"|'\s*,\s*'|\}\s*,\s*\{""")
_CLOSING = re.compile(r"[^\w\s]*")
_SENTENCE_LINE = re.compile(r".*[.!?。][^\w\s]*")


@dataclass(frozen=True)
class Passage:
    documents: tuple[str, ...]
    """There are several where nothing in the prompt tells which of them the text was taken from."""
    text: str


class Prompt:
    def __init__(self, messages: Iterable[str]) -> None:
        self.text = prompt_text(messages)
        self.letters, self.places = letters_of(self.text), places_of(self.text)
        self.dividers = self._letters_after(_DIVIDER)
        self._edges = [0, *self._letters_after(_EDGE), len(self.letters)]

    def trimmed(self, start: int, end: int, most: int) -> tuple[int, int]:
        """Drops the few letters by which a stretch reaches into the line or the sentence beside it."""
        first, last = self._edges[bisect_left(self._edges, start)], self._edges[bisect_right(self._edges, end) - 1]
        inner = first if first - start < most else start, last if end - last < most else end
        return inner if inner[1] - inner[0] >= _SHORTEST else (start, end)

    def stands_apart(self, start: int, end: int) -> bool:
        return all(self._edges[bisect_left(self._edges, each)] == each for each in (start, end))

    def between(self, start: int, end: int) -> str:
        """Gives all that stands between the letter before `start` and the one at `end`."""
        after = self.places[start - 1] + 1 if start else 0
        return self.text[after : self.places[end] if end < len(self.places) else None]

    def marking(self, texts: Iterable[bytes]) -> bytearray:
        marks = bytearray(len(self.letters))
        for letters in filter(None, texts):
            for found in re.finditer(re.escape(letters), self.letters):
                marks[found.start() : found.end()] = b"\1" * len(letters)
        return marks

    def _letters_after(self, pattern: re.Pattern[str]) -> list[int]:
        places: list[int] = self.places.searchsorted([each.start() for each in pattern.finditer(self.text)]).tolist()
        return places


@dataclass(frozen=True)
class _Text:
    name: str
    document: SourceDocument
    text: str


@dataclass
class _Match:
    """These are stretches of the prompt that follow each other in each of some texts."""

    spans: list[tuple[int, int]]
    shifts: dict[int, list[int]] = field(default_factory=dict)
    """Holds, for each text, what to add to a place in each span to get the place in that text."""

    @property
    def length(self) -> int:
        return sum(end - start for start, end in self.spans)


class Passages:
    def __init__(self, documents: Iterable[SourceDocument], name_of: Callable[[SourceDocument], str]) -> None:
        self._texts = [_Text(name_of(each), each, text) for each in documents for text in _wordings(each)]
        self._index = LetterIndex(letters_of(each.text) for each in self._texts)
        self._places = lru_cache(256)(lambda number: places_of(self._texts[number].text))
        self._titles = lru_cache(256)(lambda number: _titles_of(self._texts[number].document))

    def find(self, prompt: Prompt, not_retrieved: Iterable[bytes] = ()) -> tuple[list[Passage], bytes]:
        """Gives the passages in their order, and the prompt's letters outside them.

        `not_retrieved` are the letters of texts that may quote a document, such as the question.
        """
        ignored = prompt.marking(not_retrieved)
        joined = self._joined(prompt, self._longest(prompt))
        parts = (part for each in joined for part in self._divided(prompt, each))
        matches = [each for each in parts if self._is_passage(prompt, each, ignored)]
        bounds = [0, *(at for each in matches for at in (each.spans[0][0], each.spans[-1][1])), len(prompt.letters)]
        outside = [(start, max(start, end)) for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        around = "\n".join(prompt.between(*each) for each in outside)
        passages = [self._passage(prompt, each, around) for each in matches]
        return passages, b" ".join(prompt.letters[start:end] for start, end in outside)

    def _longest(self, prompt: Prompt) -> Iterator[_Match]:
        """Gives each part of the prompt to the longest stretch that covers it, and to every text that has the same."""
        taken, chosen = bytearray(len(prompt.letters)), []
        cores = [(*prompt.trimmed(*each[:2], _PASSAGE), each) for each in self._index.stretches(prompt.letters)]
        for core_start, core_end, stretch in sorted(cores, key=lambda each: each[0] - each[1]):
            start = taken.find(0, core_start, core_end)
            end = core_end if (stop := taken.find(1, start, core_end)) < 0 else stop
            if start >= 0 and end - start >= _SHORTEST:
                taken[start:end] = b"\1" * (end - start)
                chosen.append((start, end, stretch))
        for start, end, stretch in sorted(chosen):
            yield self._match(prompt, start, end, stretch, taken)

    def _match(self, prompt: Prompt, start: int, end: int, stretch: Stretch, taken: bytearray) -> _Match:
        first, last = prompt.trimmed(stretch.start, stretch.end, _BY_CHANCE)
        first = max(first, taken.rfind(1, 0, start) + 1) if first < start else start
        last = (last if (stop := taken.find(1, end, last)) < 0 else stop) if last > end else end
        taken[first:last] = b"\1" * (last - first)
        if end - start < SURELY_FOUND:
            start, end = first, last
        # The stretch's own text comes first, as it alone is known to hold what was trimmed.
        places = [start + stretch.shift, *self._index.places_of(prompt.letters[start:end])]
        match = _Match([(first, last)])
        for place, number in zip(places, self._index.texts_at(places), strict=True):
            match.shifts.setdefault(number, [place - int(self._index.starts[number]) - start])
        return match

    def _joined(self, prompt: Prompt, pieces: Iterable[_Match]) -> list[_Match]:
        """Joins the pieces of one passage, between which a word was edited or some markup left out."""
        matches: list[_Match] = []
        for piece in pieces:
            # What was edited may itself share a few words with some other text.
            at = len(matches) - 1 - (len(matches) > 1 and matches[-1].length < _PASSAGE <= matches[-2].length)
            joined = next(filter(None, (_join(prompt, each, piece) for each in matches[max(at, 0) : at + 1])), None)
            if joined:
                matches[at:] = [joined]
            elif matches and (joined := _join(prompt, matches[-1], piece)):
                matches[-1] = joined
            else:
                matches.append(piece)
        return matches

    def _divided(self, prompt: Prompt, match: _Match) -> Iterator[_Match]:
        """Parts chunks that follow each other in a text, where the prompt has a divider that the text lacks."""
        number = next(iter(match.shifts))
        for at, (start, end) in enumerate(match.spans):
            for cut in prompt.dividers[bisect_right(prompt.dividers, start) : bisect_left(prompt.dividers, end)]:
                place = cut + match.shifts[number][at]
                around = self._places(number)[max(place - 1, 0) : place + 1]
                if len(around) == 2 and not _DIVIDER.search(self._texts[number].text, *around):
                    before = {each: shifts[: at + 1] for each, shifts in match.shifts.items()}
                    after = {each: shifts[at:] for each, shifts in match.shifts.items()}
                    yield _Match([*match.spans[:at], (start, cut)], before)
                    yield from self._divided(prompt, _Match([(cut, end), *match.spans[at + 1 :]], after))
                    return
        yield match

    def _is_passage(self, prompt: Prompt, match: _Match, ignored: bytearray) -> bool:
        """Leaves out what names a document without quoting it: a title, a heading, a path or a URL."""
        own = sum(ignored.count(0, start, end) for start, end in match.spans)
        if own < _PASSAGE and not (own == match.length and prompt.stands_apart(*match.spans[0])):
            return False
        number, text = next(iter(match.shifts)), self._wording(prompt, match)
        if text.isascii() and len(text.split()) < 3:
            return False
        if own < _PASSAGE:
            whole = self._texts[number].text
            lines = (line.strip() for line in whole.splitlines()) if _SENTENCE_LINE.fullmatch(text) else ()
            if text != whole.strip() and text not in lines:
                return False
        return letters_of(text) not in self._titles(number)

    def _wording(self, prompt: Prompt, match: _Match) -> str:
        """Gives the document's wording where the letters agree, so that a quote is found, and else the prompt's."""
        number, shifts = next(iter(match.shifts.items()))
        text, places, parts = self._texts[number].text, self._places(number), []
        gaps = [prompt.between(one[1], other[0]) for one, other in pairwise(match.spans)]
        for (start, end), shift, gap in zip(match.spans, shifts, [*gaps, None], strict=True):
            own = _slice(text, places[max(start + shift, 0) : end + shift], closes=gap is None)
            agrees = letters_of(own) == prompt.letters[start:end]
            parts += [own if agrees else _slice(prompt.text, prompt.places[start:end], closes=gap is None), gap or ""]
        return "".join(parts)

    def _passage(self, prompt: Prompt, match: _Match, around: str) -> Passage:
        texts = {self._texts[number].name: self._texts[number] for number in match.shifts}
        named = [name for name, each in texts.items() if len(texts) > 1 and _is_named(each.document, around)]
        return Passage(tuple(sorted(named if len(named) == 1 else texts)), self._wording(prompt, match))


def _wordings(document: SourceDocument) -> Sequence[str]:
    """Gives the document as it is written, and without its tags and the targets of its links, as an app may read it."""
    text = document.text
    has_markup = "](" in text or "</" in text
    return [plain(text), plain(MARKDOWN_ONLY.sub("", TAG.sub(" ", text)))] if has_markup else [plain(text)]


def _slice(text: str, places: NDArray[np.intp], closes: bool) -> str:
    """Gives the text from the first of these places to the last. If it `closes`, its last full stop comes too."""
    closing = _CLOSING.match(text, places[-1] + 1) if closes else None
    return text[places[0] : closing.end() if closing else places[-1] + 1]


def _titles_of(document: SourceDocument) -> bytes:
    return b" ".join(letters_of(plain(each)) for each in (document.title or "", *headings_of(document.text)))


def _is_named(document: SourceDocument, text: str) -> bool:
    path = document.path
    return bool(path and path in text and re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", text))


def _join(prompt: Prompt, earlier: _Match, later: _Match) -> _Match | None:
    end, start = earlier.spans[-1][1], later.spans[0][0]
    if start - end > _LONGEST_EDIT:
        return None
    # An app puts a line break between two passages, and often a name or a number too.
    is_inline = "\n" not in prompt.between(end, start)
    most = _LONGEST_EDIT if is_inline else _LONGEST_MARKUP if start == end else -1
    shifts = {
        number: [*before, *later.shifts[number]]
        for number, before in earlier.shifts.items()
        if number in later.shifts and 0 <= start + later.shifts[number][0] - end - before[-1] <= most
    }
    return _Match([*earlier.spans, *later.spans], shifts) if shifts else None
