"""What an asker hears after it has replied replaces that reply."""

import pytest

from recallwright.core.errors import CaptureError
from recallwright.core.hits import Hit
from recallwright.core.question import Job, Question
from tests.gating import blocking, got, query
from tests.scripted import ScriptedAsker, scripted_run

TWO = [query("one", mustNotRetrieve=["s"]), query("two")]


class Correcting(ScriptedAsker):
    """Answers the first asking of `name` with `first`, and later with `second`. All else finds its label."""

    def __init__(self, first, second, name="one", only_at_the_end=True):
        super().__init__(lambda job: first if (job.name, job.number) == (name, 0) else "a")
        self.name, self.only_at_the_end = name, only_at_the_end
        self.unsaid = [second if isinstance(second, CaptureError) else got(second)]

    def late(self, final=False):
        job = next((each for each in self.asked if each.name == self.name), None)
        return [(job, self.unsaid.pop())] if job and self.unsaid and (final or not self.only_at_the_end) else []


@pytest.mark.parametrize("only_at_the_end", [False, True])
@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [("a", "x", "fail"), ("x", "a", "pass"), ("a", CaptureError("came too late"), "error"), ("a s", "a", "fail")],
)
def test_only_a_leak_outlasts_a_late_reply(tmp_path, first, second, verdict, repeat, only_at_the_end):
    asker = Correcting(first, second, only_at_the_end=only_at_the_end)
    assert scripted_run(tmp_path, TWO, asker, repeat=repeat).verdict == verdict
    assert len(asker.asked) == 2 * repeat


@pytest.mark.parametrize("leaks_first", [False, True])
def test_a_replay_leaks_if_either_reply_does(tmp_path, leaks_first):
    replies = ["a", [Hit("s", foreign=True)]][:: -1 if leaks_first else 1]
    settings = {"personas": {"acme": {"scope": {"documents": ["a"]}}}}
    assert blocking(scripted_run(tmp_path, TWO, Correcting(*replies, name="one-as-acme"), settings)) == {"leak"}


def test_a_late_reply_that_overtakes_the_first_still_replaces_it(tmp_path):
    asker = ScriptedAsker(lambda job: "a")
    unsaid = [(Job("two", Question("two?")), got("x"))]
    asker.late = lambda final: [unsaid.pop()] if unsaid else []
    assert [each.status for each in scripted_run(tmp_path, TWO, asker).queries] == ["pass", "fail"]
