"""Lists the names that today's product offers. Only those that the manual shows are pinned, in released.json."""

import dataclasses
import inspect
import json
import re
from typing import get_args

import pytest
import typer
from pydantic import BaseModel

import recallwright
from recallwright.cli.main import app
from recallwright.config.presets import preset_names
from recallwright.config.settings import Settings
from recallwright.gate.run import Run
from recallwright.plugin import hooks
from recallwright.plugin.expect import IndexContract, RetrievalExpectation


def commands(group=None, names=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*names, name))
        else:
            yield " ".join([*names, name]), command


def key_paths(annotation, above=""):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for field in annotation.model_fields.values():
            yield above + field.alias
            yield from key_paths(field.annotation, f"{above}{field.alias}.")
    for inner in get_args(annotation):
        yield from key_paths(inner, above)


def json_keys(model):
    """Gives the keys of the model's JSON, and those of the objects directly under them."""
    schema = model.model_json_schema(mode="serialization")
    for key, value in schema["properties"].items():
        yield key
        for name in re.findall(r"#/\$defs/(\w+)", json.dumps(value)):
            yield from (f"{key}.{inner}" for inner in schema["$defs"][name].get("properties", ()))


def attributes(name, thing):
    """A function's parameters carry their position, because a caller may pass them without their names."""
    yield name
    if inspect.isfunction(thing):
        yield from (f"{name}({at}: {each})" for at, each in enumerate(inspect.signature(thing).parameters))
    elif isinstance(thing, type):
        fields = [each.name for each in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        members = {*dir(thing), *fields, *getattr(thing, "model_fields", ())} - {*dir(BaseModel), *dir(Exception)}
        for member in (each for each in members if not each.startswith("_")):
            yield from attributes(f"{name}.{member}", inspect.getattr_static(thing, member, None))
        if not issubclass(thing, BaseModel | Exception):
            yield from attributes(f"{name}.__init__", thing.__init__)


def pytest_options():
    parser = pytest.Parser(_ispytest=True)
    hooks.pytest_addoption(parser)
    return [name for option in parser.getgroup("recallwright").options for name in option.names()]


def surface():
    public = {name: getattr(recallwright, name) for name in recallwright.__all__}
    public |= {"index_contract": IndexContract, "expectation": RetrievalExpectation}
    parts = {
        "commands and flags": [
            f"{name} {flag}".strip()
            for name, command in commands()
            for flag in ["", *(flag for param in command.params for flag in param.opts if flag.startswith("-"))]
        ],
        "pytest options": pytest_options(),
        "fixtures": [
            name for name, value in vars(hooks).items() if "Fixture" in type(value).__name__ and name[0] != "_"
        ],
        "config keys": key_paths(Settings),
        "presets": preset_names(),
        "public names": [line for name, thing in public.items() for line in attributes(name, thing)],
        "run keys": json_keys(Run),
    }
    return {part: sorted(set(names)) for part, names in parts.items()}
