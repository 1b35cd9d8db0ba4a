"""What an asker hears after it has replied replaces that reply."""

import pytest

from recallwright.core.errors import CaptureError
from recallwright.core.hits import Hit
from tests.gating import blocking, got, query
from tests.scripted import ScriptedAsker, scripted_run

TWO = [query("one", mustNotRetrieve=["s"]), query("two")]


class Correcting(ScriptedAsker):
    """Answers the first asking of `name` with `first`, and later with `second`. All else finds its label."""

    def __init__(self, first, second, name="one"):
        super().__init__(lambda job: first if (job.name, job.number) == (name, 0) else "a")
        self.name = name
        self.unsaid = [second if isinstance(second, CaptureError) else got(second)]

    def late(self):
        job = next((each for each in self.asked if each.name == self.name), None)
        return [(job, self.unsaid.pop())] if job and self.unsaid else []


@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [("a", "x", "fail"), ("x", "a", "pass"), ("a", CaptureError("came too late"), "error"), ("a s", "a", "fail")],
)
def test_only_a_leak_outlasts_a_late_reply(tmp_path, first, second, verdict, repeat):
    asker = Correcting(first, second)
    assert scripted_run(tmp_path, TWO, asker, repeat=repeat).verdict == verdict
    assert len(asker.asked) == 2 * repeat


@pytest.mark.parametrize("leaks_first", [False, True])
def test_a_replay_leaks_if_either_reply_does(tmp_path, leaks_first):
    replies = ["a", [Hit("s", foreign=True)]][:: -1 if leaks_first else 1]
    settings = {"personas": {"acme": {"scope": {"documents": ["a"]}}}}
    assert blocking(scripted_run(tmp_path, TWO, Correcting(*replies, name="one-as-acme"), settings)) == {"leak"}
