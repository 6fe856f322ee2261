"""Throw-away copies of a user's folder, put back as they were after each case.

A bulky file or folder is not copied until a hook reaches for it. In its place stands a tripwire: a link to
itself, whose access time shows that something followed it. Listing the folder around it counts as well.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Callable
from functools import partial
from typing import Literal

from hookproof.executor import process, strays, tree
from hookproof.executor.messages import ExecutorError

_EAGER = 500  # files that are copied from one folder without being asked for
_LARGEST_TEXT = 1 << 20
_LARGE = 5_000  # files that are too many to copy for each worker
_MOST_ROUNDS = 10  # of growing bit by bit, before all is copied
_GIT_IDENTITY = b"[user]\n\tname = hookproof\n\temail = hookproof@example.invalid\n"

_copies: dict[str, _Copy] = {}


def create(base: str, source: str, top: str, spellings: list[str]) -> None:
    """Copy `source` to `top`, below `base`. `spellings` are the paths by which the user knows it."""
    try:
        _copies[base] = _Copy(base, source, top, spellings)
    except OSError as error:
        raise ExecutorError(f"cannot copy {spellings[0]}: {error.strerror}") from None


def take(base: str, top: str, folders: list[str], needed: list[str]) -> None:
    """Ready the copy for a case: at `top`, with `folders` made and the `needed` paths below it in reach."""
    copy = _copies[base]
    for path in needed:
        copy.reach(path)
    copy.move(top)
    for folder in set(folders) - copy.clean.keys():
        with contextlib.suppress(OSError, ValueError):  # the launch will say that it is no folder
            os.makedirs(folder, exist_ok=True)
    copy.arm()


def look(base: str) -> None:
    """Take note of tripped wires, because we are about to list the copy ourselves."""
    _copies[base].look()


def arm(base: str) -> None:
    _copies[base].arm()


def give_back(base: str, may_be_large: bool, keep: bool) -> Literal["whole", "kept", "grown", "too-large"]:
    """Undo the case, and add what it missed, unless that would make the copy too large."""
    copy = _copies[base]
    try:
        copy.look()
        if keep and not copy.tripped:
            return "kept"
        copy.restore()
        return copy.grow(may_be_large) if copy.tripped else "whole"
    except OSError as error:
        raise ExecutorError(f"cannot restore the copy: {error.filename}: {error.strerror}") from None


class _Copy:
    def __init__(self, base: str, source: str, top: str, spellings: list[str]) -> None:
        self.base, self.source, self.top, self.spellings = base, os.path.realpath(source), top, spellings
        self.moved_to = top
        self.clean: dict[str, tuple[Callable[[str], object], tuple[int, ...]]] = {}  # parents come first
        self.wires: dict[str, str] = {}  # each with what it stands for
        self.tripped: set[str] = set()
        self.listed: set[str] = set()  # the folders around wires that something has listed
        self.mirrored: set[str] = set()
        self.rounds = 0
        paths = b"|".join(re.escape(os.fsencode(path)) for path in spellings)
        self.mention = re.compile(rb"(?:%s)(?![\w.-])" % paths)
        os.listdir(source)
        os.mkdir(base)
        self.lazy = _wires_work(base)
        for folder in (f"{base}/home/.cache", f"{base}/tmp", f"{base}/outside", os.path.dirname(top)):
            self._make_folders(folder)
        self._put(f"{base}/home/.gitconfig", partial(_write, _GIT_IDENTITY, 0o644))
        self._place(self.source, top, _EAGER)

    def _put(self, path: str, make: Callable[[str], object]) -> None:
        try:
            make(path)
        except (FileNotFoundError, PermissionError):  # gone meanwhile, or closed to a hook as well
            self.clean.pop(path, None)
        else:
            self.clean[path] = make, _traits(os.lstat(path))

    def _make_folders(self, path: str) -> None:
        if path != self.base and path not in self.clean:
            self._make_folders(os.path.dirname(path))
            self._put(path, os.mkdir)

    def _place(self, source: str, path: str, budget: int | None = None) -> None:
        """Copy a file, link or folder. What is in a folder beyond the budget is left to wires."""
        with contextlib.suppress(FileNotFoundError, PermissionError):
            status = os.lstat(source)
            if stat.S_ISDIR(status.st_mode):
                if path not in self.clean:
                    self._put(path, partial(os.mkdir, mode=stat.S_IMODE(status.st_mode) | 0o700))
                for name in sorted(os.listdir(source)):
                    budget = self._offer(f"{source}/{name}", f"{path}/{name}", budget)
            elif stat.S_ISLNK(status.st_mode):
                self._put(path, partial(os.symlink, self._retarget(source, os.readlink(source), path)))
            elif stat.S_ISREG(status.st_mode):
                self._put(path, partial(self._copy_file, source))

    def _offer(self, source: str, path: str, budget: int | None) -> int | None:
        """Copy it if the budget allows, or else lay a wire. What is left of the budget is returned."""
        if path in self.clean and not stat.S_ISDIR(self.clean[path][1][0]):
            return budget
        if budget is None or not self.lazy or path in self.clean:
            self._place(source, path)
            return budget
        weight = _weigh(source, budget)
        if weight <= max(budget, 1):
            self._place(source, path)
            return budget - weight
        self._put(path, _lay_wire)
        self.wires[path] = source
        return budget // 2  # weighing is not free either

    def _retarget(self, source: str, text: str, path: str) -> str:
        """Where a link in the copy points, so that nothing written through it gets out."""
        for spelling in self.spellings:
            if tree.is_within(text, spelling):
                text = self.source + text[len(spelling) :]
                break
        target = os.path.realpath(os.path.join(os.path.dirname(source), text))
        if tree.is_within(target, self.source):
            inside = self.top + target[len(self.source) :]
            return (
                os.path.relpath(inside, os.path.dirname(path)) if tree.is_within(path, self.top) else inside
            )
        # A virtual environment's Python finds its libraries only from its own place.
        return target if target == os.devnull or _is_program(target) else self._mirror(target)

    def _mirror(self, target: str) -> str:
        """Copy something outside the project to the same path below `linked`."""
        mirrored, project = f"{self.base}/linked{target}".rstrip("/"), f"{self.base}/linked{self.source}"
        if project not in self.clean:
            self._make_folders(os.path.dirname(project))
            self._put(project, partial(os.symlink, self.top))
        covered = any(tree.is_within(mirrored, wire) for wire in self.wires)
        if not (covered or mirrored in self.mirrored or tree.is_within(project, mirrored)):
            self.mirrored.add(mirrored)
            self._make_folders(os.path.dirname(mirrored))
            self._offer(target, mirrored, _EAGER)
        return mirrored

    def _copy_file(self, source: str, path: str) -> None:
        status = os.stat(source)
        mode = status.st_mode & 0o777
        if status.st_size > _LARGEST_TEXT:
            with process.writing(mode):
                shutil.copy(source, path)
        else:
            with open(source, "rb", buffering=0) as stream:
                _write(self._relocated(source, stream.read()), mode, path)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _relocated(self, source: str, data: bytes) -> bytes:
        """Text that names the project by its absolute path, as a virtual environment does, names the copy."""
        if source.endswith("/.git") and data.startswith(b"gitdir: "):
            return b"gitdir: %s\n" % os.fsencode(self._git_folder(source, os.fsdecode(data[8:].strip())))
        if b"\0" in data or not self.mention.search(data):
            return data

        def relocate(found: re.Match[bytes]) -> bytes:
            before = data[max(0, found.start() - 1) : found.start()]
            return found[0] if re.match(rb"[\w.}]", before) else os.fsencode(self.top)

        return self.mention.sub(relocate, data)

    def _git_folder(self, source: str, text: str) -> str:
        """A worktree or submodule keeps its history elsewhere, and must not write there."""
        folder = os.path.join(os.path.dirname(source), text)
        common = (tree.read(f"{folder}/commondir") or ".").strip()
        self._retarget(source, os.path.join(text, common), self.base)
        return self._retarget(source, text, self.base)

    def reach(self, relative: str) -> None:
        """Open the folders on the way to a path, so that using it trips no wire."""
        path = self.top
        for name in relative.split("/"):
            path = f"{path}/{name}"
            if path in self.wires:
                self._unwire(path, _EAGER)

    def move(self, top: str) -> None:
        """A link stays behind for the files that were made to name the old place."""
        if top != self.top:
            os.makedirs(os.path.dirname(top), exist_ok=True)
            os.rename(self.top, top)
            os.symlink(top, self.top)
        self.moved_to = top

    def _watched(self) -> set[str]:
        return {os.path.dirname(wire) for wire in self.wires}

    def arm(self) -> None:
        for folder in self._watched():
            with contextlib.suppress(OSError):
                os.utime(folder, ns=(0, os.stat(folder).st_mtime_ns))

    def look(self) -> None:
        self.listed.update(folder for folder in self._watched() if _was_read(f"{folder}/."))
        self.tripped.update(
            wire for wire in self.wires if os.path.dirname(wire) in self.listed or _was_read(wire)
        )

    def restore(self) -> None:
        if self.moved_to != self.top:
            tree.remove(self.top)
            with contextlib.suppress(OSError):
                os.rename(self.moved_to, self.top)
        intact, changed = self._compare()
        # A process that a hook left running would go on writing, also into the next case.
        if not all(map(tree.is_as_written, changed)) and strays.kill(self.base):
            intact, changed = self._compare()
        for path in changed:
            tree.remove(path)
        intact -= self.tripped
        if len(intact) < len(self.clean):
            for path in [path for path in self.clean if path not in intact]:
                tree.remove(path)
                self._put(path, self.clean[path][0])

    def _compare(self) -> tuple[set[str], list[str]]:
        """The paths that are as they were, and those that are new or changed."""
        intact, changed, folders = set(), [], [self.base]
        while folders:
            with contextlib.suppress(FileNotFoundError), os.scandir(folders.pop()) as listing:
                for entry in listing:
                    known = self.clean.get(entry.path)
                    if known is None or known[1] != _traits(entry.stat(follow_symlinks=False)):
                        changed.append(entry.path)
                        continue
                    intact.add(entry.path)
                    if stat.S_ISDIR(known[1][0]):
                        folders.append(entry.path)
        return intact, changed

    def grow(self, may_be_large: bool) -> Literal["grown", "too-large"]:
        """A large folder that was only passed through is opened by one level. The rest is copied whole."""
        wanted, self.tripped = self.tripped, set()
        self.rounds += 1
        if self.rounds > _MOST_ROUNDS:
            wanted.update(wire for wire in self.wires if tree.is_within(wire, self.top))
        room, opened = _LARGE, set()
        for wire in wanted:
            weight = _weigh(self.wires[wire], room)
            is_on_the_way = os.path.dirname(wire) not in self.listed and os.path.isdir(self.wires[wire])
            if weight > room and is_on_the_way and self.rounds <= _MOST_ROUNDS:
                opened.add(wire)
            else:
                room -= weight
        self.listed.clear()
        if room < 0 and not may_be_large:
            return "too-large"
        for wire in sorted(wanted):
            self._unwire(wire, _EAGER if wire in opened else None)
        return "grown"

    def _unwire(self, wire: str, budget: int | None) -> None:
        os.unlink(wire)
        del self.clean[wire]
        self._place(self.wires.pop(wire), wire, budget)


def _traits(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _write(data: bytes, mode: int, path: str) -> None:
    with process.writing(mode), open(path, "xb") as stream:
        stream.write(data)
        os.fchmod(stream.fileno(), mode)


def _weigh(path: str, limit: int) -> int:
    """How many files this is, a large one counting as many. Counting stops past the limit."""
    weight = 1
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode):
            return weight + (status.st_size >> 16)
        with os.scandir(path) as listing:
            for entry in listing:
                weight += _weigh(entry.path, limit - weight)
                if weight > limit:
                    break
    return weight


def _is_program(path: str) -> bool:
    return os.access(path, os.X_OK) and "\0" in (tree.read(path, 64) or "")


def _lay_wire(path: str) -> None:
    os.symlink(os.path.basename(path), path)
    os.utime(path, ns=(0, 0), follow_symlinks=False)


def _was_read(path: str) -> bool:
    try:
        return os.lstat(path).st_atime_ns != 0
    except OSError:
        return True


def _wires_work(folder: str) -> bool:
    """Not every file system keeps access times. On the others, all is copied at once."""
    wire = f"{folder}/wire"
    _lay_wire(wire)
    os.utime(folder, ns=(0, 0))
    os.listdir(folder)
    os.path.exists(wire)
    works = _was_read(wire) and _was_read(folder)
    os.unlink(wire)
    return works
