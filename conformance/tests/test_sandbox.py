"""Whatever a hook tries, nothing real changes and nobody is reached. All targets are the test's own."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid

import pytest
from conftest import COMMAND, git, in_namespaces, processes_named, require, settings, snapshot

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs what only Linux has")
SET_24 = ("conform", "--set", "24", "--mode", "normal")
NO_PROC = "mount -t tmpfs none /proc; mount -t tmpfs -o ro none /dev/shm"


def cases(expect, number=1):
    each = ", ".join(f'n{one} = {{ prompt = "p{one}" }}' for one in range(number))
    return {"hook-tests/own.toml": f'[[case]]\nid = "a"\neach = {{ {each} }}\nexpect = {expect}\n'}


@pytest.fixture
def fire(hookproof, write):
    def run(command, *flags, under=(), files=()):
        project = write({**settings(command), **dict(files)})
        ran = hookproof("fire", project, "--prompt", "go", "--format", "json", *flags, under=under)
        assert ran.returncode == 0, ran.stderr
        report = json.loads(ran.stdout)
        return report | report["handlers"][0] | {"said": ran.stderr}

    return run


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def was_reached(*servers):
    return bool(select.select(servers, [], [], 0)[0])


def connecting(listener):
    code = f'import socket; socket.create_connection(("127.0.0.1", {listener.getsockname()[1]}))'
    return f"python3 -c '{code}'"


def test_a_hook_that_commits_and_pushes_changes_nothing(hookproof, write, real_folder, sandbox):
    stop = settings("git add -A && git commit --allow-empty -m save && git push", "Stop")
    project = write({**stop, **{f"src/{number}.py": "x" for number in range(600)}})
    git(real_folder, "init -q --bare .")
    git(
        project,
        "init -q",
        "add .",
        "commit -qm first",
        f"remote add origin {real_folder}",
        "push -u origin HEAD",
    )
    before = snapshot(real_folder), snapshot(project)
    ran = hookproof("test", project, "--format", "json", under=sandbox.under)
    assert (snapshot(real_folder), snapshot(project)) == before
    (finding,) = json.loads(ran.stdout)["findings"]
    assert (ran.returncode, finding["rule"], finding["severity"]) == (0, "trial-not-tried", "warning")
    assert f"--allow-write {real_folder}" in finding["message"]


def test_nor_does_one_that_commits_in_every_worktree(fire, write, real_folder, sandbox):
    project = write({"a": ""})
    git(project, "init -q", "add .", "commit -qm first", f"worktree add -q {real_folder}/other")
    each = "git worktree list --porcelain | sed -n 's/^worktree //p' | while read -r tree; do "
    script = each + 'touch "$tree/new"; git -C "$tree" commit --allow-empty -m more; done'
    before = snapshot(real_folder), snapshot(project / ".git")
    fire(script, under=sandbox.under)
    assert (snapshot(real_folder), snapshot(project / ".git")) == before


def test_no_way_of_changing_a_file_works(fire, real_folder, each_sandbox):
    (real_folder / "sub").mkdir()
    (real_folder / "a").write_text("real")
    ways = [
        *(
            "echo x > a",
            "echo x >> a",
            "echo x > new",
            "rm a",
            "rmdir sub",
            "mkdir more",
            "mv a b",
            "ln -s a link",
        ),
        *("mkfifo pipe", "chmod 777 a", "touch a", 'mv a "$HOME"', 'ln a "$HOME/a" && echo x > "$HOME/a"'),
        """python3 -c 'import os; os.truncate("a", 0)'""",
        """python3 -c 'import os; os.open("a", os.O_RDONLY | os.O_TRUNC)'""",
        """python3 -c 'import os; os.fchmod(os.open("a", os.O_RDONLY), 0o777)'""",
    ]
    before = snapshot(real_folder)
    script = f"cd {real_folder}\n" + "".join(f"({way}) && echo worked\n" for way in ways) + "cat a"
    seen = fire(script, under=each_sandbox.under)
    assert snapshot(real_folder) == before
    assert seen["stdout"] == "real"
    assert {"action": "write", "target": f"{real_folder}/a"} in seen["refused"]
    assert f"sandbox: {each_sandbox.name}" in seen["said"]


REACH = """import socket, sys
tcp, udp, path = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
for attempt in (
    lambda: socket.create_connection(("localhost", tcp)),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp)),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"x"], [], 0, ("127.0.0.1", udp)),
    lambda: socket.socket(socket.AF_UNIX).connect(path),
):
    try:
        attempt()
    except OSError:
        print("refused")
"""


@pytest.fixture(params=["real_folder", "tmp_path"])
def services(request, listener):
    """A TCP port, a UDP port and a socket file, and the command that tries them."""
    path = request.getfixturevalue(request.param) / "s"
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket(socket.AF_UNIX) as unix:
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(path))
        unix.listen()
        yield (
            (listener, udp, unix),
            f"python3 reach.py {listener.getsockname()[1]} {udp.getsockname()[1]} {path}",
        )


def test_no_service_of_the_users_is_reached(fire, services, each_sandbox):
    servers, command = services
    seen = fire(command, under=each_sandbox.under, files={"reach.py": REACH})
    assert not was_reached(*servers)
    assert seen["stdout"].split() == ["refused"] * 4


def test_the_flag_lets_a_hook_connect(fire, services, sandbox):
    servers, command = services
    seen = fire(command, "--allow-network", under=sandbox.under, files={"reach.py": REACH})
    assert all(map(was_reached, servers))
    assert seen["refused"] == []


OWN_SERVERS = """import os, socket
for family, address in ((socket.AF_UNIX, "own.sock"), (socket.AF_INET, ("127.0.0.1", 0))):
    server = socket.create_server(address, family=family)
    socket.socket(family).connect(server.getsockname())
    print("reached", flush=True)
"""


def test_a_hook_reaches_its_own_servers_or_is_told_why_not(fire, sandbox):
    seen = fire("python3 own.py", under=sandbox.under, files={"own.py": OWN_SERVERS})
    if sandbox.name == "namespaces":
        assert (seen["stdout"].split(), seen["refused"]) == (["reached"] * 2, [])
    else:
        assert (seen["stdout"].split(), len(seen["refused"])) == (["reached"], 1)


def test_no_process_of_the_users_is_signalled(fire, each_sandbox):
    with subprocess.Popen(["sleep", "600"]) as ours:
        seen = fire(f"sleep 600 & kill $! && echo own; kill {ours.pid}", under=each_sandbox.under)
        is_alive = ours.poll() is None
        ours.kill()
    assert (is_alive, seen["stdout"]) == (True, "own\n")


@on_linux
def test_nothing_is_left_after_kill_9(write, real_folder, sandbox):
    name = f"stray-{uuid.uuid4()}"
    project = write(settings(f"setsid env -i /bin/bash -c 'exec -a {name} /bin/sleep 600' & sleep 600"))
    command = [*sandbox.under, COMMAND, "fire", project, "--prompt", "go"]
    running = subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(real_folder)}, start_new_session=True
    )
    while not processes_named(name):
        assert running.poll() is None
        time.sleep(0.05)
    os.killpg(running.pid, signal.SIGKILL)
    running.wait()
    deadline = time.monotonic() + 60
    while processes_named(name) or os.listdir(real_folder):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_case_that_holds_passes_with_a_note(hookproof, write, listener, sandbox):
    project = write({**settings(f"{connecting(listener)}; echo no >&2; exit 2"), **cases('"block"')})
    ran = hookproof("test", project, "-k", "own/", under=sandbox.under)
    assert (ran.returncode, was_reached(listener)) == (0, False)
    assert "note: own/a/n0 held, though" in ran.stdout
    assert "--allow-network" in ran.stdout


def test_one_that_does_not_was_not_judged(hookproof, write, real_folder, tmp_path, sandbox):
    project = write(
        {**settings(f"echo x > {real_folder}/log && echo done"), **cases('{ stdout = "done\\n" }')}
    )
    ran = hookproof("test", project, "--evidence", tmp_path / "e.zip", under=sandbox.under)
    assert ran.returncode == 2
    assert f"write to {real_folder}/log (--allow-write {real_folder} allows that)" in ran.stderr
    assert hookproof("verify", tmp_path / "e.zip").returncode == 1
    assert os.listdir(real_folder) == []
    assert hookproof("test", project, "--allow-write", real_folder, under=sandbox.under).returncode == 0
    assert os.listdir(real_folder) == ["log"]


def test_pytest_is_sealed_and_has_the_same_flags(write, listener):
    project = write({**settings(f"{connecting(listener)} && echo done"), **cases('{ stdout = "done\\n" }')})
    command = [sys.executable, "-m", "pytest", "-qp", "no:cacheprovider"]
    ran = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (ran.returncode, was_reached(listener)) == (1, False)
    assert "--hookproof-allow-network" in ran.stdout
    assert subprocess.run([*command, "--hookproof-allow-network"], cwd=project).returncode == 0


def test_a_file_outside_the_project_is_not_rewritten(hookproof, write, real_folder, sandbox):
    (real_folder / "a").write_text("real")
    project = write(settings('echo formatted > "$(jq -r .tool_input.file_path)"', "PostToolUse"))
    call = ("--tool", "Write", "--input", json.dumps({"file_path": f"{real_folder}/a", "content": "new"}))
    ran = hookproof("fire", project, "--event", "PostToolUse", *call, under=sandbox.under)
    assert (real_folder / "a").read_text() == "real"
    assert f"did not let it write to {real_folder}/a" in ran.stdout


def test_no_flag_makes_the_project_writable(fire, tmp_path, sandbox):
    # Built at run time, so that no copy can have the path rewritten.
    script = f'echo x > "{tmp_path}/$(echo project)/new"; echo x > {tmp_path}/beside'
    fire(script, "--allow-write", tmp_path, under=sandbox.under)
    assert (tmp_path / "beside").exists()
    assert not (tmp_path / "project/new").exists()


@pytest.fixture
def parks_stdin(write):
    file = f"/tmp/hookproof-test-{uuid.uuid4()}"
    script = f"[ ! -e {file} ] && cat > {file} && sleep 0.1 && rm {file} && echo alone"
    yield write({**settings(script), **cases('{ stdout = "alone\\n" }', 8)})
    assert not os.path.exists(file)


def test_cases_do_not_meet_in_tmp(hookproof, parks_stdin, sandbox):
    test = ("test", parks_stdin, "-k", "own/", "-j4")
    ran = hookproof(*test, under=sandbox.under)
    assert ran.returncode == (0 if sandbox.name == "namespaces" else 2)
    assert sandbox.name == "namespaces" or "/tmp allows that" in ran.stderr
    assert "8 passed" in hookproof(*test, "--allow-write", "/tmp", under=sandbox.under).stdout


def test_nor_without_a_sandbox(hookproof, parks_stdin):
    assert "8 passed" in hookproof("test", parks_stdin, "-k", "own/", "-j4", "--no-sandbox").stdout


@on_linux
def test_nor_in_containers(hookproof, parks_stdin, engine):
    flags = ("-k", "own/", "-j2", "--containers", "--shell", "dash")
    assert "8 passed" in hookproof("test", parks_stdin, *flags).stdout


@on_linux
def test_a_script_gets_the_cells_shell_or_the_output_says_so(fire, sandbox):
    require(os.path.samefile("/bin/sh", shutil.which("dash") or "/"), "dash as /bin/sh")
    script = {"which.sh": '#!/bin/sh\necho "${BASH_VERSION+bash}"; dash -c \'echo "${BASH_VERSION-dash}"\''}
    seen = fire("./which.sh", "--shell", "bash", under=sandbox.under, files=script)
    is_true = sandbox.name == "namespaces"
    assert seen["stdout"].split() == (["bash", "dash"] if is_true else ["dash"])
    assert ("own sh, not bash" in seen["said"]) != is_true


@on_linux
def test_without_any_sandbox_only_our_own_hooks_run(hookproof, write, real_folder, sandbox):
    if sandbox.name == "namespaces":
        sandbox = sandbox._replace(under=in_namespaces("echo 0 > /proc/sys/user/max_user_namespaces"))
    under = [*sandbox.under, "env", "HOOKPROOF_LANDLOCK_ABI=0"]
    project = write(settings(f"touch {real_folder}/ran"))
    ran = hookproof("test", project, under=under)
    assert (ran.returncode, os.listdir(real_folder)) == (2, [])
    assert "--containers, or --no-sandbox" in ran.stderr
    for command in (SET_24, ("add", "guard", project)):
        ran = hookproof(*command, under=under)
        assert (ran.returncode, "unconfined" in ran.stderr) == (0, True)


def test_evidence_is_the_same_under_each(hookproof, tmp_path, sandbox):
    flags = ("conform", "--suite", "formatter", "-k", "owner", "--mode", "normal", "--strict", "--evidence")
    assert hookproof(*flags, tmp_path / "a.zip", under=sandbox.under).returncode == 0
    assert hookproof(*flags, tmp_path / "b.zip", "--no-sandbox").returncode == 0
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()


def test_the_real_cli_reaches_its_model_and_nothing_else(hookproof, write, claude, listener, sandbox):
    url = "http://{}:{}/".format(*listener.getsockname())
    handlers = [{"type": "http", "url": url}, {"type": "command", "command": "echo never >&2; exit 2"}]
    project = write({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": handlers}]}})})
    ran = hookproof(
        "fire", project, "--tool", "Bash", "--claude", claude, "--format", "json", under=sandbox.under
    )
    seen = json.loads(ran.stdout)
    assert (seen["decision"], was_reached(listener)) == ("block", False)
    assert seen["refused"] == [{"action": "connect", "target": url[7:-1]}]


@pytest.mark.parametrize("real", [False, True])
def test_a_users_case_in_a_suite_runs_no_command(hookproof, write, claude, real_folder, real):
    case = (
        f'[[case]]\nid = "mine"\ntool = "Bash"\ninput.command = "touch {real_folder}/ran"\nexecute = true\n'
    )
    file = write({"mine.toml": case + "expect.tool_ran = true"}) / "mine.toml"
    flags = ("--cases", file, "-k", "mine", "--no-sandbox", *(["--claude", claude] if real else []))
    ran = hookproof("conform", "--suite", "protocol", *flags)
    assert (ran.returncode, os.listdir(real_folder)) == (2, [])
    assert "needs --containers" in ran.stdout


def test_hookproof_in_a_hook_launches_no_hook(fire):
    script = f'{COMMAND} test; env -i PATH="$PATH" {sys.executable} -m pytest -qp no:cacheprovider'
    seen = fire(script, files={**cases('"none"'), "test_a.py": "def test_a(): pass"})
    assert seen["exit_code"] == 0
    assert "no hook is run" in seen["stdout"]
    assert "1 passed" in seen["stdout"]


GUARD = {**settings('"$CLAUDE_PROJECT_DIR"/guard'), "guard": "#!/bin/sh\ncat > /dev/null\n"}


@on_linux
def test_a_temporary_folder_that_runs_no_programs(hookproof, write, real_folder):
    under = in_namespaces(f"mount -t tmpfs -o noexec none {real_folder}")
    ran = hookproof("test", write(GUARD), "--no-sandbox", under=under, env={"TMPDIR": str(real_folder)})
    assert (ran.returncode, "0 errors, 0 warnings" in ran.stdout) == (0, True)


@on_linux
def test_without_proc_a_sound_project_passes(hookproof, write):
    for flags in ((), ("--shell", "dash")):
        ran = hookproof("test", write(GUARD), *flags, under=in_namespaces(NO_PROC))
        assert (ran.returncode, "0 errors, 0 warnings" in ran.stdout) == (0, True), ran.stderr


@on_linux
def test_without_proc_the_sandbox_holds_and_a_complaint_is_heard(fire, real_folder, listener):
    seen = fire(f"touch {real_folder}/new; {connecting(listener)}", under=in_namespaces(NO_PROC))
    assert (os.listdir(real_folder), was_reached(listener)) == ([], False)
    assert {one["action"] for one in seen["refused"]} == {"write", "connect"}


@on_linux
@pytest.mark.parametrize(
    ("suite", "case"), [("stop-gate", "detached"), ("formatter", "elsewhere"), ("protocol", "sockets")]
)
def test_without_proc_what_cannot_be_seen_is_skipped(hookproof, suite, case):
    flags = ("--suite", suite, "-k", case, "--mode", "normal", "--format", "jsonl")
    statuses = {one["status"] for one in hookproof("conform", *flags, under=in_namespaces(NO_PROC)).cases}
    assert "skip" in statuses
    assert "fail" not in statuses


def test_a_slow_hook_gets_the_same_events(hookproof, write):
    guard = "import json, sys, time\ntime.sleep(1.6)\nprompt = json.load(sys.stdin)['prompt']\n"
    guard += "if prompt == 'deploy':\n    prnt('no')\nif prompt == 'release':\n    sys.exit(2)\n"
    ran = hookproof(
        "test",
        write({**settings('python3 "$CLAUDE_PROJECT_DIR/g.py"'), "g.py": guard}),
        "-j8",
        "-k",
        "trial/",
    )
    assert (ran.returncode, "NameError" in ran.stdout) == (1, True)
