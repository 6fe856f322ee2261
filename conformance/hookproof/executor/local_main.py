"""The keeper of a run's executors on this machine.

For each socket that it is sent, it forks an executor that answers the calls there, one at a time. However
hookproof ends, those sockets close. The keeper then kills all that is left and removes the run's folders.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
from typing import NoReturn

from hookproof.executor import calls, places, process, strays, tree
from hookproof.executor.messages import Terms
from hookproof.executor.sandbox import kernel, namespaces
from hookproof.executor.writing import spawning

_USED_BY_ALL = ("cell_setup", "changes", "workspaces")  # modules that each executor would import for itself
_REAP_EVERY = 20  # milliseconds


def main() -> None:
    folders = sys.argv[1:]
    control = socket.socket(fileno=0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _adopt_orphans()
    for name in _USED_BY_ALL:
        importlib.import_module(f"{calls.PACKAGE}.{name}")
    executors = []
    try:
        for folder in folders:
            os.mkdir(folder, 0o700)
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as connection, contextlib.suppress(ValueError):
                executors.append(_fork(connection))
    finally:
        for pid in executors:  # each ends its own hooks, unless it was killed
            os.waitpid(pid, 0)
        strays.kill()
        for folder in folders:
            tree.remove(folder)
    os._exit(0)


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)


def _fork(connection: socket.socket) -> int:
    """The first line on the socket has the terms. The answer says why they cannot be met, or is empty."""
    terms: Terms = json.loads(connection.makefile("rb").readline())
    os.mkdir(terms["folder"])
    pid = namespaces.fork(terms["allow_network"]) if terms["mechanism"] == "namespaces" else os.fork()
    if pid == 0:
        try:
            _serve(connection, terms)
        finally:
            _quit()
    return pid


def _serve(connection: socket.socket, terms: Terms) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the keeper's socket
    places.terms.update(terms)
    try:
        _confine()
    except OSError as error:
        connection.sendall(f"{error.strerror}\n".encode())
        return
    threading.Thread(target=_stand_by, args=(connection,)).start()
    connection.sendall(b"\n")
    for request in connection.makefile("rb"):
        connection.sendall(calls.answer(request))


def _confine() -> None:
    mechanism = places.terms["mechanism"]
    if mechanism == "namespaces":
        namespaces.settle_in()
    _adopt_orphans()
    if mechanism in ("namespaces", "landlock"):
        kernel.drop_capabilities()


def _stand_by(connection: socket.socket) -> NoReturn:
    """Notice that hookproof has gone, also in the middle of a call."""
    hang_up = select.poll()
    hang_up.register(connection, select.POLLHUP)
    while not hang_up.poll(_REAP_EVERY):
        if sys.platform == "linux":
            process.reap_orphans()
    _quit()


def _quit() -> NoReturn:
    try:
        spawning.acquire(timeout=1)  # nothing new is to start
        process.interrupt()
        strays.kill()
    finally:
        os._exit(0)
