"""The `recallwright` command."""

import sys
import traceback
from importlib.metadata import version
from typing import Annotated

import typer

from recallwright.cli import ann, audit, demo, history, init, results, run, setup
from recallwright.cli.gold import check as gold
from recallwright.cli.gold import exchange as gold_exchange
from recallwright.cli.gold import generate, label, rename, sync
from recallwright.cli.gold import suggest as gold_suggest
from recallwright.cli.verdict import JudgingCommand
from recallwright.core.errors import RecallwrightError
from recallwright.core.extras import needing_extra
from recallwright.core.secrets import collecting_secrets
from recallwright.reports.escaping import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, help=summary)
    app.add_typer(group, name=name)
    return group


app.command("init")(init.init)
app.command("run", cls=JudgingCommand)(run.run)
app.command("ask")(setup.ask)
app.command("login")(setup.login)
app.command("compare", cls=JudgingCommand)(results.compare)
app.command("merge", cls=JudgingCommand)(results.merge)
app.command("audit", cls=JudgingCommand)(audit.audit)
app.command("demo")(demo.demo)
app.command("browser")(setup.browser)
_group("baseline", "Accept a run as the baseline for later runs.").command("update")(results.update)
_group("contract", "Record the embedding probes that the contract checks.").command("record")(setup.record)
gold_app = _group("gold", "Build and maintain gold sets: the questions and what each must retrieve.")
gold_app.command("generate")(generate.generate)
gold_app.command("sync")(sync.sync)
gold_app.command("label")(label.label)
gold_app.command("import")(gold_exchange.import_)
gold_app.command("export")(gold_exchange.export)
gold_app.command("check")(gold.check)
gold_app.command("freeze")(gold.freeze)
gold_app.command("rename")(rename.rename)
gold_app.command("suggest")(gold_suggest.suggest)
history_app = _group("history", "Follow recall over time.")
history_app.command("add")(history.add)
history_app.command("show")(history.show)
app.add_typer(ann.app, name="ann")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("recallwright"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Fails the build when a RAG app stops retrieving the right documents.

    Exit status: 0 pass, 1 judged and failed, 2 could not judge.
    """


def main() -> None:
    with collecting_secrets() as secrets:
        try:
            with needing_extra():
                app()
        except Exception as error:
            text = str(error) if isinstance(error, RecallwrightError) else traceback.format_exc()
            typer.echo(printable(secrets.mask(text)), err=True)
            # Python's own status for a crash is 1, which here means "judged and failed".
            sys.exit(2)
