"""Find processes that left their process group, by a scratch folder in their environment or as their cwd."""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import time


def find(folder: str) -> list[int]:
    mark = os.fsencode(folder + "/")
    found = []
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError), open(f"{process}/environ", "rb") as environ:
            # A shell that somebody opened to look at a kept tree has a terminal; a hook never does.
            ours = mark in environ.read() or os.fsencode(os.readlink(f"{process}/cwd")).startswith(mark)
            if ours and not _has_terminal(process):
                found.append(int(os.path.basename(process)))
    return found


def outlive(folder: str) -> bool:
    """Whether any is still there after the moment that a killed process needs to go."""
    for _ in range(25):
        if not find(folder):
            return False
        time.sleep(0.02)
    return True


def kill(folder: str) -> bool:
    """Says whether there were any."""
    for attempt in range(100):  # they may be forking meanwhile
        found = find(folder)
        if not found:
            return attempt > 0
        for pid in found:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
    return True


def _has_terminal(process: str) -> bool:
    with open(f"{process}/stat", "rb") as status:
        return status.read().rpartition(b")")[2].split()[4] != b"0"
