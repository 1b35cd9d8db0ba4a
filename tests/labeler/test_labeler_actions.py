from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recallwright.core.errors import RecallwrightError
from recallwright.core.hits import Hit
from recallwright.core.labels import Target, key_of
from recallwright.core.secrets import MASK
from recallwright.labeler.actions import Equate, Mark, Set
from recallwright.labeler.editable import EditableQuery

REFUND = Hit("refund#1", "refund", "Refunds take 160 days. Ask your manager.")
FAQ = Hit("faq#1", "faq", "Refunds are slow.")
WHOLE = {"document": "refund"}
QUOTED = {"document": "refund", "quote": "Ask your manager."}
PASSAGE = {"document": "refund", "passage": REFUND.text}
ELSEWHERE = {"document": "refund", "quote": "in another chunk"}


def draft(**fields):
    return EditableQuery.model_validate({"id": "q", "query": "Refund?", **fields})


def mark(grade, hit=REFUND, quote=None):
    return Mark(type="mark", hit=hit, grade=grade, quote=quote)


def demands(draft):
    return draft.model_dump(mode="json", exclude_defaults=True, exclude={"id", "query"})


@pytest.mark.parametrize(
    ("before", "action", "after"),
    [
        ({}, mark("must"), {"mustRetrieve": [WHOLE]}),
        ({}, mark("must", Hit("007")), {"mustRetrieve": ["007"]}),
        ({}, mark("should", quote="Ask  your\nmanager."), {"shouldRetrieve": [QUOTED]}),
        ({"noAnswer": True}, mark("must"), {"mustRetrieve": [WHOLE]}),
        ({"noAnswer": True}, mark("mustNot"), {"noAnswer": True, "mustNotRetrieve": [WHOLE]}),
        ({"mustRetrieve": ["refund", "z"]}, mark("must"), {"mustRetrieve": ["refund", "z"]}),
        ({"mustRetrieve": [QUOTED]}, mark("should"), {"shouldRetrieve": [QUOTED]}),
        ({"mustRetrieve": [QUOTED, "z"]}, mark(None), {"mustRetrieve": ["z"]}),
        ({"mustRetrieve": ["refund#1"]}, mark("must", quote="Ask your manager."), {"mustRetrieve": [QUOTED]}),
        (
            {"mustRetrieve": [WHOLE]},
            mark("should", quote="Ask your manager."),
            {"mustRetrieve": [WHOLE], "shouldRetrieve": [QUOTED]},
        ),
        (
            {"mustRetrieve": [QUOTED]},
            mark("must", quote="160 days"),
            {"mustRetrieve": [QUOTED, {"document": "refund", "quote": "160 days"}]},
        ),
        ({"mustRetrieve": [{"anyOf": ["refund", "z"]}]}, mark("must"), {"mustRetrieve": [{"anyOf": ["refund", "z"]}]}),
        ({"mustRetrieve": [{"anyOf": ["refund", "z"]}]}, mark(None), {"mustRetrieve": ["z"]}),
        (
            {"mustRetrieve": ["y", "z"]},
            Equate(type="equate", hit=REFUND, key="y"),
            {"mustRetrieve": [{"anyOf": ["y", WHOLE]}, "z"]},
        ),
        ({"mustRetrieve": ["refund"]}, Equate(type="equate", hit=REFUND, key="refund"), {"mustRetrieve": ["refund"]}),
        (
            {"mustRetrieve": [ELSEWHERE], "notRelevant": [WHOLE]},
            Equate(type="equate", hit=REFUND, key=key_of(Target(**ELSEWHERE))),
            {"mustRetrieve": [{"anyOf": [ELSEWHERE, PASSAGE]}]},
        ),
        (
            {"mustRetrieve": [WHOLE | {"page": 1}]},
            Equate(type="equate", hit=replace(REFUND, page=2), key=key_of(Target(**WHOLE, page=1))),
            {"mustRetrieve": [{"anyOf": [WHOLE | {"page": 1}, WHOLE | {"page": 2}]}]},
        ),
        (
            {"mustRetrieve": [WHOLE]},
            Mark(type="mark", hit=REFUND, grade="must", part="passage"),
            {"mustRetrieve": [PASSAGE]},
        ),
        ({"mustRetrieve": [ELSEWHERE]}, mark("notRelevant"), {"mustRetrieve": [ELSEWHERE], "notRelevant": [PASSAGE]}),
        ({"notRelevant": [WHOLE]}, mark("must", quote="Ask your manager."), {"mustRetrieve": [QUOTED]}),
        (
            {"mustRetrieve": ["refund", "z"], "grades": {"refund": 3, "z": 2}},
            mark("mustNot"),
            {"mustRetrieve": ["z"], "mustNotRetrieve": ["refund"], "grades": {"z": 2}},
        ),
        ({"tags": ["generated"]}, Set(type="set", tags=("smoke",)), {"tags": ["generated", "smoke"]}),
        ({"tags": ["a"], "maxRank": 2}, Set(type="set", max_rank=None), {"tags": ["a"]}),
    ],
)
def test_an_action_changes_what_it_names(before, action, after):
    assert demands(action.apply(draft(**before))) == after


@pytest.mark.parametrize(
    ("before", "action", "cause"),
    [
        ({}, mark("must", quote="60 days"), "does not hold that quote"),
        ({}, mark("must", Hit("a", "a", f"Key {MASK}"), f"Key {MASK}"), "hidden secret"),
        ({}, mark("mustNot", Hit(f"{MASK}-contract")), "hidden secret"),
        ({"mustNotRetrieve": [WHOLE]}, mark("must", quote="160 days"), "both forbidden and asked for"),
        ({"mustRetrieve": [{**WHOLE, "quote": "in another chunk"}]}, mark("mustNot"), "both forbidden and asked for"),
        ({}, Set(type="set", quarantine={"by": "qa", "reason": "Slow", "until": "2020-01-31"}), "has passed"),
        ({"mustRetrieve": ["z"]}, Set(type="set", no_answer=True), "Remove its must-labels first"),
    ],
)
def test_a_label_that_could_never_hold_is_refused(before, action, cause):
    with pytest.raises(RecallwrightError, match=cause):
        action.apply(draft(**before))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.builds(mark, st.sampled_from(["must", "should", "mustNot", None]), st.sampled_from([REFUND, FAQ]))))
def test_labels_that_are_off_screen_outlive_any_marking(actions):
    unseen = draft(mustRetrieve=["z", {"anyOf": ["x", "y"]}], shouldRetrieve=[{"quote": "far"}], mustNotRetrieve=["w"])
    edited = unseen
    for action in actions:
        edited = action.apply(edited)
    assert [each for each in edited.labels if each in unseen.labels] == unseen.labels
