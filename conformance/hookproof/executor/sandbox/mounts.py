"""The file system in an executor's namespaces: all is read-only, but for overlays that forget."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import re
import stat
import struct
from typing import NamedTuple

from hookproof.executor import places, tree
from hookproof.executor.sandbox import kernel

TEMPORARY = ("/tmp", "/dev/shm")
_BIND, _RECURSIVELY, _PRIVATE = 0x1000, 0x4000, 0x40000
_NO_SETUID_DEVICES_OR_PROGRAMS = 2 | 4 | 8
_DETACH, _KEEP_LINKS = 2, 8
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_CWD, _WHOLE_TREE, _CLONE, _FROM_DESCRIPTOR, _READ_ONLY = -100, 0x8000, 1, 4, 1


class Layers(NamedTuple):
    lower: str  # the real folder
    upper: str  # what was changed in it


_real: dict[str, str] = {}  # for each path, one that leads past whatever we mount on it
_mounted: list[str] = []
_temporary: list[Layers] = []
_shell = "/bin/sh"  # what the cell wants there


def seal() -> None:
    """Make everything read-only, and put the executor's own folder in memory."""
    folder = places.terms["folder"]
    _mount(None, "/", None, _RECURSIVELY | _PRIVATE)
    _set_read_only("/", True)
    _mount("proc", "/proc", "proc", _NO_SETUID_DEVICES_OR_PROGRAMS)
    _mount("tmpfs", folder, "tmpfs", 0, "mode=700")
    os.setxattr(folder, "user.hookproof", b"")  # overlays need these, and a tmpfs has them from Linux 6.6
    _remember(folder)
    arrange([])


def arrange(folders: list[str]) -> list[Layers]:
    """Mount everything afresh, with overlays on these folders too."""
    terms = places.terms
    while _mounted:
        _unmount(_mounted.pop())
    tree.remove(f"{terms['folder']}/layers")
    temporary = own_temporary_folders()
    sockets = _socket_files(temporary) if terms["allow_network"] else []
    for path in (*temporary, *folders, *terms["allow_write"], *sockets):
        _remember(path)
    _temporary[:] = map(_cover_temporary, temporary)
    for path in (*terms["allow_write"], *sockets):
        with contextlib.suppress(OSError):  # it was read-only to begin with, or has gone
            bind(_real[path], path)
            _set_read_only(path, False)
    layers = [_cover(folder) for folder in folders]  # last, so that no flag makes the project writable
    bind(_real[terms["folder"]], terms["folder"], recursively=False)
    return layers


@functools.cache
def own_temporary_folders() -> list[str]:
    allowed = places.terms["allow_write"]
    existing = map(os.path.realpath, filter(os.path.isdir, TEMPORARY))
    return [folder for folder in existing if not places.is_within_any(folder, allowed)]


def forget_temporary_files() -> None:
    if any(os.listdir(layers.upper) for layers in _temporary):
        arrange([])


def use_shell(shell: str) -> None:
    """Have `#!/bin/sh` start this program. The mount is on the link, so the shell that it names stays."""
    global _shell
    if shell == _shell:
        return
    with contextlib.suppress(OSError):  # nothing is mounted there
        kernel.call("umount2", b"/bin/sh", _DETACH | _KEEP_LINKS)
    is_a_wrapper = tree.read(shell, 2) == "#!"  # which would start itself
    if not (is_a_wrapper or os.path.samefile(shell, "/bin/sh")):
        program = kernel.syscall(_OPEN_TREE, _CWD, os.fsencode(shell), _CLONE | os.O_CLOEXEC)
        kernel.syscall(_MOVE_MOUNT, program, b"", _CWD, b"/bin/sh", _FROM_DESCRIPTOR)
        os.close(program)
    _shell = shell


def bind(source: str, path: str, recursively: bool = True) -> None:
    _mount(source, path, None, _BIND | (_RECURSIVELY if recursively else 0))
    _mounted.append(path)


def has_mounts_below(folder: str) -> bool:
    with open("/proc/self/mountinfo", errors="surrogateescape") as table:
        escaped = [line.split(" ")[4] for line in table]
    points = (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point) for point in escaped)
    return any(point != folder and places.is_within(point, folder) for point in points)


def _remember(path: str) -> None:
    if path not in _real:
        _real[path] = f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _new_layers(folder: str) -> Layers:
    upper = f"{_real[places.terms['folder']]}/layers/{len(_mounted)}"
    os.makedirs(upper, exist_ok=True)
    status = os.stat(_real[folder])
    os.chmod(upper, stat.S_IMODE(status.st_mode))
    with contextlib.suppress(OSError):  # the owner is nobody that we know
        os.chown(upper, status.st_uid, status.st_gid)
    return Layers(_real[folder], upper)


def _cover(folder: str) -> Layers:
    layers = _new_layers(folder)
    os.mkdir(f"{layers.upper}-work")
    options = f"lowerdir={layers.lower},upperdir={layers.upper},workdir={layers.upper}-work,userxattr"
    _mount("overlay", folder, "overlay", 0, options)
    _mounted.append(folder)
    return layers


def _cover_temporary(folder: str) -> Layers:
    """No overlay is allowed on a folder with mounts below it. Its entries are then shown read-only."""
    with contextlib.suppress(OSError):
        return _cover(folder)
    layers = _new_layers(folder)
    bind(layers.upper, folder)
    for entry in list(os.scandir(layers.lower)):
        path = f"{folder}/{entry.name}"
        with contextlib.suppress(OSError):
            if entry.is_symlink():
                os.symlink(os.readlink(entry.path), path)
                continue
            (os.mkdir if entry.is_dir() else os.mknod)(path)
            _mount(entry.path, path, None, _BIND | _RECURSIVELY)
    return layers


def _socket_files(folders: list[str]) -> list[str]:
    """An overlay shows a socket file, but does not lead to its server."""
    with open("/proc/net/unix", errors="surrogateescape") as table:
        names = {line.rstrip("\n").split(None, 7)[-1] for line in table}
    return [name for name in sorted(names) if places.is_within_any(name, folders) and os.path.exists(name)]


def _mount(source: str | None, path: str, kind: str | None, flags: int, options: str | None = None) -> None:
    words = [None if word is None else os.fsencode(word) for word in (source, path, kind, options)]
    kernel.call("mount", *words[:3], flags, words[3])


def _unmount(path: str) -> None:
    try:
        kernel.call("umount2", os.fsencode(path), _DETACH)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EINVAL):  # a mount goes when the user removes its folder
            raise


def _set_read_only(path: str, is_read_only: bool) -> None:
    to_set, to_clear = (_READ_ONLY, 0) if is_read_only else (0, _READ_ONLY)
    attributes = struct.pack("QQQQ", to_set, to_clear, 0, 0)
    kernel.syscall(_MOUNT_SETATTR, _CWD, os.fsencode(path), _WHOLE_TREE, attributes, len(attributes))
