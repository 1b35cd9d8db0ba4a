"""recall_ci.py as a job runs it: in a real git checkout, against a stand-in for GitHub's API on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from recallwright.scaffold.ci import recipe_files

RECIPE = recipe_files("github")
LABEL = "recall-override-approved"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
TOKEN = "token-of-the-job"
CONFIG = {"gate": {"baseline": "goldsets/baseline.json"}}


class GitHub(BaseHTTPRequestHandler):
    def respond(self):
        job, url = self.server.job, urlsplit(self.path)
        path = url.path.removeprefix("/repos/team/app/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        status, reply = 200, {}
        if self.headers["Authorization"] != f"Bearer {TOKEN}" or (job.read_only and self.command != "GET"):
            status = 403
        elif self.command != "GET":
            job.writes.append((self.command, path, body))
        elif isinstance(reply := job.data[path], list):
            size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
            reply = reply[(page - 1) * size : page * size]
            reply = {"workflow_runs": reply} if path == "actions/runs" else reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass


class Job:
    def __init__(self, folder, port):
        self.folder, self.checkout, self.writes, self.read_only = folder, folder / "checkout", [], False
        head = {"sha": "new", "ref": "topic", "repo": {"id": 1}}
        self.pull = {"number": 7, "title": "Smaller chunks", "user": {"login": "author"}, "head": head, "labels": []}
        self.data = {"pulls/7": self.pull}
        self.data |= {path: [] for path in ("pulls", "issues", "issues/7/events", "issues/7/comments", "actions/runs")}
        self.pushed("new", minute=10)
        (folder / "event.json").write_text(json.dumps({"pull_request": self.pull}))
        for name in ("recall_ci.py", "recall_git.py"):
            (folder / name).write_text(RECIPE[f".github/scripts/{name}"])
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "GH_TOKEN": TOKEN,
            "RUNNER_TEMP": str(folder),
            "GITHUB_API_URL": f"http://127.0.0.1:{port}",
            "GITHUB_SERVER_URL": f"http://127.0.0.1:{port}",
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_REPOSITORY_OWNER": "team",
            "GITHUB_REF_NAME": "main",
            "GITHUB_RUN_ID": "99",
            "GITHUB_SHA": "merged",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_STEP_SUMMARY": str(folder / "step.md"),
        }
        self.checkout.mkdir()
        self.git("init", "-b", "main")
        self.commit({"playwright.config.json": json.dumps(CONFIG), "goldsets/baseline.json": "target", "app.py": "app"})

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.test", *arguments]
        return subprocess.run(
            command, cwd=self.checkout, env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def write(self, files):
        for name, text in files.items():
            (self.checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Change")

    def pushed(self, sha, minute, repository=1):
        run = {"id": minute, "head_sha": sha, "created_at": at(minute), "head_repository": {"id": repository}}
        self.data["actions/runs"].insert(0, run)

    def labelled(self, login, minute, kind="User"):
        self.pull["labels"] = [{"name": LABEL}]
        event = {"event": "labeled", "label": {"name": LABEL}, "actor": {"login": login, "type": kind}}
        self.data["issues/7/events"].append(event | {"created_at": at(minute)})

    def call(self, *words, script="recall_ci.py", **env):
        arguments = [sys.executable, "-S", self.folder / script, *words]
        return subprocess.run(arguments, cwd=self.checkout, env=self.env | env, capture_output=True, text=True)

    def outputs(self, command, **env):
        (self.folder / "output").write_text("")
        done = self.call(command, **env)
        assert done.returncode == 0, done.stderr
        return dict(line.split("=", 1) for line in (self.folder / "output").read_text().splitlines())

    def plan(self, files=None):
        self.commit({"app.py": "changed"} if files is None else files)
        return self.outputs("plan", DOCS_ONLY="README* docs/*.md")

    def with_remote(self):
        remote = self.folder / "remote.git"
        self.git("clone", "--bare", ".", remote)
        self.checkout = self.folder / "shallow"
        self.checkout.mkdir()
        self.git("clone", "--depth", "1", remote.as_uri(), ".")
        return remote


def at(minute):
    return f"2026-01-05T10:{minute:02}:00Z"


@pytest.fixture
def job(tmp_path):
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.job = Job(tmp_path, server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.job
        server.shutdown()


@pytest.mark.parametrize(
    ("changed", "gate"),
    [
        (["README.md", "docs/deep/Gebühr 1.md"], "skip"),
        (["README.md", "requirements.txt"], "run"),
        (["fixtures/corpus/refunds.md"], "run"),
        ([], "run"),
    ],
)
def test_only_a_change_to_nothing_but_docs_skips_the_gate(job, changed, gate):
    assert job.plan(dict.fromkeys(changed, "text"))["gate"] == gate


@pytest.mark.parametrize(
    "files",
    [
        {"playwright.config.json": {"audit": {"source": {"path": "./docs"}}}},
        {"playwright.config.json": {"profiles": {"pr": {"capture": {"prompts": {"source": "."}}}}}},
        {"playwright.config.json": {"goldsets": ["sets/gold.json"]}, "sets/gold.json": {"source": {"path": "../docs"}}},
    ],
)
def test_a_change_to_the_apps_documents_runs_the_gate_whatever_is_listed(job, files):
    job.commit({name: json.dumps(content) for name, content in files.items()})
    assert job.plan({"docs/refunds.md": "edited"})["gate"] == "run"


def test_moving_code_into_the_docs_runs_the_gate(job):
    (job.checkout / "app.py").unlink()
    assert job.plan({"docs/app.md": "app"})["gate"] == "run"


def test_the_comparison_comes_from_the_target_branch_whatever_the_change_edits(job):
    moved = json.dumps({"gate": {"baseline": "mine.json"}})
    plan = job.plan({"playwright.config.json": moved, "mine.json": "mine", "goldsets/baseline.json": "edited"})
    assert (job.folder / plan["against"]).read_text() == "target"
    assert "edits what is judged: `gate`" in plan["note"]


def test_a_change_can_mend_a_broken_config(job):
    job.commit({"playwright.config.json": "{"})
    plan = job.plan({"playwright.config.json": json.dumps(CONFIG)})
    assert (plan["gate"], plan["against"], plan["note"]) == ("run", "", "")


def test_a_reviewers_label_signs_the_override_and_a_title_adds_no_output(job):
    job.pull["title"] = "Smaller\ngate=skip"
    job.data["issues/7/events"] += [{"event": "mentioned"}] * 150
    job.labelled("reviewer", minute=11)
    job.pushed("new", minute=12)  # The run that the label itself starts.
    job.pushed("other", minute=13, repository=2)  # A fork's branch of the same name.
    plan = job.plan()
    assert (plan["gate"], plan["by"], plan["reason"]) == ("run", "reviewer", "pull request 7: Smaller gate=skip")
    assert job.writes == []


@pytest.mark.parametrize(
    ("label", "why"),
    [
        (("author", 11), "other than the author"),
        (("helper[bot]", 11, "Bot"), "a person must add it"),
        (("reviewer", 9), "cleared by a push"),
    ],
)
def test_a_label_that_does_not_count_is_removed(job, label, why):
    job.labelled(*label)
    plan = job.plan()
    assert plan["by"] == "" and why in plan["note"]
    assert job.writes == [("DELETE", f"issues/7/labels/{LABEL}", None)]


def test_a_label_that_a_forks_token_cannot_remove_still_does_not_count(job):
    job.read_only = True
    job.labelled("reviewer", minute=9)
    assert job.plan()["by"] == ""


def test_pushing_an_earlier_commit_again_does_not_inherit_a_later_ones_label(job):
    job.pushed("approved", minute=11)
    job.labelled("reviewer", minute=12)
    job.pushed("new", minute=13)
    assert job.plan()["by"] == ""


def test_a_rerun_of_an_older_commit_neither_uses_nor_removes_the_label(job):
    job.pull["head"]["sha"] = "newer"
    job.pushed("newer", minute=11)
    job.labelled("reviewer", minute=12)
    assert (job.plan()["by"], job.writes) == ("", [])


@pytest.mark.parametrize(
    ("login", "base", "by"), [("reviewer", "main", "reviewer"), ("author", "main", ""), ("reviewer", "next", "")]
)
def test_a_merge_carries_only_its_own_valid_override(job, login, base, by):
    job.labelled(login, minute=11)
    job.data["commits/merged/pulls"] = [job.pull | {"merged_at": at(20), "base": {"ref": base}}]
    assert job.outputs("merged")["by"] == by


def test_one_comment_is_posted_and_then_updated(job):
    job.write({"recall-results/summary.md": "## FAIL\n"})
    job.outputs("comment", REPORT_URL="http://ci.test/report", NOTE="A note.")
    [(method, path, first)] = job.writes
    assert (method, path) == ("POST", "issues/7/comments")
    assert "## FAIL\n\nA note.\n\n[Full report](http://ci.test/report)" in first["body"]

    quoting = {"id": 1, "user": {"login": "author"}, **first}
    job.data["issues/7/comments"] += [quoting] * 100 + [{"id": 2, "user": BOT, **first}]
    job.outputs("comment", GATE="skip")
    [(method, path, second)] = job.writes[1:]
    assert (method, path) == ("PATCH", "issues/comments/2")
    assert "FAIL" not in second["body"]


def test_a_docs_only_change_gets_no_comment(job):
    job.outputs("comment", GATE="skip")
    assert job.writes == []


def test_the_jobs_summary_has_every_run_and_says_when_one_wrote_nothing(job):
    job.write({"recall-results/previous/summary.md": "## Rollback"})
    job.outputs("summary")
    text = (job.folder / "step.md").read_text()
    assert "could not judge" in text and "## Rollback" in text


def test_an_alert_stays_open_until_the_job_passes(job):
    job.outputs("alert", TITLE="Nightly", OUTCOME="success")
    job.outputs("alert", TITLE="Nightly", OUTCOME="cancelled")
    [(method, _, issue)] = job.writes
    assert (method, issue["title"]) == ("POST", "Nightly")

    job.data["issues"] += [issue | {"number": 3, "user": BOT, "title": "Audit"}, issue | {"number": 4, "user": BOT}]
    job.outputs("alert", TITLE="Nightly", OUTCOME="failure")
    job.outputs("alert", TITLE="Nightly", OUTCOME="success")
    assert [(path, body["state"]) for _, path, body in job.writes[1:]] == [("issues/4", "open"), ("issues/4", "closed")]


def test_a_refusal_by_github_fails_the_step_without_showing_the_token(job):
    job.read_only = True
    done = job.call("comment")
    assert done.returncode == 1
    assert done.stderr.startswith("::error::GitHub answered 403") and TOKEN not in done.stderr


def test_only_a_changed_baseline_is_pushed_and_on_top_of_later_merges(job):
    elsewhere = job.checkout
    remote = job.with_remote()
    assert "has not changed" in job.call("push").stdout

    job.git("-C", elsewhere, "commit", "--allow-empty", "-m", "A later merge")
    job.git("-C", elsewhere, "push", remote, "main")
    job.write({"goldsets/baseline.json": "better", "app.py": "left by the run"})
    job.outputs("push")
    assert job.git("-C", remote, "log", "--format=%s").splitlines()[:2] == [
        "Update the recall baseline",
        "A later merge",
    ]
    assert job.git("-C", remote, "show", "main:goldsets/baseline.json", "main:app.py") == "betterapp"


def test_a_protected_branch_gets_the_baseline_as_a_pull_request(job):
    remote = job.with_remote()
    hook = remote / "hooks" / "update"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\ntest "$1" != refs/heads/main\n')
    hook.chmod(0o755)
    job.write({"goldsets/baseline.json": "better"})
    job.outputs("push")
    assert job.git("-C", remote, "show", "recall-baseline:goldsets/baseline.json") == "better"
    assert [(path, body["head"], body["base"]) for _, path, body in job.writes] == [
        ("pulls", "recall-baseline", "main")
    ]


@pytest.mark.parametrize(
    ("config", "files", "named"),
    [
        ({"capture": {"mapIds": {"wrong": "right"}}}, {}, "`capture`"),
        ({"preset": "dify", "profiles": {"x": {}}}, {}, "`preset`, `profiles`"),
        ({"use": {"baseURL": "http://other.test"}, "webServer": {"command": "true"}}, {}, "`use`, `webServer`"),
        ({}, {"pages/base.py": "edited"}, "`pages/base.py`"),
        ({}, {"e2e/conftest.py": "edited", "pytest.ini": "edited"}, "`e2e/conftest.py`, `pytest.ini`"),
        ({}, {".github/workflows/recall-pr.yml": "edited"}, "recall-pr.yml`"),
    ],
)
def test_any_change_to_what_is_judged_is_called_out_in_the_jobs_summary_too(job, config, files, named):
    target = CONFIG | {"chat": {"pageObject": "pages.chat:Chat"}, "testDir": "./e2e"}
    job.commit({"playwright.config.json": json.dumps(target)})
    assert named in job.plan({"playwright.config.json": json.dumps(target | config), **files})["note"]
    assert named in (job.folder / "step.md").read_text()


def test_a_new_target_branch_clears_the_override(job):
    job.labelled("reviewer", minute=20)
    job.data["issues/7/events"].append({"event": "base_ref_changed", "created_at": at(30)})
    assert job.plan()["by"] == ""


def test_a_merge_queue_always_runs_the_gate_against_its_base_with_the_pull_requests_override(job):
    group = {"base_sha": job.git("rev-parse", "HEAD").strip(), "head_ref": "refs/heads/gh-readonly-queue/main/pr-7-ab1"}
    (job.folder / "event.json").write_text(json.dumps({"merge_group": group}))
    job.labelled("reviewer", minute=20)
    job.commit({"goldsets/baseline.json": "lowered"})
    outputs = job.plan({"README.md": "docs"})
    assert (outputs["gate"], outputs["by"]) == ("run", "reviewer")
    assert Path(outputs["against"]).read_text() == "target"


def test_a_refused_proposal_names_the_repository_setting(job):
    hook = job.with_remote() / "hooks/update"
    hook.write_text('#!/bin/sh\ntest "$1" != refs/heads/main\n')
    hook.chmod(0o755)
    job.write({"goldsets/baseline.json": "better"})
    job.read_only = True
    assert "Allow GitHub Actions to create and approve pull requests" in job.call("push").stderr


def test_the_history_grows_on_its_own_branch_from_one_fresh_checkout_to_the_next(job):
    remote = job.with_remote()
    for night in ("first", "second"):
        job.git("clone", "--depth", "1", remote.as_uri(), job.folder / night)
        job.checkout = job.folder / night
        assert job.call("fetch-history", script="recall_git.py").returncode == 0
        with (job.checkout / "recall-history.jsonl").open("a") as file:
            file.write(f"{night}\n")
        assert job.call("save-history", script="recall_git.py").returncode == 0
    assert job.git("--git-dir", remote, "show", "recall-history:recall-history.jsonl") == "first\nsecond\n"


def test_gitlab_gets_the_same_note_and_the_targets_baseline(job):
    job.commit({"playwright.config.json": json.dumps({"gate": {"baseline": "other.json"}}), "copy.json": "planted"})
    assert "`gate`" in job.call("compare", "HEAD^1", "copy.json", script="recall_git.py").stdout
    assert (job.checkout / "copy.json").read_text() == "target"


def test_gitlabs_nightly_branch_has_none_of_the_teams_jobs(job):
    remote = job.with_remote()
    identity = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    assert job.call("nightly-branch", script="recall_git.py", **identity).returncode == 0
    assert job.git("--git-dir", remote, "ls-tree", "--name-only", "recall-nightly") == ".gitlab-ci.yml\n"
    assert "file: .gitlab/recall.yml" in job.git("--git-dir", remote, "show", "recall-nightly:.gitlab-ci.yml")
