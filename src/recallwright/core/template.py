"""Fills `{{name}}` in a request or a selector. A value stays text, whatever it holds."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from recallwright.core.errors import RecallwrightError

Values = Mapping[str, Any]
VARS = "vars."
_SLOT = re.compile(r"\{\{\s*(\w[\w. -]*?)\s*\}\}")
_CLOSED_QUOTES = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_BARE_TEXT = re.compile(r"""\s*text\s*=(?!\s*["'/])(.*)""", re.DOTALL)


def slots_in(value: Any) -> set[str]:
    return set(_SLOT.findall(json.dumps(value, ensure_ascii=False)))


def vars_in(value: Any) -> set[str]:
    return {slot.removeprefix(VARS) for slot in slots_in(value) if slot.startswith(VARS)}


def values_of(vars: Mapping[str, str]) -> dict[str, str]:
    """Names a query's vars as their placeholders do."""
    return {VARS + name: value for name, value in vars.items()}


def fill_text(template: str, values: Values, escape: Callable[[str, str], str] = lambda text, _: text) -> str:
    """Fills each slot once. `escape` is given the value, and the part of the template before its slot."""

    def filled(slot: re.Match[str]) -> str:
        value = _value(slot, values)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return escape(text, template[: slot.start()])

    return _SLOT.sub(filled, template)


def fill_url(url: str, values: Values) -> str:
    return fill_text(url, values, _in_url)


def fill_header(header: str, values: Values) -> str:
    return fill_text(header, values, _in_header)


def fill_body(body: Any, values: Values) -> Any:
    """Fills the slots of a JSON body. A string that is only a slot takes the value's type: "{{k}}" becomes a number."""
    if isinstance(body, dict):
        return {fill_text(key, values): fill_body(inner, values) for key, inner in body.items()}
    if isinstance(body, list):
        return [fill_body(inner, values) for inner in body]
    if not isinstance(body, str):
        return body
    whole = _SLOT.fullmatch(body)
    return _value(whole, values) if whole else fill_text(body, values)


def fill_selector(selector: str, values: Values) -> str:
    """Fills the slots of a Playwright selector, so that a value can never change its structure."""

    def filled(part: str) -> str:
        if _SLOT.search(part) and (bare := _BARE_TEXT.fullmatch(part)):
            # Bare text has no escapes. This pattern matches the same, and has them.
            return f" text=/{_in_pattern(fill_text(bare[1], values).strip())}/i "
        return fill_text(part, values, _in_selector)

    return ">>".join(map(filled, selector.split(">>"))).strip()


def _value(slot: re.Match[str], values: Values) -> Any:
    if slot[1] not in values:
        known = ", ".join(f"{{{{{name}}}}}" for name in values) or "none"
        raise RecallwrightError(f"the placeholder {slot[0]} has no value here. Those that have one: {known}.")
    return values[slot[1]]


def _in_url(text: str, before: str) -> str:
    if text in (".", "..") and "?" not in before:
        raise RecallwrightError(f'"{text}" would lead elsewhere in the path of a URL. Give another value.')
    return quote(text, safe="")


def _in_header(text: str, _before: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", text) or text != text.strip():
        raise RecallwrightError(f"{text!r} cannot be sent in a header. Take out line breaks, and spaces at its ends.")
    return text


def _in_pattern(text: str) -> str:
    return re.sub(r"\s+|[^\w\x80-\U0010ffff]", lambda it: r"\s+" if it[0].isspace() else f"\\x{ord(it[0]):02x}", text)


def _in_selector(text: str, before: str) -> str:
    unclosed = _CLOSED_QUOTES.sub("", before)
    if re.match(r"\s*(xpath\s*=|\(*//|\.\.)", before):
        mark = re.search("[\"']", unclosed)
        if mark[0] in text if mark else not text.isalnum():
            raise RecallwrightError(f"XPath cannot hold the value {text!r} as text. Use a CSS, text or role selector.")
        return text
    if re.search(r"=\s*/[^/]*$", unclosed) and not re.match(r"[^/]*[\"']", unclosed):
        return _in_pattern(text)
    if re.search("[\"']", unclosed):
        return re.sub(r"""["'\\]""", r"\\\g<0>", re.sub(r"[\r\n\f]+", " ", text))
    return re.sub(r"^\d|[^\w\x80-\U0010ffff-]", lambda it: f"\\{ord(it[0]):06x}", text)
