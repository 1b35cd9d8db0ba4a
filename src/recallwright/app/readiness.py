"""Waits until a deployment answers, and serves the version that `ready` names."""

from time import monotonic, sleep

import httpx

from recallwright.app.http import read_body
from recallwright.capture.framing import parse
from recallwright.capture.paths import finder
from recallwright.config.contract import Ready
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.wording import shorten
from recallwright.gate.contract_checks import to_text

_SMOKE_READY = Ready(timeout=30_000)


def wait_until_ready(config: Config, client: httpx.Client, smoke: bool) -> None:
    if not (ready := config.settings.ready or (_SMOKE_READY if smoke else None)):
        return
    deadline = monotonic() + ready.timeout / 1000
    while lack := _lack(config, client, ready):
        if monotonic() > deadline:
            raise RecallwrightError(
                f"the app at {config.shown_url} was not ready within {ready.timeout / 1000:g} s: "
                f"{ready.url.partition('?')[0]} {lack}. Check the deployment, or raise ready.timeout."
            )
        sleep(0.5)


def _lack(config: Config, client: httpx.Client, ready: Ready) -> str | None:
    settings = config.settings
    # A sign-in page shows that the app is up. So does any refusal at the root of an app that has no page.
    harmless = (401, 403) if settings.ready or settings.chat else range(400, 500)
    try:
        with client.stream("GET", config.url(ready.url), follow_redirects=ready.version is not None) as response:
            if response.status_code >= 400 and (ready.version is not None or response.status_code not in harmless):
                return f"answers HTTP {response.status_code}"
            if ready.version is None:
                return None
            text = read_body(response, "ready.url", config).decode(response.encoding or "utf-8", errors="replace")
    except httpx.HTTPError:
        return "does not answer"
    served = [
        to_text(each) for each in finder(ready.version_path)(parse(text.strip())) if not isinstance(each, dict | list)
    ]
    if not served:
        return f"has no version at ready.versionPath {ready.version_path}"
    return None if served[0] == ready.version else f"serves version {shorten(served[0], 80)}, not {ready.version}"
