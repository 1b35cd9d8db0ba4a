"""Serves the fixtures, in each process that runs tests."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NoReturn

import pytest
from playwright.sync_api import Browser, BrowserContext, Error

from recallwright.app.chromium import connect_options, launch_options
from recallwright.app.driver import DRIVER_IS_GONE, is_driver_gone
from recallwright.app.interrupts import interruptible
from recallwright.app.page_steps import first_line
from recallwright.app.personas import Identities
from recallwright.askers.browser.panel import ChatPanel
from recallwright.askers.browser.shortcuts import Reset, Shortcuts
from recallwright.askers.browser.tab import Tab
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.secrets import Secrets
from recallwright.engine.loop import Engine
from recallwright.engine.series import Outcome
from recallwright.engine.suite import Case, ReplayCase, Suite
from recallwright.gate.contract_checks import mismatches
from recallwright.gate.findings import Check
from recallwright.plugin.controller import ERROR, RESULTS, Controller
from recallwright.plugin.expect import IndexContract, Unmet, running
from recallwright.plugin.outcomes import Outcomes, SharedOutcomes
from recallwright.plugin.private import bare_new_context
from recallwright.plugin.selection import cases_of
from recallwright.plugin.shared_folder import SharedFolder
from recallwright.reports.escaping import without_log_commands

_BLOCKED = "blocked: the index contract is broken"


class CountedError(RecallwrightError):
    """The run's verdict already contains this error."""


class Worker:
    def __init__(
        self,
        config: pytest.Config,
        suite: Suite | RecallwrightError,
        selected: Sequence[str],
        planned: Sequence[Case],
        partner: Controller | SharedFolder,
    ) -> None:
        """`partner` is the controller where that is in this process, and otherwise the folder shared with it."""
        self._config, self._suite = config, suite
        self._controller = partner if isinstance(partner, Controller) else None
        self._once = partner.once if isinstance(partner, Controller) else partner
        self._secrets = suite.config.secrets if isinstance(suite, Suite) else Secrets()
        records = any(config.getoption(flag) != "off" for flag in ("--tracing", "--video", "--screenshot"))
        self._recorded_context = self._new_context if records else None
        self._browser: Browser | None = None
        self._errors_shown: set[str] = set()
        self._setup_error: str | None = None
        self._outcomes: Outcomes | None = None
        stack = ExitStack()
        config.add_cleanup(stack.close)
        if self._controller is None:
            stack.enter_context(interruptible())
        if isinstance(suite, Suite):
            identities = Identities(suite.config, self._get_browser, self._context_args, self._once)
            engine = Engine(suite, selected, identities, self._once)
            stack.callback(engine.close)
            if isinstance(partner, SharedFolder):
                self._outcomes = SharedOutcomes(engine, planned, partner, vars(config)["workerinput"]["workercount"])
            else:
                self._outcomes = Outcomes(engine, planned, stops_at_failures=bool(config.option.maxfail))
            running.append(self._outcomes)
            stack.callback(running.remove, self._outcomes)

    def begin(self, request: pytest.FixtureRequest) -> None:
        """No test gets past this unless the app is up and the contract has been checked."""
        self._request = request
        try:
            self._once("start", lambda: None)
            if self._outcomes is None:
                raise RecallwrightError(str(self._suite))
            # pytest replaces the browser when tests that are parametrized by browser_name come between ours.
            if self._browser and not self._browser.is_connected():
                self._engine.askers.pool.restart()
                self._browser = None
            _ = self._engine.contract
        except RecallwrightError as error:
            self._setup_error = str(error)
            self._fail_once(self._setup_error)

    @property
    def _engine(self) -> Engine:
        assert self._outcomes
        return self._outcomes.engine

    def _take(self, case: Case) -> Outcome:
        assert self._outcomes
        return self._outcomes.take(case, self._recorded_context)

    def index_contract(self) -> IndexContract:
        return IndexContract(self._engine.contract)

    def retrieval(self, query: GoldQuery) -> Retrieval:
        result = self._take(query).result
        if result is None or result.status == "blocked":
            pytest.skip(_BLOCKED)
        if result.error:
            self._fail_once(result.error, f"{query.id}: ")
        return result.retrieval

    def replay(self, case: ReplayCase) -> Retrieval:
        outcome = self._take(case)
        if outcome.replay is None:
            pytest.skip(_BLOCKED)
        if outcome.replay.error:
            self._fail_once(outcome.replay.error, f"{case.name}: ")
        return outcome.replayed

    def chat(self, persona: str | None) -> ChatPanel:
        engine = self._engine
        queries = [case for case in cases_of(self._request.node) if isinstance(case, GoldQuery)]
        if mismatches(engine.contract):
            for query in queries:
                self._take(query)
            pytest.skip(_BLOCKED)
        if not engine.suite.is_live:
            pytest.skip("the hits come from a file, so no app is running")
        persona = persona or next((query.persona for query in queries), None)
        tab = Tab(engine.suite.config, engine.identities, Shortcuts(), persona, self._new_context)
        tab.vars = queries[0].vars if queries else {}
        panel = tab.open()
        tab.leave_chat(panel, Reset.NEW_CONTEXT)
        panel.conversation.needs_answers |= any(engine.suite.question(query).wants_answer for query in queries)
        return panel

    def configured_launcher(self, launch: Callable[..., Browser], request: pytest.FixtureRequest) -> Any:
        """Adds the config's browser settings where pytest-playwright's fixtures, and overrides of them, are silent."""
        fixture = request.getfixturevalue
        if not isinstance(self._suite, Suite) or fixture("connect_options"):
            return launch
        config, browser_type, given = self._suite.config, fixture("browser_type"), fixture("browser_type_launch_args")
        if remote := connect_options(config):
            headers = {"x-playwright-launch-options": json.dumps(given)} | remote.get("headers", {})
            return partial(browser_type.connect, **remote | {"headers": headers})
        is_chromium = browser_type.name == "chromium"
        return partial(launch, **launch_options(fixture("playwright"), config, given)) if is_chromium else launch

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        if report.failed and isinstance(error, Unmet | RecallwrightError):
            report.longrepr = str(error)
            report.__dict__["recallwright_counted"] = error.counted if isinstance(error, Unmet) else True
            if not isinstance(error, Unmet | CountedError):
                report.__dict__[ERROR] = Check.TESTS.value, f"{report.nodeid}: {error}"
        if self._setup_error:
            report.__dict__[ERROR], self._setup_error = (Check.SETUP.value, self._setup_error), None
        if report.failed and error and is_driver_gone(error):
            report.longrepr = DRIVER_IS_GONE
            report.__dict__["recallwright_counted"] = True
            report.__dict__[ERROR] = Check.SETUP.value, DRIVER_IS_GONE
        self._redact(report)
        batch = self._outcomes.take_batch() if self._outcomes else None
        if batch and self._controller:
            self._controller.open_run.add(batch)
        elif batch:
            report.__dict__[RESULTS] = batch.model_dump_json(exclude_defaults=True)
        return report

    def _redact(self, report: pytest.TestReport) -> None:
        """Filters what pytest is going to show: no secret, and no line that a CI service would obey."""

        def mask(text: str) -> str:
            return without_log_commands(self._secrets.mask(text))

        if reason := getattr(report, "wasxfail", None):
            report.wasxfail = mask(reason)
        if isinstance(report.longrepr, tuple):
            report.longrepr = (*report.longrepr[:2], mask(report.longrepr[2]))
        elif report.longrepr is not None:
            # Arguments and locals are shown cut short, and part of a secret would not be recognised.
            entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", ())
            for entry in entries if self._secrets.values or self._secrets.suspected else ():
                entry.reprfuncargs = entry.reprlocals = None
            if (masked := mask(str(report.longrepr))) != str(report.longrepr):
                report.longrepr = masked
        report.sections = [(title, mask(content)) for title, content in report.sections]

    def _fail_once(self, message: str, prefix: str = "") -> NoReturn:
        """Fails the first test with this error and skips the others. The verdict names them all."""
        if message in self._errors_shown:
            pytest.skip("could not be judged; the first error says why")
        self._errors_shown.add(message)
        raise CountedError(prefix + message)

    def _get_browser(self) -> Browser:
        try:
            self._browser = browser = self._request.getfixturevalue("browser")
        except Error as error:
            raise RecallwrightError(
                f"the browser did not start: {first_line(error)}. Run `recallwright browser`."
            ) from None
        assert isinstance(browser, Browser)
        return browser

    def _context_args(self) -> dict[str, Any]:
        args: dict[str, Any] = self._request.getfixturevalue("browser_context_args")
        return args

    def _new_context(self, args: dict[str, Any]) -> BrowserContext:
        """Opens a context through pytest-playwright, so that --tracing, --video and --screenshot work."""
        self._get_browser()
        return bare_new_context(self._request)(**args)
