"""Gives one query its status, against its gold labels and its baseline entry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval, ranks_of
from recallwright.core.labels import Label, canonical, describe, key_of, rank_of
from recallwright.core.metrics import Ranks, recall, within
from recallwright.core.models import EPSILON, Signature
from recallwright.gate import rates
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.checks import context_recall, failures_of, rank_in, rank_labels, shortfall
from recallwright.gate.figures import CONTEXT, RECALL, mean_of, stage, stage_figures
from recallwright.gate.policy import Policy
from recallwright.gate.rates import RateTest, Trouble
from recallwright.gate.repeats import joined, severity, worst_of
from recallwright.gate.result import Asking, Before, Failure, QueryResult, Status
from recallwright.gate.run import Scope


@dataclass(frozen=True)
class Judge:
    policy: Policy = field(default_factory=Policy)
    baseline: Baseline | None = None
    scope: Scope = "full"
    override: Signature | None = None
    today: date = field(default_factory=date.today)

    def __call__(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        """Judges one asking."""
        try:
            measured = self._measure(query, retrieval)
        except RecallwrightError as error:
            return failed_to_ask(query, str(error)).model_copy(update={"retrieval": Retrieval(hits=retrieval.hits)})
        return self._with_status(self._compared(measured))

    def again(self, query: GoldQuery, stored: QueryResult) -> QueryResult:
        """Judges a stored result. Its measurements stand where its hits would not give them again."""
        if (stored.masked or stored.unstable) and stored.gold.digest() == query.digest():
            return self._with_status(self._compared(_as_stored(query, stored)))
        if stored.masked:
            return failed_to_ask(query, "a secret was masked in its hits, so other labels cannot be scored. Run again.")
        return self(query, stored.retrieval)

    def is_protected(self, query: GoldQuery) -> bool:
        return any(map(self.policy.protects, query.tags))

    def first_askings(self, query: GoldQuery) -> int:
        return rates.first_askings(self._rates(query), query.k)

    def is_in_doubt(self, results: Sequence[QueryResult]) -> bool:
        """Says whether the query has to be asked again before `conclude` can tell."""
        if not self._rates(results[0].gold) or any(each.leaks or not each.measured for each in results):
            return False
        return bool(self._test(results[0].gold, list(map(rates.asking_of, results))).in_doubt())

    def conclude(self, results: Sequence[QueryResult], askings: Sequence[Asking] = ()) -> QueryResult:
        """Makes one result of a query's askings. A stored run has the hits of one, and the `askings` of all."""
        if not self.policy.noisy or any(each.leaks or not each.measured for each in results):
            return worst_of(results)
        query = results[0].gold
        test = self._test(query, rates.grouped(askings or map(rates.asking_of, results)))
        shown = self._by_rates(test, results) if test.then else joined(min(results, key=severity), results)
        return _with_means(shown, test) if shown.measured else shown

    def _entry(self, query: GoldQuery) -> Entry | None:
        return self.baseline.entries.get(query.id) if self.baseline else None

    def _measure(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        ranks = rank_labels(query, retrieval)
        should = tuple(rank_in(label, retrieval) for label in query.should_retrieve)
        pairs = zip(query.must_retrieve, ranks, strict=True)
        return QueryResult(
            retrieval=retrieval,
            id=query.id,
            status="pass",
            gold=query,
            recall=recall(ranks, query.k) if ranks else None,
            missing=tuple(label for label, rank in pairs if not within(rank, query.k)),
            ranks=ranks,
            should_ranks=should,
            should_recall=recall(should, query.k) if should else None,
            retrievers=self._retrievers(query, retrieval),
            context_recall=context_recall(query, retrieval),
            failures=tuple(failures_of(query, retrieval, ranks, self.policy)),
        )

    def _retrievers(self, query: GoldQuery, retrieval: Retrieval) -> dict[str, float]:
        recalls = {}
        for name in self.policy.retrievers if query.must_retrieve else ():
            if name in retrieval.stages:
                ranks = [rank_of(label, retrieval.stages[name], retrieval.unit) for label in query.must_retrieve]
                recalls[name] = recall(ranks, query.k)
            elif stage(name) not in self.policy.excused:
                raise RecallwrightError(
                    f"gate.retrievers.{name} is gated, but that stage was not captured. Check capture.stages.{name}."
                )
        return recalls

    def _compared(self, result: QueryResult) -> QueryResult:
        """Adds how the query stands against its baseline entry."""
        query, entry = result.gold, self._entry(result.gold)
        if entry is None:
            return result
        before = entry.rescore(query, result.hits)
        if isinstance(before, str):
            return result.model_copy(update={"notes": (f"not compared with the baseline: {before}",)})
        slipped = self._slipped(result, before, entry)
        # Only the query's own checks forgive a slip. The means go by the real ranks.
        ranks = [query.k if at in slipped else rank for at, rank in enumerate(result.ranks)]
        reaches_floor = bool(slipped) and recall(ranks, query.k) >= query.floor - EPSILON
        failures = [each for each in result.failures if not (reaches_floor and each.check == "floor")]
        # A subset has too few queries for its means to be judged, and noise could hide a lost query in a mean.
        falls = [*_recall_fall(result, before, ranks)] if self.scope == "subset" or self.policy.noisy else []
        falls += _stage_falls(result, before, len(slipped)) if self.scope == "subset" else ()
        if not any(each.check in ("floor", "context") for each in failures):
            failures += falls[:1]
        update = {"before": before, "failures": tuple(failures), "slipped": tuple(slipped.values())}
        return result.model_copy(update=update | _movement(result, before))

    def _slipped(self, result: QueryResult, before: Before, entry: Entry) -> dict[int, Label]:
        k, slack = result.gold.k, self.policy.rank_slack
        # A slip that was signed for may stay where it is. The limit is measured from k, so slips cannot add up.
        last = k + slack if entry.accepted and not entry.failing else k
        return {
            at: result.gold.must_retrieve[at]
            for at, (then, now) in enumerate(zip(before.ranks, result.ranks, strict=True))
            if result.retrieval.ordered and then and now and k - slack <= then <= last and k < now <= k + slack
        }

    def _with_status(self, result: QueryResult, may_be_signed: bool = True) -> QueryResult:
        query, entry, failures = result.gold, self._entry(result.gold), result.failures
        missing, notes = set(map(key_of, result.missing)), list(result.notes)
        quarantined, accepted = query.quarantined_on(self.today), None
        if failures and not result.leaks:
            # Under rates, one asking may miss more than the entry's best. Only the test can say that it got worse.
            labels = set() if self._rates(query) else missing
            is_signed = may_be_signed and entry and entry.covers(query, {each.key for each in failures}, labels)
            excuses = [each for each in (query.quarantine, entry.accepted if entry and is_signed else None) if each]
            accepted = next((each for each in excuses if each.holds_on(self.today)), None)
            notes += [f"no longer accepted; it was by {each}" for each in excuses if not accepted]
        if entry and entry.is_overdue(self.today) and not entry.failing and entry.missing <= missing:
            notes.append(f"the loss is overdue; it was accepted by {entry.accepted}")
        unheld = bool(result.ranks) and query.floor == 0 and result.before is None and not quarantined
        status: Status = (
            "fail" if failures and not accepted else "error" if unheld else "known-miss" if accepted else "pass"
        )
        can_be_waived = self.override is not None and not result.leaks and not self.is_protected(query)
        return result.model_copy(
            update={
                "status": status,
                "unheld": unheld,
                "notes": tuple(dict.fromkeys(notes)),
                "accepted": Signature(**dict(accepted)) if accepted else None,
                "quarantined": quarantined,
                "fixed": bool(entry and entry.failing and not failures),
                "waived": status == "fail" and can_be_waived,
            }
        )

    def _rates(self, query: GoldQuery) -> tuple[Asking, ...]:
        entry = self._entry(query) if self.policy.noisy else None
        return entry.askings_for(query) if entry else ()

    @cached_property
    def _unsteady(self) -> int:
        return sum(rates.is_unsteady(each.askings, each.k) for each in (self.baseline.queries if self.baseline else ()))

    def _test(self, query: GoldQuery, askings: Sequence[Asking]) -> RateTest:
        then = self._rates(query)
        return RateTest(then, askings, query.k, rates.threshold_for(self._unsteady, rates.count(then)))

    def _by_rates(self, test: RateTest, results: Sequence[QueryResult]) -> QueryResult:
        """Fails the query only for a trouble that has become more frequent, and that fails an asking."""
        query, worse = results[0].gold, test.worse()
        failing = {trouble for each in test.now if each.failing for trouble in test.troubles(each)}
        if blocking := [trouble for trouble in worse if trouble in failing]:
            showing = [each for each in results if blocking[0] in test.troubles(rates.asking_of(each))]
            shown = max(showing or results, key=severity)
            now, then = test.rates(blocking[0])
            message = f"{_when_well(blocking[0], query)}: {now}, and {then} in the baseline"
            own = (each for each in shown.failures if each.check != "baseline")
            failures = (*own, Failure(check="baseline", message=message))
        elif failing.intersection(test.in_doubt()):
            return failed_to_ask(
                query, "it missed, and gate.noisy cannot ask again to tell a loss from noise. Run against the app."
            )
        else:
            shown = min(results, key=severity)
            always = set.intersection(*(set(each.failing) for each in (*test.then, *test.now)))
            failures = tuple(each for each in shown.failures if each.key in always)
        shown = shown.model_copy(update={"failures": failures, "changed": bool(worse)})
        return joined(self._with_status(shown, may_be_signed=not blocking), results)


def failed_to_ask(query: GoldQuery, error: str) -> QueryResult:
    return QueryResult(id=query.id, status="error", gold=query, error=error)


def blocked(query: GoldQuery) -> QueryResult:
    return QueryResult(id=query.id, status="blocked", gold=query)


def _as_stored(query: GoldQuery, stored: QueryResult) -> QueryResult:
    kept = {"ranks", "missing", "should_ranks", "should_recall", "retrievers", "context_recall", "masked"}
    return QueryResult(
        **{name: getattr(stored, name) for name in ("retrieval", *kept)},
        id=query.id,
        status="pass",
        gold=query.model_copy(
            update={"must_retrieve": stored.gold.must_retrieve, "should_retrieve": stored.gold.should_retrieve}
        ),
        recall=recall(stored.ranks, query.k) if stored.ranks else None,
        failures=tuple(each for each in stored.failures if each.check != "baseline"),
    )


def _recall_fall(result: QueryResult, before: Before, ranks: Ranks) -> Iterator[Failure]:
    if before.recall and recall(ranks, result.gold.k) < before.recall - EPSILON:
        yield Failure(check="baseline", message=shortfall(result.gold, result.ranks, f"baseline {before.recall:.2f}"))


def _stage_falls(result: QueryResult, before: Before, slips: int) -> Iterator[Failure]:
    now = stage_figures(result)
    for name, then in stage_figures(before).items():
        if now.get(name, then) < then - slips / len(result.ranks) - EPSILON:
            yield Failure(check="baseline", message=f"recall in {name} = {now[name]:.2f} < baseline {then:.2f}")


def _when_well(trouble: Trouble, query: GoldQuery) -> str:
    if isinstance(trouble.subject, int):
        return f"askings that found {describe(query.must_retrieve[trouble.subject])}"
    verb = {"check": "passed", "stage": "kept their recall in", "empty": "got hits"}[trouble.kind]
    return f"askings that {verb} {trouble.subject}".rstrip()


def _with_means(result: QueryResult, test: RateTest) -> QueryResult:
    """Puts the means over all askings in the place of the shown asking's figures, on both sides."""

    def means(outcome: QueryResult | Before, askings: Sequence[Asking]) -> dict[str, Any]:
        figures = {name: mean_of(name, outcome, askings, test.k) for name in (RECALL, *stage_figures(outcome))}
        return {
            "askings": tuple(askings),
            "rate": rates.rate_of(askings, test.k),
            "recall": figures[RECALL],
            "retrievers": {name: figures[stage(name)] or 0.0 for name in outcome.retrievers},
            "context_recall": figures.get(CONTEXT),
        }

    before = result.before
    if before and test.then:
        before = before.model_copy(update=means(before, test.then))
    return result.model_copy(update={**means(result, test.now), "before": before})


def _movement(result: QueryResult, before: Before) -> dict[str, Any]:
    # By document, because chunk ids change with every rebuild.
    k, old_ranks = result.gold.k, ranks_of(before.hits, result.retrieval.unit)
    old = {canonical(hit.source) for hit, rank in zip(before.hits, old_ranks, strict=True) if rank <= k}
    new = dict.fromkeys(canonical(hit.source) for hit in result.retrieval.top(k))
    lost = any(within(then, k) and not within(now, k) for then, now in zip(before.ranks, result.ranks, strict=True))
    return {
        "overlap": len(old & new.keys()) / len(old) if old else None,
        "displaced_by": tuple(name for name in new if name not in old) if lost else (),
    }
