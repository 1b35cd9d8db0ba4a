"""False alarms and cost of `gate.noisy`, from a seeded simulation that the gate's own code judges.

A tenth of the queries are unsteady: each finds its label with a chance of its own, drawn evenly from 0 to 1. The others
always do, and so add nothing to a difference or to its noise. They are left out, and the tolerances are multiplied by
ten to match, which gives the same verdicts in a tenth of the time.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace

from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.models import Signature
from recallwright.gate.judge import Judge
from recallwright.gate.policy import MRR_TOLERANCE, Policy
from recallwright.gate.rates import ADVISED_REPEAT, count
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.verdict import Observations, judge_run
from recallwright.runs.accept import accept

REPLIES = {True: Retrieval(hits=(Hit("label"),)), False: Retrieval(hits=(Hit("other"),))}
SIGNATURE = Signature(by="the simulation", reason="these never find their label")
RUNS_PER_BASELINE = 50
MOST_FALSE_ALARMS = 0.002
STEADY = "steady"


class Asking:
    """Asks as a run does. Queries with the same rates and the same replies get the same result, so it is kept."""

    def __init__(self, judge: Judge, draw: random.Random) -> None:
        self.judge, self._draw = judge, draw
        self._known: dict[object, QueryResult | None] = {}
        self._kinds = {entry.id: repr(entry.askings) for entry in (judge.baseline.queries if judge.baseline else ())}

    def result(self, query: GoldQuery, chance: float, repeat: int) -> QueryResult:
        found = [self._draw.random() < chance for _ in range(max(repeat, self.judge.first_askings(query)))]
        while (result := self._concluded(query, found)) is None:
            found.append(self._draw.random() < chance)
        return result.model_copy(update={"id": query.id, "gold": query})

    def run(self, chances: list[tuple[GoldQuery, float]], repeat: int = 1) -> Run:
        results = [self.result(query, chance, repeat) for query, chance in chances]
        return judge_run(RunInfo(repeat=repeat), Observations([each.id for each in results], results), self.judge)

    def _concluded(self, query: GoldQuery, found: list[bool]) -> QueryResult | None:
        key = self._kinds.get(query.id), len(found), sum(found)
        if key not in self._known:
            judged = {each: self.judge(query, REPLIES[each]) for each in set(found)}
            results = [judged[each] for each in found]
            self._known[key] = None if self.judge.is_in_doubt(results) else self.judge.conclude(results)
        return self._known[key]


def simulate(size: int, floor: float, runs: int, seed: int) -> Counter[str]:
    draw, tally = random.Random(seed), Counter[str]()
    names = [STEADY, *(f"q{number}" for number in range(size // 10))]
    steady, *unsteady = (GoldQuery(id=name, query=name, must_retrieve=("label",), floor=floor) for name in names)
    scale, default = size / len(names), Policy()
    judge = Judge(Policy(noisy=True, tolerance=default.tolerance * scale, mrr_tolerance=MRR_TOLERANCE * scale))
    for _ in range(runs // RUNS_PER_BASELINE):
        chances = [(steady, 1.0), *((query, draw.random()) for query in unsteady)]
        baseline = accept(Asking(judge, draw).run(chances, ADVISED_REPEAT), None, SIGNATURE).baseline
        asking = Asking(replace(judge, baseline=baseline), draw)
        for _ in range(RUNS_PER_BASELINE):
            run = asking.run(chances)
            askings = sum(count(each.askings) for each in run.queries) + size - len(names)
            tally.update(runs=1, alarms=run.verdict != "pass", askings=askings)
        tally.update(losses=1, caught=asking.run([(steady, 0.0), *chances[1:]]).verdict == "fail")
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[50, 400], metavar="N")
    parser.add_argument("--floors", nargs="+", type=float, default=[1.0], metavar="FLOOR")
    parser.add_argument("--runs", type=int, default=1000, metavar="N", help=f"a multiple of {RUNS_PER_BASELINE}")
    parser.add_argument("--seed", type=int, default=0)
    args, met = parser.parse_args(), True
    print("| Queries | Floor | False alarms | Askings a query | One steady query lost is red |")
    print("| ---: | ---: | --- | ---: | --- |")
    for size in args.sizes:
        for floor in args.floors:
            tally = simulate(size, floor, args.runs, args.seed)
            alarms, cost = f"{tally['alarms']} in {tally['runs']:,}", tally["askings"] / tally["runs"] / size
            print(
                f"| {size:,} | {floor:g} | {alarms} | {cost:.2f} | {tally['caught']} of {tally['losses']} |", flush=True
            )
            met &= tally["alarms"] <= MOST_FALSE_ALARMS * tally["runs"]
            met &= tally["caught"] == tally["losses"]
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
