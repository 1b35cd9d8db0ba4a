"""All that relies on the insides of another plugin is here. tests/plugin/test_private.py shows that it still works."""

from collections.abc import Callable

import pytest
from playwright.sync_api import BrowserContext


def bare_new_context(request: pytest.FixtureRequest) -> Callable[..., BrowserContext]:
    """Gives pytest-playwright's `new_context` without `browser_context_args`, which a persona must be able to replace.

    That fixture copies those arguments when it is set up, and refuses any that a caller repeats.
    """
    shared = request.getfixturevalue("browser_context_args")
    held_back = {name: shared.pop(name) for name in list(shared)}
    try:
        new_context: Callable[..., BrowserContext] = request.getfixturevalue("new_context")
        return new_context
    finally:
        shared |= held_back
