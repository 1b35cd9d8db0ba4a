import json
from itertools import permutations

import pytest

from tests.conftest import LOOPBACK_ONLY
from tests.live.apps.library import DOCUMENTS, PASSWORD, USERNAME

# Twenty different rankings, of all the documents.
RANKINGS = list(permutations(DOCUMENTS, 3))[::6]
QUESTION = "What about invoices, backups and seats?"


def pytest_collection_modifyitems(config, items):
    if "live" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("live")])
        items[:] = [item for item in items if not item.get_closest_marker("live")]


def gold_query(number, ranking, follows_up):
    first, second, third = (each["topic"] for each in ranking)
    query = {"id": f"q{number}", "mustRetrieve": [each["id"] for each in ranking]}
    if follows_up:
        return query | {"history": [f"Tell me about {first}."], "query": f"And how about {second} or {third}?"}
    return query | {"query": f"What about {first}, {second} and {third}?"}


class Suite:
    """A user's folder, with nothing in it but JSON."""

    def __init__(self, folder, recallwright):
        self.folder = folder
        self._recallwright = recallwright

    def command(self, *args):
        credentials = {"RECALLWRIGHT_USERNAME": USERNAME, "RECALLWRIGHT_PASSWORD": PASSWORD}
        return self._recallwright(*args, cwd=self.folder, env=credentials, timeout=1800)

    def write(self, name, content):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(json.dumps(content))

    def read(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def configure(self, url, preset, **more):
        use = {"baseURL": url, "launchOptions": {"args": LOOPBACK_ONLY}}
        self.write("playwright.config.json", {"preset": preset, "use": use, "goldsets": ["goldsets/gold.json"]} | more)

    def init(self, url):
        """Gives the preset that was recognised."""
        self.write("init.config.json", {"use": {"launchOptions": {"args": LOOPBACK_ONLY}}})
        done = self.command("init", "--url", url, "--question", QUESTION)
        assert done.returncode == 0, done.output
        assert PASSWORD not in done.output
        return self.read("playwright.config.json").get("preset")

    def expect_first_run(self, url):
        """Runs `init --url` with no other flag, and then `run`."""
        self.write("init.config.json", {"use": {"launchOptions": {"args": LOOPBACK_ONLY}}})
        for command in (("init", "--url", url), ("run",)):
            done = self.command(*command)
            print(done.stdout)
            assert done.returncode == 0, done.output
        [result] = self.read("recall-results/run.json")["queries"]
        assert result["status"] == "pass"
        assert {hit["id"] for hit in result["hits"]} <= {each["id"] for each in DOCUMENTS}

    def run(self, turns, *flags):
        """Asks that many questions, and then one follow-up."""
        queries = [gold_query(number, ranking, False) for number, ranking in enumerate(RANKINGS[:turns])]
        queries.append(gold_query(turns, RANKINGS[-1][::-1], True))
        self.write("goldsets/gold.json", {"formatVersion": 1, "k": 3, "queries": queries})
        return self.command("run", *flags)

    def expect_exact(self, turns, *flags, arrange=list):
        done = self.run(turns, *flags)
        assert done.returncode == 0, done.output
        results = self.read("recall-results/run.json")["queries"]
        captured = {each["id"]: arrange(hit["id"] for hit in each["hits"]) for each in results}
        wanted = {each["id"]: arrange(each["mustRetrieve"]) for each in self.read("goldsets/gold.json")["queries"]}
        assert captured == wanted


@pytest.fixture
def suite(tmp_path, recallwright):
    return Suite(tmp_path, recallwright)
