"""Finds the ranked list in a recording. Every candidate has been read back with the settings that it proposes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from operator import not_
from typing import Any
from urllib.parse import unquote, urlsplit

from recallwright.capture.exchange import SOCKET, Exchange
from recallwright.capture.framing import Frame
from recallwright.capture.paths import passes, url_pattern
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Retrieval
from recallwright.scaffold.discover.fields import guess_fields
from recallwright.scaffold.discover.places import Place, kinds_of, places_in
from recallwright.scaffold.discover.recording import Recording

Capture = dict[str, Any]
"""The `capture` section of a config, as it is written."""

_NAMED = re.compile(
    r"source|doc|chunk|hit|result|passage|node|citation|reference|context|match|retriev|search|evidence|rank", re.I
)
_LAST = re.compile(r"(\w+[_.:-])?(done|end|finish(ed)?|completed?|stop)", re.IGNORECASE)
_VARIES = re.compile(r"\d+|(?=.*\d)[\w-]{16,}")
_TRANSPORT = ("url", "method", "start", "done", "untilClosed", "error", "hint", "query", "turnId")
_STATE = re.compile(r"values|(?:\w+[_.:-])?(?:state|snapshot)", re.IGNORECASE)
_SAMPLE = 50
_MOST_PLACES = 200
# Points. A name alone, or a score alone, is worth listing but not worth trusting.
_FOR_NAME = _FOR_SCORE = _WORTH_LISTING = 3
_FOR_TEXT = 2
_CONVINCING = 4
_FOR_PRESET = 100


@dataclass(frozen=True)
class HitList:
    capture: Capture
    retrieval: Retrieval
    points: int
    preset: str | None = None
    depth: int = 0
    """How far inside its frame the list lies."""

    @property
    def names(self) -> list[str]:
        return [hit.source for hit in self.retrieval.hits]

    def __str__(self) -> str:
        capture = self.capture
        hits = capture["hits"] if isinstance(capture["hits"], str) else " then ".join(capture["hits"])
        event = f", event {capture['event']}" if "event" in capture else ""
        frame = f", frames where {capture['frame']}" if "frame" in capture else ""
        return f"{hits} of {capture['url']}{event}{frame}"


def find_candidates(
    recording: Recording, question: str, presets: Mapping[str, Capture], on_page: Collection[str] = ()
) -> list[HitList]:
    """Lists the candidates best first, one per ranking. `on_page` names the presets whose chat box the page has."""
    fitting = {name: capture for name, capture in presets.items() if _fits(recording, capture)}
    known = [each for name, capture in fitting.items() for each in _tried(recording, capture, _FOR_PRESET, name)]
    families = [
        *(each.preset or "" for each in known),
        *(name for name in fitting if name in on_page and _is_its_own(recording, fitting[name])),
    ]
    guessed = []
    for guess in _guesses(recording, question, {name: fitting[name] for name in families}):
        # An app may fill a preset's frames more richly than the preset can count on.
        improves = any(sorted(each.names) == sorted(guess.names) and _tells_more(guess, each) for each in known)
        guessed.append(replace(guess, points=guess.points + 2 * _FOR_PRESET) if improves else guess)
    distinct: dict[tuple[str, ...], HitList] = {}

    def is_unusual(each: HitList) -> bool:
        """Says whether it reads other frames than its preset does, such as Gradio's differences between two states."""
        return not each.capture.get("frame", "").startswith(presets.get(each.preset or "", {}).get("frame", ""))

    for each in sorted([*known, *guessed], key=lambda each: (-each.points, is_unusual(each), each.depth)):
        ids = tuple(hit.id for hit in each.retrieval.hits)
        if ids not in distinct and tuple(each.names) not in distinct:
            distinct[ids] = distinct[tuple(each.names)] = each
    return list({id(each): each for each in distinct.values()}.values())


def is_clear(candidates: list[HitList]) -> bool:
    """Says whether the first can be taken without asking.

    A deeper list of the same reply is taken for one of its stages.
    """
    best, *others = candidates
    rivals = (
        each
        for each in others
        if each.points >= best.points - 1
        and each.retrieval.ordered
        and not (each.capture["url"] == best.capture["url"] and each.depth > best.depth)
    )
    return best.points >= _CONVINCING and not any(rivals)


def is_worth_naming(other: HitList, chosen: HitList) -> bool:
    """Says whether a list that was passed over deserves a mention. Beside a preset's list, a mere guess does not."""
    return other is not chosen and (other.points >= _FOR_PRESET or chosen.points < _FOR_PRESET)


def has_ended(recording: Recording, candidate: HitList) -> bool:
    """Says whether the app has said, or shown, that no later list will follow."""
    return "done" in candidate.capture or all(each.closed for each in recording.heard_at(candidate.capture["url"]))


def _fits(recording: Recording, capture: Capture) -> bool:
    if "url" not in capture:
        return False
    frames = (frame for exchange, frame in recording.frames if url_pattern(capture["url"]).match(exchange.url))
    return any("done" not in capture or passes(capture["done"], frame.data) for frame in frames)


def _is_its_own(recording: Recording, capture: Capture) -> bool:
    """Says whether more than a URL and a chat box speak for a fitting preset, since many apps share those."""
    return "done" in capture or any(passes(capture.get("frame", "@"), frame.data) for _, frame in recording.frames)


def _tried(recording: Recording, capture: Capture, points: int, preset: str | None) -> Iterator[HitList]:
    with suppress(CaptureError):
        retrieval = recording.replay(capture)
        if retrieval.hits:
            evidence = _FOR_SCORE * ("score" in capture) + _FOR_TEXT * ("text" in capture) + 2 * retrieval.ordered - 2
            yield HitList(capture, retrieval, points + evidence + (len(retrieval.hits) > 1), preset)


def _tells_more(guess: HitList, known: HitList) -> bool:
    if not known.retrieval.ordered:
        return "combine" not in guess.capture
    ours, theirs = (each.capture.keys() & {"text", "score"} for each in (guess, known))
    return guess.names == known.names and ours > theirs


def _guesses(recording: Recording, question: str, families: Mapping[str, Capture]) -> Iterator[HitList]:
    for (url, method), stream in _streams(recording, question).items():
        family = next((name for name in families if url_pattern(families[name]["url"]).match(stream[0][0].url)), None)
        frames = [frame for _, frame in stream]
        if known := families.get(family or "", {}):
            transport = {key: value for key, value in known.items() if key in _TRANSPORT}
            # Of equally good lists the first is kept, so the frames that the preset reads go first.
            usual = [passes(known.get("frame", "@"), frame.data) for frame in frames]
            frames = [*compress(frames, usual), *compress(frames, map(not_, usual))]
        else:
            transport = {"url": url, "method": method, "done": _ending(stream)}
        for event, place, lists in _lists_in(frames):
            if not (reading := _reading_of(event, place, lists)):
                continue
            capture = {key: value for key, value in (transport | reading).items() if value}
            points = _FOR_NAME * any(_NAMED.search(word) for word in (place.words or (url,))[-2:])
            for variant in _variants(capture, known):
                tried = _tried(recording, variant, points, family)
                yield from (replace(each, depth=len(place.words)) for each in tried if each.points >= _WORTH_LISTING)


def _streams(recording: Recording, question: str) -> dict[tuple[str, str | None], list[tuple[Exchange, Frame]]]:
    streams = defaultdict(list)
    origins = {each: _origin(each, question) for each in recording.heard}
    for exchange, frame in recording.frames:
        streams[origins[exchange]].append((exchange, frame))
    return streams


def _reading_of(event: str | None, place: Place, lists: list[list[Any]]) -> Capture | None:
    """Gives the settings that read these lists as hits, if their items have names."""
    appends = place.is_one_hit or _are_single_and_distinct(lists)
    items = [each[0] for each in lists] if appends else lists[-1]
    if not (fields := guess_fields(items[:_SAMPLE])):
        return None
    snapshots = not appends and _is_state(event, place)
    return {"event": event, **place.settings, "combine": appends and "append", **fields, "snapshots": snapshots}


def _variants(capture: Capture, preset: Capture) -> list[Capture]:
    """Puts the preset's filter first, which also knows the frames that this one turn did not show."""
    is_usual = "frame" in preset and preset["hits"] == capture["hits"]
    return [capture | {"frame": preset["frame"]}, capture] if is_usual else [capture]


def _lists_in(frames: list[Frame]) -> list[tuple[str | None, Place, list[list[Any]]]]:
    found: dict[tuple[str | None, Place], list[list[Any]]] = defaultdict(list)
    for frame in frames:
        for place, items in places_in(frame):
            if items:
                found[None if frame.event == "message" else frame.event, place].append(items)
    shallowest = sorted(found, key=lambda key: len(key[1].words))[:_MOST_PLACES]
    return [(event, place, found[event, place]) for event, place in shallowest]


def _is_state(event: str | None, place: Place) -> bool:
    """Says whether the frames are named as snapshots of the app's state, as LangGraph's and AG-UI's are."""
    kinds = [event or "", *(condition.split("'")[-2] for condition in place.conditions)]
    return any(map(_STATE.fullmatch, kinds))


def _are_single_and_distinct(lists: list[list[Any]]) -> bool:
    return len(lists) > 1 and all(len(items) == 1 for items in lists) and lists[0] != lists[1]


def _origin(exchange: Exchange, question: str) -> tuple[str, str | None]:
    """Gives a glob that will also match the next question's request, and its method."""
    segments = urlsplit(exchange.url).path.rstrip("/").split("/")
    steady = ("*" if _VARIES.fullmatch(each) or unquote(each) == question else each for each in segments)
    glob = "**" + path if (path := "/".join(steady)) else "/"
    return glob, None if exchange.method == SOCKET or exchange.is_polling else exchange.method


def _ending(stream: list[tuple[Exchange, Frame]]) -> str | None:
    """Makes a filter that only the last frame of the stream passes, where that frame calls itself the end."""
    *earlier, last = (frame.data for _, frame in stream)
    filters = [f"@{step} == '{kind}'" for step, kind in kinds_of(last) if _LAST.fullmatch(kind)]
    for each in (*filters, "@ == '[DONE]'", "@.done == true"):
        if earlier and passes(each, last) and not any(passes(each, data) for data in earlier):
            return each
    return None
