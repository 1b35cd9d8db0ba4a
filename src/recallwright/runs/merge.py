"""Joins the shards of one run, and judges the whole."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.contract_checks import ContractCheck, app_values
from recallwright.gate.findings import Check, Finding
from recallwright.gate.judge import Judge
from recallwright.gate.model_calls import ModelCalls
from recallwright.gate.run import Run, RunInfo, Shard
from recallwright.gate.verdict import ACCEPT_COMMAND, Observations
from recallwright.runs.assembly import assemble


def merge(runs: list[tuple[str, Run]], out: str) -> Run:
    """Joins the runs, which are named by where they were read from."""
    shard = _common_shard(runs)
    shards = sorted((run for _, run in runs), key=lambda run: run.shard.index if run.shard else 0)
    results = sorted((result for run in shards for result in run.queries), key=lambda result: result.id)
    findings = list(dict.fromkeys(each for run in shards for each in run.outside_findings))
    if unfinished := [name for name, run in runs if not run.complete]:
        findings.append(
            Finding(level="error", check=Check.INCOMPLETE, message=f"{join_first(unfinished)} did not finish")
        )
    selected = list(dict.fromkeys(result.id for result in results))
    if lacking := shard.queries - len(selected):
        message = f"the shards together lack {pluralize(lacking, 'query')}. Run each shard whole, without -k."
        findings.append(Finding(level="error", check=Check.INCOMPLETE, message=message))
    seen = Observations(
        selected=selected,
        results=results,
        contract=_contract(shards),
        replays=[replay for run in shards for replay in run.replays],
        findings=findings,
        missing_baseline=shard.missing_baseline,
        accept_command=ACCEPT_COMMAND.format(run=out),
    )
    info = _circumstances(shards, is_whole=not (lacking or unfinished))
    return assemble(info, seen, Judge(shard.policy, override=shards[0].override))


def _circumstances(shards: list[Run], is_whole: bool) -> RunInfo:
    """Gives those of the first shard, which all share, with the time and the model calls of them all."""
    whole = {
        "scope": "full" if is_whole else "subset",
        "shard": None,
        "models": ModelCalls.total(run.models for run in shards),
        "started_at": min((run.started_at for run in shards if run.started_at), default=datetime.now(UTC)),
        "duration_seconds": max(run.duration_seconds or 0 for run in shards),
    }
    return shards[0].model_copy(update=whole)


def _common_shard(runs: list[tuple[str, Run]]) -> Shard:
    shards = []
    for name, run in runs:
        if run.shard is None:
            why = next(
                (f": {each.message}" for each in run.findings if each.level == "error"), ". Run it with --shard I/N."
            )
            raise RecallwrightError(f"{name} is not a finished shard{why}")
        shards.append(run.shard)
    (first_name, first), shard = runs[0], shards[0]
    for (name, run), other in zip(runs, shards, strict=True):
        differences: Mapping[str, bool] = {
            "number of shards": other.count != shard.count,
            "gold sets, gate settings or baseline": other.suite != shard.suite,
            "profile": run.profile != first.profile,
            "base URL": run.base_url != first.base_url,
            "source of hits": run.via != first.via,
            "commit": len({run.commit, first.commit} - {None}) > 1,
            "override": run.override != first.override,
        }
        if differing := [what for what, differs in differences.items() if differs]:
            raise RecallwrightError(
                f"{first_name} and {name} differ in their {differing[0]}. Merge the shards of one run."
            )
    _refuse_other_builds(runs)
    given = Counter(each.index for each in shards)
    for index in range(1, shard.count + 1):
        if given[index] != 1:
            what = (
                "is given more than once. Name each once"
                if given[index]
                else "is missing. Run it, or fetch its results"
            )
            raise RecallwrightError(f"shard {index} of {shard.count} {what}.")
    return shard


def _refuse_other_builds(runs: list[tuple[str, Run]]) -> None:
    said: dict[str, tuple[str, str]] = {}
    # A shard with a broken contract fails the merged run by itself.
    for name, run in runs:
        for field, value in app_values(each for each in run.contract if each.status != "mismatch").items():
            other, other_value = said.setdefault(field, (name, value))
            if value != other_value:
                raise RecallwrightError(
                    f"{other} and {name} asked different builds: {field} was {other_value} and {value}. "
                    "Merge the shards of one run."
                )


def _contract(runs: list[Run]) -> list[ContractCheck]:
    """Keeps the worst check of each field. One that a shard had no hits for gives way to any other."""
    checks = sorted(
        (check for run in runs for check in run.contract),
        key=lambda check: (check.status != "mismatch", not check.owed, check.status != "match"),
    )
    by_field: dict[str, ContractCheck] = {}
    for check in checks:
        by_field.setdefault(check.field, check)
    return list(by_field.values())
