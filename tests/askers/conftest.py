import time

import pytest

from recallwright.app.personas import Identities
from recallwright.askers.base import AskOptions
from recallwright.askers.browser.pool import Pool
from recallwright.capture.reader import Reader
from recallwright.config.loading import build_config
from recallwright.core.errors import CaptureError
from recallwright.core.question import Job, Question
from tests.stub.app import config_for


class Driver:
    """A pool of lanes on the session's browser."""

    def __init__(self, config, browser, **options):
        self.config, self.browser = config, browser
        self.pool = Pool(config, AskOptions(**options), Identities(config, lambda: browser))

    def ask(self, text, **more):
        return self.pool.get(Job("", Question(text, **more)))

    def ask_all(self, texts):
        """Each question's best hit, or its error."""
        jobs = [Job(str(number), Question(text)) for number, text in enumerate(texts)]
        for job in jobs:
            self.pool.prefetch(job)
        return [self._best_hit(job) for job in jobs]

    def _best_hit(self, job):
        try:
            return self.pool.get(job).hits[0].id
        except CaptureError as error:
            return error

    @property
    def page(self):
        return self.browser.contexts[-1].pages[0]

    def switch(self, options):
        """Makes the stub's open page take on the options in this query string."""
        self.page.evaluate(
            "query => new URLSearchParams(query).forEach((value, name) => options.set(name, value))", options
        )

    def wait_until(self, condition):
        deadline = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(10)


@pytest.fixture
def short_wait(monkeypatch):
    """Shortens the wait for a reply that never comes. The page keeps the whole timeout to load and to take input."""

    class Impatient(Reader):
        def __init__(self, settings):
            super().__init__(settings)
            self.timeout = 0.8

    monkeypatch.setattr("recallwright.askers.browser.conversation.Reader", Impatient)


@pytest.fixture
def drive_config(browser, tmp_path):
    drivers = []

    def start(data, **options):
        drivers.append(Driver(build_config(data, tmp_path / "playwright.config.json"), browser, **options))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.pool.restart()


@pytest.fixture
def drive(drive_config, stub, monkeypatch):
    monkeypatch.setattr("recallwright.app.attempts._SECONDS_AFTER_FAULTS", (0.05, 0.1))

    def start(page="", lanes=None, fresh=False, smoke=False, **settings):
        settings["chat"] = {"path": f"/?{page}"} | settings.get("chat", {})
        return drive_config(config_for(stub, **settings), lanes=lanes, fresh_context=fresh, smoke=smoke)

    return start
