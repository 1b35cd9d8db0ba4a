"""playwright.config.json as a whole."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from recallwright.config.access import Access, Login, Persona, Step
from recallwright.config.ann import Ann
from recallwright.config.audit import Audit
from recallwright.config.capture import ApiCapture, Capture
from recallwright.config.contract import Contract, Ready, Request
from recallwright.config.fields import File, Milliseconds, Reference, Selector, Url
from recallwright.config.gate import Gate
from recallwright.config.models import Models
from recallwright.config.traces import with_model_from_spans
from recallwright.core.gold import VAR_NAME
from recallwright.core.models import Id, Model
from recallwright.core.template import VARS, slots_in, vars_in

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
    base_url: Url = Field(default="", alias="baseURL")
    """Needed wherever the app is asked."""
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
    before_query: tuple[Step, ...] = ()
    """Run in each fresh conversation, such as to choose a workspace or attach a file."""
    block: tuple[str, ...] = ()
    """URL globs that the page may not call, such as the generation request. One may name query parameters."""
    page_object: Reference | None = None
    """Your subclass of ChatPanel, as `module:Class`."""

    @property
    def steps(self) -> dict[str, Step]:
        """Gives every step, by the name of its setting."""
        lists = {"setup": self.setup, "beforeQuery": self.before_query}
        return {f"chat.{name}[{at}]": step for name, steps in lists.items() for at, step in enumerate(steps)}

    @property
    def vars(self) -> set[str]:
        return vars_in([step.texts for step in self.steps.values()])

    @model_validator(mode="after")
    def _knows_its_placeholders(self) -> Self:
        _check_slots([step.texts for step in self.steps.values()], ())
        if slots_in([self.path, self.input, self.send, self.new_chat, self.answer, self.frame]):
            raise ValueError("only steps take placeholders. Use a step, such as goto, in chat.beforeQuery")
        return self


class Api(Request):
    """The retrieval request for `--via api`. `{{query}}`, `{{history}}`, `{{k}}` and `{{vars.NAME}}` are filled in."""

    concurrency: Lanes = 8
    """How many questions are in flight at once. Unless it is set, fewer are where the app slows down."""
    sample: int = Field(default=5, ge=0)
    """How many queries also go through the browser, where they must get the same hits. 0 where the page gets none."""
    capture: ApiCapture | None = None
    """How to read the reply, where it is not shaped like the page's."""

    @property
    def vars(self) -> set[str]:
        return vars_in(self.templates)

    @model_validator(mode="after")
    def _knows_its_placeholders(self) -> Self:
        _check_slots(self.templates, ("query", "history", "k"))
        return self


def _check_slots(templates: object, known: tuple[str, ...]) -> None:
    for slot in sorted(slots_in(templates)):
        if slot not in known and not re.fullmatch(re.escape(VARS) + VAR_NAME, slot):
            choices = ", ".join(f"{{{{{name}}}}}" for name in (*known, f"{VARS}NAME"))
            raise ValueError(f"the placeholder {{{{{slot}}}}} is unknown. Use {choices}")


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
    use: Use = Use()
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

    @property
    def logins(self) -> list[Login]:
        return [each for each in (self.login, *(persona.login for persona in self.personas.values())) if each]

    def needs_page_for(self, vars: Collection[str]) -> bool:
        """Says whether the page makes use of one of these vars, which `api` would not send."""
        unsent = set(vars) - (self.api.vars if self.api else set())
        return bool(self.chat and (unsent if self.chat.page_object else unsent & self.chat.vars))

    def for_api(self) -> Self:
        """Gives the settings by which the endpoint's replies are read."""
        own = self.api.capture if self.api else None
        return self.model_copy(update={"capture": own.over(self.capture)}) if own else self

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

    @model_validator(mode="after")
    def _can_reach_the_app(self) -> Self:
        if (self.chat or self.api) and not self.use.base_url:
            raise ValueError('use.baseURL is required. Add "use": {"baseURL": "http://localhost:3000"}, or your own')
        try:
            self.for_api()
        except ValidationError as error:
            raise ValueError(f"api.capture: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
        return self

    def _check_without_page(self) -> None:
        if self.capture.dom:
            raise ValueError("capture.dom reads the chat page. Add chat.input, or remove capture.dom")
        for login in self.logins:
            if login.steps and not login.signed_in:
                raise ValueError("without chat, nothing shows that a login worked. Add signedIn to each login")
