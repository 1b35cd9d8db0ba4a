"""Takes a screenshot and a trace of the first few queries that fail."""

import os
import re
from hashlib import sha256

from recallwright.app.personas import Once
from recallwright.askers.routing import Askers
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.engine.suite import Suite
from recallwright.gate.result import Evidence, QueryResult
from recallwright.runs.publish import EVIDENCE_FOLDER


class EvidenceTaker:
    def __init__(self, suite: Suite, askers: Askers, once: Once) -> None:
        self._config, self._out, self._askers, self._once = suite.config, suite.options.out, askers, once
        self._slot = 0

    def has_room(self) -> bool:
        return self._slot < self._config.settings.evidence.queries

    def claim(self, result: QueryResult) -> bool:
        """Says whether the query is to have evidence. All processes of a run share `evidence.queries` slots."""
        while result.status == "fail" and result.evidence is None and self.has_room():
            self._slot += 1
            if self._once(f"evidence {self._slot}", os.getpid) == os.getpid():
                return True
        return False

    def take(self, query_id: str, question: Question) -> tuple[Evidence, Retrieval | None]:
        """Asks again in a fresh context. Returns the files, and the second retrieval if there was one."""
        from recallwright.askers.browser import evidence

        name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', query_id)[:60]}-{sha256(query_id.encode()).hexdigest()[:6]}"
        screenshot, trace = (f"{EVIDENCE_FOLDER}/{name}{suffix}" for suffix in (".png", ".zip"))
        wanted, out, identities = self._config.settings.evidence.trace, self._out, self._askers.identities
        traces = not identities.has_credentials(question.persona) if wanted is None else wanted
        again = evidence.record(
            self._config,
            identities,
            self._askers.pool.shortcuts,
            question,
            out / screenshot,
            out / trace if traces else None,
        )
        saved = {"screenshot": screenshot, "trace": trace}
        return Evidence(**{key: path for key, path in saved.items() if (out / path).exists()}), again
