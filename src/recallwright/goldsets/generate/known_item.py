"""Writes questions without a model: what someone who remembers the gist of a sentence would type.

A question has more words than it takes to single out its passage. A healthy app then ranks it at the top, so that
losing it is a firm loss.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from math import log
from random import Random

from recallwright.core.gold import REWORDED
from recallwright.goldsets.generate import phrases
from recallwright.goldsets.generate.phrases import Words, meaningful
from recallwright.goldsets.generate.rewording import Reworder
from recallwright.goldsets.generate.sentences import NOT_TYPED, Sentence, is_question, words_of
from recallwright.goldsets.generate.writer import Rejected, Written
from recallwright.goldsets.word_search import WordSearch

_MOST_WORDS = 20
_MOST_WORDS_OF_A_QUESTION = 14
_PHRASE_SIZES, _TOPIC_SIZES, _SUBJECT_SIZES = (5, 4, 3), (4, 3, 2), (3, 2, 1)
"""How many words with meaning each may have, best first."""
_MOST_SENTENCES = 100
"""How many of a document's sentences are looked through for a search that can be reworded."""
_TOPIC_SHARE = 0.35
_UNSPACED_LENGTHS = range(6, 61)
_COUNTED_PASSAGES = 1_000
_IDENTIFIER = re.compile(r"[A-Z\d]+(?:_[A-Z\d]+)+|[A-Z]+[-_]?\d{3,}\w*")


class KnownItemWriter:
    def __init__(self, search: WordSearch) -> None:
        self._search = search
        self._rarity = cache(lambda word: log(_COUNTED_PASSAGES / (search.count([word], _COUNTED_PASSAGES) or 1)))
        self._subject = cache(self._subject_of)

    def write(self, sentence: Sentence, random: Random) -> Written | Rejected:
        if question := self._heading(sentence):
            return Written(question, "heading")
        is_unspaced = phrases.is_unspaced(sentence.text)
        candidates = self._clauses(sentence) if is_unspaced else self._in_its_own_words(sentence, random)
        fitting = (each for each in candidates if self._fits_no_other(sentence, _searched(each.question)))
        return next(fitting, Rejected("no few words single out the passage"))

    def reword(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, Written]]:
        asked = {each: sentence for sentence in sentences[:_MOST_SENTENCES] for each in self._searches(sentence)}
        for question, reworded in Reworder(sentences[0].document, self._search, self._rarity).rewordings(asked):
            yield asked[question], Written(reworded, REWORDED)

    def _searches(self, sentence: Sentence) -> Iterator[str]:
        yield from filter(None, [self._heading(sentence)])
        for size in _PHRASE_SIZES[:-1]:
            yield from map(" ".join, phrases.phrases_of(sentence.text, size))
        for size in _TOPIC_SIZES if self._subject(sentence.title) else ():
            yield from (self._with_subject(sentence, each) for each in phrases.phrases_of(sentence.text, size))

    def _fits_no_other(self, sentence: Sentence, words: Words) -> bool:
        return set(self._search.documents_with(words, 2)) <= {sentence.document.id}

    def _heading(self, sentence: Sentence) -> str | None:
        heading, title = (_without_number(each) for each in (sentence.heading, sentence.title))
        parts = [heading] if is_question(heading) or title.casefold() in heading.casefold() else [title, heading]
        question = ": ".join(parts)
        if not heading or NOT_TYPED.search(question) or not 1 < len(words_of(question)) <= _MOST_WORDS:
            return None
        # The title of a long document fits every passage of it.
        is_vague = heading == title and self._search.count(_searched(title) or [title], 3) > 2
        is_shared = set(self._search.documents_with_each(parts, 2)) - {sentence.document.id}
        return None if is_vague or is_shared else question

    def _clauses(self, sentence: Sentence) -> Iterator[Written]:
        clauses = sorted(phrases.unspaced_clauses(sentence.text), key=len, reverse=True)
        return (Written(clause, "phrase") for clause in clauses if len(clause) in _UNSPACED_LENGTHS)

    def _in_its_own_words(self, sentence: Sentence, random: Random) -> Iterator[Written]:
        text = sentence.text
        for phrase in phrases.phrases_of(text, _PHRASE_SIZES[-1]):
            if any(_IDENTIFIER.fullmatch(word) for word in phrase):
                yield Written(" ".join(phrase), "identifier")
        if question := phrases.as_question(text, _MOST_WORDS_OF_A_QUESTION):
            yield Written(question, "question")
        alone = [Written(" ".join(each), "phrase") for each in self._rarest(text, _PHRASE_SIZES)]
        topics = [Written(self._with_subject(sentence, each), "topic") for each in self._rarest(text, _TOPIC_SIZES)]
        topics = [each for each in topics if sentence.title and len(_searched(each.question)) >= _PHRASE_SIZES[-1]]
        # A short phrase has too little room to spare without the document's subject.
        is_short = not phrases.phrases_of(text, _PHRASE_SIZES[0])
        yield from (*topics, *alone) if is_short or random.random() < _TOPIC_SHARE else (*alone, *topics)

    def _rarest(self, text: str, sizes: tuple[int, ...]) -> list[Words]:
        """Gives the phrase with the rarest words, of the first size that the text has, if any."""
        found = next(filter(None, (phrases.phrases_of(text, size) for size in sizes)), [])
        return sorted(found, key=lambda phrase: -sum(map(self._rarity, meaningful(phrase))))[:1]

    def _subject_of(self, title: str) -> Words:
        return next(iter(self._rarest(_without_number(title), _SUBJECT_SIZES)), [])

    def _with_subject(self, sentence: Sentence, phrase: Words) -> str:
        subject = self._subject(sentence.title)
        is_said = {word.casefold() for word in meaningful(subject)} <= {word.casefold() for word in phrase}
        return " ".join(phrase) if is_said else f"{' '.join(subject)}: {' '.join(phrase)}"


def _searched(question: str) -> list[str]:
    return [question] if phrases.is_unspaced(question) else meaningful(words_of(question))


def _without_number(heading: str) -> str:
    return re.sub(r"^\d+[.)][\d.]*\s+", "", heading).rstrip(".: ")
