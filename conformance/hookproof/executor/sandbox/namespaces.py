"""Give an executor its own users, mounts, processes and network."""

from __future__ import annotations

import contextlib
import fcntl
import os
import socket
import struct

from hookproof.executor import places
from hookproof.executor.sandbox import kernel, mounts

_USERS, _MOUNTS, _PROCESSES, _IPC, _NETWORK = 0x10000000, 0x20000, 0x20000000, 0x8000000, 0x40000000
_SET_INTERFACE_FLAGS = 0x8914
_UP = 1

_failure: OSError | None = None  # of the fork that made this process


def fork(keep_network: bool) -> int:
    """As `os.fork`, with the child in new namespaces. Only its parent can give it more than one user."""
    global _failure
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if pid := os.fork():
            theirs.close()
            if ours.recv(1):
                with contextlib.suppress(OSError):  # the child will find that it can mount nothing
                    _map_users(pid)
            return pid
        ours.close()
        try:
            kernel.call("unshare", _USERS | _MOUNTS | _PROCESSES | _IPC | (0 if keep_network else _NETWORK))
            theirs.send(b"!")
            theirs.recv(1)
        except OSError as error:
            _failure = error
    return 0


def settle_in() -> None:
    """In the child: go on as process 1, whose end takes every other process with it."""
    if _failure:
        raise _failure
    if pid := os.fork():
        os.closerange(3, 1024)
        os.waitpid(pid, 0)
        os._exit(0)
    mounts.seal()
    if not places.terms["allow_network"]:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _map_users(pid: int) -> None:
    """Each id stands for itself. Root may map them all; anybody else, only their own."""
    _write(f"/proc/{pid}/setgroups", "deny")
    for name, own in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
        with open(f"/proc/self/{name}") as known:
            ranges = [line.split() for line in known]
        try:
            _write(f"/proc/{pid}/{name}", "".join(f"{first} {first} {size}\n" for first, _, size in ranges))
        except PermissionError:
            _write(f"/proc/{pid}/{name}", f"{own} {own} 1\n")


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as stream:
        stream.write(text.encode())
