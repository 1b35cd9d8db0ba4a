"""Tells the model gateway of each question that reaches the app, for the mean cost of one."""

from contextlib import closing

from recallwright.config.settings import Settings
from recallwright.listening.desk import DeskClient


def count_question(settings: Settings) -> None:
    """Is called where the question is sent, since a retry or an earlier turn has its cost too."""
    if settings.models:
        with closing(DeskClient("models", settings.models.listen)) as gateway:
            gateway.call("count_question")
