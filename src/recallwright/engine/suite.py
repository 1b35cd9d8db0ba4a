"""What a run is going to check: the config, the gold queries that it selects, and the baseline."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from hashlib import sha256

from recallwright.app.personas import check_persona
from recallwright.askers.base import Capability
from recallwright.askers.routing import ASKERS
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.core.labels import describe, fields_needed
from recallwright.core.question import Question
from recallwright.core.validation import choose_from
from recallwright.engine.options import Options
from recallwright.files.reading import display_path
from recallwright.gate.baseline import Baseline
from recallwright.gate.budget import limits_of
from recallwright.gate.figures import stage
from recallwright.gate.findings import Check, Finding
from recallwright.gate.judge import Judge
from recallwright.gate.owed import ANSWER
from recallwright.gate.run import Scope, Shard
from recallwright.gate.trade import updated
from recallwright.gate.verdict import ACCEPT_COMMAND
from recallwright.gate.weakening import removed, weakened
from recallwright.goldsets.file import load_sets
from recallwright.runs.baseline_file import held_by_other_profiles, read_baseline
from recallwright.runs.sources import follow_sources

SMOKE_TAG = "smoke"
_FIRST_STEPS = (
    "Draft 100 queries with `recallwright gold generate YOUR_DOCUMENTS`, run again, and then run "
    "`recallwright baseline update`"
)
_ONLY_A_TRIAL = f"there is no baseline yet, and no gold query: this run only tried init's question. {_FIRST_STEPS}"


@dataclass(frozen=True)
class ReplayCase:
    query: GoldQuery
    persona: str

    @property
    def name(self) -> str:
        return f"{self.query.id}-as-{self.persona}"


Case = GoldQuery | ReplayCase


def name_of(case: Case) -> str:
    return case.name if isinstance(case, ReplayCase) else case.id


class Suite:
    def __init__(self, config: Config, options: Options, is_reported: bool = True) -> None:
        """Of the processes of one run, only the one whose suite `is_reported` writes the reports."""
        options = options.suited_to(config)
        self.config, self.options = config, options
        settings = config.settings
        sets = load_sets(options.gold or settings.goldsets)
        self.policy = settings.gate.policy
        self.provides = ASKERS[options.via]().provides
        self.is_live = "live_app" in self.provides
        if "stages" not in self.provides:
            self.policy = self.policy.model_copy(update={"retrievers": {}})
        self.repeat = (options.repeat or settings.gate.repeat) if self.is_live else 1
        file = settings.gate.baseline
        self.baseline = read_baseline(file) if file and file.exists() else None
        self.missing_baseline = display_path(file) if file and self.baseline is None else None
        self.judge = Judge(self.policy, self.baseline, options.override)
        self._reference = read_baseline(options.against) if options.against else self.baseline
        # All shards would find the same coverage, and `merge` takes it from the first.
        is_first = not options.shard or options.shard[0] == 1
        followed = follow_sources(sets, self.baseline, with_coverage=is_reported and is_first)
        self.queries, self.set_aside, self.source_findings = followed.queries, followed.set_aside, followed.findings
        if self.is_trial and os.environ.get("CI"):
            raise RecallwrightError(
                f"there is no gold query yet, and where CI is set, a run cannot pass without one. {_FIRST_STEPS}."
            )
        for name in options.queries:
            if name in self.set_aside:
                raise RecallwrightError(f"--query {name} is set aside: {self.set_aside[name]}. Name another query.")
            if name not in self.queries:
                raise RecallwrightError(f"--query {name} is not in the gold set. {choose_from(name, self.queries)}")
        self.cases = [query for query in self.queries.values() if self._is_selected(query)]
        if self.is_live:
            self._check_can_be_asked()

    @cached_property
    def replay_cases(self) -> list[ReplayCase]:
        """Lists each query as every persona with a scope, its own aside, which the query itself checks."""
        settings = self.config.settings
        scoped = [name for name, persona in settings.personas.items() if persona.scope and "personas" in self.provides]
        tags = set(settings.isolation.tags)
        queries = [query for query in self.cases if scoped and (not tags or not tags.isdisjoint(query.tags))]
        return [ReplayCase(query, name) for name in scoped for query in queries if name != query.persona]

    def question(self, query: GoldQuery, persona: str | None = None) -> Question:
        gate = self.config.settings.gate
        checks_answer = gate.answers or gate.judge or query.answer_contains or (query.no_answer and gate.abstention)
        wants_answer = persona is None and bool(checks_answer)
        return Question(query.query, query.history, persona or query.persona, query.k, wants_answer, vars=query.vars)

    @property
    def is_trial(self) -> bool:
        """Says whether there is no gold query yet, so that the run only tries the config on `init`'s question."""
        return bool(self.queries) and all(query.is_placeholder for query in self.queries.values())

    def scope_of(self, selected: Collection[str]) -> Scope:
        is_whole = len(selected) == len(self.queries) and not self.is_trial
        return "shard" if self.options.shard else "full" if is_whole else "subset"

    def shard(self) -> Shard | None:
        if self.options.shard is None:
            return None
        settings = self.config.settings
        parts = [self.policy, settings.isolation, settings.capture, *(self.baseline.queries if self.baseline else ())]
        expected = settings.contract and settings.contract.expect, settings.ready and settings.ready.version
        digest = sha256(repr((expected, settings.gate.judge, settings.gate.answers, self.repeat)).encode())
        for part in [*parts, *(query for _, query in sorted(self.queries.items()))]:
            digest.update(part.model_dump_json().encode())
        index, count = self.options.shard
        return Shard(
            index=index,
            count=count,
            suite=digest.hexdigest()[:16],
            queries=len(self.queries),
            policy=self.policy,
            missing_baseline=self.missing_baseline,
        )

    @cached_property
    def unprovided(self) -> tuple[str, ...]:
        """Names what this source of hits cannot measure, and so does not owe."""
        capture = self.config.settings.capture
        if "stages" not in self.provides:
            stages = {*map(stage, capture.stages), *(self.baseline.stages if self.baseline else ())}
        else:
            # Without the page, nothing sends the requests that other stages are read from.
            own = self.config.settings.for_api().capture
            sent = {name for name in own.stages if own.traces or own.stage(name).url == own.url}
            stages = set() if "page" in self.provides else set(map(stage, {*capture.stages, *own.stages} - sent))
        others = [] if self.is_live else [ANSWER, *(f"budget:{n}" for n in limits_of(self.policy))]
        return (*sorted(stages), *others)

    def unverified(self) -> list[Finding]:
        """Warns of whatever is configured, and cannot be checked with this source of hits."""
        settings = self.config.settings
        demands: list[tuple[Capability, Check, str, object]] = [
            ("stages", Check.STAGES, "gate.retrievers", settings.gate.retrievers),
            ("personas", Check.ISOLATION, "isolation", any(each.scope for each in settings.personas.values())),
            ("live_app", Check.UNVERIFIED, "the answer", settings.gate.answers or settings.gate.judge),
        ]
        trial = [Finding(level="warn", check=Check.BASELINE, message=_ONLY_A_TRIAL)] if self.is_trial else []
        return trial + [
            Finding(level="warn", check=check, message=f"{name} is unverified: the hits come from a {self.options.via}")
            for capability, check, name, is_configured in demands
            if is_configured and capability not in self.provides
        ]

    def weakening(self) -> list[Finding]:
        if self._reference is None:
            return []
        gone = self._left_the_gold_set()
        # With --gold, the other entries belong to the gold sets that this run leaves aside.
        due = self.queries if self.options.gold else self._reference.entries.keys() - {*gone, *self.set_aside}
        reference = Baseline(queries=tuple(each for each in self._reference.queries if each.id in due))
        current = reference if self._reference is self.baseline else self.baseline
        fix = f"Restore them, or sign: {ACCEPT_COMMAND.format(run=display_path(self.options.out))}"
        eased = weakened(reference, list(self.queries.values()), current, date.today())
        return [*removed(gone, fix), *updated(self._reference, self.baseline), *eased]

    def _left_the_gold_set(self) -> list[str]:
        named = {path.resolve() for path in self.options.gold}
        is_aside = named and not named >= {path.resolve() for path in self.config.settings.goldsets}
        entries = self.baseline.queries if self.baseline and not is_aside else ()
        unasked = [each.id for each in entries if each.id not in self.queries and not each.pending]
        held = {*self.set_aside, *held_by_other_profiles(self.config)} if unasked else ()
        return [name for name in unasked if name not in held]

    def _is_selected(self, query: GoldQuery) -> bool:
        options = self.options
        if options.shard:
            index, count = options.shard
            # By id, so that adding a query moves no other.
            if int.from_bytes(sha256(query.id.encode()).digest()[:8]) % count != index - 1:
                return False
        is_smoke = any(tag.casefold() == SMOKE_TAG for tag in query.tags)
        return (is_smoke or not options.smoke) and (not options.queries or query.id in options.queries)

    def _check_can_be_asked(self) -> None:
        # Judging a file needs neither Playwright nor an HTTP client, which are slow to import.
        from recallwright.askers.api import check_request
        from recallwright.askers.browser.panel import panel_class
        from recallwright.askers.vars import check_vars

        config, place = self.config, display_path(self.config.path)
        capture = (config.settings.for_api() if self.options.via == "api" else config.settings).capture
        panel_class(config)
        if self.options.via == "api":
            check_request(config)
        for persona in {query.persona for query in self.cases}:
            check_persona(config, persona)
        tags = config.settings.isolation.tags
        if (
            tags
            and not self.options.gold
            and not any(tag in tags for query in self.queries.values() for tag in query.tags)
        ):
            raise RecallwrightError(
                f"{place}: no query has one of isolation.tags, so none would be replayed. Tag some."
            )
        for query in self.cases:
            check_vars(config, query.id, self.question(query), self.options.via)
            if config.settings.capture.answer is None and self.question(query).wants_answer:
                raise RecallwrightError(
                    f"{place}: {query.id} checks the answer, which is not captured. Add capture.answer."
                )
            if (models := config.settings.models) and models.stub and self.question(query).wants_answer:
                raise RecallwrightError(
                    f"{place}: {query.id} checks the answer, which models.stub replaces. Remove one of them."
                )
            for label in (*query.must_retrieve, *query.should_retrieve, *query.must_not_retrieve):
                for field in fields_needed(label):
                    if getattr(capture, field) is None:
                        raise RecallwrightError(
                            f"{place}: {query.id} has the label {describe(label)}, which needs each hit's {field}. "
                            f"Set capture.{field}, or use a label that does without."
                        )
