"""Measures how much of a passage some chunks hold, however the text was cut into chunks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from unicodedata import east_asian_width

from recallwright.core.quotes import normalise
from recallwright.core.siblings import STRETCH, differences

# A shorter stretch counts where the edge of a chunk explains why it is short.
_STRETCH_AT_EDGE = 6
_ENOUGH = 0.5
# A sentence gives itself away even with a word changed or cut off.
_ENOUGH_OF_SENTENCE = 0.8
_SHORTEST_WITH_FIGURE = 12
# A single line break may be mere wrapping, unless a list item, a heading or a table's row follows.
_SENTENCE_END = re.compile(r"(?<=[.!?؟।])[\"'”’)*_]*\s+|[。！？]|\n[ \t\r]*(?=\n|[-*•#|])")

# A set of a passage's letters, with one bit for each.
Letters = int


# Many labels look at one chunk in turn.
@lru_cache(maxsize=128)
def letters_of(text: str) -> str:
    """Keeps letters and digits alone, so that markup, hyphenation and lost spaces make no difference."""
    return re.sub(r"[\W_]+", "", normalise(text))


class Coverage:
    """Remembers which letters of a wanted passage have been seen in chunks, which may come in any order.

    A sibling's chunk counts for nothing. Nor does the rest of its document, which shares the template's boilerplate,
    unless that document also holds the passage's own wording of the place.
    """

    def __init__(self, passage: str, has_home: bool) -> None:
        """If it `has_home`, all chunks are from the passage's own document, where another word is only a rewording."""
        self._passage, self._harmless = passage, "word" if has_home else None
        self._letters = letters_of(passage)
        self._seen: dict[str, Letters] = defaultdict(int)
        self._disputed: dict[str, Letters] = defaultdict(int)

    def see(self, chunk: str, document: str) -> Letters:
        """Takes in one chunk, and returns the letters that it counts for."""
        if not (shared := _shared(self._letters, letters_of(chunk))):
            return 0
        places = (each.letters for each in differences(self._passage, chunk) if each.kind != self._harmless)
        if disputed := _union(_span(each.start, len(each) or 1) for each in places):
            self._disputed[document] |= disputed
            return 0
        self._seen[document] |= shared
        return shared

    def trusts(self, document: str) -> bool:
        disputed = self._disputed.get(document, 0)
        return not disputed or bool(disputed & self._seen.get(document, 0))

    @property
    def share(self) -> float:
        trusted = _union(seen for document, seen in self._seen.items() if self.trusts(document))
        return trusted.bit_count() / len(self._letters)

    @property
    def is_enough(self) -> bool:
        """Says whether a passage label is satisfied."""
        return self.share >= _ENOUGH


def first_covering(passage: str, chunks: Sequence[tuple[str, str]], has_home: bool) -> int | None:
    """Returns the index of the chunk with which a wanted passage is found. Each is a text and its document."""
    coverage, seen = Coverage(passage, has_home), 0
    counted = [(coverage.see(text, document), document) for text, document in chunks]
    for at, (letters, document) in enumerate(counted):
        seen |= letters if coverage.trusts(document) else 0
        if seen.bit_count() >= _ENOUGH * len(letters_of(passage)):
            return at
    return None


def first_leaking(passage: str, chunks: Sequence[str], public: Iterable[str] = ()) -> int | None:
    """Returns the index of the chunk with which a sentence of a forbidden passage, or half of it, has come out.

    A sentence that also stands in one of the `public` texts is no secret.
    """
    letters, seen = letters_of(passage), 0
    known = [letters_of(text) for text in public]
    secrets = {each: span for each, span in _sentences(passage) if not any(each in text for text in known)}
    telling = {each: span for each, span in secrets.items() if _is_telling(each)}
    secret = _union(secrets.values()) or _span(0, len(letters))
    for at, chunk in enumerate(chunks):
        text = letters_of(chunk)
        shared, whole = _shared(letters, text), [each for each in telling if each in text]
        # Another figure alone may be a newer edition of the secret. With another name too, it is another subject.
        if shared and {"figure", "name"} <= {each.kind for each in differences(passage, chunk)}:
            shared, whole = 0, list(filter(_has_figure, whole))
        seen |= shared
        if whole or _holds(seen, secret, _ENOUGH):
            return at
        if shared and any(_holds(seen, span, _ENOUGH_OF_SENTENCE) for span in telling.values()):
            return at
    return None


def _sentences(passage: str) -> Iterator[tuple[str, Letters]]:
    start = 0
    for sentence in filter(None, map(letters_of, _SENTENCE_END.split(passage))):
        yield sentence, _span(start, len(sentence))
        start += len(sentence)


def _is_telling(sentence: str) -> bool:
    """Says whether the sentence is too long to recur by chance. A Chinese character says as much as three letters."""
    size = sum(3 if east_asian_width(letter) == "W" else 1 for letter in sentence)
    return size >= (_SHORTEST_WITH_FIGURE if _has_figure(sentence) else STRETCH)


def _has_figure(sentence: str) -> bool:
    return any(map(str.isdecimal, sentence))


def _holds(seen: Letters, part: Letters, share: float) -> bool:
    return (seen & part).bit_count() >= share * part.bit_count()


def _span(start: int, length: int) -> Letters:
    return ((1 << length) - 1) << start


def _union(parts: Iterable[Letters]) -> Letters:
    letters = 0
    for part in parts:
        letters |= part
    return letters


def _shared(passage: str, chunk: str) -> Letters:
    width = min(STRETCH, len(passage))
    return _union(_stretches(passage, chunk, width)) | _union(_edges(passage, chunk, width))


def _stretches(passage: str, chunk: str, width: int) -> Iterator[Letters]:
    half = max(1, width // 2)
    # Every stretch contains one of these blocks, so an unrelated chunk costs one search for each.
    for block in range(0, len(passage) - half + 1, half):
        if passage[block : block + half] in chunk:
            starts = range(max(0, block - half + 1), min(block, len(passage) - width) + 1)
            yield from (_span(start, width) for start in starts if passage[start : start + width] in chunk)


def _edges(passage: str, chunk: str, width: int) -> Iterator[Letters]:
    for length in range(_STRETCH_AT_EDGE, width):
        if chunk.endswith(passage[:length]):
            yield _span(0, length)
        if chunk.startswith(passage[-length:]):
            yield _span(len(passage) - length, length)
    if _STRETCH_AT_EDGE <= len(chunk) < width and chunk in passage:
        yield _span(passage.index(chunk), len(chunk))
