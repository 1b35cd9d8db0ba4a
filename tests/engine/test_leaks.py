"""A hit that may not be retrieved fails the run, whichever asking brought it."""

import json

import pytest
from aiohttp import web

from tests.gating import blocking, query, said
from tests.scripted import scripted_run
from tests.stub.app import gold_for

ACME = {"acme": {"scope": {"rule": "@.tenant == 'all'"}}}
DIRECT = {"url": "/api/retrieve", "body": {"query": "{{query}}"}}
FOREIGN = {"id": "globex-deal", "documentId": "globex-deal", "text": "Secret", "score": 0.01, "tenant": "globex"}
LEAK = "outside the scope of acme: globex-deal"


def leak_when(stub, is_due):
    stub.hits = lambda body: stub.usual_hits(body) + [FOREIGN] * is_due(body)


@pytest.mark.parametrize("demand", [{"persona": "acme"}, {"mustNotRetrieve": ["globex-deal"]}])
@pytest.mark.usefixtures("shared_browser")
def test_a_leak_in_the_pages_sample_fails_though_the_next_asking_agrees(project, stub, demand):
    project.configure(api=DIRECT, personas=ACME if "persona" in demand else {})
    project.gold(gold_for(1, **demand))
    leak_when(stub, lambda body: len(stub.asked) == 2)
    assert "globex-deal" in project.here("run", "--via", "api", status=1)
    assert project.statuses == {"q000": "fail"}


@pytest.mark.usefixtures("shared_browser")
def test_a_leak_in_an_earlier_turn_fails(project, stub):
    project.configure(personas=ACME)
    project.gold(gold_for(1, persona="acme", history=["who else is a customer?"]))
    leak_when(stub, lambda body: "customer" in body["query"])
    assert LEAK in project.here("run", status=1)


def test_a_leak_in_an_attempt_that_broke_off_is_reported(project, stub):
    project.configure(api=DIRECT, chat=None, personas=ACME, capture={"done": "@.type == 'done'"})
    project.gold(gold_for(1, persona="acme"))
    stream = f"data: {json.dumps({'chunks': [FOREIGN]})}\n\nevent: error\ndata: {{}}\n\n"
    stub.reply = lambda body: web.Response(text=stream, content_type="text/event-stream")
    assert LEAK in project.here("run", status=1)


def from_file(folder, hits, scope):
    (folder / "hits.jsonl").write_text(json.dumps({"id": "q", "hits": hits}))
    settings = {"personas": {"acme": {"scope": scope}}}
    return scripted_run(folder, [query(persona="acme")], None, settings, hits_file=folder / "hits.jsonl")


@pytest.mark.parametrize(
    "scope", [{"rule": "@.tenant == 'all'"}, {"rule": "@['tenant'] == 'all'"}, {"documents": ["a"]}]
)
def test_the_hits_of_a_file_are_held_to_the_scope(tmp_path, scope):
    own = {"id": "a", "tenant": "all"}
    assert from_file(tmp_path, [own], scope).verdict == "pass"
    assert LEAK in said(from_file(tmp_path, [own, FOREIGN], scope), "leak")
    assert blocking(from_file(tmp_path, [own, "untagged"], scope)) == {"leak"}


def test_a_file_without_the_field_that_the_scope_reads_cannot_be_judged(tmp_path):
    run = from_file(tmp_path, ["a"], {"rule": "@.tenant == 'all'"})
    assert run.verdict == "error"
    assert "scope.rule reads tenant, which no hit in" in said(run, "capture")
