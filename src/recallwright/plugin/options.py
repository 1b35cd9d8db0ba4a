"""Loads the suite that pytest's options describe."""

import os
import re
import shlex
from pathlib import Path

import pytest

from recallwright.config.loading import CONFIG_NAME, Config, find_config, load_config
from recallwright.core.errors import RecallwrightError
from recallwright.engine.options import Options, shard_from
from recallwright.engine.suite import Suite
from recallwright.files.reading import display_path, read_json
from recallwright.gate.waivers import override_from

SUITES = pytest.StashKey[dict[Path, Suite | RecallwrightError]]()
_SELECTOR = re.compile(r"-[km]|--(deselect|lf|last-failed|sw|stepwise|recall-(query|smoke|shard|gold))\b")


def config_path(config: pytest.Config, test_file: Path) -> Path:
    if named := config.getoption("--recall-config"):
        return _given(config, named)
    return find_config(test_file.parent) or test_file.parent / CONFIG_NAME


def suite_at(config: pytest.Config, path: Path) -> Suite | RecallwrightError:
    """Loads the suite once. An error is returned, not raised: it matters only if one of its tests is selected."""
    suites = config.stash.setdefault(SUITES, {})
    if path not in suites:
        try:
            suites[path] = Suite(_load(config, path), _options(config), not hasattr(config, "workerinput"))
        except RecallwrightError as error:
            suites[path] = error
    return suites[path]


def inherited_selectors(config: pytest.Config) -> list[str]:
    """Lists the options that leave tests or queries out, and that come from PYTEST_ADDOPTS or the ini file."""
    inherited = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.getini("addopts")]
    typed = {match[0] for arg in config.invocation_params.args if (match := _SELECTOR.match(arg))}
    found = [match[0] for arg in inherited if (match := _SELECTOR.match(arg))]
    return [] if typed else found


def _load(config: pytest.Config, path: Path) -> Config:
    """Loads the config. A base URL that was not typed gives way to a `webServer`, or to a profile that names an app."""
    profile, base_url = (
        config.getoption("--recall-profile"),
        config.getoption("--base-url") or config.getini("base_url"),
    )
    if base_url and not any(arg.startswith("--base-url") for arg in config.invocation_params.args):
        with_url = load_config(path, profile, base_url)
        data = read_json(path)
        overlaid = data["profiles"][profile] if profile else {}
        if not (overlaid.get("webServer", data.get("webServer")) or "baseURL" in (overlaid.get("use") or {})):
            return with_url
        base_url = None
    return load_config(path, profile, base_url)


def out_folder(config: pytest.Config) -> Path:
    return _given(config, config.getoption("--recall-out"))


def _given(config: pytest.Config, path: str) -> Path:
    return config.invocation_params.dir / Path(path).expanduser()


def _options(config: pytest.Config) -> Options:
    option = config.option
    out = out_folder(config)
    if out.is_relative_to(_given(config, config.getoption("--output"))):
        raise RecallwrightError(
            f"pytest-playwright empties the folder that holds {display_path(out)}. Choose another --out."
        )
    if len(set(option.browser)) > 1:
        raise RecallwrightError("the gate asks in one browser. Give --browser once, and run again for each other one.")
    return Options(
        gold=tuple(_given(config, path) for path in option.recall_gold),
        out=out,
        smoke=option.recall_smoke,
        queries=tuple(option.recall_query),
        via="file" if option.recall_from else option.recall_via,
        hits_file=_given(config, option.recall_from) if option.recall_from else None,
        lanes=option.recall_lanes,
        fresh_context=option.recall_fresh_context,
        no_cache=option.recall_no_cache,
        repeat=option.recall_repeat,
        shard=shard_from(option.recall_shard),
        override=override_from(option.recall_override_by, option.recall_override_reason),
        against=_given(config, option.recall_against) if option.recall_against else None,
    )
