"""Page objects as users write them."""

import time
from time import sleep

import pytest
from playwright.sync_api import expect

from recallwright import ChatPanel


class Overlapping(ChatPanel):
    """From the third question on, nobody sends until two lanes are inside `submit` together."""

    inside = 0

    def submit(self, text):
        self.text = text
        waits = text not in ("question 0", "question 1")
        Overlapping.inside += waits
        deadline = time.monotonic() + 20
        while waits and Overlapping.inside == 1:
            assert time.monotonic() < deadline
            sleep(0.01)
            time.sleep(0.01)
        self.input.fill(self.text)
        expect(self.input).to_have_value(text)
        self.page.click("#send")


class Pasting(ChatPanel):
    """Types through something that all lanes have in common. One question waits until another has overwritten it."""

    clipboard, waits_with = "", "question 2"

    def submit(self, text):
        Pasting.clipboard = text
        if text == Pasting.waits_with:
            Pasting.waits_with, deadline = None, time.monotonic() + 20
            while Pasting.clipboard == text:
                assert time.monotonic() < deadline
                sleep(0.01)
        self.input.fill(Pasting.clipboard)
        self.page.click("#send")


class Failing(ChatPanel):
    def submit(self, text):
        if text == "raise it":
            raise KeyError("no such box")
        if text == "skip it":
            pytest.skip("not today")
        super().submit(text)
