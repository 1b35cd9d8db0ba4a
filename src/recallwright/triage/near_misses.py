"""Labels that the hits all but satisfy: the name is spelt another way, or the quote is nearly there."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from recallwright.core.encoding import is_garbled
from recallwright.core.hits import Hit
from recallwright.core.labels import Label, Target, canonical, names, options_of
from recallwright.core.passages import letters_of
from recallwright.core.quotes import normalise
from recallwright.core.wording import excerpt, shorten
from recallwright.gate.result import QueryResult
from recallwright.triage.renaming import PAGE_MARK, Case, Renaming, renaming_in

# A short quote is nearly in almost any text.
_FEWEST_LETTERS = 12
_ALIKE = 0.8


def respelt(asked: Sequence[QueryResult], lost: Sequence[QueryResult]) -> Renaming | None:
    """Finds the rule by which the app's names differ from the labels', if it accounts for half of the lost queries."""
    lists = (hits for each in asked for hits in (each.hits, each.before.hits if each.before else ()))
    documents = {hit.document for hits in lists for hit in hits}
    for field in ("source", "id"):
        cases = {each.id: [*_cases(each, field)] for each in asked}
        # A chunk's id often has its document's name in it.
        if field == "id" and any(name in documents for own in cases.values() for name, _ in own):
            break
        if renaming := renaming_in([case for own in cases.values() for case in own]):
            found = sum(any(renaming.pairs.get(name) in got for name, got in cases[each.id]) for each in lost)
            return renaming if 2 * found >= len(lost) else None
    return None


def _cases(result: QueryResult, field: str) -> Iterator[Case]:
    top = result.retrieval.top(result.gold.k)
    plain = frozenset(canonical(getattr(hit, field)) for hit in top)
    for label in result.gold.must_retrieve:
        # One option stands for the label: the one that came back, if any did.
        option = max(options_of(label), key=lambda each: any(names(each, hit) for hit in top))
        name = option if isinstance(option, str) else option.document or option.id
        if name and isinstance(option, Target) and option.page is not None and canonical(name) in plain:
            paged = frozenset(f"{canonical(hit.source)}{PAGE_MARK}{hit.page}" for hit in top)
            yield f"{canonical(name)}{PAGE_MARK}{option.page}", paged
        elif name:
            yield canonical(name), plain | {canonical(name)} if any(names(name, hit) for hit in top) else plain


def nearly_quoted(result: QueryResult, label: Label) -> tuple[str, str] | None:
    """Says in what a hit differs from the quote that it all but holds, and shows the difference."""
    for option in options_of(label):
        if not (isinstance(option, Target) and option.quote and len(letters_of(option.quote)) >= _FEWEST_LETTERS):
            continue
        for rank, hit in enumerate(result.retrieval.top(result.gold.k), 1):
            if names(option, hit) and (stretch := _likest_stretch(option.quote, hit)):
                how = "spacing" if letters_of(option.quote) in letters_of(stretch) else "words"
                how = "encoding" if is_garbled(hit.text) and not stretch.isascii() else how
                return how, (
                    f"{hit.source} is at rank {rank}, and its text differs from the quote in its {how}: "
                    f'{excerpt(stretch, 160)}, where the label has "{shorten(option.quote, 160)}"'
                )
    return None


def _likest_stretch(quote: str, hit: Hit) -> str | None:
    wanted, text = normalise(quote), normalise(hit.text or "")
    anchor = SequenceMatcher(None, text, wanted, autojunk=False).find_longest_match()
    slack = len(wanted) // 8 + 2
    start = max(0, anchor.a - anchor.b - slack)
    window = text[start : anchor.a - anchor.b + len(wanted) + slack]
    blocks = [each for each in SequenceMatcher(None, window, wanted, autojunk=False).get_matching_blocks() if each.size]
    if sum(each.size for each in blocks) < _ALIKE * len(wanted):
        return None
    begin, end = start + blocks[0].a, start + blocks[-1].a + blocks[-1].size
    # Whole words are shown. A quote that runs off the chunk's edge was cut there, and its text has not changed.
    is_cut = (blocks[0].b > 0 and begin == 0) or (blocks[-1].b + blocks[-1].size < len(wanted) and end == len(text))
    before, after = text[:begin].rpartition(" ")[2][-slack:], text[end:].partition(" ")[0][:slack]
    return None if is_cut else before + text[begin:end] + after
