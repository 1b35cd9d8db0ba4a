"""Keeps known secrets out of whatever leaves the process. Judging sees everything as it came."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, Literal, TypeVar, get_origin
from urllib.parse import quote, quote_plus, unquote

from recallwright.core.hits import Hit
from recallwright.core.models import Record
from recallwright.core.names import mask_urls

MASK = "[redacted]"
# Masking every "1" or "on" would wreck the output and protect nothing.
_SHORTEST = 4
_CUT = re.compile(r"(…|\.\.\.)")
_LONGEST_WORD = 14
_CREDENTIAL_VARIABLE = re.compile(
    r"(token|key|secret|pass(word|wd|phrase)?|_pwd|_pat|_dsn|auth(orization)?|cookie|credential)s?(_|\d*$)",
    re.IGNORECASE,
)
# Such as USE_AUTH=false, TOKEN_LIMIT=4096 or KEY_FILE=/run/app.key.
_SETTING = re.compile(r"true|false|none|\d{1,5}|(/[a-z\d._-]+){2,}", re.IGNORECASE)
_AFTER_SCHEME = re.compile(r"\b(?:Bearer|Basic) (\S+)")
_PASSWORD_IN_ADDRESS = re.compile(r"(?:://[^/:@\s]*:(?=[^/\s]+@)|(?i:password|pwd|accountkey)=)([^/\s]+(?=@)|[^\s;&]+)")
T = TypeVar("T")


_collectors: list["Secrets"] = []


class Secrets:
    def __init__(self, values: Iterable[str] = (), public: str = "", suspected: Iterable[str] = ()) -> None:
        """Keeps the values to mask. Text that is part of `public` is never masked."""
        self.values: set[str] = set()
        """The credentials that the gate itself uses."""
        self.suspected: set[str] = set()
        """What looks like a credential in the app's environment."""
        self._public = public
        self._spellings: list[str] = []
        self._pattern: re.Pattern[str] | None = None
        self.add(values, suspected)

    def add(self, values: Iterable[str] = (), suspected: Iterable[str] = ()) -> None:
        values, suspected = ({each for each in given if len(each) >= _SHORTEST} for given in (values, suspected))
        if values <= self.values and suspected <= self.suspected:
            return
        self.values |= values
        self.suspected |= suspected
        for collector in _collectors:
            collector.add(values, suspected)
        spellings = (each for value in self.values | self.suspected for each in _spellings_of(value))
        self._spellings = sorted({each for each in spellings if each not in self._public}, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._spellings))) if self._spellings else None

    def mask(self, text: str) -> str:
        """Masks each secret, what is left of one where a text was cut short, and the credentials in any URL."""
        return mask_urls(self._mask_known(text), MASK)

    def _mask_known(self, text: str) -> str:
        if self._pattern is None:
            return text
        pieces = _CUT.split(self._pattern.sub(MASK, text))
        for at in range(1, len(pieces), 2):
            for secret in self._spellings:
                if size := _overlap(pieces[at - 1], secret):
                    pieces[at - 1] = pieces[at - 1][:-size] + MASK
                if size := _overlap(secret, pieces[at + 1]):
                    pieces[at + 1] = MASK + pieces[at + 1][size:]
        return "".join(pieces)

    def redact(self, value: T) -> T:
        """Masks every text in a record, at any depth."""
        mask = cache(self.mask)
        mask_name = cache(Secrets(self.values, self._public, self._not_in_names()).mask)

        def masked(hit: Hit) -> Hit:
            texts = mask_name(hit.id), hit.document and mask_name(hit.document), hit.text and mask(hit.text)
            candidates = tuple(map(mask_name, hit.candidates))
            is_same = (*texts, candidates) == (hit.id, hit.document, hit.text, hit.candidates)
            return (
                hit if is_same else replace(hit, id=texts[0], document=texts[1], text=texts[2], candidates=candidates)
            )

        return _rewritten(value, mask, masked)

    def _not_in_names(self) -> set[str]:
        """Gives the suspected secrets that no name holds by chance, as `postgres-guide.md` does a CI job's password."""
        return {value for value in self.suspected if not value.isalpha() or len(value) >= _LONGEST_WORD}


def _rewritten(value: T, change_text: Callable[[str], str], change_hit: Callable[[Hit], Hit]) -> T:
    """Changes every text and hit in a record, at any depth. What people wrote, such as a gold query, stays."""

    def walk(part: Any) -> Any:
        if type(part) is str:
            return change_text(part)
        if isinstance(part, Hit):
            return change_hit(part)
        if isinstance(part, Record):
            fields = {name: getattr(part, name) for name in _free_fields(type(part))}
            return part if (changed := walk(fields)) is fields else part.model_copy(update=changed)
        if isinstance(part, dict):
            values = list(part.values())
            return part if (changed := walk(values)) is values else dict(zip(part, changed, strict=True))
        if isinstance(part, tuple | list):
            changed = type(part)(map(walk, part))
            return part if changed == part else changed
        return part

    result: T = walk(value)
    return result


def credentials_in(environment: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yields the values of the variables whose names suggest a credential, and the passwords in any URL."""
    for name, value in environment:
        if _CREDENTIAL_VARIABLE.search(name) and not _SETTING.fullmatch(value):
            yield from (value, *_AFTER_SCHEME.findall(value))
        for password in _PASSWORD_IN_ADDRESS.findall(value):
            yield from (password, unquote(password))


@contextmanager
def collecting_secrets() -> Iterator[Secrets]:
    """Gathers every secret that anything learns inside the block, for an exit that has no config at hand."""
    _collectors.append(collector := Secrets())
    try:
        yield collector
    finally:
        _collectors.remove(collector)


def _spellings_of(value: str) -> set[str]:
    """Lists the ways in which a value shows in a URL, JSON, a traceback or a log that is read line by line."""
    in_urls = {quote(value), quote(value, safe=""), quote_plus(value)}
    lines = {line.strip() for line in (*value.splitlines(), " ".join(value.split()))}
    spellings = {value, json.dumps(value)[1:-1], repr(value)[1:-1], *in_urls, *lines}
    return {each for each in spellings if len(each) >= _SHORTEST}


def _overlap(first: str, second: str) -> int:
    """Counts the characters with which `first` ends and `second` begins, if they are enough to give something away."""
    start = first.find(second[:_SHORTEST], max(0, len(first) - len(second)))
    while start >= 0 and not second.startswith(first[start:]):
        start = first.find(second[:_SHORTEST], start + 1)
    return len(first) - start if start >= 0 and len(second) >= _SHORTEST else 0


@cache
def _free_fields(record: type[Record]) -> list[str]:
    """Leaves out fields with fixed values, so that the password "pass" cannot rewrite a verdict."""
    return [name for name, field in record.model_fields.items() if get_origin(field.annotation) is not Literal]
