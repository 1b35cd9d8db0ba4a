"""Observes an app through its retrieval endpoint: finds the request that it takes, and the hits in its reply."""

import json
from collections.abc import Iterator
from contextlib import closing
from time import monotonic

import httpx

from recallwright.app.http import build_request, failure_of, note_status, open_client
from recallwright.app.session import open_identities
from recallwright.capture.exchange import Exchange
from recallwright.config.contract import Request
from recallwright.config.loading import Config
from recallwright.core.errors import CaptureError, RecallwrightError
from recallwright.core.gold import DEFAULT_K
from recallwright.core.template import slots_in
from recallwright.scaffold.discover.draft import ConfigDraft, Section
from recallwright.scaffold.discover.hit_lists import HitList, find_candidates
from recallwright.scaffold.discover.observation import FROM_PROMPTS, OTHER_QUESTION, Observation, Say
from recallwright.scaffold.discover.recording import Recording

_QUERY = "{{query}}"
_NAMES = ("query", "question", "q", "input", "text", "message", "prompt")
_CONVERSATION = {"messages": [{"role": "user", "content": _QUERY}]}


def observe_endpoint(draft: ConfigDraft, questions: tuple[str, ...], say: Say) -> Observation:
    config = draft.load_unfinished()
    outcomes: dict[str, None] = {}
    with open_identities(config) as identities, open_client(config, None, identities.state(None)) as client:
        prober = _Prober(client, config, draft)
        for question in questions:
            say(f"Asking: {question}")
            for api in _requests(draft.given["api"]):
                found = prober.hits(api, question)
                if isinstance(found, list):
                    return Observation(draft.adding(api=api), question, found).redacted(config.secrets)
                outcomes[found] = None
        example = json.dumps({"api": {"body": {"search": {"text": _QUERY}}}})
        lines = [
            "no request got a ranked list that depends on the question, so nothing was written.",
            *(f"  {each}" for each in outcomes),
            f"Give a --question that the app's documents answer, or put the request in {draft.hints}, "
            f"such as {example}. For a GET, write {_QUERY} in the URL.",
            "If the reply has only an answer, and the app has OpenTelemetry traces, add --traces ADDRESS.",
            f"Without traces, read {FROM_PROMPTS}",
        ]
        raise RecallwrightError("\n".join(lines))


def _requests(api: Section) -> Iterator[Section]:
    """Gives the request that the user wrote, or else the usual ways of sending a question."""
    if "body" in api or slots_in(api["url"]):
        yield api
        return
    method = str(api.get("method", "")).upper()
    if method != "GET":
        yield from (api | {"body": body} for body in (*({name: _QUERY} for name in _NAMES), _CONVERSATION))
    if method in ("", "GET"):
        yield from (api | {"url": f"{api['url']}{'&' if '?' in api['url'] else '?'}{name}={_QUERY}"} for name in _NAMES)


class _Prober:
    def __init__(self, client: httpx.Client, config: Config, draft: ConfigDraft) -> None:
        self._client, self._config, self._draft = client, config, draft
        self._captures = {name: preset["capture"] for name, preset in draft.presets.items()}

    def hits(self, api: Section, question: str) -> list[HitList] | str:
        """Gives the lists that the request got, or says why it is not the right request."""
        exchange, recording = self._send(api, question)
        if refusal := exchange.refusal():
            if exchange.status in (401, 403):
                raise RecallwrightError(
                    f"{exchange} answered HTTP {exchange.status}. Put use.extraHTTPHeaders or use.httpCredentials in "
                    f"{self._draft.hints}, and run this command again."
                )
            if exchange.status == 429:
                raise refusal
            return f"{exchange} answered " + (f"HTTP {exchange.status}." if exchange.status != 200 else "with HTML.")
        if self._draft.knows_hits:
            return []
        if not (candidates := find_candidates(recording, question, self._captures)):
            return f"{exchange} answered with no ranked list."
        # An endpoint may ignore a name that it does not know, and search for nothing.
        if question != OTHER_QUESTION and self._ignores_question(api, candidates[0]):
            return f"{exchange} gave another question the same hits."
        return candidates

    def _ignores_question(self, api: Section, found: HitList) -> bool:
        try:
            other = self._send(api, OTHER_QUESTION)[1].replay(found.capture)
        except CaptureError:
            return False
        return (other.hits, other.searches) == (found.retrieval.hits, found.retrieval.searches)

    def _send(self, api: Section, question: str) -> tuple[Exchange, Recording]:
        settings = self._config.settings
        request: Request | None = self._draft.load(self._draft.adding(api=api).unfinished).settings.api
        assert request
        built = build_request(self._client, self._config, request, {"query": question, "history": [], "k": DEFAULT_K})
        # A server may drop the connection after a wrong guess, which would then break the next one.
        built.headers["connection"] = "close"
        exchange, recording = Exchange(built.method, str(built.url)), Recording()
        deadline = monotonic() + settings.timeout / 1000
        try:
            with closing(self._client.send(built, stream=True)) as response:
                note_status(exchange, response)
                for chunk in response.iter_bytes():
                    recording.see(exchange, exchange.framer.feed(chunk), len(chunk), 0, None)
                    if recording.is_full or monotonic() > deadline:
                        return exchange, recording
        except httpx.HTTPError as error:
            # A stream that stays open may have sent all of its hits.
            if not (isinstance(error, httpx.ReadTimeout) and recording.frames):
                raise failure_of(exchange, error, self._config) from None
            return exchange, recording
        exchange.closed = True
        recording.see(exchange, exchange.framer.close(), 0, 0, None)
        return exchange, recording
