"""This is the plugin's entry point. It imports nothing else until a test uses one of its fixtures."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from recallwright.plugin import CONTROLLER_PLUGIN, QUERY, REPLAY, SHARED_FOLDER, WORKER, WORKER_PLUGIN

if TYPE_CHECKING:
    from recallwright.askers.browser.panel import ChatPanel
    from recallwright.core.gold import GoldQuery
    from recallwright.core.hits import Retrieval
    from recallwright.engine.suite import ReplayCase
    from recallwright.plugin.expect import IndexContract
    from recallwright.plugin.worker import Worker

_COLLECTED = pytest.StashKey[list[pytest.Item]]()


class _BrowserSettings:
    """This overrides pytest-playwright's `launch_browser`. It changes nothing unless one of our tests is selected."""

    @pytest.fixture(scope="session")
    @staticmethod
    def launch_browser(launch_browser: Any, browser_type: Any, request: pytest.FixtureRequest) -> Any:
        # pytest 8 does not follow the overridden fixture's arguments, and without this one --browser would be lost.
        worker = request.config.pluginmanager.get_plugin(WORKER_PLUGIN)
        return worker.configured_launcher(launch_browser, request) if worker else launch_browser


class _SkippedModules:
    """This notices gold tests that were skipped before they could be collected, as by `importorskip`."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        config = self._config
        is_narrowed = config.option.keyword or config.option.markexpr or config.option.collectonly
        if not report.skipped or is_narrowed or hasattr(config, "workerinput"):
            return
        path = config.rootpath / report.fspath
        sources = (file.read_bytes() for file in (path, *path.rglob("*.py")) if file.is_file())
        if any(b"recallwright" in source and b"gold_query" in source for source in sources):
            from recallwright.plugin.controller import Controller

            Controller.of(config).skipped_modules.append(report.nodeid)


def pytest_configure(config: pytest.Config) -> None:
    # Of two plugins' fixtures, the later one counts. Entry points load in no set order, but all have loaded by now.
    config.pluginmanager.register(_BrowserSettings())
    config.pluginmanager.register(_SkippedModules(config))


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("recallwright", "Recallwright").addoption
    add(
        "--recall-config",
        metavar="FILE",
        help="The config. Default: the nearest playwright.config.json above the test.",
    )
    add("--recall-profile", metavar="NAME", help="Overlay this profile of the config.")
    add("--recall-smoke", action="store_true", help="Wait for the app, and ask only the queries tagged smoke.")
    add("--recall-query", metavar="ID", action="append", default=[], help="Ask only this query. Repeatable.")
    add("--recall-gold", metavar="FILE", action="append", default=[], help="Run this gold set, not the config's.")
    add("--recall-via", choices=("browser", "api"), default="browser", help="Ask through the page or the endpoint.")
    add("--recall-from", metavar="HITS", help="Judge these captured hits (JSON Lines), and ask nothing.")
    add("--recall-lanes", metavar="N", type=int, help="How many questions are in flight at once.")
    add("--recall-fresh-context", action="store_true", help="A new browser context for every query.")
    add("--recall-no-cache", action="store_true", help="Send every model call upstream, and renew models.cache.")
    add("--recall-repeat", metavar="N", type=int, help="Ask each query N times. The worst stands, or the rate.")
    add("--recall-shard", metavar="I/N", help="Run this part of the gold set, for `recallwright merge`.")
    add("--recall-out", metavar="DIR", default="recall-results", help="Where run.json and the reports go.")
    add("--recall-against", metavar="BASELINE", help="Recognise a weakened gate by this baseline.")
    add("--recall-override-by", metavar="NAME", help="Who lets this run's regression pass.")
    add("--recall-override-reason", metavar="TEXT", help="Why they do.")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if not {QUERY, REPLAY}.isdisjoint(metafunc.fixturenames):
        from recallwright.plugin.collection import parametrize

        parametrize(metafunc)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None, None, None]:
    if any(WORKER in getattr(item, "fixturenames", ()) for item in items):
        from recallwright.plugin.collection import drop_empty

        config.stash[_COLLECTED] = list(items)
        drop_empty(items)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    # Only now has every plugin, `--lf` too, deselected and reordered its tests.
    config = session.config
    if _COLLECTED in config.stash and not config.option.collectonly:
        from recallwright.plugin.collection import wake

        wake(config, session.items, config.stash[_COLLECTED])


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Names a folder for the workers, which only they create, and only if they wake."""
    import os
    import tempfile

    config = node.config
    if not hasattr(config, SHARED_FOLDER):
        setattr(config, SHARED_FOLDER, f"{tempfile.gettempdir()}{os.sep}recallwright-{os.urandom(12).hex()}")
    node.workerinput[SHARED_FOLDER] = getattr(config, SHARED_FOLDER)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any) -> None:
    from pathlib import Path

    folder = Path(getattr(node.config, SHARED_FOLDER))
    if folder.exists():
        from recallwright.plugin.controller import wake_from_selection

        wake_from_selection(node.config, folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    # Here rather than on the controller, which under xdist wakes only inside this loop.
    interrupted = False
    try:
        return (yield)
    except KeyboardInterrupt as stop:
        # pytest and xdist raise subclasses of it to stop early.
        interrupted = type(stop) is KeyboardInterrupt
        raise
    finally:
        if controller := session.config.pluginmanager.get_plugin(CONTROLLER_PLUGIN):
            controller.conclude(session, interrupted)


@pytest.fixture
def _recall_worker(request: pytest.FixtureRequest) -> "Worker":
    worker: Worker | None = request.config.pluginmanager.get_plugin(WORKER_PLUGIN)
    if worker is None:
        pytest.fail("Recallwright's fixtures must be arguments of the test or of its fixtures.", pytrace=False)
    worker.begin(request)
    return worker


@pytest.fixture
def _recall_asks() -> None:
    """Marks a test whose query may be asked ahead of it."""


@pytest.fixture
def _recall_chats() -> None:
    """Marks a test that asks by itself."""


@pytest.fixture
def gold_query(_recall_query: "GoldQuery", _recall_worker: "Worker") -> "GoldQuery":
    """Makes one test of each gold query, named by its id."""
    return _recall_query


@pytest.fixture
def retrieval(gold_query: "GoldQuery", _recall_worker: "Worker", _recall_asks: None) -> "Retrieval":
    """Gives what the app retrieved for `gold_query`, asked in a fresh conversation once the index contract has held."""
    return _recall_worker.retrieval(gold_query)


@pytest.fixture
def replay(_recall_replay: "ReplayCase", _recall_worker: "Worker", _recall_asks: None) -> "Retrieval":
    """Makes one test of each gold query and each persona with a scope: what that persona retrieved for it."""
    return _recall_worker.replay(_recall_replay)


@pytest.fixture
def chat(request: pytest.FixtureRequest, _recall_worker: "Worker", _recall_chats: None) -> "ChatPanel":
    """Opens the chat in a context of its own. Parametrize it indirectly with a persona's name to be signed in."""
    return _recall_worker.chat(getattr(request, "param", None))


@pytest.fixture
def index_contract(_recall_worker: "Worker") -> "IndexContract":
    """Gives the checks of the index contract."""
    return _recall_worker.index_contract()
