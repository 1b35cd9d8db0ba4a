"""The layouts, as tests/live/test_live_framework_indexes.py has the real frameworks write them."""

import json
import uuid
from contextlib import closing

import psycopg
import pytest

from recallwright.config.audit import IndexStore
from recallwright.stores.base import has_one_length, index_distance

LIVE, OLD = uuid.UUID(int=1), uuid.UUID(int=2)


@pytest.fixture
def db(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA layouts; SET search_path = layouts, public")
        yield connection
        connection.execute("DROP SCHEMA layouts CASCADE")


@pytest.fixture
def url(postgres_url):
    return f"{postgres_url}?options=-csearch_path%3Dlayouts,public"


@pytest.fixture
def langchain(site, db):
    """The live collection lacks the document `refunds`, which the old one has."""
    db.execute("CREATE TABLE langchain_pg_collection (uuid uuid, name text)")
    db.execute("INSERT INTO langchain_pg_collection VALUES (%s, 'live'), (%s, 'old')", [LIVE, OLD])
    columns = "id text, collection_id uuid, embedding vector(3), document text, cmetadata jsonb"
    db.execute(f"CREATE TABLE langchain_pg_embedding ({columns})")
    for collection, chunks in ((OLD, site.chunks), (LIVE, site.chunks[2:])):
        for chunk in chunks:
            metadata = json.dumps({"source": f"docs/{chunk['document']}", "embedding_model": "mini"})
            row = [chunk["id"], collection, str(chunk["vector"]), chunk["text"], metadata]
            db.execute("INSERT INTO langchain_pg_embedding VALUES (%s, %s, %s, %s, %s)", row)


def error_of(done):
    assert done.status == 2
    return done.findings("error")["setup"]["message"]


def test_langchains_collections_are_never_read_together(site, langchain, url):
    for index in ({"url": url}, {"url": url, "table": "layouts.langchain_pg_embedding"}):
        assert "several collections: live, old. Set audit.index.collection" in error_of(site.audit({"index": index}))
    assert "has no collection gone" in error_of(site.audit({"index": {"url": url, "collection": "gone"}}))
    assert site.audit({"index": {"url": url, "collection": "live"}}).failed["unindexed"]["details"] == ["refunds"]


def test_langchains_table_needs_no_fields_and_the_audit_says_what_it_recognised(site, langchain, url):
    done = site.audit({"index": {"url": url, "collection": "old"}})
    assert {result for result, _ in done.checks.values()} == {"pass"}
    assert done.run["findings"][0]["message"] == "LangChain's layout was recognised, and its paths start with docs/"
    assert "LangChain's layout" in done.output
    server = url.partition("@")[2].partition("?")[0]
    assert done.run["subjects"] == {"index": f"postgresql://{server}, collection old", "source": "source.jsonl"}


def test_fields_that_the_user_maps_win_over_the_layout(site, langchain, url):
    done = site.audit({"index": {"url": url, "collection": "old", "fields": {"document": "id"}}})
    assert "orphans" in done.failed


def test_llamaindexs_chunks_go_by_their_node_id_and_its_index_gives_the_distance(site, db, url):
    db.execute("CREATE TABLE data_help (id bigserial, text text, metadata_ json, node_id text, embedding vector(3))")
    for chunk in site.chunks:
        metadata = json.dumps({"file_path": f"C:\\build\\docs\\{chunk['document']}", "ref_doc_id": str(uuid.uuid4())})
        row = [chunk["text"], metadata, chunk["id"], str(chunk["vector"])]
        db.execute("INSERT INTO data_help VALUES (DEFAULT, %s, %s, %s, %s)", row)
    site.queries[0]["mustRetrieve"] = [{"id": "refunds#2"}, "gebühren"]
    done = site.audit({"index": {"url": url}})
    assert (done.status, done.checks["rot"], done.checks["stale"]) == (0, ("pass", 2), ("pass", 6))
    assert index_distance(IndexStore(url=url), None) is None
    db.execute("CREATE INDEX ON data_help USING hnsw (embedding vector_ip_ops)")
    assert index_distance(IndexStore(url=url), None) == "dot"


@pytest.mark.parametrize(
    ("table", "columns", "index"),
    [
        ("help", "langchain_id text, content text, langchain_metadata json", {}),
        ("help", "langchain_id text, content text, langchain_metadata json", {"collection": "help"}),
        ("data_help", "node_id text, text text, metadata_ json", {"collection": "help"}),
        ("help", "id text, text text, metadata jsonb", {"table": "layouts.help"}),
        ("help", "id text, content text, metadata jsonb", {"table": "layouts.help"}),
    ],
)
def test_a_frameworks_table_is_read_outside_the_search_path(site, db, postgres_url, table, columns, index):
    db.execute(f"CREATE TABLE {table} ({columns}, embedding vector(3))")
    for chunk in site.chunks:
        row = [chunk["id"], chunk["text"], json.dumps({"source": f"docs/{chunk['document']}"}), str(chunk["vector"])]
        db.execute(f"INSERT INTO {table} VALUES (%s, %s, %s, %s)", row)
    done = site.audit({"index": {"url": postgres_url} | index})
    assert (done.status, done.checks["stale"]) == (0, ("pass", 6))


@pytest.mark.parametrize(("column", "is_fixed"), [("vector(3)", True), ("vector", False), ("real[]", False)])
def test_only_a_column_with_dimensions_fixes_the_length_of_its_vectors(db, url, column, is_fixed):
    db.execute(f"CREATE TABLE chunks (id text, embedding {column})")
    assert has_one_length(IndexStore(url=url), None) is is_fixed


def in_qdrant(site, payload_of, names=("",)):
    from qdrant_client import QdrantClient, models

    with closing(QdrantClient(path="store")) as client:
        client.create_collection("help", {name: models.VectorParams(size=3, distance="Dot") for name in names})
        for at, chunk in enumerate(site.chunks):
            vectors = {name: [scale * x for x in chunk["vector"]] for scale, name in enumerate(names, 1)}
            client.upsert("help", [models.PointStruct(id=at, vector=vectors, payload=payload_of(chunk))])
    return {"store": "qdrant", "path": "store"}


def as_langchain(chunk):
    return {"page_content": chunk["text"], "metadata": {"source": f"/srv/docs/{chunk['document']}.md"}}


def as_langchain_js(chunk):
    return {"content": chunk["text"], "metadata": as_langchain(chunk)["metadata"]}


def as_llamaindex(chunk):
    node = json.dumps({"text": chunk["text"]})
    return {"_node_content": node, "file_path": f"/srv/docs/{chunk['document']}.md", "document_id": str(uuid.uuid4())}


@pytest.mark.parametrize("payload_of", [as_langchain, as_langchain_js, as_llamaindex])
def test_a_deleted_file_does_not_pass_for_one_of_the_same_name_in_another_folder(site, payload_of):
    site.save_folder()
    site.chunks.append(site.chunks[0] | {"document": "old/refunds"})
    done = site.audit({"index": in_qdrant(site, payload_of), "source": {"path": "docs"}})
    assert {check: each["details"] for check, each in done.failed.items()} == {"orphans": ["/srv/docs/old/refunds.md"]}
    assert done.checks["stale"] == ("pass", 6)


def test_among_several_named_vectors_the_user_chooses(site):
    site.save_folder()
    index, source = in_qdrant(site, as_langchain, ("body", "title")), {"source": {"path": "docs"}}
    assert "several vectors: body, title. Set audit.index.fields.vector" in error_of(site.audit({"index": index}))
    assert site.audit({"index": index | {"fields": {"vector": "body"}}} | source).status == 0
    assert list(site.audit({"index": index | {"fields": {"vector": "title"}}} | source).failed) == ["normalisation"]


def test_a_folder_that_the_app_has_locked_is_still_read(site):
    from qdrant_client import QdrantClient

    site.save_folder()
    index = in_qdrant(site, as_langchain)
    with closing(QdrantClient(path="store")):
        assert site.audit({"index": index, "source": {"path": "docs"}}).status == 0
