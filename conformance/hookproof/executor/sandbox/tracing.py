"""Note what a launch looks for, reads, writes and runs. Nothing is decided here."""

from __future__ import annotations

import functools
import os
import re
import shutil
import struct
from collections.abc import Collection
from typing import NamedTuple

from hookproof.executor import places
from hookproof.executor.messages import Access, AccessKind, Trace
from hookproof.executor.sandbox import file_calls
from hookproof.executor.sandbox.bounds import Bounds
from hookproof.executor.sandbox.seccomp import ASK, SystemCall, Trap

_MOST_ACCESSES, _MOST_PROGRAMS, _MOST_ARGUMENTS = 2000, 200, 40
# For each call, the arguments that hold its path, and the descriptor from which that starts.
_LOOKS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("open", "stat", "lstat", "access", "execve"), (0, None)),
    **dict.fromkeys(("openat", "newfstatat", "statx", "faccessat", "faccessat2"), (1, 0)),
}
_STATUS = re.compile(r"^(?:Name|Tgid|PPid):\t(.*)", re.MULTILINE)
_OPENS = ("open", "openat", "execve")

# With this flag in that argument, the call is an `fstat`. About half of all are.
_ABOUT_A_DESCRIPTOR, _FLAGS_AT = 0x1000, {"newfstatat": 3, "statx": 2}

TRAPS = tuple(Trap(call, ASK, _FLAGS_AT.get(call), _ABOUT_A_DESCRIPTOR, unless=True) for call in _LOOKS)


def note_a_look_at_a_log(call: SystemCall, place: places.Place) -> None:
    """Most calls are about other files, so all that they cost is a glance at the name."""
    if call.name not in _LOOKS:
        return
    argument, start = _LOOKS[call.name]
    name = call.text(call.arguments[argument])
    if name.rpartition("/")[2] in place.log_names and not file_calls.paths_changed_by(call):
        path = file_calls.resolved(call, name, file_calls.start_of(call, start))
        place.journal.has_read_a_log |= os.path.exists(path)


class _Thread(NamedTuple):
    program: str
    line: tuple[int, ...]  # its process, that one's parent, and so on


class Tracer:
    def __init__(self, bounds: Bounds, path: str) -> None:
        self._bounds, self._path = bounds, path
        self._last_on_the_path = path.rpartition(os.pathsep)[2]  # a search that fails gets as far as this
        self._accesses: dict[tuple[AccessKind, str], list[_Thread]] = {}  # with those that made each
        # Until the next write.
        self._real_folder, self._exists = functools.cache(os.path.realpath), functools.cache(os.path.exists)
        self._ran: list[list[str]] = []
        self._sought: dict[str, None] = {}  # programs
        self._threads: dict[int, _Thread] = {}
        self._lines: dict[int, tuple[int, ...]] = {}  # by process; they outlast an `execve`

    def note(self, call: SystemCall) -> None:
        written = file_calls.paths_changed_by(call)
        for path in written:
            self._real_folder.cache_clear()
            self._exists.cache_clear()
            self._add("wrote", path, call)
        if written or call.name not in _LOOKS:
            return
        if call.name != "execve" and self._thread(call).program == "git":  # it looks at every file
            return
        place, start = _LOOKS[call.name]
        name = call.text(call.arguments[place])
        if not name:
            return  # it asks about a descriptor
        if os.path.dirname(name) == self._last_on_the_path:
            self._sought[os.path.basename(name)] = None
        if call.name == "execve":
            self._note_program(call, name)
        if not os.path.isabs(name) or self._bounds.is_throw_away(name):
            path = file_calls.absolute(call, name, file_calls.start_of(call, start))
            path = file_calls.in_its_real_folder(path, self._real_folder)
            found: AccessKind = "read" if call.name in _OPENS else "found"
            self._add(found if self._exists(path) else "missed", path, call)
        if call.name == "execve":
            self._threads.pop(call.pid, None)

    def trace(self, unfinished_jobs: Collection[int]) -> Trace:
        """How far a job has come is chance, so nothing counts of it but what it has read."""
        files = []
        for (how, path), threads in list(self._accesses.items()):
            finished = [one for one in threads if not any(pid in unfinished_jobs for pid in one.line)]
            if finished or how == "read":
                files.append(Access(how=how, path=path, by=threads[0].program))
        return Trace(
            files=files,
            ran=list(self._ran),
            missing=[name for name in list(self._sought) if not shutil.which(name, path=self._path)],
        )

    def _add(self, how: AccessKind, path: str, call: SystemCall) -> None:
        thread = self._thread(call)
        if len(self._accesses) >= _MOST_ACCESSES or thread in self._accesses.get((how, path), ()):
            return
        if not self._bounds.is_throw_away(path) or places.lies_in_a_cache(path):
            return
        if thread.program != "git" or (how == "wrote" and "/.git/" not in path):
            self._accesses.setdefault((how, path), []).append(thread)

    def _thread(self, call: SystemCall) -> _Thread:
        if call.pid not in self._threads:
            with open(f"/proc/{call.pid}/status", "rb", buffering=0) as status:
                program, *numbers = _STATUS.findall(status.read(512).decode(errors="replace"))
            process, parent = map(int, numbers)
            line = self._lines.setdefault(process, (process, *self._lines.get(parent, [parent])))
            self._threads[call.pid] = _Thread(program, line)
        return self._threads[call.pid]

    def _note_program(self, call: SystemCall, name: str) -> None:
        if len(self._ran) >= _MOST_PROGRAMS or not os.path.isfile(file_calls.resolved(call, name)):
            return
        table = call.read(call.arguments[1], 8 * _MOST_ARGUMENTS)
        argv = []
        for (address,) in struct.iter_unpack("Q", table[: len(table) // 8 * 8]):
            if not address:
                break
            argv.append(call.text(address))
        self._ran.append(argv or [name])
