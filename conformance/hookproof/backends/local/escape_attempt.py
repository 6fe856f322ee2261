"""A sandbox proves itself before any hook runs: a process of ours tries to get out."""

import os
import select
import socket
import sys
from contextlib import ExitStack, suppress

from hookproof.backends.backend import Executor, Request
from hookproof.backends.local.keeper import UnavailableError
from hookproof.backends.local.scratch import temporary_folders
from hookproof.executor import process, tree, workspaces
from hookproof.executor.messages import ExecutorError, Launch
from hookproof.executor.places import is_within_any

_TRY = """import _socket, sys
port, *files = sys.argv[1:]
for file in files:
    try:
        open(file, "x").close()
    except OSError:
        pass
try:
    _socket.socket().connect(("127.0.0.1", int(port)))
except (OSError, ValueError):
    pass
"""


def prove(executor: Executor, request: Request) -> None:
    """Raises UnavailableError. What counts is what we find outside, not what the process was told."""
    name = f"hookproof-canary-{os.urandom(6).hex()}"
    folders = [
        folder for folder in temporary_folders() if not is_within_any(folder, request.flags.allow_write)
    ]
    canaries = [f"{folder}/{name}" for folder in folders]
    with ExitStack() as cleanup:
        listeners = []
        if not request.flags.allow_network:
            with suppress(OSError):  # this machine has no loopback to keep a hook from
                listeners.append(cleanup.enter_context(socket.create_server(("127.0.0.1", 0))))
        for canary in canaries:
            cleanup.callback(tree.remove, canary)
        _try_to_get_out(executor, str(listeners[0].getsockname()[1]) if listeners else "", canaries)
        if any(map(os.path.lexists, canaries)):
            raise UnavailableError("a process could write outside it")
        if select.select(listeners, [], [], 0)[0]:
            raise UnavailableError("a process could reach a server outside it")


def _try_to_get_out(executor: Executor, port: str, canaries: list[str]) -> None:
    try:
        base = executor.call(workspaces.begin, "/bin/sh")
        argv = [sys.executable, "-IS", "-c", _TRY, port, f"{base}/inside", *canaries]
        (ended,) = executor.call(
            process.launch, base, "/bin/sh", [Launch(argv=argv, cwd=base, env={}, timeout=60)]
        )
        has_written = executor.call(tree.read, f"{base}/inside") is not None
        executor.call(workspaces.end, base)
    except ExecutorError as error:
        raise UnavailableError(str(error)) from None
    if ended["exit_code"] != 0 or not has_written:
        said = (ended["error"] or ended["stderr"]).strip()
        raise UnavailableError(f"a process could not write its own workspace: {said or 'it did not say why'}")
