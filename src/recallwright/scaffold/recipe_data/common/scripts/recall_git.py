"""What the recall jobs ask of git, on any CI service. It needs only Python and git.

compare COMMIT FILE   Says what changes the gate since COMMIT, and copies that commit's baseline to FILE.
fetch-history         Gets the history file from its branch.
save-history          Commits the history file to its branch, and pushes that.
nightly-branch        Pushes the branch on which GitLab's schedule finds the nightly job and no other.
"""

import json
import os
import posixpath
import re
import subprocess
import sys
from base64 import b64encode
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

CONFIG = "playwright.config.json"
HISTORY_FILE = "recall-history.jsonl"
HISTORY_BRANCH = "recall-history"
NIGHTLY_BRANCH = "recall-nightly"
NIGHTLY_PIPELINE = "include:\n  - project: $CI_PROJECT_PATH\n    file: .gitlab/recall.yml\n"
# Besides the config and the files that it names, these decide what is run and how it is judged.
GATE_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".github/*recall*", ".gitlab/*recall*")
# Settings that name a file or a folder which is part of the gate. Gold sets and baselines are left to `run --against`.
FILE_SETTINGS = ("testDir", "judgeExamples", "file")
REFERENCE = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*")


def changes_to_the_gate(target: str) -> str:
    """Names what the change edits in the gate itself. Any setting can turn red into green, so none is left out."""
    old, new = (parse_config(file_at(commit, CONFIG)) for commit in (target, "HEAD"))
    if not old:
        return ""
    settings = sorted(name for name in old.keys() | new.keys() if name != "$schema" and old.get(name) != new.get(name))
    patterns = [*GATE_FILES, *files_named_in(old), *files_named_in(new)]
    files = [path for path in changed_files(target) if any(fnmatchcase(path, each) for each in patterns)]
    parts = [f"{as_code(settings)} in {CONFIG}"] * bool(settings) + [as_code(files)] * bool(files)
    return f"**Review the gate:** this change edits what is judged: {'; '.join(parts)}." if parts else ""


def files_named_in(value: Any, key: str = "") -> Iterator[str]:
    """Yields a pattern for the tests, and for the module or package of each `module:name`, such as a page object."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from files_named_in(each, name)
    elif isinstance(value, str) and key in FILE_SETTINGS:
        yield from (beside_config(value), beside_config(f"{value}/*"))
    elif isinstance(value, str) and (reference := REFERENCE.fullmatch(value)):
        top = reference[1].partition(".")[0]
        yield from (beside_config(f"{top}.py"), beside_config(f"{top}/*"))


def sources() -> list[str]:
    """Lists the files and folders that the config and its gold sets name as the source of the app's documents."""
    config = parse_config(file_at("HEAD", CONFIG))
    found = [beside_config(name) for name in sources_in(config)]
    for gold in map(beside_config, config.get("goldsets") or ()):
        names = sources_in({"source": parse_config(file_at("HEAD", gold)).get("source")})
        found += [posixpath.normpath(posixpath.join(posixpath.dirname(gold), name)) for name in names]
    return found


def sources_in(value: Any) -> Iterator[str]:
    for key, each in value.items() if isinstance(value, dict) else ():
        path = each.get("path") if isinstance(each, dict) else each
        yield from [path] if key == "source" and isinstance(path, str) else sources_in(each)


def as_code(names: list[str]) -> str:
    shown = ", ".join(f"`{' '.join(name.replace('`', ' ').split())}`" for name in names[:10])
    return shown + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def changed_files(target: str) -> list[str]:
    return git("diff", "--name-only", "--no-renames", "-z", target, "HEAD").split("\0")[:-1]


def copy_baseline(target: str, copy: Path) -> bool:
    """Copies the target's baseline, found through the target's own config, which the change cannot edit."""
    path = baseline_path(parse_config(file_at(target, CONFIG)))
    baseline = file_at(target, path) if path else None
    if baseline is not None:
        copy.write_text(baseline, encoding="utf-8")
    return baseline is not None


def compare(target: str, copy: str) -> None:
    print(changes_to_the_gate(target))
    Path(copy).unlink(missing_ok=True)
    if not copy_baseline(target, Path(copy)):
        print("The target branch has no baseline, so a weakened gate cannot be called out.")


def fetch_history() -> None:
    sign_in_git()
    if git("ls-remote", remote(), f"refs/heads/{HISTORY_BRANCH}"):
        git("fetch", "--depth", "1", remote(), f"+refs/heads/{HISTORY_BRANCH}:refs/recall/history")
        Path(HISTORY_FILE).write_text(file_at("refs/recall/history", HISTORY_FILE) or "", encoding="utf-8")


def save_history() -> None:
    """Commits without leaving the checkout. The push is never forced, so another job's lines cannot be lost."""
    if not Path(HISTORY_FILE).exists():
        return
    sign_in_git()
    tree = tree_of(HISTORY_FILE, Path(HISTORY_FILE).read_text(encoding="utf-8"))
    parent = git("for-each-ref", "--format=%(objectname)", "refs/recall/history").split()
    identity = ("-c", "user.name=Recall history", "-c", "user.email=recall-history@example.invalid")
    commit = git(
        *identity, "commit-tree", tree, "-m", "Add a run to the recall history", *(["-p", *parent] if parent else [])
    )
    git("push", remote(), f"{commit.strip()}:refs/heads/{HISTORY_BRANCH}")


def nightly_branch() -> None:
    commit = git("commit-tree", tree_of(".gitlab-ci.yml", NIGHTLY_PIPELINE), "-m", "Run the nightly recall job alone")
    git("push", "origin", f"{commit.strip()}:refs/heads/{NIGHTLY_BRANCH}")


def tree_of(name: str, text: str) -> str:
    blob = git("hash-object", "-w", "--stdin", given=text).strip()
    return git("mktree", "-z", given=f"100644 blob {blob}\t{name}\0").strip()


def remote() -> str:
    """Names where to push. GitLab's `origin` has the job's own token in it, which may only read."""
    return f"{url}.git" if (url := os.environ.get("CI_PROJECT_URL")) else "origin"


def sign_in_git() -> None:
    """Signs in through the environment, so that the token is in no file and no command line."""
    server = os.environ.get("GITHUB_SERVER_URL") or os.environ["CI_SERVER_URL"]
    token = os.environ.get("GH_TOKEN") or os.environ["RECALL_BOT_TOKEN"]
    os.environ.update(
        GIT_CONFIG_COUNT="1",
        GIT_CONFIG_KEY_0=f"http.{server}/.extraHeader",
        GIT_CONFIG_VALUE_0=f"Authorization: Basic {b64encode(f'x-access-token:{token}'.encode()).decode()}",
    )


def beside_config(name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(CONFIG), name))


def parse_config(text: str | None) -> Any:
    """Reads a config. A broken one counts as empty: the run says what is wrong, and the mending change can merge."""
    try:
        return json.loads((text or "{}").removeprefix("\ufeff"))
    except ValueError:
        return {}


def baseline_path(config: Any) -> str | None:
    name = (config.get("gate") or {}).get("baseline")
    return beside_config(name) if name else None


def file_at(commit: str, path: str) -> str | None:
    return git("show", f"{commit}:{path}") if git("ls-tree", commit, "--", path) else None


def git(*arguments: str, given: str | None = None) -> str:
    return subprocess.run(["git", *arguments], input=given, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


if __name__ == "__main__":
    commands: dict[str, Any] = {
        each.__name__.replace("_", "-"): each for each in (compare, fetch_history, save_history, nightly_branch)
    }
    try:
        commands[sys.argv[1]](*sys.argv[2:])
    except subprocess.CalledProcessError as error:
        sys.exit(f"`{' '.join(error.cmd)}` failed. Check its message above, and the job's permissions.")
