"""Keeps each persona's cookies, storage and headers, with one login per persona."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recallwright.config.access import Login
from recallwright.config.loading import Config
from recallwright.core.errors import CaptureError, FatalCaptureError, RecallwrightError
from recallwright.core.validation import choose_from
from recallwright.files.reading import display_path, read_json

# Playwright is slow to import, and only a login needs it here.
if TYPE_CHECKING:
    from playwright.sync_api import Browser, BrowserContext, Page

State = dict[str, Any]
Once = Callable[[str, Callable[[], Any]], Any]
"""Gives the named JSON value, which is computed once per run, whatever the number of processes."""
NewContext = Callable[[dict[str, Any]], "BrowserContext"]
AUTH_FOLDER = ".auth"
_TOKEN = re.compile(r"[\w.~+/=%-]{16,}")
_SECRET_NAME = re.compile(r"auth|token|key|secret|sess|jwt|sid|pass", re.IGNORECASE)


def saved_state_file(config: Config, persona: str | None) -> Path:
    """Gives the file that `recallwright login` writes."""
    settings = config.settings
    identity = settings.personas.get(persona) if persona else settings.use
    name = re.sub(r"[^\w.@-]", "_", persona or "default")
    return (identity and identity.storage_state) or config.folder / AUTH_FOLDER / f"{name}.json"


def check_persona(config: Config, persona: str | None) -> None:
    if persona and persona not in config.settings.personas and not saved_state_file(config, persona).exists():
        raise RecallwrightError(
            f"{display_path(config.path)}: the persona {persona} is unknown. "
            f"{choose_from(persona, config.settings.personas)} "
            f"Add personas.{persona}, or run `recallwright login --persona {persona}`."
        )


def request_args(config: Config, persona: str | None) -> dict[str, Any]:
    """Gives Playwright's context options, without cookies and storage. A persona's own replace those in `use`."""
    use = config.settings.use
    own = config.settings.personas.get(persona or "", use)
    basic = own.http_credentials or use.http_credentials
    logins = [basic.model_dump() | {"origin": origin} for origin in sorted(config.origins)] if basic else []
    args = {
        "base_url": use.base_url,
        "extra_http_headers": use.extra_http_headers | own.extra_http_headers,
        # Only a recent Playwright takes a list.
        "http_credentials": logins[0] if len(logins) == 1 else logins,
        "ignore_https_errors": use.ignore_https_errors,
    }
    return {name: value for name, value in args.items() if value}


class Identities:
    def __init__(
        self,
        config: Config,
        browser: Callable[[], "Browser"],
        context_args: Callable[[], dict[str, Any]] = dict,
        once: Once = lambda _, compute: compute(),
    ) -> None:
        self.browser = browser
        self._config, self._context_args, self._once = config, context_args, once
        self._states: dict[str | None, State | None] = {}

    def login_of(self, persona: str | None) -> Login | None:
        settings = self._config.settings
        if persona is None:
            return settings.login
        return settings.personas[persona].login if persona in settings.personas else None

    def context_args(self, persona: str | None) -> dict[str, Any]:
        state = self.state(persona)
        return self._context_args() | request_args(self._config, persona) | ({"storage_state": state} if state else {})

    def new_context(self, args: dict[str, Any], opener: NewContext | None = None) -> "BrowserContext":
        """Opens a context whose extra headers go only to the app. Every context of the gate is opened here."""
        headers = args.get("extra_http_headers")
        # The guard needs its own content security policy to hold.
        args = args | {"bypass_csp": False} if headers else args
        context = opener(args) if opener else self.browser().new_context(**args)
        if headers:
            from recallwright.app.header_guard import guard_headers

            guard_headers(context, headers, self._config.origins)
        return context

    def has_credentials(self, persona: str | None) -> bool:
        signs = {"storage_state", "extra_http_headers", "http_credentials"}
        return not signs.isdisjoint(self.context_args(persona)) or bool(self._config.secrets.values)

    def state(self, persona: str | None) -> State | None:
        if persona not in self._states:
            state = self._states[persona] = self._find_state(persona)
            self._config.secrets.add(_secrets_in(state or {}))
        return self._states[persona]

    def _find_state(self, persona: str | None) -> State | None:
        config, login = self._config, self.login_of(persona)
        check_persona(config, persona)
        if login and login.steps:
            state: State = self._once(f"login {persona or ''}", lambda: self._log_in(persona, login))
            return state
        file = saved_state_file(config, persona)
        identity = config.settings.personas.get(persona) if persona else config.settings.use
        if not (file.exists() or login or (identity and identity.storage_state)):
            return None
        command = "recallwright login" + (f" --persona {persona}" if persona else "")
        saved = read_json(file, 64, if_absent=f"Sign in with `{command}`.")
        if not (isinstance(saved, dict) and isinstance(saved.get("cookies"), list)):
            raise RecallwrightError(
                f"{display_path(file)} is not a Playwright storage state. Save it with `{command}`."
            )
        return saved

    def _log_in(self, persona: str | None, login: Login) -> State:
        from recallwright.app.page_steps import PageError, perform, visit

        setting = f"personas.{persona}.login" if persona else "login"
        with self.new_context(self._context_args() | request_args(self._config, persona)) as context:
            page = context.new_page()
            page.set_default_timeout(self._config.settings.timeout)
            try:
                visit(page, self._config, login.path or self._config.start_path)
                for number, step in enumerate(login.steps):
                    perform(page, self._config, step, f"{setting}.steps[{number}]")
            except CaptureError as error:
                raise FatalCaptureError(str(error)) from None
            try:
                wait_until_signed_in(page, self._config, login)
            except PageError:
                raise FatalCaptureError(
                    f"{setting} did not sign in: {login.signed_in or self._config.chat.input} never appeared. "
                    f"Check the credentials, the steps, and {setting}.signedIn."
                ) from None
            return dict(context.storage_state(indexed_db=True))


def wait_until_signed_in(page: "Page", config: Config, login: Login | None) -> None:
    from recallwright.app.page_steps import acting

    marker = login.signed_in if login else None
    selector, frame = (marker, None) if marker else (config.chat.input, config.chat.frame)
    with acting("login.signedIn", selector):
        (page.frame_locator(frame) if frame else page).locator(selector).first.wait_for()


def _secrets_in(state: State) -> Iterator[str]:
    for cookie in state.get("cookies", ()):
        if cookie.get("httpOnly") or _SECRET_NAME.search(cookie.get("name", "")) or _TOKEN.fullmatch(cookie["value"]):
            yield cookie["value"]
    for entry in (entry for origin in state.get("origins", ()) for entry in origin.get("localStorage", ())):
        if _SECRET_NAME.search(entry["name"]):
            yield from _TOKEN.findall(entry["value"]) or [entry["value"]]
