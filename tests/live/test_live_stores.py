"""What holds for every vector store. Qdrant's client is small enough for `make test`; the others need `make live`."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from recallwright.config.loading import load_config
from recallwright.contract.check import check_contract
from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit, Retrieval
from recallwright.gate.contract_checks import unproven
from recallwright.gate.judge import Judge
from recallwright.stores import chroma, lancedb, qdrant
from recallwright.stores.base import index_reader
from tests.ann.conftest import ann, one_thread, synthetic, write_lines
from tests.audited_site import site
from tests.gating import assembled, query
from tests.stores.vector_stores import WRITERS, add_to_chroma, chroma_server, install_large_clients

__all__ = ["ann", "one_thread", "site", "synthetic", "write_lines"]

live = pytest.mark.live


def only(kind):
    return pytest.mark.parametrize("kind", [pytest.param(kind, marks=live)], indirect=True)


@pytest.fixture(params=["qdrant", pytest.param("chroma", marks=live), pytest.param("lancedb", marks=live)])
def kind(request, monkeypatch):
    if request.param != "qdrant":
        install_large_clients()
    of_chroma = [(chroma, "_PAGE_ROWS"), (chroma, "_SERVER_PAGE_ROWS")]
    for module, name in [*of_chroma, (lancedb, "_PAGE_ROWS"), (qdrant, "_LOCAL_PAGE_ROWS")]:
        monkeypatch.setattr(module, name, 4)
    return request.param


def index(kind, **more):
    return {"index": {"store": kind, "path": "store", **more}}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_every_page_is_read_and_nothing_is_written(site, kind):
    site.chunks[-1]["embeddingModel"] = "large"
    WRITERS[kind]("store", site.chunks)
    before = contents("store")
    done = site.audit(index(kind))
    assert list(done.failed) == ["models"], done.output
    assert done.checks["stale"] == done.checks["normalisation"] == ("pass", 6)
    assert contents("store") == before


def test_the_folder_alone_says_which_store_it_is(site, kind):
    WRITERS[kind]("store", site.chunks)
    site.save()
    assert site.command("--index", "store", "--source", "source.jsonl").checks["stale"] == ("pass", 6)


def test_what_does_not_exist_is_an_error_and_is_not_created(site, kind):
    assert (site.audit(index(kind)).status, Path("store").exists()) == (2, False)
    Path("store").mkdir()
    assert (site.audit(index(kind)).status, contents("store")) == (2, {})
    WRITERS[kind]("store", site.chunks)
    before = contents("store")
    done = site.audit(index(kind, collection="helps"))
    assert (done.status, contents("store")) == (2, before)
    assert "Did you mean help?" in done.findings("error")["setup"]["message"]


def test_among_several_collections_the_user_chooses(site, kind):
    WRITERS[kind]("store", site.chunks, "old")
    WRITERS[kind]("store", site.chunks[2:], "live")
    assert "several collections: live, old" in site.audit(index(kind)).findings("error")["setup"]["message"]
    assert site.audit(index(kind, collection="live")).failed["unindexed"]["details"] == ["refunds"]


def test_a_damaged_store_is_an_error(site, kind):
    WRITERS[kind]("store", site.chunks)
    for path in Path("store").rglob("*"):
        if path.suffix in (".sqlite", ".sqlite3", ".lance") and path.is_file():
            path.write_bytes(path.read_bytes()[:200])
    done = site.audit(index(kind))
    assert (done.status, "cannot be read from" in done.findings("error")["setup"]["message"]) == (2, True)


def test_a_snapshot_is_taken_from_the_store(site, kind, ann):
    WRITERS[kind]("store", site.chunks)
    site.configure(index(kind))
    np.save("queries.npy", np.eye(3, dtype=np.float32))
    assert "6 vectors of 3 dimensions" in ann("snapshot --queries queries.npy --metric cosine --out snap").output


def test_triage_finds_label_rot_in_the_store(site, kind):
    WRITERS[kind]("store", site.chunks[2:])
    lost = Judge()(query(mustRetrieve=["refunds"]), Retrieval(hits=(Hit("7#1", "7"),)))
    [explained] = assembled([lost], load_config(site.configure(index(kind)))).queries
    assert "refunds is not in the index" in explained.triage.model_dump_json()


class NoProbes:
    def check(self):
        return []


def contract_of(site, kind, **expect):
    config = load_config(site.configure(index(kind), contract={"fromIndex": True, "expect": expect}))
    return check_contract(config, None, NoProbes())


def test_the_contract_reads_dimensions_and_distance_from_the_store(site, kind):
    WRITERS[kind]("store", site.chunks, distance="l2")
    assert [each.status for each in contract_of(site, kind, dimensions=3, distance="Euclidean")] == ["match"] * 2
    assert list(map(str, contract_of(site, kind, dimensions=384, distance="cosine"))) == [
        "dimensions (in the index): expected 384, actual 3",
        "distance (in the index): expected cosine, actual l2",
    ]


@only("chroma")
def test_chromas_silent_default_distance_breaks_a_cosine_contract(site, kind):
    WRITERS[kind]("store", site.chunks)
    assert [each.actual for each in contract_of(site, kind, distance="cosine")] == ["l2"]


@only("lancedb")
def test_a_lance_table_without_an_index_proves_no_distance(site, kind):
    WRITERS[kind]("store", site.chunks)
    assert unproven(contract_of(site, kind, distance="cosine"))


@only("lancedb")
def test_a_lance_table_needs_no_ids_and_may_call_its_vector_anything(site, kind):
    import pyarrow as pa

    vectors = pa.array([chunk["vector"] for chunk in site.chunks[:-1]] + [None], pa.list_(pa.float32(), 3))
    columns = {name: [chunk[name] for chunk in site.chunks] for name in ("document", "text")}
    WRITERS[kind]("store", pa.table(columns | {"dense": vectors}))
    assert site.audit(index(kind)).failed["vectors"]["details"] == ["5: no vector"]


@only("chroma")
def test_a_chroma_server_is_read_and_a_change_or_an_outage_between_pages_is_an_error(site, kind, tmp_path):
    import chromadb

    with chroma_server(tmp_path) as url:
        settings = {"index": {"store": "chroma", "url": url, "collection": "help"}}
        with closing(chromadb.HttpClient(url, settings=chromadb.Settings(anonymized_telemetry=False))) as client:
            add_to_chroma(client, site.chunks)
            assert site.audit(settings).checks["stale"] == ("pass", 6)
            config = load_config(site.configure(settings))
            changed, cut_off = (iter(index_reader(config.settings.audit.index, config)) for _ in range(2))
            next(changed), next(cut_off)
            client.get_collection("help").delete(ids=[site.chunks[0]["id"]])
            with pytest.raises(RecallwrightError, match="had 6 chunks, gave 5"):
                list(changed)
    with pytest.raises(RecallwrightError, match="cannot be read from Chroma"):
        list(cut_off)


CANDIDATES = {
    "chroma": ("--chroma hnsw --param max_neighbors=6", "ef_search", 200, 10),
    "qdrant": ("--qdrant hnsw --param m=6", "hnsw_ef", 200, 10),
    "lancedb": ("--lancedb IVF_FLAT --param num_partitions=40", "nprobes", 40, 1),
}


def test_a_lowered_search_effort_is_red_and_a_rebuild_is_green(ann, synthetic, kind):
    candidate, effort, high, low = CANDIDATES[kind]
    sound = ann("gate", synthetic, candidate, f"--param {effort}={high} --floor 0.97 --sweep {effort}={low}")
    assert (sound.status, sound.facts[effort]) == (0, str(high)), sound.output
    sweep = sound.table("Sweep")
    assert sweep[low]["recall@10"] < sweep[high]["recall@10"] - 0.02
    sound.accept()
    again = ["gate", synthetic, candidate, "--baseline baseline.json --sweep none --tolerance 0.02"]
    assert ann(*again, f"--param {effort}={high} --seed 1").status == 0
    assert "mean" in ann(*again, f"--param {effort}={low}").failed


@pytest.mark.parametrize("metric", ["dot", "l2"])
def test_a_candidate_searches_by_the_snapshots_metric_and_filter(ann, synthetic, kind, metric):
    vectors = ["--corpus", synthetic / "corpus.npy", "--queries", synthetic / "queries.npy"]
    ann(
        "snapshot",
        *vectors,
        "--corpus-meta",
        synthetic.parent / "corpus.jsonl",
        f"--field tenant --metric {metric} --out s",
    )
    candidate, effort, high, low = CANDIDATES[kind]
    done = ann(
        "gate s",
        candidate,
        f"--param {effort}={high} --filter tenant=large --floor 0.9 --sweep {effort}={low} --sample 20",
    )
    assert done.status == 0, done.output
    sweep = done.table("Sweep")
    assert sweep[low]["recall@10"] < sweep[high]["recall@10"], "the filter must not turn the search exact"


@pytest.mark.parametrize(
    ("flag", "cause"), [("--param efsearch=9", "is not a parameter of"), ("--param {}=0", "whole number")]
)
def test_a_mistaken_parameter_gives_its_cause(ann, synthetic, kind, flag, cause):
    candidate, effort, *_ = CANDIDATES[kind]
    done = ann("gate", synthetic, candidate, flag.format(effort), "--floor 0.5")
    assert (done.status, cause in done.run.findings[0].message) == (2, True)


def test_a_candidate_that_would_search_exactly_is_refused(ann, synthetic, kind, monkeypatch):
    if kind == "lancedb":
        from recallwright.ann.indexes.lancedb import LanceIndex

        query = LanceIndex._query
        monkeypatch.setattr(LanceIndex, "_query", lambda *given: query(*given).bypass_vector_index())
    elif kind == "chroma":
        from recallwright.ann.indexes.chroma import ChromaIndex

        # Chroma takes the new setting, and goes on without it until it is opened again.
        monkeypatch.setattr(
            ChromaIndex,
            "tune",
            lambda self, name, value: self._collection.modify(configuration={"hnsw": {name: value}}),
        )
    else:
        import qdrant_edge

        config = qdrant_edge.HnswIndexConfig
        monkeypatch.setattr(qdrant_edge, "HnswIndexConfig", lambda *given, **_: config(*given, 10_000))
    done = ann("gate", synthetic, CANDIDATES[kind][0], "--floor 0.5")
    assert (done.status, "would measure exact search" in done.run.findings[0].message) == (2, True)


@only("lancedb")
@pytest.mark.parametrize("method", ["ivf_sq", "IVF_PQ", "IVF_RQ", "IVF_HNSW_FLAT", "IVF_HNSW_SQ", "IVF_HNSW_PQ"])
def test_every_kind_of_lance_index_builds_and_sweeps(ann, synthetic, kind, method):
    done = ann("gate", synthetic, f"--lancedb {method} --param refine_factor=2 --floor 0.2 --sample 10")
    assert (done.status, len(done.table("Sweep")) >= 6) == (0, True), done.output
