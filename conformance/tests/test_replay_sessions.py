"""`replay` on long, odd and damaged sessions, which are put together here from lines of the real shape."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from conftest import COMMAND, git, nobodys_setup, processes_named
from recorded_sessions import KEPT, group

from hookproof.claude.session_files import folder_name
from hookproof.claude.transcripts.history import read_session
from hookproof.claude.transcripts.rebuilding import EventReader
from hookproof.executor import measure

THEN_AT = "/Users/someone/shop"


def lines_of(calls, cwd=THEN_AT, output="", version="2.1.358", branch="HEAD"):
    """A call is a command, or a tool with its input and perhaps its result's block."""
    for number, call in enumerate(calls):
        tool, given, *ending = ("Bash", {"command": call}) if isinstance(call, str) else call
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output, **dict(*ending)}
        for kind, block in (("assistant", use), ("user", result)):
            line = {"type": kind, "cwd": str(cwd), "version": version, "message": {"content": [block]}}
            yield json.dumps(line | {"gitBranch": branch}) + "\n"


@pytest.fixture
def session(tmp_path):
    def make(calls, name="session.jsonl", **keys):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("w") as stream:
            stream.writelines(lines_of(calls, **keys))
        return tmp_path / name

    return make


@pytest.fixture
def guarded(write):
    def make(script, event="PreToolUse", **keys):
        hooks = {event: [group('. "$CLAUDE_PROJECT_DIR"/guard.sh', **keys)]}
        return write({".claude/settings.json": json.dumps({"hooks": hooks}), "guard.sh": script})

    return make


@pytest.fixture
def env(tmp_path):
    (tmp_path / "home").mkdir()
    return nobodys_setup(tmp_path / "home")


@pytest.fixture
def replay(hookproof, env):
    def run(project, *files, flags=("--format", "json"), more_env=None, **options):
        given = [f"--transcript={file}" for file in files]
        return hookproof("replay", project, *given, *flags, env=env | (more_env or {}), **options)

    return run


def blocked(ran):
    return [number for number, call in enumerate(json.loads(ran.stdout)["calls"]) if call["now"] == "block"]


# Each blocks `push` unless `test` has come before it, and the two are far apart.
STATE = {
    "a flag": 'case $event in *"run test"*) : > ~/tested ;; *push*) [ -e ~/tested ] || exit 2; esac',
    "a log": """echo "$event" >> "$HOME/$CLAUDE_CODE_SESSION_ID.log"
        case $event in *push*) grep -q "run test" "$HOME/$CLAUDE_CODE_SESSION_ID.log" || exit 2; esac""",
    "a size": """: >> "$TMPDIR/log"
        case $event in *"run test"*) echo >> "$TMPDIR/log" ;; *push*) [ -s "$TMPDIR/log" ] || exit 2; esac""",
    "the transcript": """path=${event#*transcript_path\\":\\"}
        case $event in *push*) grep -q "run test" "${path%%\\"*}" || exit 2; esac""",
}


@pytest.mark.parametrize("kept_in", STATE)
def test_hooks_keep_their_state_within_a_session_however_many_workers_share_it(
    replay, guarded, session, kept_in
):
    project = guarded(f"read -r event; sleep 0.004\n{STATE[kept_in]}")
    long = session(["ls"] * 50 + ["push", "run test"] + ["ls"] * 6 + ["push"] * 8, "long.jsonl")
    ran = replay(project, long, session(["push"]), flags=("--format", "json", "-j4"))
    assert blocked(ran) == [50, 66]


def test_one_session_is_shared_only_while_no_event_can_get_out(
    replay, guarded, session, sandbox, real_folder
):
    """Each lane has a session id of its own, and gives it as the reason."""
    project = guarded(
        'sleep 0.02; : > "$TMPDIR/x"; rm "$TMPDIR/x"; echo "$CLAUDE_CODE_SESSION_ID" >&2; exit 2'
    )
    file = session(["ls"] * 30)

    def lanes(*flags):
        ran = replay(project, file, flags=("--format", "json", "-j3", *flags), under=sandbox.under)
        assert len(blocked(ran)) == 30
        return len({call["reason"] for call in json.loads(ran.stdout)["calls"]})

    assert lanes() > 1
    assert lanes("--allow-write", real_folder) == 1


def test_paths_move_with_the_project_and_the_home_folder(replay, guarded, session):
    project = guarded("""case $(cat) in
        *"cat $CLAUDE_PROJECT_DIR/.env"* | *"cat $HOME/.ssh"* | *"cat /Users/someone/diary"*) exit 2; esac""")
    was_blocked = {"content": "PreToolUse:Bash hook error: no", "is_error": True}
    calls = [f"cat {THEN_AT}/.env", f"cat {THEN_AT}ping/.env", "cat /Users/someone/.ssh/id"]
    ran = replay(project, session([*calls, ("Bash", {"command": "cat /Users/someone/diary"}, was_blocked)]))
    assert blocked(ran) == [0, 2, 3]
    assert json.loads(ran.stdout)["calls"][0]["input"] == {"command": f"cat {THEN_AT}/.env"}


def test_git_is_on_the_branch_of_then(replay, guarded, session):
    project = guarded('[ "$(git branch --show-current)" != main ] || exit 2')
    git(project, "init -b today", "add .", "commit -m first")
    files = [
        session(["git commit"], f"{branch}.jsonl", branch=branch) for branch in ("topic", "main", "a..b")
    ]
    assert blocked(replay(project, *files, flags=("--save", "--format", "json"))) == [1]
    assert 'git.branch = "main"' in (project / "hook-tests/replayed.toml").read_text()
    assert [path.name for path in (project / ".git/refs/heads").iterdir()] == ["today"]


def test_a_plugins_block_is_traced_to_its_handler(replay, write, session):
    hooks = {"PreToolUse": [group("sh", args=["${CLAUDE_PLUGIN_ROOT}/guard.sh"]), group("true")]}
    files = {".claude-plugin/plugin.json": '{"name": "p"}', "hooks/hooks.json": json.dumps({"hooks": hooks})}
    text = "PreToolUse:Bash hook error: [sh /old/p/guard.sh]: no\n\nThis hook comes from the p@inline plugin."
    file = session([("Bash", {"command": "push"}, {"content": text, "is_error": True})])
    (call,) = json.loads(replay(write(files | {"guard.sh": ""}), file).stdout)["calls"]
    assert (call["command"], call["reason"], call["why"]) == ("sh ${CLAUDE_PLUGIN_ROOT}/guard.sh", "no", None)


def test_a_decision_that_may_be_the_sandboxs_doing_neither_passes_nor_fails(
    replay, guarded, session, real_folder
):
    project = guarded(f"true > {real_folder}/log; ! grep -q push || exit 2")
    assert replay(project, session(["ls"])).returncode == 0
    ran = replay(project, session(["ls", "push"]))
    assert ran.returncode == 2
    assert "--allow-write" in json.loads(ran.stdout)["calls"][1]["why"]


def test_no_recorded_call_is_carried_out(replay, guarded, session):
    project = guarded("if [ -e made ] || [ -e written ]; then exit 1; fi", event="PostToolUse")
    calls = ["touch made", ("Write", {"file_path": f"{THEN_AT}/written", "content": ""}), "ls"]
    ran = replay(project, session(calls))
    assert json.loads(ran.stdout)["handlers"][0]["matched"] == 3
    assert ran.returncode == 0


def test_only_the_sessions_of_this_project_are_found(replay, guarded, session, tmp_path):
    project = guarded("exit 2").resolve()
    (project / "package/.claude").mkdir(parents=True)
    (project / "package/.claude/settings.json").write_text("{}")
    starts = ["", "/src", "/.claude/worktrees/topic", "/package", "-src", "-2"]
    for number, start in enumerate(starts):
        name = f"config/projects/{folder_name(f'{project}{start}')}/{number}.jsonl"
        os.utime(session([f"ls {start}"], name, cwd=f"{project}{start}"), (number, number))
    config = {"CLAUDE_CONFIG_DIR": str(tmp_path / "config")}
    report = json.loads(replay(project, more_env=config).stdout)
    assert [call["transcript"] for call in report["calls"]] == ["0.jsonl", "1.jsonl", "2.jsonl"]
    assert [bool(call["why"]) for call in report["calls"]] == [False, True, False]
    assert "1 session started in src" in report["notes"][1]
    latest = replay(project, more_env=config, flags=("--last", "1", "--format", "json"))
    assert [call["transcript"] for call in json.loads(latest.stdout)["calls"]] == ["2.jsonl"]


def test_what_the_replay_keeps_from_a_hook_is_no_failure(replay, guarded, session, real_folder):
    project = guarded(
        f"""case $(cat) in
        *outside*) echo > {real_folder}/log || exit 1 ;;
        *variable*) echo "SHOP_WEBHOOK is unset" >&2; exit 1 ;;
        *gone.txt*) cat gone.txt || exit 1 ;;
        esac""",
        event="PostToolUse",
    )
    calls = ["outside", "variable", ("Write", {"file_path": f"{THEN_AT}/gone.txt", "content": ""})]
    ran = replay(project, session(calls), more_env={"SHOP_WEBHOOK": "set"})
    (handler,) = json.loads(ran.stdout)["handlers"]
    assert (handler["failed_now"], handler["not_judged"]) == (0, 3)
    assert ran.returncode == 2
    assert "nothing was judged" in ran.stderr
    assert list(real_folder.iterdir()) == []


def test_a_failure_behind_exit_0_or_2_is_one(replay, guarded, session):
    project = guarded("case $(cat) in *one*) no-such-parser; exit 0 ;; *) sh -c 'if'; esac")
    ran = replay(project, session(["one", "two"]))
    assert json.loads(ran.stdout)["handlers"][0]["failed_now"] == 2


def test_a_version_that_records_few_answers_makes_no_false_change(replay, guarded, session):
    answer = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "%s"%s}}'
    deny, allow = answer % ("deny", ', "permissionDecisionReason": "not today"'), answer % ("allow", "")
    project = guarded(f"if grep -q push; then echo '{deny}'; else echo '{allow}'; fi")
    denied = ("Bash", {"command": "push"}, {"content": "not today", "is_error": True})
    ran = replay(project, session([denied, "ls"], version="2.1.32"))
    assert [(call["then"], call["now"]) for call in json.loads(ran.stdout)["calls"]] == [
        ("block", "block"),
        ("none", "allow"),
    ]
    assert ran.returncode == 0


def test_secrets_that_only_the_transcript_holds_are_masked(replay, guarded, session):
    secrets = {
        "export DEPLOY_TOKEN=%s": "tangerine-sky",
        "deploy --password %s": "hunter22",
        "curl -H 'Authorization: Bearer %s' https://example.com": "abc.def-123456",
        "psql postgres://app:%s@db/shop": "s3cr3tpw",
        "gh auth login --with-token <<< %s": "ghp_" + "a1B2" * 9,
        "echo 'api_key: \"%s\"' > settings.yml": "k9-plain-words",
        "mysql -uroot -p%s shop": "Hunter2x9",
        "sshpass -p '%s' ssh db": "winter is near",
        "docker login -u bob -p %s": "D0ckerPw77",
        "redis-cli -h db \\\n  -a %s ping": "R3disPw8812",
        "mongosh -p %s": "m0ng0pw",
        "unzip -P %s a.zip": "z1pw0rd",
        "htpasswd -bc users bob %s && ls": "htpw4711",
        "openssl enc -pass pass:%s": "Op3nSslPw1",
        "keytool -list -storepass %s": "changeit99",
        "gh secret set API --body %s": "Gh0stValue1",
        "aws configure set aws_secret_access_key %s": "wJalrXUt/K7MDENG/bPxRfiCY",
        "echo %s | docker login --password-stdin": "Pip3dValue1",
        "psql -c \"ALTER USER app PASSWORD '%s'\"": "sql-pw-2024",
        "curl https://hooks.example.com/services/T0/B0/%s": "abcdefabcdefabcdef1abcde",
    }
    calls = ["login tangerine-sky from-dotenv-77", *(text % value for text, value in secrets.items())]
    calls += [("Read", {"file_path": f"{THEN_AT}/.env"}, {"content": "1\tDB_URL=from-dotenv-77"})]
    harmless = f"git show {'0a1b' * 10} && python -c 'get(key=len, token=self.token)' && grep -r token src"
    harmless += "; mysql -p shopdb; docker run -p 8080:80 mongo; mkdir -p hooks/login; echo hello | sort"
    project = guarded("cat >&2; exit 2")
    file = session([*calls, harmless])
    text, report = replay(project, file, flags=["--save"]), replay(project, file)
    output = text.stdout + text.stderr + report.stdout + (project / "hook-tests/replayed.toml").read_text()
    assert [value for value in (*secrets.values(), "from-dotenv-77") if value in output] == []
    assert json.loads(report.stdout)["calls"][-1]["input"]["command"] == harmless


def test_the_end_of_a_background_task_is_a_prompt(replay, guarded, session):
    file = session(["sleep 1"])
    notice = "<task-notification>\n<status>completed</status>\n</task-notification>"
    with file.open("a") as stream:
        for text in (notice, "<local-command-stdout>Compacted</local-command-stdout>"):
            print(json.dumps({"type": "user", "message": {"content": text}}), file=stream)
    ran = replay(guarded("exit 2", "UserPromptSubmit"), file)
    assert [one["text"] for one in json.loads(ran.stdout)["other_differences"]] == [notice]


def test_a_path_moves_also_where_a_shell_escapes_it(replay, guarded, session):
    file = session([r"ls /Users/someone/my\ shop\ \(old\)/src"], cwd="/Users/someone/my shop (old)")
    project = guarded("exit 2")
    replay(project, file, flags=["--save"])
    assert '"ls <root>/src"' in (project / "hook-tests/replayed.toml").read_text()


def test_a_call_that_is_decided_by_state_or_a_secret_is_not_saved(replay, guarded, session):
    project = guarded(
        'case $(cat) in *first*) : > "$HOME/x" ;; *hunter22*) exit 2 ;; *) ! [ -e ~/x ] || exit 2; esac'
    )
    ran = replay(project, session(["first", "second", "deploy --password hunter22"]), flags=["--save"])
    assert "left out 2 calls" in ran.stderr
    assert not (project / "hook-tests").exists()


def test_unknown_and_damaged_lines_are_skipped(replay, guarded, tmp_path):
    lines = list(lines_of(["ls", "push \ud83d café \x1b[31m", "push"]))
    lines[2] = lines[2].replace('"2.1.358"', '{"major": 3}')
    odd = [
        '{"type": "assistant", "message": 7}\n',
        '{"type": "future", "message": 7}\n',
        "[1]\n",
        "\n",
        "not json\n",
        "[" * 100_000 + "\n",
        lines[4].replace('"push"', '"push", "deep": ' + "[" * 600 + "]" * 600),
    ]
    text = "\ufeff" + "".join([lines[0], *odd, *lines[1:-1], lines[-1][:30]])
    file = tmp_path / "odd.jsonl"
    file.write_bytes(text.replace("\n", "\r\n").encode())
    project = guarded("! grep -q push || exit 2")
    assert blocked(replay(project, file)) == [1, 2]
    ran = replay(project, file, flags=["--allow-network"])
    assert "every recorded call may send real requests" in ran.stderr.splitlines()[0]
    assert "skipped 5 lines of odd.jsonl" in ran.stdout
    assert "\x1b" not in ran.stdout


def test_with_nothing_to_read_or_to_run_it_exits_2(replay, guarded, write, session, tmp_path):
    project = guarded("")
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "noise").write_bytes(random.Random(1).randbytes(10_000))
    causes = {"noise": "nothing could be read", "fifo": "not a regular file", "absent": "No such file"}
    for name, cause in {**causes, "home": "no transcript"}.items():
        ran = replay(project, tmp_path / name)
        assert (ran.returncode, ran.stdout) == (2, "")
        assert f"{name}: {cause}" in ran.stderr
    ran = replay(write({"notes": ""}, "bare"), session(["ls"]))
    assert ran.returncode == 2
    assert "no hook is loaded" in ran.stderr


def test_no_value_in_the_wrong_place_stops_the_reader(tmp_path):
    (real,) = (KEPT / "sessions").glob("*.jsonl")
    chance, file = random.Random(15), tmp_path / "bent.jsonl"

    def bent(value):
        if chance.random() < 0.02:
            return chance.choice([None, 7, "", "x", [], [None], {}, True])
        if isinstance(value, dict):
            return {key: bent(member) for key, member in value.items() if chance.random() > 0.02}
        return list(map(bent, value)) if isinstance(value, list) else value

    for _ in range(60):
        lines = [json.dumps(bent(json.loads(line))) for line in real.read_text().splitlines()]
        lines.insert(chance.randrange(len(lines)), chance.choice(lines))
        file.write_text("\n".join(lines))
        events = read_session(file, lambda _: None, {}).events
        with EventReader() as reader:
            assert all(reader.fields(event)["hook_event_name"] == event.name for event in events)
        assert len(events) > 10


def test_memory_does_not_grow_with_the_size_of_a_transcript(guarded, session, env):
    project = guarded("")

    def peak_mib(file):
        reader, writer = os.pipe()
        measured = [sys.executable, measure.__file__, str(writer), "-1", COMMAND]
        command = [*measured, COMMAND, "replay", project, "--transcript", file, "--format", "json"]
        subprocess.run(
            command, env=os.environ | env, pass_fds=[writer], stdout=subprocess.DEVNULL, check=True
        )
        os.close(writer)
        with open(reader) as report:
            return int(report.read()) / 1024

    large = ("Write", {"file_path": "notes", "content": "a line of text\n" * 10_000})
    assert peak_mib(session([large] * 100, output="more text\n" * 15_000)) < peak_mib(session(["ls"])) + 12


def test_ctrl_c_reports_what_is_known_and_leaves_no_hook_running(guarded, session, env):
    sleeper = f"sleep 55.{os.getpid()}"
    project = guarded(f"case $(cat) in *push*) exit 2 ;; *slow*) exec {sleeper}; esac")
    command = [COMMAND, "replay", project, "--transcript", session(["push", "slow", "push"])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | env, **pipes) as process:
        while not processes_named(sleeper) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=20)
    assert process.returncode == 130
    assert "1 call in 1 session so far: 1 decision changed, 0 failures now" in stdout
    assert processes_named(sleeper) == []
