"""Asks a language model for the question."""

import re
from collections.abc import Sequence
from importlib.resources import files
from random import Random
from statistics import mode

from recallwright.core.errors import RecallwrightError
from recallwright.core.quotes import normalise
from recallwright.goldsets.generate.endpoint import ChatEndpoint
from recallwright.goldsets.generate.sentences import Sentence, words_of
from recallwright.goldsets.generate.writer import Rejected, Written

_MOST_REJECTED_IN_A_ROW = 25
_EXAMPLES = 5
_LONGEST_QUESTION = 300
_STEM = 5

# Small models follow an example better than a rule.
_SHOWN = (
    "Title: Parking\nPassage: Permits are issued by the front desk. A lost permit is replaced for a fee of 15 euros."
    "\nSentence: A lost permit is replaced for a fee of 15 euros.",
    "How much does a new parking permit cost if I lose mine?",
)
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_PREFIX = re.compile(r"\A(?:\d+[.)]\s+|[-*]\s+)?\**(?:(?:question|query|q)\**\s*:\**)?", re.IGNORECASE)
_POINTS_AT_PASSAGE = re.compile(
    r"\b(?:(?:this|the(?: given| provided| following)?) (?:passage|excerpt|paragraph|sentence)"
    r"|(?:this|(?:in|to|on|from|does) the(?: given| provided)?) (?:text|document|article|context|section)\b(?! of)"
    r"|the above|(?:mentioned|described|discussed) (?:above|here)|the two(?=\W*$)"
    r"|laut (?:dem )?text|im text|(?:selon|dans) le (?:texte|passage)|(?:según|en) el (?:texto|pasaje))\b"
    r"|本文|文中|上文|这段",
    re.IGNORECASE,
)


class ModelWriter:
    def __init__(self, endpoint: ChatEndpoint, real_questions: Sequence[str]) -> None:
        self._endpoint = endpoint
        self._real_questions = [each for each in real_questions if len(each) <= _LONGEST_QUESTION]
        self._rules = files(__package__).joinpath("prompt.txt").read_text(encoding="utf-8")
        self._rejected_in_a_row: list[str] = []

    def write(self, sentence: Sentence, random: Random) -> Written | Rejected:
        if len(self._rejected_in_a_row) >= _MOST_REJECTED_IN_A_ROW:
            raise RecallwrightError(
                f"The model's last {_MOST_REJECTED_IN_A_ROW} questions were all rejected, most often because "
                f"{mode(self._rejected_in_a_row)}. Try another --model."
            )
        reply = self._endpoint.reply(self._messages(sentence, random), random.randrange(2**31))
        outcome = reply if isinstance(reply, Rejected) else read_question(reply, sentence)
        self._rejected_in_a_row = [*self._rejected_in_a_row, outcome.reason] if isinstance(outcome, Rejected) else []
        return outcome

    def reword(self, sentences: Sequence[Sentence]) -> tuple[()]:
        """Has nothing to add, since the model is always asked for words of its own."""
        return ()

    def _messages(self, sentence: Sentence, random: Random) -> list[dict[str, str]]:
        rules = self._rules
        if examples := random.sample(self._real_questions, min(_EXAMPLES, len(self._real_questions))):
            rules += "\nReal users asked these. Match their style and length, not their subjects:\n"
            rules += "\n".join(f"- {each}" for each in examples)
        task = f"Title: {sentence.title}\nPassage: {sentence.context}\nSentence: {sentence.text}"
        turns = zip(("system", "user", "assistant", "user"), (rules, *_SHOWN, task), strict=True)
        return [{"role": role, "content": content} for role, content in turns]


def read_question(reply: str, sentence: Sentence) -> Written | Rejected:
    """Takes the question out of a model's reply, and checks that it can stand without the passage."""
    lines = [line.strip() for line in _THINKING.sub("", reply).splitlines()]
    # A line that ends in a colon only announces the question.
    first = next((line for line in lines if line and not line.endswith(":") and not line.startswith("```")), "")
    question = " ".join(_PREFIX.sub("", first).strip(' *"“”`').split())
    if len(words_of(question)) < 2 or len(question) > _LONGEST_QUESTION:
        return Rejected("the model wrote no question")
    if _POINTS_AT_PASSAGE.search(question):
        return Rejected("the question needs the passage to make sense")
    if normalise(question).rstrip("?？.") in normalise(sentence.context):
        return Rejected("the question copies the passage")
    passage = normalise(f"{sentence.title} {sentence.context}")
    if not any(stem in passage for stem in _stems(question)):
        return Rejected("the question names nothing in the passage")
    return Written(question, "model")


def _stems(question: str) -> list[str]:
    """Gives the beginnings of the words that could name a subject, which leaves out "what", "does" and the like."""
    stems = []
    for word in words_of(question):
        if word[0] >= "\u3040":
            stems += [word[at : at + 2] for at in range(len(word) - 1)]
        elif len(word) >= _STEM or (len(word) > 1 and not word[1:].islower()):
            stems.append(normalise(word)[:_STEM])
    return stems
