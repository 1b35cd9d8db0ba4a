"""Checks, before anything is asked, that a question's vars fill the config's placeholders."""

from recallwright.app.page_steps import filled
from recallwright.askers.api import values_for
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.question import Question
from recallwright.core.template import fill_header, fill_url
from recallwright.files.reading import display_path


def check_vars(config: Config, name: str, question: Question, via: str) -> None:
    """Checks each way by which the question may be asked. `name` says whose it is."""
    chat, api = config.settings.chat, config.settings.api
    by_api = api if via == "api" and not config.settings.needs_page_for(question.vars) else None
    steps = chat.steps if chat and (by_api is None or by_api.sample) else {}
    needed = {"api": by_api.vars} if by_api else {}
    needed |= {setting: step.vars for setting, step in steps.items() if not step.optional}
    place = display_path(config.path)
    for setting, names in needed.items():
        for lacking in sorted(names - question.vars.keys()):
            other = "" if setting == "api" else ', or skip the step for such queries with "optional": true'
            raise RecallwrightError(
                f"{place}: {setting} has {{{{vars.{lacking}}}}}, and {name} has no such value. "
                f'Give it "vars": {{"{lacking}": "..."}}{other}.'
            )
    try:
        for step in steps.values():
            filled(step, config, question.vars)
        if by_api:
            fill_url(by_api.url, values_for(question))
            for header in by_api.headers.values():
                fill_header(header, values_for(question))
    except RecallwrightError as error:
        raise RecallwrightError(f"{place}: {name} cannot be asked: {error}") from None
