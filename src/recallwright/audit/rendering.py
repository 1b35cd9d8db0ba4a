"""Rewrites Markdown as a site shows it, where that adds or moves text: footnotes, and the numbers of code lines."""

import re
from collections.abc import Iterator
from itertools import product, takewhile

_NOTE = re.compile(r"^ {0,3}\[\^([^\]\n]+)\]:(.*(?:\n(?!\s*\[\^)(?:(?:[ \t]*\n)+[ \t])?[ \t]*\S.*)*)", re.MULTILINE)
_MARK = re.compile(r"(\d[.,:/])?\[\^([^\]\n]{1,100})\]")
_FENCE = re.compile(r"[ \t>]*(`{3,}|~{3,})([^`]*)")


def renderings(text: str) -> Iterator[str]:
    """Yields the text as each kind of site numbers it. No number is optional, or it could hide an edited one."""
    for page in dict.fromkeys(_with_footnotes(text)):
        for style, everywhere in (("none", False), *product(("column", "inline"), (False, True))):
            yield "\n".join(_with_line_numbers(page, style, everywhere))


def _with_footnotes(text: str) -> Iterator[str]:
    """Moves the notes to the end, in the order of their definitions or of their marks, and numbers the marks."""
    notes, body = dict(_NOTE.findall(text)), _NOTE.sub("", text)
    by_mark = dict.fromkeys([*(name for _, name in _MARK.findall(body) if name in notes), *notes])
    # After "in 2024.", a mark reads as a decimal unless the indexer puts a space between elements.
    for order, gap in product((notes, by_mark), ("", " ")):
        numbers = {name: number for number, name in enumerate(order, 1)}
        yield _with_marks("\n\n".join([body, *map(notes.__getitem__, order)]), numbers, gap)


def _with_marks(text: str, numbers: dict[str, int], gap: str) -> str:
    def shown(mark: re.Match[str]) -> str:
        before = mark[1] + gap if mark[1] else ""
        return f"{before}{numbers[mark[2]]}" if mark[2] in numbers else mark[0]

    return _MARK.sub(shown, text)


def _with_line_numbers(text: str, style: str, everywhere: bool) -> Iterator[str]:
    """Numbers the blocks of code that ask for it or, as a site may be set to, all of them."""
    lines = iter(text.split("\n"))
    for line in lines:
        yield line
        if fence := _FENCE.fullmatch(line):
            yield from _block(lines, fence, style if everywhere or "linenums=" in line else "none")


def _block(lines: Iterator[str], fence: re.Match[str], style: str) -> Iterator[str]:
    title, first = re.search(r'title="([^"]*)"', fence[2]), re.search(r'linenums="(\d{1,9})', fence[2])
    code = takewhile(lambda line: not line.lstrip(" \t>").startswith(fence[1]), lines)
    numbered = list(enumerate(code, int(first[1]) if first else 1))
    yield from title.groups() if title else ()
    yield from (str(number) for number, _ in numbered if style == "column")
    yield from (f"{number}{line}" if style == "inline" else line for number, line in numbered)
    yield fence[1]
