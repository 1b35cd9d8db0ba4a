"""What `init` learns from its first question to an app, through the page or an endpoint."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from recallwright.config.models import LISTEN
from recallwright.config.traces import Traces
from recallwright.core.secrets import Secrets
from recallwright.scaffold.discover.draft import ConfigDraft, Section
from recallwright.scaffold.discover.hit_lists import HitList

Say = Callable[[str], None]
USUAL_QUESTIONS = ("How do I get started?", "How do I reset my password?")
OTHER_QUESTION = "Where can I export last year's data?"
"""An app that gives this the same hits as the user's question may not be searching at all."""
FROM_PROMPTS = (
    "its prompts: add --prompts YOUR_DOCUMENTS --upstream https://api.openai.com/v1 to this command, and start the "
    f"app with OPENAI_BASE_URL=http://{LISTEN}/v1"
)


@dataclass(frozen=True)
class Observation:
    draft: ConfigDraft
    question: str
    candidates: list[HitList]
    """It is empty where the hits are to be read as a preset, the hints, the traces or the prompts say."""
    chat: Section | None = None
    """It is None where an endpoint was asked."""
    on_page: dict[str, bool] = field(default_factory=dict)
    """These are the presets that name the page's chat box, and whether they name its send button too."""

    def redacted(self, secrets: Secrets) -> "Observation":
        masked = [replace(each, retrieval=secrets.redact(each.retrieval)) for each in self.candidates]
        return replace(self, candidates=masked)


def other_sources() -> str:
    """Says what to try where the page gets no hits."""
    traces = Traces()
    variables = " \\\n".join(f"      {name}={value}" for name, value in traces.app_environment().items())
    return (
        "Give a --question that the app's documents answer. If the app sends the browser only its answer, use:\n"
        f"  - {FROM_PROMPTS}\n"
        f"  - its OpenTelemetry traces: add --traces {traces.listen[0]} to this command, and start the app with\n"
        f"{variables}\n"
        "  - its retrieval endpoint: give --api URL in place of --url\n"
        '  - the sources that it draws on the page: set {"capture": {"dom": {"turn": ".answer", "hits": ".source"}}}'
    )
