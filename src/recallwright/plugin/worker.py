"""Serves the fixtures, in each process that runs tests."""

import json
from collections.abc import Callable, Generator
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
from recallwright.engine.query_runner import QueryRunner
from recallwright.engine.suite import ReplayCase, Suite
from recallwright.gate.contract_checks import mismatches
from recallwright.gate.findings import Check
from recallwright.plugin.controller import ERROR, RESULTS, Controller
from recallwright.plugin.expect import IndexContract, Unmet, running
from recallwright.plugin.once import Local, SharedFolder
from recallwright.plugin.private import bare_new_context
from recallwright.plugin.selection import LookAhead, Selection, cases_of
from recallwright.reports.escaping import without_log_commands

_BLOCKED = "blocked: the index contract is broken"


class CountedError(RecallwrightError):
    """The run's verdict already contains this error."""


class Worker:
    def __init__(
        self,
        config: pytest.Config,
        suite: Suite | RecallwrightError,
        selection: Selection,
        controller: Controller | None,
        shared: SharedFolder | None,
    ) -> None:
        """Either the controller is in this process, or there is a folder shared with it."""
        self._config, self._suite, self._controller = config, suite, controller
        self._shared: Local = shared or (controller.shared if controller else Local())
        self._secrets = suite.config.secrets if isinstance(suite, Suite) else Secrets()
        records = any(config.getoption(flag) != "off" for flag in ("--tracing", "--video", "--screenshot"))
        self._recorded_context = self._new_context if records else None
        self._look_ahead = LookAhead(config)
        self._next_item: pytest.Item | None = None
        self._browser: Browser | None = None
        self._told: set[str] = set()
        self._setup_error: str | None = None
        self._runner: QueryRunner | None = None
        stack = ExitStack()
        config.add_cleanup(stack.close)
        if shared:
            stack.enter_context(interruptible())
        if isinstance(suite, Suite):
            identities = Identities(suite.config, self._get_browser, self._context_args, self._shared.once)
            self._runner = QueryRunner(suite, selection.selected, identities, self._shared.once)
            running.append(self._runner)
            stack.callback(running.remove, self._runner)
            stack.callback(self._runner.close)

    def begin(self, request: pytest.FixtureRequest) -> None:
        """No test gets past this unless the app is up and the contract has been checked."""
        self._request = request
        try:
            self._shared.once("start", lambda: None)
            if self._runner is None:
                raise RecallwrightError(str(self._suite))
            # pytest replaces the browser when tests that are parametrized by browser_name come between ours.
            if self._browser and not self._browser.is_connected():
                self._runner.askers.pool.restart()
                self._browser = None
            _ = self._runner.contract
        except RecallwrightError as error:
            self._setup_error = str(error)
            self._fail_once(self._setup_error)

    @property
    def runner(self) -> QueryRunner:
        assert self._runner
        return self._runner

    def index_contract(self) -> IndexContract:
        return IndexContract(self.runner.contract)

    def retrieval(self, query: GoldQuery) -> Retrieval:
        self.ask_ahead()
        result = self.runner.result(query, self._recorded_context)
        if result.status == "blocked":
            pytest.skip(_BLOCKED)
        if result.error:
            self._fail_once(result.error, f"{query.id}: ")
        return result.retrieval

    def replay(self, case: ReplayCase) -> Retrieval:
        if mismatches(self.runner.contract):
            pytest.skip(_BLOCKED)
        self.ask_ahead()
        try:
            return self.runner.replay(case, self._recorded_context)
        except RecallwrightError as error:
            self._fail_once(str(error), f"{case.name}: ")

    def chat(self, persona: str | None) -> ChatPanel:
        runner = self.runner
        queries = [case for case in cases_of(self._request.node) if isinstance(case, GoldQuery)]
        if mismatches(runner.contract):
            for query in queries:
                runner.result(query)
            pytest.skip(_BLOCKED)
        if "live_app" not in runner.suite.provides:
            pytest.skip("the hits come from a file, so no app is running")
        persona = persona or next((query.persona for query in queries), None)
        tab = Tab(runner.suite.config, runner.identities, Shortcuts(), persona, self._new_context)
        panel = tab.open()
        tab.leave_chat(panel, Reset.NEW_CONTEXT)
        panel.conversation.needs_answers |= any(runner.suite.question(query).wants_answer for query in queries)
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

    def ask_ahead(self) -> None:
        if self._recorded_context is None:
            self.runner.prefetch(self._look_ahead.new_cases(self._request.node, self._next_item))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self._next_item = nextitem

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
        batch = self._runner.take_batch() if self._runner else None
        if batch and self._controller:
            self._controller.add(batch)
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
            for entry in entries if self._secrets.exist else ():
                entry.reprfuncargs = entry.reprlocals = None
            if (masked := mask(str(report.longrepr))) != str(report.longrepr):
                report.longrepr = masked
        report.sections = [(title, mask(content)) for title, content in report.sections]

    def _fail_once(self, message: str, prefix: str = "") -> NoReturn:
        """Fails the first test with this error and skips the others. The verdict names them all."""
        if message in self._told:
            pytest.skip("could not be judged; the first error says why")
        self._told.add(message)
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
