"""`recallwright gold sync`."""

from typing import Annotated

import typer

from recallwright.cli.gold.check import GoldSets, say
from recallwright.cli.options import DEFAULT_CONFIG, BaseUrl, ConfigFile, Profile
from recallwright.core.errors import RecallwrightError


def sync(
    goldsets: GoldSets = None,
    count: Annotated[int, typer.Option(min=0, metavar="N", help="Draft for at most this many documents.")] = 100,
    config_file: ConfigFile = DEFAULT_CONFIG,
    profile: Profile = None,
    base_url: BaseUrl = None,
) -> None:
    """Follow edited and retired documents, draft queries for new ones, and bring the baseline along."""
    from recallwright.config.loading import load_config
    from recallwright.goldsets.file import read_gold_set
    from recallwright.runs import sync
    from recallwright.runs.rename import baselines_of

    has_config = not goldsets or config_file != DEFAULT_CONFIG or config_file.exists()
    config = load_config(config_file, profile, base_url) if has_config else None
    listed = [path for path in config.settings.goldsets if path.exists()] if config else []
    paths = goldsets or [path for path in listed if read_gold_set(path).source]
    if not paths:
        raise RecallwrightError("No gold set says where its documents are. Run `recallwright gold generate DOCUMENTS`.")
    for path in paths:
        others = [query for each in listed if each.resolve() != path.resolve() for query in read_gold_set(each).queries]
        say(*sync.sync(path, baselines_of(config) if config else (), others, count))
