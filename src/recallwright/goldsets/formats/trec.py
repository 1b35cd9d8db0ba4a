"""Reads and writes TREC qrels, topics and runs, and the BEIR layout, which is qrels and topics spelt differently."""

import re
from collections import defaultdict
from collections.abc import Iterator
from html import unescape
from itertools import repeat
from math import ceil
from pathlib import Path
from urllib.parse import quote

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, GoldSet
from recallwright.core.labels import Target, describe, options_of
from recallwright.core.wording import join_first, pluralize, quoted
from recallwright.files.reading import display_path
from recallwright.files.text import json_lines, numbered_lines, read_text
from recallwright.files.writing import write_text
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.goldsets.formats.cells import number_in
from recallwright.goldsets.formats.grading import graded
from recallwright.goldsets.formats.judgements import Judgement
from recallwright.goldsets.formats.rows import Imported, row_from


def is_qrels(path: Path) -> bool:
    return "qrels" in path.name.lower() and path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".parquet")


def is_beir(path: Path) -> bool:
    parent = path.absolute().parent
    return path.is_dir() or (parent.name == "qrels" and parent.with_name("queries.jsonl").is_file())


def read_beir(path: Path, min_grade: int, encoding: str | None) -> Imported:
    """Reads a folder's test split, or the split that the path names."""
    splits = sorted(path.glob("qrels/*.tsv"), key=lambda split: (split.stem != "test", split)) or [path]
    if splits[0].is_dir():
        raise RecallwrightError(
            f"{display_path(path)} is a folder, but not a BEIR set with qrels/test.tsv. Name a file."
        )
    imported = read_qrels(splits[0], splits[0].absolute().parents[1] / "queries.jsonl", min_grade, encoding, True)
    imported.notes.extend(f"not read: {display_path(split)}. Name that file to import it." for split in splits[1:])
    return imported


def read_qrels(path: Path, topics_file: Path, min_grade: int, encoding: str | None, is_split: bool = False) -> Imported:
    """Of a split, only the questions that it judges are read, since all splits share one file of them."""
    topics = _read_topics(topics_file, encoding)
    grades: dict[str, dict[str, float]] = {} if is_split else {topic: {} for topic in topics}
    for number, (place, line) in enumerate(numbered_lines(read_text(path, encoding), display_path(path))):
        parts = [part.strip(' "') for part in line.split("\t" if line.count("\t") in (2, 3) else None)]
        if line.startswith("#") or (number == 0 and len(parts) in (3, 4) and not re.search(r"\d", line)):
            continue
        if len(parts) not in (3, 4) or (grade := number_in(parts[-1])) is None:
            raise RecallwrightError(f"{place} is not a judgment. Write it as: TOPIC 0 DOCUMENT GRADE")
        # Old TREC topic files say 051 where their qrels say 51.
        topic, document = parts[0] if parts[0] in topics else parts[0].zfill(3), parts[-2]
        if topic not in topics:
            raise RecallwrightError(f"{place}: {topics_file.name} has no topic {quoted(parts[0])}. Add its question.")
        if grades.setdefault(topic, {}).setdefault(document, grade) != grade:
            raise RecallwrightError(f"{place}: {quoted(document)} already has another grade for this topic. Keep one.")
    rows = []
    for topic in filter(grades.__contains__, topics):
        labels = graded((Judgement(document, [grade]) for document, grade in grades[topic].items()), min_grade)
        rows.append(row_from({"id": topic, "query": topics[topic], **labels}, f"{topics_file.name}, topic {topic}"))
    notes = [f"not imported: {pluralize(len(topics) - len(rows), 'query')} of other splits"] * (len(rows) < len(topics))
    return Imported(rows, frozenset({"must_retrieve", "should_retrieve", "not_relevant", "grades"}), notes=notes)


def _read_topics(path: Path, encoding: str | None) -> dict[str, str]:
    topics: dict[str, str] = {}
    for place, name, question in _topics_in(read_text(path, encoding), display_path(path)):
        if not name or not question.strip():
            raise RecallwrightError(f"{place} needs both a topic id and a question. Write it as: ID<tab>QUESTION")
        if topics.setdefault(name, question) != question:
            raise RecallwrightError(f"{place}: topic {quoted(name)} already has another question. Keep one.")
    return topics


def _topics_in(text: str, name: str) -> Iterator[tuple[str, str, str]]:
    if text.lstrip().startswith("{") or name.endswith(".jsonl"):
        for place, item in json_lines(text, name):
            fields = item if isinstance(item, dict) else {}
            topic = next((fields[key] for key in ("_id", "id", "qid", "query_id") if key in fields), "")
            question = next((fields[key] for key in ("text", "query", "question", "title") if fields.get(key)), "")
            yield place, str(topic), str(question)
    elif text.lstrip().startswith("<"):
        # TREC's topics are SGML with unclosed tags, which no XML parser takes.
        for number, block in enumerate(re.split(r"<top(?:ic)?\b", text, flags=re.IGNORECASE)[1:], 1):
            ids = re.search(r"""(?:number=["']|<num>\s*(?:Number:)?)\s*([^\s<"']+)""", block, re.IGNORECASE)
            title = re.search(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", block, re.IGNORECASE)
            words = unescape(title[1]).split() if title else []
            yield f"{name}, topic {number}", ids[1] if ids else "", " ".join(words)
    else:
        separator, cuts = ("\t", 2) if "\t" in text else (r"[:\s]\s*", 1)
        for number, (place, line) in enumerate(numbered_lines(text, name)):
            topic, question, *_ = [*re.split(separator, line, maxsplit=cuts), ""]
            # A CSV writer puts a question in quotes if it holds some, and doubles those.
            if re.fullmatch(r'"[^"]*(""[^"]*)+"', question):
                question = question[1:-1].replace('""', '"')
            if number or question.strip().casefold() not in ("query", "question", "text", "title"):
                yield place, topic.strip(), question


def write_qrels(path: Path, topics_file: Path, gold: GoldSet) -> list[str]:
    """Returns notes on what the format cannot say."""
    lines = []
    losses: dict[str, list[str]] = defaultdict(list)
    for query in gold.queries:
        rated = [label for label in query.should_retrieve if describe(options_of(label)[0]) in query.grades]
        unwanted = [each for label in query.not_relevant + query.must_not_retrieve for each in options_of(label)]
        wanted = [each for label in (*rated, *query.must_retrieve) for each in options_of(label)]
        gains = [(each, ceil(query.grades.get(describe(each), 1))) for each in wanted]
        grades = {name: gain for each, gain in (*zip(unwanted, repeat(0)), *gains) if (name := _name_of(each))}
        lines += [f"{_word(query.id)} 0 {_word(name)} {grade}\n" for name, grade in grades.items()]
        for loss in dict.fromkeys(_losses(query, [*unwanted, *wanted], len(rated))):
            losses[loss].append(query.id)
    write_text(path, "".join(lines))
    write_text(topics_file, "".join(f"{_word(q.id)}\t{' '.join(q.query.split())}\n" for q in gold.queries))
    notes = [f"{loss}: {join_first(ids, 3)}" for loss, ids in losses.items()]
    return notes + ([f"the queue of {pluralize(len(gold.queue), 'question')} was left out"] if gold.queue else [])


def _losses(query: GoldQuery, options: list[str | Target], rated: int) -> Iterator[str]:
    for option in options:
        if isinstance(option, Target) and (option.text or option.page is not None):
            kind = "quotes" if option.quote else "passages" if option.passage else "pages"
            yield f"{kind} became their documents" if _name_of(option) else f"{kind} without a document were left out"
    names = (query.id, *filter(None, map(_name_of, options)))
    losses = {
        "each choice of anyOf became relevant": any(len(options_of(label)) > 1 for label in query.must_retrieve),
        "shouldRetrieve was left out": rated < len(query.should_retrieve),
        "grades were rounded up": any(grade % 1 for grade in query.grades.values()),
        "noAnswer was left out": query.no_answer,
        "history, persona and vars were left out": query.history or query.persona or query.vars,
        "white space in ids was percent-encoded": any(_word(name) != name for name in names),
    }
    yield from (loss for loss, applies in losses.items() if applies)


def write_trec_run(path: Path, run: Run) -> list[str]:
    """trec_eval sorts by score and ignores ranks, so the scores written are made to fall strictly."""
    lines = []
    for result in run.queries:
        names = _ranked_names(result) if result.measured else []
        lines += [
            f"{_word(result.id)} Q0 {_word(name)} {rank} {len(names) + 1 - rank} recallwright\n"
            for rank, name in enumerate(names, 1)
        ]
    write_text(path, "".join(lines))
    cases = {
        "not measured, so left out": [result.id for result in run.queries if not result.measured],
        "no hits, which trec_eval counts only with -c": [r.id for r in run.queries if r.measured and not r.hits],
        "the app's order means nothing, so only set measures hold": [
            r.id for r in run.queries if not r.retrieval.ordered
        ],
    }
    return [f"{case}: {join_first(ids)}" for case, ids in cases.items() if ids]


def _ranked_names(result: QueryResult) -> list[str]:
    """Hits under the names that the qrels use. A repeat keeps its slot, under a name that earns nothing."""
    wanted = (*result.gold.must_retrieve, *result.gold.should_retrieve)
    labelled = {_name_of(option) for label in wanted for option in options_of(label)}
    names: dict[str, None] = {}
    sources = set()
    for hit in result.hits:
        if result.retrieval.unit == "documents" and hit.source in sources:
            continue
        sources.add(hit.source)
        name = hit.id if hit.id in labelled and hit.id not in names else hit.source
        names[f"{name}~{len(names) + 1}" if name in names else name] = None
    return list(names)


def _name_of(option: str | Target) -> str | None:
    return option if isinstance(option, str) else option.id or option.document


def _word(name: str) -> str:
    return re.sub(r"\s", lambda match: quote(match[0]), name)
