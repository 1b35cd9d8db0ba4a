import json
from contextlib import contextmanager

import pytest

from recallwright.core.errors import CaptureError, FatalCaptureError
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.question import Question
from recallwright.labeler.asking import AskerThread


def answering(*outcomes, opened=None):
    """An opener whose asker gives or raises each outcome in turn."""
    waiting = list(outcomes)

    class Asker:
        def ask(self, question):
            if isinstance(outcome := waiting.pop(0), Exception):
                raise outcome
            return outcome

    @contextmanager
    def opener():
        if opened is not None:
            opened.append(True)
        yield Asker()

    return opener


def test_only_the_page_itself_may_call(suite, serve, connect):
    api = connect(serve())
    for headers in (
        {"X-Recallwright-Token": ""},
        {"X-Recallwright-Token": "stale"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": f"other.example:{api.base_url.port}"},
    ):
        assert api.post("add", json={"query": "Why?"}, headers=headers).status_code == 403, headers
        assert api.get("overview", headers=headers).status_code == 403, headers
    assert not suite.gold.exists()
    own = api.post("add", json={"query": "Why?"}, headers={"Origin": f"http://127.0.0.1:{api.base_url.port}"})
    assert own.status_code == 200
    assert "default-src 'self'" in own.headers["content-security-policy"]


def test_bad_input_is_explained_and_nothing_is_saved(suite, serve, connect):
    suite.configure(capture={}, audit=None, personas={"acme": {}})
    suite.write({"id": "q", "query": "Why?", "mustRetrieve": ["a"]})
    before = suite.gold.read_bytes()
    api = connect(serve())
    edit = {"id": "q", "revision": api.post("look", json={"id": "q"}).json()["view"]["revision"]}
    quote = {"type": "mark", "grade": "must", "hit": {"id": "a", "text": "Words"}, "quote": "Words"}
    for path, body, cause in [
        ("add", {"query": " "}, "query:"),
        ("add", {"query": "x" * 20_001}, "at most 20000"),
        ("edit", edit | {"action": {"type": "set", "maxRank": 0}}, "maxRank:"),
        ("edit", edit | {"action": quote}, "Set capture.text"),
        ("ask", {"query": "Why?", "k": 5, "persona": "acne"}, "acme"),
        ("find", {"text": "refund", "source": "corpus"}, "Set audit.source"),
    ]:
        reply = api.post(path, json=body)
        assert reply.status_code == 400
        assert cause in reply.json()["message"]
    assert suite.gold.read_bytes() == before


def test_secrets_reach_neither_hits_nor_errors(suite, serve, connect, monkeypatch):
    monkeypatch.setenv("APP_KEY", "swordfish")
    suite.configure(use={"baseURL": suite.app, "extraHTTPHeaders": {"X-Key": "${APP_KEY}"}})
    leaky = answering(Retrieval(hits=[Hit("a", text="Use swordfish")]), CaptureError("swordfish was refused"))
    api = connect(serve(opener=leaky))
    for _ in range(2):
        reply = api.post("ask", json={"query": "Why?", "k": 5}).text
        assert "swordfish" not in reply
        assert "[redacted]" in reply


def test_the_corpus_names_documents_as_the_app_does(serve, connect):
    api = connect(serve())

    def find(text, source, *seen):
        reply = api.post("find", json={"text": text, "source": source, "seen": seen}).json()
        return reply["hits"][0]["document"], reply["caution"] or ""

    assert find("resellers", "corpus", "billing-faq") == ("policy-refund-reseller", "")
    assert find("resellers", "corpus", "gone.md", "billing-faq.md") == ("policy-refund-reseller.md", "")
    assert find("policy-sla.md", "id", "billing-faq") == ("policy-sla", "")
    assert "never match" in find("resellers", "corpus", "kb/17")[1]
    assert "Check the spelling" in find("polcy-sla", "id")[1]


def test_corpus_search_takes_any_script_and_no_syntax(suite, serve, connect):
    rows = [{"id": "退款-1", "text": "企业版的退款期限是六十天。"}, {"id": 7, "text": "Die Gebühr ist hoch."}]
    rows.append({"id": "ar", "text": "استـــرداد خلال ٦٠ يوم"})
    (suite.folder / "docs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    suite.configure(audit={"source": {"path": "docs.jsonl"}})
    api = connect(serve())
    for text, found in [
        ("期限", ["退款-1"]),
        ('GEBÜHR" NEAR( * -', ["7"]),
        ("?!", []),
        ("استرداد", ["ar"]),
        ("60", ["ar"]),
    ]:
        hits = api.post("find", json={"text": text, "source": "corpus"}).json()["hits"]
        assert [hit["id"] for hit in hits] == found


@pytest.mark.parametrize(
    ("errors", "openings"),
    [([CaptureError("500")], 1), ([CaptureError("browser closed")] * 2, 2), ([FatalCaptureError("no input")], 2)],
)
def test_asking_starts_afresh_after_a_fatal_or_a_second_error(errors, openings):
    opened = []
    asker = AskerThread(answering(*errors, Retrieval(), opened=opened))
    for _ in errors:
        with pytest.raises(CaptureError):
            asker.ask(Question("Why?"))
    assert asker.ask(Question("Why?")) == Retrieval()
    asker.close()
    assert len(opened) == openings


def test_the_browser_is_told_to_keep_no_reply(serve, connect):
    assert connect(serve()).get("overview").headers["Cache-Control"] == "no-store"
