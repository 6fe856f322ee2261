"""hookproof fire, list, and the cases that `test` runs."""

import json
import zipfile
from xml.etree import ElementTree

import pytest
from conftest import run_pytest

GUARD = 'if grep -q "npm publish"; then echo "Releases come from CI." >&2; exit 2; fi'
PUBLISH = ("--tool", "Bash", "--input", '{"command": "npm publish"}')
CASES = """
[[case]]
id = "publish"
tool = "Bash"
input.command = "npm publish"
expect = "block"
"""


def group(command, matcher=None, **keys):
    return {"matcher": matcher or "", "hooks": [{"type": "command", "command": command, **keys}]}


def settings(name=".claude/settings.json", **events):
    return {name: json.dumps({"hooks": events}, indent=1)}


GUARDED = settings(PreToolUse=[group(GUARD, "Bash")])


@pytest.fixture
def fire(hookproof):
    def run(folder, *flags, **options):
        ran = hookproof("fire", folder, *flags, "--format", "json", **options)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    return run


def test_fire_explains_who_ran_and_who_did_not(fire, hookproof, write):
    asks_a_model = {"hooks": [{"type": "prompt", "prompt": "Is it safe?"}]}
    others = [group("true", "Edit"), group("echo x > log", **{"if": "Bash(npm *)"}), asks_a_model]
    folder = write(GUARDED | settings(".claude/settings.local.json", PreToolUse=others))
    report = fire(folder, *PUBLISH)
    assert (report["decision"], report["model_sees"].strip()) == ("block", "Releases come from CI.")
    assert [(one["layer"], one["exit_code"], one["state"]) for one in report["handlers"]] == [
        ("project", 2, "block"),
        ("local", 0, "none"),
        ("local", None, "not-run"),
    ]
    assert [one["why"] for one in report["missed"]] == ["its matcher `Edit` does not match `Bash`"]
    assert report["changes"] == {"log": "created"}
    text = hookproof("fire", folder, *PUBLISH).stdout
    assert all(part in text for part in ("/bin/sh -c", "does not match", "refuses the call", "log (created)"))


def test_fire_says_why_a_broken_file_has_no_hooks(fire, write):
    folder = write({".claude/settings.json": GUARDED[".claude/settings.json"][:-1] + ",}"})
    report = fire(folder, *PUBLISH)
    assert (report["decision"], report["handlers"]) == ("none", [])
    assert report["problems"][0]["file"] == ".claude/settings.json"


@pytest.mark.parametrize("path", ["a.txt", "{folder}/new/place/a.txt"])
def test_the_written_file_is_in_the_copy_after_a_cd(fire, write, path):
    folder = write(settings(PostToolUse=[group("pwd >&2; cat a.txt >&2; exit 2")]))
    given = json.dumps({"file_path": path.format(folder=folder), "content": "written"})
    report = fire(folder, "--event", "PostToolUse", "--tool", "Write", "--input", given, "--cwd", "new/place")
    assert report["model_sees"] == "<root>/new/place\nwritten"
    assert not (folder / "new").exists()


def test_a_plugin_is_fired_under_its_name_and_tested_as_installed(fire, hookproof, write):
    where = group('basename "$CLAUDE_PLUGIN_ROOT"; ls -A')
    cases = '[[case]]\nid = "a"\nevent = "SessionStart"\nexpect.stdout = "2.1.0\\n"'
    files = {
        ".claude-plugin/plugin.json": '{"name": "kit", "version": "2.1.0"}',
        "hook-tests/own.toml": cases,
    }
    folder = write(files | settings("hooks/hooks.json", SessionStart=[where]), "kit")
    assert fire(folder, "--event", "SessionStart")["model_sees"] == "kit"
    assert hookproof("test", folder).returncode == 0


def test_the_real_host_reaches_the_same_decision(fire, write, claude):
    report = fire(write(GUARDED), *PUBLISH, "--claude", claude)
    assert (report["decision"], [one["exit_code"] for one in report["handlers"]]) == ("block", [2])
    assert "Releases come from CI." in report["model_sees"]


def test_a_captured_event_is_moved_into_the_copy_and_saved(fire, hookproof, write):
    folder = write(settings(PreToolUse=[group("grep -q '\"plan\"' && echo Planning. >&2 && exit 2; true")]))
    event = {
        "hook_event_name": "PreToolUse",
        "cwd": "/elsewhere",
        "permission_mode": "plan",
        "tool_name": "Write",
        "tool_input": {"file_path": "/elsewhere/é.txt", "content": 'a"\\\n\x7f🙂'},
    }
    for _ in range(2):
        report = fire(folder, "--from", "-", "--save", input="\ufeff" + json.dumps(event))
    assert report["payload"]["tool_input"] == {**event["tool_input"], "file_path": "<root>/é.txt"}
    ran = hookproof("test", folder, "-k", "saved/")
    assert (report["decision"], ran.returncode, "2 passed" in ran.stdout) == ("block", 0, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "needs --tool"),
        (("--event", "PreToolCall"), "no event"),
        (("--tool", "Bash", "--input", "{"), "--input: not valid JSON"),
        (("--tool", "Bash", "--input", "[]"), "expected a JSON object"),
        (("--tool", "Bash", "--cwd", "../other"), "inside"),
        (("--from", "missing.json"), "missing.json"),
    ],
)
def test_fire_refuses_bad_usage(hookproof, write, flags, cause):
    ran = hookproof("fire", write(GUARDED), *flags)
    assert (ran.returncode, cause in ran.stderr) == (2, True), ran.stderr


def test_list_shows_layers_and_the_dead_and_runs_nothing(hookproof, write, tmp_path):
    local = settings(
        ".claude/settings.local.json",
        PreToolUse=[group(GUARD, "Bash"), group("true", "(")],
        PreToolCall=[group("true")],
        SessionStart=[group(f"touch {tmp_path}/ran")],
    )
    folder = write(GUARDED | local)
    handlers = json.loads(hookproof("list", folder, "--format", "json").stdout)["handlers"]
    assert [(one["event"], one["layer"], one["state"]) for one in handlers] == [
        ("SessionStart", "local", "live"),
        ("PreToolUse", "project", "dead"),
        ("PreToolUse", "local", "live"),
        ("PreToolUse", "local", "dead"),
        ("PreToolCall", "local", "dead"),
    ]
    assert "runs in its place" in hookproof("list", folder).stdout
    assert not (tmp_path / "ran").exists()


def test_a_folder_without_hooks_says_where_we_looked(hookproof, write):
    folder = write({"README": ""})
    listed, tested = hookproof("list", folder), hookproof("test", folder)
    assert (listed.returncode, tested.returncode) == (0, 2)
    assert ".claude/settings.json" in listed.stdout
    assert ".claude/settings.json" in tested.stderr


def test_starter_cases_pass_and_then_catch_a_change(hookproof, write):
    folder = write(GUARDED)
    assert hookproof("test", folder, "--init").returncode == 0
    assert 'input.command = "npm publish"\nexpect = "block"' in (folder / "hook-tests/hooks.toml").read_text()
    assert hookproof("test", folder, "--init").returncode == 2
    assert hookproof("test", folder).returncode == 0
    write(settings(PreToolUse=[group(GUARD.replace("npm", "yarn"), "Bash")]))
    ran = hookproof("test", folder, "--format", "json")
    (error,) = [one for one in json.loads(ran.stdout)["findings"] if one["severity"] == "error"]
    assert (ran.returncode, error["rule"], error["file"]) == (1, "case-failed", "hook-tests/hooks.toml")


def test_handlers_that_no_case_reached_are_named(hookproof, write):
    both = settings(PreToolUse=[group(GUARD, "Bash")], SessionStart=[group("echo welcome")])
    ran = hookproof("test", write(both | {"hook-tests/own.toml": CASES}))
    assert (ran.returncode, ran.stdout.count("none of the cases")) == (0, 1)
    assert "`echo welcome` is reached by none" in ran.stdout


def test_a_broken_case_file_gets_file_line_and_cause(hookproof, write):
    ran = hookproof("test", write(GUARDED | {"hook-tests/own.toml": CASES.replace("tool =", "tol =")}))
    assert (ran.returncode, "own.toml:4: unknown key `tol`" in ran.stderr) == (2, True)


def test_a_fault_that_the_check_finds_is_reported_once(hookproof, write):
    folder = write(settings(PreToolUse=[group('"$CLAUDE_PROJECT_DIR"/gone.sh')]))
    ran = hookproof("test", folder, "--format", "json", "--shell", "dash,bash")
    assert (ran.returncode, len(json.loads(ran.stdout)["findings"])) == (1, 1)


def test_a_failed_trial_fails_junit_and_the_evidence_which_holds_no_settings(hookproof, write, tmp_path):
    hangs = group("sleep 9; echo s3cret", timeout=0.1)
    folder = write(settings(PreToolUse=[group(GUARD, "Bash")], Stop=[hangs]) | {"hook-tests/own.toml": CASES})
    ran = hookproof("test", folder, "--format", "junit", "--evidence", tmp_path / "e.zip")
    cases = ElementTree.fromstring(ran.stdout).iter("testcase")
    assert "trial/Stop/1" in [case.get("name") for case in cases if case.find("failure") is not None]
    assert (ran.returncode, hookproof("verify", tmp_path / "e.zip").returncode) == (1, 1)
    with zipfile.ZipFile(tmp_path / "e.zip") as bundle:
        kept = {name.partition("data/project/")[2] for name in bundle.namelist()}
        assert kept == {"", "cases/own.toml", "sha256sums.txt", "terms.json"}
        assert not any(b"s3cret" in bundle.read(name) for name in bundle.namelist())


def test_the_plugins_of_a_marketplace_and_the_hooks_of_a_skill_are_tried(hookproof, write):
    hangs = group("sleep 9", timeout=0.1)
    listing = {"name": "shop", "owner": {"name": "me"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    files = {
        ".claude-plugin/marketplace.json": json.dumps(listing),
        ".claude/skills/ship/SKILL.md": f"---\nhooks: {json.dumps({'Stop': [hangs]})}\n---\n",
        **settings(
            "kit/hooks/hooks.json", Stop=[group('cat "$CLAUDE_PLUGIN_ROOT/hooks/hooks.json" >&2'), hangs]
        ),
    }
    ran = hookproof("test", write(files), "-k", "trial/", "--format", "json")
    errors = [one for one in json.loads(ran.stdout)["findings"] if one["severity"] == "error"]
    assert [(one["rule"], one["file"]) for one in errors] == [
        ("trial-hang", ".claude/skills/ship/SKILL.md"),
        ("trial-hang", "kit/hooks/hooks.json"),
    ]


def test_pytest_collects_cases_and_offers_the_fixture_in_each_cell(write):
    test = (
        "def test_guard(claude_hooks):\n"
        "    assert claude_hooks.fire('Bash', {'command': 'npm publish'}).decision == 'block'\n"
    )
    wrong = CASES.replace('"publish"', '"wrong"').replace("npm publish", "ls")
    folder = write(GUARDED | {"hook-tests/own.toml": CASES + wrong, "test_guard.py": test})
    ran = run_pytest(folder, "--hookproof-shell", "dash,bash")
    assert "2 failed, 4 passed" in ran.stdout
    assert "own/wrong[bash-normal]" in ran.stdout
    assert "expected  block" in ran.stdout


def test_pytest_runs_a_shipped_suite_on_workers_and_cleans_up(write, tmp_path, monkeypatch):
    scratch = write({"keep": ""}, "scratch")
    monkeypatch.setenv("TMPDIR", str(scratch))
    ran = run_pytest(write({"a": ""}), "--hookproof-set", "24", "--hookproof-mode", "normal", "-n2")
    assert "24 passed" in ran.stdout
    assert not list(scratch.glob("hookproof-*"))


def test_pytest_loads_none_of_the_engine_for_other_projects(write):
    test = "import sys\ndef test_it():\n    assert not {'msgspec', 'hookproof.testing'} & set(sys.modules)\n"
    assert "1 passed" in run_pytest(write({"test_it.py": test, "pyproject.toml": ""})).stdout
