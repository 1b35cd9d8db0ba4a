"""`recallwright run`: the gate."""

import atexit
import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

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
    from recallwright.gate.run import RunInfo, error_run
    from recallwright.plugin.launch import launch
    from recallwright.runs.publish import clear, publish
    from recallwright.runs.redaction import redact_run

    values = {
        "config": config_file,
        "profile": profile,
        "via": via.value,
        "from": hits,
        "lanes": lanes,
        "repeat": repeat,
        "shard": shard,
        "against": against,
        "override-by": override_by,
        "override-reason": override_reason,
        "out": out,
    }
    flags = [f"--recall-{name}={value}" for name, value in values.items() if value is not None]
    flags += [f"--recall-query={name}" for name in queries or ()]
    flags += [f"--recall-gold={path}" for path in gold or ()]
    flags += [flag for flag, is_set in (("--recall-smoke", smoke), ("--recall-fresh-context", fresh_context)) if is_set]
    flags += [f"--base-url={base_url}"] if base_url else []

    clear(out)
    with collecting_secrets() as secrets:
        try:
            config = load_config(config_file, profile, base_url)
            needs_browser = via == Via.browser and not hits and config.settings.chat is not None
            judged, interrupted = launch(config, flags, pytest_args or (), needs_browser, gold or ())
        except RecallwrightError as error:
            judged, interrupted = redact_run(error_run(RunInfo(profile=profile), str(error)), secrets), False
            publish(judged, out)
    exit_with(judged, out, interrupted)
