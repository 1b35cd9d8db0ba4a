"""The filter through which a run passes before it is written or shown."""

from recallwright.core.labels import describe
from recallwright.core.secrets import Secrets
from recallwright.gate.policy import Policy
from recallwright.gate.result import QueryResult
from recallwright.gate.run import Run

_JUDGED = ("hits", "searches", "stages", "answer", "citations")


def redact_run(run: Run, secrets: Secrets) -> Run:
    """Masks every secret but those that the run's gold queries spell out.

    Those are in the repository anyway, and a stored run is scored again by `compare`, where masked ids would be misses.
    """
    names = {replay.persona for replay in run.replays} | {replay.id for replay in run.replays}
    names |= {run.profile or "", run.via or "", *run.stages, *run.unprovided}
    for gold in (result.gold for result in run.queries):
        labels = (*gold.must_retrieve, *gold.should_retrieve, *gold.must_not_retrieve)
        names |= {gold.id, gold.persona or "", *gold.answer_contains, *map(describe, labels)}
    redacted = Secrets(secrets.values, "\n".join(names), secrets.suspected).redact(run)
    shard = run.shard and run.shard.model_copy(update={"policy": _masked(run.shard.policy, secrets)})
    return redacted.model_copy(
        update={
            "queries": tuple(map(_marked, run.queries, redacted.queries)),
            "policy": run.policy and _masked(run.policy, secrets),
            "shard": shard,
        }
    )


def _masked(policy: Policy, secrets: Secrets) -> Policy:
    """Masks the settings that are free text, and so may come from the environment."""
    return policy.model_copy(update=secrets.redact({"abstention": policy.abstention, "excused": policy.excused}))


def _marked(raw: QueryResult, redacted: QueryResult) -> QueryResult:
    """Marks a result that would score otherwise now, so that `compare` goes by what was measured before masking."""
    is_masked = any(getattr(raw.retrieval, name) != getattr(redacted.retrieval, name) for name in _JUDGED)
    return redacted.model_copy(update={"masked": True}) if is_masked else redacted
