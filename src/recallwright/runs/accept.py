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
from recallwright.triage.explain import has_outgrown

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

    @property
    def needs_signature(self) -> bool:
        return self.is_miss or self.is_worse or self.is_overdue

    def taken(self, signature: Signature | None, is_whole: bool, outgrown: bool) -> Entry | None:
        """Gives the entry to write, unless the previous one stays."""
        previous = self.previous
        if signature and self.needs_signature:
            return self.entry.model_copy(update={"accepted": signature})
        if previous and not ((is_whole or self.is_new) and (outgrown or previous.outcome() != self.entry.outcome())):
            return None
        return self.entry.model_copy(
            update={"accepted": previous.accepted if previous and self.is_still_owed else None}
        )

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
    run: Run,
    old: Baseline | None,
    signature: Signature | None,
    only: Collection[str] = (),
    insist: bool = False,
    held: Collection[str] = (),
) -> Acceptance:
    """Gives the next baseline. Without a signature, a run in which anything fell adds only its new queries.

    `held` names the queries that are still in a gold set, whose entries stay although the run did not ask them.
    """
    results, entries = acceptable(run, only), dict(old.entries) if old else {}
    outcome = Acceptance(Baseline(queries=()), lacks_rates=_lacks_rates(run, entries))
    if not insist:
        refuse_unmatched(results, entries)
    offers = _offers(results, entries, run, signature is not None, outcome.lacks_rates)
    has_fallen = _run_fell(run) or any(each.is_worse and not each.result.quarantined for each in offers)
    is_whole = bool(signature) or not has_fallen
    outgrown = has_outgrown(run.queries)
    for offer in offers:
        name = offer.result.id
        if (refused := _list_of_refused(offer, run, outcome, signature is not None, name in only)) is not None:
            refused.append(name)
        elif entry := offer.taken(signature, is_whole, outgrown):
            entries[name] = entry
            (outcome.signed if signature and offer.needs_signature else outcome.recorded).append(name)
    if not only and not run.gold_files:
        for name in sorted(entries.keys() - {result.id for result in results} - set(held)):
            if signature or entries[name].pending:
                outcome.removed.append(entries.pop(name).id)
            else:
                outcome.unsigned_cuts.append(name)
    outcome.baseline = Baseline(queries=tuple(entries[name] for name in sorted(entries)))
    return outcome


def _lacks_rates(run: Run, entries: dict[str, Entry]) -> bool:
    lacks = bool(run.policy and run.policy.noisy) and run.repeat < 2
    if lacks and not any(entry.askings for entry in entries.values()):
        raise RecallwrightError(
            f"This run cannot become the baseline: gate.noisy needs rates. Run with --repeat {ADVISED_REPEAT}."
        )
    return lacks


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


def _run_fell(run: Run) -> bool:
    return any(each.level == "fail" and each.check not in (Check.QUERIES, Check.TESTS) for each in run.findings)


def _offers(
    results: list[QueryResult], entries: dict[str, Entry], run: Run, is_signed: bool, lacks_rates: bool
) -> list[_Offer]:
    """Leaves out the queries that would enter the baseline without rates, where the gate insists on those."""
    offers = (_offer(result, entries.get(result.id), run, is_signed) for result in results)
    return [each for each in offers if not lacks_rates or (each.previous and each.previous.askings_for(each.entry))]


def _offer(result: QueryResult, previous: Entry | None, run: Run, is_signed: bool) -> _Offer:
    entry = Entry.of(result)
    if previous is None or previous.pending:
        return _Offer(result, entry, None, is_worse=False)
    usage = (entry.usage or previous.usage) if is_signed else (previous.usage or entry.usage)
    entry = _with_unmeasured(entry, previous, result, run).model_copy(update={"usage": usage})
    is_worse = result.changed or entry.loses_against(previous)
    # Where a mean fell and no one rate did beyond doubt, a signature takes each lower rate.
    is_worse |= is_signed and bool(result.rate) and (result.delta or 0) < 0 and _run_fell(run)
    if (
        (then := previous.askings_for(entry))
        and not is_worse
        and not _has_better_rates(entry, previous, run, is_signed)
    ):
        kept = {name: getattr(previous, name) for name in ("varied", "stage_ranks", "last_ranks")}
        entry = entry.with_askings(then).model_copy(update=kept)
    return _Offer(result, entry, previous, is_worse)


def _has_better_rates(entry: Entry, previous: Entry, run: Run, is_signed: bool) -> bool:
    """Says whether to take a run's rates. Keeping each lucky one would lift the baseline above what the app does."""
    if run.repeat < 2 or is_signed or entry.had - previous.had:
        return run.repeat > 1
    then = previous.askings_for(entry)
    return count(entry.askings) >= count(then) and bool(
        RateTest(entry.askings, then, entry.k, _CLEAR_DIFFERENCE).worse()
    )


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
