import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from recallwright.core.gold import GoldSet
from recallwright.core.quotes import normalise
from recallwright.goldsets.file import write_gold_set
from recallwright.goldsets.formats.importing import read_import
from recallwright.goldsets.formats.merge import merge
from recallwright.runs.export import export

PIECES = [*"a7 ;,|\"'=-@[]{}\\\n\r\t“”；退\x0b", "007", "n/a", "#N/A", "1.5E+15", "_x000D_", "query", "true"]
text = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).filter(normalise)
simple = text | st.fixed_dictionaries({"document": text}, optional={"quote": text, "id": text})
label = simple | st.fixed_dictionaries({"anyOf": st.lists(simple, min_size=1, max_size=2)})
few = st.lists(text, min_size=1, max_size=2, unique_by=str.strip)
query = st.fixed_dictionaries(
    {"id": text, "query": text, "mustRetrieve": st.lists(label, min_size=1, max_size=3)},
    optional={
        "mustNotRetrieve": st.lists(label, min_size=1, max_size=2),
        "history": few,
        "tags": few,
        "answerContains": few,
        "persona": text,
        "vars": st.dictionaries(st.sampled_from(["query", "docs", "space"]), text, min_size=1),
        "floor": st.floats(0, 1),
        "meta": text | st.integers() | st.booleans() | st.dictionaries(text, text, max_size=1),
    },
)


@pytest.mark.parametrize(("name", "examples"), [("out.csv", 150), ("out.xlsx", 40)])
def test_any_gold_set_survives_a_spreadsheet(tmp_path, name, examples):
    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        suppress_health_check=HealthCheck,
        phases=[Phase.generate],
    )
    @given(st.lists(query, min_size=1, max_size=3, unique_by=lambda each: each["id"].strip()))
    def survives(queries):
        original = GoldSet.model_validate({"queries": queries}).with_all_frozen()
        write_gold_set(tmp_path / "gold.json", original)
        export(tmp_path / "gold.json", tmp_path / name)
        back, _ = merge(GoldSet(queries=()), read_import(tmp_path / name))
        assert back.model_dump() == original.model_dump()

    survives()
