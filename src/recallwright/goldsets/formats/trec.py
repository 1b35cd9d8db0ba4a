"""Reads and writes TREC qrels, topics and runs, and the BEIR layout, which is qrels and topics spelt differently."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from math import ceil
from pathlib import Path
from urllib.parse import quote

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery, GoldSet
from recallwright.core.labels import Target, describe, options_of
from recallwright.core.wording import join_first, pluralize
from recallwright.files.reading import display_path
from recallwright.files.text import json_lines, numbered_lines, read_text
from recallwright.files.writing import write_text
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.goldsets.formats.grading import Reading, graded
from recallwright.goldsets.formats.judgements import Judgement
from recallwright.goldsets.formats.rows import Imported, quoted, row_from

_GRADE = re.compile(r"-?\d+(\.\d+)?")


def read_beir(folder: Path, reading: Reading, encoding: str | None) -> Imported:
    splits = sorted((folder / "qrels").glob("*.tsv"))
    if not splits or not (folder / "queries.jsonl").is_file():
        raise RecallwrightError(
            f"{display_path(folder)} is a folder, but not a BEIR set with queries.jsonl and qrels/test.tsv. "
            "Name a file."
        )
    qrels = next((split for split in splits if split.stem == "test"), splits[0])
    imported = read_qrels(qrels, folder / "queries.jsonl", reading, encoding, only_judged=len(splits) > 1)
    others = [f"not read: {display_path(split)}. Name that file to import it." for split in splits if split != qrels]
    return Imported(imported.rows, imported.fields, notes=[*imported.notes, *others])


def read_qrels(
    path: Path, topics_file: Path, reading: Reading, encoding: str | None, only_judged: bool = False
) -> Imported:
    topics = _read_topics(topics_file, encoding)
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for number, (place, line) in enumerate(numbered_lines(read_text(path, encoding), display_path(path))):
        parts = [part.strip() for part in line.split("\t" if line.count("\t") in (2, 3) else None)]
        if line.startswith("#") or (number == 0 and len(parts) in (3, 4) and not re.search(r"\d", line)):
            continue
        if len(parts) not in (3, 4) or not _GRADE.fullmatch(parts[-1]):
            raise RecallwrightError(f"{place} is not a judgment. Write it as: TOPIC 0 DOCUMENT GRADE")
        topic, document, grade = parts[0], parts[-2], float(parts[-1])
        # Old TREC topic files say 051 where their qrels say 51.
        topic = next((name for name in (topic, topic.zfill(3)) if name in topics), topic)
        if topic not in topics:
            raise RecallwrightError(
                f"{place}: {display_path(topics_file)} has no topic {quoted(topic)}. Add its question."
            )
        if grades[topic].setdefault(document, grade) != grade:
            raise RecallwrightError(f"{place}: {quoted(document)} already has another grade for this topic. Keep one.")
    rows = []
    for topic, question in topics.items():
        if only_judged and topic not in grades:
            continue
        place = f"{display_path(topics_file)}, topic {topic}"
        given = graded((Judgement(*pair) for pair in grades.get(topic, {}).items()), reading, place)
        rows.append(row_from({"id": topic, "query": question, **given}, place))
    notes = []
    if skipped := len(topics) - len(rows):
        notes.append(f"not imported: {pluralize(skipped, 'query')} of other splits")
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
    if text.lstrip().startswith("{"):
        for place, item in json_lines(text, name):
            fields = item if isinstance(item, dict) else {}
            topic = next((fields[key] for key in ("_id", "id", "qid", "query_id") if key in fields), "")
            question = next((fields[key] for key in ("text", "query", "question", "title") if fields.get(key)), "")
            yield place, str(topic), str(question)
    elif text.lstrip().startswith("<"):
        from html import unescape

        # TREC's topics are SGML with unclosed tags, which no XML parser takes.
        for number, block in enumerate(re.split(r"<top(?:ic)?\b", text, flags=re.IGNORECASE)[1:], 1):
            ids = re.search(r"""(?:number=["']|<num>\s*(?:Number:)?)\s*([^\s<"']+)""", block, re.IGNORECASE)
            title = re.search(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", block, re.IGNORECASE)
            words = unescape(title[1]).split() if title else []
            yield f"{name}, topic {number}", ids[1] if ids else "", " ".join(words)
    else:
        for number, (place, line) in enumerate(numbered_lines(text, name)):
            topic, question, *_ = [*re.split(r"\t" if "\t" in line else r"[:\s]\s*", line, maxsplit=1), ""]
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
