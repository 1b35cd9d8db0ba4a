"""Probes: recorded vectors or scores, which show a change of model that the app's metadata does not."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self

from recallwright.core.hits import Hit
from recallwright.core.labels import same_name
from recallwright.core.models import EPSILON, Record
from recallwright.core.validation import check_format_version, validate
from recallwright.files.reading import display_path, read_json
from recallwright.files.writing import write_text
from recallwright.gate.contract_checks import PROBE, ContractCheck

FORMAT_VERSION = 1


class VectorProbe(Record):
    text: str
    vector: tuple[float, ...]


class ScoreProbe(Record):
    query: str
    id: str
    text_digest: str | None = None
    score: float

    @classmethod
    def of(cls, query: str, hit: Hit) -> Self:
        return cls(query=query, id=hit.id, text_digest=_digest(hit), score=hit.score or 0)

    def _names(self, hit: Hit) -> bool:
        return same_name(self.id, hit.id)

    def check(self, hits: Sequence[Hit], tolerance: float) -> ContractCheck:
        field = f'{PROBE} "{self.query}" on {self.id}'
        # By text where there is any: after a rebuild the same id may hold other text, and the same text another id.
        same = (hit for hit in hits if (_digest(hit) == self.text_digest if self.text_digest else self._names(hit)))
        hit = next(same, None)
        if hit is None or hit.score is None:
            changed = hit is None and any(map(self._names, hits))
            note = "the chunk's text has changed" if changed else "the chunk was not returned with a score"
            return ContractCheck(field=field, status="unverified", note=note)
        holds = abs(hit.score - self.score) <= tolerance * abs(self.score) + EPSILON
        return ContractCheck(
            field=field,
            status="match" if holds else "mismatch",
            expected=f"score {self.score:.4g}",
            actual=f"score {hit.score:.4g}",
        )


class ProbeSet(Record):
    format_version: Literal[1] = 1
    vectors: tuple[VectorProbe, ...] = ()
    scores: tuple[ScoreProbe, ...] = ()
    vars: dict[str, str] | None = None
    """The queries of the scores are asked with these."""

    def check_scores(self, hits: Mapping[str, Sequence[Hit]], tolerance: float) -> list[ContractCheck]:
        """Compares each pinned score. Another model may return none of the pinned chunks, which proves nothing."""
        checks = [pin.check(hits[pin.query], tolerance) for pin in self.scores]
        if all(check.status == "unverified" for check in checks):
            note = "no pinned chunk came back unchanged. If the change is meant, run `recallwright contract record`"
            return [ContractCheck(field="probes", status="unverified", expected="the recorded scores", note=note)]
        return checks


def _digest(hit: Hit) -> str | None:
    return sha256(hit.text.encode()).hexdigest()[:16] if hit.text else None


def read_probes(path: Path) -> ProbeSet:
    data = read_json(path, 64, if_absent="Record the probes with `recallwright contract record`.")
    check_format_version(data, FORMAT_VERSION, display_path(path))
    return validate(ProbeSet, data, display_path(path))


def write_probes(path: Path, probes: ProbeSet) -> None:
    """Writes one probe per line, because nobody reviews a vector number by number."""
    kind, members = ("vectors", probes.vectors) if probes.vectors else ("scores", probes.scores)
    lines = ",\n".join(f"    {probe.model_dump_json(exclude_none=True)}" for probe in members)
    vars = f'  "vars": {json.dumps(probes.vars, ensure_ascii=False)},\n' if probes.vars else ""
    write_text(path, f'{{\n  "formatVersion": {FORMAT_VERSION},\n{vars}  "{kind}": [\n{lines}\n  ]\n}}\n')
