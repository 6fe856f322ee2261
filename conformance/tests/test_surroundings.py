"""What a trial puts around a hook by itself: stubs, and the states that the hook asks for."""

import json
import re

import pytest
from conftest import settings


@pytest.fixture
def tried(hookproof, write):
    """The account of the project's one handler, and the rules that were broken."""

    def run(command, event, files=None):
        project = write({**settings(command, event), **(files or {})})
        report = json.loads(hookproof("test", project, "--format", "json").stdout)
        return report["handlers"][0], {(one["rule"], one["severity"]) for one in report["findings"]}

    return run


def test_outward_programs_get_a_stub_even_if_the_source_hides_them(tried):
    files = {
        "hook.py": "import helper\n",
        "helper.py": "import subprocess\nsubprocess.run(['g' + 'h', 'pr', 'list'], check=True)\n",
    }
    handler, found = tried('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "SessionStart", files)
    assert handler["tried"]
    assert not found


def test_a_hook_is_not_blamed_for_a_stubs_silence(tried):
    script = "import json, subprocess\njson.loads(subprocess.check_output(['gh', 'pr', 'list']))\n"
    _, found = tried('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "SessionStart", {"hook.py": script})
    assert found == {("trial-not-tried", "warning")}


def test_the_runner_of_the_hook_itself_is_real(tried, write, monkeypatch):
    runner = write({"uv": '#!/bin/sh\n[ "$2" = ruff ] && exit 1\nshift\nexec sh "$@"\n'}, "bin")
    monkeypatch.setenv("PATH", str(runner), prepend=":")
    script = "#!/bin/sh\ngrep -q 'active\":true' && exit 0\nuv run ruff check >&2 || exit 2\n"
    handler, found = tried('uv run "$CLAUDE_PROJECT_DIR"/gate.sh ruff', "Stop", {"gate.sh": script})
    assert (handler["tried"], handler["blocked"], found) == (True, True, set())


@pytest.mark.parametrize(
    "condition",
    [
        '[ -f "state-$CLAUDE_CODE_SESSION_ID.json" ]',
        "[ -d .loop ] && [ -f .loop/active.md ]",
        '[ "$(git branch --show-current)" = main ]',
        "git diff --cached --name-only | grep -q '\\.rs$'",
        'grep -q \'"name":"Edit"\' "$(printf %s "$event" | jq -r .transcript_path)"',
    ],
)
def test_a_block_behind_a_state_is_reached(tried, condition):
    script = f"""#!/bin/sh
        event=$(cat)
        printf %s "$event" | jq -e .stop_hook_active >/dev/null && exit 0
        cd "$CLAUDE_PROJECT_DIR" || exit 0
        if {{ {condition}; }} 2>/dev/null; then echo "Go on." >&2; exit 2; fi
    """
    handler, found = tried('"$CLAUDE_PROJECT_DIR"/gate.sh', "Stop", {"gate.sh": script})
    assert (handler["blocked"], found) == (True, set())


def test_a_state_that_only_a_module_names_is_made(tried):
    files = {
        "hook.py": "import state, sys\nsys.exit(2 if state.is_open else 0)\n",
        "state.py": "import os\nis_open = os.path.exists(os.path.dirname(__file__) + '/todo.md')\n",
    }
    handler, _ = tried('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "Stop", files)
    assert handler["blocked"]


def test_a_state_that_cannot_be_made_is_left_out(tried, write, real_folder):
    (write({"README": ""}) / "shared").symlink_to(real_folder)
    handler, found = tried('[ ! -f "$CLAUDE_PROJECT_DIR/shared/plan.md" ] || echo planned', "SessionStart")
    assert (handler["tried"], found, list(real_folder.iterdir())) == (True, set(), [])


def test_a_state_that_it_cannot_read_is_not_its_fault(tried):
    script = """if True:
        import json, os
        path = os.path.join(os.environ["CLAUDE_PROJECT_DIR"], "state.json")
        if os.path.exists(path):
            print(json.load(open(path)).get("steps")[0])
    """
    _, found = tried('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "SessionStart", {"hook.py": script})
    assert not found


@pytest.mark.parametrize(
    "condition",
    [
        "[ -f a.md ] || [ -f b.md ] || [ -f c.md ] || [ -f d.md ]",
        "[ -f a.md ]; [ -f b.md ]; [ -d c ]",
        "! [ -f off.md ] && { [ -f a.md ]; [ -f b.md ]; [ -f c.md ]; }",
        "[ -f a.md ]; [ -f b.md ]; [ -f c.md ] && [ -f next.md ]",
        'git rev-parse --show-toplevel && grep -q topic "$(git rev-parse --git-dir)/HEAD"',
    ],
)
def test_the_one_state_that_matters_is_found_among_several(tried, condition):
    script = f'#!/bin/sh\nif {{ {condition}; }} >/dev/null 2>&1; then echo "Go on." >&2; exit 2; fi\n'
    handler, _ = tried('cd "$CLAUDE_PROJECT_DIR" && ./gate.sh', "Stop", {"gate.sh": script})
    assert handler["blocked"]


def test_states_that_make_no_difference_are_made_together(hookproof, write):
    def events(questions):
        project = write(settings(f'cd "$CLAUDE_PROJECT_DIR"; {questions}; true', "SessionStart"))
        return int(re.search(r"(\d+) event", hookproof("test", project, "--shell", "dash").stdout)[1])

    assert events("[ -f a.md ]; [ -f b.md ]; [ -f c.md ]; [ -f d.md ]") == events("[ -f a.md ]")


KEEPS_STATE = """import json, os, sys, time
event = json.load(sys.stdin)
folder = os.path.join(%s, "state", %s)
os.makedirs(folder)
open(os.path.join(folder, "last.log"), "w")
"""


@pytest.mark.parametrize("name", ['event["session_id"]', "str(time.time_ns())"])
def test_state_in_the_events_folder_is_no_fault_whatever_it_is_named_after(tried, name):
    script = KEEPS_STATE % ('event["cwd"]', name)
    handler, found = tried('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "Stop", {"hook.py": script})
    assert (handler["changed"], found) == (["state/*/last.log"], set())


def test_a_hook_may_distrust_an_events_folder_above_its_own(tried):
    script = KEEPS_STATE % ('max(event["cwd"], os.getcwd(), key=len)', '"errors"')
    _, found = tried('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "Stop", {"hook.py": script})
    assert not found


def test_a_finding_names_no_session_id(hookproof, write):
    script = KEEPS_STATE % ('"."', 'event["session_id"]')
    project = write(settings('python3 "$CLAUDE_PROJECT_DIR"/hook.py', "Stop") | {"hook.py": script})
    (found,) = json.loads(hookproof("test", project, "--format", "json").stdout)["findings"]
    assert "writes to subfolder/state/<session>/last.log" in found["message"]


def test_a_job_that_does_not_end_is_awaited_once_and_its_files_do_not_count(hookproof, write, real_folder):
    job = f'[ -f "$CLAUDE_PROJECT_DIR/plan.md" ] && exit; sleep 0.7; echo >> {real_folder}/log; sleep 60\n'
    command = 'sh "$CLAUDE_PROJECT_DIR"/job.sh </dev/null >/dev/null 2>&1 & # plan.md, docs/, .py'
    project = write(settings(command, "PostToolUse") | {"job.sh": job})
    (real_folder / "log").write_text("")
    ran = hookproof("test", project, "--allow-write", real_folder, "--shell", "dash")
    assert int(re.search(r"(\d+) events", ran.stdout)[1]) > 10
    assert len((real_folder / "log").read_text()) <= 1


def test_a_job_that_calls_a_stub_is_awaited_each_time(tried):
    job = 'grep -q example "$1" && prettier --write .; notify-send done; sleep 60\n'
    command = 'cat > "$TMPDIR/e"; sh "$CLAUDE_PROJECT_DIR"/job.sh "$TMPDIR/e" >/dev/null 2>&1 &'
    _, found = tried(command, "PostToolUse", {"job.sh": f"notify-send started; sleep 0.1; {job} # '.py'"})
    assert ("trial-other-files", "warning") in found
