"""Loads the config: preset, then file, then profile, then the environment."""

import importlib
import os
import re
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from recallwright.config.presets import read_preset
from recallwright.config.settings import Chat, Settings
from recallwright.core.errors import RecallwrightError
from recallwright.core.secrets import Secrets, credentials_in
from recallwright.core.validation import choose_from, validate
from recallwright.files.reading import display_path, read_json

CONFIG_NAME = "playwright.config.json"
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"auth|token|key|secret|cookie|pass|session|credential|_pwd|_dsn", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*["']?([^\s"']+)""", re.MULTILINE)
_MAX_DEPTH = 64


@dataclass(frozen=True)
class Config:
    """The settings in force, and where they came from."""

    path: Path
    settings: Settings
    profile: str | None = None
    secrets: Secrets = field(default_factory=Secrets, repr=False)
    """Grows as personas sign in."""
    is_index_elsewhere: bool = False
    """A profile or `--base-url` names another app than the one for which `audit.index` was written."""

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def chat(self) -> Chat:
        """Gives the chat page's settings, to code that cannot do without a page."""
        if self.settings.chat is None:
            raise RecallwrightError(f"{display_path(self.path)}: this needs the chat page. Add chat.input.")
        return self.settings.chat

    @property
    def start_path(self) -> str:
        """Gives the path of the page that a visitor opens first."""
        return self.settings.chat.path if self.settings.chat else "/"

    @property
    def shown_url(self) -> str:
        parts = urlsplit(self.settings.use.base_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()

    @property
    def origins(self) -> frozenset[str]:
        """Gives the app's own origins, which alone may be sent its credentials."""
        settings = self.settings
        urls = [settings.use.base_url, settings.api and settings.api.url, *settings.use.origins]
        urls += [url for login in settings.logins for url in (login.path, *(step.goto for step in login.steps))]
        origins = {origin_of(self.url(url)) for url in urls if url}
        # A site on the usual port may send its visitors on to HTTPS.
        return frozenset(origins | {each.replace("http:", "https:") for each in origins if each.count(":") == 1})

    def url(self, path: str) -> str:
        return urljoin(self.settings.use.base_url, path)

    def resolve(self, reference: str, setting: str) -> Any:
        """Imports `module:name` from beside the config."""
        return import_from(self.folder, reference, f"{display_path(self.path)}: {setting}", "beside the config")


def origin_of(url: str) -> str:
    """Spells a URL's scheme, host and port as a browser does."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    host = host if host.isascii() else host.encode("idna").decode()
    return f"{parts.scheme}://{host.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


def import_from(folder: Path, reference: str, setting: str, where: str) -> Any:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    module, _, name = reference.partition(":")
    try:
        return getattr(importlib.import_module(module), name)
    # An exit from the user's module must not become the gate's own status.
    except (Exception, SystemExit) as error:
        raise RecallwrightError(
            f"{setting} {reference} cannot be imported ({type(error).__name__}: {error}). "
            f"It must name a module {where}, and something in it."
        ) from None


def find_config(start: Path) -> Path | None:
    return next((path for folder in (start, *start.parents) if (path := folder / CONFIG_NAME).is_file()), None)


def load_config(path: Path, profile: str | None = None, base_url: str | None = None) -> Config:
    data = read_json(path, 16, if_absent="Write one with `recallwright init --url URL`, or pass --config FILE.")
    return build_config(data, path, profile, base_url)


def build_config(data: Any, path: Path, profile: str | None = None, base_url: str | None = None) -> Config:
    """Returns the config that `data` would give if it were stored at `path`."""
    place = display_path(path)
    if not isinstance(data, dict) or not isinstance(data.get("profiles", {}), dict):
        raise RecallwrightError(f"{place}: the file and its profiles must each be an object, in {{braces}}.")
    _check_depth(data, place)
    profiles = data.get("profiles", {})
    if profile is not None and not isinstance(profiles.get(profile), dict):
        raise RecallwrightError(f"{place}: {profile} is not a profile. {choose_from(profile, profiles)}")
    overlaid = profiles[profile] if profile else {}
    # Twice, so that a null is also removed from a section that only the profile has.
    layers = [data, overlaid, overlaid]
    if preset := overlaid.get("preset", data.get("preset")):
        layers.insert(0, read_preset(str(preset)))
    if base_url:
        layers.append({"use": {"baseURL": base_url}, "webServer": None})
    merged: Any = {}
    for layer in layers:
        merged = overlay(merged, layer)
    merged.pop("profiles", None)

    from_environment: list[str] = []
    expanded = _expand(merged, place, "", from_environment)
    secrets = Secrets(from_environment)
    try:
        settings = validate(Settings, expanded, place, {"folder": path.absolute().parent})
    except RecallwrightError as error:
        raise RecallwrightError(secrets.mask(str(error))) from None
    secrets.add(_credentials(settings), credentials_in(_app_environment(settings, path.parent)))
    return Config(path.absolute(), settings, profile, secrets, _is_index_elsewhere(data, overlaid, base_url))


def _is_index_elsewhere(data: Any, profile: Any, base_url: str | None) -> bool:
    if (profile.get("audit") or {}).get("index"):
        return False
    written, of_profile = ((layer.get("use") or {}).get("baseURL") for layer in (data, profile))
    asked = base_url or of_profile
    return bool(asked) and str(asked).rstrip("/") != str(written).rstrip("/")


def overlay(under: Any, over: Any) -> Any:
    """Objects merge, anything else replaces, and null removes what lies under it."""
    if not isinstance(over, dict) or not isinstance(under, dict):
        return over
    merged = under | {key: overlay(under.get(key), value) for key, value in over.items()}
    return {key: value for key, value in merged.items() if value is not None or key not in over}


def _check_depth(value: Any, place: str, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise RecallwrightError(f"{place}: nested more than {_MAX_DEPTH} levels deep. Simplify it.")
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(inner, place, depth + 1)


def _expand(value: Any, place: str, key: str, used: list[str]) -> Any:
    def lookup(match: re.Match[str]) -> str:
        # CI services give a secret that is missing as an empty string.
        if not (found := os.environ.get(match[1])):
            raise RecallwrightError(f"{place}: {key} needs the environment variable {match[1]}. Set it.")
        if key != "use.baseURL":
            used.append(found)
        return found

    if isinstance(value, dict):
        return {name: _expand(inner, place, f"{key}.{name}".lstrip("."), used) for name, inner in value.items()}
    if isinstance(value, list):
        return [_expand(inner, place, f"{key}[{index}]", used) for index, inner in enumerate(value)]
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def _app_environment(settings: Settings, folder: Path) -> Iterator[tuple[str, str]]:
    """Yields what the app may know, and quote in an error. One that the job started itself shares our variables."""
    server = settings.web_server
    yield from os.environ.items()
    yield from server.env.items() if server else ()
    with suppress(OSError):
        if (dotenv := ((server and server.cwd) or folder) / ".env").is_file():
            yield from _ASSIGNMENT.findall(dotenv.read_text(encoding="utf-8-sig", errors="replace"))


def _credentials(settings: Settings) -> Iterator[str]:
    """Secrets that were written into the file instead of read from the environment."""
    identities = [settings.use, *settings.personas.values()]
    embedder = settings.contract and settings.contract.probes and settings.contract.probes.embed
    requests = [settings.api, settings.contract, embedder, settings.use.connect_options]
    for headers in [*(each.extra_http_headers for each in identities), *(each.headers for each in requests if each)]:
        for name, value in headers.items():
            if _SECRET_NAME.search(name):
                yield from (value, value.rpartition(" ")[2])
    for basic in filter(None, (each.http_credentials for each in identities)):
        yield from (basic.password, b64encode(f"{basic.username}:{basic.password}".encode()).decode())
    for login in settings.logins:
        yield from (step.value or "" for step in login.steps if _SECRET_NAME.search(step.fill or ""))
    password = urlsplit(settings.use.base_url).password or ""
    yield from (password, unquote(password))
