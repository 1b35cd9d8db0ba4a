"""A question gets its own spans, all of them, and no later than it must."""

import json
from random import Random

import pytest

from recallwright.askers.traces.store import MAX_TRACE_SPANS, SpanStore
from recallwright.capture.indirect import Progress
from recallwright.capture.spans.span import digest_of
from recallwright.core.errors import CaptureError, FatalCaptureError, NoHitsError
from tests.askers.traces.sdk import PARENT, App, config_with


class Run:
    """Drives a store by a clock that only moves when told to."""

    def __init__(self, **capture):
        self.store, self.app, self.now = SpanStore(config_with(capture).settings), App(), 0.0
        self._asked = {}

    def ask(self, question, is_watched=True):
        self.now += 0.001
        trace = self.store.open(digest_of(question), question if is_watched else None, self.now)
        self._asked[trace] = self.now
        return trace

    def export(self, spans=None):
        self.now += 0.001
        self.store.add(self.app.spans() if spans is None else spans, self.now)

    def answer(self, question, ids, trace=None):
        with self.app.chain(question, trace):
            self.app.search("as the app rewrote it", ids)
        self.export()

    def poll(self, trace, after=0.0, requests=(PARENT,)):
        """Gives the ids of each search, or None while the store waits. The reply came at once."""
        self.now += after
        waited = self.now - self._asked[trace]
        if found := self.store.poll(trace, Progress(waited, waited, requests), self.now):
            self.store.close(trace)
        return found and ["".join(each) for each in found.ids]

    def reopened(self):
        return [each.watch_id for each in self.store.late(self.now)[0]]

    def seconds_to_watch(self):
        return max(0, round(self.store.late(self.now)[1]))

    def answer_with_a_service(self, question, trace):
        """Exports the app's own spans, and gives those of the reranker that it called."""
        service = App("reranker")
        with self.app.chain(question, trace):
            self.app.search(question, "ab")
            with self.app.span("POST", {"url.full": "http://reranker/rank"}):
                service.rerank("b")
            self.app.leaf("POST", {"url.full": "http://model/chat"})
        self.export()
        return service.spans()


@pytest.fixture
def run():
    return Run()


@pytest.fixture
def known(run):
    """The run has seen one question come back under its trace id."""
    run.answer("first", "a", trace := run.ask("first"))
    assert run.poll(trace, 0.5) == ["a"]
    return run


def test_a_whole_trace_needs_no_wait(known):
    known.answer("q", "b", trace := known.ask("q"))
    assert known.poll(trace) == ["b"]


def test_a_trace_is_not_read_before_its_root_however_long_the_app_thinks(known):
    trace = known.ask("q")
    with known.app.chain("q", trace):
        known.app.search("q", "ab")
        known.export()
        assert known.poll(trace, 10) is None
        known.app.rerank("b")
    known.export()
    assert known.poll(trace) == ["b"]


def test_a_request_whose_spans_have_not_come_is_waited_for(known):
    known.answer("q", "b", trace := known.ask("q"))
    assert known.poll(trace, requests=(PARENT, "another request")) is None


def test_spans_that_come_after_their_parent_are_waited_for(known):
    trace = known.ask("q")
    with known.app.chain("q", trace):
        known.app.search("q", "ab")
        known.app.rerank("b")
    search, reranker, root = known.app.spans()
    known.export([root])
    known.export([search])
    assert known.poll(trace) is None
    known.export([reranker])
    assert known.poll(trace, 0.5) == ["b"]


def test_the_first_question_outwaits_the_default_batch_delay(run):
    trace = run.ask("q")
    with run.app.chain("q", trace):
        run.app.search("q", "ab")
        run.export()
        assert run.poll(trace, 5.5) is None


def test_spans_that_hold_no_search_are_not_blamed_on_the_header(run):
    trace = run.ask("q")
    with run.app.tracer.start_as_current_span("haystack.pipeline.run"):
        pass
    run.export()
    with pytest.raises(CaptureError, match="Add openinference-instrumentation-haystack"):
        run.poll(trace, 100)


def test_an_app_that_follows_the_header_never_gets_a_strangers_trace(known):
    trace = known.ask("q")
    known.answer("q", "x")
    assert known.poll(trace, 10) is None
    with pytest.raises(CaptureError, match="no search had this question's trace id"):
        known.poll(trace, 10)


def test_without_the_header_the_text_is_matched_whatever_its_case_and_spaces(run):
    trace = run.ask("What is  it?")
    run.answer("What is it? And more", "x")
    run.answer(json.dumps({"messages": [{"content": "earlier"}, {"content": "what is it?"}]}), "b")
    assert run.poll(trace, 0.5) == ["b"]


@pytest.mark.parametrize("given", [{"chat_history": ["q"], "input": "next"}, {"messages": ["q", "next"]}])
def test_a_question_in_another_ones_history_is_no_match(run, given):
    trace = run.ask("q")
    run.answer(json.dumps(given), "x")
    assert run.poll(trace, 10) is None


def test_a_retrieved_text_that_equals_a_question_is_no_match(run):
    trace = run.ask("q")
    with run.app.chain("another"):
        run.app.search("another", "x")
        run.app.leaf("format", {"input.value": json.dumps([{"title": "q"}])})
    run.export()
    assert run.poll(trace, 10) is None


def test_equal_questions_take_turns_until_the_header_is_known_to_work(run):
    trace = run.ask("q")
    assert run.ask("Q") is None
    run.answer("q", "a", trace)
    run.poll(trace, 0.5)
    assert None not in (run.ask("q"), run.ask("q"))


def test_an_earlier_asking_is_not_taken_for_the_next(run):
    trace = run.ask("q")
    with run.app.chain("q"):
        run.app.search("q", "a")
    run.export(spans := run.app.spans())
    assert run.poll(trace, 0.5) == ["a"]
    again = run.ask("q")
    run.export(spans)
    assert run.poll(again, 10) is None


def test_the_trace_of_a_failed_asking_is_not_taken_for_its_retry(run):
    run.store.close(failed := run.ask("q"))
    retry = run.ask("q")
    run.answer("q", "x", failed)
    assert run.poll(retry, 10) is None


def test_two_traces_that_differ_are_an_error(run):
    trace = run.ask("q")
    run.answer("q", "a")
    run.answer("q", "b")
    with pytest.raises(CaptureError, match=r"2 traces hold this question.*traceparent"):
        run.poll(trace, 0.5)


def test_questions_that_share_a_sockets_trace_are_told_apart(run):
    with run.app.span("socket", {"url.scheme": "ws"}):
        first, second = run.ask("one"), run.ask("two")
        run.answer("two", "b")
        run.answer("one", "a")
        assert (run.poll(first, 6.5), run.poll(second)) == (["a"], ["b"])
        third = run.ask("three")
        run.answer("three", "c")
    run.export()
    assert run.poll(third, 0.5) == ["c"]


def test_a_search_after_the_verdict_reopens_its_question_and_later_ones_wait_for_the_like():
    run = Run(settle=100)
    with run.app.span("socket", {"url.scheme": "ws"}), run.app.chain("q"):
        trace = run.ask("q")
        run.app.search("q", "a")
        run.export()
        assert run.poll(trace, 2) == ["a"]
        run.app.search("again", "b")
    run.export()
    assert run.reopened() == ["q"]
    run.answer("next", "c", trace := run.ask("next"))
    assert run.poll(trace, 2) is None
    assert run.poll(trace, 2) == ["c"]


def test_the_next_question_on_a_socket_reopens_nothing(run):
    with run.app.span("socket", {"url.scheme": "ws"}):
        for question in ("one", "two", "one"):
            trace = run.ask(question)
            with run.app.chain(question):
                run.app.search("as the app rewrote it", "a")
                run.export()
            run.export()
            assert run.poll(trace, 6.5) == ["a"]
    run.export()
    assert run.reopened() == []


def test_a_late_search_in_a_trace_of_its_own_reopens_the_question_that_it_names(run):
    trace = run.ask("q")
    run.answer("q", "a")
    assert run.poll(trace, 0.5) == ["a"]
    run.answer("q", "b")
    assert run.reopened() == ["q"]


def test_a_late_span_without_hits_reopens_nothing(known):
    known.answer("q", "b", trace := known.ask("q"))
    known.poll(trace)
    with known.app.span("save the conversation", trace=trace):
        pass
    known.export()
    assert known.reopened() == []


def test_the_run_outwaits_a_service_that_it_has_not_heard_from_once(run):
    run.answer("one", "a", trace := run.ask("one"))
    assert (run.poll(trace), run.seconds_to_watch()) == (["a"], 6)
    run.now += 6
    run.answer("two", "b", trace := run.ask("two"))
    assert (run.poll(trace), run.seconds_to_watch()) == (["b"], 0)


def test_a_question_that_cannot_be_reopened_waits_for_such_a_service_itself(run):
    late = run.answer_with_a_service("q", trace := run.ask("q", is_watched=False))
    assert run.poll(trace, 5) is None
    run.export(late)
    assert run.poll(trace, 6.1) == ["b"]


def test_a_slow_second_service_reopens_the_first_question_and_is_then_waited_for(run):
    late = run.answer_with_a_service("q", trace := run.ask("q"))
    assert run.poll(trace, 5) == ["ab"]
    run.export(late)
    assert run.reopened() == ["q"]
    for _ in range(2):
        late = run.answer_with_a_service("q", trace := run.ask("q"))
        assert run.poll(trace, 5) is None
        run.export(late)
        assert run.poll(trace) == ["b"]


def test_a_question_that_does_not_call_the_second_service_waits_for_it_only_once(run):
    run.export(run.answer_with_a_service("q", trace := run.ask("q")))
    assert run.poll(trace) == ["b"]
    run.answer("one", "a", trace := run.ask("one"))
    assert (run.poll(trace), run.poll(trace, 6.1)) == (None, ["a"])
    run.answer("two", "a", trace := run.ask("two"))
    assert run.poll(trace) == ["a"]


def test_one_trace_with_everyones_searches_is_an_error(run):
    trace, _ = run.ask("one"), run.ask("two")
    with run.app.span("worker", trace=trace):
        run.app.search("one", "a")
        run.app.search("two", "b")
    run.export()
    with pytest.raises(FatalCaptureError, match="searches for others"):
        run.poll(trace, 0.5)


def test_no_span_at_all_names_the_variables(run):
    with pytest.raises(FatalCaptureError, match=r"OTEL_EXPORTER_OTLP_ENDPOINT=http://127\.0\.0\.1:4318"):
        run.poll(run.ask("q"), 16)


def answer_without_a_search(run):
    with run.app.chain("q", trace := run.ask("q")):
        pass
    run.export()
    return run.poll(trace, 6.5)


def test_a_trace_with_no_search_is_an_error(run):
    with pytest.raises(NoHitsError, match="no retriever's span, only chain"):
        answer_without_a_search(run)


def test_an_app_may_be_allowed_not_to_search():
    assert answer_without_a_search(Run(emptyWhenAbsent=True)) == []


def test_a_trace_past_the_limit_is_an_error(run):
    with run.app.chain("q", trace := run.ask("q")):
        for _ in range(MAX_TRACE_SPANS):
            run.app.leaf("step", {})
    run.export()
    with pytest.raises(CaptureError, match="5,000 in one trace"):
        run.poll(trace)


@pytest.mark.parametrize("seed", range(20))
def test_however_batches_interleave_each_question_gets_its_own_final_list(seed):
    chance, run = Random(seed), Run()
    traces = {letter: run.ask(f"about {letter}") for letter in "abcdef"}
    queues = []
    for letter, trace in traces.items():
        with run.app.chain(f"about {letter}", trace if seed % 2 else None):
            run.app.search("rewritten", f"z{letter}")
            run.app.rerank(letter)
        queues.append(run.app.spans())
    results = {}
    while queues := [queue for queue in queues if queue]:
        run.export([chance.choice(queues).pop(0)])
        for letter in sorted(traces.keys() - results.keys()):
            if found := run.poll(traces[letter], chance.random() / 10):
                results[letter] = found
    results |= {letter: run.poll(trace, 6) for letter, trace in traces.items() if letter not in results}
    assert results == {letter: [letter] for letter in traces}
