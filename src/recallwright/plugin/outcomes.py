"""Gives each test the outcome of its case. The engine asks in its own order, and ahead of the tests."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import ceil

from recallwright.app.personas import NewContext
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.engine.loop import Engine
from recallwright.engine.results import ResultBatch
from recallwright.engine.series import Outcome
from recallwright.engine.suite import Case, name_of
from recallwright.gate.result import QueryResult
from recallwright.plugin.shared_folder import SharedFolder

_MOST_IN_A_BLOCK = 256


class Outcomes:
    def __init__(self, engine: Engine, planned: Sequence[Case], stops_at_failures: bool) -> None:
        """`planned` lists the cases whose tests are going to run."""
        self.engine = engine
        self._planned = {name_of(case): case for case in planned}
        self._not_taken = set(self._planned)
        self._stops_at_failures = stops_at_failures
        self._latest: dict[str, Outcome] = {}
        self._asking: Iterator[Outcome] = iter(())
        self._unsent = ResultBatch()

    def take(self, case: Case, new_context: NewContext | None = None) -> Outcome:
        """Gives the case's outcome, which from now on counts towards the verdict."""
        name = name_of(case)
        self._not_taken.discard(name)
        if new_context is None and name in self._planned:
            self._ask_planned(name)
        elif name not in self._latest:
            self._note(self.engine.outcomes([case], new_context))
        self._unsent.counted.append(name)
        return self._latest[name]

    def result_of(self, query: GoldQuery, retrieval: Retrieval) -> QueryResult:
        """Gives the query's result if that holds this very retrieval. Any other is judged and counted now."""
        outcome = self._latest.get(query.id)
        if not (outcome and outcome.result and outcome.result.retrieval is retrieval):
            outcome, others = self.engine.outcomes_from(query, retrieval)
            self._note(others)
            self._unsent.outcomes.append(outcome)
            self._unsent.counted.append(query.id)
            self._not_taken.discard(query.id)
        assert outcome.result
        return outcome.result

    def has_replayed(self, retrieval: Retrieval) -> bool:
        return any(outcome.replayed is retrieval for outcome in self._latest.values() if outcome.replay)

    def take_batch(self) -> ResultBatch | None:
        """Hands over what the controller has yet to hear of."""
        batch, unsent, self._unsent = self.engine.take_batch(), self._unsent, ResultBatch()
        batch.outcomes.extend({each.series: each for each in unsent.outcomes}.values())
        batch.counted.extend(unsent.counted)
        return batch if any(items for _, items in batch) else None

    def _note(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._latest[outcome.name] = outcome
            self._unsent.outcomes.append(outcome)

    def _ask_planned(self, name: str) -> None:
        while name not in self._latest:
            if outcome := next(self._asking, None):
                self._note([outcome])
            else:
                # An iterator also ends early, where a test is interrupted inside it, as by a timeout.
                names = (each for each in self._planned if each == name or each in self._not_taken)
                self._asking = self.engine.outcomes([self._planned[each] for each in names if each not in self._latest])
        # pytest cannot take a failure back, so no test fails for hits that may still be replaced. The last test waits
        # too, while the browser is still open.
        if self._latest[name].is_red or not self._not_taken:
            if not (self._stops_at_failures and self._not_taken):
                self._note(self._asking)
            self._note(self.engine.outcomes(()))


class SharedOutcomes(Outcomes):
    """Under xdist, the cases are divided into blocks. Whichever worker is free asks a whole block for all of them."""

    def __init__(self, engine: Engine, planned: Sequence[Case], folder: SharedFolder, workers: int) -> None:
        super().__init__(engine, planned, stops_at_failures=False)
        self._folder = folder
        size = max(1, min(_MOST_IN_A_BLOCK, ceil(len(self._planned) / workers)))
        self._block_of = {name: f"block {at // size}" for at, name in enumerate(self._planned)}
        self._blocks: dict[str, list[Case]] = {}
        for name, block in self._block_of.items():
            self._blocks.setdefault(block, []).append(self._planned[name])

    def _ask_planned(self, name: str) -> None:
        if name in self._latest:
            return
        needed = self._block_of[name]
        for block in (needed, *self._blocks):
            if not self._folder.is_done(needed):
                self._folder.do_if_free(block, partial(self._ask_block, block))
        for outcome in map(Outcome.model_validate_json, self._folder(needed, partial(self._ask_block, needed))):
            self._latest.setdefault(outcome.name, outcome)

    def _ask_block(self, block: str) -> list[str]:
        cases = self._blocks[block]
        self._note(self.engine.outcomes(cases))
        return [self._latest[name_of(case)].model_dump_json(exclude_defaults=True) for case in cases]
