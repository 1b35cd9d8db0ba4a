"""Finds the parts of a document that an indexer may leave out, and the titles that it may add."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n.*?\n\1$", re.DOTALL | re.MULTILINE)
_HEADINGS = (
    re.compile(r"^ {0,3}#{1,6}[ \t]+(.+)", re.MULTILINE),
    re.compile(r"^(\S.*)\n(?:={3,}|-{3,}|~{3,}|\^{3,})[ \t]*$", re.MULTILINE),
    re.compile(r"<(?:h[1-6]|title)\b[^<>]*>(.{0,500}?)</(?:h[1-6]|title)>", re.IGNORECASE | re.DOTALL),
)
TAG = re.compile(r"<[/!?]?[A-Za-z][^<>]*>")
# These are what turning HTML into Markdown adds to the text.
MARKDOWN_ONLY = re.compile(r"(?<=\])\([^()\n]*(?:\([^()\n]*\)[^()\n]*)?\)|^[ \t>]*\d{1,3}[.)](?=\s)", re.MULTILINE)
_MARKUP = (
    _FRONT_MATTER,
    *_HEADINGS,
    TAG,
    MARKDOWN_ONLY,
    # The description of an image, the name of a reference, a footnote's mark, and a ticked box.
    re.compile(r"!\[[^\[\]\n]*\]|(?<=\])\s*\[[^\[\]]*\]|\[\^[\w-]+\]|\[[xX]\]"),
    # A reference's target, the language of a code block, an admonition, an import of MDX, and a directive of reST.
    re.compile(r"""^[ \t]*(?:\[[^\[\]^\n]+\]: .+|(?:```|~~~|:::).+|import .+ from ["'].+|\.\. \S+:.*)""", re.MULTILINE),
    # MkDocs: the kind of an admonition, an abbreviation, a snippet, a table of contents, attributes, and an icon.
    re.compile(r'^[ \t>]*(?:(?:!!!|\?\?\?|///)[^"|\n]+|\*\[[^\[\]\n]+\]:.*|-+8<-+.*|\[TOC\])', re.MULTILINE),
    re.compile(r"\{:? *(?:[#.][\w-]|[\w-]+=)[^{}\n]*\}|:[a-z][\w-]*:"),
)
_ELEMENTS = re.compile(
    r"<!--|<(script|style|head|nav|header|footer|aside|svg|noscript|template)(?=[\s>])", re.IGNORECASE
)
_EMPHASIS = str.maketrans("−–", "--", "*_`\\")
# Spaces and punctuation go, but for what is part of a number: its sign, its separators and its unit.
_PUNCTUATION = re.compile(
    r"[\s!-#&-+;-@\[-`{-~¡©«\xad¶↩\ufe0e·»¿\u200b-\u202f\u20dd\u2500-\u25ff\u3001\u3002\ufeff]+|-(?!\d)|(?<!\d)[.,:/]|[.,:/](?!\d)"
)


def squeeze(text: str) -> str:
    """Keeps the letters, numbers and symbols of a text, which no splitter or converter changes."""
    plain = unicodedata.normalize("NFKC", html.unescape(text)).translate(_EMPHASIS)
    return _PUNCTUATION.sub("", plain.casefold())


def optional_spans(text: str, skipped: Sequence[re.Pattern[str]] = ()) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each stretch that chunks may contain or lack. They may overlap."""
    for pattern in (*_MARKUP, *skipped):
        yield from (match.span() for match in pattern.finditer(text))
    unclosed = set()
    for opening in _ELEMENTS.finditer(text):
        closer = f"</{opening[1]}>" if opening[1] else "-->"
        if closer not in unclosed and (end := text.find(closer, opening.end())) >= 0:
            yield opening.start(), end + len(closer)
        else:
            unclosed.add(closer)


def headings_of(text: str) -> Iterable[str]:
    """Lists the headings, and the lines of the front matter."""
    front = _FRONT_MATTER.match(text)
    found = [match[1] for pattern in _HEADINGS for match in pattern.finditer(text)]
    plain = [MARKDOWN_ONLY.sub("", TAG.sub("", heading)) for heading in found]
    return [*found, *plain, *(front[0].splitlines() if front else ())]
