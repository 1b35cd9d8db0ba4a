"""Queries that need a workspace or a file, through the page and through the endpoint."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web

from recallwright import ChatPanel
from recallwright.askers.vars import check_vars
from recallwright.config.loading import build_config
from recallwright.core.errors import RecallwrightError
from recallwright.core.question import Question
from recallwright.core.template import fill_body, fill_selector
from tests.stub.app import StubApp, config_for, serving

CHOOSE = {"select": "#workspace", "value": "{{vars.workspace}}"}
ATTACH = {"upload": "#file", "value": "files/{{vars.file}}", "optional": True}
CHAT = {"path": "/workspaces", "input": "#question", "send": "#send", "newChat": "#new", "answer": None}
API = {"url": "/search/{{vars.workspace}}", "body": {"q": "{{query}}"}, "capture": {"hits": "$.found", "id": "$.key"}}


class Workspaces(StubApp):
    """Its one hit names the workspace, and the attached file's text."""

    def routes(self):
        async def page(_):
            return web.FileResponse(Path(__file__).with_name("workspaces.html"))

        async def upload(request):
            await asyncio.sleep(0.3)
            return web.Response(text=await request.text())

        async def search(request):
            name = request.match_info["workspace"]
            self.searched.append((name, request.headers.get("x-workspace")))
            return web.json_response({"found": [{"key": name, "documentId": name, "text": "t", "score": 1}]})

        self.searched = []
        own = [web.get("/workspaces", page), web.post("/upload", upload), web.post("/search/{workspace:[^/]+}", search)]
        return [*own, *super().routes()]

    def usual_hits(self, body):
        name = "+".join(filter(None, [body["workspace"], body["attached"]]))
        return [{"id": name, "documentId": name, "text": "t", "score": 1}]


class Chooser(ChatPanel):
    def before_query(self):
        self.page.select_option("#workspace", self.vars["workspace"])


@pytest.fixture
def stub():
    with serving(Workspaces()) as app:
        yield app


def query(name, label, **vars):
    return {"id": name, "query": "What is the policy?", "vars": vars, "mustRetrieve": [label]}


@pytest.mark.usefixtures("shared_browser")
def test_config_alone_gates_two_workspaces_and_a_file_which_only_the_page_can_send(project, stub):
    project.write("files/memo one.txt", "memo")
    project.configure(contract=None, chat=CHAT | {"beforeQuery": [CHOOSE, ATTACH]}, api=API)
    with_file = query("a", "it+memo", workspace="it", file="memo one.txt")
    project.gold([with_file, query("b", "it", workspace="it"), query("c", "hr", workspace="hr")])
    project.here("run", "--via", "api")
    assert sorted(stub.searched) == [("hr", None), ("it", None)]


def test_nothing_of_one_query_is_left_for_the_next(drive_config, stub, tmp_path):
    (tmp_path / "memo.txt").write_text("memo")
    attach = {"upload": "#attach", "value": "{{vars.file}}", "optional": True}
    driver = drive_config(
        config_for(stub, chat=CHAT | {"setup": [CHOOSE | {"optional": True}], "beforeQuery": [attach]})
    )
    asked = [{"workspace": "it", "file": "memo.txt"}, {}, {"workspace": "it"}]
    assert [driver.ask("Which one?", vars=each).hits[0].id for each in asked] == ["it+memo", "hr", "it"]


def test_a_page_object_gets_the_vars(drive_config, stub):
    driver = drive_config(config_for(stub, chat=CHAT | {"pageObject": f"{__name__}:Chooser"}))
    assert [driver.ask("Which one?", vars={"workspace": each}).hits[0].id for each in ("it", "hr")] == ["it", "hr"]


def test_a_value_stays_text_in_a_url_and_a_header(project, stub):
    odd = 'r&d/é?"#{{k}}'
    api = API | {"headers": {"x-workspace": "{{vars.workspace}}"}}
    project.configure_without_page(contract=None, api=api)
    project.gold([query("a", odd, workspace=odd)])
    project.here("run")
    assert stub.searched == [(odd, odd)]


def test_a_value_stays_text_in_json():
    assert fill_body({"{{vars.a}}": "{{vars.b}}"}, {"vars.a": '"', "vars.b": "7"}) == {'"': "7"}


def test_a_value_stays_text_in_a_selector(page):
    selectors = ["text=In {{vars.a}}", 'text="In {{vars.a}}"', "[title='{{vars.a}}']", "#{{vars.a}}"]
    selectors += ['role=button[name="In {{vars.a}}"]', "role=button[name=/in {{vars.a}}$/i]"]
    selectors += ['body >> button:has-text("{{vars.a}}")', "body >> text={{vars.a}} >> nth=0"]
    for value in ["7 é", "a'], b, [c='", 'x" >> nth=0', "(.*)\\/ $1"]:
        page.set_content("<button>In another</button><button>In </button>")
        page.locator("button").last.evaluate("(it, a) => { it.id = it.title = a; it.textContent += a }", value)
        for selector in selectors:
            found = page.locator(fill_selector(selector, {"vars.a": value})).all_text_contents()
            assert found == [f"In {value}"], selector


def config_of(folder, **sections):
    data = {"use": {"baseURL": "http://127.0.0.1:1"}, "goldsets": ["gold.json"], "chat": {"input": "#q"}}
    return build_config(data | sections, folder / "playwright.config.json")


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"api": {"url": "/{{var.a}}"}}, "{{var.a}} is unknown"),
        ({"api": {"url": "/", "headers": {"x": "{{workspace}}"}}}, "{{workspace}} is unknown"),
        ({"chat": {"input": "#q", "setup": [{"click": "text={{a}}"}]}}, "{{a}} is unknown"),
        ({"chat": {"input": "#q", "path": "/{{vars.a}}"}}, "only steps take placeholders"),
        ({"login": {"steps": [{"click": "#{{vars.a}}"}]}}, "Use chat.beforeQuery"),
        ({"api": {"url": "/", "capture": {"order": "score"}}}, "api.capture: order"),
        ({"use": {}}, "use.baseURL is required"),
    ],
)
def test_a_wrong_config_is_refused_as_it_loads(tmp_path, sections, message):
    with pytest.raises(RecallwrightError, match=message):
        config_of(tmp_path, **sections)


@pytest.mark.parametrize(
    ("vars", "via", "message"),
    [
        ({}, "browser", r"chat.beforeQuery\[0\] has {{vars.workspace}}, and q has no such value"),
        ({}, "api", "api has {{vars.workspace}}"),
        ({"workspace": ".."}, "api", "would lead elsewhere"),
        ({"workspace": "a\nb"}, "api", "cannot be sent in a header"),
        ({"workspace": "hr", "file": "gone.txt"}, "api", "does not exist"),
        ({"workspace": "hr", "file": "../private.txt"}, "browser", "is outside"),
    ],
)
def test_a_query_that_cannot_be_asked_is_refused(tmp_path, vars, via, message):
    (tmp_path / "private.txt").touch()
    api = API | {"headers": {"x": "{{vars.workspace}}"}}
    config = config_of(tmp_path, chat={"input": "#q", "beforeQuery": [CHOOSE, ATTACH]}, api=api)
    with pytest.raises(RecallwrightError, match=message):
        check_vars(config, "q", Question("Why?", vars=vars), via)


def test_one_such_query_stops_the_run_before_anything_is_asked(project, stub):
    project.configure(contract=None, chat=CHAT | {"beforeQuery": [CHOOSE]})
    project.gold([query("a", "hr", workspace="hr"), query("b", "it")])
    project.here("run", status=2)
    assert stub.asked == []


def test_an_endpoint_with_its_own_list_takes_only_the_fields_of_a_hit_from_the_page(tmp_path):
    page = {"event": "sources", "done": "@.end", "hits": "$.sources", "document": "$.file"}

    def read_with(**own):
        settings = config_of(tmp_path, capture=page, api={"url": "/", "capture": own}).settings
        return json.loads(settings.for_api().capture.model_dump_json(exclude_unset=True)).keys()

    assert read_with(hits="$.found") == {"hits", "document"}
    assert read_with(id="$.key") == {*page, "id"}
