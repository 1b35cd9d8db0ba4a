"""The smallest page object that a team would write. benchmarks/speed.py copies it beside gold.json."""

from recallwright import ChatPanel


class StubChat(ChatPanel):
    def submit(self, text):
        self.page.fill("#question", text)
        self.page.click("#send")
