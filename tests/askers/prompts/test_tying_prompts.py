"""Whose a prompt is, and when a question has had its last."""

import pytest

from recallwright.askers.prompts.passages import Passages
from recallwright.askers.prompts.store import PromptStore
from recallwright.capture.indirect import Progress
from recallwright.config.settings import Settings
from recallwright.core.documents import SourceDocument
from recallwright.core.errors import FatalCaptureError, NoReplyError, TransientError
from recallwright.core.question import Question

ONE, OTHER = "How long does a refund take?", "When are the backups made?"
REFUNDS = "Enterprise plans are refunded within 60 days of the date of the invoice."
BACKUPS = "Backups run every night at two, and each is kept for thirty-five days."
FAQ = f"People often ask us this. {OTHER} The guide to operations has the answer."
SUMMARY = "The model wrote this summary of what it was given."
SETTINGS = {
    "use": {"baseURL": "http://app"},
    "chat": {"input": "#q"},
    "goldsets": ["gold.json"],
    "models": {"upstream": "http://models"},
    "capture": {"prompts": {"source": "docs"}},
}


class Run:
    def __init__(self):
        documents = [SourceDocument(*each) for each in {"refunds": REFUNDS, "backups": BACKUPS, "faq": FAQ}.items()]
        self.store = PromptStore(Settings.model_validate(SETTINGS), Passages(documents, lambda each: each.id))
        self.now = 0

    def ask(self, text, *history):
        return self.store.open(Question(text, history, watch_id=text), self.now)

    def prompt(self, *messages, trace=None, reply="Yes."):
        if (seen := self.store.add(messages, trace, self.now)) and reply:
            self.store.answered(seen, [reply], self.now)

    def poll(self, trace, elapsed=3):
        found = self.store.poll(trace, Progress(elapsed, elapsed), self.now)
        return found and [each.documents[0] for each in found.lists[-1]]

    def hits(self, trace):
        self.now += 2
        try:
            return self.poll(trace)
        finally:
            self.store.close(trace)


@pytest.fixture
def first():
    return Run()


@pytest.fixture
def run(first):
    """Gives a run whose first question has shown that the prompts hold the question's text."""
    trace = first.ask("What was the first question?")
    first.prompt(REFUNDS, "What was the first question?")
    assert first.hits(trace) == ["refunds"]
    return first


def test_the_first_question_is_asked_alone(first):
    assert first.ask(ONE)
    assert first.ask(OTHER) is None


def test_prompts_are_tied_by_the_questions_text_in_any_order(run):
    one, other = run.ask(ONE), run.ask(OTHER)
    run.prompt(BACKUPS, OTHER)
    run.prompt(REFUNDS, ONE.replace(" ", "  "))
    assert (run.hits(one), run.hits(other)) == (["refunds"], ["backups"])


def test_a_question_inside_a_passage_ties_nothing(run):
    one, other = run.ask(ONE), run.ask(OTHER)
    run.prompt(BACKUPS, OTHER)
    run.prompt(FAQ, ONE)
    assert (run.hits(one), run.hits(other)) == (["faq"], ["backups"])


@pytest.mark.parametrize("question", [(ONE,), (f"{ONE} And in Spain?",), ("help",), ("And what about Spain?", ONE)])
def test_a_question_that_could_be_taken_for_another_waits(run, question):
    run.ask(ONE)
    assert run.ask(*question) is None


def test_with_the_header_equal_questions_go_side_by_side(first):
    first.prompt(REFUNDS, trace=(trace := first.ask(ONE)))
    first.hits(trace)
    one, other = first.ask(ONE), first.ask(ONE)
    first.prompt(BACKUPS, trace=other)
    first.prompt(REFUNDS, trace=one)
    assert (first.hits(one), first.hits(other)) == (["refunds"], ["backups"])


@pytest.mark.parametrize("text", ["Neither question", f"{ONE} {OTHER}"])
def test_a_prompt_that_may_be_either_questions_is_given_to_neither(run, text):
    traces = run.ask(ONE), run.ask(OTHER)
    run.prompt(REFUNDS, ONE)
    run.prompt(BACKUPS, text)
    for trace in traces:
        with pytest.raises(TransientError):
            run.hits(trace)
    again = run.ask(ONE)
    assert run.ask(OTHER) is None
    run.prompt(BACKUPS, text)
    assert run.hits(again) == ["backups"]


@pytest.mark.parametrize(("last", "hits"), [(BACKUPS, ["backups"]), ("Nothing was found.", [])])
def test_only_the_last_prompt_counts(run, last, hits):
    trace = run.ask(ONE)
    run.prompt(REFUNDS, BACKUPS, ONE, reply=SUMMARY)
    run.prompt(last, ONE)
    assert run.hits(trace) == hits


def test_a_summary_stands_for_the_passages_it_was_written_from(run):
    trace, summary = run.ask(ONE), f"They say this. {BACKUPS}"
    run.prompt(REFUNDS, BACKUPS, ONE, reply=summary)
    run.prompt(ONE, summary)
    assert run.hits(trace) == ["refunds", "backups"]


def test_what_the_model_recites_is_no_hit(run):
    trace = run.ask(ONE)
    run.prompt(ONE, reply=REFUNDS)
    run.prompt(ONE, REFUNDS)
    assert run.hits(trace) == []


def test_the_answer_to_an_earlier_question_is_no_hit(run):
    trace, answer = run.ask(ONE), f"It says so. {REFUNDS}"
    run.prompt(REFUNDS, ONE, reply=answer)
    run.hits(trace)
    trace = run.ask(OTHER, ONE)
    run.prompt(ONE, answer, BACKUPS, OTHER)
    assert run.hits(trace) == ["backups"]


def test_a_turn_is_open_while_the_model_writes(run):
    trace = run.ask(ONE)
    run.prompt(REFUNDS, ONE, reply=None)
    run.now += 5
    assert run.poll(trace) is None


@pytest.mark.parametrize(("late", "reopened"), [(BACKUPS, [ONE]), (SUMMARY, [])])
def test_a_late_prompt_with_other_hits_reopens_its_turn(run, late, reopened):
    trace = run.ask(ONE)
    run.prompt(REFUNDS, ONE, reply=SUMMARY)
    run.hits(trace)
    run.ask(OTHER)
    run.prompt(late, ONE)
    assert [each.watch_id for each in run.store.late(run.now)[0]] == reopened


def test_no_prompt_is_an_error(run):
    with pytest.raises(NoReplyError, match="no prompt for this question"):
        run.poll(run.ask(ONE), elapsed=15)


def test_no_prompt_at_all_ends_the_run(first):
    with pytest.raises(NoReplyError):
        first.poll(trace := first.ask(OTHER), elapsed=15)
    first.store.close(trace)
    with pytest.raises(FatalCaptureError, match=r"OPENAI_BASE_URL=http://127\.0\.0\.1:4319/v1"):
        first.poll(first.ask(ONE), elapsed=15)
