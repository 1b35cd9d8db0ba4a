"""Reads YAML, in which promptfoo keeps its tests."""

from typing import Any

import yaml

from recallwright.core.errors import RecallwrightError

_MOST_VALUES = 5_000_000


class _Loader(yaml.composer.Composer, yaml.CBaseLoader):
    """libyaml parses, since PyYAML refuses `{query: Why?}`. Python nests the values, since C would crash on depth."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


def parse_yaml(text: str, name: str) -> Any:
    """Reads every scalar as text, as in a spreadsheet. YAML's own rules would turn the id 007 into 7."""
    try:
        data = _Loader(text).get_single_data()
        size = _size(data, {})
    except yaml.YAMLError as error:
        raise RecallwrightError(f"{name} is not valid YAML: {' '.join(str(error).split())}. Correct it.") from None
    except RecursionError:
        raise RecallwrightError(f"{name} is nested too deeply. Simplify it.") from None
    if size > _MOST_VALUES:
        raise RecallwrightError(f"{name} is over the limit of {_MOST_VALUES:,} values, aliases expanded. Split it.")
    return data


def _size(value: Any, known: dict[int, int]) -> int:
    if not isinstance(value, dict | list):
        return 1
    if id(value) not in known:
        inner = value.values() if isinstance(value, dict) else value
        known[id(value)] = 1 + sum(_size(each, known) for each in inner)
    return known[id(value)]
