"""Chooses the few words of a sentence that a label quotes."""

from collections.abc import Iterator

from recallwright.core.quotes import holds_quote, normalise
from recallwright.goldsets.generate.phrases import meaningful
from recallwright.goldsets.generate.sentences import Sentence, word_spans, words_of
from recallwright.goldsets.word_search import WordSearch

_LENGTHS = (4, 5, 6, 8, 12, 20, 40)
"""A quote has at least four words, so that it does not turn up by chance in the next document that is written."""
_TRIED_OF_A_LENGTH = 3


def quote_for(sentence: Sentence, question: str, search: WordSearch, document_text: str) -> str | None:
    """Returns the shortest part that stands once in the document and in no other, preferring what the question omits.

    That part is the answer, and a chunk that is cut too small parts it from the question. A short quote also outlives
    most edits of its sentence. `document_text` is already normalised.
    """
    asked = set(words_of(normalise(question)))

    def news(part: str) -> int:
        return sum(len(word) for word in meaningful(words_of(normalise(part))) if word not in asked)

    for length in _LENGTHS:
        for part in sorted(_parts(sentence, length), key=news, reverse=True)[:_TRIED_OF_A_LENGTH]:
            quote = normalise(part)
            is_once = document_text.count(quote) == 1 and holds_quote(quote, [document_text])
            if is_once and set(search.documents_with([part], 2)) <= {sentence.document.id}:
                return part
    return None


def _parts(sentence: Sentence, length: int) -> Iterator[str]:
    for stretch in sentence.stretches:
        spans = word_spans(stretch)
        ends = spans[min(length, len(spans)) - 1 :]
        yield from (stretch[start:end] for (start, _), (_, end) in zip(spans, ends, strict=False))
