"""Builds once what a command builds each time it starts, for a process that runs or forks many commands."""

from functools import cache
from pathlib import Path

import typer.main

from recallwright.app.http import open_client
from recallwright.cli.main import app
from recallwright.config.loading import build_config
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


def read_the_certificates():
    """The first HTTP client of a process reads them for all the others."""
    settings = {"use": {"baseURL": "http://127.0.0.1"}, "chat": {"input": "#question"}, "goldsets": ["gold.json"]}
    open_client(build_config(settings, Path("playwright.config.json")), None).close()
