"""The least that asks a gold set over HTTP: `python bare_httpx.py URL CONCURRENCY`, beside gold.json."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx


def is_found(query):
    hits = [chunk["id"] for chunk in client.post("/api/retrieve", json={"query": query["query"]}).json()["chunks"]]
    return set(query["mustRetrieve"]) <= set(hits[:5])


client = httpx.Client(base_url=sys.argv[1], trust_env=False, timeout=30)
with client, ThreadPoolExecutor(int(sys.argv[2])) as threads:
    sys.exit(not all(threads.map(is_found, json.loads(Path("gold.json").read_bytes())["queries"])))
