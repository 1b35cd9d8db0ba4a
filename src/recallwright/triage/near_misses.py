"""Labels that the hits all but satisfy: the name is spelt another way, or the quote is nearly there."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from recallwright.core.hits import Hit
from recallwright.core.labels import Label, Target, canonical, names, options_of
from recallwright.core.passages import letters_of
from recallwright.core.quotes import normalise
from recallwright.core.wording import pluralize, shorten
from recallwright.gate.result import QueryResult, Triage
from recallwright.triage.cause import Cause, Results
from recallwright.triage.renaming import PAGE_MARK, Case, Renaming, renaming_in

CHECK_EXTRACTION = "Check how text is extracted from the documents: hyphens at line ends, spaces and columns."
CHECK_EDITS = "If the document was edited, update the quote. If not, the index has an old version: ingest it again."
# A short quote is nearly in almost any text.
_FEWEST_LETTERS = 12
_ALIKE = 0.8


def respelt(results: Results) -> Cause | None:
    """Names the rule by which the app's names differ from the labels', where there is one."""
    # A chunk's id often has its document's name in it, so the documents go first.
    for field in ("source", "id") if any(result.missing for result in results) else ():
        cases = [[*_cases(result, field)] for result in results]
        if field == "id" and _name_documents(results, {name for each in cases for name, _ in each}):
            break
        renaming = renaming_in([case for each in cases for case in each])
        members = [
            result
            for result, own in zip(results, cases, strict=True)
            if renaming and result.missing and any(renaming.pairs.get(name) in returned for name, returned in own)
        ]
        if renaming and members:
            return Cause("id mismatch", "label", renaming.explanation.rstrip("."), renaming.fix, members)
    return None


def _name_documents(results: Results, labels: set[str]) -> bool:
    lists = (hits for each in results for hits in (each.hits, each.before.hits if each.before else ()))
    return any(hit.document in labels for hits in lists for hit in hits)


def respelling(result: QueryResult) -> Renaming | None:
    """Finds a name that differs only in spelling, which one query is enough to show."""
    renaming = renaming_in([*_cases(result, "source")]) or renaming_in([*_cases(result, "id")])
    return renaming if renaming and renaming.is_spelling else None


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


def nearly_quoted(result: QueryResult, label: Label) -> Triage | None:
    """Shows how a hit of the label's document differs from the quote, where it all but contains it."""
    for option in options_of(label):
        if not (isinstance(option, Target) and option.quote and len(letters_of(option.quote)) >= _FEWEST_LETTERS):
            continue
        for rank, hit in enumerate(result.retrieval.top(result.gold.k), 1):
            if names(option, hit) and (stretch := _likest_stretch(option.quote, hit)):
                same_letters = letters_of(option.quote) in letters_of(stretch)
                how = "only in spaces and punctuation" if same_letters else "in its words"
                evidence = (
                    f"{hit.source} is at rank {rank}, and its text differs from the quote {how}: "
                    f'"{shorten(stretch, 160)}", where the label has "{shorten(option.quote, 160)}"'
                )
                advice = CHECK_EXTRACTION if same_letters else CHECK_EDITS
                return Triage(owner="ingestion", evidence=evidence, first_check=advice)
    return None


def changed_text(lost: Results) -> Iterator[Cause]:
    """Says so where most of the lost labels are nearly in the hits."""
    near = [(each, found) for each in lost for label in each.missing[:1] if (found := nearly_quoted(each, label))]
    for name, advice in (("text extraction", CHECK_EXTRACTION), ("changed text", CHECK_EDITS)):
        members = [result for result, found in near if found.first_check == advice]
        if len(members) >= max(2, len(lost) / 2):
            seen = (
                f"in {len(members):,} of {pluralize(len(lost), 'query')} that lost a label, the quote is nearly there"
            )
            yield Cause(name, "ingestion", seen, advice, lost)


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
