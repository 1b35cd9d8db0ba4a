import re
import shlex
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from recallwright.core.hits import Hit, Retrieval, Usage
from recallwright.core.labels import Target
from recallwright.gate.contract_checks import check_field
from recallwright.gate.findings import Finding, Table
from recallwright.gate.judge import Judge, blocked, failed_to_ask
from recallwright.gate.policy import Policy
from recallwright.gate.result import Asking, Owner, Rate, Replay, Triage
from recallwright.gate.run import RunInfo, run_from
from recallwright.gate.verdict import Observations, judge_run
from recallwright.reports.junit import junit
from recallwright.reports.markdown import MAX_BYTES, summary
from recallwright.reports.query_text import explain, list_hits
from recallwright.reports.terminal import render
from tests.gating import baseline_of

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = st.lists(
    st.sampled_from(
        [*"`*_|\\<>&[]()#@:!~$-+.\n\r\t \x1b\x00\x85\u202e\ud83d\uffff", "a", "1", "##[", "::", "```", "]]>"]
    )
).map(lambda parts: "x" + "".join(parts))


def plain(run, **more):
    return render(run, 100, False, **more)


def cases(run):
    [suite] = JUnitXml.fromstring("".join(junit(run)).encode())
    listed = {case.name: case for case in suite}
    kinds = [type(result) for case in suite for result in case.result]
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (
        len(list(suite)),
        *map(kinds.count, (Failure, Error, Skipped)),
    )
    return {name: case.result[0] for name, case in listed.items() if case.result}


def outside_code(markdown):
    """What GitHub would look through for markup, links and mentions, and every kind of token."""
    tokens = [each for token in MARKDOWN.parse(markdown) for each in token.children or [token]]
    return [each.content for each in tokens if each.type not in ("code_inline", "fence")], [
        each.type for each in tokens
    ]


def saying(text):
    finding = Finding(level="fail", check="setup", message=text, details=(text,))
    return run_from(
        RunInfo(kind="audit"), [finding], tables=(Table(title=text, columns=(text, "n"), rows=((text, 1),)),)
    )


def test_the_terminal_gives_the_verdict_then_the_worst_first_then_the_figures(runs, tmp_path):
    text = plain(runs.red(), out=tmp_path)
    landmarks = [
        "FAIL Recall gate",
        "mean recall fell",
        "\neasy-0:",
        "\nenterprise-refund:",
        "Known misses",
        "\nRecall\n",
    ]
    places = [text.index(each) for each in landmarks]
    assert places == sorted(places) and places[0] == 0
    assert re.search(r"recall@5 +0\.904 +0\.962 +-5\.8 pt +-15\.4 to 0\.0", text)
    assert text.endswith(f"FAIL 27 queries: 2 failed, 1 known to miss, 24 passed\nReport: {tmp_path}/report.html\n")


@pytest.mark.parametrize("report", [plain, summary])
def test_a_red_report_leads_with_what_failed_the_cause_and_the_next_command(runs, report):
    text = report(runs.explained())
    landmarks = ["mean recall fell", "Likely cause", "re-chunking", "Next step", "recallwright audit"]
    landmarks += ["recallwright run --query easy-0 --query enterprise-refund", "slice 5 fell", "a lesser cause"]
    places = [text.index(each) for each in landmarks]
    assert places == sorted(places)


def test_without_a_shared_cause_the_commonest_known_one_leads(runs):
    run = runs.red()
    causes = [Triage(owner=owner, evidence="Seen.", first_check=f"Ask {owner}.") for owner in ("ranking", "unknown")]
    queries = [each.model_copy(update={"triage": cause}) for each, cause in zip(run.queries, causes, strict=False)]
    text = plain(run.model_copy(update={"queries": queries}))
    assert "ranking or packing, for 1 of 2 queries\n    enterprise-refund: Seen.\nNext step: Ask ranking." in text


def test_the_next_command_asks_the_same_app_in_the_same_way(runs):
    run = runs.judged([(runs.query("it's; ls", "a"), runs.retrieval("b"))])
    command = (
        plain(run.model_copy(update={"profile": "staging", "via": "api"})).split("Check a fix: ")[1].split("\n")[0]
    )
    assert shlex.split(command) == [
        "recallwright",
        "run",
        "--profile",
        "staging",
        "--via",
        "api",
        "--query",
        "it's; ls",
    ]
    assert "recallwright run" not in plain(run.model_copy(update={"via": "file"}))


def test_an_unlucky_query_is_listed_only_where_a_mean_fell(runs):
    run = runs.red()
    askings = Asking(ranks=(1,)), Asking(ranks=(None,))
    before = run.queries[1].before.model_copy(update={"askings": askings})
    unlucky = run.queries[1].model_copy(update={"status": "pass", "failures": (), "askings": askings, "before": before})
    run = run.model_copy(update={"queries": (run.queries[0], unlucky)})
    assert "--query easy-0" in plain(run)
    only_queries = tuple(each for each in run.findings if each.check == "queries")
    assert "--query easy-0" not in plain(run.model_copy(update={"findings": only_queries}))


def test_a_missing_baseline_is_the_only_next_step(runs):
    text = plain(runs.judged(runs.healthy_pairs(), missing_baseline="baseline.json"))
    assert "baseline update" in text and "Check a fix" not in text


def test_a_green_run_prints_a_few_lines(runs):
    lines = plain(runs.green()).splitlines()
    assert len(lines) <= 4
    assert lines[1] == "  recall@5 0.962 (0.0 points against the baseline); latency p95 12 ms"


@pytest.mark.parametrize("report", [plain, summary, lambda run: "".join(junit(run))])
def test_a_green_report_still_lists_what_was_excused(runs, report):
    excused = Finding(level="warn", check="excused", message="not checked", details=("a", "b", "c", "stage pool"))
    assert "stage pool" in report(runs.judged(runs.healthy_pairs(), runs.judge(), findings=[excused]))


@pytest.mark.parametrize("report", [plain, summary])
def test_generated_queries_are_measured_apart_from_reviewed_ones(runs, report):
    drafted = (runs.query("b", "b", tags=("generated",)), runs.retrieval("x"))
    text = report(runs.judged([(runs.query("a", "a"), runs.retrieval("a")), drafted]))
    assert re.search(r"1 reviewed query\W+1\.000.*1 generated query\W+0\.000", text, re.DOTALL)
    assert re.search(r"b: recall@5 .*\(generated\)", text)


@pytest.mark.parametrize("report", [plain, summary])
def test_searches_and_tokens_stand_beside_the_baseline(runs, report):
    old, new = (runs.retrieval("a", usage=Usage(searches=n, tokens=n * 900)) for n in (1, 3))
    text = report(runs.changed(runs.query("a", "a"), old, new))
    assert "searches per question 3.00 (was 1.00); tokens per question 2,700 (was 900)" in text


def test_a_query_tells_its_rates_slips_searches_and_troubles(runs):
    lost = runs.red().queries[0]
    facts = {
        "rate": Rate(good=3, askings=10),
        "before": lost.before.model_copy(update={"rate": Rate(good=10, askings=10)}),
        "slipped": lost.missing,
    }
    seen = {
        "searches": (lost.hits[:1], ()),
        "search_queries": ("refund", None),
        "page_errors": ("TypeError: x",),
        "retries": ("HTTP 503",),
    }
    text = explain(lost.model_copy(update={**facts, "retrieval": lost.retrieval.model_copy(update=seen)}))
    assert "passed 3 of 10, and 10 of 10 in the baseline" in text.splitlines()[0]
    assert "gate.rankSlack allows: policy-refund-ent" in text
    assert 'search 1 for "refund": billing-faq#0\n  search 2: empty' in text
    assert "page error: TypeError: x\n  asked again after: HTTP 503" in text


def test_only_the_hits_with_the_passage_or_the_page_are_marked(runs):
    passage = "Refunds for yearly plans are paid back within thirty days of the request."
    hits = (Hit("a1", "a", "Other words.", page=1), Hit("a2", "a", passage, page=2), Hit("a3", "a", "More.", page=3))
    query = runs.query("q", Target(document="a", passage=passage), Target(document="a", page=3))
    assert re.findall(r"\[gold\] +(a\d page \d)", explain(Judge()(query, Retrieval(hits=hits)))) == [
        "a2 page 2",
        "a3 page 3",
    ]


def test_a_wrapped_cell_starts_no_log_command():
    for width in range(40, 60):
        text = render(saying("a-long-model-name-that-fills-a-cell ::error::wrapped"), width, False)
        assert not re.search(r"^\s*::", text, re.MULTILINE)


def test_a_slices_row_fits_eighty_columns(runs):
    run = runs.red()
    renamed = run.slices[0].model_copy(update={"name": "retriever:lexical"})
    text = render(run.model_copy(update={"slices": (renamed,)}), 80, False)
    assert re.search(r"retriever:lexical +21 .* to 0\.0 +failed\n", text)


def test_colour_is_only_used_when_asked_for(runs):
    assert "\x1b[" in render(runs.red(), 100, True)
    assert "\x1b" not in plain(runs.red())


def test_a_failure_names_the_lost_label_its_rank_and_what_displaced_it(runs):
    text = explain(runs.red().queries[0])
    assert text.startswith("enterprise-refund: recall@5 = 0.50 (1 of 2) < floor 1.00; missing policy-refund-ent")
    assert re.search(r"below k = 5.*8\. \[gold\] +policy-refund-ent#0", text, re.DOTALL)
    assert "new in the top 5: refund-2019" in text


def test_a_failure_says_with_which_vars_the_question_was_asked(runs):
    lost = runs.red().queries[0]
    gold = lost.gold.model_copy(update={"persona": "ann", "vars": {"workspace": "hr"}})
    assert "asked (as ann, workspace=hr): " in explain(lost.model_copy(update={"gold": gold}))


@pytest.mark.parametrize("owner", get_args(Owner))
def test_every_owner_can_be_named(runs, owner):
    triage = Triage(owner=owner, evidence="Seen here.", first_check="Look there.")
    assert "Seen here.\n  check first: Look there." in explain(
        runs.red().queries[0].model_copy(update={"triage": triage})
    )


def test_ask_lists_all_that_was_captured(runs):
    retrieval = runs.retrieval("a", "b", stages={"pool": (Hit("c"),), "context": ()}, answer="Yes.", citations=())
    assert list_hits(retrieval).splitlines() == [
        "2 hits in 12 ms",
        "   1. a#0  0.900  Text of a.",
        "   2. b#0  0.880  Text of b.",
        "pool: c",
        "context: empty",
        "answer: Yes.",
        "citations: none",
    ]
    assert list_hits(Retrieval()) == "0 hits"


@pytest.mark.parametrize("report", [plain, summary, lambda run: "".join(junit(run))])
def test_every_report_is_stamped_with_the_override_and_calls_out_a_weakened_gate(runs, report):
    weakened = Finding(level="warn", check="weakened", message="the gate was weakened", details=("a: floor lowered",))
    run = runs.red(runs.signature, findings=[weakened])
    assert run.verdict == "pass"
    assert "release-team: reindex is planned" in report(run).split("waived:")[0].split("Known misses")[0]
    assert "a: floor lowered" in report(run)


@pytest.mark.parametrize("report", [plain, summary])
def test_an_error_gives_its_cause_and_no_recall(runs, report):
    good = Judge()(runs.query("a", "a"), runs.retrieval("a"))
    text = report(runs.of([good, failed_to_ask(runs.query("b", "b"), "the app answered 500")]))
    assert "ERROR" in text and "b: the app answered 500" in text
    assert "recall@" not in text and "PASS" not in text


@pytest.mark.parametrize("report", [plain, summary])
def test_audits_and_index_runs_show_their_own_tables(runs, report):
    assert all(each in report(runs.audit()) for each in ["Index audit", "2 stale chunks", "faq#2", "12,000"])
    assert all(each in report(runs.ann()) for each in ["Index gate", "ef sweep", "0.998"])


def test_a_mean_that_fell_names_the_queries_that_pulled_it_down(runs):
    pairs = [(query.model_copy(update={"floor": 0}), retrieval) for query, retrieval in runs.healthy_pairs()]
    pairs[3] = (pairs[3][0], runs.retrieval("other-0", "other-1", "doc-2"))
    judge = Judge(baseline=baseline_of(*pairs))
    pairs[3] = (pairs[3][0], runs.retrieval("other-0", "other-1", "other-2"))
    run = runs.judged(pairs, judge)
    assert "easy-2: recall@5 = 0.00, was 1.00; missing doc-2" in plain(run)
    assert re.fullmatch("FAIL mean recall fell.*; 1 of 27 queries did worse", plain(run).splitlines()[-1])
    assert isinstance(cases(run)["mean"], Failure)


def test_junit_carries_queries_and_aggregates(runs):
    found = cases(runs.red())
    assert {name: type(result) for name, result in found.items()} == {
        **dict.fromkeys(["mean", "slice", "enterprise-refund", "easy-0"], Failure),
        "hard": Skipped,
    }
    assert "policy-refund-ent#0" in found["enterprise-refund"].text


def test_junit_is_red_exactly_when_the_verdict_is_not_pass(runs):
    query, pairs = runs.query("a", "a"), runs.healthy_pairs()
    for run in [
        runs.green(),
        runs.red(runs.signature),
        runs.audit(),
        runs.audit(clean=True),
        runs.of([]),
        runs.of([failed_to_ask(query, "down")]),
        runs.of([blocked(query)], contract=[check_field("dimensions", 384, 64)]),
        runs.judged(pairs, runs.judge(), replays=[Replay(id="a", persona="acme", leak="b is foreign")]),
        runs.judged(pairs, runs.judge(), replays=[Replay(id="a", persona="acme", error="down")]),
        runs.judged(pairs, runs.judge(policy=Policy(latency_budget_ms=1))),
        runs.judged(pairs[:2], missing_baseline="baseline.json"),
        judge_run(RunInfo(), Observations(["a", "b"], [Judge()(query, runs.retrieval("a"))]), Judge()),
    ]:
        red = any(not isinstance(result, Skipped) for result in cases(run).values())
        assert red == (run.verdict != "pass"), run.findings


def test_a_huge_failure_fits_a_comment_and_a_screen(runs):
    long = "退款" * 150
    pairs = [(runs.query(f"{long}{n}", long, tags=(f"{long}{n}",)), runs.retrieval(*"abcdefgh")) for n in range(300)]
    findings = [Finding(level="fail", check="setup", message=long, details=(long,) * 50)] * 50
    run = runs.judged(pairs, findings=findings)
    text = summary(run)
    assert len(text.encode()) <= MAX_BYTES < 65_536
    assert "FAIL" in text and "### Recall" in text and "more, in report.html" in text
    assert text.count("<details") == text.count("</details>")
    assert len(render(run, 1000, False).splitlines()) < 250


def test_hostile_text_stays_text(runs):
    run = runs.with_hostile_text()
    prose, kinds = outside_code(summary(run))
    assert not re.search("octocat|onerror|x.test|退款", "".join(prose)) and "link_open" not in kinds
    assert "[bold]x[/b] \\x1b[2J\\x00" in plain(run) and "\x1b" not in plain(run)
    assert any("<img src=x onerror=alert(1)>" in result.text for result in cases(run).values())


@pytest.mark.parametrize("text", ["www.a.test", "a@b.test", "@team", "#1", "GH-1", ":tada:", "a_b_", "$x$", "&amp;"])
def test_what_github_would_link_or_restyle_goes_in_code(text):
    assert text not in "".join(outside_code(summary(saying(text)))[0])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(AWKWARD)
def test_no_text_changes_a_reports_structure_or_commands_a_ci_log(text):
    def structure(run):
        return [kind for kind in outside_code(summary(run))[1] if kind not in ("text", "code_inline")]

    run = saying(text)
    assert structure(run) == structure(saying("x"))
    assert list(cases(run)) == ["setup"]
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x85\u202e\ud83d]|^\s*::|##\[", plain(run), re.MULTILINE)
