"""Changes several files as one, such as a gold set and its baseline, also if the process is killed between them."""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from hashlib import sha256
from os.path import relpath
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import display_path, read_bytes, read_json
from recallwright.files.writing import replacing, write_text

_JOURNAL = ".recall-unfinished.json"
_LIMIT_MB = 4_096


def write_together(writers: Mapping[Path, Callable[[Path], None]]) -> None:
    """Has each writer write its file in full before any takes its place. The caller holds the files' locks.

    Until the last one has, a journal beside the first keeps what they held, for `undo_unfinished`.
    """
    if not writers:
        return
    journal, notes = next(iter(writers)).with_name(_JOURNAL), {}
    try:
        with ExitStack() as writes:
            for path, write in writers.items():
                write(scratch := writes.enter_context(replacing(path)))
                old = read_bytes(path, _LIMIT_MB).decode("latin-1")
                notes[relpath(path, journal.parent)] = {"old": old, "new": sha256(scratch.read_bytes()).hexdigest()}
            write_text(journal, json.dumps(notes))
    except BaseException:
        undo_unfinished(writers)
        raise
    journal.unlink()


def undo_unfinished(paths: Collection[Path]) -> None:
    """Puts back those of the files that a killed command had changed. Call it under their locks, before reading."""
    for journal in filter(Path.exists, {path.with_name(_JOURNAL) for path in paths}):
        notes = {(journal.parent / name).resolve(): note for name, note in read_json(journal, _LIMIT_MB).items()}
        if not notes.keys() & {path.resolve() for path in paths}:
            continue
        now = {path.resolve(): read_bytes(path, _LIMIT_MB) for path in paths if path.resolve() in notes}
        changed = [path for path, note in notes.items() if now.get(path) != note["old"].encode("latin-1")]
        for path in changed:
            if path not in now or sha256(now[path]).hexdigest() != notes[path]["new"]:
                raise RecallwrightError(
                    f"an earlier command was stopped half-way, and {display_path(path)} cannot be put back: it was "
                    f"edited since, or is not among this command's files. Make {', '.join(map(display_path, notes))} "
                    f"agree, for example with `git restore`, and delete {display_path(journal)}."
                )
        for path in changed:
            with replacing(path) as scratch:
                scratch.write_bytes(notes[path]["old"].encode("latin-1"))
        journal.unlink()
