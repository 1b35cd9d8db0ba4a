import pytest

from recallwright.core.gold import PLACEHOLDER_NOTE
from recallwright.runs.file import write_run
from tests.gating import gate, query
from tests.gold_commands import gold, read, write, write_lines

CONFIG = {"use": {"baseURL": "http://app"}, "chat": {"input": "#q"}, "goldsets": ["gold.json"]}
FROM_INIT = {"id": "first-question", "query": "Who?", "shouldRetrieve": ["hit"], "meta": {"draft": PLACEHOLDER_NOTE}}


@pytest.fixture(autouse=True)
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "playwright.config.json", CONFIG)
    write(tmp_path / "in.csv", "query,doc\nWho?,Team\nWhy?,Mission\n")


def set_of(tmp_path, *labels, **fields):
    queries = [
        {"id": f"q{at}", "query": f"{'x' * at}?", "mustRetrieve": [each], **fields} for at, each in enumerate(labels)
    ]
    write(tmp_path / "gold.json", {"queries": queries})


@pytest.mark.parametrize(
    ("labels", "words", "status"),
    [
        (["['a' 'b']"], "list syntax", 1),
        (["The office is on the third floor."], "Sentences in place of names", 0),
        (["faq"] * 5, "Every query has the same labels", 0),
    ],
)
def test_check_finds_misread_labels(tmp_path, labels, words, status):
    set_of(tmp_path, *labels)
    assert words in gold("check", status=status)


def test_ordinary_names_raise_no_doubt(tmp_path):
    set_of(
        tmp_path, "How do I sign in?", "[2024] Report.pdf", "docs/a (1).md", "https://a.example/b?c=[1]", "python::x"
    )
    assert "0 problems, 0 warnings" in gold("check")


def test_names_are_compared_with_the_source(tmp_path):
    write_lines(tmp_path / "docs.jsonl", [{"id": "Team.txt", "text": "Us"}, {"id": "Mission", "text": "This"}])
    write(tmp_path / "playwright.config.json", CONFIG | {"audit": {"source": {"path": "docs.jsonl"}}})
    for report in (gold("import", "in.csv"), gold("check")):
        assert "1 name that audit.source does not have" in report
        assert '"Team": it has "Team.txt"' in report


@pytest.mark.parametrize(("hits", "warns"), [("Team.txt Mission.txt", True), ("Team other", False), ("other", False)])
def test_names_are_compared_with_the_last_run(tmp_path, hits, warns):
    write_run(tmp_path / "recall-results" / "run.json", gate((query(), hits)))
    assert ("gold rename" in gold("import", "in.csv")) is warns


def test_a_row_that_asks_the_question_of_init_takes_it_off_the_queue_and_inherits_nothing(tmp_path):
    write(tmp_path / "gold.json", {"queries": [], "queue": [FROM_INIT]})
    gold("import", write(tmp_path / "in.csv", "query,doc\nWho?,a\n"))
    merged = read(tmp_path / "gold.json")
    assert merged["queries"] == [{"id": "who-243630", "query": "Who?", "mustRetrieve": ["a"]}]
    assert not merged.get("queue")


def test_check_accepts_a_persona_that_login_saved(tmp_path):
    set_of(tmp_path, "faq", persona="ann")
    assert "Personas that the config lacks" in gold("check", status=1)
    write(tmp_path / ".auth" / "ann.json", {"cookies": []})
    assert "0 problems" in gold("check")


def test_a_forbidden_page_does_not_contradict_another_page(tmp_path):
    set_of(tmp_path, {"document": "a", "page": 1}, mustNotRetrieve=[{"document": "a", "page": 2}])
    assert "0 problems" in gold("check")
    set_of(tmp_path, {"document": "a", "page": 2}, mustNotRetrieve=[{"document": "a", "page": 2}])
    assert "Contradictory" in gold("check", status=1)
