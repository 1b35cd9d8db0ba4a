"""One run of the gate, from the start of its services to its reports."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from recallwright.app.personas import Identities
from recallwright.core.errors import RecallwrightError
from recallwright.core.secrets import Secrets
from recallwright.engine.loop import Engine
from recallwright.engine.once import OncePerRun
from recallwright.engine.results import ResultBatch, RunResults
from recallwright.engine.suite import Suite
from recallwright.gate.findings import Check, Finding
from recallwright.gate.run import Run, RunInfo, error_run, run_from
from recallwright.runs.publish import clear, publish, write_result
from recallwright.runs.redaction import redact_run

if TYPE_CHECKING:
    from playwright.sync_api import Browser

    from recallwright.app.web_server import Server


class OpenRun:
    """A run that has not had its verdict. It lives in one process, with or without pytest."""

    def __init__(self, out: Path) -> None:
        self.results: RunResults | None = None
        self.findings: list[Finding] = []
        """Holds what was found before there was a suite."""
        self._out, self._secrets = out, Secrets()
        self._signals, self._services = ExitStack(), ExitStack()
        self._server: Server | None = None
        self._has_folder = False

    def reserve_folder(self) -> None:
        """Replaces an earlier run's results with an error, which stands if the process is killed outright."""
        if self._has_folder:
            return
        clear(self._out)
        self._has_folder = True
        write_result(error_run(RunInfo(), "the run did not finish"), self._out)

    def expect(self, suite: Suite, selected: Sequence[str], replays: Sequence[str], narrowed: bool) -> RunResults:
        self.results, self._secrets = RunResults(suite, selected, replays, narrowed), suite.config.secrets
        self.results.add(ResultBatch(findings=self.findings))
        return self.results

    def start_services(self, suite: Suite) -> None:
        if suite.is_live:
            from recallwright.app.interrupts import interruptible
            from recallwright.engine.services import running_services

            self._signals.enter_context(interruptible())
            self._server = self._services.enter_context(running_services(suite.config, suite.options))

    def add(self, batch: ResultBatch) -> None:
        if self.results:
            self.results.add(batch)
        else:
            self.findings += [each for each in batch.findings if each not in self.findings]

    def add_error(self, check: Check, message: str, details: Sequence[str] = ()) -> None:
        self.add(ResultBatch(findings=[Finding(level="error", check=check, message=message, details=tuple(details))]))

    def finish(self, interrupted: bool) -> Run:
        """Gives the verdict, with no secret in it, and writes the reports."""
        # Ctrl-C while judging brings a second call, by when the server has been stopped on purpose.
        server, self._server = self._server, None
        if server and (message := server.exit_message()):
            self.add_error(Check.SETUP, message)
        if server and server.gateway and self.results:
            self.results.count_models(server.gateway, waits=not interrupted)
        try:
            # An app that stops sends the spans that it still holds, and they may show that a search was missed.
            self._services.close()
        except RecallwrightError as error:
            self.add_error(Check.SETUP, str(error))
        run = self.results.conclude(interrupted) if self.results else run_from(RunInfo(), self.findings, complete=False)
        run = redact_run(run, self._secrets)
        try:
            self.reserve_folder()
            publish(run, self._out)
        except RecallwrightError as error:
            return redact_run(error_run(run, str(error)), self._secrets)
        return run

    def close(self) -> None:
        with self._signals:
            self._services.close()


def run_suite(suite: Suite, show_progress: Callable[[int, int], None] = lambda done, total: None) -> tuple[Run, bool]:
    """Asks and judges all that the suite selects. Gives the run, and whether it was interrupted."""
    selected, interrupted = [query.id for query in suite.cases], False
    with closing(OpenRun(suite.options.out)) as run:
        run.reserve_folder()
        results = run.expect(suite, selected, [case.name for case in suite.replay_cases], narrowed=False)
        try:
            run.start_services(suite)
            with _own_engine(suite, selected, results) as engine:
                for outcome in engine.outcomes([*suite.cases, *suite.replay_cases]):
                    results.record(outcome)
                    show_progress(*results.progress)
        except KeyboardInterrupt:
            interrupted = True
        except RecallwrightError as error:
            run.add_error(Check.SETUP, str(error))
        # An exit from a page object must not become the gate's own status.
        except SystemExit:
            run.add_error(Check.SETUP, "your code called sys.exit during the run. Raise an exception instead.")
        return run.finish(interrupted), interrupted


@contextmanager
def _own_engine(suite: Suite, selected: Sequence[str], results: RunResults) -> Iterator[Engine]:
    once = OncePerRun()
    with ExitStack() as stack:
        browser = _no_browser
        if suite.is_live:
            from recallwright.app.session import lazy_browser

            browser = stack.enter_context(lazy_browser(suite.config))
        engine = Engine(suite, selected, Identities(suite.config, browser, once=once), once)
        stack.callback(lambda: results.add(engine.take_batch()))
        yield stack.enter_context(closing(engine))


def _no_browser() -> "Browser":
    raise AssertionError("Hits from a file need no browser.")
