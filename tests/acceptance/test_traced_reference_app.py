"""Hits from the reference app's spans give the same run as hits from its replies."""

import httpx

from tests.acceptance.conftest import only_queries
from tests.reference import reference_here, traced_reference_app


def test_faults_at_four_stages_get_the_same_hits_and_owners(gate_here):
    def outcome(url, profile):
        _, run = gate_here(url, profile, *only_queries(with_answers=False)[::3], status=1)
        keys = ("status", "hits", "stages", "triage")
        return {each["id"]: [each.get(key) for key in keys] for each in run["queries"]}

    faults = ["--fault=tenant-leak,bad-reranker,context-truncation,split-identifiers"]
    with reference_here(*faults) as url:
        plain = outcome(url, {})
    with traced_reference_app(*faults) as (url, profile):
        assert httpx.post(f"{url}/api/retrieve", json={"query": "refund"}, trust_env=False).status_code == 404
        traced = outcome(url, profile)
    assert traced == plain
    assert {triage["owner"] for *_, triage in plain.values() if triage} >= {"isolation", "ranking"}
