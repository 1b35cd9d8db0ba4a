import json
import sys
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np
import pytest

from recallwright.ann.baseline import accept_index
from recallwright.ann.make_snapshot import Inputs, take_snapshot
from recallwright.cli.main import main
from recallwright.runs.baseline_file import read_baseline, write_baseline
from recallwright.runs.file import read_run

RESULTS = Path("recall-results")
BASELINE = Path("baseline.json")


@dataclass
class Outcome:
    status: int
    output: str

    @property
    def run(self):
        return read_run(RESULTS)

    @property
    def failed(self):
        return {finding.check for finding in self.run.findings if finding.blocks}

    def table(self, title):
        [table] = [each for each in self.run.tables if each.title.startswith(title)]
        return {row[0]: dict(zip(table.columns[1:], row[1:], strict=True)) for row in table.rows}

    @property
    def facts(self):
        return {name: row["value"] for name, row in self.table("Build").items()}

    def accept(self, signature=None):
        old = read_baseline(BASELINE) if BASELINE.exists() else None
        write_baseline(BASELINE, accept_index(self.run, old, signature).baseline)


@pytest.fixture
def one_thread():
    """Makes a build repeatable, and quick on a busy machine, where OpenMP's threads spin waiting for each other."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    yield
    faiss.omp_set_num_threads(threads)


@pytest.fixture
def ann(tmp_path, monkeypatch, capsys, one_thread, rough_intervals):
    """Runs `recallwright ann` in an empty folder. Text is split at spaces; a path stays whole."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*parts):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        monkeypatch.setattr(sys, "argv", ["recallwright", "ann", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        output = "".join(capsys.readouterr())
        assert "Traceback" not in output, output
        return Outcome(stop.value.code, output)

    return run


@pytest.fixture(scope="session")
def write_lines():
    def write(path, records):
        Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))

    return write


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory, write_lines):
    """A snapshot of clustered vectors of unequal length. One in fifty belongs to the tenant `small`."""
    folder, random = tmp_path_factory.mktemp("synthetic"), np.random.default_rng(8)
    topics = random.normal(size=(20, 32))
    for name, rows in (("corpus", 2000), ("queries", 90)):
        vectors = topics[random.integers(20, size=rows)] + random.normal(size=(rows, 32))
        np.save(folder / f"{name}.npy", (vectors * random.uniform(0.5, 2, size=(rows, 1))).astype(np.float32))
    tenants = ({"id": f"c{row}", "tenant": "large" if row % 50 else "small"} for row in range(2000))
    write_lines(folder / "corpus.jsonl", tenants)
    vectors = folder / "corpus.npy", folder / "queries.npy"
    take_snapshot(Inputs(*vectors, "cosine", corpus_meta=folder / "corpus.jsonl", fields=["tenant"]), folder / "snap")
    return folder / "snap"


@pytest.fixture(scope="session")
def scifact(public_data, tmp_path_factory):
    """A snapshot of real embeddings: every third abstract of SciFact, and every third claim."""
    folder = tmp_path_factory.mktemp("scifact")
    for name in ("corpus.npy", "queries.npy"):
        np.save(folder / name, np.load(public_data / "scifact" / name)[::3])
    take_snapshot(Inputs(folder / "corpus.npy", folder / "queries.npy", "cosine"), folder / "snap")
    return folder / "snap"


@pytest.fixture(params=["synthetic", "scifact"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def brute_force():
    def distances(corpus, queries, metric):
        corpus, queries = corpus.astype(np.float64), queries.astype(np.float64)
        if metric == "l2":
            return np.array([np.linalg.norm(corpus - query, axis=1) for query in queries])
        if metric == "dot":
            return -(queries @ corpus.T)
        return 1 - queries @ corpus.T / np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(corpus, axis=1))

    return distances
