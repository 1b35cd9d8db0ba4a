"""The manual says only what is so."""

import json
import re
import shlex
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

import recallwright
from recallwright.config.loading import build_config, overlay
from recallwright.config.settings import Settings
from recallwright.core.gold import GoldQuery, GoldSet
from recallwright.core.validation import validate
from tests.surface import commands

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LEAST = {"use": {"baseURL": "http://app"}, "chat": {"input": "#q"}, "goldsets": ["gold.json"]}
COMMON = {"--config", "--profile", "--base-url"}


def blocks(doc, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", doc.read_text(encoding="utf-8"))


def links(doc):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", doc.read_text(encoding="utf-8"))


def command_lines(doc):
    """Gives the arguments of each `recallwright` command in the doc's shell blocks."""
    lines = "\n".join(blocks(doc, "sh")).replace("\\\n", " ").splitlines()
    split = (shlex.split(line, comments=True) for line in lines)
    return [
        words[words.index("recallwright") + 1 :] for words in split if "recallwright" in words[:2] and words[0] != "cd"
    ]


def configs_and_gold(doc):
    """Gives the doc's JSON blocks, less the excerpts of a run, which need only parse."""
    return [block for block in blocks(doc, "json") if "verdict" not in json.loads(block)]


def each_doc_with(find):
    """Makes a case of each doc in which `find` finds something, so that every case checks something."""
    found = [pytest.param(doc, things, id=doc.name) for doc in DOCS if (things := find(doc))]
    assert found, f"{find.__name__} finds nothing in any doc"
    return pytest.mark.parametrize(("doc", "found"), found)


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for field in annotation.model_fields.values():
            yield field.alias
            if field.alias not in ("audit", "ann"):
                yield from keys_of(field.annotation)
    for inner in get_args(annotation):
        yield from keys_of(inner)


@each_doc_with(configs_and_gold)
def test_documented_json_is_valid(doc, found, monkeypatch, tmp_path):
    for block in found:
        for name in re.findall(r"\$\{(\w+)\}", block):
            monkeypatch.setenv(name, "http://from-the-environment")
        value = json.loads(block)
        if "queries" in value:
            validate(GoldSet, value, doc.name)
        elif "query" in value:
            validate(GoldQuery, value, doc.name)
        else:
            for profile in [None, *value.get("profiles", ())]:
                build_config(overlay(LEAST, value) | {"profiles": value.get("profiles", {})}, tmp_path / "c", profile)


@each_doc_with(command_lines)
def test_documented_commands_parse(doc, found):
    known = dict(commands())
    for words in found:
        size = 1 if words[0] in known else 2
        known[" ".join(words[:size])].make_context(words[0], words[size:])


@pytest.mark.parametrize("language", ["json", "sh"])
def test_no_block_escapes_its_check_by_another_label(language):
    others = {"json": "jsonc|json5|JSON", "sh": "bash|shell|console|zsh"}[language]
    assert [doc.name for doc in DOCS if blocks(doc, f"(?:{others})")] == []


@each_doc_with(links)
def test_links_lead_somewhere(doc, found):
    for target, anchor in found:
        path = doc.parent / target if target else doc
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], target


def test_the_readme_leads_to_every_page():
    linked = {ROOT / target for target, _ in links(ROOT / "README.md")}
    assert set(DOCS) - linked == {ROOT / "README.md"}


def test_the_reference_has_every_command_and_flag():
    rows = (ROOT / "docs/cli.md").read_text(encoding="utf-8").partition("## Extras")[0].splitlines()
    for name, command in commands():
        [row] = [row for row in rows if re.match(rf"\| `{name}[ `]", row)]
        flags = {param.opts[0] for param in command.params if param.opts[0].startswith("--")}
        assert set(re.findall(r"`(--[\w-]+)`", row)) == flags - COMMON, name


def test_the_reference_has_every_setting():
    documented = set(re.findall(r"[\w$]+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "docs/config.md").read_text()))))
    assert set(keys_of(Settings)) - documented == set()


def test_the_reference_has_every_public_name():
    doc = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")
    for name in recallwright.__all__:
        assert f"`{getattr(recallwright, name).__name__}" in doc
