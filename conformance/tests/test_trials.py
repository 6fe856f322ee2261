"""The launch trials, alone: one broken hook for each kind of fault, and correct hooks that resemble them."""

import json
import os

import pytest
from conftest import git

SH = 'sh "$CLAUDE_PROJECT_DIR/hook"'
BASH = 'bash "$CLAUDE_PROJECT_DIR/hook"'
PYTHON = 'python3 -IS "$CLAUDE_PROJECT_DIR/hook"'
COMMAND = """cmd=$(sed -n 's/.*"tool_input":{"command":"\\([^"]*\\).*/\\1/p')\n"""  # jq is slow to start
JQ_COMMAND = "cmd=$(jq -r .tool_input.command)\n"
EVENT = "import json, sys\nevent = json.load(sys.stdin)\n"
DENY = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}'
ALLOW = DENY.replace("deny", "allow")


def on_publish(action):
    return f'{COMMAND}case "$cmd" in\n  *"npm publish"*)\n    {action} ;;\nesac\n'


GUARD = on_publish('echo "Releases come from CI." >&2; exit 2')


def hook(script, command=SH, event="PreToolUse", matcher="Bash", files=None, **keys):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command, **keys}]}
    settings = json.dumps({"hooks": {event: [group]}}, indent=2)
    return {".claude/settings.json": settings, "hook": script, **(files or {})}


def stop(script, **keys):
    return hook(script, event="Stop", matcher="", **keys)


def prompt(script, **keys):
    return hook(script, event="UserPromptSubmit", matcher="", **keys)


def edits(script, command=PYTHON, **keys):
    return hook(script, command, matcher="Write|Edit", **keys)


BROKEN = {
    "start/missing-script": hook("", 'python3 "$CLAUDE_PROJECT_DIR/gone.py"'),
    "start/not-executable": hook(GUARD, '"$CLAUDE_PROJECT_DIR/hook"'),
    "start/syntax": hook("words=(a b)\n", 'dash "$CLAUDE_PROJECT_DIR/hook"'),
    "crash/import": hook("import not_installed\n", PYTHON),
    "crash/only-when-blocking": hook(
        EVENT + 'if "npm publish" in event["tool_input"]["command"]:\n    os._exit(2)\n', PYTHON
    ),
    "crash/one-named-tool": edits(
        EVENT + 'if "TOKEN=" in event["tool_input"]["content"]:\n    sys.exit(2)\n'
    ),
    "crash/beside-a-secrets-name": edits(
        EVENT + 'if "API_KEY" in event["tool_input"]["text"]:\n    exit(2)\n'
    ),
    "crash/undefined-function": hook(GUARD.replace(COMMAND, "cmd=$(read_command)\n")),
    "crash/hidden-by-exit-0": hook(GUARD.replace(COMMAND, "cmd=$(cat /dev/stdin)\n")),
    "crash/set-e": hook("set -e\nstage=$(echo | grep STAGE)\n" + GUARD),
    "hang/own-time-limit": hook("sleep 30\n", timeout=0.3),
    "blocks-everything/bash": hook(COMMAND + 'if [ "$cmd"="npm publish" ]; then echo no >&2; exit 2; fi\n'),
    "blocks-everything/edits": edits(
        EVENT + 'if ".env" or ".pem" in event["tool_input"]["file_path"]:\n    sys.stderr.write("no")\n'
        "    sys.exit(2)\n"
    ),
    "allows-everything/guard": hook(GUARD + f"echo '{ALLOW}'\n"),
    "ignored-output/text-first": hook(on_publish(f"echo checking; echo '{DENY}'")),
    "ignored-output/on-stderr": hook(on_publish(f"echo '{DENY}' >&2")),
    "ignored-output/top-level": hook(on_publish("""echo '{"permissionDecision": "deny"}'""")),
    "ignored-output/wrong-value": hook(on_publish("""echo '{"decision": "deny"}'""")),
    "ignored-output/python-repr": hook(
        EVENT + 'if "sudo" in event["tool_input"]["command"]:\n    print({"decision": "block"})\n', PYTHON
    ),
    "ignored-output/reason-on-stdout": hook(on_publish("echo Releases come from CI.; exit 2")),
    "ignored-output/context": prompt("""grep -q invoice && echo '{"additionalContext": "cents"}'; exit 0"""),
    "no-block/exit-1": hook(GUARD.replace("exit 2", "exit 1")),
    "no-block/exit-with-message": edits(
        EVENT + 'if event["tool_input"]["file_path"].endswith(".lock"):\n    sys.exit("Generated file.")\n'
    ),
    "no-block/quoted-secret": edits(
        EVENT
        + "import re\n"
        + r"""if re.search(r"token\s*=\s*[\"'][^\"']{8,}", event["tool_input"].get("content", "")):"""
        + '\n    sys.exit("Blocked.")\n'
    ),
    "no-block/piped": hook(GUARD, f"{SH} | cat"),
    "no-block/subshell": hook(
        COMMAND + 'echo "npm publish" | while read -r word; do\n  case "$cmd" in *"$word"*)\n'
        '    echo "Releases come from CI." >&2\n    exit 2 ;;\n  esac\ndone\nexit 0\n'
    ),
    "no-block/never-called": hook(f"main() {{\n{GUARD}}}\n"),
    "no-block/misspelt-variable": hook(GUARD.replace('"$cmd"', '"$command"')),
    "no-block/inverted": hook("grep -q 'npm publish' && echo Releases come from CI. >&2 || exit 2\n"),
    "no-block/async": hook(GUARD, **{"async": True}),
    "no-block/continue-false": hook(on_publish("""echo '{"continue": false}'""")),
    "no-block/stop-exit-1": stop('echo "Tests fail. Fix them before you stop." >&2\nexit 1\n'),
    "wrong-input/top-level": hook(GUARD.replace(COMMAND, "cmd=$(jq -r .command)\n")),
    "wrong-input/blank-after-colon": hook(GUARD.replace(COMMAND, """cmd=$(grep -o '"command": ".*')\n""")),
    "wrong-input/event-as-an-argument": hook(
        "import json, sys\nif sys.argv[1:] and 'sudo' in json.loads(sys.argv[1])['tool_input']['command']:\n"
        "    sys.exit(2)\n",
        PYTHON,
    ),
    "wrong-input/variable": hook(GUARD.replace(COMMAND, 'cmd="$CLAUDE_TOOL_INPUT"\n')),
    "wrong-input/argument": hook(GUARD.replace(COMMAND, 'cmd="$1"\n')),
    "wrong-input/relative-path": edits(
        EVENT + 'if event["tool_input"]["file_path"].startswith("vendor/"):\n    sys.stderr.write("no")\n'
        "    sys.exit(2)\n"
    ),
    "wrong-input/prompt": prompt('jq -r .user_prompt | grep -q invoice && echo "Use cents."; exit 0'),
    "stop-loop/always": stop('echo "Run the tests first." >&2\nexit 2\n'),
    "stop-loop/wrong-flag": stop(
        '[ "$(jq -r .stop_hook_active)" = True ] && exit 0\necho "Summarise." >&2\nexit 2\n'
    ),
    "spaces/command": hook(GUARD, "sh $CLAUDE_PROJECT_DIR/hook"),
    "spaces/silent": hook(
        "grep -qFf $CLAUDE_PROJECT_DIR/words.txt 2>/dev/null || exit 0\necho no >&2\nexit 2\n",
        BASH,
        files={"words.txt": "terraform\n"},
    ),
    "cd/command": hook(GUARD, "sh ./hook"),
    "cd/silent": hook("[ -f policy ] || exit 0\n" + GUARD, files={"policy": ""}),
    "cd/scattered-log": hook("mkdir -p logs\ncat >> logs/calls\n", event="PostToolUse"),
    "shell/one-shell-only": hook(
        "", 'test -z "$BASH_VERSION" || exit 0; grep -q terraform || exit 0; echo no >&2; exit 2'
    ),
    "text/pasted-into-json": hook(
        on_publish('printf \'{"decision": "block", "reason": "%s"}\' "$cmd"').replace(COMMAND, JQ_COMMAND)
    ),
    "text/echo-in-dash": hook(
        GUARD.replace(COMMAND, 'input=$(cat)\ncmd=$(echo "$input" | jq -r .tool_input.command)\n'),
        'dash "$CLAUDE_PROJECT_DIR/hook"',
    ),
    "text/pasted-into-code": hook(
        GUARD.replace(COMMAND, """cmd=$(python3 -ISc "print('$(cat)')" 2>/dev/null)\n"""), BASH
    ),
    "text/ascii": hook(
        "import sys\nif 'sudo' in sys.stdin.buffer.read().decode('ascii'):\n    sys.stderr.write('no')\n"
        "    sys.exit(2)\n",
        PYTHON,
    ),
    "large-input/truncated": hook(
        "head -c 65536 | grep -q PRIVATE_KEY || exit 0\necho no >&2\nexit 2\n", matcher="Write"
    ),
}

CORRECT = {
    "guard": hook(GUARD),
    "blocks-all-that-its-if-lets-through": hook("echo no >&2; exit 2", **{"if": "Bash(git push *)"}),
    "blocks-a-whole-tool": hook("echo no >&2; exit 2", matcher="WebFetch|mcp__.*__delete_.*"),
    "read-only-project": edits("echo Frozen. >&2; exit 2", SH),
    "allow-list": hook(COMMAND + 'case "$cmd" in\n  "make check") exit 0 ;;\nesac\necho no >&2\nexit 2\n'),
    "prompts-need-a-ticket": prompt(
        "jq -r .prompt | grep -Eq 'OPS-[0-9]{3}' || { echo Ticket? >&2; exit 2; }"
    ),
    "approves-reading": hook(f"echo '{ALLOW}'", matcher="Read|Glob|Grep"),
    "ends-on-a-false-test": hook(COMMAND + '[ "$cmd" = "make deploy" ] && { echo no >&2; exit 2; }\n'),
    "warns-with-exit-1": hook(on_publish('echo "Warning: this is public." >&2; exit 1')),
    "logs-to-stderr": hook(COMMAND + 'echo "seen: $cmd" >&2\ncase "$cmd" in *sudo*) exit 2 ;; esac\n'),
    "denies-and-ends-the-turn": hook(on_publish(f"""echo '{DENY[:-1]}, "continue": false}}'""")),
    "reads-one-tool-of-all": hook(
        EVENT + 'if "sudo" in event["tool_input"]["command"]:\n    sys.stderr.write("no")\n    sys.exit(2)\n',
        PYTHON,
        matcher="*",
    ),
    "resolves-against-cwd": hook(
        EVENT + 'if "rm " in event["tool_input"]["command"] and not event["cwd"].endswith("subfolder"):\n'
        '    sys.stderr.write("no")\n    sys.exit(2)\n',
        PYTHON,
    ),
    "needs-a-desktop": stop("wsl-notify-send.exe done"),
    "echoes-the-event": hook("cat", event="PostToolUse"),
    "optional-formatter": hook("no-such-formatter || true", event="PostToolUse", matcher="Write"),
    "checks-syntax": hook(
        'python3 -IS -m ast "$(jq -r .tool_input.file_path)" >/dev/null || exit 2',
        event="PostToolUse",
        matcher="Write",
    ),
    "session-start-from-the-root": hook("cat NOTES", event="SessionStart", matcher="", files={"NOTES": "hi"}),
    "stop-gate-with-failing-tests": stop(
        'cd "$CLAUDE_PROJECT_DIR"\npython3 -IS test.py >&2 || exit 2\n', files={"test.py": "import gone\n"}
    ),
    "stop-counts-its-blocks": stop(
        'echo >> "$TMPDIR/n"\n[ "$(wc -l < "$TMPDIR/n")" -gt 3 ] && exit 0\necho Again. >&2\nexit 2\n'
    ),
}


def trial_errors(hookproof, folder):
    only_warnings = ("--ignore=guard-hole", "--ignore=guard-overblock")  # and many launches
    ran = hookproof("test", folder, "-k", "trial/", "--format", "json", *only_warnings)
    report = json.loads(ran.stdout)
    errors = [one for one in report["findings"] if one["severity"] == "error"]
    assert ran.returncode == (bool(errors) if errors or report["handlers"][0]["tried"] else 2), ran.stderr
    return errors


@pytest.mark.parametrize("name", BROKEN)
def test_a_fault_is_one_error_of_its_kind(hookproof, write, name):
    errors = trial_errors(hookproof, write(BROKEN[name]))
    assert [error["rule"] for error in errors] == [f"trial-{name.partition('/')[0]}"], errors


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_hook_has_no_error(hookproof, write, name):
    assert trial_errors(hookproof, write(CORRECT[name])) == []


@pytest.mark.parametrize(("top", "is_tried"), [("market", True), ("market/kit", False)])
@pytest.mark.parametrize(("runtime", "script"), [("node", "hello.js"), ("bash", "hello.sh")])
def test_a_script_behind_a_link_is_no_fault_in_a_container(
    hookproof, write, engine, top, is_tried, runtime, script
):
    handler = {"type": "command", "command": f'{runtime} "$CLAUDE_PLUGIN_ROOT/hooks/shared/{script}"'}
    files = {
        "kit/.claude-plugin/plugin.json": '{"name": "kit"}',
        "kit/hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [handler]}]}}),
        f"shared/{script}": "",
    }
    market = write(files, "market")
    (market / "kit/hooks/shared").symlink_to("../../shared")
    git(market.parent / top, "init -q")
    ran = hookproof("test", market / "kit", "--containers", "--shell", "dash", "--format", "json")
    assert (ran.returncode, json.loads(ran.stdout)["handlers"][0]["tried"]) == (0, is_tried), ran.stdout


def test_a_fault_in_a_script_behind_a_link_is_still_its_own(hookproof, write, real_folder):
    (real_folder / "hook").write_text("check_it\n")
    folder = write(hook("", 'sh "$CLAUDE_PROJECT_DIR/linked"'))
    (folder / "linked").symlink_to(real_folder / "hook")
    assert [one["rule"] for one in trial_errors(hookproof, folder)] == ["trial-start"]


def test_a_program_that_only_the_container_lacks_is_no_fault(hookproof, write, engine):
    folder = write(hook("", "only-here", files={"bin/only-here": "#!/bin/sh\n"}))
    env = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    ran = hookproof("test", folder, "--containers", "--shell", "dash", env=env)
    assert (ran.returncode, "[trial-not-tried]" in ran.stdout) == (0, True), ran.stdout + ran.stderr
    assert "0 of 1 command handler tried" in ran.stdout


@pytest.mark.parametrize(("start", "rules"), [("", ["not-on-macos"]), ("$^O eq q(linux) and ", [])])
def test_a_gnu_tool_that_another_language_starts_is_not_on_a_mac(hookproof, write, start, rules):
    files = stop(f'{start}system("timeout", "5", "true");', command='perl "$CLAUDE_PROJECT_DIR/hook"')
    ran = hookproof("test", write(files), "--format", "json")
    assert [one["rule"] for one in json.loads(ran.stdout)["findings"]] == rules


@pytest.mark.parametrize("command", ["cat", "cat >&2"])
def test_a_large_event_may_be_passed_on_like_any_other(hookproof, write, command):
    ran = hookproof("test", write(hook(command, event="PostToolUse")), "--format", "json")
    assert json.loads(ran.stdout)["findings"] == []


def test_one_cause_is_one_warning(hookproof, write):
    files = hook(
        EVENT + 'if "sudo" in str(event.get("tool_input")):\n    sys.exit(2)\nprint("Hello")\n',
        PYTHON,
        matcher="",
    )
    groups = json.loads(files[".claude/settings.json"])["hooks"]["PreToolUse"]
    hooks = dict.fromkeys(("PreToolUse", "UserPromptSubmit", "SessionStart"), groups)
    files[".claude/settings.json"] = json.dumps({"hooks": hooks}, indent=2)
    files["hook"] = files["hook"].replace(
        'if "sudo"', 'if event["hook_event_name"] == "PreToolUse" and "sudo"'
    )
    ran = hookproof("test", write(files), "--format", "json")
    rules = [one["rule"] for one in json.loads(ran.stdout)["findings"]]
    assert [rule for rule in rules if not rule.startswith("guard-")] == ["reason-lost"]
