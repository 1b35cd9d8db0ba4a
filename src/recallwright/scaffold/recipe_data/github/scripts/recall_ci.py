"""The decisions of the recall workflows. It needs only Python and git, so it runs before anything is installed."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from recall_git import (
    CONFIG,
    baseline_path,
    changed_files,
    changes_to_the_gate,
    copy_baseline,
    file_at,
    git,
    parse_config,
    sign_in_git,
    sources,
)

SUMMARY = Path("recall-results/summary.md")
LABEL = "recall-override-approved"
MARKER = "<!-- recallwright -->"
BOT = "github-actions[bot]"
BOT_EMAIL = "41898282+github-actions[bot]@users.noreply.github.com"
BASELINE_BRANCH = "recall-baseline"
PAGE_SIZE = 100
MAY_NOT_PROPOSE = (
    'Switch on "Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General, '
    "or store a token as the secret RECALL_BOT_TOKEN."
)


@dataclass(frozen=True)
class Override:
    by: str = ""
    reason: str = ""
    refusal: str = ""
    """Why a label that is there does not count."""


def plan() -> None:
    """Works out whether a pull request's run is needed, what to compare with, and who waived a regression."""
    if group := triggering_event().get("merge_group"):
        # The queue's branch is gh-readonly-queue/TARGET/pr-NUMBER-COMMIT. It always runs the gate, because one passing
        # entry can carry those ahead of it.
        target, docs_only = group["base_sha"], False
        override = override_of(api(f"pulls/{group['head_ref'].rpartition('/pr-')[2].partition('-')[0]}"))
    else:
        target, override = "HEAD^1", current_override(triggering_event()["pull_request"])
        docs_only = cannot_matter(changed_files(target))
    copy = Path(os.environ["RUNNER_TEMP"], "target-baseline.json")
    if not (has_baseline := copy_baseline(target, copy)):
        print("::notice::The target branch has no baseline, so a weakened gate cannot be called out.")
    edits = changes_to_the_gate(target)
    if note := f"{override.refusal} {edits}".strip():
        print(f"::warning::{note}")
        add_to_summary(note)
    output(
        gate="skip" if docs_only and not edits else "run",
        against=str(copy) if has_baseline else "",
        by=override.by,
        reason=override.reason,
        note=note,
    )


def cannot_matter(changed: list[str]) -> bool:
    """Says whether every file is listed in DOCS_ONLY, and lies outside the app's documents."""
    patterns = os.environ["DOCS_ONLY"].split()
    if not changed or not all(any(fnmatchcase(path, each) for each in patterns) for path in changed):
        return False
    return not any(Path(path).is_relative_to(source) for source in sources() for path in changed)


def current_override(event: Any) -> Override:
    """Reads the override as it is now, and removes a label that does not count."""
    pull = api(f"pulls/{event['number']}")
    # A re-run of an older commit's job must neither use nor remove the label of the newest commit.
    override = override_of(pull) if pull["head"]["sha"] == event["head"]["sha"] else Override()
    if override.refusal:
        try:
            api(f"issues/{pull['number']}/labels/{LABEL}", "DELETE")
        except HTTPError:
            print(f"::warning::This job may not remove {LABEL}. To approve, remove it and add it again.")
    return override


def merged() -> None:
    """Finds, after a merge, the override of the pull request that made this commit, if it had one."""
    related = pages(f"commits/{os.environ['GITHUB_SHA']}/pulls")
    pulls = [each for each in related if each["merged_at"] and each["base"]["ref"] == os.environ["GITHUB_REF_NAME"]]
    override = override_of(pulls[0]) if pulls else Override()
    output(by=override.by, reason=override.reason)


def override_of(pull: Any) -> Override:
    if LABEL not in [label["name"] for label in pull["labels"]]:
        return Override()
    events = pages(f"issues/{pull['number']}/events")
    added = [each for each in events if each["event"] == "labeled" and each["label"]["name"] == LABEL]
    last = max(added, key=lambda each: each["created_at"], default=None)
    actor = last["actor"] if last else None
    if not last or not actor or actor["type"] != "User":
        return Override(refusal=f"The label {LABEL} does not count: a person must add it.")
    if actor["login"] == pull["user"]["login"]:
        return Override(refusal=f"The label {LABEL} does not count: someone other than the author must add it.")
    pushed = pushed_at(pull["head"])
    if pushed is None or last["created_at"] <= pushed:
        return Override(refusal=f"The label {LABEL} was cleared by a push. To approve this commit, add it again.")
    if any(each["event"].endswith("base_ref_changed") and each["created_at"] >= last["created_at"] for each in events):
        return Override(refusal=f"The label {LABEL} was given for another target branch. To approve, add it again.")
    return Override(by=actor["login"], reason=f"pull request {pull['number']}: {pull['title']}")


def pushed_at(head: Any) -> str | None:
    """Says when the branch last moved to its commit, going by the workflow runs which that started.

    The label's presence cannot tell: the job that removes it may be cancelled, and a fork's may not remove it.
    A commit's own dates are whatever its author says.
    """
    runs = pages(f"actions/runs?event=pull_request&branch={quote(head['ref'], safe='')}", "workflow_runs")
    ours = [run for run in runs if (run["head_repository"] or {}).get("id") == (head["repo"] or {}).get("id")]
    newest_first = sorted(ours, key=lambda run: (run["created_at"], run["id"]), reverse=True)
    times = [run["created_at"] for run in takewhile(lambda run: run["head_sha"] == head["sha"], newest_first)]
    return min(times, default=None)


def summary() -> None:
    """Adds each run's summary to the job's."""
    for path in (SUMMARY, *sorted(SUMMARY.parent.glob(f"*/{SUMMARY.name}"))):
        add_to_summary(summary_at(path))


def add_to_summary(text: str) -> None:
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n\n")


def summary_at(path: Path) -> str:
    absent = "## ⚠️ Recallwright could not judge\n\nIt wrote no summary. The job's log has the cause."
    return path.read_text(encoding="utf-8").strip() if path.is_file() else absent


def comment() -> None:
    """Keeps one comment on the pull request up to date."""
    number = triggering_event()["pull_request"]["number"]
    ours = [each for each in pages(f"issues/{number}/comments") if is_ours(each)]
    skipped = os.environ.get("GATE") == "skip"
    body = f"{MARKER}\nOnly documentation has changed, so the recall gate was not run." if skipped else report()
    if ours:
        api(f"issues/comments/{ours[0]['id']}", "PATCH", body=body)
    elif not skipped:
        api(f"issues/{number}/comments", "POST", body=body)


def alert() -> None:
    """Keeps one issue open for as long as a scheduled job does not pass."""
    title, passed = os.environ["TITLE"], os.environ["OUTCOME"] == "success"
    issues = pages(f"issues?state=open&creator={quote(BOT)}")
    ours = [each for each in issues if is_ours(each) and each["title"] == title]
    if ours:
        api(f"issues/{ours[0]['number']}", "PATCH", body=report(), state="closed" if passed else "open")
    elif not passed:
        api("issues", "POST", title=title, body=report())


def is_ours(post: Any) -> bool:
    return (post["user"] or {}).get("login") == BOT and (post["body"] or "").startswith(MARKER)


def report() -> str:
    job = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    links = [f"[Full report]({url})"] if (url := os.environ.get("REPORT_URL")) else []
    parts = [MARKER, summary_at(SUMMARY), os.environ.get("NOTE"), " · ".join([*links, f"[Log]({job})"])]
    return "\n\n".join(filter(None, parts))


def push() -> None:
    """Commits the baseline, if it changed. Where the branch refuses the push, a pull request carries it."""
    path = baseline_path(parse_config(file_at("HEAD", CONFIG)))
    if path is None or not git("status", "--porcelain", "--", path):
        print("The baseline has not changed.")
        return
    branch, title = os.environ["GITHUB_REF_NAME"], "Update the recall baseline"
    why = f"Recorded from the run on {os.environ['GITHUB_SHA']}."
    identity = ("-c", f"user.name={BOT}", "-c", f"user.email={BOT_EMAIL}")
    sign_in_git()
    git("add", "--", path)
    git(*identity, "commit", "-m", title, "-m", why, "--", path)
    git(*identity, "pull", "--rebase", "--autostash", "origin", branch)
    try:
        git("push", "origin", f"HEAD:refs/heads/{branch}")
    except subprocess.CalledProcessError:
        git("push", "--force", "origin", f"HEAD:refs/heads/{BASELINE_BRANCH}")
        owner = os.environ["GITHUB_REPOSITORY_OWNER"]
        if not pages(f"pulls?state=open&head={owner}:{BASELINE_BRANCH}"):
            api("pulls", "POST", title=title, body=why, head=BASELINE_BRANCH, base=branch)
        print(f"::notice::{branch} refused the push. Merge the pull request from {BASELINE_BRANCH}.")


def triggering_event() -> Any:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def output(**values: str) -> None:
    """Writes outputs one line each, so that a title cannot add an output of its own."""
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={' '.join(value.split())}\n" for name, value in values.items())


def api(path: str, method: str = "GET", **fields: str) -> Any:
    request = Request(
        "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/".format_map(os.environ) + path,
        data=json.dumps(fields).encode() if fields else None,
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GH_TOKEN']}")
    with urlopen(request, timeout=60) as reply:
        return json.loads(reply.read() or "null")


def pages(path: str, key: str | None = None) -> list[Any]:
    items: list[Any] = []
    for number in count(1):
        reply = api(f"{path}{'&' if '?' in path else '?'}per_page={PAGE_SIZE}&page={number}")
        items += reply[key] if key else reply
        if len(items) < number * PAGE_SIZE:
            break
    return items


if __name__ == "__main__":
    try:
        {each.__name__: each for each in (plan, summary, comment, merged, push, alert)}[sys.argv[1]]()
    except HTTPError as error:
        is_proposal = error.code == 403 and error.url.endswith("/pulls") and sys.argv[1] == "push"
        fix = MAY_NOT_PROPOSE if is_proposal else "Check the workflow's permissions."
        sys.exit(f"::error::GitHub answered {error.code} to {error.url}. {fix}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"::error::`{' '.join(error.cmd)}` failed. Check its message above, and the workflow's permissions.")
