"""Describes the layouts of other tools whose columns would be misread by their names alone."""

import re
from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple

from recallwright.goldsets.formats.printed import unpacked

_CITATION = re.compile(r"\[([^\[\]#]+\.\w{2,4})(?:#page=(\d+))?\]")
# DeepEval joins passages with a bare bar. One in a row of a Markdown table, or between spaces, belongs to the text.
_PASSAGE = re.compile(r"(?:^\|.*?\|(?=\|\S| *$)|(?<=[ |])\|(?=\s|$)|(?<=[-:])\|(?=[-:])|[^|])+", re.MULTILINE)


def _passages(value: Any) -> Any:
    return _PASSAGE.findall(value) if isinstance(unpacked(value), str) else value


def _cited(answer: Any) -> list[Any]:
    return [{"document": name, "page": int(page)} if page else name for name, page in _CITATION.findall(str(answer))]


class Known(NamedTuple):
    marks: str
    """Lists the folded headers that identify the layout. Of those that bars separate, one is enough."""
    fields: Mapping[str, str | None]
    """Gives the field of each column that is not read as usual. The layout holds if the first has values."""
    convert: Callable[[Any], Any] | None = None
    """Works the labels out of each cell of that first column."""

    def fits(self, headers: Set[str], values: list[Any]) -> bool:
        is_marked = all(headers & set(mark.split("|")) for mark in self.marks.split())
        return is_marked and any(map(self.convert or bool, values))


KNOWN = {
    "DeepEval": Known(
        "input expectedoutput|actualoutput|sourcefile", {"context": "passage", "sourcefile": None}, _passages
    ),
    "Ragas 0.1": Known("question evolutiontype", {"contexts": "passage"}),
    "MLflow": Known("question chunk|retrieveddocids", {"source": "mustRetrieve"}),
    "Quepid's details": Known("querytext casename|snapshotname", {"caseid": None}),
    "Quepid's book": Known("querytext docid", {"judgements.rating": "grade"}),
    "Chroma": Known("question corpusid", {"references": "quote"}),
    "Azure": Known("question", {"truth": "mustRetrieve"}, _cited),
}.values()
QUEPID_BOOK = (["query", "docid"], ["querytext", "docid"])
"""These headers are followed by a column for each judge, under the judge's name, with ratings such as 3.0."""
