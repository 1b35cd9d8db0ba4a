import json
import os
import re
import shutil
import subprocess
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from recallwright.cli.main import app
from recallwright.gateway.cache import FILE as CACHE_FILE
from recallwright.scaffold import ci
from recallwright.scaffold.ci import recipe_files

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
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / ".git").mkdir()
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", DEFINITIONS)
def test_local_actions_are_written_too_and_no_expression_is_pasted_into_a_script(name):
    for step in steps_of(name):
        assert "${{" not in step.get("run", "")
        if step.get("uses", "").startswith("./"):
            assert f"{step['uses'][2:]}/action.yml" in FILES


def test_the_setup_action_installs_a_file_that_is_written_and_pins_recallwright():
    name = yaml.safe_load(FILES[".github/actions/recall-setup/action.yml"])["inputs"]["requirements"]["default"]
    assert "# recallwright @ git+" in FILES[name], "an install from a folder cannot be pinned, and says so"


def test_the_demo_suites_workflows_install_the_reference_app(recallwright, tmp_path):
    assert recallwright("init", "--demo", "--ci", "github", cwd=tmp_path).returncode == 0
    assert "recallwright[demo] @ git+" in (tmp_path / ".github/recall-requirements.txt").read_text()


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
    env = dict.fromkeys(["AGAINST", "BY", "REASON", "PROFILE"], "x") | {"URL": "http://app.test"}
    scripts = [step.get("run", "") for name in DEFINITIONS for step in steps_of(name)]
    scripts += [line for job in GITLAB.values() for key in job if key.endswith("script") for line in job[key]]
    commands = [line for script in scripts for line in script.splitlines() if line.startswith("recallwright ")]
    assert len(commands) == 16
    for command in commands:
        # With --help last, the words before it are still parsed, and nothing runs.
        result = CliRunner().invoke(app, [*words_of(command, env), "--help"])
        assert result.exit_code == 0, result.output


def test_the_gate_runs_again_for_a_new_target_and_in_a_merge_queue():
    triggers = yaml.safe_load(DEFINITIONS["recall-pr"])[True]
    assert "edited" in triggers["pull_request"]["types"]
    assert "merge_group" in triggers


def test_gitlabs_jobs_are_in_stages_that_make_a_pipeline_and_call_files_that_are_written():
    assert {job["stage"] for job in GITLAB.values() if "stage" in job} == {"test", "deploy"}
    files = recipe_files("gitlab")
    assert set(re.findall(r"\.gitlab/[\w./-]+", files[".gitlab/recall.yml"])) == set(files)


@pytest.mark.parametrize(
    ("origin", "requirements"),
    [
        (None, []),
        ({"url": "file:///wheels/recallwright.whl", "archive_info": {}}, []),
        ({"url": "https://me:token@git.test/r", "vcs_info": {"commit_id": "ab1"}}, []),
        (
            {"url": "https://git.test/r", "vcs_info": {"commit_id": "ab1"}},
            ["recallwright @ git+https://git.test/r@ab1"],
        ),
    ],
)
def test_recallwright_is_required_by_its_origin_or_left_to_fill_in(origin, requirements, tmp_path, monkeypatch):
    if origin:
        (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(ci, "distribution", lambda _: PathDistribution(tmp_path))
    lines = recipe_files("github")[".github/recall-requirements.txt"].splitlines()
    assert [line for line in lines if not line.startswith("#")] == requirements
    assert ("Fill in" in ci.next_steps("github")) == (not requirements)


@pytest.mark.parametrize("workflow", ["recall-pr", "recall-baseline"])
def test_the_models_cache_is_restored_before_the_gate_and_saved_after_it(workflow):
    steps = steps_of(workflow)
    restore, save = (step for step in steps if step.get("uses", "").startswith("actions/cache/"))
    [gate] = [step for step in steps if step.get("name") == "Run the gate"]
    assert steps.index(restore) < steps.index(gate) < steps.index(save)
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
    assert f"{restore['with']['path']}/{CACHE_FILE}" in save["if"]


def test_the_nightly_run_goes_upstream():
    assert "--no-cache" in arguments("recall-nightly", URL="https://app.test")
