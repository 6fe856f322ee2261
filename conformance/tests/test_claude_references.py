"""The reference hooks, end to end on the real CLI."""

import json

import pytest

from hookproof.claude.protocol.events import PINNED


@pytest.fixture
def installed(hookproof, write):
    """A project with these hooks added as a user adds them, and with these cases."""

    def install(names, cases):
        project = write({"src/app.py": "old\n", "mine.toml": cases}, "my project")
        for name in names:
            assert hookproof("add", name, project).returncode == 0
        return "test", project, "--cases", project / "mine.toml", "-k", "mine/"

    return install


def test_the_formatter_formats_a_real_write(hookproof, installed, claude):
    cases = r"""
        [defaults]
        event = "PostToolUse"
        tool = "Write"
        input.file_path = "data/menu.json"

        [[case]]
        id = "formatted-on-disk"
        input.content = '{"a":[1]}'
        expect.model_sees = ""
        expect.files."data/menu.json" = "{\n  \"a\": [\n    1\n  ]\n}\n"

        [[case]]
        id = "invalid-stays-and-the-model-is-told"
        input.content = '{"a":'
        expect = { exit = 2, model_sees = "NOT been rolled back", files."data/menu.json" = '{"a":' }

        [[case]]
        id = "after-an-edit"
        tool = "Edit"
        files."data/menu.json" = "[1]"
        input = { old_string = "1", new_string = "2" }
        expect.files."data/menu.json" = "[\n  2\n]\n"
    """
    ran = hookproof(*installed(["formatter"], cases), "--claude", claude)
    assert "3 passed, 0 failed" in ran.stdout, ran.stdout
    assert f"Claude Code {PINNED}" in ran.stdout


def test_the_gate_and_execute_in_a_container(hookproof, installed, claude, engine):
    cases = r"""
        [[case]]
        id = "gate"
        tool = "Edit"
        input = { file_path = "src/app.py", old_string = "old", new_string = "new" }
        [[case.step]]
        expect = { decision = "block", model_sees = "SPEC.md", files."src/app.py" = "old\n" }
        [[case.step]]
        files."SPEC.md" = "# The plan\n"
        expect = { decision = "none", tool_ran = true, files."src/app.py" = "new\n" }

        [[case]]
        id = "command-runs"
        event = "PostToolUse"
        tool = "Bash"
        input.command = "touch marker"
        session.hooks.shell.command = "echo ${BASH_VERSION:+bash}"
        expect = { stdout = "bash\n", tool_ran = true, files.marker = "" }
    """
    flags = ("--claude", claude, "--containers", "--shell", "bash", "--execute")
    ran = hookproof(*installed(["gate"], cases), *flags)
    assert "2 passed, 0 failed" in ran.stdout, ran.stdout + ran.stderr


@pytest.mark.parametrize(
    ("keys", "state", "by_default", "failing_closed"),
    [
        ({"command": "exit 0"}, "none", "none", "none"),
        ({"command": "exit 1"}, "crashed", "none", "block"),
        ({"command": "exit 2"}, "block", "block", "block"),
        ({"command": "echo no >&2; exit 2"}, "block", "block", "block"),
        ({"command": "sleep 0.3; echo no >&2; exit 2"}, "block", "block", "block"),
        ({"command": "sleep 30", "timeout": 0.2}, "timed-out", "none", "block"),
        ({"command": """echo '{"a":}'"""}, "crashed", "none", "block"),
        ({"command": "echo hello"}, "none", "none", "none"),
        ({"command": "no-such-program", "args": []}, "not-started", "none", "block"),
    ],
)
def test_on_failure_under_our_own_refusal(hookproof, write, claude, keys, state, by_default, failing_closed):
    """The protocol suite shows this with a tool that runs. It must also hold with one that does not."""
    for more, decision in (({}, by_default), ({"onFailure": "block"}, failing_closed)):
        settings = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", **keys, **more}]}]}}
        project = write({".claude/settings.json": json.dumps(settings)})
        seen, modelled = (
            json.loads(hookproof("fire", project, "--tool", "Bash", "--format=json", *host).stdout)
            for host in (["--claude", claude], [])
        )
        assert (seen["handlers"][0]["state"], seen["decision"]) == (state, decision)
        if state == "not-started":  # the CLI and Python word that differently
            assert bool(seen["model_sees"]) == (decision == "block")
        else:
            assert seen["model_sees"] == modelled["model_sees"]  # whether the hook or our refusal ends last


def conform(hookproof, claude, *arguments):
    ran = hookproof("conform", *arguments, "--mode", "normal", "--claude", claude, "--format", "jsonl")
    assert {case["cell"]["driver"] for case in ran.cases} == {"claude"}
    return ran, {case["id"]: case["reason"] for case in ran.cases if case["status"] == "skip"}


@pytest.mark.thorough
def test_the_launch_grid(hookproof, claude):
    ran, skipped = conform(hookproof, claude, "--set", "launch")
    assert (ran.returncode, len(ran.cases)) == (0, 88)
    assert list(skipped.values()) == ["the real Claude Code cannot unset or change CLAUDE_PROJECT_DIR"] * 4


@pytest.mark.thorough
def test_what_claude_code_cannot_produce_is_skipped_with_the_reason(hookproof, claude):
    ran, skipped = conform(hookproof, claude, "--set", "38")
    assert ran.returncode == 0
    assert len(ran.cases) - len(skipped) >= 20
    assert "bytes of the case's own choosing" in skipped["formatter/bad-event"]
    assert "hard links" in skipped["formatter/hard-link"]
    assert "rewrites this file_path" in skipped["formatter/relative-path"]


@pytest.mark.parametrize(
    ("suite", "keyword"),
    [
        ("gate", "notebook"),
        ("guard", "live"),
        ("audit", ""),
        ("stop-loop", "promise"),
        ("stop-gate", "child"),
        ("rules", "bare/"),
    ],
)
def test_the_other_references(hookproof, claude, suite, keyword):
    ran, skipped = conform(hookproof, claude, "--suite", suite, "-k", keyword)
    assert ran.returncode == 0
    assert len(ran.cases) - len(skipped) >= 2


def test_a_formatter_that_does_nothing_or_too_much_fails(hookproof, write, claude):
    for source in ("true", 'touch "$HOME/litter"'):
        script = write({"hook.sh": source}) / "hook.sh"
        ran, _ = conform(hookproof, claude, script, "--suite", "formatter", "-k", "formatter/write")
        faults = {mismatch["what"] for mismatch in ran.cases[0]["mismatches"]}
        assert ran.returncode == 1
        assert ("<home>/litter" in faults) == (source != "true")


def test_a_hook_that_hangs_fails_by_itself(hookproof, write, claude):
    script = write({"hook.sh": "sleep 60"}) / "hook.sh"
    ran, _ = conform(hookproof, claude, script, "--suite=formatter", "-kformatter/write", "--timeout=0.3")
    assert ran.returncode == 1
    assert "it hung" in ran.cases[0]["mismatches"][0]["observed"]


def test_evidence_is_the_same_from_run_to_run(hookproof, claude, tmp_path):
    for name in ("a.zip", "b.zip"):
        arguments = ("--set", "launch", "-k", "probe/exec-form/spaces", "--evidence", tmp_path / name)
        assert conform(hookproof, claude, *arguments)[0].returncode == 0
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
