"""A scriptable chat app. Its best hit names the question, so a hit credited to the wrong query cannot go unseen."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from aiohttp import web

HERE = Path(__file__).parent
PASSWORD = "planted-password-81"
COOKIE = "planted-cookie-5d41402abc4b2a76"
API_KEY = "planted-api-key-7e57d004"
_LOGIN = (
    '<form method="post"><input id="user" name="user"><input id="password" name="password" type="password">'
    '<button id="go">Sign in</button></form>'
)


def best_hit(question):
    return "退款-" + question.replace(" ", "-")


class StubApp:
    def __init__(self):
        self.url = ""
        self.asked = []
        self.logins = []
        self.memory = []
        """Holds the questions since the server was last told of a new chat, or served the page."""
        self.answers = self.page_loads = self.in_flight = self.most_in_flight = self.open_streams = 0
        self.meta = {"embeddingModel": "mini", "dimensions": 384, "distance": "cosine", "apiKey": API_KEY}
        self.needs_login = self.holds_streams = self.broadcasts = False
        self.delay = lambda query: 0
        self.holds = lambda query: False
        """Keeps a reply back, after its delay, for as long as this is true."""
        self.reply = lambda body: None
        """May give a web.Response to send instead."""
        self.hits = self.usual_hits
        self._listeners = []

    @property
    def queries(self):
        return [body["query"] for body in self.asked]

    def usual_hits(self, body):
        names = [best_hit(body["query"]), *(f"filler-{n}" for n in range(1, int(body.get("topK") or 6)))]
        return [
            {"id": name, "documentId": name, "text": f"On {name}", "score": 1 / rank, "tenant": "all", "model": "mini"}
            for rank, name in enumerate(names, 1)
        ]

    def routes(self):
        return [
            web.get("/", self._page),
            web.get("/framed", self._framed),
            web.get("/chat.js", self._script),
            web.route("*", "/login", self._login),
            web.get("/api/meta", self._meta),
            web.route("*", "/api/retrieve", self._retrieve),
            web.post("/api/retrieve/suggest", self._suggest),
            web.post("/api/new", self._new_chat),
            web.post("/api/publish", self._publish),
            web.post("/api/answer", self._answer),
        ]

    def _user(self, request):
        session, _, user = request.cookies.get("session", "").partition(".")
        return user if session == COOKIE else None

    async def _page(self, request):
        if self.needs_login and not self._user(request):
            raise web.HTTPFound("/login")
        self.page_loads += 1
        self.memory.clear()
        headers = {"Cache-Control": "no-cache"} if "tellsServer" in request.query else {}
        return web.FileResponse(HERE / "chat.html", headers=headers)

    async def _script(self, request):
        return web.FileResponse(HERE / "chat.js")

    async def _framed(self, request):
        return web.Response(text=f'<iframe src="//localhost:{request.url.port}/"></iframe>', content_type="text/html")

    async def _login(self, request):
        form = await request.post()
        if form:
            self.logins.append(form["user"])
        if form.get("password") != PASSWORD:
            return web.Response(text=_LOGIN, content_type="text/html")
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie("session", f"{COOKIE}.{form['user']}", httponly=True)
        return response

    async def _meta(self, request):
        if self.needs_login and not self._user(request):
            raise web.HTTPUnauthorized
        return web.json_response(self.meta)

    async def _new_chat(self, request):
        self.memory.clear()
        return web.json_response({})

    async def _suggest(self, request):
        return web.json_response({"chunks": self.hits(await request.json())})

    async def _search(self, request, body):
        body |= {"user": self._user(request), "headers": request.headers, "remembered": list(self.memory)}
        self.memory.append(body["query"])
        self.asked.append(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay(body["query"]))
            while self.holds(body["query"]):
                await asyncio.sleep(0.02)
        finally:
            self.in_flight -= 1
        return {"type": "sources", "turn": body.get("turn"), "chunks": self.hits(body)}

    async def _retrieve(self, request):
        if request.method == "OPTIONS":
            return web.json_response({"chunks": []})
        if request.headers.get("Upgrade") == "websocket":
            return await self._socket(request)
        if "subscribe" in request.query:
            return await self._stream(request, [], subscribes=True)
        body = await request.json() if request.method == "POST" else dict(request.query, framing="named")
        if self.needs_login and not self._user(request):
            raise web.HTTPUnauthorized
        sources = await self._search(request, body)
        if (instead := self.reply(body)) is not None:
            return instead
        if body.get("framing", "json") == "json":
            return web.Response(text=_dumps(sources), content_type="application/json")
        wrap = {"sse": "data: {}\n\n", "named": "event: part\ndata: {}\n\n", "ndjson": "{}\n"}[body["framing"]]
        frames = [{"type": "token"}, sources, {"type": "done"}]
        return await self._stream(request, [wrap.format(_dumps(frame)).encode() for frame in frames])

    async def _stream(self, request, parts, subscribes=False):
        # Labelled as server-sent events whatever it holds, and with no charset, as real apps do.
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        if subscribes:
            self._listeners.append(lambda text: response.write(f"data: {text}\n\n".encode()))
        self.open_streams += 1
        try:
            with suppress(ConnectionError):
                for part in parts:
                    inside_a_character = part.find("退".encode()) + 1
                    await response.write(part[:inside_a_character])
                    await asyncio.sleep(0.002)
                    await response.write(part[inside_a_character:])
                if self.holds_streams or subscribes:
                    await asyncio.Event().wait()
        finally:
            self.open_streams -= 1
        return response

    async def _answer(self, request):
        self.answers += 1
        body = await request.json()
        frames = [{"text": "About "}, {"text": body["query"]}, {"cited": [best_hit(body["query"])]}]
        return await self._stream(request, [f"data: {_dumps(frame)}\n\n".encode() for frame in frames])

    async def _send(self, listeners, sources):
        for frame in (sources, {"type": "done", "turn": sources["turn"]}):
            for send in list(listeners):
                with suppress(ConnectionError):
                    await send(_dumps(frame))

    async def _publish(self, request):
        await self._send(self._listeners, await self._search(request, await request.json()))
        return web.json_response({})

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        if "greet" in request.query:
            await socket.send_json({"type": "greeting"})
            return socket
        self._listeners.append(socket.send_str)
        async for message in socket:
            sources = await self._search(request, message.json())
            await self._send(self._listeners if self.broadcasts else [socket.send_str], sources)
        return socket


def _dumps(value):
    return json.dumps(value, ensure_ascii=False)


@contextmanager
def serving(app, port=0):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def wait_for(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    site = web.Application()
    site.add_routes(app.routes())
    runner = web.AppRunner(site, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
    wait_for(runner.setup())
    wait_for(web.TCPSite(runner, "127.0.0.1", port).start())
    app.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield app
    finally:
        wait_for(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def config_for(app, **more):
    """`more` lies over a config that works."""
    base = {
        "use": {"baseURL": app.url},
        "chat": {"input": "#question", "send": "#send", "newChat": "#new-chat"},
        "capture": {"document": "$.documentId", "text": "$.text", "score": "$.score"},
        "goldsets": ["gold.json"],
    }
    return base | {key: base.get(key, {}) | value if isinstance(value, dict) else value for key, value in more.items()}


def gold_for(count, **more):
    questions = {f"q{number:03}": f"question {number}" for number in range(count)}
    return [{"id": name, "query": text, "mustRetrieve": [best_hit(text)], **more} for name, text in questions.items()]
