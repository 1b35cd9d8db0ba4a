"""Says which code and which gold queries a run judged."""

import os
import subprocess
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from recallwright.core.gold import GoldQuery

# CI checks out a commit and no branch, so only its variables know the name.
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME")


def commit_and_branch(folder: Path) -> tuple[str | None, str | None]:
    """Asks git. Outside a repository, or without git, neither is known."""
    if len(answer := _git(folder, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()) != 2:
        return None, None
    commit, branch = answer
    return commit, next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), None) if branch == "HEAD" else branch


def changed_since(file: Path, folder: Path) -> set[str]:
    """Gives the paths in the folder that were added or edited after the file's last commit, as far as git knows."""
    if not (commit := _git(file.parent, "log", "-1", "--format=%H", "--", file.name).strip()):
        return set()
    listings = ("diff", "-z", "--name-only", "--relative", commit), ("ls-files", "-z", "--others")
    return {path for listing in listings for path in _git(folder, *listing).split("\0") if path}


def _git(folder: Path, *arguments: str) -> str:
    try:
        return os.fsdecode(subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError):
        return ""


def gold_digest(queries: Iterable[GoldQuery]) -> str:
    lines = sorted(f"{query.id} {query.frozen or query.digest()}" for query in queries)
    return sha256("\n".join(lines).encode()).hexdigest()[:16]
