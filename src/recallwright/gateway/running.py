"""Runs the one gateway of a run."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from time import monotonic, sleep

from recallwright.config.models import Models
from recallwright.gate.findings import Check, Finding
from recallwright.gate.model_calls import ModelCalls
from recallwright.gateway.cache import Cache
from recallwright.gateway.ledger import Ledger
from recallwright.gateway.proxy import Proxy
from recallwright.gateway.upstream import Upstream
from recallwright.listening.desk import Desk
from recallwright.listening.server import serving

_SECONDS_OF_QUIET = 0.1


@dataclass(frozen=True)
class Gateway:
    proxy: Proxy
    _ledger: Desk[Ledger]
    _cache: Cache | None

    def wait_until_quiet(self, seconds: float) -> None:
        """Lets the calls end that are still in flight, so that they are counted and kept."""
        busy = began = monotonic()
        while (now := monotonic()) - busy < _SECONDS_OF_QUIET and now - began < seconds:
            sleep(0.01)
            busy = now if self.proxy.in_flight else busy

    def report(self) -> tuple[ModelCalls, list[Finding]]:
        with self._ledger.held() as ledger:
            calls, findings = ledger.calls(), list(ledger.findings())
        if self._cache and self._cache.fault:
            message = f"models.cache failed, so more calls may have gone upstream: {self._cache.fault}"
            findings.append(Finding(level="warn", check=Check.SETUP, message=message))
        return calls, findings


@contextmanager
def running_gateway(settings: Models, renews: bool = False) -> Iterator[Gateway]:
    """If it `renews`, every call goes upstream, and its reply replaces the one in the cache."""
    upstream = Upstream(settings.upstream)
    ledger = Desk(Ledger(upstream.name, renews), is_timed=False)
    with ExitStack() as stack:
        folder = settings.cache
        cache = stack.enter_context(closing(Cache(folder, settings.cache_megabytes))) if folder else None
        proxy = Proxy(settings, upstream, cache, ledger)
        stack.enter_context(serving(proxy, [settings.listen], "models"))
        stack.enter_context(ledger.open("models", settings.listen))
        yield Gateway(proxy, ledger, cache)
