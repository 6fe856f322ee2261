"""`hookproof add` and `hookproof remove`."""

import json
import os
import resource
import shlex
import subprocess
import sys

import pytest

SETTINGS, LOCAL, SCRIPT = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks/bash_guard.py",
)
THEIRS = {
    "model": "café",
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./theirs.sh"}]}]},
    "permissions": {"allow": ["Bash(ls)"]},
}


def tree(root):
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def commands(file, event):
    groups = json.loads(file.read_bytes())["hooks"][event]
    return [handler["command"] for group in groups for handler in group["hooks"]]


def test_add_twice_then_remove(hookproof, write, repository):
    root = write({"README": ""}, "my app")
    before = tree(root)
    added = hookproof("add", "guard", cwd=root)
    assert (added.returncode, added.stdout.splitlines()[-1][:6]) == (0, "Alive:")
    assert (root / SCRIPT).read_bytes() == (repository / "reference/bash_guard.py").read_bytes()

    inodes = [(root / name).stat().st_ino for name in (SETTINGS, SCRIPT)]
    assert "Nothing to change" in hookproof("add", "guard", root).stdout
    assert inodes == [(root / name).stat().st_ino for name in (SETTINGS, SCRIPT)]

    assert hookproof("remove", "guard", root).returncode == 0
    assert tree(root) == before


@pytest.mark.parametrize(
    "save",
    [
        lambda value: json.dumps(value, indent=4, ensure_ascii=False) + "\n",
        lambda value: "\ufeff" + json.dumps(value, indent="\t").replace("\n", "\r\n"),
    ],
    ids=["four-spaces", "windows-tabs"],
)
def test_the_file_keeps_its_layout_and_mode(hookproof, write, save):
    root = write({SETTINGS: save(THEIRS)})
    (root / SETTINGS).chmod(0o600)
    assert hookproof("add", "guard", root).returncode == 0
    merged = json.loads((root / SETTINGS).read_bytes())
    assert (root / SETTINGS).read_bytes() == save(merged).encode()
    assert merged["hooks"]["PreToolUse"].pop()["matcher"] == "Bash"
    assert json.dumps(merged) == json.dumps(THEIRS)
    hookproof("remove", "guard", root)
    assert (root / SETTINGS).read_bytes() == save(THEIRS).encode()
    assert (root / SETTINGS).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": 1,\n}', "trailing commas"),
        ("[]", "expected an object"),
        ('// mine\n{"a": 1}', "settings.json:1: not valid JSON"),
        ('{"a": NaN}', "NaN"),
        ("[" * 200_000, "nested too deeply"),
        ('{"hooks": []}', "JSON object"),
        ('{"hooks": {"PreToolUse": {}}}', "hooks.PreToolUse"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
    ids=["comma", "list", "comment", "nan", "deep", "hooks", "event", "utf-16"],
)
def test_settings_that_cannot_be_read_are_refused(hookproof, write, content, cause):
    root = write({SETTINGS: content})
    before = tree(root)
    refused = hookproof("add", "guard", root)
    assert (refused.returncode, tree(root)) == (2, before)
    assert cause in refused.stderr


def test_an_edited_script_is_never_lost(hookproof, write):
    root = write({SETTINGS: "{}"})
    hookproof("add", "guard", root)
    write({SCRIPT: "# mine"})
    assert hookproof("add", "guard", root).returncode == 2
    assert "it has been edited" in hookproof("remove", "guard", root).stdout
    assert ((root / SCRIPT).read_text(), (root / SETTINGS).read_text()) == ("# mine", "{}")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_copy_from_an_earlier_release_is_replaced_or_deleted(hookproof, write, repository, line_end):
    script = ".claude/hooks/spec_gate.py"
    released = (repository / "conformance/tests/stored/1/spec_gate.py.txt").read_bytes()
    root = write({script: released.replace(b"\n", line_end)})
    assert hookproof("add", "gate", root).returncode == 0
    assert (root / script).read_bytes() == (repository / "reference/spec_gate.py").read_bytes()
    write({script: released.replace(b"\n", line_end)})
    hookproof("remove", "gate", root)
    assert tree(root) == {}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["no-such-runner", "test"], "`no-such-runner` is not on the PATH"),
        (["CI=1", "no-such-runner"], "`no-such-runner` is not on the PATH"),
        (["set -e; ls&&CI=1 no-such-runner | cat"], "`no-such-runner` is not on the PATH"),
        (["./gone.sh --all"], "`./gone.sh` does not exist"),
        (["./not executable"], "`./not executable` is not executable"),
        (["check"], "`check` is not on the PATH"),
        (["./check && ./built-by-check"], None),
        ([". .venv/bin/activate && no-such-runner"], None),
        (["no-such-runner || ./check"], None),
    ],
)
def test_a_command_that_cannot_start_is_not_called_alive(hookproof, write, words, cause):
    root = write({"check": "#!/bin/sh\n", "not executable": ""})
    added = hookproof("add", "stop-gate", root, "--", *words)
    assert (added.returncode, "Alive" in added.stdout) == ((1, False) if cause else (0, True))
    assert (cause or "") in added.stdout


def test_whole_commands_are_a_choice_that_a_later_add_keeps(hookproof, write):
    root = write({"README": ""})
    for flags, arguments in (
        ([], []),
        (["--whole-commands"], ["--whole-commands"]),
        ([], ["--whole-commands"]),
    ):
        assert hookproof("add", "audit", root, *flags).returncode == 0
        for event in ("PostToolUse", "PostToolUseFailure"):
            assert [shlex.split(command)[3:] for command in commands(root / SETTINGS, event)] == [arguments]


def test_dry_run_shows_the_diff_and_changes_nothing(hookproof, write):
    root = write({SETTINGS: json.dumps(THEIRS, indent=2)})
    for verb, sign in (("add", "+"), ("remove", "-")):
        before = tree(root)
        shown = hookproof(verb, "guard", root, "--dry-run").stdout.splitlines()
        assert tree(root) == before
        assert any(line.startswith(sign) and '"command": "python3 -IS' in line for line in shown)
        hookproof(verb, "guard", root)


def test_the_script_stays_while_another_layer_needs_it(hookproof, write):
    root = write({"README": ""})
    hookproof("add", "guard", root, "--local")
    assert (root / LOCAL).exists()
    assert not (root / SETTINGS).exists()
    hookproof("add", "guard", root)
    assert (
        f"{LOCAL} still names it\nTo take it out there too, run this again with --local"
        in hookproof("remove", "guard", root).stdout
    )
    assert (root / SCRIPT).exists()
    hookproof("remove", "guard", root, "--local")
    assert not (root / ".claude").exists()


def test_a_handler_of_the_users_own_is_neither_doubled_nor_removed(hookproof, write):
    own = {"type": "command", "command": "python3", "args": ["${CLAUDE_PROJECT_DIR}/" + SCRIPT]}
    settings = json.dumps({"hooks": {"PreToolUse": [{"hooks": [own]}]}})
    root = write({SETTINGS: settings})
    assert "Kept your own handler" in hookproof("add", "guard", root).stdout
    hookproof("remove", "guard", root)
    assert (root / SETTINGS).read_text() == settings
    assert (root / SCRIPT).exists()


def test_remove_takes_only_its_handler_from_a_shared_group(hookproof, write):
    root = write({SETTINGS: json.dumps(THEIRS)})
    hookproof("add", "guard", root)
    settings = json.loads((root / SETTINGS).read_text())
    theirs, ours = settings["hooks"]["PreToolUse"]
    settings["hooks"]["PreToolUse"] = [{**theirs, "hooks": ours["hooks"] + theirs["hooks"]}]
    write({SETTINGS: json.dumps(settings)})
    hookproof("remove", "guard", root)
    assert (root / SETTINGS).read_text() == json.dumps(THEIRS)


def test_the_command_works_after_a_cd_beside_a_json_py(hookproof, write):
    root = write(
        dict.fromkeys(("json.py", "sub/json.py", ".claude/hooks/json.py"), "raise SystemExit(7)"),
        "a $b'c",
    )
    write({"data/a.json": "[1]"}, root.name)
    assert hookproof("add", "formatter", root).returncode == 0
    event = {
        "hook_event_name": "PostToolUse",
        "tool_name": "Write",
        "tool_input": {"file_path": f"{root}/data/a.json"},
    }
    subprocess.run(
        ["/bin/sh", "-c", commands(root / SETTINGS, "PostToolUse")[0]],
        input=json.dumps(event).encode(),
        cwd=root / "sub",
        env={**os.environ, "CLAUDE_PROJECT_DIR": str(root), "PYTHONPATH": str(root)},
        check=True,
    )
    assert (root / "data/a.json").read_text() == "[\n  1\n]\n"


def test_add_runs_nothing_of_the_users(hookproof, write, tmp_path):
    touch = ["touch", str(tmp_path / "it ran")]
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": shlex.join(touch)}]}]}}
    root = write({SETTINGS: json.dumps(theirs)})
    assert hookproof("add", "stop-gate", "--", *touch, cwd=root).returncode == 0
    assert shlex.split(commands(root / SETTINGS, "Stop")[1])[3:] == touch
    assert not (tmp_path / "it ran").exists()


def test_a_new_command_replaces_the_old_one(hookproof, write):
    root = write({"README": ""})
    for given, written in (
        (["ls a && ls b"], ["ls a && ls b"]),
        (["CI=1", "ls", "--", "--local"], ["env", "CI=1", "ls", "--", "--local"]),
    ):
        assert hookproof("add", "stop-gate", root, "--", *given).returncode == 0
        assert [shlex.split(command)[3:] for command in commands(root / SETTINGS, "Stop")] == [written]


@pytest.mark.parametrize(
    "arguments", [["stop-gate"], ["guard", "--", "true"], ["protocol"], ["guard", "missing"]]
)
def test_bad_usage(hookproof, tmp_path, arguments):
    assert hookproof("add", *arguments, cwd=tmp_path).returncode == 2
    assert tree(tmp_path) == {}


def test_the_settings_for_every_project_are_refused(hookproof, tmp_path):
    refused = hookproof("add", "guard", tmp_path, env={"HOME": str(tmp_path), "CLAUDE_CONFIG_DIR": ""})
    assert (refused.returncode, tree(tmp_path)) == (2, {})


def test_a_failed_write_leaves_nothing_behind(hookproof, write):
    root = write({SETTINGS: json.dumps({"model": "x" * 200_000})})
    before = tree(root)
    failed = hookproof(
        "add", "guard", root, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    )
    assert (failed.returncode, tree(root)) == (2, before)


@pytest.mark.parametrize("settings", ['{"disableAllHooks": true}', '{"permissions": 3}'])
def test_a_hook_that_claude_code_would_not_run_is_not_called_alive(hookproof, write, settings):
    added = hookproof("add", "guard", write({SETTINGS: settings}))
    assert added.returncode == 1
    assert "switched off" in added.stdout


def test_a_hook_that_does_not_start_is_not_called_alive(hookproof, write):
    broken = write({"python3": f'#!/bin/sh\n[ "$2" = -c ] || exit 2\nexec {sys.executable} "$@"\n'}, "bin")
    added = hookproof("add", "guard", write({"README": ""}), env={"PATH": f"{broken}:{os.environ['PATH']}"})
    assert added.returncode == 1
    assert "does not work here" in added.stdout
