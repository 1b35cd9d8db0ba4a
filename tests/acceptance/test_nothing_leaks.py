"""Plants secrets and a private sentence wherever they can be, runs the commands, and looks for them everywhere."""

import json
import subprocess
from pathlib import Path

import pytest

from recallwright.core.hits import Hit
from recallwright.labeler.actions import Mark
from recallwright.labeler.editable import EditableQuery
from recallwright.scaffold.discover.proof import OTHER_QUESTION
from tests.gating import command
from tests.origins import origin

PLACES = ("header", "basic", "address", "variable", "database", "dotenv", "signature", "token", "import")
SECRET = {place: f"planted-{place}-0cc175" for place in PLACES}
PRIVATE = "Leeds loses forty zebrafinch keepers in March."
PUBLIC = "Enterprise plans are refunded within sixty days of the invoice date, whatever the reason for leaving."
PAGE = """<script src="/go?{other}/script.js"></script><img src="{other}/pixel"><input id=q><script>
q.onkeydown = async (event) => {{
  if (event.key !== "Enter") return;
  const reply = await fetch("/api/retrieve", {{method: "POST", body: JSON.stringify({{query: q.value}})}});
  q.value = "";
  const {{chunks}} = await reply.json();
  const hits = chunks.map((each) => `<li>${{each.text}}</li>`);
  document.body.insertAdjacentHTML("beforeend", `<ul>${{hits.join("")}}</ul>`);
}};</script>"""


def reply(body):
    link = "https://files.test/{}?se=2030&sig=" + SECRET["signature"]
    echoed = " ".join(SECRET[place] for place in ("header", "basic", "variable", "database", "dotenv"))
    chunks = [
        {"id": f"/refunds.md?token={SECRET['token']}", "url": link.format("refunds.md"), "text": PUBLIC, "score": 0.9},
        {"id": PRIVATE, "url": link.format("layoffs.md"), "text": PRIVATE, "score": 0.5},
        {"id": "debug", "url": "debug", "text": f"The settings in force are {echoed}.", "score": 0.1},
    ]
    if body.get("query") == OTHER_QUESTION:
        chunks.reverse()
    return {"error": echoed} if body.get("query") == "broken" else {"chunks": chunks, "answer": f"{PRIVATE} {echoed}"}


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


@pytest.fixture
def servers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("APP_TOKEN", SECRET["header"])
    monkeypatch.setenv("APP_PASSWORD", SECRET["basic"])
    monkeypatch.setenv("OPENAI_API_KEY", SECRET["variable"])
    monkeypatch.setenv("DATABASE_URL", f"postgresql://app:{SECRET['database']}@db/kb")
    with origin() as app, origin() as other:
        app.pages |= {"/": PAGE.format(other=other.url), "/api/retrieve": reply}
        other.pages["/embed"] = {"vector": [1, 0]}
        other.pages["/v1/chat/completions"] = {"choices": [{"message": {"content": "Can enterprise be refunded?"}}]}
        yield app, other


def write_suite(app, other):
    write(".gitignore", ".env\nprivate/\n")
    write(".env", f"SEARCH_KEY='{SECRET['dotenv']}'")
    write("docs/refunds.md", PUBLIC)
    write("private/chunks.jsonl", {"id": "c", "document": "refunds.md", "text": f"{PRIVATE} {SECRET['variable']}"})
    write("private/sheet.csv", f"query,document\nimported,https://files.test/refunds.md?sig={SECRET['import']}\n")
    write("private/log.csv", "query\nHow do I leave?\nHow do I leave?\n")
    refunds, layoffs = "https://files.test/refunds.md", "https://files.test/layoffs.md"
    write("gold.json", {"queries": [{"id": "good", "query": "refunds", "mustRetrieve": [refunds]}]})
    nearly = {"document": layoffs, "quote": "Leeds loses forty zebra keepers in March."}
    bad = [
        {"id": "leak", "query": "leak", "mustRetrieve": [refunds], "mustNotRetrieve": [layoffs]},
        {"id": "nearly", "query": "nearly", "mustRetrieve": [nearly]},
        {"id": "silence", "query": "silence", "noAnswer": True},
        {"id": "broken", "query": "broken", "mustRetrieve": [refunds]},
    ]
    write("bad.json", {"queries": bad})
    write("drawn.json", {"queries": [{"id": "drawn", "query": "drawn", "mustRetrieve": [PUBLIC]}]})
    use = {
        "baseURL": app.url,
        "extraHTTPHeaders": {"X-Key": "${APP_TOKEN}"},
        "httpCredentials": {"username": "ana", "password": "${APP_PASSWORD}"},
    }
    drawn = {"chat": {"input": "#q"}, "api": None, "goldsets": ["drawn.json"]}
    drawn["capture"] = {"dom": {"turn": "ul", "hits": "li", "done": "ul"}} | dict.fromkeys(["document", "text"])
    drawn["capture"] |= dict.fromkeys(["score", "answer"])
    config = {
        "use": use,
        "api": {"url": "/api/retrieve", "body": {"query": "{{query}}"}},
        "capture": {"document": "$.url", "text": "$.text", "score": "$.score", "answer": {"text": "$.answer"}},
        "contract": {"probes": {"embed": {"url": f"/go?{other.url}/embed", "body": {"text": "{{text}}"}}}},
        "goldsets": ["gold.json"],
        "gate": {"baseline": "baseline.json"},
        "audit": {"index": {"path": "private/chunks.jsonl"}, "source": {"path": "docs"}},
        "profiles": {
            "bad": {"goldsets": ["bad.json"], "gate": {"baseline": None, "abstention": "I cannot say"}},
            "drawn": drawn | {"gate": {"baseline": "drawn-baseline.json"}},
        },
    }
    write("playwright.config.json", config)


@pytest.mark.usefixtures("shared_browser")
def test_no_secret_leaves_and_no_private_text_is_published_or_committed(servers):
    app, other = servers
    subprocess.run(["git", "init", "-q"], check=True)
    write_suite(app, other)
    address = app.url.replace("//", f"//ana:{SECRET['address']}@")
    steps = [
        (f"init new --api {address}/api/retrieve --question refunds", 2),
        (f"init keyed --api {app.url}/api/retrieve?api_key={SECRET['address']} --question refunds", 2),
        (f"init new --api {app.url}/api/retrieve?api_key=${{APP_TOKEN}} --question refunds --ci github", 0),
        ("contract record", 0),
        ("ask refunds", 0),
        ("run --out good", 2),
        ("baseline update good", 0),
        ("run --profile bad --out bad", 1),
        ("compare bad bad --out compared", 1),
        ("run --shard 1/1 --out shard", 0),
        ("merge shard --out merged", 0),
        ("history add good bad --to history.jsonl", 0),
        ("history show history.jsonl --out trend", 0),
        ("audit --out audited", 1),
        ("gold import private/sheet.csv --to imported.json --trust-names", 0),
        ("gold suggest private/log.csv --to imported.json", 0),
        ("gold freeze imported.json", 0),
        ("gold check imported.json --no-index", 0),
        ("gold export imported.json --to exported.csv", 0),
        (f"gold generate docs --to drafted.json --count 1 --llm {other.url}/v1 --model small", 0),
        ("gold sync drafted.json", 0),
        ("gold rename --replace files.test docs.test", 0),
        ("run --profile drawn --out drawn", 2),
        ("baseline update drawn --profile drawn", 0),
    ]
    printed = [command(*step.split(), status=status) for step, status in steps]
    for number, chunk in enumerate(reply({})["chunks"][:2]):
        marked = Mark(type="mark", grade="must", hit=Hit(chunk["id"], text=chunk["text"]))
        write(f"labelled-{number}.json", marked.apply(EditableQuery(id="q", query="q")).model_dump_json())

    files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    files = {path: text for path, text in files.items() if path.parts[0] not in (".git", ".env", "private")}
    sent = "".join(request for _, _, request in other.requests)
    everything = files | {"the terminal": "".join(printed).encode(), "the other origin": sent.encode()}
    assert [
        (name, place) for name in PLACES for place, text in everything.items() if SECRET[name].encode() in text
    ] == []

    listed = subprocess.run(["git", "ls-files", "--others", "--exclude-standard"], capture_output=True, text=True)
    public = {*map(Path, listed.stdout.splitlines()), *Path().glob("*/summary.md"), *Path().glob("*/junit.xml")}
    assert [path for path in public if b"zebrafinch" in files[path]] == []
    assert "zebrafinch" not in sent

    # What was planted did arrive, and the search did look where it could have gone.
    assert all(b"zebrafinch" in files[Path(out, "run.json")] for out in ("good", "bad", "audited", "drawn"))
    assert app.paths_with(SECRET["header"]) >= {"/", "/api/retrieve"}
    assert other.paths_with() == {"/script.js", "/pixel", "/embed", "/v1/chat/completions"}
    assert public >= set(map(Path, ["baseline.json", "drawn-baseline.json", "history.jsonl", "new/goldsets/gold.json"]))
