"""Every way to install hookproof gives one that works far from the checkout."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import newer_python_names
import pytest
import yaml
from conftest import COMMAND, require

UV = COMMAND.with_name("uv")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(request, repository, tmp_path):
    if request.param == "git":
        require((repository / ".git").exists(), "a git checkout")
        return f"git+{repository.as_uri()}"
    run(
        UV, "build", f"--{request.param}", "--no-create-gitignore", "--out-dir", tmp_path / "dist", repository
    )
    (built,) = (tmp_path / "dist").iterdir()
    return built


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"], indirect=True)
def test_an_installed_copy_works_elsewhere(source, engine, tmp_path):
    venv, project = tmp_path / "venv", tmp_path / "project"
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv, "--link-mode", "copy", source)
    run("chmod", "-R", "go=", venv)  # as under umask 077
    assert list(venv.glob("lib/*/site-packages/hookproof/py.typed"))
    project.mkdir(0o700)

    def hookproof(arguments):
        return run(venv / "bin/hookproof", *arguments.split(), cwd=project)

    one_cell = "--containers --shell dash --mode normal"
    assert " 0 failed" in hookproof(f"conform {one_cell} -k hard-link --evidence e.zip")
    hookproof("verify e.zip")
    hookproof("add formatter")
    assert (project / ".claude/hooks/format_json.py").exists()
    hookproof(f"test {one_cell}")


def test_the_table_of_newer_python_names_is_current():
    written = newer_python_names.NEWER_NAMES.read_text()
    assert written == newer_python_names.table(), "run conformance/tests/newer_python_names.py"


@pytest.fixture
def broken_project(write):
    """Its one hook waits for a misspelt event."""
    hook = '{"type": "command", "command": "true"}'
    return write({".claude/settings.json": f'{{"hooks": {{"PreToolUze": [{{"hooks": [{hook}]}}]}}}}'})


def test_the_pre_commit_hooks_fail_on_a_broken_project(repository, hookproof, broken_project):
    hooks = yaml.safe_load((repository / ".pre-commit-hooks.yaml").read_text())
    ran = [hookproof(*shlex.split(hook["entry"])[1:], cwd=broken_project) for hook in hooks]
    assert [one.returncode for one in ran] == [1, 1]


@pytest.fixture
def action(repository, tmp_path):
    """Run the action's last step as a runner would, with this hookproof as the installed one."""
    steps = yaml.safe_load((repository / "action.yml").read_text())["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    (tmp_path / "hookproof").symlink_to(Path(sys.prefix))

    def run_action(folder, arguments, evidence=""):
        runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
        env = {**os.environ, **runner, "ARGUMENTS": arguments, "EVIDENCE": evidence}
        command = ["bash", "-eo", "pipefail", "-c", steps[-1]["run"]]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)

    return run_action


def test_the_action_fails_with_the_run_and_still_writes_a_summary(action, write, tmp_path):
    folder = write({"my hook.sh": "exit 0"})
    ran = action(folder, "conform 'my hook.sh' --set 24 --mode normal", evidence="the $(proof).zip")
    assert ran.returncode == 1, ran.stderr
    assert (folder / "the $(proof).zip").exists()
    assert "formatter/" in (tmp_path / "summary.md").read_text()


def test_the_action_expands_nothing(action, tmp_path):
    ran = action(tmp_path, "verify '$(echo expanded)'")
    assert ran.returncode == 2
    assert "$(echo expanded)" in ran.stderr


@pytest.mark.parametrize(
    ("python", "said"),
    [
        ('exec "$REAL" -c "import sys; sys.version_info = (3, 9, 6); $2"', "needs Python 3.11 or later"),
        ('[ "$1" = -c ] || { mkdir .venv; echo ensurepip is not available >&2; exit 1; }', "ensurepip"),
    ],
    ids=["too old", "without venv"],
)
def test_make_with_an_unfit_python_says_so_and_leaves_no_venv(repository, write, python, said):
    folder = write({"python": f"#!/bin/sh\n{python}", "pyproject.toml": ""})
    command = ["make", "--file", repository / "Makefile", "PYTHON=./python"]
    env = {**os.environ, "REAL": sys.executable}
    ran = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert (ran.returncode, said in ran.stderr) == (2, True)
    assert not (folder / ".venv").exists()


def test_make_evidence_says_when_there_is_no_engine(repository, tmp_path, hookproof):
    bundle = tmp_path / "evidence.zip"
    settings = (f"BIN={COMMAND.parent}", "INSTALL=", f"EVIDENCE={bundle}", "ARGS=-k hard-link")
    env = {**os.environ, "DOCKER_HOST": f"unix://{tmp_path}/nothing"}
    printed = run("make", "evidence", *settings, cwd=repository, env=env)
    assert "No Docker engine answers" in printed
    assert "container" not in hookproof("verify", bundle).stdout
