"""An OpenAI-style server for Open WebUI: it embeds by topic, and searches for all that the user has said."""

import json
import uuid
from http.server import BaseHTTPRequestHandler

from tests.live.apps.library import ANSWER, DOCUMENTS, K, mentioned

TOOL = "query_knowledge_files"


def embed(text):
    weights = {each["id"]: 1 / rank for rank, each in enumerate(mentioned(text), 1)}
    return [*(weights.get(each["id"], 0) for each in DOCUMENTS), 0.01]


def respond(request):
    messages = request["messages"]
    asked = " ".join(str(each["content"]) for each in messages if each["role"] == "user")
    query = " ".join(each["topic"] for each in mentioned(asked))
    if not request.get("stream"):
        return {"content": json.dumps({"queries": [query]})}
    has_tool = any(each["function"]["name"] == TOOL for each in request.get("tools") or ())
    if has_tool and "tool" not in (each["role"] for each in messages[-2:]):
        function = {"name": TOOL, "arguments": json.dumps({"query": query, "count": K})}
        return {"tool_calls": [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]}
    return {"content": ANSWER}


class ModelServer(BaseHTTPRequestHandler):
    embed, respond = staticmethod(embed), staticmethod(respond)

    def do_GET(self):
        self.send(json.dumps({"data": [{"id": "scripted"}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "input" in request:
            texts = request["input"] if isinstance(request["input"], list) else [request["input"]]
            self.send(json.dumps({"data": [{"embedding": self.embed(text)} for text in texts]}))
            return
        message = {"role": "assistant"} | self.respond(request)
        end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if request.get("stream"):
            choices = [{"index": 0, "delta": message}, end | {"delta": {}}]
            events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
            self.send("".join(f"data: {event}\n\n" for event in events), "text/event-stream")
        else:
            self.send(json.dumps({"choices": [end | {"message": message}]}))

    def send(self, text, content_type="application/json"):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
