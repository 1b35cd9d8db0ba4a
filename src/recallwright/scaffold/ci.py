"""The CI recipes that `init --ci` writes."""

import re
from pathlib import Path
from typing import Literal

from recallwright.scaffold.wheel import installed_extras, own_wheel

Provider = Literal["github", "gitlab"]

_DATA = Path(__file__).with_name("recipe_data")
_TO_REQUIRE: dict[Provider, str] = {
    "github": "Make recall-gate a required check of your branch.",
    "gitlab": 'Include .gitlab/recall.yml in .gitlab-ci.yml, and switch on "Pipelines must succeed".',
}
_MERGE_REQUEST_JOBS = re.compile(r"^[^#\n]*(merge_request_event|merge_requests|CI_MERGE_REQUEST_I?ID)", re.MULTILINE)
_STAGES = re.compile(r"^stages:.*(?:\n[ \t#-].*|\n$)*", re.MULTILINE)


def recipe_files(provider: Provider, demo: bool = False, repository: Path = Path()) -> dict[str, str | bytes]:
    """Gives each file's content, by its path from the repository's root."""
    texts = {
        f".{provider}/{path.relative_to(folder).as_posix()}": path.read_text(encoding="utf-8")
        for folder in (_DATA / "common", _DATA / provider)
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".yml", ".py", ".txt")
    }
    (name, wheel), extras = own_wheel(), ",".join([*installed_extras(), *["demo"] * demo])
    texts[f".{provider}/recall-requirements.txt"] += f"./.{provider}/{name}{f'[{extras}]' if extras else ''}\n"
    if provider == "gitlab" and (theirs := repository / ".gitlab-ci.yml").is_file():
        texts[".gitlab/recall.yml"] = _fitted(texts[".gitlab/recall.yml"], theirs.read_text("utf-8-sig", "replace"))
    return {**texts, f".{provider}/{name}": wheel}


def next_steps(provider: Provider) -> str:
    return (
        "For CI:\n"
        "  1. Have the config's webServer index your documents and start your app.\n"
        f"  2. Add the packages that it needs to .{provider}/recall-requirements.txt.\n"
        f"  3. Commit .{provider}, the config, the gold set and its baseline.\n"
        f"  4. {_TO_REQUIRE[provider]}"
    )


def _fitted(recipe: str, theirs: str) -> str:
    """Puts the gate into the pipeline that decides a team's merges, and into a stage that they have."""
    if _MERGE_REQUEST_JOBS.search(theirs):
        recipe = recipe.replace("  # only: [merge_requests]", "  only: [merge_requests]")
    if (stages := _STAGES.search(theirs)) and not re.search(r"(?<![\w-])test(?![\w-])", re.sub("#.*", "", stages[0])):
        recipe = recipe.replace("  stage: test", "  stage: .post", 1)
    return recipe
