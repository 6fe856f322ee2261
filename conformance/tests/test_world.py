"""Stubs, git states, the transcript and the environment file, as cases and `fire` use them."""

import json
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import pytest
from conftest import git, settings, snapshot


@pytest.fixture
def judged(hookproof, write):
    """Run cases in a project, each with its own handlers. Gives the results by id."""

    def run(cases, *flags, files=None, under=()):
        unused = settings("true", "Notification")
        project = write({**unused, "hook-tests/c.toml": textwrap.dedent(cases), **(files or {})})
        ran = hookproof("test", project, "-k", "c/", "--format", "junit", *flags, under=under)
        assert ran.stdout, ran.stderr
        results = list(ElementTree.fromstring(ran.stdout).iter("testcase"))
        assert results
        return {case.get("name").removeprefix("c/"): case for case in results}

    return run


def failures(results):
    return {name: case[0].get("message") for name, case in results.items() if len(case)}


STUBS = """
[defaults]
prompt = "go"
stub.tool = {}
expect.other_files = "unchanged"

[[case]]
id = "answers"
stub.tool = { exit = 3, stdout = "it's <root>\\n", stderr = "%s" }
session.hooks.a.command = 'tool --write "a b" "$PWD"; echo $?'
expect.stdout = "it's <root>\\n3\\n"
expect.stderr = "%s"
expect.called.tool = { times = 1, args = "--write a b <root>" }

[[case]]
id = "gets-the-event"
session.hooks.a.command = "tool; true"
expect.called.tool.stdin.json.prompt = "go"

[[case]]
id = "leaves-inherited-input"
session.hooks.a.command = "tool; grep -c prompt; printf '1\\\\n2\\\\n' | while read -r n; do tool $n; done"
expect = { stdout = "1\\n", called.tool.times = 3 }

[[case]]
id = "in-the-background"
session.hooks.a.command = "(sleep 0.1; tool) >/dev/null 2>&1 &"
expect.called.tool.times = 1

[[case]]
id = "at-once"
session.hooks.a.command = "for n in 1 2 3 4 5; do echo a$n | tool & done; wait"
session.hooks.b.command = "for n in 1 2 3 4 5; do echo b$n | tool & done; wait"
expect.called.tool = { times = 5, stdin.matches = '^b\\d\\n$' }

[[case]]
id = "by-path"
stub."node_modules/.bin/eslint" = {}
session.hooks.a.command = "./node_modules/.bin/eslint ."
expect.called = { "node_modules/.bin/eslint".args = ".", tool.times = 0 }

[[case]]
id = "each-step-counts-anew"
session.hooks.a.command = "tool"
expect.called.tool.times = 1
step = [{}, {}]
"""


def test_stubs_answer_and_note_their_calls(judged, sandbox):
    results = judged(STUBS, under=sandbox.under)
    assert len(results) == 7
    assert not failures(results)


def test_stubs_in_a_container(judged, engine):
    assert not failures(judged(STUBS, "--containers", "--shell", "bash", "--mode", "normal"))


def test_a_stub_does_not_wait_for_a_stdin_that_stays_open(judged):
    cases = """
        [[case]]
        id = "open"
        prompt = "go"
        hold_stdin = true
        stub.curl = {}
        session.hooks.a.command = "curl -d @- https://example.invalid"
        expect.called.curl.stdin.has = "prompt"
    """
    assert not failures(judged(cases))


def test_calls_that_differ_fail_the_case(judged):
    cases = """
        [[case]]
        id = "wrong"
        prompt = "go"
        stub = { tool = {}, other = {} }
        session.hooks.a.command = "echo text | tool --check"
        [case.each]
        args.expect.called.tool.args.has = "--write"
        stdin.expect.called.tool.stdin = "other text"
        twice.expect.called.tool.times = 2
        never.expect.called.tool.times = 0
        missing.expect.called.other = {}
    """
    found = {name: why.partition(":")[0] for name, why in failures(judged(cases)).items()}
    assert found == {
        "wrong/args": "arguments of tool",
        "wrong/stdin": "stdin of tool",
        "wrong/twice": "calls of tool",
        "wrong/never": "calls of tool",
        "wrong/missing": "calls of other",
    }


def test_calls_of_a_program_with_no_stub_cannot_be_expected(hookproof, write):
    case = '[[case]]\nid = "a"\nprompt = "go"\nexpect.called.curl.times = 0\n'
    ran = hookproof("test", write({**settings("true"), "hook-tests/c.toml": case}))
    assert ran.returncode == 2
    assert "c.toml:4: only a stub's calls are seen" in ran.stderr


def test_fire_shows_and_saves_stubs_and_git(hookproof, write):
    project = write(settings('git branch --show-current | gh issue "a b" || exit 2'))
    world = ["--stub", 'gh={"exit": 1, "stderr": "no"}', "--git", '{"branch": "topic"}']
    shown = hookproof("fire", project, "--prompt", "go", *world, "--save").stdout
    assert "called      gh issue 'a b'\n  stdin     topic" in shown
    assert "changed     nothing" in shown
    assert "expect.called.gh.times = 1" in (project / "hook-tests/saved.toml").read_text()
    assert hookproof("test", project, "-k", "saved/").returncode == 0
    refused = hookproof("fire", project, "--prompt", "go", "--stub", 'gh={"code": 1}')
    assert refused.returncode == 2
    assert "`code`" in refused.stderr


GIT = """
[defaults]
prompt = "go"
session.hooks.a = { layer = "user", command = "git branch --show-current; git status --porcelain" }
expect.other_files = "unchanged"

[[case]]
id = "clean"
git = {}
expect.stdout = "main\\n"

[[case]]
id = "dirty"
files."same-size" = "1"
git = { branch = "topic", modified = { same-size = "2", new = "x" }, staged."a b/s" = "", untracked.u = "" }
expect.stdout = "topic\\nA  \\"a b/s\\"\\n M new\\n M same-size\\n?? u\\n"

[[case]]
id = "in-a-worktree"
git = { worktree = "feature", untracked."<worktree>/u" = "" }
cwd = "<worktree>"
session.hooks.a.command = 'git status -sb; git -C "$CLAUDE_PROJECT_DIR" status -sb; pwd'
expect.stdout = "## feature\\n?? u\\n## main\\n<worktree>\\n"
"""


@pytest.mark.parametrize("has_a_repository", [False, True])
def test_git_states(judged, write, sandbox, has_a_repository):
    project = write({"a.txt": "a", "hook-tests/c.toml": GIT})
    if has_a_repository:
        git(project, "init -b main", "add a.txt", "commit -m first")
        write({".git/hooks/pre-commit": "#!/bin/sh\nexit 1", "a.txt": "not committed"})
    before = snapshot(project / ".git")
    assert not failures(judged(GIT, under=sandbox.under))
    assert snapshot(project / ".git") == before


READER = """\
#!/usr/bin/env python3
import json, os, sys
event = json.load(sys.stdin)
path = event.get("agent_transcript_path", event["transcript_path"])
assert os.environ["CLAUDE_CODE_SESSION_ID"] == event["session_id"] and event["session_id"] in path
folder = "".join(one if one.isalnum() else "-" for one in os.environ["CLAUDE_PROJECT_DIR"])
assert path.startswith(os.path.expanduser(f"~/.claude/projects/{folder}/"))
told = [os.environ.get("CLAUDE_EFFORT", "-")]
for line in map(json.loads, open(path)) if os.path.exists(path) else [{"type": "absent"}]:
    if line["type"] in ("user", "assistant"):
        content = line["message"]["content"]
        told += [content] if isinstance(content, str) else [
            one.get("name") or one.get("text") or f"{one['content']}:{one['is_error']}" for one in content
        ]
    elif line["type"] == "absent":
        told.append("absent")
print(*told, file=sys.stderr, end="")
"""
BOTH_HOSTS = """
[defaults]
session.hooks.a.command = '"$CLAUDE_PROJECT_DIR"/read.py'
expect.other_files = "unchanged"

[[case]]
id = "transcript"
[case.each]
start = { event = "SessionStart", expect.stderr = "- absent" }
first-prompt = { prompt = "hello", expect.stderr = "- absent" }
stop = { prompt = "hello", message = "Bye.", expect.stderr.matches = "^medium( hello( Bye.)?| absent)?$" }

[[case]]
id = "env-file"
event = "SessionStart"
session.hooks.a.command = 'echo "export A=$PWD" >"$CLAUDE_ENV_FILE"'
session.hooks.b.command = 'echo "export B=2" >"$CLAUDE_ENV_FILE"'
expect.env_file = "export A=<root>\\nexport B=2\\n"

[[case]]
id = "stub-of-what-the-host-runs-too"
prompt = "go"
stub.git.stdout = "stubbed"
session.hooks.a.command = "git push"
expect = { stdout = "stubbed", called.git.times = 1 }

[[case]]
id = "git"
prompt = "go"
git.branch = "topic"
session.hooks.a.command = "git branch --show-current"
expect.stdout = "topic\\n"
"""


@pytest.mark.parametrize("host", ["model", "real"])
def test_both_hosts_give_a_hook_the_same_world(judged, request, host):
    flags = ["--claude", request.getfixturevalue("claude")] if host == "real" else []
    assert not failures(judged(BOTH_HOSTS, *flags, files={"read.py": READER}))


def test_the_transcript_holds_earlier_calls(judged):
    cases = """
        [[case]]
        id = "calls"
        session.hooks.a.command = "./read.py"
        before = [{ tool = "Bash", input.command = "pytest", output = "1 failed", is_error = true }]
        [case.each]
        stop = { message = "Bye.", expect.stderr = "medium go Bash 1 failed:True Bye." }
        not-its-own-call = { tool = "Read", expect.stderr = "medium go Bash 1 failed:True" }
        later-prompt = { prompt = "more", expect.stderr = "- go Bash 1 failed:True Done." }
        subagent = { event = "SubagentStop", expect.stderr.has = "work. Bash 1 failed:True Done." }
        given.message = "Bye."
        given.transcript = '{"type": "user", "message": {"content": "mine"}}'
        given.expect.stderr = "medium mine"
    """
    assert not failures(judged(cases, files={"read.py": READER}))


def test_a_tools_output_is_in_its_response(hookproof, write):
    project = write(settings("true", "PostToolUse"))
    flags = ["--event", "PostToolUse", "--tool", "Bash", "--output", "3 passed", "--format", "json"]
    payload = json.loads(hookproof("fire", project, *flags).stdout)["payload"]
    assert payload["tool_response"]["stdout"] == "3 passed"


def test_the_fixture_takes_stubs(write):
    test = """
        def test_it(claude_hooks):
            seen = claude_hooks.fire(prompt="go", stub={"gh": {"exit": 1}}, git={"branch": "topic"})
            (call,) = seen.called
            assert (seen.decision, call.program, call.args, call.stdin) == ("block", "gh", ["pr"], "topic\\n")
    """
    hook = settings("git branch --show-current | gh pr || exit 2")
    project = write({**hook, "test_it.py": textwrap.dedent(test)})
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project, capture_output=True, text=True)
    assert "1 passed" in ran.stdout, ran.stdout


def test_a_suite_takes_stubs_and_checks_the_environment_file(hookproof, write):
    cases = """
        [[case]]
        id = "asks"
        clause = "user.set"
        event = "SessionStart"
        stub.gh.stdout = "octo"
        expect = { exit = 0, called.gh.args = "api user", env_file = "export WHO=octo\\n" }
    """
    files = {
        "who/suite.toml": 'title = "Who"\n',
        "who/spec.md": "- `user.set` **MUST** The hook exports the user's name.\n",
        "who/cases.toml": textwrap.dedent(cases),
        "hook.py": "import os\nos.system('echo export WHO=$(gh api user) >>\"$CLAUDE_ENV_FILE\"')\n",
    }
    ran = hookproof("conform", "hook.py", "--suite", "./who", "--format", "jsonl", cwd=write(files))
    assert {case["status"] for case in ran.cases} == {"pass"}, ran.stdout + ran.stderr
