"""Installs a Chromium where there is none."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from recallwright.app.chromium import SETTING, find_chromium
from recallwright.core.errors import RecallwrightError

_SECONDS_PER_COMMAND = 600


def ensure_chromium(say: Callable[[str], None], headless: bool) -> str:
    """Gives the browser that the gate will use. Unless `headless`, there is also one that can show a window."""
    for commands in [[], *_ways_to_install(headless)]:
        for command in commands:
            say(f"Running: {' '.join(command)}")
            try:
                subprocess.run(command, check=True, timeout=_SECONDS_PER_COMMAND)
            except (subprocess.SubprocessError, OSError):
                break
        try:
            with sync_playwright() as playwright:
                find_chromium(playwright, headless=headless)
                return find_chromium(playwright) or playwright.chromium.executable_path
        except RecallwrightError:
            if os.environ.get(SETTING):
                raise
    raise RecallwrightError(f"no browser could be installed. Install Chromium or Chrome yourself, or set {SETTING}.")


def _ways_to_install(headless: bool) -> Iterator[list[list[str]]]:
    # Debian's package brings its own libraries, and comes from a mirror that the machine can already reach.
    if Path("/etc/debian_version").exists() and platform.freedesktop_os_release()["ID"] == "debian":
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "-qq"]
        packages = ["chromium-headless-shell", *([] if headless else ["chromium"])]
        yield [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *packages]]
    libraries = ["--with-deps"] if shutil.which("apt-get") else []
    yield [[sys.executable, "-m", "playwright", "install", *libraries, "chromium"]]
