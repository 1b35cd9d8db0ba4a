"""Judges thirteen changes to a retriever with generated queries, and compares that with what real questions say.

Run it from the repository's root: python -m benchmarks.agreement
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.harness import add_data_flag, public_file, stop
from recallwright.core.gold import GoldQuery
from recallwright.core.labels import rank_of
from recallwright.core.metrics import recall
from recallwright.goldsets.file import load_queries

from .corpora import CORPORA, Corpus, faq
from .faqs import FAQS
from .judging import first_baseline, judged
from .retrievers import Retriever, Settings, changes, healthy

HARMFUL_FALL = 0.01
MOST_FALSE_ALARMS = 0.25
QUERIES = 100
_NEEDED = {"xquad": "xquad/xquad.en.json", "scifact": "scifact/corpus.jsonl"}


@dataclass(frozen=True)
class Row:
    change: str
    real_change: float
    """How much recall@5 on the real questions moved."""
    red: list[bool]
    """The verdict of each seed's generated queries."""
    sample_red: list[bool]
    """The verdict of each seed's sample of the real questions, which shows what a set of this size can do."""

    @property
    def is_harmful(self) -> bool:
        return self.real_change < -HARMFUL_FALL


def mean_recall(queries: Sequence[GoldQuery], retriever: Retriever, settings: Settings) -> float:
    asked = ((query, retriever.search(query.query, settings)) for query in queries)
    return mean(recall([rank_of(label, hits) for label in query.must_retrieve], query.k) for query, hits in asked)


def load(name: str, data: Path, share: Path) -> Corpus:
    if source := FAQS.get(name):
        if not any(share.glob(source.files)):
            stop(f"{share / source.files} does not exist. Install Debian's {source.package}, or pass --share.")
        return faq(source, share)
    if name in _NEEDED:
        public_file(data, _NEEDED[name])
    return CORPORA[name](data)


def generated_sets(corpus: Corpus, seeds: Sequence[int]) -> Iterator[list[GoldQuery]]:
    """Runs `gold generate` on the corpus as a folder of Markdown, with every default but the seed."""
    with TemporaryDirectory() as folder:
        corpus.write(Path(folder, "docs"))
        for seed in seeds:
            command = ["-m", "recallwright", "gold", "generate", "docs", "--to", f"{seed}.json", "--seed", str(seed)]
            subprocess.run([sys.executable, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)
            yield load_queries([Path(folder, f"{seed}.json")])


def real_sample(corpus: Corpus, seed: int) -> list[GoldQuery]:
    """Gives as many real questions as are generated, and holds them only to the baseline, as generated ones are."""
    sample = Random(seed).sample(corpus.questions, min(QUERIES, len(corpus.questions)))
    return [query.model_copy(update={"floor": 0.0}) for query in sample]


def measure(corpus: Corpus, seeds: Sequence[int]) -> list[Row]:
    retriever, before = Retriever(corpus), healthy(corpus)
    generated = list(generated_sets(corpus, seeds))
    sets = [*generated, *(real_sample(corpus, seed) for seed in seeds)]
    baselines = [first_baseline(queries, retriever, before) for queries in sets]
    real = mean_recall(corpus.questions, retriever, before)
    recalls = ", ".join(f"{mean_recall(queries, retriever, before):.2f}" for queries in generated)
    print(f"\n{corpus.name}: the healthy app's recall@5 is {real:.3f} on {len(corpus.questions):,} real questions,")
    print(f"and {recalls} on the generated sets. Seeds that are red, of {len(seeds)}:")
    rows = []
    for name, settings in changes(corpus).items():
        runs = (judged(queries, retriever, settings, each) for queries, each in zip(sets, baselines, strict=True))
        red = [run.verdict == "fail" for run in runs]
        moved = mean_recall(corpus.questions, retriever, settings) - real
        rows.append(row := Row(name, moved, red[: len(seeds)], red[len(seeds) :]))
        verdicts = f"generated {sum(row.red)}, real {sum(row.sample_red)}"
        print(f"  {name:18}{100 * moved:+6.1f}  {'harmful' if row.is_harmful else '':9}{verdicts}", flush=True)
    return rows


def report(title: str, rows: Sequence[Row], verdicts: Callable[[Row], list[bool]]) -> bool:
    """Prints the share of red verdicts, and says whether that meets the goal."""
    harmful = [red for row in rows if row.is_harmful for red in verdicts(row)]
    harmless = [red for row in rows if not row.is_harmful for red in verdicts(row)]
    is_met = all(harmful) and sum(harmless) <= MOST_FALSE_ALARMS * len(harmless)
    counts = f"{sum(harmful)} of {len(harmful)} harmful, and {sum(harmless)} of {len(harmless)} harmless"
    print(f"{title}: red for {counts}. The goal is {'met' if is_met else 'missed'}.", flush=True)
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--share", type=Path, default=Path("/usr/share"), help="where Debian's packages put the FAQs")
    parser.add_argument("--corpora", nargs="+", choices=[*CORPORA, *FAQS], default=[*CORPORA, *FAQS])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    met = []
    for corpus in [load(name, options.data, options.share) for name in options.corpora]:
        rows = measure(corpus, options.seeds)
        met.append(report("Generated queries", rows, lambda row: row.red))
        report("Real questions", rows, lambda row: row.sample_red)
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
