"""Whatever is demanded is measured, excused by name, or an error."""

import json
import sys

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit, Usage
from recallwright.gate.contract_checks import NO_VALUE
from recallwright.runs.accept import accept
from recallwright.runs.baseline_file import write_baseline
from tests.gating import ANN, blocking, gate, got, query, said
from tests.scripted import ScriptedAsker, scripted_run

THREE = [query(f"q{at}", floor=0) for at in range(3)]
STAGED = {"capture": {"stages": {"context": {}, "dense": {}}}, "gate": {"retrievers": {"dense": {}}}}
FROM_HITS = {"contract": {"expect": {"model": "m"}, "fromHits": {"model": "$.model"}}}


def staged(hits="a", **stages):
    return got(hits, stages={name: got(each).hits for name, each in stages.items()})


def with_gate(settings, **more):
    return settings | {"gate": settings.get("gate", {}) | more}


@pytest.mark.parametrize("lacks", [lambda job: True, lambda job: job.name == "two", lambda job: job.number == 1])
@pytest.mark.parametrize(
    ("settings", "whole", "partial", "name"),
    [
        ({"capture": {"stages": {"pool": {}}}}, staged(pool="a"), "a", "stage:pool"),
        (FROM_HITS, got("a", facts={"model": ("m",)}), got("a", facts={"model": (NO_VALUE,)}), "contract:model"),
    ],
)
def test_what_any_reply_lacks_is_an_error_unless_it_is_excused(tmp_path, settings, whole, partial, name, lacks):
    queries, asker = [query("one"), query("two")], ScriptedAsker(lambda job: partial if lacks(job) else whole)
    assert scripted_run(tmp_path, queries, ScriptedAsker(lambda job: whole), settings).verdict == "pass"
    run = scripted_run(tmp_path, queries, asker, settings, repeat=2)
    assert run.verdict == "error"
    assert f'{{"{name}": "REASON"}}' in run.findings[0].details[0]
    with pytest.raises(RecallwrightError, match="is unverified"):
        accept(run, None, ANN)
    excused = scripted_run(tmp_path, queries, asker, with_gate(settings, excused={name: "not yet sent"}), repeat=2)
    assert excused.verdict == "pass"
    assert f"{name} is excused: not yet sent" in said(excused, "excused")
    assert "is unverified" in said(excused, "excused")


def test_a_reply_without_hits_owes_no_stage(tmp_path):
    queries = [query(), query("off", "", noAnswer=True)]
    asker = ScriptedAsker(lambda job: staged(pool="a") if job.name == "q" else "")
    assert scripted_run(tmp_path, queries, asker, {"capture": {"stages": {"pool": {}}}}).verdict == "pass"


class TestStagesInTheBaseline:
    @pytest.fixture(autouse=True)
    def _baseline(self, tmp_path):
        self.folder = tmp_path
        self.old = accept(self.run(staged(context="a", dense="a")), None, None).baseline
        write_baseline(tmp_path / "baseline.json", self.old)

    def run(self, reply, settings=STAGED, provides=("live_app", "stages"), **options):
        asker = ScriptedAsker(reply if callable(reply) else lambda job: reply, provides)
        return scripted_run(self.folder, THREE, asker, with_gate(settings, baseline="baseline.json"), **options)

    def test_one_that_left_the_config_is_owed_until_that_is_signed_for(self):
        run = self.run(staged(dense="a"), {"capture": {"stages": {"dense": {}}}})
        assert (run.verdict, said(run, "baseline").count("the baseline has it")) == ("error", 2)
        assert accept(run, self.old, None).baseline.queries == self.old.queries
        [entry, *_] = accept(run, self.old, ANN).baseline.queries
        assert (entry.context_recall, entry.retrievers, entry.accepted) == (None, {}, ANN)

    @pytest.mark.parametrize("signature", [None, ANN])
    def test_a_source_without_stages_says_so_and_erases_none(self, signature):
        run = self.run("a", provides=())
        assert (run.verdict, "cannot show it" in said(run, "stages")) == ("pass", True)
        assert accept(run, self.old, signature).baseline.queries == self.old.queries

    @pytest.mark.parametrize("lost", ["context", "dense"])
    def test_a_subset_fails_where_a_stage_lost_its_label(self, lost):
        run = self.run(staged(**{"context": "a", "dense": "a", lost: "x"}), queries=("q0",))
        assert run.verdict == "fail"
        assert run.queries[0].failures[0].message.startswith("a was at rank 1")
        assert lost in run.queries[0].failures[0].message

    @pytest.mark.parametrize(("lost", "check"), [("context", "context"), ("dense", "retriever")])
    def test_the_worst_repeat_of_each_stage_stands(self, lost, check):
        run = self.run(lambda job: staged(**{"context": "a", "dense": "a", lost: "axa"[job.number]}), repeat=3)
        assert blocking(run) == {"queries", check}
        assert "--repeat 10" in said(run, "unstable")


def test_a_full_run_in_which_nothing_could_fail_is_an_error():
    case = (query(quarantine={"by": "ann", "reason": "reindex", "until": "2999-01-01"}), "")
    assert blocking(gate(case)) == {"toothless"}
    assert gate(case, scope="subset").verdict == "pass"


@pytest.mark.parametrize(
    ("gold", "reply", "policy", "name"),
    [
        (query(answerContains=["60 days"]), got("a"), {}, "answer"),
        (query(must="", noAnswer=True), got(""), {"abstention": "I don't know"}, "answer"),
        (query(), got("a"), {"latencyBudgetMs": 100}, "latency"),
        (query(), got("a", usage=Usage(searches=1)), {"budget": {"tokens": 10}}, "budget:tokens"),
        (query(), got("a", ordered=False), {"mrrTolerance": 0.02}, "mrr"),
    ],
)
def test_a_measurement_that_one_query_lacks_is_owed(gold, reply, policy, name):
    measured = (query("measured"), got("a", latency_ms=1, usage=Usage(tokens=1)))
    assert gate((gold, reply), measured, policy=policy).verdict == "error"
    assert gate((gold, reply), measured, policy=policy | {"excused": {name: "later"}}).verdict == "pass"
    assert gate((gold, reply), measured, policy=policy | {"excused": {"other": "later"}}).verdict == "error"


def test_a_gated_retriever_can_be_excused():
    assert (
        gate((query(), "a"), policy={"retrievers": {"dense": {}}, "excused": {"stage:dense": "off"}}).verdict == "pass"
    )


@pytest.mark.parametrize(
    ("replies", "smoke", "verdict"),
    [
        ([{"answer_shown": False}, {"answer_shown": True}], True, "fail"),
        ([{"page_errors": ("TypeError",)}] * 2, True, "error"),
        ([{"page_errors": ("TypeError",)}] * 2, False, "pass"),
        ([{"page_errors": ("TypeError",)}, {}], True, "pass"),
        ([{"page_errors": ("TypeError",), "answer_shown": True}] * 2, True, "pass"),
    ],
)
def test_a_broken_page_shows(replies, smoke, verdict):
    run = gate(*((query(f"q{at}"), got("a", **each)) for at, each in enumerate(replies)), seen={"smoke": smoke})
    assert (run.verdict, bool(said(run, "page"))) == (verdict, True)


@pytest.mark.parametrize(("queries", "retried", "verdict"), [(2, 2, "pass"), (30, 3, "pass"), (29, 3, "error")])
def test_retries_are_reported_and_an_error_once_they_are_common(queries, retried, verdict):
    run = gate(*((query(f"q{at}"), got("a", retries=("HTTP 503",) * (at < retried))) for at in range(queries)))
    assert (run.verdict, "HTTP 503 (q0, q1" in said(run, "retries")) == (verdict, True)


@pytest.mark.parametrize(
    ("scores", "verdict"), [((0.1, 0.2, 0.3, 0.4), "error"), ((0.4, 0.3, 0.2, 0.1), "pass"), ((0.1, 0.2, 0.2), "pass")]
)
def test_distances_are_not_taken_for_scores(scores, verdict):
    hits = [Hit(f"h{at}", score=score) for at, score in enumerate(scores)]
    assert gate((query(must="", noAnswer=True), hits), policy={"noAnswerScore": 0.5}).verdict == verdict


class TestOwnJudge:
    JUDGE = "def judge(query, retrieval):\n    return 'rude' if 'idiot' in retrieval.answer else None\n"

    @pytest.fixture(autouse=True)
    def _judge(self, tmp_path, monkeypatch):
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.delitem(sys.modules, "manners", raising=False)
        self.folder = tmp_path
        (tmp_path / "manners.py").write_text(self.JUDGE)

    def run(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8", newline="")
        settings = {"capture": {"answer": {"text": "$.a"}}, "gate": {"judge": "manners:judge", "judgeExamples": name}}
        return scripted_run(self.folder, [query()], ScriptedAsker(lambda job: got("a", answer="Yes")), settings)

    def test_it_is_trusted_once_it_reproduces_the_examples(self):
        cases = [
            {"query": "Why?", "answer": "Because.", "hits": ["a", {"id": "b", "text": "t"}], "expect": "pass"},
            {"query": {"id": "g", "query": "Why?", "mustRetrieve": ["a"]}, "answer": "idiot", "expect": "fail"},
        ]
        assert self.run("cases.json", json.dumps(cases)).verdict == "pass"
        assert self.run("cases.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, cases))).verdict == "pass"

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ('[{"query": "Why?", "answer": "fool", "expect": "fail"}]', r"example 1 \(it does not object\)"),
            ('[{"query": "Why?", "answer": "idiot", "expect": "pass"}]', "it objects: rude"),
            ('[{"query": "Why?", "answer": "x"}]', "example 1: expect is required"),
            ("[]", "has no examples"),
            ("{}", "must be a list"),
        ],
    )
    def test_nothing_is_judged_by_one_that_does_not(self, text, message):
        with pytest.raises(RecallwrightError, match=message):
            self.run("cases.json", text)

    def test_its_objection_counts_without_a_captured_answer(self):
        assert gate((query(), got("a", objection="wrong source"))).verdict == "fail"


def test_another_gold_set_runs_and_is_accepted_beside_the_configs(tmp_path):
    settings, asker = {"gate": {"baseline": "baseline.json"}}, ScriptedAsker(lambda job: "a")
    old = accept(scripted_run(tmp_path, THREE, asker, settings), None, None).baseline
    write_baseline(tmp_path / "baseline.json", old)
    drafts = [{"id": name, "query": "new?", "mustRetrieve": ["a"], "tags": ["generated"]} for name in ("new", "q0")]
    (tmp_path / "drafts.json").write_text(json.dumps({"floor": 0, "queries": drafts}))
    run = scripted_run(tmp_path, THREE, asker, settings, gold=(tmp_path / "drafts.json",))
    assert [each.id for each in run.queries] == ["new", "q0"]
    assert "removed" not in said(run, "weakened")
    assert accept(run, old, None).baseline.queries[1:] == old.queries
    assert list(accept(run, old, ANN).baseline.entries) == ["new", "q0", "q1", "q2"]


def test_distances_are_judged_by_all_queries_and_only_where_a_score_decides():
    def scored(*scores):
        return [Hit(name, score=score) for name, score in zip("abcde", scores, strict=False)]

    rising, off_topic = (query(), scored(0.1, 0.2, 0.3, 0.4, 0.5)), query("off", "", noAnswer=True)
    assert gate(rising, (off_topic, ""), policy={"noAnswerScore": 0.9}).verdict == "error"
    assert gate(rising, (off_topic, "")).verdict == "pass"
    assert gate(rising, (off_topic, scored(0.3, 0.2, 0.1)), policy={"noAnswerScore": 0.9}).verdict == "pass"
