"""Runs the gate in this process, with a function in place of the app. No browser, server or pytest is started."""

import json
from contextlib import closing
from unittest import mock

from recallwright.app.personas import Identities
from recallwright.askers.base import Asker
from recallwright.askers.routing import ASKERS
from recallwright.config.loading import build_config, overlay
from recallwright.engine import schedule
from recallwright.engine.loop import Engine
from recallwright.engine.once import OncePerRun
from recallwright.engine.options import Options
from recallwright.engine.results import RunResults
from recallwright.engine.suite import Suite
from tests.gating import got

LEAST = {"use": {"baseURL": "http://127.0.0.1:1"}, "chat": {"input": "#question"}, "goldsets": ["gold.json"]}


class ScriptedAsker(Asker):
    """Answers each job with `script(job)`, which gives what `gating.got` takes or raises a `CaptureError`."""

    def __init__(self, script, provides=("live_app", "personas", "history", "answer", "stages")):
        self.script, self.provides, self.asked = script, frozenset(provides), []
        self.seconds = 0.0
        """The run's clock, which moves only when the run pauses or a script moves it."""

    def now(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds

    def __call__(self, config, options, identities):
        """Lets this one asker stand in `ASKERS`, where a class usually does."""
        return self

    def get(self, job):
        self.asked.append(job)
        return got(self.script(job))


def scripted_run(folder, queries, /, asker, settings=None, **options):
    """Gives the run of these gold queries. `settings` lie over the least config, and `options` go to `Options`.

    With no asker, the hits come from `hits_file`.
    """
    via, asker = ("scripted", asker) if asker else ("file", ScriptedAsker(None))
    gold = [query.model_dump(mode="json", exclude_unset=True) for query in queries]
    (folder / "gold.json").write_text(json.dumps({"queries": gold}), encoding="utf-8")
    config = build_config(overlay(LEAST, settings or {}), folder / "playwright.config.json")
    with mock.patch.dict(ASKERS, scripted=lambda: asker):
        suite = Suite(config, Options(via=via, out=folder / "recall-results", **options))
        selected = [query.id for query in suite.cases]
        engine = Engine(suite, selected, Identities(config, _no_browser), OncePerRun())
    results = RunResults(suite, selected, [case.name for case in suite.replay_cases], narrowed=False)
    with closing(engine), mock.patch.multiple(schedule, monotonic=asker.now, sleep=asker.sleep):
        for outcome in engine.outcomes([*suite.cases, *suite.replay_cases]):
            results.record(outcome)
    results.add(engine.take_batch())
    return results.conclude()


def _no_browser():
    raise AssertionError("A scripted run asked for a browser.")
