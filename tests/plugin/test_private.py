"""These fail when a new pytest-playwright breaks what plugin/private.py relies on."""

import pytest

from recallwright.plugin.private import bare_new_context


@pytest.fixture
def browser_context_args():
    return {"locale": "de-DE"}


def test_a_context_may_replace_a_shared_argument_which_is_then_put_back(request, browser, browser_context_args):
    page = bare_new_context(request)(locale="fr-FR").new_page()
    assert page.evaluate("navigator.language") == "fr-FR"
    assert browser_context_args == {"locale": "de-DE"}
