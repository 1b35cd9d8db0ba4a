"""What `baseline update` may record."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date

from recallwright.core.errors import RecallwrightError
from recallwright.core.models import EPSILON, Signature
from recallwright.core.validation import choose_from
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.figures import CONTEXT, MRR, gain, mean_of, stage, stage_figures
from recallwright.gate.findings import Check
from recallwright.gate.owed import ANSWER
from recallwright.gate.policy import Policy
from recallwright.gate.rates import ADVISED_REPEAT, RateTest, count
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.gate.weakening import asks_less
from recallwright.runs.counting import Step, gated_figures, with_counted
from recallwright.runs.refusal import refusal, refuse_unmatched
from recallwright.triage.rechunking import resizing

# Without a signature, rates change only where chance explains the difference less often than this.
_CLEAR_DIFFERENCE = 0.002


@dataclass
class Acceptance:
    baseline: Baseline
    recorded: list[str] = field(default_factory=list)
    signed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unsigned_losses: list[str] = field(default_factory=list)
    """Worse than before but not failing. They keep their old entries, so the next loss adds to this one."""
    unsigned_misses: list[str] = field(default_factory=list)
    """Failing, and so still red."""
    quarantined: list[str] = field(default_factory=list)
    """Failing or worse, and left as they were, because their quarantine is to end."""
    unsigned_cuts: list[str] = field(default_factory=list)
    """Removed from the gold set, or demanding less. They keep their entries, so every run calls them out."""
    lacks_rates: bool = False
    """The gate judges by rates, and the run did not measure them."""


def override_of(run: Run) -> Signature | None:
    """Returns the run's override as a signature, unless something failed that it could not waive."""
    passed = run.verdict != "fail" and all(result.waived for result in run.queries if result.status == "fail")
    return run.override if passed else None


def accept(
    run: Run, old: Baseline | None, signature: Signature | None, only: Collection[str] = (), insist: bool = False
) -> Acceptance:
    """Gives the next baseline. Without a signature, nothing that the old one measured is lowered or removed."""
    results, policy = acceptable(run, only), run.policy or Policy()
    entries = dict(old.entries) if old else {}
    if policy.noisy and run.repeat < 2:
        if signature or not entries:
            raise RecallwrightError(
                f"This run cannot become the baseline: gate.noisy needs rates. Run with --repeat {ADVISED_REPEAT}."
            )
        return Acceptance(Baseline(queries=tuple(entries.values())), lacks_rates=True)
    if not insist:
        refuse_unmatched(results, entries)
    outcome, steps, today = Acceptance(Baseline(queries=())), [], date.today()
    rechunked = resizing(run.queries)
    means_fell = any(each.level == "fail" and each.check not in (Check.QUERIES, Check.TESTS) for each in run.findings)
    for result in results:
        previous = entries.get(result.id)
        entry = _entry_of(result, previous, run, is_signed=signature is not None)
        # A quarantine excuses a query for a while. It must not turn into a permanent, unsigned known miss.
        miss = bool(entry.failing) and not _already_accepted(entry, previous)
        miss |= result.changed and result.status == "fail"
        loss = previous is not None and _is_loss(result, entry, previous, policy, bool(signature) or means_fell)
        cut = previous is not None and asks_less(previous, result.gold, today)
        # Another gold set may use the same id for a question of its own.
        cut |= bool(run.gold_files and previous and not previous.asks_the_same(entry))
        overdue = previous and previous.is_overdue(today) and (entry.failing or entry.found == previous.found)
        if (miss or loss or overdue) and signature and (not result.quarantined or result.id in only):
            entries[result.id] = entry.model_copy(update={"accepted": signature})
            outcome.signed.append(result.id)
        elif (miss or loss) and result.quarantined:
            outcome.quarantined.append(result.id)
        elif miss or (overdue and entry.failing and not result.quarantined):
            outcome.unsigned_misses.append(result.id)
        elif loss:
            outcome.unsigned_losses.append(result.id)
        elif cut and not signature:
            outcome.unsigned_cuts.append(result.id)
        elif previous is None or rechunked or _differs(entry, previous, policy):
            kept = previous.accepted if previous and (entry.failing or entry.found == previous.found) else None
            still_owed = kept if entry.failing or entry.missing else None
            entries[result.id] = entry.model_copy(update={"accepted": still_owed})
            outcome.recorded.append(result.id)
        if previous and not result.quarantined:
            steps.append(Step(result.gold, previous, entry, entries[result.id]))
    entries |= {entry.id: entry for entry in with_counted(steps, policy, is_signed=signature is not None)}
    if not only and not run.gold_files:
        for name in sorted(entries.keys() - {result.id for result in results}):
            (outcome.removed if signature or entries[name].placeholder else outcome.unsigned_cuts).append(name)
    kept_ids = sorted(entries.keys() - set(outcome.removed))
    outcome.baseline = Baseline(queries=tuple(entries[name] for name in kept_ids))
    return outcome


def _entry_of(result: QueryResult, previous: Entry | None, run: Run, is_signed: bool) -> Entry:
    """Makes the result's entry, keeping from the previous one whatever this run has no better word on."""
    entry = Entry.of(result)
    if previous is None:
        return entry
    if not is_signed and result.askings and (then := previous.askings_for(result.gold)):
        # Keeping each lucky rate would lift the baseline above what the app does.
        worse, better = (
            RateTest(*sides, entry.k, _CLEAR_DIFFERENCE).worse()
            for sides in ((then, entry.askings), (entry.askings, then))
        )
        adds_stage = stage_figures(entry).keys() - stage_figures(previous).keys()
        if not worse and not (better and count(entry.askings) >= count(then)):
            entry = entry if adds_stage else entry.with_askings(then).model_copy(update={"hits": previous.hits})
    excused = run.policy.excused if run.policy else {}

    def is_kept(name: str) -> bool:
        return name in run.unprovided or name in excused or run.via == "file" or result.empty

    kept = {name: value for name, value in previous.retrievers.items() if is_kept(stage(name))}
    lacks_context = entry.context_recall is None and is_kept(CONTEXT)
    unchecked = {"context": lacks_context, "answer": result.retrieval.answer is None and is_kept(ANSWER)}
    known_misses = {key for key in previous.failing if unchecked.get(key.partition(":")[0])}
    return entry.model_copy(
        update={
            "failing": tuple(sorted({*entry.failing, *known_misses})),
            "retrievers": kept | entry.retrievers,
            "context_recall": previous.context_recall if lacks_context else entry.context_recall,
            "usage": (entry.usage or previous.usage) if is_signed else (previous.usage or entry.usage),
        }
    )


def _is_loss(result: QueryResult, entry: Entry, previous: Entry, policy: Policy, is_strict: bool) -> bool:
    """Says whether the entry is worse. A query's first rates may be below its one old asking, unless `is_strict`."""
    if entry.loses_against(previous) or (previous.askings and not entry.askings):
        return True
    if entry.askings and not (is_strict or previous.askings):
        return False
    before = previous.rescore(entry, entry.hits)
    # Rates under other demands still say how often the query found its labels.
    then, k = previous if previous.askings else before, previous.k if previous.askings else entry.k
    if isinstance(then, str):
        return False
    sides = (
        (figure, mean_of(figure, then, previous.askings, k), mean_of(figure, entry, entry.askings, entry.k))
        for figure in gated_figures(entry, policy)
    )
    return any(old is not None and new is not None and gain(figure, old, new) < -EPSILON for figure, old, new in sides)


def _differs(entry: Entry, previous: Entry, policy: Policy) -> bool:
    then, now = (mean_of(MRR, each, (), each.k) for each in (previous, entry))
    moved = policy.mrr_tolerance is not None and then != now
    return moved or previous.usage != entry.usage or previous.outcome() != entry.outcome()


def _already_accepted(entry: Entry, previous: Entry | None) -> bool:
    return previous is not None and previous.covers(entry, set(entry.failing), entry.missing)


def acceptable(run: Run, only: Collection[str]) -> list[QueryResult]:
    by_id = {result.id: result for result in run.queries}
    for name in only:
        if name not in by_id:
            raise RecallwrightError(f"--only {name}: the run has no such query. {choose_from(name, by_id)}")
    results = [by_id[name] for name in dict.fromkeys(only)] or list(run.queries)
    if reason := refusal(run, results, whole=not only):
        raise RecallwrightError(f"This run cannot become the baseline: {reason}")
    return results
