import os
import signal
import subprocess
import sys
import zipfile

import pytest

from tests.app.conftest import is_listening
from tests.stub.app import API_KEY, COOKIE, PASSWORD, gold_for

TOKEN = "planted-token-0cc175b9c0f1"
ENV = {"APP_PASSWORD": PASSWORD, "APP_TOKEN": TOKEN}


OWN_TEST = """
import os

def test_own(chat):
    print(os.environ["APP_TOKEN"])
    assert not chat.page.context.cookies()[0]["value"]
"""


def login_as(user, *first):
    steps = [
        *first,
        {"fill": "#user", "value": user},
        {"fill": "#password", "value": "${APP_PASSWORD}"},
        {"click": "#go"},
    ]
    return {"path": "/login", "steps": steps}


def state_with(value):
    return {"cookies": [{"name": "session", "value": value, "domain": "127.0.0.1", "path": "/"}], "origins": []}


def test_workers_share_the_app_and_the_logins_and_a_hit_at_any_rank_can_be_a_leak(
    project, stub, files_server, free_port
):
    def hits(body):
        leaks = body["user"] == "globex" and body["query"] == "question 2"
        foreign = stub.usual_hits({"query": "acme pay"})[0] | {"tenant": "acme"}
        return [*stub.usual_hits(body), *([foreign] if leaks else [])]

    stub.needs_login, stub.hits = True, hits
    personas = {
        name: {"login": login_as(name), "scope": {"rule": f"@.tenant == 'all' || @.tenant == '{name}'"}}
        for name in ("acme", "globex")
    }
    contract = {"url": "/api/meta", "persona": "acme", "expect": {"dimensions": 384}}
    server = {"command": files_server, "url": f"http://127.0.0.1:{free_port}"}
    project.configure(lanes=1, personas=personas, contract=contract, webServer=server, evidence={"queries": 0})
    project.gold(gold_for(4, persona="acme"))
    done = project.pytest("--recall-override-by=QA", "--recall-override-reason=ship it", "-n", "2", env=ENV)
    assert (done.returncode, project.result["verdict"]) == (1, "fail"), done.output
    assert "q002: leak: outside the scope of globex: 退款-acme-pay (rank 7 in the hits)" in done.output
    assert sorted(stub.logins) == ["acme", "globex"]
    assert ((project.folder / "starts").read_text().split(), is_listening(free_port)) == (["x"], False)


def test_planted_secrets_reach_no_output(project, stub):
    stub.needs_login = True
    echo = f"{PASSWORD} {TOKEN} {COOKIE}.tester"
    stub.hits = lambda body: [hit | {"text": echo} for hit in stub.usual_hits(body)[1:]]
    use = {"extraHTTPHeaders": {"Authorization": "Bearer ${APP_TOKEN}"}}
    project.configure(
        use=use,
        login=login_as("tester", {"click": "#cookie-banner", "optional": True}),
        testDir="e2e",
        evidence={"queries": 1},
    )
    project.gold(gold_for(2))
    project.write("e2e/test_own.py", OWN_TEST)
    project.copy_tests()
    done = project.run("--", "-v", "--junitxml=recall-results/pytest.xml", env=ENV)
    assert (done.returncode, stub.asked[0]["headers"]["Authorization"]) == (1, f"Bearer {TOKEN}"), done.output
    files = [path for path in (project.folder / "recall-results").rglob("*") if path.is_file()]
    assert any(path.suffix == ".png" for path in files)
    assert not any(zipfile.is_zipfile(path) for path in files)
    for content in [done.output.encode(), *(path.read_bytes() for path in files)]:
        assert not [secret for secret in (PASSWORD, TOKEN, COOKIE, API_KEY) if secret.encode() in content]


@pytest.mark.usefixtures("shared_browser")
def test_a_wrong_password_is_tried_once(project, stub, monkeypatch):
    stub.needs_login = True
    project.configure(login=login_as("tester"), timeout=4000)
    monkeypatch.setenv("APP_PASSWORD", "not-the-password")
    assert "login did not sign in" in project.here("run", status=2)
    assert stub.logins == ["tester"]


@pytest.mark.parametrize("contract", [{}, {"contract": None}])
@pytest.mark.usefixtures("shared_browser")
def test_an_expired_session_exits_2_and_says_so(project, stub, contract):
    stub.needs_login = True
    project.write("state.json", state_with("expired-session-value"))
    project.configure(use={"storageState": "state.json"}, timeout=4000, **contract)
    assert "The session has expired" in project.here("run", status=2)
    assert stub.asked == []


@pytest.mark.usefixtures("shared_browser")
def test_a_saved_session_serves_the_page_and_the_api(project, stub):
    stub.needs_login = True
    project.write(".auth/default.json", state_with(f"{COOKIE}.saved"))
    project.configure(api={"url": "/api/retrieve", "body": {"query": "{{query}}"}, "sample": 1})
    project.here("run", "--via", "api")
    assert {body["user"] for body in stub.asked} == {"saved"}


def test_a_remote_playwright_server_drives_the_page(project, stub, free_port, browser_type_launch_args):
    options = {"executablePath": browser_type_launch_args["executable_path"], "port": free_port, "host": "127.0.0.1"}
    project.write("server.json", {name: value for name, value in options.items() if value})
    project.gold(gold_for(2))
    command = [sys.executable, "-m", "playwright", "launch-server", "--browser=chromium", "--config=server.json"]
    with subprocess.Popen(
        command, cwd=project.folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as server:
        try:
            project.configure(use={"connectOptions": {"wsEndpoint": server.stdout.readline().strip()}})
            done = project.run(env={"RECALLWRIGHT_BROWSER": "no-local-browser"})
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    assert (done.returncode, len(stub.asked)) == (0, 2), done.output


def test_isolation_without_its_test_is_an_error_unless_it_was_left_out_on_purpose(project):
    project.configure_without_page(personas={"visitor": {"scope": {"documents": ["*"]}}}, testDir="e2e")
    project.gold(gold_for(1))
    done = project.pytest("e2e/test_recall.py")
    assert (done.returncode, "isolation is unverified" in done.output) == (0, True), done.output
    (project.folder / "e2e/test_isolation.py").unlink()
    done = project.run()
    assert (done.returncode, "1 replay did not run" in done.output) == (2, True), done.output
