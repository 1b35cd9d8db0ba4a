"""Ties each prompt that passes the gateway to its question, and says when a question's last prompt has come.

Nothing here waits or reads a clock. Times are seconds on any steady clock.
"""

import secrets
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from recallwright.askers.prompts.letters import letters_of, prompt_text
from recallwright.askers.prompts.passages import Passage, Passages, Prompt
from recallwright.capture.completion import LooseEnd, Reopened
from recallwright.capture.indirect import Progress, Store
from recallwright.config.settings import Settings
from recallwright.core.errors import CaptureError, FatalCaptureError, NoReplyError, TransientError
from recallwright.core.question import Question

# Seconds.
_WATCH = 0.25
_TO_SEARCH = 2.0
_TO_GO_ON = 0.5
_STILL_BUSY = 6.0
_TURNS_REMEMBERED = 256
_DISTINCT = 12
"""Fewer letters than this may stand in any prompt by chance."""


@dataclass
class SeenPrompt:
    arrived: float
    passages: list[Passage]
    said: list[bytes] = field(default_factory=list)
    """These are the letters of what the model wrote in reply."""
    is_answered: bool = False


@dataclass(frozen=True)
class Found:
    lists: list[list[Passage]]
    """Holds the passages of each of the turn's prompts."""
    latency_ms: float


@dataclass(eq=False)
class _Ticket:
    trace: str
    text: bytes
    history: list[bytes]
    watch_id: str | None
    opened: float
    heard: float
    is_alone: bool
    prompts: list[SeenPrompt] = field(default_factory=list)
    has_unmarked: bool = False
    """Says whether one of its prompts came without its trace id."""
    is_in_doubt: bool = False
    waits_for: LooseEnd | None = None
    judged: list[Passage] | None = None

    @property
    def texts(self) -> list[bytes]:
        return [self.text, *self.history]


class PromptStore(Store):
    def __init__(self, settings: Settings, passages: Passages) -> None:
        super().__init__(settings)
        self._passages = passages
        self._tickets: dict[str, _Ticket] = {}
        self._ended: deque[_Ticket] = deque(maxlen=_TURNS_REMEMBERED)
        self._has_prompts = self._has_judged = self._has_unmarked = self._has_untied = False
        self._to_ask_alone: set[bytes] = set()
        self._without_prompt = 0

    def open(self, question: Question, now: float) -> str | None:
        """Gives a new trace id, or None while the question's prompts could be taken for those of another in flight.

        The first question is asked alone, to see what ties the app's prompts to it.
        """
        text, *history = (letters_of(prompt_text([each])) for each in (question.text, *question.history))
        is_by_text = self._has_unmarked
        is_alone = not self._has_judged or self._has_untied or text in self._to_ask_alone
        ticket = _Ticket(secrets.token_hex(16), text, history, question.watch_id, now, now, is_alone)
        ticket.is_alone |= is_by_text and min(map(len, ticket.texts)) < _DISTINCT
        # A lane stands still while its process runs another test, which may be waiting for this very answer.
        for other in (each for each in self._tickets.values() if now - each.opened < self._timeout + _STILL_BUSY):
            if ticket.is_alone or other.is_alone or (is_by_text and _overlap(ticket.texts, other.texts)):
                return None
        self._tickets[ticket.trace] = ticket
        return ticket.trace

    def close(self, trace: str) -> None:
        self._ended.appendleft(self._tickets.pop(trace))

    def add(self, messages: Sequence[str], trace: str | None, now: float) -> SeenPrompt | None:
        """Takes in a prompt, and gives what its reply is to be noted on, if it belongs to a question."""
        self._has_prompts = True
        recent = [each for each in self._ended if now - each.heard < _STILL_BUSY]
        marked = next((each for each in (*self._tickets.values(), *self._ended) if each.trace == trace), None)
        if not (marked or self._tickets or recent):
            return None
        prompt = Prompt(messages)
        ticket = marked or self._tied_by_text(prompt, recent)
        if ticket is None:
            return None
        seen = SeenPrompt(now, self._passages_in(prompt, ticket))
        ticket.has_unmarked |= marked is None
        if ticket.waits_for:
            self._timing.note_followed([ticket.waits_for.name])
        if ticket.judged is not None and seen.passages != ticket.judged:
            self._timing.note_late(Reopened(ticket.watch_id, "a prompt", now - ticket.heard), self._timeout)
            ticket.judged = None
        ticket.prompts.append(seen)
        ticket.heard = now
        return seen

    def answered(self, seen: SeenPrompt, said: Iterable[str], now: float) -> None:
        seen.said = [letters for each in said if len(letters := letters_of(prompt_text([each]))) >= _DISTINCT]
        seen.is_answered = True
        for ticket in self._tickets.values():
            if any(each is seen for each in ticket.prompts):
                ticket.heard = now

    def poll(self, trace: str, progress: Progress, now: float) -> Found | None:
        """Gives the passages once the turn is complete. Raises as soon as it never can be."""
        ticket, timing = self._tickets[trace], self._timing
        if ticket.is_in_doubt:
            self._to_ask_alone.add(ticket.text)
            raise TransientError(
                "a prompt could not be told from another question's. Set lanes to 1, and keep other users off the app.",
                "a prompt that fitted two questions",
            )
        # The model's reply may call a tool, or be what the app searches for next.
        if not (ticket.prompts and all(each.is_answered for each in ticket.prompts)):
            if progress.elapsed < self._timeout:
                return None
            raise self._overdue(ticket)
        last, quiet_since = ticket.prompts[-1], max(ticket.heard, now - progress.idle)
        ticket.waits_for = end = _what_may_follow(ticket)
        if now < timing.complete_at(quiet_since, [end], self._settings.capture.settle):
            return None
        timing.note_complete(quiet_since, [end], _WATCH)
        ticket.judged, ticket.heard, ticket.waits_for = last.passages, quiet_since, None
        self._has_judged = True
        self._has_unmarked |= ticket.has_unmarked
        latency = max(0, last.arrived - (now - progress.elapsed))
        return Found([each.passages for each in ticket.prompts], round(latency * 1000, 1))

    def _tied_by_text(self, prompt: Prompt, recent: list[_Ticket]) -> _Ticket | None:
        """Finds the one question that the prompt holds. Where it fits several, they are all asked again, alone."""
        in_flight = list(self._tickets.values())
        fitting = self._held_by(prompt, [*in_flight, *recent])
        candidates = [each for each in fitting if each in in_flight]
        if not candidates and (ended := next((each for each in fitting if len(each.text) >= _DISTINCT), None)):
            return ended
        if not candidates:
            self._has_untied = True
            if not in_flight:
                return recent[0]
            if len(in_flight) == 1 and in_flight[0].is_alone:
                return in_flight[0]
        if len(candidates) == 1:
            return candidates[0]
        self._has_unmarked = True
        for each in candidates or in_flight:
            each.is_in_doubt = True
        return None

    def _held_by(self, prompt: Prompt, tickets: list[_Ticket]) -> list[_Ticket]:
        """Looks outside the passages, since one from a list of frequent questions may hold another question."""
        if not (fitting := [each for each in tickets if _holds(prompt.letters, each)]):
            return []
        _, outside = self._passages.find(prompt, (text for each in fitting for text in each.texts))
        return [each for each in fitting if _holds(outside, each)]

    def _passages_in(self, prompt: Prompt, ticket: _Ticket) -> list[Passage]:
        """Gives the prompt's passages or, where it has only what the model wrote from others, those.

        An agent's tool may hand it such a summary. What the model wrote is never a passage itself.
        """
        before = (each for text in ticket.history for each in self._last_prompts_for(text))
        said = [text for each in (*ticket.prompts, *before) for text in each.said]
        passages, _ = self._passages.find(prompt, [*ticket.texts, *said])
        drawn_on = (each for each in ticket.prompts if any(text in prompt.letters for text in each.said))
        return passages or _once([each.passages for each in drawn_on])

    def _last_prompts_for(self, text: bytes) -> list[SeenPrompt]:
        return next((each.prompts for each in self._ended if each.text == text), [])

    def _overdue(self, ticket: _Ticket) -> CaptureError:
        assert self._settings.models
        within, url = f"within {self._timeout:g} s", self._settings.models.base_url
        if ticket.prompts:
            return NoReplyError(f"the model did not finish its reply {within}. Raise timeout, or set models.stub.")
        self._without_prompt += 1
        # The first question may have found nothing, in an app that then spares the model.
        if not self._has_prompts and self._without_prompt > 1:
            return FatalCaptureError(
                f"no prompt reached the gateway {within}. Start the app with OPENAI_BASE_URL={url}, or let webServer "
                "start it. Check that the app has no base URL of its own, and that chat.block lets it answer."
            )
        return NoReplyError(
            f"the app sent its model no prompt for this question {within}, so its hits are unknown. "
            f"It may have found nothing, answered from a cache of its own, or not called {url}."
        )


def _what_may_follow(ticket: _Ticket) -> LooseEnd:
    number = len(ticket.prompts)
    if ticket.prompts[-1].passages:
        return LooseEnd(f"a prompt after prompt {number}", _TO_GO_ON)
    return LooseEnd(f"a search after prompt {number}", _TO_SEARCH, least=_WATCH)


def _holds(letters: bytes, ticket: _Ticket) -> bool:
    return any(text and text in letters for text in ticket.texts)


def _overlap(texts: list[bytes], others: list[bytes]) -> bool:
    return any(one in other or other in one for one in texts for other in others)


def _once(lists: list[list[Passage]]) -> list[Passage]:
    """Joins the lists, without what an earlier one had."""
    joined: list[Passage] = []
    for passages in lists:
        joined += [each for each in passages if each not in joined]
    return joined
