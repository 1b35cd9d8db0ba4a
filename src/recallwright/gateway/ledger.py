"""Counts a run's model calls, and says which of them the cache may answer."""

from collections import Counter
from collections.abc import Iterator

from recallwright.core.wording import pluralize
from recallwright.gate.findings import Check, Finding
from recallwright.gate.model_calls import ModelCalls
from recallwright.gateway.call import Call
from recallwright.gateway.reply import Tokens

_NO_KEY = (401, 402, 403)
_PASSING = (408, 429)


class Ledger:
    def __init__(self, upstream: str, renews: bool) -> None:
        """`upstream` is the name to show. If it `renews`, every call goes upstream and replaces what was kept."""
        self.renews, self._upstream = renews, upstream
        self._bypasses = False
        self._asked_again: set[str] = set()
        self._seen: set[bytes] = set()
        self._counts: Counter[str] = Counter()
        self._asking: Counter[str] = Counter()
        self._unanswered: dict[bytes, tuple[bool, str]] = {}
        """Holds each request that never got a reply, with whether it could go upstream at all, and what happened."""

    def begin_probes(self) -> None:
        self._bypasses = True

    def begin_questions(self, are_repeated: bool) -> None:
        """Marks the end of the app's start and of the probes. The point of repeating is to see the model vary."""
        self._bypasses, self._asking = are_repeated, Counter()

    def count_question(self) -> None:
        self._asking["askings"] += 1

    def note_asked_again(self, text: str) -> None:
        self._asked_again.add(" ".join(text.split()))

    def may_replay(self, call: Call, digest: bytes) -> bool:
        """Keeps the cache from a question that is asked again, since a rate needs a new draw each time.

        Its calls are those that hold it, and any prompt that this run has already made.
        """
        is_new = digest not in self._seen
        self._seen.add(digest)
        if self.renews or self._bypasses:
            return False
        if not self._asked_again:
            return True
        text = " ".join(" ".join(call.texts).split())
        return (is_new or not call.is_prompt) and not any(each in text for each in self._asked_again)

    def count(self, is_sent: bool, tokens: Tokens | None, spared: int = 0) -> None:
        """Counts one call. `spared` are further tokens, of the part of a batch that was not sent."""
        way, known = "sent" if is_sent else "saved", tokens or Tokens()
        self._counts.update({f"{way}_calls": 1, f"{way}_tokens": known.total, "uncounted_calls": int(tokens is None)})
        self._counts["saved_tokens"] += spared
        self._asking.update(
            asking_calls=1,
            asking_tokens=known.total + spared,
            asking_input_tokens=known.read + spared,
            asking_cached_tokens=known.cached,
            asking_uncounted_calls=int(tokens is None),
        )

    def note_answered(self, digest: bytes) -> None:
        self._unanswered.pop(digest, None)

    def note_unreachable(self, digest: bytes, cause: str) -> None:
        self._unanswered[digest] = False, f"{self._upstream} cannot be reached ({cause}). Check models.upstream"

    def note_failed(self, digest: bytes, status: int) -> None:
        """Records a reply that is not whole. Where the request itself was wrong, that is the app's own fault."""
        self._counts["sent_calls"] += 1
        if status in _NO_KEY:
            fix = "Give the app a key. Without one, as in a fork's pull request, only calls in the cache get a reply"
            self._unanswered[digest] = False, f"{self._upstream} answered HTTP {status}. {fix}"
        elif status == 200 or status in _PASSING or status >= 500:
            what = "broke off its reply" if status == 200 else f"answered HTTP {status}"
            self._unanswered[digest] = True, f"{self._upstream} {what}. Run again"

    def calls(self) -> ModelCalls:
        return ModelCalls(**self._counts, **self._asking)

    def findings(self) -> Iterator[Finding]:
        """Reports the calls that got no reply. The app may have gone on without, so its hits prove less."""
        for (was_reached, cause), number in Counter(self._unanswered.values()).items():
            message = f"{pluralize(number, 'model call')} got no reply: {cause}."
            yield Finding(level="warn" if was_reached else "error", check=Check.GATEWAY, message=message)
