"""Holds the spans that arrive while questions are in flight, and gives each question its own.

Nothing here waits or reads a clock. Times are seconds on any steady clock.
"""

import secrets
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TypeVar

from recallwright.askers.traces.loose_ends import MOMENT, NEXT_BATCH, Trace
from recallwright.capture.completion import Reopened
from recallwright.capture.indirect import Progress, Store
from recallwright.capture.spans.searches import Found, read_spans, the_one_trace
from recallwright.capture.spans.span import Span
from recallwright.capture.spans.tree import Tree, texts_given
from recallwright.config.settings import Settings
from recallwright.core.errors import CaptureError, FatalCaptureError, NoHitsError, NoReplyError
from recallwright.core.wording import join_first

MAX_SPANS = 100_000
MAX_TRACE_SPANS = 5_000
_IDS_REMEMBERED = 100_000
_NAMES_REMEMBERED = 100
_PASS_IT_ON = "Instrument the app's web framework too, so that it follows the traceparent header."
_FOR_HAYSTACK = "Haystack's own spans are not read as searches. Add openinference-instrumentation-haystack to the app"
T = TypeVar("T")


@dataclass
class _Ticket:
    trace: str
    text: str
    watch_id: str | None
    opened: float
    heard: float
    spans: dict[str, dict[str, Span]] = field(default_factory=dict)
    """These are the traces that may be this question's, with the spans that arrived since it was asked."""
    is_in_order: bool = True
    refusal: str | None = None
    services: set[str] = field(default_factory=set)
    """These had sent spans when it was judged."""


class SpanStore(Store):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._capture = settings.capture
        self._tickets: dict[str, _Ticket] = {}
        self._arrived: OrderedDict[str, dict[str, tuple[float, Span]]] = OrderedDict()
        self._size = 0
        self._names: set[str] = set()
        self._services: set[str] = set()
        self._used: OrderedDict[str, None] = OrderedDict()
        """These are the ids of the spans that were judged, and the trace ids of questions that have ended."""
        self._judged: OrderedDict[str, _Ticket] = OrderedDict()
        """Finds a judged question by its trace's id, by a parent of its spans, or by its text."""
        self._above_lists: OrderedDict[str, None] = OrderedDict()
        """These are the parents of lists whose question is not known yet."""
        self._follows_header = self._has_searched = self._saw_a_search = False

    def open(self, text: str, watch_id: str | None, now: float) -> str | None:
        """Gives a new trace id for the question with this digest, or None while an equal one is in flight."""
        # A lane stands still while its process runs another test, which may be waiting for this very answer.
        in_flight = (each for each in self._tickets.values() if now - each.opened < self._timeout + NEXT_BATCH)
        if not self._follows_header and any(each.text == text for each in in_flight):
            return None
        trace = secrets.token_hex(16)
        self._tickets[trace] = _Ticket(trace, text, watch_id, now, now)
        return trace

    def close(self, trace: str) -> None:
        """Ends a question. What still comes under its trace id is never given to an equal question."""
        self._tickets.pop(trace).spans.clear()
        _remember(self._used, [trace], None)
        self._size -= len(self._arrived.pop(trace, ()))

    def refuse(self, reason: str) -> None:
        """Records that spans were turned away. They may have been those of any question in flight."""
        for ticket in self._tickets.values():
            ticket.refusal = reason

    def add(self, spans: Sequence[Span], now: float) -> None:
        # An exporter that retries sends a span twice.
        spans = [span for span in spans if span.id not in self._used]
        self._names.update(span.name for span in spans[: max(0, _NAMES_REMEMBERED - len(self._names))])
        self._saw_a_search |= any(span.is_search or span.ranking for span in spans)
        self._note_late(Tree(spans), now)
        self._forget_before(min((ticket.opened for ticket in self._tickets.values()), default=inf))
        for span in spans if self._tickets else ():
            self._keep(span, now)
        traces = {span.trace for span in spans}
        for ticket in self._tickets.values():
            for trace in ticket.spans.keys() & traces:
                self._refresh(ticket, trace, now)

    def poll(self, name: str, progress: Progress, now: float) -> Found | None:
        """Gives what the question's spans say once they are complete. Raises as soon as they never can be."""
        ticket, timing, settle = self._tickets[name], self._timing, self._capture.settle
        if ticket.refusal:
            raise CaptureError(
                f"the receiver turned spans away, so hits may be missing: {ticket.refusal}. "
                "Send it whole OTLP in smaller batches, and only this run's traces."
            )
        trace, quiet_since = self._trace_of(ticket, progress), max(ticket.heard, now - progress.idle)
        ends = [*trace.loose_ends(self._services, timing, ticket.watch_id is not None)] if settle is None else []
        is_open, wait = trace.is_open(timing), timing.complete_at(quiet_since, ends, settle) - quiet_since
        if is_open or now - quiet_since < wait:
            if progress.elapsed < self._timeout + (0 if is_open else wait):
                return None
            raise self._overdue(trace)
        self._check_is_alone(trace)
        timing.note_complete(quiet_since, ends, MOMENT)
        ticket.heard = quiet_since
        self._note_judged(ticket, trace)
        if not trace.has_searched and not self._capture.empty_when_absent:
            raise _no_search({span.name for span in trace.spans})
        return read_spans(trace.spans)

    def _note_judged(self, ticket: _Ticket, trace: Trace) -> None:
        ticket.services = trace.services
        self._services.update(span.service for span in trace.spans if span.ranking or span.tokens)
        self._timing.note_followed(trace.followed())
        self._has_searched |= trace.has_searched
        self._follows_header |= trace.is_marked and trace.has_searched
        _remember(self._used, (span.id for span in trace.spans), None)
        # A trace with no root may be a socket's, which goes on with other questions.
        whole = [trace.spans[0].trace] if trace.is_marked or not trace.unrooted else []
        parents = [] if whole else [*(span.id for span in trace.spans), *(top.parent for top in trace.unrooted)]
        _remember(self._judged, [*whole, *parents, *([] if trace.is_marked else [ticket.text])], ticket)

    def _note_late(self, tree: Tree, now: float) -> None:
        asked = {each.text for each in self._tickets.values()}
        for branch in tree.branches().values():
            top, lists = tree.top_of(branch[0]), [span for span in branch if span.ranking]
            ticket = self._judged.get(top.trace) if lists else None
            if not (lists or any(span.id in self._above_lists for span in branch)) or top.trace in self._tickets:
                continue
            if ticket is None and not (given := texts_given(branch)) & asked:
                # Someone else may ask the same later on.
                recent = (each for each in map(self._judged.get, given) if each and now - each.heard < NEXT_BATCH)
                ticket = self._judged.get(top.parent) or next(recent, None)
                _remember(self._above_lists, [top.parent], None)
            if ticket:
                span = (lists or branch)[0]
                self._services.add(span.service)
                late = Reopened(ticket.watch_id, f"the span {span.name}", now - ticket.heard)
                self._timing.note_late(late, self._timeout, was_announced=span.service not in ticket.services)

    def _keep(self, span: Span, now: float) -> None:
        trace = self._arrived.setdefault(span.trace, {})
        if len(trace) >= MAX_TRACE_SPANS or self._size >= MAX_SPANS:
            self.refuse(f"the limit is {MAX_SPANS:,} spans in flight, and {MAX_TRACE_SPANS:,} in one trace")
        elif span.id not in trace:
            trace[span.id] = now, span
            self._size += 1
        is_foreign = span.trace not in self._tickets and span.trace not in self._used
        for ticket in self._tickets.values():
            if span.trace == ticket.trace or (is_foreign and ticket.text in span.texts):
                ticket.spans.setdefault(span.trace, {})

    def _refresh(self, ticket: _Ticket, trace: str, now: float) -> None:
        known = ticket.spans[trace]
        for arrived, span in self._arrived.get(trace, {}).values():
            if arrived >= ticket.opened and span.id not in known and span.id not in self._used:
                ticket.is_in_order &= span.parent not in known or known[span.parent].service != span.service
                known[span.id], ticket.heard = span, now

    def _trace_of(self, ticket: _Ticket, progress: Progress) -> Trace:
        """Prefers the trace whose id was sent. In an app that follows the header, no other trace ever counts."""
        own = list(ticket.spans.get(ticket.trace, {}).values())
        is_marked = self._follows_header or any(span.is_search for span in own)
        # An app may trace its requests under our id, and its searches under ids of their own.
        spans = own if is_marked else self._by_text(ticket) or ([] if self._has_searched else own)
        return Trace(spans, progress.requests, spans is own, ticket.is_in_order)

    def _by_text(self, ticket: _Ticket) -> list[Span]:
        questions = {each.text for each in self._tickets.values()}
        candidates = [
            Tree(span for span in spans.values() if span.id not in self._used).spans_asked(ticket.text, questions)
            for trace, spans in ticket.spans.items()
            if trace != ticket.trace
        ]
        return the_one_trace(candidates, _PASS_IT_ON) or next(filter(None, candidates), [])

    def _check_is_alone(self, trace: Trace) -> None:
        """Refuses the first trace of an app whose worker, started by one question, goes on with the others."""
        questions = {each.text for each in self._tickets.values()}
        searched = {text for span in trace.spans if span.is_search for text in span.texts & questions}
        if trace.is_marked and not self._follows_header and len(searched) > 1:
            raise FatalCaptureError(
                "one question's trace holds the searches for others. Give each request its own trace context."
            )

    def _forget_before(self, moment: float) -> None:
        while self._arrived:
            trace, spans = next(iter(self._arrived.items()))
            kept = {name: each for name, each in spans.items() if each[0] >= moment}
            if kept and len(kept) == len(spans):
                break
            self._size -= len(self._arrived.pop(trace)) - len(kept)
            if kept:
                self._arrived[trace] = kept

    def _overdue(self, trace: Trace) -> CaptureError:
        assert self._capture.traces
        within, address = f"within {self._timeout:g} s", self._capture.traces.listen[0]
        if not self._names:
            return FatalCaptureError(
                f"no span reached {address} {within}. Start the app with OpenTelemetry instrumentation, "
                f"OTEL_EXPORTER_OTLP_ENDPOINT=http://{address} and OTEL_BSP_SCHEDULE_DELAY=20, "
                "or let webServer start it."
            )
        if trace.has_searched:
            return NoReplyError(
                f"the question's trace did not end {within}. Look in the app's log for spans that it dropped. "
                "For a socket that never falls silent, set capture.done. If the app is slow, raise timeout."
            )
        if trace.spans or not self._saw_a_search:
            return _no_search({span.name for span in trace.spans} or self._names)
        return NoReplyError(
            f"spans arrive, but no search had this question's trace id or its exact text {within}. {_PASS_IT_ON} "
            f"If it does, check its sampler. Spans so far: {join_first(sorted(self._names), 5)}."
        )


def _no_search(names: set[str]) -> NoHitsError:
    is_haystack = any(name.startswith("haystack.") for name in names)
    fix = _FOR_HAYSTACK if is_haystack else "Search through a traced retriever"
    return NoHitsError(
        f"the question's trace has no retriever's span, only {join_first(sorted(names), 5)}. "
        f"{fix}, or name your span in capture.traces.spans. "
        "If the app may answer without a search, set capture.emptyWhenAbsent."
    )


def _remember(recent: OrderedDict[str, T], keys: Iterable[str], value: T) -> None:
    recent.update(dict.fromkeys(keys, value))
    while len(recent) > _IDS_REMEMBERED:
        recent.popitem(last=False)
