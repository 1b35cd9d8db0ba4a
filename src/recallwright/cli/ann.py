"""Defines the `recallwright ann` commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recallwright.cli.options import DEFAULT_OUT, BaseUrl, Out, OverrideBy, OverrideReason, Profile, option
from recallwright.cli.verdict import judge_into
from recallwright.core.errors import RecallwrightError

if TYPE_CHECKING:
    from recallwright.ann.calibrate import Calibration

app = typer.Typer(no_args_is_help=True, help="Compare an approximate index with exact search.")


ConfigFile = Annotated[Path | None, option("--config", "FILE", "The suite's config. Flags win over its settings.")]
Folder = Annotated[Path | None, typer.Argument(metavar="DIR", help="The snapshot, if not ann.snapshot.")]
Faiss = Annotated[str | None, option("--faiss", "FACTORY", "Build this faiss index, such as HNSW32.")]
Pgvector = Annotated[
    str | None, option("--pgvector", "METHOD", "Build hnsw or ivfflat on the server at RECALLWRIGHT_ANN_DATABASE_URL.")
]
Chroma = Annotated[str | None, option("--chroma", "METHOD", "Build Chroma's hnsw in a scratch folder.")]
Lance = Annotated[str | None, option("--lancedb", "KIND", "Build this LanceDB index, such as IVF_PQ or IVF_HNSW_SQ.")]
Qdrant = Annotated[str | None, option("--qdrant", "METHOD", "Build Qdrant's hnsw in a scratch folder.")]
Own = Annotated[str | None, option("--callable", "MODULE:NAME", "Build the index with your own function.")]
Params = Annotated[list[str] | None, option("--param", "KEY=VALUE", "A build or search parameter. Repeatable.")]
Filters = Annotated[list[str] | None, option("--filter", "FIELD=VALUE", "Filter every search. Repeatable.")]
Sample = Annotated[int | None, option("--sample", "N", "Use only N queries, keeping each stratum's share.")]
Workers = Annotated[int | None, option("--workers", "N", "How many searches run at once.")]


@app.command()
def snapshot(
    out: Annotated[Path, option("--out", "DIR", "The snapshot's folder.")],
    corpus: Annotated[Path | None, option("--corpus", "FILE", "The corpus vectors: .npy or HDF5.")] = None,
    index: Annotated[
        Path | None, option("--index", "PATH", "Chunks with vectors, as `audit --index` reads them.")
    ] = None,
    queries: Annotated[Path | None, option("--queries", "FILE", "The query vectors: .npy or HDF5.")] = None,
    metric: Annotated[str | None, option("--metric", "NAME", "The distance: cosine, dot or l2.")] = None,
    model: Annotated[str | None, option("--model", "NAME", "The embedding model's name, to record.")] = None,
    corpus_meta: Annotated[Path | None, option("--corpus-meta", "FILE", "Ids and fields, as JSON Lines.")] = None,
    query_meta: Annotated[Path | None, option("--query-meta", "FILE", "Ids, tags and filters, as JSON Lines.")] = None,
    fields: Annotated[list[str] | None, option("--field", "NAME", "Keep a field to filter on. Repeatable.")] = None,
    config_file: ConfigFile = None,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Save the corpus and query vectors, with each query's exact neighbours."""
    from recallwright.ann.make_snapshot import Inputs, take_snapshot
    from recallwright.ann.settings import config_for
    from recallwright.config.audit import IndexStore
    from recallwright.core.wording import pluralize
    from recallwright.files.reading import display_path

    if corpus and index:
        raise RecallwrightError("--corpus and --index each name the corpus. Keep one.")
    source = IndexStore(path=index) if index else corpus
    config = None if source else config_for("audit", config_file, profile, base_url)
    if config and config.settings.audit:
        source = config.settings.audit.index
    if source is None:
        raise RecallwrightError("No corpus is named. Pass --corpus or --index, or set audit.index in the config.")
    inputs = Inputs(source, queries, metric, model, corpus_meta, query_meta, fields or ())
    manifest, reused = take_snapshot(inputs, out, config)
    typer.echo(
        f"Snapshot {manifest.version} in {display_path(out)}: {pluralize(manifest.vectors, 'vector')} of "
        f"{pluralize(manifest.dimensions, 'dimension')}, {pluralize(manifest.queries, 'query')}, {manifest.metric}. "
        + ("The earlier ground truth still holds." if reused else "Ground truth computed.")
    )


@app.command()
def gate(
    folder: Folder = None,
    faiss: Faiss = None,
    pgvector: Pgvector = None,
    chroma: Chroma = None,
    lancedb: Lance = None,
    qdrant: Qdrant = None,
    own: Own = None,
    params: Params = None,
    filters: Filters = None,
    floor: Annotated[float | None, option("--floor", "X", "The lowest passing mean recall@10.")] = None,
    baseline: Annotated[Path | None, option("--baseline", "FILE", "The accepted run to compare with.")] = None,
    tolerance: Annotated[float | None, option("--tolerance", "X", "How far mean recall may fall.")] = None,
    slice_tolerance: Annotated[
        float | None, option("--slice-tolerance", "X", "How far a tag's recall may fall.")
    ] = None,
    sweep: Annotated[str | None, option("--sweep", "KEY=A,B,C", "The search parameter to plot, or none.")] = None,
    sample: Sample = None,
    seed: Annotated[int | None, option("--seed", "N", "Shuffle the insertion order and seed the build.")] = None,
    workers: Workers = None,
    out: Out = DEFAULT_OUT,
    override_by: OverrideBy = None,
    override_reason: OverrideReason = None,
    config_file: ConfigFile = None,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Build a candidate index, and judge its recall against the snapshot's exact neighbours."""
    from recallwright.ann.command import gate_index
    from recallwright.ann.settings import config_for, plan_from
    from recallwright.gate.run import Run
    from recallwright.gate.waivers import override_from

    def judge() -> Run:
        flags = _candidate(faiss, pgvector, chroma, lancedb, qdrant, own) | _replay(
            folder, params, filters, sample, workers
        )
        flags |= {"floor": floor, "baseline": baseline, "tolerance": tolerance, "sliceTolerance": slice_tolerance}
        flags |= {"sweep": _sweep(sweep), "seed": seed}
        override = override_from(override_by, override_reason)
        return gate_index(plan_from(flags, config_for("ann", config_file, profile, base_url)), out, override)

    judge_into(out, judge, "ann")


@app.command()
def calibrate(
    folder: Folder = None,
    faiss: Faiss = None,
    pgvector: Pgvector = None,
    chroma: Chroma = None,
    lancedb: Lance = None,
    qdrant: Qdrant = None,
    own: Own = None,
    params: Params = None,
    filters: Filters = None,
    rebuilds: Annotated[int, typer.Option(metavar="N", min=2, max=1000, help="How many rebuilds.")] = 10,
    sample: Sample = None,
    workers: Workers = None,
    config_file: ConfigFile = None,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Rebuild the index several times, and propose a tolerance that an unchanged index passes."""
    from recallwright.ann.calibrate import calibrate as measure_noise
    from recallwright.ann.settings import config_for, plan_from

    def report(seed: int, top: float, deep: float) -> None:
        typer.echo(f"Rebuild {seed} of {rebuilds}: recall@10 {top:.4f}, recall@100 {deep:.4f}")

    flags = _candidate(faiss, pgvector, chroma, lancedb, qdrant, own) | _replay(
        folder, params, filters, sample, workers
    )
    plan = plan_from(flags, config_for("ann", config_file, profile, base_url))
    typer.echo(_proposal(measure_noise(plan, rebuilds, report)))


def _proposal(found: "Calibration") -> str:
    lines = [""]
    for name, noise in {"recall@10": found.top, "recall@100": found.deep, **found.strata}.items():
        lines.append(f"{name}: mean {noise.mean:.4f}, standard deviation {noise.deviation:.4f}")
    tolerances = {"tolerance": found.tolerance, "sliceTolerance": found.slice_tolerance}
    lines += ["", f'Proposed: "ann": {json.dumps(tolerances)}']
    lines.append(f"As flags: --tolerance {found.tolerance:g} --slice-tolerance {found.slice_tolerance:g}")
    alarms, pairs = found.false_alarms
    lines.append(f"With one of these rebuilds as another's baseline, {alarms} of {pairs} comparisons would be red.")
    lines.append("An unchanged index should fail under 1 in 100. More --rebuilds or queries give a tighter tolerance.")
    return "\n".join(lines)


def _candidate(
    faiss: str | None,
    pgvector: str | None,
    chroma: str | None,
    lancedb: str | None,
    qdrant: str | None,
    own: str | None,
) -> dict[str, Any]:
    """Returns the flags that name a candidate, by their names in the config."""
    methods = {"pgvector": pgvector, "chroma": chroma, "qdrant": qdrant}
    named = {name: method and method.lower() for name, method in methods.items()}
    return named | {"faiss": faiss, "lancedb": lancedb and lancedb.upper(), "callable": own}


def _replay(
    folder: Path | None,
    params: list[str] | None,
    filters: list[str] | None,
    sample: int | None,
    workers: int | None,
) -> dict[str, Any]:
    """Returns the other flags that `gate` and `calibrate` share, by their names in the config."""
    values = _assignments("--param", params)
    for name, given in values.items():
        if len(set(given)) > 1:
            raise RecallwrightError(f"--param {name} is given twice. Keep one.")
    return {
        "snapshot": folder,
        "params": {name: _typed(given[0]) for name, given in values.items()},
        "filter": _assignments("--filter", filters),
        "sample": sample,
        "workers": workers,
    }


def _sweep(text: str | None) -> dict[str, list[Any]] | None:
    if text is None:
        return None
    pairs = _assignments("--sweep", [] if text.lower() == "none" else [text])
    return {name: [_typed(value.strip()) for value in values.split(",")] for name, [values] in pairs.items()}


def _assignments(flag: str, texts: list[str] | None) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise RecallwrightError(f"{flag} {text} is not KEY=VALUE. Write it so, without spaces.")
        pairs.setdefault(name, []).append(value)
    return pairs


def _typed(text: str) -> Any:
    """Returns a number or a boolean where the text is one."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, int | float) else text
