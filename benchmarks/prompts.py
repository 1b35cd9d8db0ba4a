"""Time to find a prompt's passages among 100,000, beside looking for each passage in turn.

The passages are a chain of word pairs drawn from SciFact's abstracts, so common phrases recur as they do in real text.
Every document also ends with the same footer.
"""

import argparse
import json
import random
import resource
import textwrap
import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median, quantiles

from harness import add_data_flag, public_file

from recallwright.askers.prompts.letters import letters_of
from recallwright.askers.prompts.passages import Passages, Prompt
from recallwright.core.documents import SourceDocument

WORDS, PER_DOCUMENT = 80, 10
FOOTER = "This article is reviewed every quarter. Write to the help desk if anything in it is out of date."
QUESTION = "What do these studies say about the risk of cancer in older patients?"
FORMS = {"as written": str, "re-wrapped": textwrap.fill, "JSON": lambda text: json.dumps({"text": text})}


def passages_from(abstracts: list[str], count: int) -> Iterator[str]:
    chance, following = random.Random(0), defaultdict(list)
    words = " ".join(abstracts).split()
    for word, after in zip(words, [*words[1:], words[0]], strict=True):
        following[word].append(after)
    for _ in range(count):
        passage = [chance.choice(words)]
        while len(passage) < WORDS:
            options = following[passage[-1]]
            passage.append(options[int(chance.random() * len(options))])
        yield " ".join(passage)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--hits", type=int, default=10, help="passages in each prompt")
    parser.add_argument("--prompts", type=int, default=100)
    args = parser.parse_args()
    with public_file(args.data, "scifact/corpus.jsonl").open(encoding="utf-8") as lines:
        texts = list(passages_from([json.loads(line)["text"] for line in lines], args.passages))
    documents = [
        SourceDocument(str(at // PER_DOCUMENT), "\n\n".join([*texts[at : at + PER_DOCUMENT], FOOTER]))
        for at in range(0, len(texts), PER_DOCUMENT)
    ]
    began = time.process_time()
    passages = Passages(documents, lambda document: document.id)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = sum(map(len, texts)) / 2**20
    print(f"{len(texts):,} passages, {size:.0f} MB: indexed in {time.process_time() - began:.1f} s, peak {peak:.0f} MB")
    chance = random.Random(1)
    for name, form in FORMS.items():
        times, right = [], 0
        for _ in range(args.prompts):
            picks = chance.sample(range(len(texts)), args.hits)
            context = "\n\n".join(f"[{rank}] {form(texts[at])}" for rank, at in enumerate(picks, 1))
            began = time.process_time()
            found, _ = passages.find(Prompt([context, QUESTION]), [letters_of(QUESTION)])
            times.append(1000 * (time.process_time() - began))
            right += [each.documents for each in found] == [(str(at // PER_DOCUMENT),) for at in picks]
        p95 = quantiles(times, n=20)[-1]
        print(f"{name}: median {median(times):.1f} ms, p95 {p95:.1f} ms, {right} of {len(times)} rankings exact")
    context, began = "\n\n".join(texts[: args.hits]), time.process_time()
    count = sum(text in context for text in texts)
    print(f"each passage in turn, as written only: {1000 * (time.process_time() - began):.0f} ms, {count} found")


if __name__ == "__main__":
    main()
