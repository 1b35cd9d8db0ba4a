"""Starts pytest for `recallwright run`, and gives the run's verdict rather than pytest's exit code."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.engine.options import Options
from recallwright.files.reading import display_path
from recallwright.gate.run import Run
from recallwright.plugin.controller import Controller
from recallwright.plugin.last_failed import CACHE_FOLDER
from recallwright.reports.progress import progress_bar
from recallwright.scaffold.suite import STANDARD_TESTS, suite_root

_WANTS_PYTEST_OUTPUT = (
    "-v",
    "--verbose",
    "-s",
    "--capture",
    "--co",
    "--pdb",
    "--tb",
    "-r",
    "--durations",
    "--setup",
    "-h",
    "--help",
)


class _Progress:
    """Moves the progress bar, in place of pytest's dots."""

    def __init__(self, controller: Controller, show: Callable[[int, int], None]) -> None:
        self._controller, self._show = controller, show

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        if results := self._controller.open_run.results:
            self._show(*results.progress)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, Any]:
        category, _, _ = yield
        return category, "", ""


def launch(config: Config, options: Options, base_url: str | None, pytest_args: Sequence[str]) -> tuple[Run, bool]:
    """Gives the run, and whether it was interrupted."""
    # Lets the suite's tests import its page objects, wherever the command is run.
    sys.path.insert(0, str(config.folder))
    controller = Controller(always_judges=True, expects_every_query=not pytest_args)
    args = [*_tests(config), "-p", "recallwright.plugin.keep_output", *_flags(config, options, base_url), *pytest_args]
    if any(arg.startswith(_WANTS_PYTEST_OUTPUT) for arg in pytest_args):
        status = pytest.main(args, [controller])
    else:
        with progress_bar() as show, Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            status = pytest.main(args, [controller, _Progress(controller, show)])
    if controller.run is None or status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        fix = "Add `-- -v` to see all that it says."
        if any(arg.startswith(("-n", "--numprocesses", "--dist")) for arg in pytest_args) and not find_spec("xdist"):
            fix = "Several workers need `pip install pytest-xdist`."
        raise RecallwrightError(f"pytest stopped before anything was judged. {fix}")
    return controller.run, controller.interrupted


def _flags(config: Config, options: Options, base_url: str | None) -> list[str]:
    """Spells the options as pytest's, which is how they reach xdist's workers too."""
    values = {
        "config": config.path,
        "profile": config.profile,
        "via": None if options.hits_file else options.via,
        "from": options.hits_file,
        "lanes": options.lanes,
        "repeat": options.repeat,
        "shard": options.shard and "{}/{}".format(*options.shard),
        "against": options.against,
        "override-by": options.override and options.override.by,
        "override-reason": options.override and options.override.reason,
        "out": options.out,
    }
    flags = [f"--recall-{name}={value}" for name, value in values.items() if value is not None]
    flags += [f"--recall-query={name}" for name in options.queries]
    flags += [f"--recall-gold={path}" for path in options.gold]
    flags += ["--recall-smoke"] * options.smoke + ["--recall-fresh-context"] * options.fresh_context
    flags += ["--recall-no-cache"] * options.no_cache
    return [*flags, f"--base-url={base_url}"] if base_url else flags


def _tests(config: Config) -> list[str]:
    if folder := config.settings.test_dir:
        if not folder.exists():
            raise RecallwrightError(
                f"{display_path(config.path)}: testDir {display_path(folder)} does not exist. "
                "Remove it to run the standard tests."
            )
        return [str(folder)]
    files = [suite_root() / name for name in STANDARD_TESTS]
    root = files[0].parent
    # The standard tests belong to no project: no ini file and no conftest.py applies to them.
    isolated = ["-c", os.devnull, f"--rootdir={root}", "--noconftest", "--import-mode=importlib"]
    return [*map(str, files), *isolated, "-o", f"cache_dir={config.folder / CACHE_FOLDER}"]
