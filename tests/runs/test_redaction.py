import pytest
import typer

from recallwright.cli.verdict import judge_into
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit
from recallwright.core.secrets import Secrets
from recallwright.gate.judge import Judge
from recallwright.gate.run import Run
from recallwright.runs.accept import accept
from recallwright.runs.compare import compare_runs
from recallwright.runs.redaction import redact_run
from tests.gating import blocking, gate, query, said


def test_a_run_keeps_no_secret_in_its_hits_or_messages():
    run = gate((query(must=[], noAnswer=True), [Hit("doc?key=hunter22", text="hunter22")]))
    assert "hunter22" in run.queries[0].failures[0].message
    assert "hunter22" not in redact_run(run, Secrets(["hunter22"])).model_dump_json()


def test_a_secret_cannot_rewrite_a_verdict_a_check_or_a_label():
    run = gate((query(must="acme-terms"), "acme-terms"))
    redacted = redact_run(run, Secrets(["pass", "acme", "drafts", "full"]))
    assert Run.model_validate_json(redacted.model_dump_json()).queries == run.queries
    assert (redacted.verdict, redacted.scope) == ("pass", "full")
    assert [each.check for each in redacted.findings] == [each.check for each in run.findings]


def stored(gold, hits):
    return redact_run(gate((gold, hits), (query("good"), "a")), Secrets(["ACME"]))


def test_masking_hides_no_leak_from_a_comparison():
    gold = query(mustNotRetrieve=[{"quote": "Acme salaries"}])
    leaking = stored(gold, [Hit("a", text="ACME salaries")])
    assert "ACME" not in leaking.queries[0].hits[0].text
    assert blocking(compare_runs(leaking, leaking, [gold, query("good")], Judge())) == {"leak"}


def test_masking_lowers_neither_a_baseline_nor_the_old_side_of_a_comparison():
    gold = query(must=[{"quote": "Acme terms"}], floor=0)
    old, new = stored(gold, [Hit("a", text="ACME terms")]), stored(gold, [Hit("a", text="other")])
    assert accept(old, None, None).baseline.entries["q"].ranks == (1,)
    assert blocking(compare_runs(old, new, [gold, query("good")], Judge())) == {"queries", "mean", "mrr"}
    with pytest.raises(RecallwrightError, match="a secret was masked"):
        compare_runs(old, new, [query(must=[{"quote": "terms"}]), query("good")], Judge())


def test_a_new_label_is_not_looked_up_in_masked_names():
    baseline = accept(stored(query(), "a ACME-2"), None, None).baseline
    assert "a secret was masked" in said(gate((query(must="a ACME-2"), "a"), baseline=baseline), "notes")


def test_a_command_without_the_config_at_hand_still_masks_its_secrets(tmp_path, capsys):
    def judge():
        Secrets(["hunter22"])
        raise RecallwrightError("the store refused hunter22")

    with pytest.raises(typer.Exit):
        judge_into(tmp_path, judge)
    assert "hunter22" not in capsys.readouterr().out + (tmp_path / "run.json").read_text()
