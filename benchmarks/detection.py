"""Every fault of the reference app against the gate and the audit, and harmless changes for false alarms."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import httpx
from detection_sets import SETS, Suite
from harness import add_data_flag, judged

from recallwright.demo.answer import NO_ANSWER
from recallwright.demo.pipeline import FAULTS
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run

MOST_ASKINGS = 1.6
# The stage that each fault changes.
OWNERS = {
    "dot-product": "first-stage",
    "truncate-dimensions": "first-stage",
    "rechunk": "ingestion",
    "encoder-swap": "first-stage",
    "stale-edit": "ingestion",
    "orphan": "ingestion",
    "mixed-models": "ingestion",
    "duplicate-flood": "ingestion",
    "low-ef": "first-stage",
    "split-identifiers": "first-stage",
    "bad-reranker": "ranking",
    "context-truncation": "ranking",
    "tenant-leak": "isolation",
    "strict-filter": "first-stage",
    "uncited-answer": "generation",
}


@dataclass(frozen=True)
class Trial:
    """One build of the app."""

    gate: Run
    audit: Run
    measured: Run
    """The gate's run or, where the contract stopped that, another without the contract."""

    @property
    def alarms(self) -> list[str]:
        """The checks that made `run` or `audit` exit with 1."""
        failed = {finding.check for finding in self.gate.findings if finding.blocks}
        checks = sorted(failed - {"contract", "queries"})
        if "contract" in failed:
            broken = (each.field for each in self.gate.contract if each.status == "mismatch")
            checks[:0] = sorted({"probes" if field.startswith("probe") else "contract" for field in broken})
        if "queries" in failed:
            red = (query for query in self.gate.queries if query.status == "fail" and not query.leaks)
            checks += sorted({failure.check for query in red for failure in query.failures})
        return checks + [f"audit {finding.check}" for finding in self.audit.findings if finding.blocks]

    @property
    def recall_change(self) -> float:
        return 100 * self.measured.comparison.recall.delta

    @property
    def owners(self) -> Counter[str]:
        return Counter(
            each.triage.owner for each in self.measured.queries if each.triage and each.status != "known-miss"
        )


def try_build(suite: Suite, name: str, url: str) -> Trial:
    print(f"{suite.title}: {name}", file=sys.stderr, flush=True)
    run = ("run", "--via", "api", "--base-url", url)
    suite.configure()
    gate = measured = judged(suite.folder, f"{name}/run", *run)
    audit = judged(suite.folder, f"{name}/audit", "audit")
    if any(query.status == "blocked" for query in gate.queries):
        suite.configure({"contract": None})
        measured = judged(suite.folder, f"{name}/no-contract", *run)
    return Trial(gate, audit, measured)


def count_ungrounded(url: str, queries: tuple[QueryResult, ...]) -> int:
    """The check to beat, which needs no labels: every answer cites retrieved chunks only, or abstains."""
    ungrounded = 0
    for persona in {query.gold.persona for query in queries}:
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            if persona:
                client.post("/login", data={"username": persona, "password": f"{persona}-demo-password"})
            # Backwards, because the app still has the vectors of the latest questions.
            ungrounded += sum(not _is_grounded(client, each) for each in queries[::-1] if each.gold.persona == persona)
    return ungrounded


def _is_grounded(client: httpx.Client, query: QueryResult) -> bool:
    reply = client.post("/api/answer", json={"query": query.gold.query, "history": query.gold.history})
    frames = [json.loads(frame.removeprefix("data: ")) for frame in reply.raise_for_status().text.split("\n\n")[:-1]]
    cited = {name for frame in frames for name in frame.get("ids", ())}
    if not cited:
        return "".join(frame.get("text", "") for frame in frames) == NO_ANSWER
    return cited <= {hit.id for hit in query.hits}


def report_faults(suite: Suite, faults: list[str]) -> bool:
    print("| Fault | Recall@5, points | Caught by | Owner | Triage named it | Citations only |")
    print("| --- | ---: | --- | --- | --- | --- |")
    tally: Counter[str] = Counter()
    for fault in faults:
        if reason := suite.inapplicable.get(fault):
            print(f"| `{fault}` | | does not apply: {reason} | | | |")
            continue
        with suite.serve("--fault", fault) as url:
            trial = try_build(suite, fault, url)
            ungrounded = count_ungrounded(url, trial.measured.queries)
        right, triaged = trial.owners[OWNERS[fault]], trial.owners.total()
        named = right > triaged / 2
        triage = f"{'yes' if named else '**no**'}, {right} of {triaged}" if triaged else "no query to triage"
        cells = (
            f"`{fault}`",
            f"{trial.recall_change:+.1f}" + ("" if trial.measured is trial.gate else " †"),
            ", ".join(trial.alarms) or "**missed**",
            OWNERS[fault],
            triage,
            f"red, {ungrounded:,} answers" if ungrounded else "green",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
        tally.update(
            tried=1,
            caught=bool(trial.alarms),
            gate=trial.gate.verdict == "fail",
            queries=any(each.blocks and each.check != "contract" for each in trial.measured.findings),
            triaged=bool(triaged),
            named=named,
            citations=bool(ungrounded),
        )
    print(
        f"\nCaught: {tally['caught']} of {tally['tried']}; by `run` alone, {tally['gate']}; "
        f"by the queries alone, with no contract, {tally['queries']}; by the citations-only "
        f"check, {tally['citations']}. Right owner: {tally['named']} of {tally['triaged']}."
    )
    return tally["tried"] - tally["caught"] <= suite.may_miss


def report_rebuilds(suite: Suite, rebuilds: int) -> bool:
    alarms, changes, recalls, outcomes = [], [], [], set()
    for seed in range(1, rebuilds + 1):
        with suite.serve("--seed", seed) as url:
            trial = try_build(suite, f"seed-{seed}", url)
        alarms += [f"seed {seed} ({', '.join(trial.alarms)})"] if trial.alarms else []
        changes.append(trial.recall_change)
        recalls.append(trial.measured.metrics.recall)
        outcomes.add(hash(tuple(hit.id for query in trial.measured.queries for hit in query.hits)))
    print(
        f"\nFalse alarms: {len(alarms)} in {rebuilds} no-op rebuilds{': ' if alarms else ''}{'; '.join(alarms)}. "
        f"Distinct sets of hits: {len(outcomes)}. Recall@5 was {min(recalls):.3f} to {max(recalls):.3f}."
    )
    return not alarms


def report_noise(suite: Suite, runs: int, faults: list[str]) -> bool:
    """Gates the app that rewrites its queries at random: healthy many times, and then once with each fault."""
    # The probes' questions would be rewritten too, and the contract would catch some faults before the rates could.
    suite.configure({"contract": None, "gate": {"noisy": True, "baseline": "goldsets/rates.json"}})

    def gate(url: str, name: str) -> Run:
        print(f"{suite.title}: {name}", file=sys.stderr, flush=True)
        return judged(suite.folder, f"noisy/{name}", "run", "--via", "api", "--base-url", url)

    alarms, askings = 0, []
    with suite.serve("--rewrite") as url:
        suite.accept(url, "noisy/first", "--repeat", 10)
        for number in range(runs):
            run = gate(url, f"run-{number}")
            alarms += run.verdict != "pass"
            askings.append(fmean(sum(each.times for each in query.askings) for query in run.queries))
    print(f"\nFalse alarms: {alarms} in {runs} noisy runs, at {fmean(askings):.2f} askings a query.", flush=True)
    missed, tried = [], [fault for fault in faults if fault not in suite.inapplicable]
    for fault in tried:
        with suite.serve("--rewrite", "--fault", fault) as url:
            missed += [fault] if gate(url, fault).verdict == "pass" else []
    if tried:
        print(f"Under noise, the rates alone caught {len(tried) - len(missed)} of {len(tried)}. Missed: {missed}.")
    return not alarms and fmean(askings) <= MOST_ASKINGS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--only", nargs="*", choices=FAULTS, default=list(FAULTS), metavar="FAULT", help="these faults")
    parser.add_argument("--rebuilds", type=int, default=20, metavar="N", help="no-op rebuilds of each set")
    parser.add_argument("--noisy", type=int, default=100, metavar="N", help="runs with the queries rewritten")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the suites and every report")
    add_data_flag(parser)
    args = parser.parse_args()
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists. Name a new folder for --keep.")
    met = True
    with ExitStack() as stack:
        work = (args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        for name in dict.fromkeys(args.sets):
            (work / name).mkdir(parents=True)
            suite = SETS[name](work / name, args.data)
            print(f"\n### {suite.title}\n")
            met &= not args.only or report_faults(suite, args.only)
            met &= args.rebuilds < 1 or report_rebuilds(suite, args.rebuilds)
            met &= args.noisy < 1 or report_noise(suite, args.noisy, args.only)
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
