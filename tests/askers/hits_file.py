"""Reads a hits file as `run --from` does."""

from recallwright.askers.base import AskOptions
from recallwright.askers.file import FileAsker
from recallwright.config.loading import build_config
from recallwright.core.question import Job, Question


def asker_of(path):
    return FileAsker(build_config({"goldsets": ["gold.json"]}, path), AskOptions(hits_file=path), None)


def read_hits(path):
    asker = asker_of(path)
    return {name: asker.get(Job(name, Question(""))) for name in asker._content}
