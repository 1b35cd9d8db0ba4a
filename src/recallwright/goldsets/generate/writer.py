"""Declares what writes the question for a sentence."""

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

    def reword(self, sentence: Sentence) -> Written | None:
        """Writes a question that only a search by meaning finds, if the sentence lends itself to one."""
