import json

import pytest

from recallwright.capture.completion import Timing
from recallwright.capture.exchange import SOCKET, Exchange
from recallwright.capture.framing import Frame
from recallwright.capture.reader import Reader
from recallwright.capture.turn import MAX_TURN_MB, Turn
from recallwright.config.settings import Settings
from recallwright.core.errors import CaptureError, NoHitsError, NoReplyError
from recallwright.core.question import Question
from recallwright.core.template import fill_body, fill_url

URL = "http://app/api/retrieve"
DONE = "@.type == 'done'"


def start(capture=None, persona=None, timing=None, **more):
    settings = {"use": {"baseURL": "http://app"}, "chat": {"input": "#q"}, "goldsets": ["g"], "capture": capture or {}}
    question = Question("q", persona=persona, watch_id="q")
    return Turn(Reader(Settings.model_validate(settings | more)), question, timing or Timing(), 0)


def send(turn, *frames, at=0.0, closed=True, method="POST", status=200, body="q"):
    exchange = Exchange(method, URL, body, status, closed=closed)
    turn.see(exchange, [each if isinstance(each, Frame) else Frame(each) for each in frames], 1, at, None)
    return exchange


def captured(capture, *frames, **more):
    turn = start(capture, **more)
    send(turn, *frames)
    return turn.outcome(2)


def ids(retrieval):
    return [hit.id for hit in retrieval.hits]


def chunks(*names):
    return {"chunks": [{"id": name} for name in names]}


def test_an_empty_list_is_a_result_and_no_list_is_an_error():
    assert captured({}, chunks()).hits == ()
    assert captured({"hits": "$.chunks[*]"}, chunks()).hits == ()
    for reply in ({}, {"chunks": None}):
        with pytest.raises(NoHitsError):
            captured({}, reply)


def test_a_whole_number_is_an_id():
    assert ids(captured({}, chunks(7, 8.0, "007"))) == ["7", "8", "007"]


@pytest.mark.parametrize("bad", [None, True, 1.5, " ", ["a"]])
def test_other_ids_are_errors_even_after_good_ones(bad):
    with pytest.raises(CaptureError, match=r"in hit 3, capture\.id"):
        captured({}, chunks("a", 2.0, bad))


def test_a_list_can_be_json_inside_a_string():
    frame = ["update", {"output": json.dumps([{"id": "a"}, {"id": "b"}])}]
    assert ids(captured({"frame": "@[0] == 'update'", "hits": ["$[1].output", "$"]}, ["other", {}], frame)) == [
        "a",
        "b",
    ]


def test_parallel_arrays_are_zipped_and_must_be_as_long_as_each_other():
    capture = {"hits": "$.sources", "zip": {"meta": "$.metadata", "text": "$.document"}, "id": "$.meta.name"}
    source = {"metadata": [{"name": "a"}, {"name": "b"}], "document": ["one", "two"]}
    assert [hit.text for hit in captured(capture | {"text": "$.text"}, {"sources": [source]}).hits] == ["one", "two"]
    with pytest.raises(CaptureError, match="meta: 2, text: 1"):
        captured(capture, {"sources": [source | {"document": ["one"]}]})


def test_a_regex_picks_from_a_field_and_a_pattern_from_text():
    assert captured({"document": {"path": "$.id", "regex": "(.*)#"}}, chunks("faq#2")).hits[0].document == "faq"
    assert ids(captured({"hits": "$.answer", "pattern": r"\[(?P<id>\w+)\]"}, {"answer": "See [a], [b]."})) == ["a", "b"]


def test_the_last_list_stands_and_padding_and_repeats_do_not_count():
    retrieval = captured({}, chunks(), chunks("a"), chunks("b"), chunks("b"), chunks())
    assert (ids(retrieval), len(retrieval.searches)) == (["b"], 2)


def test_one_hit_per_frame_is_appended():
    capture = {"event": "source", "hits": "$", "combine": "append"}
    frames = [Frame({"id": "a"}, "source"), Frame({"id": "x"}, "token"), Frame({"id": "b"}, "source")]
    retrieval = captured(capture, *frames)
    assert (ids(retrieval), retrieval.searches) == (["a", "b"], ())


@pytest.mark.parametrize(("order", "expected"), [("wire", "abc"), ("score", "bca"), ("distance", "abc")])
def test_sorting_by_score_keeps_ties_in_the_apps_order(order, expected):
    reply = {"chunks": [{"id": "a", "s": 0.1}, {"id": "b", "s": "0.9"}, {"id": "c", "s": 0.9}]}
    assert ids(captured({"score": "$.s", "order": order}, reply)) == list(expected)


def test_ids_are_mapped_to_the_gold_sets():
    assert ids(captured({"mapIds": {"stg-1": "faq"}}, chunks("stg-1", "other"))) == ["faq", "other"]


def test_half_an_emoji_can_still_be_written():
    retrieval = captured({"text": "$.text"}, {"chunks": [{"id": "a", "text": "cut \ud83d"}]})
    assert json.loads(retrieval.model_dump_json())["hits"][0]["text"] == "cut ?"


def test_a_hit_outside_the_scope_is_marked_at_any_stage():
    personas = {"acme": {"scope": {"rule": "@.tenant == 'acme'", "documents": ["public/*"]}}}
    reply = {"chunks": [{"id": "a", "tenant": "acme"}, {"id": "public/b"}], "pool": [{"id": "c"}]}
    retrieval = captured({"stages": {"pool": {"hits": "$.pool"}}}, reply, persona="acme", personas=personas)
    assert [hit.foreign for hit in (*retrieval.hits, *retrieval.stages["pool"])] == [False, False, True]


def test_a_stage_that_was_not_sent_is_unknown():
    assert captured({"stages": {"pool": {"hits": "$.pool"}}}, chunks("a")).stages == {}


def test_the_reply_schema_is_enforced_without_quoting_the_reply():
    schema = {"properties": {"version": {"const": 2}}}
    with pytest.raises(CaptureError, match=r"\$.version \(const: 2\)") as raised:
        captured({"replySchema": schema}, chunks("a") | {"version": "secret-value"})
    assert "secret-value" not in str(raised.value)


def test_an_error_inside_a_successful_response_is_not_an_empty_result():
    with pytest.raises(CaptureError, match="reported an error"):
        captured({"error": "@.error"}, chunks() | {"error": "index is gone"})


def test_an_error_frame_is_quoted_without_its_ids_so_that_one_failure_reads_as_one():
    with pytest.raises(CaptureError, match=r"It said: index is gone$"):
        captured({"error": "@.error"}, chunks() | {"id": "8478f4fd", "error": {"detail": "index is gone"}})
    with pytest.raises(CaptureError, match="'error': 503"):
        captured({"error": "@.error"}, chunks() | {"error": 503})


def test_a_stream_that_ends_before_its_done_frame_is_an_error():
    with pytest.raises(CaptureError, match=r"sent hits, but no capture\.done frame"):
        captured({"done": DONE, "combine": "append"}, chunks("a"))


def test_frames_before_the_start_and_after_the_end_are_not_the_turns():
    frames = [chunks("old"), {"type": "done"}, {"type": "start"}, chunks("a"), {"type": "done"}, chunks("late")]
    assert ids(captured({"start": "@.type == 'start'", "done": DONE}, *frames)) == ["a"]


def test_a_turn_without_a_list_is_empty_only_where_the_config_says_so():
    assert captured({"done": DONE, "emptyWhenAbsent": True}, {"type": "done"}).hits == ()
    with pytest.raises(NoHitsError):
        captured({"done": DONE}, {"type": "done"})


def test_an_empty_list_on_a_socket_is_given_time_to_be_replaced():
    turn = start()
    exchange = send(turn, chunks(), closed=False, method=SOCKET)
    assert turn.outcome(3) is None
    turn.see(exchange, [Frame(chunks("a"))], 1, 3, None)
    assert ids(turn.outcome(6)) == ["a"]


def test_on_a_shared_socket_only_frames_with_an_id_that_the_page_sent_count():
    turn = start({"turnId": "$.turn", "done": DONE})
    frames = [chunks("theirs") | {"turn": "t-1"}, chunks("ours") | {"turn": "t-2"}, {"type": "done", "turn": "t-2"}]
    send(turn, *frames, method=SOCKET, closed=False)
    assert turn.outcome(1) is None
    turn.note_sent('{"id": "t-2"}', 1)
    assert ids(turn.outcome(2)) == ["ours"]


def test_a_failure_is_forgiven_only_if_the_app_retries_the_same_request():
    for retry, succeeds in (("q", True), ("another", False)):
        turn = start()
        send(turn, status=503)
        assert turn.outcome(0.1) is None
        send(turn, chunks("a"), at=0.1, body=retry)
        if succeeds:
            assert ids(turn.outcome(1)) == ["a"]
        else:
            with pytest.raises(CaptureError, match="HTTP 503"):
                turn.outcome(1)


def test_a_stream_that_never_sends_hits_ends_at_the_timeout():
    turn = start()
    send(turn, {"type": "token"}, {"type": "token"}, closed=False)
    assert turn.outcome(14) is None
    with pytest.raises(NoReplyError, match="sent 2 frames"):
        turn.outcome(15)


def test_a_stream_past_the_limit_ends_at_once():
    turn = start()
    turn.see(Exchange("POST", URL), [], MAX_TURN_MB * 2**20 + 1, 0, None)
    with pytest.raises(CaptureError, match="limit of 64 MB"):
        turn.outcome(0)


def test_a_question_stays_text_in_a_request():
    values = {"query": 'a&b="{{k}}"/c', "k": 5}
    assert fill_url("/find?q={{query}}", values) == "/find?q=a%26b%3D%22%7B%7Bk%7D%7D%22%2Fc"
    assert fill_body({"q": ["ask: {{query}}"], "k": "{{k}}"}, values) == {"q": ['ask: a&b="{{k}}"/c'], "k": 5}
