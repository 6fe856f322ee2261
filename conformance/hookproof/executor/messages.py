"""The values that pass between the executor and its caller."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

Runs = Sequence[tuple[str, int]]  # content as (text, times) pairs
NESTED = "HOOKPROOF_NESTED"  # a variable, and a file on the PATH, of every hook that hookproof launches
RUN_FOLDER = "hookproof-run-"  # how the name of a run's temporary folder starts
# With more arenas, malloc opens a file in the thread that a filter stops, and holds up the watcher for good.
EXECUTOR_ENV = {"LC_ALL": "C.UTF-8", "MALLOC_ARENA_MAX": "1"}
ANSWER_LIMIT = 256 << 20  # bytes in the answer to one call


class ExecutorError(Exception):
    """The executor could not do what it was asked. That is never a hook's failure."""


Mechanism = Literal["namespaces", "landlock", "seatbelt", "container", "none"]


class Terms(TypedDict):
    """What an executor is started with."""

    mechanism: Mechanism  # that confines its launches
    folder: str  # its own, for cells and workspaces
    second_disk: str | None  # a folder on another file system
    is_shared: bool  # it serves several workspaces at once
    allow_network: bool
    allow_write: list[str]
    landlock_abi: int | None  # use nothing newer


class Refusal(TypedDict):
    """Something that a hook reached for, and that the sandbox kept from it."""

    action: Literal["write", "connect", "resolve", "listen", "signal"]
    target: str


AccessKind = Literal["read", "found", "missed", "wrote"]  # found: it asked about the path, which is there


class Access(TypedDict):
    how: AccessKind
    path: str
    by: str  # the program's name; that of a script, if it was started through its #! line


class Trace(TypedDict):
    """What the processes of one launch did, in order."""

    files: list[Access]  # in the throw-away places, each once; not what git looks at
    ran: list[list[str]]  # the argv of each program that was started
    missing: list[str]  # programs that were looked for on the PATH in vain


class Entry(TypedDict, total=False):
    """Something to put in a tree."""

    kind: Literal["file", "folder", "fifo", "absent", "link", "hardlink", "copy"]
    content: Runs
    target: str  # of a link, hard link or copy
    mode: int
    foreign_owner: bool


class Change(TypedDict):
    """How a path compares with the last snapshot, and how it is now."""

    how: Literal["created", "deleted", "modified", "replaced", "unchanged"]  # replaced: another inode
    kind: Literal["file", "folder", "link", "other"]
    mode: int
    owner_kept: bool
    text: str  # of a file, up to the executor's limit


class _Launch(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    timeout: float


class Launch(_Launch, total=False):
    """A process to start. `/bin/sh` as argv[0] means the cell's shell."""

    stdin: Runs
    hold_stdin: bool  # never send end-of-file
    umask: int
    max_file_size: int
    measure_memory: bool
    find_strays: bool
    awaits_jobs: bool  # for a moment, also those that hold none of its streams
    long_jobs: list[str]  # the command lines of those that are not worth it
    trace: bool


Ending = Literal["exited", "not-started", "timed-out", "flooded"]


class Process(TypedDict):
    """How a launch went."""

    ending: Ending
    exit_code: int | None  # negative for a signal; None unless it exited
    error: str  # why it did not start
    stdout: str
    stderr: str
    memory_kib: int | None
    strays: bool
    jobs: list[str]  # the command lines of those that it awaited in vain
    refusals: list[Refusal]
    seconds: float
    trace: Trace | None  # if one was asked for, and a watcher could be had


def blank_report(ending: Ending) -> Process:
    return Process(
        ending=ending,
        exit_code=None,
        error="",
        stdout="",
        stderr="",
        memory_kib=None,
        strays=False,
        jobs=[],
        refusals=[],
        seconds=0,
        trace=None,
    )
