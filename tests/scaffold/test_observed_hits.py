import pytest

from recallwright.core.hits import Hit, Retrieval
from recallwright.scaffold.discover.observed_hits import differ


@pytest.mark.parametrize(
    ("queries", "is_different"), [(("refund policy",), True), (("refund window",), False), ((), False)]
)
def test_a_rewritten_question_is_noticed_although_its_hits_are_the_same(queries, is_different):
    first = Retrieval(hits=(Hit("a"),), search_queries=("refund window",))
    assert differ(first, Retrieval(hits=(Hit("a"),), search_queries=queries)) == is_different
