"""Start processes as Claude Code does, with sockets for all three streams, and leave none behind."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from typing import Any

from hookproof.executor import strays
from hookproof.executor.messages import Launch, Process, blank_report
from hookproof.executor.sandbox import spawn
from hookproof.executor.sandbox.stderr_signs import refusals_in
from hookproof.executor.writing import CHUNK, chunks, spawning

OUTPUT_LIMIT = 8 << 20
_KEPT_OF_A_FLOOD = 200
_LINGER = 0.3  # seconds that a forked child may go on writing after the hook itself has exited
_PATIENCE_WITH_JOBS = 1.0
_MEASURE = os.path.join(os.path.dirname(__file__), "measure.py")

alive: set[subprocess.Popen[bytes]] = set()


def launch(base: str, shell: str, launches: list[Launch]) -> list[Process]:
    """Run these at the same time in a workspace, and wait for them all."""
    with selectors.PollSelector() as selector, contextlib.ExitStack() as cleanup:
        children: list[_Child] = []
        for one in launches:
            for child in children:  # or its time would include the starts of all that follow it
                child.notice_exit()
            children.append(cleanup.enter_context(_Child(one, base, shell, selector)))
        running = children
        while running := [child for child in running if not child.settle()]:
            pause = min(child.patience() for child in running)
            if pause < 0.001:  # poll() cannot wait for less than a millisecond
                time.sleep(pause)
                pause = 0
            for key, _ in selector.select(pause):
                key.data(key.fileobj)
    return [child.report for child in children]


def interrupt() -> None:
    """Kill whatever is running, so that every launch returns."""
    for process in list(alive):
        kill_group(process)


def reap_orphans() -> None:
    """Orphans become our children. A hook that waits for one to go must not see it linger."""
    with spawning, contextlib.suppress(ChildProcessError):
        launched = {process.pid for process in list(alive)}
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid in launched:  # its launch wants the exit code
                return
            os.waitpid(ended.si_pid, 0)


def start(base: str, argv: list[str], **options: Any) -> spawn.Spawned:
    """Start a confined process in a session of its own. The options are those of `spawn.confined`."""
    with spawning:
        spawned = spawn.confined(base, argv, start_new_session=True, **options)
        alive.add(spawned.process)
    return spawned


def stop(process: subprocess.Popen[bytes]) -> None:
    kill_group(process)
    process.wait()
    alive.discard(process)


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class _Child:
    def __init__(self, launch: Launch, base: str, shell: str, selector: selectors.BaseSelector) -> None:
        self.report = blank_report("exited")
        self._launch, self._base, self._shell, self._selector = launch, base, shell, selector
        self._process: subprocess.Popen[bytes] | None = None
        self._input = chunks(launch.get("stdin", []))
        self._unsent = memoryview(b"")
        self._open: set[socket.socket] = set()
        self._exited_at: float | None = None
        self._is_measured = "max_file_size" in launch or launch.get("measure_memory", False)

    def __enter__(self) -> _Child:
        ours, theirs = zip(*(socket.socketpair() for _ in range(4 if self._is_measured else 3)))
        self._stdin = ours[0]
        self._output = {stream: bytearray() for stream in ours[1:]}
        try:
            self._process, self._watched = self._spawn(theirs)
        except (OSError, ValueError) as error:
            self.report["ending"] = "not-started"
            self.report["error"] = getattr(error, "strerror", None) or str(error)
            return self
        finally:
            for stream in theirs:
                stream.close()
        self._started_at = self._heard_at = time.monotonic()
        self._stdin.setblocking(False)
        self._watch(self._stdin, selectors.EVENT_WRITE, self._feed)
        self._feed(self._stdin)
        for stream in self._output:
            self._watch(stream, selectors.EVENT_READ, self._drain)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        for stream in (self._stdin, *self._output):
            stream.close()

    def _spawn(self, streams: tuple[socket.socket, ...]) -> spawn.Spawned:
        launch, argv = self._launch, self._launch["argv"]
        program = self._shell if argv[0] == "/bin/sh" else argv[0]
        extra = [stream.fileno() for stream in streams[3:]]
        if self._is_measured:
            size = str(launch.get("max_file_size", -1))
            argv = [sys.executable, "-IS", _MEASURE, *map(str, extra), size, program, *argv]
            program = sys.executable
        return start(
            self._base,
            argv,
            is_traced=launch.get("trace", False),
            executable=program,
            stdin=streams[0].fileno(),
            stdout=streams[1].fileno(),
            stderr=streams[2].fileno(),
            pass_fds=extra,
            cwd=launch["cwd"],
            env=launch["env"],
            umask=launch.get("umask", 0o022),
        )

    def _watch(self, stream: socket.socket, event: int, action: object) -> None:
        self._open.add(stream)
        self._selector.register(stream, event, action)

    def _forget(self, stream: socket.socket) -> None:
        self._open.remove(stream)
        self._selector.unregister(stream)

    def _feed(self, stream: socket.socket) -> None:
        try:
            while True:
                self._unsent = self._unsent or memoryview(next(self._input))
                self._unsent = self._unsent[stream.send(self._unsent) :]
        except BlockingIOError:
            return
        except (StopIteration, ConnectionError):  # all sent, or left unread, which is no fault
            self._forget(stream)
        if not self._launch.get("hold_stdin"):
            with contextlib.suppress(OSError):
                stream.shutdown(socket.SHUT_WR)

    def _drain(self, stream: socket.socket) -> None:
        data = stream.recv(CHUNK)
        self._heard_at = time.monotonic()
        self._output[stream] += data
        if not data:
            self._forget(stream)
        elif len(self._output[stream]) > OUTPUT_LIMIT:
            self.report["ending"] = "flooded"

    def _listening(self) -> bool:
        return not self._open.isdisjoint(self._output)

    def patience(self) -> float:
        """How long to wait for news. Closed streams mean that the exit is most likely an instant away."""
        return 0.02 if self._listening() else min(0.02, 0.0002 + (time.monotonic() - self._heard_at) / 2)

    def notice_exit(self) -> None:
        if self._process and self._exited_at is None and self._process.poll() is not None:
            self._exited_at = time.monotonic()

    def settle(self) -> bool:
        """Complete the report if the launch is over, and say whether it is."""
        if self._process is None:
            return True
        self.notice_exit()
        now = time.monotonic()
        if self.report["ending"] == "flooded":
            for output in self._output.values():
                del output[_KEPT_OF_A_FLOOD:]
        elif self._exited_at is not None:
            if self._listening() and now < self._exited_at + _LINGER:
                return False
            self.report["jobs"] = self._awaited_jobs()
            if self.report["jobs"] and now < self._exited_at + _PATIENCE_WITH_JOBS:
                return False
            self.report["exit_code"] = self._process.returncode
        elif now > self._started_at + self._launch["timeout"]:
            self.report["ending"] = "timed-out"
        else:
            return False
        self._collect()
        self._stop()
        return True

    def _awaited_jobs(self) -> list[str]:
        running = strays.jobs(self._base).values() if self._launch.get("awaits_jobs") else []
        return [job for job in running if job not in self._launch.get("long_jobs", [])]

    def _unfinished_jobs(self) -> list[int]:
        too_long = [*self.report["jobs"], *self._launch.get("long_jobs", [])]
        running = strays.jobs(self._base) if too_long and self._exited_at else {}
        return [pid for pid, job in running.items() if job in too_long]

    def _collect(self) -> None:
        stdout, stderr, *peak = (data.decode(errors="surrogateescape") for data in self._output.values())
        self.report["stdout"], self.report["stderr"] = stdout, stderr
        self.report["memory_kib"] = int(peak[0]) if any(peak) else None
        self.report["seconds"] = (self._exited_at or time.monotonic()) - self._started_at
        watched = self._watched
        self.report["refusals"] = list(watched.refusals) if watched else refusals_in(self._base, stderr)
        if watched and watched.tracer:
            self.report["trace"] = watched.tracer.trace(self._unfinished_jobs())
        if self._launch.get("find_strays"):
            self.report["strays"] = strays.outlive(self._base)

    def _stop(self) -> None:
        for stream in list(self._open):
            self._forget(stream)
        if self._process is not None:
            stop(self._process)
            self._process = None
