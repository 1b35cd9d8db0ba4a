"""How a run differs from the config's plain one, whether the command or pytest was told so."""

import re
from dataclasses import dataclass
from pathlib import Path

from recallwright.askers.base import AskOptions
from recallwright.config.settings import MAX_LANES
from recallwright.core.errors import RecallwrightError
from recallwright.core.models import Signature

_MAX_REPEAT = 100


@dataclass(frozen=True)
class Options(AskOptions):
    out: Path = Path("recall-results")
    gold: tuple[Path, ...] = ()
    """Gold sets to run in place of the config's."""
    queries: tuple[str, ...] = ()
    repeat: int | None = None
    shard: tuple[int, int] | None = None
    override: Signature | None = None
    against: Path | None = None
    """The baseline by which a weakened gate is recognised."""

    def __post_init__(self) -> None:
        for flag, value, most in (("lanes", self.lanes, MAX_LANES), ("repeat", self.repeat, _MAX_REPEAT)):
            if value is not None and not 1 <= value <= most:
                raise RecallwrightError(f"--{flag} must be from 1 to {most}.")
        if self.shard and (self.smoke or self.queries):
            raise RecallwrightError("--shard divides the whole gold set. Leave out --smoke and --query.")


def shard_from(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise RecallwrightError(f"--shard {text} must be I/N, with I from 1 to N. For example: --shard 2/4.")
    return int(match[1]), int(match[2])
