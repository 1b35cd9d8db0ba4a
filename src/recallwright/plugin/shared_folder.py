"""Does a piece of work once for all of xdist's workers, through a private folder that they all see."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from recallwright.engine.once import OncePerRun
from recallwright.files.writing import write_text


class SharedFolder(OncePerRun):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        # It will hold session cookies.
        path.mkdir(mode=0o700, exist_ok=True)

    def is_done(self, name: str) -> bool:
        return self._file(name).exists()

    def do_if_free(self, name: str, compute: Callable[[], Any]) -> None:
        """Does the work, unless another process has done it or is doing it."""
        with suppress(Timeout):
            self._do(name, compute, waits=False)

    def _attempt(self, name: str, compute: Callable[[], Any]) -> Any:
        self._do(name, compute, waits=True)
        return json.loads(self._file(name).read_bytes())

    def _do(self, name: str, compute: Callable[[], Any], waits: bool) -> None:
        with FileLock(self._file(name).with_suffix(".lock"), blocking=waits):
            if not self.is_done(name):
                write_text(self._file(name), json.dumps(super()._attempt(name, compute)))

    def _file(self, name: str) -> Path:
        return self._path / sha256(name.encode()).hexdigest()[:16]
