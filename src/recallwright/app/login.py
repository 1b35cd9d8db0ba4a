"""Lets a person sign in, and saves the session, for `recallwright login`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread

from playwright.sync_api import Error

from recallwright.app.page_steps import visit
from recallwright.app.personas import request_args, saved_state_file
from recallwright.app.session import open_identities
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.files.writing import ignore_in_git, write_text

_LOOK_MS = 250


def sign_in_by_hand(config: Config, persona: str | None, say: Callable[[str], None]) -> Path:
    with open_identities(config, headed=True) as identities:
        login = identities.login_of(persona)
        marker = login and login.signed_in
        context = identities.new_context(request_args(config, persona) | {"no_viewport": True})
        page = context.new_page()
        visit(page, config, (login and login.path) or config.start_path)
        say(
            "Sign in in the browser window"
            + (f"; it closes when {marker} appears." if marker else ", then press Enter here.")
        )
        entered, hung_up = Event(), Event()
        Thread(target=lambda: (entered if sys.stdin.readline() else hung_up).set(), daemon=True).start()
        try:
            while not (entered.is_set() or (marker and page.locator(marker).first.is_visible())):
                if hung_up.is_set() and not marker:
                    raise RecallwrightError("there is no terminal to press Enter in. Set login.signedIn.")
                page.wait_for_timeout(_LOOK_MS)
            state = context.storage_state(indexed_db=True)
        except Error:
            raise RecallwrightError("the window was closed first, so nothing was saved. Run it again.") from None
    if not (state.get("cookies") or state.get("origins")):
        raise RecallwrightError("the browser holds no session, so nothing was saved. Finish signing in first.")
    file = saved_state_file(config, persona)
    ignore_in_git(file.parent, file.name)
    write_text(file, json.dumps(state), mode=0o600)
    return file
