"""A server may keep one conversation for all the pages of a user."""

import random

import pytest

from recallwright.askers.browser.sharing import _is_disturbed
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.question import Question
from tests.stub.app import best_hit

QUESTIONS = [f"question {number}" for number in range(4)]


@pytest.mark.parametrize("new_chat", ["#new-chat", None])
def test_a_server_that_keeps_one_conversation_is_asked_one_question_at_a_time(drive, stub, new_chat):
    stub.delay = lambda query: 0.05
    stub.hits = lambda body: stub.usual_hits({"query": " ".join([*body["remembered"], body["query"]])})
    driver = drive("tellsServer", lanes=2, chat={"newChat": new_chat})
    assert driver.ask_all(QUESTIONS) == list(map(best_hit, QUESTIONS))
    assert ["one at a time" in each.message for each in driver.pool.take_findings()] == [True]
    assert stub.most_in_flight == 1


def test_a_server_that_only_hears_of_new_chats_keeps_its_lanes_for_one_more_question(drive, stub):
    stub.holds = lambda query: query not in QUESTIONS[:2] and stub.most_in_flight < 2
    assert drive("tellsServer", lanes=2).ask_all(QUESTIONS) == list(map(best_hit, QUESTIONS))
    assert sorted(stub.queries) == sorted([*QUESTIONS, QUESTIONS[0]])


class NoisyLane:
    """Ranks with noise. Where conversations are shared, an intrusion changes what is searched for."""

    def __init__(self, seed, is_shared):
        self._rng, self._is_shared, self._topic = random.Random(seed), is_shared, 0

    def start_conversation(self, question):
        self._topic = 0

    def intrude(self):
        self._topic = 20 * self._is_shared

    def ask(self, question):
        best = sorted(range(40), key=lambda number: abs(number - self._topic) + self._rng.gauss(0, 2))
        self._topic = 0
        return Retrieval(hits=tuple(Hit(id=str(number)) for number in best[:8]))

    def seems_shared(self):
        usual = self.ask(None)
        self.intrude()
        return _is_disturbed(self, Question("a"), usual, self.intrude)


def test_hits_that_vary_by_themselves_are_seldom_taken_for_a_shared_conversation():
    assert sum(NoisyLane(seed, is_shared=False).seems_shared() for seed in range(300)) <= 3


def test_a_shared_conversation_is_noticed_although_the_hits_vary():
    assert all(NoisyLane(seed, is_shared=True).seems_shared() for seed in range(300))
