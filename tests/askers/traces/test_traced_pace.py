"""A trace times only the search. The number of lanes must follow how long the app takes to reply."""

from recallwright.askers.pace import Pace
from recallwright.askers.traces.receiving import receiving
from tests.live.frameworks import free_port
from tests.stub.app import best_hit
from tests.stub.spans import exporting

QUESTIONS = [f"question {number}" for number in range(4)]


def test_the_wait_before_a_search_that_takes_no_time_counts_towards_the_pace(drive, stub, monkeypatch):
    """Otherwise an app that queues its questions looks idle, and gets sixteen at once."""
    address, times, answered = f"127.0.0.1:{free_port()}", [], Pace.answered
    monkeypatch.setattr(Pace, "answered", lambda *given: (times.append(given[-1]), answered(*given)))
    stub.delay = lambda query: 0.3
    driver = drive(capture={"traces": {"listen": address}, "settle": 50, "document": None, "text": None, "score": None})
    with receiving(driver.config), exporting(stub, address):
        assert driver.ask_all(QUESTIONS) == list(map(best_hit, QUESTIONS))
    assert min(times) > 0.1
