"""Commands for setting a suite up: `ask`, `login`, `contract record` and `browser`."""

from typing import Annotated

import typer

from recallwright.cli.options import DEFAULT_CONFIG, BaseUrl, ConfigFile, Profile, option

Persona = Annotated[str | None, option("--persona", "NAME", "Act as this persona of the config.")]


def ask(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The question.")],
    history: Annotated[
        list[str] | None, option("--after", "TEXT", "An earlier question, asked first. Repeatable.")
    ] = None,
    values: Annotated[list[str] | None, option("--var", "NAME=VALUE", "A value for {{vars.NAME}}. Repeatable.")] = None,
    persona: Persona = None,
    headed: Annotated[bool, typer.Option("--headed", help="Show the browser.")] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Ask the app one question, and show the hits that were captured."""
    from recallwright.config.loading import load_config
    from recallwright.core.errors import RecallwrightError
    from recallwright.core.question import Question
    from recallwright.engine.session import open_asker
    from recallwright.reports.query_text import list_hits

    if not text.strip():
        raise RecallwrightError("the question is empty. Give one, in quotes.")
    if any("=" not in each for each in values or ()):
        raise RecallwrightError("--var takes NAME=VALUE, such as --var workspace=hr.")
    config, vars = load_config(config_file, profile, base_url), dict(each.split("=", 1) for each in values or ())
    wants_answer = config.settings.capture.answer is not None
    question = Question(text, tuple(history or ()), persona, wants_answer=wants_answer, vars=vars)
    with open_asker(config, headed) as asker:
        typer.echo(list_hits(config.secrets.redact(asker.ask(question))))


def login(
    persona: Persona = None, config_file: ConfigFile = DEFAULT_CONFIG, profile: Profile = None, base_url: BaseUrl = None
) -> None:
    """Sign in by hand, as with SSO or MFA, and save the session for runs."""
    from recallwright.app.login import sign_in_by_hand
    from recallwright.config.loading import load_config
    from recallwright.files.reading import display_path

    file = sign_in_by_hand(load_config(config_file, profile, base_url), persona, typer.echo)
    typer.echo(f"Saved {display_path(file)}. It holds a live session: git ignores it, and it should never be shared.")


def record(config_file: ConfigFile = DEFAULT_CONFIG, profile: Profile = None, base_url: BaseUrl = None) -> None:
    """Record the embedding probes. Do it again after a deliberate change of model."""
    from recallwright.askers.base import AskOptions
    from recallwright.config.loading import load_config
    from recallwright.contract.probe_file import write_probes
    from recallwright.contract.probes import Prober
    from recallwright.core.wording import pluralize
    from recallwright.engine.session import open_asker
    from recallwright.files.reading import display_path
    from recallwright.goldsets.file import load_queries

    config = load_config(config_file, profile, base_url)
    queries = load_queries(config.settings.goldsets)
    with open_asker(config, options=AskOptions(no_cache=True)) as asker:
        prober = Prober(config, asker.identities, asker.ask)
        probes = prober.record(queries)
    write_probes(prober.file, probes)
    what = pluralize(len(probes.vectors), "vector") if probes.vectors else pluralize(len(probes.scores), "score")
    typer.echo(f"Recorded {what} in {display_path(prober.file)}. Commit it; every run now compares the app with it.")


def browser(
    headless: Annotated[bool, typer.Option("--headless", help="Do without a window, as in CI. It is quicker.")] = False,
) -> None:
    """Find a Chromium, and install one if there is none."""
    from recallwright.app.chromium_install import ensure_chromium

    typer.echo(f"Browser: {ensure_chromium(typer.echo, headless)}")
