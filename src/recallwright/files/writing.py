"""Writes that leave either the old file or the new one, whenever the process dies."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import display_path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` if the block succeeds."""
    target = path.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise RecallwrightError(
            f"{display_path(path)} cannot be written: {error.strerror}. Check the path and the disk."
        ) from None


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    write_pieces(path, [text], mode)


def ignore_in_git(folder: Path, *names: str) -> None:
    """Has git ignore these entries of the folder, whatever the repository's own rules. Other files are the user's."""
    rules = folder / ".gitignore"
    old = rules.read_bytes() if rules.is_file() else b"/.gitignore\n"
    if new := [line for name in names if (line := f"/{name}".encode()) not in old.splitlines()]:
        with replacing(rules) as scratch:
            scratch.write_bytes(b"\n".join([old.removesuffix(b"\n"), *new, b""]))


def write_pieces(path: Path, pieces: Iterable[str], mode: int = 0o666) -> None:
    """Writes as it goes, so that a large file is never in memory."""
    with replacing(path) as scratch:
        scratch.touch(mode)
        with scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(pieces)
