"""Start the keeper of `executor.local_main`, and have it fork executors."""

import atexit
import itertools
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

from hookproof.backends import wire
from hookproof.backends.backend import P, R
from hookproof.backends.local.scratch import neutral_folder
from hookproof.executor.messages import EXECUTOR_ENV, RUN_FOLDER, Terms
from hookproof.util.errors import HookproofError
from hookproof.util.paths import PACKAGE

# What it imports stays for good. The collector would only walk that, and copy it in each fork.
_MAIN = f"""import gc, sys
gc.set_threshold(50_000)
sys.path.append({str(PACKAGE.parent)!r})
from hookproof.executor.local_main import main
main()"""
_STOPPED = "the process that launches hooks has stopped: it was killed, or ran out of memory"


class UnavailableError(HookproofError):
    """This machine cannot confine a hook in that way."""


class LocalExecutor:
    def __init__(self, connection: socket.socket) -> None:
        self.is_alive = True
        self._connection, self._answers = connection, connection.makefile("rb")

    def exchange(self, line: bytes) -> bytes:
        answer = b""
        try:
            with suppress(OSError):
                self._connection.sendall(line)
                answer = self._answers.readline()
        finally:
            if not answer.endswith(b"\n"):  # also after Ctrl-C: the next call would get this one's answer
                self.interrupt()
        if not answer.endswith(b"\n"):
            raise HookproofError(_STOPPED)
        return answer

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        _, outcome, value = json.loads(self.exchange(wire.request(0, function, args, kwargs)))
        return cast(R, wire.returned(function, outcome, value))

    def path(self, shared: Path) -> str:
        return str(shared)

    def interrupt(self) -> None:
        """An executor that loses its connection kills its hooks, and ends."""
        self.is_alive = False
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        self._answers.close()
        self._connection.close()


class Keeper:
    def __init__(self) -> None:
        name = f"{RUN_FOLDER}{os.urandom(5).hex()}"
        self.folder = f"{neutral_folder()}/{name}"
        self.second_disk = f"/dev/shm/{name}-other" if os.access("/dev/shm", os.W_OK) else None
        self.search_path = _search_path()
        self._numbers, self._sending = itertools.count(), threading.Lock()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-IS", "-c", _MAIN, self.folder, *filter(None, [self.second_disk])],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={"PATH": self.search_path, **EXECUTOR_ENV},
                start_new_session=True,  # so that it outlives a signal to our process group
            )

    def fork(self, terms: Terms) -> LocalExecutor:
        ours, theirs = socket.socketpair()
        with theirs, self._sending, suppress(OSError):  # the executor's silence will say so
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
        executor = LocalExecutor(ours)
        own = {"folder": f"{self.folder}/{next(self._numbers):03}", "second_disk": self.second_disk}
        try:
            if cause := executor.exchange(json.dumps({**terms, **own}).encode() + b"\n").strip():
                raise UnavailableError(cause.decode(errors="replace"))
        except BaseException:
            executor.close()
            raise
        return executor

    def close(self) -> None:
        """When this returns, no process and no file of the run is left."""
        self._control.close()
        self._process.wait()


_started_ahead: list[Keeper] = []


def start_ahead() -> None:
    """A keeper takes a third as long to start as a command does, and can do that on another core."""
    with suppress(HookproofError):  # whoever needs one will meet this error again
        _started_ahead.append(keeper := Keeper())
        atexit.register(keeper.close)


def new_keeper() -> Keeper:
    if _started_ahead and _started_ahead[0].search_path == _search_path():  # a flag can change it
        return _started_ahead.pop()
    return Keeper()


def _search_path() -> str:
    return os.pathsep.join(map(os.path.abspath, os.get_exec_path()))
