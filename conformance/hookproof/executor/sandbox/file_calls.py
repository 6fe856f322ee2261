"""Decide on the system calls that change files."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from typing import Literal, NamedTuple

from hookproof.executor import places
from hookproof.executor.messages import Refusal
from hookproof.executor.sandbox.bounds import Bounds
from hookproof.executor.sandbox.seccomp import ASK, SystemCall, Trap

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_APPENDING = os.O_WRONLY | os.O_APPEND
_CWD = -100
# These lead to a hook's own descriptors, and we would follow them to ours.
_OF_THE_PROCESS = ("/proc/", "/dev/fd/", "/dev/stdin", "/dev/stdout", "/dev/stderr")


class _Target(NamedTuple):
    """Which arguments name a file, and what the call does to it."""

    effect: Literal["write", "make", "remove", "replace", "change", "change the link"]
    path: int | None
    folder: int | None = None  # a descriptor, from which a relative path starts
    flags: int | None = None  # of `open`


_TARGETS = {
    "open": [_Target("write", 0, flags=1)],
    "openat": [_Target("write", 1, 0, flags=2)],
    "creat": [_Target("write", 0)],
    **{call: [_Target("make", 0)] for call in ("mkdir", "mknod")},
    **{call: [_Target("make", 1, 0)] for call in ("mkdirat", "mknodat")},
    **{call: [_Target("make", 1)] for call in ("link", "symlink")},
    "linkat": [_Target("make", 3, 2)],
    "symlinkat": [_Target("make", 2, 1)],
    **{call: [_Target("remove", 0)] for call in ("unlink", "rmdir")},
    "unlinkat": [_Target("remove", 1, 0)],
    "rename": [_Target("remove", 0), _Target("replace", 1)],
    **{call: [_Target("remove", 1, 0), _Target("replace", 3, 2)] for call in ("renameat", "renameat2")},
    **{call: [_Target("change", 0)] for call in ("truncate", "chmod", "chown", "utime", "utimes")},
    **{call: [_Target("change", None, 0)] for call in ("fchmod", "fchown")},
    **{call: [_Target("change", 1, 0)] for call in ("fchmodat", "futimesat")},
    "lchown": [_Target("change the link", 0)],
}
_OPENS_WITH_FLAGS_AT = {
    call: first.flags for call, (first, *_) in _TARGETS.items() if first.flags is not None
}
_LINK_SOURCES = {"link": _Target("remove", 0), "linkat": _Target("change", 1, 0)}
# With a flag in this argument, these calls do not follow a link.
_NO_FOLLOW, _FLAGS_AT = 0x100, {"fchmodat2": 3, "fchownat": 4, "utimensat": 3}

TRAPS: tuple[Trap, ...] = tuple(
    Trap(call, ASK) if targets[0].flags is None else Trap(call, ASK, targets[0].flags, _WRITING)
    for call, targets in _TARGETS.items()
) + tuple(Trap(call, ASK) for call in _FLAGS_AT)


def decide(call: SystemCall, bounds: Bounds, refusals: list[Refusal]) -> int | None:
    """The error to fail with, or None. Where the call would fail anyway, the kernel gives its own."""
    paths = paths_changed_by(call)
    for path in paths:
        if not bounds.may_write(path):
            if not places.lies_in_a_cache(path):
                refusals.append(Refusal(action="write", target=path))
            return errno.EROFS
    bounds.place.touched.update(paths)
    _note_in(bounds.place.journal, call, paths)
    if call.name in _LINK_SOURCES and (source := _path(call, _LINK_SOURCES[call.name])):
        bounds.place.touched.add(source)  # it can now be written under another name
    if call.name.startswith("rename") and paths and bounds.place.view:
        bounds.place.view.before_renaming(paths[0])
    return None


def _note_in(journal: places.Journal, call: SystemCall, paths: list[str]) -> None:
    flags = [call.arguments[target.flags] for target in _targets(call) if target.flags is not None]
    only_appends = any(one & (os.O_ACCMODE | os.O_TRUNC | os.O_APPEND) == _APPENDING for one in flags)
    for path in paths:
        if not os.path.lexists(path) and path not in journal.changed:
            journal.made.add(path)
        elif path not in journal.made:
            (journal.appended if only_appends else journal.changed).add(path)


def may_change(call: SystemCall) -> bool:
    """Under a trace most calls only look, so this has to be quick."""
    if call.name in _OPENS_WITH_FLAGS_AT:
        return bool(call.arguments[_OPENS_WITH_FLAGS_AT[call.name]] & _WRITING)
    return call.name in _TARGETS or call.name in _FLAGS_AT


def paths_changed_by(call: SystemCall) -> list[str]:
    if not may_change(call):
        return []
    found = [(target, _path(call, target)) for target in _targets(call)]
    return [path for target, path in found if path and _would_succeed(call, target, path)]


def start_of(call: SystemCall, argument: int | None) -> str:
    """Where a relative path starts, as /proc names it. The argument, if any, holds a descriptor."""
    folder = _CWD if argument is None else call.integer(argument)
    return "cwd" if folder == _CWD else f"fd/{folder}"


def resolved(call: SystemCall, name: str, start: str = "cwd", follow: bool = True) -> str:
    """The real path of a name, as the calling process means it."""
    path = absolute(call, name, start)
    return os.path.realpath(path) if follow else in_its_real_folder(path, os.path.realpath)


def absolute(call: SystemCall, name: str, start: str) -> str:
    return name if name.startswith("/") else os.path.join(os.readlink(f"/proc/{call.pid}/{start}"), name)


def in_its_real_folder(path: str, realpath: Callable[[str], str]) -> str:
    folder, last = os.path.split(path.rstrip("/"))
    return realpath(path) if last in ("", ".", "..") else os.path.join(realpath(folder), last)


def _targets(call: SystemCall) -> list[_Target]:
    if call.name not in _FLAGS_AT:
        return _TARGETS[call.name]
    keeps_links = call.arguments[_FLAGS_AT[call.name]] & _NO_FOLLOW
    return [_Target("change the link" if keeps_links else "change", 1, 0)]


def _path(call: SystemCall, target: _Target) -> str | None:
    name = "" if target.path is None else call.text(call.arguments[target.path])
    if name == os.devnull or name.startswith(_OF_THE_PROCESS):
        return None
    return resolved(call, name, start_of(call, target.folder), target.effect in ("write", "change"))


def _would_succeed(call: SystemCall, target: _Target, path: str) -> bool:
    exists, has_a_folder = os.path.lexists(path), os.path.isdir(os.path.dirname(path))
    if target.effect == "make":
        return has_a_folder and not exists
    if target.effect == "replace":
        return has_a_folder
    if target.effect == "write":
        creates = target.flags is None or call.arguments[target.flags] & os.O_CREAT
        return exists or (has_a_folder and bool(creates))
    return exists
