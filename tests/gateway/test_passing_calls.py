"""The gateway between a real client and a real server."""

import gzip
import json
import struct
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from threading import Event

import httpx
import pytest

from recallwright.config.models import Models
from recallwright.core.errors import RecallwrightError
from recallwright.gateway import proxy
from recallwright.gateway.own_replies import STUB_ANSWER
from recallwright.gateway.reply import Reply
from recallwright.gateway.running import running_gateway
from tests.gateway.model_api import ANSWER, KEY, chunk, events, model_api, vector
from tests.live.frameworks import free_port

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Answer from these documents."}]}
STREAMED = CHAT | {"stream": True}


@pytest.fixture(scope="module")
def client():
    with httpx.Client(headers={"authorization": f"Bearer {KEY}"}, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def opened(upstream, client, tmp_path):
    @contextmanager
    def start(renews=False, **changes):
        given = {"listen": f"127.0.0.1:{free_port()}", "upstream": f"{upstream.url}/api", "cache": tmp_path / "cache"}
        settings = Models(**given | changes)
        client.base_url = settings.base_url
        with running_gateway(settings, renews) as gateway:
            yield gateway

    return start


@pytest.fixture
def gateway(opened):
    with opened() as gateway:
        yield gateway


def embed(client, texts, **settings):
    data = client.post("/embeddings", json={"model": "m", "input": texts} | settings).json()["data"]
    assert [each["index"] for each in data] == list(range(len(data)))
    return [each["embedding"] for each in data]


def chat(client, body=CHAT, path="/chat/completions"):
    return client.post(path, json=body)


def said(response):
    reply = Reply.of("", response.content)
    assert reply.is_whole
    return reply.said


def test_any_path_goes_upstream_with_its_query_and_key(gateway, client, upstream):
    client.delete("/files/a%2Fb?purpose=x")
    [(path, _, headers)] = upstream.calls
    assert (path, headers["authorization"]) == ("/api/files/a%2Fb?purpose=x", f"Bearer {KEY}")


@pytest.mark.parametrize("path", ["/v1/../admin", "/v1/%2e%2e/admin"])
def test_a_path_outside_the_upstream_is_refused(gateway, client, upstream, path):
    connection = HTTPConnection("127.0.0.1", client.base_url.port)
    connection.request("GET", path)
    assert connection.getresponse().status == 400
    assert upstream.calls == []


def test_a_redirect_is_not_followed(gateway, client, upstream):
    upstream.script.append(lambda it: it.reply({}, 307, {"location": f"{upstream.url}/other"}))
    assert chat(client).status_code == 307
    assert len(upstream.calls) == 1


def test_a_request_past_the_limit_is_refused(gateway, client, monkeypatch):
    monkeypatch.setattr(proxy, "MAX_REQUEST_MB", 0)
    assert chat(client).status_code == 413


def test_a_compressed_reply_is_read(gateway, client, upstream):
    upstream.script.append(lambda it: it.stream([gzip.compress(b'{"a": 1}')], headers={"content-encoding": "gzip"}))
    assert [chat(client).json() for _ in range(2)] == [{"a": 1}] * 2


def test_a_stream_is_not_held_back_and_is_kept_though_the_app_hangs_up(gateway, client, upstream):
    was_read = Event()

    def pieces():
        yield from events(chunk({"content": "First"}))
        assert was_read.wait(20)
        yield from events(chunk({"content": " and last"}), "[DONE]")

    upstream.script.append(lambda it: it.stream(pieces()))
    with client.stream("POST", "/chat/completions", json=STREAMED) as response:
        assert "First" in next(response.iter_lines())
    was_read.set()
    gateway.wait_until_quiet(20)
    assert said(chat(client, STREAMED)) == ["First and last"]


@pytest.mark.parametrize("path", ["/chat/completions", "/embeddings"])
def test_a_refusal_keeps_its_status_and_retry_after_and_is_not_kept(gateway, client, upstream, path):
    upstream.script.append(lambda it: it.reply({"error": "slow down"}, 429, {"retry-after": "7"}))
    body = {"model": "m", "input": "text"}
    refused = chat(client, body, path)
    assert (refused.status_code, refused.headers["retry-after"], refused.json()) == (429, "7", {"error": "slow down"})
    assert [each.level for each in gateway.report()[1]] == ["warn"]
    assert chat(client, body, path).status_code == 200
    assert gateway.report()[1] == []


@pytest.mark.parametrize(
    "pieces",
    [
        events(chunk({"content": "Half"})),
        events(chunk({"content": "Half"}), {"error": {"message": "overloaded"}}, "[DONE]"),
        events({"type": "response.created"}, {"type": "response.failed"}),
        [b'{"error": {"message": "overloaded"}}'],
        [b"<html>Sign in</html>"],
    ],
)
def test_a_reply_that_is_not_whole_is_not_kept(gateway, client, upstream, pieces):
    upstream.script.append(lambda it: it.stream(pieces))
    assert chat(client, STREAMED).content == b"".join(pieces)
    assert said(chat(client, STREAMED)) == ["".join(ANSWER)]


def test_a_cut_connection_is_cut_for_the_app_too(gateway, client, upstream):
    upstream.script.append(lambda it: it.stream(events(chunk({"content": "Half"})), ends=False))
    with pytest.raises(httpx.RemoteProtocolError):
        chat(client, STREAMED)
    assert said(chat(client, STREAMED)) == ["".join(ANSWER)]


def test_a_miss_that_cannot_go_upstream_is_an_error(opened, client):
    with opened(upstream=f"http://user:hunter2@127.0.0.1:{free_port()}") as gateway:
        response = chat(client)
        [finding] = gateway.report()[1]
    assert (response.status_code, finding.level) == (502, "error")
    assert "hunter2" not in response.text + finding.message


def test_only_new_texts_are_embedded_whatever_their_batch(opened, client, upstream):
    with opened():
        embed(client, ["apple", "pear"])
    with opened() as gateway:
        texts = ["plum", "pear", "plum", "apple"]
        assert embed(client, texts) == list(map(vector, texts))
        assert embed(client, "plum", user="someone") == [vector("plum")]
        calls = gateway.report()[0]
    assert [body["input"] for _, body, _ in upstream.calls] == [["apple", "pear"], ["plum"]]
    assert (calls.sent_calls, calls.sent_tokens, calls.saved_calls, calls.saved_tokens) == (1, 5, 1, 15)


@pytest.mark.parametrize("forms", [("float", "base64"), ("base64", "float")])
def test_floats_and_base64_share_the_cache(gateway, client, upstream, forms):
    got = {form: embed(client, ["apple"], encoding_format=form)[0] for form in forms}
    assert got["float"] == list(struct.unpack("<128f", b64decode(got["base64"]))) == vector("apple")
    assert len(upstream.calls) == 1


def test_floats_come_back_digit_for_digit(gateway, client, upstream):
    upstream.embed = lambda text: [0.1, -0.006929283]
    assert embed(client, "apple") == embed(client, "apple") == [[0.1, -0.006929283]]


def test_token_numbers_are_kept_like_texts(gateway, client, upstream):
    embed(client, [[1001, 1002], [1003]])
    assert embed(client, [1003]) == [vector([1003])]
    assert len(upstream.calls) == 1


def test_calls_at_once_embed_a_text_once(gateway, client, upstream):
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda _: embed(client, ["apple"]), range(8))) == [[vector("apple")]] * 8
    assert len(upstream.calls) == 1


def test_too_few_vectors_are_never_given_to_other_texts(gateway, client, upstream):
    embed(client, ["apple"])
    upstream.script.append(lambda it: it.reply({"data": [{"index": 0, "embedding": [1.0]}]}))
    assert chat(client, {"model": "m", "input": ["apple", "pear", "plum"]}, "/embeddings").status_code == 502


@pytest.mark.parametrize("change", [{"model": "other"}, {"dimensions": 64}, {"input": "apple "}, {"late_chunking": 1}])
def test_a_changed_embedding_is_a_miss(gateway, client, upstream, change):
    embed(client, "apple")
    embed(client, "apple", **change)
    assert len(upstream.calls) == 2


@pytest.mark.parametrize("change", [{"model": "other"}, {"temperature": 0}, {"messages": []}])
def test_a_changed_prompt_is_a_miss(gateway, client, upstream, change):
    for body in (CHAT, CHAT, CHAT | change):
        chat(client, body)
    assert [body for _, body, _ in upstream.calls] == [CHAT, CHAT | change]


def test_another_upstream_is_a_miss(opened, client, upstream):
    for path in ("/one", "/other"):
        with opened(upstream=upstream.url + path):
            chat(client)
    assert len(upstream.calls) == 2


@pytest.mark.parametrize(
    ("path", "body", "calls"),
    [
        ("/rerank", {"model": "m", "query": "q", "documents": ["a"]}, 1),
        ("/vector_stores/v/search", {"query": "q"}, 2),
        ("/responses", {"model": "m", "input": "q", "tools": [{"type": "file_search"}]}, 2),
    ],
)
def test_a_reranking_is_kept_but_a_search_always_runs(gateway, client, upstream, path, body, calls):
    assert chat(client, body, path).json() == chat(client, body, path).json()
    assert len(upstream.calls) == calls


@pytest.mark.parametrize("first", [CHAT, STREAMED])
def test_a_kept_reply_is_replayed_as_a_stream(gateway, client, upstream, first):
    chat(client, first)
    response = chat(client, STREAMED)
    assert (response.headers["content-type"], said(response)) == ("text/event-stream", ["".join(ANSWER)])
    assert len(upstream.calls) == 1


def test_the_cache_answers_without_a_key_and_holds_none(opened, client, upstream, tmp_path):
    upstream.script.append(lambda it: it.reply({"echo": it.headers["authorization"]}))
    with opened():
        chat(client, STREAMED)
        chat(client)
        assert client.post("/chat/completions", json=CHAT, headers={"authorization": "none"}).status_code == 200
    assert not any(KEY.encode() in file.read_bytes() for file in (tmp_path / "cache").iterdir())


def test_a_run_without_the_cache_renews_it(opened, client, upstream):
    vectors = []
    for renews in (False, True, False):
        with opened(renews):
            vectors += embed(client, "apple")
        upstream.embed = lambda text: [1.0]
    assert vectors == [vector("apple"), [1.0], [1.0]]
    assert len(upstream.calls) == 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("path", "body"), [("/chat/completions", CHAT), ("/responses", {"input": "these documents"})])
def test_the_stub_answers_for_nothing(opened, client, upstream, path, body, stream):
    with opened(stub="these doc"):
        assert said(chat(client, body | {"stream": stream}, path)) == [STUB_ANSWER]
    assert upstream.calls == []


@pytest.mark.parametrize(
    "change", [{"tools": [{"type": "function"}]}, {"response_format": {"type": "json_object"}}, {"messages": []}]
)
def test_the_stub_leaves_other_calls_alone(opened, client, change):
    with opened(stub="these doc"):
        assert said(chat(client, CHAT | change)) == ["".join(ANSWER)]


def test_a_stream_without_usage_is_not_counted_as_free(gateway, client):
    chat(client, STREAMED | {"stream_options": {"include_usage": True}})
    chat(client, STREAMED)
    assert str(gateway.report()[0]) == (
        "2 model calls and 110 tokens sent upstream; 0 calls and 0 tokens saved; 1 call gave no count of tokens"
    )


def test_a_taken_port_is_named(opened, client):
    with ExitStack() as stack:
        stack.enter_context(opened())
        with pytest.raises(RecallwrightError, match=r"models cannot listen on 127.*models\.listen"):
            stack.enter_context(opened(listen=client.base_url.netloc.decode()))


def test_a_body_that_is_not_json_is_passed_on(gateway, client, upstream):
    client.post("/chat/completions", content=json.dumps("text"), headers={"authorization": "none"})
    assert upstream.calls[0][1] == "text"


def test_a_model_on_this_machine_is_not_reached_through_a_proxy(opened, client, monkeypatch):
    with model_api() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        with opened():
            assert chat(client).status_code == 200
        assert other.calls == []
