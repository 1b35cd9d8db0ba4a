"""Declares what writes the question for a sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from recallwright.goldsets.generate.sentences import Sentence


@dataclass(frozen=True)
class Written:
    question: str
    method: str


@dataclass(frozen=True)
class Rejected:
    reason: str


class QuestionWriter(Protocol):
    def write(self, sentence: Sentence, random: Random) -> Written | Rejected:
        """Writes a question that the sentence answers. All chance comes from `random`."""

    def reword(self, sentences: Sequence[Sentence]) -> Iterable[tuple[Sentence, Written]]:
        """Writes questions that only a search by meaning finds, for those of a document's sentences that allow one."""
