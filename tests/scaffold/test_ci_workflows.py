import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from recallwright.cli.main import app
from recallwright.gateway.cache import FILE as CACHE_FILE
from recallwright.scaffold import ci
from recallwright.scaffold.ci import recipe_files
from recallwright.scaffold.suite import write_new
from tests.gating import command

ROOT = Path(__file__).parents[2]
FILES = recipe_files("github")
DEFINITIONS = {Path(name).stem if "workflows" in name else name: text for name, text in FILES.items() if ".yml" in name}
GITLAB = yaml.safe_load(recipe_files("gitlab")[".gitlab/recall.yml"])


def steps_of(name):
    definition = yaml.safe_load(DEFINITIONS[name])
    return [step for job in definition.get("jobs", {"": definition.get("runs")}).values() for step in job["steps"]]


def arguments(workflow, **env):
    """What the shell hands to Recallwright in the workflow's first step that runs it."""
    script = next(step["run"] for step in steps_of(workflow) if "recallwright " in step.get("run", ""))
    return words_of(script, env)


def words_of(script, env):
    record = 'recallwright() { printf "%s\\0" "$@"; }\n'
    done = subprocess.run(
        ["bash", "-ec", record + script], env={"PATH": os.environ["PATH"], **env}, capture_output=True
    )
    return done.stdout.decode().split("\0")[:-1] if done.returncode == 0 else done.stderr.decode()


def test_actionlint_accepts_the_workflows(tmp_path):
    actionlint = shutil.which("actionlint", path=os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]]))
    assert actionlint, "actionlint is missing. `make test` installs it."
    write_new(tmp_path, FILES)
    (tmp_path / ".git").mkdir()
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", DEFINITIONS)
def test_local_actions_are_written_too_and_no_expression_is_pasted_into_a_script(name):
    for step in steps_of(name):
        assert "${{" not in step.get("run", "")
        if step.get("uses", "").startswith("./"):
            assert f"{step['uses'][2:]}/action.yml" in FILES


def test_the_requirements_install_the_recallwright_that_wrote_them(tmp_path):
    command("init", tmp_path, "--demo", "--ci", "github")
    name = yaml.safe_load(FILES[".github/actions/recall-setup/action.yml"])["inputs"]["requirements"]["default"]
    assert re.search(r"\.whl\[.*traces.*demo\]$", (tmp_path / name).read_text())
    install = ["pip", "install", "--offline", "--no-deps", "--no-cache", "--target", "site", "--requirement", name]
    subprocess.run([sys.executable, "-m", "uv", *install, "--python", sys.executable], cwd=tmp_path, check=True)
    for installed, own in [("scaffold/ci.py", Path(ci.__file__)), ("_suite/pages/login.py", ROOT / "pages/login.py")]:
        assert (tmp_path / "site/recallwright" / installed).read_bytes() == own.read_bytes()
    assert (tmp_path / "site/bin/recallwright").exists()
    assert "Wrote 0 files" in command("init", tmp_path, "--demo", "--ci", "github")


def test_git_ignores_no_recipe():
    done = subprocess.run(["git", "check-ignore", "--no-index", *FILES], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == ""


def test_the_required_check_always_reports_and_fails_with_the_gate():
    workflow = yaml.safe_load(DEFINITIONS["recall-pr"])
    triggers = workflow[True]  # YAML reads the key `on` as true.
    assert set(triggers["pull_request"]) == {"types"}
    assert not {"if", "continue-on-error"} & set(workflow["jobs"]["recall-gate"])
    assert [step["name"] for step in steps_of("recall-pr") if "continue-on-error" in step] == ["Update the comment"]


def test_a_pull_requests_title_stays_one_argument():
    title = "a \"b\" 'c' $(echo d) `echo e` * --smoke"
    assert arguments("recall-pr", AGAINST="a b.json", BY="reviewer", REASON=title) == [
        "run",
        "--against=a b.json",
        "--override-by=reviewer",
        f"--override-reason={title}",
    ]
    assert arguments("recall-pr", AGAINST="", BY="", REASON="") == ["run"]


@pytest.mark.parametrize("workflow", ["recall-smoke", "recall-nightly"])
def test_a_live_run_never_falls_back_to_the_local_app(workflow):
    assert "profile" in arguments(workflow, URL="", PROFILE="").lower()
    assert arguments(workflow, URL="", PROFILE="staging")[-1] == "--profile=staging"
    assert arguments(workflow, URL="http://app.test", PROFILE="")[-1] == "--base-url=http://app.test"


def test_every_command_of_the_recipes_is_one_that_recallwright_takes():
    env = dict.fromkeys(["AGAINST", "BY", "REASON", "PROFILE", "RECALL_LIVE_PROFILE"], "x") | {"URL": "http://app.test"}
    scripts = [step.get("run", "") for name in DEFINITIONS for step in steps_of(name)]
    scripts += [line for job in GITLAB.values() for key in job if key.endswith("script") for line in job[key]]
    commands = [line for script in scripts for line in script.splitlines() if line.startswith("recallwright ")]
    assert len(commands) == 17
    for line in commands:
        # With --help last, the words before it are still parsed, and nothing runs.
        result = CliRunner().invoke(app, [*words_of(line, env), "--help"])
        assert result.exit_code == 0, result.output


def test_the_gate_runs_again_for_a_new_target_and_in_a_merge_queue():
    triggers = yaml.safe_load(DEFINITIONS["recall-pr"])[True]
    assert "edited" in triggers["pull_request"]["types"]
    assert "merge_group" in triggers


def test_gitlabs_jobs_call_files_that_are_written():
    files = recipe_files("gitlab")
    named = re.findall(r"\.gitlab/[\w./-]+", files[".gitlab/recall.yml"] + files[".gitlab/recall-requirements.txt"])
    assert set(named) == set(files)


def gitlab_gate(folder, theirs):
    (folder / ".gitlab-ci.yml").write_text(theirs)
    jobs = yaml.safe_load(recipe_files("gitlab", repository=folder)[".gitlab/recall.yml"])
    return jobs[".recall"] | jobs["recall-gate"]


def test_gitlabs_gate_starts_no_merge_request_pipeline_that_would_leave_the_teams_jobs_out(tmp_path):
    gate = gitlab_gate(tmp_path, "# not for merge_requests\nunit: {script: [pytest]}")
    assert not {"rules", "only"} & set(gate)
    assert "merge_request" not in str([job.get("rules") for job in GITLAB.values()])


def test_gitlabs_gate_joins_the_merge_request_pipeline_that_a_team_has(tmp_path):
    theirs = 'unit:\n  rules:\n    - if: $CI_PIPELINE_SOURCE == "merge_request_event"'
    assert gitlab_gate(tmp_path, theirs)["only"] == ["merge_requests"]


@pytest.mark.parametrize(
    ("theirs", "stage"),
    [("", "test"), ("stages:\n  - build\n\n  - test\n", "test"), ("stages: [unit-test]\ntest: {}", ".post")],
)
def test_gitlabs_gate_is_in_a_stage_that_the_team_has(tmp_path, theirs, stage):
    assert gitlab_gate(tmp_path, theirs)["stage"] == stage


def test_gitlabs_schedule_is_not_on_the_branch_that_deploys():
    [rule] = GITLAB["recall-nightly"]["rules"]
    assert '$CI_COMMIT_BRANCH == "recall-nightly"' in rule["if"]


@pytest.mark.parametrize("workflow", ["recall-pr", "recall-baseline"])
def test_the_models_cache_is_restored_before_the_gate_and_saved_after_it(workflow):
    steps = steps_of(workflow)
    restore, save = (step for step in steps if step.get("uses", "").startswith("actions/cache/"))
    [gate] = [step for step in steps if step.get("name") == "Run the gate"]
    assert steps.index(restore) < steps.index(gate) < steps.index(save)
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
    assert f"{restore['with']['path']}/{CACHE_FILE}" in save["if"]


@pytest.mark.parametrize(("job", "variable"), [("recall-nightly", "RECALL_LIVE_URL"), ("recall-audit", "RECALL_AUDIT")])
def test_a_scheduled_job_raises_no_alert_before_it_is_set_up(job, variable):
    condition = yaml.safe_load(FILES[f".github/workflows/{job}.yml"])["jobs"][job]["if"]
    assert condition.startswith(f"vars.{variable} || ")


def test_the_nightly_run_goes_upstream():
    assert "--no-cache" in arguments("recall-nightly", URL="https://app.test")
