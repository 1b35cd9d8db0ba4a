"""Records the probes, and compares the app with them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from recallwright.app.http import fetch_json
from recallwright.app.personas import Identities
from recallwright.capture.paths import finder
from recallwright.capture.shape import Shape, outline
from recallwright.config.contract import Contract, Embedder, Probes
from recallwright.config.loading import Config
from recallwright.contract.probe_file import ProbeSet, ScoreProbe, VectorProbe, read_probes
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.core.template import slots_in
from recallwright.files.reading import display_path
from recallwright.gate.contract_checks import ContractCheck, check_vector, noting_retries

_TEXTS = 5
_HITS_PER_TEXT = 3
_VECTOR = Shape({"type": "array", "minItems": 1, "items": {"type": "number"}})


class Prober:
    def __init__(self, config: Config, identities: Identities, ask: Callable[[Question], Retrieval]) -> None:
        self._config, self._identities, self._ask = config, identities, ask
        self._contract = config.settings.contract or Contract()
        self._settings = self._contract.probes or Probes()
        self.file: Path = self._settings.file or config.settings.goldsets[0].with_name("probes.json")

    def record(self, queries: Sequence[GoldQuery]) -> ProbeSet:
        plain = [query for query in queries if not (query.history or query.no_answer)]
        vars = plain[0].vars if plain else {}
        texts = self._settings.texts or tuple(dict.fromkeys(each.query for each in plain if each.vars == vars))[:_TEXTS]
        if embedder := self._settings.embed:
            vectors = [(text, self._embed(embedder, text)) for text in texts]
            probes = ProbeSet(
                vectors=tuple(
                    VectorProbe(text=text, vector=tuple(round(x, 6) for x in vector)) for text, vector in vectors
                )
            )
        elif self._config.settings.capture.score is None:
            raise RecallwrightError("probes need vectors or scores. Set contract.probes.embed, or capture.score.")
        else:
            pairs = ((text, hit) for text in texts for hit in self._retrieve(text, vars).hits[:_HITS_PER_TEXT])
            scores = tuple(ScoreProbe.of(text, hit) for text, hit in pairs if hit.score is not None)
            probes = ProbeSet(scores=scores, vars=vars or None)
        if not (probes.vectors or probes.scores):
            raise RecallwrightError("no probe text gave a scored hit. Set contract.probes.texts to questions that do.")
        return probes

    def check(self) -> Iterator[ContractCheck]:
        if self._contract.probes is None and not self.file.exists():
            return
        probes, settings = read_probes(self.file), self._settings
        if not (probes.vectors if settings.embed else probes.scores):
            kind = "vectors" if settings.embed else "scores"
            raise RecallwrightError(f"{display_path(self.file)} holds no {kind}. Run `recallwright contract record`.")
        if settings.embed:
            for probe in probes.vectors:
                retries: list[str] = []
                vector = self._embed(settings.embed, probe.text, retries)
                yield noting_retries(check_vector(probe.text, probe.vector, vector, settings.min_cosine), retries)
            return
        texts = dict.fromkeys(pin.query for pin in probes.scores)
        hits = {text: self._retrieve(text, probes.vars or {}).hits for text in texts}
        yield from probes.check_scores(hits, settings.score_tolerance)

    def _retrieve(self, text: str, vars: dict[str, str]) -> Retrieval:
        return self._ask(Question(text, persona=self._contract.persona, vars=vars))

    def _embed(self, embedder: Embedder, text: str, retries: list[str] | None = None) -> list[float]:
        if "text" not in slots_in([embedder.url, embedder.body]):
            raise RecallwrightError("contract.probes.embed never sends the probe. Put {{text}} in its url or body.")
        reply = fetch_json(self._config, self._identities, self._contract.persona, embedder, {"text": text}, retries)
        vector: list[float] = next(iter(finder(embedder.vector)(reply)), [])
        if _VECTOR.breach(vector):
            raise RecallwrightError(
                f"contract.probes.embed.vector {embedder.vector} selects no list of numbers in the reply, "
                f"which is {outline(reply)}. Correct it."
            )
        return vector
