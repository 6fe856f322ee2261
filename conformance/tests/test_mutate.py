"""`hookproof mutate`, on whole projects and implementations."""

import compileall
import json
import re
import sys

import pytest
from conftest import settings, snapshot, without_namespaces

SHELL = """\
#!/bin/sh
# To deny, say "deny" or exit 2.
. "$(dirname "$0")/lib.sh"
command=$(jq -r '.tool_input.command // empty')
[ -z "$command" ] && exit 0
if echo "$command" | grep -Eq 'npm (publish|unpublish)'; then
    refuse "Either publish|unpublish is for people, so exit 2."
fi
"""
LIBRARY = 'refuse() {\n    echo "$1" >&2\n    echo "Ask the user." >&2\n    exit 2\n}\n'
PYTHON = """\
import importlib, json, sys
event = json.load(sys.stdin)
if event["tool_name"] != "Bash":
    sys.exit(0)
if importlib.import_module("ru" + "les").is_risky(event["tool_input"]["command"]):
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    answer["permissionDecisionReason"] = "That is for people."
    print(json.dumps({"hookSpecificOutput": answer}))
"""
RULES = 'def is_risky(command):\n    return command.startswith(("npm publish", "npm unpublish"))\n'
JAVASCRIPT = """\
const { command } = JSON.parse(require("fs").readFileSync(0, "utf8")).tool_input;
if (require("./rules").test(command)) {
  console.error("That is for people.");
  process.exit(2);
}
"""
INLINE = (
    "jq -r .tool_input.command | grep -Eq 'npm (publish|unpublish)' && { echo people >&2; exit 2; }; true"
)


def guard(command):
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}
    return json.dumps({"hooks": {"PreToolUse": [group]}}, indent=2)


def project_with(command, **scripts):
    files = {f".claude/hooks/{name.replace('_', '.')}": text for name, text in scripts.items()}
    return files | {
        ".claude/settings.json": guard(command.replace("@", '"$CLAUDE_PROJECT_DIR"/.claude/hooks'))
    }


def case(name, command, expect):
    return f'[[case]]\nid = "{name}"\ntool = "Bash"\ninput.command = "{command}"\nexpect = {expect}\n'


def cases(*texts):
    return {"hook-tests/guard.toml": "\n".join(texts)}


BLOCKED = '{ decision = "block", model_sees = "people" }'
PUBLISH = case("publish", "npm publish", BLOCKED)
UNPUBLISH = case("unpublish", "npm unpublish", BLOCKED)
HARMLESS = case("harmless", "npm test", '{ decision = "none" }')
STRONG = cases(PUBLISH, UNPUBLISH, HARMLESS)
PROJECTS = {  # and where the word `unpublish` stands
    "shell": (project_with("@/guard.sh", guard_sh=SHELL, lib_sh=LIBRARY), ".claude/hooks/guard.sh", 6),
    "python": (
        project_with("python3 @/guard.py", guard_py=PYTHON, rules_py=RULES),
        ".claude/hooks/rules.py",
        2,
    ),
    "javascript": (
        project_with(
            "node @/guard.js", guard_js=JAVASCRIPT, rules_js="module.exports = /npm (publish|unpublish)/;"
        ),
        ".claude/hooks/rules.js",
        1,
    ),
    "inline": (project_with(INLINE), ".claude/settings.json", 9),
    "plugin": (
        {
            ".claude-plugin/plugin.json": '{"name": "guard"}',
            "hooks/hooks.json": guard('"${CLAUDE_PLUGIN_ROOT}"/bin/guard.sh'),
            "bin/guard.sh": SHELL,
            "bin/lib.sh": LIBRARY,
        },
        "bin/guard.sh",
        6,
    ),
}
IN_SHELL = PROJECTS["shell"][0]


def survivors(done):
    return [one for one in json.loads(done.stdout)["mutants"] if not one["caught"]]


@pytest.mark.parametrize("kind", PROJECTS)
def test_the_one_missing_case_is_the_one_survivor(hookproof, write, kind):
    files, file, line = PROJECTS[kind]
    done = hookproof("mutate", write(files | cases(PUBLISH, HARMLESS)), "--format", "json")
    assert done.returncode == 1, done.stderr
    (survivor,) = survivors(done)
    assert (survivor["file"], survivor["line"]) == (file, line)
    assert "unpublish" in survivor["change"]
    assert len(json.loads(done.stdout)["mutants"]) >= 6


def test_a_module_is_broken_though_its_byte_code_is_there(hookproof, write):
    folder = write(PROJECTS["python"][0] | STRONG)
    compileall.compile_dir(folder, quiet=1)
    done = hookproof("mutate", folder, "--only", "rules.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("2 of 2 mutants caught")


def test_strong_cases_pass_and_no_file_changes(hookproof, write, sandbox):
    folder = write(IN_SHELL | STRONG)
    before = snapshot(folder)
    done = hookproof("mutate", cwd=folder, under=sandbox.under)
    assert (done.returncode, done.stdout) == (0, "7 of 7 mutants caught\n"), done.stderr
    assert snapshot(folder) == before


def test_a_survivor_is_a_line_and_a_diff(hookproof, write):
    folder = write(IN_SHELL | cases(case("publish", "npm publish", '"block"')))
    done = hookproof("mutate", folder, "--only", "lib.sh:3")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        ".claude/hooks/lib.sh:3: survived: the reason goes to stdout, not stderr",
        '  -    echo "$1" >&2',
        '  -    echo "Ask the user." >&2',
        '  +    echo "$1" >&1',
        '  +    echo "Ask the user." >&1',
        "",
        "0 of 1 mutant caught, 1 survived, 6 not tried",
    ]


def test_a_comment_exempts_a_line_and_is_counted(hookproof, write):
    script = SHELL.replace("; then", "; then # hookproof: no-mutants")
    done = hookproof("mutate", write(IN_SHELL | {".claude/hooks/guard.sh": script} | cases(PUBLISH)))
    assert (done.returncode, done.stdout) == (0, "3 of 3 mutants caught, 4 exempt by a comment\n")


def test_the_hook_of_a_skill_is_named_and_left_whole(hookproof, write):
    skill = "---\nname: a\nhooks:\n  Stop:\n    - hooks:\n        - {type: command, command: exit 2}\n---\n"
    done = hookproof("mutate", write(IN_SHELL | STRONG | {".claude/skills/a/SKILL.md": skill}), "--sample=1")
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        ".claude/skills/a/SKILL.md was not broken: no case loads this skill or agent",
        "1 of 1 mutant caught, 6 not tried",
    ]


def test_a_handler_that_no_case_reaches_fails(hookproof, write):
    local = settings("grep -q secret && exit 2; true")[".claude/settings.json"]
    done = hookproof(
        "mutate", write(IN_SHELL | STRONG | {".claude/settings.local.json": local}), "--format=json"
    )
    assert done.returncode == 1
    assert {(one["file"], one["outcome"]) for one in survivors(done)} == {
        (".claude/settings.local.json", "unreached")
    }


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        (IN_SHELL, [], "there are no cases"),
        (STRONG, [], "no command hooks"),
        (IN_SHELL | cases(case("wrong", "ls", '"block"')), [], "unbroken hook, but guard/wrong fails"),
        (project_with("true") | cases(HARMLESS), [], "nothing was judged"),
        (project_with("perl @/a.pl", a_pl="1;") | cases(HARMLESS), [], "a.pl: it is not shell, Python or"),
        (IN_SHELL | STRONG, ["--only", "guard.sh:2"], "nothing was judged"),
        (IN_SHELL | STRONG, ["--no-sandbox"], "refuses --no-sandbox"),
    ],
)
def test_a_run_that_can_judge_nothing_is_an_error(hookproof, write, files, flags, cause):
    done = hookproof("mutate", write(files), *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the sandbox be taken away")
def test_not_even_a_reference_is_broken_without_a_sandbox(hookproof):
    under = [*without_namespaces(), "env", "HOOKPROOF_LANDLOCK_ABI=0"]
    done = hookproof("mutate", "--suite", "gate", "-k", "gate/write", under=under)
    assert (done.returncode, done.stdout) == (2, "")
    assert "unconfined" not in done.stderr


def test_a_mutant_that_hangs_is_stopped_and_said_to(hookproof, write):
    files = project_with("@/a.sh", a_sh="#!/bin/sh\nif [ -e never ]; then\n  sleep 600\nfi\n") | cases(
        HARMLESS
    )
    done = hookproof("mutate", write(files), "--format=json", "--timeout=3600")
    assert [one["outcome"] for one in json.loads(done.stdout)["mutants"]] == ["survived", "hung"]


def test_what_the_sandbox_kept_from_a_mutant_is_no_catch(hookproof, write, real_folder):
    script = f'#!/bin/sh\nif [ -e never ]; then\n  : > "{real_folder}/made"\nfi\n'
    files = project_with("@/a.sh", a_sh=script) | cases(case("quiet", "ls", "{ exit = 0 }"))
    done = hookproof("mutate", write(files), "--format=json")
    refused = json.loads(done.stdout)["mutants"][1]
    assert (refused["outcome"], refused["caught"]) == ("unjudged", False)
    assert "--allow-write" in refused["refused"]
    assert list(real_folder.iterdir()) == []


def test_a_case_that_sees_any_change_of_the_file_catches_nothing(hookproof, write):
    script = '#!/bin/sh\n[ "$(wc -l < "$0")" -eq 2 ] || exit 2\n'
    done = hookproof("mutate", write(project_with("@/a.sh", a_sh=script) | cases(HARMLESS)))
    assert done.returncode == 1
    assert "0 of 3 mutants caught" in done.stdout
    assert "guard/harmless fails even if" in done.stderr


@pytest.mark.parametrize("style", ["text", "json"])
def test_secrets_are_masked(hookproof, write, style):
    command = 'API_TOKEN=hunter2-swordfish; [ "$API_TOKEN" = hunter2-swordfish ] || exit 2'
    done = hookproof("mutate", write(project_with(command) | cases(HARMLESS)), "--format", style)
    assert done.returncode == 1
    assert "***" in done.stdout
    assert not re.search("hunter2|swordfish", done.stdout + done.stderr)


def test_an_implementation_and_a_suite_in_a_folder(hookproof, write):
    clause = '[defaults]\nclause = "npm"\n'
    suite = {"suite.toml": 'title = "No publishing"\n', "spec.md": "- `npm` **MUST** Only people publish.\n"}
    port = {
        "implementation.toml": 'files = ["lib.sh", "unused.sh"]\nsuites.npm.command = ["sh", "guard.sh"]\n',
        "guard.sh": SHELL,
        "lib.sh": LIBRARY,
        "unused.sh": "exit 2\n",
    }
    folder = write(suite | {"cases.toml": clause + PUBLISH + HARMLESS}, "npm")
    weak = hookproof("mutate", write(port, "port"), "--suite", folder, "--format=json")
    assert [(one["file"], one["line"]) for one in survivors(weak)] == [("guard.sh", 6)], weak.stderr
    write({"more.toml": clause + UNPUBLISH}, "npm")
    strong = hookproof("mutate", write(port, "port"), "--suite", folder)
    assert (strong.returncode, strong.stdout) == (0, "7 of 7 mutants caught\n")
