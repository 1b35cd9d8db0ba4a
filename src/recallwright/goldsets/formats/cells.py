"""Reads and writes a question, labels, a list or a number in a cell. A ValueError gives the cause and the fix."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any, Self

from recallwright.core.errors import RecallwrightError
from recallwright.core.validation import parse_json
from recallwright.goldsets.formats.headers import QUESTION, WRAPPERS, fold
from recallwright.goldsets.formats.printed import listed, unpacked

_NOTHING = {"", "-", "–", "—", "?", "n/a", "na", "none", "null", "nan", "<na>", "tbd", "todo"}
_YES = {"true", "t", "yes", "y", "x", "1", "1.0", "✓", "✔", "wahr", "ja", "vrai", "oui", "sí", "verdadero", "是"}
_NO = {"false", "f", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non", "falso", "否"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)|\d([.,]\d+)?[Ee]\+[1-9]\d")
_QUESTION_KEYS = {"query", "input", "message", *QUESTION.split(), *WRAPPERS.split()}
_NUMBER = re.compile(r"-?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf'{_STRING}|“[^“”]*”|\{{(?:{_STRING}|[^{{}}"])*\}}|[^"“{{;；,，|\r\n]+|.', re.DOTALL)
# A name such as 7.0 is written in quotes, since pandas writes the id 7 that way.
_PLAIN_NAME = re.compile(r'(?!\d+\.0$)[^"“{\[;；,，|\r\n]+')


class Converted(str):
    """Marks a cell whose text a spreadsheet has replaced with something else."""

    problem: str

    def __new__(cls, text: str, problem: str) -> Self:
        cell = super().__new__(cls, text)
        cell.problem = problem
        return cell


def intact(cell: str) -> str:
    if isinstance(cell, Converted):
        raise ValueError(cell.problem)
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError("is what a spreadsheet left in place of the value. Format it as text and type it again")
    return cell[1:] if _SPREADSHEET_ERROR.fullmatch(cell.lstrip("'")) else cell.strip()


def as_meant(text: str) -> str:
    """Text that looks like a spreadsheet's damage is marked with an apostrophe, which `intact` removes."""
    return "'" + text if _SPREADSHEET_ERROR.fullmatch(text.lstrip("'")) else text


def is_nothing(cell: str) -> bool:
    return cell.strip().casefold() in _NOTHING


def read_flag(cell: str) -> bool | None:
    word = unicodedata.normalize("NFKC", cell).strip().casefold()
    if word not in _YES | _NO | _NOTHING:
        raise ValueError("is neither yes nor no. Write true or false")
    return None if word in _NOTHING else word in _YES


def number_in(cell: str) -> float | None:
    """Reads a number with a decimal point or a decimal comma."""
    plain = unicodedata.normalize("NFKC", cell).strip()
    return float(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else None


def read_whole(cell: str) -> int | None:
    if is_nothing(cell):
        return None
    number = number_in(cell)
    # 1.000 is one or a thousand, depending on who wrote it.
    if number is None or not number.is_integer() or re.search(r"[.,]000$", cell):
        raise ValueError("is not a whole number. Write digits only, such as 5")
    return int(number)


def read_share(cell: str) -> float | None:
    if is_nothing(cell):
        return None
    if (number := number_in(cell.removesuffix("%"))) is None:
        raise ValueError("is not a number. Write it as 0.8 or 80%")
    return number / 100 if cell.endswith("%") else number


def read_json_cell(cell: str) -> Any:
    """Reads the cell as JSON where it is JSON, and otherwise as text."""
    with suppress(RecallwrightError):
        return parse_json(cell, "")
    return cell or None


def read_turns(value: Any) -> list[Any]:
    """Unwraps a question from an object or from chat messages. Earlier questions come before it."""
    inner = unpacked(value)
    if isinstance(inner, list) and inner and all(isinstance(each, dict) and "content" in each for each in inner):
        return [each["content"] for each in inner if each.get("role", each.get("type")) in ("user", "human")] or [None]
    if not isinstance(inner, dict) or not inner:
        return [value]
    found = [each for key, each in inner.items() if fold(str(key)) in _QUESTION_KEYS]
    if len(found) != 1:
        raise ValueError("is an object in which no one key names the question. Name it with --columns query=HEADER.KEY")
    return found if isinstance(found[0], str) else read_turns(found[0])


def read_list(cell: str, separators: str) -> list[Any]:
    if cell.startswith("[") and (items := _bracketed(cell)) is not None:
        return items
    return [part.strip() for part in re.split(f"[{separators}\r\n]", cell) if part.strip()]


def write_list(items: list[str], separators: str) -> str:
    plain = ("; " if separators else "\n").join(items)
    return plain if not plain.startswith("[") and read_list(plain, separators) == items else _dump(items)


def read_labels(cell: str, commas: bool | None = None) -> list[Any]:
    """Reads labels such as `a; b|c; faq "within 60 days"`. `commas` says whether a comma separates them."""
    if is_nothing(cell):
        return []
    if (items := _bracketed(cell)) is not None:
        return items
    labels: list[list[list[str]]] = [[[]]]
    for token in _TOKEN.findall(cell):
        if token in ",，" and commas is None:
            raise ValueError(
                "holds a comma, which may separate two ids or be part of one. "
                "Separate ids with a semicolon, or pass --commas-separate or --commas-in-ids"
            )
        if token in ";；\r\n" or (commas and token in ",，"):
            labels.append([[]])
        elif token == "|":
            labels[-1].append([])
        elif labels[-1][-1] or not token.isspace():
            labels[-1][-1].append(token)
    choices = [[_option(tokens) for tokens in label if tokens] for label in labels]
    return [options[0] if len(options) == 1 else {"anyOf": options} for options in choices if options]


def write_labels(labels: list[Any]) -> str:
    """Writes the short form wherever it reads back the same, and otherwise JSON."""
    choices = [label["anyOf"] if isinstance(label, dict) and "anyOf" in label else [label] for label in labels]
    parts = [" | ".join(map(_spelt, options)) for options in choices]
    short = ("\n" if any('"' in part for part in parts) else "; ").join(parts)
    with suppress(ValueError):
        if read_labels(short) == labels:
            return short
    return _dump(labels)


def _option(tokens: list[str]) -> Any:
    *before, last = tokens[:-1] if tokens[-1].isspace() else tokens
    if '"' in tokens or "“" in tokens:
        raise ValueError('has a quotation mark that is never closed. Write a quote label as: document "quoted text"')
    if last[0] == "{" and not before and re.match(r'\{\s*"', last):
        return read_json_cell(last)
    if last[0] not in '"“':
        if any(token[0] in '"“' for token in before):
            raise ValueError("goes on after a quote. Separate labels with a semicolon or a new line")
        return "".join(tokens).strip()
    name = "".join(before).strip().removesuffix(":").strip()
    if not name:
        return _unquoted(last)
    return {"document": _unquoted(name) if re.fullmatch(_STRING, name) else name, "quote": _unquoted(last)}


def _unquoted(token: str) -> str:
    with suppress(ValueError):
        return str(json.loads(token, strict=False))
    return token[1:-1]


def _spelt(option: Any) -> str:
    if isinstance(option, str):
        return option if _PLAIN_NAME.fullmatch(option) else _dump(option)
    if option.keys() == {"document", "quote"}:
        return f"{_spelt(option['document'])} {_dump(option['quote'])}"
    return _dump(option)


def _bracketed(cell: str) -> list[Any] | None:
    """Reads a printed list, or a printed object as a list of one."""
    if (printed := unpacked(cell)) is not cell:
        return listed(printed)
    if cell.startswith("[") and cell.endswith("]") and re.search("[;,|\n]", cell) and cell.count("[") == 1:
        raise ValueError('is not a valid list. Write it as a; b or as ["a", "b"]')
    return None


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
