"""The gate's settings."""

from pydantic import Field, StrictBool

from recallwright.core.models import Count, Id, Model, Share, Text

MRR_TOLERANCE = 0.05


class RetrieverGate(Model):
    floor: Share = 0.0
    """The lowest passing mean recall of this retriever alone. The baseline and the tolerance hold it too."""


class Budget(Model):
    """What a question may cost, as a mean over the gold set."""

    searches: float | None = Field(default=None, ge=0)
    """At most this many searches."""
    calls: float | None = Field(default=None, ge=0)
    """At most this many calls through the model gateway, whether they were sent or saved."""
    tokens: float | None = Field(default=None, ge=0)
    """At most this many tokens, read and written."""
    cached_share: Share | None = None
    """At least this share of the input tokens comes from a prompt cache."""


class Policy(Model):
    tolerance: Share = 0.01
    """How far mean recall may fall below the baseline. 0.01 is one point."""
    slice_tolerance: Share = 0.05
    """How far the mean of one tag or persona may fall."""
    slice_min_queries: Count = 20
    """Smaller slices are only reported."""
    mrr_tolerance: Share | None = MRR_TOLERANCE
    """How far mean MRR may fall below the baseline. With null, the order within the top k never blocks."""
    rank_slack: int = Field(default=1, ge=0, strict=True)
    """A label that the baseline has within this many ranks of k may slip this far past k without failing its query."""
    noisy: StrictBool = False
    """Insists that the baseline has rates, for an app that answers differently each time."""
    no_answer_score: float | None = None
    """A noAnswer query fails only on a hit that scores this or more."""
    latency_budget_ms: float | None = Field(default=None, gt=0)
    """For the 95th percentile of retrieval time."""
    budget: Budget = Budget()
    excused: dict[str, Text] = Field(default_factory=dict)
    """What may go unmeasured, such as `stage:pool`, each with the reason. Every report lists them."""
    protected_tags: tuple[Id, ...] = ()
    """No override passes a regression in these."""
    retrievers: dict[str, RetrieverGate] = Field(default_factory=dict)
    """Stages of `capture.stages` that are gated by themselves."""
    abstention: str | None = None
    """Text that the answer to a noAnswer query must hold, such as "I don't know"."""

    def protects(self, tag: str) -> bool:
        return any(tag.casefold() == protected.casefold() for protected in self.protected_tags)
