"""Asks the retrieval endpoint directly, several questions at a time, for `--via api`."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import count
from threading import Condition, get_ident
from time import monotonic, sleep
from typing import Any

import httpx

from recallwright.app.http import build_request, failure_of, note_status, open_client
from recallwright.app.personas import Identities, State
from recallwright.askers.base import Asker, AskOptions, Capability, Outcomes
from recallwright.askers.breaker import Breaker
from recallwright.askers.counting import count_question
from recallwright.askers.indirect.source import indirect_source
from recallwright.askers.indirect.turn import TracedTurn
from recallwright.askers.late import LateArrivals
from recallwright.askers.pace import SMOKE_WIDTH, Pace, Tries
from recallwright.capture.completion import Timing
from recallwright.capture.exchange import Exchange
from recallwright.capture.reader import Reader
from recallwright.capture.turn import Turn
from recallwright.config.loading import Config
from recallwright.config.settings import Api
from recallwright.core.errors import CaptureError, RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Job, Question
from recallwright.core.template import slots_in, values_of
from recallwright.files.reading import display_path

_SECONDS_BETWEEN_LOOKS = 0.5


def check_request(config: Config) -> Api:
    """Gives the config's `api`, if a question can be sent with it."""
    api, place = config.settings.api, display_path(config.path)
    if api is None and config.settings.chat is None:
        raise RecallwrightError(
            f"{place}: chat is missing. Add chat.input to ask through the page, or api to ask an endpoint alone. "
            "To judge hits that something else captured, use `recallwright run --from FILE`."
        )
    if api is None or "query" not in slots_in(api.templates):
        raise RecallwrightError(
            f"{place}: --via api needs a request with {{{{query}}}} in it. "
            'Such as "api": {"url": "/api/retrieve", "body": {"query": "{{query}}"}}'
        )
    return api


def values_for(question: Question) -> dict[str, Any]:
    return {"query": question.text, "history": list(question.history), "k": question.k, **values_of(question.vars)}


class ApiAsker(Asker):
    provides = frozenset[Capability]({"live_app", "personas", "stages"})

    def __init__(self, config: Config, options: AskOptions, identities: Identities) -> None:
        api, settings = check_request(config), config.settings.for_api()
        answer, is_endpoints = settings.capture.answer_source(), api.capture and api.capture.answer
        if (settings.chat is None or is_endpoints) and answer and answer.url == settings.capture.url:
            self.provides |= {"answer"}
        if "history" in slots_in(api.templates):
            self.provides |= {"history"}
        concurrency = options.lanes or (SMOKE_WIDTH if options.smoke else api.concurrency)
        is_fixed = options.lanes is not None or "concurrency" in api.model_fields_set
        self._pace = Pace(concurrency, config.settings.timeout / 1000, is_fixed)
        self._config, self._api, self._identities = config, api, identities
        self._reader, self._timing = Reader(settings), Timing()
        self._late = LateArrivals(settings, self._timing)
        self._source = indirect_source(settings)
        self._threads = ThreadPoolExecutor(concurrency, "recallwright")
        self._states: dict[str | None, State | None] = {}
        self._futures: dict[Job, Future[Retrieval]] = {}
        self._numbers = count()
        # This guards the pace and everything below.
        self._changed = Condition()
        self._clients: dict[tuple[str | None, int], httpx.Client] = {}
        self._breaker = Breaker()
        self._waiting: set[int] = set()
        self._in_flight, self._is_closed = 0, False

    def prefetch(self, job: Job) -> None:
        if job.question.history and "history" not in self.provides:
            raise CaptureError("a follow-up question needs its history. Put {{history}} in api.body, or add chat.")
        if job.question.wants_answer and "answer" not in self.provides:
            raise CaptureError("the answer is not in the reply of api.url. Remove capture.answer.url, or add chat.")
        persona = job.question.persona
        if persona not in self._states:
            # On this thread, because a login needs the browser.
            self._states[persona] = self._identities.state(persona)
        if job not in self._futures:
            self._futures[job] = self._threads.submit(self._work, self._late.watched(job), next(self._numbers))

    def get(self, job: Job) -> Retrieval:
        self.prefetch(job)
        return self._futures.pop(job).result()

    def late(self) -> Outcomes:
        return self._late.outcomes(self, sleep)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._threads.shutdown(wait=False, cancel_futures=True)
        for client in self._clients.values():
            client.close()

    def _work(self, question: Question, number: int) -> Retrieval:
        tries = Tries()
        with self._changed:
            crowd = self._wait_for_room(number)
        while True:
            began = monotonic()
            try:
                retrieval = self._ask(question)
            except Exception as error:
                with self._changed:
                    self._leave()
                    self._note_failure(error, tries, max(crowd, self._in_flight + 1), began, number)
                    crowd = self._wait_for_room(number)
                continue
            with self._changed:
                self._pace.answered(crowd, self._in_flight, began, monotonic() - began)
                self._breaker.record(number, None)
                self._leave()
            return tries.noted_on(retrieval)

    def _wait_for_room(self, number: int) -> int:
        """Gives the question's crowd. The oldest question goes first, so that one that was refused cannot starve."""
        self._waiting.add(number)
        try:
            while not self._breaker.tripped:
                if self._is_closed:
                    raise CaptureError("the run ended first.")
                if number == min(self._waiting) and self._pace.has_room(self._in_flight, monotonic()):
                    self._in_flight += 1
                    return self._in_flight
                pause = self._pace.resume_at - monotonic()
                self._changed.wait(pause if pause > 0 else _SECONDS_BETWEEN_LOOKS)
            raise self._breaker.tripped.with_traceback(None)
        finally:
            self._waiting.remove(number)
            self._changed.notify_all()

    def _leave(self) -> None:
        self._in_flight -= 1
        self._changed.notify_all()

    def _note_failure(self, error: Exception, tries: Tries, crowd: int, sent: float, number: int) -> None:
        """Raises unless the question is to be asked again."""
        if not isinstance(error, CaptureError):
            raise error
        try:
            self._pace.failed(error, tries, crowd, sent, monotonic())
        except CaptureError as final:
            self._breaker.record(number, final)
            raise

    def _ask(self, question: Question) -> Retrieval:
        if self._source is None:
            return self._send(question, Turn(self._reader, question, self._timing, monotonic(), direct=True))
        with TracedTurn(self._source, question, self._timing, direct=True).opened(sleep) as turn:
            return self._send(question, turn)

    def _client_for(self, persona: str | None) -> httpx.Client:
        """Gives this thread's own client. A shared one would look at every connection twice for each request."""
        key = persona, get_ident()
        with self._changed:
            if self._is_closed:
                raise CaptureError("the run ended first.")
            if key not in self._clients:
                self._clients[key] = open_client(self._config, persona, self._states[persona])
            return self._clients[key]

    def _send(self, question: Question, turn: Turn | TracedTurn) -> Retrieval:
        client = self._client_for(question.persona)
        request = build_request(client, self._config, self._api, values_for(question))
        exchange = Exchange(request.method, str(request.url))
        if isinstance(turn, TracedTurn):
            request.headers["traceparent"] = turn.traceparent()
        count_question(self._config.settings)
        turn.begin(exchange, monotonic())
        try:
            with closing(client.send(request, stream=True)) as response:
                note_status(exchange, response)
                for chunk in response.iter_bytes():
                    turn.see(exchange, exchange.framer.feed(chunk), len(chunk), monotonic(), None)
                    if retrieval := turn.outcome(monotonic()):
                        return retrieval
            exchange.closed = True
            turn.see(exchange, exchange.framer.close(), 0, monotonic(), None)
        except httpx.HTTPError as error:
            # A stream that stays open may have sent all of its hits.
            if not (isinstance(error, httpx.ReadTimeout) and turn.carriers):
                raise failure_of(exchange, error, self._config) from None
        # Nothing more can arrive, so every wait is over.
        retrieval = turn.outcome(monotonic()) or turn.outcome(float("inf"))
        assert retrieval is not None
        return retrieval
