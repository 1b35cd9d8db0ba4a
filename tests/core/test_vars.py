"""The same question with other `vars` is another query."""

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.validation import validate
from recallwright.gate.baseline import Entry
from recallwright.goldsets.edit import asked_by, derive_id


def query(**more):
    return validate(GoldQuery, {"id": "leave", "query": "How much leave?", "mustRetrieve": ["a"], **more}, "gold.json")


def test_other_vars_make_another_query():
    asked = [query(), query(vars={"workspace": "hr"}), query(vars={"workspace": "HR"})]
    assert len({each.digest() for each in asked}) == 3
    assert len(set(map(asked_by, asked))) == 3
    assert len({derive_id(each.query, vars=each.vars) for each in asked}) == 3


def test_the_order_of_vars_does_not_matter():
    one, other = query(vars={"a": "1", "b": 2}), query(vars={"b": "2", "a": "1"})
    assert one.digest() == other.digest()
    assert asked_by(one) == asked_by(other)


def test_a_baseline_entry_speaks_only_for_its_own_vars():
    entry = Entry(id="leave", query="How much leave?", vars={"workspace": "hr"}, k=5, floor=1)
    assert entry.asks_the_same(query(vars={"workspace": "hr"}))
    assert not entry.asks_the_same(query(vars={"workspace": "it"}))


@pytest.mark.parametrize("given", [{"work space": "hr"}, {"a": ["hr"]}, {"a": True}, ["hr"]])
def test_vars_that_are_not_named_text_are_refused(given):
    with pytest.raises(RecallwrightError, match="vars"):
        query(vars=given)
