"""Settings for getting into the app: steps, logins and personas."""

from typing import Self

from pydantic import Field, model_validator

from recallwright.config.fields import File, Filter, Selector
from recallwright.core.models import Id, Model
from recallwright.core.template import vars_in


class Step(Model):
    """One action. `fill`, `select`, `press` and `upload` also take a `value`."""

    goto: str | None = None
    click: Selector | None = None
    fill: Selector | None = None
    select: Selector | None = None
    press: Selector | None = None
    upload: Selector | None = None
    """A file input, or a button that opens the file chooser. Its `value` is the file, relative to the config."""
    wait_for: Selector | None = None
    value: str | None = None
    optional: bool = False
    """Skipped where its element does not appear, as with a cookie banner. With vars: where the query lacks one."""

    @model_validator(mode="after")
    def _is_one_action(self) -> Self:
        if sum(map(bool, [self.goto, self.click, self.fill, self.select, self.press, self.upload, self.wait_for])) != 1:
            raise ValueError("a step needs exactly one of goto, click, fill, select, press, upload and waitFor")
        if (self.value is None) == bool(self.fill or self.select or self.press or self.upload):
            raise ValueError("fill, select, press and upload need a value, and other steps take none")
        return self

    @property
    def selector(self) -> str | None:
        return self.click or self.fill or self.select or self.press or self.upload or self.wait_for

    @property
    def texts(self) -> list[str | None]:
        return [self.goto, self.selector, self.value]

    @property
    def vars(self) -> set[str]:
        return vars_in(self.texts)


class Login(Model):
    path: str | None = None
    """Where to start. By default `chat.path`."""
    steps: tuple[Step, ...] = ()
    signed_in: Selector | None = None
    """Is visible only to someone signed in. By default `chat.input`."""

    @model_validator(mode="after")
    def _has_no_vars(self) -> Self:
        if vars_in([self.path, *(step.texts for step in self.steps)]):
            raise ValueError("a login serves many queries, so it has no {{vars.NAME}}. Use chat.beforeQuery")
        return self


class HttpCredentials(Model):
    username: str
    password: str = Field(repr=False)


class Access(Model):
    storage_state: File | None = None
    extra_http_headers: dict[str, str] = Field(default_factory=dict, alias="extraHTTPHeaders", repr=False)
    http_credentials: HttpCredentials | None = None


class PersonaScope(Model):
    """What a persona may see. A hit is inside if it passes the rule or is on the list."""

    rule: Filter | None = None
    """A filter on the hit as the app sends it, such as `@.tenant == 'acme'`."""
    documents: tuple[Id, ...] = ()
    """Names, in which `*` stands for anything."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.rule is None and not self.documents:
            raise ValueError("a scope needs a rule or documents")
        return self


class Persona(Access):
    login: Login | None = None
    scope: PersonaScope | None = None
    """Turns on isolation: queries are replayed as this persona, and any hit outside the scope is a leak."""
