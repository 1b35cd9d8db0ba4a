"""The suites that the detection benchmark breaks: the help centre, and XQuAD in English."""

import json
import shutil
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness import ROOT, public_file, recallwright, reference_app, write_config

PROBES = {"file": "probes.json", "embed": {"url": "/api/embed", "body": {"text": "{{text}}"}}}
GENERATED_QUERIES = 100
# The help centre's gold set also expects six answers.
ANSWERS_CHECKED = 6


@dataclass(frozen=True)
class Suite:
    title: str
    folder: Path
    corpus: Path
    changes: dict = field(default_factory=dict)
    inapplicable: dict[str, str] = field(default_factory=dict)
    """The faults that change nothing on this corpus, and why."""
    may_miss: int = 0
    """How many faults the goal lets this set miss."""

    def configure(self, *overlays: dict) -> None:
        audit = {"index": {"path": "state/index.sqlite"}, "source": {"path": str(self.corpus)}}
        write_config(self.folder, {"contract": {"probes": PROBES}, "audit": audit}, self.changes, *overlays)

    def accept(self, url: str, out: str, *flags: object) -> None:
        """Makes the configured baseline from a run of the healthy app, as a team would."""
        # Exits with 2, since there is no baseline yet.
        recallwright(self.folder, "run", "--via", "api", "--base-url", url, "--out", out, *flags, allowed=(2,))
        recallwright(
            self.folder, "baseline", "update", out, "--by", "benchmark", "--reason", "The healthy app misses it"
        )

    def start(self) -> "Suite":
        self.configure()
        with self.serve() as url:
            recallwright(self.folder, "contract", "record", "--base-url", url)
            self.accept(url, "first")
        return self

    def serve(self, *flags: object):
        return reference_app("--corpus", self.corpus, "--state", self.folder / "state", *flags)


def help_centre(folder: Path, _data: Path) -> Suite:
    (folder / "goldsets").mkdir()
    shutil.copy(ROOT / "goldsets/support.json", folder / "goldsets")
    return Suite("Help centre", folder, ROOT / "fixtures/help-centre").start()


def xquad(folder: Path, data: Path, generated: bool = False) -> Suite:
    """Takes the published labels, or drafts queries from the articles with no model."""
    source = public_file(data, "xquad/xquad.en.json")
    articles = json.loads(source.read_bytes())["data"]
    suite = Suite(
        f"XQuAD, {GENERATED_QUERIES} generated queries" if generated else "XQuAD",
        folder,
        folder / "articles",
        {"personas": None, "isolation": None},
        dict.fromkeys(("tenant-leak", "strict-filter"), "no tenants"),
        may_miss=1 if generated else 0,
    )
    suite.corpus.mkdir()
    for article in articles:
        parts = [f"# {article['title'].replace('_', ' ')}", *(each["context"] for each in article["paragraphs"])]
        (suite.corpus / f"{article['title']}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    gold = folder / "goldsets/support.json"
    if generated:
        recallwright(folder, "gold", "generate", suite.corpus, "--to", gold, "--count", GENERATED_QUERIES)
    else:
        recallwright(folder, "gold", "import", source, "--to", gold)
        _expect_answers(gold, articles)
    return suite.start()


def _expect_answers(gold: Path, articles: list[dict]) -> None:
    """The first question of the first few articles must also be answered with its answer span."""
    firsts = [article["paragraphs"][0]["qas"][0] for article in articles[:ANSWERS_CHECKED]]
    spans = {question["id"]: question["answers"][0]["text"] for question in firsts}
    content = json.loads(gold.read_bytes())
    for query in content["queries"]:
        if query["id"] in spans:
            query["answerContains"] = [spans[query["id"]]]
    gold.write_text(json.dumps(content))


SETS = {"help-centre": help_centre, "xquad": xquad, "xquad-generated": partial(xquad, generated=True)}
