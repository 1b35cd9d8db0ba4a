"""The manual's TypeScript recipe, under the real Playwright Test."""

import json
import os
import re
import shutil
import subprocess

import pytest
from aiohttp import web

from recallwright.app.chromium import find_chromium
from tests.conftest import LOOPBACK_ONLY
from tests.live.frameworks import TOOLS
from tests.project import ROOT
from tests.stub.app import gold_for

pytestmark = pytest.mark.live
PACKAGE = "@playwright/test@1.56.1"


def test_the_recipe_gates_an_app_through_a_retry(suite, stub, playwright):
    installed = TOOLS / "playwright-test"
    subprocess.run(["npm", "install", "--silent", "--no-package-lock", "--prefix", installed, PACKAGE], check=True)
    shutil.copytree(installed / "node_modules", suite.folder / "node_modules", symlinks=True)
    [spec] = re.findall(r"```ts\n(.*?)```", (ROOT / "docs/endpoint.md").read_text(encoding="utf-8"), re.DOTALL)
    (suite.folder / "recall.spec.ts").write_text(spec)
    use = {"baseURL": stub.url, "launchOptions": {"executablePath": find_chromium(playwright), "args": LOOPBACK_ONLY}}
    (suite.folder / "playwright.config.ts").write_text(f"export default {json.dumps({'retries': 1, 'use': use})};")
    suite.write("playwright.config.json", {"goldsets": ["goldsets/gold.json"]})
    queries = gold_for(2)
    queries[1]["history"] = ["an earlier question"]
    suite.write("goldsets/gold.json", {"queries": queries})

    def verdict():
        command = ["npx", "playwright", "test", "recall.spec.ts"]
        subprocess.run(command, cwd=suite.folder, check=True, env=os.environ | {"npm_config_offline": "true"})
        return suite.command("run", "--from", "test-results/hits.jsonl").returncode

    faults = [web.Response(status=500)]
    stub.reply = lambda body: faults.pop() if faults else None
    assert verdict() == 0
    stub.hits = lambda body: stub.usual_hits(body)[1:]
    assert verdict() == 1
