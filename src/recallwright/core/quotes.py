"""Whether some chunks of one document hold a quote, whole or split across their edges."""

import re
import unicodedata
from collections.abc import Sequence

_PLAIN = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\ufeff")
NEGATING_PREFIXES = ("un", "non", "in", "im", "ir", "il", "dis")
_INSIDE_NUMBER = r"(?<=\d)(?=[.,]?\d)|(?<=\d[.,])(?=\d)"
_AFTER_NEGATION = "|".join(rf"(?<=\b{prefix}{dash})(?=\w)" for prefix in NEGATING_PREFIXES for dash in ("", "-"))
_BEFORE_NEGATION = r"(?<=\w)(?=n?'t\b)|(?<=\bcan)(?=not\b)"
_INSIDE_FACT = re.compile(f"{_INSIDE_NUMBER}|{_AFTER_NEGATION}|{_BEFORE_NEGATION}")


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def holds_quote(quote: str, chunks: Sequence[str]) -> bool:
    """Says whether the chunks contain the quote.

    Both are already normalised. The chunks may come in any order, and may overlap.
    """
    if any(_contains(chunk, quote) for chunk in chunks):
        return True
    return any(_goes_on(first, quote, chunks) for first in range(len(chunks)))


def _goes_on(first: int, quote: str, chunks: Sequence[str]) -> bool:
    """Says whether the quote starts at the end of that chunk, and other chunks hold the rest."""
    # `reach` is how much of the quote the chain of chunks has spelt so far.
    reach = _longest_opening(chunks[first], quote)
    while reach:
        further = max((_continue(chunk, quote, reach) for at, chunk in enumerate(chunks) if at != first), default=0)
        if further == len(quote):
            return True
        reach = further if further > reach else 0
    return False


def _contains(chunk: str, quote: str) -> bool:
    start = chunk.find(quote)
    while start >= 0:
        if not _splits_fact(chunk, start) and not _splits_fact(chunk, start + len(quote)):
            return True
        start = chunk.find(quote, start + 1)
    return False


def _splits_fact(text: str, at: int) -> bool:
    """Says whether a match cuts a number, or a negation off its word: "60 days" is not in "160 days"."""
    return _INSIDE_FACT.match(text, at) is not None


def _longest_opening(chunk: str, quote: str) -> int:
    start = chunk.find(quote[0], max(0, len(chunk) - len(quote) + 1))
    while start >= 0:
        if quote.startswith(chunk[start:]) and not _splits_fact(chunk, start):
            return len(chunk) - start
        start = chunk.find(quote[0], start + 1)
    return 0


def _continue(chunk: str, quote: str, reach: int) -> int:
    latest = reach + (quote[reach] == " ")
    best = reach
    start = quote.find(chunk[0], 0, latest + 1) if chunk else -1
    while start >= 0:
        if chunk.startswith(quote[start:]) and not _splits_fact(chunk, len(quote) - start):
            return len(quote)
        if quote.startswith(chunk, start):
            best = max(best, start + len(chunk))
        start = quote.find(chunk[0], start + 1, latest + 1)
    return best
