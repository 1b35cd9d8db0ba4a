"""`recallwright init`: writes a suite."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from recallwright.cli.options import option
from recallwright.core.errors import RecallwrightError


def _text(name: str, metavar: str, help: str) -> Any:
    """Declares an option whose value is read without the spaces that come with pasting."""
    return typer.Option(name, metavar=metavar, help=help, parser=str.strip)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write into.")] = Path(),
    url: Annotated[str | None, _text("--url", "URL", "Your running app's chat page.")] = None,
    preset: Annotated[str | None, _text("--preset", "NAME", "The app's framework, if it is not recognised.")] = None,
    question: Annotated[str | None, _text("--question", "TEXT", "A question that the app's documents answer.")] = None,
    pick: Annotated[int | None, typer.Option(min=1, metavar="N", help="Which list has the hits, if several.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Write the suite for the reference app.")] = False,
    ci: Annotated[Literal["github", "gitlab"] | None, typer.Option(help="Write this service's CI recipes.")] = None,
    api: Annotated[str | None, _text("--api", "URL", "Your app's retrieval endpoint, in place of a page.")] = None,
    traces: Annotated[
        str | None,
        _text("--traces", "ADDRESS", "Read the hits from OpenTelemetry spans sent to this host and port."),
    ] = None,
    prompts: Annotated[
        Path | None, option("--prompts", "SOURCE", "Read the hits from the app's prompts, which quote these documents.")
    ] = None,
    upstream: Annotated[str | None, _text("--upstream", "URL", "With --prompts, the API of the app's models.")] = None,
) -> None:
    """Write a config and a gold set for your app, or CI recipes. Nothing is overwritten."""
    from recallwright.scaffold.ci import next_steps, recipe_files
    from recallwright.scaffold.suite import demo_files, write_new

    app = url or api
    if sum(map(bool, (url, api, demo))) > 1:
        raise RecallwrightError("--url, --api and --demo each write a config. Give one of them.")
    if not app and any((preset, question, pick, traces, prompts)):
        raise RecallwrightError(
            "--preset, --question, --pick, --traces and --prompts describe your app. Add --url URL or --api URL."
        )
    if upstream and not prompts:
        raise RecallwrightError("--upstream goes with --prompts. For a cache alone, add models to the config.")
    if not any((app, demo, ci)):
        raise RecallwrightError("Say what to write: --url URL or --api URL for your app, --demo, or --ci github.")
    files = demo_files() if demo else {}
    if app:
        from recallwright.scaffold.discover.command import discover, first_steps
        from recallwright.scaffold.discover.draft import ConfigDraft

        draft = ConfigDraft.start(folder, app, preset, bool(api), traces)
        if prompts:
            draft = draft.reading_prompts(prompts, upstream)
        files |= discover(draft, question, pick, typer.echo)
    written = write_new(folder, {**files, **(recipe_files(ci, demo, folder) if ci else {})})
    there = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    typer.echo(f"Wrote {len(written)} files." + (f" Next: {there}recallwright run" if demo else ""))
    if ci:
        typer.echo(next_steps(ci))
    if app:
        typer.echo(first_steps(files, there))
