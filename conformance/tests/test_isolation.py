"""What a process in a cell's container can and cannot do, seen from inside it."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hookproof.backends.backend import Cell
from hookproof.backends.docker.container import MEMORY, PROCESSES, Container
from hookproof.backends.docker.images import cell_image
from hookproof.executor import process, tree
from hookproof.executor.messages import ExecutorError
from hookproof.util.errors import HookproofError

PATH = "/usr/local/bin:/usr/bin:/bin"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A folder that only its owner may read, and an open one with one such file in it."""
    folders = [tmp_path_factory.mktemp(name) for name in ("private", "open, with a comma")]
    for folder, mode in zip(folders, (0o700, 0o755), strict=True):
        (folder / "secret").write_text("readable\n")
        (folder / "secret").chmod(0o600)
        (folder / "anyones").touch()
        (folder / "anyones").chmod(0o666)
        folder.chmod(mode)
    return folders


@pytest.fixture(scope="module")
def container(engine, shared):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CALLERS_SECRET", "1")
        with closing(Container(cell_image(Cell("dash"), None), shared, is_shared=True)) as opened:
            yield opened


def launch(script, *arguments, **more):
    argv = ["/bin/sh", "-c", script, "sh", *arguments]
    return {"argv": argv, "cwd": "/tmp", "env": {"PATH": PATH}, "timeout": 120, **more}


@pytest.fixture
def sh(container):
    def run(script, *arguments):
        (ended,) = container.call(process.launch, "/tmp", "/bin/sh", [launch(script, *arguments)])
        return ended["stdout"] + ended["stderr"]

    return run


def test_there_is_no_network(sh):
    assert sh("tail -n +2 /proc/net/route; grep -lx up /sys/class/net/*/operstate") == ""
    with socket.create_server(("127.0.0.1", 0)) as ours:
        connect = f"import socket; socket.create_connection({ours.getsockname()})"
        assert "ConnectionRefusedError" in sh('python3 -c "$1"', connect)


def test_the_user_has_no_privileges(sh):
    assert sh("id -u; id -G").split() == ["4242", "4242", "4343"]
    status = sh("grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status").split()[1::2]
    assert [int(value, 16) for value in status] == [0, 0, 1]


def test_only_the_scratch_folder_can_be_written(sh, container, shared):
    for path in (
        "/var/tmp/new",
        "/hookproof/lib/hookproof/executor/new",
        container.path(shared[1] / "anyones"),
    ):
        assert "Read-only file system" in sh('touch "$1"', path)
    assert sh("cp /bin/echo /tmp/echo && /tmp/echo runs") == "runs\n"


def test_what_only_the_caller_may_read_is_shared_and_left_private(sh, container, shared):
    for folder in shared:
        assert sh('cat "$1/secret"', container.path(folder)) == "readable\n"
        assert (folder / "secret").stat().st_mode & 0o777 == 0o600


def test_the_engine_applies_limits_and_gets_none_of_our_environment(container, engine):
    (found,) = engine.containers.list(filters={"label": f"hookproof={os.getpid()}"})
    assert found.attrs["HostConfig"]["Memory"] == int(MEMORY.removesuffix("g")) << 30
    assert found.attrs["HostConfig"]["PidsLimit"] == PROCESSES
    assert not any(mount["RW"] for mount in found.attrs["Mounts"])
    assert "CALLERS_SECRET=1" not in found.attrs["Config"]["Env"]


def test_a_hook_cannot_stop_the_executor_or_speak_for_it(sh):
    assert "Permission denied" in sh("kill -INT $PPID; kill -KILL $PPID; echo noise > /proc/$PPID/fd/1")
    assert sh("echo alive") == "alive\n"


def test_orphans_are_reaped_and_exit_codes_are_not(sh, container):
    assert sh('pid=$(true & echo $!); while [ -e "/proc/$pid" ]; do sleep 0.02; done; echo gone') == "gone\n"
    ended = container.call(process.launch, "/tmp", "/bin/sh", [launch(f"exit {code}") for code in range(200)])
    assert [one["exit_code"] for one in ended] == list(range(200))


def test_calls_run_at_the_same_time(sh):
    sh("mkfifo /tmp/meeting")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(sh, ["cat /tmp/meeting", "echo met > /tmp/meeting"])) == ["met\n", ""]


def test_any_bytes_cross_in_both_directions(container):
    text = "é\0\n\udcff" * 300_000
    container.call(tree.write, "/tmp/bytes", {"/tmp/bytes/\udcfe": {"content": [(text, 1)]}})
    assert container.call(tree.read, "/tmp/bytes/\udcfe") == text


def test_errors_cross_and_only_the_executor_can_be_called(container):
    with pytest.raises(ExecutorError, match="the throw-away folder"):
        container.call(tree.write, "/tmp/base", {"/tmp/elsewhere/file": {}})
    with pytest.raises(HookproofError, match="KeyError"):
        container.call(tree.write, "/tmp/base", {"/tmp/base/link": {"kind": "link"}})
    with pytest.raises(ExecutorError, match="no function of the executor"):
        container.call(os.getcwd)


def test_the_usual_tools_are_there(sh):
    script = """echo '{"a": 1}' | jq .a; node -p 2; perl -MJSON::PP -e 'print 3, $/'; awk 'BEGIN { print 4 }'
    /usr/bin/python3 -c 'print(5)'
    git init -q /tmp/repository && git -C /tmp/repository rev-parse --is-inside-work-tree"""
    assert sh(script).split() == ["1", "2", "3", "4", "5", "true"]


@pytest.mark.parametrize("flags", ["-I", "-IO"])
def test_the_standard_library_is_compiled(sh, flags):
    imports = sh(f"python3 {flags} -vc 'import json, pathlib, secrets, subprocess'").splitlines()
    sources = [line for line in imports if line.startswith("# code object from")]
    assert sources
    assert [line for line in sources if ".pyc" not in line] == []
