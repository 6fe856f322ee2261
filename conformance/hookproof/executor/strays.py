"""Find the processes that a workspace's hooks left running. That needs Linux's /proc."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time

from hookproof.executor import places


def can_find() -> bool:
    return sys.platform == "linux" and os.path.exists("/proc/self/stat")


def outlive(base: str) -> bool:
    """Whether any is still there after the moment that a killed process needs to go."""
    for _ in range(25):
        if not find(base):
            return False
        time.sleep(0.02)
    return True


def kill(base: str | None = None) -> None:
    """Those of one workspace, or all."""
    for _ in range(1000):  # they may be forking meanwhile
        found = find(base)
        if not found:
            return
        for pid in found:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.001)


def jobs(base: str) -> dict[int, str]:
    """What hooks have started in the background and left to us, with the command line of each."""
    found = {}
    for pid in find(base):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as command_line:
            if int(_status(pid)[1]) == os.getpid():
                found[pid] = os.fsdecode(command_line.read()).replace("\0", " ")
    return found


def is_descendant(pid: int) -> bool:
    """We adopt orphans, so no process that a hook starts can leave our line."""
    with contextlib.suppress(OSError):
        while pid > 1:
            pid = int(_status(pid)[1])
            if pid == os.getpid():
                return True
    return False


def find(base: str | None) -> list[int]:
    if not (can_find() and _has_children()):
        return []
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            is_running = _status(pid)[0] != b"Z"
            if is_running and is_descendant(pid) and _belongs(pid, base):
                found.append(pid)
    return found


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _belongs(pid: int, base: str | None) -> bool:
    """Where workspaces share an executor, a process is told by its environment or its working directory."""
    if base is None or not places.terms["is_shared"]:
        return True
    with open(f"/proc/{pid}/environ", "rb") as environ:
        if os.fsencode(f"{base}/") in environ.read():
            return True
    return places.is_within(os.readlink(f"/proc/{pid}/cwd"), base)


def _status(pid: int) -> list[bytes]:
    """The fields after the program's name: its state, its parent, and so on."""
    with open(f"/proc/{pid}/stat", "rb") as status:
        return status.read().rpartition(b")")[2].split()
