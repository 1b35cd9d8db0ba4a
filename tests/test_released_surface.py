"""Whatever the manual of a release showed is still there. The rest may change."""

import json
from pathlib import Path

import pytest

from recallwright import ChatPanel
from recallwright.config.loading import build_config
from tests.surface import surface

RELEASED = json.loads(Path(__file__).with_name("released.json").read_bytes())


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_released_is_gone(part):
    assert set(RELEASED[part]) - set(surface()[part]) == set()


def test_a_chat_panel_has_its_page(page, tmp_path):
    settings = {"use": {"baseURL": "http://app"}, "chat": {"input": "#q"}, "goldsets": ["gold.json"]}
    chat = ChatPanel(page, build_config(settings, tmp_path / "config.json"))
    assert chat.page is page
