"""Asks through the config that `init` is about to write, and corrects it by what comes back."""

from contextlib import suppress
from dataclasses import dataclass

from recallwright.contract.check import check_endpoint
from recallwright.core.errors import CaptureError, NoHitsError, RecallwrightError
from recallwright.core.hits import Retrieval
from recallwright.core.question import Question
from recallwright.engine.options import Options
from recallwright.engine.session import open_asker
from recallwright.reports.query_text import list_hits
from recallwright.scaffold.discover.draft import ConfigDraft, Section, amended
from recallwright.scaffold.discover.fields import looks_generated
from recallwright.scaffold.discover.observation import OTHER_QUESTION, Observation, Say, other_sources
from recallwright.scaffold.discover.observed_hits import differ, has_distances, searches_several_times

_NO_CONTRACT = (
    "No index contract was found, so a swapped embedding model would show only as lost recall. If an endpoint "
    "reports the model, set contract.url and contract.expect. Otherwise point audit.index at the store and set "
    "contract.fromIndex, or pin scores with `recallwright contract record`."
)


@dataclass(frozen=True)
class Trial:
    """What one config captured."""

    askings: list[Retrieval]
    """These are of the user's question."""
    other: Retrieval | None
    contract_error: str | None

    @property
    def retrievals(self) -> list[Retrieval]:
        return [*self.askings, *filter(None, [self.other])]


def prove(
    observation: Observation, settings: Section, first: Retrieval | None, is_doubtful: bool, say: Say
) -> tuple[Section, Trial]:
    """Gives settings that have been seen to work, and what they captured.

    `first` is what the first visit read. `is_doubtful` says that the list was taken only because it is the only one.
    """
    draft = observation.draft
    may_combine = draft.load(settings).settings.capture.combine == "last" and not draft.gives("capture", "combine")
    trial = None if may_combine and first and searches_several_times(first) else _try(observation, settings, say)
    if trial is None or (may_combine and any(map(searches_several_times, trial.retrievals))):
        say(
            'The app searched several times, so capture.combine is "any": a label may be in the top k of any search. '
            'If only the last search reaches the model, change it to "last".'
        )
        settings, first = amended(settings, "capture", combine="any"), None
        trial = _try(observation, settings, say)
    retrieval = trial.askings[0]
    say(list_hits(retrieval))
    if trial.other and trial.other.hits == retrieval.hits and observation.question != OTHER_QUESTION:
        if is_doubtful:
            raise RecallwrightError(
                "the only list in the traffic was the same for another question, so nothing was written. "
                f"If it is the retrieval all the same, add --pick 1.\n{other_sources()}"
            )
        say("Warning: another question got the same hits. Check that this list is the retrieval, and not a fixed one.")
    if any(differ(retrieval, each) for each in (*trial.askings, first) if each) and not draft.gives("gate", "noisy"):
        say(
            "The same question led to another search or other hits when asked again, as when a model rewrites it. So "
            "gate.noisy is true: the baseline has to record how often each query finds its labels."
        )
        settings = amended(settings, "gate", noisy=True)
    if looks_generated(retrieval.hits[0].source):
        say(
            "Warning: these names look generated, and may not survive a rebuild. Point capture.document at a file name."
        )
    return _corrected(draft, settings, trial, say), trial


def _corrected(draft: ConfigDraft, settings: Section, trial: Trial, say: Say) -> Section:
    """Takes out the settings that the trial showed to be wrong, and names those that are missing."""
    loaded = draft.load(settings).settings
    score = loaded.capture.score if loaded.capture.order == "wire" and not draft.gives("capture", "score") else None
    if score and has_distances(trial.retrievals, score.path):
        say(f"Lower is better in {score.path}, as with a distance, so it is not read as a score.")
        settings = amended(settings, "capture", score=None)
    if not draft.gives("chat", "answer") and any(each.answer_shown is False for each in trial.askings):
        settings = amended(settings, "chat", answer=None)
    if draft.has_page and not settings.get("chat", {}).get("answer"):
        say("The answer was not found on the page. Set chat.answer, so that a smoke run fails when none appears.")
    if trial.contract_error:
        say(f"The contract is left out, because it could not be read: {trial.contract_error}")
        return settings | {"contract": None}
    if loaded.contract is None:
        say(_NO_CONTRACT)
    return settings


def _try(observation: Observation, settings: Section, say: Say) -> Trial:
    config = observation.draft.load(settings)
    redact, other, contract_error = config.secrets.redact, None, None
    # As a smoke run, because that also looks for the answer on the page.
    with open_asker(config, options=Options(smoke=True, no_cache=True)) as asker:
        # The app may know nothing of this one. It goes first, so that the real one needs a fresh conversation.
        say(f"Asking an unrelated question, to compare: {OTHER_QUESTION}")
        with suppress(CaptureError):
            other = redact(asker.ask(Question(OTHER_QUESTION)))
        say(f"Asking through this config: {observation.question}")
        try:
            askings = [redact(asker.ask(Question(observation.question))) for _ in range(2)]
            if not askings[0].hits:
                raise NoHitsError("the app retrieved nothing. Give a --question that its documents answer.")
        except CaptureError as error:
            raise RecallwrightError(
                f"asking through these settings failed, so nothing was written: {error}\n"
                f"Put the settings to correct in {observation.draft.hints}, and run this command again."
            ) from None
        try:
            check_endpoint(config, asker.identities)
        except RecallwrightError as error:
            contract_error = config.secrets.mask(str(error))
    return Trial(askings, other, contract_error)
