"""`init --url` and `init --api`: work out an app's config by asking it, then prove the config by asking through it."""

import json
from collections.abc import Mapping
from importlib import import_module

from recallwright.config.loading import CONFIG_NAME
from recallwright.config.presets import read_preset
from recallwright.core.errors import RecallwrightError
from recallwright.core.extras import needing_extra
from recallwright.core.wording import join_first, pluralize, shorten
from recallwright.goldsets.listing import baseline_commands
from recallwright.reports.escaping import one_line
from recallwright.scaffold.discover.draft import GOLD, ConfigDraft, Section, k_for, suite_files
from recallwright.scaffold.discover.endpoint import observe_endpoint
from recallwright.scaffold.discover.hit_lists import HitList, is_clear, is_worth_naming
from recallwright.scaffold.discover.observation import USUAL_QUESTIONS, Observation, Say
from recallwright.scaffold.discover.page import observe_page
from recallwright.scaffold.discover.proof import prove
from recallwright.scaffold.suite import refuse_clashes

_MOST_LISTED, _BEST_FEW = 8, 3


def discover(draft: ConfigDraft, question: str | None, pick: int | None, say: Say) -> dict[str, str]:
    """Returns the files of a suite that has been seen to work."""
    refuse_clashes(draft.folder, [name for name in (CONFIG_NAME, GOLD) if (draft.folder / name).exists()])
    if draft.is_traced:
        # Spans are first received after the visit, which is long to wait for this error.
        with needing_extra("traces"):
            import_module("recallwright.askers.traces.receiver")
    observe = observe_page if draft.has_page else observe_endpoint
    observation = observe(draft, (question,) if question else USUAL_QUESTIONS, say)
    chosen = _choose(observation.candidates, pick)
    settings = _settings(observation, chosen, say)
    is_doubtful = bool(chosen and pick is None and not is_clear(observation.candidates))
    settings, trial = prove(observation, settings, chosen.retrieval if chosen else None, is_doubtful, say)
    retrieval, k = trial.askings[0], k_for(trial.askings, trial.other)
    best = enumerate(observation.candidates[:_BEST_FEW], 1)
    if others := [_line(number, each) for number, each in best if chosen and is_worth_naming(each, chosen)]:
        say("\n".join(["Other lists, which --pick N would take instead:", *others]))
    returned = pluralize(max(map(len, retrieval.searches or [retrieval.hits])), "hit")
    say(
        f"Labels are looked for in the top {k}, and this search returned {returned}. "
        f"If the app's model reads another number of hits, change k in {GOLD}."
    )
    return suite_files(settings, observation.question, retrieval, k)


def first_steps(files: Mapping[str, str], there: str) -> str:
    """Lists the commands that turn a new suite's files into a gate. `there` is the shell's way into its folder."""
    is_noisy = bool(json.loads(files[CONFIG_NAME])["gate"].get("noisy"))
    lines = [
        "The gold set has no queries yet. Until it does, a run only tries the config on this question. Next:",
        f"{there}recallwright gold generate YOUR_DOCUMENTS   # drafts 100 queries. By hand: recallwright gold label",
        *baseline_commands("recallwright run", is_noisy),
    ]
    return "\n  ".join(lines)


def _choose(candidates: list[HitList], pick: int | None) -> HitList | None:
    if not candidates or (pick is None and (len(candidates) == 1 or is_clear(candidates))):
        return next(iter(candidates), None)
    if pick is not None and pick <= len(candidates):
        return candidates[pick - 1]
    problem = "it is not clear which list is the retrieval" if pick is None else f"there is no list {pick}"
    listed = (_line(number, each) for number, each in enumerate(candidates[:_MOST_LISTED], 1))
    advice = "Run this command again with --pick N, for the list that the answer is written from."
    raise RecallwrightError("\n".join([f"{problem}, so nothing was written. Found:", *listed, advice]))


def _line(number: int, candidate: HitList) -> str:
    names = join_first([shorten(name, 40) for name in candidate.names], 4)
    return f"  {number}. {one_line(names)}\n     in {one_line(str(candidate))}"


def _settings(observation: Observation, chosen: HitList | None, say: Say) -> Section:
    draft, chat = observation.draft, observation.chat
    preset = chosen.preset if chosen else draft.preset
    known = read_preset(preset) if preset else {"capture": {}}
    if chat and preset in observation.on_page:
        chat = chat | {key: known["chat"][key] for key in ("input", "send")[: 1 + observation.on_page[preset]]}
    if preset != draft.preset and draft.preset:
        say(f"The traffic does not fit the preset {draft.preset}, so it is left out.")
    capture = chosen.capture if chosen else {} if draft.is_indirect else known["capture"]
    fields = [f"{key} {capture[key]}" for key in ("id", "document", "text", "score", "page") if key in capture]
    elsewhere = "traces" if draft.is_traced else "prompts"
    rows = {
        "Preset": preset,
        **(_page_rows(chat) if chat else _endpoint_rows(draft.given["api"])),
        "Hits": f"in the app's {elsewhere}" if draft.is_indirect else chosen and str(chosen),
        "Fields": chosen and ", ".join(fields),
    }
    say("\n".join(f"{name:<9} {one_line(value)}" for name, value in rows.items() if value))
    return draft.finished(preset, chat, capture)


def _page_rows(chat: Section) -> dict[str, str | None]:
    return {
        "Click": ", ".join(step["click"] for step in chat.get("setup") or () if "click" in step),
        "Chat box": chat["input"] + (f" in {chat['frame']}" if "frame" in chat else ""),
        "Send": chat.get("send", "Enter"),
        "Answer": chat.get("answer"),
        "New chat": chat.get("newChat", "by loading the page again"),
    }


def _endpoint_rows(api: Section) -> dict[str, str | None]:
    """Names the request by its keys, because its values may be secrets."""
    body = api.get("body")
    keys = f", with {join_first(list(body))}" if isinstance(body, dict) else ""
    return {"Request": f"{api.get('method') or ('GET' if body is None else 'POST')} {api['url'].split('?')[0]}{keys}"}
