"""Short ways to put the gate to work: in memory, and through its commands."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from recallwright.cli.main import main
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.models import Signature
from recallwright.gate.judge import Judge
from recallwright.gate.policy import Policy
from recallwright.gate.run import RunInfo
from recallwright.gate.verdict import Observations, judge_run
from recallwright.runs.accept import accept
from recallwright.runs.assembly import assemble

ANN = Signature(by="ann", reason="known gap")


def query(name="q", must="a", **fields):
    """`must` is a list of labels, or names with spaces between them."""
    labels = must.split() if isinstance(must, str) else must
    return GoldQuery.model_validate({"id": name, "query": f"{name}?", "mustRetrieve": labels, **fields})


def got(hits, **fields):
    """`hits` is a list of hits, ids with spaces between them, or already a retrieval."""
    if isinstance(hits, Retrieval):
        return hits
    return Retrieval(hits=tuple(map(Hit, hits.split()) if isinstance(hits, str) else hits), **fields)


def gate(*cases, policy=None, seen=None, scope="full", **judging):
    """The run of (query, hits) pairs."""
    judge = Judge(Policy.model_validate(policy or {}), **judging)
    results = [judge(gold, got(hits)) for gold, hits in cases]
    observed = Observations(**{"selected": [each.id for each in results], "results": results, **(seen or {})})
    return judge_run(RunInfo(scope=scope), observed, judge)


def assembled(results, config=None):
    """The run of results that are already judged, with its explanations."""
    return assemble(RunInfo(), Observations([each.id for each in results], results), Judge(), config)


def baseline_of(*cases, signature=ANN, **judging):
    return accept(gate(*cases, **judging), None, signature).baseline


def many(total, found, prefix="q", miss="x y z", **fields):
    """Queries held by the baseline alone. The first `found` get their label at rank 3, from where no loss is firm."""
    return [(query(f"{prefix}{at}", floor=0, **fields), "y z a" if at < found else miss) for at in range(total)]


def blocking(run):
    return {finding.check for finding in run.findings if finding.blocks}


def said(run, check):
    return "\n".join(line for each in run.findings if each.check == check for line in (each.message, *each.details))


def command(*arguments, status=0):
    """What `recallwright ...` printed in this process, on one line, once it has ended with `status`."""
    printed = io.StringIO()
    argv = ["recallwright", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), redirect_stdout(printed), redirect_stderr(printed):  # noqa: SIM117
        with mock.patch.dict(os.environ, CI=""), pytest.raises(SystemExit) as ended:
            main()
    text = " ".join(printed.getvalue().split())
    assert (ended.value.code, "Traceback" in text) == (status, False), text
    return text
