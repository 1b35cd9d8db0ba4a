"""Reads a list or an object that was printed into a cell, by JSON, Python, pandas or NumPy."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_PRINTED = re.compile(r"\[.*\]|(array)?\(.*\)|\{.*\}", re.DOTALL)
_TOKEN = re.compile(r"""[bu]?'(?:[^'\\]|\\.)*'|[bu]?"(?:[^"\\]|\\.)*"|[\w.<>+-]+|\S""", re.DOTALL)
_WORDS = {"nan": None, "null": None, "true": True, "false": False}
_WRAPPER = re.compile(r"array|list|(np|numpy)\.(array|str_|u?int\d+|float\d+)")


def unpacked(value: Any) -> Any:
    """Returns the list or object that a text spells, and any other value as it is. Sets and arrays become lists."""
    if isinstance(value, str) and _PRINTED.fullmatch(value.strip()):
        for parse in (json.loads, _read_python):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return inner if isinstance(inner := parse(value.strip()), list | dict) else value
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _read_python(cell: str) -> Any:
    """Puts in the commas that NumPy leaves out. Without them, Python reads ['a' 'b'] as ['ab']."""
    tokens: list[str] = []
    depth = end = 0
    for match in _TOKEN.finditer(cell):
        token = match[0]
        if depth and match.start() > end and tokens[-1] not in "[({,:=" and token not in "])},:=":
            tokens.append(",")
        depth += (token in "[({") - (token in "])}")
        tokens.append(token)
        end = match.end()
    with warnings.catch_warnings(action="ignore"):
        return _value(ast.parse(" ".join(tokens), mode="eval").body)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(function, [argument]) if _WRAPPER.fullmatch(ast.unparse(function)):
            return _value(argument)
        case ast.Name(word) if word in _WORDS:
            return _WORDS[word]
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")
