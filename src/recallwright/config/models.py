"""Settings for the gateway between the app and its models."""

from collections.abc import Mapping
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from recallwright.config.fields import Address, File, Regex, Url, reachable
from recallwright.core.models import Count, Model

LISTEN = "127.0.0.1:4319"
_KEY = "OPENAI_API_KEY"


class Models(Model):
    listen: Address = LISTEN
    """For the length of a run, `http://LISTEN/v1/X` is passed to `UPSTREAM/X`."""
    upstream: Url = Field(repr=False)
    """The base URL of the models' own API, such as https://api.openai.com/v1."""
    cache: File | None = None
    """A folder in which replies are kept, so that no call is paid for twice."""
    cache_megabytes: Count = 1024
    """Beyond this size, the replies that have gone unused the longest are dropped."""
    stub: Regex | None = None
    """A chat call whose messages match gets a short fixed answer, and costs nothing."""

    @model_validator(mode="after")
    def _is_no_loop(self) -> Self:
        if urlsplit(self.upstream).netloc.replace("localhost", "127.0.0.1") == reachable(self.listen):
            raise ValueError("upstream is the gateway's own address. Give the URL of the models' API")
        return self

    @property
    def base_url(self) -> str:
        """Gives the URL at which an app on this machine reaches the gateway."""
        return f"http://{reachable(self.listen)}/v1"

    def app_environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Gives the variables that send the app's calls here. LlamaIndex reads only the second."""
        urls = {"OPENAI_BASE_URL": self.base_url, "OPENAI_API_BASE": self.base_url}
        # CI gives a fork's pull request an empty key, with which a client would not even try the cache.
        return urls | ({_KEY: "this-run-has-no-key"} if self.cache and inherited.get(_KEY) == "" else {})


class Prompts(Model):
    source: File
    """The documents that the app searches, in any form that `gold generate` reads."""
    ignore: Regex | None = None
    """A prompt that matches is not judged, such as one that asks for a chat's title."""
    origins: tuple[Url, ...] = ()
    """The app's origins besides the page's own. Only these get a `traceparent` header."""
