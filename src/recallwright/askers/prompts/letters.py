"""Reduces a text to its letters, which stay the same however an app wraps, escapes or marks it up.

Letters are counted as bytes of UTF-8, so that a Chinese character weighs about as much as it says.
"""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

# Two letters that no text uses. One keeps 1.5 apart from 15, and the other one message from the next.
_POINT, _BETWEEN_MESSAGES = "\u02d0", "\n\n\ua66e\n\n"
_IN_NUMBER = re.compile(r"[.,](?<=\d.)(?=\d)")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_ESCAPE = re.compile(r"\\+(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.?)", re.DOTALL)
_SPACES = {"n": "\n", "r": "\n", "t": " "}


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", html.unescape(text))


def prompt_text(messages: Iterable[str]) -> str:
    """Joins the texts of a prompt, and undoes the escapes of JSON and of Python, however many layers deep."""
    text = _ESCAPE.sub(_unescaped, _BETWEEN_MESSAGES.join(messages))
    return plain(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))


def letters_of(text: str) -> bytes:
    codes = _codes(text)
    return str(codes[codes != 0].tobytes(), "utf-16-le").encode()


def places_of(text: str) -> NDArray[np.intp]:
    """Gives, for each byte of the text's letters, the place in the text of the letter that it belongs to."""
    codes = _codes(text)
    return np.repeat(np.arange(len(codes)), (codes > 0).astype(np.intp) + (codes >= 0x80) + (codes >= 0x800))


def _unescaped(escape: re.Match[str]) -> str:
    name = escape[1]
    return chr(int(name[1:], 16)) if len(name) > 1 else _SPACES.get(name, name)


def _codes(text: str) -> NDArray[np.uint16]:
    """Gives each character in lower case, or 0 where it is no letter."""
    text = _ESCAPED_SPACE.sub("  ", _IN_NUMBER.sub(_POINT, text))
    return _table().take(np.frombuffer(text.encode("utf-32-le", "replace"), "<u4"), mode="clip")


@cache
def _table() -> NDArray[np.uint16]:
    letters = (chr(code) for code in range(0x10000))
    return np.array([ord(each.casefold()[0]) * (unicodedata.category(each)[0] in "LNM") for each in letters], "<u2")
