"""Talks to an OpenAI-compatible chat endpoint."""

import os
import re
import time
from typing import Any

import httpx

from recallwright.core.errors import RecallwrightError
from recallwright.core.secrets import Secrets
from recallwright.core.wording import encodable, shorten
from recallwright.goldsets.generate.writer import Rejected

_OPENAI = re.compile(r"(?:[a-z]+\.)?api\.openai\.com")
_OPENAI_KEY = "OPENAI_API_KEY"
_TIMEOUT_SECONDS = 300
_WAITS = (1, 4, 15, 30)
_LONGEST_WAIT = 60
_PASSING = (429, 500, 502, 503, 504)
_REFUSED = (400, 422)
# A reasoning model may spend all of the first limit before it writes anything.
_MOST_TOKENS, _MOST_TOKENS_WITH_REASONING = 2_000, 16_000
_FILTERED = re.compile(r"content_filter|content_policy")
_FALLBACKS = {"seed": None, "max_completion_tokens": "max_tokens", "max_tokens": None}
"""Lists the optional fields of a request, and what takes the place of each where a server refuses it."""


def key_variable_for(url: httpx.URL, named: str | None) -> str | None:
    """Says which variable holds the key. OpenAI's is in many shells, and goes unasked to nobody but OpenAI."""
    return named or (_OPENAI_KEY if url.scheme == "https" and _OPENAI.fullmatch(url.host) else None)


class ChatEndpoint:
    def __init__(self, url: str, model: str, key_variable: str | None = None) -> None:
        try:
            given = httpx.URL(url)
        except httpx.InvalidURL:
            given = httpx.URL()
        if given.scheme not in ("http", "https") or not given.host:
            raise RecallwrightError("--llm is not an http or https URL. Write it like http://localhost:11434/v1.")
        self._key_variable = key_variable_for(given, key_variable)
        key = _key_in(self._key_variable) if self._key_variable else ""
        base = given.path.rstrip("/").removesuffix("/chat/completions") if given.path.strip("/") else "/v1"
        self._url = given.copy_with(path=f"{base}/chat/completions")
        self._shown = str(self._url.copy_with(userinfo=b"", query=None))
        self._model = model
        self._optional = ["seed", "max_completion_tokens"]
        self._most_tokens = _MOST_TOKENS
        self._secrets = Secrets([key, given.password, *given.params.values()])
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        is_local = given.host in ("localhost", "127.0.0.1", "::1")
        # A local server is reached past the proxy, but SSL_CERT_FILE still counts.
        tls = httpx.create_ssl_context()
        self._client = httpx.Client(headers=headers, timeout=_TIMEOUT_SECONDS, verify=tls, trust_env=not is_local)

    def close(self) -> None:
        self._client.close()

    def reply(self, messages: list[dict[str, str]], seed: int) -> str | Rejected:
        """Returns the model's text. A fault of this one passage is a rejection, and any other is an error."""
        response = self._complete(messages, seed)
        if response.status_code in _REFUSED and _FILTERED.search(response.text):
            return Rejected("the server's content filter refused the passage")
        if not response.is_success:
            raise self._error(f"answered {response.status_code}: {response.text}", self._fix_for(response))
        try:
            choice = response.json()["choices"][0]
            text = encodable(choice["message"].get("content") or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._error(f"sent no chat completion, but: {response.text}", "Check --llm.") from None
        if choice.get("finish_reason") != "length":
            return self._secrets.mask(text)
        if "</think>" in text or (text.strip() and "<think>" not in text):
            return Rejected("the model's reply was cut off")
        if self._most_tokens == _MOST_TOKENS_WITH_REASONING:
            return Rejected("the model used up its tokens on reasoning")
        self._most_tokens = _MOST_TOKENS_WITH_REASONING
        return self.reply(messages, seed)

    def _complete(self, messages: list[dict[str, str]], seed: int) -> httpx.Response:
        """Asks, and from then on leaves out or renames an optional field that the server names in a refusal."""
        optional = {name: seed if name == "seed" else self._most_tokens for name in self._optional}
        response = self._post({"model": self._model, "messages": messages, **optional})
        said = response.text if response.status_code in _REFUSED and not _FILTERED.search(response.text) else ""
        if refused := [name for name in optional if re.search(rf"\b{name}\b", said)]:
            kept = (_FALLBACKS[name] if name in refused else name for name in optional)
            self._optional = list(filter(None, kept))
            return self._complete(messages, seed)
        return response

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        for wait in (*_WAITS, None):
            try:
                response = self._client.post(self._url, json=body)
            except httpx.HTTPError as error:
                cause = f"did not answer: {error or type(error).__name__}"
                raise self._error(cause, "Check --llm, and that the server is running.") from None
            if response.status_code not in _PASSING or wait is None or _is_out_of_credit(response):
                break
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
        return response

    def _fix_for(self, response: httpx.Response) -> str:
        if _is_out_of_credit(response):
            return "Add credit to the account."
        if response.status_code not in (401, 403):
            return "Check --llm and --model."
        if self._key_variable:
            return f"Put a valid key in {self._key_variable}."
        return "No key was sent. Name the variable that holds this server's key with --key-env."

    def _error(self, cause: str, fix: str) -> RecallwrightError:
        return RecallwrightError(f"{self._shown} {shorten(self._secrets.mask(cause), 300).rstrip('.:')}. {fix}")


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        # The name is not repeated, since people paste the key itself in its place.
        subject = variable if variable == _OPENAI_KEY else "The variable that --key-env names"
        raise RecallwrightError(f"{subject} is not set. Set it to the API key.")
    if not (key.isascii() and key.isprintable()):
        raise RecallwrightError(f"{variable} contains characters that no key has. Set it again.")
    return key


def _is_out_of_credit(response: httpx.Response) -> bool:
    return "insufficient_quota" in response.text
