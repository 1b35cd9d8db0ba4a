"""The config that `init` is working out, and the files of the suite that it becomes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from recallwright.config.loading import CONFIG_NAME, Config, build_config, overlay
from recallwright.config.presets import preset_names, read_preset
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import DEFAULT_K, FORMAT_VERSION, PLACEHOLDER_NOTE
from recallwright.core.hits import Retrieval
from recallwright.core.names import mask_urls
from recallwright.files.json_layout import reviewable
from recallwright.files.reading import display_path, read_json
from recallwright.gate.baseline import Baseline
from recallwright.runs.baseline_file import baseline_text
from recallwright.scaffold.suite import packaged_files

HINTS = "init.config.json"
"""Settings that init cannot find by itself, such as how to sign in. It copies them into the suite's config."""
GOLD = "goldsets/gold.json"
BASELINE = "goldsets/baseline.json"
_UNKNOWN = "to be found by init"
_TIMEOUT_MS = 60_000
_ORDER = ("$schema", "preset", "use", "timeout", "chat", "api", "models", "capture")
_SECTIONS = ("chat", "api", "models", "capture")
_CACHE = {"cache": ".recall-cache"}
_DEFAULTS = {"combine": "last", "order": "wire"}

Section = dict[str, Any]


@dataclass(frozen=True)
class ConfigDraft:
    folder: Path
    given: Section
    """What the user said, in flags and hints. It lies over whatever is found."""

    @classmethod
    def start(
        cls, folder: Path, url: str, preset: str | None, is_api: bool = False, traces: str | None = None
    ) -> "ConfigDraft":
        """Starts from the chat page's URL or, if `is_api`, the endpoint's. `traces` is where to listen for spans."""
        flag, section = ("--api", "api") if is_api else ("--url", "chat")
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
        except ValueError as error:
            raise RecallwrightError(f"{flag} is not a URL: {error}. Copy it from the browser's address bar.") from None
        if "@" in parts.netloc:
            raise RecallwrightError(
                f"{flag} holds a password. Leave it out, and set use.httpCredentials in {display_path(folder / HINTS)}."
            )
        if mask_urls(url, "") != url:
            raise RecallwrightError(
                f"{flag} holds a key, which would be written into the config. "
                "Put it in an environment variable, and write ${NAME} in its place, inside single quotes."
            )
        hints = read_json(folder / HINTS, 16) if (folder / HINTS).exists() else {}
        if not (isinstance(hints, dict) and all(isinstance(hints.get(key, {}), dict) for key in _SECTIONS)):
            raise RecallwrightError(
                f"{display_path(folder / HINTS)}: the file and its sections must each be an object."
            )
        path = parts._replace(scheme="", netloc="").geturl()
        place = {"api": {"url": path or "/"}, "chat": None} if is_api else {"chat": {"path": path} if path else {}}
        flags = {"use": {"baseURL": f"{parts.scheme}://{parts.netloc}"}, **place, **_named(preset)}
        if traces:
            flags["capture"] = {"traces": {"listen": traces}}
        return cls(folder, overlay({section: {}} | hints | {"goldsets": [GOLD]}, flags))

    def reading_prompts(self, source: Path, upstream: str | None) -> "ConfigDraft":
        """Takes the hits from the prompts. The upstream is never assumed, since the app's key is sent to it."""
        if not source.exists():
            raise RecallwrightError(f"--prompts {source} does not exist. Name the documents that the app searches.")
        if not (upstream or self.gives("models", "upstream")):
            raise RecallwrightError(
                "--prompts needs --upstream URL: the API that the app's calls go on to, such as "
                "https://api.openai.com/v1."
            )
        prompts = {"source": Path(os.path.relpath(source, self.folder)).as_posix()}
        models = ({"upstream": upstream} if upstream else {}) | ({} if self.gives("models", "cache") else _CACHE)
        return replace(self, given=overlay(self.given, {"capture": {"prompts": prompts}, "models": models}))

    @property
    def preset(self) -> str | None:
        return self.given.get("preset")

    @property
    def presets(self) -> dict[str, Section]:
        """Gives the presets that the app may turn out to fit."""
        return {name: read_preset(name) for name in ([self.preset] if self.preset else preset_names())}

    @property
    def has_page(self) -> bool:
        return "chat" in self.given

    @property
    def is_traced(self) -> bool:
        return self.given.get("capture", {}).get("traces") is not None

    @property
    def is_indirect(self) -> bool:
        """Tells whether the hits come from the app's traces or prompts, and not from its replies."""
        return self.is_traced or self.given.get("capture", {}).get("prompts") is not None

    @property
    def knows_hits(self) -> bool:
        """Tells whether the user has said where the hits are."""
        return self.is_indirect or self.gives("capture", "dom") or self.gives("capture", "hits")

    def gives(self, section: str, key: str) -> bool:
        """Tells whether the user has written this setting, which init then leaves as it is."""
        return key in (self.given.get(section) or {})

    @property
    def unfinished(self) -> Section:
        """Makes a config that loads although the chat has not been found, so that `recallwright login` can use it."""
        chat = {"chat": {"input": _UNKNOWN}} if self.has_page else {}
        settings: Section = overlay({"timeout": _TIMEOUT_MS} | chat, self.given)
        return settings

    def load_unfinished(self) -> Config:
        """Loads it under the name of the hints, if there are any, since a fault in it can only be theirs."""
        return self.load(self.unfinished, HINTS if (self.folder / HINTS).exists() else CONFIG_NAME)

    @property
    def hints(self) -> str:
        """Names the file in which the user can say more."""
        return display_path(self.folder / HINTS)

    def adding(self, **sections: Any) -> "ConfigDraft":
        return replace(self, given=self.given | sections)

    def finished(self, preset: str | None, chat: Section | None, capture: Section) -> Section:
        """Says only what the preset does not. Without a chat, the preset is left out, because it would add one."""
        named = _named(preset if chat and not self.is_indirect else None)
        under = read_preset(named["preset"]) if named else {}
        found = {
            "$schema": "schemas/config.schema.json",
            **(named or {"timeout": _TIMEOUT_MS}),
            "chat": _changes({"path": "/"} | under.get("chat", {}), chat) if chat else {},
            "capture": _changes(under.get("capture", {}), capture),
        }
        given = {key: value for key, value in self.given.items() if key != "preset"}
        # The setup that was found is the user's own, and perhaps one more click.
        given |= {"chat": given["chat"] | {"setup": chat["setup"]}} if chat and "setup" in chat else {}
        return {key: value for key, value in _merged(found, given).items() if value != {}}

    def load(self, settings: Section, name: str = CONFIG_NAME) -> Config:
        return build_config(settings, self.folder / name)


def amended(settings: Section, section: str, **changes: Any) -> Section:
    """Changes settings of one section. A None stays as a null, which removes the preset's own setting."""
    return settings | {section: (settings.get(section) or {}) | changes}


def k_for(askings: Sequence[Retrieval], other: Retrieval | None) -> int:
    """Gives the usual k, or the app's own if that is lower. Hits in no order can only be judged all together.

    A short list may be all that passed a threshold. It is the app's limit only if `other`, an unrelated question, got
    just as many. A single hit says too little for that.
    """
    depth = askings[0].depth
    if not askings[0].ordered:
        return max(depth, DEFAULT_K)
    is_limit = other is not None and depth > 1 and all(each.depth == depth for each in (*askings, other))
    return min(depth, DEFAULT_K) if is_limit else DEFAULT_K


def suite_files(settings: Section, question: str, retrieval: Retrieval, k: int) -> dict[str, str]:
    top = retrieval.hits[0]
    waiting = {
        "id": "first-question",
        "query": question,
        "shouldRetrieve": [{"document": top.document} if top.document else top.id],
        "tags": ["smoke"],
        "meta": {"draft": PLACEHOLDER_NOTE},
    }
    gold = {"$schema": "../schemas/gold.schema.json", "formatVersion": FORMAT_VERSION, "k": k}
    gold |= {"queries": [], "queue": [waiting]}
    files = {GOLD: reviewable(gold), **packaged_files("schemas")}
    gate = settings.get("gate") or {}
    if "baseline" not in gate:
        # An empty one: floors hold the first run, and `baseline update` has somewhere to write.
        gate = {"baseline": BASELINE} | gate
        files[BASELINE] = "".join(baseline_text(Baseline(queries=())))
    ordered = {key: settings[key] for key in (*_ORDER, *settings) if key in settings}
    return {CONFIG_NAME: reviewable(ordered | {"gate": gate}), **files}


def _named(preset: str | None) -> Section:
    return {"preset": preset} if preset else {}


def _changes(under: Section, wanted: Section) -> Section:
    removed = {key: _DEFAULTS.get(key) for key in under if key not in wanted}
    return {key: value for key, value in wanted.items() if under.get(key) != value} | removed


def _merged(under: Any, over: Any) -> Any:
    """Merges two sections. Unlike `overlay`, it keeps each null: it has yet to remove something from the preset."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
