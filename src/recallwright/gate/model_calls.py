"""What a run's model calls came to, as the gateway counted them."""

from collections.abc import Iterable
from typing import Self

from recallwright.core.models import Record
from recallwright.core.wording import pluralize


class ModelCalls(Record):
    sent_calls: int = 0
    sent_tokens: int = 0
    saved_calls: int = 0
    """These were answered by the cache or the stub."""
    saved_tokens: int = 0
    uncounted_calls: int = 0
    """The replies to these gave no count of tokens."""
    askings: int = 0
    """How many questions were asked. The figures below are theirs, sent or saved, without the app's start."""
    asking_calls: int = 0
    asking_tokens: int = 0
    asking_input_tokens: int = 0
    asking_cached_tokens: int = 0
    """These came from the provider's own prompt cache."""
    asking_uncounted_calls: int = 0

    @classmethod
    def total(cls, parts: Iterable[Self | None]) -> Self | None:
        given = [each for each in parts if each]
        return cls(**{name: sum(getattr(each, name) for each in given) for name in cls.model_fields}) if given else None

    def costs(self) -> dict[str, float]:
        """Gives what was measured of a question's mean cost, by the names of `gate.budget`."""
        # An app that passes the gateway by has not been shown to cost nothing.
        if not (self.askings and self.asking_calls):
            return {}
        costs = {"calls": self.asking_calls / self.askings}
        if not self.asking_uncounted_calls:
            costs["tokens"] = self.asking_tokens / self.askings
            if self.asking_input_tokens:
                costs["cachedShare"] = self.asking_cached_tokens / self.asking_input_tokens
        return costs

    def __str__(self) -> str:
        sent = f"{pluralize(self.sent_calls, 'model call')} and {pluralize(self.sent_tokens, 'token')} sent upstream"
        saved = f"{pluralize(self.saved_calls, 'call')} and {pluralize(self.saved_tokens, 'token')} saved"
        uncounted = f"; {pluralize(self.uncounted_calls, 'call')} gave no count of tokens" * bool(self.uncounted_calls)
        return f"{sent}; {saved}{uncounted}"
