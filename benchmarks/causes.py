"""Counts how often a red run names the cause of a known fault, and how often it names a wrong one."""

import argparse
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from agreement.corpora import CORPORA
from agreement.judging import first_baseline, judged
from agreement.retrievers import Retriever, changes, healthy
from causes_app import SITES, XQUAD_STEP, Site, with_new_ids
from causes_faults import GROUPS
from harness import add_data_flag

from recallwright.core.hits import Retrieval
from recallwright.core.models import Signature
from recallwright.gate.baseline import Baseline, Entry
from recallwright.gate.findings import Check
from recallwright.gate.judge import Judge
from recallwright.gate.policy import Policy
from recallwright.gate.run import Run, RunInfo
from recallwright.gate.verdict import Observations
from recallwright.runs.assembly import assemble
from recallwright.triage.explain import diagnose

OUTCOMES = ("named", "among three", "among more", "none given", "left out", "wrong")
GOAL = 0.9
_OF_THE_VECTORS = {"another embedder", "the vector search", "mixed embeddings"}
# The right cause, by a word in the name of the change.
_AGREEMENT = {
    "vectors": "another embedder",
    "dimensions": "another embedder",
    "weight": "hybrid search",
    "only": "hybrid search",
    "chunk": "re-chunking",
    "top": "a smaller top-k",
}
_KNOWN = Signature(by="benchmark", reason="The healthy app misses it")
_RETRIEVERS = Policy.model_validate({"retrievers": {"dense": {}, "lexical": {}}})


def causes_in(run: Run) -> list[str]:
    """Reads the causes from the headline. Where there is none, a report shows the commonest owner."""
    for finding in run.findings:
        if finding.check == Check.PATTERN:
            return re.split(", | or ", finding.message.rpartition("It fits ")[2].partition(":")[0])
    failed = [each for each in run.queries if each.status == "fail" and each.triage]
    owners = Counter(each.triage.owner for each in [each for each in failed if each.leaks] or failed)
    # The other owners name a stage, and claim no cause.
    return [owner for owner, _ in owners.most_common(1) if owner in ("isolation", "generation", "ranking")]


def outcome_of(given: list[str], right: tuple[str, ...]) -> str:
    if not given:
        return "none given"
    if _OF_THE_VECTORS.intersection(right):
        right = (*right, "the dense retriever")
    if set(given).isdisjoint(right):
        return "wrong" if len(given) == 1 else "left out"
    return "named" if len(given) == 1 else "among three" if len(given) <= 3 else "among more"


def without_stages(retrieval: Retrieval) -> Retrieval:
    return retrieval.model_copy(update={"stages": {}})


def without_scores(retrieval: Retrieval) -> Retrieval:
    hits = tuple(replace(hit, score=None) for hit in retrieval.hits)
    return retrieval.model_copy(update={"stages": {}, "hits": hits})


# What the baseline and the run get to see of each retrieval.
VIEWS = {
    "hits alone": (without_stages, without_stages),
    "with stages": (lambda each: each, lambda each: each),
    "months on": (without_stages, with_new_ids),
    "no scores": (without_scores, without_scores),
}


def try_faults(name: str, site: Site, groups: list[str], tally: Counter) -> None:
    @cache
    def judge_of(healthy, view: str) -> Judge:
        judge = Judge(_RETRIEVERS if view == "with stages" else Policy())
        results = map(judge, site.queries, map(VIEWS[view][0], asked(healthy)))
        entries = (Entry.of(each).model_copy(update={"accepted": _KNOWN}) for each in results)
        return replace(judge, baseline=Baseline(queries=tuple(entries)))

    asked, aged = cache(site.ask), site.months_on()
    for group in groups:
        for title, fault in GROUPS[group].items():
            broken, cells = site.ask(fault.build), []
            for view, (_, seen) in VIEWS.items():
                judge = judge_of(fault.healthy, view)
                results = [
                    *map(judge, site.queries, map(seen, aged.ask(fault.build) if view == "months on" else broken))
                ]
                run = assemble(RunInfo(), Observations([each.id for each in results], results), judge)
                cells.append(_count(run, fault.causes, tally, group, view))
            print(f"| {name} | `{title}` | {' | '.join(cells)} |", flush=True)


def try_agreement(data: Path, tally: Counter) -> None:
    """Tries the agreement benchmark's changes. Its retriever gives no scores."""
    for name, load in CORPORA.items():
        corpus = load(data)
        queries = [each.model_copy(update={"floor": 0}) for each in corpus.questions]
        queries, retriever = queries[:: XQUAD_STEP if name == "xquad" else 1], Retriever(corpus)
        baseline = first_baseline(queries, retriever, healthy(corpus))
        for title, settings in changes(corpus).items():
            right = next(cause for word, cause in _AGREEMENT.items() if word in title)
            run = diagnose(judged(queries, retriever, settings, baseline))
            print(f"| {name} | {title} | | | | {_count(run, (right,), tally, 'agreement', 'no scores')} |", flush=True)


def _count(run: Run, right: tuple[str, ...], tally: Counter, group: str, view: str) -> str:
    if run.verdict != "fail":
        return "not red"
    outcome = outcome_of(given := causes_in(run), right)
    tally[group, view, outcome] += 1
    return outcome if outcome in OUTCOMES[:2] else f"**{outcome}** {', '.join(given)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SITES, default=list(SITES))
    parser.add_argument("--groups", nargs="+", choices=[*GROUPS, "agreement"], default=[*GROUPS, "agreement"])
    add_data_flag(parser)
    args = parser.parse_args()
    tally: Counter = Counter()
    print(f"| Set | Fault | {' | '.join(VIEWS)} |\n{'| --- ' * (2 + len(VIEWS))}|")
    for name in args.sets:
        try_faults(name, SITES[name](args.data), [each for each in args.groups if each in GROUPS], tally)
    if "agreement" in args.groups:
        try_agreement(args.data, tally)
    print(f"\n| Faults | View | Red runs | {' | '.join(OUTCOMES)} |\n{'| --- ' * (3 + len(OUTCOMES))}|")
    met = True
    for group in args.groups:
        for view in VIEWS if group in GROUPS else ["no scores"]:
            counts = [tally[group, view, outcome] for outcome in OUTCOMES]
            print(f"| {group} | {view} | {sum(counts)} | {' | '.join(map(str, counts))} |")
            met &= sum(counts[:2]) >= GOAL * sum(counts) and not counts[-1]
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
