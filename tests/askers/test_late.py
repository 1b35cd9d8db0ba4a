"""A question that was judged too soon is asked again, or is an error."""

import pytest

from recallwright.askers.base import Asker
from recallwright.askers.late import LateArrivals
from recallwright.capture.completion import Reopened, Timing
from recallwright.config.settings import Settings
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job, Question
from tests.stub.app import best_hit

ONE, TWO = Job("one", Question("one")), Job("two", Question("two"))


class App(Asker):
    def __init__(self):
        settings = Settings.model_validate(
            {"use": {"baseURL": "http://app"}, "chat": {"input": "#q"}, "goldsets": ["g"]}
        )
        self.timing, self.asked, self.is_always_late = Timing(), [], False
        self.arrivals = LateArrivals(settings, self.timing)

    def get(self, job):
        self.asked.append(self.arrivals.watched(job))
        if self.is_always_late:
            self.arrive(-1, 1, was_announced=True)
        return Retrieval()

    def arrive(self, number, seconds, was_announced=False):
        self.timing.note_late(Reopened(self.asked[number].watch_id, "a search", seconds), 15, was_announced)

    def late(self):
        return dict(self.arrivals.outcomes(self, pytest.fail))


@pytest.fixture
def app():
    app = App()
    app.get(ONE)
    app.get(TWO)
    return app


def test_nothing_late_costs_nothing(app):
    assert (app.late(), len(app.asked)) == ({}, 2)


def test_a_reopened_question_is_asked_again_once(app):
    app.arrive(1, 5, was_announced=True)
    assert (app.late(), app.late()) == ({TWO: Retrieval()}, {})


def test_a_pause_that_nothing_announced_puts_every_shorter_wait_in_doubt(app):
    app.arrive(1, 0.5)
    app.get(Job("three", Question("three")))
    assert list(app.late()) == [ONE, TWO]


def test_what_comes_after_the_timeout_is_an_error(app):
    app.arrive(0, 16)
    assert [(job, "a search came after" in str(error)) for job, error in app.late().items()] == [(ONE, True)]


def test_a_question_that_stays_late_is_an_error(app):
    app.is_always_late = True
    app.get(ONE)
    assert "Set capture.settle" in str(app.late()[ONE])


def test_a_second_search_after_a_timer_is_captured_although_the_page_is_reloaded_for_each_question(drive):
    driver = drive("transport=widens", chat={"newChat": None}, lanes=1)
    assert driver.ask_all(["plain one", "weak two"]) == [best_hit("plain one"), best_hit("wide weak two")]


def test_a_second_search_after_a_timer_that_had_led_to_nothing_reopens_the_question(drive):
    driver = drive("transport=widens&alwaysWaits", lanes=1)
    assert driver.ask_all(["plain one", "weak two"]) == [best_hit("plain one"), best_hit("weak two")]
    late = {job.question.text: retrieval.hits[0].id for job, retrieval in driver.pool.late()}
    assert late == {"plain one": best_hit("plain one"), "weak two": best_hit("wide weak two")}
