"""The corpora of the agreement benchmark, each with questions that were not drafted by `gold generate`."""

import json
from dataclasses import dataclass
from pathlib import Path
from random import Random

from recallwright.core.gold import GoldQuery
from recallwright.core.labels import Target
from recallwright.demo.corpus import Vector, load_corpus
from recallwright.goldsets.file import load_queries

from .faqs import Faq

ROOT = Path(__file__).resolve().parents[2]
SCIFACT_ABSTRACTS = 1_000
WHOLE = 10_000
"""A chunk size, in words, that keeps every paragraph whole."""


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    text: str

    @property
    def markdown(self) -> str:
        return f"# {self.title}\n\n{self.text}\n" if self.title else f"{self.text}\n"


@dataclass(frozen=True)
class Corpus:
    name: str
    articles: list[Article]
    questions: list[GoldQuery]
    chunk_words: tuple[int, int, int]
    """The healthy app's chunk size, and the two that it is changed to."""
    vectors: dict[str, Vector]
    """The embeddings that come with the data, by their text."""

    def write(self, folder: Path) -> None:
        """Writes the articles as the folder of Markdown that a team would have."""
        folder.mkdir()
        for each in self.articles:
            (folder / f"{each.id}.md").write_text(each.markdown, encoding="utf-8")


def xquad(data: Path) -> Corpus:
    """Labels each question with its article and its answer."""
    articles, questions = [], []
    for number, article in enumerate(json.loads((data / "xquad/xquad.en.json").read_bytes())["data"]):
        name, paragraphs = f"article-{number}", article["paragraphs"]
        text = "\n\n".join(" ".join(each["context"].split()) for each in paragraphs)
        articles.append(Article(name, article["title"].replace("_", " "), text))
        for question in (question for each in paragraphs for question in each["qas"]):
            label = Target(document=name, quote=question["answers"][0]["text"])
            questions.append(GoldQuery(id=question["id"], query=question["question"], must_retrieve=(label,)))
    return Corpus("XQuAD", articles, questions, (100, 50, WHOLE), {})


def scifact(data: Path) -> Corpus:
    """Keeps every abstract that a question needs, and fills up with a seeded sample of the others."""
    folder = data / "scifact"
    relevant: dict[str, list[Target]] = {}
    for line in (folder / "qrels/test.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        question, document, _ = line.split("\t")
        relevant.setdefault(question, []).append(Target(document=document))
    asked = map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())
    questions = [
        GoldQuery(id=each["_id"], query=each["text"], must_retrieve=tuple(relevant[each["_id"]]))
        for each in asked
        if each["_id"] in relevant
    ]
    corpus = load_corpus(folder)
    needed = {label.document for labels in relevant.values() for label in labels}
    others = [each.id for each in corpus.documents if each.id not in needed]
    kept = needed | set(Random(0).sample(others, SCIFACT_ABSTRACTS - len(needed)))
    articles = [Article(each.id, each.title, each.body) for each in corpus.documents if each.id in kept]
    return Corpus("SciFact", articles, questions, (WHOLE, 150, 60), corpus.supplied_vectors)


def help_centre(_data: Path) -> Corpus:
    """Takes the reference app's articles, with the queries that are one question. Personas play no part."""
    articles = [
        Article(each.id, each.title, each.body) for each in load_corpus(ROOT / "fixtures/help-centre").documents
    ]
    questions = [
        GoldQuery(id=each.id, query=each.query, must_retrieve=each.must_retrieve)
        for each in load_queries([ROOT / "goldsets/support.json"])
        if each.must_retrieve and not each.history
    ]
    return Corpus("Help centre", articles, questions, (100, 50, WHOLE), {})


def faq(source: Faq, share: Path) -> Corpus:
    entries = list(source.entries(share))
    articles = [Article(f"answer-{number}", "", answer) for number, (_, answer) in enumerate(entries)]
    questions = [
        GoldQuery(id=article.id, query=question, must_retrieve=(Target(document=article.id),))
        for article, (question, _) in zip(articles, entries, strict=True)
    ]
    return Corpus(source.name, articles, questions, (100, 50, WHOLE), {})


CORPORA = {"xquad": xquad, "scifact": scifact, "help-centre": help_centre}
