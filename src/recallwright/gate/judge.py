"""Gives one query its status, against its gold labels and its baseline entry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.labels import canonical, describe, key_of, rank_of
from recallwright.core.metrics import recall, within
from recallwright.core.models import EPSILON, Signature
from recallwright.gate import rates
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.checks import failures_of, lists_of, rank_in, rank_labels, stage_ranks_of
from recallwright.gate.figures import CONTEXT, RECALL, mean_of, stage, stage_figures
from recallwright.gate.policy import Policy
from recallwright.gate.rates import RateTest, Trouble
from recallwright.gate.repeats import joined, severity, worst_of
from recallwright.gate.result import Asking, Before, Failure, QueryResult, Status
from recallwright.gate.rule import Loss, losses
from recallwright.gate.unjudged import documents_before
from recallwright.gate.waivers import Waiver


@dataclass(frozen=True)
class Judge:
    policy: Policy = field(default_factory=Policy)
    baseline: Baseline | None = None
    override: Signature | None = None
    today: date = field(default_factory=date.today)

    def __call__(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        """Judges one asking."""
        before = self._before(query, retrieval)
        try:
            measured = self._measure(query, retrieval, before)
        except RecallwrightError as error:
            return failed_to_ask(query, str(error)).model_copy(update={"retrieval": Retrieval(hits=retrieval.hits)})
        return self._with_status(self._compared(measured, before))

    def again(self, query: GoldQuery, stored: QueryResult) -> QueryResult:
        """Judges a stored result. Its measurements stand where its hits would not give them again."""
        if (stored.masked or stored.unstable) and stored.gold.digest() == query.digest():
            result = _as_stored(query, stored)
            return self._with_status(self._compared(result, self._before(result.gold, result.retrieval)))
        if stored.masked:
            return failed_to_ask(query, "a secret was masked in its hits, so other labels cannot be scored. Run again.")
        return self(query, stored.retrieval)

    def is_protected(self, query: GoldQuery) -> bool:
        return any(map(self.policy.protects, query.tags))

    def first_askings(self, query: GoldQuery) -> int:
        return rates.first_askings(self._rates(query), query.k)

    def was_varied(self, query: GoldQuery) -> bool:
        """Says whether the baseline's rates come from askings that differed in their spacing, as today's then must."""
        return bool((entry := self._entry(query)) and entry.varied)

    def is_in_doubt(self, results: Sequence[QueryResult]) -> bool:
        """Says whether the query has to be asked again before `conclude` can tell."""
        if not self._rates(results[0].gold) or any(each.leaks or not each.measured for each in results):
            return False
        test = self._test(results[0].gold, list(map(rates.asking_of, results)))
        return bool(test.in_doubt()) or test.may_recur()

    def conclude(self, results: Sequence[QueryResult], askings: Sequence[Asking] = ()) -> QueryResult:
        """Makes one result of a query's askings. A stored run has the hits of one, and the `askings` of all."""
        query = results[0].gold
        if any(each.leaks or not each.measured for each in results):
            return worst_of(results)
        awaits_rates = self.policy.noisy and (len(results) > 1 or not self._may_wait(query))
        if not self._rates(query) and not awaits_rates:
            repeats = askings or (rates.grouped(map(rates.asking_of, results)) if len(results) > 1 else ())
            return worst_of(results).model_copy(update={"askings": repeats})
        test = self._test(query, rates.grouped(askings or map(rates.asking_of, results)))
        shown = self._by_rates(test, results) if test.then else joined(min(results, key=severity), results)
        return _with_means(shown, test) if shown.measured else shown

    def _entry(self, query: GoldQuery) -> Entry | None:
        return self.baseline.entries.get(query.id) if self.baseline else None

    def _before(self, query: GoldQuery, retrieval: Retrieval) -> Before | str | None:
        entry = self._entry(query)
        return entry.rescore(query, retrieval.hits) if entry else None

    def _measure(self, query: GoldQuery, retrieval: Retrieval, before: Before | str | None) -> QueryResult:
        ranks, k, (*earlier, last) = rank_labels(query, retrieval), query.k, lists_of(retrieval)
        last_ranks = tuple(rank_of(label, last, retrieval.unit) for label in query.must_retrieve) if earlier else ()
        if last_ranks and isinstance(before, Before) and before.last_ranks:
            # The app may have searched again because it threw the earlier hits away.
            moves = zip(ranks, before.last_ranks, last_ranks, strict=True)
            ranks = tuple(now if within(then, k) and not within(now, k) else best for best, then, now in moves)
        should = tuple(rank_in(label, retrieval) for label in query.should_retrieve)
        stage_ranks = stage_ranks_of(query, retrieval, ranks, self.policy)
        recalls = {name: recall(each, k) for name, each in stage_ranks.items()}
        return QueryResult(
            id=query.id,
            status="pass",
            gold=query,
            retrieval=retrieval,
            recall=recall(ranks, k) if ranks else None,
            missing=tuple(label for label, rank in zip(query.must_retrieve, ranks, strict=True) if not within(rank, k)),
            ranks=ranks,
            stage_ranks=stage_ranks,
            last_ranks=last_ranks,
            should_ranks=should,
            should_recall=recall(should, k) if should else None,
            retrievers={name: recalls[stage(name)] for name in self.policy.retrievers if stage(name) in recalls},
            context_recall=recalls.get(CONTEXT),
            failures=tuple(failures_of(query, retrieval, ranks, self.policy)),
        )

    def _compared(self, result: QueryResult, before: Before | str | None) -> QueryResult:
        """Applies the rule for red: a firm loss fails the query, and a slip does not count against its floor."""
        if not isinstance(before, Before):
            return result.model_copy(update={"notes": (f"not compared with the baseline: {before}",)} if before else {})
        query, lost = result.gold, losses(before, result, result.gold.k)
        slipped = self._slipped(result, before)
        ranks = [query.k if at in slipped else rank for at, rank in enumerate(result.ranks)]
        reaches_floor = bool(slipped) and recall(ranks, query.k) >= query.floor - EPSILON
        failures = [each for each in result.failures if not (reaches_floor and each.check == "floor")]
        # A label that has left the hits has left the stages too, and a missed floor names it already.
        named = {each.label for each in lost if each.figure == RECALL and any(f.check == "floor" for f in failures)}
        firm = {each.label: each for each in reversed(lost) if each.is_firm and each.label not in named}
        if firm:
            message = "; ".join(_firm_loss(query, loss, before) for _, loss in sorted(firm.items()))
            failures.append(Failure(check="baseline", message=message))
        labels = tuple(query.must_retrieve[at] for at in slipped)
        update = {"before": before, "failures": tuple(failures), "slipped": labels}
        return result.model_copy(update=update | _movement(result, before))

    def _slipped(self, result: QueryResult, before: Before) -> list[int]:
        """Lists the labels that slipped. One whose slip was signed for may stay where it is, but go no further."""
        k, slack, entry = result.gold.k, self.policy.rank_slack, self._entry(result.gold)
        last = k + slack if entry and entry.accepted and not entry.failing and result.gold.floor else k
        return [
            at
            for at, (then, now) in enumerate(zip(before.ranks, result.ranks, strict=True))
            if result.retrieval.ordered and then and then <= last and not within(now, k)
            if Loss(RECALL, at, then, now, k).is_slip(slack)
        ]

    def _with_status(self, result: QueryResult, may_be_signed: bool = True) -> QueryResult:
        query, entry, failing = result.gold, self._entry(result.gold), [each.key for each in result.failures]
        missing = set(map(key_of, result.missing)) - set(map(key_of, result.slipped))
        signed = [
            each.signature for each in self._waivers(query, may_be_signed) if failing and each.covers(failing, missing)
        ]
        accepted = next((each for each in signed if each.holds_on(self.today)), None)
        notes = [] if accepted else [f"no longer accepted; it was by {each}" for each in signed]
        notes += self._overdue(entry, missing) if entry else ()
        unheld = bool(result.ranks) and query.floor == 0 and result.before is None and not self._may_wait(query)
        status = _status(is_failed=bool(failing) and not accepted, is_unheld=unheld, is_known=bool(accepted))
        return result.model_copy(
            update={
                "status": status,
                "unheld": unheld,
                "notes": tuple(dict.fromkeys((*result.notes, *notes))),
                "accepted": accepted and Signature(**dict(accepted)),
                "quarantined": query.quarantined_on(self.today),
                "fixed": bool(entry and entry.failing and not failing),
                "waived": status == "fail" and self._overrides(query, failing, missing),
            }
        )

    def _may_wait(self, query: GoldQuery) -> bool:
        """Says whether nothing need hold the query yet: it is quarantined, or `gold sync` has just added it."""
        entry = self._entry(query)
        return query.quarantined_on(self.today) or bool(entry and entry.pending)

    def _overdue(self, entry: Entry, missing: set[str]) -> Iterator[str]:
        if entry.is_overdue(self.today) and not entry.failing and entry.missing <= missing:
            yield f"the loss is overdue; it was accepted by {entry.accepted}"

    def _waivers(self, query: GoldQuery, may_be_signed: bool) -> Iterator[Waiver]:
        if query.quarantine:
            yield Waiver(query.quarantine)
        if may_be_signed and (entry := self._entry(query)) and entry.waiver and entry.asks_the_same(query):
            yield entry.waiver

    def _overrides(self, query: GoldQuery, failing: list[str], missing: set[str]) -> bool:
        return bool(self.override and not self.is_protected(query) and Waiver(self.override).covers(failing, missing))

    def _rates(self, query: GoldQuery) -> tuple[Asking, ...]:
        entry = self._entry(query)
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
                query, "it missed, and could not be asked again to tell a loss from noise. Run against the app."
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
    ranks = "ranks", "stage_ranks", "last_ranks", "should_ranks"
    kept = "retrieval", *ranks, "missing", "should_recall", "retrievers", "context_recall", "masked"
    return QueryResult(
        **{name: getattr(stored, name) for name in kept},
        id=query.id,
        status="pass",
        gold=query.model_copy(
            update={"must_retrieve": stored.gold.must_retrieve, "should_retrieve": stored.gold.should_retrieve}
        ),
        recall=recall(stored.ranks, query.k) if stored.ranks else None,
        failures=tuple(each for each in stored.failures if each.check != "baseline"),
    )


def _status(is_failed: bool, is_unheld: bool, is_known: bool) -> Status:
    return "fail" if is_failed else "error" if is_unheld else "known-miss" if is_known else "pass"


def _firm_loss(query: GoldQuery, loss: Loss, before: Before) -> str:
    was = f"{describe(query.must_retrieve[loss.label])} was at rank {loss.then}"
    if loss.figure == CONTEXT:
        return f"{was} and in the context in the baseline, and no longer reaches the context"
    of = f"and in the top {loss.k} of" if before.stage_ranks_assumed else "of"
    place = "" if loss.figure == RECALL else f" {of} {loss.figure}"
    return f"{was}{place} in the baseline, and is now {f'at rank {loss.now}' if loss.now else 'missing'}"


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
    k, old = result.gold.k, documents_before(result, before)
    new = dict.fromkeys(canonical(hit.source) for hit in result.retrieval.top(k))
    lost = any(within(then, k) and not within(now, k) for then, now in zip(before.ranks, result.ranks, strict=True))
    return {
        "overlap": len(old & new.keys()) / len(old) if old else None,
        "displaced_by": tuple(name for name in new if name not in old) if lost else (),
    }
