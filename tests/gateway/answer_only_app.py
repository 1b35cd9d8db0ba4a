"""A RAG app that sends only its answer. As a script, it takes a port and a folder of documents."""

import json
import os
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

from tests.gateway.model_api import KEY, Handler, started, vector

PAGE = Path(__file__).with_name("answer_only.html")


@dataclass
class App:
    base_url: str
    documents: dict[str, str]
    key: str = KEY
    passes_header: bool = False
    quotes_question: bool = True
    survives_errors: bool = False
    has_no_home: bool = False

    def __post_init__(self):
        self.vectors = {text: vector(text) for text in self.documents.values()}

    def ingest(self):
        self.vectors = dict(zip(self.vectors, self.embed([*self.vectors]), strict=True))

    def call(self, path, body, traceparent=None):
        headers = {"authorization": f"Bearer {self.key}"} | ({"traceparent": traceparent} if traceparent else {})
        request = Request(self.base_url + path, json.dumps({"model": "m", **body}).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    def embed(self, texts):
        return [each["embedding"] for each in self.call("/embeddings", {"input": texts})["data"]]

    def search(self, question):
        [wanted] = self.embed([question])
        scores = {name: sum(map(float.__mul__, wanted, self.vectors[text])) for name, text in self.documents.items()}
        return sorted((name for name in scores if scores[name]), key=scores.get, reverse=True)[:2]

    def answer(self, question, traceparent):
        """Gives the sources too, for the tests that take them from the reply."""
        try:
            names = self.search(question)
            texts = [*(self.documents[name] for name in names), f"Question: {question * self.quotes_question}"]
            messages = [{"role": "user", "content": "\n\n".join(texts)}]
            reply = self.call("/chat/completions", {"messages": messages}, traceparent if self.passes_header else None)
        except URLError:
            if not self.survives_errors:
                raise
            return "Sorry.", []
        return reply["choices"][0]["message"]["content"], names


class _AppHandler(Handler):
    def do_GET(self):
        self.stream([PAGE.read_bytes()], 404 if self.server.app.has_no_home else 200, {"content-type": "text/html"})

    def do_POST(self):
        app, question = self.server.app, self.read_json().get("query", "")
        try:
            if self.path == "/embed":
                return self.reply({"vector": app.embed([question])[0]})
            answer, names = app.answer(question, self.headers.get("traceparent"))
        except URLError:
            return self.reply({}, 500)
        return self.reply(
            {"answer": answer} | ({"chunks": [{"id": each} for each in names]} if "?" in self.path else {})
        )


@contextmanager
def serving(app, port=0):
    with started(_AppHandler, port) as server:
        server.app = app
        yield server.url


if __name__ == "__main__":
    library = {path.stem: path.read_text() for path in sorted(Path(sys.argv[2]).iterdir())}
    own = App(os.environ["OPENAI_BASE_URL"], library, os.environ["OPENAI_API_KEY"])
    own.documents.pop(os.environ.get("LOST"), None)
    own.ingest()
    with serving(own, int(sys.argv[1])):
        Event().wait()
