"""Tells text that was read in the wrong encoding."""

import re

# The bytes that continue a UTF-8 character, as Latin-1 and Windows-1252 show them.
_TAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# One such character alone can be honest text, as in "groß“", unless it starts with Â, Ã or â€.
_GARBLED = re.compile(f"\ufffd|[ÂÃ]{_TAIL}|[a-z][ÂÃ]|â[€\x80]|(?:[Ä-ß]{_TAIL}|[à-ð]{_TAIL}{{2}}){{2}}")


def is_garbled(text: str | None) -> bool:
    """Says whether the text has UTF-8 that was read as Windows-1252, or bytes that could not be read at all."""
    return text is not None and not text.isascii() and _GARBLED.search(text) is not None
