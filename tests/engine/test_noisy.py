"""`gate.noisy`, from recording the rates to a later run's verdict."""

import random
import statistics
from itertools import product

import pytest
import scipy

from recallwright.core.errors import CaptureError, RecallwrightError
from recallwright.gate.judge import Judge
from recallwright.gate.policy import Policy
from recallwright.gate.rates import RateTest, Trouble, p_value, rate_of
from recallwright.gate.result import Asking
from recallwright.gate.weakening import weakened
from recallwright.runs.accept import accept
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.compare import compare_runs
from tests.gating import ANN, blocking, got, query, said
from tests.scripted import ScriptedAsker, scripted_run


class App:
    """Gives each query the replies of its pattern in turn: a finds the label, x does not, and - is no hit at all."""

    def __init__(self, folder, queries, **gate):
        self.folder, self.queries, self.file = folder, queries, folder / "baseline.json"
        self.settings = {"gate": {"noisy": True, "baseline": "baseline.json", **gate}}

    def run(self, others="a", options=None, **patterns):
        def reply(job):
            pattern = patterns.get(job.name, others)
            return pattern(job) if callable(pattern) else pattern[job.number % len(pattern)].strip("-")

        self.asker = ScriptedAsker(reply)
        return scripted_run(self.folder, self.queries, self.asker, self.settings, **options or {})

    def record(self, others="a", signature=ANN, repeat=10, **patterns):
        return self.accept(self.run(others, {"repeat": repeat}, **patterns), signature)

    def accept(self, run, signature=None):
        outcome = accept(run, self.baseline, signature)
        write_baseline(self.file, outcome.baseline)
        return outcome

    @property
    def baseline(self):
        return read_baseline(self.file) if self.file.exists() else None

    def asked(self, name):
        return sum(job.name == name for job in self.asker.asked)


@pytest.fixture
def app(tmp_path):
    app = App(tmp_path, [query("steady"), query("unsteady"), query("other")])
    assert app.record(unsteady="aax", signature=None).unsigned_misses == []
    return app


def test_the_p_value_is_fishers():
    for then, now, asked in product((0, 3, 10), (0, 1, 4), (4, 30)):
        expected = scipy.stats.fisher_exact([[now, asked - now], [then, 10 - then]], alternative="greater").pvalue
        assert p_value(then, 10, now, asked) == pytest.approx(expected)


def test_without_rates_the_run_cannot_be_judged_and_gives_the_commands(tmp_path):
    app = App(tmp_path, [query("one"), query("two")], noisy=False)
    app.accept(app.run())
    app.settings["gate"]["noisy"] = True
    run = app.run(two="x")
    assert run.verdict == "error"
    assert "recallwright run --repeat 10, and then recallwright baseline update" in said(run, "baseline")
    assert app.record(two="ax").signed == ["two"]
    assert app.run(two="ax").verdict == "pass"


def test_first_rates_carry_no_real_loss_in_without_a_signature(tmp_path):
    app = App(tmp_path, [query(f"q{at}") for at in range(20)], noisy=False)
    app.accept(app.run())
    app.settings["gate"]["noisy"] = True
    assert len(app.record("axxx", signature=None).unsigned_losses) == 20


def test_a_steady_query_is_asked_once_and_an_unsteady_one_three_times(app):
    run = app.run(unsteady="xaa")
    assert (run.verdict, app.asked("steady"), app.asked("unsteady")) == ("pass", 1, 3)
    assert (str(run.queries[1].rate), str(run.queries[1].before.rate)) == ("2 of 3", "7 of 10")
    assert run.metrics.recall == pytest.approx((2 + 2 / 3) / 3)
    assert run.comparison.recall.before == pytest.approx(0.9)
    assert "1 of 3 queries unsteady in the baseline, 1.67 askings a query" in said(run, "noise")
    assert "about 2.2 false alarms in 1,000 runs" in said(run, "noise")


def test_a_miss_that_recovers_passes_and_is_still_counted(app):
    run = app.run(steady="x" + "a" * 29)
    assert (run.verdict, str(run.queries[0].rate), run.queries[0].unstable) == ("pass", "10 of 11", True)


@pytest.mark.parametrize(
    ("name", "pattern", "rates"),
    [
        ("steady", "x", "0 of 5, and 10 of 10 in the baseline"),
        ("steady", "xxxa", "2 of 10, and 10 of 10 in the baseline"),
        ("unsteady", "x", "0 of 13, and 7 of 10 in the baseline"),
    ],
)
@pytest.mark.parametrize("only", [False, True])
def test_a_rate_that_fell_is_red(app, name, pattern, rates, only):
    run = app.run(options={"queries": (name,) if only else ()}, **{name: pattern})
    [result] = (each for each in run.queries if each.id == name)
    assert (run.verdict, result.status, result.missing) == ("fail", "fail", ("a",))
    assert result.failures[-1].message == f"askings that found a: {rates}"


def test_a_baseline_of_few_askings_still_catches_a_lost_query(tmp_path):
    app = App(tmp_path, [query("one"), query("two")])
    app.record(repeat=2)
    assert (app.run(one="x").queries[0].status, app.asked("one")) == ("fail", 30)


def test_a_leak_or_an_error_in_any_asking_stands(tmp_path):
    def broken(job):
        if job.number == 1:
            raise CaptureError("HTTP 500")
        return "a"

    app = App(tmp_path, [query(mustNotRetrieve=["s"])])
    app.record(q="ax")
    assert "leak" in blocking(app.run(q="asa"))
    assert blocking(app.run(q=broken)) == {"capture"}


def test_a_query_that_never_passes_needs_a_signature_and_is_then_known(tmp_path):
    app = App(tmp_path, [query("good"), query("hard", "a b")])
    assert app.record(hard="ax", signature=None).unsigned_misses == ["hard"]
    app.record(hard="a")
    assert [app.run(hard=each).queries[1].status for each in ("a", "xaaaa", "x")] == [
        "known-miss",
        "known-miss",
        "fail",
    ]


def test_a_lost_query_is_red_whatever_its_floor(tmp_path):
    app = App(tmp_path, [query(f"q{at}", floor=0) for at in range(20)], tolerance=0.05)
    app.record()
    assert app.run(q0="xaaaa").verdict == "pass"
    assert blocking(app.run(q0="x")) == {"queries"}
    assert blocking(app.run(q0="x", q1="x")) == {"queries", "mean", "mrr"}


def test_the_means_allow_for_the_measured_noise_and_no_more(tmp_path):
    app = App(tmp_path, [query(f"q{at}") for at in range(40)])
    app.record("aax-aaxaax")
    within = app.run("ax-")
    variance = statistics.variance([1] * 7 + [0] * 6) * (1 / 10 + 1 / 3)
    assert within.comparison.recall.noise == pytest.approx((variance / 40) ** 0.5)
    assert blocking(within) == {"mean", "mrr", "empty"}
    assert "noise explains" in said(within, "mean")
    lucky = {f"q{at}": "aax" for at in range(20)}
    run = app.run("ax-", **lucky)
    assert (run.verdict, run.comparison.recall.delta) == ("pass", pytest.approx(-0.1))


def test_a_retriever_is_asked_again_and_judged_by_its_rate(tmp_path):
    def dense(pattern):
        return lambda job: got("a", stages={"dense": got(pattern[job.number % len(pattern)]).hits})

    app = App(tmp_path, [query()], retrievers={"dense": {}})
    app.settings["capture"] = {"stages": {"dense": {}}}
    app.record(dense("a"))
    assert app.run(dense("x" + "a" * 29)).verdict == "pass"
    assert blocking(app.run(dense("x"))) == {"queries", "retriever"}
    assert app.run(dense("x" + "a" * 29)).queries[0].retrievers == {"dense": pytest.approx(10 / 11)}


def test_unsigned_updates_record_neither_luck_nor_a_plain_run(app):
    recorded = app.baseline.queries
    assert app.record(signature=None, steady="aaaaaaaaax").baseline.queries == recorded
    assert app.accept(app.run()).lacks_rates
    assert app.record(signature=None, steady="axxxx", unsteady="aax").unsigned_misses == ["steady"]
    app.settings["gate"]["noisy"] = False
    assert app.accept(app.run()).baseline.queries == recorded


def test_a_clear_gain_is_recorded_unsigned(tmp_path):
    app = App(tmp_path, [query()])
    app.record(q="axxxx")
    assert app.record(signature=None).baseline.entries["q"].askings == (Asking(times=10, ranks=(1,)),)


def test_a_lower_rate_is_accepted_with_a_signature_and_called_out(app):
    target = app.baseline
    assert app.record(steady="xxxa", unsteady="aax").signed == ["steady"]
    assert app.run(steady="xxxa").verdict == "pass"
    assert weakened(target, app.queries, app.baseline, Judge().today)


def test_a_signed_plain_run_records_a_loss_and_leaves_the_other_rates(app):
    others = [each for each in app.baseline.queries if each.id != "steady"]
    assert app.accept(app.run(steady="x", unsteady="aax"), ANN).signed == ["steady"]
    assert [each for each in app.baseline.queries if each.id != "steady"] == others
    assert app.run(steady="x", unsteady="aax").verdict == "pass"


def test_first_rates_need_a_run_with_repeats(tmp_path):
    app = App(tmp_path, [query()])
    with pytest.raises(RecallwrightError, match="Run with --repeat 10"):
        app.accept(app.run(), ANN)


def test_rates_apply_without_the_setting(tmp_path):
    app = App(tmp_path, [query("one"), query("two")], noisy=False)
    assert app.run(options={"repeat": 10}, one="aax").queries[0].status == "fail"
    app.record(one="aax")
    assert [app.run(one=each).verdict for each in ("xaa", "x")] == ["pass", "fail"]


@pytest.mark.parametrize("miss", ["x", "-"])
def test_one_bad_replica_in_three_is_red_in_a_small_subset(tmp_path, miss):
    app = App(tmp_path, [*(query(f"q{at}", tags=["smoke"]) for at in range(8)), query("other")])
    app.record()
    patterns = {f"q{at}": ("aaa" + miss + "aa" + miss)[at % 3 + 1 :][:3] for at in range(8)}
    run = app.run(options={"smoke": True}, **patterns)
    assert blocking(run) == {"unstable"}
    assert "2 queries that never missed in the baseline missed" in said(run, "unstable")


def test_a_fault_that_hits_every_query_once_is_not_red(tmp_path):
    app = App(tmp_path, [query(f"q{at}") for at in range(20)])
    app.record()
    assert app.run("-" + "a" * 29).verdict == "pass"


@pytest.mark.parametrize(
    "key_of", [str, lambda text: " ".join(text.lower().split()), lambda text: text.replace("\u200b", "")]
)
def test_an_app_that_caches_its_rewrites_is_measured_afresh_each_time(tmp_path, key_of):
    draw, cache = random.Random(3), {}

    def reply(job):
        return cache.setdefault(key_of(job.question.text), "a" if draw.random() < 0.8 else "x")

    app = App(tmp_path, [query(f"q{at}", query=f"question {at}") for at in range(10)])
    app.record(reply)
    assert sum(len(each.askings) > 1 for each in app.baseline.queries) > 5
    for _ in range(5):
        cache.clear()
        assert app.run(reply).verdict == "pass"


def test_an_app_that_minds_spacing_is_asked_the_exact_question(tmp_path):
    app = App(tmp_path, [query()])
    app.record(lambda job: "a" if job.question.text == "q?" else "x")
    assert app.baseline.entries["q"].askings == (Asking(times=10, ranks=(1,)),)


def test_rates_hold_only_for_the_demands_they_were_measured_under(app):
    app.queries[0] = query("steady", maxRank=1)
    assert "no rates for steady." in said(app.run(), "baseline")


def test_a_miss_that_cannot_be_asked_again_is_an_error(app):
    judge = Judge(Policy(noisy=True), app.baseline)
    assert [judge.conclude([judge(query("steady"), got(each))]).status for each in "ax"] == ["pass", "error"]


def test_two_runs_are_compared_by_their_rates(app):
    old, same, worse = (app.run(others, {"repeat": 10}, unsteady="aax") for others in ("a", "aaaax", "axxxxxxxxx"))
    verdicts = [compare_runs(old, new, app.queries, Judge(Policy(noisy=True))).verdict for new in (old, worse)]
    assert verdicts == ["pass", "fail"]
    assert same.verdict == "pass"


def test_an_app_that_varies_at_random_stays_green_until_it_loses_a_document(tmp_path):
    draw = random.Random(0)
    chances = {f"q{at}": draw.random() if at < 5 else 1 for at in range(50)}

    def reply(job):
        return "a" if draw.random() < chances[job.name] else "x"

    app = App(tmp_path, [query(name) for name in chances])
    app.record(reply)
    assert {app.run(reply).verdict for _ in range(15)} == {"pass"}
    assert app.run(reply, q49="x").verdict == "fail"


def test_a_check_that_fails_more_often_is_red_though_the_labels_are_found(tmp_path):
    app = App(tmp_path, [query(maxRank=1)])
    app.record()
    [result] = app.run(lambda job: "x a").queries
    assert (result.status, str(result.rate)) == ("fail", "0 of 4")
    assert result.failures[-1].message.startswith("askings that passed maxRank: a")


def test_a_stage_is_compared_with_its_best_asking_and_its_mean_is_judged_under_any_floor(tmp_path):
    def packing(pattern):
        return lambda job: got("a", stages={"context": got(pattern[job.number % len(pattern)]).hits})

    app = App(tmp_path, [query()])
    app.settings["capture"] = {"stages": {"context": {}}}
    app.record(packing("aaaaaaaaax"))
    assert blocking(app.run(packing("x"))) == {"queries", "context"}
    test = RateTest(app.baseline.entries["q"].askings, (), 5, 0.001)
    assert test.troubles(Asking(ranks=(1,), context_recall=0)) == [Trouble("stage", "stage:context")]


def test_an_asking_is_good_only_with_every_label_and_no_failure():
    askings = [Asking(ranks=(1, 2)), Asking(ranks=(1, None)), Asking(ranks=(1, 2), failing=("answer",))]
    assert str(rate_of(askings, 5)) == "1 of 3"


def test_a_subset_with_rates_fails_only_where_its_lists_stay_empty(tmp_path):
    def empty_for(askings):
        return lambda job: "" if job.number in askings else "y z a"

    app, only = App(tmp_path, [query("steady", floor=0), query("flaky", floor=0)]), {"queries": ("steady",)}
    app.record(empty_for(()), flaky=empty_for({1, 4, 7}))
    assert app.run(empty_for({0}), only).verdict == "pass"
    assert blocking(app.run("-", only)) >= {"empty"}
    assert app.run(empty_for({0, 1, 2}), {"queries": ("flaky",)}).verdict == "pass"
    assert blocking(app.run("-", {"queries": ("flaky",)})) == {"empty"}
