"""Finds the search setting at which a failed index passes, by judging it as the gate did."""

from collections.abc import Iterator
from dataclasses import replace

from recallwright.ann.search import Build
from recallwright.ann.snapshot import Snapshot
from recallwright.ann.verdict import Thresholds, judge_index
from recallwright.config.ann import Param
from recallwright.core.errors import RecallwrightError
from recallwright.gate.findings import Check, Finding, Table
from recallwright.gate.judge import Judge
from recallwright.gate.run import RunInfo

_BEYOND_THE_SWEEP = (2, 4, 8)


def next_step(
    build: Build, snapshot: Snapshot, judge: Judge, thresholds: Thresholds, sweep: Table | None, may_extend: bool
) -> Finding:
    """Says what to do about a failed run. With `may_extend`, values above those of the sweep are tried too."""
    if sweep is None:
        step = "Sweep a search parameter, as in --sweep KEY=A,B,C, to find a value that passes."
    elif (value := _passing(build, snapshot, judge, thresholds, sweep, may_extend)) is not None:
        step = f"Use --param {sweep.columns[0]}={value}. This build passes with it, on the same queries."
    else:
        step = f"No value of {sweep.columns[0]} that was tried passes. Build a finer index, or --sweep other values."
    signing = f"If a loss is meant, sign for it: {thresholds.accept_command} --by NAME --reason TEXT"
    may_sign = judge.baseline is not None and thresholds.is_whole
    return Finding(level="info", check=Check.NEXT_STEP, message=step, details=(signing,) if may_sign else ())


def _passing(
    build: Build, snapshot: Snapshot, judge: Judge, thresholds: Thresholds, sweep: Table, may_extend: bool
) -> Param | None:
    """Prefers a value that passes with room to spare, because the next build will not be quite this one."""
    policy, floor = judge.policy, thresholds.floor
    halved = {"tolerance": policy.tolerance / 2, "slice_tolerance": policy.slice_tolerance / 2}
    strict = replace(judge, policy=policy.model_copy(update=halved))
    raised = replace(thresholds, floor=floor and floor + min(policy.tolerance, 1 - floor) / 2)
    barely = None
    for value in _values_to_try(sweep, may_extend):
        try:
            build.candidate.tune(sweep.columns[0], value)
            answers = build.answers(snapshot)
        except RecallwrightError:
            # The value is beyond what the index allows.
            break
        if judge_index(RunInfo(kind="ann"), snapshot, answers, strict, raised).verdict != "fail":
            return value
        if barely is None and judge_index(RunInfo(kind="ann"), snapshot, answers, judge, thresholds).verdict != "fail":
            barely = value
    return barely


def _values_to_try(sweep: Table, may_extend: bool) -> Iterator[Param]:
    """Yields the values that find least first, since those search least. The sweep's times are too noisy to say."""
    others = [row for at, row in enumerate(sweep.rows) if at != sweep.gated]
    yield from (row[0] for row in sorted(others, key=lambda row: float(row[1] or 0)) if row[0] is not None)
    if may_extend and isinstance(largest := sweep.rows[-1][0], int):
        yield from (largest * factor for factor in _BEYOND_THE_SWEEP)
