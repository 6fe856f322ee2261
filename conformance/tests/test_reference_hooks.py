"""The audit log, Stop gate, Stop loop and rule engine: their suites, and what a case cannot show."""

import json
import os
import runpy
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SUITES = ["audit", "stop-gate", "stop-loop", "rules"]
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
values = st.text(string.ascii_letters + " #:,-|\\'\"é", min_size=1, max_size=20)


@pytest.fixture(scope="module")
def load(repository):
    scripts = ("audit_log", "stop_loop", "rule_engine")
    return {name: runpy.run_path(str(repository / f"reference/{name}.py")) for name in scripts}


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
    secret=st.text(string.ascii_letters + string.digits + "!%+/=@_.", max_size=30).map("x7{}9z".format),
    quote=st.sampled_from(["", "'", '"']),
    place=st.sampled_from(
        ["PGPASSWORD=", "x --token ", "x --client-secret=", "mysql -p", "sshpass -p ", "curl -u me:"]
    ),
)
def test_a_secret_is_masked_whole_and_the_rest_is_kept(load, secret, quote, place):
    assert load["audit_log"]["masked"](f"{place}{quote}{secret}{quote} && ls") == f"{place}*** && ls"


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
def test_a_quoted_pattern_is_read_back(load, pattern, comment, is_double):
    quoted = (
        json.dumps(pattern, ensure_ascii=False) if is_double else "'{}'".format(pattern.replace("'", "''"))
    )
    text = f"---\nconditions:\n  - field: command\n    pattern: {quoted}{comment}\n---\nsaid"
    assert load["rule_engine"]["parse"](text)[1:] == ([{"field": "command", "pattern": pattern}], "said")


def test_a_search_that_ignores_signals_is_cut_off(send, write):
    root = write({".claude/hookify.slow.local.md": "---\npattern: \\s*1\n---\n"})
    assert "cut off" in send("rule_engine.py", root, tool_name="Bash", tool_input={"command": " " * 10**6})


WORKFLOW = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("rule", "path", "risky", "harmless"),
    [
        ("eval", "a.py", "x = eval(text)", "model.eval(); ast.literal_eval(text)"),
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


@pytest.mark.parametrize(("script", "suite"), [("bash_guard.py", "guard"), ("rule_engine.py", "rules")])
def test_a_python_whose_private_scanner_differs_changes_no_outcome(
    hookproof, repository, write, script, suite
):
    source = (repository / "reference" / script).read_text()
    assert "_json.make_scanner" in source
    hook = write({script: source.replace("_json.make_scanner", "_json.no_such_scanner")}) / script
    chosen = {"guard": "guard/live", "rules": "rules/"}[suite]
    assert hookproof("conform", hook, "--suite", suite, "-k", chosen, "--mode", "normal").returncode == 0
