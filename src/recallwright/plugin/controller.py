"""The controller is the one process of a run that holds the open run. It adds what pytest knows to it."""

import re
import shutil
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import join_first
from recallwright.engine.once import OncePerRun
from recallwright.engine.results import ResultBatch
from recallwright.engine.run import OpenRun
from recallwright.engine.suite import Suite
from recallwright.gate.findings import Check, Finding
from recallwright.gate.run import Run
from recallwright.plugin import CONTROLLER_PLUGIN
from recallwright.plugin.options import inherited_selectors, out_folder, suite_at
from recallwright.plugin.selection import Selection
from recallwright.plugin.shared_folder import SharedFolder
from recallwright.reports.escaping import printable
from recallwright.reports.terminal import render

# A worker's results, and the check and message of an error in a test, travel on these attributes of the test's report.
RESULTS, ERROR = "recallwright_results", "recallwright_error"
_VERDICT_TEST = "recallwright::verdict"


def wake_from_selection(config: pytest.Config, folder: Path) -> None:
    controller = Controller.of(config)
    if controller.selection is None:
        controller.once = shared = SharedFolder(folder)
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        controller.start(Selection.model_validate(shared("selection", dict)))


class Controller:
    def __init__(self, always_judges: bool = False, expects_every_query: bool = False) -> None:
        """With `always_judges`, as under `recallwright run`, selecting no query is an incomplete run.

        With `expects_every_query`, so is leaving any out: the user passed nothing to pytest.
        """
        self.run: Run | None = None
        self.selection: Selection | None = None
        self.once = OncePerRun()
        self.interrupted = False
        self.skipped_modules: list[str] = []
        self.__name__ = CONTROLLER_PLUGIN
        self._always_judges, self._expects_every_query = always_judges, expects_every_query

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        if not config.pluginmanager.has_plugin(CONTROLLER_PLUGIN):
            config.pluginmanager.register(cls(), CONTROLLER_PLUGIN)
        controller: Self = config.pluginmanager.getplugin(CONTROLLER_PLUGIN)
        return controller

    def start(self, selection: Selection) -> None:
        self.selection = selection
        try:
            self.once("start", lambda: self._start(selection))
        except RecallwrightError as error:
            self.open_run.add_error(Check.SETUP, str(error))

    def conclude(self, session: pytest.Session | None, interrupted: bool) -> None:
        self.interrupted |= interrupted
        with closing(self.open_run):
            if self.run is not None or not self._judges:
                return
            self._account_for_no_tests()
            self.run = run = self.open_run.finish(self.interrupted)
        if session and run.verdict != "pass":
            self._report_verdict(session, run)

    def pytest_configure(self, config: pytest.Config) -> None:
        self._config, self._out = config, out_folder(config)
        self.open_run = OpenRun(self._out)
        config.add_cleanup(self.open_run.close)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted |= excinfo.type is KeyboardInterrupt

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            message = f"{report.nodeid or 'the tests'} could not be collected"
            self.open_run.add_error(Check.SETUP, message, report.longreprtext.splitlines()[-8:])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # These are not redacted, so they come off the report before another plugin can log it.
        if batch := report.__dict__.pop(RESULTS, None):
            self.open_run.add(ResultBatch.model_validate_json(batch))
        if error := report.__dict__.pop(ERROR, None):
            self.open_run.add_error(Check(error[0]), error[1])
        if report.failed and not getattr(report, "recallwright_counted", False):
            level: Any = "fail" if report.when in ("setup", "call", "teardown") else "error"
            finding = Finding(
                level=level, check=Check.TESTS, message=f"{report.nodeid} failed", details=_assertion(report)
            )
            self.open_run.add(ResultBatch(findings=[finding]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # The run loop is never reached where collection or the app's start is interrupted.
        self.conclude(None, self.interrupted)

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.run and not self._always_judges:
            terminalreporter.section("recallwright")
            width = shutil.get_terminal_size().columns
            terminalreporter.write(
                render(self.run, width, terminalreporter.hasmarkup and sys.stdout.isatty(), self._out)
            )

    @property
    def _judges(self) -> bool:
        return self._always_judges or bool(self.skipped_modules or (self.selection and self.selection.judged))

    def _start(self, selection: Selection) -> None:
        if self._judges:
            self.open_run.reserve_folder()
        suite = RecallwrightError(selection.problem) if selection.problem else suite_at(self._config, selection.config)
        if not isinstance(suite, Suite):
            raise suite
        self.open_run.expect(suite, selection.selected, selection.replays, selection.narrowed)
        self._check_selection(suite, selection)
        self.open_run.start_services(suite)

    def _check_selection(self, suite: Suite, selection: Selection) -> None:
        """Only the command line may make a run smaller. A setting that nobody sees there must not."""
        unseen = inherited_selectors(self._config)
        # These options narrow the collection itself, so nothing shows as deselected.
        narrows = [flag for flag in unseen if flag.startswith(("--l", "--recall-") if self._always_judges else "--l")]
        is_short = len(selection.selected) < len(suite.queries)
        has_lost_tests = selection.deselected and (unseen or self._expects_every_query)
        if selection.selected and ((narrows and is_short) or has_lost_tests):
            cause = f"{join_first(unseen)} in PYTEST_ADDOPTS or addopts" if unseen else "a conftest.py or a plugin"
            message = f"{cause} left out part of the gate. Remove that, or select tests on the command line."
            self.open_run.add_error(Check.INCOMPLETE, message)

    def _account_for_no_tests(self) -> None:
        if self.skipped_modules and not (self.selection and self.selection.selected):
            message = f"{join_first(self.skipped_modules)} was skipped, so no gold query was asked. See why with -rs."
            self.open_run.add_error(Check.INCOMPLETE, message)
        if self.open_run.results is None and not self.open_run.findings:
            # No test woke the plugin, yet a verdict is due.
            path = self._config.invocation_params.dir / self._config.getoption("--recall-config")
            suite = suite_at(self._config, path)
            if isinstance(suite, Suite):
                self.open_run.expect(suite, [], [], narrowed=True)
            else:
                self.open_run.add_error(Check.SETUP, str(suite))

    def _report_verdict(self, session: pytest.Session, run: Run) -> None:
        """Reports the verdict as a test, so that pytest's summary, its JUnit file and its exit code all carry it."""
        blocking = [each for each in run.findings if each.blocks]
        tests_show_it = session.testsfailed and not (self.open_run.results and self.open_run.results.has_turned_red)
        if tests_show_it and all(each.check in (Check.QUERIES, Check.TESTS) for each in blocking):
            return
        lines = (line for each in blocking for line in (each.message, *(f"  {d}" for d in each.details[:20])))
        text = printable("\n".join(lines))
        location = ("recallwright", None, "verdict")
        for when in ("setup", "call", "teardown"):
            outcome: Any = "failed" if when == "call" else "passed"
            report = pytest.TestReport(
                _VERDICT_TEST, location, {}, outcome, text if when == "call" else None, when, recallwright_counted=True
            )
            session.config.hook.pytest_runtest_logreport(report=report)


def _assertion(report: pytest.TestReport) -> tuple[str, ...]:
    """Gives the start of the last error, which is the assertion. What follows is pytest's or Playwright's account."""
    text = report.longreprtext
    if errors := re.findall(r"(?m)(?:^E(?: .*)?$\n?)+", text):
        return tuple(filter(None, (line[1:].strip() for line in errors[-1].splitlines())))[:8]
    return tuple(text.splitlines()[-8:])
