from itertools import cycle

import pytest

from recallwright.core.errors import NoReplyError
from recallwright.core.hits import Hit, Retrieval
from recallwright.core.question import Job, Question
from recallwright.engine.parity import compare_with_page, same_ranking


def ranking(text):
    """Reads "a9 b5 c" as hits with the scores 9, 5 and none."""
    return Retrieval(hits=tuple(Hit(word[0], score=float(word[1:]) if word[1:] else None) for word in text.split()))


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("a9 b5 c5 d1", "a9 c5 b5 d1", True),
        ("a9 b5 c5", "a9 b5 z5", True),
        ("a9 b5 c5 d1", "a9 b5 z5 d1", False),
        ("a9 b5", "b9 a5", False),
        ("a9 b5", "a9 z4", False),
        ("a9 b5 c5", "a9 b5", False),
        ("a1 b1", "b1 a1", True),
        ("a1 b1", "y1 z1", False),
        ("a b", "b a", False),
    ],
)
def test_only_ties_may_differ(one, other, is_same):
    assert same_ranking(ranking(one), ranking(other)) is is_same


def compare(api, page):
    def source(texts):
        replies = cycle(texts)
        return lambda job: ranking(next(replies))

    ask_api = source(api)
    return compare_with_page(Job("q1", Question("a")), ask_api(None), ask_api, page if callable(page) else source(page))


@pytest.mark.parametrize(
    ("api", "page", "levels"),
    [
        (["a b", "a c"], ["a d", "a c"], []),
        (["a b", "a c"], ["a d", "a e"], ["warn"]),
        (["a b"], ["b a"], ["fail"]),
        (["a b", "a c"], ["x b", "x c"], ["fail"]),
        (["a b", "a c"], ["a b d", "a c e"], ["fail"]),
    ],
)
def test_an_app_that_differs_from_itself_fails_only_for_a_lasting_difference(api, page, levels):
    assert [finding.level for finding in compare(api, page)] == levels


def test_a_page_that_gets_no_hits_is_told_the_cure():
    def nothing(job):
        raise NoReplyError("nothing matched")

    assert '"sample": 0' in compare(["a"], nothing)[0].details[0]
