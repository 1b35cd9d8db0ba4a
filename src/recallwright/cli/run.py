"""`recallwright run`: the gate."""

import atexit
import gc
import os
from contextlib import redirect_stderr, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recallwright.cli.options import (
    DEFAULT_CONFIG,
    DEFAULT_OUT,
    BaseUrl,
    ConfigFile,
    Out,
    OverrideBy,
    OverrideReason,
    Profile,
    option,
)
from recallwright.cli.verdict import exit_with
from recallwright.core.errors import RecallwrightError

if TYPE_CHECKING:
    from recallwright.config.loading import Config
    from recallwright.engine.options import Options
    from recallwright.gate.run import Run

_PYTEST_VARIABLES = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_BASE_URL")


class Via(StrEnum):
    browser = "browser"
    api = "api"


def _collect_garbage_seldom() -> None:
    """Nearly all that a run makes is kept to its end, so Python's search for garbage would be a tenth of its time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def run(
    pytest_args: Annotated[list[str] | None, typer.Argument(metavar="[-- PYTEST ARGS]", show_default=False)] = None,
    smoke: Annotated[
        bool, typer.Option("--smoke", help="Wait for the app, and ask only the queries tagged smoke.")
    ] = False,
    queries: Annotated[list[str] | None, option("--query", "ID", "Ask only this query. Repeatable.")] = None,
    via: Annotated[Via, typer.Option(help="Ask through the chat page, or call the endpoint directly.")] = Via.browser,
    hits: Annotated[
        Path | None, option("--from", "HITS", "Judge the hits or spans in this file, without asking the app.")
    ] = None,
    lanes: Annotated[int | None, option("--lanes", "N", "How many questions to ask at once.")] = None,
    fresh_context: Annotated[
        bool, typer.Option("--fresh-context", help="Use a new browser context for each query.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Send every model call upstream, and renew models.cache.")
    ] = False,
    repeat: Annotated[
        int | None,
        option("--repeat", "N", "Ask each query N times. The worst result counts, until the baseline has rates."),
    ] = None,
    shard: Annotated[str | None, option("--shard", "I/N", "Run one part of the gold set, for `merge`.")] = None,
    against: Annotated[
        Path | None, option("--against", "BASELINE", "Report what weakens the gate, compared with this baseline.")
    ] = None,
    override_by: OverrideBy = None,
    override_reason: OverrideReason = None,
    out: Out = DEFAULT_OUT,
    config_file: ConfigFile = DEFAULT_CONFIG,
    profile: Profile = None,
    base_url: BaseUrl = None,
    gold: Annotated[
        list[Path] | None, option("--gold", "FILE", "Run this gold set, not the config's. Repeatable.")
    ] = None,
) -> None:
    """Ask the gold queries and judge what the app retrieves."""
    _collect_garbage_seldom()
    from recallwright.config.loading import load_config
    from recallwright.core.secrets import collecting_secrets
    from recallwright.engine.options import Options, shard_from
    from recallwright.gate.run import RunInfo, error_run
    from recallwright.gate.waivers import override_from
    from recallwright.runs.publish import clear, publish
    from recallwright.runs.redaction import redact_run

    clear(out)
    with collecting_secrets() as secrets:
        try:
            config = load_config(config_file, profile, base_url)
            options = Options(
                via="file" if hits else via.value,
                hits_file=hits and _whole(hits),
                smoke=smoke,
                lanes=lanes,
                fresh_context=fresh_context,
                no_cache=no_cache,
                out=_whole(out),
                gold=tuple(map(_whole, gold or ())),
                queries=tuple(queries or ()),
                repeat=repeat,
                shard=shard_from(shard),
                override=override_from(override_by, override_reason),
                against=against and _whole(against),
            )
            if config.settings.test_dir or pytest_args or any(map(os.environ.get, _PYTEST_VARIABLES)):
                from recallwright.plugin.launch import launch

                judged, interrupted = launch(config, options, base_url, pytest_args or ())
            else:
                judged, interrupted = _without_pytest(config, options)
        except RecallwrightError as error:
            judged, interrupted = redact_run(error_run(RunInfo(profile=profile), str(error)), secrets), False
            publish(judged, out)
    exit_with(judged, out, interrupted)


def _whole(path: Path) -> Path:
    return path.expanduser().absolute()


def _without_pytest(config: "Config", options: "Options") -> "tuple[Run, bool]":
    from recallwright.engine.run import run_suite
    from recallwright.engine.suite import Suite
    from recallwright.plugin.last_failed import note_failures
    from recallwright.reports.progress import progress_bar

    # What a page object or a judge prints is not masked, so it is not shown.
    with (
        progress_bar() as show,
        Path(os.devnull).open("w", encoding="utf-8", errors="replace") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
    ):
        judged, interrupted = run_suite(Suite(config, options), show)
    note_failures(judged, config.folder)
    return judged, interrupted
