"""Explains a run: what changed since the baseline, which causes fit that, and an owner for each troubled query."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files

from recallwright.core.wording import join_first, pluralize
from recallwright.gate.findings import CHANGES_TITLE, Check, Finding, Table
from recallwright.gate.result import QueryResult, Triage
from recallwright.gate.rule import is_worse
from recallwright.gate.run import Run
from recallwright.triage.changes import MEASURES, Change
from recallwright.triage.comparison import Comparison
from recallwright.triage.stages import document_of, fallen_retrievers, is_troubled, lost_labels, triage

_FALLS = (Check.MEAN, Check.SLICE, Check.RETRIEVER, Check.MRR, Check.FLOOR, Check.EMPTY, Check.SHORT, Check.NOISE)
_TABLE = tomllib.loads(files(__package__).joinpath("causes.toml").read_text(encoding="utf-8"))
CAUSES = _TABLE["cause"]


def diagnose(run: Run) -> Run:
    """Adds the explanations. They follow from the results alone, so merged shards get those of the whole run."""
    verdicts = {each.id: triage(each) for each in run.queries if each.status == "known-miss" or is_troubled(each)}
    asked = sorted((each for each in run.queries if each.measured and each.ranks), key=lambda each: each.id)
    if lost := _lost(run, asked):
        both = Comparison(asked, lost)
        changes = {name: take(both) for name, take in MEASURES.items()}
        seen = sorted(filter(None, changes.values()), key=lambda change: -change.size)
        facts = _facts(seen) | ({"no-scores"} if changes["scores"] is None else set())
        run = run.model_copy(update={"tables": (_table(changes), *run.tables) if both.pairs else run.tables})
        # A leak matters more than any loss, and the leaked hits are what pushed the labels down.
        if not any(each.leaks for each in run.queries) and (causes := causes_that_fit(facts)):
            finding = _finding(causes, seen, lost)
            run = run.model_copy(update={"findings": (*run.findings, finding)})
            verdicts |= {it.id: _in_light_of(causes, finding, verdicts[it.id], it) for it in lost if it.id in verdicts}
    queries = (each.model_copy(update={"triage": verdicts.get(each.id)}) for each in run.queries)
    return run.model_copy(update={"queries": tuple(queries)})


def causes_that_fit(facts: set[str]) -> list[str]:
    """Lists the causes that show a sign. One is left out where another accounts for all that it does, and more."""
    covers = {}
    for name, cause in CAUSES.items():
        if facts.intersection(cause["signs"]) and facts.isdisjoint(cause.get("unless", ())):
            brings = (fact for each in cause["brings"] for fact in _TABLE["groups"].get(each, [each]))
            covers[name] = facts if "anything" in cause["brings"] else facts & {*cause["signs"], *brings}
    best = [name for name, own in covers.items() if not any(own < other for other in covers.values())]
    return sorted(best, key=lambda name: -len(covers[name]))


def has_outgrown(results: Sequence[QueryResult]) -> bool:
    """Says whether chunks, scores or order changed throughout, so that the baseline's hits would mislead."""
    both = Comparison([each for each in results if each.measured and each.ranks], ())
    changes = [change for name in ("chunk length", "scores", "order") if (change := MEASURES[name](both))]
    return not _facts(changes).isdisjoint({"resized", "rescored", "shuffled", "reversed"})


def _facts(changes: Sequence[Change]) -> set[str]:
    return {fact for change in changes for fact in change.facts.split()}


def _lost(run: Run, asked: Sequence[QueryResult]) -> list[QueryResult]:
    """Lists the queries that lost a label, or else those that rank one lower, if that is why the run is red."""
    lost = [each for each in asked if is_troubled(each) and (lost_labels(each) or fallen_retrievers(each))]
    if any(each.level == "fail" and each.check in _FALLS for each in run.findings):
        return lost or [each for each in asked if is_worse(each)]
    return lost if any(each.status == "fail" for each in lost) else []


def _table(changes: Mapping[str, Change | None]) -> Table:
    taken = sorted(((name, each) for name, each in changes.items() if each), key=lambda row: -row[1].size)
    rows = [(name, each.text) for name, each in taken]
    rows.append(("unchanged", ", ".join(name for name, each in taken if not each.text)))
    rows.append(("not measured", ", ".join(name for name, each in changes.items() if each is None)))
    return Table(title=CHANGES_TITLE, columns=("Measure", "Change"), rows=tuple(row for row in rows if row[1]))


def _finding(causes: Sequence[str], seen: Sequence[Change], lost: Sequence[QueryResult]) -> Finding:
    sign = next(change for change in seen if _facts([change]).intersection(CAUSES[causes[0]]["signs"]))
    steps = (f"For {name}: " * (len(causes) > 1) + CAUSES[name]["check"] for name in causes)
    details = (join_first([each.id for each in lost]), sign.fix or " ".join(steps))
    message = f"{_shared_document(lost)}{_either(causes)}: {sign.text}"
    return Finding(level="warn", check=Check.PATTERN, message=message, details=details)


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _shared_document(lost: Sequence[QueryResult]) -> str:
    """Names the document that at least half of the lost queries have lost."""
    counts = Counter(name for each in lost for name in {document_of(label) for label, _ in lost_labels(each)})
    count, name = max(((count, name) for name, count in counts.items()), default=(0, ""))
    is_shared = count >= max(2, len(lost) / 2)
    return f"{name} is lost in {count:,} of {pluralize(len(lost), 'query')}. It fits " if is_shared else ""


def _in_light_of(causes: Sequence[str], finding: Finding, own: Triage, result: QueryResult) -> Triage:
    """Gives a query the causes of the run, unless its own evidence says more than which stage lost the label."""
    is_cleared = result.in_index and any(result.in_index.state in CAUSES[name].get("unless", ()) for name in causes)
    if is_cleared or own.owner not in ("first-stage", "ranking", "unknown"):
        return own
    first, *others = owners = [*dict.fromkeys(CAUSES[name]["owner"] for name in causes)]
    is_shown = own.owner in owners or (others and "pool" in result.retrieval.stages)
    owner = own.owner if is_shown else "unknown" if others else first
    evidence = f"{own.evidence}; the run's changes fit {_either(causes)}"
    return Triage(owner=owner, evidence=evidence, first_check=finding.details[-1])
