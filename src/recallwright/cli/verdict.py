"""How every command that judges ends."""

import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import typer
from typer.core import TyperCommand

from recallwright.core.errors import RecallwrightError

if TYPE_CHECKING:
    from recallwright.gate.run import Run


class JudgingCommand(TyperCommand):
    """A command that writes reports. Where its command line is wrong, an earlier report must not pass for its own."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [word for arg in args for word in (arg.split("=", 1) if arg.startswith("--out=") else [arg])]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", 0) and not ctx.resilient_parsing:
                self._clear_out(words)
            raise

    def _clear_out(self, words: list[str]) -> None:
        from recallwright.runs.file import run_file
        from recallwright.runs.publish import clear

        named = [at + 1 for at, word in enumerate(words[:-1]) if word == "--out"]
        out = words[named[-1]] if named else next((each.default for each in self.params if each.name == "out"), None)
        # A run that the command was to read is not a result of the command.
        inputs = [run_file(Path(word)).resolve() for at, word in enumerate(words) if at not in named]
        if isinstance(out, str | Path) and run_file(Path(out)).resolve() not in inputs:
            with suppress(RecallwrightError):
                clear(Path(out))


def judge_into(out: Path, judge: "Callable[[], Run]", kind: Literal["recall", "ann", "audit"] = "recall") -> NoReturn:
    """Judges and publishes. Whatever happens, `out` holds this command's result and never an earlier one."""
    from recallwright.core.secrets import collecting_secrets
    from recallwright.gate.run import RunInfo, error_run
    from recallwright.runs.publish import clear, publish
    from recallwright.runs.redaction import redact_run

    clear(out)
    with collecting_secrets() as secrets:
        try:
            run = judge()
        except RecallwrightError as error:
            run = error_run(RunInfo(kind=kind), str(error))
    run = redact_run(run, secrets)
    publish(run, out)
    exit_with(run, out)


def exit_with(run: "Run", out: Path, interrupted: bool = False) -> NoReturn:
    from recallwright.gate.run import EXIT_STATUS
    from recallwright.reports.terminal import render

    typer.echo(render(run, shutil.get_terminal_size((120, 24)).columns, sys.stdout.isatty(), out), nl=False)
    raise typer.Exit(130 if interrupted else EXIT_STATUS[run.verdict])
