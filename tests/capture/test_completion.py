"""A turn ends with the list that the app answered from, and waits no longer than the app has given cause for."""

import pytest

from recallwright.capture.completion import Timing
from recallwright.capture.exchange import SOCKET, Exchange
from recallwright.capture.framing import Frame
from recallwright.core.errors import CaptureError, NoReplyError
from tests.capture.test_turn import DONE, URL, chunks, ids, send, start

TIMER = "a timer of 500 ms"


@pytest.fixture
def timing():
    """The run has seen one plain turn."""
    turn = start(timing=(timing := Timing()))
    send(turn, chunks("first"))
    assert turn.outcome(1)
    return timing


def more(turn, exchange, data, at):
    turn.see(exchange, [Frame(data)], 1, at, None)


def test_a_plain_turn_waits_only_the_first_time(timing):
    first, later = start(), start(timing=timing)
    for turn in (first, later):
        send(turn, chunks("a"))
    assert (first.outcome(0), ids(later.outcome(0))) == (None, ["a"])


def test_a_response_is_read_to_its_end_however_long_it_is_silent(timing):
    turn = start(timing=timing)
    stream = send(turn, chunks("pool"), closed=False)
    assert turn.outcome(12) is None
    stream.closed = True
    more(turn, stream, chunks("reranked"), 12)
    assert ids(turn.outcome(12)) == ["reranked"]


def test_a_response_that_is_stuck_after_its_first_list_is_an_error(timing):
    turn = start(timing=timing)
    send(turn, chunks("pool"), closed=False)
    with pytest.raises(NoReplyError, match="sent hits, but did not end"):
        turn.outcome(15)


def test_an_answer_may_outlast_the_timeout(timing):
    turn = start(timing=timing)
    more(turn, send(turn, chunks("a"), closed=False), {"token": "word"}, 14.9)
    assert ids(turn.outcome(15)) == ["a"]


def test_an_app_that_never_ends_its_responses_is_outwaited_once():
    first, later = start(timing=(timing := Timing())), start(timing=timing)
    for turn in (first, later):
        send(turn, chunks("a"), closed=False)
    assert first.outcome(14) is None
    assert ids(first.outcome(15)) == ids(later.outcome(1)) == ["a"]


def test_a_socket_that_keeps_talking_is_waited_for(timing):
    turn = start(timing=timing)
    socket = send(turn, chunks("pool"), closed=False, method=SOCKET)
    more(turn, socket, {"status": "reranking"}, 2.5)
    assert turn.outcome(4) is None


@pytest.mark.parametrize("capture", [{}, {"done": DONE}])
def test_a_search_after_a_timer_is_waited_for_every_time(timing, capture):
    for _ in range(2):
        turn = start(capture, timing=timing)
        send(turn, chunks("weak"), {"type": "done"})
        turn.note_pending([TIMER], 0)
        assert turn.outcome(0.49) is None
        turn.note_pending([], 0.5)
        turn.begin(second := Exchange("POST", URL, "wider"), 0.5)
        assert turn.outcome(3) is None
        second.status, second.closed = 200, True
        turn.see(second, [Frame(chunks("wide")), Frame({"type": "done"})], 1, 3, None)
        assert ids(turn.outcome(3)) == ["wide"]


def test_a_timer_that_led_to_nothing_is_not_waited_for_again(timing):
    first, later = start(timing=timing), start(timing=timing)
    for turn, at in ((first, 0), (later, 1)):
        send(turn, chunks("a"), at=at)
        turn.note_pending([TIMER], at)
    first.note_pending([], 0.5)
    assert ids(first.outcome(1)) == ids(later.outcome(1)) == ["a"]


def test_a_request_that_the_page_retries_after_a_timer_is_no_error(timing):
    turn = start(timing=timing)
    send(turn, status=500)
    turn.note_pending([TIMER], 0)
    assert turn.outcome(2) is None
    turn.note_pending([], 2)
    send(turn, chunks("a"), at=2)
    assert ids(turn.outcome(2)) == ["a"]


def test_a_failure_stands_once_the_timer_has_led_to_nothing(timing):
    turn = start(timing=timing)
    send(turn, status=500)
    turn.note_pending([TIMER], 0)
    turn.note_pending([], 0.5)
    with pytest.raises(CaptureError, match="HTTP 500"):
        turn.outcome(1)


@pytest.mark.parametrize(
    ("body", "hit", "reopened"), [("wider", "a", ["q"]), ("q", "b", ["q"]), ("q", "a", [])], ids=str
)
def test_a_late_request_reopens_the_turn_unless_it_changes_nothing(timing, body, hit, reopened):
    turn = start(timing=timing)
    send(turn, chunks("a"))
    turn.outcome(0)
    send(turn, chunks(hit), at=2, body=body)
    assert [each.watch_id for each in timing.reopened] == reopened


def test_after_a_late_request_every_turn_waits_longer_than_that_even_with_settle(timing):
    turn, later = start(timing=timing), start({"settle": 0}, timing=timing)
    for each in (turn, later):
        send(each, chunks("a"))
    turn.outcome(0)
    send(turn, at=2, body="wider")
    assert (later.outcome(2.5), ids(later.outcome(3))) == (None, ["a"])
