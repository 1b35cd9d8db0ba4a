"""Settings for hits that come from OpenTelemetry spans."""

from typing import Annotated, Any, Literal

from pydantic import Field

from recallwright.config.fields import ONE_OR_MORE, Address, Regex, Url, reachable
from recallwright.core.models import Model

HIT_DEFAULTS = {"document": "$.document", "text": "$.text", "score": "$.score", "page": "$.page"}
"""Every dialect's hits are brought into one shape, in which these are the fields."""
_MODEL_IN_HITS = {"embeddingModel": "$.embeddingModel"}


def with_model_from_spans(settings: Any) -> Any:
    """Lets the spans supply `contract.expect.embeddingModel`, in a config that names no other source for it."""
    match settings:
        case {"capture": {"traces": dict()}, "contract": {"expect": {"embeddingModel": _}} as contract}:
            from_hits = contract.get("fromHits", {})
            if not contract.get("url") and isinstance(from_hits, dict):
                return {**settings, "contract": {**contract, "fromHits": _MODEL_IN_HITS | from_hits}}
    return settings


Attributes = Annotated[tuple[str, ...], ONE_OR_MORE]
"""Names of attributes, of which the first that is present counts. A name may go on into JSON: `output.documents`."""


class SpanRule(Model):
    """Says which spans hold a ranked list, and where."""

    name: Regex | None = None
    """Must match the span's whole name."""
    when: dict[str, Regex] = Field(default_factory=dict)
    """Attributes, and what each one's whole value must match."""
    role: Literal["retriever", "reranker"] = "retriever"
    """A reranker's list replaces that of the search before it, which becomes the `pool` stage."""
    hits: Attributes = Field(min_length=1)
    """The attribute with the list: JSON text, an array, or numbered attributes such as `hits.0.id`."""
    query: Attributes = ()
    """The attribute with the text that was searched for."""
    pattern: Regex | None = None
    """For hits that are plain text: the named groups are a hit's keys."""


class Traces(Model):
    listen: Annotated[tuple[Address, ...], ONE_OR_MORE] = Field(
        default=("127.0.0.1:4318", "127.0.0.1:4317"), min_length=1
    )
    """Where spans are received. Each address takes OTLP over HTTP and over gRPC."""
    origins: tuple[Url, ...] = ()
    """The app's origins besides the page's own. Only these get a `traceparent` header."""
    spans: tuple[SpanRule, ...] = ()
    """Your own spans with hits. They take the place of the built-in dialects' retrievers and rerankers."""

    def app_environment(self) -> dict[str, str]:
        """Gives the variables with which an instrumented app sends whole spans here, and soon."""
        endpoint = f"http://{reachable(self.listen[0])}"
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
            # Java's gRPC exporter refuses a path, so the receiver takes spans without one too.
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": endpoint,
            # OpenLLMetry's SDK reads only the first, and LangSmith also uploads each trace without the second.
            "TRACELOOP_BASE_URL": endpoint,
            "LANGSMITH_OTEL_ONLY": "true",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
            "OTEL_BSP_MAX_QUEUE_SIZE": "65536",
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "100000",
            "OTEL_TRACES_SAMPLER": "always_on",
            # OpenTelemetry's own GenAI instrumentation records no documents without these two.
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
            "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
        }
