"""Writes new suites, from the package's copy of the suite at the repository's root."""

from collections.abc import Mapping
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import join_first
from recallwright.files.reading import display_path
from recallwright.files.writing import replacing

STANDARD_TESTS = ("e2e/test_index_contract.py", "e2e/test_recall.py", "e2e/test_isolation.py")
_CHAT_TESTS = ("e2e/__init__.py", "e2e/test_chat.py", "pages/help_centre.py", "pages/login.py")
_DEMO = ("playwright.config.json", *STANDARD_TESTS, *_CHAT_TESTS, "goldsets", "fixtures", "schemas")
_IGNORED = ".auth/\n.demo/\nrecall-results/\ntest-results/\n"
_PACKAGE = Path(__file__).resolve().parents[1]


def suite_root() -> Path:
    """Finds the suite: inside the package in a wheel, and at the repository's root in an editable install."""
    packaged = _PACKAGE / "_suite"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1]


def packaged_files(*names: str) -> dict[str, str]:
    """Gives the text of these files, and of the files in these folders, by path."""
    root = suite_root()
    paths = (path for name in names for path in (root / name, *sorted((root / name).rglob("*"))))
    return {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.is_file() and not path.name.startswith(".")
    }


def demo_files() -> dict[str, str]:
    return packaged_files(*_DEMO)


def write_new(folder: Path, files: Mapping[str, str | bytes]) -> list[str]:
    """Writes all of the files or, if one is there already with other content, none. Gives those that were new."""
    contents = {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}
    there = [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]
    refuse_clashes(folder, [name for name in there if not _holds(folder / name, contents[name])])
    new = {name: content for name, content in contents.items() if name not in there}
    if not (folder / ".gitignore").exists():
        new[".gitignore"] = _IGNORED.encode()
    for name, content in new.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    return list(new)


def refuse_clashes(folder: Path, clashes: list[str]) -> None:
    if clashes:
        raise RecallwrightError(
            f"{display_path(folder)} already has {join_first(clashes, 3)}, and init overwrites nothing. "
            "Name another folder."
        )


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
