"""Finds out whether the server keeps one conversation for all the pages of a user.

No request shows that, so it is tried: one lane starts a fresh conversation, another lane asks something, and then the
first repeats a question whose hits are known. Until that has been done, questions are asked one at a time.
"""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from itertools import combinations, product

from recallwright.askers.browser.lane import Lane
from recallwright.askers.browser.shortcuts import Shortcuts
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.gate.findings import Check, Finding

# An app whose hits vary by themselves would pass for one that shares in fewer rounds, by chance.
_ROUNDS = 3
_MOST_ALIKE_QUESTIONS = 5
_IS_SHARED = (
    "the server keeps one conversation for all the pages of a user, so questions were asked one at a time. "
    'Set "lanes": 1 to save the askings that found this out'
)


class Sharing:
    def __init__(self, shortcuts: Shortcuts) -> None:
        self.is_shared = False
        self.findings: list[Finding] = []
        self._shortcuts = shortcuts
        self._apart: set[str | None] = set()
        self._known: dict[str | None, tuple[Question, Retrieval]] = {}
        self._alike = 0

    @property
    def is_one_at_a_time(self) -> bool:
        return self.is_shared or not (self._apart or self._shortcuts.resets_in_page)

    def keeps_apart(self, persona: str | None) -> bool:
        """Says whether the persona is known to have a conversation for each lane."""
        return not self.is_shared and (persona in self._apart or self._shortcuts.resets_in_page)

    def note(self, question: Question, retrieval: Retrieval) -> None:
        self._known[question.persona] = question, retrieval

    def can_be_tried_with(self, question: Question) -> bool:
        known = self._known.get(question.persona)
        is_open = not (self.is_shared or self.keeps_apart(question.persona))
        if not is_open or known is None:
            return False
        # A workspace that the server keeps for the user shows only where the two questions choose different ones.
        return known[0].text != question.text and (known[0].vars != question.vars or not question.vars)

    def try_with(self, question: Question, lane: Lane, other: Lane, on_apart: Callable[[], None]) -> Retrieval:
        """Asks the question in `lane`, and tries what that does to `other`. The hits are as good as any others."""
        known, usual = self._known[question.persona]
        try:
            other.start_conversation(known)
        except CaptureError:
            return lane.ask(question)
        if self._shortcuts.resets_in_page:
            on_apart()
            return lane.ask(question)
        intrude = partial(lane.ask, question, waits_for_answer=True)
        retrieval = intrude()
        if _ids(retrieval) == _ids(usual) and self._alike < _MOST_ALIKE_QUESTIONS:
            # A question with the same hits may leave no mark.
            self._alike += 1
            return retrieval
        try:
            self.is_shared |= _is_disturbed(other, known, usual, intrude)
        except CaptureError:
            # Nothing is known yet, so it is tried again with the next question.
            return retrieval
        if self.is_shared:
            self.findings.append(Finding(level="info", check=Check.PAGE, message=_IS_SHARED))
        self._apart.add(question.persona)
        return retrieval


def _is_disturbed(lane: Lane, question: Question, usual: Retrieval, intrude: Callable[[], object]) -> bool:
    """Says whether the hits after an intrusion differ from the usual ones by more than those do among themselves."""
    alone, crossed = [usual], list[Retrieval]()
    for number in range(_ROUNDS):
        if number:
            lane.start_conversation(question)
            intrude()
        for results in (crossed, alone):
            results.append(lane.ask(question))
            among = min((_likeness(*pair) for pair in combinations(alone, 2)), default=_likeness(usual, usual))
            if max(_likeness(*pair) for pair in product(alone, crossed)) >= among:
                return False
    return True


def _likeness(one: Retrieval, other: Retrieval) -> tuple[float, bool]:
    """The scores break a tie, since they move with a changed search even where the order stays."""
    scores = [[hit.score for hit in each.hits] for each in (one, other)]
    return SequenceMatcher(None, _ids(one), _ids(other)).ratio(), scores[0] == scores[1]


def _ids(retrieval: Retrieval) -> list[str]:
    return [hit.id for hit in retrieval.hits]
