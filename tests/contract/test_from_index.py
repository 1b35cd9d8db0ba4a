import json

import pytest

from recallwright.config.loading import build_config
from recallwright.contract.from_index import check_index

LIVE = {"use": {"baseURL": "http://live.test"}}


@pytest.fixture
def check(tmp_path):
    def checked(lengths, profile=None, base_url=None):
        rows = ({"id": at, "vector": [1] * length or None} for at, length in enumerate(lengths))
        (tmp_path / "chunks.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        audit = {"audit": {"index": {"path": "chunks.jsonl"}}}
        data = {"use": {"baseURL": "http://app.test"}, "api": {"url": "/"}, "goldsets": ["gold.json"]} | audit
        data["profiles"] = {"live": LIVE, "live with its store": LIVE | audit, "slow": {"timeout": 1}}
        [found] = check_index(build_config(data, tmp_path / "config.json", profile, base_url), {"dimensions": "3"})
        return "owed" if found.owed else found.status

    return checked


@pytest.mark.parametrize(
    ("lengths", "status"), [([3, 3], "match"), ([0, 3], "match"), ([3, 3, 4], "mismatch"), ([0], "owed")]
)
def test_every_vector_is_measured(check, lengths, status):
    assert check(lengths) == status


@pytest.mark.parametrize(
    ("profile", "base_url", "status"),
    [
        (None, "http://live.test", "owed"),
        ("live", None, "owed"),
        ("live with its store", None, "match"),
        ("slow", None, "match"),
        (None, "http://app.test/", "match"),
    ],
)
def test_the_checkouts_store_proves_nothing_about_another_deployment(check, profile, base_url, status):
    assert check([3], profile, base_url) == status
