"""What the guard answers in a real repository. The commands are only ever data: nothing here runs them."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from conftest import snapshot

from hookproof.conform.implementation import load_implementation
from hookproof.suites.suite import hook_suites
from hookproof.util.paths import REFERENCE

GUARD = REFERENCE / "bash_guard.py"
COMMANDS = tomllib.loads(Path(__file__).with_name("guard_commands.toml").read_text(encoding="utf-8"))
REPOSITORY = r"""
export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.invalid
export GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.invalid
mkdir -p .ssh Documents app && cd app
mkdir -p src/__pycache__ docs lib kept-empty .claude/hooks
for file in src/app.py docs/notes.md lib/staged.py kept-empty/.gitkeep .claude/hooks/bash_guard.py; do
    echo one >$file
done
printf '%s\n' '--- a/src/app.py' '+++ b/src/app.py' >src.diff
printf '%s\n' '--- a/docs/notes.md' '+++ b/docs/notes.md' >docs.diff
git init -q -b main && git add . && git commit -qm Start
git branch merged && git branch docs
git switch -qc spike && echo a >spike.txt && git add . && git commit -qm 'Try a thing'
git switch -qc squashed main && echo a >done.txt && git add . && git commit -qm Finish
git switch -q main && git merge -q --squash squashed && git commit -qm 'Finish, squashed'
git worktree add -q ../second && echo two >../second/docs/notes.md
echo two >src/app.py && git stash -q && git stash apply -q
echo a >idea.txt && git stash -qu -- idea.txt && git checkout -q src/app.py && git stash apply -q 1
echo two >lib/staged.py && git add lib
mkdir build trial src/feature src/test-output ../second/node_modules
touch src/feature/a.py src/test-output/a.json
touch src/new.py src/debug.log src/__pycache__/app.pyc build/app.js trial/a.py kept-empty/output
"""
# One process judges all the commands, since starting one for each would take most of the time.
JUDGE_ALL = """
import json, runpy, sys
guard = runpy.run_path(sys.argv[1])
guard["judge"].__globals__["DEADLINE"] += 600
guard["judge"].__globals__["SCRATCH_SECONDS"] -= int(sys.argv[2])
for line in sys.stdin.buffer:
    try:
        questions = guard["judge"](line)
        print(json.dumps(["ask" if questions else "pass", " ".join(questions)]))
    except guard["BlockedError"] as error:
        print(json.dumps(["block", str(error)]))
"""


@pytest.fixture
def app(tmp_path):
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    subprocess.run(["sh", "-ec", REPOSITORY], cwd=tmp_path, env=env, check=True, capture_output=True)
    return tmp_path / "app"


def launch(arguments, app, commands, **env):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": str(app)}
    events = [json.dumps(call | {"tool_input": {"command": command}}) for command in commands]
    env = {"HOME": str(app.parent), "CLAUDE_PROJECT_DIR": str(app), "PATH": os.environ["PATH"], **env}
    command = [sys.executable, "-IS", *arguments]
    return subprocess.run(command, input="\n".join(events), env=env, capture_output=True, text=True)


def answers(app, commands, days_later=0):
    done = launch(["-c", JUDGE_ALL, GUARD, str(days_later * 86400)], app, commands)
    assert not done.stderr
    return dict(zip(commands, map(json.loads, done.stdout.splitlines()), strict=True))


def question(app, command, **env):
    done = launch([GUARD], app, [command], **env)
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert (done.returncode, output["permissionDecision"]) == (0, "ask")
    return output["permissionDecisionReason"]


def others_than(decision, app, commands):
    return {command: answer for command, answer in answers(app, commands).items() if answer[0] != decision}


def test_the_reference_meets_every_clause(hookproof):
    ran = hookproof("conform", "--suite", "guard", "--strict", "--mode", "optimized")
    assert ran.returncode == 0, ran.stdout


@pytest.mark.parametrize(
    ("decision", "case", "status"),
    [
        ("deny", "git/push-short", "pass"),
        ("ask", "git/push-short", "pass"),
        ("deny", "git-ordinary/lease", "warn"),
        ("ask", "everyday/push", "fail"),
    ],
)
def test_a_stricter_guard_with_a_log_fails_only_on_everyday_commands(
    hookproof, write, decision, case, status
):
    answer = json.dumps(
        {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}
    )
    hook = write({"hook.sh": f"""tee "$HOME/log" | grep -q 'git push' && echo '{answer}'\n"""}) / "hook.sh"
    flags = ["--suite", "guard", "--mode", "normal", "--format", "jsonl"]
    assert [one["status"] for one in hookproof("conform", hook, "-k", f"guard/{case}", *flags).cases] == [
        status
    ]


def test_each_reference_claims_all_of_its_spec():
    hooks = load_implementation(None, []).hooks
    for suite in hook_suites():
        assert sorted(hooks[suite.name].claims) == suite.claims


@pytest.mark.parametrize("decision", ["block", "pass"])
def test_other_spellings(app, decision):
    assert others_than(decision, app, COMMANDS[decision]) == {}


@pytest.mark.parametrize("decision", ["block", "pass"])
def test_other_spellings_while_the_gate_is_closed(app, decision):
    (app / ".claude/hooks/spec_gate.py").touch()
    assert others_than(decision, app, COMMANDS["closed-gate"][decision]) == {}


def test_a_question_names_what_would_be_lost(app):
    named = {command: name for name, commands in COMMANDS["ask"].items() for command in commands}
    found = answers(app, list(named))
    assert {one: said for one, said in found.items() if said[0] != "ask" or named[one] not in said[1]} == {}
    assert "debug.log" not in found["rm -r src"][1]


@pytest.mark.parametrize("has_git", [True, False])
def test_a_folder_that_git_does_not_track_is_scratch_only_while_it_is_new(app, has_git):
    if not has_git:
        shutil.rmtree(app / ".git")
    commands = ["rm -rf trial", "rm -rf build"]
    assert [decision for decision, _ in answers(app, commands).values()] == ["pass", "pass"]
    assert [decision for decision, _ in answers(app, commands, days_later=2).values()] == ["ask", "pass"]


def test_the_branch_that_is_checked_out_does_not_save_itself(app):
    subprocess.run(["git", "checkout", "-qf", "spike"], cwd=app, check=True)
    assert "Try a thing" in question(app, "git checkout main && git branch -D spike")


def test_a_folder_that_differs_only_in_case_is_not_gated(app):
    (app / ".claude/hooks/spec_gate.py").touch()
    if (app / "Src").exists():
        pytest.skip("this disk ignores letter case")
    (app / "Src").mkdir()
    assert others_than("pass", app, ["touch Src/a.py", "touch spec.md"]) == {}


def test_a_look_changes_nothing_and_starts_no_configured_program(app):
    program = f"touch {app.parent}/started; cat"
    keys = "core.fsmonitor core.pager diff.external diff.x.textconv filter.x=y.clean filter.z.process"
    for key in [*keys.split(), "filter.z.required"]:
        value = "true" if key.endswith("required") else program
        subprocess.run(["git", "config", key, value], cwd=app, check=True)
    (app / ".git/info/attributes").write_text("*.py filter=x=y diff=x\n*.md filter=z\n")
    for file in ("src/app.py", "docs/notes.md"):
        os.utime(app / file, (1, 1))  # so that git has to read it, and would like to note that
    before = snapshot(app.parent)
    commands = [
        "git restore src docs",
        "rm -r src",
        "git stash drop 1; git stash drop",
        "git branch -D spike",
    ]
    for decision, reason in answers(app, commands).values():
        assert (decision, "could not tell" in reason) == ("ask", False)
    assert snapshot(app.parent) == before


@pytest.mark.parametrize("git", [None, "echo 'fatal: dubious ownership' >&2; exit 128", "kill -9 $$"])
def test_a_git_that_fails_is_a_question(app, write, git):
    folder = write({"git": f"#!/bin/sh\n{git}"} if git else {"other": ""}, "bin")
    assert "git could not tell" in question(app, "rm -rf docs", PATH=str(folder))
    assert launch([GUARD], app, ["rm -rf src/__pycache__; ls"], PATH=str(folder)).stdout == ""


def test_a_git_that_hangs_is_a_question_before_the_handler_times_out(app, write):
    folder = write({"git": f"#!/bin/sh\nexec {shutil.which('sleep')} 60"}, "bin")
    started = time.monotonic()
    assert "took too long" in question(app, "git restore src; git stash drop; rm -r lib", PATH=str(folder))
    assert time.monotonic() - started < 10


def test_each_program_has_its_method():
    guard = runpy.run_path(str(GUARD))
    assert all(hasattr(guard["Judge"], method) for method, _, _ in guard["PROGRAMS"].values())
