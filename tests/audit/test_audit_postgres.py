import json
import uuid
from pathlib import Path

import psycopg
import pytest

FIELDS = {
    "text": "content",
    "document": "metadata.source",
    "sourceHash": "metadata.hash",
    "embeddingModel": "metadata.model",
}


@pytest.fixture
def db(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute('CREATE SCHEMA "Audited"')
        yield connection
        connection.execute('DROP SCHEMA "Audited" CASCADE')


@pytest.fixture
def load(site, db, postgres_url, monkeypatch):
    """Stores the site as frameworks do, with UUIDs and a JSON column, and gives the settings that read it."""
    monkeypatch.setenv("KB_URL", postgres_url)

    def store(column="vector", **index):
        db.execute(f'CREATE TABLE "Audited".pieces (id uuid, content text, metadata jsonb, embedding {column})')
        db.execute('CREATE TABLE "Audited".pages (id text, text text)')
        db.cursor().executemany('INSERT INTO "Audited".pages VALUES (%(id)s, %(text)s)', site.source)
        with db.cursor().copy('COPY "Audited".pieces FROM STDIN') as copy:
            for number, chunk in enumerate(site.chunks):
                metadata = {"source": chunk["document"], "hash": chunk["sourceHash"], "model": chunk["embeddingModel"]}
                vector = chunk["vector"] if column.endswith("[]") else json.dumps(chunk["vector"])
                copy.write_row([uuid.UUID(int=number), chunk["text"], json.dumps(metadata), vector])
        return {
            "index": {"url": "${KB_URL}", "table": "Audited.pieces", "fields": FIELDS} | index,
            "source": {"url": "${KB_URL}", "table": "Audited.pages"},
        }

    return store


@pytest.mark.parametrize("column", ["vector(3)", "halfvec(3)", "real[]"])
def test_a_healthy_index_gives_no_warning(site, load, column):
    done = site.audit(load(column))
    assert (done.status, done.findings("fail", "error", "warn")) == (0, {})
    assert done.checks["stale"] == done.checks["normalisation"] == ("pass", 6)


def test_drift_on_the_last_of_several_pages_is_found(site, load):
    good = site.chunks[0]
    site.chunks += [good | {"text": str(number)} for number in range(4500)]
    changes = {"sourceHash": "0", "document": "deleted", "embeddingModel": "large"}.items()
    vectors = [("vector", vector) for vector in ([1, 0], [0, 0, 0], [3, 4, 0])]
    site.chunks += [good | {"text": str(value), field: value} for field, value in [*changes, *vectors]]
    done = site.audit(load())
    assert set(done.failed) == {"stale", "orphans", "models", "dimensions", "vectors", "normalisation"}
    assert done.checks["vectors"] == ("fail", 4512)


def test_a_query_may_hold_a_percent_sign_and_a_comment(site, load):
    site.chunks.append(site.chunks[0] | {"document": "deleted", "text": "Withdrawn."})
    query = """SELECT * FROM "Audited".pieces WHERE content NOT LIKE 'Withdrawn%' -- soft deletes"""
    done = site.audit(load(table=None, query=query))
    assert (done.status, done.checks["orphans"]) == (0, ("pass", 6))


def test_even_a_superuser_writes_nothing(site, load, db):
    settings = load(table=None, query='SELECT *, "Audited".purge() FROM "Audited".pieces WHERE "Audited".purge()')
    db.execute(
        """CREATE FUNCTION "Audited".purge() RETURNS bool AS 'DELETE FROM "Audited".pages; SELECT true' LANGUAGE sql"""
    )
    done = site.audit(settings)
    assert (done.status, "read-only transaction" in done.output) == (2, True)
    assert db.execute('SELECT count(*) FROM "Audited".pages').fetchone() == (3,)


def test_a_missing_table_is_named(site, load):
    done = site.audit(load(table="Audited.chunks"))
    assert (done.status, '"Audited.chunks" does not exist' in done.output) == (2, True)


def test_the_url_may_name_a_sqlalchemy_driver(site, load, postgres_url):
    assert site.audit(load(url=postgres_url.replace("postgresql:", "postgresql+psycopg:"))).status == 0


@pytest.mark.parametrize("password", ["hunter22", "hunter22%zz", "hunter22@x", "hunter22/x"])
def test_a_wrong_password_reaches_no_output(site, load, postgres_url, password):
    done = site.audit(load(url=f"postgresql://tester:{password}@{postgres_url.rpartition('@')[2]}"))
    assert (done.status, "audit.index.url" in done.output) == (2, True)
    written = [path.read_text(encoding="utf-8") for path in Path("recall-results").iterdir()]
    assert not any("hunter22" in text for text in [done.output, *written])
