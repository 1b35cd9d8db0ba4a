"""The page's HTTP API. It keeps nothing between requests: the page sends along the hits that it shows."""

import mimetypes
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import ConfigDict, Field

from recallwright.audit.command import open_source
from recallwright.config.loading import Config
from recallwright.core.errors import RecallwrightError
from recallwright.core.gold import Vars
from recallwright.core.hits import Hit, Hits, Retrieval
from recallwright.core.models import Count, Id, Model, Text
from recallwright.core.question import Question
from recallwright.core.validation import choose_from, parse_json, validate
from recallwright.files.reading import display_path
from recallwright.gate.result import Triage
from recallwright.goldsets.listing import run_command
from recallwright.goldsets.word_search import WordSearch
from recallwright.labeler.actions import Action, Equate, Mark
from recallwright.labeler.asking import AskerThread
from recallwright.labeler.editable import EditableQuery
from recallwright.labeler.gold_editor import ConflictError, Contents, GoldEditor, Saved
from recallwright.labeler.guard import Guard, refuse
from recallwright.labeler.review import Review
from recallwright.labeler.views import Asked, Row, View, row_of, view_of


@dataclass(frozen=True)
class Session:
    config: Config
    editor: GoldEditor
    asker: AskerThread
    corpus: WordSearch | None = None
    review: Review | None = None


class Overview(Model):
    file: str
    by: str
    app: str
    personas: tuple[str, ...]
    has_corpus: bool
    run: str | None
    run_command: str
    version: str
    rows: tuple[Row, ...]


class Message(Model):
    # A request model that is built late makes pydantic warn in the user's terminal.
    model_config = ConfigDict(defer_build=False)


class Look(Message):
    """A query, and the hits that are on screen."""

    id: Id
    retrieval: Retrieval | None = None
    found: Hits = ()


class Edit(Look):
    revision: str
    action: Action


class Undo(Model):
    revision: str | None
    snapshot: str | None
    place: int | None


class Restore(Look):
    undo: Undo


class Reply(Model):
    id: str
    view: View | None
    """None where the query is gone."""
    version_before: str
    """Differs from the version that the page last saw if someone else has written the file."""
    version: str
    undo: Undo | None = None
    gone: tuple[str, ...] = ()
    """The ids that the action removed. The first real query takes the place of the one that `init` wrote."""


class Add(Message):
    query: Text


class Ask(Message):
    query: Text
    history: tuple[Text, ...] = ()
    persona: Id | None = None
    vars: Vars = Field(default_factory=dict)
    k: Count


class Find(Message):
    text: Text
    source: Literal["corpus", "id"]
    seen: tuple[str, ...] = ()
    """The documents that the app returned, which show how it names them."""


class Found(Model):
    hits: Hits
    caution: str | None


class Freeze(Message):
    version: str


class Recorded(Model):
    asked: Asked
    first_hit: int
    retrieval: Retrieval
    triage: Triage | None
    accepted: str | None


def open_word_search(config: Config) -> WordSearch | None:
    source = open_source(config)
    return None if source is None else WordSearch(source)


def create_app(session: Session, guard: Guard) -> FastAPI:
    # Windows may register .js as plain text, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)

    @app.exception_handler(RecallwrightError)
    def explain(_: Request, error: RecallwrightError) -> Response:
        return refuse(409 if isinstance(error, ConflictError) else 400, session.config.secrets.mask(str(error)))

    @app.exception_handler(RequestValidationError)
    def explain_input(_: Request, error: RequestValidationError) -> Response:
        first: dict[str, Any] = error.errors()[0]
        field = next(step for step in reversed(first["loc"]) if isinstance(step, str))
        return refuse(400, f"{field}: {first['msg']}.")

    app.include_router(_gold_routes(session), prefix="/api")
    app.include_router(_hit_routes(session), prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _gold_routes(session: Session) -> APIRouter:
    router, editor, settings = APIRouter(), session.editor, session.config.settings

    def overview_of(contents: Contents) -> Overview:
        return Overview(
            file=display_path(editor.path),
            by=editor.by,
            app=session.config.shown_url,
            personas=tuple(settings.personas),
            has_corpus=session.corpus is not None,
            run=session.review.name if session.review else None,
            run_command=run_command(editor.path, settings.goldsets),
            version=contents.version,
            rows=tuple(row_of(contents, name, session.review) for name in contents.entries),
        )

    def reply(saved: Saved, look: Look) -> Reply:
        name, before, after = saved.name, saved.before, saved.after
        view = undo = None
        if name in after.entries:
            view = view_of(after, row_of(after, name, session.review), look.retrieval, look.found, settings.gate)
        if after.version != before.version:
            was = before.draft(name)
            undo = Undo(
                revision=view.revision if view else None,
                snapshot=was.snapshot if was else None,
                place=before.place_in_queue(name),
            )
        gone = tuple(each for each in before.entries if each not in after.entries)
        return Reply(id=name, view=view, version_before=before.version, version=after.version, undo=undo, gone=gone)

    @router.get("/overview")
    def overview() -> Overview:
        return overview_of(editor.read())

    @router.get("/version")
    def version() -> str:
        return editor.read().version

    @router.post("/look")
    def look(request: Look) -> Reply:
        contents = editor.read()
        return reply(Saved(request.id, contents, contents), request)

    @router.post("/add")
    def add(request: Add) -> Reply:
        saved = editor.add(request.query)
        return reply(saved, Look(id=saved.name))

    @router.post("/edit")
    def edit(request: Edit) -> Reply:
        action = request.action
        needs_text = isinstance(action, Mark | Equate) and (action.quote or action.part == "passage")
        if needs_text and settings.capture.text is None:
            raise RecallwrightError("A quote label needs each hit's text. Set capture.text, or mark the whole hit.")
        return reply(editor.edit(request.id, request.revision, request.action), request)

    @router.post("/undo")
    def undo(request: Restore) -> Reply:
        snapshot, place = request.undo.snapshot, "The undo step"
        draft = validate(EditableQuery, parse_json(snapshot, place), place) if snapshot else None
        return reply(editor.restore(request.id, request.undo.revision, draft, request.undo.place), request)

    @router.post("/freeze")
    def freeze(request: Freeze) -> Overview:
        return overview_of(editor.freeze(request.version))

    return router


def _hit_routes(session: Session) -> APIRouter:
    router, config = APIRouter(), session.config

    @router.post("/ask")
    def ask(request: Ask) -> Retrieval:
        personas = config.settings.personas
        if request.persona and request.persona not in personas:
            raise RecallwrightError(
                f"{request.persona} is not a persona in {display_path(config.path)}. "
                f"{choose_from(request.persona, personas)}"
            )
        question = Question(request.query, request.history, request.persona, request.k, vars=request.vars)
        return config.secrets.redact(session.asker.ask(question))

    @router.post("/recorded")
    def recorded(request: Look) -> Recorded:
        case = session.review.cases.get(request.id) if session.review else None
        if case is None:
            raise RecallwrightError(f"The run has nothing to review for {request.id}.")
        result = case.result
        return Recorded(
            asked=Asked(**{name: getattr(result.gold, name) for name in Asked.model_fields}),
            first_hit=case.first_hit,
            retrieval=case.retrieval,
            triage=result.triage,
            accepted=result.accepted and str(result.accepted),
        )

    @router.post("/find")
    def find(request: Find) -> Found:
        hits, caution = _find(request, session)
        if config.settings.capture.document is None:
            # A document label could never be checked, so these get plain ones.
            hits = tuple(replace(hit, document=None) for hit in hits)
        return Found(hits=config.secrets.redact(Retrieval(hits=hits)).hits, caution=caution)

    return router


def _find(request: Find, session: Session) -> tuple[Hits, str | None]:
    # Without a document, the label is a plain string, which matches a chunk's id too.
    corpus, unchecked = session.corpus, (Hit(request.text),)
    if corpus is None and request.source == "corpus":
        raise RecallwrightError(
            f"There is no corpus to search. Set audit.source in {display_path(session.config.path)}."
        )
    if corpus is None:
        return unchecked, "There is no corpus to check this id against. Spell it exactly as the app does."
    naming = corpus.naming_of(request.seen)
    hits = (corpus.search if request.source == "corpus" else corpus.passages_of)(request.text, naming == "path")
    if request.source == "id" and not hits:
        return unchecked, "The corpus has no document with this id. Check the spelling before you label it."
    if hits and request.seen and naming is None:
        return hits, (
            f"The corpus knows none of the app's hits, such as {request.seen[0]}. "
            "If the two name documents differently, a label made here will never match."
        )
    return hits, None
