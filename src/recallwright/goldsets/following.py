"""Keeps generated queries with their documents while those are edited, moved and retired."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from recallwright.core.documents import SourceDocument
from recallwright.core.gold import GoldQuery
from recallwright.core.labels import AnyOf, Target, canonical, options_of
from recallwright.core.quotes import holds_quote, normalise
from recallwright.goldsets.generate.sentences import Sentence, sentences_of, words_of
from recallwright.goldsets.generate.source import GoldSource

_SAME_SENTENCE = 0.5
"""How alike two sentences must be, word by word, for one to be an edit of the other."""
_STILL_ASKED = 2 / 3
"""How many of the words that a question took from its sentence must survive an edit."""


@dataclass
class Drift:
    """How a source has moved away from the queries that were drafted from it."""

    anchored: dict[str, GoldQuery] = field(default_factory=dict)
    """The queries whose sentence was edited or moved, as they would be labelled today."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """The queries that no longer have an answer, each with the reason."""

    def as_asked(self, query: GoldQuery) -> GoldQuery:
        """Lets the old wording count beside the new, since the index may not have caught up with the source."""
        if query.id not in self.anchored:
            return query
        labels = (*query.must_retrieve, *self.anchored[query.id].must_retrieve)
        options = tuple(dict.fromkeys(option for label in labels for option in options_of(label)))
        return query.model_copy(update={"must_retrieve": (AnyOf(any_of=options),)}) if options[1:] else query


class Follower:
    """Compares queries with the documents of their source, which it reads once."""

    def __init__(self, source: GoldSource) -> None:
        self.source = source
        self.documents = {canonical(document.id): document for document in source.documents}
        self._texts: dict[str, str] = {}

    def drift(self, queries: Sequence[GoldQuery]) -> Drift:
        """Follows the drafts alone. What a person has reviewed or imported is theirs to change."""
        drift = Drift()
        for query in queries:
            if query.is_draft and query.generated and query.generated.source:
                name = canonical(query.generated.source)
                today = self._today(query, name)
                if today is None:
                    gone = "its sentence is no longer in" if name in self.documents else "the source no longer has"
                    drift.set_aside[query.id] = f"{gone} {name}"
                elif today != query:
                    drift.anchored[query.id] = today
        return drift

    def uncovered(self, queries: Sequence[GoldQuery]) -> list[SourceDocument]:
        """Lists the documents that none of these queries asks for."""
        covered = {canonical(each.generated.source) for each in queries if each.generated and each.generated.source}
        for option in (option for each in queries for label in each.must_retrieve for option in options_of(label)):
            if name := option if isinstance(option, str) else option.document or option.id:
                covered.add(canonical(name))
        for query in (each for each in queries if not each.generated):
            covered.update(name for quote in _quotes(query) for name in self._holding(quote))
        return [
            document
            for name, document in self.documents.items()
            if covered.isdisjoint(map(canonical, (name, document.path or name, *self.source.style.names(document))))
        ]

    def _today(self, query: GoldQuery, name: str) -> GoldQuery | None:
        document, was = self.documents.get(name), _sentence_of(query)
        if document and (document.unread or not was):
            return query
        if document and self._is_named_as(query, document) and holds_quote(normalise(was), [self._text(name)]):
            return query
        quotes = _quotes(query)
        # Text may have moved to another document, as all of it does when a file is renamed.
        homes = [name] * bool(document) + [each for each in self._holding(quotes[0] if quotes else was) if each != name]
        for home in homes:
            if sentence := _most_like(was, self.documents[home]):
                is_quoted = all(holds_quote(normalise(each), [self._text(home)]) for each in quotes)
                is_same = (
                    home == name and sentence.text == was and is_quoted and self._is_named_as(query, sentence.document)
                )
                if is_same or _still_answers(query.query, was, sentence):
                    return query if is_same else self.source.anchored(query, sentence)
        return None

    def _is_named_as(self, query: GoldQuery, document: SourceDocument) -> bool:
        """Says whether the labels still name the document. Its title or extension may change while its id stays."""
        style = self.source.style
        options = [option for label in query.must_retrieve for option in options_of(label)]
        named = {name for each in options if (name := each if isinstance(each, str) else each.document)}
        today = set(style.names(document))
        if not named or not today or named & today:
            return True
        # Any other difference comes from `gold rename`, which knows better.
        stems = {str(PurePosixPath(each).with_suffix("")) for each in named}
        is_retyped = any(str(PurePosixPath(each).with_suffix("")) in stems for each in today - stems)
        return not is_retyped and not any("{title}" in pattern for pattern in style.patterns)

    def _holding(self, text: str) -> Iterator[str]:
        quote = normalise(text)
        return (name for name in self.documents if quote and quote in self._text(name))

    def _text(self, name: str) -> str:
        if name not in self._texts:
            self._texts[name] = normalise(self.documents[name].text)
        return self._texts[name]


def _quotes(query: GoldQuery) -> list[str]:
    options = (option for label in query.must_retrieve for option in options_of(label))
    return list(dict.fromkeys(each.quote for each in options if isinstance(each, Target) and each.quote))


def _sentence_of(query: GoldQuery) -> str:
    """Gives the sentence that was asked about. An older draft keeps it only as its quote."""
    assert query.generated
    return query.generated.text or next(iter(_quotes(query)), "")


def _words(text: str) -> list[str]:
    return words_of(normalise(text))


def _most_like(text: str, document: SourceDocument) -> Sentence | None:
    matcher = SequenceMatcher(b=_words(text), autojunk=False)

    def likeness(sentence: Sentence) -> float:
        matcher.set_seq1(_words(sentence.text))
        return matcher.ratio()

    best = max(sentences_of(document), key=likeness, default=None)
    return best if best and likeness(best) >= _SAME_SENTENCE else None


def _still_answers(question: str, was: str, sentence: Sentence) -> bool:
    taken = set(_words(question)) & set(_words(was))
    return len(taken & set(_words(sentence.text))) >= _STILL_ASKED * len(taken)
