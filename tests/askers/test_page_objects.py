import signal
import time

import psutil
import pytest

from recallwright.app.greenlets import Signal, Task
from recallwright.core.errors import FatalCaptureError
from tests.stub.app import best_hit

QUESTIONS = [f"question {number}" for number in range(6)]
STUCK = """
import urllib.request
from recallwright import ChatPanel

class Stuck(ChatPanel):
    def submit(self, text):
        urllib.request.urlopen(self.config.url("/api/retrieve?query=stuck"))
"""


def named(name):
    return {"pageObject": f"tests.askers.page_objects:{name}"}


def test_page_objects_overlap_even_while_they_sleep(drive):
    real = time.sleep
    assert drive(lanes=2, chat=named("Overlapping")).ask_all(QUESTIONS) == list(map(best_hit, QUESTIONS))
    assert time.sleep is real


def test_page_objects_that_share_state_take_turns(drive):
    driver = drive(lanes=2, chat=named("Pasting"))
    assert driver.ask_all(QUESTIONS) == list(map(best_hit, QUESTIONS))
    assert not driver.pool.shortcuts.side_by_side


def test_what_a_page_object_raises_reaches_the_caller(drive):
    driver = drive(lanes=1, chat=named("Failing"))
    with pytest.raises(pytest.skip.Exception):
        driver.ask("skip it")
    with pytest.raises(FatalCaptureError, match="pageObject raised KeyError"):
        driver.ask("raise it")


def test_a_reply_that_came_while_the_thread_was_blocked_is_read_before_the_wait_ends(browser):
    with browser.new_page() as page:
        heard = []
        page.expose_function("tell", lambda text: heard.append(text))
        page.evaluate("setTimeout(() => tell('reply'), 200)")
        Task(browser, lambda: time.sleep(0.8))
        Signal(page).wait(0.01)
        assert heard == ["reply"]


def test_ctrl_c_ends_a_run_whose_page_object_is_stuck(project, stub):
    earlier = set(psutil.Process().children(recursive=True))

    def interrupt(query):
        started = set(psutil.Process().children(recursive=True)) - earlier
        next(each for each in started if "run-driver" in each.cmdline()).parent().send_signal(signal.SIGINT)
        return 600

    stub.delay = interrupt
    project.write("stuck.py", STUCK)
    project.configure(chat={"pageObject": "stuck:Stuck"})
    done = project.run(timeout=60)
    assert stub.queries == ["stuck"]
    assert done.returncode in (2, 130), done.output
    assert "Traceback" not in done.output
