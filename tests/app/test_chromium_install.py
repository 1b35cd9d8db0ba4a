"""What `recallwright browser` asks Debian for. A stand-in for apt puts a program on PATH for each package."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from recallwright.app import chromium_install
from tests.gating import command


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Starts from a Debian machine with no browser, and lists the packages of each install."""
    installs = []

    def apt(words, **_):
        assert "apt-get" in words
        if packages := {word for word in words if word.startswith("chromium")}:
            installs.append(packages)
        for name in packages:
            (tmp_path / name).touch(0o755)

    playwright = SimpleNamespace(chromium=SimpleNamespace(executable_path=tmp_path / "absent"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("RECALLWRIGHT_BROWSER", raising=False)
    monkeypatch.setattr("recallwright.app.chromium._NAMES", ("chromium",))
    monkeypatch.setattr(chromium_install, "Path", lambda _: tmp_path)
    monkeypatch.setattr(chromium_install.platform, "freedesktop_os_release", lambda: {"ID": "debian"})
    monkeypatch.setattr(chromium_install.subprocess, "run", apt)
    monkeypatch.setattr(chromium_install, "sync_playwright", lambda: nullcontext(playwright))
    return installs


def test_the_whole_browser_is_installed_only_once_a_window_is_wanted(installed):
    for flags in (["--headless"], ["--headless"], [], []):
        assert command("browser", *flags).endswith("/chromium-headless-shell")
    assert installed == [{"chromium-headless-shell"}, {"chromium-headless-shell", "chromium"}]
