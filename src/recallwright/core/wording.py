"""Small phrases that messages share."""

import json
import re
from collections.abc import Sequence


def pluralize(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", noun))
    return f"{number:,} {stem}s"


def join_first(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def points(share: float) -> str:
    """Writes 0.035 as "3.5 points"."""
    size = f"{abs(share) * 100:.2f}".rstrip("0").rstrip(".")
    return f"{size} point" if size == "1" else f"{size} points"


def shorten(text: str, most: int) -> str:
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else line[: most - 1] + "…"


def quoted(text: str, most: int = 70) -> str:
    return json.dumps(shorten(text, most), ensure_ascii=False)


def excerpt(text: str, most: int) -> str:
    """Quotes a document or an answer in a message. Reports that are posted in public leave out what is so marked."""
    return f"‹{shorten(text, most).replace('›', '>')}›"


def without_excerpts(message: str) -> str:
    return re.sub("‹[^›]*›?", "‹…›", message)


def encodable(text: str) -> str:
    """Replaces the half emoji that ends a chunk cut inside one, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
