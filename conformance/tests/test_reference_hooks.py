"""The audit log, Stop gate, Stop loop and rule engine: their suites, and what a case cannot show."""

import json
import os
import re
import runpy
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SUITES = ["audit", "stop-gate", "stop-loop", "rules"]
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
SHELL_PIECES = [" ", " ", "\n", "'", '"', "\\", "$(", ")", ";", "<<", ">", "#", "-", "docs/"]
FRONT_MATTER_PIECES = [
    *("\npattern: ", "\nconditions:", "\naction: ", "\nevent: ", "\ntool_matcher: ", "\n  - ", "\n    "),
    *("field: ", "pattern: ", "command", "bash", "block", *"[]{}()'\",|#*\\ "),
]
values = st.text(string.ascii_letters + " #:,-|\\'\"é", min_size=1, max_size=20)


@pytest.fixture(scope="module")
def load(repository):
    scripts = ("audit_log", "stop_loop", "rule_engine")
    return {name: runpy.run_path(str(repository / f"reference/{name}.py")) for name in scripts}


@pytest.fixture(scope="module")
def read_rule(load, tmp_path_factory):
    path = tmp_path_factory.mktemp("rule") / "hookify.a.local.md"

    def read(front_matter):
        path.write_text(f"---\n{front_matter}\n---\nsaid", encoding="utf-8")
        return load["rule_engine"]["Rule"](str(path))

    return read


def decision_of(stdout):
    return json.loads(stdout).get("hookSpecificOutput", {}).get("permissionDecision")


@pytest.fixture
def send(repository):
    def run(script, root, **event):
        done = subprocess.run(
            [sys.executable, "-IS", repository / "reference" / script],
            input=json.dumps({"hook_event_name": "PostToolUse", **event}),
            env={**os.environ, "CLAUDE_PROJECT_DIR": str(root)},
            capture_output=True,
            text=True,
            timeout=60,
            check=True,
        )
        assert not done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("suite", SUITES)
def test_the_reference_meets_every_clause(hookproof, suite):
    ran = hookproof("conform", "--suite", suite, "--strict", "--mode", "optimized")
    assert ran.returncode == 0, ran.stdout


def test_git_does_not_see_the_log(send, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    send("audit_log.py", tmp_path, tool_name="Bash", tool_input={"command": "ls"})
    assert (tmp_path / ".claude/audit/audit.jsonl").stat().st_size
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path)


@seeded
@given(
    secret=st.text(string.ascii_letters + string.digits + "!%+/=@_.", max_size=9).map("{}Zq7x".format),
    before=st.lists(st.sampled_from([*SHELL_PIECES, "git", "vault login", "sudo", "-p", "--key", "A="])),
    after=st.lists(st.sampled_from(SHELL_PIECES)),
)
def test_no_place_in_a_command_shows_a_secret(load, repository, secret, before, after):
    audit = load["audit_log"]
    project = audit["Project"](str(repository), str(repository))
    assert "Zq7x" not in audit["masked"]("".join([*before, secret, *after]), project)


@seeded
@given(promise=values, prompt=st.lists(st.sampled_from(["---", "iteration: 9", "é"]), min_size=1))
def test_a_state_file_changes_in_one_number(load, promise, prompt):
    body = "\r\n".join(prompt)
    text = f'\ufeff---\r\niteration: 9\r\ncompletion_promise: "{promise}"\r\n---\r\n{body}'
    state = load["stop_loop"]["State"](text.encode())
    assert (state.value("completion_promise"), state.prompt) == (promise, "\n".join(prompt))
    assert state.at_iteration(10) == text.replace("9", "10", 1).encode()


@seeded
@given(pattern=values, comment=st.sampled_from(["", "  # why"]), is_double=st.booleans())
def test_a_quoted_pattern_is_read_back(read_rule, pattern, comment, is_double):
    quoted = (
        json.dumps(pattern, ensure_ascii=False) if is_double else "'{}'".format(pattern.replace("'", "''"))
    )
    for written, patterns in ((quoted, [pattern]), (f"[a, {quoted}]", ["a", pattern])):
        if len(patterns) == 1 or " # " not in pattern:
            rule = read_rule(f"conditions:\n  - field: command\n    pattern: {written}{comment}")
            assert (rule.faults, rule.conditions[0].patterns) == ([], patterns)


@settings(seeded, max_examples=300)
@given(pieces=st.lists(st.sampled_from(FRONT_MATTER_PIECES), max_size=12))
def test_any_front_matter_is_a_rule_or_has_a_fault(read_rule, pieces):
    rule = read_rule("".join(pieces))
    assert rule.faults or (rule.kinds and rule.conditions)


@seeded
@given(
    start=st.sampled_from([r"\w+", r"\s*", ".*", ".+?", "[ab]+", "[^a]*"]),
    rest=st.lists(st.sampled_from(["a", "_", "$", "^", "|", r"\b", "(?<=a)", "(?<!aa)"]), max_size=3),
    text=st.text("ab_ \n", max_size=5),
)
def test_a_pattern_made_quicker_finds_the_same(load, start, rest, text):
    pattern = start + "".join(rest)
    assert bool(re.search(load["rule_engine"]["quicker"](pattern), text)) == bool(re.search(pattern, text))


@pytest.mark.parametrize(("end", "decision"), [(" API_KEY = 1", "deny"), ("", None)])
def test_a_long_line_gets_a_verdict_and_no_question(send, write, end, decision):
    root = write({".claude/hookify.a.local.md": "---\npattern: \\w+_KEY\\s*=\naction: block\n---\n"})
    call = {"tool_name": "Write", "tool_input": {"file_path": "a", "content": "a" * 40_000 + end}}
    assert decision_of(send("rule_engine.py", root, hook_event_name="PreToolUse", **call)) == decision


def test_a_search_that_ignores_signals_is_cut_off(send, write):
    root = write({".claude/hookify.slow.local.md": "---\npattern: (\\s*)1\n---\n"})
    assert "cut off" in send("rule_engine.py", root, tool_name="Bash", tool_input={"command": " " * 10**6})


WORKFLOW = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("rule", "path", "risky", "harmless"),
    [
        ("eval", "a.py", "x = eval(text)", "model.eval(); ast.literal_eval(text)"),
        ("eval", "a.js", "new Function(text)", "new function () {}; page.$eval('a')"),
        ("pickle", "a.py", "from pickle import dumps, loads", "from pickle import dumps"),
        ("os-system", "a.py", "run(line, shell=True)", "run(words, shell=False)"),
        (
            "inner-html",
            "a.js",
            "a.insertAdjacentHTML('beforeend', b)",
            "a.insertAdjacentText('beforeend', b)",
        ),
        ("pickle", "a.py", "pickle.loads(data)", "pickle.dumps(data)"),
        ("os-system", "a.py", "os.system(line)", "platform.system()"),
        ("inner-html", "a.js", "a.innerHTML = b", "a.innerHTML === b"),
        (
            "workflow-injection",
            WORKFLOW,
            "- run: |\n    date\n    echo ${{ github.event.issue.title }}",
            '- run: echo "$T"\n  env:\n    T: ${{ github.event.issue.title }}',
        ),
    ],
)
def test_an_example_rule_tells_risky_from_harmless(send, write, repository, rule, path, risky, harmless):
    rules = (repository / "reference/rules").iterdir()
    root = write({f".claude/{file.name}": file.read_text() for file in rules})

    def edit(text):
        call = {"file_path": f"{root}/{path}", "content": text}
        return json.loads(send("rule_engine.py", root, tool_name="Write", tool_input=call))

    assert f"[{rule}]" in edit(risky)["hookSpecificOutput"]["additionalContext"]
    assert edit(harmless) == {}


SKIPS_GIT_HOOKS = [
    "git commit -n",
    'git commit -anm "Mend it"',
    "git add . && git -C 'my app' --no-pager commit -m x -n",
    'git commit -m "One; \\"two\\"\n\nthree" --no-verify',
    "git commit -m x \\\n  --no-verif",
    "/usr/bin/git push origin main '--no-verify'",
    "git merge --no-verify topic",
    "git \\\n  commit \\\n  -n",
    "GIT_AUTHOR_NAME='A B' sudo git commit -n",
    "bash -lc 'git commit -n'",
    "git -c core.hooksPath=/dev/null commit -m x",
]
RUNS_GIT_HOOKS = [
    'git commit -m "Explain -n and --no-verify"',
    "git commit -m x && git log -n 3",
    "git commit -m x\nhead -n 3 a",
    "git commit -uno --amend --no-edit",
    "git push -n",
    "echo git commit -n",
    "grep -r 'git commit --no-verify' docs",
    "ls  # not git commit -n",
    "git merge --no-verify-signatures -n topic",
    "git log --grep commit -n 5",
    "git commit-tree -n",
]


@pytest.mark.parametrize("command", SKIPS_GIT_HOOKS + RUNS_GIT_HOOKS)
def test_the_no_verify_rule(send, write, repository, command):
    name = "hookify.no-verify.local.md"
    root = write({f".claude/{name}": (repository / "reference/rules" / name).read_text()})
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    decision = decision_of(send("rule_engine.py", root, hook_event_name="PreToolUse", **call))
    assert decision == ("deny" if command in SKIPS_GIT_HOOKS else None)


@pytest.mark.parametrize("suite", SUITES)
def test_a_script_that_does_nothing_passes_no_case(hookproof, write, suite):
    script = write({"nothing.sh": "#!/bin/sh\n"}) / "nothing.sh"
    ran = hookproof("conform", script, "--suite", suite, "--mode", "normal", "--format", "jsonl")
    assert {case["status"] for case in ran.cases} == {"fail", "warn"}


# It keeps notes in the home folder, and blocks with exit 2 where the reference prints JSON.
OTHER_MANNERS = """#!/usr/bin/env python3
import json, os, subprocess, sys
open(os.path.expanduser("~/notes"), "a").write("called")
script = os.path.join(os.path.dirname(__file__), {script!r})
done = subprocess.run([sys.executable, "-IS", script, *sys.argv[1:]], capture_output=True, text=True)
answer = json.loads(done.stdout or "{{}}")
if answer.get("decision") == "block":
    print(answer["reason"], file=sys.stderr)
    sys.exit(2)
print(done.stdout)
"""


@pytest.mark.parametrize("suite", ["stop-gate", "stop-loop"])
def test_a_hook_with_other_manners_meets_the_musts(hookproof, repository, write, suite):
    script = suite.replace("-", "_") + ".py"
    port = write(
        {
            "implementation.toml": f'files = ["{script}"]\nsuites.{suite}.command = ["python3", "hook.py"]',
            "hook.py": OTHER_MANNERS.format(script=script),
            script: (repository / "reference" / script).read_text(),
        }
    )
    ran = hookproof("conform", port, "--mode", "normal")
    assert ran.returncode == 0, ran.stdout


def test_the_hooks_import_only_public_modules(repository):
    for script in (repository / "reference").glob("*.py"):
        assert not re.findall(r"^\s*(?:import|from) _(?!_future__)\w+", script.read_text(), re.MULTILINE)
