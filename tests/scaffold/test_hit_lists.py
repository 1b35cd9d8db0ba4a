import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recallwright.config.presets import read_preset
from recallwright.scaffold.discover.fields import guess_fields
from recallwright.scaffold.discover.hit_lists import find_candidates, is_clear
from tests.wire import coded, lines, record, socket_io, sse

QUESTION = "Refunds?"
NAMES = ["café", "b", "c"]
UUIDS = [f"{n}b7e1f0a-1111-4222-8333-444455556666" for n in range(3)]


def hits(names):
    return [{"id": name, "text": f"About {name}.", "score": 1 / rank} for rank, name in enumerate(names, 1)]


def found(*replies, presets=(), on_page=()):
    return find_candidates(
        record(*replies), QUESTION, {name: read_preset(name)["capture"] for name in presets}, on_page
    )


def numbered(names):
    return "Yes.\n\n**Sources:**\n" + "".join(f"{n}. {name} (score 0.5)\n" for n, name in enumerate(names, 1))


SHAPES = {
    "JSON": lambda names: json.dumps({"data": {"results": hits(names)}}, indent=2),
    "a bare list": lambda names: json.dumps(hits(names)),
    "keys that need quoting": lambda names: json.dumps({"top-k 'docs'": hits(names)}),
    "NDJSON": lambda names: lines({"type": "sources", "items": hits(names)}, {"type": "token"}),
    "named events": lambda names: sse(("token", {"text": "Hi"}), ("context", hits(names)), ("end", {})),
    "JSON in a string": lambda names: sse({"type": "tool", "output": json.dumps({"documents": hits(names)})}),
    "one frame per hit": lambda names: sse(*({"type": "source", "data": hit} for hit in hits(names)), "[DONE]"),
    "one list per hit": lambda names: lines(*({"sources": [hit]} for hit in hits(names))),
    "parallel arrays": lambda names: json.dumps({"results": {"ids": names, "distances": [0.1] * len(names)}}),
    "names alone": lambda names: json.dumps({"answer": "Yes.", "sources": names}),
    "pairs": lambda names: json.dumps([[{"page_content": "T", "metadata": {"source": n}}, 0.5] for n in names]),
    "AI SDK 4": lambda names: coded(("2", [{"sources": hits(names)}]), ("0", "Hi")),
    "Socket.IO": lambda names: socket_io(["status", {}], ["retrieved", hits(names)], ["done", {}]),
    "a list in the answer": lambda names: json.dumps({"answer": numbered(names)}),
    "the last message": lambda names: json.dumps(
        {"messages": [*({"role": "user"} for _ in names), {"role": "assistant", "sources": hits(names)}]}
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_settings_found_on_one_turn_read_the_next(shape):
    candidates = found(("/api/ask", SHAPES[shape](NAMES)))
    assert candidates[0].names == NAMES
    assert is_clear(candidates)
    later = record(("/api/ask", SHAPES[shape](["z", "y"]))).replay(candidates[0].capture)
    assert [hit.source for hit in later.hits] == ["z", "y"]


@pytest.mark.parametrize(
    ("last", "done"),
    [
        ({"type": "message_end"}, "@.type == 'message_end'"),
        ({"done": True}, "@.done == true"),
        ("[DONE]", "@ == '[DONE]'"),
        ({"type": "token"}, None),
        ({"type": "step_end"}, None),
    ],
)
def test_the_end_of_the_turn_is_a_frame_that_says_so_and_comes_once(last, done):
    [best] = found(("/ask", sse({"type": "step_end"}, {"sources": hits(NAMES)}, last)))
    assert best.capture.get("done") == done


def test_the_url_leaves_out_what_changes_between_conversations():
    [best] = found((f"GET /v1/chats/{UUIDS[0]}/42/Refunds%3F?token=secret", json.dumps(hits(NAMES))))
    assert (best.capture["url"], best.capture["method"]) == ("**/v1/chats/*/*/*", "GET")


def test_history_suggestions_and_tokens_are_not_hits():
    assert not found(
        ("GET /api/chats", json.dumps([{"id": 1, "title": "Refunds?"}, {"id": 2, "title": "Older"}])),
        ("/api/ask", sse(*({"type": "chunk", "id": "reply-1", "text": word} for word in NAMES))),
        ("/api/save", json.dumps({"context": [{"id": 1, "role": "user", "content": "Refunds?"}]})),
        ("GET /api/chat", json.dumps({"messages": {UUIDS[0]: {"sources": hits(NAMES)}}})),
        ("/api/quote", json.dumps({"passages": ["A sentence is no name."]})),
        ("/api/next", json.dumps({"suggestions": ["And seats?", "And tax?"]})),
    )


def test_citations_and_stages_do_not_rival_the_hits():
    reply = {"chunks": hits(NAMES), "cited_sources": ["b"], "debug": {"lexical_hits": hits(NAMES[::-1])}}
    candidates = found(("/ask", json.dumps(reply)))
    assert [each.capture["hits"] for each in candidates] == ["$.chunks", "$.debug.lexical_hits", "$.cited_sources"]
    assert is_clear(candidates)


def test_two_equally_likely_lists_are_left_to_the_user():
    candidates = found(("/ask", json.dumps({"retrieved": hits(NAMES), "reranked": hits(NAMES[::-1])})))
    assert [each.names for each in candidates] == [NAMES, NAMES[::-1]]
    assert not is_clear(candidates)


def test_a_common_url_and_chat_box_do_not_make_an_app_a_presets_own():
    stream = sse(*({"type": "reference", "content": {"title": name, "content": f"On {name}."}} for name in NAMES))
    presets = ["llamaindex", "llamaindex-python"]
    best, *_ = found(("/api/chat", stream), presets=presets, on_page=presets)
    assert (best.preset, best.names) == (None, NAMES)


def test_a_presets_transport_is_kept_where_the_app_puts_its_hits_elsewhere():
    output = {"data": [None, [], "Searched.", hits(NAMES)]}
    stream = sse(*({"msg": msg, "output": output} for msg in ("process_generating", "process_completed")))
    [best] = found(("GET /gradio_api/queue/data", stream), presets=["gradio"], on_page=["gradio"])
    assert (best.preset, best.capture["hits"]) == ("gradio", "$.output.data[3]")
    assert best.capture["frame"] == "@.msg == 'process_completed'"


def test_a_presets_filter_is_kept_where_only_the_fields_are_new():
    step = ["update_message", {"type": "retrieval", "output": json.dumps(hits(NAMES))}]
    [best] = found(("/ws/socket.io/", socket_io(["task_start", {}], step, ["task_end", {}])), presets=["chainlit"])
    assert best.capture == read_preset("chainlit")["capture"] | {"text": "$.text", "score": "$.score"}


def test_a_step_in_rank_order_beats_elements_in_none():
    step = ["update_message", {"type": "tool", "output": json.dumps(hits(NAMES))}]
    elements = (["element", {"name": name}] for name in reversed(NAMES))
    reply = "/ws/socket.io/", socket_io(["task_start", {}], step, *elements, ["task_end", {}])
    candidates = found(reply, presets=["chainlit", "chainlit-elements"], on_page=["chainlit"])
    assert [(each.names, each.retrieval.ordered) for each in candidates] == [(NAMES, True), (NAMES[::-1], False)]


def test_the_document_is_a_field_that_outlives_a_rebuild_and_tells_hits_apart():
    items = [
        {"id": uuid, "docId": uuid, "source": "upload", "payload": {"title": name, "page_content": "T"}, "_score": 1}
        for uuid, name in zip(UUIDS, NAMES, strict=True)
    ]
    fields = {"id": "$.id", "document": "$.payload.title", "text": "$.payload.page_content", "score": "$._score"}
    assert guess_fields(items) == fields


KEYS = st.sampled_from(["id", "type", "title", "score", "text", "sources", "role", "it's", 'a"b', "\\", "退款", ""])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | KEYS
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=15)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(VALUES, max_size=3), st.lists(KEYS, max_size=3))
def test_hits_are_found_wherever_they_lie_among_whatever_else(noise, keys):
    frame = {"chunks": hits(NAMES)}
    for key in keys:
        frame = {key: frame}
    assert NAMES in [each.names for each in found(("/ask", sse(*noise, ("retrieval", frame))))]


@pytest.mark.parametrize("frame", [lambda state: ("values", state), lambda state: {"type": "STATE_SNAPSHOT"} | state])
def test_settings_found_in_snapshots_of_state_do_not_credit_the_last_turns_hits(frame):
    [best] = found(("/ask", sse(frame({"context": []}), frame({"context": hits(NAMES)}))))
    follow_up = record(("/ask", sse(frame({"context": hits(NAMES)}), frame({"context": []}))))
    assert follow_up.replay(best.capture).hits == ()


def test_a_list_in_gradios_answer_is_read_from_the_whole_output_and_not_from_a_difference():
    text = numbered(NAMES)
    stream = sse(
        {"msg": "process_generating", "output": {"data": [None, [["append", [], text]]]}},
        {"msg": "process_completed", "output": {"data": [None, [{"role": "assistant", "content": [{"text": text}]}]]}},
    )
    [best] = found(("GET /gradio_api/queue/data", stream), presets=["gradio"], on_page=["gradio"])
    assert best.capture["frame"] == "@.msg == 'process_completed'"
