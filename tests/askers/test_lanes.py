import random
from contextlib import suppress
from time import monotonic

import psutil
import pytest
from aiohttp import web
from playwright.sync_api import Error

from recallwright.askers.breaker import NotAskedError
from recallwright.askers.pace import TIMEOUT_UNDER_LOAD
from recallwright.core.errors import CaptureError, FatalCaptureError, NoReplyError
from recallwright.core.question import Job, Question
from tests.stub.app import best_hit


def questions(count):
    return [f"question {number}" for number in range(count)]


def test_sixteen_lanes_never_credit_a_hit_to_the_wrong_query(drive, stub):
    """With random delays, replies after the timeout, the app's own retries, open streams and stored history."""
    rng, asked = random.Random(5), questions(48)
    late = set(asked[7::16])
    delays = {text: 7 if text in late else rng.uniform(0, 0.4) for text in asked}
    stub.delay, stub.holds_streams = delays.get, True
    page = "transport=stream&framing=sse&retryAfter=900&store=local&answer"
    outcomes = drive(page, lanes=16, timeout=6000, capture={"done": "@.type == 'done'"}).ask_all(asked)
    for text, outcome in zip(asked, outcomes, strict=True):
        # The pool may be busy elsewhere until a late reply has come. Then it is still that query's own.
        assert outcome == best_hit(text) or (text in late and isinstance(outcome, NoReplyError))
    assert stub.most_in_flight > 2
    assert not any(body["history"] for body in stub.asked)


def test_a_reply_after_the_timeout_is_not_the_next_querys(drive, stub):
    stub.delay = {"slow one": 3.5, "next one": 1, "warm up": 0}.get
    outcomes = drive(lanes=1, timeout=3000).ask_all(["warm up", "slow one", "next one"])
    assert isinstance(outcomes[1], NoReplyError)
    assert outcomes[2] == best_hit("next one")


def test_a_page_is_loaded_once_and_each_question_asked_once(drive, stub):
    assert drive(lanes=1).ask_all(questions(8)) == list(map(best_hit, questions(8)))
    assert (stub.page_loads, stub.queries) == (1, questions(8))


@pytest.mark.parametrize("store", ["local", "session", "cookie"])
def test_a_conversation_that_is_restored_on_reload_is_not_carried_along(drive, stub, store):
    assert drive(f"store={store}", lanes=1, chat={"newChat": None}).ask_all(questions(3))[-1] == best_hit("question 2")
    assert [body["history"] for body in stub.asked] == [[]] * 3


def test_a_new_chat_button_that_keeps_the_history_is_not_trusted(drive, stub):
    stub.hits = lambda body: stub.usual_hits(body | {"query": " ".join([*body["history"], body["query"]])})
    assert drive("forgetful", lanes=1).ask_all(questions(4)) == list(map(best_hit, questions(4)))


def test_a_conversation_that_nothing_clears_stops_the_run(drive):
    driver = drive('forgetful&restored=["question 0"]', lanes=1)
    assert "sent an earlier conversation along" in str(driver.ask_all(questions(2))[1])


def test_a_page_that_ignores_scripted_input_is_typed_into(drive, stub, monkeypatch):
    monkeypatch.setattr("recallwright.askers.browser.conversation._TO_SEND", 0.3)
    assert drive("trusted", lanes=1).ask_all(questions(4)) == list(map(best_hit, questions(4)))
    assert stub.queries == questions(4)


def test_only_the_last_turn_of_a_conversation_is_scored(drive, stub):
    driver = drive("answer", lanes=1)
    for last in ("and then", "what next"):
        assert driver.ask(last, history=("first of all", "after that")).hits[0].id == best_hit(last)
        assert stub.asked[-1]["history"] == ["first of all", "after that"]


def test_no_stream_is_left_open(drive, stub):
    stub.holds_streams = True
    driver = drive("answer", lanes=1)
    assert driver.ask_all(questions(8)) == list(map(best_hit, questions(8)))
    assert stub.answers > 0
    driver.wait_until(lambda: stub.open_streams == 0)


@pytest.mark.parametrize(("turn_id", "lanes", "is_parallel"), [(None, None, False), ("$.turn", 2, True)])
def test_a_socket_shared_between_tabs_gives_each_query_its_own_hits(drive, stub, turn_id, lanes, is_parallel):
    stub.broadcasts, stub.delay = True, lambda query: 0.8 if turn_id and query == "question 2" else 0.1
    # The first two questions are asked alone. The next waits for company, however slowly the tabs open.
    stub.holds = lambda query: turn_id and query not in questions(2) and stub.most_in_flight < 2
    driver = drive("transport=socket", lanes=lanes, capture={"done": "@.type == 'done'", "turnId": turn_id})
    assert driver.ask_all(questions(5)) == list(map(best_hit, questions(5)))
    assert (stub.most_in_flight > 1) == is_parallel


def test_retry_after_is_honoured(drive, stub):
    times = []

    def limited(body):
        times.append(monotonic())
        return web.Response(status=429, headers={"Retry-After": "1.3"}) if len(times) == 2 else None

    stub.reply = limited
    assert drive(lanes=1).ask_all(questions(3)) == list(map(best_hit, questions(3)))
    assert times[2] - times[1] >= 1.3


def test_a_page_that_is_slow_to_load_holds_up_no_other_lane(drive, stub):
    # Pages load side by side only where that fits well within the timeout, which a busy machine must not decide.
    driver, held = drive(lanes=2, timeout=90_000, chat={"newChat": None}), []
    driver.ask_all(["warm up", "warm on", "warm enough"])
    driver.page.context.route("**/chat.js", lambda route: held.append(route), times=1)
    jobs = [Job(text, Question(text)) for text in questions(4)]
    for job in jobs:
        driver.pool.prefetch(job)
    # This hands out the first two questions, and one of them goes to the page whose reload is held.
    driver.pool._move(None, 0)
    assert [driver.pool.get(job).hits[0].id for job in jobs[2:]] == list(map(best_hit, questions(4)[2:]))
    (stuck,) = (job for job in jobs if job.name not in stub.queries)
    held[0].continue_()
    assert driver.pool.get(stuck).retries == ()


def test_a_load_that_times_out_beside_other_work_is_tried_again_and_reported(drive):
    driver = drive(lanes=1, timeout=4000, chat={"newChat": None})
    driver.ask("warm up")
    driver.page.route("**/chat.js", lambda route: None, times=1)
    retrieval = driver.ask("next one")
    assert (retrieval.hits[0].id, retrieval.retries) == (best_hit("next one"), (TIMEOUT_UNDER_LOAD,))


def test_lanes_that_are_loading_are_not_taken_for_room_in_an_app_that_queues(drive, stub):
    free_at = [0]

    def one_at_a_time(query):
        free_at[0] = max(free_at[0], monotonic()) + 0.5
        return free_at[0] - monotonic()

    stub.delay = one_at_a_time
    assert drive(chat={"newChat": None}).ask_all(questions(14)) == list(map(best_hit, questions(14)))
    assert stub.most_in_flight <= 4


def test_a_blip_that_hits_several_lanes_at_once_is_one_fault(drive, stub):
    driver, hit = drive(lanes=3), set(questions(6)[3:])
    stub.holds = lambda query: query in hit and not hit.issubset(stub.queries)
    stub.reply = lambda body: (
        web.Response(status=502) if body["query"] in hit and stub.queries.count(body["query"]) == 1 else None
    )
    jobs = [Job(text, Question(text)) for text in questions(6)]
    for job in jobs:
        driver.pool.prefetch(job)
    assert [fault for job in jobs for fault in driver.pool.get(job).retries] == ["HTTP 502"]
    assert len(stub.asked) == 9


def crash(page):
    with page.expect_event("crash"), suppress(Error):
        page.goto("chrome://crash")


def test_a_page_that_crashes_between_questions_costs_no_query(drive):
    driver = drive(lanes=1)
    driver.ask("warm up")
    crash(driver.page)
    assert driver.ask_all(questions(3)) == list(map(best_hit, questions(3)))


def test_a_page_that_crashes_during_a_question_costs_that_query_alone(drive, stub):
    stub.delay = lambda query: 60 if query == "question 0" else 0
    driver = drive(lanes=1)
    # The pool sends a waiting question as soon as the lane is free.
    driver.pool.prefetch(Job("0", Question("question 0")))
    driver.ask("warm up")
    crash(driver.page)
    first, *rest = driver.ask_all(questions(3))
    assert isinstance(first, CaptureError)
    assert "use fewer lanes" in str(first)
    assert rest == [best_hit("question 1"), best_hit("question 2")]


@pytest.mark.usefixtures("short_wait")
def test_an_app_that_hangs_is_not_waited_for_again_and_again(drive, stub):
    stub.delay = lambda query: 60
    outcomes = drive(lanes=2).ask_all(questions(500))
    assert all(isinstance(outcome, CaptureError) for outcome in outcomes)
    assert isinstance(outcomes[-1], NotAskedError)
    assert len(stub.asked) < 6


@pytest.mark.parametrize("setting", ["input", "send"])
def test_a_wrong_selector_stops_the_run_at_once(drive, setting):
    first, *rest = drive(chat={setting: "#nothing"}, timeout=2000).ask_all(questions(50))
    assert isinstance(first, FatalCaptureError)
    assert f"chat.{setting} #nothing matches nothing" in str(first)
    assert all(isinstance(outcome, NotAskedError) for outcome in rest)


def test_fresh_context_mode_shares_nothing(drive, stub):
    assert drive("store=local", fresh=True, lanes=1).ask_all(questions(2)) == list(map(best_hit, questions(2)))
    assert stub.page_loads == 2


def test_a_driver_that_dies_is_an_error_and_no_failure(project, stub):
    earlier = set(psutil.Process().children(recursive=True))

    def kill_driver(query):
        if query == "question 2":
            started = set(psutil.Process().children(recursive=True)) - earlier
            next(each for each in started if "run-driver" in each.cmdline()).kill()
        return 0.1

    stub.delay = kill_driver
    done = project.run("--lanes", "1", timeout=120)
    assert done.returncode == 2, done.output
    assert "driver has died" in done.output
