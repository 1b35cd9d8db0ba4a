"""Reads three published FAQs as corpora. Each answer is a document without its heading, and the heading its question.

People wrote both, so the questions are real ones, and nobody had to label them.
"""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_FEWEST_WORDS = 25
"""A shorter answer only points to another."""


@dataclass(frozen=True)
class Faq:
    name: str
    package: str
    """The Debian package that installs the files."""
    files: str
    heading: str
    markup: tuple[tuple[str, str], ...]
    """Patterns and their replacements, which leave plain text in which only code is indented."""

    def entries(self, share: Path) -> Iterator[tuple[str, str]]:
        """Gives each question with the prose of its answer."""
        for path in sorted(share.glob(self.files)):
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            _, *parts = re.split(self.heading, content.decode(), flags=re.MULTILINE)
            for heading, body in zip(parts[::2], parts[1::2], strict=True):
                question, answer = self._prose(heading), self._prose(body)
                if question.endswith("?") and len(answer.split()) >= _FEWEST_WORDS:
                    yield question, answer

    def _prose(self, text: str) -> str:
        for pattern, replacement in self.markup:
            text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
        paragraphs = (each for each in re.split(r"\n(?:[ \t]*\n)+", text.strip("\n")) if each[:1].strip())
        return "\n\n".join(" ".join(each.split()) for each in paragraphs)


_PYTHON = Faq(
    "Python FAQ",
    "python3.11-doc",
    "doc/python3.11/html/_sources/faq/*.rst.txt",
    r"^(\S.*)\n[-=]{4,}$",
    ((r"^\.\. .*", ""), (r":[\w:]+:`~?|``?_?", ""), (r" ?<[^<>\s]+>", ""), (r"::$", ":")),
)
_PERL = Faq(
    "Perl FAQ",
    "perl-doc",
    "perl/*.*.*/pod/perlfaq[1-9].pod",
    r"^=head[12] (.+)",
    ((r"X<[^<>]*>|^=.*|^\(contributed by .*", ""), *[(r"[A-Z]<< (.+?) >>|[A-Z]<([^<>]*)>", r"\1\2")] * 2),
)
_DEBIAN = Faq(
    "Debian FAQ",
    "debian-faq",
    "doc/debian/FAQ/debian-faq.en.txt.gz",
    r"^(?:Chapter\s)?\d+\.[\d.]*\s(.+(?:\n\S.*)*)",
    ((r"^ +(?:\* )?|^-{4,}$", ""), (r"\s*\(https?:[^()]*\)", "")),
)
FAQS = {"python-faq": _PYTHON, "perl-faq": _PERL, "debian-faq": _DEBIAN}
