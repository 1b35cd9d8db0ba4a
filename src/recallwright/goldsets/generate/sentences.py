"""Finds the sentences of a document that a question could be about."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass

from recallwright.core.documents import SourceDocument
from recallwright.core.quotes import normalise
from recallwright.goldsets.generate.prose import CODE, MARKUP, plain, title_and_blocks

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Chinese, Japanese and Thai put no space between words."""
NOT_TYPED = re.compile(rf"[{CODE}…{{}}<>|\\`*=\[\]^~#]|::|://|\w\(|(?<!\S)[_/-]+\w")
"""Matches what is left of markup or code, which nobody would type in a question."""

_FEWEST_WORDS = 4
_CONTEXT = 600
"""The most characters of a sentence that are used, and how many on each side of it a model is shown."""
_SENTENCE_END = re.compile(rf"(?<=[.!?؟।])(?<!\b[A-Z]\.){MARKUP}*\s+(?![a-z])|(?<=[。！？])")
# Where there are no spaces, a few characters are counted as a word.
_WORD = re.compile(
    rf"[\u0e00-\u0e7f]{{1,8}}[\u0e31\u0e33-\u0e3a\u0e47-\u0e4e]*|[{UNSPACED}]{{1,3}}"
    rf"|[^\s()\[\]\"—，；：！？（）\u3000-\u303f{UNSPACED}]+"
)
_QUESTION_MARKS = ("?", "？", "؟")


@dataclass(frozen=True)
class Sentence:
    document: SourceDocument
    text: str
    stretches: tuple[str, ...]
    """Its parts that are long enough to quote, and that no markup runs through."""
    context: str
    """The sentence with the text around it."""
    title: str
    """The document's own, or empty."""
    heading: str
    """The heading or the question that it directly follows, or empty."""

    @property
    def key(self) -> str:
        return hashlib.sha256(normalise(self.text).encode()).hexdigest()[:8]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Gives the start and end of each word, without the punctuation around it. ERR_4012 and 3.5 stay whole."""
    punctuation = "".join(each for each in set(text) if unicodedata.category(each)[0] in "PS")
    spans = (
        (match.end() - len(match[0].lstrip(punctuation)), match.start() + len(match[0].rstrip(punctuation)))
        for match in _WORD.finditer(text)
    )
    return [(start, end) for start, end in spans if start < end]


def words_of(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


def is_question(text: str) -> bool:
    return text.endswith(_QUESTION_MARKS)


def sentences_of(document: SourceDocument) -> list[Sentence]:
    title, blocks = title_and_blocks(document)
    found = []
    heading = ""
    for block in blocks:
        parts = [part for part in _SENTENCE_END.split(block.text) if plain(part)]
        if block.is_heading or (len(parts) == 1 and is_question(plain(block.text))):
            heading = plain(block.text)
            continue
        for at, part in enumerate(parts):
            if stretches := _stretches(_cut(part)):
                before, after = (" ".join(side) for side in (parts[max(0, at - 3) : at], parts[at + 1 : at + 3]))
                text = plain(_cut(part))
                context = plain(f"{before[-_CONTEXT:]} {text} {after[:_CONTEXT]}")
                found.append(Sentence(document, text, stretches, context, title, heading))
                heading = ""
    return found


def _stretches(sentence: str) -> tuple[str, ...]:
    # A word that holds a sign of code goes as a whole, so that no piece of a call or a URL is taken for prose.
    prose = re.sub(rf"[^\s{UNSPACED}]+", lambda word: CODE if NOT_TYPED.search(word[0]) else word[0], sentence)
    parts = (part.strip() for part in re.split(f"[{MARKUP}{CODE}]", prose))
    return tuple(part for part in parts if len(word_spans(part)) >= _FEWEST_WORDS)


def _cut(sentence: str) -> str:
    return sentence if len(sentence) <= _CONTEXT else sentence[:_CONTEXT].rsplit(" ", 1)[0]
