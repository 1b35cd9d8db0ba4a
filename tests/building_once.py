"""Builds once what a command builds each time it starts, for a process that runs or forks many commands."""

from functools import cache

import typer.main

from recallwright.cli.main import app
from recallwright.core.models import Model


def keep_the_command_line():
    """Typer reads every command's signature on each call, which takes longer than most commands do."""
    typer.main.get_group = cache(typer.main.get_group)
    typer.main.get_command(app)


def build_the_models(base=Model):
    """Builds the validators of the models that are imported, which otherwise wait for their first use."""
    for model in base.__subclasses__():
        model.model_rebuild(raise_errors=False)
        build_the_models(model)
