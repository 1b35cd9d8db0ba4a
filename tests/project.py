"""A folder such as a user has, in which a test runs the gate."""

import json
from contextlib import chdir
from pathlib import Path

from recallwright.scaffold.suite import STANDARD_TESTS
from tests.gating import command
from tests.stub.app import config_for, gold_for

ROOT = Path(__file__).parents[1]
DIRECT = {"url": "/api/retrieve", "body": {"query": "{{query}}"}, "sample": 0}
# Each of xdist's workers would import these anew.
UNNEEDED_PLUGINS = [f"-pno:{name}" for name in ("langsmith_plugin", "huggingface_hub", "anyio", "hypothesispytest")]
CONTRACT = {"url": "/api/meta", "expect": {"embeddingModel": "mini", "dimensions": 384, "distance": "cosine"}}


class Project:
    """A user's folder, with a suite for the stub app."""

    def __init__(self, folder, app, command):
        self.folder, self._app, self._command = folder, app, command
        self.configure()
        self.gold(gold_for(6))

    def write(self, name, content):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")

    def configure(self, **settings):
        self.write("playwright.config.json", config_for(self._app, **{"contract": CONTRACT} | settings))

    def configure_without_page(self, **settings):
        self.configure(**{"api": DIRECT, "chat": None} | settings)

    def here(self, *args, status=0):
        """Runs a command in this process, and gives what it printed. One that opens a page needs `shared_browser`."""
        with chdir(self.folder):
            return command(*args, status=status)

    def gold(self, queries):
        self.write("gold.json", {"queries": queries})

    def run(self, *args, **options):
        return self.command("run", *args, **options)

    def command(self, *args, **options):
        return self._command(*args, cwd=self.folder, **options)

    def copy_tests(self):
        for name in STANDARD_TESTS:
            self.write(name, (ROOT / name).read_text(encoding="utf-8"))

    def pytest(self, *args, **options):
        self.copy_tests()
        return self._command(*args, *UNNEEDED_PLUGINS, cwd=self.folder, module="pytest", **options)

    @property
    def result(self):
        return json.loads((self.folder / "recall-results/run.json").read_bytes())

    @property
    def statuses(self):
        return {query["id"]: query["status"] for query in self.result["queries"]}
