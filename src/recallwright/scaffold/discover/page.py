"""Observes an app through its chat page, and says what to try where that shows no hits."""

import os
import shlex
from dataclasses import replace

from playwright.sync_api import Error

from recallwright.app.page_steps import first_line
from recallwright.app.session import open_identities
from recallwright.askers.browser.traffic import WORKERS
from recallwright.core.errors import CaptureError, NoHitsError, RecallwrightError
from recallwright.core.wording import join_first
from recallwright.files.json_layout import reviewable
from recallwright.files.reading import display_path
from recallwright.scaffold.discover.draft import ConfigDraft
from recallwright.scaffold.discover.hit_lists import HitList, find_candidates
from recallwright.scaffold.discover.observation import Observation, Say, other_sources
from recallwright.scaffold.discover.recording import Recording
from recallwright.scaffold.discover.tour import describe_page
from recallwright.scaffold.discover.visit import PASSWORD, USERNAME, NoChatError, Scout, SignInError
from recallwright.scaffold.suite import write_new

_FOR_LOGIN = "sign-in.config.json"
# Spans or prompts of this first question may arrive late, so it must be one that is not asked again.
_BEFORE_TRACING = "What can you help me with?"


def observe_page(draft: ConfigDraft, questions: tuple[str, ...], say: Say) -> Observation:
    config = draft.load_unfinished()
    login = config.settings.login
    # A run's own login waits for the chat box, which is not known yet.
    with open_identities(replace(config, settings=config.settings.model_copy(update={"login": None}))) as identities:
        page = identities.new_context(identities.context_args(None)).new_page()
        scout = Scout(page, config, {"path": config.chat.path} | draft.given["chat"])
        try:
            if login and login.steps:
                scout.sign_in(login)
            return _ask(scout, draft, questions, say).redacted(config.secrets)
        except SignInError as error:
            form = error.steps
        except NoChatError as error:
            raise RecallwrightError(f"{error}\n{describe_page(page, draft.folder)}") from None
        except (CaptureError, Error) as error:
            cause = f"the browser failed: {first_line(error)}." if isinstance(error, Error) else error
            raise RecallwrightError(f"{cause}\nInit takes any setting from {draft.hints}.") from None
    if form and os.environ.get(PASSWORD) and not login:
        say(f"Signing in with {USERNAME} and {PASSWORD}.")
        return observe_page(draft.adding(login={"steps": form}), questions, say)
    raise RecallwrightError(_ways_in(draft, bool(form)))


def _ways_in(draft: ConfigDraft, has_form: bool) -> str:
    for_login = draft.folder / _FOR_LOGIN
    if not for_login.exists():
        write_new(draft.folder, {_FOR_LOGIN: reviewable(draft.unfinished)})
    lines = [
        "the app asks for a sign-in. Do one of these, and run this command again:",
        *([f"set {USERNAME} and {PASSWORD}, for init and every run to fill in its form"] if has_form else []),
        f"sign in by hand, as with SSO or MFA: recallwright login --config {shlex.quote(display_path(for_login))}",
        f"put login.steps, use.httpCredentials or use.extraHTTPHeaders in {draft.hints}",
    ]
    return "\n  - ".join(lines)


def _ask(scout: Scout, draft: ConfigDraft, questions: tuple[str, ...], say: Say) -> Observation:
    question, presets = questions[0], draft.presets
    captures = {name: preset["capture"] for name, preset in presets.items()}
    typed = _BEFORE_TRACING if draft.is_indirect else question
    box = scout.open()
    on_page = scout.type(box, typed, {name: preset["chat"] for name, preset in presets.items()})
    if not draft.is_indirect and (drawn := next((name for name in on_page if "dom" in captures[name]), None)):
        draft = draft.adding(preset=drawn)
    is_known = draft.knows_hits or "dom" in captures.get(draft.preset or "", ())

    def judge(recording: Recording) -> list[HitList]:
        return [] if is_known else find_candidates(recording, question, captures, on_page)

    say(f"Asking: {typed}" if typed == question else f"Sending a test message, to find the chat's controls: {typed}")
    recording = scout.send(box, typed, None if is_known else judge)
    if (candidates := judge(recording)) or is_known:
        scout.find_answer(box, typed)
        scout.try_new_chat(box, typed)
        return Observation(draft, question, candidates, scout.chat, on_page)
    if any(each.status == 401 and each.method == "POST" for each in recording.heard):
        raise SignInError([])
    if questions[1:] and recording.frames:
        return _ask(scout, draft, questions[1:], say)
    raise _nothing_found(recording, scout, [captures[name] for name in on_page])


def _nothing_found(recording: Recording, scout: Scout, likely: list[dict[str, str]]) -> CaptureError:
    seen = list(dict.fromkeys(map(str, recording.heard)))
    refusals = (each.refusal() for each in recording.heard if not each.is_polling and (each.status or 0) >= 400)
    lines = [f"no ranked list was found in the traffic. Traffic seen: {join_first(seen, 12) or 'none'}."]
    workers = [f"The page started a worker. {WORKERS}"] if scout.tap.has_workers else []
    if not seen:
        by = f"a click on {scout.chat['send']}" if "send" in scout.chat else "Enter"
        typed = f"The question was typed in {scout.chat['input']} and sent by {by}. Check chat.input and chat.send."
        return NoChatError("\n".join([*lines, typed, *workers]))
    refusal = next(refusals, None)
    hints = (each["hint"] for each in likely if "hint" in each and recording.heard_at(each["url"]))
    return NoHitsError("\n".join([*lines, *([str(refusal)] if refusal else [*hints, other_sources()]), *workers]))
