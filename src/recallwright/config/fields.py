"""Field types that are checked when the config loads, so that a mistake never surfaces in the middle of a run."""

import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import jsonpath_rfc9535 as jsonpath
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, ValidationInfo

from recallwright.core.models import Model

_EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def _check_path(path: str) -> str:
    try:
        jsonpath.compile(path)
    except (jsonpath.JSONPathError, RecursionError) as error:
        raise ValueError(f"is not a JSONPath such as $.chunks: {error}") from None
    return path


def _check_filter(expression: str) -> str:
    try:
        jsonpath.compile(f"$[?{expression}]")
    except (jsonpath.JSONPathError, RecursionError) as error:
        raise ValueError(f"is not a JSONPath filter such as @.type == 'sources': {error}") from None
    return expression


def _check_regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


def _check_origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        # Python's own message quotes a piece of the URL, which may be a piece of its password.
        raise ValueError("has no valid host and port. In a password, percent-encode / ? # and @") from None
    if parts.scheme not in ("http", "https") or not parts.hostname or port == 0:
        raise ValueError("must be a URL that starts with http:// or https://")
    return url


def host_and_port(address: str) -> tuple[str, int]:
    parts = urlsplit(f"//{address}")
    if not parts.hostname or not parts.port or parts.netloc != address:
        raise ValueError
    return parts.hostname, parts.port


def reachable(address: str) -> str:
    """Gives the address at which a program on this machine reaches what listens on the given one."""
    host, _, port = address.rpartition(":")
    return f"{_EVERY_INTERFACE.get(host, host)}:{port}"


def _check_address(address: str) -> str:
    try:
        host_and_port(address)
    except ValueError:
        raise ValueError("must be a host and a port, such as 127.0.0.1:4318") from None
    return address


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    try:
        return Path((info.context or {}).get("folder", ""), path.expanduser())
    except RuntimeError:
        raise ValueError("starts with ~, but names no home folder. Write ~/ for your own") from None


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


ONE_OR_MORE = BeforeValidator(_listed, json_schema_input_type=str | list[str])
"""Lets a single text stand for a list of one."""
JsonPath = Annotated[str, AfterValidator(_check_path)]
JsonPaths = Annotated[tuple[JsonPath, ...], ONE_OR_MORE, Field(min_length=1)]
Filter = Annotated[str, AfterValidator(_check_filter)]
Regex = Annotated[str, AfterValidator(_check_regex)]
Url = Annotated[str, AfterValidator(_check_origin)]
Address = Annotated[str, AfterValidator(_check_address)]
File = Annotated[Path, AfterValidator(_beside_config)]
"""Written relative to the config file."""
Selector = Annotated[str, StringConstraints(min_length=1)]
Milliseconds = Annotated[int, Field(ge=1, le=3_600_000)]
Reference = Annotated[str, StringConstraints(pattern=r"^[\w.]+:\w+$")]
"""`module:name`, imported from beside the config file."""


class Pick(Model):
    path: JsonPath
    regex: Regex | None = None
    """Keeps the first group, or the whole match, of the selected text."""


def _picked(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


PickField = Annotated[Pick, BeforeValidator(_picked, json_schema_input_type=str | Pick)]
