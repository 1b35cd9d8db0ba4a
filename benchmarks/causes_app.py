"""The reference app's retrieval, called in this process, for the benchmark of causes."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from causes_faults import Build, is_among
from harness import ROOT, public_file

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.labels import options_of
from recallwright.demo.answer import answer
from recallwright.demo.corpus import PUBLIC, Document, load_corpus, sha256
from recallwright.demo.encoder import Encoder
from recallwright.demo.ingest import ingest
from recallwright.demo.pipeline import Pipeline
from recallwright.demo.search import Retriever, pack
from recallwright.goldsets.file import load_queries

# Every eighth question, which makes a gold set of a usual size.
XQUAD_STEP = 8
encoder = cache(lambda: Encoder({}))


@dataclass(frozen=True)
class Site:
    documents: list[Document]
    queries: list[GoldQuery]

    @property
    def labelled(self) -> list[str]:
        options = (option for query in self.queries for label in query.must_retrieve for option in options_of(label))
        counts = Counter(option if isinstance(option, str) else option.document for option in options)
        return [name for name, _ in counts.most_common()]

    def months_on(self) -> "Site":
        """Edits a fifth of the documents, and adds a few."""
        edited = [
            replace(each, title=f"{each.title} (revised)") if is_among(f"edit {each.id}", 0.2) else each
            for each in self.documents
        ]
        added = [
            Document(f"notice-{at}", f"Notice on {each.title}", f"The page on {each.title} has a new owner.", "")
            for at, each in enumerate(self.documents[::12])
        ]
        return Site([*edited, *added], self.queries)

    def ask(self, build: Build) -> list[Retrieval]:
        pipeline = build.pipeline(Pipeline())
        chunks = build.chunks(ingest(build.documents(self.documents, self.labelled), pipeline, encoder()))
        retriever = Retriever(chunks, pipeline, encoder())
        return [_asked(retriever, build, query) for query in self.queries]


def _asked(retriever: Retriever, build: Build, query: GoldQuery) -> Retrieval:
    tenant = query.persona or PUBLIC

    def captured(hits):
        return tuple(Hit(h.id, h.document_id, h.text, h.score, h.tenant not in (tenant, PUBLIC)) for h in hits)

    search = retriever.search(build.question(query.query), query.history if build.remembers else (), tenant, 20)
    hits = tuple(build.hits(captured(search.retrieval.chunks), query.query)[:10])
    stages = {name: captured(each) for name, each in search.retrieval.stages}
    stages["context"] = tuple(pack(list(hits[:5]), retriever.pipeline.context_words))
    if not query.answer_contains:
        return Retrieval(hits=hits, stages=stages)
    reply = answer(search, retriever, tenant)
    return Retrieval(hits=hits, stages=stages, answer=reply.text, citations=tuple(reply.citations))


def with_new_ids(retrieval: Retrieval) -> Retrieval:
    """Gives what the app returns after a re-index that made new ids for the chunks."""
    hits = tuple(replace(hit, id=sha256(hit.id)[:12]) for hit in retrieval.hits)
    citations = retrieval.citations and tuple(sha256(each)[:12] for each in retrieval.citations)
    return Retrieval(hits=hits, answer=retrieval.answer, citations=citations)


def help_centre(_data: Path) -> Site:
    queries = load_queries([ROOT / "goldsets/support.json"])
    return Site(load_corpus(ROOT / "fixtures/help-centre").documents, [each for each in queries if not each.no_answer])


def xquad(data: Path) -> Site:
    articles = json.loads(public_file(data, "xquad/xquad.en.json").read_bytes())["data"]
    documents, queries = [], []
    for article in articles:
        name, paragraphs = article["title"], article["paragraphs"]
        documents.append(Document(name, name.replace("_", " "), "\n\n".join(p["context"] for p in paragraphs), ""))
        for asked in (asked for paragraph in paragraphs for asked in paragraph["qas"]):
            label = {"document": name, "quote": asked["answers"][0]["text"]}
            queries.append(GoldQuery(id=asked["id"], query=asked["question"], must_retrieve=(label,), floor=0))
    return Site(documents, queries[::XQUAD_STEP])


SITES = {"help-centre": help_centre, "xquad": xquad}
