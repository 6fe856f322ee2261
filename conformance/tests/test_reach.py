"""The first run of `test` on a project: what is tried, what is said of it, and what is left out."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tomllib
from xml.etree import ElementTree

import pytest
import yaml
from conftest import COMMAND

QUICK = ("--ignore=guard-hole", "--ignore=guard-overblock")
GUARD = '#!/bin/sh\ngrep -q "npm publish" || exit 0\necho "Releases come from CI." >&2\nexit 2\n'
EXITS_1 = GUARD.replace("exit 2", "exit 1")
PLUGIN = {".claude-plugin/plugin.json": '{"name": "kit"}'}


def hooks(*handlers, event="PreToolUse", matcher="Bash", file=".claude/settings.json"):
    entries = [one if isinstance(one, dict) else {"type": "command", "command": one} for one in handlers]
    return {file: json.dumps({"hooks": {event: [{"matcher": matcher, "hooks": entries}]}}, indent=2)}


@pytest.fixture
def report(hookproof, write):
    def run(files, *arguments):
        folder = write(files) if isinstance(files, dict) else files
        ran = hookproof("test", folder, "--format", "json", *QUICK, *arguments)
        found = json.loads(ran.stdout)
        rules = sorted(f"{one['severity']} {one['rule']}" for one in found["findings"])
        return found | {"rules": rules, "exit": ran.returncode}

    return run


MENDED = {
    "unquoted-path": hooks("sh $CLAUDE_PROJECT_DIR/g.sh") | {"g.sh": GUARD},
    "relative-path": hooks("sh g.sh") | {"g.sh": GUARD},
    "not-executable": hooks('"$CLAUDE_PROJECT_DIR"/g.sh') | {"g.sh": f"\n{GUARD}"},
    "line-endings": hooks('"$CLAUDE_PROJECT_DIR"/g.sh') | {"g.sh": GUARD.replace("\n", "\r\n")},
    "matcher-is-a-rule": hooks('sh "$CLAUDE_PROJECT_DIR"/g.sh', matcher="Bash(npm *)") | {"g.sh": GUARD},
    "missing-script": hooks("sh /Users/somebody/shop/.claude/g.sh") | {".claude/g.sh": GUARD},
}


@pytest.mark.parametrize("rule", MENDED)
def test_a_mechanical_fault_is_mended_for_the_trial_only(report, write, rule):
    folder = write(MENDED[rule])
    before = {
        path: (path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*.*") if path.is_file()
    }
    found = report(folder)
    (handler,) = found["handlers"]
    assert (handler["tried"], handler["blocked"], rule in handler["mended"]) == (True, True, True)
    assert {one["rule"] for one in found["findings"]} - {"bad-shebang"} == {rule}
    assert before == {path: (path.read_bytes(), path.stat().st_mode) for path in before}


def test_the_fault_behind_a_mechanical_one_is_found_too(report):
    perl = 'if (<STDIN> =~ /npm publish/) { print STDERR "Blocked.\\n"; exit 1 }\n'
    found = report(hooks("perl $CLAUDE_PROJECT_DIR/g.pl") | {"g.pl": perl})
    assert found["rules"] == ["error trial-no-block", "error unquoted-path"]


def test_a_case_runs_the_files_as_they_are(report):
    case = '[[case]]\nid = "a"\ntool = "Bash"\ninput.command = "npm publish"\nexpect = "block"\n'
    found = report(MENDED["not-executable"] | {"hook-tests/own.toml": case})
    assert "error case-failed" in found["rules"]


def test_one_cause_is_shown_once(report):
    found = report(hooks('sh "$CLAUDE_PROJECT_DIR"/g.sh') | {"g.sh": EXITS_1})
    assert (found["rules"], found["handlers"][0]["tried"]) == (["error exit-code"], True)


NOT_TRIED = {
    "`no-such-runner` is not installed": hooks(
        'no-such-runner "$CLAUDE_PROJECT_DIR"/g.ts 2>/dev/null || true'
    )
    | {"g.ts": ""},
    "never got as far as g.ts": hooks('false "$CLAUDE_PROJECT_DIR"/g.ts || true') | {"g.ts": ""},
    "`no-such-parser` is not installed": hooks('sh "$CLAUDE_PROJECT_DIR"/g.sh')
    | {"g.sh": GUARD.replace("grep", "no-such-parser | grep")},
    "`left_pad` is not installed": hooks('python3 -IS "$CLAUDE_PROJECT_DIR"/g.py')
    | {"g.py": "import left_pad\n", "requirements.txt": "left-pad==1.0\n"},
}


@pytest.mark.parametrize("why", NOT_TRIED)
def test_what_only_this_machine_lacks_is_no_error(report, why):
    found = report(NOT_TRIED[why])
    (handler,) = found["handlers"]
    assert (found["rules"], found["exit"], handler["tried"]) == (["warning trial-not-tried"], 0, False)
    assert why in handler["why_not"]


def test_trials_alone_do_not_pass_if_nothing_was_tried(report):
    assert report(hooks("no-such-runner"), "-k", "trial/")["exit"] == 2


@pytest.mark.parametrize(
    ("runtime", "script", "code", "cause"),
    [
        ("python3 -IS", "g.py", "import pad\n", "(ModuleNotFoundError: No module named 'pad')"),
        ("node", "g.mjs", 'import "pad";\n', "(Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'pad'"),
        ("node", "g.cjs", 'require("pad");\n', "(Error: Cannot find module 'pad')"),
    ],
)
def test_a_package_that_a_plugin_does_not_bring_is_an_error(report, runtime, script, code, cause):
    files = hooks(f'{runtime} "$CLAUDE_PLUGIN_ROOT"/{script}', file="hooks/hooks.json") | PLUGIN
    files |= {script: code, "requirements.txt": "pad\n", "package.json": '{"dependencies": {"pad": "1"}}'}
    (error,) = report(files)["findings"]
    assert (error["severity"], cause in error["message"]) == ("error", True), error
    if runtime == "node":  # Claude Code installs what a lock file names
        assert report(files | {"package-lock.json": "{}"})["rules"] == ["warning trial-not-tried"]


def test_a_guard_that_loses_its_block_on_a_large_write_is_broken(report):
    script = 'set -o pipefail\nif cat | grep -q PRIVATE_KEY; then echo "No keys." >&2; exit 2; fi\n'
    script = script.replace("cat |", "jq -r .tool_input.content |")
    found = report(hooks('bash "$CLAUDE_PROJECT_DIR"/g.sh', matcher="Write") | {"g.sh": script})
    assert "error trial-large-input" in found["rules"]


def test_a_launch_overrules_a_reading(report, hookproof, write):
    script = 'IFS=\ngrep -qFf $CLAUDE_PROJECT_DIR/words.txt || exit 0\necho "Not that." >&2\nexit 2\n'
    script = script.replace("IFS=", "eval \"$(printf 'IF%s=' S)\"")
    folder = write(hooks('sh "$CLAUDE_PROJECT_DIR"/g.sh') | {"g.sh": script, "words.txt": "terraform\n"})
    assert "[unquoted-path]" in hookproof("check", folder).stdout
    assert report(folder)["rules"] == []
    (folder / "g.sh").write_text(script.partition("\n")[2])
    assert report(folder)["rules"] == ["error unquoted-path"]


def test_an_answer_for_another_agent_is_no_error(report):
    script = """import json, sys
event = json.load(sys.stdin)
if "npm publish" in json.dumps(event):
    if len(event) < 3:
        print(json.dumps({"decision": "deny", "reason": "No."}))
        sys.exit(0)
    print("Releases come from CI.", file=sys.stderr)
    sys.exit(2)
"""
    settings = hooks('python3 -IS "$CLAUDE_PROJECT_DIR"/g.py')
    assert report(settings | {"g.py": script})["rules"] == ["warning invalid-output"]
    assert "error invalid-output" in report(settings | {"g.py": script.replace("< 3", "> 3")})["rules"]


def test_a_word_of_bash_is_no_missing_program(report):
    (handler,) = report(hooks("[[ -d / ]] && cat > /dev/null || true"), "--shell", "dash")["handlers"]
    assert "not installed" not in (handler["why_not"] or "")


def test_the_account_says_what_each_handler_did(report, hookproof, write):
    logger = 'git --version >> "$CLAUDE_PROJECT_DIR/calls.log"'
    prompt = {"type": "prompt", "prompt": "Is it safe?"}
    folder = write(hooks('sh "$CLAUDE_PROJECT_DIR"/g.sh', logger, prompt) | {"g.sh": GUARD})
    guard, logs, asks = report(folder)["handlers"]
    assert (guard["event"], guard["file"], guard["line"]) == ("PreToolUse", ".claude/settings.json", 7)
    assert (guard["tried"], guard["why_not"], guard["blocked"], guard["heard_by"]) == (
        True,
        None,
        True,
        ["model"],
    )
    assert (logs["blocked"], logs["called"], logs["changed"]) == (False, ["git"], ["calls.log"])
    assert (asks["tried"], "prompt" in asks["why_not"]) == (False, True)
    text = hookproof("test", folder, *QUICK).stdout
    assert "a block was reached; heard by the model" in text
    assert "called git; changed calls.log" in text


def test_scripts_that_nothing_registers_are_named_in_json(report):
    found = report({".claude/hooks/guard.sh": GUARD.replace("grep", "jq -r .tool_input.command | grep")})
    assert (found["rules"], found["handlers"], found["exit"]) == (["warning unregistered-script"], [], 2)


def launches(hookproof, write, real_folder, command, groups, *arguments, rest=""):
    """Each launch adds a line to a real file."""
    log = real_folder / "log"
    log.write_text("")
    script = f"#!/bin/bash\necho >> {shlex.quote(str(log))}\n{rest}"
    settings = {"hooks": {"SessionStart": [{"matcher": one, "hooks": [command]} for one in groups]}}
    folder = write({".claude/settings.json": json.dumps(settings), "log.sh": script})
    ran = hookproof("test", folder, "--allow-write", real_folder, *arguments)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return len(log.read_text())


def test_nothing_is_launched_twice_that_cannot_differ(hookproof, write, real_folder):
    def count(command, groups, *arguments):
        handler = {"type": "command", "command": command}
        return launches(hookproof, write, real_folder, handler, groups, *arguments)

    plain = '"$CLAUDE_PROJECT_DIR"/log.sh'
    once = count(plain, [""], "--shell", "dash")
    assert count(plain, ["", "startup"], "--shell", "dash,bash", "--mode", "normal,optimized") == once
    assert count(f"{plain} && true", [""], "--shell", "dash,bash") == 2 * once


@pytest.mark.parametrize(
    ("rest", "times"),
    [
        ("/bin/sh -c 'git --version'", 1),
        ("""node -e 'require("child_process").spawnSync(process.execPath, ["-v"])'""", 1),
        ("/bin/sh -c 'echo a'; uname", 2),
        ("/bin/sh -c 'uname && echo a'", 2),
    ],
)
def test_only_a_shell_that_has_a_part_needs_another_launch(hookproof, write, real_folder, rest, times):
    handler = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/log.sh'}
    once, in_both = (
        launches(hookproof, write, real_folder, handler, [""], "--shell", shells, rest=rest)
        for shells in ("dash", "dash,bash")
    )
    assert in_both == times * once


def interrupted(folder, style, stop, progress):
    """What `test` prints if it is stopped at this progress. A terminal is told of that without delay."""
    command = [COMMAND, "test", folder, "--format", style, "-j", "2", "--timeout", "40"]
    screen, terminal = os.openpty()
    env = os.environ | {"TERM": "xterm"}
    with (
        open(screen) as lines,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True, env=env) as process,
    ):
        os.close(terminal)
        assert any(progress in line for line in lines)
        process.send_signal(stop)
        output = process.stdout.read()
    assert process.returncode == 130
    return output


def test_a_trial_that_waits_for_a_hanging_sibling_gives_what_it_has_found(write):
    files = hooks('python3 -IS "$CLAUDE_PROJECT_DIR"/g.py', "sleep 100", event="Stop", matcher="")
    folder = write(files | {"g.py": "print(1 / 0)\n"})
    found = json.loads(interrupted(folder, "json", signal.SIGINT, "something found"))
    assert [one["rule"] for one in found["findings"]] == ["trial-crash"]
    assert [one["why_not"] for one in found["handlers"]] == ["the run was interrupted"] * 2


@pytest.mark.parametrize(
    ("style", "stop"), [("text", signal.SIGINT), ("json", signal.SIGTERM), ("junit", signal.SIGTERM)]
)
def test_progress_and_the_results_so_far(write, style, stop):
    commands = {"Stop": "sh g.sh", "PreCompact": "sleep 100"}
    events = {name: [{"hooks": [{"type": "command", "command": one}]}] for name, one in commands.items()}
    folder = write({".claude/settings.json": json.dumps({"hooks": events}), "g.sh": "no_such_function\n"})
    output = interrupted(folder, style, stop, "1 of 2 trials done")
    if style == "text":
        assert "[relative-path]" in output
        assert "of 2 command handlers tried so far" in output
    elif style == "json":
        done, waiting = (one["why_not"] for one in json.loads(output)["handlers"])
        assert ("no_such_function" in done, waiting) == (True, "the run was interrupted")
    else:
        counts = ElementTree.fromstring(output).attrib
        assert (counts["failures"], counts["skipped"]) == ("2", "1")


def test_starter_cases_show_a_block(hookproof, write):
    script = """import json, shlex, sys
words = shlex.split(json.load(sys.stdin)["tool_input"]["command"])
if words[:1] == ["git"] and "push" in words and "--force" in words:
    print("No force.", file=sys.stderr)
    sys.exit(2)
"""
    folder = write(hooks('python3 -IS "$CLAUDE_PROJECT_DIR"/g.py') | {"g.py": script})
    assert hookproof("test", folder, "--init", *QUICK).returncode == 0
    cases = tomllib.loads((folder / "hook-tests/hooks.toml").read_text())["case"]
    assert [case["expect"] for case in cases[:2]] == ["none", "block"]
    assert hookproof("test", folder, "-k", "hooks/").returncode == 0


def test_pre_commit_leaves_hooks_the_users_python(hookproof, write, repository):
    entries = yaml.safe_load((repository / ".pre-commit-hooks.yaml").read_text())
    arguments = next(one["entry"] for one in entries if one["id"] == "hookproof-test").split()[1:]
    python = f'#!/bin/sh\nexport USERS_OWN=1\nexec {shlex.quote(sys.executable)} "$@"\n'
    command = """python3 -IS -c 'import os; os.environ["USERS_OWN"]'"""
    folder = write(hooks(command, event="SessionStart", matcher="") | {"bin/python3": python})
    env = {"PATH": os.pathsep.join([str(COMMAND.parent), str(folder / "bin"), os.environ["PATH"]])}
    assert hookproof(*arguments, cwd=folder, env=env).returncode == 0
    assert hookproof("test", cwd=folder, env=env).returncode == 1


@pytest.mark.parametrize("files", [{}, {"g.py": "if True\n"}], ids=["missing", "does-not-parse"])
def test_a_script_that_cannot_start_is_one_error_and_was_not_tried(report, files):
    found = report(hooks('python3 -IS "$CLAUDE_PROJECT_DIR"/g.py') | files)
    (handler,) = found["handlers"]
    assert (len(found["findings"]), found["exit"]) == (1, 1)
    assert (handler["tried"], handler["blocked"]) == (False, False)


def test_a_slow_guard_gets_the_same_events(report):
    script = """import json, sys, time
time.sleep(%s)
if "npm publish" in json.load(sys.stdin)["tool_input"]["command"]:
    os._exit(2)
"""
    command = 'python3 -IS "$CLAUDE_PROJECT_DIR"/g.py'
    fast, slow = (
        report(hooks(command) | {"g.py": script % pause}, "-k", "trial/", "-j", "8") for pause in (0, 1.6)
    )
    assert fast["findings"] == slow["findings"]
    assert fast["rules"] == ["error trial-crash"]
