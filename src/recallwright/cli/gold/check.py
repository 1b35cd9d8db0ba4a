"""`recallwright gold check` and `gold freeze`, and what all gold commands share."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from recallwright.cli.options import DEFAULT_CONFIG, DEFAULT_OUT, BaseUrl, ConfigFile, Profile, config_unless
from recallwright.core.wording import join_first, pluralize

NAME_A_GOLD_SET = "Name a gold set (see --help)"
GoldSets = Annotated[
    list[Path] | None, typer.Argument(metavar="GOLD", help="Gold set files.", show_default="the config's")
]
NamedConfig = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The config. If you name a gold set, it is read only if named."),
]


def say(*lines: str) -> None:
    """Questions and ids come from users' files and logs, so they may hold terminal escapes."""
    from recallwright.reports.escaping import one_line

    typer.echo("\n".join(map(one_line, lines)))


def warn_if_unlisted(gold: Path, listed: Sequence[Path]) -> None:
    from recallwright.files.reading import display_path

    if listed and gold.resolve() not in [each.resolve() for each in listed]:
        say(f"Warning: the config's goldsets do not list {display_path(gold)}, so a run will not ask it. Add it there.")


def check(
    goldsets: GoldSets = None,
    index: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The chunks, as `audit --index` reads them.", show_default="audit.index"),
    ] = None,
    no_index: Annotated[
        bool, typer.Option("--no-index", help="Do not compare the labels with the index, the source or the last run.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List every case, not only the first 20 of a kind.")
    ] = False,
    config_file: NamedConfig = None,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Find mistakes in gold sets, such as duplicates, contradictions and labels that the index lacks."""
    from recallwright.audit.command import open_index
    from recallwright.files.reading import display_path
    from recallwright.gate.run import EXIT_STATUS, verdict_of
    from recallwright.goldsets.check import check_gold
    from recallwright.goldsets.file import read_gold_set
    from recallwright.goldsets.printing import check_lines
    from recallwright.runs.baseline_file import read_baseline
    from recallwright.runs.names import known_names
    from recallwright.runs.sources import follow_sources

    config = config_unless(bool(goldsets), config_file, profile, base_url, NAME_A_GOLD_SET)
    settings = config.settings if config else None
    by_path = {path: read_gold_set(path) for path in goldsets or (settings.goldsets if settings else ())}
    sets = {display_path(path): gold for path, gold in by_path.items()}
    chunks = None if no_index else open_index(config, index)
    known, notes = known_names(config if chunks is None and not no_index else None, DEFAULT_OUT)
    findings = check_gold(sets, config, chunks, date.today(), known)
    file = settings.gate.baseline if settings else None
    findings += follow_sources(by_path, read_baseline(file) if file and file.exists() else None).findings
    if strict:
        findings = [each.model_copy(update={"level": "fail"}) if each.level == "warn" else each for each in findings]
    lines = [*notes, *check_lines(sets, findings, everything)]
    say(*(map(config.secrets.mask, lines) if config else lines))
    raise typer.Exit(EXIT_STATUS[verdict_of(findings)])


def freeze(
    goldsets: GoldSets = None, config: ConfigFile = DEFAULT_CONFIG, profile: Profile = None, base_url: BaseUrl = None
) -> None:
    """Lock each query's question and labels. Runs refuse an edited query until you freeze again."""
    from recallwright.config.loading import load_config
    from recallwright.files.reading import display_path
    from recallwright.goldsets.file import gold_lock, read_gold_set, write_gold_set

    for path in goldsets or load_config(config, profile, base_url).settings.goldsets:
        with gold_lock(path):
            gold = read_gold_set(path)
            frozen = gold.with_all_frozen()
            changed = [old for old, new in zip(gold.queries, frozen.queries, strict=True) if old.frozen != new.frozen]
            if changed:
                write_gold_set(path, frozen)
        say(f"{display_path(path)}: {pluralize(len(gold.queries), 'query')} frozen{'' if changed else ', no change'}.")
        if drafts := [query.id for query in changed if query.frozen is None]:
            say(f"  newly frozen: {join_first(drafts)}")
        if edited := [query.id for query in changed if query.frozen is not None]:
            say(f"  edited since the last freeze: {join_first(edited, 20)}")
