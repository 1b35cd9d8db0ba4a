"""Tells a passage from its sibling: a text from the same template, with other figures, names, negations or words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import pairwise
from typing import Literal

from recallwright.core.quotes import NEGATING_PREFIXES, normalise

STRETCH = 24
"""The letters of about five English words. Unrelated texts share shorter stretches by chance."""
# The most words that fill one blank of a template. A longer change is a rewriting.
_BLANK = 5
_SHORTEST_ANCHOR = 4
_LEAD = 3
# Two words that are this much alike are two spellings of one.
_SAME_WORD = 0.8

# Scripts without spaces are compared by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+|\s\d{{3}}(?!\d))*|[$€£¥₹%]|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+(?:['’]t\b)?")
_THOUSANDS = re.compile(r"[., ](?=\d{3}(?!\d))")
_FIGURE = re.compile(
    r"[\d.]+|[$€£¥₹%零二两三四五六七八九十百千万亿]|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(thir|four|for|fif|six|seven|eigh|nine)(teen|ty)|twenty|hundred|thousand|million|billion"
)
_NEGATION = re.compile(
    r"not?|non|none|never|neither|cannot|without|\w+n't|nicht|kein\w{0,2}|nie|ohne|pas|jamais|sans|nunca|não|niet|geen"
    r"|не|нет|[不没无未非]"
)

Kind = Literal["figure", "name", "negation", "word"]


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    """Has no case, and a figure in it has ASCII digits and no thousands separator."""
    letters: range
    """Its place among the letters and digits of the text."""
    is_name: bool
    """It is capitalised, or follows a figure as a unit does."""
    opens_line: bool

    @property
    def sort(self) -> str:
        return "figure" if _FIGURE.fullmatch(self.text) else "name" if self.is_name else "word"


@dataclass(frozen=True)
class Difference:
    kind: Kind
    letters: range
    """Its place among the letters and digits of the passage. For an added word, that of its neighbours."""


def differences(passage: str, chunk: str) -> Iterator[Difference]:
    """Finds where the chunk follows the passage and states another fact. Added and dropped text is no such place."""
    ours, theirs = _words(passage), _words(chunk)
    for lost, gained in _changes(ours, theirs):
        around = ours[lost] or ours[max(0, lost.start - 1) : lost.stop + 1]
        is_led_up_to = _is_led_up_to(ours[: lost.start], theirs[: gained.start])
        for kind in _kinds(ours[lost], theirs[gained], chunk, is_led_up_to):
            yield Difference(kind, range(around[0].letters.start, around[-1].letters.stop))


def _is_led_up_to(ours: list[_Word], theirs: list[_Word]) -> bool:
    """Says whether the same words come before a place. A title in front of a chunk shares one or two by chance."""
    lead = [word.text for word in ours[-_LEAD:]]
    return bool(lead) and lead == [word.text for word in theirs[-len(lead) :]]


def _words(text: str) -> list[_Word]:
    words: list[_Word] = []
    text, at, end = unicodedata.normalize("NFKC", text), 0, 0
    for written in _WORD.finditer(text):
        word = normalise(written[0])
        size = sum(map(str.isalnum, word))
        if word[0].isdecimal():
            word = "".join(str(unicodedata.decimal(each, ".")) for each in _THOUSANDS.sub("", word))
        is_unit = bool(words) and words[-1].text[0].isdecimal()
        opens_line = "\n" in text[end : written.start()]
        words.append(_Word(word, range(at, at + size), written[0][0].isupper() or is_unit, opens_line))
        at, end = at + size, written.end()
    return words


def _changes(ours: list[_Word], theirs: list[_Word]) -> Iterator[tuple[slice, slice]]:
    """Pairs the words that stand in each other's place, within the part that the two texts share."""
    # In a long text, the matcher starts only from rare words, which keeps it fast.
    matcher = SequenceMatcher(None, [word.text for word in ours], [word.text for word in theirs])
    blocks = matcher.get_matching_blocks()[:-1]
    sizes = [sum(len(word.letters) for word in ours[block.a : block.a + block.size]) for block in blocks]
    long = [at for at, size in enumerate(sizes) if size >= STRETCH]
    if not long:
        return
    first, last = long[0], long[-1]
    while first > 0 and _are_close(blocks[first - 1], blocks[first]):
        first -= 1
    while last + 1 < len(blocks) and _are_close(blocks[last], blocks[last + 1]):
        last += 1
    # What stands beside the shared part may be the chunk's header or footer, which shares a short word by chance.
    while sizes[first] < _SHORTEST_ANCHOR and _is_aside(blocks[first].a, blocks[first : first + 2], theirs):
        first += 1
    while sizes[last] < _SHORTEST_ANCHOR and _is_aside(len(ours) - blocks[last].a, blocks[last - 1 : last + 1], theirs):
        last -= 1
    for one, other in pairwise(blocks[first : last + 1]):
        yield slice(one.a + one.size, other.a), slice(one.b + one.size, other.b)
    yield from _ends(blocks[first], blocks[last], ours, theirs)


def _ends(first: Match, last: Match, ours: list[_Word], theirs: list[_Word]) -> Iterator[tuple[slice, slice]]:
    """Pairs the passage's first and last words, if the shared part comes close to them.

    On a line of their own, the chunk's words are its header or footer, unless they are of the same sorts, one by one.
    """
    ends = []
    a, b, _ = first
    if a <= _BLANK and (size := min(a, b)):
        ends.append((slice(a - size, a), slice(b - size, b), theirs[b - size + 1 : b + 1]))
    a, b = last.a + last.size, last.b + last.size
    if len(ours) - a <= _BLANK and (size := min(len(ours) - a, len(theirs) - b)):
        ends.append((slice(a, a + size), slice(b, b + size), theirs[b : b + size]))
    for lost, gained, between in ends:
        is_apart = any(word.opens_line for word in between)
        if not is_apart or [word.sort for word in ours[lost]] == [word.sort for word in theirs[gained]]:
            yield lost, gained


def _is_aside(words_to_end: int, pair: list[Match], theirs: list[_Word]) -> bool:
    """Says whether two shared runs of words are far from the passage's end, or on different lines of the chunk."""
    one, other = pair
    return words_to_end > _BLANK or any(word.opens_line for word in theirs[one.b + one.size : other.b + 1])


def _are_close(one: Match, other: Match) -> bool:
    return max(other.a - one.a, other.b - one.b) - one.size <= _BLANK


def _kinds(lost: Sequence[_Word], gained: Sequence[_Word], chunk: str, is_led_up_to: bool) -> Iterator[Kind]:
    old, new = ([word.text for word in words] for words in (lost, gained))
    if "".join(old) == "".join(new):
        return
    is_blank = max(len(old), len(new)) <= _BLANK
    if _has_other_figure(old, new, is_blank):
        yield "figure"
    if is_blank and _is_negated(old, new):
        yield "negation"
    # "The" is capitalised only because it opens a sentence, as its lower case elsewhere shows.
    names = [word.text for word in lost if word.is_name and not re.search(rf"\b{re.escape(word.text)}\b", chunk)]
    if is_blank and _are_other_words(names, [word.text for word in gained if word.is_name]):
        yield "name"
    if is_blank and is_led_up_to and _are_other_words(old, new):
        yield "word"


def _has_other_figure(old: list[str], new: list[str], is_blank: bool) -> bool:
    was, now = (re.findall(r"[^. ]+", " ".join(filter(_FIGURE.fullmatch, words))) for words in (old, new))
    if was and now:
        return was != now
    # A figure gave way to a word, or the reverse. A page number or a footnote's mark leaves the words as they were.
    before, after = ("".join(word for word in words if not _FIGURE.fullmatch(word)) for words in (old, new))
    return is_blank and bool(old and new) and was != now and before != after


def _is_negated(old: list[str], new: list[str]) -> bool:
    shorter, longer = sorted(("".join(old), "".join(new)), key=len)
    if shorter and any(longer == prefix + shorter for prefix in NEGATING_PREFIXES):
        return True
    return any(map(_NEGATION.fullmatch, old)) != any(map(_NEGATION.fullmatch, new))


def _are_other_words(old: list[str], new: list[str]) -> bool:
    was, now = ("".join(word for word in words if not _FIGURE.fullmatch(word)) for words in (old, new))
    # One is part of the other where a chunk's edge cut a word, and where there is none on one side.
    return was not in now and now not in was and SequenceMatcher(None, was, now).ratio() < _SAME_WORD
