"""`run --from`, with a config of only `goldsets`."""

import json

import pytest

QUERY = {"id": "q", "query": "When?", "mustRetrieve": [{"document": "a.pdf", "page": 3}], "mustNotRetrieve": ["secret"]}
FOUND = {"id": "q", "hits": [{"id": "c", "document": "a.pdf", "page": 3}]}
MISSED = {"id": "q", "hits": [{"id": "c", "document": "a.pdf", "page": 4}, {"id": "d", "document": "b.pdf"}]}
LEAKED = {"id": "q", "hits": [*FOUND["hits"], {"id": "secret", "document": "secret"}]}


@pytest.fixture
def judge(project):
    project.write("playwright.config.json", {"goldsets": ["gold.json"]})
    project.gold([QUERY])

    def run(*lines, status=0, encoding="utf-8"):
        text = "".join(json.dumps(line, ensure_ascii=False) + "\r\n" for line in lines)
        (project.folder / "hits.jsonl").write_bytes(text.encode(encoding))
        return project.here("run", "--from", "hits.jsonl", status=status)

    return run


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ([FOUND, FOUND], 0),
        ([{"id": "q", "error": "HTTP 500"}, MISSED, FOUND], 0),
        ([FOUND, MISSED], 1),
        ([LEAKED, FOUND], 1),
    ],
)
def test_of_a_retried_query_the_last_line_is_scored_and_any_leak_counts(judge, lines, status):
    judge(*lines, status=status)


def test_a_file_that_powershell_redirected_is_read(judge):
    assert "1 passed" in judge(FOUND, encoding="utf-16")


def test_another_encoding_gets_advice_that_run_can_follow(judge):
    printed = judge(FOUND | {"note": "é"}, status=2, encoding="cp1252")
    assert "is not UTF-8. Write the file as UTF-8." in printed
    assert "--encoding" not in printed


def test_without_a_file_such_a_config_says_what_is_missing(judge, project):
    assert "chat is missing" in project.here("run", status=2)
