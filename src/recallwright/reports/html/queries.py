"""Gathers what report.html shows about one query."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from recallwright.core.gold import GENERATED
from recallwright.core.hits import Hits, Unit, ranks_of
from recallwright.core.labels import describe
from recallwright.core.metrics import Ranks
from recallwright.gate.result import QueryResult
from recallwright.gate.trade import moves_of
from recallwright.reports.highlights import marks_of
from recallwright.reports.query_text import (
    OWNERS,
    cost,
    is_merged,
    named_searches,
    only_search,
    problem,
    rates_of,
    remarks,
)

_IMAGES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
_LARGEST_IMAGE = 2 * 2**20
_LONGEST_TEXT = 2000
_MOST_HITS = 100
_MOST_BRIEF_HITS = 10


def query_data(result: QueryResult, folder: Path, brief: bool, ranked: bool) -> dict[str, Any]:
    """Describes a query. `brief` drops hit text, scores, stages and the answer. Unless `ranked`, the hits go too."""
    gold, before = result.gold, result.before
    moves = moves_of(result)
    troubled = result.status != "pass" or moves.fell
    data = {
        "id": result.id,
        "query": gold.query,
        "history": gold.history or None,
        "vars": [f"{name}={value}" for name, value in gold.vars.items()] or None,
        "slices": gold.slices,
        "flags": list(_flags(result, list(moves.directions))),
        "k": gold.k,
        "recall": result.recall,
        "was": before and before.recall,
        "problems": [problem(result), *(each.message for each in result.failures[1:])] if troubled else None,
        "rates": rates_of(result),
        "remarks": list(remarks(result)) or None,
        "labels": _labels(result),
        "unordered": not result.retrieval.ordered or None,
        "merged": is_merged(result.retrieval) or None,
        "searchedFor": only_search(result.retrieval),
        "cost": _cost(result),
        "unmeasured": not result.measured or None,
        "compared": bool(before) or None,
        **(_rankings(result, brief) if ranked else {}),
        "displacedBy": result.displaced_by or None,
        "triage": result.triage and [OWNERS[result.triage.owner], result.triage.evidence, result.triage.first_check],
        "latency": _latency(result.retrieval.latency_ms),
        **({"brief": True} if brief else _bulk(result)),
        **_evidence(result, folder, brief),
    }
    return {name: value for name, value in data.items() if value is not None}


def _labels(result: QueryResult) -> list[list[object]]:
    """Gives each must-label with its rank now, and in the baseline."""
    sides = result.ranks, result.before.ranks if result.before else ()
    labels = enumerate(result.gold.must_retrieve)
    return [[describe(label), *(ranks[at] if ranks else None for ranks in sides)] for at, label in labels]


def _latency(milliseconds: float | None) -> float | None:
    return milliseconds and round(milliseconds, 0 if milliseconds >= 10 else 2)


def _cost(result: QueryResult) -> str | None:
    now, then = cost(result.retrieval.usage), cost(result.before.usage if result.before else None)
    return f"{now} (before: {then})" if now and then else now or None


def _flags(result: QueryResult, directions: Sequence[str]) -> Iterator[str]:
    flags = {
        "leak": result.leaks,
        **dict.fromkeys(directions, True),
        "waived": result.waived,
        "fixed": result.fixed,
        "quarantined": result.quarantined,
        "unstable": result.unstable,
        "slipped": bool(result.slipped),
        "page error": bool(result.retrieval.page_errors) or result.retrieval.answer_shown is False,
        "retried": bool(result.retrieval.retries),
        "generated": GENERATED in result.gold.tags,
        "draft": result.gold.frozen is None,
        "no answer": result.gold.no_answer,
    }
    return (name for name, is_set in flags.items() if is_set)


def _rankings(result: QueryResult, brief: bool) -> dict[str, Any]:
    before, answered = result.before, result.measured or result.hits
    now, then = ((), ()) if is_merged(result.retrieval) else (result.ranks, before.ranks if before else ())
    return {
        "now": _ranking(result, result.hits, result.retrieval.unit, now, brief) if answered else None,
        "before": before and _ranking(result, before.hits, result.retrieval.unit, then, brief),
    }


def _bulk(result: QueryResult) -> dict[str, Any]:
    searches = [
        [name, _ranking(result, hits, result.retrieval.unit, (), False)]
        for name, hits in named_searches(result.retrieval).items()
    ]
    stages = [[name, _ranking(result, hits, "chunks", (), True)] for name, hits in result.retrieval.stages.items()]
    return {
        "searches": searches or None,
        "stages": stages or None,
        "answer": result.retrieval.answer and _cut(result.retrieval.answer),
        "citations": result.retrieval.citations,
    }


def _ranking(result: QueryResult, hits: Hits, unit: Unit, found_at: Ranks, brief: bool) -> dict[str, Any]:
    """Hits are `[rank, id, document, mark, page, score, text]`. Marked ones are kept at any depth."""
    most = _MOST_BRIEF_HITS if brief else _MOST_HITS
    rows: list[list[object]] = []
    for at, (hit, rank, mark) in enumerate(
        zip(hits, ranks_of(hits, unit), marks_of(result.gold, hits, unit, found_at), strict=True)
    ):
        if at < most or (mark and len(rows) < 2 * most):
            row: list[object] = [rank, hit.id, hit.document or "", mark or "", hit.page]
            if not brief and (hit.text or hit.score is not None):
                score = "" if hit.score is None else f"{hit.score:.3f}"
                row += [score, _cut(hit.text or "")]
            rows.append(row)
    return {"hits": rows, "total": len(hits)}


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _evidence(result: QueryResult, folder: Path, brief: bool) -> dict[str, str | None]:
    if result.evidence is None:
        return {}
    screenshot, trace = (_within(folder, name) for name in (result.evidence.screenshot, result.evidence.trace))
    image = None
    if screenshot and not brief and screenshot.suffix in _IMAGES and screenshot.stat().st_size <= _LARGEST_IMAGE:
        image = f"data:{_IMAGES[screenshot.suffix]};base64,{b64encode(screenshot.read_bytes()).decode()}"
    return {"image": image, "screenshot": _link(folder, screenshot), "trace": _link(folder, trace)}


def _within(folder: Path, name: str | None) -> Path | None:
    """A run.json can come from anywhere, and must not pull files from outside its folder into the page."""
    if not name or "\0" in name:
        return None
    path = (folder / name).resolve()
    return path if path.is_relative_to(folder.resolve()) and path.is_file() else None


def _link(folder: Path, path: Path | None) -> str | None:
    return quote(path.relative_to(folder.resolve()).as_posix()) if path else None
