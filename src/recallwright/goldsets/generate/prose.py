"""Separates a document's headings and paragraphs from its markup and code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from html.parser import HTMLParser
from pathlib import PurePosixPath
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from recallwright.core.documents import SourceDocument
from recallwright.core.wording import encodable

MARKUP = "\ue000"
"""Stands where markup was. An app may index a document with or without it, so a quote never crosses it."""
CODE = "\ue001"
"""Stands where code or a template's placeholder was. Neither a quote nor a question crosses it."""

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^title\s*[:=]\s*(.+)", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"h[1-6]|title")
_INLINE = re.compile(r"a|abbr|b|br|cite|code|del|em|i|img|ins|kbd|mark|q|s|small|span|strong|sub|sup|time|u|var")
_NOT_PROSE = re.compile(r"script|style|pre|nav|footer|svg|template")
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_NAME = re.compile(r"\w[\w.-]*")
_PROSE_OR_HTML = re.compile(r"\w[.!?]\s*\Z|[。！？]\s*\Z|\A\s*<[A-Za-z/]")

_BREAK = "\n<hr>\n"
"""Keeps apart the indented blocks before and after it, of which one may be prose and the other code."""

# Each rule is a pattern and its replacement. Together they turn a format into the Markdown that says the same.
_SITE_GENERATORS = (
    # A heading's anchor or attributes, a footnote's mark, and the mark of a note.
    (r"\{ ?[#:.][^{}\n]*\}|\{/\*[^\n]{0,200}?\*/\}|\[\^\w+\]:?|\[![A-Za-z]+\]", MARKUP),
    (r"\{\{[^{}\n]*\}\}|\{%[^{}\n]*%\}", CODE),
    # The line that opens an admonition or a tab, and an import of MDX.
    (r"""^[ \t]*(?:!!!|\?\?\?|:::|///|=== "|import .+ from ["']|export (?:const|default) ).*""", _BREAK),
)
_RULES = {
    ".rst": (
        (r"^(\S.*)\n([=~^\"'`*+#-])\2{2,}[ \t]*$", r"\n# \1\n"),
        (r"^([=~^\"'`*+#-])\1{2,}[ \t]*$", ""),
        (r"^[ \t]*(?:\.\. |:[\w -]+:(?!`)).*", _BREAK),
        (r":[\w:+-]{1,40}:`[^`]{1,200}`", CODE),
        (r"`([^`<]{1,200})(?:<[^`<>]*>)?`__?", rf"{MARKUP}\1{MARKUP}"),
    ),
    ".adoc": (
        (r"^(?:-{4,}|\.{4,})[ \t]*$", "```"),
        (r"^(?:\[.*\]|:[\w!-]+:.*|//.*|\w+::\S*\[.*\]|[=*_]{4,}|\|===)[ \t]*$", ""),
        (r"^={1,6} ", "# "),
    ),
}


@dataclass(frozen=True)
class Block:
    text: str
    is_heading: bool


def title_and_blocks(document: SourceDocument) -> tuple[str, list[Block]]:
    """Reads the document as Markdown, which covers plain text and HTML too. The title may be empty."""
    text = "\n".join(encodable(document.text).splitlines())
    front = _FRONT_MATTER.match(text)
    body = text[front.end() :] if front else text
    if body.lstrip().startswith("<") and body.rstrip().endswith(">"):
        body = _INDENT.sub("", body)
    for pattern, replacement in _RULES.get(PurePosixPath(document.path or "").suffix.lower(), _SITE_GENERATORS):
        body = re.sub(pattern, replacement, body, flags=re.MULTILINE)
    reader = _BlockReader()
    reader.feed(_markdown().render(body))
    reader.close()
    blocks = list(reader.blocks())
    if front and (named := _TITLE.search(front[2])):
        return named[1].strip(" \t\"'"), blocks
    return document.title or next((plain(block.text) for block in blocks if block.is_heading), ""), blocks


def plain(text: str) -> str:
    return " ".join(text.replace(MARKUP, "").replace(CODE, "…").split())


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    markdown.add_render_rule("code_block", _indented)
    markdown.add_render_rule("code_inline", _inline_code)
    return markdown


def _indented(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Keeps an indented block that is a note, a paragraph of a text file or HTML, and drops one that is code."""
    content = tokens[at].content
    unindented = _INDENT.sub("", content)
    return str(_markdown().render(unindented)) if _PROSE_OR_HTML.search(content) else ""


def _inline_code(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Keeps a single name, such as ERR_4012, since people search for those."""
    content = tokens[at].content
    return f"{MARKUP}{content}{MARKUP}" if _NAME.fullmatch(content) else CODE


class _BlockReader(HTMLParser):
    """Collects the text of each heading, paragraph, list item and cell."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[tuple[bool, list[str]]] = [(False, [])]
        self._skipping: str | None = None

    def blocks(self) -> Iterator[Block]:
        for is_heading, parts in self._blocks:
            # A site puts a pilcrow after each heading, as a link to it.
            if plain(text := " ".join("".join(parts).replace("¶", MARKUP).split())):
                yield Block(text, is_heading)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if self._skipping is None and _NOT_PROSE.fullmatch(tag):
            self._skipping = tag
        self._cut_at(tag, is_heading=bool(_HEADING.fullmatch(tag)))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._skipping:
            self._skipping = None
        self._cut_at(tag, is_heading=False)

    def handle_data(self, data: str) -> None:
        if self._skipping is None:
            self._blocks[-1][1].append(data)

    def _cut_at(self, tag: str, is_heading: bool) -> None:
        if _INLINE.fullmatch(tag):
            self._blocks[-1][1].append(MARKUP + " " * (tag == "br"))
        else:
            self._blocks.append((is_heading, []))
