"""Shows the user a page on which `init` found no chat, so that they can say where it is."""

import json
from pathlib import Path

from playwright.sync_api import Page

from recallwright.core.wording import shorten
from recallwright.files.reading import display_path
from recallwright.files.writing import ignore_in_git, replacing
from recallwright.reports.escaping import one_line
from recallwright.scaffold.discover.controls import find_all
from recallwright.scaffold.discover.draft import HINTS

SCREENSHOT = Path("recall-results/init.png")
_MOST_CONTROLS = 20


def describe_page(page: Page, folder: Path) -> str:
    """Saves a screenshot, lists the page's controls, and shows the settings to write."""
    with replacing(folder / SCREENSHOT) as draft:
        draft.write_bytes(page.screenshot())
    ignore_in_git(folder / SCREENSHOT.parent, SCREENSHOT.name)
    controls = find_all(page.main_frame, "control", most=_MOST_CONTROLS)
    listed = [f"  {one_line(shorten(each.caption, 30)):<30}  {one_line(each.selector)}" for each in controls]
    example = {"chat": {"setup": [{"click": "SELECTOR"}], "input": "SELECTOR", "send": "SELECTOR"}}
    return "\n".join(
        [
            f"A screenshot is in {display_path(folder / SCREENSHOT)}. "
            + ("The page's controls, and their selectors:" if listed else "The page has no controls."),
            *listed,
            f"Put the clicks that lead to the chat, its box or its button in {display_path(folder / HINTS)}, "
            "and run this command again. Leave out what init finds by itself:",
            f"  {json.dumps(example)}",
        ]
    )
