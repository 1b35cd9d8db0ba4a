"""What `baseline update` may record. The baseline is one accepted run, so a run is taken whole or not at all."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date

from recallwright.core.errors import RecallwrightError
from recallwright.core.models import Signature
from recallwright.core.validation import choose_from
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.figures import CONTEXT, stage
from recallwright.gate.findings import Check
from recallwright.gate.owed import ANSWER, TEXT
from recallwright.gate.rates import ADVISED_REPEAT, RateTest, count
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run
from recallwright.gate.weakening import asks_less
from recallwright.runs.refusal import refusal, refuse_unmatched
from recallwright.triage.rechunking import resizing

# Without a signature, rates change only where chance explains the difference less often than this.
_CLEAR_DIFFERENCE = 0.002


@dataclass
class Acceptance:
    """The next baseline, and the ids of the queries by what became of them."""

    baseline: Baseline
    recorded: list[str] = field(default_factory=list)
    signed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unsigned_losses: list[str] = field(default_factory=list)
    """Worse than before, though not failing. Only new queries were added, so the next loss adds to these."""
    unsigned_misses: list[str] = field(default_factory=list)
    """Failing, and so still red."""
    quarantined: list[str] = field(default_factory=list)
    """Failing or worse, and left as they were, because their quarantine is to end."""
    unsigned_cuts: list[str] = field(default_factory=list)
    """Removed from the gold set, or demanding less. They keep their entries, so every run calls them out."""
    lacks_rates: bool = False
    """The gate judges by rates, and the run did not measure them."""


@dataclass(frozen=True)
class _Offer:
    """What a run has to say about one query, beside what the baseline says."""

    result: QueryResult
    entry: Entry
    previous: Entry | None
    is_worse: bool

    @property
    def is_miss(self) -> bool:
        is_known = self.previous is not None and self.previous.excuses(self.entry) and not self.is_overdue
        return (bool(self.entry.failing) and not is_known) or (self.is_worse and self.result.status == "fail")

    @property
    def is_still_owed(self) -> bool:
        """Says whether what the previous entry's signature accepted is still so."""
        entry, previous = self.entry, self.previous
        return bool(previous and (entry.failing or (entry.missing and entry.found == previous.found)))

    @property
    def is_overdue(self) -> bool:
        return bool(self.previous and self.previous.is_overdue(date.today())) and self.is_still_owed

    @property
    def is_new(self) -> bool:
        return self.previous is None or not self.previous.demands_the_same(self.entry)

    def asks_less(self, run: Run) -> bool:
        if self.previous is None:
            return False
        # Another gold set may use the same id for a question of its own.
        is_another = bool(run.gold_files) and not self.previous.asks_the_same(self.entry)
        return is_another or asks_less(self.previous, self.result.gold, date.today())


def override_of(run: Run) -> Signature | None:
    """Returns the run's override as a signature, unless something failed that it could not waive."""
    passed = run.verdict != "fail" and all(result.waived for result in run.queries if result.status == "fail")
    return run.override if passed else None


def accept(
    run: Run, old: Baseline | None, signature: Signature | None, only: Collection[str] = (), insist: bool = False
) -> Acceptance:
    """Gives the next baseline. Without a signature, a run in which anything fell adds only its new queries."""
    results, entries = acceptable(run, only), dict(old.entries) if old else {}
    outcome = Acceptance(Baseline(queries=()), lacks_rates=bool(run.policy and run.policy.noisy) and run.repeat < 2)
    if outcome.lacks_rates and not any(entry.askings for entry in entries.values()):
        raise RecallwrightError(
            f"This run cannot become the baseline: gate.noisy needs rates. Run with --repeat {ADVISED_REPEAT}."
        )
    if not insist:
        refuse_unmatched(results, entries)
    run_fell = any(each.level == "fail" and each.check not in (Check.QUERIES, Check.TESTS) for each in run.findings)
    offers = [_offer(result, entries.get(result.id), run, signature is not None, run_fell) for result in results]
    is_whole = bool(signature) or not (
        run_fell or any(each.is_worse and not each.result.quarantined for each in offers)
    )
    rechunked = bool(resizing(run.queries))
    for offer in offers:
        name, entry, previous = offer.result.id, offer.entry, offer.previous
        if (refused := _list_of_refused(offer, run, outcome, signature is not None, name in only)) is not None:
            refused.append(name)
        elif outcome.lacks_rates and (previous is None or not previous.askings_for(entry)):
            continue
        elif signature and (offer.is_miss or offer.is_worse or offer.is_overdue):
            entries[name] = entry.model_copy(update={"accepted": signature})
            outcome.signed.append(name)
        elif previous is None or ((is_whole or offer.is_new) and (rechunked or previous.outcome() != entry.outcome())):
            kept = previous.accepted if previous and offer.is_still_owed else None
            entries[name] = entry.model_copy(update={"accepted": kept})
            outcome.recorded.append(name)
    for name in sorted(entries.keys() - {result.id for result in results}) if not only and not run.gold_files else ():
        (outcome.removed if signature or entries[name].placeholder else outcome.unsigned_cuts).append(name)
    outcome.baseline = Baseline(queries=tuple(entries[name] for name in sorted(entries.keys() - set(outcome.removed))))
    return outcome


def _list_of_refused(offer: _Offer, run: Run, outcome: Acceptance, is_signed: bool, is_named: bool) -> list[str] | None:
    """Finds the list of the outcome that says why the offer is not taken, if it is not."""
    # A quarantine excuses a query for a while. It must not turn into a lasting known miss in passing.
    if offer.result.quarantined and (offer.is_miss or offer.is_worse) and not (is_signed and is_named):
        return outcome.quarantined
    reasons = [
        (offer.is_miss, outcome.unsigned_misses),
        (offer.is_worse, outcome.unsigned_losses),
        (offer.asks_less(run), outcome.unsigned_cuts),
    ]
    return next((names for applies, names in reasons if applies and not is_signed), None)


def _offer(result: QueryResult, previous: Entry | None, run: Run, is_signed: bool, run_fell: bool) -> _Offer:
    entry = Entry.of(result)
    if previous is None:
        return _Offer(result, entry, None, is_worse=False)
    entry = _with_unmeasured(entry, previous, result, run)
    entry = entry.model_copy(
        update={"usage": (entry.usage or previous.usage) if is_signed else (previous.usage or entry.usage)}
    )
    is_worse = result.changed or entry.loses_against(previous)
    if then := previous.askings_for(entry):
        # Rates stand against fewer askings, and against luck, which would lift them above what the app does.
        is_clear_gain = bool(entry.askings and RateTest(entry.askings, then, entry.k, _CLEAR_DIFFERENCE).worse())
        is_measured = run.repeat > 1 and (is_signed or (is_clear_gain and count(entry.askings) >= count(then)))
        explains_fall = is_signed and run_fell and (result.unstable or (result.delta or 0) < 0)
        if not (is_measured or is_worse or explains_fall or (run.repeat > 1 and entry.had - previous.had)):
            kept = entry.with_askings(then).model_copy(update={"varied": previous.varied})
            entry = kept.model_copy(update={"stage_ranks": previous.stage_ranks, "last_ranks": previous.last_ranks})
        elif not entry.askings:
            is_worse = True
    return _Offer(result, entry, previous, is_worse)


def _with_unmeasured(entry: Entry, previous: Entry, result: QueryResult, run: Run) -> Entry:
    """Keeps what the previous entry measured and this run could not, since a missing measurement erases none."""
    excused = {*run.unprovided, *(run.policy.excused if run.policy else ())}
    lacking = {name for name in previous.had - entry.had if name in excused or result.empty}
    unchecked = {"context": CONTEXT in lacking, "answer": result.retrieval.answer is None and ANSWER in excused}
    same_labels = entry.must_retrieve == previous.must_retrieve
    kept = {
        "failing": tuple(
            sorted({*entry.failing, *(key for key in previous.failing if unchecked.get(key.split(":")[0]))})
        ),
        "stages": tuple(sorted({*entry.stages, *(name for name in previous.stages if stage(name) in lacking)})),
        "stage_ranks": {name: each for name, each in previous.stage_ranks.items() if name in lacking and same_labels}
        | entry.stage_ranks,
        "retrievers": {name: each for name, each in previous.retrievers.items() if stage(name) in lacking}
        | entry.retrievers,
        "context_recall": previous.context_recall if CONTEXT in lacking else entry.context_recall,
    }
    return entry.model_copy(
        update=kept | ({"longest_hit": previous.longest_hit, "textless": False} if TEXT in lacking else {})
    )


def acceptable(run: Run, only: Collection[str]) -> list[QueryResult]:
    by_id = {result.id: result for result in run.queries}
    for name in only:
        if name not in by_id:
            raise RecallwrightError(f"--only {name}: the run has no such query. {choose_from(name, by_id)}")
    results = [by_id[name] for name in dict.fromkeys(only)] or list(run.queries)
    if reason := refusal(run, results, whole=not only):
        raise RecallwrightError(f"This run cannot become the baseline: {reason}")
    return results
