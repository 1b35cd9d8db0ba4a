"""Gives other common English words for a word, in the same grammatical form."""

import re
from collections import defaultdict
from configparser import ConfigParser
from functools import cache
from importlib.resources import files

_SHORT_SYLLABLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")


def synonyms_of(word: str) -> list[str]:
    return _synonyms().get(word.lower(), [])


@cache
def _synonyms() -> dict[str, list[str]]:
    groups = ConfigParser(allow_no_value=True)
    groups.read_string(files(__package__).joinpath("synonyms.ini").read_text(encoding="utf-8"))
    found: dict[str, list[str]] = defaultdict(list)
    for kind in groups.sections():
        for group in groups[kind]:
            for alike in zip(*(_forms(entry, kind) for entry in group.split(", ")), strict=True):
                for word in alike:
                    found[word] += [other for other in alike if other != word]
    return found


def _forms(entry: str, kind: str) -> tuple[str, ...]:
    base, _, irregular = entry.partition("/")
    if kind == "nouns":
        return base, irregular or _with_s(base)
    if kind != "verbs":
        return (base,)
    verb, space, particle = base.partition(" ")
    is_doubled = _SHORT_SYLLABLE.fullmatch(verb) or irregular == f"{verb}{verb[-1]}ed"
    stem = verb + verb[-1] if is_doubled else re.sub(r"(?<!e)e$", "", verb)
    past = irregular or re.sub(r"(?<![aeiou])y$", "i", stem) + f"ed{space}{particle}"
    return base, f"{_with_s(verb)}{space}{particle}", f"{stem}ing{space}{particle}", past


def _with_s(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if re.search(r"(?:[sxz]|[cs]h|^go)$", word) else f"{word}s"
