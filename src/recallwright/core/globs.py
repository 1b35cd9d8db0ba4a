"""Matches paths and names against glob patterns."""

from collections.abc import Callable, Iterable
from functools import lru_cache


def glob_matcher(patterns: Iterable[str], ignore_case: bool = False) -> Callable[[str], bool]:
    """Gives a function that says whether any of the patterns matches a whole name.

    `*` stands for anything, slashes too, `**/` for any number of whole folders, and `{a,b}` for either.
    """
    return _compiled(tuple(patterns), ignore_case)


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...], ignore_case: bool) -> Callable[[str], bool]:
    from wcmatch import fnmatch

    flags = fnmatch.BRACE | fnmatch.DOTMATCH | fnmatch.FORCEUNIX | (fnmatch.IGNORECASE if ignore_case else 0)
    # A backslash is part of a Windows path, and escapes nothing.
    spelt = [each.replace("\\", "\\\\").replace("**/", "{,*/}") for each in patterns]
    return fnmatch.compile(spelt, flags=flags).match
