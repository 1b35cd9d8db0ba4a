"""playwright.config.json as a whole."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from recallwright.config.access import Access, Login, Persona, Step
from recallwright.config.ann import Ann
from recallwright.config.audit import Audit
from recallwright.config.capture import Capture
from recallwright.config.contract import Contract, Ready, Request
from recallwright.config.fields import File, Milliseconds, Reference, Selector, Url
from recallwright.config.gate import Gate
from recallwright.config.models import Models
from recallwright.config.traces import with_model_from_spans
from recallwright.core.models import Id, Model

MAX_LANES = 64
Lanes = Annotated[int, Field(ge=1, le=MAX_LANES)]


class LaunchOptions(Model):
    executable_path: File | None = None
    args: tuple[str, ...] = ()


class ConnectOptions(Model):
    ws_endpoint: str
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    expose_network: str | None = None
    """Such as `<loopback>`, to let the remote browser reach an app on this machine."""


class Use(Access):
    base_url: Url = Field(alias="baseURL")
    origins: tuple[Url, ...] = ()
    """Where else `extraHTTPHeaders` and `httpCredentials` go, besides the origins of `baseURL`, `api` and the login."""
    ignore_https_errors: bool = Field(default=False, alias="ignoreHTTPSErrors")
    launch_options: LaunchOptions = LaunchOptions()
    connect_options: ConnectOptions | None = None
    """A remote Playwright server."""


class WebServer(Model):
    command: str
    url: Url | None = None
    """Answers once the app is up. By default the base URL."""
    reuse_existing_server: bool = False
    timeout: Milliseconds = 60_000
    cwd: File | None = None
    env: dict[str, str] = Field(default_factory=dict, repr=False)


class Chat(Model):
    path: str = "/"
    input: Selector
    send: Selector | None = None
    """Without it, Enter is pressed."""
    new_chat: Selector | None = None
    """Without it, the page is loaded again."""
    answer: Selector | None = None
    """Matches each answer on the page. A smoke run fails unless a new one appears, with text in it."""
    frame: Selector | None = None
    """The iframe that holds the chat."""
    setup: tuple[Step, ...] = ()
    """Run after each page load."""
    block: tuple[str, ...] = ()
    """URL globs that the page may not call, such as the generation request. One may name query parameters."""
    page_object: Reference | None = None
    """Your subclass of ChatPanel, as `module:Class`."""


class Api(Request):
    """The retrieval request for `--via api`. `{{query}}`, `{{history}}` and `{{k}}` are filled in."""

    concurrency: Lanes = 8
    """How many questions are in flight at once. Unless it is set, fewer are where the app slows down."""
    sample: int = Field(default=5, ge=0)
    """How many queries also go through the browser, where they must get the same hits. 0 where the page gets none."""


class Isolation(Model):
    tags: tuple[Id, ...] = ()
    """Replays only the queries with one of these tags. By default all are replayed."""


class EvidenceSettings(Model):
    queries: int = Field(default=3, ge=0)
    """How many failed queries are asked again for a screenshot and a trace."""
    trace: bool | None = None
    """By default on, unless credentials are in use: a trace holds them."""


class Settings(Model):
    schema_: str | None = Field(default=None, alias="$schema")
    preset: str | None = None
    """A known app, whose chat and capture settings lie under yours."""
    use: Use
    web_server: WebServer | None = None
    ready: Ready | None = None
    timeout: Milliseconds = 15_000
    """For one page load, one action or one question."""
    test_dir: File | None = None
    lanes: Lanes | None = None
    """How many questions are in flight at once. By default as many as the app keeps up with, up to 16."""
    fresh_context: bool = False
    """A new browser context for every query."""
    chat: Chat | None = None
    """The chat page. Without it, every question goes to `api`, and no browser is needed."""
    capture: Capture = Capture()
    models: Models | None = None
    """A gateway between the app and its models, which counts their calls and can spare them."""
    api: Api | None = None
    login: Login | None = None
    personas: dict[str, Persona] = Field(default_factory=dict)
    isolation: Isolation = Isolation()
    contract: Contract | None = None
    goldsets: tuple[File, ...] = Field(min_length=1)
    gate: Gate = Gate()
    evidence: EvidenceSettings = EvidenceSettings()
    audit: Audit | None = None
    ann: Ann | None = None
    profiles: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    """Overlays: objects merge, lists replace, null removes."""

    @model_validator(mode="before")
    @classmethod
    def _with_trace_defaults(cls, data: Any) -> Any:
        return with_model_from_spans(data)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.chat is None:
            self._check_without_page()
        for name in self.gate.retrievers.keys() - self.capture.stages.keys():
            raise ValueError(f"gate.retrievers.{name} is not captured. Add capture.stages.{name}")
        if (self.gate.answers or self.gate.judge) and self.capture.answer is None:
            raise ValueError("gate.answers and gate.judge need the answer. Add capture.answer")
        if self.gate.no_answer_score is not None and self.capture.score is None:
            raise ValueError("gate.noAnswerScore needs each hit's score. Add capture.score")
        if self.gate.no_answer_score is not None and self.capture.order == "distance":
            raise ValueError("gate.noAnswerScore needs scores where higher is better, not distances. Remove it")
        return self

    @model_validator(mode="after")
    def _has_models_for_prompts(self) -> Self:
        if self.capture.prompts and self.models is None:
            raise ValueError("capture.prompts reads what passes the model gateway. Add models.upstream")
        if self.models and self.models.stub and (self.gate.answers or self.gate.judge):
            raise ValueError("gate.answers and gate.judge check the answer, which models.stub replaces. Remove one")
        return self

    def _check_without_page(self) -> None:
        if self.api is None:
            raise ValueError("chat is missing. Add chat.input to ask through the page, or api to ask an endpoint alone")
        if self.capture.dom:
            raise ValueError("capture.dom reads the chat page. Add chat.input, or remove capture.dom")
        for login in filter(None, [self.login, *(persona.login for persona in self.personas.values())]):
            if login.steps and not login.signed_in:
                raise ValueError("without chat, nothing shows that a login worked. Add signedIn to each login")
