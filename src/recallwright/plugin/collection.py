"""Makes tests of the gold queries, and wakes the plugin if any of its tests is selected."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import GoldQuery
from recallwright.engine.suite import Suite, name_of
from recallwright.plugin import ASKS, CHATS, QUERY, REPLAY, SHARED_FOLDER, WORKER, WORKER_PLUGIN
from recallwright.plugin.controller import Controller
from recallwright.plugin.options import config_path, suite_at
from recallwright.plugin.selection import Selection, cases_of, planned_cases
from recallwright.plugin.shared_folder import SharedFolder
from recallwright.plugin.worker import Worker

_NONE = object()
_TWO_CONFIGS = "the selected tests have different configs, {} and {}. Run one suite at a time."


def parametrize(metafunc: pytest.Metafunc) -> None:
    suite = suite_at(metafunc.config, config_path(metafunc.config, metafunc.definition.path))
    for name in (each for each in (QUERY, REPLAY) if each in metafunc.fixturenames):
        cases: dict[str, object] = {"not-loaded": None}
        if isinstance(suite, Suite):
            cases = {name_of(case): case for case in (suite.cases if name == QUERY else suite.replay_cases)}
        cases = cases or {"none": _NONE}
        metafunc.parametrize(name, cases.values(), ids=list(cases))


def drop_empty(items: list[pytest.Item]) -> None:
    """Removes the stand-ins for "no cases", which pytest would show as skipped."""
    items[:] = [item for item in items if not _is_empty(item)]


def wake(config: pytest.Config, items: Sequence[pytest.Item], collected: Sequence[pytest.Item]) -> None:
    if not (ours := [item for item in items if WORKER in _names(item)]):
        return
    selection = _selection(config, ours, items, collected)
    worker_input = getattr(config, "workerinput", None)
    partner = SharedFolder(Path(worker_input[SHARED_FOLDER])) if worker_input else Controller.of(config)
    if isinstance(partner, SharedFolder):
        partner("selection", lambda: selection.model_dump(mode="json"))
    else:
        partner.start(selection)
    suite = RecallwrightError(selection.problem) if selection.problem else suite_at(config, selection.config)
    worker = Worker(config, suite, selection.selected, planned_cases(ours), partner)
    config.pluginmanager.register(worker, WORKER_PLUGIN)


def _selection(
    config: pytest.Config, ours: Sequence[pytest.Item], items: Sequence[pytest.Item], collected: Sequence[pytest.Item]
) -> Selection:
    paths = sorted({config_path(config, file) for file in {item.path for item in ours}})
    cases = [case for item in ours if _asks(item) for case in cases_of(item)]
    selected = list(dict.fromkeys(case.id for case in cases if isinstance(case, GoldQuery)))
    is_own_test_only = not cases and any(CHATS in _names(item) for item in ours)
    return Selection(
        config=paths[0],
        selected=selected,
        replays=list(dict.fromkeys(case.name for case in cases if not isinstance(case, GoldQuery))),
        narrowed=_is_narrowed(config, items, collected),
        deselected=_with_cases(items) < _with_cases(collected),
        judged=bool(selected) or (any(map(_asks_gold, collected)) and not is_own_test_only),
        problem=_TWO_CONFIGS.format(*paths) if len(paths) > 1 else None,
    )


def _is_narrowed(config: pytest.Config, items: Sequence[pytest.Item], collected: Sequence[pytest.Item]) -> bool:
    names_files = not all(Path(config.invocation_params.dir, arg).is_dir() for arg in config.args)
    return names_files or len(items) < sum(not _is_empty(item) for item in collected)


def _names(item: pytest.Item) -> Sequence[str]:
    return getattr(item, "fixturenames", ())


def _with_cases(items: Sequence[pytest.Item]) -> int:
    return sum(bool(cases_of(item)) and not _is_empty(item) for item in items)


def _is_empty(item: pytest.Item) -> bool:
    return hasattr(item, "callspec") and any(value is _NONE for value in item.callspec.params.values())


def _asks(item: pytest.Item) -> bool:
    return ASKS in _names(item) or CHATS in _names(item)


def _asks_gold(item: pytest.Item) -> bool:
    return QUERY in _names(item) and _asks(item)
