"""Compares the dimensions and the distance of the store itself with the contract."""

from collections.abc import Callable, Mapping
from typing import Any

from recallwright.audit.vectors import decode_vector
from recallwright.config.audit import IndexStore
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.gate.contract_checks import ContractCheck, check_field, to_text
from recallwright.stores.base import has_one_length, index_distance, index_reader
from recallwright.stores.distances import distance_named

_ELSEWHERE = (
    "audit.index is the store of the config's own app, and this run asks another. "
    "Use a profile that sets audit.index for that app, or sets contract to what can be checked there"
)


def check_index(config: Config, wanted: Mapping[str, Any]) -> list[ContractCheck]:
    store = config.settings.audit and config.settings.audit.index
    if not store:
        raise RecallwrightError("contract.fromIndex reads audit.index, which is not set. Name the store there.")
    measured: dict[str, tuple[Callable[[IndexStore, Config], str | None], str]] = {
        "dimensions": (_dimensions, "no chunk has a vector. Build it, or set audit.index.fields.vector"),
        "distance": (
            index_distance,
            "it has no vector index to fix one, so each search chooses. Build one, or read the distance from the app",
        ),
    }
    checks = []
    for name, value in wanted.items():
        expected, (measure, why) = distance_named(to_text(value)) if name == "distance" else value, measured[name]
        if config.is_index_elsewhere:
            checks.append(_check(name, expected, None, _ELSEWHERE))
        else:
            checks.append(_check(name, expected, measure(store, config), why))
    return checks


def _check(name: str, expected: Any, actual: str | None, why_unknown: str) -> ContractCheck:
    field = f"{name} (in the index)"
    if actual is None:
        return ContractCheck(
            field=field, status="unverified", expected=to_text(expected), note=why_unknown, subject=name
        )
    return check_field(field, expected, actual)


def _dimensions(store: IndexStore, config: Config) -> str | None:
    """Measures every vector until two differ, or only one where the store itself allows no second length."""
    is_uniform, lengths = has_one_length(store, config), set()
    for chunk in index_reader(store, config):
        if chunk.vector is not None:
            vector = decode_vector(chunk.vector)
            lengths.add("unreadable" if vector is None else str(len(vector)))
            if is_uniform or len(lengths) > 1:
                break
    return " and ".join(sorted(lengths)) or None
