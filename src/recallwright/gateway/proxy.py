"""Answers each of the app's calls: by the stub, from the cache, or from upstream."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from urllib.parse import unquote

import httpx

from recallwright.config.models import Models
from recallwright.gateway import own_replies
from recallwright.gateway.cache import Cache, Entry
from recallwright.gateway.call import Call
from recallwright.gateway.embeddings import Batch
from recallwright.gateway.ledger import Ledger
from recallwright.gateway.reply import JSON, Reply, Tokens
from recallwright.gateway.upstream import Upstream, returned_headers
from recallwright.listening.desk import Desk
from recallwright.listening.server import Message, Receive, Send, read_body, respond

MAX_REQUEST_MB = 64
Ended = Callable[[Reply | None], None]
Watcher = Callable[[Call], Ended]
"""It is told of each prompt. What it returns is told of the reply, before the app can act on that."""


class Proxy:
    """This is the ASGI application."""

    def __init__(self, settings: Models, upstream: Upstream, cache: Cache | None, ledger: Desk[Ledger]) -> None:
        self.watcher: Watcher | None = None
        self.in_flight = 0
        self._settings, self._upstream, self._cache, self._ledger = settings, upstream, cache, ledger
        self._being_embedded: dict[bytes, asyncio.Event] = {}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        if scope["type"] != "http" or (body := await read_body(receive, MAX_REQUEST_MB * 2**20)) is None:
            return None
        path = scope["raw_path"].decode("latin-1")
        if len(body) > MAX_REQUEST_MB * 2**20:
            return await _refuse(send, 413, f"the limit for a request is {MAX_REQUEST_MB} MB.")
        if not path.startswith("/") or ".." in unquote(path).split("/"):
            return await _refuse(send, 400, "the path must lie under /v1.")
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        path = path.removeprefix("/v1") if f"{path}/".startswith("/v1/") else path
        call = Call(scope["method"], path, scope["query_string"].decode("latin-1"), headers, body)
        self.in_flight += 1
        try:
            return await self._answer(call, send)
        finally:
            self.in_flight -= 1

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._upstream.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _answer(self, call: Call, send: Send) -> None:
        if not call.is_for_model:
            return await self._relay(call, None, send, lambda reply: None)
        digest = call.digest(self._settings.upstream)
        with self._ledger.held() as ledger:
            cache = self._cache if call.is_repeatable and ledger.may_replay(call, digest) else None
        if self._cache and (batch := Batch.of(call, self._settings.upstream)):
            return await self._embed(batch, digest, cache, send)
        ended: Ended = self.watcher(call) if self.watcher and call.is_prompt else lambda reply: None
        if call.is_prompt and call.matches(self._settings.stub) and (stub := own_replies.stub(call)):
            return await self._spare(stub, None, send, ended)
        if cache and (kept := self._kept(call, digest, cache)):
            return await self._spare(*kept, send, ended)

        def note(reply: Reply | None) -> None:
            if reply and reply.is_whole:
                self._count(True, reply.tokens)
                if call.is_repeatable:
                    self._keep(call, {digest: Entry(reply.kind, None, reply.body)})
            ended(reply)

        return await self._relay(call, digest, send, note)

    def _kept(self, call: Call, digest: bytes, cache: Cache) -> tuple[Reply, Tokens | None] | None:
        """Gives the reply to this very request, or to the same one without a stream, and its tokens."""
        if entry := cache.get([digest]).get(digest):
            reply = Reply.of(entry.kind, entry.body)
            return reply, reply.tokens
        if call.fields.get("stream"):
            plain = {key: value for key, value in call.fields.items() if key not in ("stream", "stream_options")}
            others = [call.digest(self._settings.upstream, each) for each in (plain, plain | {"stream": False})]
            for entry in cache.get(others).values():
                whole = Reply.of(entry.kind, entry.body)
                if stream := own_replies.as_stream(whole.data, call):
                    return stream, whole.tokens
        return None

    async def _spare(self, reply: Reply, tokens: Tokens | None, send: Send, ended: Ended) -> None:
        self._count(False, tokens)
        ended(reply)
        await respond(send, 200, reply.kind, reply.body)

    async def _embed(self, batch: Batch, digest: bytes, cache: Cache | None, send: Send) -> None:
        """Sends only the texts that are not kept, and that no other call is fetching."""
        while cache and (other := next(filter(None, map(self._being_embedded.get, batch.keys)), None)):
            await other.wait()
        kept = cache.get(batch.keys) if cache else {}
        missing = [key for key in dict.fromkeys(batch.keys) if key not in kept]
        counts = [kept[key].tokens for key in batch.keys if key in kept]
        spared = sum(filter(None, counts))
        if not missing:
            self._count(False, None if None in counts else Tokens(spared))
            return await respond(send, 200, JSON, batch.body(kept))
        call, done, messages, new = batch.call_for(missing), asyncio.Event(), list[Message](), dict[bytes, Entry]()

        async def hold(message: Message) -> None:
            messages.append(message)

        def note(reply: Reply | None) -> None:
            if reply and reply.is_whole:
                self._count(True, reply.tokens, spared)
                new.update(batch.entries(missing, reply) or {})
                self._keep(call, new)

        self._being_embedded |= dict.fromkeys(missing, done)
        try:
            await self._relay(call, digest, hold, note)
        finally:
            self._being_embedded = {key: each for key, each in self._being_embedded.items() if each is not done}
            done.set()
        if new:
            return await respond(send, 200, JSON, batch.body(kept | new))
        if messages[0]["status"] == 200 and missing != batch.keys:
            return await _refuse(send, 502, "upstream did not give one embedding for each text.")
        for message in messages:
            await send(message)
        return None

    async def _relay(self, call: Call, digest: bytes | None, send: Send, ended: Ended) -> None:
        """Passes the reply on piece by piece. With a digest the call is a model's, and its reply is read too.

        It goes on if the app hangs up, because the reply is paid for and the next run will want it.
        """
        try:
            response = await self._upstream.send(call)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's own text may quote a header.
            cause = type(error).__name__
            if digest:
                with self._ledger.held() as ledger:
                    ledger.note_unreachable(digest, cause)
            ended(None)
            return await _refuse(send, 502, f"{self._upstream.name} cannot be reached ({cause}).")
        reply, is_noted = Reply(response.status_code, response.headers.get("content-type", JSON)), digest is None

        def note() -> None:
            nonlocal is_noted
            if digest and not is_noted:
                is_noted = True
                self._note_reply(digest, reply)
                ended(reply)

        try:
            # Returning without the last message cuts the connection, as upstream has done.
            with suppress(httpx.HTTPError):
                async with aclosing(response):
                    start = {"status": reply.status, "headers": returned_headers(response)}
                    await send({"type": "http.response.start", **start})
                    async for piece in response.aiter_bytes():
                        if not is_noted:
                            reply.feed(piece)
                        if reply.has_ended:
                            note()
                        await send({"type": "http.response.body", "body": piece, "more_body": True})
                reply.close()
                note()
                await send({"type": "http.response.body"})
        finally:
            note()
        return None

    def _note_reply(self, digest: bytes, reply: Reply) -> None:
        with self._ledger.held() as ledger:
            if reply.is_whole:
                ledger.note_answered(digest)
            else:
                ledger.note_failed(digest, reply.status)

    def _count(self, is_sent: bool, tokens: Tokens | None, spared: int = 0) -> None:
        with self._ledger.held() as ledger:
            ledger.count(is_sent, tokens, spared)

    def _keep(self, call: Call, entries: dict[bytes, Entry]) -> None:
        if self._cache and not any(key in each.body for key in call.credentials for each in entries.values()):
            with self._ledger.held() as ledger:
                renews = ledger.renews
            self._cache.put(entries, replace=renews)


async def _refuse(send: Send, status: int, message: str) -> None:
    await respond(send, status, JSON, own_replies.error(message))
