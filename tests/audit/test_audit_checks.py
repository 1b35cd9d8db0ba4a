import hashlib
import subprocess
import sys
from pathlib import Path

import pytest
from junitparser import JUnitXml

FLAGS = ("--index", "index.jsonl", "--source", "source.jsonl")


def without(site, field, chunks=slice(None)):
    for chunk in site.chunks[chunks]:
        del chunk[field]


def test_a_healthy_index_gives_no_finding_and_every_check_ran(site):
    done = site.audit()
    assert (done.status, done.run["verdict"], done.run["findings"]) == (0, "pass", [])
    by_chunk = ("stale", "orphans", "models", "dimensions", "vectors", "normalisation", "duplicates")
    assert done.checks == dict.fromkeys(by_chunk, ("pass", 6)) | {"unindexed": ("pass", 3), "rot": ("pass", 1)}


@pytest.mark.parametrize(
    ("change", "check", "detail"),
    [
        ({"sourceHash": "0" * 64}, "stale", "7"),
        ({"document": "deleted"}, "orphans", "deleted"),
        ({"embeddingModel": "large"}, "models", "large: 1 chunk, such as 7#2"),
        ({"vector": [0.6, 0.8]}, "dimensions", "2 dimensions: 1 chunk, such as 7#2"),
        ({"vector": [0, 0, 0]}, "vectors", "7#2: zero vector"),
        ({"vector": [float("nan"), 0, 1]}, "vectors", "7#2: NaN or infinite"),
        ({"vector": [None, 0, 1]}, "vectors", "7#2: NaN or infinite"),
        ({"vector": [1e200, 0, 1]}, "vectors", "7#2: NaN or infinite"),
        ({"vector": None}, "vectors", "7#2: no vector"),
        ({"vector": [[0.6, 0.8, 0]]}, "vectors", "7#2: not a list of numbers or float32 bytes"),
        ({"vector": "pending"}, "vectors", "7#2: not a list of numbers or float32 bytes"),
        ({"vector": [3, 4, 0]}, "normalisation", "7#2: length 5"),
        ({"id": "7#1"}, "duplicates", "the id 7#1 is repeated"),
    ],
)
def test_one_bad_chunk_fails_its_own_check_and_no_other(site, change, check, detail):
    site.chunks[-1] |= change
    done = site.audit()
    assert (done.status, list(done.failed)) == (1, [check])
    assert detail in done.failed[check]["details"]


def test_an_edit_to_the_source_makes_each_of_its_chunks_stale(site):
    site.source[0]["text"] += " Or 90."
    finding = site.audit().failed["stale"]
    assert finding["message"].startswith("2 stale chunks")
    assert finding["details"] == ["refunds"]


def test_chunks_that_were_read_in_a_wrong_encoding_do_not_blame_the_source(site):
    for chunk in site.chunks:
        chunk.update(sourceHash=None, text=chunk["text"].encode().decode("cp1252"))
    message = site.audit().failed["stale"]["message"]
    assert "wrong encoding" in message
    assert "source has changed" not in message


def test_an_emptied_document_is_stale(site):
    site.source[0]["text"] = ""
    assert list(site.audit().failed) == ["stale"]


def test_a_document_that_was_never_indexed_fails_unless_it_is_blank(site):
    site.source += [{"id": "new", "text": "ResultBatch."}, {"id": "stub", "text": " \n"}]
    assert site.audit().failed["unindexed"]["details"] == ["new"]


def test_where_nothing_matches_the_mapping_is_suspected(site):
    for chunk in site.chunks:
        chunk["sourceHash"] = "0" * 32
    assert "first check that sourceHash is a sha256" in site.audit().failed["stale"]["message"]
    for chunk in site.chunks:
        chunk["document"] = "https://kb.example/" + chunk["document"]
    assert "check audit.index.fields.document" in site.audit().failed["orphans"]["message"]


def test_hashes_may_be_of_another_kind_prefixed_or_in_capitals(site):
    texts = {document["id"]: document["text"] for document in site.source}
    for chunk in site.chunks:
        chunk["sourceHash"] = "MD5:" + hashlib.md5(texts[chunk["document"]].encode()).hexdigest().upper()
    assert site.audit({"hash": "md5"}).status == 0


def test_a_version_of_the_sources_own_stands_in_for_the_hash(site):
    site.source = [{"id": document["id"], "revision": 4} for document in site.source]
    for chunk in site.chunks:
        chunk["sourceHash"] = 4
    site.chunks[0]["sourceHash"] = 3
    done = site.audit({"source": {"path": "source.jsonl", "fields": {"hash": "revision"}}})
    assert done.failed["stale"]["message"].startswith("1 stale chunk:")


def test_without_an_expected_model_neither_of_two_is_called_the_right_one(site):
    site.chunks[0]["embeddingModel"] = "large"
    finding = site.audit().failed["models"]
    assert finding["message"].startswith("mixed embedding models: 2 in use")
    assert len(finding["details"]) == 2


def test_the_contract_says_what_is_expected_unless_the_audit_does(site):
    site.chunks[0]["vector"] = [3, 4, 0]
    contract = {"url": "/meta", "expect": {"embeddingModel": "large", "dimensions": 384, "normalized": False}}
    assert set(site.audit(contract=contract).failed) == {"models", "dimensions"}
    own = {"embeddingModel": "mini", "dimensions": 3, "normalized": True}
    assert set(site.audit(own, contract=contract).failed) == {"normalisation"}


@pytest.mark.parametrize(("copies", "status"), [(4, 0), (5, 1)])
def test_a_text_may_have_four_copies_whatever_its_case_and_spacing(site, copies, status):
    for number, chunk in enumerate(site.chunks[:copies]):
        chunk["text"] = "Was this" + " " * (number + 1) + ("helpful?" if number % 2 else "HELPFUL?")
    assert site.audit({"maxRepeatedShare": 1.0}).status == status


@pytest.mark.parametrize(("body", "status"), [("", 0), ("\nWas this helpful?\n---", 1)])
def test_chunks_of_nothing_but_front_matter_are_no_flood(site, body, status):
    for chunk in site.chunks:
        chunk["text"] = f"---\ntenant: acme\n---{body}"
    assert site.audit({"maxRepeatedShare": 1.0}).status == status


def test_ingesting_everything_twice_is_a_flood(site):
    site.chunks += [chunk | {"id": chunk["id"] + "-again"} for chunk in site.chunks]
    assert "6 of 12 chunks repeat another of the same document" in site.audit().failed["duplicates"]["message"]


def test_label_rot_blocks_only_for_must_labels_outside_quarantine(site):
    excused = {"by": "Docs team", "reason": "being rewritten", "until": "2999-01-01"}
    site.queries += [
        {"id": "should", "query": "?", "mustRetrieve": ["7"], "shouldRetrieve": ["gone"]},
        {"id": "parked", "query": "?", "mustRetrieve": ["gone"], "quarantine": excused},
    ]
    done = site.audit()
    assert (done.status, len(done.findings("warn")["rot"]["details"])) == (0, 2)
    site.queries[0]["mustRetrieve"] = [{"document": "refunds", "quote": "refunded within 90 days"}]
    [detail] = site.audit().failed["rot"]["details"]
    assert detail.startswith('refund: no chunk of refunds holds "refunded within 90 days"')
    assert "within 60 days" in detail


def test_labels_are_checked_under_the_names_that_the_gold_set_uses(site):
    site.queries[0]["mustRetrieve"] = ["policy"]
    assert site.audit().status == 1
    assert site.audit(capture={"mapIds": {"refunds": "policy"}}).status == 0


@pytest.mark.parametrize(
    ("field", "checks"),
    [
        ("sourceHash", ["stale"]),
        ("embeddingModel", ["models"]),
        ("vector", ["dimensions", "vectors", "normalisation"]),
        ("text", ["duplicates"]),
    ],
)
def test_a_check_whose_field_is_absent_is_unverified_and_never_a_pass(site, field, checks):
    without(site, field)
    done = site.audit({"compareText": False})
    assert [name for name, (result, _) in done.checks.items() if result == "unverified"] == checks
    assert f"audit.index.fields.{field}" in done.output


def test_a_field_that_some_chunks_lack_is_partly_unverified(site):
    without(site, "sourceHash", slice(2))
    done = site.audit({"compareText": False})
    assert done.checks["stale"] == ("partly unverified", 4)
    assert "no sourceHash in 2 of 6 chunks" in done.output


def test_a_source_that_nothing_could_be_compared_with_is_no_pass(site):
    without(site, "document")
    done = site.audit()
    assert (done.status, "nothing was compared with the source" in done.output) == (2, True)


def test_whole_documents_are_audited_by_their_id(site):
    site.chunks = [chunk | {"id": chunk.pop("document")} for chunk in site.chunks[::2]]
    done = site.audit({"index": {"path": "index.jsonl", "fields": {"document": "id"}}})
    assert (done.status, done.checks["stale"]) == (0, ("pass", 3))


@pytest.mark.parametrize("emptied", ["chunks", "source"])
def test_nothing_to_audit_is_status_2(site, emptied):
    getattr(site, emptied).clear()
    done = site.audit()
    assert (done.status, done.run["verdict"]) == (2, "error")
    assert "nothing to audit" in done.output


def test_an_index_of_bare_ids_proves_nothing(site):
    site.chunks = [{"id": chunk["id"]} for chunk in site.chunks]
    site.save()
    done = site.command("--index", "index.jsonl")
    assert (done.status, "no check could run" in done.output) == (2, True)


def test_no_config_and_no_flags_is_status_2(site):
    done = site.command()
    assert (done.status, "Pass --index and --source" in done.output) == (2, True)


def test_an_error_replaces_the_green_reports_of_the_last_audit(site):
    assert site.audit().status == 0
    Path("index.jsonl").unlink()
    assert site.command().run["verdict"] == "error"
    assert JUnitXml.fromfile("recall-results/junit.xml").errors == 1


def test_every_report_names_the_drift_and_keeps_it_as_text(site):
    site.chunks[0]["document"] = "<img src=x>gone"
    site.audit()
    reports = {path.name: path.read_text(encoding="utf-8") for path in Path("recall-results").glob("[!.]*")}
    assert set(reports) == {"run.json", "report.html", "summary.md", "junit.xml"}
    assert all("1 orphan chunk" in text for text in reports.values())
    assert "<img src=x>" not in reports["report.html"]
    assert JUnitXml.fromfile("recall-results/junit.xml").failures == 1


def test_every_case_is_counted_though_only_the_first_are_named(site):
    site.chunks += [site.chunks[0] | {"id": n, "document": f"gone-{n}", "text": str(n)} for n in range(250)]
    finding = site.audit().failed["orphans"]
    assert finding["message"].startswith("250 orphan chunks")
    assert finding["details"][99:] == ["gone-99", "... and more"]


def test_flags_need_neither_a_config_nor_an_extra(site):
    site.chunks[0]["document"] = "deleted"
    site.save()
    extras = ["faiss", "fastapi", "h5py", "onnxruntime", "openpyxl", "pgvector", "psycopg", "sqlalchemy", "uvicorn"]
    program = f"import sys; sys.modules.update(dict.fromkeys({extras})); import recallwright.cli.main as m; m.main()"
    done = subprocess.run([sys.executable, "-c", program, "audit", *FLAGS], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (1, "")
    assert "1 orphan chunk" in done.stdout
