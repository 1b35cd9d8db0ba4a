"""Says how to run a gold set, which the config may not list."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from recallwright.files.reading import display_path


def run_command(gold: Path, listed: Sequence[Path]) -> str:
    is_listed = gold.resolve() in [each.resolve() for each in listed]
    return "recallwright run" + ("" if is_listed else f" --gold {shlex.quote(display_path(gold))}")


def baseline_commands(run: str, is_noisy: bool) -> list[str]:
    """Gives the commands that take new queries into the baseline. Under `gate.noisy`, it needs their rates."""
    return [
        f"{run} --repeat 10" if is_noisy else run,
        "recallwright baseline update",
    ]
