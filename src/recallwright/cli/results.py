"""Commands on finished runs: `baseline update`, `compare` and `merge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recallwright.cli.options import (
    DEFAULT_CONFIG,
    DEFAULT_OUT,
    BaseUrl,
    ConfigFile,
    Out,
    OverrideBy,
    OverrideReason,
    Profile,
    config_unless,
    option,
)
from recallwright.cli.verdict import judge_into
from recallwright.core.errors import RecallwrightError

if TYPE_CHECKING:
    from recallwright.gate.baseline import Baseline
    from recallwright.gate.run import Run
    from recallwright.runs.accept import Acceptance


def update(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder, or its run.json.")] = DEFAULT_OUT,
    only: Annotated[list[str] | None, option("--only", "ID", "Accept only this query. Repeatable.")] = None,
    by: Annotated[str | None, option("--by", "NAME", "Who accepts the misses and losses.")] = None,
    reason: Annotated[str | None, option("--reason", "TEXT", "Why they are accepted.")] = None,
    until: Annotated[str | None, option("--until", "YYYY-MM-DD", "After this day the misses block again.")] = None,
    file: Annotated[Path | None, option("--baseline", "FILE", "The file to write. By default the config's.")] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
    profile: Profile = None,
    base_url: BaseUrl = None,
    insist: Annotated[
        bool, typer.Option("--insist", help="Accept the run even if most queries find none of their labels.")
    ] = False,
) -> None:
    """Accept a run as the baseline. Without --by and --reason, a run in which anything fell only adds new queries."""
    from recallwright.ann.baseline import accept_index
    from recallwright.config.loading import load_config
    from recallwright.core.wording import join_first, pluralize
    from recallwright.files.reading import display_path
    from recallwright.gate.trade import describe_update
    from recallwright.gate.waivers import signature_from
    from recallwright.reports.escaping import one_line
    from recallwright.runs.accept import accept, override_of
    from recallwright.runs.baseline_file import baseline_file, still_held, update_baseline
    from recallwright.runs.file import read_run

    signature, accepted = signature_from(by, reason, "--by and --reason", until), read_run(run)
    config = None
    if file is None:
        config = load_config(config_file, profile, base_url)
        file = baseline_file(config, accepted)
    signature = signature or override_of(accepted)

    def next_baseline(old: "Baseline | None") -> "Acceptance":
        if accepted.kind == "ann":
            return accept_index(accepted, old, signature, only or ())
        held = still_held(config, accepted) if config and accepted.kind == "recall" and not only else ()
        return accept(accepted, old, signature, only or (), insist, held)

    outcome, written, old = update_baseline(file, next_baseline)
    typer.echo(f"{display_path(file)}: {_changes(outcome) if written else 'unchanged'}.")
    if written and old and old.queries and accepted.kind == "recall":
        typer.echo("".join(f"  {one_line(line)}\n" for line in describe_update(old, outcome.baseline)), nl=False)
    if outcome.unsigned_losses:
        typer.echo(
            f"Worse than before: {join_first(outcome.unsigned_losses)}. So only new queries were added, and later "
            "losses add to these. To accept the run whole, sign with --by and --reason."
        )
    if outcome.unsigned_cuts:
        typer.echo(
            f"Removed from the gold set or demanding less, and left as they were: {join_first(outcome.unsigned_cuts)}. "
            "Sign for that with --by and --reason. Until then a removed query is an error, and the rest is called out."
        )
    if outcome.lacks_rates:
        typer.echo("gate.noisy is set, so new queries and better rates are recorded only from a run with --repeat.")
    if outcome.quarantined:
        typer.echo(
            f"Quarantined, and left as they were: {join_first(outcome.quarantined)}. To accept one, sign with --only."
        )
    if misses := outcome.unsigned_misses:
        raise RecallwrightError(
            f"{pluralize(len(misses), 'failing query')} not accepted: {join_first(misses)}. "
            "Accepting a miss needs --by NAME and --reason TEXT."
        )


def _changes(outcome: "Acceptance") -> str:
    from recallwright.core.wording import join_first

    groups = {"recorded": outcome.recorded, "signed": outcome.signed, "removed": outcome.removed}
    return "; ".join(f"{len(names):,} {what} ({join_first(names, 3)})" for what, names in groups.items() if names)


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A run's folder, its run.json, or a TREC run file.")],
    new: Annotated[list[Path], typer.Argument(metavar="NEW...", help="The runs to judge and to rank.")],
    gold: Annotated[list[Path] | None, option("--gold", "FILE", "Score under these labels. Repeatable.")] = None,
    override_by: OverrideBy = None,
    override_reason: OverrideReason = None,
    out: Out = Path("recall-results/compare"),
    config_file: Annotated[
        Path | None, option("--config", "FILE", "The config with the tolerances and gold sets.")
    ] = None,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Judge each new run against the old one, as the gate would against a baseline. The worst verdict stands."""
    from recallwright.gate.waivers import override_from
    from recallwright.runs.compare import compare_files, keep_apart

    def judge() -> "Run":
        override = override_from(override_by, override_reason)
        config = config_unless(not DEFAULT_CONFIG.exists(), config_file, profile, base_url, "Pass --gold")
        return compare_files([old, *new], gold or (), config, override)

    keep_apart(out, [old, *new])
    judge_into(out, judge)


def merge(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN", help="Each shard's folder, or its run.json.")],
    out: Annotated[Path, option("--out", "DIR", "Where the whole run and its reports go.")],
) -> None:
    """Join the shards of a run, and judge the whole."""
    from recallwright.runs.compare import keep_apart, merge_files

    keep_apart(out, runs)
    judge_into(out, lambda: merge_files(runs, out))
