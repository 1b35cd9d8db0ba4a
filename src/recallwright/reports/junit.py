"""Writes junit.xml: a case for each query, and one for each reason that no single query carries."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from recallwright.core.wording import without_excerpts
from recallwright.gate.findings import Check
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.reports.escaping import one_line, printable
from recallwright.reports.query_text import explain, headline
from recallwright.reports.summary import remarks, tally

Outcome = Literal["failure", "error", "skipped"]
_DETAILS = 200


@dataclass(frozen=True, slots=True)
class _Case:
    group: str
    name: str
    outcome: Outcome | None = None
    message: str = ""
    body: str = ""
    seconds: float = 0


def junit(run: Run) -> Iterator[str]:
    """Yields the file, piece by piece."""
    others = [*_replay_cases(run), *_finding_cases(run)]
    if not run.queries and not others:
        others = [_Case("gate", run.kind)]
    outcomes = Counter([*map(_outcome, run.queries), *(case.outcome for case in others)])
    totals = {
        "name": "recallwright",
        "tests": outcomes.total(),
        "failures": outcomes["failure"],
        "errors": outcomes["error"],
        "skipped": outcomes["skipped"],
        "time": f"{run.duration_seconds or 0:.3f}",
    }
    started = {"timestamp": run.started_at.isoformat(timespec="seconds")} if run.started_at else {}
    suites, properties = _element("testsuites", **totals), Element("properties")
    suites.append(_element("testsuite", **totals, **started))
    facts = {"verdict": run.verdict, "summary": tally(run), "recall": run.metrics.recall, "override": run.override}
    properties.extend([_element("property", name=key, value=fact) for key, fact in facts.items() if fact is not None])
    # The cases are written one by one in place of this stand-in, so that a large run is never in memory as a tree.
    suites[0].extend([properties, Element("cases")])
    advice = [line for each in remarks(run) for line in (each.message, *each.details[:_DETAILS])]
    if advice:
        SubElement(suites[0], "system-out").text = printable("\n".join(map(without_excerpts, advice)))
    opening, closing = tostring(suites, "unicode").split("<cases />")
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{opening}\n'
    yield from map(_written, chain(others, map(_query_case, run.queries)))
    yield closing + "\n"


def _outcome(result: QueryResult) -> Outcome | None:
    if result.is_red:
        return "failure" if result.status == "fail" else "error"
    return None if result.status == "pass" else "skipped"


def _query_case(result: QueryResult) -> _Case:
    outcome, seconds = _outcome(result), (result.retrieval.latency_ms or 0) / 1000
    if outcome is None:
        return _Case("queries", result.id, seconds=seconds)
    excuse = "waived: " if result.waived else "known miss: " if result.status == "known-miss" else ""
    return _Case("queries", result.id, outcome, excuse + headline(result), explain(result, public=True), seconds)


def _replay_cases(run: Run) -> Iterator[_Case]:
    for replay in run.replays:
        if trouble := replay.leak or replay.error:
            name = f"{replay.id} as {replay.persona}"
            yield _Case("isolation", name, "failure" if replay.leak else "error", f"{name}: {trouble}", trouble)


def _finding_cases(run: Run) -> Iterator[_Case]:
    carried = {
        Check.CAPTURE: any(each.error for each in run.queries) or any(each.error for each in run.replays),
        Check.QUERIES: any(each.status == "fail" for each in run.queries),
        Check.LEAK: any(each.leaks for each in run.queries) or any(each.leak for each in run.replays),
    }
    seen: Counter[str] = Counter()
    for finding in run.findings:
        if finding.level in ("warn", "info") or carried.get(finding.check):
            continue
        # CI servers merge cases that share a name.
        seen[finding.check] += 1
        name = finding.check + (f" {seen[finding.check]}" if seen[finding.check] > 1 else "")
        outcome: Outcome = "skipped" if finding.waived else "failure" if finding.level == "fail" else "error"
        message = "waived: " * finding.waived + finding.message
        yield _Case("gate", name, outcome, message, "\n".join([message, *finding.details[:_DETAILS]]))


def _written(case: _Case) -> str:
    element = _element("testcase", classname=f"recallwright.{case.group}", name=case.name, time=f"{case.seconds:.3f}")
    if case.outcome:
        message, body = without_excerpts(case.message), without_excerpts(case.body)
        SubElement(element, case.outcome, message=one_line(message)).text = printable(body)
    return tostring(element, "unicode") + "\n"


def _element(tag: str, **attributes: object) -> Element:
    return Element(tag, {name: one_line(str(value)) for name, value in attributes.items()})
