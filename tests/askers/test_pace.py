import heapq
import random
from statistics import mean

import pytest

from recallwright.askers.pace import TIMEOUT_UNDER_LOAD, Pace, Tries
from recallwright.core.errors import NoReplyError, RateLimitedError, TransientError

TIMEOUT = 15


def simulate(capacity, service, questions=300):
    """Asks an app that serves `capacity` questions at once and queues the rest. Gives each crowd and latency."""
    pace, now, free_at, in_flight, seen = Pace(16, TIMEOUT), 0.0, [0.0] * capacity, [], []
    while len(seen) < questions:
        while pace.has_room(len(in_flight), now):
            end = max(now, heapq.heappop(free_at)) + service(len(seen))
            heapq.heappush(free_at, end)
            heapq.heappush(in_flight, (end, now, len(in_flight) + 1))
        now, began, crowd = in_flight[0]
        pace.answered(crowd, len(in_flight), began, now - began)
        heapq.heappop(in_flight)
        seen.append((crowd, now - began))
    return [crowd for crowd, _ in seen], [seconds for _, seconds in seen]


def noisy(seed, seconds, spread):
    rng = random.Random(seed)
    return lambda _: seconds * rng.lognormvariate(0, spread)


def test_an_app_with_room_to_spare_gets_every_lane_within_a_few_answers():
    crowds, _ = simulate(100, lambda _: 0.3)
    assert set(crowds[35:]) == {16}


def test_noisy_latency_is_not_taken_for_overload():
    assert min(mean(simulate(100, noisy(seed, 1, 0.6))[0]) for seed in range(50)) > 10


@pytest.mark.parametrize("capacity", [1, 2, 4])
def test_an_app_that_queues_is_kept_busy_and_never_times_out(capacity):
    for seed in range(50):
        crowds, latencies = simulate(capacity, noisy(seed, 2, 0.2))
        assert max(latencies) < TIMEOUT
        assert 0.9 * capacity < mean(crowds) < 2.5 * capacity


def test_a_slow_first_answer_does_not_hide_a_queue():
    _, latencies = simulate(1, lambda answered: 2 if answered else 12)
    assert max(latencies) < TIMEOUT


def test_a_number_that_the_user_set_is_kept_however_slow_the_app():
    pace = Pace(8, TIMEOUT, is_fixed=True)
    for crowd in [*range(1, 9)] * 10:
        pace.answered(crowd, crowd, 0, crowd)
    assert pace.width == 8


def test_a_429_pauses_all_and_halves_the_width_until_the_app_has_recovered():
    pace = Pace(8, TIMEOUT, is_fixed=True)
    for _ in range(3):
        pace.failed(RateLimitedError("", "2"), Tries(), 8, 9, 10)
    assert (pace.has_room(0, 11.9), pace.has_room(0, 12), pace.width) == (False, True, 4)
    for _ in range(100):
        pace.answered(4, 4, 12, 1)
    assert pace.width == 8


def test_a_503_in_a_crowd_gives_up_the_place_in_which_it_happened():
    pace = Pace(8, TIMEOUT, is_fixed=True)
    pace.failed(TransientError("", "HTTP 503"), Tries(), 3, 0, 1)
    assert pace.width == 2


def test_a_timeout_in_a_crowd_is_asked_again_once():
    pace, tries = Pace(16, TIMEOUT), Tries()
    pace.failed(NoReplyError(), tries, 2, 0, 1)
    assert tries.faults == [TIMEOUT_UNDER_LOAD]
    with pytest.raises(NoReplyError):
        pace.failed(NoReplyError(), tries, 2, 0, 1)


def test_a_timeout_of_a_question_that_was_alone_stands():
    with pytest.raises(NoReplyError):
        Pace(16, TIMEOUT).failed(NoReplyError(), Tries(), 1, 0, 1)


def faults_among(*askings):
    """Counts the recorded faults, given when each question was sent and ended, and whether it failed."""
    pace, tries = Pace(8, TIMEOUT, is_fixed=True), [Tries() for _ in askings]
    for (sent, ended, fails), each in zip(askings, tries, strict=True):
        if fails:
            pace.failed(TransientError("", "HTTP 502"), each, 8, sent, ended)
        else:
            pace.answered(8, 8, sent, ended - sent)
    return sum(len(each.own_faults) for each in tries)


def test_questions_that_fail_while_in_flight_together_are_one_fault():
    assert faults_among(*((number / 10, 1 + number / 10, True) for number in range(8))) == 1


def test_a_failure_of_a_question_that_was_sent_after_the_last_fault_is_another():
    assert faults_among((0, 1, True), (1.5, 2, True)) == 2


def test_failures_are_two_faults_where_a_question_between_them_got_through():
    assert faults_among((0, 1, True), (0.1, 1.1, False), (0.2, 1.2, True)) == 2
