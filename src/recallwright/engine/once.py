"""Does a piece of work once per run."""

from collections.abc import Callable
from typing import Any

from recallwright.core.errors import RecallwrightError


class OncePerRun:
    def __init__(self) -> None:
        self._attempts: dict[str, Any] = {}

    def __call__(self, name: str, compute: Callable[[], Any]) -> Any:
        if name not in self._attempts:
            self._attempts[name] = self._attempt(name, compute)
        if "error" in (attempt := self._attempts[name]):
            raise RecallwrightError(attempt["error"])
        return attempt["value"]

    def _attempt(self, name: str, compute: Callable[[], Any]) -> Any:
        """Gives the value or the failure, so that a wrong password is tried once and not by every query."""
        try:
            return {"value": compute()}
        except RecallwrightError as error:
            return {"error": str(error)}
