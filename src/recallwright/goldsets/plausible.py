"""Finds labels that are unlikely to name a document, as a misread file leaves them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from recallwright.core.gold import GoldQuery, GoldSet
from recallwright.core.labels import canonical, describe, key_of, options_of
from recallwright.core.passages import letters_of
from recallwright.core.wording import pluralize, quoted
from recallwright.gate.findings import Check, Finding
from recallwright.goldsets.rules import finding

_LIST = re.compile(r"""^\[[^\]]*\]?$|^(\[+|[({])\s*['"{]|['"}]\s*[\])}]+$|array\(|dtype=|\[object Object\]""")
_ASSERTION = re.compile(
    r"(not-)?(python|javascript|fn|eval|grade|regex|equals|similar(\([\d.]+\))?|i?contains(-\w+)?|starts-with|is-json"
    r"|llm-rubric|factuality|(context|answer|model)-[\w-]+):(?!:)|file://(?!/)|file://.*\.(py|js)$"
)
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")
_FEWEST_ALIKE = 5
_NAMES_TRACED = 20
# A run shows only some of the documents. With fewer than this, sharing no name with the labels is no surprise.
_FEWEST_IN_RUN = 20


@dataclass(frozen=True)
class KnownNames:
    """Holds the names that documents are known to have."""

    origin: str
    names: Collection[str]
    """The names are canonical."""
    complete: bool = True
    """This is False for the hits of a run, which are only some of the documents."""


def is_sentence(text: str) -> bool:
    words = len(text.split()) + len(_UNSPACED.findall(text)) // 2
    return words > 25 or (words >= 3 and text.rstrip().endswith((".", "。")))


def is_code(text: str) -> bool:
    """Says whether the text is a scrap of a printed list, or an assertion of promptfoo's."""
    return bool(_LIST.search(text) or _ASSERTION.match(text))


def names_in(query: GoldQuery) -> list[str]:
    """Lists the names that the query wants. A forbidden document may well be absent from the corpus."""
    options = (option for label in (*query.must_retrieve, *query.should_retrieve) for option in options_of(label))
    names = (option if isinstance(option, str) else option.document for option in options)
    return list(dict.fromkeys(name for name in names if name))


def with_new_names(before: GoldSet, after: GoldSet) -> list[GoldQuery]:
    """Lists the queries that want a name which the set did not have before."""
    old = {name for query in before.queries for name in names_in(query)}
    return [query for query in after.queries if not old.issuperset(names_in(query))]


def implausible(queries: Sequence[GoldQuery], known: KnownNames | None, fresh: bool = False) -> Iterator[Finding]:
    """Yields a failure where the labels were surely misread, and a warning where they may have been.

    Titles can be sentences, so sentences fail only in `fresh` labels, which nobody has yet confirmed.
    """
    named = [(query.id, name) for query in queries for name in names_in(query)]
    unknown = [(owner, name) for owner, name in named if not known or canonical(name) not in known.names]

    def listed(pairs: Iterable[tuple[str, str]]) -> list[str]:
        return [f"{owner}: {quoted(name)}" for owner, name in pairs]

    yield from finding(
        "fail",
        Check.IMPLAUSIBLE,
        "Names that are list syntax or assertions, which no hit will have. Correct them.",
        listed(pair for pair in unknown if is_code(pair[1])),
    )
    sentences = listed(pair for pair in unknown if is_sentence(pair[1]))
    yield from finding(
        "fail" if fresh and len(sentences) * 2 > len(named) else "warn",
        Check.IMPLAUSIBLE,
        "Sentences in place of names. If a document says them, make them passage or quote labels.",
        sentences,
    )
    if same := _shared_by_all(queries):
        message = "Every query has the same labels, so they can hardly tell good retrieval from bad. Check them."
        yield from finding("warn", Check.IMPLAUSIBLE, message, [quoted(same)])
    if known and unknown and (known.complete or len(unknown) == len(named)):
        yield from _absent(list(dict.fromkeys(name for _, name in unknown)), known)


def _shared_by_all(queries: Sequence[GoldQuery]) -> str | None:
    answerable = [query for query in queries if query.must_retrieve]
    if len(answerable) < _FEWEST_ALIKE or len({frozenset(map(key_of, q.must_retrieve)) for q in answerable}) > 1:
        return None
    return ", ".join(map(describe, answerable[0].must_retrieve))


def _absent(names: list[str], known: KnownNames) -> Iterator[Finding]:
    loose = sorted(((letters_of(name), name) for name in known.names), key=lambda pair: (len(pair[0]), pair))

    def alike(name: str) -> str | None:
        letters = letters_of(name)
        fits = (
            other for each, other in loose if min(len(each), len(letters)) > 2 and (letters in each or each in letters)
        )
        return next(fits, None)

    likely = {name: alike(name) for name in names[:_NAMES_TRACED]}
    if known.complete or any(likely.values()) or len(known.names) >= _FEWEST_IN_RUN:
        yield from finding(
            "warn",
            Check.IMPLAUSIBLE,
            f"{pluralize(len(names), 'name')} that {known.origin} does not have. "
            "If the app spells names otherwise, mend the labels with `recallwright gold rename`.",
            (quoted(name) + (f": it has {quoted(near)}" if (near := likely.get(name)) else "") for name in names),
        )
